// Forty time steps of diffusion, with a look at one cell on every tenth.
#include <cstdio>

constexpr int CELLS = 1024;

__global__ void diffuse(const float *from, float *to)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = (from[(i + CELLS - 1) % CELLS] + from[i] + from[(i + 1) % CELLS]) / 3;
}

__global__ void heat(float *cells)
{
    cells[0] = 1;
}

int main()
{
    float *now, *next, cell = 0;
    cudaMalloc(&now, CELLS * sizeof(float));
    cudaMalloc(&next, CELLS * sizeof(float));
    cudaMemset(now, 0, CELLS * sizeof(float));
    heat<<<1, 1>>>(now);
    for (int t = 0; t < 40; t++) {
        diffuse<<<CELLS / 256, 256>>>(now, next);
        heat<<<1, 1>>>(next);
        // One line more.
        float *old = now;
        now = next;
        next = old;
        if (t % 10 == 4)
            cudaMemcpy(&cell, now + 1, sizeof cell, cudaMemcpyDeviceToHost);
    }
    cudaMemcpy(&cell, now + 2, sizeof cell, cudaMemcpyDeviceToHost);
    printf("%f\n", cell);
    cudaFree(now);
    cudaFree(next);
    return cudaGetLastError() != cudaSuccess;
}
