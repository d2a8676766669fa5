#include "judging_models.h"

#include "protocol/rank.h"
#include "util/text.h"

static void flags_override_the_entry(void **state)
{
    struct policy *policy =
        policy_with_budget("'a': {'max_kernels': 5, 'max_syncs': 1, 'skip': 2, 'scope': 'thread'}");
    policy->flags.max[COUNT_KERNELS] = 9;
    policy->flags.skip = 0;
    struct terms terms = policy_terms(policy, "a");
    assert_int_equal(terms.max[COUNT_KERNELS], 9);
    assert_int_equal(terms.max[COUNT_SYNCS], 1);
    assert_true(terms.max[COUNT_COPIES] == NO_LIMIT);
    assert_int_equal(terms.skip, 0);
    assert_int_equal(terms.scope, SCOPE_THREAD);
}

static void a_maximum_turns_the_loop_rule_off_and_a_threshold_on(void **state)
{
    struct policy *policy = policy_with_budget(
        "'max': {'max_launches': 5}, 'syncs': {'max_syncs': 0}, 'off': {'loop_threshold': 'off'}, "
        "'both': {'max_kernels': 5, 'loop_threshold': 3}");
    assert_false(policy_terms(policy, "max").loop_rule);
    assert_true(policy_terms(policy, "syncs").loop_rule);
    assert_false(policy_terms(policy, "off").loop_rule);
    assert_true(policy_terms(policy, "both").loop_rule);
    assert_int_equal(policy_terms(policy, "both").loop_threshold, 3);
    assert_int_equal(policy_terms(policy, "unknown").loop_threshold, DEFAULT_LOOP_THRESHOLD);
}

static void the_most_specific_entry_wins_in_any_order(void **state)
{
    const char *orders[] = {"'*': {}, 'layer*': {}, 'layer1*': {}, 'layer12': {}",
                            "'layer12': {}, 'layer1*': {}, 'layer*': {}, '*': {}"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        struct policy *policy = policy_with_budget(orders[i]);
        assert_string_equal(policy_terms(policy, "layer12").entry->name, "layer12");
        assert_string_equal(policy_terms(policy, "layer13").entry->name, "layer1*");
        assert_string_equal(policy_terms(policy, "layer2").entry->name, "layer*");
        assert_string_equal(policy_terms(policy, "head").entry->name, "*");
        assert_false(policy_terms(policy, PROGRAM_REGION).selected);
    }
}

static void names_with_glob_characters_match_themselves(void **state)
{
    struct policy *policy = policy_with_budget("'x[0]': {}, 'y[0]': {'literal': true}");
    assert_non_null(policy_terms(policy, "x[0]").entry);
    assert_non_null(policy_terms(policy, "x0").entry);
    assert_non_null(policy_terms(policy, "y[0]").entry);
    assert_null(policy_terms(policy, "y0").entry);
    policy_add_selector(policy, "z[1]");
    assert_true(policy_terms(policy, "z[1]").selected);
    assert_false(policy_terms(policy, "x[0]").selected);
}

static void a_domain_is_named_before_a_colon(void **state)
{
    struct policy *policy = policy_with_budget("'*': {}, 'a::b:all*': {}");
    policy_add_selector(policy, "NCC?:*");
    assert_true(policy_names_domain(policy, "NCCL"));
    assert_true(policy_names_domain(policy, "a::b"));
    assert_false(policy_names_domain(policy, "cuBLAS"));
}

static bool allows(const struct allow_list *list, const char *name, const char *full_name,
                   const struct site *site)
{
    return policy_allows(list, &(struct work){.name = name, .full_name = full_name, .site = site});
}

static void allowances_match_kernels_and_tails_of_paths(void **state)
{
    struct policy *policy =
        policy_with_budget("'a': {'allow_repeats': [{'kernel': '*gemv*'}, {'file': 'optim/*.py'}, "
                           "{'kernel': 'mul', 'file': './head.py'}]}");
    const struct allow_list *list = policy_terms(policy, "a").allowed_repeats;
    assert_true(allows(list, "kernel", "void gemv<float>()", NULL));
    assert_true(allows(list, "add", NULL, &(struct site){.file = "/ci/optim/sgd.py"}));
    assert_false(allows(list, "add", NULL, &(struct site){.file = "/ci/myoptim/sgd.py"}));
    assert_true(allows(list, "mul", NULL, &(struct site){.file = "/ci/head.py"}));
    assert_false(allows(list, "add", NULL, &(struct site){.file = "/ci/head.py"}));
    assert_false(allows(list, "mul", NULL, NULL));
    assert_false(allows(NULL, "mul", NULL, NULL));
}

