/* How much work an operation is, by its shape alone, so that the answer repeats. */
#include "model/tally.h"

enum {
    SMALL_TRANSFER_BYTES = 1 << 20,
    /* What weighs 1: across the bus, within the GPU, and for each SM. */
    BUS_BYTES = 1 << 20,
    DEVICE_BYTES = 4 << 20,
    THREADS = 1024,
    /* A grid this large may well stride over any amount of data. */
    STRIDING_BLOCKS = 4,
    /* Tiled kernels, such as matrix products, do much work in few threads. */
    TILED_SHARED_BYTES = 32 << 10,
    FULL_TILED_WEIGHT = 8
};

static struct scale scale_of_kernel(const struct geometry *shape)
{
    uint64_t sms = shape->sms;
    if (!sms)
        return (struct scale){.full = FULL_TILED_WEIGHT};
    if (shape->shared_bytes >= TILED_SHARED_BYTES)
        return (struct scale){2.0 / (double)sms, sms * 3 / 4, FULL_TILED_WEIGHT};
    return (struct scale){(double)(geometry_warps(shape) * 32) / (double)(sms * THREADS),
                          sms * STRIDING_BLOCKS, 1};
}

void sizes_set(struct operation *operation)
{
    const struct work *work = &operation->is;
    if (work->kind == WORK_KERNEL) {
        operation->small_below = ((uint64_t)work->geometry.sms + 1) / 2;
        operation->scale = scale_of_kernel(&work->geometry);
    } else if (work->kind == WORK_COPY || work->kind == WORK_MEMSET) {
        bool on_bus = work->kind == WORK_COPY && work->direction != DEVICE_TO_DEVICE;
        operation->small_below = SMALL_TRANSFER_BYTES;
        operation->scale.each = 1.0 / (on_bus ? BUS_BYTES : DEVICE_BYTES);
    }
}
