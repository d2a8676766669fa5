/* The pictures of the HTML page, as inline SVG that stretches to the page's width. */
#include "render/page/page.h"

#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LANES = 14,
    /* Single steps stay apart at this many, even on a phone. */
    CLOSE_UP_STEPS = 60,
    MAX_STEPS = 4096,
    SM_ROWS = 4,
    MAX_SMS = 1024
};

/* Work of one name. The last lane takes all that has none of its own. */
struct lanes {
    const struct work *work[MAX_LANES];
    const char *labels[MAX_LANES];
    size_t count;
    uint8_t of_step[MAX_STEPS];
};

/* Lanes go to the most frequent work among the steps, in order of first appearance. */
static void assign_lanes(const struct view *view, const struct region *region, size_t steps,
                         struct lanes *lanes)
{
    const uint32_t *sequence = region->loop.sequence;
    AUTO_FREE bool *occurs = must_calloc(region->work_count, sizeof *occurs);
    for (size_t step = 0; step < steps; step++)
        occurs[sequence[step]] = true;

    lanes->count = 0;
    AUTO_FREE uint8_t *lane_of = must_calloc(region->work_count, sizeof *lane_of);
    for (size_t i = 0; i < region->work_count; i++) {
        if (!occurs[i])
            continue;
        const char *label = phrase_work(view->arena, &region->work[i]);
        size_t lane = 0;
        while (lane < lanes->count && lane < MAX_LANES - 1 &&
               strcmp(lanes->labels[lane], label) != 0)
            lane++;
        if (lane == lanes->count) {
            bool own = lanes->count++ < MAX_LANES - 1;
            lanes->work[lane] = own ? &region->work[i] : NULL;
            lanes->labels[lane] = own ? label : "all others";
        }
        lane_of[i] = (uint8_t)lane;
    }
    for (size_t step = 0; step < steps; step++)
        lanes->of_step[step] = lane_of[sequence[step]];
}

static const char *colour_of(const struct work *work)
{
    if (!work)
        return "other";
    if (work_waits(work))
        return "wait";
    return work->kind == WORK_COPY || work->kind == WORK_MEMSET ? "copy" : "kernel";
}

static void put_lane(const struct lanes *lanes, size_t lane, size_t steps, FILE *out)
{
    html_put(out, "<span class=\"name\">", lanes->labels[lane], "</span>");
    fprintf(out, "<svg viewBox=\"0 0 %zu 1\" preserveAspectRatio=\"none\"><path class=\"%s\" d=\"",
            steps, colour_of(lanes->work[lane]));
    const char *mark = steps > CLOSE_UP_STEPS ? "h1v1h-1z" : "h.85v1h-.85z";
    for (size_t step = 0; step < steps; step++)
        if (lanes->of_step[step] == lane)
            fprintf(out, "M%zu 0%s", step, mark);
    fputs("\"/></svg>\n", out);
}

static void put_lanes(const struct view *view, const struct region *region, size_t steps, FILE *out)
{
    struct lanes lanes;
    assign_lanes(view, region, steps, &lanes);
    fputs("<div class=\"lanes\" role=\"img\" aria-label=\"The order of work, a lane for each "
          "kind\">\n",
          out);
    bool drawn[MAX_LANES] = {false};
    for (size_t step = 0; step < steps; step++) {
        size_t lane = lanes.of_step[step];
        if (!drawn[lane] && lanes.work[lane])
            put_lane(&lanes, lane, steps, out);
        drawn[lane] = true;
    }
    if (drawn[MAX_LANES - 1])
        put_lane(&lanes, MAX_LANES - 1, steps, out);
    fprintf(out, "<span></span><div class=\"axis\"><span>1</span><span>%zu</span></div></div>\n",
            steps);
}

void html_put_sequence(const struct view *view, const struct region *region, FILE *out)
{
    size_t length = region->loop.sequence_length;
    size_t steps = length < MAX_STEPS ? length : MAX_STEPS;
    if (steps < 2)
        return;
    fprintf(out,
            "<h3>Order of work</h3>\n<p class=\"soft\">%s %zu calls of the %svisit, left to "
            "right. A loop shows as a repeating pattern.</p>\n",
            region->loop.sequence_cut || steps < length ? "The first" : "All", steps,
            region->visits > 1 ? "worst " : "");
    put_lanes(view, region, steps, out);
    if (steps > 2 * (size_t)CLOSE_UP_STEPS && loop_is_loop(&region->loop)) {
        fprintf(out, "<p class=\"soft\">The first %d, close up.</p>\n", CLOSE_UP_STEPS);
        put_lanes(view, region, CLOSE_UP_STEPS, out);
    }
}

/* The first `count` cells, column by column. */
static void put_cells(const char *class_name, uint64_t count, FILE *out)
{
    fprintf(out,
            "<path class=\"%s\" d=\"M0 0h%" PRIu64 "v%dH0zM%" PRIu64 " 0h1v%" PRIu64 "h-1z\"/>",
            class_name, count / SM_ROWS, SM_ROWS, count / SM_ROWS, count % SM_ROWS);
}

void html_put_sms(const struct work *kernel, FILE *out)
{
    uint32_t sms = kernel->geometry.sms, columns = (sms + SM_ROWS - 1) / SM_ROWS;
    if (!sms || sms > MAX_SMS || !kernel->size_max)
        return;
    uint64_t reached = kernel->size_min < sms ? kernel->size_min : sms;
    fprintf(out,
            "<svg class=\"sms\" role=\"img\" viewBox=\"0 0 %" PRIu32 " %d\" "
            "preserveAspectRatio=\"none\"><title>Its smallest launch reaches %" PRIu64
            " of %" PRIu32 " SMs</title>",
            columns, SM_ROWS, reached, sms);
    put_cells("idle", sms, out);
    put_cells(work_leaves_sms_idle(kernel) ? "wait" : "kernel", reached, out);
    fputs("<path class=\"grid\" d=\"", out);
    for (uint32_t column = 1; column < columns; column++)
        fprintf(out, "M%" PRIu32 " 0v%d", column, SM_ROWS);
    for (int row = 1; row < SM_ROWS; row++)
        fprintf(out, "M0 %dh%" PRIu32, row, columns);
    fputs("\"/></svg>", out);
}
