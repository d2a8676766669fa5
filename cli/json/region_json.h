/* A region and its parts as JSON, for report_json.c. */
#ifndef GPUFLIGHT_REGION_JSON_H
#define GPUFLIGHT_REGION_JSON_H

#include "model/work.h"
#include "json/schema.h"

/* Fields of the struct that THIS names. */
#define REQUIRED(key, member, shape) JSON_FIELD(THIS, key, member, shape, JSON_REQUIRED)
#define OPTIONAL(key, member, shape) JSON_FIELD(THIS, key, member, shape, JSON_OPTIONAL)
#define DETAIL(key, member, shape) JSON_FIELD(THIS, key, member, shape, JSON_DETAIL)
#define LIST(key, member, count, shape, presence)                                                  \
    JSON_LIST(THIS, key, member, count, shape, presence)
#define RANK json_int_or_minus_one

/* The context of the reader. */
struct loading {
    struct report *report;
};

extern const struct json_shape json_verdict, json_counts, json_work, json_region;
extern const struct json_shape json_site; /* for a pointer to one */

#endif
