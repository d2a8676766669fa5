/* Folded stacks: "outer;inner;kernel COUNT". */
#include "policy/policy.h"
#include "render/render.h"
#include "util/escape.h"

#include <inttypes.h>

static void put_name(const char *text, FILE *out)
{
    AUTO_FREE char *name = must_strdup(text);
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ',';
    escape_terminal(out, name);
}

static void put_frame(const struct frame *frame, FILE *out)
{
    static const char *const words[] = {
        [FRAME_LOOP] = "loop", [FRAME_BACKWARD] = "(backward)", [FRAME_CUT] = "(cut)"};
    if (frame->traits & LOOP_GUESSED)
        return;
    const char *what = words[frame->kind] ? words[frame->kind] : frame->function;
    AUTO_FREE char *place = site_place(frame->site);
    AUTO_FREE char *both = what && place ? must_format("%s (%s)", what, place) : NULL;
    put_name(both ? both : what ? what : place ? place : "(unknown)", out);
    fputc(';', out);
}

static void put_line(const struct stack *stack, const struct work *work, uint64_t count, FILE *out)
{
    AUTO_FREE const struct stack **nodes = stack_nodes(stack);
    for (const struct stack **node = nodes; *node; node++)
        put_frame((*node)->frame, out);
    if (!stack && work->site)
        put_frame(&(struct frame){.site = work->site}, out);
    put_name(work_label(work), out);
    fprintf(out, " %" PRIu64 "\n", count);
}

static void put_region(const struct report *report, const struct region *region, FILE *out)
{
    AUTO_FREE uint64_t *on_paths = must_calloc(region->work_count, sizeof *on_paths);
    for (size_t i = 0; i < region->path_count; i++) {
        const struct path *path = &region->paths[i];
        put_line(stack_numbered(&report->places, path->stack), &region->work[path->work],
                 path->count, out);
        on_paths[path->work] += path->count;
    }
    /* A graph's nodes, and work whose stack was not kept, have their line at most. */
    for (size_t i = 0; i < region->work_count; i++)
        if (region->work[i].count > on_paths[i])
            put_line(NULL, &region->work[i], region->work[i].count - on_paths[i], out);
}

void render_folded(const struct report *report, FILE *out)
{
    /* The whole program holds every region once; regions can hold each other. */
    bool selected = report->policy && report->policy->selector_count, whole = false;
    for (size_t i = 0; i < report->region_count; i++)
        whole |= !selected && region_is_program(&report->regions[i]) && report->regions[i].visits;
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (whole ? region_is_program(region) : region->verdict != VERDICT_NOT_JUDGED)
            put_region(report, region, out);
    }
}
