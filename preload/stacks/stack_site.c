/* Native call sites. Unwinding takes microseconds, so it is done once for each site. It also shows
 * where each return address sits on the stack, and later calls only compare those words. If the
 * innermost one is the same, at the same place, then so is the size of its frame, and the next
 * place holds a return address again: a match is the same stack. */
#include "loader/loader.h"
#include "loader/modules.h"
#include "stacks/stacks.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unwind.h>

enum {
    BUCKET_BITS = 10,
    /* A thread starts with this many unwinds, and earns one for so many calls. When they are spent,
     * as in a deep recursion that keeps changing, its sites are sampled. */
    MAX_UNWINDS_SAVED = 4096,
    CALLS_FOR_AN_UNWIND = 1024,
    MAX_CANDIDATES = 256
};

struct stack_word {
    const uintptr_t *place;
    uintptr_t value;
};

struct known_stack {
    struct known_stack *next_in_bucket;
    struct known_stack *follower; /* the site that came after this one last time */
    uintptr_t anchor;
    uint32_t id;
    uint32_t word_count;
    struct stack_word words[];
};

struct stack_cache {
    uintptr_t stack_low, stack_high;
    int64_t credit; /* in calls */
    uint32_t unloads;
    bool busy; /* a signal handler must not see it half changed */
    size_t used;
    struct known_stack *last;
    struct known_stack *buckets[1 << BUCKET_BITS];
    uintptr_t storage[];
};

struct unwound {
    uintptr_t addresses[MAX_STACK_FRAMES];
    struct stack_word words[MAX_STACK_FRAMES];
    uint32_t count;
    uintptr_t anchor, previous_top, stack_high;
    bool all_placed;
};

