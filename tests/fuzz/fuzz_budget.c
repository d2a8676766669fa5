/* Any bytes as a budget: a row loop is judged by it, and then recorded in it. */
#include "judge_and_render.h"

#include "../unit/render_models.h"
#include "policy/budget.h"
#include "json/policy_json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *error = NULL;
    struct budget *budget = budget_parse((const char *)data, size, &error);
    if (!budget)
        return 0;
    struct policy *policy = policy_new();
    policy->budget = budget;
    struct report *report = model_row_loop("/src/solve.py");
    report->program.exit_code = 0;
    (void)policy_names_domain(policy, "NCCL");
    judge_and_render(report, policy);
    budget_update(policy, report);
    judge_and_render(report, policy);
    report_free(report);
    policy_free(policy);
    return 0;
}
