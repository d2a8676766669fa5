/* Opens and closes visits, and hands each thread's work to those that are open. */
#include "fold/parts.h"

#include <utlist.h>

#define NO_THREAD UINT32_MAX

struct region_sum *visits_region(struct fold *fold, const char *name)
{
    struct region_sum *sum;
    HASH_FIND_STR(fold->regions, name, sum);
    if (sum)
        return sum;
    if (HASH_COUNT(fold->regions) > MAX_REGIONS) {
        fold_limit_exceeded(fold, "distinct region names", MAX_REGIONS);
        return NULL;
    }
    sum = region_sum_new(report_strdup(fold->report, name),
                         policy_terms(fold->options->policy, name));
    if (HASH_COUNT(fold->regions) <= MAX_HISTORIES)
        sum->history_memory = fold->report->memory;
    HASH_ADD_STR(fold->regions, region.name, sum);
    return sum;
}

/* Each visit lists the work of those inside it, so memory could grow with the square of the depth.
 * Gives the visit at which to stop handing work outwards: NULL, until that takes too much. */
static const struct visit *outer_end(struct image *image)
{
    if (image->open_visits <= FREE_NESTING)
        return NULL;
    const struct visit *last = image->newest;
    for (int depth = 1; depth < FREE_NESTING; depth++)
        last = last->older;
    size_t entries = 0;
    for (const struct visit *each = last; each->older && !image->nests_too_much;
         each = each->older) {
        if (each->older->thread == each->thread)
            entries += each->older->work.tally.count + each->older->work.loops.count;
        image->nests_too_much = entries > MAX_NESTED_ENTRIES;
    }
    if (!image->nests_too_much)
        return NULL;
    fold_limit_exceeded(image->fold, "kernels and call stacks listed by deeply nested visits",
                        MAX_NESTED_ENTRIES);
    return last->older;
}

static void add_to_visits(struct image *image, uint32_t thread, struct activity *work)
{
    struct process *process = image->process;
    bool inside_marked = false, inside_bounded = false, inside_limited = false;
    const struct visit *end = outer_end(image);
    for (struct visit *visit = image->newest; visit != end; visit = visit->older) {
        if (!visit_takes(visit, thread))
            continue;
        activity_merge(&visit->work, work, !inside_bounded);
        visit->work.holds_nested |= inside_marked;
        if (visit->kind == VISIT_TURN)
            continue;
        inside_marked = true;
        inside_limited |= !visit->skipped && !visit->region->terms.in_rest;
        inside_bounded |= visit->region->region.folded.bounded;
    }
    activity_merge(&process->whole.work, work, !inside_bounded);
    process->whole.work.holds_nested |= inside_marked;
    if (!inside_marked)
        activity_merge(&process->outside.work, work, true);
    if (!inside_limited)
        tally_merge(&image->fold->rest.tally, &work->tally, false);
}

void visits_flush(struct image *image)
{
    for (struct thread *thread = image->with_work; thread; thread = thread->next_with_work) {
        windows_add(image, &thread->work);
        if (thread->is_helper)
            activity_merge(&image->handed, &thread->work, true);
        else
            add_to_visits(image, thread->id, &thread->work);
        activity_clear(&thread->work);
        thread->has_work = false;
    }
    image->with_work = NULL;
}

void visits_take_handed(struct image *image)
{
    if (image->handed.tally.count || image->handed.loops.count)
        add_to_visits(image, NO_THREAD, &image->handed);
    activity_clear(&image->handed);
}

static void flush_all(struct image *image)
{
    visits_flush(image);
    visits_take_handed(image);
}

struct visit *visits_push(struct image *image, struct region_sum *sum, int kind, uint32_t thread)
{
    struct fold *fold = image->fold;
    if (image->open_visits == MAX_OPEN_VISITS) {
        fold_limit_exceeded(fold, "visits open at once in one process", MAX_OPEN_VISITS);
        return NULL;
    }
    flush_all(image);
    struct visit *visit = fold->spare_visits ? fold->spare_visits : must_calloc(1, sizeof *visit);
    fold->spare_visits = visit->older;
    memset(visit, 0, offsetof(struct visit, work));
    visit->region = sum;
    visit->kind = kind;
    visit->thread = thread;
    visit->began = image->time;
    visit->operations_before = image->effort.operations;
    image->open_visits++;
    LL_PREPEND2(image->newest, visit, older);
    return visit;
}

