/* The life of a fold, of its processes and of their images. */
#include "fold/calls.h"
#include "fold/gpu_time.h"
#include "fold/graphs.h"
#include "fold/incidents.h"
#include "fold/markers.h"
#include "fold/steps.h"
#include "fold/stopping.h"
#include "fold/threads.h"
#include "fold/timings.h"
#include "fold/visits.h"
#include "fold/windows.h"

#include <utlist.h>

struct fold *fold_new(const struct fold_options *options, struct report *report)
{
    struct fold *fold = must_calloc(1, sizeof *fold);
    fold->options = options;
    fold->report = report;
    fold->catalog = (struct catalog){.report = report};
    cuts_adopt_globs(&report->cuts, report->memory, &options->cuts);
    report->pinned_sms = options->pinned_sms;
    report->lines = report->stacks = options->lines;
    report->verify.asked = options->verify;

    fold->program = visits_region(fold, PROGRAM_REGION, strlen(PROGRAM_REGION));
    region_sum_start(&fold->outside, report->outside.name,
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

static void add_rank(struct fold *fold, int rank, int world_size)
{
    size_t at = fold->rank_count;
    while (at > 0 && fold->ranks[at - 1] > rank)
        at--;
    if (world_size > fold->report->world_size)
        fold->report->world_size = world_size;
    if (at > 0 && fold->ranks[at - 1] == rank)
        return;
    (void)APPEND(fold->ranks, fold->rank_count);
    memmove(fold->ranks + at + 1, fold->ranks + at, (fold->rank_count - 1 - at) * sizeof(int));
    fold->ranks[at] = rank;
}

void fold_report_rank(struct image *image)
{
    image->rank_is_reported = true;
    if (image->process->rank != NO_RANK)
        add_rank(image->fold, image->process->rank, image->world_size);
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
    struct process_key key;
    memset(&key, 0, sizeof key);
    key.start_time = hello->start_time;
    key.pid = hello->pid;
    struct process *process;
    HASH_FIND(hh, fold->replaced, &key, sizeof key, process);
    if (process) {
        HASH_DEL(fold->replaced, process);
    } else {
        process = must_calloc(1, sizeof *process);
        process->is = key;
        memcpy(process->ancestors, hello + 1,
               smaller_of(hello->head.bytes - sizeof *hello, sizeof process->ancestors));
        visits_begin_process(fold, process);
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

static void end_process(struct fold *fold, struct process *process, bool finished)
{
    fold->report->processes += counts_hold_work(&process->total);
    steps_end_process(fold, process);
    visits_end_process(process, finished || process->stopped);
    free(process);
}

void fold_end_image(struct image *image, enum image_end how)
{
    struct fold *fold = image->fold;
    struct process *process = image->process;
    if (process) {
        image->ended = true;
        incidents_end_image(image);
        threads_leave_all(image, how == IMAGE_EXITED);
        visits_close_all(image, how == IMAGE_EXITED);
        gpu_time_end_image(image);
        timings_end_image(image);
        if (how == IMAGE_REPLACED)
            HASH_ADD(hh, fold->replaced, is, sizeof process->is, process);
        else
            end_process(fold, process, how == IMAGE_EXITED);
    }
    windows_close_all(image);
    graphs_release(image);
    threads_release(image);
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
    return image->did_work;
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
    incidents_settle(image);
    char *query = image->query;
    image->query = NULL;
    *ticket = image->query_ticket;
    return query;
}

static void *keep(struct report *report, void *array, size_t count, size_t size)
{
    void *kept = count ? memcpy(report_alloc(report, count, size), array, count * size) : NULL;
    free(array);
    return kept;
}

static void export_regions(struct fold *fold)
{
    struct report *report = fold->report;
    report->regions = report_alloc(report, HASH_COUNT(fold->regions) + 1, sizeof *report->regions);
    for (struct region_sum *sum = fold->regions; sum; sum = sum->hh.next)
        report->regions[report->region_count++] = region_sum_export(sum, report);
    report->outside = region_sum_export(&fold->outside, report);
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

static void release_region(struct region_sum *sum)
{
    region_sum_release(sum);
    free(sum);
}

void fold_finish(struct fold *fold)
{
    struct report *report = fold->report;
#define END_AS_FINISHED(process) end_process(fold, process, true)
    /* What these went on to run did no GPU work. */
    HASH_RELEASE(fold->replaced, END_AS_FINISHED);
    steps_choose(fold);
    export_regions(fold);
    steps_finish(fold);
    calls_finish(fold);
    stopping_finish(fold);
    require_stacks(fold);
    report->rank_count = fold->rank_count;
    report->ranks = keep(report, fold->ranks, fold->rank_count, sizeof *fold->ranks);
    if (fold->node > 1 && report->rank_count)
        report_place_ranks_on_node(report, fold->node - 1);

    HASH_RELEASE(fold->regions, release_region);
    region_sum_release(&fold->outside);
    visits_release(fold);
    markers_release(fold);
    index_clear(&fold->text_numbers);
    catalog_release(&fold->catalog);
    free(fold);
}
