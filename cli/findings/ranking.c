#include "findings/ranking.h"

#include "policy/policy.h"
#include "util/array.h"
#include "util/memory.h"
#include "util/text.h"
#include "words/phrases.h"

enum {
    /* Excesses are compared as counts, and this many bytes weigh as much as one launch. */
    BYTES_A_COUNT = 1 << 20
};

const char *const period_names[] = {"run", "step", "visit", NULL};

enum failure_kind ranking_kind(const struct finding *reason)
{
    if (strcmp(reason->code, "loop") == 0)
        return FAILURE_LOOP;
    if (starts_with(reason->code, "growth-"))
        return FAILURE_GROWTH;
    if (strstr(reason->code, "max-") || starts_with(reason->code, "min-") ||
        (reason->fails && reason->has_limit))
        return FAILURE_LIMIT;
    return reason->fails ? FAILURE_OTHER : FAILURE_NONE;
}

static uint64_t operations_of(const struct region *region)
{
    const uint64_t *max = region->max.of;
    return max[COUNT_LAUNCHES] + max[COUNT_COPIES] + max[COUNT_MEMSETS];
}

static int by_concern(const void *left, const void *right)
{
    static const int concern[] = {
        [VERDICT_FAIL] = 3,         [VERDICT_ERROR] = 2, [VERDICT_PROGRAM_FAILED] = 2,
        [VERDICT_INCONCLUSIVE] = 2, [VERDICT_PASS] = 1,  [VERDICT_NOT_JUDGED] = 0};
    const struct region *a = *(const struct region *const *)left;
    const struct region *b = *(const struct region *const *)right;
    int order = concern[b->verdict] - concern[a->verdict];
    order = order ? order : COMPARE(operations_of(b), operations_of(a));
    return order ? order : COMPARE(a, b);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const struct region *const *)left)->name,
                  (*(const struct region *const *)right)->name);
}

/* Where nothing was judged, the names that there are help to mend a --region. */
static void rank_regions(struct ranking *ranking)
{
    const struct report *report = ranking->report;
    size_t size = sizeof(const struct region *);
    bool any_judged = false;
    ARRAY_EACH (const struct region, region, report->regions, report->region_count)
        any_judged |= region->verdict != VERDICT_NOT_JUDGED;
    ranking->regions = arena_alloc(ranking->arena, report->region_count, size);
    ARRAY_EACH (const struct region, region, report->regions, report->region_count)
        if (any_judged
                ? region->verdict != VERDICT_NOT_JUDGED
                : !region_is_program(region) || (region->visits && report->region_count == 1))
            ranking->regions[ranking->region_count++] = region;
    ranking->by_name = arena_copy(ranking->arena, ranking->regions, ranking->region_count, size);
    qsort(ranking->regions, ranking->region_count, size, by_concern);
    qsort(ranking->by_name, ranking->region_count, size, by_name);
}

const struct region *ranking_region(const struct ranking *ranking, const char *name)
{
    const struct region *key = &(struct region){.name = name};
    const struct region **found = name ? bsearch(&key, ranking->by_name, ranking->region_count,
                                                 sizeof(const struct region *), by_name)
                                       : NULL;
    return found ? *found : NULL;
}

bool ranking_fails_at(const struct ranking *ranking, const struct region *region, uint32_t stack)
{
    ARRAY_EACH (const struct item, item, ranking->unmerged, ranking->unmerged_count)
        if (item->fails && item->region == region && item->culprits &&
            item->culprits->stack == stack)
            return true;
    return false;
}

const struct stack *culprit_node(const struct report *report, const struct culprit *culprit)
{
    const struct stack *stack = stack_numbered(&report->places, culprit->stack), *node = stack;
    while (node && culprit->site_count && node->frame->site != culprit->sites[0])
        node = node->parent;
    /* The line of a native loop is the call in it, which lies beyond the loop's own stack. */
    return node ? node : stack;
}

const struct site *culprit_line(const struct report *report, const struct culprit *culprit)
{
    const struct stack *node = culprit_node(report, culprit);
    const struct stack *caller =
        node && node->frame->origin > ORIGIN_TYPED ? stack_users_call(node->parent) : NULL;
    return !culprit->site_count ? NULL : caller ? caller->frame->site : culprit->sites[0];
}

static bool is_step(const struct region *region)
{
    return region && strcmp(region->name, STEP_REGION) == 0;
}

