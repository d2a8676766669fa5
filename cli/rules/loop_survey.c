#include "rules/loop_survey.h"

#include "util/array.h"

struct surveyed_loop *loop_survey_find(const struct loop_survey *survey,
                                       const struct operation *loop)
{
    const struct tally *loops = &survey->visit->loops;
    return &survey
                ->loops[loop ? (size_t)(tally_find(loops, loop) - loops->entries) : survey->count];
}

bool loop_survey_counts(const struct loop_survey *survey, const struct tally_entry *entry,
                        const struct operation *loop)
{
    const struct allow_list *allowed = survey->terms->allowed_repeats;
    if (!allowed)
        return true;
    struct work at_loop = entry->work;
    at_loop.site = loop ? loop->stack->frame->site : NULL;
    return !policy_allows(allowed, &entry->work) && !policy_allows(allowed, &at_loop);
}

static uint64_t waits_of(const struct tally_entry *entry)
{
    const struct work *work = &entry->work;
    bool waits =
        work_counts_as(work, COUNT_SYNCS) || (work->pageable && work->direction == DEVICE_TO_HOST);
    return waits ? entry->ruled_calls : 0;
}

static void add_work(struct surveyed_loop *sum, const struct tally_entry *entry, bool in_long_loop)
{
    bool launch = work_counts_as(&entry->work, COUNT_LAUNCHES);
    sum->figures.operations += entry->ruled;
    sum->figures.launches += launch ? entry->ruled : 0;
    sum->figures.waits += waits_of(entry);
    sum->small += entry->ruled_small;
    sum->modest += entry->ruled_modest;
    sum->heavy += entry->ruled_heavy;
    sum->own += in_long_loop ? 0 : entry->ruled;
    sum->own_modest += in_long_loop ? 0 : entry->ruled_modest;
    sum->small_launches += launch ? entry->ruled_small : 0;
    sum->modest_launches += launch ? entry->ruled_modest : 0;
}

static void add_up_turns(const struct loop_survey *survey)
{
    TALLY_EACH (entry, &survey->visit->loops) {
        struct surveyed_loop *own = loop_survey_find(survey, entry->operation);
        own->loop = entry->operation;
        own->figures.stack = own->loop->stack->number;
        own->figures.site = own->loop->stack->frame->site;
        /* A loop can have been entered before the visit began. */
        own->figures.turns = smaller_of(entry->work.size_max, entry->work.count);
        own->figures.all_turns = entry->work.count;
        own->figures.entries = larger_of(entry->calls, 1);
        for (const struct operation *loop = own->loop; loop; loop = loop->loop) {
            struct surveyed_loop *sum = loop_survey_find(survey, loop);
            sum->figures.host_ns += entry->work.host_ns;
            sum->figures.blocked_ns += entry->work.blocked_ns;
            sum->loads |= own->loop->stack->frame->traits & LOOP_FROM_LOADER;
        }
    }
}

static void add_up_work(const struct loop_survey *survey)
{
    TALLY_EACH (entry, &survey->visit->tally) {
        const struct operation *operation = entry->operation;
        bool in_long_loop = false;
        for (const struct operation *loop = operation->loop;; loop = loop->loop) {
            struct surveyed_loop *sum = loop_survey_find(survey, loop);
            if (loop_survey_counts(survey, entry, loop))
                add_work(sum, entry, in_long_loop);
            if (!loop)
                break;
            sum->trains |= operation->facts.trains_at > loop->stack->depth;
            in_long_loop |= sum->figures.turns > survey->terms->loop_threshold;
        }
    }
}

bool loop_survey_is_jaxs(const struct operation *loop)
{
    return loop->stack->frame->python && framework_of_frame(loop->stack->frame) == FRAMEWORK_JAX;
}

static unsigned traits_of(const struct surveyed_loop *loop)
{
    return loop->loop->stack->frame->traits;
}

static bool has_short_body(const struct surveyed_loop *loop)
{
    return loop->figures.operations <= SHORT_BODY_OPERATIONS * loop->figures.all_turns;
}

/* Turns that do not use the loop's item can only be changing some state, or timing it. */
static bool needs_last_turn(const struct surveyed_loop *loop)
{
    return traits_of(loop) & (LOOP_CARRIES | LOOP_IGNORES_ITS_ITEM);
}

bool loop_survey_is_step_loop(const struct surveyed_loop *loop)
{
    return loop->trains || loop->loads || (!has_short_body(loop) && needs_last_turn(loop));
}

/* "Each turn" means most of them, so that no verdict turns on one operation. */
static bool waits_on_each_turn(const struct surveyed_loop *loop)
{
    uint64_t half = loop->figures.all_turns / 2;
    return has_short_body(loop) && loop->figures.waits > half && loop->figures.operations > half &&
           loop->heavy <= half;
}

/* A loop of large launches is not blamed for a loop of small ones inside it. */
static bool is_mostly_small(const struct surveyed_loop *loop)
{
    if (loop->own >= loop->figures.all_turns && loop->own < loop->figures.operations &&
        loop->own_modest < loop->own - loop->own / 2)
        return false;
    return (has_short_body(loop) ? loop->modest : loop->small) > loop->figures.operations / 2;
}

static bool has_independent_turns(const struct surveyed_loop *loop, uint64_t threshold)
{
    const struct source_loop *figures = &loop->figures;
    uint64_t launches = has_short_body(loop) ? loop->modest_launches : loop->small_launches;
    uint64_t steps = larger_of(figures->steps, 1);
    bool long_turns = launches / figures->all_turns > threshold;
    bool entered_often =
        figures->entries / steps >= 2 && launches / steps / FEWEST_TURNS > threshold;
    return figures->turns >= FEWEST_TURNS && !needs_last_turn(loop) &&
           (long_turns || entered_often);
}

