#include "render/page/comparison_page.h"

#include "model/comparison.h"
#include "render/page/page.h"
#include "util/array.h"
#include "util/memory.h"
#include "words/phrases.h"

enum {
    OPEN_FINDINGS = 1,
    LISTED_FINDINGS = 3,
    MAX_CHANGED_LINES = 30
};

static const char *const side_names[] = {"before", "after"};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

struct change {
    const char *label;
    uint64_t amounts[SIDES];
    const char *(*word)(struct arena *arena, uint64_t amount);
    bool neutral; /* more is no worse, or it differs from run to run */
    const struct site *site;
};

static void put_bars(FILE *out, const uint64_t *amounts, uint64_t longest, const char *tone)
{
    fputs("<td><svg viewBox=\"0 0 100 9\" preserveAspectRatio=\"none\">", out);
    for (int side = BEFORE; side < SIDES; side++) {
        double width = amounts[side] ? 1 + 99 * (double)amounts[side] / (double)longest : 0;
        fprintf(out, "<rect class=\"%s\" y=\"%d\" width=\"%.1f\" height=\"4\"/>",
                side == AFTER ? tone : "", 5 * side, width);
    }
    fputs("</svg></td>", out);
}

static void put_change(const struct page *page, const struct change *change, uint64_t longest)
{
    struct arena *arena = page->view.arena;
    FILE *out = page->out;
    uint64_t before = change->amounts[BEFORE], after = change->amounts[AFTER];
    const char *tone = change->neutral || before == after ? "" : after > before ? "extra" : "fewer";
    html_put(out, "<tr><td>", phrase_clip(arena, change->label, PAGE_NAME_COLUMNS), "</td>");
    for (int side = BEFORE; side < SIDES; side++)
        fprintf(out, "<td class=\"number\">%s</td>", change->word(arena, change->amounts[side]));
    fprintf(out, "<td class=\"number %s\">", tone);
    if (before != after)
        fprintf(out, "%c%s", after > before ? '+' : '-',
                change->word(arena, distance(before, after)));
    fputs("</td>", out);
    put_bars(out, change->amounts, larger_of(longest, larger_of(before, after)), tone);
    const char *source = phrase_source(change->site);
    html_put(out, "<td><code class=\"soft\">", phrase_site(arena, change->site, page->view.folder),
             "</code> ");
    html_put(out, "<code>", source ? phrase_clip(arena, source, PAGE_NAME_COLUMNS) : NULL,
             "</code></td></tr>\n");
}

static void put_heading(FILE *out, const char *title)
{
    fprintf(out,
            "<tr><th>%s</th><th class=\"number\">before</th><th class=\"number\">after</th>"
            "<th class=\"number\">change</th><th></th><th></th></tr>\n",
            title);
}

static uint64_t mean_ns(const struct region *region)
{
    return region->visits ? region->host_ns / region->visits : 0;
}

static void put_counts(const struct page *page, const struct region *const *sides)
{
    const struct region *before = sides[BEFORE], *after = sides[AFTER];
    put_heading(page->out, "most in a visit");
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        struct change change = {count_table[kind].many,
                                {before->max.of[kind], after->max.of[kind]},
                                .word = count_table[kind].unit == UNIT_BYTES ? phrase_bytes
                                                                             : phrase_number};
        uint64_t most = larger_of(change.amounts[BEFORE], change.amounts[AFTER]);
        if (most && most != COUNT_UNKNOWN)
            put_change(page, &change, 0);
    }
    bool warm = before->steady && after->steady;
    struct change time = {
        warm ? "mean time after warm-up" : "mean time",
        {mean_ns(warm ? before->steady : before), mean_ns(warm ? after->steady : after)},
        phrase_duration,
        .neutral = true};
    if (time.amounts[BEFORE] && time.amounts[AFTER])
        put_change(page, &time, 0);
    if (before->visits != after->visits)
        put_change(page,
                   &(struct change){
                       "visits", {before->visits, after->visits}, phrase_number, .neutral = true},
                   0);
}

static uint64_t line_distance(const struct compared *line)
{
    return distance(line->most[BEFORE], line->most[AFTER]);
}

static int largest_change_first(const void *left, const void *right)
{
    const struct compared *a = *(const struct compared *const *)left;
    const struct compared *b = *(const struct compared *const *)right;
    if (line_distance(a) != line_distance(b))
        return line_distance(a) > line_distance(b) ? -1 : 1;
    return (a > b) - (a < b);
}

