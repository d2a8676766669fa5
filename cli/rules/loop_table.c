/* A loop fails when the user can change it, and the change pays: its turns can be merged into fewer
 * launches, or a wait can leave it. The first row that fits decides.
 *
 *   1. A library's set-up, a compiler's code, or a loop that times its own work       no failure
 *   2. Turns that train a model, or take a batch from a loader                        passes
 *   3. Independent turns of small work                                                fails
 *   4. Many turns that wait for little work                fails, but in a library's solver warns
 *   5. In a step or a region, the user's many short turns that each need the last     fails
 *   6. Any other                                                                      passes
 *
 * With no markers, a loop that is a tiny part of the run only warns. So does one that nearly fails.
 */
#include "rules/loops.h"
#include "words/phrases.h"

enum {
    FEWEST_TURNS = 4,     /* that are worth a batch */
    WEIGHT_OF_A_WAIT = 8, /* as sizes_weigh() has it */
    SHORT_TURN = 48,      /* operations; a longer one is a model, and its loop generates */
    MINOR_PART = 100,
    MINOR_PART_OF_LIBRARY = 3
};

#define NEARLY 1.25

struct amounts {
    double operations, forward, nodes, waits;
    double weight,
        least_weight; /* they differ for tiled kernels, which fill the GPU at most sizes */
};

struct setting {
    struct report *report;
    struct region *region;
    bool unmarked;
    double step_operations; /* in a turn of the largest step loop; 0 with none */
    struct amounts all;
};

static void add(struct amounts *sum, struct amounts more, double part)
{
    sum->operations += more.operations * part;
    sum->forward += more.forward * part;
    sum->nodes += more.nodes * part;
    sum->waits += more.waits * part;
    sum->weight += more.weight;
    sum->least_weight += more.least_weight;
}

static double least_weight_of(const struct tally_entry *entry)
{
    double filled = 1.5 * (double)entry->ruled;
    return entry->operation->scale.full > 1 && entry->weight > filled ? filled : entry->weight;
}

static struct amounts own_amounts(const struct loop_node *loop)
{
    struct amounts sum = {0};
    for (size_t i = 0; i < loop->work_count; i++) {
        const struct tally_entry *entry = loop->work[i];
        double calls = (double)entry->ruled;
        add(&sum,
            (struct amounts){calls, entry->operation->facts.backward ? 0 : calls,
                             entry->work.kind == WORK_GRAPH ? (double)entry->work.size_total
                                                            : calls,
                             (double)entry_waits(entry), entry->weight, least_weight_of(entry)},
            1);
    }
    return sum;
}

/* Rows 3 to 6. `reach` is 1, or more to find what nearly fails. */
static enum loop_kind by_its_work(const struct loop_node *loop, struct amounts work, double steps,
                                  double threshold, double reach)
{
    double turns = (double)loop->all_turns;
    bool many = (double)loop->turns * reach > threshold;
    bool small = work.least_weight < work.nodes * reach && 2 * work.operations > turns;
    /* The backward pass runs after the loop, so none of its work lies between the waits. */
    double between = work.operations > 0 ? work.forward / work.operations : 0;
    bool waits = many && 2 * work.waits * reach > turns && 2 * work.forward > turns &&
                 work.nodes * between <= OPERATIONS_A_WAIT * work.waits * reach &&
                 work.weight * between < WEIGHT_OF_A_WAIT * work.waits * reach;
    bool much = !loop->eager && loop->turns >= FEWEST_TURNS &&
                work.operations * reach > FEWEST_TURNS * threshold * steps;
    if (loop->succession == TURNS_INDEPENDENT && small && (many || much))
        return waits ? LOOP_WAITS : many ? LOOP_SMALL : LOOP_INDEPENDENT;
    if (waits)
        return (loop->library || loop->library_waits) && loop->succession != TURNS_INDEPENDENT
                   ? LOOP_SOLVER
                   : LOOP_WAITS;
    if (loop_is_over_layers(loop->traits))
        return LOOP_LAYERS;
    if (many && small && work.forward <= SHORT_TURN * turns * reach)
        return LOOP_CHAIN;
    return many || loop->is_step ? LOOP_STEPS : LOOP_SHORT;
}

static bool holds_deep_model(const struct loop_node *loop)
{
    EACH_INNER (inner, loop) {
        if ((loop_is_over_layers(inner->traits) && inner->turns > SHORT_TURN / 2) ||
            holds_deep_model(inner))
            return true;
    }
    return false;
}

