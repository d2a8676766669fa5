/* Turns the glimpses of the host during some absences into the lines that took their time. */
#include "fold/spans.h"

/* Shares of the time: for a line to be named, for all those together, and for a call beneath. */
static const double LEAST_OF_A_LINE = 1.0 / MAX_PARTS, LEAST_OF_ALL = 0.5, LEAST_BENEATH = 0.7;

/* The glimpses of one statement; or, with none, those of the garbage collector. */
struct sight {
    uintptr_t statement;
    double ns;
    struct glimpse *glimpses;
    size_t count;
};

/* Its outermost call that is not on the way to the next CUDA call; else its innermost. */
static const struct stack *statement_of(const struct stack *seen, const struct stack *next)
{
    AUTO_FREE const struct stack **seen_nodes = stack_nodes(seen);
    AUTO_FREE const struct stack **next_nodes = stack_nodes(next);
    const struct stack **own = seen_nodes;
    for (const struct stack **other = next_nodes; *other && own[1]; other++) {
        if ((*other)->frame->kind == FRAME_LOOP)
            continue;
        if ((*other)->frame->site != (*own)->frame->site)
            break;
        own++;
    }
    return *own;
}

static bool holds_most(const struct sight *sight, const struct stack *node)
{
    double ns = 0;
    ARRAY_EACH (const struct glimpse, glimpse, sight->glimpses, sight->count)
        ns += stack_lies_beneath(glimpse->stack, node) ? glimpse->ns : 0;
    return ns >= LEAST_BENEATH * sight->ns;
}

/* The innermost call that most of its time lies beneath. */
static const struct stack *common_call(const struct sight *sight)
{
    const struct stack *deepest = NULL;
    ARRAY_EACH (const struct glimpse, glimpse, sight->glimpses, sight->count) {
        AUTO_FREE const struct stack **nodes = stack_nodes(glimpse->stack);
        uint32_t depth = deepest ? deepest->depth : 0;
        while (depth < glimpse->stack->depth && holds_most(sight, nodes[depth]))
            deepest = nodes[depth++];
    }
    return deepest;
}

static int largest_first(const void *left, const void *right)
{
    const struct part_seen *a = left, *b = right;
    return COMPARE(b->share, a->share);
}

struct parts sights_divide(const struct places *places, const struct pace *pace,
                           struct whereabouts at)
{
    const struct stack *next = stack_numbered(places, at.after ? at.after : at.before);
    const struct absences *absences = pace_absences(pace, at);
    AUTO_INDEX struct index sights = {0};
    double all = 0, named = 0;
    ARRAY_EACH (const struct glimpse, glimpse, absences->glimpses, absences->glimpse_count) {
        uintptr_t statement = glimpse->collects ? 0 : (uintptr_t)statement_of(glimpse->stack, next);
        struct sight *sight = INDEX_GET(&sights, struct sight, statement);
        *APPEND(sight->glimpses, sight->count) = *glimpse;
        sight->ns += glimpse->ns;
        all += glimpse->ns;
    }
    struct parts parts = {0};
    ARRAY_EACH (const struct sight, sight, sights.values, sights.count) {
        if (sight->ns > LEAST_OF_A_LINE * all && parts.count < MAX_PARTS) {
            const struct stack *seen = common_call(sight);
            struct part_seen *part = &parts.of[parts.count++];
            *part = (struct part_seen){at, sight->ns};
            part->at.doing = sight->statement ? at.doing : DOING_COLLECTION;
            part->at.seen = stack_number(seen);
            part->at.statement = seen ? statement_of(seen, next)->number : 0;
            named += sight->ns;
        }
        free(sight->glimpses);
    }
    if (named <= LEAST_OF_ALL * all)
        return (struct parts){{{at, 1}}, 1};
    for (size_t i = 0; i < parts.count; i++)
        parts.of[i].share /= named;
    qsort(parts.of, parts.count, sizeof *parts.of, largest_first);
    return parts;
}
