#include "render/view.h"

#include "policy/policy.h"
#include "util/array.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    NAME_COLUMNS = 60,
    DETAIL_COLUMNS = 300,
    MAX_DETAILS = 12,
    MAX_LISTED = 3,
    /* A GPU that idles for more of a step is not its limit. */
    IDLE_PERCENT = 20
};

struct view view_open(const struct report *report, bool verbose)
{
    struct view view = {report, arena_new(), report->folder, .verbose = verbose};
    view.ranking = ranking_of(report, view.arena);
    for (size_t i = 1; i < view_item_count(&view); i++) {
        const struct item *item = &view.ranking.items[i];
        view.shows_totals |= item->fails == item[-1].fails && item[-1].saves_ns &&
                             item->period.kind != PERIOD_RUN && item->saves_ns > item[-1].saves_ns;
    }
    return view;
}

void view_close(struct view *view)
{
    arena_free(view->arena);
}

size_t view_item_count(const struct view *view)
{
    return view->verbose ? view->ranking.count : view->ranking.major_count;
}

void lines_add(const struct view *view, struct lines *lines, const char *text)
{
    if (text)
        *ARENA_APPEND(view->arena, lines->items, lines->count) = text;
}

void lines_say(const struct view *view, struct lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lines_add(view, lines, arena_vformat(view->arena, format, arguments));
    va_end(arguments);
}

const char *view_left_out(const struct view *view, size_t count, size_t shown)
{
    return count > shown ? arena_format(view->arena, "and %zu more (--json has all)", count - shown)
                         : NULL;
}

void lines_add_details(const struct view *view, struct lines *lines, const struct finding *finding)
{
    for (size_t i = 0; i < finding->detail_count && i < MAX_DETAILS; i++)
        lines_say(view, lines, "  %s",
                  phrase_clip(view->arena, finding->details[i], DETAIL_COLUMNS));
    if (finding->detail_count > MAX_DETAILS)
        lines_say(view, lines, "  %s", view_left_out(view, finding->detail_count, MAX_DETAILS));
}

static size_t count_regions(const struct view *view, enum verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < view->ranking.region_count; i++)
        count += view->ranking.regions[i]->verdict == verdict;
    return count;
}

static const char *worst_name(const struct view *view)
{
    return phrase_clip(view->arena, view->ranking.regions[0]->name, NAME_COLUMNS);
}

/* The region that the program's steps were judged in, or NULL. */
static const struct region *region_of_steps(const struct view *view)
{
    const struct step_loop *steps = &view->report->steps;
    return steps->site && steps->kind_count
               ? ranking_region(&view->ranking, steps->judged ? STEP_REGION : PROGRAM_REGION)
               : NULL;
}

/* Of the steps, or else of the only region. */
static struct period shown_period(const struct view *view)
{
    const struct region *region = region_of_steps(view);
    region = region || view->ranking.region_count != 1 ? region : view->ranking.regions[0];
    return region ? ranking_period(view->report, region) : (struct period){0};
}

static bool is_idle(struct period period)
{
    return period.measured && period.ns - period.busy_ns > period.ns / 100 * IDLE_PERCENT;
}

/* "44 ms of each 49 ms step". */
static const char *part_of(struct arena *arena, uint64_t part, struct period period)
{
    bool all = part > period.ns - period.ns / 50;
    return arena_format(arena, "%s of %s %s %s", all ? "nearly all" : phrase_duration(arena, part),
                        period.kind == PERIOD_RUN ? "the" : "each",
                        phrase_duration(arena, period.ns), period_names[period.kind]);
}

static const char *sum_of_a_pass(const struct view *view)
{
    struct arena *arena = view->arena;
    size_t judged = view->ranking.region_count - count_regions(view, VERDICT_NOT_JUDGED);
    if (judged != 1)
        return phrase_amount(arena, judged, "region judged", "regions judged");
    const struct region *region = view->ranking.regions[0];
    const char *sum = region_of_steps(view) && region->loop_rule
                          ? "no loop to batch"
                          : arena_format(arena, "%s: %s%s%s", worst_name(view),
                                         region->lower_bound ? "at least " : "",
                                         phrase_main_counts(arena, &region->max),
                                         region->visits > 1 ? " in the worst visit" : "");
    struct period period = shown_period(view);
    return is_idle(period) && period.kind == PERIOD_STEP
               ? phrase_join(arena, sum, ", but the GPU is idle for ",
                             part_of(arena, period.ns - period.busy_ns, period))
               : sum;
}

