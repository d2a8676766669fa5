#include "markers/pushes.h"

#include "core/session.h"
#include "markers/flow.h"

#include <pthread.h>
#include <sys/mman.h>

enum kinship {
    STRANGER,
    SAME_OUTER_FLOW,
    SAME_FLOW
};

struct push {
    const void *domain;
    uint64_t key;
    struct flow flow;
    /* A pop passed over this push for an older one of this kinship. */
    enum kinship passed_for;
};

struct pushes {
    size_t count;
    bool in_python;
    struct cpython python;
    struct push open[MAX_OPEN_PUSHES];
};

static THREAD_LOCAL struct pushes *own;
static THREAD_LOCAL uint64_t last_key;
static pthread_key_t thread_end;
static bool has_thread_end;

static void release(void *pushes)
{
    own = NULL;
    munmap(pushes, sizeof *own);
}

static void watch_thread_ends(void)
{
    has_thread_end = pthread_key_create(&thread_end, release) == 0;
}

static __attribute__((noinline)) bool start_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;
    struct pushes *pushes =
        mmap(NULL, sizeof *pushes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pushes == MAP_FAILED) {
        session_note(NOTE_RECORDING_STOPPED, program_invocation_short_name);
        return false;
    }
    pushes->in_python = cpython_find(&pushes->python);
    pthread_once(&once, watch_thread_ends);
    if (has_thread_end)
        pthread_setspecific(thread_end, pushes);
    own = pushes;
    return true;
}

static struct flow own_flow(void)
{
    return own->in_python ? flow_current(&own->python) : (struct flow){0};
}

uint64_t pushes_add(const void *domain)
{
    if (UNLIKELY(!own) && !start_thread())
        return 0;
    if (UNLIKELY(own->count == MAX_OPEN_PUSHES)) {
        session_note(NOTE_TOO_MANY_PUSHES, program_invocation_short_name);
        return 0;
    }
    /* The place is taken first, since a signal handler may push too. */
    struct push *push = &own->open[own->count++];
    atomic_signal_fence(memory_order_seq_cst);
    *push = (struct push){domain, ++last_key, own_flow(), STRANGER};
    return push->key;
}

static enum kinship kinship_of(const struct push *push, struct flow flow)
{
    return push->flow.inner == flow.inner   ? SAME_FLOW
           : push->flow.outer == flow.outer ? SAME_OUTER_FLOW
                                            : STRANGER;
}

/* The newest of the closest kin. */
static struct push *find_push(const void *domain, struct flow flow)
{
    struct push *best = NULL;
    for (size_t i = own->count; i-- > 0 && !(best && kinship_of(best, flow) == SAME_FLOW);) {
        struct push *push = &own->open[i];
        if (push->domain == domain && (!best || kinship_of(push, flow) > kinship_of(best, flow)))
            best = push;
    }
    return best;
}

uint64_t pushes_remove(const void *domain)
{
    if (!own)
        return 0;
    struct flow flow = own_flow();
    struct push *push = find_push(domain, flow);
    if (!push)
        return 0;
    uint64_t key = push->key;
    enum kinship kinship = kinship_of(push, flow);
    /* Its own flow did not end it after all, so the earlier pop may have meant it. */
    if (kinship < push->passed_for)
        session_note(NOTE_UNPAIRED_POP, program_invocation_short_name);
    for (const struct push *last = &own->open[own->count - 1]; push < last; push++) {
        *push = push[1];
        if (push->domain == domain && push->passed_for < kinship)
            push->passed_for = kinship;
    }
    atomic_signal_fence(memory_order_seq_cst);
    own->count--;
    return key;
}
