/* The text behind NVTX's wide strings, domains and registered strings. */
#ifndef GPUFLIGHT_NVTX_STRINGS_H
#define GPUFLIGHT_NVTX_STRINGS_H

#include "protocol/protocol.h"

#include <wchar.h>

/* A little over the limit, so that a name that is too long still shows as such. */
struct narrow_text {
    char bytes[MAX_REGION_NAME + 8];
};

/* As UTF-8, whatever the locale. NULL for NULL. */
const char *nvtx_narrow(const wchar_t *wide, struct narrow_text *room);

enum handle_kind {
    HANDLE_DOMAIN,
    HANDLE_STRING
};

/* Remembers `text` under another tool's handle, or under a new one if that is NULL. Returns the
 * handle. Handles stay valid in fork children. */
void *nvtx_remember(enum handle_kind kind, void *handle, const char *text);

/* Equal text gives the same pointer. NULL for a handle that is not known. */
const char *nvtx_recall(enum handle_kind kind, const void *handle);

/* The same for what is known of a payload schema, which is not 0. Its id is its domain's own. */
void nvtx_remember_schema(const void *domain, uint64_t id, uint64_t knowledge);
uint64_t nvtx_recall_schema(const void *domain, uint64_t id);

#endif
