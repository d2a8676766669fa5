/* Makes a region's tree of loops from its peaks. */
#include "fold/region_sum.h"

enum {
    MOST_BUILDS = 64
};

struct builder {
    struct arena *memory;
    const struct region_sum *sum;
    const struct frame *step; /* or NULL */
    struct loop_node *root;
    struct index nodes; /* by their operations */
};

/* The turns of these say nothing, so what repeats in them is left to hidden_loops_find(). */
static bool is_seen_through(const struct operation *loop, const struct tally_entry *peak)
{
    /* Backward work can lie in loops that ran before the visit, and a visit can begin in a loop. */
    const struct frame *frame = loop->stack->frame;
    return !peak || smaller_of(peak->work.size_max, peak->work.count) < 2 ||
           frame->traits & LOOP_GUESSED || frame->known.roles & ROLE_HANDS_OUT ||
           loop->facts.eager_call ||
           (loop->facts.recursive && frame->origin < ORIGIN_LIBRARY &&
            !loop_is_over_layers(frame->traits));
}

static struct loop_node *node_of(struct builder *builder, const struct operation *loop)
{
    if (!loop)
        return builder->root;
    struct loop_node *outer = node_of(builder, loop->loop);
    const struct tally_entry *peak = tally_find(&builder->sum->peaks.loops, loop);
    if (is_seen_through(loop, peak))
        return outer;
    index_key_number(&builder->nodes, (uintptr_t)loop);
    struct loop_node **known = index_value(&builder->nodes, sizeof(void *));
    if (*known)
        return *known;

    const struct frame *frame = loop->stack->frame;
    const struct loop_node node = {loop->stack,
                                   loop,
                                   .turns = smaller_of(peak->work.size_max, peak->work.count),
                                   .entries = larger_of(peak->calls, 1),
                                   .all_turns = peak->work.count,
                                   .host_ns = peak->work.host_ns,
                                   .blocked_ns = peak->work.blocked_ns,
                                   .visit_ns = peak->visit.host_ns,
                                   .rank = peak->visit.rank,
                                   .traits = frame->traits,
                                   .library = frame->origin >= ORIGIN_LIBRARY};
    return *known = loop_tree_add(builder->memory, outer, node);
}

/* By its own line, or by that of a loop round it. */
static bool is_allowed(const struct allow_list *allowed, const struct tally_entry *entry)
{
    struct work work = entry->work;
    for (const struct operation *loop = entry->operation->loop; allowed; loop = loop->loop) {
        if (policy_allows(allowed, &work))
            return true;
        if (!loop)
            break;
        work.site = loop->stack->frame->site;
    }
    return false;
}

static int earliest_first(const void *left, const void *right)
{
    const struct tally_entry *a = *(const struct tally_entry *const *)left;
    const struct tally_entry *b = *(const struct tally_entry *const *)right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a, b);
}

/* A loop that only takes one backward pass after another, as for a Jacobian, trains nothing. */
static bool trains(const struct loop_node *loop, const struct tally_entry *const *work,
                   size_t count)
{
    uint64_t backward = 0, rewound = 0;
    bool calls_backward = false;
    ARRAY_EACH (const struct tally_entry *const, entry, work, count) {
        const struct stack_facts *facts = &(*entry)->operation->facts;
        if (facts->optimises_at > loop->stack->depth)
            return true;
        calls_backward |= facts->trains_at > loop->stack->depth;
        backward += facts->backward ? (*entry)->ruled : 0;
        rewound += facts->rewinds ? (*entry)->ruled : 0;
    }
    return calls_backward && 2 * rewound <= backward;
}

