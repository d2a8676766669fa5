/* The distinct kernels, sites and operations of a run, each stored once for all processes. Their
 * text lives in the report. */
#ifndef GPUFLIGHT_CATALOG_H
#define GPUFLIGHT_CATALOG_H

#include "model/report.h"
#include "model/tally.h"
#include "protocol/protocol.h"
#include "symbols/call_site.h"
#include "symbols/source_text.h"
#include "util/hash.h"

enum {
    MAX_OPERATIONS = 1000000,
    MAX_PATHS = 100000 /* pairs of operation and stack; later ones keep only their site */
};

struct kernel_name {
    const char *symbol, *full_name, *name;
    uint32_t symbol_hash;
    bool starts_step;
    bool launches_kernels; /* it is linked with the device runtime */
    struct group alike;
    UT_hash_handle hh;
};

struct kernel {
    struct kernel_key {
        struct kernel_name *name;
        struct kernel_shape shape;
    } is;
    UT_hash_handle hh;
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
    const char *step_kernel;
    struct kernel_name *names;
    struct kernel *kernels;

    struct known_operation *operations;
    size_t plain_operations, paths;
    struct index group_numbers;
    struct group **groups;
    struct code_module *modules;
    struct source_text source;
};

void catalog_release(struct catalog *catalog);

/* These three give NULL once there are MAX_OPERATIONS of their kind. */
const struct kernel *catalog_kernel(struct catalog *catalog, const char *symbol,
                                    struct kernel_shape shape);
const struct site *catalog_site(struct catalog *catalog, const struct site *site);
const struct operation *catalog_operation(struct catalog *catalog, struct operation_key key);

/* The operation that stands for a FRAME_LOOP node; NULL for NULL. */
const struct operation *catalog_loop(struct catalog *catalog, const struct stack *node);
/* NULL for anything but a kernel. */
const struct kernel_name *catalog_kernel_of(const struct operation *operation);

#endif
