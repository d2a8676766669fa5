/* Python stacks. Every frame is looked at for each event, but only those that differ from the last
 * event's are looked up. */
#include "protocol/environment.h"
#include "stacks/nodes.h"
#include "stacks/stacks.h"
#include "stacks/turns.h"

struct python_cache {
    bool busy; /* a signal handler must not see it half changed */
    bool wants_native;
    uint32_t root;          /* a PART_CUT, when the stack is too deep */
    const char *root_frame; /* and then the outermost that was read */
    uint32_t named_frames;  /* so many of the trail's have their nodes */
    struct iterators iterators;
    const char *fresh[MAX_PYTHON_FRAMES]; /* innermost first */
    uint16_t index_hints[1024];           /* where in the trail a frame at some address was */
    struct trail trail;
    struct python_reader reader;
    struct memos memos;
};

/* The interpreter inserts a frame of its own where C calls Python. */
static ALWAYS_INLINE bool is_internal(const char *frame, size_t owner_offset)
{
    enum {
        FIRST_INTERNAL_OWNER = 3
    };
    return owner_offset && frame[owner_offset] >= FIRST_INTERNAL_OWNER;
}

static ALWAYS_INLINE const char *skip_internal(const struct cpython_layout *layout,
                                               const char *frame)
{
    while (frame && is_internal(frame, layout->frame_owner))
        frame = cpython_field(frame, layout->frame_back);
    return frame;
}

static ALWAYS_INLINE uint16_t *index_hint(struct python_cache *cache, const char *frame)
{
    return &cache->index_hints[(uintptr_t)frame / 32 % COUNT_OF(cache->index_hints)];
}

/* `known` has the address of a live frame. Goes outwards from it, and returns the first that is not
 * as it was, or NULL. An address is used only once a live frame has led to it.
 *
 * A deep stack spends most of its time here. Apart from its caller, the loop fits the registers. */
static __attribute__((noinline)) const struct trail_frame *
first_changed(const struct cpython_layout *layout, const struct trail *trail,
              const struct trail_frame *known)
{
    const size_t code = layout->frame_code, position = layout->frame_position;
    const size_t back = layout->frame_back, owner = layout->frame_owner;
    for (const char *live = known->live;; live = (--known)->live) {
        if (UNLIKELY(cpython_field(live, code) != known->is.reference ||
                     cpython_int(live, position) != known->is.position ||
                     *known->is.stamp_place != known->is.stamp))
            return known;
        const char *caller = cpython_field(live, back);
        if (UNLIKELY(known == trail->frames))
            return skip_internal(layout, caller) ? known : NULL;
        while (caller != known[-1].live) {
            if (UNLIKELY(!caller || !is_internal(caller, owner)))
                return known;
            caller = cpython_field(caller, back);
        }
    }
}

/* The outermost `unchanged` frames are the trail's, and the others are in `fresh`. */
struct census {
    uint32_t unchanged, count; /* the count passes MAX_PYTHON_FRAMES when the stack does */
};

/* Only the trail's first `usable` frames may be taken over. */
static ALWAYS_INLINE struct census list_frames(struct python_cache *cache, const char *frame,
                                               uint32_t usable)
{
    const struct cpython_layout *layout = &cache->reader.python.layout;
    const struct trail *trail = &cache->trail;
    uint32_t fresh = 0;
    for (; (frame = skip_internal(layout, frame));
         frame = cpython_field(frame, layout->frame_back)) {
        uint32_t index = *index_hint(cache, frame);
        if (index < usable && trail->frames[index].live == frame) {
            const struct trail_frame *changed = first_changed(layout, trail, &trail->frames[index]);
            if (!changed)
                return (struct census){index + 1, index + 1 + fresh};
            usable = (uint32_t)(changed - trail->frames);
        }
        if (UNLIKELY(fresh == MAX_PYTHON_FRAMES))
            return (struct census){0, fresh + 1};
        cache->fresh[fresh++] = frame;
    }
    return (struct census){0, fresh};
}

static __attribute__((noinline)) struct census list_all_frames(struct python_cache *cache,
                                                               const char *frame)
{
    return list_frames(cache, frame, 0);
}

/* The frame is running the same code as before, at another instruction. */
static void note_move(struct trail *trail, uint32_t index, const struct frame_facts *now)
{
    const struct trail_frame *frame = &trail->frames[index];
    const struct python_loop *old = facts_loop(&frame->is), *new = facts_loop(now);
    trail->moved_from = frame->is.spot;
    trail->shared_loops = frame->loops_end;
    while (old && old != new) {
        if (new &&new->depth > old->depth) {
            new = new->outer;
        } else {
            trail->loop_left = old;
            trail->shared_loops--;
            old = old->outer;
        }
    }
}