/* Row 5. A region may also be put round the program's own steps. */
static bool is_recurrence(const struct setting *setting, const struct loop_node *loop,
                          const struct loop_node *step)
{
    if ((loop->library && loop->succession == TURNS_CARRY) || holds_deep_model(loop))
        return false;
    if (!setting->unmarked)
        return !loop->replays || step;
    return step && (loop->succession == TURNS_CARRY ||
                    (loop->succession == TURNS_REPEAT && !loop->replays));
}

/* The user's own loop is a checkpoint where it only copies a model's tensors between steps. */
static bool is_set_up(const struct setting *setting, const struct loop_node *loop,
                      const struct loop_node *step, uint64_t launches)
{
    bool outside = setting->unmarked && !step;
    if (!loop->library)
        return outside && setting->step_operations && !launches &&
               loop->traits & LOOP_OVER_PARAMETERS;
    return loop->sets_up || loop->once || (outside && (setting->step_operations || !launches));
}

/* Whether a change would pay too little. That takes more where it means leaving a library. */
static bool is_minor(const struct setting *setting, const struct loop_node *loop,
                     const struct loop_node *step, const struct source_loop *figures)
{
    double operations = (double)figures->operations;
    bool waits_much = figures->waits > setting->region->folded.loop_threshold &&
                      (double)figures->waits * MINOR_PART >= setting->all.waits;
    if (!setting->unmarked || (waits_much && (step || !setting->step_operations)))
        return false;
    if (loop->library && !loop->hidden && !loop->operation->facts.known.advice)
        return operations * MINOR_PART_OF_LIBRARY < setting->all.operations;
    bool less_than_a_step = !step && loop->entries == 1 && operations < setting->step_operations;
    return less_than_a_step || (operations * MINOR_PART < setting->all.operations && !waits_much);
}

/* Where a step is meant to be compiled, an operation on its own costs the host many launches' time.
 * So fewer count as many, if they are a good part of the step. */
static bool is_left_uncompiled(const struct setting *setting, const struct loop_node *loop,
                               struct amounts work, const struct source_loop *figures)
{
    double steps = (double)figures->steps;
    return loop->uncompiled && loop->succession == TURNS_INDEPENDENT &&
           loop->turns >= FEWEST_TURNS && work.least_weight < work.nodes && figures->steps > 1 &&
           2 * figures->launches > setting->region->folded.loop_threshold * figures->steps &&
           MINOR_PART_OF_LIBRARY * work.operations > setting->step_operations * steps;
}

/* A benchmark reads the clock in each turn, or round a loop that does the same again. */
static bool is_timed(const struct loop_node *loop)
{
    const struct loop_node *outer = loop->outer;
    return loop->times_turns || (loop->succession == TURNS_REPEAT && outer->times_turns &&
                                 !outer->trains && !outer->loads);
}

static enum loop_kind kind_of(const struct setting *setting, const struct loop_node *loop,
                              const struct loop_node *step, struct amounts work,
                              const struct source_loop *figures)
{
    double threshold = (double)setting->region->folded.loop_threshold;
    double steps = (double)larger_of(figures->steps, 1);
    if (!loop->hidden && loop->stack->frame->origin == ORIGIN_GENERATED)
        return LOOP_COMPILED;
    if (loop->trains || loop->loads)
        return LOOP_STEPS;
    enum loop_kind kind = by_its_work(loop, work, steps, threshold, 1);
    enum loop_kind nearly = by_its_work(loop, work, steps, threshold, NEARLY);
    bool recurrence = is_recurrence(setting, loop, step);
    if ((kind == LOOP_CHAIN && recurrence) ||
        (kind < LOOP_WAITS && is_left_uncompiled(setting, loop, work, figures)))
        kind = LOOP_SMALL;
    else if (kind < LOOP_SOLVER && (nearly >= LOOP_WAITS || (nearly == LOOP_CHAIN && recurrence)))
        kind = LOOP_NEAR;
    if (kind < LOOP_CHAIN)
        return kind;
    if (kind != LOOP_SOLVER && is_set_up(setting, loop, step, figures->launches))
        return LOOP_SET_UP;
    bool minor = is_minor(setting, loop, step, figures);
    if (kind < LOOP_WAITS)
        return minor || (kind == LOOP_CHAIN && loop->times_turns) ? LOOP_SHORT : kind;
    /* Work whose stack was not read may come from anywhere. */
    if (!loop->stack && 2 * (double)figures->operations <= setting->all.operations)
        return LOOP_NEAR;
    return is_timed(loop) ? LOOP_TIMING : minor ? LOOP_MINOR : kind;
}

