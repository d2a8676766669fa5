/* A table of raw text, which each format lays out in its own way. */
#pragma once

#include "findings/changes.h"
#include "render/terminal.h"

enum {
    TABLE_COLUMNS = COUNT_KINDS + 3
};

struct cell {
    const char *title; /* of its column */
    const char *text;  /* NULL is empty */
    enum cell_kind {
        CELL_NUMBER,
        CELL_WORD,
        CELL_PICTURE, /* it has no text, and only the page draws it */
        /* Text from the program, and what is lost first where room is short. */
        CELL_NAME,  /* its end */
        CELL_PLACE, /* its start */
    } kind;
    bool optional; /* a narrow terminal can do without its column */
};

struct row {
    struct cell cells[TABLE_COLUMNS];
    /* What it shows, for the page to draw; or NULL. */
    const struct work *kernel;
    const struct change *change;
};

/* The first row gives the columns their titles. */
struct table {
    const char *title;   /* or NULL */
    const char *caption; /* such as the sum of the rows left out, or NULL */
    struct row *rows;
    size_t row_count;
};

static inline struct cell number_cell(const char *title, const char *text)
{
    return (struct cell){title, text, .kind = CELL_NUMBER};
}

/* A column with no text in any row is left out. */
bool table_has_column(const struct table *table, size_t column);
/* The rows, aligned and indented, within the terminal's width where clipping can achieve that. */
void table_print(const struct table *table, struct terminal *terminal);
