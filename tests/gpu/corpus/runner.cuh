// The CUDA C form of runner.py. main() sets up and names each case with RUN, so that no loop of
// ours is on a case's stack. A case's label is the comment above its function.
#pragma once

#include "../workloads/check.cuh"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <gpuflight.h>

#define RUN(name) run_case(#name, name)

static void mark_truth(const char *name)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (void *truth = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : nullptr)
        reinterpret_cast<void (*)(const char *)>(dlsym(truth, "truth_mark"))(name);
}

struct Visit {
    explicit Visit(const char *name)
    {
        OK(cudaDeviceSynchronize());
        mark_truth(name);
        gpuflight_begin(name);
    }
    ~Visit()
    {
        gpuflight_end();
        cudaDeviceSynchronize();
        mark_truth("");
    }
};

__attribute__((noinline)) static void run_case(const char *name, void (*work)())
{
    std::string outcome = "ok";
    try {
        work();
        {
            Visit visit(name);
            work();
        }
        OK(cudaGetLastError());
    } catch (const std::exception &error) {
        outcome = std::string("raised ") + error.what();
        cudaGetLastError();
    }
    printf("case %s %s\n", name, outcome.c_str());
    fflush(stdout);
}

template <typename T> T *device_zeros(size_t count)
{
    T *memory;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}
