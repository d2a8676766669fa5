#include "fold/steps.h"

#include "fold/stopping.h"
#include "fold/visits.h"
#include "fold/warm_up.h"
#include "rules/loop_survey.h"
#include "rules/step_choice.h"

enum {
    TRAINING_CALLS = 64 /* the bits of a word; further calls share the last */
};

struct candidate {
    struct loop_figures figures;
    const struct frame *frame;
    struct step_loop steps;
    struct region_sum *region; /* under --steps */
    bool likely;
    bool overlaps;          /* two threads of a process were in a turn at once */
    struct moment *moments; /* for the timeline, if it is chosen */
    size_t moment_count;
    UT_hash_handle hh;
};

struct loop_run {
    const struct frame *frame;
    struct candidate *candidate;
    struct warm_up *visits;
    uint64_t turns_past_last; /* that --stop-after judges */
    UT_hash_handle hh;
};

struct step_search {
    struct candidate *candidates, *last;
    const struct candidate *settled; /* by --stop-after */
    bool saw_training;
    const struct stack *training_calls[TRAINING_CALLS];
    uint32_t training_call_count;
};

static struct step_search *search_of(struct fold *fold)
{
    if (!fold->step_search)
        fold->step_search = must_calloc(1, sizeof *fold->step_search);
    return fold->step_search;
}

static struct candidate *find_candidate(const struct step_search *search,
                                        const struct operation *loop)
{
    struct candidate *candidate = NULL;
    if (loop)
        HASH_FIND_PTR(search->candidates, &loop->stack->frame, candidate);
    return candidate;
}

static struct candidate *add_candidate(struct fold *fold, const struct operation *loop)
{
    const struct cuts *cuts = &fold->options->cuts;
    struct step_search *search = search_of(fold);
    struct candidate *candidate = must_calloc(1, sizeof *candidate);
    const struct candidate *outer = find_candidate(search, loop->loop);
    const struct site *site = loop->stack->frame->site;
    bool named = loop_name_fits(&cuts->loop, site);
    candidate->frame = loop->stack->frame;
    candidate->figures =
        (struct loop_figures){loop, outer ? &outer->figures : NULL, .named = named,
                              .named_exactly = named && cuts->loop.line == site->line};
    candidate->steps = (struct step_loop){site, loop->stack->number, .judged = cuts->steps};
    if (cuts->steps && (named || !loop_name_is_given(&cuts->loop))) {
        candidate->region = must_calloc(1, sizeof *candidate->region);
        region_sum_start(candidate->region, STEP_REGION,
                         policy_terms(fold->options->policy, STEP_REGION));
        candidate->region->history_memory = fold->report->memory;
    }
    if (search->last)
        search->last->figures.next = &candidate->figures;
    HASH_ADD_PTR(search->candidates, frame, candidate);
    return search->last = candidate;
}

struct loop_run *steps_run_of(struct image *image, const struct operation *loop)
{
    struct process *process = image->process;
    struct loop_run *run;
    HASH_FIND_PTR(process->loop_runs, &loop->stack->frame, run);
    if (run)
        return run;
    struct candidate *candidate = find_candidate(search_of(image->fold), loop);
    if (!candidate)
        candidate = add_candidate(image->fold, loop);
    run = must_calloc(1, sizeof *run);
    *run = (struct loop_run){candidate->frame, candidate,
                             .visits = warm_up_of(&process->warm_ups, candidate)};
    HASH_ADD_PTR(process->loop_runs, frame, run);
    return run;
}

uint64_t steps_training_call(struct fold *fold, const struct operation *operation)
{
    struct step_search *search = search_of(fold);
    const struct stack *caller = operation->stack;
    while (caller &&
           (caller->depth >= operation->facts.trains_at || caller->frame->kind == FRAME_LOOP))
        caller = caller->parent;
    uint32_t at = 0;
    while (at < search->training_call_count && search->training_calls[at] != caller)
        at++;
    if (at == search->training_call_count && at < TRAINING_CALLS - 1)
        search->training_calls[search->training_call_count++] = caller;
    return 1ULL << at;
}

