/* Turns the shim's parts of stacks into the model's nodes, and picks the line that stands for each.
 */
#include "resolve/resolver.h"

struct python_function {
    const char *file, *name, *qualified_name, *import_path;
    enum origin origin;
};

struct python_line {
    const struct python_function *function; /* or NULL */
    uint32_t number;
};

/* What one EVENT_DEFINE_STACK says. Its text or its frames follow it. */
struct part {
    enum stack_part kind;
    uint32_t depth;
    struct python_line line;  /* the call up to here that says most to the user */
    const struct stack *node; /* of native frames: the one outside them */
    union {
        struct code_module module;
        struct python_function function;
        struct python_loop loop;
        struct {
            const struct native_frame *frames, *caller; /* the innermost outside CUDA, or NULL */
            const char *thread_name;
            uint32_t count, flags;
        } native;
    };
};

/* NULL for a new site once there are `most`. */
static const struct site *keep_site(struct resolver *resolver, struct site site, size_t most)
{
    struct places *places = &resolver->report->places;
    const struct site *known = site_find(places, &site);
    if (known || places->site_numbers.count >= most)
        return known;
    if (site.file) {
        struct quoted_line line = lookups_line(resolver->lookups, site.file, site.line);
        const char *text = line.text ? line.text + strspn(line.text, " \t") : "";
        site.source = *text ? text : NULL;
        site.allows = line.allows;
    }
    return site_intern(places, &site);
}

static const struct stack *push(struct resolver *resolver, const struct stack *parent,
                                struct site site, struct frame frame)
{
    struct places *places = &resolver->report->places;
    /* Half of the room for sites is left to the lines that stand for stacks. */
    frame.site = keep_site(resolver, site, MAX_SITES / 2);
    if (!frame.site)
        return stack_cut(places, parent);
    lookups_foresee(resolver->lookups, &frame);
    const struct frame *kept = frame_intern(places, &frame);
    resolver->running |= 1U << kept->known.framework;
    return stack_push(places, parent, kept);
}

static struct site python_site(struct python_line line)
{
    return (struct site){SITE_SOURCE, line.function->file, line.number,
                         .function = line.function->name};
}

static const struct stack *push_python(struct resolver *resolver, const struct stack *parent,
                                       struct python_line line, struct frame frame)
{
    frame.python = true;
    frame.origin = line.function->origin;
    frame.function = line.function->qualified_name;
    frame.import_path = line.function->import_path;
    return push(resolver, parent, python_site(line), frame);
}

/* The user's function, after the loops that its call is in. */
static const struct stack *push_users_call(struct resolver *resolver, const struct stack *stack,
                                           const struct native_function *call)
{
    const struct site *site = &call->site;
    uint32_t arm = 0;
    AUTO_FREE struct loop_line *loops =
        site->file ? lookups_loops(resolver->lookups, site->file, site->line, &arm) : NULL;
    struct frame frame = {FRAME_LOOP, ORIGIN_USER, .function = call->name, .traits = LOOP_GUESSED};
    struct site whole = {SITE_ADDRESS, .function = call->name, .module = call->module->path};
    if (!loops)
        stack = push(resolver, stack, whole, frame);
    for (const struct loop_line *loop = loops; loop && loop->line; loop++) {
        frame.traits = loop->traits;
        frame.ordinal = loop > loops && loop[-1].line == loop->line ? frame.ordinal + 1 : 0;
        stack =
            push(resolver, stack,
                 (struct site){SITE_SOURCE, site->file, loop->line, .function = call->name}, frame);
    }
    return push(resolver, stack, *site,
                (struct frame){FRAME_CALL, ORIGIN_USER, .function = call->name, .ordinal = arm});
}

static const struct part *find(const struct definitions *definitions, uint32_t id,
                               enum stack_part kind)
{
    const struct part *part = definition_of(definitions, id)->part;
    return part && part->kind == kind ? part : NULL;
}

static bool read_parent(const struct definitions *definitions, struct part *part, uint32_t id)
{
    const struct part *parent = definition_of(definitions, id)->part;
    if (!parent)
        return id == ID_NONE;
    part->line = parent->line;
    part->node = parent->node;
    part->depth = parent->depth + 1;
    return parent->kind >= PART_CALL && parent->kind != PART_NATIVE &&
           part->depth < 4 * MAX_PYTHON_FRAMES;
}

/* Gives the end of its text, or NULL. */
static const char *read_function(struct resolver *resolver, struct python_function *function,
                                 const char *text, const char *end)
{
    const char **fields[] = {&function->file, &function->name, &function->qualified_name};
    for (size_t i = 0; i < COUNT_OF(fields); i++, text++) {
        *fields[i] = text;
        if (!(text = memchr(text, '\0', (size_t)(end - text))))
            return NULL;
    }
    function->origin =
        lookups_python_file(resolver->lookups, function->file, &function->import_path);
    return text;
}

