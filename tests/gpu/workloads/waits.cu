// Which calls make the host wait for the GPU? Each is made behind a kernel that spins until the
// host lets it go, which the host does once the call has returned. If the kernel gives up first,
// the call waited for it. With an argument, the kernel does not spin.
//
// The text in EXPERIMENT gives the syncs, stalls, allocations and builds that the call counts as.
// "waits" says that it is known to wait. "limit" marks a call that is no sync or stall by
// definition, but that CUDA's manual lets wait.
#include "capture.cuh"
#include "empty_kernel.cuh"

#include <cstdio>
#include <cstring>
#include <functional>
#include <gpuflight.h>
#include <vector>

constexpr size_t SMALL = 4096, LARGE = 16 << 20;
constexpr long long MS = 1000000;

struct Experiment {
    const char *name, *promise;
    void (*run)();
};

struct Flags {
    volatile int released, gave_up;
};

static std::vector<Experiment> experiments;
static const Experiment *current; // null while warming up
static bool spins;
static cudaStream_t stream;
static Flags *flags;
static char *device, *pinned, *pageable;

#define EXPERIMENT(name, promise)                                                                  \
    static void run_##name();                                                                      \
    static const bool listed_##name = (experiments.push_back({#name, promise, run_##name}), true); \
    static void run_##name()
#define BEHIND_A_KERNEL(...) behind_a_kernel([&] { OK(__VA_ARGS__); })

__device__ long long now()
{
    long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin(Flags *flags, long long patience)
{
    for (long long start = now(); !flags->released;) {
        if (now() - start >= patience) {
            flags->gave_up = 1;
            return;
        }
    }
}

static void behind_a_kernel(const std::function<void()> &call)
{
    if (!current)
        return call();
    // A call that is only slow, on a busy machine, must not be taken for one that waits uncounted.
    bool may_wait = strstr(current->promise, "syncs") || strstr(current->promise, "stalls") ||
                    strstr(current->promise, "limit");
    flags->released = flags->gave_up = 0;
    spin<<<1, 1, 0, stream>>>(flags, !spins ? 0 : may_wait ? 100 * MS : 4000 * MS);
    OK(cudaGetLastError());
    gpuflight_begin(current->name);
    call();
    gpuflight_end();
    flags->released = 1;
    OK(cudaDeviceSynchronize());
    printf("%s %s\n", current->name, flags->gave_up ? "waited" : "returned");
    fflush(stdout);
}

EXPERIMENT(stream_sync, "syncs=1 waits")
{
    BEHIND_A_KERNEL(cudaStreamSynchronize(stream));
}

EXPERIMENT(blocking_copy, "syncs=1 waits")
{
    BEHIND_A_KERNEL(cudaMemcpy(pinned, device, SMALL, cudaMemcpyDeviceToHost));
}

EXPERIMENT(blocking_copy_on_device, "")
{
    BEHIND_A_KERNEL(cudaMemcpy(device + SMALL, device, SMALL, cudaMemcpyDeviceToDevice));
}

EXPERIMENT(blocking_memset, "")
{
    BEHIND_A_KERNEL(cudaMemset(device, 0, SMALL));
}

EXPERIMENT(to_pageable, "stalls=1 waits")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(pageable, device, SMALL, cudaMemcpyDeviceToHost, stream));
}

EXPERIMENT(from_pageable, "stalls=1")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(device, pageable, SMALL, cudaMemcpyHostToDevice, stream));
}

EXPERIMENT(much_from_pageable, "stalls=1 waits")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(device, pageable, LARGE, cudaMemcpyDefault, stream));
}

EXPERIMENT(pageable_to_pinned, "stalls=1")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(pinned, pageable, SMALL, cudaMemcpyHostToHost, stream));
}

EXPERIMENT(to_pinned, "")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(pinned, device, LARGE, cudaMemcpyDeviceToHost, stream));
}

EXPERIMENT(from_pinned, "")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(device, pinned, LARGE, cudaMemcpyHostToDevice, stream));
}

EXPERIMENT(to_registered, "")
{
    OK(cudaHostRegister(pageable, LARGE, 0));
    BEHIND_A_KERNEL(cudaMemcpyAsync(pageable + 1, device, SMALL, cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaHostUnregister(pageable));
}

EXPERIMENT(pinned_to_pinned, "limit")
{
    BEHIND_A_KERNEL(cudaMemcpyAsync(pinned + SMALL, pinned, SMALL, cudaMemcpyHostToHost, stream));
}

EXPERIMENT(allocate, "allocations=1")
{
    void *memory;
    BEHIND_A_KERNEL(cudaMalloc(&memory, LARGE));
    OK(cudaFree(memory));
}

EXPERIMENT(allocate_pitched, "allocations=1")
{
    void *memory;
    size_t pitch;
    BEHIND_A_KERNEL(cudaMallocPitch(&memory, &pitch, 100, 100));
    OK(cudaFree(memory));
}

EXPERIMENT(allocate_managed, "allocations=1")
{
    void *memory;
    BEHIND_A_KERNEL(cudaMallocManaged(&memory, SMALL));
    OK(cudaFree(memory));
}

EXPERIMENT(allocate_pinned, "allocations=1")
{
    void *memory;
    BEHIND_A_KERNEL(cudaMallocHost(&memory, SMALL));
    OK(cudaFreeHost(memory));
}

EXPERIMENT(allocate_array, "allocations=1")
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    BEHIND_A_KERNEL(cudaMallocArray(&array, &format, 64, 64));
    OK(cudaFreeArray(array));
}

