#include "mock_cupti.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static CUpti_CallbackFunc on_call;
static CUpti_BuffersCallbackRequestFunc get_buffer;
static CUpti_BuffersCallbackCompleteFunc give_buffer;
static CUpti_ActivityKernel9 records[256];
static size_t record_count;
static uint32_t correlation, graph, stream = 7;
static uint64_t busy_until;

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *timestamp = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return CUPTI_SUCCESS;
}

void mock_next_call(void)
{
    CUpti_CallbackData call = {.callbackSite = CUPTI_API_EXIT, .correlationId = ++correlation};
    graph = 0;
    if (on_call)
        on_call(NULL, CUPTI_CB_DOMAIN_DRIVER_API, 0, &call);
}

void mock_on_stream(uint32_t id)
{
    stream = id;
}

void mock_in_graph(void)
{
    graph = 1;
}

void mock_ran(const char *name, uint64_t after_ns, uint64_t duration_ns)
{
    if (!busy_until)
        cuptiGetTimestamp(&busy_until);
    records[record_count++] = (CUpti_ActivityKernel9){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                      .name = name,
                                                      .correlationId = correlation,
                                                      .graphId = graph,
                                                      .streamId = stream,
                                                      .start = busy_until + after_ns,
                                                      .end = busy_until + after_ns + duration_ns};
    busy_until += after_ns + duration_ns;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)userdata;
    if (getenv("MOCK_CUPTI_TAKEN"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = NULL;
    on_call = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    (void)enable, (void)subscriber, (void)domain;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    (void)result;
    *str = "CUPTI_ERROR_OF_THE_MOCK";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    get_buffer = funcBufferRequested;
    give_buffer = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    (void)kind;
    return getenv("MOCK_CUPTI_BROKEN") ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    uint8_t *buffer;
    size_t size, most_records;
    (void)flag;
    get_buffer(&buffer, &size, &most_records);
    memcpy(buffer, records, record_count * sizeof *records);
    give_buffer(NULL, 0, buffer, size, record_count * sizeof *records);
    record_count = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof *records : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + validBufferSizeBytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    *dropped = getenv("MOCK_CUPTI_DROPS") != NULL;
    return CUPTI_SUCCESS;
}
