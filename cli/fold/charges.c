/* Estimates a typical span from its samples, and charges the GPU's idle time to the host's calls
 * and absences. */
#include "fold/state.h"

#include <math.h>

/* Each launch keeps the GPU from the next for about this long. */
static const double LAUNCH_ON_GPU_NS = 2500;
/* Of the calls, this share must be of kinds whose time is known. */
static const double LEAST_KNOWN = 0.95;
/* The samples may have missed some idle time, but not so much that this would not cover it. */
static const double MOST_STRETCH = 2;
/* Among so many spans, what came once is not part of a typical one. */
static const uint64_t FEWEST_FOR_ONE_OFF = 4;

enum measure {
    CALLS,
    WAITS,
    BYTES,
    BUSY,
    HOST,
    LOOSE_IDLE, /* it hangs on the host's speed of launching */
    FIRM_IDLE,
    SPARE,
    LATER, /* after its last time in a span */
    LASTS,
    REFILL,
    LEAD,
    MEASURES
};

struct sum {
    struct sum_key {
        struct whereabouts at;
        const struct operation *operation;
    } is;
    double of[MEASURES];
    const struct span *met_in;
    bool in_whole_span;
};

static struct sum *sum_of(struct index *sums, struct sum_key key)
{
    return INDEX_GET(sums, struct sum, key);
}

static void add(double *sum, const double *more, double weight)
{
    for (int measure = 0; measure < MEASURES; measure++)
        sum[measure] += weight * more[measure];
}

static double spare_time(const struct piece *piece)
{
    const struct work *work = &piece->operation->is;
    double busy = (double)piece->busy_ns, sms = work->kind == WORK_KERNEL ? work->geometry.sms : 0;
    if (piece->operation->facts.compiles)
        return busy;
    return fmax(fmin(busy, LAUNCH_ON_GPU_NS), sms ? busy * (1 - (double)piece->size / sms) : 0);
}

/* A part of a span gives a skewed picture, so it counts only for what no whole one holds. */
static void add_piece(struct index *sampled, const struct piece *piece, const struct span *span,
                      bool is_whole)
{
    struct sum *sum = sum_of(sampled, (struct sum_key){piece->at, piece->operation});
    if (!piece->is_known || (sum->in_whole_span && !is_whole))
        return;
    bool is_last = sum->met_in != span;
    sum->met_in = span;
    sum->in_whole_span = is_whole;
    double figures[MEASURES] = {[CALLS] = 1,
                                [WAITS] = piece->at.doing == DOING_WAIT,
                                [BYTES] =
                                    doing_is_transfer(piece->at.doing) ? (double)piece->size : 0,
                                [BUSY] = (double)piece->busy_ns,
                                [HOST] = (double)piece->host_ns,
                                [SPARE] = piece->operation ? spare_time(piece) : 0,
                                [LATER] = is_last ? (double)piece->later_ns : 0,
                                [LASTS] = is_last,
                                [REFILL] = (double)piece->refill_ns,
                                [LEAD] = (double)piece->lead_ns};
    figures[piece->at.doing == DOING_LAUNCH ? LOOSE_IDLE : FIRM_IDLE] = (double)piece->idle_ns;
    add(sum->of, figures, 1);
    /* For an absence before this call that no sample met. */
    if (piece->operation)
        add(sum_of(sampled, (struct sum_key){.at.after = piece->at.stack})->of, figures, 1);
}

/* Of the whole spans, or of the others. Gives the time that probes added to them. */
static double add_spans(struct index *sampled, const struct samples *samples,
                        const struct pace *pace, bool whole)
{
    double probing = 0;
    ARRAY_EACH (const struct span, span, pace->sampled, pace->sampled_count) {
        for (size_t i = span_is_whole(samples, span) == whole ? span->count : 0; i-- > 0;) {
            const struct piece *piece = &samples->pieces[span->first + i];
            add_piece(sampled, piece, span, whole);
            probing += piece->is_known ? piece->probing_ns : 0;
        }
    }
    return probing;
}

uint64_t image_calls_of(const struct image *image, const struct operation *operation)
{
    const struct tally_entry *entry = tally_find(&image->process->whole.work.tally, operation);
    return entry ? entry->calls : 0;
}

/* Calls are sampled unevenly, so each one's mean is weighed by how often it really came. */
static bool charge_calls(const struct image *image, const struct index *sampled, double operations,
                         struct index *charges)
{
    double all = 0, known = 0;
    ARRAY_EACH (const struct sum, sum, sampled->values, sampled->count) {
        if (sum->is.operation && work_is_operation(&sum->is.operation->is)) {
            double calls = (double)image_calls_of(image, sum->is.operation);
            all += calls;
            known += sum->of[CALLS] ? calls : 0;
        }
    }
    if (!known || known < LEAST_KNOWN * all)
        return false;
    ARRAY_EACH (const struct sum, sum, sampled->values, sampled->count) {
        if (!sum->is.operation || !sum->of[CALLS])
            continue;
        double calls = (double)image_calls_of(image, sum->is.operation) * operations / known;
        add(sum_of(charges, (struct sum_key){.at = sum->is.at})->of, sum->of,
            calls / sum->of[CALLS]);
    }
    return true;
}

