/* Warns where the GPU stands idle for a large part of each step while the host is at one place, and
 * of the few steps that take far longer than the rest. */
#include "model/stack_facts.h"
#include "rules/rule.h"
#include "rules/savings.h"
#include "util/text.h"
#include "words/idle_causes.h"
#include "words/phrases.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

enum {
    /* In percent of the step: all its idle time, and what one cause's fix must save. */
    LEAST_IDLE = 10,
    LEAST_SAVED = 5,
    /* Short absences, and those inside a call that launches, may be just a framework's ways. */
    LEAST_SAVED_AMID_LAUNCHES = 25,
    LEAST_SAVED_BY_SLOW_STEPS = 2,
    /* In percent of what a slow step takes more. */
    LEAST_EXPLAINED = 50,
    /* Less in all the steps together is too little to go by. */
    LEAST_TOTAL_NS = 2000000,
    FEWEST_STEPS = 2,
    /* In a region that is visited once, what comes more rarely is set-up. */
    FEWEST_TIMES = 4,
    /* So many waits in a step are listed whatever they cost. */
    MANY_WAITS = 16,
    LINES_OF_WAITS = 5
};

/* The charges that have one cause and one line. */
struct blame {
    struct idle_place place;
    struct removed removed;
    uint64_t calls, waits, bytes, saves_ns;
    uint64_t claim; /* of its line to stand for all, where there are several */
    unsigned least_saved;
};

/* What is judged. */
struct timed {
    struct judging *judging;
    struct report *report;
    const struct region *region;
    const struct gpu_timing *timing;
};

static bool is_share(uint64_t part, uint64_t whole, unsigned percent)
{
    return (double)part * 100 >= (double)whole * percent;
}

static bool blame_launches(const struct findings *findings, const struct region *region)
{
    ARRAY_EACH (const struct finding, finding, findings->items, findings->count)
        if (same_text(finding->region, region->name) &&
            (same_text(finding->code, "loop") || same_text(finding->code, "launch-bound")))
            return true;
    return false;
}

bool launches_are_blamed(const struct judging *judging, const struct region *region)
{
    return blame_launches(&judging->failures, region) ||
           blame_launches(&judging->report->warnings, region);
}

static bool lies_in_reported_loop(const struct places *places, const struct findings *findings,
                                  const struct stack *stack)
{
    ARRAY_EACH (const struct finding, finding, findings->items, findings->count) {
        ARRAY_EACH (const struct culprit, culprit, finding->culprits, finding->culprit_count) {
            const struct stack *loop = stack_numbered(places, culprit->stack);
            if (loop && loop->frame->kind == FRAME_LOOP && stack_lies_beneath(stack, loop))
                return true;
        }
    }
    return false;
}

static bool is_call_on(const struct places *places, uint32_t stack, const struct stack *line)
{
    const struct stack *call = stack_users_call(stack_numbered(places, stack));
    return call && line && call->frame->site == line->frame->site;
}

static bool is_short(const struct charge *charge)
{
    return doing_is_launching(charge->at.doing, charge->host_ns / larger_of(charge->calls, 1));
}

/* In percent of the step: what the fix of this charge must save for it to be named. */
static unsigned least_saved_by(const struct places *places, const struct charge *charge,
                               struct idle_place place, bool launch_bound)
{
    if (place.cause != CAUSE_HOST)
        return LEAST_SAVED;
    const struct stack *line = place.inner ? place.inner : place.line;
    bool in_pass =
        stack_with_role(stack_numbered(places, charge->at.seen), ROLE_STARTS_PASS | ROLE_OPTIMISER);
    bool on_a_calls_line = !place.next && (is_call_on(places, charge->at.before, line) ||
                                           is_call_on(places, charge->at.after, line));
    if (launch_bound && (in_pass || on_a_calls_line))
        return is_short(charge) ? UINT_MAX : LEAST_SAVED_AMID_LAUNCHES;
    return is_short(charge) || in_pass ? LEAST_SAVED_AMID_LAUNCHES : LEAST_SAVED;
}

static uint64_t times_of(const struct blame *blame)
{
    return larger_of(blame->waits, blame->calls);
}

static struct blame *blame_at(struct index *blames, struct idle_place place)
{
    index_key_number(blames, place.cause);
    /* Memory that one line frees, others allocate again; and any line may set off a collection. */
    if (place.cause != CAUSE_MEMORY && place.cause != CAUSE_COLLECTOR) {
        index_key_number(blames, place.line ? (uintptr_t)place.line->frame->site : 0);
        index_key_number(blames, place.next ? (uintptr_t)place.next->frame->site : 0);
    }
    struct blame *blame = index_value(blames, sizeof *blame);
    if (blames->was_new)
        *blame = (struct blame){place, .least_saved = UINT_MAX};
    return blame;
}

static int costliest_first(const void *left, const void *right)
{
    const struct blame *a = left, *b = right;
    int order = COMPARE(b->saves_ns, a->saves_ns);
    return order ? order : COMPARE(stack_number(a->place.line), stack_number(b->place.line));
}

