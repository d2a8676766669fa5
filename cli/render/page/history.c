/* A region's counts and time from visit to visit: a row of bars for each. */
#include "render/page/page.h"

enum {
    TIME = COUNT_KINDS, /* the row after those of the counts */
    HEIGHT = 100,
    LOWEST_BAR = 4,
    /* Up to this many bars have gaps between them. Past it, equal neighbours are one bar. */
    SEPARATE_BARS = 64,
    /* Warm-up can be thousands of times the rest, which must stay readable. */
    WARM_UP_HEADROOM = 2
};

struct chart {
    const struct page *page;
    const struct history *history;
    const char *unit; /* "step" or "visit" */
    int row;
};

static uint64_t value_at(const struct chart *chart, size_t at)
{
    const struct bucket *bucket = &chart->history->buckets[at];
    uint64_t value = chart->row == TIME ? bucket->host_ns : bucket->max.of[chart->row];
    return value == COUNT_UNKNOWN ? 0 : value;
}

static bool warms_up(const struct chart *chart, size_t at)
{
    return chart->history->buckets[at].warm_up || chart->history->buckets[at].skipped;
}

static const char *word_value(const struct chart *chart, uint64_t value)
{
    struct arena *arena = chart->page->view.arena;
    return chart->row == TIME ? phrase_duration(arena, value)
                              : phrase_count(arena, chart->row, value);
}

static uint64_t last_visit(const struct history *history, size_t at)
{
    return at * history->width + history->buckets[at].visits;
}

static void put_bar(const struct chart *chart, size_t first, size_t last, uint64_t top)
{
    const struct history *history = chart->history;
    uint64_t value = value_at(chart, first);
    double height = (double)smaller_of(value, top) / (double)top * HEIGHT;
    height = height < LOWEST_BAR ? LOWEST_BAR : height;
    fprintf(chart->page->out,
            "<rect%s x=\"%zu\" y=\"%.0f\" width=\"%g\" height=\"%d\"><title>%s %s: %s%s</title>"
            "</rect>",
            warms_up(chart, first) ? " class=\"warm-up\"" : "", first, HEIGHT - height,
            history->count > SEPARATE_BARS ? (double)(last - first + 1) : 0.85, HEIGHT, chart->unit,
            phrase_range(chart->page->view.arena, first * history->width + 1,
                         last_visit(history, last)),
            word_value(chart, value), warms_up(chart, first) ? ", warm-up" : "");
}

static void put_chart(const struct chart *chart)
{
    size_t count = chart->history->count;
    uint64_t least = UINT64_MAX, most = 0, most_warming = 0;
    for (size_t at = 0; at < count; at++) {
        uint64_t *highest = warms_up(chart, at) ? &most_warming : &most;
        *highest = larger_of(*highest, value_at(chart, at));
        least = warms_up(chart, at) ? least : smaller_of(least, value_at(chart, at));
    }
    uint64_t top = larger_of(most, most_warming);
    if (!top)
        return;
    if (most && top / WARM_UP_HEADROOM > most)
        top = most * WARM_UP_HEADROOM;

    FILE *out = chart->page->out;
    fprintf(out, "<div><b>%s</b> ", chart->row == TIME ? "time" : count_table[chart->row].many);
    if (least < most)
        fprintf(out, "%s to ", word_value(chart, least));
    if (least <= most)
        fputs(word_value(chart, most), out);
    if (most_warming > most)
        fprintf(out, " <span class=\"soft\">%s in warm-up</span>", word_value(chart, most_warming));
    fprintf(out, "</div><svg viewBox=\"0 0 %zu %d\" preserveAspectRatio=\"none\">", count, HEIGHT);
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; count > SEPARATE_BARS && last + 1 < count &&
                           value_at(chart, last + 1) == value_at(chart, first) &&
                           warms_up(chart, last + 1) == warms_up(chart, first);)
            last++;
        if (value_at(chart, first))
            put_bar(chart, first, last, top);
    }
    fputs("</svg>\n", out);
}

void page_put_history(const struct page *page, const struct region *region)
{
    const struct history *history = &region->history;
    const char *unit = strcmp(region->name, STEP_REGION) == 0 ? "step" : "visit";
    const struct step_loop *steps = &page->view.report->steps;
    if (region_is_program(region) && steps->kind_count && !steps->judged)
        page_put_table(page, tables_kinds_of_step(&page->view));
    if (history->count < 2)
        return;
    FILE *out = page->out;
    fprintf(out, "<h3>Each %s</h3>\n<p class=\"soft\">Warm-up is grey.", unit);
    if (history->width > 1)
        fprintf(out, " A bar is the highest of %" PRIu64 " %ss.", history->width, unit);
    fputs("</p>\n<div class=\"lanes history\">\n", out);
    bool only_launched = true;
    ARRAY_EACH (const struct bucket, each, history->buckets, history->count)
        only_launched &= each->max.of[COUNT_KERNELS] == each->max.of[COUNT_LAUNCHES];
    for (int row = 0; row <= TIME; row++)
        if (row != COUNT_KERNELS || !only_launched)
            put_chart(&(struct chart){page, history, unit, row});
    fprintf(out, "<div class=\"axis\"><span>%s 1</span><span>%" PRIu64 "</span></div></div>\n",
            unit, last_visit(history, history->count - 1));
}
