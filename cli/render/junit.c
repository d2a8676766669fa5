/* JUnit XML: one test case for the run, and one for each judged region. Only a pass is green. */
#include "render/render.h"

#include "render/sentences.h"
#include "render/short_path.h"
#include "util/escape.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_ITEMS = 20,
    MAX_RUN_REASONS = 50,
    LINE_COLUMNS = 300
};

enum outcome {
    PASSED,
    FAILED,
    ERRED,
    SKIPPED,
    OUTCOMES
};

static const char *const elements[] = {NULL, "failure", "error", "skipped"};

static enum outcome outcome_of(enum verdict verdict)
{
    return verdict == VERDICT_PASS ? PASSED : verdict == VERDICT_FAIL ? FAILED : ERRED;
}

/* A region that kept its limits has not passed when the run as a whole cannot be trusted. */
static enum outcome region_outcome(const struct report *report, const struct region *region)
{
    bool doubted = outcome_of(report->verdict) == ERRED;
    return region->verdict == VERDICT_PASS && doubted ? SKIPPED : outcome_of(region->verdict);
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    escape_markup(out, value);
    fputc('"', out);
}

static void put_line(const struct view *view, const char *indent, const char *text, FILE *out)
{
    if (!text)
        return;
    fputs(indent, out);
    escape_markup(out, phrase_clip(view->arena, text, LINE_COLUMNS));
    fputc('\n', out);
}

static void put_explanation(const struct view *view, struct findings reasons, FILE *out)
{
    size_t others = 0;
    for (size_t i = 0; i < reasons.count; i++) {
        if (ranking_kind(&reasons.items[i]) != FAILURE_NONE || others++ >= MAX_RUN_REASONS)
            continue;
        struct sentence sentence = sentence_of(view, &reasons.items[i]);
        put_line(view, "", sentence.text, out);
        for (size_t j = 0; j < sentence.detail_count; j++)
            put_line(view, "  ", sentence.details[j], out);
    }
    put_line(view, "", view_left_out(view, others, MAX_RUN_REASONS), out);

    struct items items = ranking_of(view, &reasons, NULL);
    for (size_t i = 0; i < items.count && i < MAX_ITEMS; i++) {
        put_line(view, i || others ? "\n" : "", item_title(view, &items.items[i]), out);
        struct lines lines = short_path_lines(view, &items.items[i]);
        for (size_t j = 0; j < lines.count; j++)
            put_line(view, "  ", lines.items[j], out);
    }
    put_line(view, "", view_left_out(view, items.count, MAX_ITEMS), out);
}

struct test_case {
    const char *class_name, *name;
    enum outcome outcome;
    struct findings reasons;
    const char *counts;
};

static void put_case(const struct view *view, const struct test_case *test, FILE *out)
{
    fputs("    <testcase", out);
    put_attribute(out, "classname", test->class_name);
    put_attribute(out, "name", test->name);
    fputs(">\n", out);
    if (test->outcome != PASSED) {
        const struct finding *first = test->reasons.items;
        const char *verdict = verdict_name(view->report->verdict);
        fprintf(out, "      <%s", elements[test->outcome]);
        if (test->outcome != SKIPPED)
            put_attribute(out, "type", test->reasons.count ? first->code : verdict);
        put_attribute(out, "message",
                      test->reasons.count
                          ? phrase_finding(view->arena, first)
                          : "the run was not observed in full, or did not end well");
        fputc('>', out);
        put_explanation(view, test->reasons, out);
        fprintf(out, "</%s>\n", elements[test->outcome]);
    }
    fprintf(out, "      <system-out>%s</system-out>\n    </testcase>\n", test->counts);
}

/* The reasons of each region, indexed as report->regions. */
static struct findings *group_reasons(const struct view *view)
{
    const struct report *report = view->report;
    struct findings *groups = arena_alloc(view->arena, report->region_count, sizeof *groups);
    for (size_t i = 0; i < view->reasons.count; i++) {
        const struct finding *reason = &view->reasons.items[i];
        const struct region *region = view_region_named(view, reason->region);
        if (!region)
            continue;
        struct findings *group = &groups[region - report->regions];
        *ARENA_APPEND(view->arena, group->items, group->count) = *reason;
    }
    return groups;
}

static void put_totals(const char *element, const char *name, const size_t *totals, FILE *out)
{
    fputs(element, out);
    put_attribute(out, "name", name);
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
            totals[PASSED] + totals[FAILED] + totals[ERRED] + totals[SKIPPED], totals[FAILED],
            totals[ERRED], totals[SKIPPED]);
}

void render_junit(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report);
    view.verbose = false;
    struct arena *arena = view.arena;
    size_t totals[OUTCOMES] = {0};
    totals[outcome_of(report->verdict)]++;
    for (size_t i = 0; i < report->region_count; i++)
        if (report->regions[i].verdict != VERDICT_NOT_JUDGED)
            totals[region_outcome(report, &report->regions[i])]++;

    /* Viewers merge cases of one class and name, so the class tells programs apart. */
    const char *command = phrase_command(arena, &report->program);
    const char *suite = command ? phrase_format(arena, "gpuflight %s", command) : "gpuflight";
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    put_totals("<testsuites", "gpuflight", totals, out);
    put_totals("  <testsuite", suite, totals, out);
    put_case(&view,
             &(struct test_case){suite, "(verdict)", outcome_of(report->verdict), view.reasons,
                                 phrase_counts(arena, &report->total)},
             out);
    const struct findings *reasons = group_reasons(&view);
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (region->verdict == VERDICT_NOT_JUDGED)
            continue;
        /* Each case has its own scratch memory, as there may be 100,000. */
        AUTO_VIEW struct view own = view;
        own.arena = arena_new();
        put_case(&own,
                 &(struct test_case){suite, region->name, region_outcome(report, region),
                                     reasons[i], phrase_counts(own.arena, &region->max)},
                 out);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