static struct period measured(enum period_kind kind, const struct gpu_timing *timing,
                              uint64_t host_ns)
{
    return timing->busy_ns ? (struct period){kind, timing_step_ns(timing), timing->busy_ns, true}
                           : (struct period){kind, .ns = host_ns};
}

struct period ranking_period(const struct report *report, const struct region *region)
{
    const struct step_loop *steps = &report->steps;
    if (steps->kind_count && (!region || region_is_program(region) || is_step(region)))
        return measured(PERIOD_STEP, &steps->timing, kind_of_step_ns(steps->kinds));
    if (!region)
        return (struct period){.kind = PERIOD_RUN};
    const struct region *steady = region->steady ? region->steady : region;
    bool once = region_is_program(region) && region->visits == 1;
    return measured(is_step(region) ? PERIOD_STEP
                    : once          ? PERIOD_RUN
                                    : PERIOD_VISIT,
                    &region->timing, steady->host_ns / larger_of(steady->visits, 1));
}

/* A saving in each of 1,000 steps comes before a larger one that is made once. */
static void set_saving(const struct report *report, struct item *item,
                       const struct culprit *culprit)
{
    struct period period = item->period;
    double times = item->region ? (double)larger_of(item->region->visits, 1) : 1;
    bool per_step = culprit->per_step || is_step(item->region);
    uint64_t saving = culprit->cost_ns;
    /* The step loop's own fault is in each of its turns. */
    if (!per_step && period.kind == PERIOD_STEP && item_is_of_step_loop(report, item)) {
        uint64_t steps = larger_of(report->steps.count / larger_of(report->steps.processes, 1), 1);
        saving = saving / steps + (saving % steps != 0);
        per_step = true;
    }
    if (per_step != (period.kind == PERIOD_STEP)) {
        /* Steps within a marked region, or set-up before the steps. */
        period = (struct period){per_step ? PERIOD_STEP : PERIOD_RUN, .ns = culprit->out_of_ns,
                                 .measured = item->region && item->region->timing.busy_ns};
        if (per_step && item->region && period.ns)
            times = (double)larger_of(item->region->host_ns / period.ns, 1);
    } else if (per_step && !is_step(item->region)) {
        times = (double)larger_of(report->steps.count, 1);
    }
    double total = times * (double)saving;
    item->total_ns = total < (double)INT64_MAX ? (uint64_t)total : INT64_MAX;
    item->period = period;
    item->saves_ns = period.ns ? smaller_of(saving, period.ns) : saving;
    /* A few slow steps can cost more than all the typical ones. */
    if (period.ns && saving > period.ns + period.ns / 4) {
        item->period = (struct period){PERIOD_RUN, .measured = period.measured};
        item->saves_ns = item->total_ns;
    }
}

static uint64_t excess_of(const struct item *item)
{
    const struct finding *finding = item->finding;
    if (item->kind == FAILURE_LOOP)
        return item->culprits && item->culprits->operations ? item->culprits->operations
                                                            : finding->actual;
    uint64_t excess =
        larger_of(finding->actual, finding->limit) - smaller_of(finding->actual, finding->limit);
    return strstr(finding->code, "bytes") ? excess / BYTES_A_COUNT : excess;
}

static struct item item_of(const struct ranking *ranking, const struct finding *finding, bool fails)
{
    return (struct item){finding,
                         ranking_region(ranking, finding->region),
                         fails,
                         ranking_kind(finding),
                         finding->message,
                         .site = finding->site};
}

/* A culprit with a call path or a cost is a thing to fix. Others are only the busiest lines of
 * their finding, and stay together, as do those of a limit. */
static void add_items(struct ranking *ranking, const struct finding *finding, bool fails)
{
    size_t next = 0;
    do {
        struct item item = item_of(ranking, finding, fails);
        bool divisible = !fails || (item.kind != FAILURE_LIMIT && item.kind != FAILURE_GROWTH);
        item.period = ranking_period(ranking->report, item.region);
        if (finding->culprit_count) {
            item.culprits = &finding->culprits[next];
            const struct site *line = culprit_line(ranking->report, item.culprits);
            item.site = line ? line : item.site;
            item.message = item.culprits->message ? item.culprits->message : item.message;
            set_saving(ranking->report, &item, item.culprits);
        }
        for (; next < finding->culprit_count; next++, item.culprit_count++) {
            const struct culprit *first = item.culprits, *culprit = &finding->culprits[next];
            if (culprit > first && divisible && (first->stack || first->cost_ns || culprit->stack))
                break;
            item.advice = item.advice ? item.advice : culprit->advice;
        }
        item.excess = fails ? excess_of(&item) : 0;
        *ARENA_APPEND(ranking->arena, ranking->unmerged, ranking->unmerged_count) = item;
    } while (next < finding->culprit_count);
}

