/* Cuts a process image's time into pieces, each of which ends with a call. It keeps those that the
 * shim sampled, and the latest long ones. */
#pragma once

#include "fold/turns.h"
#include "model/timing.h"
#include "protocol/stack_events.h"

enum {
    RECENT_ABSENCES = 4096,
    RECENT_GLIMPSES = 1024
};

struct glimpse {
    const struct stack *stack;
    bool collects;
    uint64_t time;
    double ns; /* that it stands for */
};

/* The host made no call, or was in one, for long. Unlike the pieces, all are seen. */
struct absence {
    struct whereabouts at;
    bool waits;
    uint64_t from, to;
    uint64_t glimpses; /* how many there had been at its end */
};

struct piece {
    struct whereabouts at;
    const struct operation *operation; /* NULL for an absence */
    uint64_t size;
    uint64_t from, resumed, to; /* the shim was busy with probes until `resumed` */
    uint64_t submitted;         /* when its work reached the GPU */
    uint32_t probe;             /* its number, or 0 */
    uint32_t sample;            /* changes where some call was not probed */
    bool waits;

    /* From gpu_intervals_find(). The times are as they would be with no probes. */
    bool is_known;
    uint64_t start, done; /* of its work */
    uint64_t lead_ns;     /* the work that the GPU had left at `from` */
    uint64_t busy_ns, idle_ns, host_ns, later_ns, refill_ns;
    double probing_ns; /* by how much probes made it longer */
};

static inline bool piece_has_work(const struct piece *piece)
{
    return piece->operation && work_is_operation(&piece->operation->is);
}

struct probe {
    uint32_t context; /* 0 if it was not announced */
    bool has_passed;
    uint64_t stream, recorded;
    uint64_t passed; /* on the GPU's clock */
    int64_t offset;  /* that clock is ahead of the host's by at most this */
};

/* Starts as all zeros. */
struct samples {
    struct piece *pieces; /* in order of time */
    size_t piece_count;
    struct probe *probes; /* by number, less one */
    size_t probe_count;
    struct absence *absences; /* a ring */
    uint64_t absence_count;
    struct glimpse *glimpses; /* likewise */
    uint64_t glimpse_count;

    uint32_t sample;
    bool is_sampling;
    uint64_t time, resumed;    /* the end of the last event, and of the probing after it */
    uint64_t piece_began;      /* while sampling */
    const struct stack *stack; /* of the last event */
};

/* `pending` is its thread's, and holds the event until the call's own comes. */
void samples_add_probe(struct samples *samples, const struct probe_event *event,
                       struct probe_event *pending);
void samples_add_probe_time(struct samples *samples, const struct probe_time_event *event);
void samples_add_glimpse(struct samples *samples, const struct glimpse_event *event,
                         const struct stack *stack);
void samples_add_event(struct samples *samples, const struct move *move,
                       struct probe_event *pending);
/* Time that is no call's or absence's ends here. */
void samples_add_marker(struct samples *samples, uint64_t time);
void samples_release(struct samples *samples);

/* gpu_intervals.c: once, when the image has ended. It fills in the rest of each piece. */
void gpu_intervals_find(struct samples *samples);

static inline uint64_t whole_ns(double ns)
{
    return ns < 0 ? 0 : ns < 0x1p62 ? (uint64_t)ns : 1ULL << 62;
}

static inline uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}
