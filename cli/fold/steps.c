#include "fold/steps.h"

enum {
    /* How long --stop-after lets a loop run on, in case it is set-up or only a part of a step. */
    OUTERMOST_PATIENCE = 100,
    NESTED_PATIENCE = 1000,
    PATIENCE_IN_SMALL_OPERATIONS = 100000
};

static struct candidate *candidate_of(struct fold *fold, const struct operation *loop)
{
    const struct cuts *cuts = &fold->options->cuts;
    struct candidate *candidate, *outer = NULL;
    if (loop->loop)
        HASH_FIND_PTR(fold->candidates, &loop->loop->stack->frame, outer);
    HASH_GET(fold->candidates, frame, loop->stack->frame, candidate);
    if (candidate->facts)
        return candidate;

    const struct site *site = candidate->frame->site;
    index_key_text(&fold->loops_in_function, site->file);
    index_key_text(&fold->loops_in_function, site->function);
    uint32_t *loops = index_value(&fold->loops_in_function, sizeof *loops);
    candidate->facts = &loop->facts;
    candidate->outer = outer;
    candidate->steps =
        (struct step_loop){site, loop->stack->number, ++*loops, .judged = cuts->steps};
    candidate->named = named_loop_may_be(cuts, &candidate->steps);
    if (cuts->steps &&
        (candidate->named || cuts->loop_is_stored || !loop_name_is_given(&cuts->loop))) {
        candidate->region =
            region_sum_new(STEP_REGION, policy_terms(fold->options->policy, STEP_REGION));
        candidate->region->history_memory = fold->report->memory;
    }
    return candidate;
}

struct progress *steps_progress_in(struct image *image, const struct operation *loop)
{
    struct progress *progress;
    HASH_GET(image->process->progress, of, loop->stack->frame, progress);
    if (!progress->candidate)
        progress->candidate = candidate_of(image->fold, loop);
    return progress;
}

/* Visits of long turns cost little beside the turns, so these need not qualify yet. Once a loop is
 * likely it stays so, until it cannot win any more: no turn in between may go unjudged. */
static bool is_likely(const struct fold *fold, struct candidate *loop, uint64_t earlier_turns)
{
    if (fold->settled)
        return loop == fold->settled;
    if (!loop->named && fold->saw_training && !loop->trains)
        return false;
    return loop->likely = loop->likely || (loop->named && loop->operations) ||
                          ((earlier_turns || loop->most_turns >= 2) && step_choice_admits(loop)) ||
                          loop->operations > SHORT_BODY_OPERATIONS * loop->turns;
}

struct visit *steps_begin_turn(struct thread *thread, const struct turn *turn)
{
    struct image *image = thread->image;
    const struct progress *progress = turn->progress;
    struct candidate *loop = progress->candidate;
    if (!loop->region || !progress->closed || !is_likely(image->fold, loop, turn->turns))
        return NULL;
    for (const struct visit *open = image->newest; open; open = open->older)
        loop->overlaps |= open->region == loop->region && visit_takes(open, thread->id);
    struct visit *visit = visits_push(image, loop->region, VISIT_TURN, thread->id);
    if (visit)
        visit->skipped = !progress->warm || progress->opened < loop->region->terms.skip;
    return visit;
}

static void add_figures(struct candidate *loop, const struct turn *turn, const struct effort *spent)
{
    loop->turns++;
    loop->most_turns = larger_of(loop->most_turns, turn->turns + 1);
    loop->operations += spent->operations;
    loop->launches += spent->counts.of[COUNT_LAUNCHES];
    loop->kernels += spent->counts.of[COUNT_KERNELS];
    loop->compiled += spent->compiled;
    loop->small += spent->small;
    loop->distinct += spent->distinct;
    loop->training_calls |= turn->training_calls & turn->earlier_training_calls;
    loop->trains |= turn->training_calls != 0;

    /* A warm-up may reach the loop by another call. The one with most turns wins this vote. */
    uint32_t path = turn->loop->stack->number;
    if (!loop->lead)
        loop->steps.stack = path;
    loop->lead += loop->steps.stack == path ? 1 : -1;
}

static void add_step(struct image *image, const struct turn *turn, const struct effort *spent)
{
    struct progress *progress = turn->progress;
    struct candidate *loop = progress->candidate;
    struct visit_end end = {turn->finished, .rank = image->process->rank,
                            .host_ns = time_between(turn->began, turn->ended),
                            .number = progress->opened++};
    warm_up_classify(progress, spent->first_uses, turn->visit, &end);
    bool skipped =
        !end.steady || (loop->region && (!turn->visit || end.number < loop->region->terms.skip));
    if (turn->finished)
        spans_add(&image->spans, &image->samples, &loop->steps.timing,
                  &(struct span){turn->began, turn->ended, spent->operations, end.number,
                                 progress->warm, .gapless = true});
    loop->steps.processes += end.number == 0;
    loop->steps.count++;
    loop->steps.warm_up += skipped;
    progress->judged += !skipped;
    if (!skipped)
        steps_add_kind(&loop->steps, image->fold->report->memory,
                       &(struct kind_of_step){1, spent->counts, end.host_ns});
    if (!loop->region)
        return;

    if (skipped) {
        region_sum_skip(loop->region, &spent->counts, &end);
    } else {
        tally_merge(&loop->in_steps, &turn->visit->work.tally, false);
        region_sum_add(loop->region, &turn->visit->work, &end);
    }
    if (image->fold->options->timeline && turn->visit)
        *APPEND(loop->moments, loop->moment_count) = (struct moment){MOMENT_VISIT,
                                                                     fold_image_pid(image),
                                                                     .thread = turn->visit->thread,
                                                                     .start = turn->began,
                                                                     .end = turn->ended,
                                                                     .name = STEP_REGION,
                                                                     .finished = turn->finished,
                                                                     .skipped = skipped};
}

