#include "fold/stacks.h"

#include "protocol/stack_events.h"
#include "symbols/c_loops.h"
#include "symbols/origin.h"
#include "symbols/python_loops.h"

/* A node enters the model at its first use, which tells the kernel whose host stub it holds. */
struct part {
    enum stack_part kind;
    struct part *parent;
    const struct part *line; /* the PART_CALL up to here that says most to the user */
    struct place place;
    uint32_t depth;
    bool placed;
    union {
        struct code_module *module;
        unsigned loop_traits;
        struct {
            const char *file, *name, *qualified_name;
            enum origin origin;
        } function;
        struct {
            const struct part *function;
            uint32_t line, ordinal;
            unsigned traits;
        } python;
        struct {
            const struct native_frame *frames;
            const char *thread_name;
            uint32_t count, flags;
        } native;
    };
};

static const struct part *find(const struct image *image, uint32_t id, enum stack_part kind)
{
    const struct part *part = definitions_part(image, id);
    return part && part->kind == kind ? part : NULL;
}

static bool read_parent(const struct image *image, struct part *part, uint32_t id)
{
    enum {
        MAX_DEPTH = 4 * MAX_PYTHON_FRAMES
    };
    struct part *parent = part->parent = definitions_part(image, id);
    if (!parent)
        return id == ID_NONE;
    part->line = parent->line;
    part->depth = parent->depth + 1;
    return parent->kind >= PART_CALL && parent->kind != PART_NATIVE && part->depth < MAX_DEPTH;
}

static bool read_function(struct part *part, const char *text, size_t bytes)
{
    const char **fields[] = {&part->function.file, &part->function.name,
                             &part->function.qualified_name};
    text = memcpy(part + 1, text, bytes);
    const char *end = text + bytes;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *nul = memchr(text, '\0', (size_t)(end - text));
        if (!nul)
            return false;
        *fields[i] = text;
        text = nul + 1;
    }
    part->function.origin = origin_of_python(part->function.file);
    return true;
}

static bool read_loop_code(struct part *part, const struct loop_code_event *event, size_t bytes)
{
    const struct loop_step *steps = (const struct loop_step *)(event + 1);
    size_t step_bytes = event->step_count * sizeof *steps;
    if (step_bytes > bytes || event->first_of_turn > event->step_count)
        return false;
    part->loop_traits = python_loop_traits(
        &(struct python_loop_code){steps, event->step_count, event->first_of_turn,
                                   (const char *)steps + step_bytes, bytes - step_bytes});
    return true;
}

static int remoteness(const struct part *call)
{
    enum origin origin = call->python.function->function.origin;
    return origin == ORIGIN_USER ? 0 : origin == ORIGIN_TYPED ? 1 : 2;
}

static bool read_python(const struct image *image, struct part *part,
                        const struct python_event *event)
{
    part->python.function = find(image, event->function, PART_FUNCTION);
    if (!part->python.function || !read_parent(image, part, event->parent))
        return false;
    part->python.line = event->line;
    part->python.ordinal = event->ordinal;
    if (part->kind == PART_CALL) {
        if (!part->line || remoteness(part) <= remoteness(part->line))
            part->line = part;
        return true;
    }
    const struct part *code = find(image, event->loop_code, PART_LOOP_CODE);
    part->python.traits = (code ? code->loop_traits : 0) |
                          (event->sources & SOURCE_LOADER ? LOOP_FROM_LOADER : 0) |
                          (event->sources & SOURCE_PARAMETERS ? LOOP_OVER_PARAMETERS : 0);
    return true;
}

static bool read_native(const struct image *image, struct part *part,
                        const struct native_event *event, size_t bytes)
{
    const struct native_call *calls = (const struct native_call *)(event + 1);
    struct native_frame *frames = (struct native_frame *)(part + 1);
    _Static_assert(sizeof *frames <= sizeof *calls, "the frames fit in the room of the calls");
    for (size_t i = 0; i < bytes / sizeof *calls; i++) {
        const struct part *module = find(image, calls[i].module, PART_MODULE);
        if (module)
            frames[part->native.count++] = (struct native_frame){module->module, calls[i].address};
    }
    part->native.frames = frames;
    part->native.flags = event->flags;
    part->native.thread_name =
        memcpy(frames + part->native.count, event->thread_name, sizeof event->thread_name);
    return read_parent(image, part, event->parent);
}

