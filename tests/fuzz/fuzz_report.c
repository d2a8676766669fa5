/* Any bytes as a saved report: shown, judged again, and merged. */
#include "judge_and_render.h"

#include "model/merge.h"

static void merge_with_itself(struct report *report, const struct policy *policy)
{
    struct merger *merger = merge_begin();
    AUTO_FREE char *first_error = merge_add(merger, report);
    report->rank_count = 0;
    AUTO_FREE char *second_error = merge_add(merger, report);
    struct report *merged = merge_end(merger);
    if (!first_error && !second_error) {
        report_require_all_ranks(merged);
        judge_and_render(merged, policy);
    }
    report_free(merged);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *error = NULL;
    struct report *report = report_parse_json((const char *)data, size, &error);
    if (!report)
        return 0;
    render_every_format(report);
    const struct policy *policy = report->policy ? report->policy : policy_new(report->memory);
    judge_and_render(report, policy);
    merge_with_itself(report, policy);
    report_free(report);
    return 0;
}