static void describe(struct builder *builder, struct loop_node *loop)
{
    if (!loop->hidden)
        hidden_loops_find(builder->memory, loop);
    bool holds_steps = false;
    EACH_INNER (inner, loop) {
        describe(builder, inner);
        holds_steps |= inner->trains || inner->loads;
        loop->loads |= inner->loads;
        loop->host_ns += inner->hidden ? 0 : inner->host_ns;
        loop->blocked_ns += inner->hidden ? 0 : inner->blocked_ns;
    }
    if (loop == builder->root)
        return;
    size_t count = 0;
    AUTO_FREE const struct tally_entry **work = NULL;
    loop_tree_collect(loop, &work, &count);
    if (!count)
        return;
    qsort(work, count, sizeof *work, earliest_first);
    succession_find(loop, work, count);
    loop->loads |= loop->traits & LOOP_FROM_LOADER;
    loop->trains = loop->stack && !loop->eager && trains(loop, work, count);
    loop->is_step =
        loop->stack && !loop->hidden &&
        (loop->stack->frame == builder->step || ((loop->trains || loop->loads) && !holds_steps));
    const struct operation *own = loop->hidden ? work[0]->operation : loop->operation;
    loop->sets_up = own->facts.known.roles & ROLE_SETS_UP;
}

/* In how many turns of the step loop it came, its first aside; UINT64_MAX if that is not known. */
static uint64_t recurrences(const struct tally_entry *entry, const struct loop_node *step)
{
    uint32_t depth = step->operation->loop_depth;
    return depth < LOOPS_WATCHED ? entry->recurred[depth] : UINT64_MAX;
}

static void relate_to_steps(struct builder *builder, struct loop_node *loop,
                            const struct loop_node *step)
{
    if (loop != builder->root && (loop->operation || loop->work_count)) {
        const struct tally_entry *peak =
            loop->hidden ? loop->work[0] : tally_find(&builder->sum->peaks.loops, loop->operation);
        loop->once = (step && !recurrences(peak, step)) ||
                     (builder->sum->has_later_visit && !peak->visit.later);
    }
    step = loop->is_step ? loop : step;
    bool is_reported = step && (!builder->step || step->stack->frame == builder->step);
    for (size_t i = 0; is_reported && i < loop->work_count; i++) {
        struct tally_entry *sum = tally_find(&builder->sum->work, loop->work[i]->operation->plain);
        uint64_t recurred = recurrences(loop->work[i], step);
        if ((work_is_upkeep(&sum->work) || sum->work.kind == WORK_COPY) && recurred != UINT64_MAX &&
            recurred >= larger_of(step->all_turns * 2 / 3, 2))
            sum->work.each_step_of = larger_of(sum->work.each_step_of, step->all_turns);
    }
    EACH_INNER (inner, loop)
        relate_to_steps(builder, inner, step);
}

/* A native library's call that loads code each time, as one that makes a plan does, is set-up. */
static bool is_part_of_build(const struct tally *builds, const struct tally_entry *entry)
{
    TALLY_EACH (build, builds) {
        if (build->operation->facts.library_call == entry->operation->facts.library_call &&
            2 * build->ruled_calls > entry->ruled_calls - entry->inner)
            return true;
    }
    return false;
}

struct loop_node *loop_tree_build(struct report *report, struct region_sum *sum)
{
    const struct stack *step = stack_numbered(&report->places, report->steps.stack);
    struct builder builder = {report->memory, sum, step ? step->frame : NULL,
                              .root = report_alloc(report, 1, sizeof(struct loop_node))};
    *builder.root = (struct loop_node){.turns = 1, .entries = 1, .all_turns = 1, .rank = NO_RANK};
    struct tally builds = {0};
    TALLY_EACH (entry, &sum->peaks.tally) {
        const struct stack *call = entry->operation->facts.library_call;
        if (entry->work.kind == WORK_BUILD && entry->ruled_calls > 1 && call &&
            !call->frame->python && builds.count < MOST_BUILDS)
            *tally_entry(&builds, entry->operation) = *entry;
    }
    TALLY_EACH (entry, &sum->peaks.tally) {
        struct loop_node *loop = node_of(&builder, entry->operation->loop);
        struct tally_entry *copy = arena_copy(report->memory, entry, 1, sizeof *entry);
        if (entry->operation->facts.compiles || is_part_of_build(&builds, entry) ||
            is_allowed(sum->terms.allowed_repeats, entry))
            *copy = (struct tally_entry){entry->operation, entry->work, .first = entry->first};
        memcpy(copy->recurred, entry->recurred, sizeof entry->recurred);
        *ARENA_APPEND(report->memory, loop->work, loop->work_count) = copy;
    }
    tally_release(&builds);
    describe(&builder, builder.root);
    relate_to_steps(&builder, builder.root, NULL);
    index_clear(&builder.nodes);
    return builder.root;
}
