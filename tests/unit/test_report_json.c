#include "judging_models.h"

#include "model/merge.h"
#include "render/render.h"
#include "json/report_json.h"

static char *rendered(void (*render)(const struct report *, FILE *), const struct report *report)
{
    static char *text; /* gcc 12 takes a local for one that open_memstream() leaves dangling */
    size_t size;
    FILE *out = open_memstream(&text, &size);
    render(report, out);
    assert_int_equal(fclose(out), 0);
    return text;
}

static struct report *parsed(const char *text)
{
    AUTO_FREE char *error = NULL;
    struct report *report = report_parse_json(text, strlen(text), &error);
    assert_string_equal(error ? error : "", "");
    return report;
}

static struct report *judged(struct report *report)
{
    struct policy *policy = policy_with_budget("'*': {'max_syncs': 0, 'reason': 'why'}");
    report->program.exit_code = 0;
    verdict_judge(report, policy);
    return report;
}

static void a_loaded_report_renders_as_the_live_one(void **state)
{
    struct report *models[] = {judged(model_row_loop("/src/so\xfflve.py")),
                               judged(model_training_step())};
    void (*const formats[])(const struct report *, FILE *) = {report_write_json, render_html,
                                                              render_markdown};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        AUTO_FREE char *json = rendered(report_write_json, models[i]);
        struct report *loaded = parsed(json);
        assert_int_equal(loaded->doubts.count, 0);
        assert_ptr_equal(loaded->regions[1].work[0].site, loaded->regions[1].work[2].site);
        verdict_judge(loaded, loaded->policy);
        for (size_t f = 0; f < COUNT_OF(formats); f++) {
            AUTO_FREE char *live = rendered(formats[f], models[i]);
            AUTO_FREE char *again = rendered(formats[f], loaded);
            assert_string_equal(again, live);
        }
        report_free(loaded);
        report_free(models[i]);
    }
}

static void damage_is_refused_or_doubted(void **state)
{
    static const char *const edits[][3] = {
        {"\"schema\": 1", "\"schema\": 2", "schema 2"},
        {"{\"work\": 2,", "{\"work\": 3,", "contradict"},
        {"\"sequence\": [0,", "\"sequence\": [9,", "contradict"},
        {"\"ranks\": []", "\"ranks\": [1, 1]", "ascending"},
        {"\"name\": \"solve\"", "\"name\": \"(program)\"", "twice"},
        {"\"total\"", "\"later\"", "lacks the key \"total\""},
        {"\"lines\"", "\"x\": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "levels deep"},
        {"\"doubts\"", "\"later\"", NULL},
        {"\"unfinished\"", "\"later\"", NULL},
        {"\"policy\"", "\"later\"", NULL},
    };
    struct report *model = judged(model_row_loop("solve.py"));
    AUTO_FREE char *json = rendered(report_write_json, model);
    report_free(model);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        const char *at = strstr(json, edits[i][0]);
        assert_non_null(at);
        AUTO_FREE char *text =
            must_format("%.*s%s%s", (int)(at - json), json, edits[i][1], at + strlen(edits[i][0]));
        AUTO_FREE char *error = NULL;
        struct report *report = report_parse_json(text, strlen(text), &error);
        if (edits[i][2])
            assert_non_null(strstr(error ? error : "", edits[i][2]));
        else
            assert_codes(&report->doubts, INCOMPLETE_REPORT);
        report_free(report);
    }
}

static struct report *rank_of_three(struct report *report, int rank)
{
    report->ranks = arena_copy(report->memory, &rank, 1, sizeof rank);
    report->rank_count = 1;
    report->world_size = 3;
    return report;
}

static void add_rank(struct merger *merger, struct report *report, int rank)
{
    assert_null(merge_add(merger, rank_of_three(report, rank)));
    report_free(report);
}

static void merging_keeps_the_worst_visit_and_its_rank(void **state)
{
    struct report *light = clean_run(), *heavy = clean_run();
    struct region *region = add_region(light, "a", 0);
    add_kernels(light, region, "add", 2, model_site(light, "m.py", 1, NULL));
    region = add_region(heavy, "a", 0);
    add_kernels(heavy, region, "mul", 20, model_site(heavy, "m.py", 2, NULL));
    add_kernels(heavy, region, "add", 20, model_site(heavy, "m.py", 1, NULL));
    model_loop(heavy, region);

    struct merger *merger = merge_begin();
    add_rank(merger, heavy, 2);
    add_rank(merger, light, 0);
    struct report *merged = merge_end(merger);
    report_require_all_ranks(merged);
    assert_judged(
        merged,
        policy_with_budget("'a': {'max_kernels': 39, 'min_kernels': 3, 'loop_threshold': 16}"),
        VERDICT_FAIL, "max-kernels loop missing-rank lower-bound");
    region = &merged->regions[1];
    assert_int_equal(region->visits, 2);
    assert_int_equal(region->total.of[COUNT_KERNELS], 42);
    assert_int_equal(region->work_count, 2);
    assert_string_equal(region->work[0].name, "add");
    assert_int_equal(region->work[0].count, 22);
    assert_int_equal(region->work[0].max_per_visit, 20);
    assert_string_equal(region->work[region->loop.cycles[0].steps[0].work].name, "mul");
    assert_string_equal(region->work[region->loop.sequence[0]].name, "mul");
    const int ranks[] = {2, 2, 1, 0};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        assert_int_equal(merged->reasons.items[i].rank, ranks[i]);
    report_free(merged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_report_renders_as_the_live_one),
        cmocka_unit_test(damage_is_refused_or_doubted),
        cmocka_unit_test(merging_keeps_the_worst_visit_and_its_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
