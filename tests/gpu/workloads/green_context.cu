// One kernel on the whole device, then on a few of its SMs, then on the whole device again.
#include "check.cuh"

#include <cstdio>
#include <gpuflight.h>

__global__ void nothing()
{
}

static void launch(const char *region, cudaStream_t stream)
{
    gpuflight_begin(region);
    nothing<<<8, 32, 0, stream>>>();
    OK(cudaGetLastError());
    OK(cudaStreamSynchronize(stream));
    gpuflight_end();
}

int main()
{
    launch("before", nullptr);

    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    unsigned parts = 1;
    OK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    OK(cuDevSmResourceSplitByCount(&part, &parts, &whole, nullptr, 0, 8));
    OK(cuDevResourceGenerateDesc(&description, &part, 1));
    OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    launch("green", stream);

    launch("after", nullptr);
    printf("%u SMs, %u green\n", whole.sm.smCount, part.sm.smCount);
}