/* Visits of long turns cost little beside the turns, so these need not qualify yet. Once a loop is
 * likely it stays so, until it cannot win any more: no turn in between may go unjudged. */
static bool is_likely(const struct step_search *search, struct candidate *candidate,
                      uint64_t earlier_turns)
{
    if (search->settled)
        return candidate == search->settled;
    struct loop_figures figures = candidate->figures;
    if (!figures.named && search->saw_training && !figures.trains)
        return false;
    figures.most_turns = larger_of(figures.most_turns, earlier_turns + 1);
    return candidate->likely = candidate->likely || figures.named ||
                               step_rank_of(&figures) != NO_STEPS ||
                               figures.operations > SHORT_BODY_OPERATIONS * figures.turns;
}

static bool is_past_last(const struct fold *fold, const struct loop_run *run)
{
    return run->candidate->region && fold->options->stop_after &&
           run->visits->judged == fold->options->stop_after;
}

struct visit *steps_begin_turn(struct thread *thread, struct loop_run *run, uint64_t earlier_turns)
{
    struct image *image = thread->image;
    struct candidate *candidate = run->candidate;
    if (!candidate->region || !run->visits->closed || is_past_last(image->fold, run) ||
        !is_likely(image->fold->step_search, candidate, earlier_turns))
        return NULL;
    for (const struct visit *open = image->newest; open; open = open->older)
        candidate->overlaps |= open->region == candidate->region && visit_takes(open, thread->id);
    struct visit *visit = visits_push(image, candidate->region, VISIT_TURN, thread->id);
    if (visit)
        visit->skipped = !run->visits->warm || run->visits->opened < candidate->region->terms.skip;
    return visit;
}

static void add_figures(struct step_search *search, struct loop_figures *figures,
                        const struct ended_turn *turn)
{
    figures->turns++;
    figures->most_turns = larger_of(figures->most_turns, turn->number);
    figures->operations += turn->spent.operations;
    figures->launches += turn->spent.counts.of[COUNT_LAUNCHES];
    figures->small += turn->spent.small;
    figures->distinct += turn->spent.distinct;
    figures->training_calls |= turn->repeated_calls;
    figures->trains |= turn->trains;
    search->saw_training |= figures->trains && step_rank_of(figures) == TRAINING_STEPS;
}

static void add_visit(struct image *image, struct candidate *candidate,
                      const struct ended_turn *turn, struct visit_end end, bool skipped)
{
    if (skipped) {
        region_sum_skip(candidate->region, &turn->spent.counts, end);
    } else {
        visits_flush(image);
        region_sum_add(candidate->region, &turn->visit->work, end);
    }
    if (image->fold->options->timeline && turn->visit)
        *APPEND(candidate->moments, candidate->moment_count) =
            (struct moment){MOMENT_VISIT,
                            fold_image_pid(image),
                            .thread = turn->visit->thread,
                            .start = turn->began,
                            .end = turn->ended,
                            .name = STEP_REGION,
                            .finished = turn->finished,
                            .skipped = skipped};
}

static void add_step(struct image *image, struct loop_run *run, const struct ended_turn *turn)
{
    struct candidate *candidate = run->candidate;
    struct visit_end end = {
        turn->finished, .steady = warm_up_ends(run->visits, turn->spent.first_uses),
        .rank = image->process->rank, .host_ns = turn->ended - smaller_of(turn->began, turn->ended),
        .number = run->visits->opened++};
    bool skipped = !end.steady || (candidate->region &&
                                   (!turn->visit || end.number < candidate->region->terms.skip));
    candidate->steps.processes += end.number == 0;
    candidate->steps.count++;
    candidate->steps.warm_up += skipped;
    run->visits->judged += !skipped;
    if (!skipped)
        steps_add_kind(&candidate->steps, image->fold->report->memory,
                       &(struct kind_of_step){1, turn->spent.counts, end.host_ns});
    if (candidate->region)
        add_visit(image, candidate, turn, end, skipped);
}

