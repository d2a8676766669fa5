#include "rules/advice.h"

enum {
    /* Two operators in a row are an ordinary expression; more are a chain. */
    CHAIN_LENGTH = 3,
    /* A body this long is a whole model, not an operation on one row. */
    LONG_BODY = 20
};

/* How many kinds of each there are in most turns. */
struct makeup {
    enum framework framework;
    unsigned roles; /* of any of its kernels */
    uint64_t kernels, elementwise, averaging, copies, reads, memsets, syncs;
    bool sizes_differ;                          /* so its items are no rows of one tensor */
    uint64_t backward, rewound, backward_fills; /* calls in all turns */
};

static void makeup_add(struct makeup *makeup, const struct work *work, struct known known)
{
    makeup->framework = known.framework > makeup->framework ? known.framework : makeup->framework;
    makeup->roles |= known.roles;
    makeup->kernels += work->kind == WORK_KERNEL || work->kind == WORK_GRAPH;
    makeup->elementwise += (known.roles & ROLE_ELEMENTWISE) != 0;
    makeup->averaging += (known.roles & (ROLE_SCALES | ROLE_ADDS)) != 0;
    makeup->copies += work->kind == WORK_COPY;
    makeup->reads += work->kind == WORK_COPY && work->direction == DEVICE_TO_HOST;
    makeup->memsets += work->kind == WORK_MEMSET;
    makeup->syncs += work->kind == WORK_SYNC;
    makeup->sizes_differ |= work->kind == WORK_KERNEL && work->size_min != work->size_max;
}

static enum remedy for_independent_turns(const struct makeup *makeup)
{
    bool python = frameworks_is_python(makeup->framework);
    /* In C, reads with no kernel between them only fetch results piece by piece. */
    if (makeup->reads && (makeup->kernels || python))
        return REMEDY_BATCH_AND_READ_ONCE;
    if (!makeup->kernels && (makeup->copies || makeup->memsets))
        return makeup->copies ? REMEDY_ONE_COPY : REMEDY_ONE_MEMSET;
    /* A sync beside a copy is how frameworks upload, not something the user wrote. */
    if (makeup->syncs && !(python && makeup->copies))
        return REMEDY_BATCH_AND_WAIT_ONCE;
    bool is_chain = makeup->elementwise >= CHAIN_LENGTH && makeup->elementwise == makeup->kernels;
    return is_chain ? REMEDY_BATCH_AND_FUSE : REMEDY_BATCH;
}

static enum remedy for_dependent_turns(const struct makeup *makeup, enum loop_kind kind, bool waits)
{
    if (kind == LOOP_SOLVER)
        return REMEDY_SOLVER;
    if (!makeup->kernels)
        return for_independent_turns(makeup);
    if (!waits)
        return REMEDY_RECURRENCE;
    return makeup->reads    ? REMEDY_DECIDE_ON_DEVICE
           : makeup->copies ? REMEDY_UPLOAD_AHEAD
                            : REMEDY_DROP_SYNCS;
}

static bool averages(const struct makeup *makeup)
{
    return makeup->roles & ROLE_SCALES && makeup->roles & ROLE_ADDS &&
           makeup->averaging == makeup->kernels;
}

static enum remedy for_parameters(const struct makeup *makeup)
{
    if (averages(makeup) && !makeup->reads)
        return REMEDY_ALL_AVERAGES;
    if (makeup->roles & ROLE_NORM && makeup->kernels <= CHAIN_LENGTH)
        return REMEDY_ALL_NORMS;
    return makeup->reads ? REMEDY_ALL_TENSORS_AND_READ_ONCE : REMEDY_ALL_TENSORS;
}

