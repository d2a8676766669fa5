#include "render/render.h"
#include "render_models.h"
#include "rules/culprits.h"
#include "rules/rule.h"
#include "util/escape.h"
#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void plain_text(const struct report *report, FILE *out)
{
    render_text(report, (struct terminal){out, .width = 100}, false);
}

static void verbose_text(const struct report *report, FILE *out)
{
    render_text(report, (struct terminal){out, .width = 100}, true);
}

static void coloured_text(const struct report *report, FILE *out)
{
    render_text(report, (struct terminal){out, .width = 100, .colour = true}, false);
}

/* What the rules add to the reasons that a model was given. */
static void explain(struct report *report)
{
    warn_of_shapes(&(struct judging){.report = report});
    const struct region *region = report->regions;
    for (size_t i = 0; i < report->reasons.count && report->reasons.items[i].region; i++) {
        struct finding *reason = &report->reasons.items[i];
        while (region->name != reason->region)
            region++;
        reason->culprit_count = 0;
        if (strcmp(reason->code, "loop") == 0)
            culprits_of_share(report, reason, region);
        else
            culprits_of_count(report, reason, region, COUNT_KERNELS, NULL);
    }
}

/* The result belongs to the report. */
static const char *rendered(struct report *report, void (*render)(const struct report *, FILE *))
{
    explain(report);
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    render(report, out);
    fclose(out);
    return report_strdup(report, text);
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is missing from:\n%s", part, text);
}

static void assert_fits(const char *text, size_t max_lines)
{
    size_t lines = 0;
    for (const char *at = text; *at; at = strchr(at, '\n') + 1, lines++) {
        AUTO_FREE char *line = must_format("%.*s", (int)strcspn(at, "\n"), at);
        assert_in_range(escape_width(line), 0, 100);
    }
    assert_in_range(lines, 1, max_lines);
}

static int free_report(void **state)
{
    report_free(*state);
    return 0;
}

static void a_row_loop_names_line_cycle_and_fix(void **state)
{
    struct report *report = *state = model_row_loop("/project/solve.py");
    report->folder = "/project";
    assert_string_equal(
        rendered(report, plain_text),
        "FAIL  solve: 1 loop to batch\n"
        "\n"
        "  1. A loop of small launches [loop]\n"
        "     > solve.py:7   out[i] = x[i] * scale + bias    256 x [ mul, add, copy 4 KiB ]\n"
        "     Apply the operation to the whole tensor. If each turn needs the last, replay "
        "a CUDA graph.\n"
        "\n"
        "  region  visits  launches  kernels  copies  syncs\n"
        "  solve        1       512      512     256      0\n"
        "\n"
        "  For more, run 'gpuflight explain loop', or add --verbose.\n");
    const char *verbose = rendered(report, verbose_text);
    assert_has(verbose, "1 block a launch, on a GPU with 132 SMs\n");
    assert_has(verbose, "  Most launched kernels in solve\n"
                        "  kernel  count  grid  block  warps  blocks/SMs  occ.  line\n"
                        "  mul       256     1    128      4       1/132   75%  solve.py:7\n"
                        "  add       256     1    128      4       1/132   75%  solve.py:7\n"
                        "\n"
                        "  warning: 512 of 512 kernels left most SMs idle: mul, add [idle-sms]\n");
    assert_has(rendered(report, coloured_text), "\033[1;31mFAIL\033[0m");
}

static void a_cycle_shows_each_of_its_lines(void **state)
{
    struct report *report = *state = model_row_loop("a.py");
    struct work *copy = &report->regions[1].work[2];
    copy->site = model_site(report, "a.py", 10, "total += y.item()");
    copy->direction = DEVICE_TO_HOST;
    const char *text = rendered(report, plain_text);
    assert_has(text,
               "> a.py:7    out[i] = x[i] * scale + bias\n       a.py:10   total += y.item()");
    assert_has(text, "Keep the value on the device: each .item()");
    assert_has(rendered(report, verbose_text),
               "  copy 4 KiB to host    256  a.py:10  total += y.item()\n");
}

