/* Words for what keeps the host from feeding the GPU, with the user's line and the remedy. */
#pragma once

#include "model/timing.h"

enum idle_cause {
    CAUSE_LAUNCHES,
    CAUSE_WAIT, /* with the small copy that it fetches or sends */
    CAUSE_UPLOAD,
    CAUSE_DOWNLOAD,
    CAUSE_MEMORY,
    CAUSE_COMPILER,
    CAUSE_LOADER,
    CAUSE_COLLECTOR,
    CAUSE_HOST,
    IDLE_CAUSES
};

struct idle_place {
    enum idle_cause cause;
    const struct stack *line;   /* the user's call or loop; NULL if it is not known */
    const struct stack *next;   /* where the host was only seen to be between `line` and this */
    const struct stack *turned; /* the loop that began a turn between those, or NULL */
    const struct stack *inner;  /* the innermost of the user's calls beneath `line` */
    const struct stack *stack;  /* the whole one, which tells the framework */
};

extern const struct cause_words {
    const char *name; /* "the data loader", as in "the GPU waits for..." */
    enum remedy remedy;
    const char *colour; /* its class on the page */
} idle_causes[IDLE_CAUSES];

/* `bytes` is the mean of one call. */
struct idle_place idle_place_of(const struct places *places, const struct whereabouts *at,
                                uint64_t bytes);

/* The slices of a steady step, for the page and the trace. Neighbours with one label are one. */
struct named_slices {
    struct named_slice {
        enum idle_cause cause;
        const struct site *site; /* or NULL */
        const char *label;       /* "the data loader, train.py:41" */
        uint64_t start_ns, length_ns, idle_ns;
        bool is_mixed; /* the GPU idles all through it, rather than at its end */
    } * items;
    size_t count;
    uint64_t length_ns;
};
struct named_slices slices_name(struct arena *arena, const struct places *places,
                                const struct gpu_timing *timing);
