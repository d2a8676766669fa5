/* Wherever a finding advises a CUDA graph, adds what in that work would prevent its capture: waits,
 * copies of pageable memory, allocations, and launches that differ from step to step. */
#include "rules/rule.h"
#include "util/array.h"
#include "words/phrases.h"

enum obstacle {
    OBSTACLE_WAIT,
    OBSTACLE_PAGEABLE,
    OBSTACLE_MEMORY,
    OBSTACLE_BUILD,
    OBSTACLE_SIZE,
    OBSTACLE_ARGUMENTS,
    OBSTACLE_SOME_STEPS,
    OBSTACLE_NONE
};

enum {
    MOST_LINES = 3, /* of each obstacle */
    /* A wait in fewer turns than one in this many, as for a checkpoint, can stay outside. */
    RAREST = 20
};

static const char *const obstacle_words[OBSTACLE_NONE] = {"a wait for the GPU",
                                                          "a copy of pageable memory",
                                                          "an allocation or a free",
                                                          "a compile or a load",
                                                          "a launch whose size changes",
                                                          "a launch whose arguments change",
                                                          "a launch that only some steps make"};

/* The work that would be captured. */
struct captured {
    const struct region *region;
    const struct stack *loop; /* or NULL for all of a visit */
    uint64_t turns;
    bool is_step; /* each turn would be a replay; else one graph may hold them all */
    bool turns_differ;
    const struct step_loop *steps; /* if those are its turns: the paths then hold warm-up too */
};

static struct captured scope_of(const struct report *report, const struct region *region,
                                const struct culprit *culprit)
{
    const struct step_loop *steps = &report->steps;
    const struct stack *node = stack_numbered(&report->places, culprit->stack);
    if (node && node->frame->kind == FRAME_LOOP && culprit->stack != steps->stack) {
        ARRAY_EACH (const struct source_loop, loop, region->loops, region->loop_count)
            if (loop->stack == culprit->stack)
                return (struct captured){region, node, .turns = loop->all_turns * region->visits};
    }
    if (region_is_program(region) && steps->stack)
        return (struct captured){region,
                                 stack_numbered(&report->places, steps->stack),
                                 steps->count - steps->warm_up,
                                 true,
                                 steps->kind_count > 1,
                                 steps};
    region = region->steady ? region->steady : region;
    return (struct captured){region, NULL, region->visits, true,
                             .turns_differ =
                                 region->min.of[COUNT_LAUNCHES] < region->max.of[COUNT_LAUNCHES]};
}

/* A first step that tunes or loads can do more of that than there are steps. */
static bool is_only_warm_up(const struct step_loop *steps, const struct work *work)
{
    if (work_is_upkeep(work))
        return !work->each_step_of;
    ARRAY_EACH (const struct kind_of_step, kind, steps->kinds, steps->kind_count)
        if (kind->counts.of[work->pageable ? COUNT_STALLS : COUNT_SYNCS])
            return false;
    return work->pageable || work_counts_as(work, COUNT_SYNCS);
}

static enum obstacle obstacle_of(const struct captured *scope, const struct path *path)
{
    const struct work *work = &scope->region->work[path->work];
    uint64_t turns = scope->turns;
    /* What came once among many turns is set-up, which a warm-up gets out of the way. */
    if (work->in_graph || path->count < turns / RAREST || (path->count == 1 && turns > 1))
        return OBSTACLE_NONE;
    if (scope->steps && is_only_warm_up(scope->steps, work))
        return OBSTACLE_NONE;
    if (work_is_upkeep(work))
        return path->count < turns - turns / 10 ? OBSTACLE_NONE
               : work->kind == WORK_BUILD       ? OBSTACLE_BUILD
                                                : OBSTACLE_MEMORY;
    if (work_counts_as(work, COUNT_SYNCS))
        return OBSTACLE_WAIT;
    if (work->pageable)
        return OBSTACLE_PAGEABLE;
    if (!scope->is_step)
        return OBSTACLE_NONE;
    /* The turns of an inner loop may differ, and yet be the same in each step. */
    bool once_a_step = path->count / 2 < turns;
    if ((work->rises > turns / 2 && !work->falls) ||
        (work->count / 2 < turns && work->rises + work->falls > turns / 4 + 1))
        return OBSTACLE_SIZE;
    if (once_a_step && path->arguments_change)
        return OBSTACLE_ARGUMENTS;
    return scope->turns_differ && path->count < turns ? OBSTACLE_SOME_STEPS : OBSTACLE_NONE;
}

/* "a wait for the GPU at train.py:7, train.py:9", or NULL. */
static const char *list_lines(struct report *report, const struct captured *scope,
                              enum obstacle obstacle)
{
    const char *list = NULL;
    AUTO_INDEX struct index sites = {0};
    ARRAY_EACH (const struct path, path, scope->region->paths, scope->region->path_count) {
        if (obstacle_of(scope, path) != obstacle ||
            !stack_lies_beneath(stack_numbered(&report->places, path->stack), scope->loop))
            continue;
        const struct site *site = scope->region->work[path->work].site;
        size_t known = sites.count;
        if (index_add_number(&sites, (uintptr_t)site) == known && known < MOST_LINES && site)
            list = phrase_join(report->memory, list, ", ", phrase_place(report->memory, site));
    }
    if (list && sites.count > MOST_LINES)
        list = report_format(report, "%s and %zu more", list, sites.count - MOST_LINES);
    return list ? report_format(report, "%s at %s", obstacle_words[obstacle], list) : NULL;
}

static void add_obstacles(struct report *report, const struct region *region,
                          struct culprit *culprit)
{
    const struct captured scope = scope_of(report, region, culprit);
    const char *list = NULL;
    for (int obstacle = 0; obstacle < OBSTACLE_NONE; obstacle++) {
        const char *lines = list_lines(report, &scope, (enum obstacle)obstacle);
        list = lines ? phrase_join(report->memory, list, "; ", lines) : list;
    }
    culprit->advice =
        list ? report_format(report, "%s In the way of a capture: %s.", culprit->advice, list)
             : report_format(report, "%s Nothing that would prevent a capture was seen.",
                             culprit->advice);
}

/* It goes by the advice's own words, so that no rule can advise a graph and leave this out. */
static void complete_advice(struct report *report, const struct region *region,
                            const struct findings *list)
{
    for (size_t i = list->count; i-- > 0;) {
        const struct finding *finding = &list->items[i];
        if (!same_text(finding->region, region->name))
            return;
        ARRAY_EACH (struct culprit, culprit, finding->culprits, finding->culprit_count)
            if (culprit->advice &&
                (strstr(culprit->advice, "a CUDA graph") || strstr(culprit->advice, "as a graph")))
                add_obstacles(report, region, culprit);
    }
}

void judge_advice(struct judging *judging, struct region *region, const struct terms *terms)
{
    (void)terms;
    if (!region->path_count)
        return;
    complete_advice(judging->report, region, &judging->failures);
    complete_advice(judging->report, region, &judging->report->warnings);
}
