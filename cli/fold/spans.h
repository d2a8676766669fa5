/* A span is the time of one turn of a loop, or of one visit of a region. Spans of much the same
 * length are summed as they end. When the image ends, the samples tell where their time went. */
#pragma once

#include "fold/samples.h"

enum {
    /* A slow span takes this many times a typical one's length, and this much longer. */
    SLOW_FACTOR = 3,
    SLOW_BY_NS = 10000000,
    MAX_PARTS = 5
};

struct span {
    uint64_t began, ended;
    uint64_t operations;
    uint64_t number; /* among its process's, from 0 */
    bool steady;
    bool gapless; /* the next begins where it ends, so the GPU's work cannot lie outside them */
    size_t first, count; /* of its pieces; spans_add() finds them */
};

/* Those at one place. */
struct absences {
    struct whereabouts at;
    bool waits;
    double count, ns;
    uint64_t spans, last_span; /* how many had one, and the last one's place in its pace */
    struct glimpse *glimpses;
    size_t glimpse_count;
};

/* The spans whose lengths have the same highest bit; or several such paces, joined. */
struct pace {
    int magnitude;
    uint64_t count, ns, operations;
    uint64_t first; /* span's number */
    struct index absences;
    struct span *sampled;
    size_t sampled_count;
};

/* All spans of one loop or region. */
struct spans {
    struct gpu_timing *timing; /* where the result goes */
    bool steady, gapless;
    uint64_t count, last; /* the latest one's number */
    struct pace *paces;   /* the quickest first */
    size_t pace_count;
};

static inline bool span_is_slow(uint64_t ns, uint64_t typical_ns)
{
    return ns > larger_of(typical_ns * SLOW_FACTOR, typical_ns + SLOW_BY_NS);
}

struct image;

/* spans.c. `table` holds a struct spans for each timing. */
void spans_add(struct index *table, const struct samples *samples, struct gpu_timing *timing,
               const struct span *span);
/* Whether the time of all its work is known, once gpu_intervals_find() has run. */
bool span_is_whole(const struct samples *samples, const struct span *span);
void spans_clear(struct spans *spans);
/* The caller releases the result. */
struct pace paces_join(const struct pace *paces, size_t count);
void pace_release(struct pace *pace);
#define AUTO_PACE __attribute__((cleanup(pace_release)))
/* Never NULL. */
const struct absences *pace_absences(const struct pace *pace, struct whereabouts at);

/* sights.c: the lines that took the time of the absences at one place, the largest first. With no
 * clear sight of the host, the one part is that place. */
struct parts {
    struct part_seen {
        struct whereabouts at;
        double share;
    } of[MAX_PARTS];
    size_t count;
};
struct parts sights_divide(const struct places *places, const struct pace *pace,
                           struct whereabouts at);

/* charges.c: a typical span, from the first `count` paces. It is all zeros if they were not
 * sampled well enough. The caller frees the charges. */
struct gpu_timing charges_estimate(const struct image *image, const struct spans *spans,
                                   size_t count);
/* In the image's process. */
uint64_t image_calls_of(const struct image *image, const struct operation *operation);

/* timings.c: once the image's last turns and visits have ended. */
void timings_end_image(struct image *image);
