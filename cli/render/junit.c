/* JUnit XML: one test case for the run, and one for each judged region. Only a pass is green. */
#include "render/render.h"

#include "render/card.h"
#include "render/markup.h"
#include "words/phrases.h"

enum {
    MAX_ITEMS = 20,
    LINE_COLUMNS = 300
};

enum outcome {
    PASSED,
    FAILED,
    ERRED,
    SKIPPED,
    OUTCOMES
};

struct test_case {
    const char *name; /* NULL for a region that was not judged */
    enum outcome outcome;
    const struct counts *counts;
    struct item *items; /* its reasons, the deciding one first */
    size_t count;
};

static enum outcome outcome_of(enum verdict verdict)
{
    return verdict == VERDICT_PASS ? PASSED : verdict == VERDICT_FAIL ? FAILED : ERRED;
}

static void put_reasons(const struct view *view, const struct test_case *test, FILE *out)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    fprintf(out, "      <%s", elements[test->outcome]);
    if (test->outcome != SKIPPED)
        markup_put(out, " type=\"%s\"",
                   test->count ? test->items->finding->code : verdict_name(view->report->verdict));
    markup_put(out, " message=\"%s\">",
               test->count ? card_of(view, test->items).title
                           : "the run was not observed in full, or did not end well");
    ARRAY_EACH (const struct item, item, test->items, smaller_of(test->count, MAX_ITEMS)) {
        struct lines lines = card_lines(view, item);
        fputs(item > test->items ? "\n" : "", out);
        for (size_t i = 0; i < lines.count; i++)
            markup_put(out, i ? "  %s\n" : "%s\n",
                       phrase_clip(view->arena, lines.items[i], LINE_COLUMNS));
    }
    if (test->count > MAX_ITEMS)
        markup_put(out, "%s\n", view_left_out(view, test->count, MAX_ITEMS));
    fprintf(out, "</%s>\n", elements[test->outcome]);
}

static void add_to(const struct view *view, struct test_case *test, const struct item *item)
{
    *ARENA_APPEND(view->arena, test->items, test->count) = *item;
}

/* The run's case, and then one for each of the report's regions. */
static struct test_case *cases_of(const struct view *view)
{
    const struct report *report = view->report;
    struct test_case *run = arena_alloc(view->arena, report->region_count + 1, sizeof *run);
    struct test_case *regions = run + 1;
    *run = (struct test_case){"(verdict)", outcome_of(report->verdict), .counts = &report->total};
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        /* One that kept its limits has not passed when the run as a whole cannot be trusted. */
        bool doubted = region->verdict == VERDICT_PASS && run->outcome == ERRED;
        if (region->verdict != VERDICT_NOT_JUDGED)
            regions[i] =
                (struct test_case){region->name, doubted ? SKIPPED : outcome_of(region->verdict),
                                   .counts = &region->max};
    }
    ARRAY_EACH (const struct item, item, view->ranking.listed, view->ranking.listed_count) {
        if (!item->fails)
            continue;
        add_to(view, run, item);
        if (item->region)
            add_to(view, &regions[item->region - report->regions], item);
        ARRAY_EACH (const struct item, other, item->also, item->also_count)
            if (other->fails && other->region && other->region != item->region)
                add_to(view, &regions[other->region - report->regions], other);
    }
    return run;
}

void render_junit(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report, false);
    const struct test_case *cases = cases_of(&view);
    size_t totals[OUTCOMES] = {0};
    ARRAY_EACH (const struct test_case, test, cases, report->region_count + 1)
        totals[test->outcome] += test->name != NULL;
    const char *sums =
        arena_format(view.arena, "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\"",
                     totals[PASSED] + totals[FAILED] + totals[ERRED] + totals[SKIPPED],
                     totals[FAILED], totals[ERRED], totals[SKIPPED]);

    /* Viewers merge cases of one class and name, so the class tells programs apart. */
    const char *suite =
        phrase_join(view.arena, "gpuflight", " ", phrase_command(view.arena, &report->program));
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    fprintf(out, "<testsuites name=\"gpuflight\" %s>\n", sums);
    markup_put(out, "  <testsuite name=\"%s\"", suite);
    fprintf(out, " %s>\n", sums);
    ARRAY_EACH (const struct test_case, test, cases, report->region_count + 1) {
        if (!test->name)
            continue;
        /* Each case has its own scratch memory, as there may be 100,000. */
        AUTO_VIEW struct view own = view;
        own.arena = arena_new();
        markup_put(out, "    <testcase classname=\"%s\" name=\"%s\">\n", suite, test->name);
        if (test->outcome != PASSED)
            put_reasons(&own, test, out);
        markup_put(out, "      <system-out>%s</system-out>\n    </testcase>\n",
                   phrase_counts(own.arena, test->counts));
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
