#include "fold/spans.h"

enum {
    /* Shorter spans are all one pace: a native loop does not read the clock in each turn. */
    SHORTEST_TOLD_APART_NS = 1 << 18,
    MAX_STACKS_SEEN = 64
};

void pace_release(struct pace *pace)
{
    ARRAY_EACH (struct absences, sum, pace->absences.values, pace->absences.count)
        free(sum->glimpses);
    index_clear(&pace->absences);
    free(pace->sampled);
}

void spans_clear(struct spans *spans)
{
    ARRAY_EACH (struct pace, pace, spans->paces, spans->pace_count)
        pace_release(pace);
    free(spans->paces);
    *spans = (struct spans){spans->timing, .gapless = spans->gapless};
}

static struct pace *pace_of(struct spans *spans, const struct span *span)
{
    int magnitude = 63 - __builtin_clzll((span->ended - span->began) | SHORTEST_TOLD_APART_NS);
    ARRAY_EACH (struct pace, pace, spans->paces, spans->pace_count)
        if (pace->magnitude == magnitude)
            return pace;
    struct pace *pace = APPEND(spans->paces, spans->pace_count);
    for (; pace > spans->paces && pace[-1].magnitude > magnitude; pace--)
        *pace = pace[-1];
    *pace = (struct pace){magnitude, .first = span->number};
    return pace;
}

/* Those with one stack are summed. */
static void add_glimpse(struct absences *sum, const struct glimpse *glimpse)
{
    ARRAY_EACH (struct glimpse, known, sum->glimpses, sum->glimpse_count) {
        if (known->stack == glimpse->stack && known->collects == glimpse->collects) {
            known->ns += glimpse->ns;
            return;
        }
    }
    if (sum->glimpse_count < MAX_STACKS_SEEN)
        *APPEND(sum->glimpses, sum->glimpse_count) = *glimpse;
}

static void add_glimpses(struct absences *sum, const struct samples *samples,
                         const struct absence *absence)
{
    for (uint64_t i = absence->glimpses;
         i-- > 0 && i + RECENT_GLIMPSES >= samples->glimpse_count;) {
        const struct glimpse *glimpse = &samples->glimpses[i % RECENT_GLIMPSES];
        if (glimpse->time < absence->from)
            return;
        if (glimpse->time <= absence->to)
            add_glimpse(sum, glimpse);
    }
}

static void add_absences(struct pace *pace, const struct samples *samples, const struct span *span)
{
    uint64_t count = samples->absence_count, oldest = count - smaller_of(count, RECENT_ABSENCES);
    /* The latest of a very long span stand for all. */
    uint64_t known_from = oldest ? samples->absences[oldest % RECENT_ABSENCES].from : 0;
    double weight = span->began < known_from && known_from < span->ended
                        ? (double)(span->ended - span->began) / (double)(span->ended - known_from)
                        : 1;
    while (count-- > oldest) {
        const struct absence *absence = &samples->absences[count % RECENT_ABSENCES];
        if (absence->to <= span->began)
            break;
        if (absence->to > span->ended)
            continue;
        struct absences *sum = INDEX_GET(&pace->absences, struct absences, absence->at);
        if (!sum->spans)
            sum->waits = absence->waits;
        if (absence->at.doing >= DOING_FIRST_USE)
            add_glimpses(sum, samples, absence);
        sum->spans += sum->last_span != pace->count;
        sum->last_span = pace->count;
        sum->count += weight;
        sum->ns += weight * (double)(absence->to - larger_of(absence->from, span->began));
    }
}

/* The first piece that ends after `time`. */
static size_t piece_after(const struct samples *samples, uint64_t time)
{
    size_t low = 0, high = samples->piece_count;
    if (samples->pieces[high - 1].to <= time)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (samples->pieces[middle].to > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void spans_add(struct index *table, const struct samples *samples, struct gpu_timing *timing,
               const struct span *span)
{
    if (!samples->piece_count || !span->began || span->ended < span->began)
        return;
    struct spans *spans = INDEX_GET(table, struct spans, timing);
    if (spans->steady && !span->steady)
        return;
    if (!spans->count)
        spans->gapless = span->gapless;
    /* A first one that proves slow was still warming up. */
    bool was_warm_up =
        spans->count == 1 && span_is_slow(spans->paces->ns, span->ended - span->began);
    if (span->steady && (!spans->steady || was_warm_up))
        spans_clear(spans);
    spans->count++;
    spans->last = span->number;
    spans->steady = span->steady;

    struct pace *pace = pace_of(spans, span);
    pace->count++;
    pace->ns += span->ended - span->began;
    pace->operations += span->operations;
    add_absences(pace, samples, span);
    struct span sampled = *span;
    sampled.first = piece_after(samples, span->began);
    sampled.count = piece_after(samples, span->ended) - sampled.first;
    if (sampled.count)
        *APPEND(pace->sampled, pace->sampled_count) = sampled;
}

bool span_is_whole(const struct samples *samples, const struct span *span)
{
    uint64_t operations = 0;
    ARRAY_EACH (const struct piece, piece, samples->pieces + span->first, span->count)
        operations += piece->is_known && piece_has_work(piece);
    return operations == span->operations;
}

struct pace paces_join(const struct pace *paces, size_t count)
{
    struct pace all = {.first = UINT64_MAX};
    ARRAY_EACH (const struct pace, pace, paces, count) {
        all.count += pace->count;
        all.ns += pace->ns;
        all.operations += pace->operations;
        all.first = smaller_of(all.first, pace->first);
        ARRAY_EACH (const struct span, span, pace->sampled, pace->sampled_count)
            *APPEND(all.sampled, all.sampled_count) = *span;
        ARRAY_EACH (const struct absences, more, pace->absences.values, pace->absences.count) {
            struct absences *sum = INDEX_GET(&all.absences, struct absences, more->at);
            sum->waits = more->waits && (sum->waits || !sum->spans);
            sum->spans += more->spans;
            sum->ns += more->ns;
            ARRAY_EACH (const struct glimpse, glimpse, more->glimpses, more->glimpse_count)
                *APPEND(sum->glimpses, sum->glimpse_count) = *glimpse;
        }
    }
    return all;
}

const struct absences *pace_absences(const struct pace *pace, struct whereabouts at)
{
    static const struct absences none;
    const struct absences *sum = INDEX_FIND(&pace->absences, struct absences, at);
    return sum ? sum : &none;
}
