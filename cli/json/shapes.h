/* The parts of a report as JSON. The reader's context is the report. */
#pragma once

#include "model/report.h"
#include "json/schema.h"

#define TIMING_FIELDS                                                                              \
    FIELD("gpu_busy_ns", timing.busy_ns, json_ns_or_null, JSON_LATER),                             \
        FIELD("gpu_idle_ns", timing.idle_ns, json_ns_or_null, JSON_LATER),                         \
        OPTIONAL("timing", timing, json_timing)
#define RANK json_int_or_minus_one
#define COUNT_PRESENCE(traits) (ADDED_LATER & (traits) ? JSON_OPTIONAL : JSON_REQUIRED)

extern const struct json_shape json_verdict, json_counts, json_work, json_region, json_finding;
extern const struct json_shape json_excerpt, json_path, json_source_loop;
extern const struct json_shape json_history, json_steps, json_timing;
extern const struct json_shape json_incident, json_work_kind, json_scope, json_loop_rule;
extern const struct json_shape json_node;                    /* for the number of a stack */
extern const struct json_shape json_call_tree, json_items;   /* for a whole report */
extern const struct json_shape json_site, json_site_or_null; /* for a pointer to one */
