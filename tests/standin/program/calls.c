/* `call SYMBOL`: one call of that exact entry. Every copy, memset and allocation covers 4096 bytes,
 * a batch holds two such copies, and every kernel is named "called". */
#include "program/script.h"

#include <string.h>

#define BYTES 4096
#define DEVICE STANDIN_DEVICE_MEMORY
#define SHAPE 2, 3, 1, 32, 2, 1, 0, stream
#define BOX(from_type, to_type)                                                                    \
    .srcMemoryType = CU_MEMORYTYPE_##from_type, .dstMemoryType = CU_MEMORYTYPE_##to_type,          \
    .srcHost = host, .dstHost = host, .srcDevice = DEVICE, .dstDevice = DEVICE,                    \
    .WidthInBytes = BYTES / 16

/* Returns from the caller when `name` is this entry's. */
#define OFFER(symbol, ...)                                                                         \
    if (strcmp(name, #symbol) == 0)                                                                \
    return gpu_check(script, #symbol, gpu_driver()->to_##symbol(__VA_ARGS__)), true

static void do_nothing(void *data)
{
    (void)data;
}

static bool call_launch(struct script *script, const char *name, CUstream stream)
{
    CUfunction function = gpu_function("called");
    CUDA_LAUNCH_PARAMS devices[] = {{function, SHAPE, NULL}, {function, SHAPE, NULL}};
    gpu_driver()->to_cuFuncSetBlockShape(function, 32, 2, 1);
    OFFER(cuLaunchKernel, function, SHAPE, NULL, NULL);
    OFFER(cuLaunchKernelEx, &(CUlaunchConfig){SHAPE, NULL, 0}, function, NULL, NULL);
    OFFER(cuLaunchCooperativeKernel, function, SHAPE, NULL);
    OFFER(cuLaunchCooperativeKernelMultiDevice, devices, 2, 0);
    OFFER(cuLaunch, function);
    OFFER(cuLaunchGrid, function, 2, 3);
    OFFER(cuLaunchGridAsync, function, 2, 3, stream);
    OFFER(cuLaunchHostFunc, stream, do_nothing, NULL);
    OFFER(cuLaunchKernelFuture, function, SHAPE, NULL);
    OFFER(cuLaunchKernel_v9, function, SHAPE, NULL);
    return false;
}

static bool call_linear_copy(struct script *script, const char *name, CUstream stream)
{
    void *host = memory_on_host(script);
    CUarray array = (CUarray)DEVICE;
    OFFER(cuMemcpy, (uintptr_t)host, DEVICE, BYTES);
    OFFER(cuMemcpyPeer, DEVICE, NULL, DEVICE, NULL, BYTES);
    OFFER(cuMemcpyHtoD_v2, DEVICE, host, BYTES);
    OFFER(cuMemcpyDtoH_v2, host, DEVICE, BYTES);
    OFFER(cuMemcpyDtoD_v2, DEVICE, DEVICE, BYTES);
    OFFER(cuMemcpyDtoA_v2, array, 8, DEVICE, BYTES);
    OFFER(cuMemcpyAtoD_v2, DEVICE, array, 8, BYTES);
    OFFER(cuMemcpyHtoA_v2, array, 8, host, BYTES);
    OFFER(cuMemcpyAtoH_v2, host, array, 8, BYTES);
    OFFER(cuMemcpyAtoA_v2, array, 8, array, 16, BYTES);
    OFFER(cuMemcpyAsync, DEVICE, (uintptr_t)host, BYTES, stream);
    OFFER(cuMemcpyPeerAsync, DEVICE, NULL, DEVICE, NULL, BYTES, stream);
    OFFER(cuMemcpyHtoDAsync_v2, DEVICE, host, BYTES, stream);
    OFFER(cuMemcpyDtoHAsync_v2, host, DEVICE, BYTES, stream);
    OFFER(cuMemcpyDtoDAsync_v2, DEVICE, DEVICE, BYTES, stream);
    OFFER(cuMemcpyHtoAAsync_v2, array, 8, host, BYTES, stream);
    OFFER(cuMemcpyAtoHAsync_v2, host, array, 8, BYTES, stream);
    OFFER(cuMemcpyWithAttributesAsync, (uintptr_t)host, DEVICE, BYTES, NULL, stream);
    OFFER(cuMemcpyFutureAsync, DEVICE, DEVICE, BYTES, stream);
    return false;
}

static bool call_shaped_copy(struct script *script, const char *name, CUstream stream)
{
    void *host = memory_on_host(script);
    CUDA_MEMCPY3D_PEER peer = {BOX(DEVICE, DEVICE), .Height = 8, .Depth = 2};
    OFFER(cuMemcpy2D_v2, &(CUDA_MEMCPY2D){BOX(HOST, DEVICE), .Height = 16});
    OFFER(cuMemcpy2DUnaligned_v2, &(CUDA_MEMCPY2D){BOX(UNIFIED, ARRAY), .Height = 16});
    OFFER(cuMemcpy2DAsync_v2, &(CUDA_MEMCPY2D){BOX(DEVICE, HOST), .Height = 16}, stream);
    OFFER(cuMemcpy3D_v2, &(CUDA_MEMCPY3D){BOX(ARRAY, HOST), .Height = 8, .Depth = 2});
    OFFER(cuMemcpy3DAsync_v2, &(CUDA_MEMCPY3D){BOX(HOST, UNIFIED), .Height = 8, .Depth = 2},
          stream);
    OFFER(cuMemcpy3DPeer, &peer);
    OFFER(cuMemcpy3DPeerAsync, &peer, stream);
    return false;
}

static bool call_batch(struct script *script, const char *name, CUstream stream)
{
    void *host = memory_on_host(script);
    CUdeviceptr to[] = {DEVICE, (uintptr_t)host};
    CUdeviceptr from[] = {(uintptr_t)host, DEVICE};
    size_t sizes[] = {BYTES, BYTES};
    size_t failed;
    CUDA_MEMCPY3D_BATCH_OP boxes[2];
    for (size_t i = 0; i < COUNT_OF(boxes); i++)
        boxes[i] = (CUDA_MEMCPY3D_BATCH_OP){
            .src = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = from[i]},
            .dst = {.type = CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = to[i]},
            .extent = {BYTES / 16, 8, 2}};
    OFFER(cuMemcpyBatchAsync, to, from, sizes, 2, NULL, NULL, 0, &failed, stream);
    OFFER(cuMemcpyBatchAsync_v2, to, from, sizes, 2, NULL, NULL, 0, stream);
    OFFER(cuMemcpy3DBatchAsync, 2, boxes, &failed, 0, stream);
    OFFER(cuMemcpy3DBatchAsync_v2, 2, boxes, 0, stream);
    OFFER(cuMemcpy3DWithAttributesAsync, boxes, 0, stream);
    OFFER(cuFabricCpyBatchAsync, 1, NULL, 0, stream);
    OFFER(cuMemBatchDecompressAsync, NULL, 1, 0, &failed, stream);
    return false;
}

static bool call_memset(struct script *script, const char *name, CUstream stream)
{
    OFFER(cuMemsetD8_v2, DEVICE, 7, BYTES);
    OFFER(cuMemsetD16_v2, DEVICE, 7, BYTES / 2);
    OFFER(cuMemsetD32_v2, DEVICE, 7, BYTES / 4);
    OFFER(cuMemsetD2D8_v2, DEVICE, BYTES, 7, BYTES / 16, 16);
    OFFER(cuMemsetD2D16_v2, DEVICE, BYTES, 7, BYTES / 32, 16);
    OFFER(cuMemsetD2D32_v2, DEVICE, BYTES, 7, BYTES / 64, 16);
    OFFER(cuMemsetD8Async, DEVICE, 7, BYTES, stream);
    OFFER(cuMemsetD16Async, DEVICE, 7, BYTES / 2, stream);
    OFFER(cuMemsetD32Async, DEVICE, 7, BYTES / 4, stream);
    OFFER(cuMemsetD2D8Async, DEVICE, BYTES, 7, BYTES / 16, 16, stream);
    OFFER(cuMemsetD2D16Async, DEVICE, BYTES, 7, BYTES / 32, 16, stream);
    OFFER(cuMemsetD2D32Async, DEVICE, BYTES, 7, BYTES / 64, 16, stream);
    OFFER(cuMemsetD64Async, DEVICE, 7, BYTES / 8, stream);
    return false;
}

static bool call_memory(struct script *script, const char *name, CUstream stream)
{
    static char registered[BYTES];
    CUdeviceptr address;
    size_t pitch;
    unsigned short_address, short_pitch;
    void *pinned;
    CUarray array;
    OFFER(cuMemAlloc, &short_address, BYTES);
    OFFER(cuMemAlloc_v2, &address, BYTES);
    OFFER(cuMemAllocPitch, &short_address, &short_pitch, 500, BYTES / 512, 4);
    OFFER(cuMemAllocPitch_v2, &address, &pitch, 500, BYTES / 512, 4);
    OFFER(cuMemAllocManaged, &address, BYTES, CU_MEM_ATTACH_GLOBAL);
    OFFER(cuMemAllocHost, &pinned, BYTES);
    OFFER(cuMemAllocHost_v2, &pinned, BYTES);
    OFFER(cuMemHostAlloc, &pinned, BYTES, 0);
    OFFER(cuMemHostRegister, registered, BYTES, 0);
    OFFER(cuMemHostRegister_v2, registered, BYTES, 0);
    OFFER(cuArrayCreate, &array, NULL);
    OFFER(cuArrayCreate_v2, &array, NULL);
    OFFER(cuArray3DCreate, &array, NULL);
    OFFER(cuArray3DCreate_v2, &array, NULL);
    OFFER(cuMipmappedArrayCreate, &(CUmipmappedArray){NULL}, NULL, 1);
    OFFER(cuMemCreate, &address, BYTES,
          &(CUmemAllocationProp){.location.type = CU_MEM_LOCATION_TYPE_DEVICE}, 0);
    OFFER(cuMemAllocFuture, &address, BYTES);
    OFFER(cuMemFree, 1);
    OFFER(cuMemFree_v2, DEVICE);
    OFFER(cuMemFreeHost, (void *)STANDIN_PINNED_MEMORY);
    OFFER(cuMemHostUnregister, registered);
    OFFER(cuArrayDestroy, (CUarray)DEVICE);
    OFFER(cuMipmappedArrayDestroy, (CUmipmappedArray)DEVICE);
    OFFER(cuMemMap, DEVICE, BYTES, 0, DEVICE, 0);
    OFFER(cuMemUnmap, DEVICE, BYTES);
    OFFER(cuMemRelease, DEVICE);
    OFFER(cuMemAllocAsync, &address, BYTES, stream);
    OFFER(cuMemFreeAsync, DEVICE, stream);
    return false;
}

static bool call_load(struct script *script, const char *name, CUstream stream)
{
    (void)stream;
    CUmodule module;
    CUlibrary library;
    OFFER(cuModuleLoad, &module, "");
    OFFER(cuModuleLoadData, &module, "");
    OFFER(cuModuleLoadDataEx, &module, "", 0, NULL, NULL);
    OFFER(cuModuleLoadFatBinary, &module, "");
    OFFER(cuLibraryLoadData, &library, "", NULL, NULL, 0, NULL, NULL, 0);
    OFFER(cuLibraryLoadFromFile, &library, "", NULL, NULL, 0, NULL, NULL, 0);
    return false;
}

static bool call_other(struct script *script, const char *name, CUstream stream)
{
    CUevent event;
    gpu_driver()->to_cuEventCreate(&event, 0);
    OFFER(cuCtxSynchronize, );
    OFFER(cuCtxSynchronize_v2, NULL);
    OFFER(cuStreamSynchronize, stream);
    OFFER(cuEventSynchronize, event);
    OFFER(cuStreamQuery, stream);
    OFFER(cuEventQuery, event);
    OFFER(cuEventRecord, event, stream);
    OFFER(cuStreamWaitEvent, stream, event, 0);
    OFFER(cuProfilerStart, );
    OFFER(cuProfilerStop, );
    return false;
}

static void call(struct script *script)
{
    static bool (*const families[])(struct script *, const char *, CUstream) = {
        call_launch, call_linear_copy, call_shaped_copy, call_batch,
        call_memset, call_memory,      call_load,        call_other};
    const char *name = script_word(script);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (families[i](script, name, script->stream))
            return;
    script_die("cannot call '%s'", name);
}

const struct action call_actions[] = {{"call", call}, {NULL, NULL}};
