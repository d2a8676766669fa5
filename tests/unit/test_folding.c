/* Seeded random runs, folded by the product and by a plain model that reads the whole list of
 * events again for each visit. */
#include "model/merge.h"
#include "observe/pipeline.h"
#include "util/memory.h"
#include "json/policy_json.h"
#include "json/shapes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    SEEDS = 3000,
    MAX_STEPS = 300,
    THREADS = 3,
    RANKS = 3,
    KERNELS = 12,
    SMS = 10,
    THRESHOLD = 2
};

static const char *const region_names[] = {"a", "b", "c"};

struct step {
    enum event_kind kind;
    uint32_t thread;
    int what; /* a kernel, a copy_detail or a marker_kind */
    int name_or_key;
    bool small;
};

struct run {
    struct step steps[MAX_STEPS];
    int count;
    bool by_thread, killed, bounded;
    int skip;
};

static int pick(uint64_t *seed, int choices)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((*seed >> 33) % (uint64_t)choices);
}

static struct run make_run(uint64_t seed)
{
    static const enum event_kind kinds[] = {EVENT_KERNEL, EVENT_KERNEL,    EVENT_KERNEL, EVENT_COPY,
                                            EVENT_MEMSET, EVENT_SYNC,      EVENT_BEGIN,  EVENT_END,
                                            EVENT_END,    EVENT_THREAD_END};
    struct run run = {.count = pick(&seed, MAX_STEPS)};
    run.by_thread = pick(&seed, 2);
    run.killed = pick(&seed, 2);
    run.bounded = pick(&seed, 2);
    run.skip = pick(&seed, 3);
    for (struct step *step = run.steps; step < run.steps + run.count; step++) {
        step->kind = kinds[pick(&seed, COUNT_OF(kinds))];
        step->thread = 1 + (uint32_t)pick(&seed, THREADS);
        step->what = pick(&seed, step->kind == EVENT_KERNEL ? KERNELS
                                 : step->kind == EVENT_COPY ? 2 * COPY_BLOCKING
                                                            : 3);
        step->name_or_key = pick(&seed, 3);
        step->small = pick(&seed, 4);
    }
    return run;
}

static uint64_t key_of(const struct step *marker)
{
    return marker->what == MARKER_NVTX_RANGE ? (uint64_t)marker->name_or_key : 0;
}

static void send(struct feed *feed, const void *event, size_t bytes, const char *text)
{
    uint64_t words[4 * SLOT_WORDS] = {0};
    stpcpy(mempcpy(words, event, bytes), text);
    uint16_t size = (uint16_t)(bytes + strlen(text));
    memcpy((char *)words + offsetof(struct event_head, bytes), &size, sizeof size);
    assert_true(feed_event(feed, (struct event_head *)words));
}

static void send_step(struct feed *feed, const struct step *step)
{
    struct event_head head = {step->kind, (uint8_t)step->what, .thread = step->thread};
    struct marker_event marker = {head, .key = key_of(step)};
    struct work_event work = {head, .kernel = ID_FIRST + (uint32_t)step->what,
                              .grid = {step->small ? SMS / 2 - 1 : SMS / 2, 1, 1}};
    if (step->kind != EVENT_KERNEL)
        work.bytes = (1U << 20) - step->small;
    if (step->kind == EVENT_BEGIN || step->kind == EVENT_END)
        send(feed, &marker, sizeof marker, region_names[step->name_or_key]);
    else
        send(feed, &work, sizeof work, "");
}

static void fold_process(struct pipeline *pipeline, const struct run *run, int rank)
{
    struct feed *feed = &pipeline->feeds[0];
    send(feed, &(struct hello_event){{.kind = EVENT_HELLO}, .rank = rank},
         sizeof(struct hello_event), "");
    for (uint32_t i = 0; i < KERNELS; i++) {
        /* Two shapes share each name, and so repeat together. */
        struct kernel_event kernel = {
            {.kind = EVENT_DEFINE_KERNEL}, ID_FIRST + i, .shape = {{1 + i % 2, 1, 1}, .sms = SMS}};
        send(feed, &kernel, sizeof kernel, (char[]){(char)('k' + i / 2), '\0'});
    }
    for (int i = 0; i < run->count; i++)
        send_step(feed, &run->steps[i]);
    feed_end_image(feed, run->killed ? IMAGE_CUT_SHORT : IMAGE_EXITED);
}

