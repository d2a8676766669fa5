#include "rules/loop_findings.h"

#include "rules/loop_advice.h"
#include "rules/loop_survey.h"
#include "rules/unexplained.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    MOST_BODY_PARTS = 8,
    TIMED_VISITS = 7
};

struct kept_loop {
    struct kept_key {
        const struct operation *loop;
        uint64_t unexplained; /* the repeats in that loop which no inner one explains */
    } key;
    struct source_loop figures;
    struct tally body; /* of a guilty one */
    bool recurs;       /* it failed in a visit that was not its process's first */
    /* The last few visits that tie for the worst. Their median is the loop's time. */
    struct timing {
        uint64_t host_ns, blocked_ns, visit_ns;
    } timings[TIMED_VISITS];
    uint64_t ties;
    UT_hash_handle hh;
};

static void release_kept(struct kept_loop *kept)
{
    tally_release(&kept->body);
    free(kept);
}

void loop_findings_release(struct loop_findings *findings)
{
    HASH_RELEASE(findings->kept, release_kept);
}

/* The kept loop, if its body is now to be filled in. */
static struct kept_loop *keep(struct loop_findings *findings, const struct operation *loop,
                              struct source_loop figures, struct visit_facts facts)
{
    struct kept_key key = {loop, figures.kind == LOOP_UNEXPLAINED};
    figures.rank = facts.rank;
    figures.visit_ns = figures.visit_ns ? figures.visit_ns : facts.host_ns;
    struct kept_loop *kept;
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): it cannot follow a pointer's bytes */
    HASH_FIND(hh, findings->kept, &key, sizeof key, kept);
    if (!kept) {
        kept = must_calloc(1, sizeof *kept);
        kept->key = key;
        HASH_ADD(hh, findings->kept, key, sizeof key, kept);
    }
    kept->recurs |= !facts.first && loop_is_guilty(&figures);
    if (kept->ties && source_loop_is_worse(&kept->figures, &figures))
        return NULL;
    bool is_worse = !kept->ties || source_loop_is_worse(&figures, &kept->figures);
    kept->ties = is_worse ? 0 : kept->ties;
    kept->timings[kept->ties++ % TIMED_VISITS] =
        (struct timing){figures.host_ns, figures.blocked_ns, figures.visit_ns};
    if (!is_worse)
        return NULL;
    kept->figures = figures;
    tally_clear(&kept->body);
    return loop_is_guilty(&figures) ? kept : NULL;
}

/* In one pass for all loops, however many are guilty. */
static void fill_bodies(const struct loop_survey *survey, struct kept_loop *const *to_fill)
{
    TALLY_EACH (entry, &survey->visit->tally) {
        for (const struct operation *loop = entry->operation->loop; loop; loop = loop->loop) {
            struct kept_loop *kept = to_fill[loop_survey_find(survey, loop) - survey->loops];
            if (kept && loop_survey_counts(survey, entry, loop))
                *tally_entry(&kept->body, entry->operation) = *entry;
        }
    }
}

void loop_findings_add(struct loop_findings *findings, struct activity *visit,
                       const struct terms *terms, struct visit_facts facts)
{
    findings->has_later_visit |= !facts.first;
    /* Most visits of a run with very many are this small. */
    uint64_t operations = 0, turns = 0;
    TALLY_EACH (entry, &visit->tally)
        operations += entry->ruled;
    TALLY_EACH (entry, &visit->loops)
        turns = larger_of(turns, entry->work.count);
    if (operations <= terms->loop_threshold && turns < 2)
        return;

    struct loop_survey survey = loop_survey(visit, terms, facts.whole_program);
    AUTO_FREE struct kept_loop **to_fill = must_calloc(survey.count, sizeof *to_fill);
    for (size_t i = 0; i < survey.count; i++) {
        const struct surveyed_loop *loop = &survey.loops[i];
        bool mere_guess =
            loop->loop->stack->frame->traits & LOOP_GUESSED && !loop_is_guilty(&loop->figures);
        if (loop->figures.turns >= 2 && loop->figures.operations && !mere_guess)
            to_fill[i] = keep(findings, loop->loop, loop->figures, facts);
    }
    fill_bodies(&survey, to_fill);

    struct unexplained found = unexplained_find(&survey, facts.whole_program);
    struct kept_loop *kept =
        found.body.count ? keep(findings, found.scope, found.figures, facts) : NULL;
    if (kept)
        tally_merge(&kept->body, &found.body, true);
    tally_release(&found.body);
    free(survey.loops);
}

/* The site with the most operations, by `site_of`. */
static const struct site *busiest(const struct tally *body, const struct operation *loop,
                                  const struct site *(*site_of)(const struct operation *,
                                                                const struct operation *))
{
    struct index sites = {0};
    AUTO_FREE uint64_t *sums = must_calloc(body->count, sizeof *sums);
    const struct site *best = NULL;
    uint64_t most = 0;
    TALLY_EACH (entry, body) {
        const struct site *site = site_of(entry->operation, loop);
        index_key_number(&sites, (uintptr_t)site);
        uint64_t *sum = &sums[index_add(&sites)];
        *sum += entry->ruled;
        if (*sum > most && site) {
            most = *sum;
            best = site;
        }
    }
    index_clear(&sites);
    return best;
}

static const struct site *own_site(const struct operation *operation, const struct operation *loop)
{
    (void)loop;
    return operation->is.site;
}

