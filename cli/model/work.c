#include "model/work.h"

const char *const direction_names[] = {"host-to-device", "device-to-host", "device-to-device",
                                       "host-to-host", NULL};
const char *const work_kind_names[] = {"kernel",     "graph", "copy",  "memset", "sync",
                                       "allocation", "free",  "build", NULL};

bool work_counts_as(const struct work *work, enum count_kind kind)
{
    switch (kind) {
    case COUNT_LAUNCHES:
        return !work->in_graph && (work->kind == WORK_KERNEL || work->kind == WORK_GRAPH);
    case COUNT_KERNELS:
        return work->kind == WORK_KERNEL;
    case COUNT_COPIES:
        return work->kind == WORK_COPY;
    case COUNT_MEMSETS:
        return work->kind == WORK_MEMSET;
    case COUNT_SYNCS:
        return work->kind == WORK_SYNC || work->blocking;
    case COUNT_STALLS:
        return work->kind == WORK_FREE || work->pageable;
    case COUNT_ALLOCATIONS:
        return work->kind == WORK_ALLOCATION;
    case COUNT_BUILDS:
        return work->kind == WORK_BUILD;
    case COUNT_BYTES_TO_DEVICE:
        return work->kind == WORK_COPY && work->direction == HOST_TO_DEVICE;
    case COUNT_BYTES_TO_HOST:
        return work->kind == WORK_COPY && work->direction == DEVICE_TO_HOST;
    case COUNT_KINDS:
        break;
    }
    return false;
}

void work_add(struct work *sum, const struct work *more)
{
    if (more->count && (!sum->count || more->size_min < sum->size_min)) {
        sum->size_min = more->size_min;
        sum->geometry = more->geometry;
    }
    sum->size_max = larger_of(sum->size_max, more->size_max);
    sum->max_per_visit = larger_of(sum->max_per_visit, more->max_per_visit);
    sum->max_at_site = larger_of(sum->max_at_site, more->max_at_site);
    sum->max_of_name = larger_of(sum->max_of_name, more->max_of_name);
    sum->count = saturating_add(sum->count, more->count);
    sum->size_total = saturating_add(sum->size_total, more->size_total);
    sum->indirect |= more->indirect;
    sum->rises = saturating_add(sum->rises, more->rises);
    sum->falls = saturating_add(sum->falls, more->falls);
    sum->sent_back = saturating_add(sum->sent_back, more->sent_back);
    sum->each_step_of = larger_of(sum->each_step_of, more->each_step_of);
    sum->max_bytes = larger_of(sum->max_bytes, more->max_bytes);
    sum->host_ns = saturating_add(sum->host_ns, more->host_ns);
    sum->blocked_ns = saturating_add(sum->blocked_ns, more->blocked_ns);
    sum->first_use_ns = saturating_add(sum->first_use_ns, more->first_use_ns);
    sum->gpu_ns = saturating_add(sum->gpu_ns, more->gpu_ns);
}

const char *const copy_labels[] = {"host-to-device copy", "device-to-host copy",
                                   "device-to-device copy", "host-to-host copy", NULL};

const char *work_label(const struct work *work)
{
    return work->kind == WORK_COPY ? copy_labels[work->direction] : work->name;
}

void work_key_name(struct index *index, const struct work *work)
{
    index_key_number(index, work->kind);
    index_key_text(index, work_label(work));
}

void work_key_form(struct index *index, const struct work *work)
{
    work_key_name(index, work);
    index_key_number(index, work->pageable * 4U + work->in_graph * 2U + work->blocking);
}

struct work work_adopt(struct places *places, const struct work *work)
{
    struct work copy = *work;
    copy.name = arena_strdup(places->memory, work->name);
    copy.full_name = arena_strdup(places->memory, work->full_name);
    copy.site = site_intern(places, work->site);
    return copy;
}
