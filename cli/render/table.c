#include "render/table.h"

#include "render/terminal.h"
#include "util/escape.h"
#include "util/memory.h"

#include <string.h>

enum {
    GAP = 2,
    NARROWEST = 14,
    /* Optional columns go before names are cut to less than this. */
    READABLE = 24
};

struct table table_make(const struct column *columns, struct row *rows, size_t row_count)
{
    struct table table = {.rows = rows, .row_count = row_count};
    for (size_t column = 0; columns[column].title; column++) {
        bool used = false;
        for (size_t i = 0; i < row_count; i++) {
            used |= rows[i].cells[column] != NULL;
            rows[i].cells[table.column_count] = rows[i].cells[column];
        }
        if (used)
            table.columns[table.column_count++] = columns[column];
    }
    return table;
}

void table_make_optional(struct table *table, const char *title)
{
    for (size_t column = 0; column < table->column_count; column++)
        if (strcmp(table->columns[column].title, title) == 0)
            table->optional |= 1U << column;
}

/* Drops optional columns, the last first, and then takes from the widest column that may be
 * clipped, until the table fits. A dropped column has no width. */
static void fit_widths(const struct table *table, size_t room, size_t *widths)
{
    size_t total = 0, spare = 0;
    for (size_t column = 0; column < table->column_count; column++) {
        widths[column] = strlen(table->columns[column].title);
        for (size_t i = 0; i < table->row_count; i++) {
            const char *cell = table->rows[i].cells[column];
            size_t width = cell ? escape_width(cell) : 0;
            if (width > widths[column])
                widths[column] = width < room ? width : room;
        }
        total += GAP + widths[column];
        if (table->columns[column].kind >= COLUMN_NAME && widths[column] > READABLE)
            spare += widths[column] - READABLE;
    }
    for (size_t column = table->column_count; column-- && total > room + spare;) {
        if (table->optional & 1U << column) {
            total -= GAP + widths[column];
            widths[column] = 0;
        }
    }
    for (; total > room; total--) {
        size_t *widest = NULL;
        for (size_t column = 0; column < table->column_count; column++)
            if (table->columns[column].kind >= COLUMN_NAME && widths[column] > NARROWEST &&
                (!widest || widths[column] > *widest))
                widest = &widths[column];
        if (!widest)
            return;
        (*widest)--;
    }
}

static char *clip_cell(const char *text, enum column_kind kind, size_t width)
{
    size_t excess = escape_width(text);
    if (excess <= width)
        return must_strdup(text);
    if (kind != COLUMN_PLACE)
        return must_format("%.*s...", (int)escape_fit(text, width - 3), text);
    /* The file's name and the line say more than the folders. */
    size_t cut = 0;
    for (excess -= width - 3; text[cut] && escape_width(text + cut) > width - 3; excess++)
        cut = escape_fit(text, excess);
    const char *boundary = strpbrk(text + cut, "/ ");
    return must_format("...%s", boundary ? boundary : text + cut);
}

static void print_row(const struct table *table, const char *const *cells, const size_t *widths,
                      FILE *out)
{
    size_t blanks = 0;
    for (size_t column = 0; column < table->column_count; column++) {
        if (!widths[column])
            continue;
        enum column_kind kind = table->columns[column].kind;
        AUTO_FREE char *text = clip_cell(cells[column] ? cells[column] : "", kind, widths[column]);
        size_t width = escape_width(text);
        size_t spare = width < widths[column] ? widths[column] - width : 0;
        blanks += GAP + (kind == COLUMN_NUMBER ? spare : 0);
        if (*text) {
            fprintf(out, "%*s", (int)blanks, "");
            escape_terminal(out, text);
            blanks = 0;
        }
        blanks += kind == COLUMN_NUMBER ? 0 : spare;
    }
}

void table_print(const struct table *table, FILE *out, size_t width, bool colour)
{
    size_t widths[TABLE_COLUMNS];
    const char *titles[TABLE_COLUMNS];
    fit_widths(table, width, widths);
    for (size_t column = 0; column < table->column_count; column++)
        titles[column] = table->columns[column].title;
    fputs(colour ? STYLE_DIM : "", out);
    print_row(table, titles, widths, out);
    fputs(colour ? STYLE_PLAIN "\n" : "\n", out);
    for (size_t i = 0; i < table->row_count; i++) {
        print_row(table, table->rows[i].cells, widths, out);
        fputc('\n', out);
    }
}
