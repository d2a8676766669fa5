/* Measures how much of a visit is small work that repeats, and in which cycles. */
#include "fold/region_sum.h"

enum {
    MAX_CYCLES = 8,
    MAX_PERIOD = 96,
    /* A shorter run can be chance: A A A in a cycle of A A A B. */
    MIN_TURNS = 4
};

struct loop repeats_measure(struct activity *visit, const struct terms *terms)
{
    struct loop found = {.holds_nested = visit->holds_nested};
    uint64_t unsized = 0;
    TALLY_EACH (entry, &visit->tally) {
        /* Allowed work leaves the rule; as mere operations it would water down a new loop. */
        entry->repeats = entry->ruled && !policy_allows(terms->allowed_repeats, &entry->work);
        if (!entry->repeats)
            continue;
        found.operations += entry->ruled;
        if (entry->ruled_small)
            entry->operation->alike->sum += entry->ruled_small;
        else if (entry->work.kind == WORK_KERNEL && !entry->operation->small_below)
            unsized += entry->ruled;
    }
    TALLY_EACH (entry, &visit->tally) {
        entry->repeats &=
            entry->ruled_small && entry->operation->alike->sum > terms->loop_threshold;
        found.repeated += entry->repeats ? entry->ruled_small : 0;
    }
    TALLY_EACH (entry, &visit->tally)
        entry->operation->alike->sum = 0;
    found.size_unknown = unsized > terms->loop_threshold;
    found.visits = loop_is_loop(&found);
    return found;
}

static void add_step(struct cycle *cycle, size_t work)
{
    if (!cycle->step_count || cycle->steps[cycle->step_count - 1].work != work)
        cycle->steps[cycle->step_count++] = (struct cycle_step){.work = work};
    cycle->steps[cycle->step_count - 1].repeats++;
}

static bool holds(const uint32_t *sequence, size_t length, size_t work)
{
    while (length && sequence[length - 1] != work)
        length--;
    return length;
}

/* One period of the longest periodic run that holds `work`; of equally long ones, the shortest. */
static void read_steps(struct cycle *cycle, const struct loop *loop, size_t work)
{
    const uint32_t *sequence = loop->sequence;
    size_t longest = 0;
    for (size_t period = 1; period <= MAX_PERIOD; period++) {
        for (size_t start = 0, end = period; end <= loop->sequence_length; end++) {
            if (end < loop->sequence_length && sequence[end] == sequence[end - period])
                continue;
            if (end - start >= MIN_TURNS * period && end - start > longest &&
                holds(sequence + start, period, work)) {
                longest = end - start;
                cycle->step_count = 0;
                for (size_t i = 0; i < period; i++)
                    add_step(cycle, sequence[start + i]);
            }
            start = end - period + 1;
        }
    }
}

/* For a loop that starts late in its visit, or whose turns differ: all that occurs as often. */
static void guess_steps(struct cycle *cycle, const struct tally *visit, const uint64_t *left,
                        size_t leader)
{
    cycle->step_count = 0;
    for (size_t work = 0, others = 0; work < visit->count; work++)
        if (work == leader ||
            (left[work] == left[leader] &&
             (visit->entries[work].repeats || left[work] >= MIN_TURNS) && ++others < MAX_PERIOD))
            add_step(cycle, work);
}

/* In one turn. SIZE_MAX stands for any work. */
static uint64_t occurrences(const struct cycle *cycle, size_t work)
{
    uint64_t sum = 0;
    ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count)
        sum += step->work == work || work == SIZE_MAX ? step->repeats : 0;
    return sum;
}

static uint64_t turns_left(const struct cycle *cycle, const uint64_t *left)
{
    uint64_t turns = UINT64_MAX;
    ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count)
        turns = smaller_of(turns, left[step->work] / larger_of(occurrences(cycle, step->work), 1));
    return turns;
}

/* What repeats most of all that is mostly unexplained; a remainder is no cycle of its own. */
static size_t next_leader(const struct tally *visit, const uint64_t *left)
{
    size_t leader = SIZE_MAX;
    for (size_t work = 0; work < visit->count; work++)
        if (visit->entries[work].repeats && left[work] > visit->entries[work].calls / 4 &&
            (leader == SIZE_MAX || left[work] > left[leader]))
            leader = work;
    return leader;
}

static uint64_t operations_in(const struct cycle *cycle)
{
    return cycle->times * occurrences(cycle, SIZE_MAX);
}

void repeats_find_cycles(struct arena *memory, struct loop *loop, const struct tally *visit)
{
    if (!loop->repeated)
        return;
    /* The calls that no cycle explains yet. */
    AUTO_FREE uint64_t *left = must_calloc(visit->count, sizeof *left);
    TALLY_EACH (entry, visit)
        left[entry - visit->entries] = work_is_upkeep(&entry->work) ? 0 : entry->calls;

    loop->cycles = arena_alloc(memory, MAX_CYCLES, sizeof *loop->cycles);
    size_t leader;
    while (loop->cycle_count < MAX_CYCLES && (leader = next_leader(visit, left)) != SIZE_MAX) {
        struct cycle_step steps[MAX_PERIOD];
        struct cycle cycle = {.steps = steps};
        read_steps(&cycle, loop, leader);
        if (!cycle.step_count || turns_left(&cycle, left) < MIN_TURNS)
            guess_steps(&cycle, visit, left, leader);
        cycle.times = turns_left(&cycle, left);
        for (struct cycle_step *step = steps; step < steps + cycle.step_count; step++) {
            const struct tally_entry *entry = &visit->entries[step->work];
            uint64_t batch = entry->work.count / entry->calls;
            step->batch = batch > 1 ? batch : 0;
            left[step->work] -= cycle.times * step->repeats;
        }
        cycle.steps = arena_copy(memory, steps, cycle.step_count, sizeof *steps);

        size_t at = loop->cycle_count++;
        for (; at > 0 && operations_in(&loop->cycles[at - 1]) < operations_in(&cycle); at--)
            loop->cycles[at] = loop->cycles[at - 1];
        loop->cycles[at] = cycle;
    }
}
