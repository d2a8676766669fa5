#include "fold/visits.h"

#include "fold/gpu_time.h"
#include "fold/windows.h"
#include "render/trace.h"

struct domain {
    bool named;
    UT_hash_handle hh;
    char name[];
};

struct visits_made {
    const struct region_sum *region;
    uint64_t count;
    UT_hash_handle hh;
};

struct region_sum *visits_region(struct fold *fold, const char *name, size_t length)
{
    struct region_sum *sum = fold->last_region;
    if (sum && sum->hh.keylen == length && memcmp(sum->region.name, name, length) == 0)
        return sum;
    HASH_FIND(hh, fold->regions, name, length, sum);
    if (!sum && HASH_COUNT(fold->regions) > MAX_REGIONS) {
        fold_limit_exceeded(fold, "distinct region names", MAX_REGIONS);
        return NULL;
    }
    if (!sum) {
        const char *kept = report_format(fold->report, "%.*s", (int)length, name);
        sum = must_calloc(1, sizeof *sum);
        region_sum_start(sum, kept, policy_rule(fold->request->policy, kept));
        HASH_ADD_KEYPTR(hh, fold->regions, kept, length, sum);
    }
    return fold->last_region = sum;
}

static bool domain_is_named(struct fold *fold, const char *name, size_t length)
{
    struct domain *domain;
    HASH_FIND(hh, fold->domains, name, length, domain);
    if (domain)
        return domain->named;
    domain = must_calloc(1, sizeof *domain + length + 1);
    memcpy(domain->name, name, length);
    bool named = domain->named = policy_names_domain(fold->request->policy, domain->name);
    if (HASH_COUNT(fold->domains) < MAX_REGIONS)
        HASH_ADD_KEYPTR(hh, fold->domains, domain->name, length, domain);
    else
        free(domain);
    return named;
}

static bool is_warm_up(struct process *process, const struct region_sum *region)
{
    if (!region->rule.skip)
        return false;
    struct visits_made *made;
    HASH_FIND_PTR(process->visits_made, &region, made);
    if (!made) {
        made = must_calloc(1, sizeof *made);
        made->region = region;
        HASH_ADD_PTR(process->visits_made, region, made);
    }
    return made->count++ < region->rule.skip;
}

static void flush_thread(struct image *image, struct thread *thread)
{
    struct process *process = image->process;
    bool inside_marked = false, inside_bounded = false;
    for (struct visit *visit = image->newest; visit; visit = visit->older) {
        if (!visit_takes(visit, thread->id))
            continue;
        stretch_merge(&visit->work, &thread->work, !inside_bounded);
        visit->work.holds_nested |= inside_marked;
        inside_marked = true;
        inside_bounded |= visit->region->region.bounded;
    }
    stretch_merge(&process->whole.work, &thread->work, !inside_bounded);
    process->whole.work.holds_nested |= inside_marked;
    if (!inside_marked)
        stretch_merge(&process->outside.work, &thread->work, true);
    if (image->fold->windows)
        windows_add(image, &thread->work);

    struct counts counts = {0};
    tally_count(&thread->work.tally, &counts);
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        process->total.of[kind] += counts.of[kind];
        image->fold->report->total.of[kind] += counts.of[kind];
    }
    image->kernels_counted += counts.of[COUNT_KERNELS];
    stretch_clear(&thread->work);
    thread->has_work = false;
}

void visits_flush(struct image *image)
{
    for (struct thread *thread = image->with_work; thread; thread = thread->next_with_work)
        flush_thread(image, thread);
    image->with_work = NULL;
}

static void open_visit(struct image *image, struct region_sum *region, int kind, uint64_t key,
                       uint32_t thread)
{
    struct fold *fold = image->fold;
    if (image->open_visits == MAX_OPEN_VISITS) {
        fold_limit_exceeded(fold, "visits open at once in one process", MAX_OPEN_VISITS);
        return;
    }
    visits_flush(image);
    struct visit *older = image->newest;
    if (older && older->thread != thread && region->rule.scope == SCOPE_PROCESS)
        fold->report->threads_overlap = true;

    struct visit *visit = fold->spare_visits;
    if (visit)
        fold->spare_visits = visit->older;
    else
        visit = must_calloc(1, sizeof *visit);
    visit->region = region;
    visit->kind = kind;
    visit->key = key;
    visit->thread = thread;
    visit->skipped = is_warm_up(image->process, region);
    visit->began = image->time;
    visit->older = older;
    visit->newer = NULL;
    if (older)
        older->newer = visit;
    image->newest = visit;
    image->open_visits++;
}