/* Each of the runs is a rank; the last is folded first. */
static struct report *fold_ranks(const struct run *settings, const struct run *runs, int first_rank,
                                 int count)
{
    static const char budget[] =
        "{\"version\": 1, \"regions\": {\"a\": {\"allow_syncs\": [{\"kernel\": \"copy\"}]}}}";
    struct report *report = report_new();
    struct policy *policy = policy_new(report->memory);
    policy->budget = budget_new(report->memory, false);
    assert_null(budget_parse(policy->budget, budget, strlen(budget)));
    policy->flags.skip = settings->skip;
    policy->flags.scope = settings->by_thread ? SCOPE_THREAD : SCOPE_PROCESS;
    policy->flags.loop_threshold = THRESHOLD;
    if (settings->bounded)
        policy->flags.max[COUNT_KERNELS] = 1;
    const struct fold_options options = {.policy = policy};
    struct pipeline *pipeline = pipeline_new(&options, report, NULL, true);
    while (count-- > 0)
        fold_process(pipeline, &runs[count], first_rank + count);
    pipeline_finish(pipeline);
    return report;
}

/* For each begin, the step that ends it, or the run's length. */
static void pair_markers(const struct run *run, int *end_of)
{
    for (int at = 0; at < run->count; at++) {
        const struct step *end = &run->steps[at];
        end_of[at] = end->kind == EVENT_BEGIN ? run->count : -1;
        for (int i = at - 1; end->kind == EVENT_END && i >= 0; i--) {
            const struct step *begin = &run->steps[i];
            if (end_of[i] == run->count && begin->what == end->what &&
                key_of(begin) == key_of(end) &&
                (begin->what == MARKER_NVTX_RANGE || begin->thread == end->thread)) {
                end_of[i] = at;
                break;
            }
        }
    }
}

static bool takes_in(const struct run *run, const int *end_of, int begin, int at)
{
    return begin < at && at < end_of[begin] &&
           (!run->by_thread || run->steps[begin].thread == run->steps[at].thread);
}

static void count_step(const struct step *step, struct counts *counts)
{
    counts->of[COUNT_LAUNCHES] += step->kind == EVENT_KERNEL;
    counts->of[COUNT_KERNELS] += step->kind == EVENT_KERNEL;
    counts->of[COUNT_COPIES] += step->kind == EVENT_COPY;
    counts->of[COUNT_MEMSETS] += step->kind == EVENT_MEMSET;
    uint64_t bytes = step->kind == EVENT_COPY ? (1U << 20) - step->small : 0;
    counts->of[COUNT_BYTES_TO_DEVICE] += step->what % COPY_BLOCKING == COPY_TO_DEVICE ? bytes : 0;
    counts->of[COUNT_BYTES_TO_HOST] += step->what % COPY_BLOCKING == COPY_FROM_DEVICE ? bytes : 0;
    counts->of[COUNT_SYNCS] +=
        step->kind == EVENT_SYNC || (step->kind == EVENT_COPY && (step->what & COPY_BLOCKING));
}

static bool model_visit(const struct run *run, const int *end_of, int begin, struct counts *counts)
{
    int small[KERNELS / 2 + 4 + 1] = {0}, operations = 0, repeated = 0;
    for (int at = 0; at < run->count; at++) {
        const struct step *step = &run->steps[at];
        if (!takes_in(run, end_of, begin, at))
            continue;
        count_step(step, counts);
        bool ruled =
            step->kind == EVENT_KERNEL || step->kind == EVENT_COPY || step->kind == EVENT_MEMSET;
        for (int inner = begin + 1; run->bounded && inner < at; inner++)
            ruled &= !takes_in(run, end_of, inner, at);
        operations += ruled;
        small[step->kind == EVENT_KERNEL ? step->what / 2
              : step->kind == EVENT_COPY ? KERNELS / 2 + step->what % 4
                                         : KERNELS / 2 + 4] += ruled && step->small;
    }
    for (size_t i = 0; i < COUNT_OF(small); i++)
        repeated += small[i] > THRESHOLD ? small[i] : 0;
    return 2 * repeated > operations;
}

static struct region model_region(const struct run *run, const int *end_of, int name)
{
    struct region region = {0};
    for (int begin = 0; begin < run->count; begin++) {
        if (run->steps[begin].kind != EVENT_BEGIN || run->steps[begin].name_or_key != name)
            continue;
        if (region.skipped < (uint64_t)run->skip) {
            region.skipped++;
            continue;
        }
        struct counts counts = {0};
        region.loop.visits += model_visit(run, end_of, begin, &counts);
        region.visits++;
        region.unfinished += run->killed && end_of[begin] == run->count;
        for (int kind = 0; kind < COUNT_KINDS; kind++) {
            region.total.of[kind] += counts.of[kind];
            if (counts.of[kind] > region.max.of[kind])
                region.max.of[kind] = counts.of[kind];
        }
    }
    return region;
}

static struct region folded_region(const struct report *report, const char *name)
{
    for (size_t i = 0; i < report->region_count; i++) {
        if (strcmp(report->regions[i].name, name) == 0)
            return report->regions[i];
    }
    return (struct region){0};
}

