/* The verdict, and what to fix. None of it needs a script. */
#include "render/page/page.h"

#include "render/card.h"

enum {
    MAX_REASONS = 50,
    MAX_FINDINGS = 100
};

static void put_paragraphs(const char *class_name, struct lines lines, FILE *out)
{
    for (size_t i = 0; i < lines.count; i++)
        markup_put(out, "<p class=\"%s\">%s</p>\n", class_name, lines.items[i]);
}

static void put_verdict(const struct page *page, const char *title)
{
    const struct view *view = &page->view;
    const struct report *report = view->report;
    markup_put(page->out, "<header class=\"%s\">\n<p class=\"side\">%s</p>\n<h1>%s</h1>\n",
               verdict_name(report->verdict), title, phrase_verdict(view->arena, report->verdict));
    page_put_lines(page, view_headline(view, MAX_REASONS));
    put_paragraphs("", view_summary(view, false), page->out);
    markup_put(page->out, "<p class=\"soft\"><code>%s</code>",
               phrase_command(view->arena, &report->program));
    if (report->device_count && report->devices->name)
        markup_put(page->out, " on %s, %" PRIu32 " SMs", report->devices->name,
                   report->devices->sms);
    fputs("</p>\n</header>\n", page->out);
}

static void put_spot(const struct page *page, const struct spot *spot)
{
    FILE *out = page->out;
    fputs("<div class=\"path\">", out);
    ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count) {
        markup_put(out, "<div class=\"%s %s %s\"><code>", row->marked ? "marked" : "",
                   row->site ? "" : "folded", row->in_loop ? "in-loop" : "");
        /* A long place breaks between its folders. */
        const char *place = row->place;
        for (const char *slash; place && (slash = strchr(place, '/')); place = slash + 1)
            markup_put(out, "%s/<wbr/>",
                       arena_format(page->view.arena, "%.*s", (int)(slash - place), place));
        markup_put(out, "%s</code><code>%s</code></div>\n", place, row->source);
    }
    fputs("</div>\n", out);
    if (spot->what)
        markup_put(out, "<p><code class=\"work\">%s</code> <span class=\"soft\">%s</span></p>\n",
                   spot->what, spot->blocks);
}

static void put_item(const struct page *page, size_t number, bool open)
{
    FILE *out = page->out;
    const struct item *item = &page->view.ranking.items[number];
    struct card card = card_of(&page->view, item);
    fprintf(out, "<details class=\"finding %s\"%s><summary><span class=\"rank\">%zu</span> ",
            item->fails ? "fail" : "warning", open ? " open=\"open\"" : "", number + 1);
    markup_put(out, "<span><b>%s%s</b> <span class=\"soft\">", item->fails ? "" : "Warning: ",
               item->fails ? phrase_capital(page->view.arena, card.message) : card.message);
    if (card.region)
        markup_put(out, "in <code>%s</code>", card.region);
    if (card.place)
        markup_put(out, " <span class=\"at\">at <code>%s</code></span>", card.place);
    markup_put(out, "</span></span> <span class=\"cost\">%s</span></summary>\n<div>\n",
               card.saving);
    put_paragraphs("detail", card.details, out);
    ARRAY_EACH (const struct spot, spot, card.spots, card.spot_count)
        put_spot(page, spot);
    markup_put(out, "<p class=\"advice\">%s</p>\n", item->advice);
    put_paragraphs("detail", card.also, out);

    fputs("<p class=\"soft\">", out);
    int region = page_region_number(page, item->finding->region);
    if (region >= 0)
        fprintf(out, "<a href=\"#region-%d\">Call tree and source</a> ", region);
    markup_put(out, "<code>gpuflight explain %s</code></p>\n</div></details>\n",
               item->finding->code);
}

void page_put_findings(const struct page *page, const char *title, size_t open, size_t listed)
{
    const struct view *view = &page->view;
    size_t count = view->ranking.count, major = view->ranking.major_count;
    put_verdict(page, title);
    if (!count)
        return;
    listed = major > listed + 1 ? listed : major;
    fputs("<section class=\"findings\">\n", page->out);
    for (size_t i = 0; i < count && i < MAX_FINDINGS; i++) {
        if (i == listed)
            markup_put(page->out, "<details class=\"rest\"><summary>%s</summary>\n",
                       i == major ? view_minor_items(view)
                                  : arena_format(view->arena, "%zu more", count - i));
        put_item(page, i, i < open);
    }
    markup_put(page->out, "<p>%s</p>\n", view_left_out(view, count, MAX_FINDINGS));
    fputs(listed < count ? "</details>\n</section>\n" : "</section>\n", page->out);
}
