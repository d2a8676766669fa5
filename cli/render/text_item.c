#include "render/text_item.h"

#include "render/sentences.h"
#include "render/short_path.h"
#include "util/array.h"
#include "util/escape.h"
#include "words/phrases.h"

#include <libiberty/safe-ctype.h>

enum {
    INDENT = 5,
    PLACES = INDENT + 2,
    GAP = 3,
    LOOP_INDENT = 4,
    SOURCE_LINES = 2,
    REGION_COLUMNS = 60,
    /* On a wider terminal, a cost at the edge is too far from its title. */
    RIGHT_MARGIN = 110
};

/* On this line if it fits, else on the next. */
static void put_after(struct terminal *terminal, size_t gap, size_t indent, const char *style,
                      const char *text)
{
    bool fits = terminal->column && terminal->column + gap + escape_width(text) <= terminal->width;
    if (!fits && terminal->column)
        terminal_end_line(terminal);
    terminal_put_wrapped(terminal, fits ? terminal->column + gap : indent, indent, style, text);
}

static void put_cost(struct terminal *terminal, const char *cost)
{
    if (cost) {
        size_t start = smaller_of(terminal->width, RIGHT_MARGIN) - strlen(cost);
        size_t gap = start > terminal->column + 2 ? start - terminal->column : 2;
        put_after(terminal, gap, start, STYLE_BOLD, cost);
    }
    terminal_end_line(terminal);
}

static void put_number(struct terminal *terminal, const struct view *view, const struct item *item,
                       size_t number, const char *style)
{
    terminal_put(terminal, 0, style, phrase_format(view->arena, "%3zu. ", number));
    if (item->warning)
        terminal_put(terminal, 0, STYLE_YELLOW, "warning: ");
}

/* NULL where the headline has named it, as the only one. */
static const char *region_of(const struct view *view, const struct item *item)
{
    const char *name = view->region_count == 1 && item->region ? NULL : item->finding->region;
    return name ? phrase_clip(view->arena, name, REGION_COLUMNS) : NULL;
}

static const char *code_of(const struct view *view, const struct item *item)
{
    return phrase_format(view->arena, "[%s]", item->finding->code);
}

/* If one line cannot hold all, the region and the cost get one of their own. */
static void put_title(struct terminal *terminal, const struct view *view, const struct item *item)
{
    const char *region = region_of(view, item), *cost = item_cost(view, item);
    const char *title = (region ? item_title : item_message)(view, item);
    size_t end = terminal->column + escape_width(title) + 1 + escape_width(code_of(view, item));
    if (region && cost && end + 2 + strlen(cost) > terminal->width) {
        terminal_put(terminal, 0, STYLE_BOLD, region);
        put_cost(terminal, cost);
        title = item_message(view, item);
        region = cost = NULL;
    }
    if (!region && *title && terminal->column <= INDENT)
        title = phrase_format(view->arena, "%c%s", TOUPPER(*title), title + 1);
    terminal_put_wrapped(terminal, INDENT, INDENT, STYLE_BOLD, title);
    put_after(terminal, 1, INDENT, STYLE_DIM, code_of(view, item));
    put_cost(terminal, cost);
}

static size_t source_column(const struct short_path *path)
{
    size_t widest = 0;
    for (size_t i = 0; i < path->count; i++)
        if (path->rows[i].place && path->rows[i].source)
            widest = larger_of(widest, escape_width(path->rows[i].place));
    return widest ? PLACES + widest + GAP : PLACES;
}

static bool fits_beside_places(const struct terminal *terminal, const struct short_path *path)
{
    size_t column = source_column(path);
    ARRAY_EACH (const struct path_row, row, path->rows, path->count)
        if (row->source && column + (size_t)row->in_loop * LOOP_INDENT + escape_width(row->source) >
                               terminal->width)
            return false;
    return true;
}

static void put_place(struct terminal *terminal, const struct path_row *row)
{
    if (row->marked)
        terminal_put(terminal, INDENT, STYLE_CYAN, ">");
    terminal_put(terminal, PLACES, row->marked ? STYLE_CYAN : STYLE_DIM, row->place);
}

static void put_source(struct terminal *terminal, const struct view *view, size_t column,
                       const struct path_row *row)
{
    column += row->in_loop ? LOOP_INDENT : 0;
    size_t room = terminal->width > column ? terminal->width - column : 0;
    terminal_put_wrapped(terminal, column, column + 2, row->site ? NULL : STYLE_DIM,
                         phrase_clip(view->arena, row->source, larger_of(room * SOURCE_LINES, 3)));
}

static bool in_one_file(const struct path_row *a, const struct path_row *b)
{
    return a->site && b->site && a->source && b->source && a->site->file && b->site->file &&
           strcmp(a->site->file, b->site->file) == 0;
}

