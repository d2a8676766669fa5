/* The report as GitHub-flavoured Markdown, for step summaries and review comments. */
#include "render/render.h"

#include "render/sentences.h"
#include "render/tables.h"
#include "util/escape.h"
#include "words/phrases.h"

/* A step summary may hold 1 MiB, and a comment 64 KiB. */
enum {
    MAX_FINDINGS = 20,
    MAX_REGIONS = 30,
    MAX_CULPRITS = 8,
    MAX_DETAILED = 3,
    MAX_ROWS = 10,
    LINE_COLUMNS = 200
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

static void put_culprit(const struct view *view, const struct culprit *culprit, FILE *out)
{
    fputc('\n', out);
    for (size_t i = 0; i < culprit->site_count; i++) {
        const char *source = phrase_source(culprit->sites[i]);
        put_code(out, "> **", phrase_site(view->arena, culprit->sites[i], view->folder), "**");
        if (source)
            put_code(out, " ", phrase_clip(view->arena, source, LINE_COLUMNS), "");
        fputs("\n>\n", out);
    }
    put_code(out, "> ", culprit->what, "");
    put_text(out, culprit->blocks ? " " : "", culprit->blocks ? culprit->blocks : "", "\n");
    if (culprit->advice)
        put_text(out, ">\n> ", culprit->advice, "\n");
}

void render_markdown(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report);
    fprintf(out, "### gpuflight: %s\n", view_verdict(&view));
    const char *command = phrase_command(view.arena, &report->program);
    if (command)
        put_code(out, "\n", command, "\n");
    put_sentences(sentences_of_verdict(&view, MAX_FINDINGS), out);
    put_table(tables_regions(&view, MAX_REGIONS), out);
    put_table(tables_growth(&view, MAX_REGIONS), out);

    struct culprits culprits =
        view_culprits(&view, view.reasons.items, view.reasons.count, MAX_CULPRITS);
    for (size_t i = 0; i < culprits.count; i++)
        put_culprit(&view, &culprits.items[i], out);
    for (size_t i = 0; i < view.region_count && i < MAX_DETAILED; i++) {
        put_table(tables_waits(&view, view.regions[i], MAX_ROWS), out);
        put_table(tables_kernels(&view, view.regions[i], MAX_ROWS), out);
    }
    put_sentences(sentences_in_closing(&view, MAX_FINDINGS), out);
}
