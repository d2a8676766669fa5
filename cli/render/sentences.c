#include "render/sentences.h"

#include "policy/policy.h"
#include "util/array.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_COLUMNS = 60
};

/* Adds nothing for a NULL text. */
static void add(struct sentences *sentences, const struct view *view, bool warning,
                const char *text)
{
    if (text)
        *ARENA_APPEND(view->arena, sentences->items, sentences->count) =
            (struct sentence){.text = text, .warning = warning};
}

struct sentence sentence_of(const struct view *view, const struct finding *finding)
{
    struct lines details = view_details(view, finding);
    return (struct sentence){phrase_finding(view->arena, finding), false, details.items,
                             details.count};
}

static const char *headline(const struct view *view)
{
    size_t judged = 0;
    while (judged < view->region_count && view->regions[judged]->verdict != VERDICT_NOT_JUDGED)
        judged++;
    if (judged != 1)
        return phrase_amount(view->arena, judged, "region judged", "regions judged");
    const struct region *region = view->regions[0];
    return phrase_format(
        view->arena, "%s: %s%s%s", phrase_clip(view->arena, region->name, NAME_COLUMNS),
        region->lower_bound ? "at least " : "", phrase_main_counts(view->arena, &region->max),
        region->visits > 1 ? " in the worst visit" : "");
}

/* ", in each of 30 steps" where that holds for every loop; else "". */
static const char *in_steps(const struct view *view, const struct items *items)
{
    uint64_t steps = 0;
    ARRAY_EACH (const struct item, item, items->items, items->failures) {
        if (item->warning)
            continue;
        uint64_t own = item->loop ? item->loop->steps : 0;
        if (own < 2 || (steps && own != steps))
            return "";
        steps = own;
    }
    return phrase_format(view->arena, ", in each of %" PRIu64 " steps", steps);
}

/* "solve: 1 loop to batch", or "2 loops to batch, 1 limit broken, in 3 of 8 regions". */
static const char *sum_of_failures(const struct view *view, const struct items *items)
{
    static const char *const nouns[][2] = {
        [FAILURE_LOOP] = {"loop to batch", "loops to batch"},
        [FAILURE_LIMIT] = {"limit broken", "limits broken"},
        [FAILURE_GROWTH] = {"count grows with n", "counts grow with n"}};
    size_t counts[FAILURE_NONE + 1] = {0}, failed = 0;
    for (size_t i = 0; i < items->failures; i++)
        counts[FAILURE_LOOP] += ranking_kind(items->items[i].finding) == FAILURE_LOOP;
    for (size_t i = 0; i < view->reasons.count; i++) {
        enum failure_kind kind = ranking_kind(&view->reasons.items[i]);
        counts[kind] += kind != FAILURE_LOOP;
    }
    const char *sum = NULL;
    for (int kind = 0; kind < FAILURE_NONE; kind++)
        if (counts[kind])
            sum = phrase_join(
                view->arena, sum, ", ",
                phrase_amount(view->arena, counts[kind], nouns[kind][0], nouns[kind][1]));
    while (failed < view->region_count && view->regions[failed]->verdict == VERDICT_FAIL)
        failed++;
    if (failed == 1)
        return phrase_format(view->arena, "%s: %s%s",
                             phrase_clip(view->arena, view->regions[0]->name, NAME_COLUMNS), sum,
                             in_steps(view, items));
    return failed ? phrase_format(view->arena, "%s, in %zu of %zu regions", sum, failed,
                                  view->region_count)
                  : sum;
}

struct sentences sentences_of_headline(const struct view *view, const struct items *items,
                                       size_t limit)
{
    struct sentences sentences = {0};
    bool decided_by_items = view->report->verdict == VERDICT_FAIL && items->failures;
    if (decided_by_items)
        add(&sentences, view, false, sum_of_failures(view, items));
    size_t others = 0;
    for (size_t i = 0; i < view->reasons.count; i++) {
        const struct finding *reason = &view->reasons.items[i];
        if (ranking_kind(reason) != FAILURE_NONE || others++ >= limit)
            continue;
        struct sentence sentence = sentence_of(view, reason);
        if (view->report->verdict != VERDICT_ERROR)
            sentence.text = phrase_format(view->arena, "%s [%s]", sentence.text, reason->code);
        *ARENA_APPEND(view->arena, sentences.items, sentences.count) = sentence;
    }
    add(&sentences, view, false, view_left_out(view, others, limit));
    if (!sentences.count)
        add(&sentences, view, false, headline(view));
    return sentences;
}

