#include "rules/sizes.h"

enum {
    SMALL_TRANSFER_BYTES = 1 << 20,
    /* Each takes several times the 10 us of a wait: across the bus, and within the GPU. */
    HEAVY_BUS_BYTES = 4 << 20,
    HEAVY_DEVICE_BYTES = 64 << 20,
    MOST_MODEST_FACTOR = 8,
    HEAVY_THREADS_FOR_EACH_SM = 16 * 1024,
    /* Tiled kernels, such as matrix products, do much work in few threads. */
    TILED_SHARED_BYTES = 32 << 10
};

static void set_for_kernel(struct operation *operation)
{
    const struct geometry *shape = &operation->is.geometry;
    operation->small_below = ((uint64_t)shape->sms + 1) / 2;
    bool tiled = shape->shared_bytes >= TILED_SHARED_BYTES;
    operation->modest_below = operation->small_below * (tiled ? 1 : MOST_MODEST_FACTOR);
    uint64_t threads = (uint64_t)shape->sms * HEAVY_THREADS_FOR_EACH_SM;
    if (shape->sms)
        operation->heavy_from =
            tiled ? shape->sms * 3ULL / 4 : threads / larger_of(geometry_threads(shape), 1);
}

void sizes_set(struct operation *operation)
{
    const struct work *work = &operation->is;
    operation->heavy_from = UINT64_MAX;
    if (work->kind == WORK_KERNEL) {
        set_for_kernel(operation);
    } else if (work->kind == WORK_GRAPH) {
        operation->heavy_from = 0;
    } else if (work->kind == WORK_COPY || work->kind == WORK_MEMSET) {
        operation->small_below = operation->modest_below = SMALL_TRANSFER_BYTES;
        bool on_bus = work->kind == WORK_COPY && work->direction != DEVICE_TO_DEVICE;
        operation->heavy_from = on_bus ? HEAVY_BUS_BYTES : HEAVY_DEVICE_BYTES;
    }
}