/* For when places and source do not fit in two columns: the rows of one file go under one place.
 * Returns the column of the source. */
static size_t put_rows_of_file(struct terminal *terminal, const struct view *view,
                               const struct path_row *first, const struct path_row *end)
{
    const struct path_row *heading = first;
    for (const struct path_row *row = first; row < end; row++)
        heading = row->marked ? row : heading;
    if (heading->place)
        put_place(terminal, heading);
    size_t column = heading->place ? terminal->column + GAP : PLACES;
    if (!first->source)
        return PLACES;
    if (!first->site ||
        (end == first + 1 && column + escape_width(first->source) <= terminal->width)) {
        put_source(terminal, view, column, first);
        return column;
    }
    for (const struct path_row *row = first; row < end; row++) {
        terminal_end_line(terminal);
        terminal_put(terminal, PLACES, row->marked ? STYLE_CYAN : STYLE_DIM,
                     phrase_format(view->arena, "%4u | ", row->site->line));
        column = terminal->column;
        put_source(terminal, view, column, row);
    }
    return column;
}

/* Leaves the last line open, and returns the column of the source. */
static size_t put_path(struct terminal *terminal, const struct view *view,
                       const struct short_path *path)
{
    bool side_by_side = fits_beside_places(terminal, path);
    size_t column = source_column(path);
    for (size_t i = 0; i < path->count; i++) {
        const struct path_row *row = &path->rows[i];
        if (i)
            terminal_end_line(terminal);
        if (!side_by_side) {
            while (i + 1 < path->count && in_one_file(row, &path->rows[i + 1]))
                i++;
            column = put_rows_of_file(terminal, view, row, &path->rows[i + 1]);
            continue;
        }
        if (row->place)
            put_place(terminal, row);
        if (row->source)
            put_source(terminal, view, column, row);
    }
    return column;
}

static void put_culprit(struct terminal *terminal, const struct view *view, const struct item *item,
                        const struct culprit *culprit)
{
    struct short_path path = short_path_of(view, item, culprit);
    size_t column = put_path(terminal, view, &path);
    if (culprit && *culprit->what) {
        bool fits_below = column + escape_width(culprit->what) <= terminal->width;
        put_after(terminal, GAP + 1, fits_below ? column : PLACES, STYLE_BOLD, culprit->what);
    }
    if (culprit && culprit->blocks && view_shows_geometry(view, item->region))
        put_after(terminal, GAP + 1, PLACES, NULL, culprit->blocks);
    if (terminal->column)
        terminal_end_line(terminal);
}

static void put_paragraph(struct terminal *terminal, size_t indent, const char *style,
                          const char *text)
{
    terminal_put_wrapped(terminal, INDENT, indent, style, text);
    terminal_end_line(terminal);
}

void text_put_item(struct terminal *terminal, const struct view *view, const struct item *item,
                   size_t number)
{
    put_number(terminal, view, item, number, STYLE_BOLD);
    put_title(terminal, view, item);
    struct lines details = item_details(view, item);
    size_t own_details = view_details(view, item->finding).count;
    for (size_t i = 0; i < own_details; i++)
        put_paragraph(terminal, PLACES, NULL, details.items[i]);

    const char *advice = NULL;
    for (size_t i = 0; i < item->culprit_count; i++) {
        put_culprit(terminal, view, item, &item->culprits[i]);
        advice = advice ? advice : item->culprits[i].advice;
    }
    if (!item->culprit_count)
        put_culprit(terminal, view, item, NULL);
    if (advice)
        put_paragraph(terminal, INDENT, NULL, advice);
    /* What else the fix mends must not push the line out of sight. */
    for (size_t i = own_details; i < details.count; i++)
        put_paragraph(terminal, PLACES, STYLE_DIM, details.items[i]);
}

void text_put_item_briefly(struct terminal *terminal, const struct view *view,
                           const struct item *item, size_t number)
{
    put_number(terminal, view, item, number, NULL);
    const char *region = region_of(view, item);
    /* A broken limit has only its figures to say how bad it is. */
    if (!item->total_ns)
        terminal_put_wrapped(terminal, 0, INDENT, NULL,
                             (region ? item_title : item_message)(view, item));
    else if (region)
        terminal_put(terminal, 0, NULL, region);
    put_after(terminal, region || !item->total_ns, INDENT, STYLE_DIM, code_of(view, item));
    struct short_path path = short_path_of(view, item, item->culprit_count ? item->culprits : NULL);
    if (path.users_line)
        put_after(terminal, 2, PLACES, STYLE_CYAN,
                  phrase_site(view->arena, path.users_line, view->folder));
    put_cost(terminal, item_cost(view, item));
}
