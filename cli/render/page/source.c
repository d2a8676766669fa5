/* The user's source, with the work that each line caused beside it. */
#include "findings/amounts.h"
#include "render/page/page.h"

#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    MAX_BUSY_LINES = 100,
    MAX_FILLED_GAP = 3, /* lines; leaving out so few would save no room */
    HEAT_LEVELS = 4
};

struct line {
    const struct site *site;
    uint64_t amounts[MEASURES]; /* of all work beneath it */
    size_t last_path;           /* that added to it, plus one: recursion adds once */
    double weight;              /* its largest share of any measure */
    uint32_t loop_end;          /* the last line with work in the loop that starts here, or 0 */
    const struct source_loop *loop;
    const struct item *item; /* the first finding that points here, or NULL */
    bool fails, file_fails;
};

struct listing {
    const struct page *page;
    const struct region *region;
    struct index numbers;
    struct line *lines;
    size_t count;
    uint64_t total[MEASURES];
};

static bool is_users_line(const struct frame *frame)
{
    return frame->origin == ORIGIN_USER && !(frame->traits & LOOP_GUESSED) && frame->site &&
           frame->site->file && frame->site->source;
}

/* The result holds until the next call. */
static struct line *line_at(struct listing *listing, const struct site *site)
{
    size_t number = index_add_number(&listing->numbers, (uintptr_t)site);
    if (!listing->lines || number == listing->count)
        *APPEND(listing->lines, listing->count) = (struct line){.site = site};
    return &listing->lines[number];
}

static void add_up(uint64_t *sums, const struct amount *path)
{
    for (int measure = 0; measure < MEASURES; measure++)
        sums[measure] = saturating_add(sums[measure], path->of[measure]);
}

static void add_path(struct listing *listing, const struct amount *path, size_t number)
{
    const struct stack *node = stack_numbered(&listing->page->view.report->places, path->stack);
    add_up(listing->total, path);
    if (!node && is_users_line(&(struct frame){.site = path->work->site}))
        add_up(line_at(listing, path->work->site)->amounts, path);

    /* Loop frames are followed by the call of the function that they are in. */
    const struct frame *call = NULL;
    for (; node; node = node->parent) {
        const struct frame *frame = node->frame;
        call = frame->kind == FRAME_LOOP ? call : frame;
        if (!is_users_line(frame))
            continue;
        struct line *line = line_at(listing, frame->site);
        if (line->last_path != number + 1)
            add_up(line->amounts, path);
        line->last_path = number + 1;
        if (frame->kind != FRAME_LOOP)
            continue;
        bool in_body =
            call && is_users_line(call) && strcmp(call->site->file, frame->site->file) == 0;
        line->loop_end = (uint32_t)larger_of(larger_of(line->loop_end, frame->site->line),
                                             in_body ? call->site->line : 0);
    }
}

/* NULL unless it is a line of the user's with work beneath it. */
static struct line *line_of(struct listing *listing, const struct site *site)
{
    size_t number = index_find_number(&listing->numbers, (uintptr_t)site);
    return number == NOT_INDEXED ? NULL : &listing->lines[number];
}

/* A library's loop that fails is marked at the user's line that calls it. */
static void mark_lines(struct listing *listing)
{
    const struct view *view = &listing->page->view;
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
    uint64_t total = listing->total[measure];
    return total ? (double)line->amounts[measure] / (double)total : 0;
}

static int by_place(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = b->file_fails - a->file_fails;
    order = order ? order : strcmp(a->site->file, b->site->file);
    return order ? order : COMPARE(a->site->line, b->site->line);
}

static int by_concern(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    if (a->fails != b->fails)
        return b->fails - a->fails;
    return a->weight > b->weight ? -1 : a->weight < b->weight ? 1 : by_place(left, right);
}

/* Keeps the busiest lines, in the order in which they are shown. */
static void choose_lines(struct listing *listing)
{
    struct line *lines = listing->lines;
    ARRAY_EACH (struct line, line, lines, listing->count)
        for (int measure = 0; measure < MEASURES; measure++)
            if (share_of(listing, line, measure) > line->weight)
                line->weight = share_of(listing, line, measure);
    qsort(lines, listing->count, sizeof *lines, by_concern);
    size_t kept = smaller_of(listing->count, MAX_BUSY_LINES);
    for (size_t i = 0; i < kept && lines[i].fails; i++)
        for (size_t j = 0; j < kept; j++)
            lines[j].file_fails |= strcmp(lines[i].site->file, lines[j].site->file) == 0;
    qsort(lines, kept, sizeof *lines, by_place);
}

/* One file's part of the listing. */
struct file {
    const struct line *lines, *end;
    const struct excerpt **excerpts;
    size_t excerpt_count;
};

static const char *text_at(const struct file *file, uint64_t number)
{
    for (size_t i = 0; i < file->excerpt_count; i++) {
        const struct excerpt *excerpt = file->excerpts[i];
        if (number >= excerpt->first_line && number - excerpt->first_line < excerpt->line_count)
            return excerpt->lines[number - excerpt->first_line];
    }
    return NULL;
}

/* A bar beside the lines of a loop. */
static const char *bar_at(const struct file *file, uint64_t number)
{
    const char *bar = "";
    for (const struct line *line = file->lines; line < file->end; line++) {
        if (line->site->line > number || larger_of(line->loop_end, line->site->line) < number)
            continue;
        if (line->fails)
            return "failing";
        bar = line->loop_end ? "looped" : bar;
    }
    return bar;
}