static void put_lines(const struct page *pages, const struct region *const *sides)
{
    AUTO_COMPARISON struct comparison comparison = {.sides = SIDES};
    for (int side = BEFORE; side < SIDES; side++)
        for (size_t i = 0; i < sides[side]->work_count; i++)
            comparison_add(&comparison, side, &sides[side]->work[i], NULL);
    AUTO_FREE const struct compared **changed = must_calloc(comparison.line_count, sizeof *changed);
    size_t count = 0;
    uint64_t longest = 0;
    ARRAY_EACH (const struct compared, line, comparison.lines, comparison.line_count) {
        if (!line_distance(line))
            continue;
        changed[count++] = line;
        longest = larger_of(longest, larger_of(line->most[BEFORE], line->most[AFTER]));
    }
    qsort(changed, count, sizeof *changed, largest_change_first);
    if (count)
        put_heading(pages->out, "work that changed");
    for (size_t i = 0; i < count && i < MAX_CHANGED_LINES; i++) {
        const struct compared *line = changed[i];
        put_change(&pages[line->work_side],
                   &(struct change){work_label(line->work),
                                    {line->most[BEFORE], line->most[AFTER]},
                                    phrase_number,
                                    .site = line->work->site},
                   longest);
    }
    if (count > MAX_CHANGED_LINES)
        fprintf(pages->out, "<tr><td colspan=\"6\">and %zu more, none larger</td></tr>\n",
                count - MAX_CHANGED_LINES);
}

static const char *verdict_of(const struct region *region)
{
    return region->name ? verdict_name(region->verdict) : "absent";
}

static void put_pair(const struct page *pages, size_t number, const struct region_pair *pair)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    FILE *out = pages->out;
    bool alike =
        !before->name || !after->name ||
        (before->folded.skip == after->folded.skip && before->folded.scope == after->folded.scope);
    page_begin_region(&pages[after->name ? AFTER : BEFORE], number,
                      phrase_format(pages->view.arena, "%s before, %s after%s", verdict_of(before),
                                    verdict_of(after),
                                    alike ? "" : "; counted with another skip or scope"));
    fputs("<div class=\"scroll\"><table class=\"changes\">\n", out);
    put_counts(pages, pair->sides);
    put_lines(pages, pair->sides);
    fputs("</table></div>\n<div class=\"sides\">\n", out);
    for (int side = BEFORE; side < SIDES; side++) {
        fprintf(out, "<div><p class=\"side\">%s</p>\n", side_names[side]);
        if (pair->sides[side]->work_count) {
            page_put_flame(&pages[side], number);
            page_put_source(&pages[side], pair->sides[side]);
            page_put_history(&pages[side], pair->sides[side]);
        } else {
            fputs("<p class=\"soft\">No GPU work.</p>\n", out);
        }
        fputs("</div>\n", out);
    }
    fputs("</div>\n</section>\n", out);
}

static bool is_judged(const struct region_pair *pair)
{
    for (int side = BEFORE; side < SIDES; side++)
        if (pair->sides[side]->name && pair->sides[side]->verdict != VERDICT_NOT_JUDGED)
            return true;
    return false;
}

static uint64_t pair_distance(const struct region_pair *pair)
{
    uint64_t sum = 0;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        uint64_t before = pair->sides[BEFORE]->max.of[kind],
                 after = pair->sides[AFTER]->max.of[kind];
        if (count_table[kind].unit == UNIT_TIMES && larger_of(before, after) != COUNT_UNKNOWN)
            sum = saturating_add(sum, distance(before, after));
    }
    return sum;
}

static int by_concern(const void *left, const void *right)
{
    const struct region_pair *a = *(const struct region_pair *const *)left;
    const struct region_pair *b = *(const struct region_pair *const *)right;
    if (is_judged(a) != is_judged(b))
        return is_judged(b) - is_judged(a);
    if (pair_distance(a) != pair_distance(b))
        return pair_distance(a) > pair_distance(b) ? -1 : 1;
    return (a > b) - (a < b);
}

void render_comparison_page(const struct compared_reports *compared, FILE *out)
{
    AUTO_FREE const struct region_pair **pairs = must_calloc(compared->pair_count, sizeof *pairs);
    for (size_t i = 0; i < compared->pair_count; i++)
        pairs[i] = &compared->pairs[i];
    qsort(pairs, compared->pair_count, sizeof *pairs, by_concern);
    size_t shown = smaller_of(compared->pair_count, PAGE_REGIONS);

    struct page pages[SIDES];
    for (int side = BEFORE; side < SIDES; side++) {
        pages[side] = page_open(compared->reports[side], side_names[side], out);
        pages[side].region_count = shown;
        for (size_t i = 0; i < shown; i++)
            pages[side].regions[i] = pairs[i]->sides[side]->name ? pairs[i]->sides[side] : NULL;
    }

    struct arena *arena = pages->view.arena;
    page_begin(phrase_join(arena, compared->paths[BEFORE], " and ", compared->paths[AFTER]), out);
    fputs("<div class=\"sides\">\n", out);
    for (int side = BEFORE; side < SIDES; side++) {
        fputs("<div>\n", out);
        page_put_verdict(&pages[side],
                         phrase_join(arena, side_names[side], ": ", compared->paths[side]));
        page_put_findings(&pages[side], OPEN_FINDINGS, LISTED_FINDINGS);
        fputs("</div>\n", out);
    }
    fputs("</div>\n", out);
    for (size_t i = 0; i < shown; i++)
        put_pair(pages, i, pairs[i]);
    if (shown < compared->pair_count)
        fprintf(out,
                "<p class=\"soft\">These are the %zu of %zu regions that changed most; --region "
                "chooses others.</p>\n",
                shown, compared->pair_count);
    for (int side = BEFORE; side < SIDES; side++) {
        page_put_tree(&pages[side]);
        page_close(&pages[side]);
    }
    page_end(out);
}