static ALWAYS_INLINE bool set_frame(struct trail *trail, uint32_t index,
                                    const struct frame_facts *facts)
{
    struct trail_frame *frame = &trail->frames[index];
    const struct python_loop *loop = facts_loop(facts);
    uint32_t end = (index ? frame[-1].loops_end : 0) + (loop ? loop->depth : 0);
    if (end > MAX_TRAIL_LOOPS)
        return false;
    frame->is = *facts;
    frame->loops_end = end;
    frame->last_map = facts->flags & SPOT_MAPS ? index + 1 : index ? frame[-1].last_map : 0;
    for (; loop && end > trail->shared_loops; loop = loop->outer) {
        trail->loops[--end].is = loop;
        trail->loops[end].frame = index;
    }
    return true;
}

static ALWAYS_INLINE void fetch_memos(struct python_cache *cache, uint32_t index, uint32_t count)
{
    struct trail_frame *frames = cache->trail.frames;
    for (uint32_t path = index ? frames[index - 1].path : 0; index < count; index++) {
        path = memo_path(&cache->reader.python.layout, path, cache->fresh[count - 1 - index]);
        frames[index].path = path;
        memos_fetch(&cache->memos, path);
    }
    memos_fetch_ahead(&cache->memos);
}

/* Brings the trail up to date from `index` on. It is left short of `count` frames when some limit
 * is reached. */
static ALWAYS_INLINE void follow(struct python_cache *cache, uint32_t index, uint32_t count)
{
    const struct cpython_layout *layout = &cache->reader.python.layout;
    struct trail *trail = &cache->trail;
    uint32_t comparable = count < trail->frame_count ? count : trail->frame_count;
    trail->shared_frames = index;
    trail->shared_loops = index ? trail->frames[index - 1].loops_end : 0;
    trail->moved_from = NULL;
    trail->loop_left = NULL;
    fetch_memos(cache, index, count);
    for (; index < count; index++) {
        const char *live = cache->fresh[count - 1 - index];
        struct trail_frame *frame = &trail->frames[index];
        struct frame_memo *memo = memo_at(&cache->memos, frame->path);
        const struct frame_facts *now = &memo->facts;
        if (UNLIKELY(!memo_holds(layout, now, live)) && !memo_renew(&cache->reader, memo, live))
            break;
        if (index < comparable && now->code == frame->is.code) {
            trail->shared_frames++;
            trail->shared_loops = frame->loops_end;
            if (now->spot != frame->is.spot)
                note_move(trail, index, now);
        }
        if (index >= comparable || now->spot != frame->is.spot) {
            comparable = 0;
            cache->named_frames = index < cache->named_frames ? index : cache->named_frames;
        }
        if (UNLIKELY(!set_frame(trail, index, now))) {
            trail->shared_frames = trail->shared_loops = 0;
            trail->moved_from = NULL;
            break;
        }
        *index_hint(cache, live) = (uint16_t)index;
        frame->live = live;
    }
    trail->frame_count = index;
    trail->loop_count = index ? trail->frames[index - 1].loops_end : 0;
}

static ALWAYS_INLINE void watch_calls(const struct cpython *python, struct trail *trail)
{
    trail->other_call = UINT32_MAX;
    uint32_t count = trail->frame_count;
    for (uint32_t index = count; index-- > 0 && index + WATCHED_CALLS >= count;) {
        const struct trail_frame *frame = &trail->frames[index];
        struct watched_call *before = &trail->watched[index % COUNT_OF(trail->watched)];
        /* A frame that returns may be letting go of its variables. */
        bool readable = !(frame->is.flags & SPOT_LEAVES);
        struct watched_call now = {
            index, trail->events,
            readable ? witnesses_of_call(python, frame->is.steady_arguments, frame->live) : 0};
        if (index < trail->shared_frames && before->frame == index &&
            before->event + 1 == now.event && before->arguments != now.arguments &&
            before->arguments && now.arguments)
            trail->other_call = index;
        *before = now;
    }
    trail->events++;
}

static __attribute__((noinline)) uint32_t define_node(struct recorder *recorder, struct key key,
                                                      struct python_event event)
{
    KEEP_ERRNO;
    uint32_t id = nodes_define(recorder, &event, sizeof event, NULL, 0);
    if (id)
        idmap_put(&recorder->nodes, key, id);
    return id;
}

