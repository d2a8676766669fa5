/* The verdict, and what to fix. None of it needs a script. */
#include "render/page/page.h"

#include "render/card.h"
#include "util/memory.h"
#include "words/phrases.h"

enum {
    MAX_REASONS = 50,
    MAX_FINDINGS = 100
};

void page_put_verdict(const struct page *page, const char *title)
{
    const struct view *view = &page->view;
    fprintf(page->out, "<header class=\"%s\">\n", verdict_name(view->report->verdict));
    if (title)
        html_put(page->out, "<p class=\"side\">", title, "</p>\n");
    fprintf(page->out, "<h1>%s</h1>\n", phrase_verdict(view->arena, view->report->verdict));
    page_put_lines(page, view_headline(view, MAX_REASONS));
    struct lines summary = view_summary(view, false);
    for (size_t i = 0; i < summary.count; i++)
        html_put(page->out, "<p>", summary.items[i], "</p>\n");
    page_put_program(page);
    fputs("</header>\n", page->out);
}

/* A long one breaks between its folders. */
static void put_place(const char *place, FILE *out)
{
    fputs("<code>", out);
    for (const char *slash; (slash = strchr(place, '/')); place = slash + 1) {
        AUTO_FREE char *folder = must_format("%.*s", (int)(slash - place), place);
        html_put(out, "", folder, "/<wbr/>");
    }
    html_put(out, "", place, "</code>");
}

static void put_spot(const struct spot *spot, FILE *out)
{
    ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count) {
        fprintf(out, "%s<div class=\"%s%s\">", row > spot->rows ? "" : "<div class=\"path\">\n",
                row->marked ? "marked"
                : row->site ? ""
                            : "folded",
                row->in_loop ? " in-loop" : "");
        put_place(row->place ? row->place : "", out);
        html_put(out, "<code>", row->source, "</code></div>\n");
    }
    fputs(spot->row_count ? "</div>\n" : "", out);
    if (!spot->what)
        return;
    html_put(out, "<p><code class=\"work\">", spot->what, "</code> ");
    html_put(out, "<span class=\"soft\">", spot->blocks, "</span></p>\n");
}

static void put_details(struct lines lines, FILE *out)
{
    for (size_t i = 0; i < lines.count; i++)
        html_put(out, "<p class=\"detail\">", lines.items[i], "</p>\n");
}

static void put_item(const struct page *page, const struct item *item, size_t number, bool open)
{
    FILE *out = page->out;
    struct card card = card_of(&page->view, item);
    fprintf(out, "<details class=\"finding %s\"%s><summary><span class=\"rank\">%zu</span> <span>",
            item->fails ? "fail" : "warning", open ? " open=\"open\"" : "", number);
    html_put(out, item->fails ? "<b>" : "<b>Warning: ",
             item->fails ? phrase_capital(page->view.arena, card.message) : card.message,
             "</b> <span class=\"soft\">");
    escape_between(out, escape_markup, "in <code>", card.region, "</code>");
    escape_between(out, escape_markup, " <span class=\"at\">at <code>", card.place,
                   "</code></span>");
    html_put(out, "</span></span> <span class=\"cost\">", card.saving,
             "</span></summary>\n<div>\n");
    put_details(card.details, out);
    ARRAY_EACH (const struct spot, spot, card.spots, card.spot_count)
        put_spot(spot, out);
    escape_between(out, escape_markup, "<p class=\"advice\">", item->advice, "</p>\n");
    put_details(card.also, out);

    fputs("<p class=\"soft\">", out);
    int region = page_region_number(page, item->finding->region);
    if (region >= 0)
        fprintf(out, "<a href=\"#region-%d\">Call tree and source</a> ", region);
    html_put(out, "<code>gpuflight explain ", item->finding->code,
             "</code></p>\n</div></details>\n");
}

void page_put_findings(const struct page *page, size_t open, size_t listed)
{
    const struct ranking *ranking = &page->view.ranking;
    if (!ranking->count)
        return;
    size_t major = ranking->major_count;
    listed = major > listed + 1 ? listed : major;
    fputs("<section class=\"findings\">\n", page->out);
    for (size_t i = 0; i < ranking->count && i < MAX_FINDINGS; i++) {
        if (i == listed)
            html_put(page->out, "<details class=\"rest\"><summary>",
                     i == major ? view_minor_items(&page->view)
                                : phrase_format(page->view.arena, "%zu more", ranking->count - i),
                     "</summary>\n");
        put_item(page, &ranking->items[i], i + 1, i < open);
    }
    escape_between(page->out, escape_markup, "<p>",
                   view_left_out(&page->view, ranking->count, MAX_FINDINGS), "</p>\n");
    fputs(listed < ranking->count ? "</details>\n</section>\n" : "</section>\n", page->out);
}
