/* One self-contained page: no script, and nothing to fetch. */
#include "render/html.h"

#include "render/render.h"
#include "render/sentences.h"
#include "render/tables.h"
#include "util/embed.h"
#include "util/escape.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_FINDINGS = 50,
    MAX_REGIONS = 200,
    MAX_CULPRITS = 12,
    MAX_DETAILED = 12,
    MAX_WAITS = 30,
    MAX_KERNELS = 100,
    LINE_COLUMNS = 300,
    FULL_NAME_COLUMNS = 2000
};

EMBED(page_css, "render/page.css");

void html_put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    escape_markup(out, text);
    fputs(after, out);
}

static void put_sentences(struct sentences sentences, FILE *out)
{
    if (!sentences.count)
        return;
    fputs("<ul>\n", out);
    for (const struct sentence *sentence = sentences.items;
         sentence < sentences.items + sentences.count; sentence++) {
        html_put(out, sentence->warning ? "<li class=\"warning\"><b>Warning:</b> " : "<li>",
                 sentence->text, sentence->detail_count ? "<ul>" : "");
        for (size_t i = 0; i < sentence->detail_count; i++)
            html_put(out, "<li><code>", sentence->details[i], "</code></li>");
        fputs(sentence->detail_count ? "</ul></li>\n" : "</li>\n", out);
    }
    fputs("</ul>\n", out);
}

static void put_header(const struct view *view, FILE *out)
{
    const struct report *report = view->report;
    const char *command = phrase_command(view->arena, &report->program);
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\"/>\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n",
          out);
    fprintf(out, "<title>%s", view_verdict(view));
    html_put(out, command ? ": " : "", command ? command : "", " - gpuflight</title>\n");
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<header class=\"%s\">\n<h1>%s</h1>\n",
            page_css, verdict_name(report->verdict), view_verdict(view));
    put_sentences(sentences_of_verdict(view, MAX_FINDINGS), out);
    fputs("<p class=\"soft\">", out);
    if (command)
        html_put(out, "<code>", command, "</code>");
    if (report->device_count && report->devices[0].name) {
        html_put(out, " on ", report->devices[0].name, "");
        fprintf(out, ", %" PRIu32 " SMs", report->devices[0].sms);
    }
    fputs("</p>\n</header>\n", out);
}

static void put_culprit(const struct view *view, const struct culprit *culprit, FILE *out)
{
    fputs("<div class=\"culprit\">\n", out);
    for (size_t i = 0; i < culprit->site_count; i++) {
        const char *source = phrase_source(culprit->sites[i]);
        html_put(out, "<div class=\"line\"><b class=\"name\">",
                 phrase_site(view->arena, culprit->sites[i], view->folder), "</b>");
        html_put(out, "<code>", source ? phrase_clip(view->arena, source, LINE_COLUMNS) : "",
                 "</code></div>\n");
    }
    html_put(out, "<p><code class=\"cycle\">", culprit->what, "</code> ");
    html_put(out, "<span class=\"soft\">", culprit->blocks ? culprit->blocks : "", "</span></p>\n");
    if (culprit->advice)
        html_put(out, "<p>", culprit->advice, "</p>\n");
    fputs("</div>\n", out);
}

static void put_culprits(const struct view *view, FILE *out)
{
    struct culprits culprits =
        view_culprits(view, view->reasons.items, view->reasons.count, MAX_CULPRITS);
    if (!culprits.count)
        return;
    fputs("<section>\n<h2>Where to look</h2>\n", out);
    for (size_t i = 0; i < culprits.count; i++)
        put_culprit(view, &culprits.items[i], out);
    fputs("</section>\n", out);
}

static const char *class_of(enum column_kind kind)
{
    return kind == COLUMN_NUMBER ? " class=\"number\"" : "";
}

