#include "markers/nvtx_ranges.h"

#include "markers/markers.h"
#include "markers/nvtx_strings.h"
#include "markers/nvtx_tool.h"
#include "markers/pushes.h"

void nvtx_begin(enum marker_kind kind, uint64_t id, const void *domain, const char *name)
{
    const char *domain_name = nvtx_recall(HANDLE_DOMAIN, domain);
    uint64_t key = kind == MARKER_NVTX_PUSH ? pushes_add(domain_name) : id;
    if (key)
        markers_begin(kind, key, domain_name, name);
}

void nvtx_pop(const void *domain)
{
    uint64_t key = pushes_remove(nvtx_recall(HANDLE_DOMAIN, domain));
    if (key)
        markers_end(MARKER_NVTX_PUSH, key);
}

uint64_t nvtx_range_id(uint64_t other_tools)
{
    /* A tool may give ids for some calls only, and likely counts from 1 too. */
    const uint64_t apart = nvtx_has_other_tool() ? 1ULL << 62 : 0;
    static _Atomic uint64_t last;
    return other_tools ? other_tools : apart + ++last;
}
