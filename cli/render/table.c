#include "render/table.h"

#include "util/escape.h"
#include "util/memory.h"

#include <string.h>

enum {
    GAP = 2,
    NARROWEST = 14,
    /* Optional columns go before names are cut to less than this. */
    READABLE = 24
};

bool table_has_column(const struct table *table, size_t column)
{
    ARRAY_EACH (const struct row, row, table->rows, table->row_count)
        if (row->cells[column].text)
            return true;
    return false;
}

/* Drops optional columns, the last first, and then takes from the widest column that may be
 * clipped, until the table fits. A dropped column has no width. */
static void fit_widths(const struct table *table, size_t room, size_t *widths)
{
    const struct cell *heads = table->rows->cells;
    size_t total = 0, spare = 0;
    for (size_t column = 0; column < TABLE_COLUMNS; column++) {
        if (!table_has_column(table, column))
            continue;
        size_t width = 0;
        ARRAY_EACH (const struct row, row, table->rows, table->row_count)
            if (row->cells[column].text)
                width = larger_of(width, escape_width(row->cells[column].text));
        widths[column] = larger_of(smaller_of(width, room), strlen(heads[column].title));
        total += GAP + widths[column];
        if (heads[column].kind >= CELL_NAME && widths[column] > READABLE)
            spare += widths[column] - READABLE;
    }
    for (size_t column = TABLE_COLUMNS; column-- && total > room + spare;) {
        if (widths[column] && heads[column].optional) {
            total -= GAP + widths[column];
            widths[column] = 0;
        }
    }
    for (; total > room; total--) {
        size_t *widest = NULL;
        for (size_t column = 0; column < TABLE_COLUMNS; column++)
            if (heads[column].kind >= CELL_NAME && widths[column] > NARROWEST &&
                (!widest || widths[column] > *widest))
                widest = &widths[column];
        if (!widest)
            return;
        (*widest)--;
    }
}

static char *clip_cell(const char *text, enum cell_kind kind, size_t width)
{
    size_t excess = escape_width(text);
    if (excess <= width)
        return must_strdup(text);
    if (kind != CELL_PLACE)
        return must_format("%.*s...", (int)escape_fit(text, width - 3), text);
    /* The file's name and the line say more than the folders. */
    size_t cut = 0;
    for (excess -= width - 3; text[cut] && escape_width(text + cut) > width - 3; excess++)
        cut = escape_fit(text, excess);
    const char *boundary = strpbrk(text + cut, "/ ");
    return must_format("...%s", boundary ? boundary : text + cut);
}

void table_print(const struct table *table, struct terminal *terminal)
{
    size_t widths[TABLE_COLUMNS] = {0};
    fit_widths(table, terminal->width, widths);
    for (size_t row = 0; row <= table->row_count; row++) {
        for (size_t i = 0, end = 0; i < TABLE_COLUMNS; i++) {
            const struct cell *head = &table->rows->cells[i];
            const char *cell = row ? table->rows[row - 1].cells[i].text : head->title;
            end += widths[i] ? GAP + widths[i] : 0;
            if (!widths[i] || !cell || !*cell)
                continue;
            AUTO_FREE char *text = clip_cell(cell, head->kind, widths[i]);
            terminal_put(terminal,
                         end - (head->kind == CELL_NUMBER ? escape_width(text) : widths[i]),
                         row ? NULL : STYLE_DIM, text);
        }
        terminal_end_line(terminal);
    }
}
