/* The user's source, with the work that each line caused beside it. */
#include "findings/amounts.h"
#include "render/page/page.h"

#include "util/memory.h"

enum {
    MAX_BUSY_LINES = 100,
    MAX_FILLED_GAP = 3, /* lines; leaving out so few would save no room */
    HEAT_LEVELS = 4
};

struct line {
    const struct site *site;
    uint64_t amounts[MEASURES];     /* of all work beneath it */
    const struct amount *last_path; /* that added to it: recursion adds once */
    double weight;                  /* its largest share of any measure */
    size_t file;                    /* files are numbered as they are shown */
    uint64_t loop_end;              /* the last line with work in the loop that starts here, or 0 */
    const struct source_loop *loop;
    const struct item *item; /* the first finding that points here, or NULL */
    bool fails;
};

struct listing {
    const struct view *view;
    const struct region *region;
    FILE *out;
    struct index by_site; /* of struct line */
    uint64_t total[MEASURES];
    struct line *shown;
    size_t shown_count;
};

static bool is_users_line(const struct frame *frame)
{
    return frame->origin == ORIGIN_USER && !(frame->traits & LOOP_GUESSED) && frame->site &&
           frame->site->file && frame->site->source;
}

static void add_up(uint64_t *sums, const struct amount *path)
{
    for (int measure = 0; measure < MEASURES; measure++)
        sums[measure] = saturating_add(sums[measure], path->of[measure]);
}

/* The result holds until the next call. */
static struct line *add_to_line(struct listing *listing, const struct site *site,
                                const struct amount *path)
{
    index_key_number(&listing->by_site, (uintptr_t)site);
    struct line *line = index_value(&listing->by_site, sizeof *line);
    if (line->last_path != path)
        add_up(line->amounts, path);
    line->site = site;
    line->last_path = path;
    return line;
}

static void add_path(struct listing *listing, const struct amount *path)
{
    const struct stack *node = stack_numbered(&listing->view->report->places, path->stack);
    add_up(listing->total, path);
    if (!node && is_users_line(&(struct frame){.site = path->work->site}))
        add_to_line(listing, path->work->site, path);

    /* Loop frames are followed by the call of the function that they are in. */
    for (const struct frame *call = NULL; node; node = node->parent) {
        const struct frame *frame = node->frame;
        call = frame->kind == FRAME_LOOP ? call : frame;
        struct line *line = is_users_line(frame) ? add_to_line(listing, frame->site, path) : NULL;
        if (!line || frame->kind != FRAME_LOOP)
            continue;
        line->loop_end = larger_of(line->loop_end, frame->site->line);
        if (call && is_users_line(call) && strcmp(call->site->file, frame->site->file) == 0)
            line->loop_end = larger_of(line->loop_end, call->site->line);
    }
}

/* NULL unless it is a line of the user's with work beneath it. */
static struct line *line_of(struct listing *listing, const struct site *site)
{
    size_t number = index_find_number(&listing->by_site, (uintptr_t)site);
    return number == NOT_INDEXED ? NULL : (struct line *)listing->by_site.values + number;
}

/* A library's loop that fails is marked at the user's line that calls it. */
static void mark_lines(struct listing *listing)
{
    const struct view *view = listing->view;
    const struct region *region = listing->region;
    ARRAY_EACH (const struct source_loop, loop, region->loops, region->loop_count) {
        const struct stack *node = stack_numbered(&view->report->places, loop->stack);
        bool fails = ranking_fails_at(&view->ranking, region, loop->stack);
        while (node && fails && !is_users_line(node->frame))
            node = node->parent;
        struct line *line = node ? line_of(listing, node->frame->site) : NULL;
        if (line) {
            line->loop = line->loop ? line->loop : loop;
            line->fails |= fails;
        }
    }
    ARRAY_EACH (const struct item, item, view->ranking.items, view->ranking.count) {
        struct line *line = item->region == region ? line_of(listing, item->site) : NULL;
        if (line) {
            line->item = line->item ? line->item : item;
            line->fails |= item->fails;
        }
    }
}

