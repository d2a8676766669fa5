#include "judging_models.h"

#include "rules/growth.h"

static void reasons_come_in_the_order_of_the_verdicts(void **state)
{
    struct report *report = clean_run();
    const struct region *region = add_region(report, "a", 5);
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 5}"), VERDICT_PASS, "");
    report_add_finding(report, &report->doubts, "data-lost", "lost");
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 5}"), VERDICT_INCONCLUSIVE,
                  "data-lost");
    assert_int_equal(region->verdict, VERDICT_INCONCLUSIVE);
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 4}"), VERDICT_FAIL,
                  "max-kernels data-lost");
    report->program.exit_code = 1;
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 4}"), VERDICT_PROGRAM_FAILED,
                  "program-failed max-kernels data-lost");
    report_free(report);
}

static void a_stop_is_a_normal_end_and_a_timeout_never(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a", 1);
    report->program =
        (struct program){.exit_code = -1, .signal = 15, .stopped = true, .rank = NO_RANK};
    assert_judged(report, policy_new(test_memory()), VERDICT_PASS, "");
    report->program = (struct program){.exit_code = 0, .timed_out = true, .rank = NO_RANK};
    assert_judged(report, policy_new(test_memory()), VERDICT_PROGRAM_FAILED, "timeout");
    report_free(report);
}

static void a_lower_bound_can_break_a_maximum_but_not_meet_it(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a", 5)->lower_bound = true;
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 4}"), VERDICT_FAIL,
                  "max-kernels");
    assert_judged(report, policy_with_budget("'a': {'max_kernels': 9}"), VERDICT_INCONCLUSIVE,
                  "lower-bound");
    assert_judged(report,
                  policy_with_budget("'a': {'max_launches': 9, 'max_syncs': 0, 'min_kernels': 5}"),
                  VERDICT_PASS, "");
    assert_judged(report, policy_with_budget("'a': {'min_kernels': 6}"), VERDICT_INCONCLUSIVE,
                  "lower-bound");
    report_free(report);
}

static struct policy *with_minimum(int64_t kernels)
{
    struct policy *policy = policy_new(test_memory());
    policy->flags.min_kernels = kernels;
    return policy;
}

static void an_idle_program_fails_a_minimum_only_when_it_was_seen(void **state)
{
    struct report *report = clean_run();
    report->regions[0].visits = 0;
    assert_judged(report, policy_new(test_memory()), VERDICT_INCONCLUSIVE, "no-gpu-work");
    assert_judged(report, with_minimum(0), VERDICT_PASS, "");
    assert_judged(report, with_minimum(1), VERDICT_FAIL, "min-kernels");
    assert_judged(report, policy_with_budget("'(program)': {'min_kernels': 1}"), VERDICT_FAIL,
                  "min-kernels");
    report_add_finding(report, &report->doubts, "shim-not-loaded", "static");
    assert_judged(report, with_minimum(1), VERDICT_INCONCLUSIVE, "shim-not-loaded lower-bound");
    report_free(report);
}

static void skipping_everything_never_passes(void **state)
{
    struct report *report = clean_run();
    struct region *region = add_region(report, "a", 0);
    region->visits = 0;
    region->skipped = 1;
    region->skipped_work = true;
    assert_judged(report, with_minimum(1), VERDICT_INCONCLUSIVE, "no-gpu-work");
    assert_false(report->judged_program_instead);
    /* An empty region that is judged does not stand in for the one that was skipped. */
    add_region(report, "empty", 0);
    assert_judged(report, policy_new(test_memory()), VERDICT_INCONCLUSIVE, "no-gpu-work");
    report_free(report);
}

static void every_budgeted_region_must_run(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a1", 1);
    assert_judged(report, policy_with_budget("'a1': {}, 'a*': {}"), VERDICT_PASS, "");
    assert_judged(report, policy_with_budget("'a1': {}, 'b': {}, 'c*': {}"), VERDICT_INCONCLUSIVE,
                  "no-match no-match");
    assert_judged(report, policy_with_budget("'a[1]': {'literal': true}"), VERDICT_INCONCLUSIVE,
                  "no-match");
    assert_codes(&report->warnings, "no-budget-entry");

    struct policy *narrowed = policy_with_budget("'a1': {}, 'b': {}");
    policy_add_selector(narrowed, "a*");
    assert_judged(report, narrowed, VERDICT_PASS, "");
    report_free(report);
}

