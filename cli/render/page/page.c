/* What every page has. It is one file, and its policy lets it fetch nothing. */
#include "render/page/page.h"

#include "util/text.h"

extern const unsigned char page_head[]; /* assets/head.html */

/* The deepest folder that holds all the user's files, or NULL. Unlike the working folder, it is the
 * same wherever a saved report is opened. */
static const char *users_folder(const struct view *view)
{
    const struct places *places = &view->report->places;
    const char *first = NULL;
    size_t length = 0;
    for (size_t i = 0; i < places->node_count; i++) {
        const struct frame *frame = places->nodes[i]->frame;
        const char *file = frame->site ? frame->site->file : NULL;
        if (frame->origin != ORIGIN_USER || !file || *file != '/')
            continue;
        if (!first)
            length = strlen(first = file);
        while (length && (first[length] != '/' || strncmp(first, file, length + 1) != 0))
            length--;
    }
    return first ? arena_format(view->arena, "%.*s", (int)length, first) : NULL;
}

struct page page_open(const struct report *report, const char *name, FILE *out)
{
    struct page page = {.view = view_open(report, false), .out = out, .name = name};
    page.view.folder = users_folder(&page.view);
    return page;
}

void page_begin(const char *title, FILE *out)
{
    fputs((const char *)page_head, out);
    markup_put(out, "<title>%s - gpuflight</title>\n</head>\n<body>\n", title);
}

void page_end(FILE *out)
{
    fputs("<footer>gpuflight " GPUFLIGHT_VERSION "</footer>\n</body>\n</html>\n", out);
}

int page_region_number(const struct page *page, const char *name)
{
    for (size_t i = 0; name && i < page->region_count; i++)
        if (same_text(page->regions[i]->name, name))
            return (int)i;
    return -1;
}

void page_begin_region(const struct page *page, size_t number, const char *remark)
{
    const struct region *region = page->regions[number];
    markup_put(page->out,
               "<section class=\"region\" id=\"region-%zu\">\n<h2 class=\"%s\">"
               "<span class=\"title\">%s</span> <span class=\"soft\">%s</span></h2>\n",
               number, verdict_name(region->verdict),
               phrase_clip(page->view.arena, region->name, PAGE_NAME_COLUMNS), remark);
}

void page_put_lines(const struct page *page, struct lines lines)
{
    fputs("<ul>", page->out);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (*line == ' ' || starts_with(line, VIEW_WARNING))
            markup_put(page->out, "<li class=\"%s\">%s</li>\n", *line == ' ' ? "detail" : "warning",
                       line);
        else
            markup_put(page->out, "<li>%s</li>\n", line);
    }
    fputs("</ul>\n", page->out);
}

/* A kernel's name unfolds to its line, and its whole name. */
static void put_content(const struct page *page, const struct row *row, const struct cell *cell)
{
    struct arena *arena = page->view.arena;
    const struct work *kernel = row->kernel;
    if (cell->kind == CELL_PICTURE && kernel)
        page_put_sms(kernel, page->out);
    else if (cell->kind == CELL_PICTURE)
        page_put_bars(row->change, page->out);
    else if (cell->kind == CELL_NAME && kernel)
        markup_put(page->out,
                   "<details><summary>%s</summary><code>%s</code><code>%s</code><code>%s</code>"
                   "</details>",
                   cell->text, phrase_site(arena, kernel->site, page->view.folder),
                   phrase_clip(arena, phrase_source(kernel->site), PAGE_LINE_COLUMNS),
                   phrase_clip(arena, kernel->full_name, PAGE_FULL_NAME_COLUMNS));
    else
        markup_put(page->out, "%s", cell->text);
}

void page_put_table(const struct page *page, struct table table)
{
    static const char *const classes[] = {"number", "word", "picture", "name", "name"};
    FILE *out = page->out;
    if (!table.row_count)
        return;
    const struct cell *heads = table.rows->cells;
    bool shown[TABLE_COLUMNS];
    markup_put(out, "<h3>%s</h3>\n<div class=\"scroll\"><table>\n<tr>", table.title);
    for (size_t i = 0; i < TABLE_COLUMNS; i++) {
        shown[i] = table_has_column(&table, i) || heads[i].kind == CELL_PICTURE;
        if (shown[i])
            markup_put(out, "<th class=\"%s\">%s</th>", classes[heads[i].kind], heads[i].title);
    }
    ARRAY_EACH (const struct row, row, table.rows, table.row_count) {
        const struct change *change = row->change;
        bool toned = change && !change->neutral && change_distance(change);
        const char *tone = toned && change_grew(change) ? "extra" : "fewer";
        fprintf(out, "</tr>\n<tr class=\"%s\">", toned ? tone : "");
        for (size_t i = 0; i < TABLE_COLUMNS; i++) {
            if (!shown[i])
                continue;
            fprintf(out, "<td class=\"%s\">", classes[heads[i].kind]);
            put_content(page, row, &row->cells[i]);
            fputs("</td>", out);
        }
    }
    markup_put(out, "</tr>\n</table></div>\n<p class=\"soft\">%s</p>\n", table.caption);
}
