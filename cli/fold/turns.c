/* The shim sees the turns of Python's loops. A native loop has turned when an operation comes again
 * that its current turn has had already. */
#include "fold/turns.h"

struct sighting {
    const struct operation *operation;
    uint64_t when;
    UT_hash_handle hh;
};

void turns_release(struct turns *turns)
{
    HASH_RELEASE(turns->sightings, free);
    free(turns->open);
}

/* When the thread last had this operation, or 0. */
static uint64_t sight(struct turns *turns, const struct operation *operation)
{
    unsigned hash = (unsigned)((uintptr_t)operation * 0x9e3779b97f4a7c15ULL >> 32);
    struct sighting *sighting;
    HASH_FIND_BYHASHVALUE(hh, turns->sightings, &operation, sizeof operation, hash, sighting);
    if (!sighting) {
        sighting = must_calloc(1, sizeof *sighting);
        sighting->operation = operation;
        HASH_ADD_BYHASHVALUE(hh, turns->sightings, operation, sizeof operation, hash, sighting);
    }
    uint64_t before = sighting->when;
    sighting->when = turns->now;
    return before;
}

/* Closes the loops that the thread has left, or has entered anew. */
static void close_left_loops(struct turns *turns, const struct move *move)
{
    uint32_t last_kept = move->renewed_depth ? move->renewed_depth - !move->next_turn : UINT32_MAX;
    const struct operation *loop = move->loop;
    while (loop && (loop->loop_depth >= turns->depth ||
                    turns->open[loop->loop_depth].loop != loop || loop->stack->depth > last_kept))
        loop = loop->loop;
    turns->depth = loop ? loop->loop_depth + 1 : 0;
}

static void begin_turn(const struct turns *turns, struct open_loop *open, struct tally *loops)
{
    struct tally_entry *entry = tally_entry(loops, open->loop);
    entry->calls += open->turns++ == 0;
    entry->work.count++;
    entry->work.size_max = larger_of(entry->work.size_max, open->turns);
    open->turn_began = turns->now;
}

static void open_new_loops(struct turns *turns, const struct move *move, struct tally *loops)
{
    uint32_t depth = move->loop ? move->loop->loop_depth + 1 : 0;
    if (depth > turns->capacity) {
        turns->capacity = 2 * depth;
        turns->open = must_realloc(turns->open, turns->capacity, sizeof *turns->open);
    }
    for (const struct operation *loop = move->loop; loop && loop->loop_depth >= turns->depth;
         loop = loop->loop) {
        struct open_loop *open = &turns->open[loop->loop_depth];
        *open = (struct open_loop){.loop = loop};
        if (loop->stack->depth > move->borrowed_depth)
            begin_turn(turns, open, loops);
    }
    turns->depth = depth;
}

struct move_outcome turns_follow(struct turns *turns, const struct move *move, struct tally *loops)
{
    const struct operation *operation = move->operation;
    turns->now++;
    uint64_t seen = operation ? sight(turns, operation) : 0;
    const struct stack *call = operation ? operation->facts.library_call : NULL;
    bool same_call = call && call == turns->call && !move->renewed_depth;

    close_left_loops(turns, move);
    struct open_loop *kept = turns->depth ? &turns->open[turns->depth - 1] : NULL;
    bool turned = false;
    if (kept && kept->loop->stack->depth > move->borrowed_depth) {
        /* A library repeats operations by itself; only its first shows that it was called again. */
        turned = kept->loop->stack->frame->python
                     ? move->next_turn && kept->loop->stack->depth == move->renewed_depth
                     : seen >= kept->turn_began && (!same_call || operation == turns->call_opener);
    }
    struct move_outcome outcome = {kept ? kept->loop : NULL, .first_time = operation && !seen};
    if (move->borrowed_depth)
        outcome.timed_loop = move->loop;
    if (turned)
        begin_turn(turns, kept, loops);
    open_new_loops(turns, move, loops);

    if (turned || !same_call) {
        turns->call = call;
        turns->call_opener = operation;
        turns->call_began = turns->now;
    }
    outcome.inner = call && (seen >= turns->call_began ||
                             (seen && move->borrowed_depth && call->depth <= move->borrowed_depth));
    return outcome;
}
