/* The terminal report: the verdict, what to fix, then the counts. */
#include "render/render.h"

#include "render/card.h"
#include "render/tables.h"
#include "util/escape.h"
#include "util/text.h"
#include "words/phrases.h"

enum {
    MARGIN = 2,
    INDENT = 5,
    PLACES = INDENT + 2,
    GAP = 3,
    LOOP_INDENT = 4,
    /* With less room beside the places, source goes below them. */
    NARROWEST_SOURCE = 50,
    /* On a wider terminal, a saving at the edge is too far from its title. */
    RIGHT_MARGIN = 110,
    MAX_COMPARED = 3,
    MAX_CHARTS = 6
};

/* How many of each thing are shown. */
struct room {
    size_t reasons, failures, warnings, brief, regions, waits, kernels;
};

static const struct room usual_room = {6, 4, 3, 6, 8, 0, 4};
static const struct room verbose_room = {50, 50, 50, 0, 100, 10, 15};

struct text {
    struct terminal terminal;
    struct view view;
    struct room room;
};

static void put_paragraph(struct terminal *terminal, size_t column, size_t indent,
                          const char *style, const char *text)
{
    terminal_put_wrapped(terminal, column, indent, style, text);
    terminal_end_line(terminal);
}

/* On this line if it fits, else on the next. */
static void put_after(struct terminal *terminal, size_t gap, size_t indent, const char *style,
                      const char *text)
{
    bool fits = terminal->column && terminal->column + gap + escape_width(text) <= terminal->width;
    if (!fits && terminal->column)
        terminal_end_line(terminal);
    terminal_put_wrapped(terminal, fits ? terminal->column + gap : indent, indent, style, text);
}

static void put_cut(struct text *text, size_t column, const char *style, const char *line)
{
    size_t width = text->terminal.width;
    terminal_put(&text->terminal, column, style,
                 phrase_clip(text->view.arena, line, width - smaller_of(column, width - GAP)));
}

/* The headline is never wrapped, so that it can be searched for in a log. */
static void put_verdict(struct text *text, const char *remark)
{
    struct terminal *terminal = &text->terminal;
    enum verdict verdict = text->view.report->verdict;
    terminal_put(terminal, 0,
                 verdict == VERDICT_PASS           ? STYLE_GREEN
                 : verdict == VERDICT_INCONCLUSIVE ? STYLE_YELLOW
                                                   : STYLE_RED,
                 phrase_verdict(text->view.arena, verdict));
    size_t indent = terminal->column + 2;
    struct lines lines = view_headline(&text->view, text->room.reasons);
    for (size_t i = 0; i < lines.count; i++) {
        if (starts_with(lines.items[i], "  > "))
            put_cut(text, indent, STYLE_CYAN, lines.items[i]);
        else
            terminal_put(terminal, indent, NULL, lines.items[i]);
        if (remark)
            terminal_put(terminal, 0, STYLE_DIM, arena_format(text->view.arena, "; %s", remark));
        terminal_end_line(terminal);
    }
}

static void put_saving(struct terminal *terminal, const char *saving)
{
    size_t edge = smaller_of(terminal->width, RIGHT_MARGIN);
    size_t start = saving ? edge - smaller_of(strlen(saving), edge - INDENT) : 0;
    if (saving)
        put_after(terminal, larger_of(start, terminal->column + 2) - terminal->column, start,
                  STYLE_BOLD, saving);
    terminal_end_line(terminal);
}