/* "solve: 1 loop to batch", or "2 loops to batch, 1 limit broken, in 3 of 8 regions". */
static const char *sum_of_failures(const struct view *view)
{
    static const char *const nouns[][2] = {
        [FAILURE_LOOP] = {"loop to batch", "loops to batch"},
        [FAILURE_LIMIT] = {"limit broken", "limits broken"},
        [FAILURE_GROWTH] = {"count grows with n", "counts grow with n"},
        [FAILURE_OTHER] = {"fault to fix", "faults to fix"}};
    const struct report *report = view->report;
    size_t counts[FAILURE_NONE + 1] = {0}, failed = count_regions(view, VERDICT_FAIL);
    bool in_steps = region_of_steps(view) && report->steps.count > 1 && !report->steps.judged;
    ARRAY_EACH (const struct item, item, view->ranking.items, view->ranking.count) {
        bool loop = item->kind == FAILURE_LOOP;
        counts[FAILURE_LOOP] += item->fails && loop;
        in_steps &= !item->fails || (loop && item->period.kind == PERIOD_STEP &&
                                     !item_is_of_step_loop(report, item));
    }
    ARRAY_EACH (const struct finding, reason, report->reasons.items, report->reasons.count)
        counts[ranking_kind(reason)] += ranking_kind(reason) != FAILURE_LOOP;
    const char *sum = NULL;
    for (int kind = 0; kind < FAILURE_NONE; kind++)
        if (counts[kind])
            sum = phrase_join(
                view->arena, sum, ", ",
                phrase_amount(view->arena, counts[kind], nouns[kind][0], nouns[kind][1]));
    if (sum && in_steps)
        sum = arena_format(view->arena, "%s, in each of %" PRIu64 " steps", sum,
                           report->steps.count / larger_of(report->steps.processes, 1));
    if (!sum || !failed || (failed == 1 && region_is_program(view->ranking.regions[0])))
        return sum;
    return failed == 1 ? phrase_join(view->arena, worst_name(view), ": ", sum)
                       : arena_format(view->arena, "%s, in %zu of %zu regions", sum, failed,
                                      view->ranking.region_count);
}

struct lines view_headline(const struct view *view, size_t limit)
{
    struct arena *arena = view->arena;
    size_t others = 0;
    struct lines lines = {0};
    if (view->report->verdict == VERDICT_FAIL)
        lines_add(view, &lines, sum_of_failures(view));
    ARRAY_EACH (const struct item, item, view->ranking.listed, view->ranking.listed_count) {
        if (!item->fails || item->kind != FAILURE_NONE || others++ >= limit)
            continue;
        const char *text = phrase_finding(arena, item->finding);
        if (view->report->verdict == VERDICT_ERROR)
            lines_add(view, &lines, text);
        else
            lines_say(view, &lines, "%s [%s]", text, item->finding->code);
        if (item->site)
            lines_say(view, &lines, "  > %s",
                      phrase_join(arena, phrase_site(arena, item->site, view->folder), "   ",
                                  phrase_source(item->site)));
        lines_add_details(view, &lines, item->finding);
    }
    lines_add(view, &lines, view_left_out(view, others, limit));
    if (!lines.count)
        lines_add(view, &lines, sum_of_a_pass(view));
    return lines;
}

static const char *word_step(struct arena *arena, const struct kind_of_step *kind, uint64_t ns)
{
    const char *counts = phrase_main_counts(arena, &kind->counts);
    return ns ? arena_format(arena, "takes %s: %s", phrase_duration(arena, ns), counts)
              : arena_format(arena, "has %s", counts);
}

