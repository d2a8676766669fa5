/* How often each operation occurred in some part of a run. All zeros is an empty tally. */
#pragma once

#include "model/arguments.h"
#include "model/stack_facts.h"
#include "model/work.h"

enum {
    MAX_SEQUENCE = 1024,
    LOOPS_WATCHED = 6
};

/* Operations that are summed together while one visit is measured. */
struct group {
    uint64_t sum; /* zero between two visits */
};

/* One kind of work from one call stack, or else a loop, stored once for a run. */
struct operation {
    struct work is;                   /* with no amounts */
    const struct kernel_name *kernel; /* or NULL */
    const struct stack *stack;        /* or NULL; of a loop, its own node */
    const struct operation *plain;    /* the same without its stack */
    const struct operation *loop;     /* the innermost that it lies in, or NULL */
    uint32_t loop_depth;              /* how many it lies in */
    uint32_t counted;                 /* a bit for each count that it adds to */
    uint64_t small_below; /* in blocks or bytes, for the share rule; 0 for what is never small */
    struct scale {
        double each;        /* the weight of a block or a byte */
        uint64_t full_from; /* from this many on, it weighs at least `full` */
        double full;
    } scale;
    /* Its kernel, direction or memsets, for the share rule; and what work.max_at_site and
     * work.max_of_name stand for. */
    struct group *alike, *at_site, *of_name;
    struct stack_facts facts;
    struct argument_facts arguments;
};

/* Sets `small_below` and `scale` from `is`. */
void sizes_set(struct operation *operation);

/* Of one call with that many blocks or bytes. At 1, the GPU needs about as long for it as the host
 * needs to ask. */
static inline double sizes_weigh(const struct operation *operation, uint64_t size)
{
    const struct scale *scale = &operation->scale;
    double weight = (double)size * scale->each;
    return size < scale->full_from ? weight : weight > scale->full ? weight : scale->full;
}

struct visit_mark {
    uint64_t host_ns;
    int rank;
    bool later; /* than the first of its process; of a peak, whether any such visit had it */
};

/* Of a loop: `work.count` is its turns, `calls` its entries, and `work.size_max` the most turns
 * since an entry; its times leave out inner loops. */
struct tally_entry {
    const struct operation *operation;
    struct work work;
    uint64_t calls; /* a batch of copies is one */
    /* The calls that the loop rules look at, and those of them that are small. */
    uint64_t ruled, ruled_small;
    double weight;        /* of those calls, as sizes_weigh() has it */
    uint64_t ruled_calls; /* as `ruled`, but for work of any kind */
    /* For each of the outermost loops around it: in how many turns it came, its first aside. */
    uint32_t recurred[LOOPS_WATCHED];
    uint64_t inner;          /* calls that repeat it inside one call of a library */
    uint64_t openings;       /* calls that are the first work of a call of a library */
    uint64_t moved;          /* copies whose place on the host is not that of the one before */
    uint64_t first, last;    /* when it came, by the run's operations so far */
    struct visit_mark visit; /* in a tally of peaks: the one that this entry is from */
    bool repeats;            /* by the share rule, once that has measured the visit */
};

struct tally {
    struct tally_entry *entries; /* in order of first occurrence */
    uint32_t count, capacity;
    uint32_t *slots; /* positions plus one, by hash */
    bool lower_bound;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `entry` is declared */
#define TALLY_EACH(entry, tally)                                                                   \
    for (struct tally_entry *entry = (tally)->entries;                                             \
         entry && entry < (tally)->entries + (tally)->count; entry++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The first operations, in order. */
struct sequence {
    const struct operation **items;
    uint32_t length, capacity;
    bool cut;
};

/* The work of one visit, or of one thread between two markers. */
struct activity {
    struct tally tally;
    struct tally loops;
    struct sequence sequence;
    bool holds_nested;
};

/* NULL when it is not there. */
struct tally_entry *tally_find(const struct tally *tally, const struct operation *operation);
/* Adds an empty entry when it is not there. The result holds until the next one is added. */
struct tally_entry *tally_entry(struct tally *tally, const struct operation *operation);

/* One more occurrence. `grid` counts only for a kernel. */
static inline void tally_entry_add(struct tally_entry *entry, uint64_t size, const uint32_t *grid)
{
    struct work *work = &entry->work;
    if (work->count++ == 0 || size < work->size_min) {
        work->size_min = size;
        if (work->kind == WORK_KERNEL)
            memcpy(work->geometry.grid, grid, sizeof work->geometry.grid);
    }
    work->size_max = larger_of(work->size_max, size);
    work->size_total += size;
}

/* Without `ruled`, the loop rule will not look at what is added. */
void tally_merge(struct tally *tally, const struct tally *other, bool ruled);
/* Adds up the entries that differ only in their stack. */
void tally_merge_plain(struct tally *tally, const struct tally *other);
void tally_count(const struct tally *tally, struct counts *counts);
void tally_clear(struct tally *tally);
void tally_release(struct tally *tally);

void sequence_extend(struct sequence *sequence, const struct operation *const *items,
                     uint32_t length);

static inline void sequence_append(struct sequence *sequence, const struct operation *operation)
{
    if (sequence->length < sequence->capacity)
        sequence->items[sequence->length++] = operation;
    else if (!sequence->cut)
        sequence_extend(sequence, &operation, 1);
}

static inline void sequence_clear(struct sequence *sequence)
{
    sequence->length = 0;
    sequence->cut = false;
}

void activity_merge(struct activity *activity, const struct activity *other, bool ruled);
void activity_copy(struct activity *activity, const struct activity *other);
void activity_clear(struct activity *activity);
void activity_release(struct activity *activity);
