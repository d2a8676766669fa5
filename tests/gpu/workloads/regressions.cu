// Pairs of a fault and its fix; the argument says which to run. Each pair is a region that is
// visited in each of several steps. A comment marks the line that a failed budget must name.
#include "capture.cuh"
#include "empty_kernel.cuh"

#include <cstring>
#include <gpuflight.h>

constexpr int STEPS = 8, N = 1 << 16, ROWS = 16;
constexpr size_t BYTES = N * sizeof(float), ROW = BYTES / ROWS;
constexpr auto UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

static bool fault;
static cudaStream_t stream;
static float *device, *pinned, *pageable;

__global__ void scale(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

static void compute(float *values = device)
{
    scale<<<N / 128, 128, 0, stream>>>(values);
}

template <typename Step> static void steps(const char *name, Step step)
{
    for (int i = 0; i < STEPS; i++) {
        gpuflight_begin(name);
        step();
        gpuflight_end();
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
    }
}

static void download_to_malloc()
{
    compute();
    float *host = fault ? pageable : pinned;
    OK(cudaMemcpyAsync(host, device, BYTES, DOWN, stream)); // change: download_to_malloc
}

static void upload_from_malloc()
{
    float *host = fault ? pageable : pinned;
    OK(cudaMemcpyAsync(device, host, BYTES, UP, stream)); // change: upload_from_malloc
    compute();
}

static void scratch_in_each_step()
{
    float *scratch = device;
    if (fault)
        OK(cudaMalloc(&scratch, BYTES)); // change: scratch_in_each_step
    compute(scratch);
    if (fault)
        OK(cudaFree(scratch));
}

static void staging_in_each_step()
{
    float *staging = pinned;
    if (fault)
        OK(cudaMallocHost(&staging, BYTES)); // change: staging_in_each_step
    OK(cudaMemcpyAsync(device, staging, BYTES, UP, stream));
    compute();
    if (fault)
        OK(cudaFreeHost(staging));
}

static void managed_memory_leaks()
{
    float *scratch = device;
    if (fault)
        OK(cudaMallocManaged(&scratch, BYTES)); // change: managed_memory_leaks
    compute(scratch);
}

static void free_is_not_in_stream_order()
{
    float *scratch;
    OK(cudaMallocAsync(&scratch, BYTES, stream));
    compute(scratch);
    if (fault) {
        OK(cudaStreamSynchronize(stream));
        OK(cudaFree(scratch)); // change: free_is_not_in_stream_order
    } else {
        OK(cudaFreeAsync(scratch, stream));
    }
}

static void graph_for_each_request()
{
    static cudaGraph_t graph = capture(stream, [] { compute(); });
    static cudaGraphExec_t exec;
    if (fault || !exec)
        OK(cudaGraphInstantiateWithFlags(&exec, graph, 0)); // change: graph_for_each_request
    OK(cudaGraphLaunch(exec, stream));
}

static void module_for_each_request()
{
    static CUmodule module;
    CUfunction function;
    if (fault || !module)
        OK(cuModuleLoadData(&module, EMPTY_KERNEL_PTX)); // change: module_for_each_request
    OK(cuModuleGetFunction(&function, module, "empty"));
    OK(cuLaunchKernel(function, 512, 1, 1, 128, 1, 1, 0, stream, nullptr, nullptr));
}

static void all_for_one_value()
{
    compute();
    size_t bytes = fault ? BYTES : sizeof(float);
    OK(cudaMemcpyAsync(pinned, device, bytes, DOWN, stream)); // change: all_for_one_value
}

static void upload_by_rows()
{
    if (fault) {
        for (size_t i = 0; i < N; i += N / ROWS)
            OK(cudaMemcpyAsync(device + i, pinned + i, ROW, UP, stream)); // change: upload_by_rows
    } else {
        OK(cudaMemcpy2DAsync(device, ROW, pinned, ROW, ROW, ROWS, UP, stream));
    }
    compute();
}

static void debugging_sync()
{
    compute();
    if (fault)
        OK(cudaDeviceSynchronize()); // change: debugging_sync
    compute();
}

#define PAIR(name) steps(#name, name)

int main(int, char **argv)
{
    fault = strcmp(argv[1], "fault") == 0;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaMalloc(&device, BYTES));
    OK(cudaMallocHost(&pinned, BYTES));
    pageable = static_cast<float *>(calloc(1, BYTES));

    PAIR(download_to_malloc);
    PAIR(upload_from_malloc);
    PAIR(scratch_in_each_step);
    PAIR(staging_in_each_step);
    PAIR(managed_memory_leaks);
    PAIR(free_is_not_in_stream_order);
    PAIR(graph_for_each_request);
    PAIR(module_for_each_request);
    PAIR(all_for_one_value);
    PAIR(upload_by_rows);
    PAIR(debugging_sync);
}
