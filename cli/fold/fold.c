/* The life of a fold, of its processes, of their images and of their threads. */
#include "fold/catalog.h"
#include "fold/incidents.h"
#include "fold/steps.h"

#include <utlist.h>

struct fold *fold_new(const struct fold_options *options, struct report *report)
{
    struct fold *fold = must_calloc(1, sizeof *fold);
    fold->options = options;
    fold->report = report;
    cuts_adopt_globs(&report->cuts, report->memory, &options->cuts);
    report->pinned_sms = options->pinned_sms;
    report->lines = report->stacks = options->lines;
    report->verify.asked = options->verify;

    fold->program = visits_region(fold, PROGRAM_REGION);
    fold->outside =
        region_sum_new(report->outside.name,
                       (struct terms){.loop_threshold = fold->program->terms.loop_threshold,
                                      .allowed_repeats = fold->program->terms.allowed_repeats});
    return fold;
}

struct image *fold_begin_image(struct fold *fold, const struct definitions *definitions)
{
    struct image *image = must_calloc(1, sizeof *image);
    image->fold = fold;
    image->definitions = definitions;
    DL_APPEND(fold->images, image);
    return image;
}

void fold_report_rank(struct image *image)
{
    struct report *report = image->fold->report;
    int rank = image->process->rank;
    image->rank_is_reported = true;
    if (rank == NO_RANK)
        return;
    if (image->world_size > report->world_size)
        report->world_size = image->world_size;
    size_t count = report->rank_count, at = count;
    while (at > 0 && report->ranks[at - 1] > rank)
        at--;
    if (at > 0 && report->ranks[at - 1] == rank)
        return;
    (void)ARENA_APPEND(report->memory, report->ranks, report->rank_count);
    memmove(report->ranks + at + 1, report->ranks + at, (count - at) * sizeof rank);
    report->ranks[at] = rank;
}

/* Lightning's first rank starts the others, and may have used the GPU before it knew its rank. */
static void rank_the_parent(struct fold *fold, const struct process *child)
{
    for (struct image *image = fold->images; image; image = image->next) {
        struct process *process = image->process;
        if (process && process->is.pid == child->ancestors[0] && process->rank == NO_RANK) {
            process->rank = 0;
            if (image->rank_is_reported)
                fold_report_rank(image);
        }
    }
}

void fold_join_process(struct image *image, const struct hello_event *hello)
{
    struct fold *fold = image->fold;
    struct process *process;
    HASH_GET(fold->replaced, is, ((struct process_key){hello->start_time, hello->pid}), process);
    HASH_DEL(fold->replaced, process);
    if (!process->whole.region) {
        memcpy(process->ancestors, hello + 1,
               smaller_of(hello->head.bytes - sizeof *hello, sizeof process->ancestors));
        process->whole.region = fold->program;
        process->whole.skipped = fold->program->terms.skip > 0;
        process->outside.region = fold->outside;
    }
    process->rank = hello->rank < 0 ? NO_RANK : hello->rank;
    image->world_size = hello->world_size;
    if (hello->node && hello->rank > 0)
        rank_the_parent(fold, process);
    fold->node = hello->node ? hello->node : fold->node;
    process->stopped |= fold->stop.done;
    image->process = process;
    fold_tell(image, (struct moment){MOMENT_PROCESS, .rank = process->rank});
}

struct thread *fold_thread(struct image *image, uint32_t id)
{
    struct thread *thread;
    HASH_FIND(hh, image->threads, &id, sizeof id, thread);
    if (!thread && HASH_COUNT(image->threads) == MAX_LIVE_THREADS) {
        fold_limit_exceeded(image->fold, "live threads with GPU work in one process",
                            MAX_LIVE_THREADS);
    } else if (!thread) {
        HASH_GET(image->threads, id, id, thread);
        thread->image = image;
    }
    return image->last_thread = thread;
}

/* Decides on the refused calls that still wait for what follows them. */
static void settle_failures(struct image *image)
{
    for (struct thread *thread = image->threads; thread; thread = thread->hh.next)
        failures_settle(thread, NULL, ID_NONE);
}

static void leave_all(struct thread *thread, bool finished)
{
    calls_leave(thread, 0, finished);
    loop_turns_leave(thread, 0, finished);
}

static void free_thread(struct thread *thread)
{
    free(thread->open_turns);
    free(thread->open_calls);
    activity_release(&thread->work);
    turns_release(&thread->turns);
    arguments_release(&thread->arguments);
    free(thread);
}