static int remoteness(const struct python_function *function)
{
    return function->origin < ORIGIN_LIBRARY ? function->origin : ORIGIN_LIBRARY;
}

/* What the loop's code says, with what it was seen to go over. */
static unsigned traits_of(unsigned traits, unsigned sources)
{
    bool counts = sources == SOURCE_RANGE && traits & LOOP_ONLY_COUNTS && !(traits & LOOP_CARRIES);
    return (traits & ~LOOP_ONLY_COUNTS) | (counts ? LOOP_IGNORES_ITS_ITEM : 0) |
           (sources & SOURCE_LOADER ? LOOP_FROM_LOADER : 0) |
           (sources & SOURCE_PARAMETERS ? LOOP_OVER_PARAMETERS : 0) |
           (sources & SOURCE_MODULES ? LOOP_OVER_MODULES : 0);
}

static bool read_python(struct resolver *resolver, const struct definitions *definitions,
                        struct part *part, const struct python_event *event)
{
    const struct part *function = find(definitions, event->function, PART_FUNCTION);
    if (!function || !read_parent(definitions, part, event->parent))
        return false;
    struct python_line line = {&function->function, event->line};
    struct frame frame = {FRAME_CALL, .ordinal = event->ordinal};
    if (part->kind == PART_LOOP) {
        const struct part *code = find(definitions, event->loop_code, PART_LOOP_CODE);
        frame.kind = FRAME_LOOP;
        frame.traits = traits_of(code ? code->loop.traits : 0, event->sources);
        frame.effects = code && *code->loop.effects ? code->loop.effects : NULL;
    } else if (!part->line.function ||
               remoteness(line.function) <= remoteness(part->line.function)) {
        part->line = line;
    }
    part->node = push_python(resolver, part->node, line, frame);
    return true;
}

static enum caller read_native(const struct definitions *definitions, struct part *part,
                               const struct native_event *event)
{
    const struct native_call *calls = (const struct native_call *)(event + 1);
    struct native_frame *frames = (struct native_frame *)(part + 1), *end = frames,
                        *caller = frames;
    _Static_assert(sizeof *frames <= sizeof *calls, "the frames fit in the room of the calls");
    for (size_t i = 0; i < (event->head.bytes - sizeof *event) / sizeof *calls; i++) {
        const struct part *module = find(definitions, calls[i].module, PART_MODULE);
        if (module)
            *end++ = (struct native_frame){&module->module, calls[i].address};
    }
    while (caller < end && caller->module->kind == MODULE_CUDA)
        caller++;
    part->native.frames = frames;
    part->native.caller = caller < end ? caller : NULL;
    part->native.count = end - frames;
    part->native.flags = event->flags;
    part->native.thread_name = memcpy(end, event->thread_name, sizeof event->thread_name);
    if (caller == end || caller->module->kind == MODULE_USERS)
        return CALLER_USERS;
    return module_is_nvidias(caller->module->path) ? CALLER_NVIDIAS : CALLER_INSTALLED;
}

static void note_unread_python(struct report *report, const char *version)
{
    static const char code[] = "python-unread";
    if (findings_find(&report->notes, code))
        return;
    report_add_finding(report, &report->notes, code,
                       "Python %.*s%s has no lines or loops here, only counts: gpuflight reads the "
                       "releases of CPython 3.10 to 3.15 and the free-threaded 3.13 and 3.14, but "
                       "no debug build",
                       (int)strcspn(version, " "), version,
                       strstr(version, "free-threading") ? " (free-threaded)" : "");
}

static bool read_part(struct resolver *resolver, const struct definitions *definitions,
                      struct definition *defined, const struct event_head *event, struct part *part)
{
    _Static_assert(sizeof(struct cut_event) == sizeof(struct part_event) &&
                       sizeof(struct loop_code_event) == sizeof(struct part_event),
                   "one check holds for all");
    const char *text = (const char *)event + sizeof(struct part_event);
    size_t bytes = event->bytes - sizeof(struct part_event);
    switch (part->kind) {
    case PART_MODULE:
        part->module = (struct code_module){memcpy(part + 1, text, bytes), module_kind_of(text)};
        return true;
    case PART_FUNCTION:
        text = memcpy(part + 1, text, bytes);
        return read_function(resolver, &part->function, text, text + bytes);
    case PART_LOOP_CODE:
        return python_loop_read((const struct loop_code_event *)event, &part->loop);
    case PART_UNREAD_PYTHON:
        note_unread_python(resolver->report, text);
        return true;
    case PART_NATIVE:
        if (event->bytes < sizeof(struct native_event))
            return false;
        defined->caller = read_native(definitions, part, (const struct native_event *)event);
        return read_parent(definitions, part, ((const struct native_event *)event)->parent);
    case PART_CUT:
        if (!read_parent(definitions, part, ((const struct cut_event *)event)->parent))
            return false;
        part->node = stack_cut(&resolver->report->places, part->node);
        return true;
    default:
        return event->bytes >= sizeof(struct python_event) &&
               read_python(resolver, definitions, part, (const struct python_event *)event);
    }
}

