/* Kernels whose shape wastes the GPU. It looks at every region, judged or not. */
#include "rules/rule.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    EXAMPLE_COLUMNS = 28,
    EXAMPLES = 2
};

static bool has_partial_warp(const struct work *work)
{
    return work->kind == WORK_KERNEL && geometry_threads(&work->geometry) % 32 != 0;
}

/* "12 of 900 kernels HAVE: mul, add, ...", unless `applies` to none. */
static void sum_up(struct report *report, struct region *region, const char *code,
                   bool (*applies)(const struct work *), const char *have)
{
    const char *names[EXAMPLES + 1], *examples = NULL;
    size_t name_count = 0;
    uint64_t count = 0;
    for (const struct work *work = region->work; work < region->work + region->work_count; work++) {
        if (!applies(work))
            continue;
        count += work->count;
        bool known = name_count > EXAMPLES;
        for (size_t i = 0; i < name_count; i++)
            known |= strcmp(names[i], work->name) == 0;
        if (known)
            continue;
        names[name_count++] = work->name;
        examples = phrase_join(report->memory, examples, ", ",
                               name_count > EXAMPLES
                                   ? "..."
                                   : phrase_clip(report->memory, work->name, EXAMPLE_COLUMNS));
    }
    if (!count)
        return;
    report_add_finding(
        report, &region->shape_warnings, code, "%" PRIu64 " of %s %s: %s", count,
        phrase_amount(report->memory, region->total.of[COUNT_KERNELS], "kernel", "kernels"), have,
        examples);
}

static void warn_of_shapes(struct judging *judging)
{
    struct report *report = judging->report;
    for (size_t i = 0; i < report->region_count; i++) {
        struct region *region = &report->regions[i];
        region->shape_warnings = (struct findings){0};
        sum_up(report, region, "idle-sms", work_leaves_sms_idle, "left most SMs idle");
        sum_up(report, region, "partial-warp", has_partial_warp,
               "had a block that is no multiple of 32");
    }
}

const struct rule shape_rule = {.judge_run = warn_of_shapes};