void fold_end_thread(struct image *image, uint32_t id)
{
    struct thread *thread;
    HASH_FIND(hh, image->threads, &id, sizeof id, thread);
    if (!thread)
        return;
    leave_all(thread, true);
    failures_settle(thread, NULL, ID_NONE);
    visits_flush(image);
    image->last_thread = NULL;
    HASH_DEL(image->threads, thread);
    free_thread(thread);
}

static void free_progress(struct progress *progress)
{
    tally_release(&progress->first_uses);
    free(progress);
}

static void end_process(struct fold *fold, struct process *process, bool finished)
{
    steps_end_process(fold, process);
    visits_end_process(fold, process, finished || process->stopped);
    activity_release(&process->whole.work);
    activity_release(&process->outside.work);
    HASH_RELEASE(process->progress, free_progress);
    free(process);
}

void fold_end_image(struct image *image, enum image_end how)
{
    struct fold *fold = image->fold;
    struct process *process = image->process;
    if (process) {
        image->ended = true;
        settle_failures(image);
        captures_end_image(image);
        unused_graphs_end_image(image);
        for (struct thread *thread = image->threads; thread; thread = thread->hh.next)
            leave_all(thread, how == IMAGE_EXITED);
        visits_end_image(image, how == IMAGE_EXITED);
        gpu_time_end_image(image);
        timings_end_image(image);
        if (how == IMAGE_REPLACED)
            HASH_ADD(hh, fold->replaced, is, sizeof process->is, process);
        else
            end_process(fold, process, how == IMAGE_EXITED);
    }
    windows_close_all(image);
    graphs_release(image);
    timers_release(image);
    HASH_RELEASE(image->threads, free_thread);
    activity_release(&image->handed);
    tally_release(&image->leading);
    DL_DELETE(fold->images, image);
    free(image->query);
    free(image);
}

uint64_t fold_image_time(const struct image *image)
{
    return image->samples.time;
}

bool fold_image_did_work(const struct image *image)
{
    return image->effort.operations;
}

uint64_t fold_work_seen(const struct fold *fold)
{
    return fold->work_seen;
}

bool fold_has_query(const struct image *image)
{
    return image->query != NULL;
}

char *fold_take_query(struct image *image, uint32_t *ticket)
{
    for (struct image *each = image->fold->images; each; each = each->next)
        visits_flush(each);
    settle_failures(image);
    char *query = image->query;
    image->query = NULL;
    *ticket = image->query_ticket;
    return query;
}

static void export_regions(struct fold *fold)
{
    struct report *report = fold->report;
    report->regions = report_alloc(report, HASH_COUNT(fold->regions), sizeof *report->regions);
    for (struct region_sum *sum = fold->regions; sum; sum = sum->hh.next)
        report->regions[report->region_count++] = region_sum_export(sum, report);
    report->outside = region_sum_export(fold->outside, report);
    if (report->region_count == 1 && !fold->options->policy->budget)
        return;
    activity_drop_compilers(&fold->rest);
    report->rest = region_of_visit(
        report, REST_REGION, (struct terms){.loop_threshold = DEFAULT_LOOP_THRESHOLD}, &fold->rest);
}

/* Work with no stack would be in no step or call, and so escape their limits. */
static void require_stacks(struct fold *fold)
{
    const struct cuts *cuts = &fold->options->cuts;
    if ((cuts->steps || cuts->function_count) &&
        (fold->report->lines_sampled || fold->report->places.stacks_cut))
        fold_doubt(fold, "stacks-missing",
                   "some work has no whole call stack, so its step or call is not known; use "
                   "markers or --step-kernel");
}

void fold_finish(struct fold *fold)
{
    struct report *report = fold->report;
#define END_AS_FINISHED(process) end_process(fold, process, true)
    /* What these went on to run did no GPU work. */
    HASH_RELEASE(fold->replaced, END_AS_FINISHED);
    steps_finish(fold);
    export_regions(fold);
    calls_finish(fold);
    stopping_finish(fold);
    require_stacks(fold);
    if (fold->node > 1 && report->rank_count)
        report_place_ranks_on_node(report, fold->node - 1);

    HASH_RELEASE(fold->regions, region_sum_free);
    region_sum_free(fold->outside);
    activity_release(&fold->rest);
    for (struct visit *visit = fold->spare_visits, *older; visit; visit = older) {
        older = visit->older;
        activity_release(&visit->work);
        free(visit);
    }
    index_clear(&fold->domains);
    index_clear(&fold->loops_in_function);
    index_clear(&fold->text_numbers);
    catalog_release(fold);
    free(fold);
}
