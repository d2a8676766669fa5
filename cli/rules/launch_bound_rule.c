/* Warns of a step with no loop to batch whose launches are nearly all too small to keep the GPU
 * busy until the next one comes. */
#include "model/stack_facts.h"
#include "rules/rule.h"
#include "rules/sizes.h"
#include "util/array.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    FEWEST_LAUNCHES = 64,
    /* With fewer call stacks, one library call made them all, and knows best. */
    FEWEST_STACKS = 8
};

struct survey {
    uint64_t launches, modest, stacks, host_ns;
    enum framework framework;
    const struct path *busiest;
    const struct stack *caller; /* the innermost node that all launches lie beneath */
};

static bool lies_beneath(const struct stack *stack, const struct stack *node)
{
    while (node && stack && stack->depth > node->depth)
        stack = stack->parent;
    return !node || stack == node;
}

/* Of the launches beneath `loop`, or of all. */
static struct survey survey_launches(const struct report *report, const struct region *region,
                                     const struct stack *loop)
{
    struct survey survey = {0};
    struct index stacks = {0};
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        struct operation operation = {.is = region->work[path->work]};
        const struct stack *stack = stack_numbered(&report->places, path->stack);
        if (!work_counts_as(&operation.is, COUNT_LAUNCHES) || !stack || !lies_beneath(stack, loop))
            continue;
        sizes_set(&operation);
        uint64_t mean_size = operation.is.size_total / larger_of(operation.is.count, 1);
        survey.modest += mean_size < operation.modest_below ? path->count : 0;
        survey.caller = survey.launches ? survey.caller : stack;
        while (!lies_beneath(stack, survey.caller))
            survey.caller = survey.caller->parent;
        survey.busiest =
            survey.busiest && survey.busiest->count >= path->count ? survey.busiest : path;
        survey.launches += path->count;
        survey.host_ns += path->host_ns;
        enum framework framework = framework_of_work(
            &operation.is, stack->frame->python ? FRAMEWORK_PYTHON : FRAMEWORK_NATIVE);
        survey.framework = framework > survey.framework ? framework : survey.framework;
        if (stacks.count < FEWEST_STACKS) {
            index_key_number(&stacks, path->stack);
            index_add(&stacks);
        }
    }
    survey.stacks = stacks.count;
    index_clear(&stacks);
    return survey;
}

/* The step loop with the most turns of those that hold most of the region's work, or NULL. */
static const struct source_loop *main_step_loop(const struct region *region)
{
    const struct source_loop *best = NULL;
    for (size_t i = 0; i < region->loop_count; i++) {
        const struct source_loop *loop = &region->loops[i];
        if (loop->kind == LOOP_STEPS && loop->launches > region->max.of[COUNT_LAUNCHES] / 2 &&
            (!best || loop->all_turns > best->all_turns))
            best = loop;
    }
    return best && best->all_turns ? best : NULL;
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

static const char *advice_for(enum framework framework)
{
    if (framework == FRAMEWORK_TORCH)
        return "Use a larger batch, or replay the step as a CUDA graph: "
               "torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph.";
    return framework == FRAMEWORK_JAX
               ? "Use a larger batch, or put the whole step under one jax.jit."
               : "Use a larger batch, or capture the step as a CUDA graph and replay it.";
}

static void warn_if_launch_bound(struct judging *judging, struct region *region,
                                 const struct terms *terms)
{
    struct report *report = judging->report;
    const struct source_loop *steps = main_step_loop(region);
    /* Whoever set a maximum has accepted the launches, and a guilty loop comes first. */
    if (!terms->loop_rule || region->max.of[COUNT_LAUNCHES] < FEWEST_LAUNCHES ||
        (region->loop_count && loop_is_guilty(region->loops)) ||
        (!steps && region_is_program(region)))
        return;
    const struct region *measured = region->steady ? region->steady : region;
    const struct stack *loop = steps ? stack_numbered(&report->places, steps->stack) : NULL;
    struct survey survey = survey_launches(report, measured, loop);
    uint64_t times = larger_of(measured->visits * (steps ? steps->all_turns : 1), 1);
    if (survey.launches / times < FEWEST_LAUNCHES ||
        survey.modest < survey.launches - survey.launches / 10 || survey.stacks < FEWEST_STACKS)
        return;

    const struct stack *call = line_of_step(report, &survey);
    struct finding *finding = judging_add(
        judging, &report->warnings, "launch-bound", region,
        "the step is launch-bound: %s of its %" PRIu64
        " launches are too small to keep the GPU busy",
        phrase_share(report->memory, survey.modest, survey.launches), survey.launches / times);
    bool at_own_loop = loop && (!call || loop->frame->origin <= ORIGIN_TYPED);
    finding->site = at_own_loop ? steps->site : call ? call->frame->site : NULL;
    struct culprit culprit = {
        .what = phrase_amount(report->memory, survey.launches / times, "launch", "launches"),
        .advice = advice_for(survey.framework),
        .stack = stack_number(at_own_loop ? loop : call),
        .cost_ns = survey.host_ns / times,
        .per_step = steps};
    culprit.out_of_ns = larger_of(
        steps ? steps->host_ns / steps->all_turns : measured->host_ns / times, culprit.cost_ns);
    if (finding->site)
        *ARENA_APPEND(report->memory, culprit.sites, culprit.site_count) = finding->site;
    *ARENA_APPEND(report->memory, finding->culprits, finding->culprit_count) = culprit;
}

const struct rule launch_bound_rule = {.judge_region = warn_if_launch_bound};