static void put_amount(const struct listing *listing, const struct line *line, enum measure measure)
{
    FILE *out = listing->page->out;
    uint64_t amount = line ? line->amounts[measure] : 0;
    uint64_t visits = larger_of(listing->region->visits, 1);
    if (!amount) {
        fputs("<td></td>", out);
        return;
    }
    fprintf(out, "<td class=\"heat%.0f\">", share_of(listing, line, measure) * HEAT_LEVELS);
    double mean = (double)amount / (double)visits;
    if (measure == MEASURE_TIME)
        fputs(phrase_duration(listing->page->view.arena, amount / visits), out);
    else
        fprintf(out, mean < 10 && amount % visits ? "%.2g" : "%.0f", mean);
    fputs("</td>", out);
}

static void put_remarks(const struct page *page, const struct line *line)
{
    bool has_turns = line->loop && line->loop->kind != LOOP_UNEXPLAINED;
    if (!has_turns && !line->item)
        return;
    fputs("<span class=\"remarks\">", page->out);
    if (has_turns)
        fprintf(page->out, " <span class=\"turns\">%s%s</span>",
                line->loop_end ? "" : "calls a loop of ",
                phrase_amount(page->view.arena, line->loop->turns, "turn", "turns"));
    if (line->item)
        fprintf(page->out, "<span class=\"rank %s\" data-finding=\"%td\"></span>",
                line->item->fails ? "fail" : "warning", line->item - page->view.ranking.items + 1);
    fputs("</span>", page->out);
}

static void put_row(const struct listing *listing, const struct file *file, uint64_t number,
                    const struct line *line)
{
    FILE *out = listing->page->out;
    struct arena *arena = listing->page->view.arena;
    const char *text = text_at(file, number);
    fprintf(out, "<tr class=\"%s%s\">", bar_at(file, number), line ? "" : " quiet");
    for (int measure = 0; measure < MEASURES; measure++)
        if (listing->total[measure])
            put_amount(listing, line, measure);
    fprintf(out, "<th>%" PRIu64 "</th>", number);
    html_put(out, "<td><code>",
             phrase_clip(arena,
                         text   ? text
                         : line ? line->site->source
                                : "",
                         PAGE_LINE_COLUMNS),
             "</code>");
    if (line)
        put_remarks(listing->page, line);
    fputs("</td></tr>\n", out);
}

static void put_rows(const struct listing *listing, const struct file *file, int columns)
{
    uint64_t next = 0; /* the line after the last one shown */
    for (const struct line *line = file->lines; line < file->end; line++) {
        uint64_t number = line->site->line, first = number;
        bool near = next && number - next <= EXCERPT_CONTEXT + MAX_FILLED_GAP;
        while (first > next && (near || number - first < EXCERPT_CONTEXT) &&
               text_at(file, first - 1))
            first--;
        while (first > next && first < number && !*text_at(file, first))
            first++;
        if (next && first > next)
            fprintf(listing->page->out, "<tr class=\"gap\"><td colspan=\"%d\"></td></tr>\n",
                    columns);
        for (next = first; next <= number; next++)
            put_row(listing, file, next, next == number ? line : NULL);
        uint64_t limit = line + 1 < file->end ? line[1].site->line : UINT64_MAX;
        for (; next < limit && next <= number + EXCERPT_CONTEXT / 2 && text_at(file, next); next++)
            put_row(listing, file, next, NULL);
    }
}

static void put_file(const struct listing *listing, const struct line *lines,
                     const struct line *end)
{
    static const char *const titles[MEASURES] = {"launches", "copies", "memsets", "waits", "time"};
    const struct view *view = &listing->page->view;
    const struct excerpts *all = &view->report->excerpts;
    const char *path = lines->site->file;
    AUTO_FREE const struct excerpt **excerpts = must_calloc(all->count, sizeof *excerpts);
    struct file file = {lines, end, excerpts, 0};
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->items[i].file, path) == 0)
            excerpts[file.excerpt_count++] = &all->items[i];

    FILE *out = listing->page->out;
    int columns = 2;
    fputs("<tr class=\"file\">", out);
    for (int measure = 0; measure < MEASURES; measure++) {
        if (listing->total[measure])
            fprintf(out, "<th>%s</th>", titles[measure]);
        columns += listing->total[measure] > 0;
    }
    html_put(out, "<th></th><th><code>",
             phrase_clip(view->arena, phrase_path(path, view->folder), PAGE_LINE_COLUMNS),
             "</code></th></tr>\n");
    put_rows(listing, &file, columns);
}

static void put_listing(const struct listing *listing)
{
    FILE *out = listing->page->out;
    fprintf(out,
            "<h3>Source</h3>\n<p class=\"soft\">The work beneath each line%s. A bar marks a "
            "loop, with the most turns that it took.</p>\n<div class=\"scroll\"><table "
            "class=\"source\">\n",
            listing->region->visits > 1 ? ", in an average visit" : "");
    const struct line *end = listing->lines + smaller_of(listing->count, MAX_BUSY_LINES);
    for (const struct line *first = listing->lines, *next = first; first < end; first = next) {
        while (next < end && strcmp(next->site->file, first->site->file) == 0)
            next++;
        put_file(listing, first, next);
    }
    fputs("</table></div>\n", out);
    if (listing->count > MAX_BUSY_LINES)
        fprintf(out, "<p class=\"soft\">These are the busiest %d of %zu lines with work.</p>\n",
                MAX_BUSY_LINES, listing->count);
}

void page_put_source(const struct page *page, const struct region *region)
{
    struct listing listing = {.page = page, .region = region};
    size_t count;
    AUTO_FREE struct amount *paths = amounts_by_path(region, &count);
    for (size_t i = 0; i < count; i++)
        if (!paths[i].work->in_graph)
            add_path(&listing, &paths[i], i);
    if (listing.count) {
        mark_lines(&listing);
        choose_lines(&listing);
        put_listing(&listing);
    }
    index_clear(&listing.numbers);
    free(listing.lines);
}
