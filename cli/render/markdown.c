/* The report as GitHub-flavoured Markdown, for step summaries and review comments. */
#include "render/render.h"

#include "render/card.h"
#include "render/tables.h"
#include "util/array.h"
#include "util/escape.h"
#include "words/phrases.h"

/* A step summary may hold 1 MiB, and a comment 64 KiB. */
enum {
    MAX_REASONS = 20,
    MAX_ITEMS = 15,
    MAX_REGIONS = 30,
    MAX_DETAILED = 3,
    MAX_ROWS = 10
};

/* Markup, escaped text, markup; or nothing for a NULL text. */
static void put_text(FILE *out, const char *before, const char *text, const char *after)
{
    escape_between(out, escape_markdown, before, text, after);
}

static void put_code(FILE *out, const char *before, const char *text, const char *after)
{
    escape_between(out, escape_markdown_code, before, text, after);
}

static void put_list(struct lines lines, FILE *out)
{
    fputs(lines.count ? "\n" : "", out);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (*line == ' ')
            put_code(out, *lines.items[0] == ' ' ? "- " : "  - ", line + strspn(line, " "), "\n");
        else
            put_text(out, "- ", line, "\n");
    }
}

static void put_row(const struct table *table, const struct row *row, FILE *out)
{
    for (size_t i = 0; i < TABLE_COLUMNS; i++) {
        if (!table_has_column(table, i))
            continue;
        bool is_code = row->cells[i].kind >= CELL_NAME;
        fputs("| ", out);
        escape_between(out, is_code ? escape_markdown_cell_code : escape_markdown, "",
                       row->cells[i].text, " ");
    }
    fputs("|\n", out);
}

static void put_table(struct table table, FILE *out)
{
    if (!table.row_count)
        return;
    put_text(out, "\n#### ", table.title, "\n");
    fputc('\n', out);
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        if (table_has_column(&table, i))
            fprintf(out, "| %s ", table.rows->cells[i].title);
    fputs("|\n", out);
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        if (table_has_column(&table, i))
            fputs(table.rows->cells[i].kind == CELL_NUMBER ? "|--:" : "|:--", out);
    fputs("|\n", out);
    ARRAY_EACH (const struct row, row, table.rows, table.row_count)
        put_row(&table, row, out);
    put_text(out, "\n", table.caption, "\n");
}

static void put_item(const struct view *view, const struct item *item, FILE *out)
{
    struct card card = card_of(view, item);
    fprintf(out, "\n#### %td. ", item - view->ranking.items + 1);
    put_text(out, item->fails ? "" : "Warning: ", card.title, "");
    put_code(out, " ", item->finding->code, "\n");
    put_text(out, "\n**A fix ", card.saving, "**\n");
    put_list(card.details, out);
    ARRAY_EACH (const struct spot, spot, card.spots, card.spot_count) {
        fputc('\n', out);
        ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count) {
            if (row->site)
                put_code(out, row->marked ? "> **" : "> ", row->place, row->marked ? "**" : "");
            if (row->source)
                (row->site ? put_code : put_text)(out, row->site ? " " : "> ", row->source, "");
            fputs("\n>\n", out);
        }
        put_code(out, "> ", spot->what, "\n");
        put_text(out, "> ", spot->blocks, "\n");
    }
    put_text(out, "\n", item->advice, "\n");
    put_list(card.also, out);
}

void render_markdown(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report, false);
    const struct ranking *ranking = &view.ranking;
    fprintf(out, "### gpuflight: %s\n", phrase_verdict(view.arena, report->verdict));
    put_code(out, "\n", phrase_command(view.arena, &report->program), "\n");
    put_list(view_headline(&view, MAX_REASONS), out);
    struct lines summary = view_summary(&view, false);
    for (size_t i = 0; i < summary.count; i++)
        put_text(out, "\n", summary.items[i], "\n");
    for (size_t i = 0; i < view_item_count(&view) && i < MAX_ITEMS; i++)
        put_item(&view, &ranking->items[i], out);
    put_text(out, "\n", view_left_out(&view, view_item_count(&view), MAX_ITEMS), "\n");
    put_text(out, "\n", view_minor_items(&view), "\n");
    put_table(tables_regions(&view, MAX_REGIONS), out);
    put_table(tables_growth(&view, MAX_REGIONS), out);
    for (size_t i = 0; i < ranking->region_count && i < MAX_DETAILED; i++) {
        put_table(tables_waits(&view, ranking->regions[i], MAX_ROWS), out);
        put_table(tables_kernels(&view, ranking->regions[i], MAX_ROWS), out);
    }
    put_list(view_closing(&view, false), out);
}
