/* Takes NVTX's ranges as markers. Each library that uses NVTX calls InitializeInjectionNvtx2 once,
 * with tables of its own. A tool that was named before the shim gets every call too. */
#include "markers/markers.h"
#include "markers/nvtx_ranges.h"
#include "markers/nvtx_strings.h"
#include "markers/nvtx_tool.h"
#include "shim.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* clang-format off */
#define NVTX_SLOTS(SLOT)                                                                           \
    SLOT(CORE, RangePushA) SLOT(CORE, RangePushW) SLOT(CORE, RangePushEx) SLOT(CORE, RangePop)     \
    SLOT(CORE, RangeStartA) SLOT(CORE, RangeStartW) SLOT(CORE, RangeStartEx) SLOT(CORE, RangeEnd)  \
    SLOT(CORE2, DomainRangePushEx) SLOT(CORE2, DomainRangePop)                                     \
    SLOT(CORE2, DomainRangeStartEx) SLOT(CORE2, DomainRangeEnd)                                    \
    SLOT(CORE2, DomainRegisterStringA) SLOT(CORE2, DomainRegisterStringW)                          \
    SLOT(CORE2, DomainCreateA) SLOT(CORE2, DomainCreateW)
/* clang-format on */

#define AS_SLOT_ID(module, name) SLOT_##name,
enum slot_id {
    NVTX_SLOTS(AS_SLOT_ID) SLOT_COUNT
};

static _Atomic(NvtxFunctionPointer) other_tool[SLOT_COUNT];

#define OTHER_TOOL(name) ((nvtx##name##_impl_fntype)other_tool[SLOT_##name])
#define FORWARD(name, otherwise, ...)                                                              \
    (OTHER_TOOL(name) ? OTHER_TOOL(name)(__VA_ARGS__) : (otherwise))

static __attribute__((noinline)) void begin_wide(enum marker_kind kind, nvtxRangeId_t id,
                                                 nvtxDomainHandle_t domain, const wchar_t *name)
{
    struct narrow_text room;
    nvtx_begin(kind, id, domain, nvtx_narrow(name, &room));
}

static void begin_described(enum marker_kind kind, nvtxRangeId_t id, nvtxDomainHandle_t domain,
                            const nvtxEventAttributes_t *event)
{
    int type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        begin_wide(kind, id, domain, event->message.unicode);
    else if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        nvtx_begin(kind, id, domain, nvtx_recall(HANDLE_STRING, event->message.registered));
    else
        nvtx_begin(kind, id, domain, type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL);
}

static int on_RangePushA(const char *name)
{
    nvtx_begin(MARKER_NVTX_PUSH, 0, NULL, name);
    return FORWARD(RangePushA, DEPTH_NOT_TRACKED, name);
}

static int on_RangePushW(const wchar_t *name)
{
    begin_wide(MARKER_NVTX_PUSH, 0, NULL, name);
    return FORWARD(RangePushW, DEPTH_NOT_TRACKED, name);
}

static int on_RangePushEx(const nvtxEventAttributes_t *event)
{
    begin_described(MARKER_NVTX_PUSH, 0, NULL, event);
    return FORWARD(RangePushEx, DEPTH_NOT_TRACKED, event);
}

static int on_DomainRangePushEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    begin_described(MARKER_NVTX_PUSH, 0, domain, event);
    return FORWARD(DomainRangePushEx, DEPTH_NOT_TRACKED, domain, event);
}

static int on_RangePop(void)
{
    nvtx_pop(NULL);
    return FORWARD(RangePop, DEPTH_NOT_TRACKED, );
}

static int on_DomainRangePop(nvtxDomainHandle_t domain)
{
    nvtx_pop(domain);
    return FORWARD(DomainRangePop, DEPTH_NOT_TRACKED, domain);
}

static nvtxRangeId_t on_RangeStartA(const char *name)
{
    nvtxRangeId_t id = nvtx_range_id(FORWARD(RangeStartA, 0, name));
    nvtx_begin(MARKER_NVTX_RANGE, id, NULL, name);
    return id;
}

