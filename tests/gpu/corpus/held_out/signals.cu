// CUDA C and cuFFT.
#include "../runner.cuh"

#include <cufft.h>

constexpr int CHANNELS = 96, SAMPLES = 1024, PARTICLES = 1 << 24;

static cufftComplex *waves;
static cufftHandle all_channels;
static float *levels, *positions, *speeds;
static int *pending;

__global__ void amplify(float *samples, float gain)
{
    samples[blockIdx.x * blockDim.x + threadIdx.x] *= gain;
}

__global__ void relax(float *samples, int *pending, int round)
{
    samples[blockIdx.x * blockDim.x + threadIdx.x] += 1;
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *pending = round < 74;
}

__global__ void kick(float *speeds, const float *positions)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    speeds[i] -= 0.01f * positions[i];
}

__global__ void drift(float *positions, const float *speeds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    positions[i] += 0.01f * speeds[i];
}

struct Channel {
    float *samples;

    void set_gain(float gain) const
    {
        amplify<<<SAMPLES / 256, 256>>>(samples, gain);
    }
};

// @fails(turns=96, avoid="torch|jax")
static void a_method_for_each_channel()
{
    for (int i = 0; i < CHANNELS; i++) {
        Channel channel{levels + i * SAMPLES};
        channel.set_gain(1.0f / (i + 1)); // <- change
    }
}

// @fails(turns=75, avoid="torch|jax")
static void poll_a_flag_until_done()
{
    int more, round = 0;
    do {
        relax<<<8, 128>>>(levels, pending, round++);                     // <- change
        cudaMemcpy(&more, pending, sizeof more, cudaMemcpyDeviceToHost); // <- change
    } while (more && round < 1000);
}

// @passes()
static void one_fft_plan_for_all_channels()
{
    OK(cufftExecC2C(all_channels, waves, waves, CUFFT_FORWARD));
    amplify<<<2 * CHANNELS * SAMPLES / 256, 256>>>(&waves->x, 1.0f / SAMPLES);
    OK(cufftExecC2C(all_channels, waves, waves, CUFFT_INVERSE));
}

// @passes()
static void particles_for_many_steps()
{
    for (int step = 0; step < 60; step++) {
        kick<<<PARTICLES / 256, 256>>>(speeds, positions);
        drift<<<PARTICLES / 256, 256>>>(positions, speeds);
    }
}

// @fails(turns=96, avoid="torch|jax")
static void clear_each_header_around_large_work()
{
    kick<<<PARTICLES / 256, 256>>>(speeds, positions);
    for (int i = 0; i < CHANNELS; i++)
        OK(cudaMemsetAsync(levels + i * SAMPLES, 0, 64)); // <- change
    drift<<<PARTICLES / 256, 256>>>(positions, speeds);
}

int main()
{
    waves = device_zeros<cufftComplex>(CHANNELS * SAMPLES);
    levels = device_zeros<float>(CHANNELS * SAMPLES);
    positions = device_zeros<float>(PARTICLES);
    speeds = device_zeros<float>(PARTICLES);
    pending = device_zeros<int>(1);
    OK(cufftPlan1d(&all_channels, SAMPLES, CUFFT_C2C, CHANNELS));

    RUN(a_method_for_each_channel);
    RUN(poll_a_flag_until_done);
    RUN(one_fft_plan_for_all_channels);
    RUN(particles_for_many_steps);
    RUN(clear_each_header_around_large_work);
}