static void advice_fits_the_cycle_and_the_language(void **state)
{
    (void)state;
    static const struct {
        const char *file, *steps, *advice;
    } cases[] = {{"a.cu", "k", "Launch once"},
                 {"a.py", "kkk", "torch.compile"},
                 {"a.cu", "kkk", "into one kernel"},
                 {"a.py", "c", "stack the pieces"},
                 {"a.cu", "r", "one large copy"},
                 {"a.cu", "kr", "each copy to the host waits"},
                 {"a.cu", "ks", "synchronize once"},
                 {"a.cu", "m", "one cudaMemsetAsync"},
                 {"a.py", "gggggggggggg", "Capture the loop's body"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct report *report = model_report(VERDICT_FAIL, 1);
        struct region *region = model_region(report, "r", VERDICT_FAIL, strlen(cases[i].steps));
        const struct site *site = model_site(report, cases[i].file, 1, NULL);
        for (const char *step = cases[i].steps; *step; step++) {
            static const char letters[] = "kgcmsr"; /* as enum work_kind, then a read */
            enum work_kind kind = *step == 'r' ? WORK_COPY : strchr(letters, *step) - letters;
            model_work(region, kind, "w", 20, 1, site)->direction =
                *step == 'r' ? DEVICE_TO_HOST : HOST_TO_DEVICE;
        }
        model_loop(report, region);
        assert_has(rendered(report, plain_text), cases[i].advice);
        report_free(report);
    }
}

static void a_broken_limit_shows_the_lines_that_add_to_it(void **state)
{
    struct report *report = *state = model_report(VERDICT_FAIL, 1);
    struct region *region = model_region(report, "step", VERDICT_FAIL, 4);
    struct site address = {.kind = SITE_ADDRESS, .module = "/opt/libapp.so", .offset = 0x2a};
    const struct site *line = model_site(report, "a.cu", 2, "both();");
    model_work(region, WORK_COPY, "copy", 9, 8, model_site(report, "a.cu", 1, "innocent();"));
    model_work(region, WORK_KERNEL, "lone", 4, 500, &address);
    model_work(region, WORK_KERNEL, "first", 3, 500, line);
    model_work(region, WORK_KERNEL, "second", 3, 500, line);
    struct finding *reason = model_reason(report, region, "max-kernels", "10 kernels, limit 4");
    reason->rank = 3;
    reason->details = (const char *[]){"first: 3 more"};
    reason->detail_count = 1;
    const char *text = rendered(report, plain_text);
    assert_has(text, "  1. 10 kernels, limit 4 (rank 3) [max-kernels]\n       first: 3 more\n");
    assert_has(text, "> a.cu:2   both();    3 x first, 3 x second\n     > libapp.so+0x2a ");
    assert_null(strstr(text, "innocent"));
}

static void a_training_step_fits_one_screen(void **state)
{
    const char *text = rendered(*state = model_training_step(), plain_text);
    assert_fits(text, 30);
    assert_has(text, "(90%): mostly computing");
    assert_has(text, "80 us");
    assert_null(strstr(text, "no multiple of 32"));
    assert_has(rendered(*state, verbose_text), "no multiple of 32");
    assert_has(text, "Outside all regions: 320 copies.");
}

static void many_regions_are_summed_up_behind_the_worst(void **state)
{
    struct report *report = *state = model_report(VERDICT_FAIL, 100000);
    for (size_t i = 0; i < 100000; i++) {
        struct region *region = model_region(report, report_format(report, "r%zu", i),
                                             i % 2 ? VERDICT_PASS : VERDICT_FAIL, 1);
        model_work(region, WORK_KERNEL, "k", i == 500 ? 9 : 2, 500, NULL);
        if (region->verdict == VERDICT_FAIL)
            model_reason(report, region, "max-kernels", "too many")->actual = region->work->count;
    }
    const char *text = rendered(report, plain_text);
    assert_fits(text, 40);
    assert_has(text, "  1. r500: too many [max-kernels]\n");
    assert_has(text, "syncs\n  r500 ");
    assert_has(text, "And 99992 more: 50000 pass, 49992 fail.");
    assert_in_range(strlen(rendered(report, render_markdown)), 1, 65536);
    assert_in_range(strlen(rendered(report, render_html)), 1, 1 << 20);
    assert_has(rendered(report, render_junit), "tests=\"100001\" failures=\"50001\"");
}

static void what_qualifies_the_counts_is_said(void **state)
{
    struct report *report = *state = model_row_loop("a.py");
    report->judged_program_instead = report->lines_sampled = true;
    report->regions[1].lower_bound = true;
    const char *text = rendered(report, plain_text);
    assert_has(text, " 512     512+    256+ ");
    assert_has(text, "lower bound");
    assert_has(text, "were sampled");
    assert_has(text, "(program), was judged");
}

static void what_is_not_known_is_not_made_up(void **state)
{
    struct report *report = *state = model_report(VERDICT_PASS, 1);
    struct region *region = model_region(report, "r", VERDICT_PASS, 1);
    model_work(region, WORK_KERNEL, "legacy", 2, 3, NULL)->geometry =
        (struct geometry){.grid = {3, 1, 1}};
    region->work->full_name = "legacy()";
    region->lower_bound = true;
    const char *text = rendered(report, plain_text);
    assert_has(text, "PASS  r: at least 2 launches\n");
    assert_has(text, "  kernel  count  grid  blocks/SMs\n  legacy      2     3           3\n");
    assert_null(strstr(text, "warning"));
}

static void an_error_has_only_its_reason(void **state)
{
    struct report *report = *state = report_new();
    model_reason(report, NULL, "error", "cannot start ./prog");
    assert_string_equal(rendered(report, plain_text), "ERROR  cannot start ./prog\n");
    assert_has(rendered(report, render_markdown), "ERROR\n\n- cannot start ./prog\n");
    assert_has(rendered(report, render_html), "<li>cannot start ./prog</li>");
    assert_has(rendered(report, render_junit), "tests=\"1\" failures=\"0\" errors=\"1\"");
    assert_string_equal(rendered(report, render_annotations),
                        "\n::error title=gpuflight error::cannot start ./prog\n");
}

static void junit_is_green_only_for_a_pass(void **state)
{
    struct report *report = *state = model_training_step();
    assert_has(rendered(report, render_junit), "\"2\" failures=\"0\" errors=\"0\" skipped=\"0\"");
    for (report->verdict = VERDICT_ERROR; report->verdict < VERDICT_NOT_JUDGED; report->verdict++)
        assert_has(rendered(report, render_junit), "failures=\"0\" errors=\"1\" skipped=\"1\"");
}

static void annotations_are_relative_to_the_workspace(void **state)
{
    struct report *report = *state = model_row_loop("/ci/repo/src/a,b.py");
    setenv("GITHUB_WORKSPACE", "/ci/repo/", 1);
    assert_has(rendered(report, render_annotations),
               "::error file=src/a%2Cb.py,line=7,title=gpuflight loop::solve: a loop of small "
               "launches%0A");
    assert_has(rendered(report, render_annotations), "%0A256 x [ mul, add, copy 4 KiB ]%0A");
    setenv("GITHUB_WORKSPACE", "/ci/rep", 1);
    assert_has(rendered(report, render_annotations), "file=/ci/repo/src/");
}

static void the_page_draws_the_sequence_and_the_sms(void **state)
{
    const char *page = rendered(*state = model_row_loop("a.py"), render_html);
    assert_has(page, "d=\"M1 0h1v1h-1zM4 0h1v1h-1zM7 0");
    assert_has(page, "reaches 1 of 132 SMs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_row_loop_names_line_cycle_and_fix, free_report),
        cmocka_unit_test_teardown(a_cycle_shows_each_of_its_lines, free_report),
        cmocka_unit_test(advice_fits_the_cycle_and_the_language),
        cmocka_unit_test_teardown(a_broken_limit_shows_the_lines_that_add_to_it, free_report),
        cmocka_unit_test_teardown(a_training_step_fits_one_screen, free_report),
        cmocka_unit_test_teardown(many_regions_are_summed_up_behind_the_worst, free_report),
        cmocka_unit_test_teardown(what_qualifies_the_counts_is_said, free_report),
        cmocka_unit_test_teardown(what_is_not_known_is_not_made_up, free_report),
        cmocka_unit_test_teardown(an_error_has_only_its_reason, free_report),
        cmocka_unit_test_teardown(junit_is_green_only_for_a_pass, free_report),
        cmocka_unit_test_teardown(annotations_are_relative_to_the_workspace, free_report),
        cmocka_unit_test_teardown(the_page_draws_the_sequence_and_the_sms, free_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