/* What a kernel's name unfolds to: its line, and its whole name. */
static void put_kernel_name(const struct view *view, const struct row *row, FILE *out)
{
    const struct work *kernel = row->work;
    const char *source = phrase_source(kernel->site);
    html_put(out, "<td><details><summary class=\"name\">", row->cells[0], "</summary>");
    if (kernel->site)
        html_put(out, "<code>", phrase_site(view->arena, kernel->site, view->folder), "</code>");
    if (source)
        html_put(out, "<code>", phrase_clip(view->arena, source, LINE_COLUMNS), "</code>");
    if (kernel->full_name)
        html_put(out, "<code>", phrase_clip(view->arena, kernel->full_name, FULL_NAME_COLUMNS),
                 "</code>");
    fputs("</details></td><td>", out);
    html_put_sms(kernel, out);
    fputs("</td>", out);
}

static bool shows_kernel(const struct row *row)
{
    return row->work && row->work->kind == WORK_KERNEL;
}

static void put_row(const struct view *view, const struct table *table, const struct row *row,
                    FILE *out)
{
    fputs("<tr>", out);
    if (shows_kernel(row))
        put_kernel_name(view, row, out);
    for (size_t column = shows_kernel(row); column < table->column_count; column++) {
        enum column_kind kind = table->columns[column].kind;
        fprintf(out, "<td%s>", kind >= COLUMN_NAME ? " class=\"name\"" : class_of(kind));
        html_put(out, "", row->cells[column] ? row->cells[column] : "", "</td>");
    }
    fputs("</tr>\n", out);
}

static void put_table(const struct view *view, struct table table, FILE *out)
{
    if (!table.row_count)
        return;
    if (table.title)
        html_put(out, "<h3>", table.title, "</h3>\n");
    fputs("<div class=\"scroll\"><table>\n<tr>", out);
    for (size_t column = 0; column < table.column_count; column++)
        fprintf(out, "<th%s>%s</th>%s", class_of(table.columns[column].kind),
                table.columns[column].title,
                !column && shows_kernel(table.rows) ? "<th>SMs reached</th>" : "");
    fputs("</tr>\n", out);
    for (size_t i = 0; i < table.row_count; i++)
        put_row(view, &table, &table.rows[i], out);
    fputs("</table></div>\n", out);
    if (table.caption)
        html_put(out, "<p class=\"soft\">", table.caption, "</p>\n");
}

static void put_overview(const struct view *view, FILE *out)
{
    struct sentences sentences = {0};
    sentences_add_warnings(&sentences, view, MAX_FINDINGS);
    sentences_add_notes(&sentences, view);
    if (!view->region_count && !sentences.count)
        return;
    fputs("<section>\n<h2>Regions</h2>\n", out);
    put_table(view, tables_regions(view, MAX_REGIONS), out);
    put_table(view, tables_growth(view, MAX_REGIONS), out);
    put_sentences(sentences, out);
    fputs("</section>\n", out);
}

static void put_region(const struct view *view, const struct region *region, FILE *out)
{
    html_put(out, "<section>\n<h2>", phrase_clip(view->arena, region->name, LINE_COLUMNS), "");
    fprintf(out, " <span class=\"soft\">%s</span></h2>\n", verdict_name(region->verdict));
    struct sentences shapes = {0};
    sentences_add_shapes(&shapes, view, region);
    put_sentences(shapes, out);
    html_put_sequence(view, region, out);
    put_table(view, tables_waits(view, region, MAX_WAITS), out);
    put_table(view, tables_kernels(view, region, MAX_KERNELS), out);
    fputs("</section>\n", out);
}

void render_html(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report);
    put_header(&view, out);
    put_culprits(&view, out);
    put_overview(&view, out);
    for (size_t i = 0; i < view.region_count && i < MAX_DETAILED; i++)
        if (view.regions[i]->work_count)
            put_region(&view, view.regions[i], out);
    fputs("<footer>gpuflight " GPUFLIGHT_VERSION "</footer>\n</body>\n</html>\n", out);
}