static void allowed_syncs_are_neither_counted_nor_blamed(void **state)
{
    struct report *report = clean_run();
    struct region *region = add_region(report, "a", 1);
    const struct site *guilty = model_site(report, "step.py", 2, NULL);
    model_work(region, WORK_SYNC, "stream sync", 9, 0, model_site(report, "log.py", 1, NULL));
    model_work(region, WORK_SYNC, "stream sync", 1, 0, guilty);
    region->max_syncs_judged = 1;
    assert_judged(report,
                  policy_with_budget("'a': {'max_syncs': 0, 'allow_syncs': [{'file': 'log.py'}]}"),
                  VERDICT_FAIL, "max-syncs");
    assert_int_equal(report->reasons.items[0].actual, 1);
    assert_ptr_equal(report->reasons.items[0].site, guilty);
    report_free(report);
}

static void a_regression_names_the_new_line_though_the_old_one_moved(void **state)
{
    struct report *before = clean_run(), *after = clean_run();
    add_kernels(before, add_region(before, "a", 0), "mul", 10,
                model_site(before, "/old/m.py", 5, "y = x * w"));
    assert_judged(before, policy_with_budget(""), VERDICT_PASS, "");
    budget_update(before->policy, before);

    struct region *region = add_region(after, "a", 0);
    add_kernels(after, region, "mul", 10, model_site(after, "/new/m.py", 8, "    y = x * w"));
    add_kernels(after, region, "mul", 2, model_site(after, "/new/m.py", 5, "z = y * 2"));
    assert_judged(after, before->policy, VERDICT_FAIL, "max-launches max-kernels");
    const struct finding *reason = &after->reasons.items[0];
    assert_int_equal(reason->site->line, 5);
    assert_int_equal(reason->detail_count, 1);
    assert_string_equal(reason->details[0], "+2 mul (10 -> 12 a visit) from m.py:5");
    report_free(before);
    report_free(after);
}

static void slack_and_another_gpu_are_warnings(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a", 3);
    report->devices = &(struct device){"small", 16};
    report->device_count = 1;
    struct policy *policy = policy_with_budget("'a': {'max_kernels': 4, 'max_launches': 3}");
    policy->budget->gpu = "large";
    assert_judged(report, policy, VERDICT_PASS, "");
    assert_codes(&report->warnings, "tighten other-gpu");
    assert_int_equal(report->warnings.items[0].detail_count, 1);
    report_free(report);
}

static void the_growth_rule_tells_loops_from_steps(void **state)
{
    static const uint64_t sizes[] = {64, 256, 1024};
    static const struct {
        uint64_t counts[3];
        bool grows;
    } cases[] = {
        {{128, 512, 2048}, true},                      /* a loop over rows */
        {{2, 8, 32}, true},                            /* over chunks of 32 */
        {{502, 508, 532}, true},                       /* the same, behind much constant work */
        {{1, 2, 6}, true},        {{1, 2, 5}, false},  /* a rise of 4 */
        {{2, 2, 2}, false},       {{1, 1, 30}, false}, /* another algorithm at the last size */
        {{18, 24, 30}, false}, /* three kernels for each level of a reduction */
        {{0, 8, 24}, false},   /* the last slope is just half the first */
        {{30, 20, 10}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(counts_grow(sizes, cases[i].counts, 3), cases[i].grows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reasons_come_in_the_order_of_the_verdicts),
        cmocka_unit_test(a_stop_is_a_normal_end_and_a_timeout_never),
        cmocka_unit_test(a_lower_bound_can_break_a_maximum_but_not_meet_it),
        cmocka_unit_test(an_idle_program_fails_a_minimum_only_when_it_was_seen),
        cmocka_unit_test(skipping_everything_never_passes),
        cmocka_unit_test(every_budgeted_region_must_run),
        cmocka_unit_test(allowed_syncs_are_neither_counted_nor_blamed),
        cmocka_unit_test(a_regression_names_the_new_line_though_the_old_one_moved),
        cmocka_unit_test(slack_and_another_gpu_are_warnings),
        cmocka_unit_test(the_growth_rule_tells_loops_from_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