bool stacks_define(struct resolver *resolver, const struct definitions *definitions,
                   struct definition *defined, const struct event_head *event)
{
    enum stack_part kind = event->detail;
    if (kind >= STACK_PARTS || event->bytes < sizeof(struct part_event))
        return false;
    bool keeps_tail = kind == PART_MODULE || kind == PART_FUNCTION || kind == PART_NATIVE;
    struct part *part = must_calloc(1, sizeof *part + (keeps_tail ? event->bytes : 0));
    part->kind = kind;
    if (!read_part(resolver, definitions, defined, event, part)) {
        free(part);
        return false;
    }
    defined->part = part;
    defined->place.stack = kind == PART_NATIVE ? NULL : part->node;
    return true;
}

static void set_site(struct resolver *resolver, struct place *place, struct site site)
{
    resolver->report->lines_sampled |= site.kind == SITE_NOT_SAMPLED;
    place->site = keep_site(resolver, site, MAX_SITES);
    if (!place->site)
        report_limit_exceeded(resolver->report, "distinct call sites", MAX_SITES);
}

static void place_native(struct resolver *resolver, struct place *place, const struct part *part,
                         const char *kernel)
{
    size_t count;
    AUTO_FREE struct native_function *calls =
        call_site_functions(resolver, part->native.frames, part->native.count, kernel, &count);
    const struct site *users = call_site_choose(calls, count);
    const struct native_frame *caller = part->native.caller;
    struct site site = {.kind = SITE_NOT_SAMPLED},
                thread = {SITE_THREAD, .thread = part->native.thread_name};
    bool beside_python = part->native.flags & NATIVE_BESIDE_PYTHON;
    if (part->line.function && !(part->native.flags & NATIVE_ASKED_FOR))
        site = python_site(part->line);
    else if (users || beside_python)
        site = users ? *users : thread;
    else if (caller)
        site = (struct site){SITE_ADDRESS, .module = caller->module->path,
                             .offset = caller->return_address};
    set_site(resolver, place, site);

    const struct stack *stack = part->node;
    if (beside_python)
        stack =
            push(resolver, stack, thread, (struct frame){FRAME_THREAD, .origin = ORIGIN_LIBRARY});
    else if (part->native.flags & NATIVE_CUT)
        stack = stack_cut(&resolver->report->places, stack);
    for (size_t i = count; i-- > 0;) {
        if (calls[i].origin == ORIGIN_USER)
            stack = push_users_call(resolver, stack, &calls[i]);
        else if (!beside_python)
            stack = push(resolver, stack, calls[i].site,
                         (struct frame){FRAME_CALL, calls[i].origin, .function = calls[i].name});
    }
    place->stack = stack;
}

void stacks_place(struct resolver *resolver, struct definition *definition, const char *kernel)
{
    const struct part *part = definition->part;
    if (part && part->kind == PART_NATIVE)
        place_native(resolver, &definition->place, part, kernel);
    else if (part && part->kind != PART_CUT && part->line.function)
        set_site(resolver, &definition->place, python_site(part->line));
    else if (!part || part->kind >= PART_CALL)
        set_site(resolver, &definition->place, (struct site){.kind = SITE_NOT_SAMPLED});
}

const struct stack *stacks_glimpsed(struct resolver *resolver, const struct event_head *event)
{
    const char *at = (const char *)event + sizeof(struct glimpse_event);
    const char *end = (const char *)event + event->bytes;
    struct python_function function;
    struct python_line line = {&function, 0};
    const struct stack *stack = NULL;
    /* They must leave the room to the stacks of work, on which verdicts rest. */
    while (end - at > (long)sizeof line.number &&
           resolver->report->places.node_count < MAX_STACK_NODES / 4) {
        memcpy(&line.number, at, sizeof line.number);
        if (!(at = read_function(resolver, &function, at + sizeof line.number, end)))
            break;
        stack = push_python(resolver, stack, line, (struct frame){.kind = FRAME_CALL});
    }
    return stack;
}