static struct candidate *choose(const struct fold *fold)
{
    if (fold->settled)
        return fold->settled;
    bool is_named = loop_name_is_given(&fold->options->cuts.loop);
    return (struct candidate *)(is_named ? named_loop_find(fold) : step_choice(fold->candidates));
}

/* Whether a loop round it has not yet turned often enough to be chosen in its place. */
static bool has_young_outer_loop(const struct candidate *loop)
{
    while (loop->outer && loop->outer->turns >= 2)
        loop = loop->outer;
    return loop->outer;
}

static bool has_run_long_enough(const struct cuts *cuts, const struct progress *progress)
{
    const struct candidate *loop = progress->candidate;
    if (loop_name_is_given(&cuts->loop) ? named_loop_must_be(cuts, &loop->steps)
                                        : __builtin_popcountll(loop->training_calls) >= 2)
        return true;
    if (!loop->outer || loop->trains)
        return progress->turns_past_last > OUTERMOST_PATIENCE;
    /* Small turns pass quickly, and may be the very fault of a step round them. */
    bool may_be_a_fault = 2 * loop->small > loop->operations && has_young_outer_loop(loop) &&
                          !(loop->frame->traits & LOOP_FROM_LOADER);
    return progress->turns_past_last > NESTED_PATIENCE &&
           (!may_be_a_fault || loop->operations > PATIENCE_IN_SMALL_OPERATIONS);
}

static bool is_past_last(const struct fold *fold, const struct progress *progress)
{
    return progress->candidate->region && fold->options->stop_after &&
           progress->judged == fold->options->stop_after;
}

void steps_end_turn(struct image *image, const struct turn *turn, const struct effort *spent)
{
    struct fold *fold = image->fold;
    struct progress *progress = turn->progress;
    struct candidate *loop = progress->candidate;
    if (image->process->stopped)
        return;
    if (turn->visit)
        visits_flush(image);
    add_figures(loop, turn, spent);
    fold->saw_training |= loop->trains && loop->most_turns >= 2 && step_choice_admits(loop);
    if (!is_past_last(fold, progress))
        add_step(image, turn, spent);
    else if (turn->visit)
        tally_merge(&loop->in_steps, &turn->visit->work.tally, false);
    if (!is_past_last(fold, progress)) {
        fold->stop.visits = larger_of(fold->stop.visits, loop->likely ? progress->judged : 0);
        return;
    }

    progress->turns_past_last++;
    /* A loop that was passed over is looked at ever more rarely. */
    if (!fold->settled && has_run_long_enough(&fold->options->cuts, progress) &&
        __builtin_popcountll(progress->patient_turns++) <= 1 && choose(fold) == loop)
        fold->settled = loop;
    if (fold->settled == loop)
        stopping_reach(image, progress, STEP_REGION);
}

static void keep_outside_of(struct tally *tally, const struct frame *frame)
{
    struct tally kept = {.lower_bound = tally->lower_bound};
    TALLY_EACH (entry, tally) {
        const struct stack *node = entry->operation->stack;
        while (node && node->frame != frame)
            node = node->loop;
        if (!node)
            *tally_entry(&kept, entry->operation) = *entry;
    }
    tally_release(tally);
    *tally = kept;
}

void steps_end_process(struct fold *fold, struct process *process)
{
    const struct progress *entered = process->progress;
    while (entered && !entered->candidate)
        entered = entered->hh.next;
    const struct candidate *chosen = fold->options->cuts.steps && entered ? choose(fold) : NULL;
    if (chosen) {
        keep_outside_of(&process->outside.work.tally, chosen->frame);
        keep_outside_of(&process->outside.work.loops, chosen->frame);
        sequence_clear(&process->outside.work.sequence);
    }
}

static void report_choice(struct fold *fold, struct candidate *chosen)
{
    fold->report->steps = chosen->steps;
    steps_sort_kinds(&fold->report->steps);
    if (!chosen->region)
        return;
    chosen->region->region.timing = chosen->steps.timing;
    HASH_ADD_STR(fold->regions, region.name, chosen->region);
    chosen->region = NULL;
    fold->report->threads_overlap |= chosen->overlaps;
    ARRAY_EACH (const struct moment, moment, chosen->moments, chosen->moment_count)
        fold->options->timeline->add(fold->options->timeline, moment);
    TALLY_EACH (entry, &chosen->in_steps) {
        struct work *rest = &tally_entry(&fold->rest.tally, entry->operation)->work;
        rest->count -= smaller_of(rest->count, entry->work.count);
        rest->size_total -= smaller_of(rest->size_total, entry->work.size_total);
    }
}

static void free_candidate(struct candidate *candidate)
{
    region_sum_free(candidate->region);
    tally_release(&candidate->in_steps);
    free(candidate->moments);
    free(candidate);
}

void steps_finish(struct fold *fold)
{
    const struct cuts *cuts = &fold->options->cuts;
    bool marked = false;
    for (const struct region_sum *sum = fold->regions; sum; sum = sum->hh.next)
        marked |= sum != fold->program &&
                  (counts_hold_work(&sum->region.total) || sum->region.skipped_work);
    struct candidate *chosen = cuts->steps || !marked ? choose(fold) : NULL;
    if (chosen)
        report_choice(fold, chosen);
    if (loop_name_is_given(&cuts->loop))
        named_loop_explain(fold, chosen);
    else if (cuts->steps && !chosen)
        fold_doubt(
            fold, "no-match",
            "no step loop was found; name one with --step-loop FILE:LINE, or use --function");
    HASH_RELEASE(fold->candidates, free_candidate);
}
