#include "rules/advice.h"

#include <string.h>

enum remedy {
    STAY_ON_DEVICE,
    WAIT_ONCE,
    ONE_COPY,
    ONE_MEMSET,
    BATCH,
    FUSE,
    GRAPH
};

enum {
    /* Two operators in a row are an ordinary expression; more are a chain. */
    CHAIN_LENGTH = 3,
    /* A body this long is a whole step of something, not an operation on one row. */
    LONG_BODY = 12
};

static const struct {
    const char *python, *cuda;
} wording[] = {
    [STAY_ON_DEVICE] =
        {"Keep the value on the device: each .item(), .cpu(), mask or test of a "
         "tensor waits for the GPU. Work on whole tensors, and read once at the end.",
         "Keep the value on the device: each copy to the host waits for the GPU. "
         "Reduce or decide in a kernel, and copy the result back once."},
    [WAIT_ONCE] = {"Apply the operation to the whole tensor and synchronize once, after it: the "
                   "stream already keeps the order.",
                   "Cover all the data in one launch and synchronize once, after it: the stream "
                   "already keeps the order."},
    [ONE_COPY] =
        {"Make one large copy: stack the pieces first, or assign the whole slice.",
         "Make one large copy: pack the pieces into one buffer, or use cudaMemcpy2DAsync."},
    [ONE_MEMSET] = {"Clear the whole tensor once, before the loop.",
                    "Clear the whole buffer with one cudaMemsetAsync."},
    [BATCH] = {"Apply the operation to the whole tensor. If each turn needs the last, replay "
               "a CUDA graph.",
               "Launch once, with a grid over all the data. If each turn needs the last, replay a "
               "CUDA graph."},
    [FUSE] = {"Apply the operations to the whole tensor, then fuse the elementwise chain with "
              "torch.compile.",
              "Fuse the elementwise chain into one kernel, and launch it once over all the data."},
    [GRAPH] = {"Capture the loop's body as a CUDA graph and replay it. If the turns are "
               "independent, batch them.",
               "Capture the loop's body with cudaStreamBeginCapture and replay it as a graph. If "
               "the turns are independent, batch them."},
};

static bool is_python(const struct work *work)
{
    const struct site *site = work->site;
    if (site && site->kind == SITE_SOURCE && site->file) {
        /* Python also runs "<string>", notebook cells and scripts without a suffix. */
        const char *suffix = strrchr(site->file, '.');
        return !suffix || strchr(suffix, '/') || strncmp(suffix, ".py", 3) == 0 ||
               strcmp(suffix, ".ipynb") == 0;
    }
    return work->full_name &&
           (strstr(work->full_name, "at::native::") || strncmp(work->full_name, "cupy_", 5) == 0);
}

static bool is_elementwise(const struct work *work)
{
    return work->full_name && (strstr(work->full_name, "elementwise_kernel") ||
                               strstr(work->full_name, "transform_kernel"));
}

void makeup_add(struct makeup *makeup, const struct work *work)
{
    makeup->python |= is_python(work);
    makeup->kernels += work->kind == WORK_KERNEL || work->kind == WORK_GRAPH;
    makeup->elementwise += is_elementwise(work);
    makeup->copies += work->kind == WORK_COPY;
    makeup->reads += work->kind == WORK_COPY && work->direction == DEVICE_TO_HOST;
    makeup->memsets += work->kind == WORK_MEMSET;
    makeup->syncs += work->kind == WORK_SYNC;
}

static enum remedy remedy_for(const struct makeup *makeup)
{
    /* In C, reads with no kernel between them only fetch results piece by piece. */
    if (makeup->reads && (makeup->kernels || makeup->python))
        return STAY_ON_DEVICE;
    if (!makeup->kernels && (makeup->copies || makeup->memsets))
        return makeup->copies ? ONE_COPY : ONE_MEMSET;
    /* A sync beside a copy is how frameworks upload, not something the user wrote. */
    if (makeup->syncs && !(makeup->python && makeup->copies))
        return WAIT_ONCE;
    if (makeup->elementwise >= CHAIN_LENGTH && makeup->elementwise == makeup->kernels)
        return FUSE;
    return makeup->kernels >= LONG_BODY ? GRAPH : BATCH;
}

const char *advice_for_makeup(const struct makeup *makeup)
{
    enum remedy remedy = remedy_for(makeup);
    return makeup->python ? wording[remedy].python : wording[remedy].cuda;
}

const char *advice_for_cycle(const struct region *region, const struct cycle *cycle)
{
    struct makeup makeup = {0};
    for (size_t i = 0; i < cycle->step_count; i++)
        makeup_add(&makeup, &region->work[cycle->steps[i].work]);
    return advice_for_makeup(&makeup);
}
