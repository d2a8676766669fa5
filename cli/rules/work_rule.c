/* Warns of work that a step could do without: builds and allocations that recur, and copies that
 * wait though they were meant not to, that are undone at once, or that grow. */
#include "rules/advice.h"
#include "rules/culprits.h"
#include "rules/rule.h"
#include "rules/savings.h"
#include "words/phrases.h"

enum {
    /* With fewer, what recurs cannot be told from a slow warm-up. */
    FEWEST_VISITS = 3,
    /* The driver stages a smaller copy from pageable memory, and returns at once. */
    PAGEABLE_WAITS_FROM_BYTES = 4 << 20,
    FEWEST_RISES = 4,
    MOST_NAMES = 4
};

/* What one warning is about. */
struct suspects {
    const struct region *region;
    const struct region *visits; /* the region, or its steady part */
    bool (*has)(const struct suspects *suspects, const struct work *work);
    const struct work *busiest; /* or NULL for none */
};

/* A step is a turn of a loop inside the region, or else a visit of it. */
static bool is_in_each_step(const struct suspects *suspects, const struct work *work,
                            enum count_kind kind)
{
    const struct region *visits = suspects->visits;
    return visits == suspects->region ? work->each_step_of
                                      : visits->min.of[kind] && work->count >= visits->visits;
}

static bool rebuilds(const struct suspects *suspects, const struct work *work)
{
    return work->kind == WORK_BUILD && is_in_each_step(suspects, work, COUNT_BUILDS);
}

static bool frees(const struct suspects *suspects, const struct work *work)
{
    return work->kind == WORK_FREE && is_in_each_step(suspects, work, COUNT_STALLS);
}

static bool reallocates(const struct suspects *suspects, const struct work *work)
{
    return frees(suspects, work) ||
           (work->kind == WORK_ALLOCATION && is_in_each_step(suspects, work, COUNT_ALLOCATIONS));
}

/* The whole program holds its set-up too, where once is no fault. */
static bool recurs(const struct suspects *suspects, const struct work *work)
{
    return work->each_step_of || !region_is_program(suspects->region);
}

static bool waits_unasked(const struct suspects *suspects, const struct work *copy)
{
    if (!copy->pageable || !copy->site || copy->indirect || !recurs(suspects, copy) ||
        (copy->direction == HOST_TO_DEVICE && copy->size_max < PAGEABLE_WAITS_FROM_BYTES))
        return false;
    /* A sync on the copy's own line shows that the wait is meant, as in .item() and .to(device). */
    ARRAY_EACH (const struct work, work, suspects->region->work, suspects->region->work_count)
        if (work->kind == WORK_SYNC && work->site == copy->site)
            return false;
    return true;
}

static bool is_sent_back(const struct suspects *suspects, const struct work *work)
{
    return 2 * work->sent_back > work->count && recurs(suspects, work);
}

/* A library's cache of keys and values grows so too, but the user cannot change that. */
static bool grows(UNUSED const struct suspects *suspects, const struct work *work)
{
    bool moves_data =
        work->kind == WORK_COPY || frameworks_roles(OF_SHORT_KERNEL_NAME, work->name) & ROLE_JOINS;
    return moves_data && !work->indirect && work->rises >= FEWEST_RISES &&
           work->rises >= FEWEST_RISES * work->falls &&
           work->size_max >= FEWEST_RISES * work->size_min;
}

static bool find(struct suspects *suspects)
{
    ARRAY_EACH (const struct work, work, suspects->visits->work, suspects->visits->work_count)
        if (suspects->has(suspects, work) &&
            (!suspects->busiest || work->count > suspects->busiest->count))
            suspects->busiest = work;
    return suspects->busiest;
}

static bool find_in_steps(struct suspects *suspects)
{
    const struct region *region = suspects->region;
    if (find(suspects))
        return true;
    suspects->visits = region->steady;
    return region->steady && region->visits + region->skipped >= FEWEST_VISITS && find(suspects);
}

