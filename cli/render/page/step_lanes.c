/* One step as two lanes: what the host did, and when the GPU worked. */
#include "render/page/page.h"

#include "words/idle_causes.h"
#include "words/phrases.h"

enum {
    /* An idle stretch is listed if it is one part in this of the step. */
    LISTED_FROM = 50,
    MOST_LISTED = 9,
    LABELLED_FROM_PERCENT = 8
};

/* A picture of its own, which cuts off a label that does not fit. Gives its width in percent. */
static double open_slice(const struct named_slices *slices, const struct named_slice *slice,
                         const char *title, FILE *out)
{
    double percent = 100 / (double)larger_of(slices->length_ns, 1);
    fprintf(out, "<svg x=\"%.2f%%\" width=\"%.2f%%\">", percent * (double)slice->start_ns,
            percent * (double)slice->length_ns);
    markup_put(out, "<title>%s</title>", title);
    return percent * (double)slice->length_ns;
}

static void put_host(const struct page *page, const struct named_slices *slices)
{
    struct arena *arena = page->view.arena;
    FILE *out = page->out;
    fputs("<span>Host</span><svg class=\"lane\">", out);
    ARRAY_EACH (const struct named_slice, slice, slices->items, slices->count) {
        const char *title =
            arena_format(arena, "%s: %s", slice->label, phrase_duration(arena, slice->length_ns));
        double width = open_slice(slices, slice, title, out);
        fprintf(out, "<rect class=\"%s\" width=\"100%%\" height=\"100%%\"/>",
                idle_causes[slice->cause].colour);
        if (width >= LABELLED_FROM_PERCENT)
            markup_put(out, "<text x=\"4\" y=\"17\">%s</text>", slice->label);
        fputs("</svg>", out);
    }
    fputs("</svg>\n", out);
}

static bool is_listed(const struct named_slices *slices, const struct named_slice *slice)
{
    size_t longer = 0;
    ARRAY_EACH (const struct named_slice, other, slices->items, slices->count)
        longer +=
            other->idle_ns > slice->idle_ns || (other->idle_ns == slice->idle_ns && other < slice);
    return slice->idle_ns >= slices->length_ns / LISTED_FROM && longer < MOST_LISTED;
}

static void put_gpu(const struct page *page, const struct named_slices *slices)
{
    struct arena *arena = page->view.arena;
    FILE *out = page->out;
    int number = 0;
    fputs("<span>GPU</span><svg class=\"lane gpu\">", out);
    ARRAY_EACH (const struct named_slice, slice, slices->items, slices->count) {
        open_slice(slices, slice,
                   arena_format(arena, "idle for %s of %s: %s",
                                phrase_duration(arena, slice->idle_ns),
                                phrase_duration(arena, slice->length_ns), slice->label),
                   out);
        double idle = 100 * (double)slice->idle_ns / (double)larger_of(slice->length_ns, 1);
        fprintf(out, "<rect class=\"kernel\" y=\"%.1f%%\" width=\"%.1f%%\" height=\"100%%\"/>",
                slice->is_mixed ? idle : 0, slice->is_mixed ? 100 : 100 - idle);
        if (is_listed(slices, slice))
            fprintf(out, "<text x=\"%.1f%%\" y=\"13\">%d</text>",
                    slice->is_mixed ? 50 : 100 - idle / 2, ++number);
        fputs("</svg>", out);
    }
    fputs("</svg>\n", out);
}

void page_put_step_lanes(const struct page *page, const struct region *region)
{
    const struct view *view = &page->view;
    const struct gpu_timing *timing = timing_of_steps(view->report, region);
    struct named_slices slices = slices_name(view->arena, &view->report->places, timing);
    if (!slices.count)
        return;
    FILE *out = page->out;
    fprintf(out,
            "<h3>Host and GPU in one %s</h3>\n<p class=\"soft\">The GPU is busy where its lane is "
            "filled. A low bar stands for small kernels with gaps between them.</p>\n"
            "<div class=\"lanes step\">\n",
            timing == &region->timing ? "visit" : "step");
    put_host(page, &slices);
    put_gpu(page, &slices);
    markup_put(out, "<div class=\"axis\"><span>0</span><span>%s</span></div></div>\n",
               phrase_duration(view->arena, slices.length_ns));
    fputs("<ol class=\"idle\">\n", out);
    ARRAY_EACH (const struct named_slice, slice, slices.items, slices.count) {
        if (!is_listed(&slices, slice))
            continue;
        markup_put(out, "<li>Idle for %s: ", phrase_duration(view->arena, slice->idle_ns));
        markup_put(out, "%s", slice->label);
        if (slice->site && phrase_source(slice->site))
            markup_put(out, " <code>%s</code>", phrase_source(slice->site));
        fputs("</li>\n", out);
    }
    fputs("</ol>\n", out);
}