static void add_to_region(struct visit *visit, bool finished, int rank, uint64_t time)
{
    if (visit->skipped)
        region_sum_skip(visit->region, &visit->work);
    else
        region_sum_add(visit->region, &visit->work, finished, rank);
    if (visit->clock)
        gpu_time_close_visit(visit, time);
}

static void close_visit(struct image *image, struct visit *visit, bool finished)
{
    struct fold *fold = image->fold;
    visits_flush(image);
    add_to_region(visit, finished, image->process->rank, image->time);
    if (fold->request->trace)
        trace_visit(image, visit, finished);

    if (visit->older)
        visit->older->newer = visit->newer;
    *(visit->newer ? &visit->newer->older : &image->newest) = visit->older;
    image->open_visits--;
    stretch_clear(&visit->work);
    visit->older = fold->spare_visits;
    fold->spare_visits = visit;
}

static struct visit *find_open(const struct image *image, int kind, uint64_t key, uint32_t thread)
{
    bool by_thread = kind == MARKER_HEADER || kind == MARKER_NVTX_PUSH;
    struct visit *visit = image->newest;
    while (visit && (visit->kind != kind || visit->key != key ||
                     (visit->thread != thread &&
                      (by_thread || (kind == VISIT_STEP && !visit_takes(visit, thread))))))
        visit = visit->older;
    return visit;
}

void visits_begin_marker(struct image *image, const struct marker_event *marker, const char *name,
                         size_t length)
{
    struct fold *fold = image->fold;
    int kind = marker->head.detail;
    if (marker->domain_length && !domain_is_named(fold, name, marker->domain_length - 1))
        return;
    /* Starting the profiler twice starts it once. */
    if (kind == MARKER_PROFILER && find_open(image, kind, marker->key, 0))
        return;
    struct region_sum *region = visits_region(fold, name, length);
    /* A marker of that name must not pass for the whole program. */
    if (region == fold->program)
        region = visits_region(fold, "\"" PROGRAM_REGION "\"", strlen(PROGRAM_REGION) + 2);
    if (region)
        open_visit(image, region, kind, marker->key, marker->head.thread);
}

void visits_end_marker(struct image *image, const struct marker_event *marker)
{
    struct visit *visit = find_open(image, marker->head.detail, marker->key, marker->head.thread);
    if (visit)
        close_visit(image, visit, true);
}

void visits_begin_step(struct image *image, uint32_t thread)
{
    struct visit *last = find_open(image, VISIT_STEP, 0, thread);
    if (last)
        close_visit(image, last, true);
    struct region_sum *region = visits_region(image->fold, STEP_REGION, strlen(STEP_REGION));
    if (region)
        open_visit(image, region, VISIT_STEP, 0, thread);
}

void visits_close_all(struct image *image, bool finished)
{
    visits_flush(image);
    while (image->newest)
        close_visit(image, image->newest, finished);
}

void visits_begin_process(struct fold *fold, struct process *process)
{
    process->whole = (struct visit){
        .region = fold->program, .kind = VISIT_UNMARKED, .skipped = fold->program->rule.skip > 0};
    process->outside = (struct visit){.region = &fold->outside, .kind = VISIT_UNMARKED};
}

void visits_end_process(struct process *process, bool finished)
{
    if (counts_hold_work(&process->total))
        add_to_region(&process->whole, finished, process->rank, 0);
    if (process->outside.work.tally.count)
        add_to_region(&process->outside, finished, process->rank, 0);
    stretch_release(&process->whole.work);
    stretch_release(&process->outside.work);
    HASH_RELEASE(process->visits_made, free);
}

void visits_release(struct fold *fold)
{
    while (fold->spare_visits) {
        struct visit *visit = fold->spare_visits;
        fold->spare_visits = visit->older;
        stretch_release(&visit->work);
        free(visit);
    }
    HASH_RELEASE(fold->domains, free);
}
