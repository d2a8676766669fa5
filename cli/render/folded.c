/* Folded stacks: "outer;inner;kernel COUNT". */
#include "findings/amounts.h"
#include "policy/policy.h"
#include "render/render.h"
#include "util/array.h"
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

static void put_region(const struct report *report, const struct region *region, FILE *out)
{
    size_t count;
    AUTO_FREE struct amount *paths = amounts_by_path(region, &count);
    ARRAY_EACH (const struct amount, path, paths, count) {
        const struct work *work = path->work;
        AUTO_FREE const struct stack **nodes =
            stack_nodes(stack_numbered(&report->places, path->stack));
        for (const struct stack **node = nodes; *node; node++)
            put_frame((*node)->frame, out);
        if (!path->stack && work->site)
            put_frame(&(struct frame){.site = work->site}, out);
        put_name(work_label(work), out);
        fprintf(out, " %" PRIu64 "\n", path->count);
    }
}

void render_folded(const struct report *report, FILE *out)
{
    /* The whole program holds every region once; regions can hold each other. */
    bool selected = report->policy && report->policy->selector_count, whole = false;
    for (size_t i = 0; i < report->region_count; i++)
        whole |= !selected && region_is_program(&report->regions[i]) && report->regions[i].visits;
    ARRAY_EACH (const struct region, region, report->regions, report->region_count)
        if (whole ? region_is_program(region) : region->verdict != VERDICT_NOT_JUDGED)
            put_region(report, region, out);
}
