/* Any bytes as a budget: a row loop is judged by it, and then recorded in it. */
#include "judge_and_render.h"

#include "../unit/render_models.h"
#include "policy/budget.h"
#include "json/policy_json.h"

/* As a record of pytest's, what can be read can be written and read again. */
static void read_as_tests(struct arena *memory, const char *data, size_t size)
{
    struct budget *record = budget_new(memory, true);
    AUTO_FREE char *error = budget_parse(record, data, size);
    if (error)
        return;
    AUTO_FREE char *text = NULL;
    FILE *out = must_open_memstream(&text, &size);
    budget_write(record, out);
    fclose(out);
    if (budget_parse(budget_new(memory, true), text, size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct report *report = model_row_loop("/src/solve.py");
    report->program.exit_code = 0;
    read_as_tests(report->memory, (const char *)data, size);
    struct policy *policy = policy_new(report->memory);
    policy->budget = budget_new(report->memory, false);
    AUTO_FREE char *error = budget_parse(policy->budget, (const char *)data, size);
    if (!error) {
        (void)policy_names_domain(policy, "NCCL");
        judge_and_render(report, policy);
        budget_update(policy, report);
        judge_and_render(report, policy);
    }
    report_free(report);
    return 0;
}
