/* Text, sentences and tables as HTML. */
#include "render/page/page.h"

#include "util/text.h"
#include "words/phrases.h"

void page_put_lines(const struct page *page, struct lines lines)
{
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        fputs(i ? "" : "<ul>\n", page->out);
        html_put(page->out,
                 *line == ' '                      ? "<li class=\"detail\">"
                 : starts_with(line, VIEW_WARNING) ? "<li class=\"warning\">"
                                                   : "<li>",
                 line, i + 1 < lines.count ? "</li>\n" : "</li>\n</ul>\n");
    }
}

static const char *class_of(enum cell_kind kind)
{
    return kind == CELL_NUMBER ? " class=\"number\"" : "";
}

/* What a kernel's name unfolds to: its line, and its whole name. */
static void put_kernel_name(const struct view *view, const struct row *row, FILE *out)
{
    const struct work *kernel = row->kernel;
    const char *source = phrase_source(kernel->site);
    html_put(out, "<td><details><summary class=\"name\">", row->cells[0].text, "</summary>");
    if (kernel->site)
        html_put(out, "<code>", phrase_site(view->arena, kernel->site, view->folder), "</code>");
    if (source)
        html_put(out, "<code>", phrase_clip(view->arena, source, PAGE_LINE_COLUMNS), "</code>");
    if (kernel->full_name)
        html_put(out, "<code>", phrase_clip(view->arena, kernel->full_name, PAGE_FULL_NAME_COLUMNS),
                 "</code>");
    fputs("</details></td><td>", out);
    html_put_sms(kernel, out);
    fputs("</td>", out);
}

static bool shows_kernel(const struct row *row)
{
    return row->kernel;
}

static void put_row(const struct page *page, const struct table *table, const struct row *row)
{
    FILE *out = page->out;
    fputs("<tr>", out);
    if (shows_kernel(row))
        put_kernel_name(&page->view, row, out);
    for (size_t column = shows_kernel(row); column < TABLE_COLUMNS; column++) {
        if (!table_has_column(table, column))
            continue;
        enum cell_kind kind = table->rows->cells[column].kind;
        fprintf(out, "<td%s>", kind >= CELL_NAME ? " class=\"name\"" : class_of(kind));
        html_put(out, "", row->cells[column].text, "</td>");
    }
    fputs("</tr>\n", out);
}

void page_put_table(const struct page *page, struct table table)
{
    FILE *out = page->out;
    if (!table.row_count)
        return;
    if (table.title)
        html_put(out, "<h3>", table.title, "</h3>\n");
    fputs("<div class=\"scroll\"><table>\n<tr>", out);
    for (size_t column = 0; column < TABLE_COLUMNS; column++) {
        if (!table_has_column(&table, column))
            continue;
        fprintf(out, "<th%s>", class_of(table.rows->cells[column].kind));
        html_put(out, "", table.rows->cells[column].title,
                 !column && shows_kernel(table.rows) ? "</th><th>SMs reached</th>" : "</th>");
    }
    fputs("</tr>\n", out);
    for (size_t i = 0; i < table.row_count; i++)
        put_row(page, &table, &table.rows[i]);
    fputs("</table></div>\n", out);
    if (table.caption)
        html_put(out, "<p class=\"soft\">", table.caption, "</p>\n");
}