static const char *word_step(struct arena *arena, const struct kind_of_step *kind)
{
    const char *counts = phrase_main_counts(arena, &kind->counts);
    return kind->host_ns ? phrase_format(arena, "takes %s: %s",
                                         phrase_duration(arena, kind_of_step_ns(kind)), counts)
                         : phrase_format(arena, "has %s", counts);
}

const char *sentence_of_steps(const struct view *view)
{
    const struct step_loop *steps = &view->report->steps;
    struct arena *arena = view->arena;
    if (!steps->site || !steps->kind_count ||
        !view_region_named(view, steps->judged ? STEP_REGION : PROGRAM_REGION))
        return NULL;
    const char *text =
        phrase_format(arena, "A step (%s) %s.", phrase_site(arena, steps->site, view->folder),
                      word_step(arena, steps->kinds));
    uint64_t others = steps->other;
    const struct kind_of_step *largest = NULL;
    for (const struct kind_of_step *kind = steps->kinds + 1;
         kind < steps->kinds + steps->kind_count; kind++) {
        others = saturating_add(others, kind->steps);
        if (!largest || kind->counts.of[COUNT_LAUNCHES] > largest->counts.of[COUNT_LAUNCHES])
            largest = kind;
    }
    if (!largest)
        return text;
    return phrase_format(arena, "%s %" PRIu64 " of %" PRIu64 " steps differ%s; %s %s.", text,
                         others, steps->count, others == 1 ? "s" : "",
                         others == 1             ? "it"
                         : steps->kind_count > 2 ? "the largest"
                                                 : "each",
                         word_step(arena, largest));
}

static const char *outside_note(const struct view *view)
{
    const struct report *report = view->report;
    if (report->judged_program_instead || report->region_count < 2 || view_is_narrowed(view) ||
        !counts_hold_work(&report->outside.total))
        return NULL;
    return phrase_format(
        view->arena, "Outside all regions: %s.",
        (view->verbose ? phrase_counts : phrase_main_counts)(view->arena, &report->outside.total));
}

static const char *instead_note(const struct report *report)
{
    if (!report->judged_program_instead)
        return NULL;
    return report->region_count > 1
               ? "No marked region held GPU work, so the whole program, (program), was judged."
               : "No region is marked, so the whole program, (program), was judged.";
}

/* A function's name shows that the file could be read, and so that only the lines are missing. */
static const char *debug_information_note(const struct region *region)
{
    const struct site *site = region->work_count ? region->work[0].site : NULL;
    return region->verdict == VERDICT_FAIL && site && site->kind == SITE_ADDRESS && site->function
               ? "Build with -g to get source lines in place of offsets."
               : NULL;
}

static const char *loop_rule_note(const struct view *view)
{
    bool by_share = false, unexplained = false;
    for (size_t i = 0; i < view->region_count; i++) {
        const struct region *region = view->regions[i];
        by_share |= region->loop_rule == LOOP_RULE_SHARE;
        for (size_t j = 0; region->loop_rule == LOOP_RULE_SOURCE && j < region->loop_count; j++)
            unexplained |= region->loops[j].kind == LOOP_UNEXPLAINED;
    }
    if (by_share)
        return view->report->stacks
                   ? "Loops were judged by their share of a visit, as --loop-rule or the budget "
                     "asks."
                   : "With no call stacks, loops were judged by their share of a visit.";
    return unexplained ? "Repeats that no loop explains were judged by their share of a visit."
                       : NULL;
}

