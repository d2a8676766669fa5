/* Works out from the probes when the GPU ran each sampled call's work, and when it stood idle. */
#include "fold/samples.h"
#include "util/intervals.h"

enum {
    /* Measured on an H100, against CUPTI: what a probe adds on the GPU, and the shortest kernel. */
    PROBE_NS = 2100,
    SHORTEST_WORK_NS = 1000,
    /* The two clocks drift apart by less than one part in this. */
    DRIFT = 10000,
    CONTEXTS = 64
};

static uint64_t less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* No probe passes before it is recorded, and some pass at once. So the least difference between
 * the clocks, among the probes nearby, is the true one. */
static void align_clocks(struct samples *samples, bool backwards)
{
    const struct probe *nearest[CONTEXTS] = {0};
    for (size_t i = 0; i < samples->probe_count; i++) {
        struct probe *probe = &samples->probes[backwards ? samples->probe_count - 1 - i : i];
        if (!probe->has_passed)
            continue;
        const struct probe *other = nearest[probe->context % CONTEXTS];
        nearest[probe->context % CONTEXTS] = probe;
        if (!other || other->context != probe->context)
            continue;
        uint64_t drift = distance(probe->recorded, other->recorded) / DRIFT;
        int64_t bound = (int64_t)((uint64_t)other->offset + drift);
        probe->offset = bound < probe->offset ? bound : probe->offset;
    }
}

/* Work starts when it arrives or when its stream is free, whichever is later. At the start of a
 * sample the second is not known, until the stream has had a probe or the host has waited. */
static void find_starts(struct samples *samples)
{
    struct stream {
        uint64_t is[2], done;
        uint32_t sample;
    };
    AUTO_INDEX struct index streams = {0};
    uint32_t drained = 0, begun = 0, lost = 0;
    ARRAY_EACH (struct piece, piece, samples->pieces, samples->piece_count) {
        uint32_t sample = piece->sample + lost;
        const struct probe *probe = piece->probe && piece->probe <= samples->probe_count
                                        ? &samples->probes[piece->probe - 1]
                                        : NULL;
        piece->is_known = !piece_has_work(piece) && (begun == sample || drained == sample);
        if (piece_has_work(piece) && probe && (probe->has_passed || piece->waits)) {
            const uint64_t key[] = {probe->context, probe->stream};
            struct stream *stream = INDEX_GET(&streams, struct stream, key);
            piece->is_known = stream->sample == sample || drained == sample;
            piece->done = probe->has_passed ? probe->passed - (uint64_t)probe->offset : piece->to;
            piece->start = smaller_of(larger_of(piece->submitted, stream->done), piece->done);
            stream->done = piece->done;
            stream->sample = begun = sample;
        } else if (piece_has_work(piece)) {
            lost++;
        } else if (piece->at.doing == DOING_WAIT) {
            drained = sample;
        }
    }
}

/* Each moment goes to one piece: to a kernel that ran then, else to a transfer, else to what the
 * host was doing. */
static void share_out(struct piece *first, struct piece *end)
{
    struct intervals taken = {0};
    for (struct piece *piece = first; piece < end; piece++)
        if (piece->at.doing == DOING_LAUNCH)
            piece->busy_ns = intervals_add(&taken, piece->start, piece->done);
    for (struct piece *piece = first; piece < end; piece++)
        if (doing_is_transfer(piece->at.doing))
            piece->busy_ns = intervals_add(&taken, piece->start, piece->done);
    for (struct piece *piece = first; piece < end; piece++)
        piece->idle_ns = piece->to - piece->from - intervals_within(&taken, piece->from, piece->to);
    free(taken.items);
}

/* A probe takes both the host's time and the GPU's. `skew` is by how much that has lengthened the
 * GPU's queue; it ends when the queue runs dry. */
static void take_out_probes(struct piece *first, struct piece *end)
{
    uint64_t gpu_done = 0;
    double skew = 0;
    for (struct piece *piece = first; piece < end; piece++) {
        piece->probing_ns = (double)(piece->resumed - piece->from);
        piece->lead_ns = whole_ns((double)less(gpu_done, piece->from) - skew);
        skew -= piece->probing_ns;
        uint64_t waited = piece->waits ? less(smaller_of(gpu_done, piece->to), piece->resumed) : 0;
        piece->host_ns = less(piece->to - piece->resumed, waited);
        if (waited) {
            piece->refill_ns = whole_ns((double)waited - skew);
            piece->probing_ns += (double)waited - (double)piece->refill_ns;
            skew -= (double)waited - (double)piece->refill_ns;
        }
        if (piece->idle_ns) {
            double idle = (double)piece->idle_ns + skew;
            piece->idle_ns = whole_ns(idle);
            skew = idle < 0 && !piece->waits ? idle : 0;
        }
        gpu_done = larger_of(gpu_done, piece->done);

        uint64_t taken = piece->busy_ns;
        bool was_hidden = !taken && piece->start < piece->done;
        if (piece_has_work(piece) && !was_hidden)
            piece->busy_ns = larger_of(less(taken, PROBE_NS), SHORTEST_WORK_NS);
        skew += (double)taken - (double)piece->busy_ns;
        if (doing_is_transfer(piece->at.doing)) {
            piece->idle_ns += piece->busy_ns;
            piece->busy_ns = 0;
        }
    }
}

/* A wait uses up the host's lead, so nothing before it matters after it. */
static void look_ahead(struct piece *first, struct piece *end)
{
    uint64_t later = 0, launching = 0;
    bool is_cut_off = true;
    for (struct piece *piece = end; piece-- > first;) {
        uint64_t waited = piece->refill_ns;
        bool launches = doing_is_launching(piece->at.doing, piece->host_ns);
        piece->is_known &= !(is_cut_off && waited && piece->at.doing == DOING_WAIT);
        is_cut_off &= !waited;
        piece->later_ns = piece->waits ? 0 : later;
        piece->refill_ns = smaller_of(waited, launching);
        later = piece->waits ? 0 : later + piece->idle_ns;
        launching = waited ? 0 : launching + (launches ? piece->idle_ns : 0);
    }
}

void gpu_intervals_find(struct samples *samples)
{
    if (!samples->pieces)
        return;
    align_clocks(samples, false);
    align_clocks(samples, true);
    find_starts(samples);
    struct piece *end = samples->pieces + samples->piece_count;
    for (struct piece *first = samples->pieces, *past; first < end; first = past) {
        /* Well below what a set of intervals holds. */
        for (past = first; past < end && past - first < MAX_INTERVALS / 4; past++) {
            if (past->sample != first->sample)
                break;
        }
        share_out(first, past);
        take_out_probes(first, past);
        look_ahead(first, past);
    }
}