/* The limits of one region rank together, and keep the order that their rule gave them. */
static void level_limits(struct item *items, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t most = items[first].excess;
        for (end = first + 1; end < count && items[end].region == items[first].region &&
                              items[first].kind != FAILURE_LOOP && items[end].kind != FAILURE_LOOP;
             end++)
            most = larger_of(most, items[end].excess);
        for (size_t i = first; i < end; i++)
            items[i].excess = most;
    }
}

static bool has_code(const struct item *item, const char *code)
{
    return strcmp(item->finding->code, code) == 0;
}

static bool is_minor(const struct item *item)
{
    return !item->fails && item->saves_ns && item->saves_ns < item->period.ns / 100 * MINOR_PERCENT;
}

/* A broken capture is most often why the program failed, and a wrong result is worse than a slow
 * one. */
static int urgency(const struct item *item, enum verdict verdict)
{
    if (has_code(item, "capture-broken"))
        return verdict == VERDICT_PROGRAM_FAILED ? 5 : 2;
    if (item->fails)
        return item->kind == FAILURE_OTHER ? 4 : 3;
    return !is_minor(item);
}

/* A graph cannot hold waits or the host's own work, so their fixes tend to come first. */
static uint64_t weight(const struct item *item)
{
    return item->total_ns / (has_code(item, "launch-bound") ? 3 : 1);
}

static int worst_first(const void *left, const void *right, void *verdict)
{
    const struct item *a = *(const struct item *const *)left;
    const struct item *b = *(const struct item *const *)right;
    int order = urgency(b, *(enum verdict *)verdict) - urgency(a, *(enum verdict *)verdict);
    order = order ? order : COMPARE(weight(b), weight(a));
    order = order ? order : COMPARE(b->excess, a->excess);
    return order ? order : COMPARE(a, b);
}

static void absorb(struct arena *arena, struct item *item, const struct item *other)
{
    *ARENA_APPEND(arena, item->also, item->also_count) = *other;
    for (size_t i = 0; i < other->also_count; i++)
        *ARENA_APPEND(arena, item->also, item->also_count) = other->also[i];
}

/* The item that stands for the cause already, else `claimant`, which now does. */
static struct item *claim(struct index *causes, const void *place, const char *aspect,
                          struct item *claimant)
{
    index_key_number(causes, (uintptr_t)place);
    index_key_text(causes, aspect);
    struct item **owner = index_value(causes, sizeof(struct item *));
    *owner = *owner ? *owner : claimant;
    return *owner;
}

/* Whether `warning` found from the counts, or in each step, what `idle` measured. */
static bool explains_idle_time(const struct item *warning, const struct item *idle)
{
    if (has_code(warning, "gpu-idle"))
        return has_code(idle, "slow-steps");
    return has_code(idle, "gpu-idle") &&
           (has_code(warning, "reallocates") || has_code(warning, "rebuilds") ||
            has_code(warning, "graph-unused") || has_code(warning, "pageable-copy") ||
            has_code(warning, "round-trip"));
}

/* A warning on a failure's own line says what is wrong there, and may know a saving or a remedy
 * that the failure does not. Returns whether it joined one. */
static bool join_failure(struct arena *arena, struct index *lines, struct item *item)
{
    const struct culprit *culprit = item->culprits;
    if (!culprit || !culprit->site_count)
        return false;
    for (size_t i = 0; item->fails && i < culprit->site_count; i++)
        claim(lines, culprit->sites[i], item->finding->region, item);
    struct item *failure = claim(lines, item->site, item->finding->region, item);
    if (item->fails || !(failure->fails || explains_idle_time(failure, item)))
        return false;
    /* What saves far more than batching the loop would is another fault. */
    if (failure->kind == FAILURE_LOOP && item->total_ns / 2 > failure->total_ns)
        return false;
    if (item->total_ns > failure->total_ns && failure->kind != FAILURE_LOOP) {
        failure->period = item->period;
        failure->saves_ns = item->saves_ns;
        failure->total_ns = item->total_ns;
    }
    failure->advice = failure->advice ? failure->advice : item->advice;
    absorb(arena, failure, item);
    return true;
}