static ALWAYS_INLINE uint32_t loop_node(struct recorder *recorder, uint32_t parent,
                                        const struct trail_frame *frame,
                                        const struct trail_loop *loop)
{
    struct key key = {(uint64_t)loop->sources << 32 | parent, (uintptr_t)loop->is};
    uint32_t id = (uint32_t)idmap_get(&recorder->nodes, key);
    if (LIKELY(id))
        return id;
    return define_node(recorder, key,
                       (struct python_event){recorder_head(EVENT_DEFINE_STACK, PART_LOOP),
                                             .parent = parent, .function = frame->is.code->function,
                                             .line = loop->is->line, .ordinal = loop->is->ordinal,
                                             .loop_code = loop->is->definition,
                                             .sources = loop->sources});
}

static ALWAYS_INLINE uint32_t call_node(struct recorder *recorder, uint32_t parent,
                                        const struct trail_frame *frame)
{
    struct key key = {parent, (uintptr_t)frame->is.spot};
    uint32_t id = (uint32_t)idmap_get(&recorder->nodes, key);
    if (LIKELY(id))
        return id;
    return define_node(recorder, key,
                       (struct python_event){recorder_head(EVENT_DEFINE_STACK, PART_CALL),
                                             .parent = parent, .function = frame->is.code->function,
                                             .line = frame->is.spot->line,
                                             .ordinal = frame->is.spot->ordinal});
}

/* Another frame of the same stack may have taken the memo over. */
static ALWAYS_INLINE uint32_t remembered_node(struct recorder *recorder, struct python_cache *cache,
                                              uint32_t parent, const struct trail_frame *frame)
{
    struct frame_memo *memo = memo_at(&cache->memos, frame->path);
    if (UNLIKELY(memo->facts.spot != frame->is.spot))
        return call_node(recorder, parent, frame);
    if (UNLIKELY(!memo->node || memo->parent != parent)) {
        memo->parent = parent;
        memo->node = call_node(recorder, parent, frame);
    }
    return memo->node;
}

/* A loop that has just been entered may draw on something else than the last time. */
static ALWAYS_INLINE void find_sources(struct python_cache *cache, uint32_t first)
{
    struct trail *trail = &cache->trail;
    for (struct trail_loop *loop = &trail->loops[first]; loop < &trail->loops[trail->loop_count];
         loop++) {
        const char *callee =
            loop->frame + 1 < trail->frame_count ? trail->frames[loop->frame + 1].live : NULL;
        struct running_loop running = trail_running(trail, loop);
        unsigned sources =
            loop->is_gone ? 0 : iterators_sources(&cache->iterators, &running, callee);
        if (sources != loop->sources && loop->frame < cache->named_frames)
            cache->named_frames = loop->frame;
        loop->sources = sources;
    }
}

/* Gives nodes to the frames that have none, as far as there is room. Returns the innermost. */
static ALWAYS_INLINE uint32_t name_frames(struct recorder *recorder, struct python_cache *cache)
{
    struct trail *trail = &cache->trail;
    uint32_t index =
        cache->named_frames < trail->frame_count ? cache->named_frames : trail->frame_count;
    uint32_t parent = index ? trail->frames[index - 1].node : cache->root;
    for (uint32_t loop = index ? trail->frames[index - 1].loops_end : 0; index < trail->frame_count;
         index++) {
        struct trail_frame *frame = &trail->frames[index];
        uint32_t node = parent;
        for (; loop < frame->loops_end; loop++) {
            node = trail->loops[loop].node = loop_node(recorder, node, frame, &trail->loops[loop]);
            if (UNLIKELY(!node))
                break;
        }
        if (UNLIKELY(loop < frame->loops_end ||
                     !(frame->node = remembered_node(recorder, cache, node, frame))))
            break;
        parent = frame->node;
    }
    cache->named_frames = index;
    return parent;
}

static ALWAYS_INLINE uint32_t renewed_node(const struct python_cache *cache, struct renewal renewal)
{
    const struct trail *trail = &cache->trail;
    if (renewal.kind == RENEWED_NOTHING)
        return ID_NONE;
    if (renewal.kind == RENEWED_CALL)
        return renewal.index < cache->named_frames ? trail->frames[renewal.index].node : ID_NONE;
    const struct trail_loop *loop = &trail->loops[renewal.index];
    if (loop->frame >= cache->named_frames)
        return ID_NONE;
    return loop->node | (renewal.kind == RENEWED_TURN ? RENEWED_NEXT_TURN : 0);
}

