#include "model/merge.h"

#include "util/memory.h"

struct merger {
    struct report *report;
    struct index regions, ranks, notes, devices, excerpts;
    struct index parts; /* the work, paths and loops of all regions, to their positions there */
    size_t files, excerpt_lines;
    const struct places *from;   /* of the report that is being added */
    const struct stack **copies; /* of its stacks, by number, so that copying them all is linear */
};

/* A report is freed once it is added, so that memory does not grow with the number of ranks. What
 * is kept of it is therefore adopted: copied, with its sites and stacks. */
#define ADOPT_ARRAY(merger, items, count)                                                          \
    ((items) = arena_copy((merger)->report->memory, items, count, sizeof *(items)))

static void adopt_texts(struct merger *merger, const char ***texts, size_t count)
{
    const char **copies = report_alloc(merger->report, count + 1, sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = report_strdup(merger->report, (*texts)[i]);
    *texts = copies;
}

static uint32_t adopt_stack(struct merger *merger, uint32_t number)
{
    struct places *places = &merger->report->places;
    const struct stack **copies = merger->copies;
    if (copies[number])
        return copies[number]->number;
    AUTO_FREE const struct stack **nodes = stack_nodes(stack_numbered(merger->from, number));
    for (const struct stack **node = nodes; *node; node++)
        if (!copies[(*node)->number])
            copies[(*node)->number] = stack_push(places, copies[stack_number((*node)->parent)],
                                                 frame_intern(places, (*node)->frame));
    return stack_number(copies[number]);
}

static struct charge *adopt_charges(struct merger *merger, struct charge *charges, size_t count)
{
    ADOPT_ARRAY(merger, charges, count);
    ARRAY_EACH (struct charge, charge, charges, count) {
        struct whereabouts *at = &charge->at;
        uint32_t *stacks[] = {&at->stack, &at->before, &at->after, &at->seen, &at->statement};
        for (size_t i = 0; i < COUNT_OF(stacks); i++)
            *stacks[i] = adopt_stack(merger, *stacks[i]);
    }
    return charges;
}

static void merge_timing(struct merger *merger, struct gpu_timing *timing,
                         const struct gpu_timing *more)
{
    if (!timing_is_idler(more, timing))
        return;
    *timing = *more;
    timing->charges = adopt_charges(merger, more->charges, more->charge_count);
    timing->slow.charges = adopt_charges(merger, more->slow.charges, more->slow.charge_count);
    timing->lanes.slices = adopt_charges(merger, more->lanes.slices, more->lanes.count);
}

/* Ends the key of a part, and gives where that is in its region's list: `count` for a new one. */
static size_t part_position(struct merger *merger, const struct region *sum, size_t count)
{
    /* Regions move, but each has a copy of its name that does not. */
    index_key_number(&merger->parts, (uintptr_t)sum->name);
    size_t *position = index_value(&merger->parts, sizeof *position);
    return merger->parts.was_new ? *position = count : *position;
}

/* Gives the work's position in the merged region. */
static size_t merge_work(struct merger *merger, struct region *sum, const struct work *work)
{
    struct index *index = &merger->parts;
    struct places *places = &merger->report->places;
    work_key_form(index, work);
    index_key_text(index, work->full_name);
    index_key_number(index, (uintptr_t)site_intern(places, work->site));
    index_key_number(index, (uint64_t)work->geometry.block[0] << 32 | work->geometry.block[1]);
    index_key_number(index, (uint64_t)work->geometry.block[2] << 32 | work->geometry.shared_bytes);
    index_key_number(index, (uint64_t)work->geometry.sms << 32 | work->geometry.blocks_per_sm);
    size_t at = part_position(merger, sum, sum->work_count);
    if (at < sum->work_count)
        work_add(&sum->work[at], work);
    else
        *ARENA_APPEND(places->memory, sum->work, sum->work_count) = work_adopt(places, work);
    return at;
}

static void merge_path(struct merger *merger, struct region *sum, struct path path,
                       const size_t *work_positions)
{
    path.work = work_positions[path.work];
    path.stack = adopt_stack(merger, path.stack);
    index_key_number(&merger->parts, path.stack);
    index_key_number(&merger->parts, path.work);
    size_t at = part_position(merger, sum, sum->path_count);
    if (at == sum->path_count) {
        *ARENA_APPEND(merger->report->memory, sum->paths, sum->path_count) = path;
        return;
    }
    struct path *known = &sum->paths[at];
    known->count = saturating_add(known->count, path.count);
    known->arguments_change |= path.arguments_change;
    known->host_ns = saturating_add(known->host_ns, path.host_ns);
    known->max_per_visit = larger_of(known->max_per_visit, path.max_per_visit);
}

/* Between two visits of one loop: by counts, then the lower rank. */
static bool is_worse(const struct source_loop *a, const struct source_loop *b)
{
    if (loop_is_guilty(a) != loop_is_guilty(b))
        return loop_is_guilty(a);
    return takes_blame(COMPARE(a->operations, b->operations), a->rank, b->rank);
}

static void merge_source_loop(struct merger *merger, struct region *sum, struct source_loop loop)
{
    struct report *report = merger->report;
    loop.stack = adopt_stack(merger, loop.stack);
    index_key_number(&merger->parts, (uint64_t)loop.stack << 1 | (loop.kind == LOOP_UNEXPLAINED));
    size_t at = part_position(merger, sum, sum->loop_count);
    if (at == sum->loop_count)
        (void)ARENA_APPEND(report->memory, sum->loops, sum->loop_count);
    else if (!is_worse(&loop, &sum->loops[at]))
        return;
    loop.site = site_intern(&report->places, loop.site);
    loop.busiest = site_intern(&report->places, loop.busiest);
    loop.body = report_strdup(report, loop.body);
    loop.blocks = report_strdup(report, loop.blocks);
    loop.advice = report_strdup(report, loop.advice);
    sum->loops[at] = loop;
}

/* `sum` starts as all zeros. */
static void merge_region(struct merger *merger, struct region *sum, const struct region *more)
{
    if (!sum->name) {
        *sum = empty_region;
        sum->name = report_strdup(merger->report, more->name);
        sum->folded = more->folded;
    }
    bool worse = region_add(sum, more);
    AUTO_FREE size_t *positions = must_calloc(more->work_count, sizeof *positions);
    for (size_t i = 0; i < more->work_count; i++)
        positions[i] = merge_work(merger, sum, &more->work[i]);
    if (worse) {
        ADOPT_ARRAY(merger, sum->loop.sequence, sum->loop.sequence_length);
        ADOPT_ARRAY(merger, sum->loop.cycles, sum->loop.cycle_count);
        ARRAY_EACH (struct cycle, cycle, sum->loop.cycles, sum->loop.cycle_count)
            ADOPT_ARRAY(merger, cycle->steps, cycle->step_count);
        loop_renumber(&sum->loop, positions);
    }
    for (size_t i = 0; i < more->path_count; i++)
        merge_path(merger, sum, more->paths[i], positions);
    for (size_t i = 0; i < more->loop_count; i++)
        merge_source_loop(merger, sum, more->loops[i]);
    merge_timing(merger, &sum->timing, &more->timing);
    history_merge(&sum->history, merger->report->memory, &more->history);
    if (more->steady && !sum->steady)
        sum->steady = report_alloc(merger->report, 1, sizeof *sum);
    if (more->steady)
        merge_region(merger, sum->steady, more->steady);
}

static char *merge_regions(struct merger *merger, const struct report *other)
{
    struct report *report = merger->report;
    ARRAY_EACH (const struct region, more, other->regions, other->region_count) {
        size_t number = index_add_text(&merger->regions, more->name);
        if (number == report->region_count)
            ARENA_APPEND(report->memory, report->regions, report->region_count)->folded =
                more->folded;
        struct region *sum = &report->regions[number];
        if (sum->folded.skip != more->folded.skip || sum->folded.scope != more->folded.scope ||
            sum->folded.loop_threshold != more->folded.loop_threshold ||
            sum->folded.allow_digest != more->folded.allow_digest)
            return must_format("it counted '%s' with another skip, scope, threshold or allow-list; "
                               "run all with the same options",
                               more->name);
        merge_region(merger, sum, more);
        if (region_has_one_visit(more))
            history_add(&sum->history, report->memory, 0,
                        &(struct bucket){1, .warm_up = 1, more->max, more->host_ns});
    }
    merge_region(merger, &report->outside, &other->outside);
    if (other->rest.visits)
        merge_region(merger, &report->rest, &other->rest);
    return NULL;
}

static char *merge_ranks(struct merger *merger, const struct report *other)
{
    struct report *report = merger->report;
    if (report->world_size && other->world_size && report->world_size != other->world_size)
        return must_format("it is from a job of %d ranks, and the others from one of %d; remove "
                           "the files of earlier jobs",
                           other->world_size, report->world_size);
    if (other->world_size)
        report->world_size = other->world_size;
    ARRAY_EACH (const int, rank, other->ranks, other->rank_count) {
        if (index_add_number(&merger->ranks, (uint64_t)*rank) != report->rank_count)
            return must_format("rank %d is in an earlier file too; give each rank once", *rank);
        *ARENA_APPEND(report->memory, report->ranks, report->rank_count) = *rank;
    }
    return NULL;
}

static void merge_findings(struct merger *merger, const struct report *other)
{
    struct report *report = merger->report;
    ARRAY_EACH (const struct finding, doubt, other->doubts.items, other->doubts.count)
        if (strcmp(doubt->code, MISSING_RANK) != 0)
            report_adopt_finding(report, &report->doubts, doubt);
    for (size_t i = 0; i < other->incidents.count; i++) {
        struct incident incident = other->incidents.items[i];
        incident.stack = adopt_stack(merger, incident.stack);
        incidents_add(&report->incidents, &report->places, incident);
    }
    ARRAY_EACH (const struct finding, note, other->notes.items, other->notes.count) {
        index_key_text(&merger->notes, note->region);
        index_key_text(&merger->notes, note->message);
        if (index_add(&merger->notes) == report->notes.count)
            report_adopt_finding(report, &report->notes, note);
    }
}

static void merge_excerpt(struct merger *merger, struct excerpt excerpt)
{
    struct excerpts *sum = &merger->report->excerpts;
    if (!excerpt.line_count || merger->excerpt_lines + excerpt.line_count > MAX_EXCERPT_LINES)
        return;
    index_key_text(&merger->excerpts, excerpt.file);
    index_key_number(&merger->excerpts, excerpt.first_line);
    if (index_add_number(&merger->excerpts, excerpt.line_count) < sum->count)
        return;
    merger->excerpt_lines += excerpt.line_count;
    excerpt.file = report_strdup(merger->report, excerpt.file);
    adopt_texts(merger, &excerpt.lines, excerpt.line_count);
    *ARENA_APPEND(merger->report->memory, sum->items, sum->count) = excerpt;
}

/* Where the reports took different loops, the first one's is shown. */
static void merge_steps(struct merger *merger, const struct step_loop *more)
{
    struct step_loop *steps = &merger->report->steps;
    const struct site *site = site_intern(&merger->report->places, more->site);
    if (site && !steps->site)
        *steps = (struct step_loop){site, adopt_stack(merger, more->stack), .nth = more->nth};
    if (!site || site != steps->site)
        return;
    steps->judged |= more->judged;
    steps->processes = saturating_add(steps->processes, more->processes);
    steps->count = saturating_add(steps->count, more->count);
    steps->warm_up = saturating_add(steps->warm_up, more->warm_up);
    steps->other = saturating_add(steps->other, more->other);
    for (size_t i = 0; i < more->kind_count; i++)
        steps_add_kind(steps, merger->report->memory, &more->kinds[i]);
    steps_sort_kinds(steps);
    merge_timing(merger, &steps->timing, &more->timing);
}

/* What ran, where and how. The end that is shown is the first bad one. */
static void merge_setting(struct merger *merger, const struct report *other)
{
    struct report *report = merger->report;
    if (!merger->files ||
        (program_ended_well(&report->program) && !program_ended_well(&other->program))) {
        report->program = other->program;
        adopt_texts(merger, &report->program.argv, report->program.argc);
    }
    ARRAY_EACH (const struct device, device, other->devices, other->device_count) {
        index_key_text(&merger->devices, device->name);
        if (index_add_number(&merger->devices, device->sms) == report->device_count)
            *ARENA_APPEND(report->memory, report->devices, report->device_count) =
                (struct device){report_strdup(report, device->name), device->sms};
    }
    cuts_adopt_globs(&report->cuts, report->memory, &other->cuts);
    for (size_t i = 0; i < other->root_count; i++)
        report_add_root(report, other->roots[i]);
    report->folder = report_strdup(report, other->folder);
    report->pinned_sms = other->pinned_sms;
    report->lines |= other->lines;
    report->stacks = other->stacks && (report->stacks || !merger->files);
    report->places.stacks_cut |= other->places.stacks_cut;
    report->lines_sampled |= other->lines_sampled;
    report->threads_overlap |= other->threads_overlap;
    report->verify.asked = other->verify.asked && (report->verify.asked || !merger->files);
}

struct merger *merge_begin(void)
{
    struct merger *merger = must_calloc(1, sizeof *merger);
    merger->report = report_new();
    merger->report->outside = (struct region){0};
    return merger;
}

char *merge_add(struct merger *merger, struct report *other)
{
    struct report *report = merger->report;
    if (other->growth.size_count)
        return must_strdup("it is from 'gpuflight scale'; show it on its own");
    if (merger->files && report->pinned_sms != other->pinned_sms)
        return must_strdup("it was run with another --sms; run all with the same options");
    report_name_only_rank(other);
    AUTO_FREE const struct stack **copies =
        must_calloc(other->places.node_count + 1, sizeof *copies);
    merger->from = &other->places;
    merger->copies = copies;
    char *error = merge_ranks(merger, other);
    if (error || (error = merge_regions(merger, other)))
        return error;
    merge_findings(merger, other);
    merge_steps(merger, &other->steps);
    merge_setting(merger, other);
    for (size_t i = 0; i < other->excerpts.count; i++)
        merge_excerpt(merger, other->excerpts.items[i]);
    counts_add(&report->total, &other->total);
    report->processes = saturating_add(report->processes, other->processes);
    report->verify.kernels_run =
        saturating_add(report->verify.kernels_run, other->verify.kernels_run);
    report->verify.gpu_ns = saturating_add(report->verify.gpu_ns, other->verify.gpu_ns);
    merger->files++;
    return NULL;
}

static void sort_region(struct region *region)
{
    region_sort_work(region);
    if (region_has_one_visit(region))
        region->history = (struct history){0};
    region->loop_count = source_loops_sort(region->loops, region->loop_count);
    if (region->steady)
        region_sort_work(region->steady);
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

struct report *merge_end(struct merger *merger)
{
    struct report *report = merger->report;
    for (size_t i = 0; i < report->region_count; i++)
        sort_region(&report->regions[i]);
    sort_region(&report->outside);
    sort_region(&report->rest);
    if (report->rank_count)
        qsort(report->ranks, report->rank_count, sizeof *report->ranks, ascending);

    struct index *indexes[] = {&merger->regions, &merger->ranks,    &merger->notes,
                               &merger->devices, &merger->excerpts, &merger->parts};
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        index_clear(indexes[i]);
    free(merger);
    return report;
}
