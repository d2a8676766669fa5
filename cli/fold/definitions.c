#include "fold/definitions.h"
#include "protocol/stack_events.h"

enum {
    MAX_DEVICES = 64,
    /* Beside the event_kinds. */
    DEFINED_MODULE = 256 + PART_MODULE,
    DEFINED_LINE,
    DEFINED_FRAMES
};

/* Kept until its first use, which tells the kernel whose host stub is to be passed over. */
struct native_stack {
    bool interpreted;
    char thread_name[sizeof((struct stack_event *)0)->thread_name + 1];
    size_t count;
    struct native_frame frames[];
};

struct definition {
    unsigned kind; /* the event that made it, or 0 */
    union {
        const struct kernel *kernel;
        struct code_module *module;
        const struct site *site; /* DEFINED_LINE, which a stack becomes at its first use */
        struct native_stack *stack;
    };
};

static struct definition *find(const struct image *image, uint32_t id, unsigned kind)
{
    return id < image->definition_count && image->definitions[id].kind == kind
               ? &image->definitions[id]
               : NULL;
}

/* NULL for an id that is out of range or taken. */
static struct definition *add(struct image *image, uint32_t id, unsigned kind)
{
    if (id < ID_FIRST || id >= MAX_IDS)
        return NULL;
    if (id >= image->definition_count) {
        uint32_t count = id + id / 2 + 16;
        image->definitions = must_realloc(image->definitions, count, sizeof *image->definitions);
        memset(image->definitions + image->definition_count, 0,
               (count - image->definition_count) * sizeof *image->definitions);
        image->definition_count = count;
    }
    if (image->definitions[id].kind)
        return NULL;
    image->definitions[id].kind = kind;
    return &image->definitions[id];
}

void definitions_release(struct image *image)
{
    for (uint32_t id = 0; id < image->definition_count; id++) {
        if (image->definitions[id].kind == DEFINED_FRAMES)
            free(image->definitions[id].stack);
    }
    free(image->definitions);
}

static void add_device(struct fold *fold, const struct device_event *event)
{
    const char *name = (const char *)(event + 1);
    for (size_t i = 0; i < fold->device_count; i++) {
        if (fold->devices[i].sms == event->sms && strcmp(fold->devices[i].name, name) == 0)
            return;
    }
    if (fold->device_count < MAX_DEVICES)
        *APPEND(fold->devices, fold->device_count) =
            (struct device){report_strdup(fold->report, name), event->sms};
}

static const struct site *keep_site(struct fold *fold, const struct site *site)
{
    const struct site *kept = catalog_site(&fold->catalog, site);
    if (!kept)
        fold_limit_exceeded(fold, "distinct call sites", MAX_OPERATIONS);
    fold->report->lines_sampled |= site->kind == SITE_NOT_SAMPLED;
    return kept;
}

static bool read_line(struct fold *fold, const struct line_event *event, const struct site **site)
{
    const char *text = (const char *)(event + 1);
    if (event->file_length > event->head.bytes - sizeof *event)
        return false;
    AUTO_FREE char *file = must_format("%.*s", (int)event->file_length, text);
    *site = keep_site(fold, &(struct site){SITE_SOURCE, file, event->line,
                                           .function = text + event->file_length});
    return true;
}

static struct native_stack *read_stack(const struct image *image, const struct stack_event *event)
{
    const struct stack_frame *frames = (const struct stack_frame *)(event + 1);
    size_t count = (event->head.bytes - sizeof *event) / sizeof *frames;
    struct native_stack *stack = must_calloc(1, sizeof *stack + count * sizeof *stack->frames);
    stack->interpreted = event->interpreted;
    memcpy(stack->thread_name, event->thread_name, sizeof event->thread_name);
    for (size_t i = 0; i < count; i++) {
        const struct definition *module = find(image, frames[i].module, DEFINED_MODULE);
        if (module)
            stack->frames[stack->count++] =
                (struct native_frame){module->module, frames[i].address};
    }
    return stack;
}

bool definitions_add(struct image *image, const struct event_head *event)
{
    struct fold *fold = image->fold;
    uint32_t id;
    memcpy(&id, event + 1, sizeof id);
    static const size_t part_bytes[] = {sizeof(struct module_event), sizeof(struct line_event),
                                        sizeof(struct stack_event)};
    bool is_part = event->kind == EVENT_DEFINE_STACK;
    if (is_part && (event->detail > PART_FRAMES || event->bytes < part_bytes[event->detail]))
        return false;
    struct definition *definition =
        add(image, id, is_part ? DEFINED_MODULE + event->detail : event->kind);
    if (!definition)
        return false;

    const struct kernel_event *kernel = (const struct kernel_event *)event;
    switch (definition->kind) {
    case EVENT_DEFINE_DEVICE:
        add_device(fold, (const struct device_event *)event);
        return true;
    case EVENT_DEFINE_KERNEL:
        definition->kernel =
            catalog_kernel(&fold->catalog, (const char *)(kernel + 1), kernel->shape);
        if (!definition->kernel)
            fold_limit_exceeded(fold, "distinct kernels", MAX_OPERATIONS);
        return true;
    case DEFINED_MODULE:
        definition->module = call_site_module(&fold->catalog.modules,
                                              (const char *)event + sizeof(struct module_event));
        return true;
    case DEFINED_LINE:
        return read_line(fold, (const struct line_event *)event, &definition->site);
    default:
        definition->stack = read_stack(image, (const struct stack_event *)event);
        return true;
    }
}

const struct kernel *definitions_kernel(struct image *image, uint32_t id)
{
    static struct kernel_name unknown_name = {"(unknown)", "(unknown)", .name = "(unknown)"};
    static const struct kernel unknown = {.is.name = &unknown_name};
    const struct definition *definition = find(image, id, EVENT_DEFINE_KERNEL);
    return definition && definition->kernel ? definition->kernel : &unknown;
}

static const struct site *resolve(struct fold *fold, const struct native_stack *stack,
                                  const struct kernel *kernel)
{
    struct site site;
    bool is_users = call_site_choose(stack->frames, stack->count,
                                     kernel ? kernel->is.name->full_name : NULL, &site);
    if (!is_users && stack->interpreted)
        site = (struct site){SITE_THREAD, .thread = stack->thread_name};
    return keep_site(fold, &site);
}

static const struct site *site_of(struct image *image, uint32_t id, const struct kernel *kernel)
{
    if (id == ID_NOT_SAMPLED)
        return keep_site(image->fold, &(struct site){.kind = SITE_NOT_SAMPLED});
    struct definition *definition = find(image, id, DEFINED_FRAMES);
    if (definition) {
        AUTO_FREE struct native_stack *stack = definition->stack;
        definition->kind = DEFINED_LINE;
        definition->site = resolve(image->fold, stack, kernel);
    }
    definition = find(image, id, DEFINED_LINE);
    return definition ? definition->site : NULL;
}

struct place definitions_place(struct image *image, uint32_t id, const struct kernel *kernel)
{
    return (struct place){site_of(image, id, kernel), NULL};
}

const struct operation *definitions_operation(struct image *image, struct operation_key key)
{
    const struct operation *operation = catalog_operation(&image->fold->catalog, key);
    if (!operation)
        fold_limit_exceeded(image->fold, "distinct pairs of operation and call site",
                            MAX_OPERATIONS);
    return operation;
}