/* It points at `lead`, and its fix ends the `doings` of all the suspects. */
static void warn(struct report *report, const struct suspects *suspects, const struct work *lead,
                 const char *code, const char *message, enum remedy remedy, unsigned doings)
{
    const struct region *visits = suspects->visits;
    struct finding *finding = finding_about(
        suspects->region, report_add_finding(report, &report->warnings, code, "%s", message));
    struct culprit *culprit = culprits_add(report, finding, finding->site = lead->site);
    AUTO_FREE double *shares = must_calloc(report->places.node_count + 1, sizeof *shares);
    const struct path *busiest = NULL;
    ARRAY_EACH (const struct path, path, visits->paths, visits->path_count) {
        if (suspects->has(suspects, &visits->work[path->work]))
            shares[path->stack] = 1;
        if (&visits->work[path->work] == lead && (!busiest || path->count > busiest->count))
            busiest = path;
    }
    culprit->stack = busiest ? busiest->stack : 0;
    culprit->advice = frameworks_advice(
        advice_framework(lead, stack_numbered(&report->places, culprit->stack)), remedy);
    savings_price(report, suspects->region, culprit,
                  (struct removal){.shares = shares, .doings = doings, .ends_waits = true});
    uint64_t steps = larger_of(visits->visits, 1) * larger_of(suspects->busiest->each_step_of, 1);
    size_t names = 0;
    ARRAY_EACH (const struct work, work, visits->work, visits->work_count)
        if (work->site == lead->site && suspects->has(suspects, work) && names++ < MOST_NAMES)
            culprit->what = phrase_join(
                report->memory, culprit->what, ", ",
                phrase_step(report->memory, work, (work->count + steps / 2) / steps, 1));
}

static void warn_of_builds(struct report *report, const struct region *region)
{
    struct suspects builds = {region, region, .has = rebuilds};
    if (!find_in_steps(&builds))
        return;
    const struct work *lead = builds.busiest;
    if (strncmp(lead->name, "graph", strlen("graph")) != 0) {
        warn(report, &builds, lead, "rebuilds", "code is compiled or loaded in each step",
             REMEDY_BUILD_ONCE, DOING_BIT(DOING_BUILD));
        return;
    }
    const char *message = "a graph is instantiated in each step";
    warn(report, &builds, lead, "graph-unused", message, REMEDY_INSTANTIATE_ONCE,
         DOING_BIT(DOING_BUILD));
    /* Scripts may look for a graph's under this code too. With no culprit it is not shown. */
    finding_about(region, report_add_finding(report, &report->warnings, "rebuilds", "%s", message))
        ->site = lead->site;
}

static void warn_of_memory(struct report *report, const struct region *region)
{
    struct suspects memory = {region, region, .has = reallocates};
    if (!find_in_steps(&memory))
        return;
    /* The call that gives memory back is the one to remove: the allocations only follow from it. */
    const struct work *freeing = NULL;
    ARRAY_EACH (const struct work, work, memory.visits->work, memory.visits->work_count)
        freeing = !freeing && frees(&memory, work) ? work : freeing;
    warn(report, &memory, freeing ? freeing : memory.busiest, "reallocates",
         freeing ? "memory is freed and allocated again in each step"
                 : "memory is allocated anew in each step",
         freeing ? REMEDY_KEEP_MEMORY : REMEDY_STOP_GROWING,
         DOING_BIT(DOING_ALLOCATION) | DOING_BIT(DOING_FREE));
}

void warn_of_work(struct judging *judging, struct region *region, UNUSED const struct terms *terms)
{
    static const struct copy_fault {
        bool (*has)(const struct suspects *suspects, const struct work *work);
        const char *code, *message;
        enum remedy remedy;
    } faults[] = {
        {waits_unasked, "pageable-copy",
         "an asynchronous copy waits, as its host memory is not pinned", REMEDY_PIN},
        {is_sent_back, "round-trip", "data is copied to the host and sent straight back",
         REMEDY_STAY_ON_DEVICE},
        {grows, "growing-size", "this line's size grows with each turn", REMEDY_JOIN_ONCE},
    };
    warn_of_builds(judging->report, region);
    warn_of_memory(judging->report, region);
    for (const struct copy_fault *fault = faults; fault < faults + COUNT_OF(faults); fault++) {
        struct suspects copies = {region, region, .has = fault->has};
        if (find(&copies))
            warn(judging->report, &copies, copies.busiest, fault->code, fault->message,
                 fault->remedy, 0);
    }
}
