/* Python call sites: the innermost frame that is the user's own. */
#include "protocol/environment.h"
#include "stacks/cpython.h"
#include "stacks/stacks.h"

enum {
    CACHE_BITS = 11,
    MAX_FILE_BYTES = 2048,
    MAX_NAME_BYTES = 256,
    MAX_FRAMES = 256
};

/* The best first. */
enum origin {
    ORIGIN_USER,
    ORIGIN_TYPED, /* python -c, stdin, exec(): the user's, unless a library generated it */
    ORIGIN_INSTALLED,
    ORIGIN_NONE
};

struct cached {
    const char *code;
    uint32_t identity;
    int32_t instruction;
    uint32_t value;
};

struct python_cache {
    const struct cpython *python;
    struct cached origins[1 << CACHE_BITS];
    struct cached sites[1 << CACHE_BITS];
};

static __attribute__((noinline)) enum origin classify(const struct cpython_layout *layout,
                                                      const char *code)
{
    static const char *const installed[] = {"/site-packages/", "/dist-packages/", "/lib/python3.",
                                            "/lib64/python3.", "/torchinductor_", "<frozen ",
                                            "<eval_with_key>"};
    char file[MAX_FILE_BYTES];
    cpython_text(layout, cpython_field(code, layout->code_file), file, sizeof file);
    for (size_t i = 0; i < COUNT_OF(installed); i++) {
        if (strstr(file, installed[i]))
            return ORIGIN_INSTALLED;
    }
    return file[0] == '<' ? ORIGIN_TYPED : ORIGIN_USER;
}

static __attribute__((noinline)) uint32_t define_line(struct recorder *recorder,
                                                      const struct cpython_layout *layout,
                                                      const char *code, int32_t instruction)
{
    char text[MAX_FILE_BYTES + MAX_NAME_BYTES];
    size_t file_length =
        cpython_text(layout, cpython_field(code, layout->code_file), text, MAX_FILE_BYTES);
    size_t name_length = cpython_text(layout, cpython_field(code, layout->code_name),
                                      text + file_length, MAX_NAME_BYTES);
    struct line_event event = {recorder_head(EVENT_DEFINE_STACK, PART_LINE),
                               .line = cpython_line(layout, code, instruction),
                               .file_length = (uint32_t)file_length};
    return recorder_define(recorder, &event, sizeof event, text, file_length + name_length);
}

/* The entry for a key, of two neighbours. On a miss it holds the key with a value of 0. */
static ALWAYS_INLINE struct cached *look_up(struct cached *table, struct cached key)
{
    uint64_t hash =
        ((uintptr_t)key.code + ((uint64_t)key.instruction << 40)) * 0x9e3779b97f4a7c15ULL;
    struct cached *pair = &table[hash >> (64 - CACHE_BITS) & ~(uint64_t)1];
    for (int i = 0; i < 2; i++) {
        if (LIKELY(pair[i].code == key.code && pair[i].identity == key.identity &&
                   pair[i].instruction == key.instruction))
            return &pair[i];
    }
    pair[1] = pair[0];
    pair[0] = key;
    return pair;
}

static ALWAYS_INLINE enum origin origin_of(struct python_cache *cache, const char *code)
{
    const struct cpython_layout *layout = cache->python->layout;
    struct cached *entry = look_up(
        cache->origins, (struct cached){code, .identity = cpython_identity(layout, code, false)});
    if (UNLIKELY(!entry->value))
        entry->value = classify(layout, code) + 1;
    return (enum origin)(entry->value - 1);
}

static uint32_t site_of(struct recorder *recorder, struct python_cache *cache, const char *frame)
{
    const struct cpython_layout *layout = cache->python->layout;
    const char *code = cpython_code(cache->python, frame);
    struct cached *entry =
        look_up(cache->sites, (struct cached){code, cpython_identity(layout, code, true),
                                              cpython_instruction(layout, frame, code), 0});
    if (UNLIKELY(!entry->value))
        entry->value = define_line(recorder, layout, code, entry->instruction);
    return entry->value;
}

static __attribute__((noinline)) struct python_cache *new_cache(void)
{
    const char *native = environment_get(environ, "GPUFLIGHT_NATIVE_LINES");
    const struct cpython *python = native && *native ? NULL : cpython_find();
    struct python_cache *cache = python ? recorder_new_thread_cache() : NULL;
    if (cache)
        cache->python = python;
    this_thread.python = cache ? PYTHON_PRESENT : PYTHON_ABSENT;
    return this_thread.python_cache = cache;
}

uint32_t python_site(struct recorder *recorder)
{
    _Static_assert(sizeof(struct python_cache) <= THREAD_CACHE_BYTES, "the cache fits");
    struct python_cache *cache = this_thread.python_cache;
    if (UNLIKELY(!cache) && !(cache = new_cache()))
        return ID_NONE;
    const struct cpython *python = cache->python;

    const char *best = NULL;
    enum origin best_origin = ORIGIN_NONE;
    const char *frame = cpython_innermost_frame(python);
    for (int depth = 0; frame && best_origin != ORIGIN_USER && depth < MAX_FRAMES; depth++) {
        const char *code = cpython_code(python, frame);
        enum origin origin = code ? origin_of(cache, code) : ORIGIN_NONE;
        if (origin < best_origin) {
            best = frame;
            best_origin = origin;
        }
        frame = cpython_field(frame, python->layout->frame_back);
    }
    return best ? site_of(recorder, cache, best) : ID_NONE;
}