/* Frames are matched from the outermost on, which means nothing once that is another. */
static __attribute__((noinline)) void set_root(struct recorder *recorder,
                                               struct python_cache *cache, const char *root_frame)
{
    cache->root = root_frame ? nodes_cut(recorder, ID_NONE) : ID_NONE;
    cache->root_frame = root_frame;
    cache->trail.frame_count = cache->named_frames = 0;
}

/* Adds the native frames beneath the innermost, if they are asked for or some are the user's. */
static ALWAYS_INLINE uint32_t add_native(struct recorder *recorder, struct python_cache *cache,
                                         const void *hint, uint32_t node)
{
    if (UNLIKELY(cache->wants_native))
        return native_stack(recorder, hint, node, NATIVE_ASKED_FOR);
    const struct trail_frame *frame = &cache->trail.frames[cache->trail.frame_count - 1];
    struct frame_memo *memo = memo_at(&cache->memos, frame->path);
    bool is_own = memo->facts.spot == frame->is.spot;
    if (LIKELY(is_own && memo->library_call == (uintptr_t)hint + 1))
        return node;
    enum callee callee = native_callee(recorder, frame->is.spot, hint);
    if (is_own && callee == CALLEE_INSTALLED)
        memo->library_call = (uintptr_t)hint + 1;
    return callee == CALLEE_USERS ? native_stack(recorder, hint, node, 0) : node;
}

static ALWAYS_INLINE struct position locate(struct recorder *recorder, struct python_cache *cache,
                                            const void *hint)
{
    const struct cpython *python = &cache->reader.python;
    struct trail *trail = &cache->trail;
    const char *innermost = cpython_innermost_frame(python);
    struct census census =
        list_frames(cache, innermost, cache->root_frame ? 0 : trail->frame_count);
    if (UNLIKELY(census.count > MAX_PYTHON_FRAMES && census.unchanged))
        census = list_all_frames(cache, innermost);
    uint32_t count = census.count;
    const char *root_frame = count > MAX_PYTHON_FRAMES ? cache->fresh[--count - 1] : NULL;
    if (UNLIKELY(root_frame != cache->root_frame))
        set_root(recorder, cache, root_frame);
    if (count == 0) {
        trail->frame_count = 0;
        return (struct position){
            native_stack(recorder, hint, ID_NONE, cache->wants_native ? 0 : NATIVE_BESIDE_PYTHON),
            ID_NONE};
    }

    follow(cache, census.unchanged, count);
    watch_calls(python, trail);
    struct renewal renewal = turns_find(trail, &cache->iterators);
    find_sources(cache, renewal.loops_kept);
    uint32_t node = name_frames(recorder, cache);
    if (UNLIKELY(cache->named_frames < count))
        node = nodes_cut(recorder, node ? node : nodes_cut(recorder, ID_NONE));
    else
        node = add_native(recorder, cache, hint, node);
    return (struct position){node, renewed_node(cache, renewal)};
}

static void tell_unread_version(struct recorder *recorder)
{
    const char *version = cpython_version();
    struct part_event event = {.head = recorder_head(EVENT_DEFINE_STACK, PART_UNREAD_PYTHON)};
    if (version)
        recorder_define(recorder, &event, sizeof event, version, strnlen(version, UINT8_MAX));
}

static __attribute__((noinline)) struct python_cache *new_cache(struct recorder *recorder)
{
    KEEP_ERRNO;
    struct cpython python;
    struct python_cache *cache = NULL;
    if (cpython_find(&python))
        cache = recorder_new_thread_cache();
    else
        tell_unread_version(recorder);
    if (cache) {
        const char *native = environment_get(environ, "GPUFLIGHT_NATIVE_LINES");
        cache->wants_native = native && *native;
        cache->reader.python = python;
        cache->reader.recorder = recorder;
        iterators_start(&cache->iterators, &cache->reader);
    }
    this_thread.python = cache ? PYTHON_PRESENT : PYTHON_ABSENT;
    return this_thread.python_cache = cache;
}

struct position python_stack(struct recorder *recorder, const void *hint)
{
    _Static_assert(sizeof(struct python_cache) <= THREAD_CACHE_BYTES, "the cache fits");
    struct python_cache *cache = this_thread.python_cache;
    if (UNLIKELY(!cache) && !(cache = new_cache(recorder)))
        return (struct position){native_stack(recorder, hint, ID_NONE, 0), ID_NONE};
    if (UNLIKELY(cache->busy))
        return (struct position){ID_NOT_SAMPLED, ID_NONE};
    cache->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    struct position position = locate(recorder, cache, hint);
    atomic_signal_fence(memory_order_seq_cst);
    cache->busy = false;
    return position;
}
