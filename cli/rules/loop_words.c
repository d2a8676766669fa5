/* Says what a loop holds, which line to change, and how. */
#include "rules/advice.h"
#include "rules/loops.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    MOST_BODY_PARTS = 8
};

struct body {
    const struct loop_node *loop;
    const struct tally_entry **work;
    size_t count;
};

static int earliest_first(const void *left, const void *right)
{
    const struct tally_entry *a = *(const struct tally_entry *const *)left;
    const struct tally_entry *b = *(const struct tally_entry *const *)right;
    return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a, b);
}

/* The line of the loop's own function that leads to the work. */
static const struct site *call_in_loop(const struct operation *operation, const struct stack *loop)
{
    const struct site *site = NULL;
    for (const struct stack *node = operation->stack; node && node != loop; node = node->parent)
        site = node->frame->kind == FRAME_CALL ? node->frame->site : site;
    return site;
}

/* The work at the site with the most operations, or waits; with `loop`, by call_in_loop(). */
static const struct tally_entry *busiest(const struct body *body, bool by_waits,
                                         const struct stack *loop)
{
    AUTO_INDEX struct index sites = {0};
    const struct tally_entry *best = body->work[0];
    uint64_t most = 0;
    for (size_t i = 0; i < body->count; i++) {
        const struct tally_entry *entry = body->work[i];
        const struct site *site = loop ? call_in_loop(entry->operation, loop) : entry->work.site;
        index_key_number(&sites, (uintptr_t)site);
        uint64_t *sum = index_value(&sites, sizeof *sum);
        *sum += by_waits ? entry_waits(entry) : entry->ruled;
        if (*sum > most && site) {
            most = *sum;
            best = entry;
        }
    }
    return best;
}

/* NULL if there are too many. */
static const char *list_parts(struct arena *memory, const struct body *body, uint64_t turns)
{
    /* Kernels of one name are one part, whatever their shapes; unless each turn has them at several
     * lines, which may be a chain. */
    AUTO_INDEX struct index numbers = {0};
    for (size_t i = 0; i < body->count; i++) {
        const struct work *work = &body->work[i]->work;
        index_key_number(&numbers, 2 * work->count > turns ? (uintptr_t)work->site : 0);
        index_key_number(&numbers, work->direction);
        index_key_text(&numbers, work->name);
        struct work *part = index_value(&numbers, sizeof *part);
        /* A batch of copies is one call. */
        uint64_t calls = part->max_per_visit + body->work[i]->calls;
        if (part->count)
            work_add(part, work);
        else
            *part = *work;
        part->max_per_visit = calls;
    }
    const struct work *parts = numbers.values;
    const char *list = NULL;
    size_t listed = 0;
    for (size_t i = 0; i < numbers.count && listed <= MOST_BODY_PARTS; i++) {
        if (2 * parts[i].count <= turns)
            continue;
        uint64_t calls = larger_of(parts[i].max_per_visit, 1);
        list = phrase_join(
            memory, list, ", ",
            phrase_step(memory, &parts[i], (calls + turns / 2) / turns, parts[i].count / calls));
        listed++;
    }
    return listed <= MOST_BODY_PARTS ? list : NULL;
}

static const char *word_body(struct arena *memory, const struct source_loop *loop,
                             const struct body *body)
{
    uint64_t turns = larger_of(loop->all_turns, 1);
    const char *parts = list_parts(memory, body, turns);
    if (!parts) {
        struct counts counts = {0};
        for (size_t i = 0; i < body->count; i++)
            tally_count(&(struct tally){(struct tally_entry *)body->work[i], .count = 1}, &counts);
        for (int kind = 0; kind < COUNT_KINDS; kind++)
            counts.of[kind] = kind == COUNT_KERNELS || count_table[kind].unit == UNIT_BYTES
                                  ? 0
                                  : (counts.of[kind] + turns / 2) / turns;
        parts = phrase_counts(memory, &counts);
    }
    const char *text = arena_format(memory, "%" PRIu64 " x [ %s ]", loop->turns, parts);
    uint64_t entries = loop->entries / larger_of(loop->steps, 1);
    return entries > 1 ? arena_format(memory, "%s, entered %" PRIu64 " times%s", text, entries,
                                      loop->steps ? " a step" : "")
                       : text;
}

/* Where a loop can stay, or a mask is assigned through, the line to change is the one that waits;
 * but a `while` that waits is replaced whole. Else it is the loop's, and in native code its call.
 */
static void choose_lines(const struct body *body, enum remedy remedy, struct source_loop *figures)
{
    const struct loop_node *loop = body->loop;
    bool waits = figures->kind == LOOP_WAITS || figures->kind == LOOP_SOLVER;
    bool stays = waits && loop->succession != TURNS_INDEPENDENT;
    const struct operation *most = busiest(body, waits, NULL)->operation;
    figures->busiest = most->is.site;
    if (loop->hidden) {
        figures->site = most->is.site;
        const struct stack *call = stack_users_call(most->stack);
        figures->stack = stack_number(call ? call : most->stack);
    } else if (!loop->stack->frame->python) {
        figures->site = call_in_loop(busiest(body, stays, loop->stack)->operation, loop->stack);
        figures->busiest = busiest(body, false, NULL)->work.site;
    } else if (figures->kind == LOOP_SOLVER ||
               (!loop->library && !(loop->traits & LOOP_IS_WHILE) &&
                ((waits && loop->succession == TURNS_CARRY) || remedy == REMEDY_NO_MASK))) {
        figures->site = most->is.site;
        figures->busiest = loop->library ? NULL : loop->stack->frame->site;
    } else {
        figures->site = loop->stack->frame->site;
    }
}

void loop_words_fill(struct arena *memory, const struct loop_node *loop,
                     struct source_loop *figures)
{
    struct body body = {.loop = loop};
    loop_tree_collect(loop, &body.work, &body.count);
    qsort(body.work, body.count, sizeof *body.work, earliest_first);
    struct work kernels = {0};
    for (size_t i = 0; i < body.count; i++)
        if (body.work[i]->work.kind == WORK_KERNEL)
            work_add(&kernels, &body.work[i]->work);
    struct advice advice = advice_for_loop(loop, figures, body.work, body.count);
    choose_lines(&body, advice.remedy, figures);
    figures->body = word_body(memory, figures, &body);
    figures->blocks = phrase_blocks(memory, &kernels);
    figures->advice = advice.text;
    if (loop->hidden && figures->kind == LOOP_WAITS && !(loop->stack && loop->stack->frame->python))
        figures->advice = arena_format(
            memory, "%s Only the source could show a loop that reads the clock to time itself.",
            advice.text);
    free(body.work);
}
