/* The small pictures of the HTML page, as inline SVG. */
#include "render/page/page.h"

#include "util/memory.h"

enum {
    MAX_LANES = 14, /* the last takes all work that has none of its own */
    /* Single steps stay apart at this many, even on a phone. */
    CLOSE_UP_STEPS = 60,
    MAX_STEPS = 4096,
    SM_ROWS = 4,
    MAX_SMS = 1024
};

static const char *colour_of(const struct work *work)
{
    if (work_waits(work))
        return "wait";
    return work->kind == WORK_COPY || work->kind == WORK_MEMSET ? "copy" : "kernel";
}

/* For each of the region's work among the steps, its lane from 1 on. The most frequent names get
 * one each. */
static size_t *assign_lanes(const struct view *view, const struct region *region, size_t steps)
{
    size_t *lanes = arena_alloc(view->arena, region->work_count, sizeof *lanes);
    AUTO_INDEX struct index names = {0};
    for (size_t step = 0; step < steps; step++)
        lanes[region->loop.sequence[step]] = 1;
    for (size_t i = 0; i < region->work_count; i++)
        if (lanes[i])
            lanes[i] = smaller_of(
                1 + index_add_text(&names, phrase_work(view->arena, &region->work[i])), MAX_LANES);
    return lanes;
}

/* In order of first appearance. */
static void put_lanes(const struct page *page, const struct region *region, size_t steps)
{
    FILE *out = page->out;
    const uint32_t *sequence = region->loop.sequence;
    const size_t *lanes = assign_lanes(&page->view, region, steps);
    const char *mark = steps > CLOSE_UP_STEPS ? "h1v1h-1z" : "h.85v1h-.85z";
    bool drawn[MAX_LANES + 1] = {false};
    fputs("<div class=\"lanes\" role=\"img\" aria-label=\"The order of work\">\n", out);
    for (size_t first = 0; first < steps; first++) {
        const struct work *work = &region->work[sequence[first]];
        size_t lane = lanes[sequence[first]];
        if (drawn[lane])
            continue;
        drawn[lane] = true;
        markup_put(out,
                   "<span class=\"name\">%s</span><svg viewBox=\"0 0 %zu 1\" "
                   "preserveAspectRatio=\"none\"><path class=\"%s\" d=\"",
                   lane < MAX_LANES ? phrase_work(page->view.arena, work) : "all others", steps,
                   lane < MAX_LANES ? colour_of(work) : "other");
        for (size_t step = first; step < steps; step++)
            if (lanes[sequence[step]] == lane)
                fprintf(out, "M%zu 0%s", step, mark);
        fputs("\"/></svg>\n", out);
    }
    fprintf(out, "<div class=\"axis\"><span>1</span><span>%zu</span></div></div>\n", steps);
}

void page_put_sequence(const struct page *page, const struct region *region)
{
    size_t length = region->loop.sequence_length, steps = smaller_of(length, MAX_STEPS);
    if (steps < 2)
        return;
    fprintf(page->out,
            "<h3>Order of work</h3>\n<p class=\"soft\">%s %zu calls of the %svisit, left to "
            "right. A loop shows as a repeating pattern.</p>\n",
            region->loop.sequence_cut || steps < length ? "The first" : "All", steps,
            region->visits > 1 ? "worst " : "");
    put_lanes(page, region, steps);
    if (steps > 2 * (size_t)CLOSE_UP_STEPS && loop_is_loop(&region->loop)) {
        fprintf(page->out, "<p class=\"soft\">The first %d, close up.</p>\n", CLOSE_UP_STEPS);
        put_lanes(page, region, CLOSE_UP_STEPS);
    }
}

/* The first `count` cells, column by column. Each column is a dashed line. */
static void put_cells(const char *class_name, uint64_t count, FILE *out)
{
    fprintf(out, "<path class=\"%s\" d=\"", class_name);
    for (uint64_t first = 0; first < count; first += SM_ROWS)
        fprintf(out, "M%" PRIu64 ".5 0v%" PRIu64, first / SM_ROWS,
                smaller_of(count - first, SM_ROWS));
    fputs("\"/>", out);
}

void page_put_sms(const struct work *kernel, FILE *out)
{
    uint64_t sms = kernel->geometry.sms, reached = smaller_of(kernel->size_min, sms);
    if (!sms || sms > MAX_SMS || !kernel->size_max)
        return;
    fprintf(out,
            "<svg class=\"sms\" role=\"img\" viewBox=\"0 0 %" PRIu64 " %d\" "
            "preserveAspectRatio=\"none\"><title>Its smallest launch reaches %" PRIu64
            " of %" PRIu64 " SMs</title>",
            (sms + SM_ROWS - 1) / SM_ROWS, SM_ROWS, reached, sms);
    put_cells("idle", sms, out);
    put_cells(work_leaves_sms_idle(kernel) ? "few" : "many", reached, out);
    fputs("</svg>", out);
}

void page_put_bars(const struct change *change, FILE *out)
{
    fputs("<svg viewBox=\"0 0 100 9\" preserveAspectRatio=\"none\">", out);
    for (int side = BEFORE; side < SIDES; side++) {
        double share = (double)change->amounts[side] / (double)change->scale;
        fprintf(out, "<rect y=\"%d\" width=\"%.1f\" height=\"4\"/>", 5 * side,
                change->amounts[side] ? 1 + 99 * share : 0);
    }
    fputs("</svg>", out);
}
