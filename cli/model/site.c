#include "model/site.h"

#include "util/files.h"

#include <inttypes.h>

void places_release(struct places *places)
{
    index_clear(&places->site_numbers);
    index_clear(&places->frame_numbers);
    free(places->sites);
    free(places->frames);
    free(places->nodes);
    HASH_CLEAR(hh, places->stacks);
}

static struct index *site_key(struct places *places, const struct site *site)
{
    struct index *index = &places->site_numbers;
    index_key_text(index, site->file);
    index_key_text(index, site->file ? NULL : site->function);
    index_key_text(index, site->module);
    index_key_text(index, site->thread);
    index_key_number(index, (uint64_t)site->kind << 32 | site->line);
    index_key_number(index, site->offset);
    return index;
}

const struct site *site_find(struct places *places, const struct site *site)
{
    size_t number = index_find(site_key(places, site));
    return number == NOT_INDEXED ? NULL : places->sites[number];
}

const struct site *site_intern(struct places *places, const struct site *site)
{
    if (!site)
        return NULL;
    size_t known = places->site_numbers.count, number = index_add(site_key(places, site));
    const char *quoted = number < known ? places->sites[number]->source : NULL;
    /* Reports that are merged can be of different versions of one file. */
    if (quoted && site->source && strcmp(quoted, site->source) != 0) {
        index_key_text(site_key(places, site), site->source);
        number = index_add(&places->site_numbers);
    }
    if (number == known) {
        struct site *copy = arena_copy(places->memory, site, 1, sizeof *site);
        const char **texts[] = {&copy->file,   &copy->function, &copy->source,
                                &copy->module, &copy->thread,   &copy->allows};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = arena_strdup(places->memory, *texts[i]);
        *APPEND(places->sites, known) = copy;
    }
    return places->sites[number];
}

static struct known recognise(const struct frame *frame)
{
    struct known known = {.framework = frame->python ? FRAMEWORK_PYTHON : FRAMEWORK_NATIVE};
    const struct site *site = frame->site;
    if (site && frame->python && site->file && frame->function) {
        const char *dot = strrchr(frame->function, '.');
        frameworks_add(&known, OF_IMPORT,
                       frame->import_path ? frame->import_path : path_in_packages(site->file),
                       dot ? dot + 1 : frame->function);
    } else if (site && frame->origin == ORIGIN_LIBRARY) {
        frameworks_add(&known, OF_NATIVE_FILE, site->file, "");
        frameworks_add(&known, OF_NATIVE_FUNCTION, frame->function, "");
        frameworks_add(&known, OF_MODULE, site->module ? file_name(site->module) : NULL, "");
    }
    return known;
}

const struct frame *frame_intern(struct places *places, const struct frame *frame)
{
    if (!frame)
        return NULL;
    const struct site *site = site_intern(places, frame->site);
    struct index *index = &places->frame_numbers;
    index_key_number(index, (uintptr_t)site);
    index_key_number(index, (uint64_t)frame->ordinal << 32 | frame->traits << 8 | frame->kind << 4 |
                                frame->origin << 1 | frame->python);
    index_key_text(index, frame->function);
    size_t known = index->count, number = index_add(index);
    if (number == known) {
        struct frame *copy = arena_copy(places->memory, frame, 1, sizeof *frame);
        copy->site = site;
        copy->known = frame->known.framework ? frame->known : recognise(frame);
        copy->import_path = NULL;
        copy->effects = arena_strdup(places->memory, frame->effects);
        copy->function = arena_strdup(places->memory, frame->function);
        *APPEND(places->frames, known) = copy;
    }
    return places->frames[number];
}

const struct stack *stack_cut(struct places *places, const struct stack *parent)
{
    places->stacks_cut = true;
    if (parent && parent->frame->kind == FRAME_CUT)
        return parent;
    return stack_push(places, parent, frame_intern(places, &(struct frame){.kind = FRAME_CUT}));
}

const struct stack *stack_push(struct places *places, const struct stack *parent,
                               const struct frame *frame)
{
    const void *key[] = {parent, frame};
    _Static_assert(offsetof(struct stack, loop) == sizeof key, "the key is the first two fields");
    struct stack *stack;
    /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): it cannot follow a pointer's bytes */
    HASH_FIND(hh, places->stacks, key, sizeof key, stack);
    if (stack)
        return stack;

    uint32_t count = HASH_COUNT(places->stacks);
    if (count >= MAX_STACK_NODES && frame->kind != FRAME_CUT)
        return stack_cut(places, parent);
    stack = arena_alloc(places->memory, 1, sizeof *stack);
    *stack =
        (struct stack){parent, frame, .depth = parent ? parent->depth + 1 : 1, .number = count + 1};
    if (parent)
        stack->loop = parent->frame->kind == FRAME_LOOP ? parent : parent->loop;
    *APPEND(places->nodes, places->node_count) = stack;
    HASH_ADD(hh, places->stacks, parent, sizeof key, stack);
    return stack;
}

const struct stack **stack_nodes(const struct stack *stack)
{
    const struct stack **nodes = must_calloc((stack ? stack->depth : 0) + 1, sizeof *nodes);
    for (; stack; stack = stack->parent)
        nodes[stack->depth - 1] = stack;
    return nodes;
}

const struct stack *stack_users_call(const struct stack *stack)
{
    const struct stack *typed = NULL;
    for (; stack; stack = stack->parent) {
        const struct frame *frame = stack->frame;
        if (frame->kind == FRAME_CALL && frame->origin == ORIGIN_USER)
            return stack;
        if (!typed && frame->kind == FRAME_CALL && frame->origin == ORIGIN_TYPED)
            typed = stack;
    }
    return typed;
}

char *site_place(const struct site *site)
{
    if (!site)
        return NULL;
    if (site->file)
        return must_format("%s:%" PRIu32, file_name(site->file), site->line);
    if (site->function || site->module)
        return must_format("%s+0x%" PRIx64,
                           site->function ? site->function : file_name(site->module), site->offset);
    return site->thread ? must_format("thread %s", site->thread) : NULL;
}

const char *site_signature(const struct site *site)
{
    if (!site)
        return NULL;
    return site->source ? site->source + strspn(site->source, " \t") : site->function;
}