/* A brief one has a line in all, where a saving says more than a message. */
static void put_title(struct text *text, const struct item *item, const struct card *card,
                      bool brief)
{
    struct terminal *terminal = &text->terminal;
    struct arena *arena = text->view.arena;
    const char *style = brief ? NULL : STYLE_BOLD;
    /* The headline has named the only region. */
    bool named = card->region && !(text->view.ranking.region_count == 1 && item->region);
    const char *title = named         ? card->title
                        : item->fails ? phrase_capital(arena, card->message)
                                      : card->message;
    if (brief && card->saving)
        title = named ? card->region : "";
    terminal_put(terminal, 0, style,
                 arena_format(arena, "%3td. ", item - text->view.ranking.items + 1));
    terminal_put(terminal, 0, STYLE_YELLOW, item->fails ? "" : VIEW_WARNING);
    terminal_put_wrapped(terminal, 0, INDENT, style, title);
    put_after(terminal, *title != '\0', INDENT, STYLE_DIM,
              arena_format(arena, "[%s]", item->finding->code));
    if (brief && card->place)
        put_after(terminal, 2, PLACES, STYLE_CYAN, card->place);
    const char *figure = brief && card->saving ? strpbrk(card->saving, "0123456789") : NULL;
    put_saving(terminal, figure ? figure : card->saving);
}

static void put_spot(struct text *text, const struct spot *spot)
{
    struct terminal *terminal = &text->terminal;
    size_t column = PLACES, widest = 0;
    ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count) {
        if (row->place && row->source)
            column = larger_of(column, PLACES + escape_width(row->place) + GAP);
        if (row->source)
            widest =
                larger_of(widest, (size_t)row->in_loop * LOOP_INDENT + escape_width(row->source));
    }
    bool below = column + smaller_of(widest, NARROWEST_SOURCE) > terminal->width;
    column = below ? PLACES + 2 : column;
    ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count) {
        if (terminal->column)
            terminal_end_line(terminal);
        terminal_put(terminal, INDENT, STYLE_CYAN, row->marked ? ">" : "");
        terminal_put(terminal, PLACES, row->marked ? STYLE_CYAN : STYLE_DIM,
                     row->place ? row->place : "");
        if (below && row->site && row->source)
            terminal_end_line(terminal);
        if (row->source)
            put_cut(text, column + (size_t)row->in_loop * LOOP_INDENT, row->site ? NULL : STYLE_DIM,
                    row->source);
    }
    if (spot->what)
        put_after(terminal, GAP + 1,
                  column + escape_width(spot->what) <= terminal->width ? column : PLACES,
                  STYLE_BOLD, spot->what);
    if (spot->blocks)
        put_after(terminal, GAP + 1, PLACES, NULL, spot->blocks);
    if (terminal->column)
        terminal_end_line(terminal);
}

static void put_body(struct text *text, const struct item *item, const struct card *card)
{
    for (size_t i = 0; i < card->details.count; i++)
        put_paragraph(&text->terminal, INDENT, PLACES, NULL, card->details.items[i]);
    ARRAY_EACH (const struct spot, spot, card->spots, card->spot_count)
        put_spot(text, spot);
    if (item->advice)
        put_paragraph(&text->terminal, INDENT, INDENT, NULL, item->advice);
    for (size_t i = 0; i < card->also.count; i++)
        put_paragraph(&text->terminal, INDENT, PLACES, STYLE_DIM, card->also.items[i]);
}

/* The same advice needs no second explanation. */
static bool repeats_advice(const struct item *first, const struct item *item)
{
    for (; item->advice && item->saves_ns && first < item; first++)
        if (first->advice && strcmp(first->advice, item->advice) == 0 &&
            (!item->fails || (first->site == item->site && !item->shares_line)))
            return true;
    return false;
}

/* Failures, or warnings: `whole` of them in full, and some more in a line each. */
static void put_items(struct text *text, const struct item *first, size_t count, size_t whole)
{
    const struct view *view = &text->view;
    size_t shown = smaller_of(count, whole + text->room.brief / (first->fails ? 1 : 2));
    bool after_brief = false;
    for (size_t i = 0; i < shown; i++) {
        struct card card = card_of(view, &first[i]);
        bool brief = i >= whole || (!view->verbose && repeats_advice(first, &first[i]));
        if (!brief || !after_brief)
            terminal_end_line(&text->terminal);
        put_title(text, &first[i], &card, brief);
        if (!brief)
            put_body(text, &first[i], &card);
        after_brief = brief;
    }
    if (shown < count)
        terminal_put_line(&text->terminal, INDENT, NULL,
                          arena_format(view->arena, "and %zu more, none of them worse (%s)",
                                       count - shown,
                                       view->verbose ? "--json has all" : "see --verbose"));
}

