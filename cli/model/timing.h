/* Where the GPU's time goes in a typical step of a loop, or a typical visit of a region. */
#pragma once

#include "model/work.h"

/* What the host was doing. */
enum doing {
    DOING_LAUNCH, /* of a kernel, a graph, a memset, or a copy that is tiny or within the device */
    DOING_UPLOAD,
    DOING_DOWNLOAD,
    DOING_WAIT,
    DOING_ALLOCATION,
    DOING_FREE,
    DOING_BUILD,     /* with the compiling before it */
    DOING_FIRST_USE, /* of some call: loading or tuning */
    /* For the rest, it made no call for a long time. */
    DOING_OTHER_WORK,
    DOING_COLLECTION, /* of garbage */
    DOING_NEXT_TURN   /* other work, and meanwhile the loop at `stack` began a turn */
};

/* Its stacks are numbers of the report's. */
struct whereabouts {
    enum doing doing;
    uint32_t stack;
    uint32_t before, after; /* the calls on either side, where `stack` is only what they share */
    /* Where the host was seen in between, and its outermost call there that is not `after`'s. */
    uint32_t seen, statement;
};

/* All the calls of one kind from one stack, or all the long absences at one place. */
struct charge {
    struct whereabouts at;
    uint64_t calls, bytes;
    uint64_t host_ns; /* since the call before; not the time in which it waited for other work */
    uint64_t idle_ns; /* the GPU's, meanwhile */
    /* The GPU's time that one large launch would not need: all of it, for a small kernel or an
     * autotuner's trial. */
    uint64_t spare_ns;
    /* The idle time from the last of them to the next wait, which a quicker host would cut. */
    uint64_t later_ns;
    /* Of a wait: the idle time after it, in which the host is busy launching. */
    uint64_t refill_ns;
};

struct step_lanes {
    uint32_t pid;
    uint64_t began, ended; /* on the trace's clock; the slices leave out the probes' own time */
    /* The parts of one real step, each `host_ns` long, with the bytes of its longest call. With one
     * call, the GPU idles at the end; with more, all through. */
    struct charge *slices;
    size_t count;
};

/* The few steps that took far longer. They are left out of all else. */
struct slow_steps {
    uint64_t count;
    uint64_t first; /* its number, from 0, with warm-up */
    uint64_t mean_ns, operations;
    /* What took longer in one of them than in a typical step, by `host_ns`; the worst first. */
    struct charge *charges;
    size_t charge_count;
};

/* Of several processes, it is that of the one whose GPU idles longest: the others wait for it. */
struct gpu_timing {
    uint64_t busy_ns, idle_ns; /* both 0 when nothing was measured; a transfer counts as idle */
    uint64_t steps;            /* that it stands for: those after warm-up, if there are any */
    bool steady;               /* there are */
    uint64_t operations;
    struct charge *charges;
    size_t charge_count;
    struct slow_steps slow;
    struct step_lanes lanes;
};

static inline uint64_t timing_step_ns(const struct gpu_timing *timing)
{
    return saturating_add(timing->busy_ns, timing->idle_ns);
}

static inline bool timing_is_idler(const struct gpu_timing *a, const struct gpu_timing *b)
{
    if (a->steady != b->steady)
        return a->steady;
    return (double)a->idle_ns * (double)a->steps > (double)b->idle_ns * (double)b->steps;
}

/* Frameworks are often away for a while between two calls, as a part of launching. */
static inline bool doing_is_launching(enum doing doing, uint64_t ns)
{
    enum {
        NOTABLE_ABSENCE_NS = 1000000
    };
    return doing == DOING_LAUNCH || (doing >= DOING_OTHER_WORK && ns < NOTABLE_ABSENCE_NS);
}

static inline enum doing doing_of(const struct work *work)
{
    switch (work->kind) {
    case WORK_COPY:
        return work->direction == DEVICE_TO_DEVICE ? DOING_LAUNCH
               : work->direction == HOST_TO_DEVICE ? DOING_UPLOAD
                                                   : DOING_DOWNLOAD;
    case WORK_SYNC:
        return DOING_WAIT;
    case WORK_ALLOCATION:
        return DOING_ALLOCATION;
    case WORK_FREE:
        return DOING_FREE;
    case WORK_BUILD:
        return DOING_BUILD;
    default:
        return DOING_LAUNCH;
    }
}

static inline bool doing_is_transfer(enum doing doing)
{
    return doing == DOING_UPLOAD || doing == DOING_DOWNLOAD;
}
