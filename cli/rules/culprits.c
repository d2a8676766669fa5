/* From a reason for failing to the lines behind it. */
#include "render/digest.h"

#include "model/work.h"
#include "policy/policy.h"
#include "render/phrases.h"
#include "rules/advice.h"
#include "util/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_REASONS = 50,
    CYCLES_A_REASON = 3,
    LINES_A_REASON = 3,
    NAMES_A_LINE = 4,
    /* A cycle with less than this part of the first one's work is left out. */
    MINOR_CYCLE = 10
};

/* Whether `work` adds to a count. COUNT_KINDS stands for the loop rule's operations. */
static bool adds_to(const struct work *work, enum count_kind kind)
{
    if (kind == COUNT_KINDS)
        return work->kind != WORK_SYNC && !work->in_graph;
    return work_counts_as(work, kind);
}

static bool broken_count(const struct finding *reason, enum count_kind *kind)
{
    const char *dash = strchr(reason->code, '-');
    bool over = strncmp(reason->code, "max-", 4) == 0 || strncmp(reason->code, "growth-", 7) == 0;
    for (*kind = 0; *kind < COUNT_KINDS; (*kind)++)
        if (over && strcmp(dash + 1, count_name(*kind)) == 0)
            return true;
    return strcmp(reason->code, "loop") == 0;
}

/* Nested regions, and several limits of one region, often fail for the same lines. */
static void add_culprit(struct culprits *culprits, const struct culprit *culprit)
{
    for (size_t i = 0; i < culprits->count; i++) {
        const struct culprit *known = &culprits->items[i];
        bool other_region = culprit->site_count && known->region != culprit->region;
        if (known->sites[0] == culprit->sites[0] &&
            (other_region || strcmp(known->what, culprit->what) == 0))
            return;
    }
    if (culprits->count < culprits->capacity)
        culprits->items[culprits->count++] = *culprit;
}

static void add_site(struct culprit *culprit, const struct site *site)
{
    for (size_t i = 0; i < culprit->site_count; i++)
        if (culprit->sites[i] == site)
            return;
    if (site && culprit->site_count < CULPRIT_SITES)
        culprit->sites[culprit->site_count++] = site;
}

static struct culprit cycle_culprit(const struct digest *digest, const struct region *region,
                                    const struct cycle *cycle)
{
    struct culprit culprit = {.region = region,
                              .what = phrase_cycle(digest->arena, region, cycle),
                              .blocks = phrase_cycle_blocks(digest->arena, region, cycle),
                              .advice = advice_for_cycle(region, cycle)};
    /* The kinds of site are declared from the most telling to the least. */
    for (enum site_kind kind = SITE_SOURCE; kind <= SITE_NOT_SAMPLED; kind++) {
        for (size_t i = 0; i < cycle->step_count; i++) {
            const struct site *site = region->work[cycle->steps[i].work].site;
            if (site && site->kind == kind && (kind != SITE_NOT_SAMPLED || !culprit.site_count))
                add_site(&culprit, site);
        }
    }
    return culprit;
}

static uint64_t cycle_weight(const struct region *region, const struct cycle *cycle,
                             enum count_kind kind)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < cycle->step_count; i++)
        if (adds_to(&region->work[cycle->steps[i].work], kind))
            weight += cycle->steps[i].repeats * cycle->times;
    return weight;
}

static bool cycle_passes(const struct region *region, const struct cycle *cycle,
                         const struct site *site)
{
    for (size_t i = 0; i < cycle->step_count; i++)
        if (region->work[cycle->steps[i].work].site == site)
            return true;
    return false;
}

/* The cycles that hold at least `least` of the count and, if given, `site`. Returns how many. */
static size_t add_cycles(const struct digest *digest, const struct region *region,
                         enum count_kind kind, uint64_t least, const struct site *site,
                         struct culprits *culprits)
{
    size_t added = 0;
    for (size_t i = 0; i < region->loop.cycle_count && added < CYCLES_A_REASON; i++) {
        const struct cycle *cycle = &region->loop.cycles[i];
        uint64_t weight = cycle_weight(region, cycle, kind);
        if (!weight || weight < least || (site && !cycle_passes(region, cycle, site)))
            continue;
        struct culprit culprit = cycle_culprit(digest, region, cycle);
        add_culprit(culprits, &culprit);
        if (!added++ && weight / MINOR_CYCLE > least)
            least = weight / MINOR_CYCLE;
    }
    return added;
}