/* NULL if all are alike. */
static const char *word_other_steps(const struct view *view)
{
    const struct step_loop *steps = &view->report->steps;
    struct arena *arena = view->arena;
    uint64_t others = steps->other;
    const struct kind_of_step *largest = NULL;
    for (const struct kind_of_step *kind = steps->kinds + 1;
         kind < steps->kinds + steps->kind_count; kind++) {
        others = saturating_add(others, kind->steps);
        if (!largest || kind->counts.of[COUNT_LAUNCHES] > largest->counts.of[COUNT_LAUNCHES])
            largest = kind;
    }
    if (!largest)
        return NULL;
    return arena_format(arena, "%" PRIu64 " of %" PRIu64 " steps differ%s; %s %s.", others,
                        steps->count, others == 1 ? "s" : "",
                        others == 1             ? "it"
                        : steps->kind_count > 2 ? "the largest"
                                                : "each",
                        word_step(arena, largest, kind_of_step_ns(largest)));
}

/* NULL where the headline has said it. */
static const char *word_gpu(const struct view *view, struct period period)
{
    struct arena *arena = view->arena;
    if (is_idle(period) && period.kind == PERIOD_STEP && view->report->verdict == VERDICT_PASS &&
        view->ranking.region_count == 1)
        return NULL;
    if (is_idle(period))
        return arena_format(arena, "The GPU is idle for %s.",
                            part_of(arena, period.ns - period.busy_ns, period));
    bool savings = false;
    for (size_t i = 0; i < view->ranking.major_count; i++)
        savings |= view->ranking.items[i].saves_ns > period.ns / 100 * MINOR_PERCENT;
    return arena_format(arena, "The GPU %s for %s.", savings ? "works" : "is the limit: it works",
                        part_of(arena, period.busy_ns, period));
}

struct lines view_summary(const struct view *view, bool brief)
{
    struct lines lines = {0};
    struct period period = shown_period(view);
    const struct step_loop *steps = &view->report->steps;
    if (region_of_steps(view)) {
        lines_say(view, &lines, "A step (%s) %s.",
                  phrase_site(view->arena, steps->site, view->folder),
                  word_step(view->arena, steps->kinds, period.ns));
        lines_add(view, &lines, brief ? NULL : word_other_steps(view));
    }
    lines_add(view, &lines, period.measured ? word_gpu(view, period) : NULL);
    return lines;
}

/* Adds "[code] at a.py:3" to a list of `count` so far, or "..." once it is long. */
static const char *list_finding(const struct view *view, const char *list, size_t count,
                                const char *code, const struct site *site)
{
    if (count >= MAX_LISTED)
        return count == MAX_LISTED ? phrase_join(view->arena, list, ", ", "...") : list;
    list = phrase_join(view->arena, list, ", ", arena_format(view->arena, "[%s]", code));
    return phrase_join(view->arena, list, " at ", phrase_site(view->arena, site, view->folder));
}

const char *view_minor_items(const struct view *view)
{
    size_t count = view->ranking.count - view_item_count(view);
    const struct item *minor = view->ranking.items + view_item_count(view);
    const char *list = NULL;
    for (size_t i = 0; i < count; i++)
        list = list_finding(view, list, i, minor[i].finding->code, minor[i].site);
    return count ? arena_format(view->arena, "%s under %d%% of the %s: %s",
                                phrase_amount(view->arena, count, "warning", "warnings"),
                                MINOR_PERCENT, period_names[minor->period.kind], list)
                 : NULL;
}

static void note_first_use(const struct view *view, struct lines *lines,
                           const struct region *region)
{
    struct arena *arena = view->arena;
    const struct work *worst = region->work;
    uint64_t sum = 0;
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        sum = saturating_add(sum, work->first_use_ns);
        worst = work->first_use_ns > worst->first_use_ns ? work : worst;
    }
    if (sum)
        lines_say(view, lines,
                  "First use, which is in no cost above, took %s in %s; the most, %s, went to %s.",
                  phrase_duration(arena, sum), worst_name(view),
                  phrase_duration(arena, worst->first_use_ns),
                  phrase_join(arena, phrase_work(arena, worst), " at ",
                              phrase_site(arena, worst->site, view->folder)));
}