static uint64_t digest_of(const struct policy *policy, const char *region)
{
    struct terms terms = policy_terms(policy, region);
    return policy_folding(&terms).allow_digest;
}

static void the_digest_ignores_order_and_reasons(void **state)
{
    struct policy *policy = policy_with_budget(
        "'a': {'allow_syncs': [{'kernel': 'x'}, {'file': 'y'}]},"
        "'b': {'allow_syncs': [{'file': 'y', 'reason': 'logs'}, {'kernel': 'x'}]},"
        "'c': {'allow_repeats': [{'kernel': 'x'}, {'file': 'y'}]}, 'd': {'allow_syncs': []}");
    assert_int_equal(digest_of(policy, "a"), digest_of(policy, "b"));
    assert_int_not_equal(digest_of(policy, "a"), digest_of(policy, "c"));
    assert_int_not_equal(digest_of(policy, "a"), 0);
    assert_int_equal(digest_of(policy, "d"), 0);
}

static void a_new_budget_replaces_saved_limits_but_not_the_skip(void **state)
{
    struct policy *saved = policy_new(test_memory()),
                  *given = policy_with_budget("'a': {'max_kernels': 50}, 'b': {'skip': 3}");
    policy_add_selector(saved, "other");
    saved->flags.max[COUNT_KERNELS] = 4;
    saved->flags.skip = 1;
    struct policy *policy = policy_overlay(test_memory(), given, saved);
    struct terms terms = policy_terms(policy, "a");
    assert_true(terms.selected);
    assert_int_equal(terms.max[COUNT_KERNELS], 50);
    assert_int_equal(terms.skip, 1);
    assert_int_equal(policy_terms(policy, "b").skip, 3);
}

static void the_nearest_word_is_the_one_meant(void **state)
{
    const char *const keys[] = {"skip", "scope", "max_syncs", "max_kernels", "min_kernels", NULL};
    assert_string_equal(spelling_nearest("max_kernals", keys), "max_kernels");
    assert_string_equal(spelling_nearest("MAX-SYNCS", keys), "max_syncs");
    assert_string_equal(spelling_nearest("syncs", keys), "max_syncs");
}

static void the_innermost_launcher_names_the_rank(void **state)
{
    static const struct {
        const char *variables[6];
        int rank, world_size;
    } cases[] = {
        {{NULL}, -1, 0},
        {{"OMPI_COMM_WORLD_RANK=2", "OMPI_COMM_WORLD_SIZE=4", "PMIX_RANK=2"}, 2, 4},
        {{"PMI_RANK=1", "PMI_SIZE=2"}, 1, 2},
        {{"PMIX_RANK=5"}, 5, 0},
        {{"SLURM_PROCID=0", "SLURM_NTASKS=8"}, -1, 0},
        {{"SLURM_PROCID=0", "SLURM_NTASKS=8", "SLURM_STEP_ID=4294967290"}, -1, 0},
        {{"SLURM_PROCID=3", "SLURM_NTASKS=8", "SLURM_STEP_ID=0"}, 3, 8},
        {{"SLURM_PROCID=1", "SLURM_STEP_ID=0", "RANK=9", "WORLD_SIZE=16"}, 9, 16},
        {{"LOCAL_RANK=1", "NODE_RANK=0", "WORLD_SIZE=2"}, 1, 2},
        {{"LOCAL_RANK=1", "NODE_RANK=1", "WORLD_SIZE=4", "RANK=3"}, 3, 4},
        {{"LOCAL_RANK=1", "NODE_RANK=0", "WORLD_SIZE=2", "PMI_RANK=0", "PMI_SIZE=1"}, 1, 2},
        {{"RANK=1"}, -1, 0},
        {{"RANK=first", "WORLD_SIZE=2"}, -1, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char **own = environ;
        int rank, world_size;
        environ = (char **)cases[i].variables;
        rank_from_environment(&rank, &world_size);
        environ = own;
        assert_int_equal(rank, cases[i].rank);
        assert_int_equal(world_size, cases[i].world_size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_override_the_entry),
        cmocka_unit_test(a_maximum_turns_the_loop_rule_off_and_a_threshold_on),
        cmocka_unit_test(the_most_specific_entry_wins_in_any_order),
        cmocka_unit_test(names_with_glob_characters_match_themselves),
        cmocka_unit_test(a_domain_is_named_before_a_colon),
        cmocka_unit_test(allowances_match_kernels_and_tails_of_paths),
        cmocka_unit_test(the_digest_ignores_order_and_reasons),
        cmocka_unit_test(a_new_budget_replaces_saved_limits_but_not_the_skip),
        cmocka_unit_test(the_nearest_word_is_the_one_meant),
        cmocka_unit_test(the_innermost_launcher_names_the_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