static void add_line(const struct digest *digest, const struct region *region, enum count_kind kind,
                     const struct site *site, struct culprits *culprits)
{
    struct culprit culprit = {.region = region};
    add_site(&culprit, site);
    size_t names = 0;
    for (const struct work *work = region->work; work < region->work + region->work_count; work++) {
        if (work->site == site && adds_to(work, kind) && names++ < NAMES_A_LINE)
            culprit.what =
                phrase_join(digest->arena, culprit.what, ", ",
                            phrase_format(digest->arena, "%" PRIu64 " x %s%s", work->max_per_visit,
                                          phrase_work(digest->arena, work),
                                          work->in_graph ? " in a graph" : ""));
    }
    if (names > NAMES_A_LINE)
        culprit.what =
            phrase_format(digest->arena, "%s and %zu more", culprit.what, names - NAMES_A_LINE);
    if (culprit.what)
        add_culprit(culprits, &culprit);
}

struct line_share {
    const struct site *site;
    uint64_t count;
    size_t first; /* index of its first work, to settle ties */
};

static int by_site(const void *left, const void *right)
{
    const struct line_share *a = left, *b = right;
    if (a->site != b->site)
        return (uintptr_t)a->site < (uintptr_t)b->site ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

static int by_share(const void *left, const void *right)
{
    const struct line_share *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

static void add_busiest_lines(const struct digest *digest, const struct region *region,
                              enum count_kind kind, struct culprits *culprits)
{
    AUTO_FREE struct line_share *shares = must_calloc(region->work_count, sizeof *shares);
    size_t count = 0, lines = 0;
    const struct policy *policy = digest->report->policy;
    const struct allow_list *allowed =
        policy && kind == COUNT_SYNCS ? policy_rule(policy, region->name).allowed_syncs : NULL;
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        if (adds_to(work, kind) && !policy_allows(allowed, work->name, work->full_name, work->site))
            shares[count++] = (struct line_share){work->site, work->max_per_visit, i};
    }
    qsort(shares, count, sizeof *shares, by_site);
    for (size_t i = 0; i < count; i++) {
        if (lines && shares[lines - 1].site == shares[i].site)
            shares[lines - 1].count += shares[i].count;
        else
            shares[lines++] = shares[i];
    }
    qsort(shares, lines, sizeof *shares, by_share);
    for (size_t i = 0; i < lines && i < LINES_A_REASON; i++)
        add_line(digest, region, kind, shares[i].site, culprits);
}

static void explain(const struct digest *digest, const struct finding *reason,
                    const struct region *region, enum count_kind kind, struct culprits *culprits)
{
    /* A cycle explains a broken limit only when it holds much of the excess: a model repeats its
     * layers whether or not it is within its budget. */
    bool limit = kind != COUNT_KINDS;
    uint64_t least = limit ? (reason->actual - reason->limit) / 2 : 0;
    if (add_cycles(digest, region, kind, least, limit ? reason->site : NULL, culprits))
        return;
    /* Details name what grew; beside them, lines that were always busy would mislead. */
    if (reason->site && reason->detail_count)
        add_line(digest, region, kind, reason->site, culprits);
    else
        add_busiest_lines(digest, region, kind, culprits);
}

struct culprits digest_culprits(const struct digest *digest, const struct finding *reasons,
                                size_t count, size_t limit)
{
    struct culprits culprits = {.items = arena_alloc(digest->arena, limit, sizeof(struct culprit)),
                                .capacity = limit};
    for (size_t i = 0; i < count && i < MAX_REASONS && culprits.count < limit; i++) {
        const struct region *region = digest_region_named(digest, reasons[i].region);
        enum count_kind kind;
        if (region && broken_count(&reasons[i], &kind))
            explain(digest, &reasons[i], region, kind, &culprits);
    }
    return culprits;
}