static void note_unread_python(struct report *report, const char *version)
{
    static const char code[] = "python-unread";
    for (size_t i = 0; i < report->notes.count; i++) {
        if (strcmp(report->notes.items[i].code, code) == 0)
            return;
    }
    report_add_finding(report, &report->notes, code,
                       "Python %.*s%s has no lines or loops here, only counts: gpuflight reads the "
                       "releases of CPython 3.10 to 3.15 and the free-threaded 3.13 and 3.14, but "
                       "no debug build",
                       (int)strcspn(version, " "), version,
                       strstr(version, "free-threading") ? " (free-threaded)" : "");
}

struct part *stacks_read_part(struct image *image, const struct event_head *event)
{
    static const size_t head_bytes[STACK_PARTS] = {
        [PART_MODULE] = sizeof(struct part_event),
        [PART_FUNCTION] = sizeof(struct part_event),
        [PART_LOOP_CODE] = sizeof(struct loop_code_event),
        [PART_UNREAD_PYTHON] = sizeof(struct part_event),
        [PART_CALL] = sizeof(struct python_event),
        [PART_LOOP] = sizeof(struct python_event),
        [PART_NATIVE] = sizeof(struct native_event),
        [PART_CUT] = sizeof(struct cut_event),
    };
    if (event->detail >= STACK_PARTS || event->bytes < head_bytes[event->detail])
        return NULL;
    enum stack_part kind = event->detail;
    const char *tail = (const char *)event + head_bytes[kind];
    size_t bytes = event->bytes - head_bytes[kind];
    bool keeps_tail = kind == PART_FUNCTION || kind == PART_NATIVE;
    struct part *part = must_calloc(1, sizeof *part + (keeps_tail ? event->bytes : 0));
    part->kind = kind;

    bool makes_sense = true;
    if (kind == PART_MODULE)
        part->module = call_site_module(&image->fold->catalog.modules, tail);
    else if (kind == PART_FUNCTION)
        makes_sense = read_function(part, tail, bytes);
    else if (kind == PART_LOOP_CODE)
        makes_sense = read_loop_code(part, (const struct loop_code_event *)event, bytes);
    else if (kind == PART_UNREAD_PYTHON)
        note_unread_python(image->fold->report, tail);
    else if (kind == PART_NATIVE)
        makes_sense = read_native(image, part, (const struct native_event *)event, bytes);
    else if (kind == PART_CUT)
        makes_sense = read_parent(image, part, ((const struct cut_event *)event)->parent);
    else
        makes_sense = read_python(image, part, (const struct python_event *)event);
    if (makes_sense)
        return part;
    free(part);
    return NULL;
}

static const struct site *keep_site(struct fold *fold, const struct site *site)
{
    const struct site *kept = catalog_site(&fold->catalog, site);
    if (!kept)
        fold_limit_exceeded(fold, "distinct call sites", MAX_SITES);
    fold->report->lines_sampled |= site->kind == SITE_NOT_SAMPLED;
    return kept;
}

const struct site *stacks_not_sampled(struct fold *fold)
{
    return keep_site(fold, &(struct site){.kind = SITE_NOT_SAMPLED});
}

static const struct stack *push_cut(struct fold *fold, const struct stack *parent)
{
    struct places *places = &fold->report->places;
    places->stacks_cut = true;
    if (parent && parent->frame->kind == FRAME_CUT)
        return parent;
    return stack_push(places, parent, frame_intern(places, &(struct frame){.kind = FRAME_CUT}));
}

static const struct stack *push(struct fold *fold, const struct stack *parent, struct frame frame)
{
    struct places *places = &fold->report->places;
    /* Half of the room for sites is left to the lines that stand for stacks. */
    frame.site = places->site_numbers.count < MAX_SITES / 2
                     ? catalog_site(&fold->catalog, frame.site)
                     : site_find(places, frame.site);
    return frame.site ? stack_push(places, parent, frame_intern(places, &frame))
                      : push_cut(fold, parent);
}

static struct site python_site(const struct part *part)
{
    const struct part *function = part->python.function;
    return (struct site){SITE_SOURCE, function->function.file, part->python.line,
                         .function = function->function.name};
}

