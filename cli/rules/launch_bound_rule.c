/* Warns of a step with no loop to batch whose launches are too small to keep the GPU busy until the
 * next one comes. It goes by their sizes where the GPU's time was not measured. */
#include "rules/advice.h"
#include "rules/rule.h"
#include "rules/savings.h"
#include "words/phrases.h"

enum {
    FEWEST_LAUNCHES = 64,
    /* With fewer call stacks, one library call made them all, and knows best. */
    FEWEST_STACKS = 8,
    /* Where it was measured: a graph must save one part in this of a step of so many launches. */
    LEAST_SAVED = 7,
    FEWEST_MEASURED_LAUNCHES = 4
};

struct survey {
    uint64_t launches, modest, stacks;
    enum framework framework;
    const struct path *busiest;
    const struct stack *caller; /* the innermost node that all launches lie beneath */
};

/* Of the launches beneath `loop`, or of all. */
static struct survey survey_launches(const struct report *report, const struct region *region,
                                     const struct stack *loop)
{
    struct survey survey = {0};
    AUTO_INDEX struct index stacks = {0};
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        struct operation operation = {.is = region->work[path->work]};
        const struct stack *stack = stack_numbered(&report->places, path->stack);
        if (!work_counts_as(&operation.is, COUNT_LAUNCHES) || !stack ||
            !stack_lies_beneath(stack, loop))
            continue;
        sizes_set(&operation);
        uint64_t mean_size = operation.is.size_total / larger_of(operation.is.count, 1);
        survey.modest += sizes_weigh(&operation, mean_size) < 1 ? path->count : 0;
        survey.caller = survey.launches ? survey.caller : stack;
        while (!stack_lies_beneath(stack, survey.caller))
            survey.caller = survey.caller->parent;
        survey.busiest =
            survey.busiest && survey.busiest->count >= path->count ? survey.busiest : path;
        survey.launches += path->count;
        enum framework framework = advice_framework(&operation.is, stack);
        survey.framework = framework > survey.framework ? framework : survey.framework;
        if (stacks.count < FEWEST_STACKS)
            index_add_number(&stacks, path->stack);
    }
    survey.stacks = stacks.count;
    return survey;
}

/* The user's call that makes all the launches. If several lines of one function do, the busiest. */
static const struct stack *line_of_step(const struct report *report, const struct survey *survey)
{
    const struct stack *node = stack_numbered(&report->places, survey->busiest->stack),
                       *call = NULL;
    for (; node != survey->caller; node = node->parent)
        call = node->frame->kind == FRAME_CALL ? node : call;
    return call && call->frame->origin <= ORIGIN_TYPED ? call : stack_users_call(survey->caller);
}

static bool is_launch_bound(const struct survey *survey, uint64_t launches,
                            const struct culprit *culprit, bool was_measured)
{
    if (was_measured)
        return launches >= FEWEST_MEASURED_LAUNCHES &&
               culprit->cost_ns >= culprit->out_of_ns / LEAST_SAVED;
    return launches >= FEWEST_LAUNCHES && survey->stacks >= FEWEST_STACKS &&
           survey->modest >= survey->launches - survey->launches / 10;
}

void warn_if_launch_bound(struct judging *judging, struct region *region, const struct terms *terms)
{
    struct report *report = judging->report;
    const struct stack *loop =
        region_is_program(region) ? stack_numbered(&report->places, report->steps.stack) : NULL;
    /* Whoever set a maximum has accepted the launches, and a loop's own finding says more. */
    if (!terms->loop_rule || region->max.of[COUNT_LAUNCHES] < FEWEST_MEASURED_LAUNCHES ||
        (!loop && region_is_program(region)) || launches_are_blamed(judging, region))
        return;
    const struct region *measured = region_after_warm_up(region);
    struct survey survey = survey_launches(report, measured, loop);
    uint64_t launches = loop && report->steps.kind_count
                            ? report->steps.kinds->counts.of[COUNT_LAUNCHES]
                            : survey.launches / larger_of(measured->visits, 1);
    struct culprit culprit = {.advice = frameworks_advice(survey.framework, REMEDY_GRAPH_THE_STEP)};
    savings_price(report, region, &culprit, (struct removal){.by_graph = true});
    if (!is_launch_bound(&survey, launches, &culprit, timing_of_steps(report, region)->steady))
        return;

    const struct stack *call = line_of_step(report, &survey);
    const struct stack *line = loop && (!call || loop->frame->origin <= ORIGIN_TYPED) ? loop : call;
    struct finding *finding =
        judging_warn(judging, "launch-bound", region,
                     "the step is launch-bound: its launches are too small to keep the GPU busy");
    finding->site = line ? line->frame->site : NULL;
    culprit.what = phrase_amount(report->memory, launches, "launch", "launches");
    culprit.stack = stack_number(line);
    if (finding->site)
        *ARENA_APPEND(report->memory, culprit.sites, culprit.site_count) = finding->site;
    *ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count) = culprit;
}
