/* Pairs the begin and end of markers, and so opens and closes visits. */
#include "fold/parts.h"

static bool domain_is_named(struct fold *fold, const char *name, size_t length)
{
    char domain[MAX_REGION_NAME];
    *(char *)mempcpy(domain, name, length) = '\0';
    if (fold->domains.count == MAX_REGIONS)
        index_clear(&fold->domains);
    index_key_text(&fold->domains, domain);
    bool *named = index_value(&fold->domains, sizeof *named);
    if (fold->domains.was_new)
        *named = policy_names_domain(fold->options->policy, domain);
    return *named;
}

static bool pairs_with(const struct visit *visit, const struct marker_event *marker)
{
    int kind = marker->head.detail;
    bool same_thread = visit->thread == marker->head.thread;
    /* A Python region that is left, though another object entered it. */
    if (kind == MARKER_KEYED && !marker->key)
        return same_thread && (visit->kind == MARKER_KEYED || visit->kind == MARKER_HEADER);
    return visit->kind == kind && visit->key == marker->key &&
           (same_thread || (kind != MARKER_HEADER && kind != MARKER_NVTX_PUSH));
}

static struct visit *find_open(const struct image *image, const struct marker_event *marker)
{
    struct visit *visit = image->newest;
    while (visit && !pairs_with(visit, marker))
        visit = visit->older;
    return visit;
}

/* A framework's own ranges, as regions, would cut every loop into visits of one launch. */
static bool is_frameworks_range(const struct fold *fold, const char *name)
{
    const struct region_sum *known;
    HASH_FIND_STR(fold->regions, name, known);
    return !known && frameworks_roles(OF_RANGE, name) & ROLE_LIBRARY;
}

static bool begins_a_visit(struct image *image, const struct marker_event *marker, const char *name)
{
    struct fold *fold = image->fold;
    if (marker->domain_length && !domain_is_named(fold, name, marker->domain_length - 1))
        return false;
    if (marker->head.detail == MARKER_NVTX_PUSH && !marker->domain_length &&
        is_frameworks_range(fold, name))
        return policy_names_region(fold->options->policy, name);
    /* Starting the profiler twice starts it once. */
    return marker->head.detail != MARKER_PROFILER || !find_open(image, marker);
}

/* A marker must not pass for the whole program, or for the steps. */
static const char *region_name(const struct fold *fold, const char *name)
{
    if (strcmp(name, PROGRAM_REGION) == 0)
        return "\"" PROGRAM_REGION "\"";
    return fold->options->cuts.steps && strcmp(name, STEP_REGION) == 0 ? "\"" STEP_REGION "\""
                                                                       : name;
}

bool markers_fold(struct image *image, const struct marker_event *marker)
{
    const char *name = (const char *)(marker + 1);
    size_t length = marker->head.bytes - sizeof *marker;
    bool begins = marker->head.kind == EVENT_BEGIN;
    if (marker->head.detail >= MARKER_KINDS || marker->domain_length > length ||
        length > MAX_REGION_NAME || (begins && (!length || strlen(name) != length)))
        return false;
    struct visit *ending = begins ? NULL : find_open(image, marker);
    /* A marker that is ignored must not take time from the call after it. */
    if (begins ? !begins_a_visit(image, marker, name) : !ending)
        return true;
    image->time = marker->time;
    samples_add_marker(&image->samples, marker->time);
    if (begins)
        visits_open(image, region_name(image->fold, name), marker->head.detail, marker->key,
                    marker->head.thread);
    else
        visits_close(image, ending, true);
    return true;
}