static void put_table(struct terminal *terminal, struct table table)
{
    if (!table.row_count)
        return;
    terminal_end_line(terminal);
    if (table.title)
        put_paragraph(terminal, MARGIN, MARGIN, STYLE_BOLD, table.title);
    table_print(&table, terminal);
    if (table.caption)
        put_paragraph(terminal, MARGIN, MARGIN, NULL, table.caption);
}

/* The work is that of the worst region. A few regions under --verify are there to be compared, so
 * each gets its kernels. */
static void put_tables(struct text *text)
{
    const struct view *view = &text->view;
    const struct ranking *ranking = &view->ranking;
    if (!tables_regions_add_nothing(view))
        put_table(&text->terminal, tables_regions(view, text->room.regions));
    if (ranking->region_count)
        put_table(&text->terminal, tables_waits(view, ranking->regions[0], text->room.waits));
    for (size_t i = 0; i < ranking->region_count; i++)
        if (!i || (ranking->region_count <= MAX_COMPARED && ranking->regions[i]->span_ns))
            put_table(&text->terminal,
                      tables_kernels(view, ranking->regions[i], text->room.kernels));
    struct lines charts = tables_charts(view, MAX_CHARTS);
    for (size_t i = 0; i < charts.count; i++)
        terminal_put_line(&text->terminal, *charts.items[i] ? MARGIN : 0, NULL, charts.items[i]);
}

static void put_lines(struct terminal *terminal, const char *style, struct lines lines)
{
    if (lines.count)
        terminal_end_line(terminal);
    for (size_t i = 0; i < lines.count; i++) {
        bool warns = starts_with(lines.items[i], VIEW_WARNING);
        put_paragraph(terminal, MARGIN, warns ? 2 * MARGIN : MARGIN, warns ? STYLE_YELLOW : style,
                      lines.items[i]);
    }
}

/* Nothing to fix, and nothing that the user asked to see. Whoever marks a region round kernels of
 * their own wants those. */
static bool is_healthy(const struct view *view)
{
    const struct report *report = view->report;
    if (view->verbose || report->verdict != VERDICT_PASS || view_item_count(view) ||
        view->ranking.region_count != 1 || !tables_regions_add_nothing(view))
        return false;
    const struct region *region = view->ranking.regions[0];
    bool marked = !region_is_program(region) && strcmp(region->name, STEP_REGION) != 0;
    return !report->verify.asked && !report->growth.size_count &&
           !view_shapes(view, region).count &&
           !(marked && tables_kernels(view, region, 1).row_count);
}

void render_text(const struct report *report, struct terminal terminal, bool verbose)
{
    AUTO_VIEW struct view view = view_open(report, verbose);
    struct text text = {terminal, view, verbose ? verbose_room : usual_room};
    text.room.kernels += report->verify.asked || view_item_count(&view) ? 2 : 0;
    bool healthy = is_healthy(&view);
    struct lines summary = view_summary(&view, healthy);
    const char *minor = view_minor_items(&view);
    if (healthy) {
        put_verdict(&text, minor);
        view_add_notes(&view, &summary);
        for (size_t i = 0; i < summary.count; i++)
            terminal_put_line(&text.terminal, MARGIN, NULL, summary.items[i]);
        return;
    }

    put_verdict(&text, NULL);
    put_lines(&text.terminal, NULL, summary);
    const struct item *items = view.ranking.items;
    for (size_t first = 0, end = 0; first < view_item_count(&view); first = end) {
        while (end < view_item_count(&view) && items[end].fails == items[first].fails)
            end++;
        /* Beside a failure, warnings only distract. */
        size_t warnings = first && !verbose ? 1 : text.room.warnings;
        put_items(&text, &items[first], end - first,
                  items[first].fails ? text.room.failures : warnings);
    }
    put_lines(&text.terminal, STYLE_DIM, (struct lines){&minor, minor != NULL});
    put_tables(&text);
    put_lines(&text.terminal, STYLE_DIM, view_closing(&view, !verbose));
}
