#include "model/work.h"

#include "util/memory.h"

#include <inttypes.h>
#include <string.h>

const char *count_noun(enum count_kind kind, uint64_t count)
{
    static const char *const singular[] = {"launch", "kernel", "copy", "memset", "sync"};
    return count == 1 ? singular[kind] : count_name(kind);
}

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
    default:
        return work->kind == WORK_SYNC || work->blocking;
    }
}

const char *work_label(const struct work *work)
{
    static const char *const copies[] = {"host-to-device copy", "device-to-host copy",
                                         "device-to-device copy", "host-to-host copy"};
    return work->kind == WORK_COPY ? copies[work->direction] : work->name;
}

void work_key(struct index *index, const struct work *work, const char *label)
{
    index_key_number(index, work->kind * 4U + work->in_graph * 2U + work->blocking);
    index_key_text(index, label);
}

struct work work_adopt(struct report *report, const struct work *work)
{
    struct work copy = *work;
    copy.name = report_strdup(report, work->name);
    copy.full_name = report_strdup(report, work->full_name);
    copy.site = site_intern(&report->places, work->site);
    return copy;
}

struct finding *finding_adopt(struct report *report, struct findings *list,
                              const struct finding *finding)
{
    struct finding *copy = report_add_finding(report, list, finding->code, "%s", finding->message);
    copy->region = report_strdup(report, finding->region);
    copy->has_limit = finding->has_limit;
    copy->limit = finding->limit;
    copy->actual = finding->actual;
    copy->rank = finding->rank;
    copy->site = site_intern(&report->places, finding->site);
    for (size_t i = 0; i < finding->detail_count; i++)
        report_add_detail(report, copy, "%s", finding->details[i]);
    return copy;
}