static const struct site *call_in_loop(const struct operation *operation,
                                       const struct operation *loop)
{
    const struct site *site = NULL;
    for (const struct stack *node = operation->stack; node != loop->stack; node = node->parent)
        site = node->frame->kind == FRAME_CALL ? node->frame->site : site;
    return site;
}

static const char *list_parts(struct arena *memory, const struct tally *body, uint64_t turns)
{
    /* Kernels of one name and line are one part, whatever their shapes. */
    AUTO_FREE struct work *parts = must_calloc(body->count, sizeof *parts);
    struct index numbers = {0};
    TALLY_EACH (entry, body) {
        struct work work = entry->work;

        index_key_number(&numbers, (uintptr_t)work.site);
        index_key_number(&numbers, work.direction);
        index_key_text(&numbers, work.name);
        struct work *part = &parts[index_add(&numbers)];
        /* A batch of copies is one call. */
        uint64_t calls = part->max_per_visit + entry->calls;
        if (part->count)
            work_add(part, &work);
        else
            *part = work;
        part->max_per_visit = calls;
    }
    const char *list = NULL;
    size_t listed = 0;
    for (size_t i = 0; i < numbers.count && listed <= MOST_BODY_PARTS; i++) {
        if (2 * parts[i].count <= turns)
            continue;
        uint64_t calls = larger_of(parts[i].max_per_visit, 1);
        list = phrase_join(
            memory, list, ", ",
            phrase_step(memory, &parts[i], (calls + turns / 2) / turns, parts[i].count / calls));
        listed++;
    }
    index_clear(&numbers);
    return listed <= MOST_BODY_PARTS ? list : NULL;
}

static const char *word_body(struct arena *memory, const struct source_loop *loop,
                             const struct tally *body)
{
    uint64_t turns = larger_of(loop->all_turns, 1);
    const char *parts = list_parts(memory, body, turns);
    if (!parts) {
        struct counts counts = {0};
        tally_count(body, &counts);
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            counts.of[kind] = kind == COUNT_KERNELS || count_table[kind].unit == UNIT_BYTES
                                  ? 0
                                  : (counts.of[kind] + turns / 2) / turns;
        parts = phrase_counts(memory, &counts);
    }
    const char *text = phrase_format(memory, "%" PRIu64 " x [ %s ]", loop->turns, parts);
    uint64_t entries = loop->entries / larger_of(loop->steps, 1);
    return entries > 1 ? phrase_format(memory, "%s, entered %" PRIu64 " times%s", text, entries,
                                       loop->steps ? " a step" : "")
                       : text;
}

static const char *word_blocks(struct arena *memory, const struct tally *body)
{
    struct work all = {0};
    TALLY_EACH (entry, body) {
        if (entry->work.kind == WORK_KERNEL)
            work_add(&all, &entry->work);
    }
    return phrase_blocks(memory, &all);
}

static int quickest_first(const void *left, const void *right)
{
    const struct timing *a = left, *b = right;
    return (a->host_ns > b->host_ns) - (a->host_ns < b->host_ns);
}

static int shortest_visit_first(const void *left, const void *right)
{
    const struct timing *a = left, *b = right;
    return (a->visit_ns > b->visit_ns) - (a->visit_ns < b->visit_ns);
}

/* Of two, the quicker: the other may have paid for first use. */
static void set_median_time(struct source_loop *loop, const struct kept_loop *kept)
{
    struct timing timings[TIMED_VISITS];
    size_t count = smaller_of(kept->ties, TIMED_VISITS);
    memcpy(timings, kept->timings, sizeof timings);
    qsort(timings, count, sizeof *timings, quickest_first);
    const struct timing *median = &timings[(count - 1) / 2];
    loop->host_ns = median->host_ns;
    loop->blocked_ns = median->blocked_ns;
    /* On its own, so that the loops of one visit are shares of the same time. */
    qsort(timings, count, sizeof *timings, shortest_visit_first);
    loop->visit_ns = median->visit_ns;
}

void loop_findings_export(const struct loop_findings *findings, struct report *report,
                          struct region *region)
{
    region->loops = report_alloc(report, HASH_COUNT(findings->kept), sizeof *region->loops);
    for (const struct kept_loop *kept = findings->kept; kept; kept = kept->hh.next) {
        struct source_loop *loop = &region->loops[region->loop_count++];
        *loop = kept->figures;
        set_median_time(loop, kept);
        bool in_library =
            !kept->key.unexplained && kept->key.loop->stack->frame->origin == ORIGIN_LIBRARY;
        if (loop_is_guilty(loop) && in_library && findings->has_later_visit && !kept->recurs)
            loop->kind = LOOP_SET_UP;
        if (!loop_is_guilty(loop))
            continue;
        const struct operation *source = kept->key.unexplained ? NULL : kept->key.loop;
        loop->busiest = busiest(&kept->body, source, own_site);
        if (!source)
            loop->site = loop->busiest;
        else if (!source->stack->frame->python)
            loop->site = busiest(&kept->body, source, call_in_loop);
        TALLY_EACH (entry, &kept->body) {
            if (!source && !loop->stack && entry->work.site == loop->site)
                loop->stack = stack_number(stack_users_call(entry->operation->stack));
        }
        loop->body = word_body(report->memory, loop, &kept->body);
        loop->blocks = word_blocks(report->memory, &kept->body);
        loop->advice = loop_advice(loop, source, &kept->body);
    }
    region->loop_count = source_loops_sort(region->loops, region->loop_count);
}