/* Such as the allocator's last growth, or a moment in which the machine was busy. Compiling and
 * collecting garbage can recur, though they have a new stack each time. */
static bool is_one_off(const struct pace *typical, const struct absences *sum)
{
    ARRAY_EACH (const struct glimpse, glimpse, sum->glimpses, sum->glimpse_count)
        if (glimpse->collects)
            return false;
    return sum->at.doing != DOING_BUILD && sum->at.doing != DOING_FIRST_USE &&
           pace_absences(typical, sum->at)->spans == 1 && typical->count >= FEWEST_FOR_ONE_OFF;
}

/* The lengths are those of all spans; the samples tell how much of each the GPU's work hides. Gives
 * the idle time that was left out. */
static double charge_absences(const struct pace *typical, const struct absences *all,
                              struct index *sampled, struct index *charges)
{
    const double *like = sum_of(sampled, (struct sum_key){.at = all->at})->of;
    uint32_t next_call = all->at.after ? all->at.after : all->at.stack;
    if (!like[CALLS])
        like = sum_of(sampled, (struct sum_key){.at.after = next_call})->of;
    double times = like[CALLS] ? all->count / like[CALLS] : 0;
    double idle = fmax(all->ns - times * like[LEAD], 0);
    if (is_one_off(typical, all))
        return idle;
    const double figures[MEASURES] = {[CALLS] = all->at.doing >= DOING_FIRST_USE ? all->count : 0,
                                      [HOST] = all->ns,
                                      [FIRM_IDLE] = idle,
                                      [LATER] = times * like[LATER],
                                      [LASTS] = times * like[LASTS]};
    add(sum_of(charges, (struct sum_key){.at = all->at})->of, figures, 1 / (double)typical->count);
    return 0;
}

/* In gapless spans, the GPU is idle whenever it is not busy. That holds for all of them, probed or
 * not, so the charges are made to add up to it. */
static void fit_idle_time(const struct index *charges, const double *total, double idle)
{
    double firm = total[FIRM_IDLE], loose = total[LOOSE_IDLE];
    double of_firm = firm > idle ? idle / firm : 1;
    double of_loose = loose > 0 ? fmin(fmax(idle - firm, 0) / loose, MOST_STRETCH) : 0;
    ARRAY_EACH (struct sum, sum, charges->values, charges->count) {
        sum->of[FIRM_IDLE] *= of_firm;
        sum->of[LOOSE_IDLE] *= of_loose;
        sum->of[REFILL] *= of_loose;
    }
}

static uint64_t rounded(double value)
{
    return whole_ns(value + 0.5);
}

/* Cutting one part of an absence gains the idle time of the others too. */
static struct charge charge_of(const double *of, struct part_seen part)
{
    double idle = of[FIRM_IDLE] + of[LOOSE_IDLE];
    double later = (of[LASTS] ? of[LATER] / of[LASTS] : 0) + (1 - part.share) * idle;
    return (struct charge){part.at,
                           .calls = rounded(of[CALLS]),
                           .bytes = rounded(of[BYTES]),
                           .host_ns = rounded(part.share * of[HOST]),
                           .idle_ns = rounded(part.share * idle),
                           .spare_ns = rounded(of[SPARE]),
                           .later_ns = rounded(later),
                           .refill_ns = rounded(of[REFILL])};
}

struct gpu_timing charges_estimate(const struct image *image, const struct spans *spans,
                                   size_t count)
{
    AUTO_PACE struct pace typical = paces_join(spans->paces, count);
    AUTO_INDEX struct index sampled = {0};
    AUTO_INDEX struct index charges = {0};
    double length = (double)typical.ns - add_spans(&sampled, &image->samples, &typical, true);
    length -= add_spans(&sampled, &image->samples, &typical, false);
    double operations = (double)typical.operations / (double)typical.count;
    if (!charge_calls(image, &sampled, operations, &charges))
        return (struct gpu_timing){0};
    ARRAY_EACH (const struct pace, pace, spans->paces, count)
        ARRAY_EACH (const struct absences, all, pace->absences.values, pace->absences.count)
            length -= all->waits ? 0 : charge_absences(&typical, all, &sampled, &charges);
    length /= (double)typical.count;

    double total[MEASURES] = {0};
    ARRAY_EACH (const struct sum, sum, charges.values, charges.count)
        add(total, sum->of, 1);
    double busy = total[BUSY], idle = total[FIRM_IDLE] + total[LOOSE_IDLE];
    if (spans->gapless) {
        /* A span that waits holds all its work, though a sample on a shared GPU may say more. */
        busy = rounded(total[WAITS]) ? fmin(busy, length) : busy;
        idle = fmax(length - busy, 0);
        fit_idle_time(&charges, total, idle);
    }
    struct gpu_timing timing = {larger_of(rounded(busy), 1), larger_of(rounded(idle), 1),
                                typical.count, spans->steady, .operations = rounded(operations)};
    ARRAY_EACH (const struct sum, sum, charges.values, charges.count) {
        struct parts parts = sights_divide(&image->fold->report->places, &typical, sum->is.at);
        for (size_t i = 0; i < parts.count; i++)
            *APPEND(timing.charges, timing.charge_count) = charge_of(sum->of, parts.of[i]);
    }
    return timing;
}