static const struct stack *push_python(struct fold *fold, const struct stack *parent,
                                       const struct part *part)
{
    const struct part *function = part->python.function;
    const struct site site = python_site(part);
    return push(fold, parent,
                (struct frame){part->kind == PART_LOOP ? FRAME_LOOP : FRAME_CALL,
                               function->function.origin, true, &site,
                               function->function.qualified_name, part->python.traits,
                               part->python.ordinal});
}

static const struct stack *push_native_loops(struct fold *fold, const struct stack *stack,
                                             const struct native_function *call)
{
    const struct site *site = &call->site;
    const struct c_loop *loops = NULL;
    size_t count = site->file
                       ? c_loops_around(&fold->catalog.source, site->file, site->line, &loops)
                       : SIZE_MAX;
    struct frame frame = {FRAME_LOOP, ORIGIN_USER, .function = call->name};
    if (count == SIZE_MAX) {
        frame.site = &(struct site){SITE_ADDRESS, .function = call->name, .module = call->module};
        frame.traits = LOOP_GUESSED;
        return push(fold, stack, frame);
    }
    for (size_t i = 0; i < count; i++) {
        frame.site = &(struct site){SITE_SOURCE, site->file, loops[i].line, .function = call->name};
        frame.traits = loops[i].traits;
        frame.ordinal = i > 0 && loops[i - 1].line == loops[i].line ? frame.ordinal + 1 : 0;
        stack = push(fold, stack, frame);
    }
    return stack;
}

static struct site thread_site(const struct part *part)
{
    return (struct site){SITE_THREAD, .thread = part->native.thread_name};
}

static const struct stack *push_native(struct fold *fold, const struct stack *stack,
                                       const struct part *part, const char *kernel)
{
    const struct site thread = thread_site(part);
    bool beside_python = part->native.flags & NATIVE_BESIDE_PYTHON;
    if (beside_python)
        stack = push(fold, stack, (struct frame){FRAME_THREAD, ORIGIN_LIBRARY, .site = &thread});
    else if (part->native.flags & NATIVE_CUT)
        stack = push_cut(fold, stack);

    size_t count;
    AUTO_FREE struct native_function *calls =
        call_site_functions(part->native.frames, part->native.count, kernel, &count);
    for (size_t i = 0; i < count; i++) {
        if (calls[i].origin == ORIGIN_USER)
            stack = push_native_loops(fold, stack, &calls[i]);
        else if (beside_python)
            continue;
        stack = push(fold, stack,
                     (struct frame){FRAME_CALL, calls[i].origin, .site = &calls[i].site,
                                    .function = calls[i].name});
    }
    return stack;
}

static const struct stack *enter(struct fold *fold, struct part *part, const char *kernel)
{
    if (!part || part->kind < PART_CALL)
        return NULL;
    if (part->place.stack)
        return part->place.stack;
    const struct stack *parent = enter(fold, part->parent, NULL);
    if (part->kind == PART_CUT)
        part->place.stack = push_cut(fold, parent);
    else if (part->kind == PART_NATIVE)
        part->place.stack = push_native(fold, parent, part, kernel);
    else
        part->place.stack = push_python(fold, parent, part);
    return part->place.stack;
}

const struct stack *stacks_node(struct fold *fold, struct part *part)
{
    return enter(fold, part, NULL);
}

static struct site choose_site(const struct part *part, const char *kernel)
{
    struct site site = {.kind = SITE_NOT_SAMPLED};
    if (part->kind == PART_NATIVE && (!part->line || part->native.flags & NATIVE_ASKED_FOR)) {
        if (!call_site_choose(part->native.frames, part->native.count, kernel, &site) &&
            part->native.flags & NATIVE_BESIDE_PYTHON)
            site = thread_site(part);
    } else if (part->kind != PART_CUT && part->line) {
        site = python_site(part->line);
    }
    return site;
}

struct place stacks_place(struct fold *fold, struct part *part, const struct kernel *kernel)
{
    if (!part || part->kind < PART_CALL)
        return (struct place){0};
    if (!part->placed) {
        const char *name = kernel ? kernel->is.name->full_name : NULL;
        /* The site comes first, so that its line is stored with the function that did the work. */
        const struct site site = choose_site(part, name);
        part->place.site = keep_site(fold, &site);
        enter(fold, part, name);
        part->placed = true;
    }
    return part->place;
}
