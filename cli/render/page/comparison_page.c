/* The page of `gpuflight diff`: two reports side by side. */
#include "render/page/page.h"

#include "render/render.h"

enum {
    OPEN_FINDINGS = 1,
    LISTED_FINDINGS = 3,
    MAX_CHANGES = 30
};

static const char *const side_names[] = {"before", "after"};

static const char *verdict_of(const struct region *region)
{
    return region->name ? verdict_name(region->verdict) : "absent";
}

static void put_pair(const struct page *pages, size_t number, const struct region_pair *pair)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    FILE *out = pages->out;
    page_begin_region(
        &pages[after->name ? AFTER : BEFORE], number,
        arena_format(pages->view.arena, "%s before, %s after%s", verdict_of(before),
                     verdict_of(after),
                     region_pair_is_alike(pair) ? "" : "; counted with another skip or scope"));
    fputs("<div class=\"changes\">\n", out);
    page_put_table(pages, tables_changes(&pages[AFTER].view, pair, CHANGES_IN_DETAIL, MAX_CHANGES));
    fputs("</div>\n<div class=\"sides\">\n", out);
    for (int side = BEFORE; side < SIDES; side++) {
        fprintf(out, "<div><p class=\"side\">%s</p>\n", side_names[side]);
        if (pair->sides[side]->work_count) {
            page_put_flame(&pages[side], number);
            page_put_source(&pages[side], pair->sides[side]);
            page_put_history(&pages[side], pair->sides[side]);
        } else {
            fputs("<p class=\"soft\">No GPU work.</p>\n", out);
        }
        fputs("</div>\n", out);
    }
    fputs("</div>\n</section>\n", out);
}

void render_comparison_page(const struct compared_reports *compared, FILE *out)
{
    size_t shown = smaller_of(compared->pair_count, PAGE_REGIONS);
    struct page pages[SIDES];
    for (int side = BEFORE; side < SIDES; side++) {
        pages[side] = page_open(compared->reports[side], side_names[side], out);
        ARRAY_EACH (const struct region_pair, pair, compared->pairs, shown)
            pages[side].regions[pages[side].region_count++] = pair->sides[side];
    }

    struct arena *arena = pages->view.arena;
    page_begin(phrase_join(arena, compared->paths[BEFORE], " and ", compared->paths[AFTER]), out);
    fputs("<div class=\"sides\">\n", out);
    for (int side = BEFORE; side < SIDES; side++) {
        fputs("<div>\n", out);
        page_put_findings(&pages[side],
                          phrase_join(arena, side_names[side], ": ", compared->paths[side]),
                          OPEN_FINDINGS, LISTED_FINDINGS);
        fputs("</div>\n", out);
    }
    fputs("</div>\n", out);
    for (size_t i = 0; i < shown; i++)
        put_pair(pages, i, &compared->pairs[i]);
    if (shown < compared->pair_count)
        fprintf(out,
                "<p class=\"soft\">These are the %zu of %zu regions that changed most; --region "
                "chooses others.</p>\n",
                shown, compared->pair_count);
    for (int side = BEFORE; side < SIDES; side++) {
        page_put_tree(&pages[side]);
        view_close(&pages[side].view);
    }
    page_end(out);
}