static double share_of(const struct listing *listing, const struct line *line, enum measure measure)
{
    return (double)line->amounts[measure] / (double)larger_of(listing->total[measure], 1);
}

static int by_place(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->site->line, b->site->line);
}

static int by_concern(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = a->fails != b->fails ? b->fails - a->fails : COMPARE(b->weight, a->weight);
    order = order ? order : strcmp(a->site->file, b->site->file);
    return order ? order : by_place(a, b);
}

/* Keeps the lines that fail or are busiest. The file of the first comes first. */
static void choose_lines(struct listing *listing, struct line *lines)
{
    listing->shown = lines;
    ARRAY_EACH (struct line, line, lines, listing->by_site.count)
        for (int measure = 0; measure < MEASURES; measure++)
            if (share_of(listing, line, measure) > line->weight)
                line->weight = share_of(listing, line, measure);
    qsort(lines, listing->by_site.count, sizeof *lines, by_concern);
    listing->shown_count = smaller_of(listing->by_site.count, MAX_BUSY_LINES);
    AUTO_INDEX struct index files = {0};
    ARRAY_EACH (struct line, line, lines, listing->shown_count)
        line->file = index_add_text(&files, line->site->file);
    qsort(lines, listing->shown_count, sizeof *lines, by_place);
}

/* Of the file that `near` is in; NULL if the report does not have it. */
static const char *text_at(const struct listing *listing, const struct line *near, uint64_t number)
{
    const struct excerpts *all = &listing->view->report->excerpts;
    ARRAY_EACH (const struct excerpt, excerpt, all->items, all->count)
        if (number >= excerpt->first_line && number - excerpt->first_line < excerpt->line_count &&
            strcmp(excerpt->file, near->site->file) == 0)
            return excerpt->lines[number - excerpt->first_line];
    return number == near->site->line ? near->site->source : NULL;
}

/* A bar beside the lines of a loop. */
static const char *bar_at(const struct listing *listing, size_t file, uint64_t number)
{
    bool fails = false, looped = false;
    ARRAY_EACH (const struct line, line, listing->shown, listing->shown_count) {
        bool covers = line->file == file && line->site->line <= number &&
                      number <= larger_of(line->loop_end, line->site->line);
        fails |= covers && line->fails;
        looped |= covers && line->loop_end;
    }
    if (fails)
        return "failing";
    return looped ? "looped" : "";
}

static const char *word_mean(const struct listing *listing, uint64_t amount, enum measure measure)
{
    uint64_t visits = larger_of(listing->region->visits, 1);
    double mean = (double)amount / (double)visits;
    if (measure == MEASURE_TIME)
        return phrase_duration(listing->view->arena, amount / visits);
    return arena_format(listing->view->arena, mean < 10 && amount % visits ? "%.2g" : "%.0f", mean);
}

static void put_remarks(const struct listing *listing, const struct line *line)
{
    bool has_turns = line->loop && line->loop->kind != LOOP_UNEXPLAINED;
    if (!has_turns && !line->item)
        return;
    fputs("<span class=\"remarks\">", listing->out);
    if (has_turns)
        fprintf(listing->out, " <span class=\"turns\">%s%s</span>",
                line->loop_end ? "" : "calls a loop of ",
                phrase_amount(listing->view->arena, line->loop->turns, "turn", "turns"));
    if (line->item)
        fprintf(listing->out, "<span class=\"rank %s\" data-finding=\"%td\"></span>",
                line->item->fails ? "fail" : "warning",
                line->item - listing->view->ranking.items + 1);
    fputs("</span>", listing->out);
}