static const struct candidate *choose(const struct fold *fold, bool named)
{
    const struct step_search *search = fold->step_search;
    if (!search || !search->candidates)
        return NULL;
    return search->settled
               ? search->settled
               : (const struct candidate *)step_choice(&search->candidates->figures, named);
}

static const struct candidate *choose_as_asked(const struct fold *fold)
{
    return choose(fold, loop_name_is_given(&fold->options->cuts.loop));
}

static void stop_if_chosen(struct image *image, struct loop_run *run)
{
    struct step_search *search = image->fold->step_search;
    uint64_t waited = run->turns_past_last++;
    uint64_t patience = step_choice_patience(&run->candidate->figures);
    /* A loop that was passed over is looked at ever more rarely. */
    bool due = waited >= patience && __builtin_popcountll(waited - patience) <= 1;
    if (!search->settled && due && choose_as_asked(image->fold) == run->candidate)
        search->settled = run->candidate;
    if (search->settled == run->candidate)
        stopping_reach(image, run->candidate, STEP_REGION);
}

void steps_end_turn(struct image *image, struct loop_run *run, const struct ended_turn *turn)
{
    if (image->process->stopped)
        return;
    add_figures(image->fold->step_search, &run->candidate->figures, turn);
    if (!is_past_last(image->fold, run))
        add_step(image, run, turn);
    if (is_past_last(image->fold, run))
        stop_if_chosen(image, run);
    else if (run->candidate->likely)
        stopping_note_progress(image->fold, run->visits->judged);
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
    const struct candidate *chosen =
        fold->options->cuts.steps && process->loop_runs ? choose_as_asked(fold) : NULL;
    if (chosen) {
        keep_outside_of(&process->outside.work.tally, chosen->frame);
        keep_outside_of(&process->outside.work.loops, chosen->frame);
        sequence_clear(&process->outside.work.sequence);
    }
    HASH_RELEASE(process->loop_runs, free);
}

static void explain_no_match(struct fold *fold)
{
    const struct loop_name *name = &fold->options->cuts.loop;
    if (!loop_name_is_given(name)) {
        fold_doubt(
            fold, "no-match",
            "no step loop was found; name one with --step-loop FILE:LINE, or use --function");
        return;
    }
    const struct candidate *likeliest = choose(fold, false);
    const struct site *site = likeliest ? likeliest->steps.site : NULL;
    AUTO_FREE char *place = site && site->file ? site_place(site) : NULL;
    AUTO_FREE char *named = name->source ? must_format("'%s' in %s", name->source, name->file)
                            : name->file ? must_format("at %s:%u", name->file, name->line)
                                         : must_format("in %s", name->function);
    fold_doubt(fold, "no-match",
               "no loop %s did GPU work; give --step-loop the loop's own line%s%s", named,
               place ? ", such as " : "", place ? place : "");
}

static void export_choice(struct fold *fold, const struct candidate *chosen)
{
    struct report *report = fold->report;
    report->steps = chosen->steps;
    steps_sort_kinds(&report->steps);
    if (!chosen->region)
        return;
    report->regions[report->region_count++] = region_sum_export(chosen->region, report);
    report->threads_overlap |= chosen->overlaps;
    for (size_t i = 0; i < chosen->moment_count; i++)
        fold->options->timeline->add(fold->options->timeline, &chosen->moments[i]);
}

static void release_candidate(struct candidate *candidate)
{
    if (candidate->region)
        region_sum_release(candidate->region);
    free(candidate->region);
    free(candidate->moments);
    free(candidate);
}

void steps_finish(struct fold *fold)
{
    bool asked = fold->options->cuts.steps, marked = false;
    for (const struct region_sum *sum = fold->regions; sum; sum = sum->hh.next)
        marked |= sum != fold->program &&
                  (counts_hold_work(&sum->region.total) || sum->region.skipped_work);
    const struct candidate *chosen = asked || !marked ? choose_as_asked(fold) : NULL;
    if (chosen)
        export_choice(fold, chosen);
    else if (asked)
        explain_no_match(fold);
    if (fold->step_search)
        HASH_RELEASE(fold->step_search->candidates, release_candidate);
    free(fold->step_search);
}
