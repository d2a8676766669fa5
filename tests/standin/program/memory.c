/* Actions that take and free memory, load modules, and choose the host's side of copies. */
#include "program/script.h"

static char pageable_memory[1];

void *memory_on_host(const struct script *script)
{
    return script->pageable ? pageable_memory : (void *)STANDIN_PINNED_MEMORY;
}

static void choose_pageable(struct script *script)
{
    script->pageable = true;
}

static void choose_pinned(struct script *script)
{
    script->pageable = false;
}

enum kind {
    DEVICE,
    PINNED,
    REGISTERED
};
#define KINDS "device pinned registered"

static void allocate(struct script *script)
{
    enum kind kind = (enum kind)script_choice(script, KINDS);
    size_t bytes = script_number(script, 4096);
    for (unsigned long count = script_number(script, 1); count > 0; count--) {
        if (kind == DEVICE)
            CALL(cuMemAlloc_v2, &(CUdeviceptr){0}, bytes);
        else if (kind == PINNED)
            CALL(cuMemHostAlloc, &(void *){NULL}, bytes, 0);
        else
            CALL(cuMemHostRegister_v2, pageable_memory, bytes, 0);
    }
}

static void release(struct script *script)
{
    enum kind kind = (enum kind)script_choice(script, KINDS " null");
    for (unsigned long count = script_number(script, 1); count > 0; count--) {
        if (kind == PINNED)
            CALL(cuMemFreeHost, (void *)STANDIN_PINNED_MEMORY);
        else if (kind == REGISTERED)
            CALL(cuMemHostUnregister, pageable_memory);
        else
            CALL(cuMemFree_v2, kind == DEVICE ? STANDIN_DEVICE_MEMORY : 0);
    }
}

static void load(struct script *script)
{
    for (unsigned long count = script_number(script, 1); count > 0; count--)
        CALL(cuModuleLoadData, &(CUmodule){NULL}, "");
}

const struct action memory_actions[] = {
    {"pageable", choose_pageable},
    {"pinned", choose_pinned},
    {"allocate", allocate},
    {"free", release},
    {"load", load},
    {NULL, NULL},
};