/* That of `line`, or a quiet one near it. */
static void put_row(const struct listing *listing, const struct line *line, uint64_t number)
{
    FILE *out = listing->out;
    bool quiet = number != line->site->line;
    fprintf(out, "<tr class=\"%s%s\">", bar_at(listing, line->file, number), quiet ? " quiet" : "");
    for (int measure = 0; measure < MEASURES; measure++) {
        if (!quiet && line->amounts[measure])
            fprintf(out, "<td class=\"heat%.0f\">%s</td>",
                    share_of(listing, line, measure) * HEAT_LEVELS,
                    word_mean(listing, line->amounts[measure], measure));
        else if (listing->total[measure])
            fputs("<td></td>", out);
    }
    markup_put(
        out, "<th>%" PRIu64 "</th><td><code>%s</code>", number,
        phrase_clip(listing->view->arena, text_at(listing, line, number), PAGE_LINE_COLUMNS));
    if (!quiet)
        put_remarks(listing, line);
    fputs("</td></tr>\n", out);
}

static void put_file_heading(const struct listing *listing, const char *path)
{
    static const char *const titles[MEASURES] = {"launches", "copies", "memsets", "waits", "time"};
    const struct view *view = listing->view;
    fputs("<tr class=\"file\">", listing->out);
    for (int measure = 0; measure < MEASURES; measure++)
        if (listing->total[measure])
            fprintf(listing->out, "<th>%s</th>", titles[measure]);
    markup_put(listing->out, "<th></th><th><code>%s</code></th></tr>\n",
               phrase_clip(view->arena, phrase_path(path, view->folder), PAGE_LINE_COLUMNS));
}

/* Each line with a few before and after it. */
static void put_rows(const struct listing *listing)
{
    int columns = 2;
    for (int measure = 0; measure < MEASURES; measure++)
        columns += listing->total[measure] > 0;
    uint64_t next = 0; /* the line after the last one shown of this file */
    ARRAY_EACH (const struct line, line, listing->shown, listing->shown_count) {
        if (!next)
            put_file_heading(listing, line->site->file);
        uint64_t number = line->site->line, first = number;
        bool near = next && number - next <= EXCERPT_CONTEXT + MAX_FILLED_GAP;
        while (first > next && (near || number - first < EXCERPT_CONTEXT) &&
               text_at(listing, line, first - 1))
            first--;
        while (first > next && first < number && !*text_at(listing, line, first))
            first++;
        if (next && first > next)
            fprintf(listing->out, "<tr class=\"gap\"><td colspan=\"%d\"></td></tr>\n", columns);
        bool more = line + 1 < listing->shown + listing->shown_count && line[1].file == line->file;
        /* Merged reports can have two versions of one line. */
        uint64_t limit = more ? larger_of(line[1].site->line, number + 1) : UINT64_MAX;
        uint64_t end = smaller_of(number + 1 + EXCERPT_CONTEXT / 2, limit);
        for (next = first; next < end && text_at(listing, line, next); next++)
            put_row(listing, line, next);
        next = more ? next : 0;
    }
}

void page_put_source(const struct page *page, const struct region *region)
{
    struct listing listing = {&page->view, region, .out = page->out};
    size_t count;
    AUTO_FREE struct amount *paths = amounts_by_path(region, &count);
    ARRAY_EACH (const struct amount, path, paths, count)
        if (!path->work->in_graph)
            add_path(&listing, path);
    struct line *lines = listing.by_site.values;
    if (lines) {
        mark_lines(&listing);
        choose_lines(&listing, lines);
        fprintf(page->out,
                "<h3>Source</h3>\n<p class=\"soft\">The work beneath each line%s. A bar marks a "
                "loop, with the most turns that it took.</p>\n<div class=\"scroll\"><table "
                "class=\"source\">\n",
                region->visits > 1 ? ", in an average visit" : "");
        put_rows(&listing);
        fputs("</table></div>\n", page->out);
    }
    if (listing.by_site.count > MAX_BUSY_LINES)
        fprintf(page->out,
                "<p class=\"soft\">These are the busiest %d of %zu lines with work.</p>\n",
                MAX_BUSY_LINES, listing.by_site.count);
    index_clear(&listing.by_site);
}