static enum remedy remedy_for(const struct loop_node *loop, const struct source_loop *figures,
                              const struct makeup *makeup)
{
    bool waits = 2 * figures->waits > loop->all_turns;
    if (loop->eager || (loop->uncompiled && figures->steps && loop->turns <= LONG_BODY))
        return makeup->kernels ? REMEDY_COMPILE : REMEDY_ONE_COPY;
    if (loop->library && figures->kind != LOOP_SOLVER && figures->kind != LOOP_CHAIN)
        return !loop->hidden && loop->operation->facts.optimises_at ? REMEDY_OPTIMISER_LOOP
                                                                    : REMEDY_LIBRARY_LOOP;
    if (2 * makeup->rewound > loop->all_turns)
        return REMEDY_WHOLE_JACOBIAN;
    if (waits && makeup->reads && makeup->roles & ROLE_ASSIGNS && figures->kind == LOOP_WAITS)
        return REMEDY_NO_MASK;
    if (loop->succession == TURNS_CARRY || figures->kind == LOOP_SOLVER ||
        (loop->succession != TURNS_INDEPENDENT && waits))
        return for_dependent_turns(makeup, figures->kind, waits);
    if (makeup->kernels && frameworks_is_python(makeup->framework) &&
        (loop->traits & LOOP_OVER_PARAMETERS || (averages(makeup) && makeup->sizes_differ)))
        return for_parameters(makeup);
    if (4 * makeup->backward > 3 * figures->operations &&
        2 * makeup->backward_fills > loop->all_turns)
        return REMEDY_INDEX_ONCE;
    if (figures->kind == LOOP_CHAIN && loop->succession == TURNS_REPEAT)
        return REMEDY_RECURRENCE;
    return figures->operations > LONG_BODY * loop->all_turns ? REMEDY_STACK_INPUTS
                                                             : for_independent_turns(makeup);
}

struct advice advice_for_loop(const struct loop_node *loop, const struct source_loop *figures,
                              const struct tally_entry *const *work, size_t count)
{
    bool python = loop->stack && loop->stack->frame->python;
    struct makeup makeup = {.framework = python ? FRAMEWORK_PYTHON : FRAMEWORK_NATIVE};
    ARRAY_EACH (const struct tally_entry *const, each, work, count) {
        const struct tally_entry *entry = *each;
        const struct stack_facts *facts = &entry->operation->facts;
        struct known known = facts->known;
        /* A loop in native code is mended there, whoever called it. */
        if (!python && loop->stack && frameworks_is_python(known.framework))
            known.framework = FRAMEWORK_NATIVE;
        if (facts->backward) {
            makeup.backward += entry->ruled;
            makeup.rewound += facts->rewinds ? entry->ruled : 0;
            makeup.backward_fills +=
                entry->work.kind == WORK_MEMSET || known.roles & ROLE_FILLS ? entry->ruled : 0;
            makeup.framework =
                known.framework > makeup.framework ? known.framework : makeup.framework;
        } else if (entry->work.kind < WORK_SYNC || 2 * entry->work.count > loop->all_turns) {
            makeup_add(&makeup, &entry->work, known);
        }
    }
    enum remedy remedy = remedy_for(loop, figures, &makeup);
    const char *own = loop->library && !loop->hidden ? loop->operation->facts.known.advice : NULL;
    return (struct advice){remedy, own ? own : frameworks_advice(makeup.framework, remedy)};
}

static bool is_in_python(const struct site *site)
{
    /* Python also runs "<string>", notebook cells and scripts without a suffix. */
    const char *suffix = site && site->file ? strrchr(site->file, '.') : "";
    return !suffix || strchr(suffix, '/') || strncmp(suffix, ".py", 3) == 0 ||
           strcmp(suffix, ".ipynb") == 0;
}

enum framework advice_framework(const struct work *work, const struct stack *stack)
{
    enum framework framework = stack_facts_of(stack).known.framework;
    if (!stack && is_in_python(work->site))
        framework = FRAMEWORK_PYTHON;
    if (framework != FRAMEWORK_PYTHON && (stack || (work->site && work->site->file)))
        return framework;
    enum framework by_name = frameworks_of_kernel(work->full_name, NULL, stack ? ~0U : 0).framework;
    return by_name ? by_name : framework;
}

const char *advice_for_cycle(const struct region *region, const struct cycle *cycle)
{
    struct makeup makeup = {0};
    for (size_t i = 0; i < cycle->step_count; i++) {
        const struct work *work = &region->work[cycle->steps[i].work];
        struct known known = frameworks_of_kernel(work->full_name, NULL, 0);
        known.framework = advice_framework(work, NULL);
        makeup_add(&makeup, work, known);
    }
    enum remedy remedy = for_independent_turns(&makeup);
    bool is_long = remedy == REMEDY_BATCH && makeup.kernels > LONG_BODY / 2;
    return frameworks_advice(makeup.framework, is_long ? REMEDY_GRAPH_OR_BATCH : remedy);
}
