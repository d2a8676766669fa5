#include "markers/nvtx_ranges.h"

#include "core/shim.h"
#include "markers/markers.h"
#include "markers/nvtx_strings.h"
#include "markers/nvtx_tool.h"

/* Pushes and pops pair within a domain, whose name is their key. In the default domain the CLI
 * passes over some pushes, so there the key is the depth, and their pops close nothing else. */
static THREAD_LOCAL uint64_t default_depth;

void nvtx_begin(enum marker_kind kind, uint64_t id, const void *domain, const char *name)
{
    const char *domain_name = nvtx_recall(HANDLE_DOMAIN, domain);
    if (kind == MARKER_NVTX_PUSH)
        id = domain_name ? (uintptr_t)domain_name : ++default_depth;
    markers_begin(kind, id, domain_name, name);
}

void nvtx_pop(const void *domain)
{
    const char *domain_name = nvtx_recall(HANDLE_DOMAIN, domain);
    if (domain_name || default_depth)
        markers_end(MARKER_NVTX_PUSH, domain_name ? (uintptr_t)domain_name : default_depth--);
}

uint64_t nvtx_range_id(uint64_t other_tools)
{
    /* A tool may give ids for some calls only, and likely counts from 1 too. */
    const uint64_t apart = nvtx_has_other_tool() ? 1ULL << 62 : 0;
    static _Atomic uint64_t last;
    return other_tools ? other_tools : apart + ++last;
}
