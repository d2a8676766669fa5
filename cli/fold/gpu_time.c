/* Under --verify: pairs CUPTI's records, which come late, with their launches and visits. */
#include "fold/parts.h"
#include "util/intervals.h"

#include <inttypes.h>

enum {
    /* CUPTI hands over a buffer of some thousand records at a time. Far more are awaited only when
     * none will come. */
    MAX_AWAITED = 1 << 17
};

/* It outlives its visit until the last of the visit's kernels is recorded. */
struct visit_clock {
    struct region_sum *region;
    uint64_t began, ended;
    struct intervals busy;
    size_t holders;
};

struct awaited_launch {
    uint32_t correlation;
    uint64_t kernels_left;
    const struct operation **kernels;
    size_t kernel_count;
    struct visit_clock **clocks;
    size_t clock_count;
    UT_hash_handle hh;
};

static void release_clock(struct visit_clock *clock)
{
    if (--clock->holders)
        return;
    clock->region->region.busy_ns += clock->busy.length;
    clock->region->region.span_ns += clock->ended - clock->began;
    free(clock->busy.items);
    free(clock);
}

void gpu_time_close_visit(struct visit *visit, uint64_t time)
{
    visit->clock->ended = larger_of(visit->clock->ended, time);
    release_clock(visit->clock);
    visit->clock = NULL;
}

static void release_launch(struct awaited_launch *launch)
{
    for (size_t i = 0; i < launch->clock_count; i++)
        release_clock(launch->clocks[i]);
    free(launch->clocks);
    free(launch->kernels);
    free(launch);
}

static void join_visit(struct awaited_launch *launch, struct visit *visit, uint64_t time)
{
    if (visit->skipped)
        return;
    if (!visit->clock) {
        visit->clock = must_calloc(1, sizeof *visit->clock);
        *visit->clock = (struct visit_clock){
            visit->region, .began = visit->began ? visit->began : time, .holders = 1};
    }
    visit->clock->ended = larger_of(larger_of(visit->clock->ended, visit->clock->began), time);
    if (launch) {
        visit->clock->holders++;
        *APPEND(launch->clocks, launch->clock_count) = visit->clock;
    }
}

static struct awaited_launch *find_launch(const struct image *image, uint32_t correlation)
{
    struct awaited_launch *launch;
    HASH_FIND(hh, image->awaited, &correlation, sizeof correlation, launch);
    return launch;
}

static struct awaited_launch *await(struct image *image, uint32_t correlation,
                                    const struct operation *operation,
                                    const struct graph_content *graph)
{
    uint64_t kernels = graph ? graph->kernels : operation->is.kind == WORK_KERNEL;
    if (!kernels || !correlation || HASH_COUNT(image->awaited) == MAX_AWAITED ||
        find_launch(image, correlation))
        return NULL;
    struct awaited_launch *launch = must_calloc(1, sizeof *launch);
    launch->correlation = correlation;
    launch->kernels_left = kernels;
    if (!graph)
        *APPEND(launch->kernels, launch->kernel_count) = operation;
    for (uint32_t i = 0; graph && i < graph->work.count; i++) {
        if (graph->work.entries[i].work.kind == WORK_KERNEL)
            *APPEND(launch->kernels, launch->kernel_count) = graph->work.entries[i].operation;
    }
    HASH_ADD(hh, image->awaited, correlation, sizeof correlation, launch);
    return launch;
}

void gpu_time_expect(struct image *image, const struct work_event *event,
                     const struct operation *operation, const struct graph_content *graph)
{
    struct awaited_launch *launch = await(image, event->correlation, operation, graph);
    bool inside_marked = false;
    for (struct visit *visit = image->newest; visit; visit = visit->older) {
        if (visit_takes(visit, event->head.thread)) {
            join_visit(launch, visit, event->time);
            inside_marked = true;
        }
    }
    join_visit(launch, &image->process->whole, event->time);
    if (!inside_marked)
        join_visit(launch, &image->process->outside, event->time);
}

/* NULL for a kernel that the launch did not ask for. */
static const struct operation *kernel_named(const struct awaited_launch *launch, uint32_t hash)
{
    for (size_t i = 0; i < launch->kernel_count; i++) {
        if (launch->kernels[i]->kernel->symbol_hash == hash)
            return launch->kernels[i];
    }
    return launch->kernel_count == 1 && !launch->kernels[0]->is.in_graph ? launch->kernels[0]
                                                                         : NULL;
}

void gpu_time_record(struct image *image, const struct ran_event *event)
{
    struct verification *verify = &image->fold->report->verify;
    uint64_t duration = event->end > event->start ? event->end - event->start : 0;
    image->kernels_run++;
    verify->kernels_run++;
    verify->gpu_ns += duration;

    struct awaited_launch *launch = find_launch(image, event->correlation);
    const struct operation *operation = launch ? kernel_named(launch, event->symbol_hash) : NULL;
    if (image->fold->options->timeline && duration)
        fold_tell(image, (struct moment){MOMENT_KERNEL_RUN, .thread = event->head.thread,
                                         .start = event->start, .end = event->end,
                                         .name = operation ? operation->is.name : "(not counted)"});
    if (!launch)
        return;
    for (size_t i = 0; duration && i < launch->clock_count; i++) {
        /* Kernels that overlap count once. CUPTI keeps each thread's records apart, so they come
         * out of order. */
        struct visit_clock *clock = launch->clocks[i];
        intervals_add(&clock->busy, larger_of(event->start, clock->began), event->end);
        clock->ended = larger_of(clock->ended, event->end);
        if (operation)
            tally_entry(&clock->region->work, operation)->work.gpu_ns += duration;
    }
    if (--launch->kernels_left == 0) {
        HASH_DEL(image->awaited, launch);
        release_launch(launch);
    }
}

void gpu_time_end_image(struct image *image)
{
    struct fold *fold = image->fold;
    uint64_t counted = image->effort.counts.of[COUNT_KERNELS];
    HASH_RELEASE(image->awaited, release_launch);
    if (!fold->options->verify)
        return;
    if (image->kernels_run == counted && image->device_may_launch)
        fold_doubt(fold, "device-launch",
                   "a graph was made for kernels to launch, and neither the host nor CUPTI sees "
                   "such launches");
    if (image->kernels_run == counted || findings_find(&fold->report->doubts, "verify-unavailable"))
        return;
    fold_doubt(fold, "verify-mismatch",
               "CUPTI recorded %" PRIu64 " kernels in process %d, and %" PRIu64 " were counted: %s",
               image->kernels_run, fold_image_pid(image), counted,
               image->kernels_run > counted
                   ? "some were launched from the device, or past the shim"
                   : "another tool took CUPTI's records, or the process ended before they came");
}
