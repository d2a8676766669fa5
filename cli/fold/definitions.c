#include "fold/definitions.h"

#include "fold/stacks.h"

enum {
    MAX_DEVICES = 64
};

struct definition {
    unsigned kind; /* the event that made it, or 0 */
    union {
        const struct kernel *kernel;
        struct part *part;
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
        if (image->definitions[id].kind == EVENT_DEFINE_STACK)
            free(image->definitions[id].part);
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

bool definitions_add(struct image *image, const struct event_head *event)
{
    struct fold *fold = image->fold;
    uint32_t id;
    memcpy(&id, event + 1, sizeof id);
    struct definition *definition = add(image, id, event->kind);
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
    default:
        definition->part = stacks_read_part(image, event);
        return definition->part != NULL;
    }
}

const struct kernel *definitions_kernel(struct image *image, uint32_t id)
{
    static struct kernel_name unknown_name = {"(unknown)", "(unknown)", .name = "(unknown)"};
    static const struct kernel unknown = {.is.name = &unknown_name};
    const struct definition *definition = find(image, id, EVENT_DEFINE_KERNEL);
    return definition && definition->kernel ? definition->kernel : &unknown;
}

struct part *definitions_part(const struct image *image, uint32_t id)
{
    const struct definition *definition = find(image, id, EVENT_DEFINE_STACK);
    return definition ? definition->part : NULL;
}

struct place definitions_place(struct image *image, uint32_t id, const struct kernel *kernel)
{
    if (id == ID_NOT_SAMPLED)
        return (struct place){stacks_not_sampled(image->fold), NULL};
    return stacks_place(image->fold, definitions_part(image, id), kernel);
}

const struct stack *definitions_node(struct image *image, uint32_t id)
{
    return stacks_node(image->fold, definitions_part(image, id));
}

const struct operation *definitions_operation(struct image *image, struct operation_key key)
{
    const struct operation *operation = catalog_operation(&image->fold->catalog, key);
    if (!operation)
        fold_limit_exceeded(image->fold, "distinct pairs of operation and call site",
                            MAX_OPERATIONS);
    return operation;
}
