/* The report as GitHub-flavoured Markdown, for step summaries and review comments. */
#include "render/render.h"

#include "render/sentences.h"
#include "render/short_path.h"
#include "render/tables.h"
#include "util/array.h"
#include "util/escape.h"
#include "words/phrases.h"

/* A step summary may hold 1 MiB, and a comment 64 KiB. */
enum {
    MAX_FINDINGS = 20,
    MAX_ITEMS = 10,
    MAX_REGIONS = 30,
    MAX_DETAILED = 3,
    MAX_ROWS = 10
};

static void put_text(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    escape_markdown(out, text);
    fputs(after, out);
}

static void put_code(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    escape_markdown_code(out, text);
    fputs(after, out);
}

static void put_sentences(struct sentences sentences, FILE *out)
{
    fputs(sentences.count ? "\n" : "", out);
    for (size_t i = 0; i < sentences.count; i++) {
        const struct sentence *sentence = &sentences.items[i];
        put_text(out, sentence->warning ? "- Warning: " : "- ", sentence->text, "\n");
        for (size_t j = 0; j < sentence->detail_count; j++)
            put_code(out, "  - ", sentence->details[j], "\n");
    }
}

static void put_row(const struct table *table, const struct row *row, FILE *out)
{
    for (size_t column = 0; column < table->column_count; column++) {
        const char *cell = row->cells[column];
        fputs("| ", out);
        if (cell && table->columns[column].kind >= COLUMN_NAME)
            escape_markdown_cell_code(out, cell);
        else if (cell)
            escape_markdown(out, cell);
        fputc(' ', out);
    }
    fputs("|\n", out);
}

static void put_table(struct table table, FILE *out)
{
    if (!table.row_count)
        return;
    if (table.title)
        put_text(out, "\n#### ", table.title, "\n");
    fputc('\n', out);
    for (size_t column = 0; column < table.column_count; column++)
        fprintf(out, "| %s ", table.columns[column].title);
    fputs("|\n", out);
    for (size_t column = 0; column < table.column_count; column++)
        fputs(table.columns[column].kind == COLUMN_NUMBER ? "|--:" : "|:--", out);
    fputs("|\n", out);
    for (size_t i = 0; i < table.row_count; i++)
        put_row(&table, &table.rows[i], out);
    if (table.caption)
        put_text(out, "\n", table.caption, "\n");
}

static void put_culprit(const struct view *view, const struct item *item,
                        const struct culprit *culprit, FILE *out)
{
    struct short_path path = short_path_of(view, item, culprit);
    fputc('\n', out);
    ARRAY_EACH (const struct path_row, row, path.rows, path.count) {
        if (row->place)
            put_code(out, row->marked ? "> **" : "> ", row->place, row->marked ? "**" : "");
        if (row->source)
            (row->place ? put_code : put_text)(out, row->place ? " " : "> ", row->source, "");
        fputs("\n>\n", out);
    }
    if (!culprit)
        return;
    put_code(out, "> ", culprit->what, "");
    bool blocks = culprit->blocks && view_shows_geometry(view, item->region);
    put_text(out, blocks ? " " : "", blocks ? culprit->blocks : "", "\n");
    if (culprit->advice)
        put_text(out, ">\n> ", culprit->advice, "\n");
}

static void put_item(const struct view *view, const struct item *item, size_t number, FILE *out)
{
    fprintf(out, "\n#### %zu. ", number);
    put_text(out, item->warning ? "Warning: " : "", item_title(view, item), "");
    put_code(out, " ", item->finding->code, "\n");
    const char *cost = item_cost(view, item);
    if (cost)
        put_text(out, "\n**", cost, "**\n");
    struct lines details = item_details(view, item);
    for (size_t i = 0; i < details.count; i++)
        put_code(out, i ? "- " : "\n- ", details.items[i] + strspn(details.items[i], " "), "\n");
    for (size_t i = 0; i < item->culprit_count; i++)
        put_culprit(view, item, &item->culprits[i], out);
    if (!item->culprit_count && item->finding->site)
        put_culprit(view, item, NULL, out);
}

static void put_items(const struct view *view, const struct items *items, size_t first, size_t end,
                      FILE *out)
{
    for (size_t i = first; i < end && i < first + MAX_ITEMS; i++)
        put_item(view, &items->items[i], i + 1, out);
    if (end - first > MAX_ITEMS)
        put_text(out, "\n", view_left_out(view, end - first, MAX_ITEMS), "\n");
}

void render_markdown(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report);
    view.verbose = false;
    struct items items = ranking_of_view(&view);
    fprintf(out, "### gpuflight: %s\n", view_verdict(&view));
    const char *command = phrase_command(view.arena, &report->program);
    if (command)
        put_code(out, "\n", command, "\n");
    put_sentences(sentences_of_headline(&view, &items, MAX_FINDINGS), out);
    const char *steps = sentence_of_steps(&view);
    if (steps)
        put_text(out, "\n", steps, "\n");
    put_items(&view, &items, 0, items.failures, out);
    put_items(&view, &items, items.failures, items.count, out);
    put_table(tables_regions(&view, MAX_REGIONS), out);
    put_table(tables_growth(&view, MAX_REGIONS), out);
    for (size_t i = 0; i < view.region_count && i < MAX_DETAILED; i++) {
        put_table(tables_waits(&view, view.regions[i], MAX_ROWS), out);
        put_table(tables_kernels(&view, view.regions[i], MAX_ROWS), out);
    }
    put_sentences(sentences_in_closing(&view, &items, false), out);
}