static struct index find_blames(const struct timed *of)
{
    const struct places *places = &of->report->places;
    bool launch_bound = launches_are_blamed(of->judging, of->region);
    struct index blames = {0};
    ARRAY_EACH (const struct charge, charge, of->timing->charges, of->timing->charge_count) {
        struct idle_place place =
            idle_place_of(places, &charge->at, charge->bytes / larger_of(charge->calls, 1));
        /* Python's frameworks take that long themselves, so no line in between need be at fault. */
        if (is_short(charge) && place.next && place.next->frame->python)
            place.next = NULL;
        if (place.cause == CAUSE_LAUNCHES ||
            (place.cause == CAUSE_WAIT &&
             lies_in_reported_loop(places, &of->judging->failures, place.stack)))
            continue;
        struct blame *blame = blame_at(&blames, place);
        uint64_t claim = charge->at.doing == DOING_COLLECTION ? charge->host_ns : 0;
        claim = charge->at.doing == DOING_FREE ? charge->calls : claim;
        if (claim > blame->claim) {
            blame->place = place;
            blame->claim = claim;
        }
        *(charge->at.doing == DOING_WAIT ? &blame->waits : &blame->calls) += charge->calls;
        blame->least_saved = (unsigned)smaller_of(
            blame->least_saved, least_saved_by(places, charge, place, launch_bound));
        blame->bytes += charge->bytes;
        savings_remove(&blame->removed, charge, 1);
        blame->saves_ns = savings_of(&blame->removed, of->timing, place.cause == CAUSE_WAIT);
    }
    if (blames.count)
        qsort(blames.values, blames.count, sizeof(struct blame), costliest_first);
    return blames;
}

static bool is_copy(const struct blame *blame)
{
    return blame->place.cause == CAUSE_UPLOAD || blame->place.cause == CAUSE_DOWNLOAD;
}

static const char *describe(struct arena *memory, const struct blame *blame)
{
    uint64_t host_ns = (uint64_t)blame->removed.host, idle_ns = (uint64_t)blame->removed.idle;
    if (blame->place.cause == CAUSE_WAIT)
        return phrase_amount(memory, larger_of(times_of(blame), 1), "wait", "waits");
    if (is_copy(blame))
        return arena_format(memory, "%s, %s",
                            phrase_amount(memory, larger_of(blame->calls, 1), "copy", "copies"),
                            phrase_bytes(memory, blame->bytes));
    if (blame->place.cause == CAUSE_COMPILER || is_share(idle_ns, host_ns, 90))
        return "";
    return arena_format(memory, "%s on the host, of which the GPU's work hides %s",
                        phrase_duration(memory, host_ns),
                        phrase_duration(memory, host_ns - idle_ns));
}

/* With its lines, advice and saving. `what` describes it, unless two lines have to. */
static struct culprit *add_culprit(const struct timed *of, struct finding *finding,
                                   struct idle_place place, uint64_t saves_ns, const char *what)
{
    struct arena *memory = of->report->memory;
    enum framework framework = stack_facts_of(place.stack).known.framework;
    struct culprit *culprit = ARENA_APPEND(memory, finding->culprits, finding->culprit_count);
    *culprit =
        (struct culprit){.what = what,
                         .advice = frameworks_advice(framework, idle_causes[place.cause].remedy),
                         .stack = stack_number(place.line),
                         .cost_ns = saves_ns,
                         .out_of_ns = timing_step_ns(of->timing),
                         .per_step = of->timing != &of->region->timing};
    const struct site *first = place.line ? place.line->frame->site : NULL;
    const struct stack *second = place.next ? place.next : place.inner;
    const struct site *loop = place.turned ? place.turned->frame->site : NULL;
    const struct site *between =
        place.next ? line_between(of->report, first, second->frame->site, loop) : NULL;
    if (between) {
        first = between;
        second = NULL;
        culprit->stack = 0;
    } else if (place.next) {
        culprit->what = "between the calls on these lines";
    }
    if (first)
        *ARENA_APPEND(memory, culprit->sites, culprit->site_count) = first;
    if (first && second && second->frame->site != first)
        *ARENA_APPEND(memory, culprit->sites, culprit->site_count) = second->frame->site;
    finding->site = finding->site ? finding->site : first;
    return culprit;
}

static bool matters(uint64_t saves_ns, const struct gpu_timing *timing, unsigned percent)
{
    return is_share(saves_ns, timing_step_ns(timing), percent) &&
           (double)saves_ns * (double)timing->steps >= LEAST_TOTAL_NS;
}

static bool is_idle(const struct gpu_timing *timing)
{
    return is_share(timing->idle_ns, timing_step_ns(timing), LEAST_IDLE);
}