static nvtxRangeId_t on_RangeStartW(const wchar_t *name)
{
    nvtxRangeId_t id = nvtx_range_id(FORWARD(RangeStartW, 0, name));
    begin_wide(MARKER_NVTX_RANGE, id, NULL, name);
    return id;
}

static nvtxRangeId_t on_RangeStartEx(const nvtxEventAttributes_t *event)
{
    nvtxRangeId_t id = nvtx_range_id(FORWARD(RangeStartEx, 0, event));
    begin_described(MARKER_NVTX_RANGE, id, NULL, event);
    return id;
}

static nvtxRangeId_t on_DomainRangeStartEx(nvtxDomainHandle_t domain,
                                           const nvtxEventAttributes_t *event)
{
    nvtxRangeId_t id = nvtx_range_id(FORWARD(DomainRangeStartEx, 0, domain, event));
    begin_described(MARKER_NVTX_RANGE, id, domain, event);
    return id;
}

static void on_RangeEnd(nvtxRangeId_t id)
{
    markers_end(MARKER_NVTX_RANGE, id);
    FORWARD(RangeEnd, (void)0, id);
}

static void on_DomainRangeEnd(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    markers_end(MARKER_NVTX_RANGE, id);
    FORWARD(DomainRangeEnd, (void)0, domain, id);
}

static nvtxStringHandle_t on_DomainRegisterStringA(nvtxDomainHandle_t domain, const char *text)
{
    return nvtx_remember(HANDLE_STRING, FORWARD(DomainRegisterStringA, NULL, domain, text), text);
}

static nvtxStringHandle_t on_DomainRegisterStringW(nvtxDomainHandle_t domain, const wchar_t *text)
{
    struct narrow_text room;
    return nvtx_remember(HANDLE_STRING, FORWARD(DomainRegisterStringW, NULL, domain, text),
                         nvtx_narrow(text, &room));
}

static nvtxDomainHandle_t on_DomainCreateA(const char *name)
{
    return nvtx_remember(HANDLE_DOMAIN, FORWARD(DomainCreateA, NULL, name), name);
}

static nvtxDomainHandle_t on_DomainCreateW(const wchar_t *name)
{
    struct narrow_text room;
    return nvtx_remember(HANDLE_DOMAIN, FORWARD(DomainCreateW, NULL, name),
                         nvtx_narrow(name, &room));
}

static NvtxFunctionPointer *find_slot(const NvtxExportTableCallbacks *callbacks,
                                      NvtxCallbackModule module, unsigned index)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    return callbacks->GetModuleFunctionTable(module, &table, &size) && table && index < size
               ? table[index]
               : NULL;
}

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table)
{
    KEEP_ERRNO;
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    nvtx_check_preloaded();
#define AS_SLOT(module, name)                                                                      \
    {find_slot(callbacks, NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name),                   \
     (NvtxFunctionPointer)on_##name, NULL},
    struct {
        NvtxFunctionPointer *place, ours, before;
    } slots[SLOT_COUNT] = {NVTX_SLOTS(AS_SLOT)};

    for (int i = 0; i < SLOT_COUNT; i++)
        slots[i].before = slots[i].place ? *slots[i].place : NULL;
    NvtxInitializeInjectionNvtxFunc_t attach_other_tool =
        (NvtxInitializeInjectionNvtxFunc_t)nvtx_other_tool_entry("InitializeInjectionNvtx2");
    bool attached = attach_other_tool && attach_other_tool(get_export_table);
    for (int i = 0; i < SLOT_COUNT; i++) {
        if (!slots[i].place)
            continue;
        /* A slot that the other tool left alone holds NVTX's own stub, which would call back. */
        if (attached && *slots[i].place != slots[i].before)
            other_tool[i] = *slots[i].place;
        *slots[i].place = slots[i].ours;
    }
    return 1;
}
