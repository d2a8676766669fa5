/* Devices (STANDIN_SMS lists their SM counts) and their primary contexts. */
#include "driver/driver.h"

#include <stdio.h>
#include <stdlib.h>

static struct CUctx_st {
    int sms;
} devices[16];
static int devices_present;
static THREAD_LOCAL int current;

__attribute__((constructor)) static void read_devices(void)
{
    const char *list = getenv("STANDIN_SMS");
    list = list ? list : "132";
    while (*list && devices_present < (int)COUNT_OF(devices)) {
        char *end;
        devices[devices_present++].sms = (int)strtol(list, &end, 10);
        list = *end ? end + 1 : end;
    }
}

int device_count(void)
{
    return devices_present;
}

int device_current(void)
{
    return current;
}

CUresult device_check(CUdevice device)
{
    return device >= 0 && device < devices_present ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult device_name(char *name, int size, CUdevice device)
{
    const char *chosen = getenv("STANDIN_NAME");
    snprintf(name, (size_t)size, "%s", chosen ? chosen : "Stand-in GPU");
    return device_check(device);
}

CUresult device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (device_check(device))
        return CUDA_ERROR_INVALID_DEVICE;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = devices[device].sms;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        *value = 2048;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        *value = 32;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult context_of(CUcontext *context, CUdevice device)
{
    if (device_check(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *context = &devices[device];
    return CUDA_SUCCESS;
}

CUresult context_set(CUcontext context)
{
    current = context ? (int)(context - devices) : 0;
    return CUDA_SUCCESS;
}
