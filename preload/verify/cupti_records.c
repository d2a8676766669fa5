/* libgpuflight-verify.so: hands CUPTI's record of each kernel that ran to the shim. */
#include "protocol/futex.h"
#include "verify/find_cupti.h"
#include "verify/plugin.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20
};

/* clang-format off */
#define CUPTI_FUNCTIONS(FUNCTION)                                                                  \
    FUNCTION(Subscribe) FUNCTION(EnableDomain) FUNCTION(GetTimestamp) FUNCTION(GetResultString)    \
    FUNCTION(ActivityRegisterCallbacks) FUNCTION(ActivityEnable) FUNCTION(ActivityFlushAll)        \
    FUNCTION(ActivityGetNextRecord) FUNCTION(ActivityGetNumDroppedRecords)
/* clang-format on */

#define AS_FIELD(name) __typeof__ (&cupti##name)(name);
static struct {
    CUPTI_FUNCTIONS(AS_FIELD)
} cupti;

static const struct verify_host *host;
static int64_t clock_offset;
static pid_t owner;

static void CUPTIAPI on_driver_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *data)
{
    (void)unused, (void)domain, (void)id;
    const CUpti_CallbackData *call = data;
    if (call->callbackSite == CUPTI_API_EXIT)
        host->call_returned(call->correlationId);
}

static void CUPTIAPI on_buffer_needed(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

/* The driver may run a graph's copy or memset node as a kernel of its own, such as memcpy32_post.
 */
static bool is_the_drivers_own(const CUpti_ActivityKernel9 *kernel)
{
    return kernel->graphId && kernel->name &&
           (fnmatch("memcpy[0-9]*", kernel->name, 0) == 0 ||
            fnmatch("memset[0-9]*", kernel->name, 0) == 0);
}

static void CUPTIAPI on_buffer_filled(CUcontext context, uint32_t stream, uint8_t *buffer,
                                      size_t size, size_t filled)
{
    (void)size;
    CUpti_Activity *record = NULL;
    while (cupti.ActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        /* Later versions of the record add fields at its end. */
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
        if (is_the_drivers_own(kernel))
            continue;
        bool timed = kernel->start && kernel->end >= kernel->start;
        host->kernel_ran(kernel->name ? kernel->name : "", kernel->correlationId, kernel->streamId,
                         timed ? kernel->start + clock_offset : 0,
                         timed ? kernel->end + clock_offset : 0);
    }
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        host->cannot_verify("CUPTI dropped records; verify a shorter run");
    free(buffer);
}

static void flush(void)
{
    if (getpid() == owner)
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static bool load(void *library)
{
#define AS_LOOKUP(name) &&(cupti.name = (__typeof__(cupti.name))dlsym(library, "cupti" #name))
    return library CUPTI_FUNCTIONS(AS_LOOKUP);
}

static CUptiResult start_recording(void)
{
    CUpti_SubscriberHandle subscriber;
    uint64_t now = 0;
    CUptiResult result = cupti.Subscribe(&subscriber, on_driver_call, NULL);
    if (result == CUPTI_SUCCESS)
        result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result == CUPTI_SUCCESS)
        result = cupti.GetTimestamp(&now);
    clock_offset = monotonic_ns() - (int64_t)now;
    if (result == CUPTI_SUCCESS)
        result = cupti.ActivityRegisterCallbacks(on_buffer_needed, on_buffer_filled);
    if (result == CUPTI_SUCCESS)
        result = cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    return result;
}

__attribute__((visibility("default"))) verify_entry gpuflight_verify_start;

void gpuflight_verify_start(const struct verify_host *shim)
{
    host = shim;
    if (!load(find_cupti())) {
        host->cannot_verify(
            "CUPTI was not found; install it, or set GPUFLIGHT_CUPTI to the path of "
            "libcupti.so");
        return;
    }
    CUptiResult result = start_recording();
    if (result == CUPTI_SUCCESS) {
        owner = getpid();
        atexit(flush);
    } else if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        host->cannot_verify("another tool has taken CUPTI; run without that profiler");
    } else {
        const char *name = "an unknown error";
        char cause[200];
        cupti.GetResultString(result, &name);
        snprintf(cause, sizeof cause, "CUPTI failed with %s; use the one that fits the driver",
                 name);
        host->cannot_verify(cause);
    }
}