EXPERIMENT(register_memory, "allocations=1")
{
    BEHIND_A_KERNEL(cudaHostRegister(pageable, LARGE, 0));
    OK(cudaHostUnregister(pageable));
}

EXPERIMENT(free_memory, "stalls=1 waits")
{
    void *memory;
    OK(cudaMalloc(&memory, SMALL));
    BEHIND_A_KERNEL(cudaFree(memory));
}

EXPERIMENT(free_null, "")
{
    BEHIND_A_KERNEL(cudaFree(nullptr));
}

EXPERIMENT(free_pinned, "stalls=1 waits")
{
    void *memory;
    OK(cudaMallocHost(&memory, SMALL));
    BEHIND_A_KERNEL(cudaFreeHost(memory));
}

EXPERIMENT(free_array, "stalls=1")
{
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    OK(cudaMallocArray(&array, &format, 64, 64));
    BEHIND_A_KERNEL(cudaFreeArray(array));
}

EXPERIMENT(unregister_memory, "stalls=1 waits")
{
    OK(cudaHostRegister(pageable, LARGE, 0));
    BEHIND_A_KERNEL(cudaHostUnregister(pageable));
}

EXPERIMENT(allocate_in_stream_order, "")
{
    void *memory;
    BEHIND_A_KERNEL(cudaMallocAsync(&memory, SMALL, stream));
    OK(cudaFreeAsync(memory, stream));
}

EXPERIMENT(free_in_stream_order, "")
{
    void *memory;
    OK(cudaMallocAsync(&memory, SMALL, stream));
    BEHIND_A_KERNEL(cudaFreeAsync(memory, stream));
}

enum Stage {
    CREATE,
    MAP,
    UNMAP,
    RELEASE
};

// The whole life of some virtual memory, with one stage of it behind the kernel.
static void use_virtual_memory(Stage watched)
{
    CUmemAllocationProp kind = {};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr address;
    auto stage = [&](Stage which, const std::function<void()> &call) {
        which == watched ? behind_a_kernel(call) : call();
    };
    OK(cuMemAddressReserve(&address, LARGE, 0, 0, 0));
    stage(CREATE, [&] { OK(cuMemCreate(&handle, LARGE, &kind, 0)); });
    stage(MAP, [&] {
        OK(cuMemMap(address, LARGE, 0, handle, 0));
        OK(cuMemSetAccess(address, LARGE, &access, 1));
    });
    stage(UNMAP, [&] { OK(cuMemUnmap(address, LARGE)); });
    stage(RELEASE, [&] { OK(cuMemRelease(handle)); });
    OK(cuMemAddressFree(address, LARGE));
}

EXPERIMENT(create_virtual_memory, "allocations=1")
{
    use_virtual_memory(CREATE);
}

EXPERIMENT(map_virtual_memory, "limit")
{
    use_virtual_memory(MAP);
}

EXPERIMENT(unmap_virtual_memory, "stalls=1")
{
    use_virtual_memory(UNMAP);
}

EXPERIMENT(release_virtual_memory, "stalls=1")
{
    use_virtual_memory(RELEASE);
}

EXPERIMENT(load_module, "builds=1 limit")
{
    CUmodule module;
    BEHIND_A_KERNEL(cuModuleLoadData(&module, EMPTY_KERNEL_PTX));
    OK(cuModuleUnload(module));
}

EXPERIMENT(unload_module, "limit")
{
    CUmodule module;
    OK(cuModuleLoadData(&module, EMPTY_KERNEL_PTX));
    BEHIND_A_KERNEL(cuModuleUnload(module));
}

EXPERIMENT(instantiate_graph, "builds=1")
{
    cudaGraph_t graph = capture(stream, [] { spin<<<1, 1, 0, stream>>>(flags, 0); });
    cudaGraphExec_t exec;
    BEHIND_A_KERNEL(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}

int main(int argc, char **)
{
    spins = argc == 1;
    // Not cudaStreamNonBlocking, so that calls on the default stream come behind the kernel too.
    OK(cudaStreamCreate(&stream));
    OK(cudaMalloc(&device, LARGE));
    OK(cudaMallocHost(&pinned, LARGE));
    OK(cudaMallocHost(&flags, sizeof *flags));
    pageable = static_cast<char *>(calloc(1, LARGE));
    spin<<<1, 1, 0, stream>>>(flags, 0);
    for (const Experiment &experiment : experiments) {
        try {
            for (const Experiment *turn : {static_cast<const Experiment *>(nullptr), &experiment}) {
                OK(cudaDeviceSynchronize());
                current = turn;
                experiment.run();
            }
        } catch (const Failure &failure) {
            flags->released = 1;
            cudaGetLastError();
            printf("%s failed: %s\n", experiment.name, failure.what());
        }
    }
    OK(cudaDeviceSynchronize());
}
