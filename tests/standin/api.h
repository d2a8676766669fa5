/* The stand-in driver's exports, each declared as standin_SYMBOL. cuda.h renames many symbols by
 * macro, and differently in each release; these names always mean the exact symbol. */
#ifndef STANDIN_API_H
#define STANDIN_API_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#define STANDIN_EXPORT __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define LAUNCH_PARAMETERS                                                                          \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,      \
        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments
#define BATCH_PARAMETERS                                                                           \
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,                               \
        CUmemcpyAttributes *attributes, size_t *attribute_indexes, size_t attribute_count
#define FILL_2D_PARAMETERS(type)                                                                   \
    CUdeviceptr to, size_t pitch, type value, size_t width, size_t height
#define LIBRARY_PARAMETERS                                                                         \
    CUlibrary *library, const void *source, CUjit_option *jit, void **jit_values,                  \
        unsigned jit_count, CUlibraryOption *options, void **values, unsigned count
#define ADD_PARAMETERS CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count

#define ENTRY(symbol, name, version, parameters, ...)                                              \
    STANDIN_EXPORT CUresult standin_##symbol parameters __asm__(#symbol);
#define FUTURE_ENTRY ENTRY
#define STREAM_ENTRY(symbol, name, version, suffix, parameters, ...)                               \
    STANDIN_EXPORT CUresult standin_##symbol parameters __asm__(#symbol);                          \
    STANDIN_EXPORT CUresult standin_##symbol##suffix parameters __asm__(#symbol #suffix);
#include "entries.def"

/* No data moves, so device memory is only a range of addresses that no host pointer has. */
#define STANDIN_DEVICE_MEMORY ((CUdeviceptr)1 << 60)
/* The same for pinned host memory, which the driver also takes where it asks for a device address.
 * A real pointer is pageable unless it is registered. */
#define STANDIN_PINNED_MEMORY ((CUdeviceptr)1 << 59)

/* A graph node for a batch of copies, which headers before 13.5 lack. */
#define STANDIN_BATCH_NODE ((CUgraphNodeType)14)
union standin_batch_node {
    CUgraphNodeParams any;
    struct {
        CUgraphNodeType type;
        int reserved[3];
        size_t count;
        const CUdeviceptr *to, *from;
        const size_t *sizes;
    };
};

/* What cuGetExportTable gives: like the real driver's private tables, no interposer sees it. */
struct standin_private {
    CUresult (*launch)(LAUNCH_PARAMETERS);
    /* Gives a module that counts as no build. It serves as a CUlibrary too. */
    CUmodule (*load)(void);
    /* Logs a call of a function outside the driver. */
    void (*log_call)(const char *name);
    /* From now on the entries that match the glob fail; NULL ends that. It is not copied. */
    void (*fail)(const char *glob);
};

#endif
