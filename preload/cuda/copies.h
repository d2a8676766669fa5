/* The direction and size of a copy, from each form in which the driver takes one. */
#ifndef GPUFLIGHT_COPIES_H
#define GPUFLIGHT_COPIES_H

#include "protocol/protocol.h"

#include <cuda.h>

struct copy {
    unsigned direction; /* COPY_FROM_DEVICE and COPY_TO_DEVICE */
    uint64_t bytes;
};

static inline struct copy copy_to_device(size_t bytes)
{
    return (struct copy){COPY_TO_DEVICE, bytes};
}

static inline struct copy copy_to_host(size_t bytes)
{
    return (struct copy){COPY_FROM_DEVICE, bytes};
}

static inline struct copy copy_on_device(size_t bytes)
{
    return (struct copy){COPY_FROM_DEVICE | COPY_TO_DEVICE, bytes};
}

/* The "device" side of these two can be pinned host memory, as in XLA's autotuning. */
struct copy copy_from_host_to(CUdeviceptr to, size_t bytes);
struct copy copy_to_host_from(CUdeviceptr from, size_t bytes);

/* An address is looked at only where its type is CU_MEMORYTYPE_UNIFIED. */
struct copy copy_between(CUmemorytype to_type, CUdeviceptr to, CUmemorytype from_type,
                         CUdeviceptr from, uint64_t bytes);

static inline struct copy copy_unified(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return copy_between(CU_MEMORYTYPE_UNIFIED, to, CU_MEMORYTYPE_UNIFIED, from, bytes);
}

/* From CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER. */
#define COPY_OF_BOX(box, depth)                                                                    \
    copy_between((box)->dstMemoryType, (box)->dstDevice, (box)->srcMemoryType, (box)->srcDevice,   \
                 (box)->WidthInBytes *(box)->Height *(depth))

/* These give one copy of a batch. */
typedef struct copy copy_reader(const void *batch, size_t index);

struct copy_list {
    const CUdeviceptr *to, *from;
    const size_t *bytes;
};
copy_reader copy_in_list;  /* of a copy_list */
copy_reader copy_in_boxes; /* of an array of CUDA_MEMCPY3D_BATCH_OP */

#endif