/* The earlier item whose fix mends this one too; else the item itself. */
static struct item *same_cause(struct ranking *ranking, struct index *causes, struct item *item)
{
    const struct culprit *culprit = item->culprits;
    const struct site *site = culprit && culprit->site_count ? culprit->sites[0] : item->site;
    const char *code = item->finding->code;
    if (!site || (!item->fails && !culprit && !has_code(item, "loop-outside")))
        return item;
    if (item->fails ? item->kind != FAILURE_LOOP : !culprit)
        return claim(causes, site, NULL, item);

    const struct stack *stack =
        culprit ? stack_numbered(&ranking->report->places, culprit->stack) : NULL;
    struct item *found = claim(causes, stack ? (const void *)stack : site, code, item);
    if (found != item)
        return found->region == item->region ? item : found;
    /* Two warnings that save the same share at one line have met the same time. */
    if (!item->fails && item->saves_ns && item->period.ns) {
        found = claim(causes, site, phrase_share(ranking->arena, item->saves_ns, item->period.ns),
                      item);
        if (found->region == item->region && !has_code(found, code))
            return found;
    }
    struct item *on_line = claim(causes, site, NULL, item);
    if (on_line != item && has_code(on_line, code))
        on_line->shares_line = item->shares_line = true;
    for (size_t i = 1; culprit && i < culprit->site_count; i++)
        claim(causes, culprit->sites[i], NULL, item);
    return item;
}

static void merge_items(struct ranking *ranking)
{
    AUTO_FREE struct item **order = must_calloc(ranking->unmerged_count, sizeof(struct item *));
    AUTO_INDEX struct index lines = {0}, causes = {0};
    size_t count = 0;
    ARRAY_EACH (struct item, item, ranking->unmerged, ranking->unmerged_count)
        if (!join_failure(ranking->arena, &lines, item))
            order[count++] = item;
    qsort_r(order, count, sizeof(struct item *), worst_first,
            &(enum verdict){ranking->report->verdict});

    ranking->items = arena_alloc(ranking->arena, count, sizeof *ranking->items);
    for (size_t i = 0; i < count; i++) {
        struct item *next = &ranking->items[ranking->count];
        *next = *order[i];
        struct item *first = same_cause(ranking, &causes, next);
        if (first != next)
            absorb(ranking->arena, first, order[i]);
        ranking->count += first == next;
        ranking->major_count += first == next && !is_minor(next);
    }
}

/* A budget's warning, which has no line, names its entry, and that may be a glob. */
static bool is_selected(const struct ranking *ranking, const struct finding *warning)
{
    const struct policy *policy = ranking->report->policy;
    if (!warning->culprit_count && strcmp(warning->code, "rebuilds") == 0)
        return false; /* it repeats a graph-unused */
    if (!policy || !policy->selector_count)
        return true;
    return warning->region ? !warning->site || ranking_region(ranking, warning->region)
                           : strcmp(warning->code, "loop-outside") != 0;
}

static void list_other_reasons(struct ranking *ranking)
{
    const struct findings *reasons = &ranking->report->reasons;
    ARRAY_EACH (const struct finding, reason, reasons->items, reasons->count)
        if (ranking_kind(reason) == FAILURE_NONE)
            *ARENA_APPEND(ranking->arena, ranking->listed, ranking->listed_count) =
                item_of(ranking, reason, true);
}

struct ranking ranking_of(const struct report *report, struct arena *arena)
{
    struct ranking ranking = {report, .arena = arena};
    rank_regions(&ranking);
    ARRAY_EACH (const struct finding, reason, report->reasons.items, report->reasons.count)
        if (ranking_kind(reason) != FAILURE_NONE)
            add_items(&ranking, reason, true);
    level_limits(ranking.unmerged, ranking.unmerged_count);
    ARRAY_EACH (const struct finding, warning, report->warnings.items, report->warnings.count)
        if (is_selected(&ranking, warning))
            add_items(&ranking, warning, false);
    merge_items(&ranking);

    if (report->verdict != VERDICT_FAIL)
        list_other_reasons(&ranking);
    ARRAY_EACH (const struct item, item, ranking.items, ranking.major_count)
        *ARENA_APPEND(arena, ranking.listed, ranking.listed_count) = *item;
    if (report->verdict == VERDICT_FAIL)
        list_other_reasons(&ranking);
    return ranking;
}