static void note_how_judged(const struct view *view, struct lines *lines)
{
    const struct report *report = view->report;
    const struct region *worst = view->ranking.regions[0];
    if (report->judged_program_instead && (report->region_count > 1 || view->verbose))
        lines_say(view, lines, "No %s, so the whole program, (program), was judged.",
                  report->region_count > 1 ? "marked region held GPU work" : "region is marked");
    /* A function's name shows that the file could be read, so only the lines are missing. */
    const struct site *site = worst->work_count ? worst->work[0].site : NULL;
    if (worst->verdict == VERDICT_FAIL && site && site->kind == SITE_ADDRESS && site->function)
        lines_add(view, lines, "Build with -g to get source lines in place of offsets.");
    bool by_share = false;
    for (size_t i = 0; i < view->ranking.region_count; i++)
        by_share |= view->ranking.regions[i]->loop_rule == LOOP_RULE_SHARE;
    if (by_share && report->stacks)
        lines_add(
            view, lines,
            "Loops were judged by their share of a visit, as --loop-rule or the budget asks.");
    if (by_share && !report->stacks)
        lines_add(view, lines, "With no call stacks, loops were judged by their share of a visit.");
    if (view->verbose)
        note_first_use(view, lines, worst);
}

void view_add_notes(const struct view *view, struct lines *lines)
{
    const struct report *report = view->report;
    struct arena *arena = view->arena;
    bool lower_bound = false;
    uint64_t skipped = 0;
    for (size_t i = 0; i < view->ranking.region_count; i++) {
        lower_bound |= view->ranking.regions[i]->lower_bound;
        skipped += view->ranking.regions[i]->skipped;
    }
    const char *allowed = NULL;
    ARRAY_EACH (const struct finding, each, report->allowed.items, report->allowed.count)
        allowed = list_finding(view, allowed, each - report->allowed.items, each->code, each->site);

    if (allowed)
        lines_say(view, lines, "Allowed by a comment: %s.", allowed);
    if (view->ranking.region_count)
        note_how_judged(view, lines);
    if (report->places.stacks_cut)
        lines_add(
            view, lines,
            "There were too many call stacks to keep, so some are cut short. Counts are whole.");
    if (lower_bound)
        lines_add(view, lines,
                  "A count with + is a lower bound: the GPU decides how often some nodes "
                  "of a graph run.");
    if (report->lines_sampled)
        lines_add(view, lines,
                  "Source lines were sampled, so some work has no line. Counts are never sampled.");
    if (skipped)
        lines_say(view, lines, "Skipped as warm-up: %s.",
                  phrase_amount(arena, skipped, "visit", "visits"));
    if (report->program.stopped_after)
        lines_say(view, lines, "The run was stopped after %s, as --stop-after asks.",
                  phrase_amount(arena, report->program.stopped_after, "visit", "visits"));
    if (!report->judged_program_instead && report->region_count > 1 &&
        !(report->policy && report->policy->selector_count) &&
        counts_hold_work(&report->outside.total))
        lines_say(
            view, lines, "Outside all regions: %s.",
            (view->verbose ? phrase_counts : phrase_main_counts)(arena, &report->outside.total));
    if (report->verify.asked && report->verify.kernels_run)
        lines_say(view, lines,
                  "In the whole run CUPTI saw %s, with %s of GPU time; %" PRIu64 " counted.",
                  phrase_amount(arena, report->verify.kernels_run, "kernel", "kernels"),
                  phrase_duration(arena, report->verify.gpu_ns), report->total.of[COUNT_KERNELS]);
}

struct lines view_shapes(const struct view *view, const struct region *region)
{
    const struct findings *shapes =
        view->verbose ? &region->shape_warnings : &region->own_shape_warnings;
    struct lines lines = {0};
    ARRAY_EACH (const struct finding, shape, shapes->items, shapes->count)
        lines_say(view, &lines, VIEW_WARNING "%s [%s]", shape->message, shape->code);
    return lines;
}

struct lines view_closing(const struct view *view, bool offer_verbose)
{
    const struct ranking *ranking = &view->ranking;
    struct lines lines =
        ranking->region_count ? view_shapes(view, ranking->regions[0]) : (struct lines){0};
    view_add_notes(view, &lines);
    if (ranking->listed && view->report->verdict != VERDICT_ERROR)
        lines_say(view, &lines, "For more, run 'gpuflight explain %s'%s.",
                  ranking->listed->finding->code,
                  offer_verbose && ranking->count ? ", or add --verbose" : "");
    return lines;
}