static void warn_of_cause(const struct timed *of, const struct blame *blame)
{
    struct report *report = of->report;
    enum idle_cause cause = blame->place.cause;
    bool recurs = of->timing->steady || (times_of(blame) >= FEWEST_TIMES && cause != CAUSE_MEMORY &&
                                         cause != CAUSE_COMPILER);
    /* An autotuner keeps the GPU busy, but not with the program's work. */
    if (cause == CAUSE_WAIT || !recurs || (!is_idle(of->timing) && cause != CAUSE_COMPILER) ||
        !matters(blame->saves_ns, of->timing, blame->least_saved))
        return;
    double speed = (double)blame->bytes / fmax(blame->removed.idle, 1);
    struct finding *finding =
        judging_add(of->judging, &report->warnings, "gpu-idle", of->region,
                    "the GPU waits for %s%s", idle_causes[cause].name,
                    is_copy(blame) ? report_format(report, ", at %.1f GB/s", speed) : "");
    add_culprit(of, finding, blame->place, blame->saves_ns, describe(report->memory, blame));
}

/* Waits are one finding, since they often matter only together. */
static void warn_of_waits(const struct timed *of, const struct blame *blames, size_t count)
{
    uint64_t saves_ns = 0, waits = 0;
    ARRAY_EACH (const struct blame, blame, blames, count) {
        saves_ns += blame->place.cause == CAUSE_WAIT ? blame->saves_ns : 0;
        waits += blame->place.cause == CAUSE_WAIT ? times_of(blame) : 0;
    }
    bool cost_much = is_idle(of->timing) && matters(saves_ns, of->timing, LEAST_SAVED);
    if (!of->timing->steady || (waits < MANY_WAITS && !cost_much))
        return;
    struct finding *finding =
        judging_add(of->judging, &of->report->warnings, "gpu-idle", of->region,
                    "the GPU runs dry each time the host waits for it");
    ARRAY_EACH (const struct blame, blame, blames, count) {
        bool stands_out = is_share(blame->saves_ns, saves_ns, 10) ||
                          (waits >= MANY_WAITS && is_share(times_of(blame), waits, 10));
        if (blame->place.cause == CAUSE_WAIT && finding->culprit_count < LINES_OF_WAITS &&
            (stands_out || !finding->culprit_count))
            add_culprit(of, finding, blame->place, blame->saves_ns,
                        describe(of->report->memory, blame));
    }
}

static void warn_of_slow_steps(const struct timed *of)
{
    struct arena *memory = of->report->memory;
    const struct gpu_timing *timing = of->timing;
    const struct slow_steps *slow = &timing->slow;
    uint64_t step_ns = timing_step_ns(timing), all = larger_of(timing->steps + slow->count, 1);
    uint64_t excess_ns = slow->mean_ns - smaller_of(step_ns, slow->mean_ns);
    uint64_t saves_ns = (uint64_t)((double)excess_ns * (double)slow->count / (double)all);
    uint64_t explained_ns = 0;
    ARRAY_EACH (const struct charge, charge, slow->charges, slow->charge_count)
        explained_ns += charge->host_ns;
    /* With no cause to be seen, the machine was busy with something else. */
    const struct charge *worst = slow->charges;
    if (!slow->charge_count || !is_share(explained_ns, excess_ns, LEAST_EXPLAINED) ||
        !matters(saves_ns, timing, LEAST_SAVED_BY_SLOW_STEPS))
        return;
    const char *noun = timing != &of->region->timing ? "step" : "visit";
    struct finding *finding =
        judging_add(of->judging, &of->report->warnings, "slow-steps", of->region,
                    "%" PRIu64 " of %" PRIu64 " %ss took %s%s, not %s; %s number %" PRIu64,
                    slow->count, all, noun, slow->count > 1 ? "about " : "",
                    phrase_duration(memory, slow->mean_ns), phrase_duration(memory, step_ns),
                    slow->count > 1 ? "the first was" : "it was", slow->first + 1);
    struct idle_place place = idle_place_of(&of->report->places, &worst->at, UINT64_MAX);
    struct culprit *culprit = add_culprit(of, finding, place, saves_ns, "");
    culprit->what =
        arena_format(memory, "%s more for %s%s%s",
                     phrase_duration(memory, smaller_of(worst->host_ns, excess_ns)),
                     idle_causes[place.cause].name, *culprit->what ? ", " : "", culprit->what);
    if (place.cause <= CAUSE_DOWNLOAD)
        culprit->advice = frameworks_advice(FRAMEWORK_NATIVE, REMEDY_DO_IT_LESS);
    if (slow->operations > timing->operations + timing->operations / 2)
        culprit->what = arena_format(memory, "%s; %" PRIu64 " operations, not %" PRIu64,
                                     culprit->what, slow->operations, timing->operations);
}

void judge_time(struct judging *judging, struct region *region, const struct terms *terms)
{
    (void)terms;
    const struct gpu_timing *timing = timing_of_steps(judging->report, region);
    /* Without steps, the whole program's time is mostly its set-up's. */
    if (timing->steady ? timing->steps < FEWEST_STEPS : region_is_program(region))
        return;
    const struct timed of = {judging, judging->report, region, timing};
    AUTO_INDEX struct index blames = find_blames(&of);
    ARRAY_EACH (const struct blame, blame, blames.values, blames.count)
        warn_of_cause(&of, blame);
    warn_of_waits(&of, blames.values, blames.count);
    warn_of_slow_steps(&of);
}
