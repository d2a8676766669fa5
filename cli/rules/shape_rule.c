/* Kernels whose shape wastes the GPU. It looks at every region, judged or not. */
#include "rules/rule.h"
#include "util/memory.h"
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

static const struct shape_fault {
    const char *code, *have;
    bool (*applies)(const struct work *);
} faults[] = {{"idle-sms", "left most SMs idle", work_leaves_sms_idle},
              {"partial-warp", "had a block that is no multiple of 32", has_partial_warp}};

/* "12 of 900 kernels HAVE: mul, add, ...", of those that are `wanted`, or of all for NULL. */
static void sum_up(struct report *report, const struct region *region,
                   const struct shape_fault *fault, const bool *wanted, struct findings *list)
{
    const char *names[EXAMPLES + 1], *examples = NULL;
    size_t name_count = 0;
    uint64_t count = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        if ((wanted && !wanted[work - region->work]) || !fault->applies(work))
            continue;
        count += work->count;
        bool known = name_count > EXAMPLES;
        for (size_t i = 0; i < name_count; i++)
            known |= strcmp(names[i], phrase_name(work)) == 0;
        if (known)
            continue;
        names[name_count++] = phrase_name(work);
        examples =
            phrase_join(report->memory, examples, ", ",
                        name_count > EXAMPLES
                            ? "..."
                            : phrase_clip(report->memory, phrase_name(work), EXAMPLE_COLUMNS));
    }
    if (!count)
        return;
    report_add_finding(
        report, list, fault->code, "%" PRIu64 " of %s %s: %s", count,
        phrase_amount(report->memory, region->total.of[COUNT_KERNELS], "kernel", "kernels"),
        fault->have, examples);
}

void warn_of_shapes(struct judging *judging)
{
    struct report *report = judging->report;
    ARRAY_EACH (struct region, region, report->regions, report->region_count) {
        region->shape_warnings = region->own_shape_warnings = (struct findings){0};
        AUTO_FREE bool *own = kernels_of_the_user(&report->places, region);
        for (size_t j = 0; j < COUNT_OF(faults); j++) {
            sum_up(report, region, &faults[j], NULL, &region->shape_warnings);
            sum_up(report, region, &faults[j], own, &region->own_shape_warnings);
        }
    }
}
