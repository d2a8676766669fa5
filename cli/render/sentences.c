#include "render/sentences.h"

#include "words/phrases.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_COLUMNS = 40,
    DETAIL_COLUMNS = 300,
    MAX_DETAILS = 12
};

/* Adds nothing for a NULL text. */
static void add(struct sentences *sentences, const struct view *view, bool warning,
                const char *text)
{
    if (text)
        *ARENA_APPEND(view->arena, sentences->items, sentences->count) =
            (struct sentence){.text = text, .warning = warning};
}

static const char *left_out(const struct view *view, size_t count, size_t shown)
{
    return count > shown
               ? phrase_format(view->arena, "and %zu more (--json has all)", count - shown)
               : NULL;
}

struct sentence sentence_of(const struct view *view, const struct finding *finding)
{
    struct sentence sentence = {.text = phrase_finding(view->arena, finding)};
    for (size_t i = 0; i < finding->detail_count && i <= MAX_DETAILS; i++)
        *ARENA_APPEND(view->arena, sentence.details, sentence.detail_count) =
            i < MAX_DETAILS ? phrase_clip(view->arena, finding->details[i], DETAIL_COLUMNS)
                            : left_out(view, finding->detail_count, MAX_DETAILS);
    return sentence;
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
        region->lower_bound ? "at least " : "", phrase_counts(view->arena, &region->max),
        region->visits > 1 ? " in the worst visit" : "");
}

/* Launches and kernels often break their limits for the same work. */
static bool same_details(const struct finding *a, const struct finding *b)
{
    bool same = a->detail_count == b->detail_count && a->region && b->region &&
                strcmp(a->region, b->region) == 0;
    for (size_t i = 0; same && i < a->detail_count; i++)
        same = strcmp(a->details[i], b->details[i]) == 0;
    return same;
}

struct sentences sentences_of_reasons(const struct view *view, const struct findings *reasons,
                                      size_t limit)
{
    struct sentences sentences = {0};
    for (size_t i = 0; i < reasons->count && i < limit; i++) {
        struct sentence sentence = sentence_of(view, &reasons->items[i]);
        if (i && same_details(&reasons->items[i - 1], &reasons->items[i]))
            sentence.detail_count = 0;
        *ARENA_APPEND(view->arena, sentences.items, sentences.count) = sentence;
    }
    add(&sentences, view, false, left_out(view, reasons->count, limit));
    return sentences;
}

struct sentences sentences_of_verdict(const struct view *view, size_t limit)
{
    struct sentences sentences = sentences_of_reasons(view, &view->reasons, limit);
    if (!sentences.count)
        add(&sentences, view, false, headline(view));
    return sentences;
}

void sentences_add_warnings(struct sentences *sentences, const struct view *view, size_t limit)
{
    const struct findings *warnings = &view->report->warnings;
    for (size_t i = 0; i < warnings->count && i < limit; i++) {
        struct sentence sentence = sentence_of(view, &warnings->items[i]);
        const char *where = phrase_site(view->arena, warnings->items[i].site, view->folder);
        if (where)
            sentence.text = phrase_format(view->arena, "%s, at %s", sentence.text, where);
        sentence.warning = true;
        *ARENA_APPEND(view->arena, sentences->items, sentences->count) = sentence;
    }
    add(sentences, view, true, left_out(view, warnings->count, limit));
}

static const char *outside_note(const struct view *view)
{
    const struct report *report = view->report;
    if (report->judged_program_instead || report->region_count < 2 ||
        !counts_hold_work(&report->outside.total))
        return NULL;
    return phrase_format(view->arena, "Outside all regions: %s.",
                         phrase_counts(view->arena, &report->outside.total));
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
    }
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
    for (size_t i = 0; i < region->shape_warnings.count; i++)
        add(sentences, view, true, region->shape_warnings.items[i].message);
}

struct sentences sentences_in_closing(const struct view *view, size_t limit)
{
    struct sentences sentences = {0};
    sentences_add_warnings(&sentences, view, limit);
    if (view->region_count)
        sentences_add_shapes(&sentences, view, view->regions[0]);
    sentences_add_notes(&sentences, view);
    return sentences;
}
