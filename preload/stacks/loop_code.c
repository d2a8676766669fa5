#include "stacks/loop_code.h"

#include "stacks/nodes.h"

#include <stdlib.h>

enum {
    MAX_NAME_BYTES = 96,
    MAX_STEPS_BEFORE = 64,
    REMEMBERED_NAMES = 1021
};

struct draft {
    const struct bytecode *bytecode;
    uint16_t step_count;
    uint32_t name_bytes;
    struct remembered_name {
        const char *string;
        uint32_t start;
    } remembered[REMEMBERED_NAMES];
    /* The names follow the steps when they are sent. */
    struct loop_step steps[MAX_LOOP_STEPS + MAX_LOOP_NAME_BYTES / sizeof(struct loop_step)];
    char names[MAX_LOOP_NAME_BYTES];
};

static const struct loop_step forms[ROLES] = {
    [ROLE_COMPUTE] = {.kind = STEP_COMPUTE},
    [ROLE_LEAVE] = {.kind = STEP_DISCARD},
    [ROLE_FOR] = {.kind = STEP_NEXT},
    [ROLE_ASYNC_FOR] = {.kind = STEP_NEXT},
    [ROLE_DISCARD] = {.kind = STEP_DISCARD},
    [ROLE_CONSTANT] = {.kind = STEP_CONSTANT},
    [ROLE_NULL] = {.kind = STEP_NULL},
    [ROLE_LOAD_LOCAL] = {.kind = STEP_LOAD},
    [ROLE_LOAD_CELL] = {.kind = STEP_LOAD},
    [ROLE_LOAD_NAME] = {.kind = STEP_LOAD},
    [ROLE_LOAD_GLOBAL] = {.kind = STEP_LOAD},
    [ROLE_STORE_LOCAL] = {.kind = STEP_STORE},
    [ROLE_STORE_CELL] = {.kind = STEP_STORE},
    [ROLE_STORE_NAME] = {.kind = STEP_STORE},
    [ROLE_STORE_GLOBAL] = {.kind = STEP_STORE},
    [ROLE_LOAD_ATTRIBUTE] = {.kind = STEP_LOAD_ATTRIBUTE},
    [ROLE_STORE_ATTRIBUTE] = {.kind = STEP_STORE_ATTRIBUTE},
    [ROLE_LOAD_ITEM] = {.kind = STEP_LOAD_ITEM},
    [ROLE_STORE_ITEM] = {.kind = STEP_STORE_ITEM},
    [ROLE_ADD] = {.kind = STEP_ADD},
    [ROLE_COMPARE] = {.kind = STEP_COMPARE},
    [ROLE_CALL] = {.kind = STEP_CALL},
    [ROLE_UNPACK] = {.kind = STEP_UNPACK},
    [ROLE_COPY] = {.kind = STEP_COPY},
    [ROLE_COPY_TOP] = {.kind = STEP_COPY, .operand = 1},
    [ROLE_COPY_TWO] = {.kind = STEP_COPY, .operand = 2},
    [ROLE_SWAP] = {.kind = STEP_SWAP},
    [ROLE_ROTATE_TWO] = {.kind = STEP_ROTATE, .operand = 2},
    [ROLE_ROTATE_THREE] = {.kind = STEP_ROTATE, .operand = 3},
    [ROLE_ROTATE_FOUR] = {.kind = STEP_ROTATE, .operand = 4},
};

static uint32_t add_name(struct draft *draft, const char *string)
{
    struct remembered_name *known = &draft->remembered[(uintptr_t)string % REMEMBERED_NAMES];
    if (known->string != string) {
        *known = (struct remembered_name){string, draft->name_bytes};
        draft->name_bytes +=
            1 + (uint32_t)cpython_text(draft->bytecode->python, string, draft->names + known->start,
                                       MAX_NAME_BYTES);
    }
    return known->start;
}

static void add_step(struct draft *draft, const struct instruction *it, int32_t depth)
{
    struct loop_step step = forms[it->role];
    if (step.kind == STEP_NOTHING || draft->step_count == MAX_LOOP_STEPS ||
        draft->name_bytes + MAX_NAME_BYTES > MAX_LOOP_NAME_BYTES)
        return;
    const char *name = bytecode_name(draft->bytecode, it);
    if (step.kind == STEP_NEXT)
        step.operand =
            it->role == ROLE_FOR ? (uint32_t)loop_code_iterator_slots(draft->bytecode->python) : 1;
    if (!step.operand)
        step.operand = name ? add_name(draft, name) : it->argument;
    /* The compiler builds longer lists and calls piece by piece. */
    step.effect = (int8_t)(it->effect < INT8_MIN || it->effect > INT8_MAX ? 0 : it->effect);
    step.depth = (uint16_t)depth;
    draft->steps[draft->step_count++] = step;
}

/* An inlined comprehension saves variables, and starts its result, beneath the iterator. */
static bool is_set_up(const struct instruction *it)
{
    return it->role == ROLE_NOTHING || it->role == ROLE_NULL || it->role == ROLE_SWAP ||
           (it->role == ROLE_COMPUTE && it->effect == 1 && it[-1].role == ROLE_SWAP);
}

/* The first instruction of the expression that a `for` loops over. */
static uint32_t start_of_iterable(const struct bytecode *bytecode, const struct flow *flow,
                                  uint32_t head)
{
    if (bytecode->instructions[head].role != ROLE_FOR)
        return head;
    uint32_t start = head;
    while (start > 1 && is_set_up(&bytecode->instructions[start - 1]))
        start--;
    int32_t depth_with_it = flow[start].depth;
    while (start > 0 && head - start < MAX_STEPS_BEFORE && flow[start].depth >= depth_with_it)
        start--;
    return start;
}

uint32_t loop_code_define(struct recorder *recorder, const struct bytecode *bytecode,
                          const struct flow *flow, uint32_t head)
{
    struct draft *draft = malloc(sizeof *draft);
    if (!draft)
        return ID_NONE;
    memset(draft, 0, offsetof(struct draft, steps));
    draft->bytecode = bytecode;
    for (uint32_t i = start_of_iterable(bytecode, flow, head); i < head; i++)
        add_step(draft, &bytecode->instructions[i], flow[i].depth);
    struct loop_code_event event = {recorder_head(EVENT_DEFINE_STACK, PART_LOOP_CODE),
                                    .first_of_turn = draft->step_count};
    for (uint32_t i = head; i <= flow[head].last && draft->step_count < MAX_LOOP_STEPS; i++) {
        if (flow_is_in(flow, i, head))
            add_step(draft, &bytecode->instructions[i], flow[i].depth);
    }
    event.step_count = draft->step_count;
    memcpy(&draft->steps[draft->step_count], draft->names, draft->name_bytes);
    uint32_t id = nodes_define(recorder, &event, sizeof event, draft->steps,
                               draft->step_count * sizeof *draft->steps + draft->name_bytes);
    free(draft);
    return id;
}