static void compare_totals(const struct run *run, const int *end_of, const struct report *report)
{
    struct counts total = {0}, outside = {0};
    for (int at = 0; at < run->count; at++) {
        bool inside = false;
        for (int begin = 0; begin < at; begin++)
            inside |= takes_in(run, end_of, begin, at);
        count_step(&run->steps[at], &total);
        if (!inside)
            count_step(&run->steps[at], &outside);
    }
    assert_memory_equal(&report->total, &total, sizeof total);
    assert_memory_equal(&report->outside.total, &outside, sizeof outside);
}

static void test_folding_agrees_with_the_model(void **state)
{
    (void)state;
    uint64_t loops = 0, visits = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct run run = make_run(seed);
        int end_of[MAX_STEPS];
        pair_markers(&run, end_of);
        struct report *report = fold_ranks(&run, &run, 0, 1);
        compare_totals(&run, end_of, report);
        for (int name = 0; name < (int)COUNT_OF(region_names); name++) {
            struct region folded = folded_region(report, region_names[name]);
            struct region model = model_region(&run, end_of, name);
            assert_int_equal(folded.visits, model.visits);
            assert_int_equal(folded.skipped, model.skipped);
            assert_int_equal(folded.unfinished, model.unfinished);
            assert_int_equal(folded.loop.visits, model.loop.visits);
            assert_int_equal(loop_is_loop(&folded.loop), model.loop.visits > 0);
            assert_memory_equal(&folded.total, &model.total, sizeof model.total);
            assert_memory_equal(&folded.max, &model.max, sizeof model.max);
            loops += model.loop.visits;
            visits += model.visits;
        }
        report_free(report);
    }
    /* The runs hold both outcomes of the loop rule. */
    assert_in_range(loops, visits / 50, visits - visits / 50);
}

static int by_identity(const void *left, const void *right)
{
    const struct work *a = left, *b = right;
    int order = strcmp(work_label(a), work_label(b));
    return order ? order
                 : 2 * ((int)a->geometry.block[0] - (int)b->geometry.block[0]) + a->blocking -
                       b->blocking;
}

/* Work of equal counts may stand in any order, so it is sorted, and what indexes it is named. */
static char *region_text(struct region region)
{
    char *text;
    size_t size;
    FILE *out = must_open_memstream(&text, &size);
    for (size_t i = 0; i < region.loop.sequence_length; i++)
        fputs(work_label(&region.work[region.loop.sequence[i]]), out);
    for (size_t i = 0; i < region.loop.cycle_count; i++)
        fprintf(out, "%d x %s", (int)region.loop.cycles[i].times,
                work_label(&region.work[region.loop.cycles[i].steps[0].work]));
    region.loop.sequence_length = region.loop.cycle_count = 0;
    if (region.work)
        qsort(region.work, region.work_count, sizeof *region.work, by_identity);
    if (region.steady && region.steady->work)
        qsort(region.steady->work, region.steady->work_count, sizeof *region.work, by_identity);

    const struct report no_stacks = {0};
    json_write(&(struct json_writer){.out = out, .context = &no_stacks}, &json_region, &region);
    fclose(out);
    return text;
}

static void assert_same_region(struct region whole, struct region merged)
{
    AUTO_FREE char *whole_text = region_text(whole);
    AUTO_FREE char *merged_text = region_text(merged);
    size_t same = 0;
    while (whole_text[same] && whole_text[same] == merged_text[same])
        same++;
    /* From just before the difference, as cmocka shows only the start. */
    same -= smaller_of(same, 80);
    assert_string_equal(whole_text + same, merged_text + same);
}

static void test_a_run_folded_whole_equals_its_ranks_merged(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed += RANKS) {
        /* Every other time two ranks do the same, so that they tie. */
        const struct run runs[RANKS] = {make_run(seed), make_run(seed + 1),
                                        make_run(seed + seed % 2 * 2)};
        struct report *whole = fold_ranks(runs, runs, 0, RANKS);
        struct merger *merger = merge_begin();
        for (int rank = 0; rank < RANKS; rank++) {
            struct report *part = fold_ranks(runs, &runs[rank], rank, 1);
            assert_null(merge_add(merger, part));
            report_free(part);
        }
        struct report *merged = merge_end(merger);

        assert_memory_equal(&whole->total, &merged->total, sizeof whole->total);
        assert_int_equal(whole->region_count, merged->region_count);
        for (size_t i = 0; i < whole->region_count; i++)
            assert_same_region(whole->regions[i], folded_region(merged, whole->regions[i].name));
        assert_same_region(whole->outside, merged->outside);
        report_free(whole);
        report_free(merged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_folding_agrees_with_the_model),
        cmocka_unit_test(test_a_run_folded_whole_equals_its_ranks_merged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
