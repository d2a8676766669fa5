/* The truth for the GPU suite: CUPTI's activity records, one a line, in $TRUTH_FOLDER/PID.tsv.
 * The driver loads it through CUDA_INJECTION64_PATH. It shares no code with gpuflight.
 *
 * Columns: kind, name or direction, count, bytes, graph id, graph node id, correlation id. A `call`
 * is a driver call that succeeded; its count is 0 if its first argument was null. */
#include <cupti.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_BYTES ((size_t)1 << 20)

static FILE *out;
static pid_t owner;

static void note(const char *kind, const char *text, unsigned long long count)
{
    fprintf(out, "%s\t%s\t%llu\t0\t0\t0\t0\n", kind, text, count);
}

#define WRITE_RECORD(kind, text, count, bytes, record)                                             \
    fprintf(out, "%s\t%s\t%llu\t%llu\t%u\t%llu\t%u\n", kind, text, (unsigned long long)(count),    \
            (unsigned long long)(bytes), (record)->graphId,                                        \
            (unsigned long long)(record)->graphNodeId, (record)->correlationId)

static void check(CUptiResult result, const char *what)
{
    if (result != CUPTI_SUCCESS)
        note("error", what, result);
}

static const char *direction(int copy_kind)
{
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "host-to-device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "device-to-host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "host-to-host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN:
        return "unknown";
    default:
        return "device-to-device";
    }
}

static void write_copy(const CUpti_Activity *record)
{
#if CUDA_VERSION >= 12080
    /* One record may stand for several copies of a batch. */
    const CUpti_ActivityMemcpy6 *copy = (const void *)record;
    uint64_t count = copy->copyCount ? copy->copyCount : 1;
#else
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    uint64_t count = 1;
#endif
    WRITE_RECORD("copy", direction(copy->copyKind), count, copy->bytes, copy);
    if (copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
        copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        WRITE_RECORD("pageable", "", count, copy->bytes, copy);
}

static void write_record(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityCdpKernel *child = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        WRITE_RECORD("kernel", kernel->name ? kernel->name : "?", 1, 0, kernel);
        break;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
        note("kernel", child->name ? child->name : "?", 1);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        write_copy(record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        WRITE_RECORD("copy", "device-to-device", 1, peer->bytes, peer);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        WRITE_RECORD("memset", "", 1, fill->bytes, fill);
        break;
    default:
        note("other", "", record->kind);
    }
}

static void note_dropped(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    if (cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS && dropped)
        note("error", "dropped records", dropped);
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        write_record(record);
    note_dropped(context, stream);
    free(buffer);
}

static const char *ask_name(void *handle)
{
    typedef CUresult name_function(const char **, void *);
    static const char *const symbols[] = {"cuFuncGetName", "cuKernelGetName"};
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    const char *name = NULL;
    for (int i = 0; i < 2; i++) {
        name_function *get_name = (name_function *)dlsym(driver, symbols[i]);
        if (get_name && get_name(&name, handle) == CUDA_SUCCESS)
            return name;
    }
    return NULL;
}

/* After an unload, CUPTI 13.0 can give a kernel the name of an earlier one; cuFFT provokes that. So
 * each launch's name is asked of the driver, with no cache, and written under its correlation id.
 */
static void write_name(const CUpti_CallbackData *call)
{
    void *const *parameters = call->functionParams;
    uint32_t correlation = call->correlationId;
    /* The Ex form has its configuration before the function. */
    const char *name = ask_name(parameters[strstr(call->functionName, "Ex") ? 1 : 0]);
    if (name)
        fprintf(out, "name\t%s\t0\t0\t0\t0\t%u\n", name, correlation);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whole families, so that truth.py alone says which of their calls count. */
static bool is_about_memory_or_builds(const char *name)
{
    static const char *const families[] = {"cuMem",        "cuArray",       "cuMipmappedArray",
                                           "cuModuleLoad", "cuLibraryLoad", "cuGraphInstantiate"};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (starts_with(name, families[i]))
            return true;
    }
    return false;
}

static void CUPTIAPI on_driver_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *data)
{
    (void)unused, (void)domain, (void)id;
    const CUpti_CallbackData *call = data;
    if (call->callbackSite != CUPTI_API_EXIT || !call->functionReturnValue ||
        *(CUresult *)call->functionReturnValue != CUDA_SUCCESS)
        return;
    if (starts_with(call->functionName, "cuLaunchKernel"))
        write_name(call);
    else if (strstr(call->functionName, "Unload"))
        note("unload", "", 1);
    else if (is_about_memory_or_builds(call->functionName))
        fprintf(out, "call\t%s\t%d\t0\t0\t0\t%u\n", call->functionName,
                *(void *const *)call->functionParams != NULL, call->correlationId);
}

static void watch_calls(void)
{
    CUpti_SubscriberHandle subscriber;
    check(cuptiSubscribe(&subscriber, on_driver_call, NULL), "subscribe");
    check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API), "callbacks");
}

/* The records that follow belong to the case `name`, or to none for "". The GPU must be idle. */
void truth_mark(const char *name)
{
    if (!out)
        return;
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flush");
    note("mark", name, 0);
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    truth_mark("");
    note_dropped(NULL, 0);
    note("end", "", 0);
}

int InitializeInjection(void)
{
    const char *folder = getenv("TRUTH_FOLDER");
    if (out || !folder)
        return 1;
    char path[PATH_MAX];
    owner = getpid();
    snprintf(path, sizeof path, "%s/%d.tsv", folder, (int)owner);
    out = fopen(path, "ae");
    if (!out) {
        perror(path);
        return 1;
    }
    /* Nothing stays buffered for a crash to lose, or for a fork child to write again. */
    setvbuf(out, NULL, _IOLBF, BUFSIZ);
#if CUDA_VERSION >= 12080
    if (getenv("TRUTH_DEVICE_GRAPHS"))
        check(cuptiActivityEnableDeviceGraph(1), "enable device graphs");
#endif
    watch_calls();
    check(cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "register");
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "enable kernels");
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY), "enable copies");
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2), "enable peer copies");
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET), "enable memsets");
    atexit(finish);
    return 1;
}
