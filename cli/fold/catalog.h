/* The distinct operations of a run, each stored once for all processes. */
#pragma once

#include "model/definitions.h"
#include "model/report.h"

enum {
    MAX_OPERATIONS = 1000000,
    MAX_PATHS = 100000 /* pairs of operation and stack; later ones keep only their site */
};

/* Equal keys make one entry of a report. */
struct operation_key {
    const struct kernel *kernel;
    const struct site *site;
    const struct stack *stack;
    uint8_t kind;   /* a work_kind */
    uint8_t detail; /* a direction, a sync_kind, a memory_call or a build_kind */
    bool in_graph, blocking, pageable, is_loop;
    uint16_t zero; /* the key is hashed as bytes, so it has no padding */
};

struct catalog {
    struct report *report;
    struct known_operation *operations;
    size_t plain_operations, paths;
    struct index groups;
};

void catalog_release(struct catalog *catalog);

extern const struct kernel catalog_unknown_kernel;

/* NULL, after a doubt, once there are MAX_OPERATIONS. */
const struct operation *catalog_operation(struct catalog *catalog, struct operation_key key);

/* The operation that stands for a FRAME_LOOP node; NULL for NULL. */
const struct operation *catalog_loop(struct catalog *catalog, const struct stack *node);
/* NULL for anything but a kernel. */
const struct kernel_name *catalog_kernel_of(const struct operation *operation);
