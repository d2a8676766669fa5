/* The verdict, and what to fix. None of it needs a script. */
#include "render/page/page.h"

#include "render/short_path.h"
#include "util/array.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <libiberty/safe-ctype.h>

enum {
    MAX_SENTENCES = 50,
    MAX_FINDINGS = 100
};

void page_put_verdict(const struct page *page, const char *title)
{
    const struct view *view = &page->view;
    fprintf(page->out, "<header class=\"%s\">\n", verdict_name(view->report->verdict));
    if (title)
        html_put(page->out, "<p class=\"side\">", title, "</p>\n");
    fprintf(page->out, "<h1>%s</h1>\n", view_verdict(view));
    page_put_sentences(page, sentences_of_headline(view, &page->items, MAX_SENTENCES));
    const char *steps = sentence_of_steps(view);
    if (steps)
        html_put(page->out, "<p>", steps, "</p>\n");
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

static void put_path(const struct page *page, struct short_path path)
{
    FILE *out = page->out;
    ARRAY_EACH (const struct path_row, row, path.rows, path.count) {
        fprintf(out, "<div class=\"%s%s\">",
                row->marked ? "marked"
                : row->site ? ""
                            : "folded",
                row->in_loop ? " in-loop" : "");
        put_place(row->place ? row->place : "", out);
        html_put(out, "<code>", row->source, "</code></div>\n");
    }
}

static void put_culprit(const struct page *page, const struct item *item,
                        const struct culprit *culprit)
{
    FILE *out = page->out;
    struct short_path path = short_path_of(&page->view, item, culprit);
    if (path.count) {
        fputs("<div class=\"path\">\n", out);
        put_path(page, path);
        fputs("</div>\n", out);
    }
    if (!culprit || !*culprit->what)
        return;
    html_put(out, "<p><code class=\"work\">", culprit->what, "</code> ");
    html_put(out, "<span class=\"soft\">", culprit->blocks, "</span></p>\n");
}

static void put_title(const struct page *page, const struct item *item, size_t number)
{
    const struct view *view = &page->view;
    FILE *out = page->out;
    const char *message = item_message(view, item);
    if (*message && !item->warning)
        message = phrase_format(view->arena, "%c%s", TOUPPER(*message), message + 1);
    fprintf(out, "<summary><span class=\"rank\">%zu</span> <span><b>%s", number,
            item->warning ? "Warning: " : "");
    html_put(out, "", message, "</b> <span class=\"soft\">");
    struct short_path path = short_path_of(view, item, item->culprit_count ? item->culprits : NULL);
    if (item->finding->region)
        html_put(out, "in <code>",
                 phrase_clip(view->arena, item->finding->region, PAGE_NAME_COLUMNS), "</code>");
    if (path.users_line)
        html_put(out, " <span class=\"at\">at <code>",
                 phrase_site(view->arena, path.users_line, view->folder), "</code></span>");
    html_put(out, "</span></span> <span class=\"cost\">", item_cost(view, item),
             "</span></summary>\n");
}

static void put_item(const struct page *page, const struct item *item, size_t number, bool open)
{
    const struct view *view = &page->view;
    FILE *out = page->out;
    fprintf(out, "<details class=\"finding %s\"%s>", item->warning ? "warning" : "fail",
            open ? " open=\"open\"" : "");
    put_title(page, item, number);
    fputs("<div>\n", out);
    struct lines details = item_details(view, item);
    for (size_t i = 0; i < details.count; i++)
        html_put(out, "<p class=\"detail\">", details.items[i], "</p>\n");

    const char *advice = NULL;
    for (size_t i = 0; i < item->culprit_count; i++) {
        put_culprit(page, item, &item->culprits[i]);
        advice = advice ? advice : item->culprits[i].advice;
    }
    if (!item->culprit_count)
        put_culprit(page, item, NULL);
    if (advice)
        html_put(out, "<p class=\"advice\">", advice, "</p>\n");

    fputs("<p class=\"soft\">", out);
    int region = page_region_number(page, item->finding->region);
    if (region >= 0)
        fprintf(out, "<a href=\"#region-%d\">Call tree and source</a> ", region);
    html_put(out, "<code>gpuflight explain ", item->finding->code,
             "</code></p>\n</div></details>\n");
}

void page_put_findings(const struct page *page, size_t open, size_t listed)
{
    const struct items *items = &page->items;
    if (!items->count)
        return;
    fputs("<section class=\"findings\">\n", page->out);
    bool costed = false;
    bool folds = items->count > listed + 1;
    for (size_t i = 0; i < items->count && i < MAX_FINDINGS; i++) {
        if (folds && i == listed)
            fprintf(page->out, "<details class=\"rest\"><summary>%zu more</summary>\n",
                    items->count - listed);
        put_item(page, &items->items[i], i + 1, i < open);
        costed |= items->items[i].total_ns > 0;
    }
    if (items->count > MAX_FINDINGS)
        html_put(page->out, "<p>", view_left_out(&page->view, items->count, MAX_FINDINGS),
                 "</p>\n");
    if (folds)
        fputs("</details>\n", page->out);
    if (costed)
        fputs("<p class=\"soft\">A time is the most that the fix can save.</p>\n", page->out);
    fputs("</section>\n", page->out);
}
