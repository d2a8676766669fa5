/* The terminal report: the verdict, what to fix, then the counts. */
#include "render/render.h"

#include "render/chart.h"
#include "render/sentences.h"
#include "render/tables.h"
#include "render/text_item.h"
#include "util/array.h"
#include "util/memory.h"
#include "words/phrases.h"

enum {
    HEALTHY_LINES = 12,
    MAX_COMPARED = 3
};

/* How many of each thing are shown. */
struct room {
    size_t reasons, failures, brief_failures, warnings, regions, waits, kernels;
};

static const struct room usual_room = {6, 4, 6, 3, 8, 3, 6};
static const struct room verbose_room = {50, 50, 0, 50, 100, 10, 15};

static void put_paragraph(struct terminal *terminal, size_t indent, const char *style,
                          const char *text)
{
    terminal_put_wrapped(terminal, 2, indent, style, text);
    terminal_end_line(terminal);
}

/* These lines are never wrapped, so that they can be searched for in a log. */
static void put_verdict(struct terminal *terminal, const struct view *view,
                        const struct items *items, const struct room *room)
{
    enum verdict verdict = view->report->verdict;
    terminal_put(terminal, 0,
                 verdict == VERDICT_PASS           ? STYLE_GREEN
                 : verdict == VERDICT_INCONCLUSIVE ? STYLE_YELLOW
                                                   : STYLE_RED,
                 view_verdict(view));
    size_t indent = terminal->column + 2;
    struct sentences sentences = sentences_of_headline(view, items, room->reasons);
    ARRAY_EACH (const struct sentence, it, sentences.items, sentences.count) {
        terminal_put_line(terminal, indent, NULL, it->text);
        for (size_t i = 0; i < it->detail_count; i++)
            terminal_put_line(terminal, indent + 2, NULL, it->details[i]);
    }
}

/* The same warning for another region needs no second explanation. */
static bool repeats_a_warning(const struct item *first, const struct item *item)
{
    for (; item->warning && item->total_ns && first < item; first++)
        if (strcmp(first->finding->code, item->finding->code) == 0)
            return true;
    return false;
}

/* Those from `first` to `end`: `whole` of them in full, and `brief` more in a line each. */
static void put_items(struct terminal *terminal, const struct view *view, const struct items *items,
                      size_t first, size_t end, size_t whole, size_t brief)
{
    bool after_brief = false;
    size_t i = first;
    for (; i < end && i < first + whole + brief; i++) {
        const struct item *item = &items->items[i];
        bool is_brief =
            i >= first + whole || (!view->verbose && repeats_a_warning(&items->items[first], item));
        if (!is_brief || !after_brief)
            terminal_end_line(terminal);
        (is_brief ? text_put_item_briefly : text_put_item)(terminal, view, item, i + 1);
        after_brief = is_brief;
    }
    if (i < end)
        terminal_put_line(terminal, 5, NULL,
                          phrase_format(view->arena, "and %zu more, none of them worse (%s)",
                                        end - i,
                                        view->verbose ? "--json has all" : "see --verbose"));
}

static void put_table(struct terminal *terminal, struct table table)
{
    if (!table.row_count)
        return;
    terminal_end_line(terminal);
    if (table.title)
        put_paragraph(terminal, 2, STYLE_BOLD, table.title);
    table_print(&table, terminal->out, terminal->width, terminal->colour);
    if (table.caption)
        put_paragraph(terminal, 2, NULL, table.caption);
}

/* Those of the worst region. A few regions under --verify are there to be compared, so each gets
 * its kernels. */
static void put_work(struct terminal *terminal, const struct view *view, const struct room *room)
{
    if (view->region_count && room->waits)
        put_table(terminal, tables_waits(view, view->regions[0], room->waits));
    for (size_t i = 0; i < view->region_count; i++)
        if (!i || (view->region_count <= MAX_COMPARED && view->regions[i]->span_ns))
            put_table(terminal, tables_kernels(view, view->regions[i], room->kernels));
}

static void put_closing(struct terminal *terminal, const struct view *view,
                        const struct items *items)
{
    struct sentences sentences = sentences_in_closing(view, items, !view->verbose);
    if (sentences.count)
        terminal_end_line(terminal);
    ARRAY_EACH (const struct sentence, it, sentences.items, sentences.count) {
        if (it->warning)
            terminal_put(terminal, 2, STYLE_YELLOW, "warning: ");
        put_paragraph(terminal, it->warning ? 4 : 2, it->warning ? NULL : STYLE_DIM, it->text);
    }
}

static void put_report(struct terminal *terminal, const struct view *view,
                       const struct items *items, const struct room *room)
{
    put_verdict(terminal, view, items, room);
    const char *steps = sentence_of_steps(view);
    if (steps) {
        terminal_end_line(terminal);
        put_paragraph(terminal, 2, NULL, steps);
    }
    put_items(terminal, view, items, 0, items->failures, room->failures, room->brief_failures);
    put_items(terminal, view, items, items->failures, items->count, room->warnings,
              room->brief_failures / 2);
    put_table(terminal, tables_regions(view, room->regions));
    put_work(terminal, view, room);
    chart_render(view->report, terminal->out);
    put_closing(terminal, view, items);
}

static size_t lines_taken(struct terminal terminal, const struct view *view,
                          const struct items *items, const struct room *room)
{
    AUTO_FREE char *text = NULL;
    size_t size, lines = 0;
    terminal.out = must_open_memstream(&text, &size);
    put_report(&terminal, view, items, room);
    fclose(terminal.out);
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    return lines;
}

void render_text(const struct report *report, struct terminal terminal, bool verbose)
{
    AUTO_VIEW struct view view = view_open(report);
    view.verbose = verbose;
    struct items items = ranking_of_view(&view);
    struct room room = verbose ? verbose_room : usual_room;
    /* Beside a finding, other waits only distract. */
    if (!verbose && (items.count || view.region_count > 1))
        room.waits = 0;
    if (!verbose && items.failures)
        room.warnings = 1;
    bool healthy = report->verdict == VERDICT_PASS && !items.count && view.region_count == 1;
    while (healthy && !verbose && !report->verify.asked && room.kernels &&
           lines_taken(terminal, &view, &items, &room) > HEALTHY_LINES)
        --*(room.waits ? &room.waits : &room.kernels);
    put_report(&terminal, &view, &items, &room);
}