/* The advice must end the failure, so it says if a second change is due. */
static bool fails_without_waits(const struct setting *setting, const struct loop_node *loop,
                                const struct loop_node *step, struct amounts work)
{
    work.waits = 0;
    return loop->succession != TURNS_INDEPENDENT && !loop->uncompiled &&
           is_recurrence(setting, loop, step) &&
           by_its_work(loop, work, 1, (double)setting->region->folded.loop_threshold, 1) ==
               LOOP_CHAIN;
}

/* Adds the loop's counts to `outer`. Gives its amounts as they will be once the loops that fail are
 * mended, so that no loop is blamed for one inside it. */
static struct amounts judge(struct setting *setting, const struct loop_node *loop,
                            const struct loop_node *step, const struct loop_node *round,
                            struct source_loop *outer)
{
    struct source_loop figures = {stack_number(loop->stack),
                                  .rank = loop->rank,
                                  .turns = loop->turns,
                                  .entries = loop->entries,
                                  .all_turns = loop->all_turns,
                                  .steps = round ? round->all_turns : 0,
                                  .host_ns = loop->host_ns,
                                  .blocked_ns = loop->blocked_ns,
                                  .visit_ns = round ? round->host_ns : loop->visit_ns};
    struct amounts work = own_amounts(loop);
    figures.operations = (uint64_t)work.operations;
    figures.waits = (uint64_t)work.waits;
    for (size_t i = 0; i < loop->work_count; i++)
        figures.launches +=
            work_counts_as(&loop->work[i]->work, COUNT_LAUNCHES) ? loop->work[i]->ruled : 0;
    bool is_round = loop->is_step || (loop->all_turns > 1 && (loop->trains || loop->loads));
    EACH_INNER (inner, loop)
        add(&work,
            judge(setting, inner, loop->is_step ? loop : step, is_round ? loop : round, &figures),
            1);
    outer->operations += figures.operations;
    outer->launches += figures.launches;
    outer->waits += figures.waits;
    if (loop->turns < 2 || !figures.operations)
        return work;

    figures.kind = kind_of(setting, loop, step, work, &figures);
    if (figures.kind >= LOOP_CHAIN)
        loop_words_fill(setting->report->memory, loop, &figures);
    else if (!loop->hidden)
        figures.site = loop->stack->frame->site;
    if (figures.kind == LOOP_WAITS && fails_without_waits(setting, loop, step, work))
        figures.advice = arena_format(
            setting->report->memory,
            "%s The turns are small too: then replay them as a CUDA graph.", figures.advice);
    if (loop->hidden && figures.kind > LOOP_WAITS) {
        figures.kind = LOOP_UNEXPLAINED;
        figures.out_of = (uint64_t)setting->all.operations;
    }
    if (figures.kind >= LOOP_CHAIN || !loop->hidden)
        *ARENA_APPEND(setting->report->memory, setting->region->loops,
                      setting->region->loop_count) = figures;
    bool goes =
        loop_is_guilty(&figures) || figures.kind == LOOP_SET_UP || figures.kind == LOOP_SOLVER;
    struct amounts left = {0};
    add(&left, work, goes ? (double)loop->entries / (double)loop->all_turns : 1);
    left.waits = goes ? 0 : left.waits;
    return left;
}

static void survey(struct setting *setting, const struct loop_node *loop)
{
    double before = setting->all.operations;
    add(&setting->all, own_amounts(loop), 1);
    EACH_INNER (inner, loop)
        survey(setting, inner);
    double each = loop->is_step ? (setting->all.operations - before) / (double)loop->all_turns : 0;
    setting->step_operations = each > setting->step_operations ? each : setting->step_operations;
}

static void apply_to(struct report *report, struct region *region, bool unmarked)
{
    if (!region->loop_tree)
        return;
    struct setting setting = {report, region, .unmarked = unmarked};
    survey(&setting, region->loop_tree);
    judge(&setting, region->loop_tree, NULL, NULL, &(struct source_loop){0});
    region->loop_count = source_loops_sort(region->loops, region->loop_count);
    region->loop_tree = NULL;
}

void loop_table_apply(struct report *report)
{
    ARRAY_EACH (struct region, region, report->regions, report->region_count)
        apply_to(report, region, region_is_program(region));
    apply_to(report, &report->outside, true);
}
