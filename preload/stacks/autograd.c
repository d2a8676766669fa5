#include "stacks/autograd.h"

#include "stacks/stacks.h"

#include <string.h>
#include <sys/mman.h>

enum {
    /* Makers take turns over the tables, so the first few never overwrite one another. */
    NODE_TABLES = 4,
    REMEMBERED_NODES = 1 << 18,
    REMEMBERED_PASSES = 64,
    /* No graph is so deep, and a program that is not position-independent starts here. */
    LOWEST_ADDRESS = 1 << 22
};

/* These members follow one another in torch::autograd::Node. What comes before them varies. */
struct node_members {
    uint64_t number; /* all ones in an AccumulateGrad */
    uint64_t depth;
    uint8_t has_parent;
    uint64_t maker;
};
static const size_t member_offsets[] = {16, 24};

struct pass {
    const void *_Atomic address;
    _Atomic uint64_t last_use;
    _Atomic uint32_t stack;
};

struct memory {
    uint32_t serial; /* of the recorder whose ids these are */
    atomic_bool offset_is_wrong[COUNT_OF(member_offsets)];
    _Atomic uint64_t uses;
    struct pass passes[REMEMBERED_PASSES];
    _Atomic uint64_t nodes[NODE_TABLES][REMEMBERED_NODES]; /* a tag, and below it the stack */
};

/* NULL when there is no room. A fork child starts afresh. */
static struct memory *memory_of(const struct recorder *recorder)
{
    static struct memory *_Atomic shared;
    struct memory *known = shared;
    if (LIKELY(known && known->serial == recorder->serial))
        return known;
    struct memory *fresh = mmap(NULL, sizeof *fresh, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh == MAP_FAILED)
        return NULL;
    madvise(fresh, sizeof *fresh, MADV_NOHUGEPAGE);
    fresh->serial = recorder->serial;
    if (atomic_compare_exchange_strong(&shared, &known, fresh))
        return fresh;
    munmap(fresh, sizeof *fresh);
    return known;
}

static _Atomic uint64_t *node_slot(struct memory *memory, uint64_t maker, uint64_t number)
{
    /* Close to the golden section, which keeps apart the makers that share a table. */
    uint64_t start = maker / NODE_TABLES * (REMEMBERED_NODES * 618 / 1000 | 1);
    return &memory->nodes[maker % NODE_TABLES][(start + number) % REMEMBERED_NODES];
}

/* Tells apart the nodes that share a slot. */
static uint32_t node_tag(uint64_t maker, uint64_t number)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    return (uint32_t)((maker * odd + number / REMEMBERED_NODES) * odd >> 32);
}

/* Tells the CLI where the thread is, since a loop of views launches nothing until its backward
 * pass. Gives the stack that later work belongs to. */
static uint32_t note_position(struct recorder *recorder, const void *hint)
{
    static THREAD_LOCAL struct {
        uint32_t serial, stack, hook_calls;
    } last;
    struct position position = stacks_current(recorder, hint);
    if (position.renewed || position.stack != last.stack ||
        this_thread.hook_calls != last.hook_calls || this_thread.serial != last.serial) {
        struct work_event event = {recorder_head(EVENT_POSITION, 0), .stack = position.stack,
                                   .renewed = position.renewed, .forward = this_thread.forward,
                                   .time = recorder_time(recorder)};
        ring_write(&recorder->writer, &event, sizeof event, NULL, 0);
        last.serial = this_thread.serial;
        last.stack = position.stack;
        last.hook_calls = this_thread.hook_calls;
    }
    /* Inside a backward pass the thread's own stack need not reach the user's code. */
    return this_thread.forward ? this_thread.forward : position.stack;
}

void autograd_node_made(struct recorder *recorder, uint64_t maker, uint64_t number,
                        const void *hint)
{
    uint32_t stack = note_position(recorder, hint);
    struct memory *memory = memory_of(recorder);
    if (memory && maker)
        atomic_store_explicit(node_slot(memory, maker, number),
                              (uint64_t)node_tag(maker, number) << 32 | stack,
                              memory_order_relaxed);
}

static struct pass *find_pass(struct memory *memory, const void *address)
{
    for (struct pass *pass = memory->passes; pass < memory->passes + REMEMBERED_PASSES; pass++) {
        if (pass->address == address)
            return pass;
    }
    return NULL;
}

/* Takes over the entry that has been idle for longest. */
static struct pass *claim_pass(struct memory *memory)
{
    for (;;) {
        struct pass *idlest = memory->passes;
        uint64_t oldest = UINT64_MAX;
        for (size_t i = 0; i < REMEMBERED_PASSES; i++) {
            uint64_t last_use = memory->passes[i].last_use;
            if (last_use < oldest) {
                oldest = last_use;
                idlest = &memory->passes[i];
            }
        }
        if (atomic_compare_exchange_strong(&idlest->last_use, &oldest, ++memory->uses))
            return idlest;
    }
}

void autograd_pass_begins(struct recorder *recorder, const void *address, const void *hint)
{
    uint32_t stack = note_position(recorder, hint);
    struct memory *memory = memory_of(recorder);
    if (!memory)
        return;
    struct pass *pass = find_pass(memory, address);
    pass = pass ? pass : claim_pass(memory);
    pass->last_use = ++memory->uses;
    pass->address = address;
    pass->stack = stack;
}

/* An offset is given up for good once the members make no sense there. Until then it counts only
 * where they name a node that was seen being made, and no other offset does. */
static uint32_t stack_of_node(struct memory *memory, const char *node)
{
    uint32_t found = ID_NONE;
    for (size_t i = 0; i < COUNT_OF(member_offsets); i++) {
        struct node_members members;
        if (memory->offset_is_wrong[i])
            continue;
        memcpy(&members, node + member_offsets[i], sizeof members);
        if (members.depth >= LOWEST_ADDRESS || members.has_parent > 1 ||
            members.maker > UINT32_MAX) {
            memory->offset_is_wrong[i] = true;
            continue;
        }
        uint64_t slot = *node_slot(memory, members.maker, members.number);
        if (!slot || slot >> 32 != node_tag(members.maker, members.number))
            continue;
        if (found)
            return ID_NONE;
        found = (uint32_t)slot;
    }
    return found;
}

uint32_t autograd_forward_stack(struct recorder *recorder, const void *address, const void *node)
{
    struct memory *memory = memory_of(recorder);
    if (!memory)
        return ID_NONE;
    struct pass *pass = find_pass(memory, address);
    if (pass)
        pass->last_use = ++memory->uses;
    uint32_t stack = stack_of_node(memory, node);
    return stack || !pass ? stack : pass->stack;
}
