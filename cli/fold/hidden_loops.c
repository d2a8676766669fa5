/* Work that comes again and again within one turn of the loop round it is in a loop that the source
 * does not show. Kinds of work are in the same one if they come at the same time, about as often.
 */
#include "fold/region_sum.h"

enum {
    LEADERS_COMPARED = 64
};

struct repeat {
    const struct tally_entry *entry;
    /* Of all entries that are the same work at other depths of recursion. */
    uint64_t times, first, last;
    struct loop_node *loop;
};

static int most_frequent_first(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;
    int order = COMPARE(b->times, a->times);
    order = order ? order : COMPARE(a->entry->first, b->entry->first);
    return order ? order : COMPARE(a->entry, b->entry);
}

/* What a library repeats inside one call is no turn of the user's. */
static struct repeat *count_repeats(const struct loop_node *scope)
{
    struct repeat *repeats = must_calloc(scope->work_count, sizeof *repeats);
    AUTO_FREE struct repeat *sums = must_calloc(scope->work_count, sizeof *sums);
    AUTO_INDEX struct index recursions = {0};
    for (size_t i = 0; i < scope->work_count; i++)
        if (scope->work[i]->operation->facts.recursive)
            index_add_number(&recursions, (uintptr_t)scope->work[i]->operation->at_site);
    for (size_t i = 0; i < scope->work_count; i++) {
        const struct tally_entry *entry = scope->work[i];
        size_t number = index_find_number(&recursions, (uintptr_t)entry->operation->at_site);
        struct repeat *sum = number == NOT_INDEXED ? &repeats[i] : &sums[number];
        sum->first = sum->last ? smaller_of(sum->first, entry->first) : entry->first;
        sum->last = larger_of(sum->last, entry->last);
        sum->times += entry->ruled_calls - smaller_of(entry->inner, entry->ruled_calls);
    }
    for (size_t i = 0; i < scope->work_count; i++) {
        size_t number =
            index_find_number(&recursions, (uintptr_t)scope->work[i]->operation->at_site);
        if (number != NOT_INDEXED)
            repeats[i] = sums[number];
        repeats[i].entry = scope->work[i];
    }
    qsort(repeats, scope->work_count, sizeof *repeats, most_frequent_first);
    return repeats;
}

static const struct stack *common_node(const struct stack *a, const struct stack *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return b ? a : NULL;
}

static struct loop_node *begin_loop(struct arena *memory, struct loop_node *scope,
                                    const struct tally_entry *entry)
{
    return loop_tree_add(memory, scope,
                         (struct loop_node){entry->operation->stack, .entries = scope->all_turns,
                                            .visit_ns = entry->visit.host_ns,
                                            .rank = entry->visit.rank, .hidden = true});
}

static void take_in(struct arena *memory, struct loop_node *loop, const struct tally_entry *entry,
                    uint64_t all_turns)
{
    *ARENA_APPEND(memory, loop->work, loop->work_count) = entry;
    loop->stack = common_node(loop->stack, entry->operation->stack);
    loop->all_turns = larger_of(loop->all_turns, all_turns);
    loop->turns = loop->all_turns / loop->entries;
    loop->host_ns += entry->work.host_ns;
    loop->blocked_ns += entry->work.blocked_ns;
}

/* A wait with much of the leader's work before each, as for a snapshot, is no loop of its own. */
static bool goes_with(const struct repeat *repeat, const struct repeat *leader)
{
    bool is_rare_wait =
        entry_waits(repeat->entry) && OPERATIONS_A_WAIT * repeat->times < leader->times;
    return (2 * repeat->times >= leader->times || is_rare_wait) && repeat->first <= leader->last &&
           leader->first <= repeat->last;
}

/* sum(f(x) for x in xs) adds outside the generator, between two turns of its loop. */
static struct loop_node *consumed_loop(const struct loop_node *scope, const struct repeat *repeat)
{
    const struct stack *consumer = repeat->entry->operation->stack;
    EACH_INNER (inner, scope) {
        if (!inner->hidden && consumer && inner->stack->parent == consumer)
            return inner;
    }
    return NULL;
}

void hidden_loops_find(struct arena *memory, struct loop_node *scope)
{
    AUTO_FREE struct repeat *repeats = count_repeats(scope);
    const struct repeat *leaders[LEADERS_COMPARED];
    struct loop_node *eager = NULL;
    size_t count = scope->work_count, led = 0;
    scope->work_count = 0;
    ARRAY_EACH (struct repeat, repeat, repeats, count) {
        const struct tally_entry *entry = repeat->entry;
        if (entry->operation->facts.eager_call && entry->ruled && !work_waits(&entry->work)) {
            /* Whatever their kernels, these are one fault, and each call is a turn of it. */
            eager = eager ? eager : begin_loop(memory, scope, entry);
            eager->eager = eager->library = true;
            take_in(memory, eager, entry, eager->all_turns + entry->openings);
            continue;
        }
        if (repeat->times / scope->all_turns < 2 || entry->operation->facts.eager_call) {
            scope->work[scope->work_count++] = entry;
            continue;
        }
        struct loop_node *consumed = consumed_loop(scope, repeat);
        if (consumed) {
            *ARENA_APPEND(memory, consumed->work, consumed->work_count) = entry;
            continue;
        }
        for (size_t i = 0; !repeat->loop && i < smaller_of(led, LEADERS_COMPARED); i++)
            repeat->loop = goes_with(repeat, leaders[i]) ? leaders[i]->loop : NULL;
        if (!repeat->loop) {
            repeat->loop = begin_loop(memory, scope, entry);
            repeat->loop->library = entry->operation->facts.known.roles & ROLE_SETS_UP;
            leaders[led++ % LEADERS_COMPARED] = repeat;
        }
        take_in(memory, repeat->loop, entry, repeat->times);
    }
}