/* Where the frame between `low` and `top` keeps the address that it returns to. */
static const uintptr_t *find_return_address(uintptr_t low, uintptr_t top, uintptr_t address)
{
#if defined(__x86_64__)
    (void)low;
    const uintptr_t *place = (const uintptr_t *)top - 1;
    return *place == address ? place : NULL;
#else
    /* The frame record is at the bottom of a frame. The high bits may hold a signature. */
    for (const uintptr_t *place = (const uintptr_t *)low; (uintptr_t)place < top; place++) {
        if ((*place ^ address) << 16 == 0)
            return place;
    }
    return NULL;
#endif
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    struct unwound *stack = data;
    uintptr_t address = _Unwind_GetIP(context);
    uintptr_t top = _Unwind_GetCFA(context); /* of the frame that returns to `address` */
    uintptr_t low = stack->previous_top;
    stack->previous_top = top;
    /* These are the frames that only a miss has. */
    if (top <= stack->anchor && stack->count == 0)
        return _URC_NO_REASON;
    if (!address)
        return _URC_END_OF_STACK;

    const uintptr_t *place = low && low < top && top > stack->anchor && top <= stack->stack_high
                                 ? find_return_address(low, top, address)
                                 : NULL;
    stack->all_placed = stack->all_placed && place;
    stack->words[stack->count] = (struct stack_word){place, place ? *place : 0};
    stack->addresses[stack->count++] = address;
    return stack->count < MAX_STACK_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The CLI reads the file, from another folder and perhaps after this process has ended. */
static uint32_t define_module(struct recorder *recorder, const struct module *module)
{
    struct key loaded =
        key_extend((struct key){module->base, 0}, module->path, strlen(module->path));
    uint32_t id = (uint32_t)idmap_get(&recorder->definitions, loaded);
    if (id)
        return id;
    char *real = realpath(*module->path ? module->path : "/proc/self/exe", NULL);
    const char *path = real ? real : module->path;
    struct module_event event = {.head = recorder_head(EVENT_DEFINE_STACK, PART_MODULE)};
    id = recorder_define(recorder, &event, sizeof event, path, strnlen(path, PATH_MAX));
    free(real);
    idmap_put(&recorder->definitions, loaded, id);
    return id;
}

static uint32_t define_stack(struct recorder *recorder, const struct unwound *stack)
{
    struct stack_frame frames[MAX_STACK_FRAMES];
    size_t count = 0;
    for (uint32_t i = 0; i < stack->count; i++) {
        struct module module;
        const void *call = (const void *)(stack->addresses[i] - 1);
        if (!modules_shim_holds(call) && modules_at_address(call, &module))
            frames[count++] = (struct stack_frame){stack->addresses[i] - module.base,
                                                   .module = define_module(recorder, &module)};
    }
    struct stack_event event = {.head = recorder_head(EVENT_DEFINE_STACK, PART_FRAMES),
                                .interpreted = this_thread.python == PYTHON_PRESENT};
    prctl(PR_GET_NAME, event.thread_name);
    return recorder_define(recorder, &event, sizeof event, frames, count * sizeof *frames);
}

static void forget_all(struct stack_cache *cache)
{
    memset(cache->buckets, 0, sizeof cache->buckets);
    cache->last = NULL;
    cache->used = 0;
}

static struct known_stack *remember(struct stack_cache *cache, struct known_stack **bucket,
                                    const struct unwound *stack, uint32_t id)
{
    size_t bytes = sizeof(struct known_stack) + stack->count * sizeof(struct stack_word);
    if (sizeof *cache + cache->used + bytes > THREAD_CACHE_BYTES)
        forget_all(cache);
    struct known_stack *known = (struct known_stack *)((char *)cache->storage + cache->used);
    cache->used += bytes;
    *known = (struct known_stack){*bucket, NULL, stack->anchor, id, stack->count};
    memcpy(known->words, stack->words, stack->count * sizeof(struct stack_word));
    return *bucket = known;
}

static ALWAYS_INLINE bool matches(const struct known_stack *known, uintptr_t anchor)
{
    if (known->anchor != anchor)
        return false;
    for (uint32_t i = 0; i < known->word_count; i++) {
        if (*known->words[i].place != known->words[i].value)
            return false;
    }
    return true;
}

static __attribute__((noinline)) uint32_t unwind(struct recorder *recorder,
                                                 struct stack_cache *cache,
                                                 struct known_stack **bucket, uintptr_t anchor)
{
    if (cache->credit > (int64_t)MAX_UNWINDS_SAVED * CALLS_FOR_AN_UNWIND)
        cache->credit = (int64_t)MAX_UNWINDS_SAVED * CALLS_FOR_AN_UNWIND;
    if (cache->credit < CALLS_FOR_AN_UNWIND)
        return ID_NOT_SAMPLED;
    cache->credit -= CALLS_FOR_AN_UNWIND;

    /* A coroutine's stack has no known bounds, and can be freed: it is never read again. */
    bool on_own_stack = anchor >= cache->stack_low && anchor < cache->stack_high;
    struct unwound stack = {
        .anchor = anchor, .stack_high = on_own_stack ? cache->stack_high : 0, .all_placed = true};
    _Unwind_Backtrace(add_frame, &stack);
    uint32_t id = define_stack(recorder, &stack);
    if (stack.all_placed && stack.count)
        cache->last = remember(cache, bucket, &stack, id);
    return id;
}

static __attribute__((noinline)) struct stack_cache *new_cache(void)
{
    struct stack_cache *cache = recorder_new_thread_cache();
    if (!cache)
        return NULL;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low;
        size_t size;
        if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
            cache->stack_low = (uintptr_t)low;
            cache->stack_high = (uintptr_t)low + size;
        }
        pthread_attr_destroy(&attributes);
    }
    cache->credit = (int64_t)MAX_UNWINDS_SAVED * CALLS_FOR_AN_UNWIND;
    return this_thread.stack_cache = cache;
}

static ALWAYS_INLINE struct known_stack *recognise(struct stack_cache *cache,
                                                   struct known_stack *candidate, uintptr_t anchor)
{
    struct known_stack *last = cache->last;
    if (last && last->follower && matches(last->follower, anchor))
        return last->follower;
    for (int tries = 0; candidate && tries < MAX_CANDIDATES; tries++) {
        if (matches(candidate, anchor)) {
            if (last)
                last->follower = candidate;
            return candidate;
        }
        candidate = candidate->next_in_bucket;
    }
    return NULL;
}

__attribute__((noinline)) uint32_t stack_site(struct recorder *recorder, const void *hint)
{
    struct stack_cache *cache = this_thread.stack_cache;
    if ((UNLIKELY(!cache) && !(cache = new_cache())) || cache->busy)
        return ID_NOT_SAMPLED;
    cache->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t unloads = atomic_load_explicit(&loader_unloads, memory_order_relaxed);
    if (UNLIKELY(cache->unloads != unloads)) {
        forget_all(cache);
        cache->unloads = unloads;
    }
    cache->credit++;

    uintptr_t anchor = (uintptr_t)__builtin_frame_address(0);
    struct known_stack **bucket =
        &cache->buckets[(anchor + (uintptr_t)hint) * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
    struct known_stack *known = recognise(cache, *bucket, anchor);
    if (known)
        cache->last = known;
    uint32_t id = known ? known->id : unwind(recorder, cache, bucket, anchor);
    atomic_signal_fence(memory_order_seq_cst);
    cache->busy = false;
    return id;
}
