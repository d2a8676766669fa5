/* A code object's instructions as the compiler made them, in one form for every version. */
#ifndef GPUFLIGHT_BYTECODE_H
#define GPUFLIGHT_BYTECODE_H

#include "stacks/cpython.h"

#define NO_INSTRUCTION UINT32_MAX

/* It has no padding, since it is hashed. */
struct instruction {
    uint32_t role;
    uint32_t argument; /* the index of a variable or a name, for what has one */
    uint32_t line;
    uint32_t target, handler;    /* where a jump, and an exception, go; or NO_INSTRUCTION */
    int32_t effect, jump_effect; /* on the depth of the value stack */
    int32_t handler_depth;
};

struct bytecode {
    const struct cpython *python;
    const char *code;
    struct instruction *instructions;
    uint32_t count;
    uint32_t *at_unit; /* the instruction that each code unit belongs to */
    uint32_t unit_count;
    /* Without it, only the lines are right, and each code unit is an instruction. */
    bool understood;
};

/* False when memory is short. Either way, `bytecode` is to be released. */
bool bytecode_read(struct bytecode *bytecode, const struct cpython *python, const char *code);
void bytecode_release(struct bytecode *bytecode);

/* Where the first code unit is. */
const char *bytecode_start(const struct cpython *python, const char *code);
/* Arguments, other local variables and cells. */
uint32_t bytecode_variable_count(const struct bytecode *bytecode);
/* The str that names what an instruction loads or stores; or NULL. */
const char *bytecode_name(const struct bytecode *bytecode, const struct instruction *instruction);

static inline bool bytecode_loads(const struct instruction *instruction)
{
    return instruction->role >= ROLE_LOAD_LOCAL && instruction->role <= ROLE_LOAD_GLOBAL;
}

static inline bool bytecode_stores(const struct instruction *instruction)
{
    return instruction->role >= ROLE_STORE_LOCAL && instruction->role <= ROLE_STORE_GLOBAL;
}

#endif