static enum loop_kind kind_of(const struct surveyed_loop *loop, uint64_t threshold)
{
    const struct source_loop *figures = &loop->figures;
    unsigned traits = traits_of(loop);
    bool many_turns = figures->turns > threshold;
    if (!figures->operations || figures->turns < 2 || loop_survey_is_jaxs(loop->loop))
        return LOOP_SHORT;
    if (loop->loop->stack->frame->origin == ORIGIN_GENERATED)
        return LOOP_COMPILED;
    if (traits & LOOP_CARRIES && traits & LOOP_CALLS_ITS_ITEM)
        return LOOP_LAYERS;
    if (many_turns && waits_on_each_turn(loop))
        return LOOP_WAITS;
    if (traits & LOOP_GUESSED)
        return LOOP_SHORT;
    if (loop_survey_is_step_loop(loop) || !is_mostly_small(loop))
        return LOOP_STEPS;
    if (many_turns && figures->operations > threshold)
        return LOOP_SMALL;
    return has_independent_turns(loop, threshold) ? LOOP_INDEPENDENT : LOOP_SHORT;
}

static int outermost_first(const void *a, const void *b)
{
    uint32_t first = (*(struct surveyed_loop *const *)a)->loop->loop_depth;
    uint32_t second = (*(struct surveyed_loop *const *)b)->loop->loop_depth;
    return (first > second) - (first < second);
}

/* True if there is a step loop. */
static bool classify(const struct loop_survey *survey)
{
    AUTO_FREE struct surveyed_loop **order = must_calloc(survey->count, sizeof *order);
    for (size_t i = 0; i < survey->count; i++)
        order[i] = &survey->loops[i];
    qsort(order, survey->count, sizeof *order, outermost_first);
    bool has_steps = false;
    for (size_t i = 0; i < survey->count; i++) {
        const struct surveyed_loop *outer = loop_survey_find(survey, order[i]->loop->loop);
        bool in_step = outer->figures.kind == LOOP_STEPS && loop_survey_is_step_loop(outer);
        order[i]->figures.steps = in_step ? outer->figures.all_turns : outer->figures.steps;
        order[i]->step_loop = in_step ? outer : outer->step_loop;
        order[i]->figures.visit_ns = in_step ? outer->figures.host_ns : outer->figures.visit_ns;
        order[i]->figures.kind = kind_of(order[i], survey->terms->loop_threshold);
        has_steps |= order[i]->figures.kind == LOOP_STEPS && loop_survey_is_step_loop(order[i]);
    }
    return has_steps;
}

static bool is_in_one_step_only(const struct loop_survey *survey, const struct surveyed_loop *loop)
{
    const struct operation *steps = loop->step_loop ? loop->step_loop->loop : NULL;
    return steps && steps->loop_depth < LOOPS_WATCHED &&
           !tally_find(&survey->visit->loops, loop->loop)->recurred[steps->loop_depth];
}

/* What a library does once is set-up: an optimiser makes its state in the first step. In a whole
 * program so is all outside the steps or, with none, what builds or moves a model. */
static bool is_set_up(const struct loop_survey *survey, const struct surveyed_loop *loop,
                      bool unmarked, bool has_steps)
{
    const struct frame *frame = loop->loop->stack->frame;
    if (frame->origin != ORIGIN_LIBRARY)
        return false;
    if (is_in_one_step_only(survey, loop) ||
        (frame->function && strstr(frame->function, "._init_group")))
        return true;
    return unmarked && !loop->step_loop &&
           (has_steps || loop->loop->facts.sets_up || !loop->figures.launches);
}

/* The turns of the innermost loop of launches in most of whose turns the work came, or 0. */
static uint64_t steps_with(const struct loop_survey *survey, const struct tally_entry *entry)
{
    for (const struct operation *loop = entry->operation->loop; loop; loop = loop->loop) {
        const struct surveyed_loop *surveyed = loop_survey_find(survey, loop);
        const struct source_loop *figures = &surveyed->figures;
        bool qualifies =
            figures->kind == LOOP_STEPS ||
            (figures->kind != LOOP_LAYERS && loop->stack->frame->origin != ORIGIN_LIBRARY);
        if (qualifies && loop->loop_depth < LOOPS_WATCHED &&
            figures->launches >= figures->all_turns &&
            entry->recurred[loop->loop_depth] >= larger_of(figures->all_turns * 2 / 3, 2))
            return figures->all_turns;
    }
    return 0;
}

struct loop_survey loop_survey(struct activity *visit, const struct terms *terms, bool unmarked)
{
    /* Backward work can lie in loops that ran before the visit. */
    TALLY_EACH (entry, &visit->tally) {
        if (entry->operation->loop)
            tally_entry(&visit->loops, entry->operation->loop);
    }
    for (uint32_t i = 0; i < visit->loops.count; i++)
        if (visit->loops.entries[i].operation->loop)
            tally_entry(&visit->loops, visit->loops.entries[i].operation->loop);

    struct loop_survey survey = {visit, terms,
                                 must_calloc(visit->loops.count + 1, sizeof *survey.loops),
                                 visit->loops.count};
    survey.loops[survey.count].figures.all_turns = 1;
    add_up_turns(&survey);
    add_up_work(&survey);
    bool has_steps = classify(&survey);
    ARRAY_EACH (struct surveyed_loop, loop, survey.loops, survey.count)
        if (loop_is_guilty(&loop->figures) && is_set_up(&survey, loop, unmarked, has_steps))
            loop->figures.kind = LOOP_SET_UP;
    TALLY_EACH (entry, &visit->tally) {
        if (work_is_upkeep(&entry->work) || entry->work.kind == WORK_COPY)
            entry->work.each_step_of = steps_with(&survey, entry);
    }
    return survey;
}
