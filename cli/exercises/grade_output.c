/* The grade, for a person and as JSON. */
#include "exercises/grade.h"

#include "render/table.h"
#include "util/memory.h"
#include "words/phrases.h"
#include "json/writer.h"

#define JUDGE_SCHEMA 1
/* Version 1 of exercises and of grades knows the counts of the first release. */
#define GRADED_COUNTS (COUNT_SYNCS + 1)

static void write_headline(const struct grade *grade, struct terminal *terminal)
{
    struct arena *arena = grade->report->memory;
    enum verdict verdict = grade->report->verdict;
    terminal_put(terminal, 0,
                 verdict == VERDICT_PASS   ? STYLE_GREEN
                 : verdict == VERDICT_FAIL ? STYLE_RED
                                           : STYLE_YELLOW,
                 phrase_verdict(arena, verdict));
    const char *remark = verdict == VERDICT_PASS   ? " is right, and within its budget"
                         : verdict == VERDICT_FAIL ? ""
                                                   : " was not graded";
    terminal_put_line(terminal, terminal->column + 2, NULL,
                      arena_format(arena, "%s: %s%s", grade->exercise, grade->solution, remark));
}

static struct row shape_row(struct arena *arena, json_t *shape)
{
    struct row row = {.cells = {{"shape", .kind = CELL_WORD}}};
    const char *name;
    json_t *size, *counts = json_object_get(shape, "counts");
    json_object_foreach(json_object_get(shape, "shape"), name, size)
    {
        row.cells[0].text = phrase_join(
            arena, row.cells[0].text, ", ",
            arena_format(arena, "%s=%" JSON_INTEGER_FORMAT, name, json_integer_value(size)));
    }
    for (int kind = 0; kind < GRADED_COUNTS; kind++) {
        json_t *count = json_object_get(counts, count_name(kind));
        row.cells[1 + kind] = number_cell(
            count_name(kind), count ? phrase_number(arena, json_integer_value(count)) : "-");
    }
    row.cells[1 + GRADED_COUNTS] =
        (struct cell){"", grade_text_of(shape, "verdict"), .kind = CELL_WORD};
    return row;
}

static void write_shapes(const struct grade *grade, struct terminal terminal)
{
    struct arena *arena = grade->report->memory;
    struct table table = {0};
    for (size_t i = 0; i < json_array_size(grade->shapes); i++) {
        json_t *shape = json_array_get(grade->shapes, i);
        if (strcmp(grade_text_of(shape, "verdict"), verdict_name(VERDICT_NOT_JUDGED)) != 0)
            *ARENA_APPEND(arena, table.rows, table.row_count) = shape_row(arena, shape);
    }
    if (!table.row_count)
        return;
    terminal_end_line(&terminal);
    table_print(&table, &(struct terminal){terminal.out, .width = SIZE_MAX / 2});
}

void grade_write_text(const struct grade *grade, struct terminal terminal)
{
    const struct findings *reasons = &grade->report->reasons;
    write_headline(grade, &terminal);
    ARRAY_EACH (const struct finding, reason, reasons->items, reasons->count) {
        const struct site *site = reason->site;
        terminal_put_line(&terminal, 2, NULL,
                          site ? report_format(grade->report, "%s:%u: %s", site->file, site->line,
                                               reason->message)
                               : reason->message);
        if (site && phrase_source(site))
            terminal_put_line(&terminal, 6, NULL, site->source);
    }
    write_shapes(grade, terminal);
    ARRAY_EACH (const struct finding, reason, reasons->items, reasons->count) {
        if (reason->detail_count)
            terminal_end_line(&terminal);
        for (size_t line = 0; line < reason->detail_count; line++)
            terminal_put_line(&terminal, 0, NULL, reason->details[line]);
    }
}

static void put_reason(struct json_writer *writer, const struct finding *reason)
{
    json_write_open(writer, '{', false);
    json_put_text(writer, "code", reason->code);
    json_put_text(writer, "message", reason->message);
    if (reason->has_limit) {
        json_put_number(writer, "limit", reason->limit);
        json_put_number(writer, "actual", reason->actual);
    }
    if (reason->site)
        json_put_number(writer, "line", reason->site->line);
    if (reason->detail_count) {
        json_put_open(writer, "details", '[', false);
        for (size_t i = 0; i < reason->detail_count; i++)
            json_write_text(writer, reason->details[i]);
        json_write_close(writer, ']');
    }
    json_write_close(writer, '}');
}

void grade_write_json(const struct grade *grade, const struct report *report, FILE *out)
{
    struct json_writer writer = {.out = out};
    json_write_open(&writer, '{', false);
    json_put_number(&writer, "schema", JUDGE_SCHEMA);
    json_put_text(&writer, "verdict", verdict_name(report->verdict));
    json_put_text(&writer, "exercise", grade->exercise);
    json_put_text(&writer, "solution", grade->solution);
    json_put_open(&writer, "reasons", '[', false);
    for (size_t i = 0; i < report->reasons.count; i++)
        put_reason(&writer, &report->reasons.items[i]);
    json_write_close(&writer, ']');
    json_put_open(&writer, "shapes", '[', false);
    for (size_t i = 0; i < json_array_size(grade->shapes); i++) {
        AUTO_FREE char *shape = json_dumps(json_array_get(grade->shapes, i), JSON_ENSURE_ASCII);
        json_write_word(&writer, shape);
    }
    json_write_close(&writer, ']');
    json_write_close(&writer, '}');
}