void visits_drop(struct image *image, struct visit *visit)
{
    if (visit->clock)
        gpu_time_close_visit(visit, image->time);
    activity_clear(&visit->work);
    image->open_visits--;
    LL_DELETE2(image->newest, visit, older);
    LL_PREPEND2(image->fold->spare_visits, visit, older);
}

struct visit *visits_open(struct image *image, const char *name, int kind, uint64_t key,
                          uint32_t thread)
{
    struct region_sum *sum = visits_region(image->fold, name);
    struct visit *visit = sum ? visits_push(image, sum, kind, thread) : NULL;
    if (!visit)
        return NULL;
    const struct visit *older = visit->older;
    while (older && older->kind == VISIT_TURN)
        older = older->older;
    if (older && older->thread != thread && sum->terms.scope == SCOPE_PROCESS)
        image->fold->report->threads_overlap = true;
    HASH_GET(image->process->progress, of, sum, visit->progress);
    visit->key = key;
    visit->number = visit->progress->opened++;
    visit->skipped = visit->number < sum->terms.skip;
    return visit;
}

static void add_to_region(struct visit *visit, const struct visit_end *end, uint64_t time)
{
    if (visit->skipped) {
        struct counts counts = {0};
        tally_count(&visit->work.tally, &counts);
        region_sum_skip(visit->region, &counts, end);
    } else {
        region_sum_add(visit->region, &visit->work, end);
    }
    if (visit->clock)
        gpu_time_close_visit(visit, time);
}

static void add_visit(struct image *image, struct visit *visit, bool finished)
{
    struct progress *progress = visit->progress;
    struct region *region = &visit->region->region;
    struct visit_end end = {finished, .first = !progress->closed, .rank = image->process->rank,
                            .host_ns = visit->began ? time_between(visit->began, image->time) : 0,
                            .number = visit->number};
    warm_up_classify(progress, warm_up_note_first_uses(progress, &visit->work.tally), visit, &end);
    add_to_region(visit, &end, image->time);
    if (!visit->skipped && finished && image->open_visits <= FREE_NESTING)
        spans_add(&image->spans, &image->samples, &region->timing,
                  &(struct span){visit->began, image->time,
                                 image->effort.operations - visit->operations_before, visit->number,
                                 progress->warm, .gapless = visit->kind == VISIT_STEP});
    if (image->fold->options->timeline)
        fold_tell(image,
                  (struct moment){MOMENT_VISIT, .thread = visit->thread, .start = visit->began,
                                  .end = image->time, .name = region->name, .finished = finished,
                                  .skipped = visit->skipped,
                                  .crosses = newest_visit_of(image, visit->thread) != visit});
    if (!visit->skipped)
        stopping_count_visit(image, visit);
}

void visits_close(struct image *image, struct visit *visit, bool finished)
{
    flush_all(image);
    if (!image->process->stopped)
        add_visit(image, visit, finished);
    visits_drop(image, visit);
}

void visits_begin_step(struct image *image, uint32_t thread, uint64_t time)
{
    if (image->fold->options->timeline)
        image->time = time;
    struct visit *last = image->newest;
    while (last && (last->kind != VISIT_STEP || !visit_takes(last, thread)))
        last = last->older;
    if (last)
        visits_close(image, last, true);
    visits_open(image, STEP_REGION, VISIT_STEP, 0, thread);
}

void visits_end_image(struct image *image, bool finished)
{
    flush_all(image);
    image->process->last_time = larger_of(image->process->last_time, image->time);
    while (image->newest)
        visits_close(image, image->newest, finished);
}

void visits_end_process(struct fold *fold, struct process *process, bool finished)
{
    struct visit_end end = {finished, .first = true, .rank = process->rank};
    if (process->first_time)
        end.host_ns = time_between(process->first_time, process->last_time);
    struct counts total = {0};
    tally_count(&process->whole.work.tally, &total);
    counts_add(&fold->report->total, &total);
    fold->report->processes += counts_hold_work(&total);
    if (counts_hold_work(&total))
        add_to_region(&process->whole, &end, 0);
    if (process->outside.work.tally.count)
        add_to_region(&process->outside, &end, 0);
}
