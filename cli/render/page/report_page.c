/* The page of one report. */
#include "render/page/page.h"

#include "render/render.h"

enum {
    OPEN_FINDINGS = 3,
    LISTED_FINDINGS = 6,
    MAX_REGIONS = 200,
    MAX_WAITS = 30,
    MAX_KERNELS = 100
};

static void put_overview(const struct page *page)
{
    const struct view *view = &page->view;
    struct lines notes = {0};
    view_add_notes(view, &notes);
    if (!view->ranking.region_count && !notes.count)
        return;
    fputs("<section>\n<h2>All regions</h2>\n", page->out);
    page_put_table(page, tables_regions(view, MAX_REGIONS));
    page_put_table(page, tables_growth(view, MAX_REGIONS));
    page_put_lines(page, notes);
    fputs("</section>\n", page->out);
}

static void put_region(const struct page *page, size_t number)
{
    const struct view *view = &page->view;
    const struct region *region = page->regions[number];
    page_begin_region(page, number,
                      arena_format(view->arena, "%s, %s", verdict_name(region->verdict),
                                   phrase_amount(view->arena, region->visits, "visit", "visits")));
    page_put_step_lanes(page, region);
    page_put_flame(page, number);
    page_put_source(page, region);
    page_put_history(page, region);
    page_put_sequence(page, region);

    fputs("<details class=\"more\"><summary>Each wait and kernel</summary>\n", page->out);
    page_put_lines(page, view_shapes(view, region));
    page_put_table(page, tables_waits(view, region, MAX_WAITS));
    page_put_table(page, tables_kernels(view, region, MAX_KERNELS));
    fputs("</details>\n</section>\n", page->out);
}

static void show_region(struct page *page, const struct region *region)
{
    if (region && region->work_count && page->region_count < PAGE_REGIONS &&
        page_region_number(page, region->name) < 0)
        page->regions[page->region_count++] = region;
}

void render_html(const struct report *report, FILE *out)
{
    struct page page = page_open(report, "run", out);
    const struct view *view = &page.view;
    for (size_t i = 0; i < view->ranking.count && view->ranking.items[i].fails; i++)
        show_region(&page, view->ranking.items[i].region);
    for (size_t i = 0; i < view->ranking.region_count; i++)
        show_region(&page, view->ranking.regions[i]);

    page_begin(phrase_join(view->arena, phrase_verdict(view->arena, report->verdict), ": ",
                           phrase_command(view->arena, &report->program)),
               out);
    page_put_findings(&page, NULL, OPEN_FINDINGS, LISTED_FINDINGS);
    /* The findings are as short as on the terminal; lower down there is room for everything. */
    page.view.verbose = true;
    for (size_t i = 0; i < page.region_count; i++)
        put_region(&page, i);
    put_overview(&page);
    page_put_tree(&page);
    page_end(out);
    view_close(&page.view);
}
