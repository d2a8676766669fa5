// Loops in CUDA C, each beside its batched twin. It does what workload.py does for Python.
#include "gpuflight.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cublas_v2.h>

constexpr int ROWS = 400, WIDTH = 1024, SIDE = 32, ROUNDS = 7;
static float *x, *y, host[ROWS * WIDTH];
static cublasHandle_t blas;

__global__ void scale(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

static void rows(bool fixed)
{
    if (fixed) {
        scale<<<ROWS, WIDTH>>>(x);
        return;
    }
    for (int row = 0; row < ROWS; row++)
        scale<<<1, WIDTH>>>(x + row * WIDTH); // fault: rows
}

static void downloads(bool fixed)
{
    size_t bytes = WIDTH * sizeof *x;
    if (fixed) {
        cudaMemcpy(host, x, ROWS * bytes, cudaMemcpyDefault);
        return;
    }
    for (int at = 0; at < ROWS * WIDTH; at += WIDTH)
        cudaMemcpy(host + at, x + at, bytes, cudaMemcpyDefault); // fault: downloads
}

static void multiply(int first, int count)
{
    float one = 1, zero = 0, *a = x + first * WIDTH;
    cublasSgemmStridedBatched(blas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, a, SIDE,
                              WIDTH, a, SIDE, WIDTH, &zero, y + first * WIDTH, SIDE, WIDTH, count);
}

static void products(bool fixed)
{
    if (fixed)
        return multiply(0, ROWS);
    for (int i = 0; i < ROWS; i++)
        multiply(i, 1); // fault: products
}

static long nanoseconds(const char *name, void (*step)(bool), bool fixed)
{
    auto start = std::chrono::steady_clock::now();
    gpuflight_begin(fixed ? "fixed" : name);
    step(fixed);
    gpuflight_end();
    cudaDeviceSynchronize();
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

static void workload(const char *name, void (*step)(bool))
{
    long saved[1 + ROUNDS];
    for (long &round : saved)
        round = nanoseconds(name, step, false) - nanoseconds(name, step, true);
    std::sort(saved + 1, saved + 1 + ROUNDS);
    printf("saved %s %s %ld\n", name, name, saved[1 + ROUNDS / 2]);
}

int main()
{
    cudaMalloc(&x, sizeof host);
    cudaMalloc(&y, sizeof host);
    cublasCreate(&blas);
    workload("rows", rows);
    workload("downloads", downloads);
    workload("products", products);
    return cudaDeviceSynchronize() != cudaSuccess;
}
