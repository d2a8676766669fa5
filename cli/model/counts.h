/* The table of counts. Flags, budgets, JSON, merging, tables and the reply to a query all expand
 * from it. A new count is one row here, and one case in work_counts_as(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum count_unit {
    UNIT_TIMES,
    UNIT_BYTES
};

enum count_trait {
    IS_GPU_WORK = 1 << 0,  /* a region with none of these has no GPU work */
    IN_GRAPHS = 1 << 1,    /* graph nodes add to it, so it can be a lower bound */
    GROWTH_FAILS = 1 << 2, /* under `scale`; growth of other counts, bytes aside, warns */
    ALWAYS_SHOWN = 1 << 3, /* in tables, even where it is 0 */
    ADDED_LATER = 1 << 4   /* files of the first release lack it */
};

/* COUNT(NAME, key, one, many, flag, unit, traits, help) */
/* clang-format off */
#define COUNT_TABLE(COUNT)                                                                         \
    COUNT(LAUNCHES, "launches", "launch", "launches", "launches", UNIT_TIMES,                      \
          IS_GPU_WORK | GROWTH_FAILS | ALWAYS_SHOWN, "kernel launches, and each graph launch once")\
    COUNT(KERNELS, "kernels", "kernel", "kernels", "kernels", UNIT_TIMES,                          \
          IS_GPU_WORK | IN_GRAPHS | ALWAYS_SHOWN, "kernels that run, those in graphs included")    \
    COUNT(COPIES, "copies", "copy", "copies", "copies", UNIT_TIMES,                                \
          IS_GPU_WORK | IN_GRAPHS | GROWTH_FAILS | ALWAYS_SHOWN, "copies, direct or in graphs")    \
    COUNT(MEMSETS, "memsets", "memset", "memsets", "memsets", UNIT_TIMES,                          \
          IS_GPU_WORK | IN_GRAPHS, "memsets, direct or in graphs")                                 \
    COUNT(SYNCS, "syncs", "sync", "syncs", "syncs", UNIT_TIMES,                                    \
          GROWTH_FAILS | ALWAYS_SHOWN, "waits for the GPU, blocking copies included")              \
    COUNT(STALLS, "stalls", "stall", "stalls", "stalls", UNIT_TIMES,                               \
          ADDED_LATER, "frees and pageable copies, which can wait too")                            \
    COUNT(ALLOCATIONS, "allocations", "allocation", "allocations", "allocations", UNIT_TIMES,      \
          ADDED_LATER, "device and pinned memory taken from the driver")                           \
    COUNT(BUILDS, "builds", "build", "builds", "builds", UNIT_TIMES,                               \
          ADDED_LATER, "module loads and graph instantiations")                                    \
    COUNT(BYTES_TO_DEVICE, "bytes_to_device", "to device", "to device", "bytes-to-device",         \
          UNIT_BYTES, ADDED_LATER | IN_GRAPHS, "bytes copied to the GPU, such as 64MiB")           \
    COUNT(BYTES_TO_HOST, "bytes_to_host", "to host", "to host", "bytes-to-host",                   \
          UNIT_BYTES, ADDED_LATER | IN_GRAPHS, "bytes copied from the GPU")
/* clang-format on */

#define AS_COUNT_KIND(name, ...) COUNT_##name,
enum count_kind {
    COUNT_TABLE(AS_COUNT_KIND) COUNT_KINDS
};

struct count_row {
    const char *key, *one, *many;
    const char *limit_code; /* also its flag, as in "max-launches" */
    const char *growth_code;
    enum count_unit unit;
    unsigned traits;
};

extern const struct count_row count_table[COUNT_KINDS];

/* The value of a count that a saved file lacks. Sums and maxima with it stay unknown. */
#define COUNT_UNKNOWN UINT64_MAX

struct counts {
    uint64_t of[COUNT_KINDS];
};

/* Its key: "launches", "kernels" and so on. */
const char *count_name(enum count_kind kind);
/* COUNT_KINDS for a key that is none. */
enum count_kind count_named(const char *key);
/* "1 kernel", "2 kernels". */
const char *count_noun(enum count_kind kind, uint64_t count);

static inline bool count_has(enum count_kind kind, enum count_trait trait)
{
    return count_table[kind].traits & trait;
}

void counts_add(struct counts *sum, const struct counts *more);
/* Syncs alone are no GPU work. */
bool counts_hold_work(const struct counts *counts);

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

static inline uint64_t larger_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t smaller_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}
