#include "resolve/resolver.h"

#include "protocol/call_events.h"
#include "resolve/names.h"
#include "util/text.h"

enum {
    MAX_DEVICES = 64,
    MAX_KERNELS = 1000000
};

void resolver_release(struct resolver *resolver)
{
    HASH_CLEAR(hh, resolver->names);
    HASH_CLEAR(hh, resolver->kernels);
    index_clear(&resolver->functions);
}

struct definitions resolver_begin_image(void)
{
    return (struct definitions){must_calloc(ID_FIRST, sizeof(struct definition)),
                                .count = ID_FIRST};
}

void resolver_end_image(struct definitions *definitions)
{
    for (uint32_t id = 0; id < definitions->count; id++)
        free(definitions->by_id[id].part);
    free(definitions->by_id);
}

static bool is_step_kernel(const char *glob, const struct kernel_name *kernel)
{
    AUTO_FREE char *function = names_function(kernel->full_name);
    return pattern_matches(glob, kernel->name) || pattern_matches(glob, function) ||
           pattern_matches(glob, kernel->full_name) || pattern_matches(glob, kernel->symbol);
}

static struct kernel_name *name_of(struct resolver *resolver, const char *symbol)
{
    struct report *report = resolver->report;
    struct kernel_name *name;
    HASH_FIND_STR(resolver->names, symbol, name);
    if (name)
        return name;
    AUTO_FREE char *full_name = names_demangle(symbol);
    AUTO_FREE char *short_name = names_shorten(full_name);
    name = report_alloc(report, 1, sizeof *name);
    name->symbol = report_strdup(report, symbol);
    name->full_name = report_strdup(report, full_name);
    name->name = report_strdup(report, short_name);
    name->known = frameworks_of_kernel(full_name, short_name, resolver->running);
    name->symbol_hash = symbol_hash(symbol);
    name->starts_step = report->cuts.step_kernel && is_step_kernel(report->cuts.step_kernel, name);
    HASH_ADD_KEYPTR(hh, resolver->names, name->symbol, strlen(symbol), name);
    return name;
}

static const struct kernel *read_kernel(struct resolver *resolver, const struct kernel_event *event)
{
    struct report *report = resolver->report;
    if (HASH_COUNT(resolver->kernels) >= MAX_KERNELS) {
        report_limit_exceeded(report, "distinct kernels", MAX_KERNELS);
        return NULL;
    }
    struct kernel_key key;
    memset(&key, 0, sizeof key);
    key.name = name_of(resolver, (const char *)(event + 1));
    key.name->launches_kernels |= event->head.detail == KERNEL_MAY_LAUNCH;
    key.shape = event->shape;
    if (report->pinned_sms)
        key.shape.sms = report->pinned_sms;

    struct kernel *kernel;
    HASH_FIND(hh, resolver->kernels, &key, sizeof key, kernel);
    if (!kernel) {
        kernel = report_alloc(report, 1, sizeof *kernel);
        memcpy(&kernel->is, &key, sizeof key);
        HASH_ADD(hh, resolver->kernels, is, sizeof key, kernel);
    }
    return kernel;
}

static void read_device(struct report *report, const struct device_event *event)
{
    const char *name = (const char *)(event + 1);
    for (size_t i = 0; i < report->device_count; i++) {
        if (report->devices[i].sms == event->sms && strcmp(report->devices[i].name, name) == 0)
            return;
    }
    if (report->device_count < MAX_DEVICES)
        *ARENA_APPEND(report->memory, report->devices, report->device_count) =
            (struct device){report_strdup(report, name), event->sms};
}

/* The definition of the id that follows the event's head. NULL if that is out of range or taken. */
static struct definition *take_id(struct definitions *definitions, const struct event_head *event,
                                  size_t least_bytes)
{
    uint32_t id = event->bytes < least_bytes ? ID_NONE : *(const uint32_t *)(event + 1);
    if (id < ID_FIRST || id >= MAX_IDS || definition_of(definitions, id)->taken)
        return NULL;
    if (id >= definitions->count) {
        uint32_t count = id + id / 2 + 16;
        definitions->by_id = must_realloc(definitions->by_id, count, sizeof(struct definition));
        memset(definitions->by_id + definitions->count, 0,
               (count - definitions->count) * sizeof(struct definition));
        definitions->count = count;
    }
    definitions->by_id[id].taken = true;
    return &definitions->by_id[id];
}

static inline void place(struct resolver *resolver, struct definitions *definitions, uint32_t id,
                         uint32_t kernel)
{
    struct definition *definition = definition_of(definitions, id);
    if (definition->place.site || !resolver->report->lines ||
        (!definition->part && id != ID_NOT_SAMPLED))
        return;
    const struct kernel *launched = definition_of(definitions, kernel)->kernel;
    stacks_place(resolver, definition, launched ? launched->is.name->full_name : NULL);
}

bool resolver_event(struct resolver *resolver, struct definitions *definitions,
                    const struct event_head *event)
{
    const struct work_event *work = (const struct work_event *)event;
    if (event_has_stack(event->kind) && event->bytes >= offsetof(struct work_event, renewed))
        place(resolver, definitions, work->stack, work->kernel);
    struct definition *defined;
    switch (event->kind) {
    case EVENT_KERNEL ... EVENT_POSITION:
        if (event->bytes >= sizeof *work)
            place(resolver, definitions, work->forward, ID_NONE);
        return true;
    case EVENT_FAILURE ... EVENT_TIMER:
        if (event->bytes >= sizeof *event + sizeof(struct call_place))
            place(resolver, definitions, ((const struct call_place *)(event + 1))->forward,
                  ID_NONE);
        return true;
    case EVENT_GLIMPSE:
        definitions->glimpsed = stacks_glimpsed(resolver, event);
        return true;
    case EVENT_DEFINE_DEVICE:
        if ((defined = take_id(definitions, event, sizeof(struct device_event))))
            read_device(resolver->report, (const struct device_event *)event);
        return defined;
    case EVENT_DEFINE_KERNEL:
        if ((defined = take_id(definitions, event, sizeof(struct kernel_event))))
            defined->kernel = read_kernel(resolver, (const struct kernel_event *)event);
        definitions->has_launching_kernel |= event->detail == KERNEL_MAY_LAUNCH;
        return defined;
    case EVENT_DEFINE_STACK:
        defined = take_id(definitions, event, sizeof *event + sizeof(uint32_t));
        return defined &&
               (!resolver->report->lines || stacks_define(resolver, definitions, defined, event));
    default:
        return true;
    }
}