static const char *first_use_note(const struct view *view, const struct region *region)
{
    const struct work *worst = NULL;
    uint64_t sum = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        sum = saturating_add(sum, work->first_use_ns);
        worst = !worst || work->first_use_ns > worst->first_use_ns ? work : worst;
    }
    if (!sum)
        return NULL;
    struct arena *arena = view->arena;
    const char *place = phrase_site(arena, worst->site, view->folder);
    return phrase_format(arena,
                         "First use, which is in no cost above, took %s in %s; the most, %s, "
                         "went to %s%s%s.",
                         phrase_duration(arena, sum),
                         phrase_clip(arena, region->name, NAME_COLUMNS),
                         phrase_duration(arena, worst->first_use_ns), phrase_work(arena, worst),
                         place ? " at " : "", place ? place : "");
}

void sentences_add_notes(struct sentences *sentences, const struct view *view)
{
    const struct report *report = view->report;
    bool lower_bound = false;
    uint64_t skipped = 0;
    for (size_t i = 0; i < view->region_count; i++) {
        lower_bound |= view->regions[i]->lower_bound;
        skipped += view->regions[i]->skipped;
    }

    if (view->region_count) {
        add(sentences, view, false, instead_note(report));
        add(sentences, view, false, debug_information_note(view->regions[0]));
        add(sentences, view, false, loop_rule_note(view));
        if (view->verbose)
            add(sentences, view, false, first_use_note(view, view->regions[0]));
    }
    if (report->places.stacks_cut)
        add(sentences, view, false,
            "There were too many call stacks to keep, so some are cut short. Counts are whole.");
    if (lower_bound)
        add(sentences, view, false,
            "A count with + is a lower bound: the GPU decides how often some nodes "
            "of a graph run.");
    if (report->lines_sampled)
        add(sentences, view, false,
            "Source lines were sampled, so some work has no line. Counts are never "
            "sampled.");
    if (skipped)
        add(sentences, view, false,
            phrase_format(view->arena, "Skipped as warm-up: %s.",
                          phrase_amount(view->arena, skipped, "visit", "visits")));
    if (report->program.stopped_after)
        add(sentences, view, false,
            phrase_format(
                view->arena, "The run was stopped after %s, as --stop-after asks.",
                phrase_amount(view->arena, report->program.stopped_after, "visit", "visits")));
    add(sentences, view, false, outside_note(view));
    if (report->verify.asked && report->verify.kernels_run)
        add(sentences, view, false,
            phrase_format(
                view->arena,
                "In the whole run CUPTI saw %s, with %s of GPU time; %" PRIu64 " counted.",
                phrase_amount(view->arena, report->verify.kernels_run, "kernel", "kernels"),
                phrase_duration(view->arena, report->verify.gpu_ns),
                report->total.of[COUNT_KERNELS]));
}

void sentences_add_shapes(struct sentences *sentences, const struct view *view,
                          const struct region *region)
{
    const struct findings *shapes =
        view->verbose ? &region->shape_warnings : &region->own_shape_warnings;
    for (size_t i = 0; i < shapes->count; i++)
        add(sentences, view, true,
            phrase_format(view->arena, "%s [%s]", shapes->items[i].message, shapes->items[i].code));
}

struct sentences sentences_in_closing(const struct view *view, const struct items *items,
                                      bool offer_verbose)
{
    struct sentences sentences = {0};
    if (view->region_count)
        sentences_add_shapes(&sentences, view, view->regions[0]);
    bool costs = false;
    for (size_t i = 0; i < items->count; i++)
        costs |= items->items[i].total_ns != 0;
    if (costs)
        add(&sentences, view, false, "A finding's time is the most that a fix can save.");
    sentences_add_notes(&sentences, view);
    const struct finding *first = view->reasons.count ? view->reasons.items
                                  : items->count      ? items->items->finding
                                                      : NULL;
    if (view->report->verdict == VERDICT_FAIL && items->failures)
        first = items->items->finding;
    if (first && view->report->verdict != VERDICT_ERROR)
        add(&sentences, view, false,
            phrase_format(view->arena, "For more, run 'gpuflight explain %s'%s.", first->code,
                          offer_verbose && items->count ? ", or add --verbose" : ""));
    return sentences;
}
