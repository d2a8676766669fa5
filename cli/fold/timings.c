/* Gives each loop and region its timing: the typical span, the slow ones, and one to draw. */
#include "fold/state.h"

enum {
    /* Where more than one in so many is slow, they are all typical. A loader with several workers
     * holds up each of its rounds, so for such a usual cause it takes fewer. */
    SLOW_ONE_IN = 4,
    USUAL_ONE_IN = 20,
    SLOW_CHARGES = 3,
    SLICES = 80
};

static uint64_t mean_ns(const struct pace *pace)
{
    return pace->ns / pace->count;
}

static double ns_in_each(const struct pace *pace, struct whereabouts at)
{
    return pace_absences(pace, at)->ns / (double)pace->count;
}

/* Whether its time goes to a loader, or to what takes most of the median's time too. */
static bool has_usual_cause(const struct places *places, const struct pace *pace,
                            const struct pace *median)
{
    ARRAY_EACH (const struct absences, sum, pace->absences.values, pace->absences.count) {
        if (2 * sum->ns <= (double)pace->ns || sum->waits)
            continue;
        uint32_t seen = sights_divide(places, pace, sum->at).of->at.seen;
        return 2 * ns_in_each(median, sum->at) > (double)mean_ns(median) ||
               stack_with_role(stack_numbered(places, seen), ROLE_LOADS) ||
               (sum->at.doing == DOING_NEXT_TURN &&
                stack_numbered(places, sum->at.stack)->frame->traits & LOOP_FROM_LOADER);
    }
    return false;
}

/* How many of the paces are typical, by their lengths alone. */
static size_t count_typical(const struct places *places, const struct spans *spans)
{
    const struct pace *median = NULL;
    uint64_t all = spans->count, left = all;
    ARRAY_EACH (const struct pace, pace, spans->paces, spans->pace_count) {
        if (median && spans->steady && left * SLOW_ONE_IN <= all &&
            span_is_slow(mean_ns(pace), mean_ns(median)) &&
            (left * USUAL_ONE_IN <= all || pace->count == 1 ||
             !has_usual_cause(places, pace, median)))
            return (size_t)(pace - spans->paces);
        left -= pace->count;
        if (!median && 2 * left < all)
            median = pace;
    }
    return spans->pace_count;
}

/* A host that runs ahead of the GPU has short steps, and then a long one in which it waits. */
static size_t count_catching_up(const struct spans *spans, size_t count, uint64_t busy_ns)
{
    double owed = 0;
    for (size_t i = 0; i < spans->pace_count; i++) {
        const struct pace *pace = &spans->paces[i];
        double work = (double)pace->count * (double)busy_ns;
        if (i >= count && (double)pace->ns > SLOW_FACTOR * work + 2 * (owed > 0 ? owed : 0))
            return i;
        owed += work - (double)pace->ns;
    }
    return spans->pace_count;
}

/* Keeps the worst few, in order, and one for each place. */
static void offer(struct slow_steps *slow, struct charge charge)
{
    ARRAY_EACH (const struct charge, kept, slow->charges, slow->charge_count)
        if (memcmp(&kept->at, &charge.at, sizeof charge.at) == 0)
            return;
    size_t at = slow->charge_count;
    for (; at > 0 && slow->charges[at - 1].host_ns < charge.host_ns; at--)
        slow->charges[at] = slow->charges[at - 1];
    slow->charges[at] = charge;
    slow->charge_count = smaller_of(slow->charge_count + 1, SLOW_CHARGES);
}

/* The outermost call on the way to `stack` that no typical span makes. */
static uint32_t unusual_call(const struct stack *stack, const bool *is_usual)
{
    const struct stack *call = stack;
    for (; stack && !is_usual[stack->number]; stack = stack->parent)
        call = stack->frame->kind == FRAME_CALL ? stack : call;
    return stack_number(call);
}

/* Work that only the slow spans do is new when they first do it, and so was sampled. */
static struct charge extra_work(const struct image *image, const struct pace *typical,
                                const struct pace *slow)
{
    const struct places *places = &image->fold->report->places;
    const struct piece *pieces = image->samples.pieces;
    AUTO_FREE bool *is_usual = must_calloc(places->node_count + 1, sizeof *is_usual);
    struct tally seen = {0};
    ARRAY_EACH (const struct span, span, typical->sampled, typical->sampled_count)
        ARRAY_EACH (const struct piece, piece, pieces + span->first, span->count)
            if (piece->operation && !tally_entry(&seen, piece->operation)->calls++)
                for (const struct stack *node = stack_numbered(places, piece->at.stack); node;
                     node = node->parent)
                    is_usual[node->number] = true;
    struct charge extra = {0};
    uint64_t longest = 0;
    ARRAY_EACH (const struct span, span, slow->sampled, slow->sampled_count) {
        ARRAY_EACH (const struct piece, piece, pieces + span->first, span->count) {
            if (!piece->operation || tally_entry(&seen, piece->operation)->calls++)
                continue;
            uint64_t calls = image_calls_of(image, piece->operation);
            uint64_t ns = calls * (piece->busy_ns + piece->idle_ns);
            extra.host_ns += ns;
            extra.calls += calls;
            if (calls && ns >= longest) {
                longest = ns;
                extra.at.doing = piece->at.doing;
                extra.at.stack = unusual_call(stack_numbered(places, piece->at.stack), is_usual);
            }
        }
    }
    tally_release(&seen);
    extra.calls /= slow->count;
    extra.host_ns /= slow->count;
    return extra;
}

static struct slow_steps find_slow(const struct image *image, const struct pace *typical,
                                   const struct pace *pace)
{
    struct report *report = image->fold->report;
    struct slow_steps slow = {
        pace->count, pace->first, mean_ns(pace), pace->operations / pace->count,
        .charges = arena_alloc(report->memory, SLOW_CHARGES + 1, sizeof *slow.charges)};
    ARRAY_EACH (const struct absences, sum, pace->absences.values, pace->absences.count) {
        double longer = ns_in_each(pace, sum->at) - ns_in_each(typical, sum->at);
        /* A longer wait only shows that the GPU was slower. */
        if (longer > 0 && !sum->waits)
            offer(&slow, (struct charge){sum->at, .host_ns = whole_ns(longer)});
    }
    ARRAY_EACH (struct charge, charge, slow.charges, slow.charge_count)
        charge->at = sights_divide(&report->places, pace, charge->at).of->at;
    struct charge extra = extra_work(image, typical, pace);
    if (extra.calls)
        offer(&slow, extra);
    return slow;
}

static uint64_t piece_ns(const struct piece *piece)
{
    return whole_ns((double)(piece->to - piece->from) - piece->probing_ns);
}

/* Of the spans that were sampled from end to end, the one that is most like the typical one. */
static const struct span *span_to_draw(const struct samples *samples, const struct pace *typical,
                                       uint64_t step_ns)
{
    const struct span *best = NULL;
    uint64_t least_apart = UINT64_MAX;
    ARRAY_EACH (const struct span, span, typical->sampled, typical->sampled_count) {
        uint64_t ns = 0;
        ARRAY_EACH (const struct piece, piece, samples->pieces + span->first, span->count)
            ns += piece_ns(piece);
        if (distance(ns, step_ns) < least_apart && span_is_whole(samples, span)) {
            best = span;
            least_apart = distance(ns, step_ns);
        }
    }
    return best;
}

/* Short pieces are joined into slices that can be seen, each under the name of its longest. */
static struct step_lanes draw(const struct image *image, const struct pace *typical,
                              const struct span *span)
{
    struct report *report = image->fold->report;
    struct step_lanes lanes = {(uint32_t)fold_image_pid(image), span->began, .ended = span->ended};
    uint64_t visible = (lanes.ended - lanes.began) / SLICES, longest = 0;
    struct charge *slice = NULL;
    ARRAY_EACH (const struct piece, piece, image->samples.pieces + span->first, span->count) {
        uint64_t ns = piece_ns(piece);
        if (!slice || ns > visible || slice->host_ns > visible) {
            slice = ARENA_APPEND(report->memory, lanes.slices, lanes.count);
            longest = 0;
        }
        if (ns >= longest) {
            longest = ns;
            slice->at = piece->at;
            slice->bytes = doing_is_transfer(piece->at.doing) ? piece->size : 0;
        }
        slice->calls++;
        slice->host_ns += ns;
        slice->idle_ns = smaller_of(slice->idle_ns + piece->idle_ns, slice->host_ns);
    }
    ARRAY_EACH (struct charge, each, lanes.slices, lanes.count)
        each->at = sights_divide(&report->places, typical, each->at).of->at;
    return lanes;
}

static void find_timing(const struct image *image, const struct spans *spans)
{
    struct report *report = image->fold->report;
    size_t count = count_typical(&report->places, spans);
    struct gpu_timing timing = charges_estimate(image, spans, count);
    size_t more = count_catching_up(spans, count, timing.steps ? timing.busy_ns : UINT64_MAX);
    if (more != count) {
        free(timing.charges);
        timing = charges_estimate(image, spans, count = more);
    }
    AUTO_FREE struct charge *charges = timing.charges;
    if (!timing.steps || (spans->timing->steps && !timing_is_idler(&timing, spans->timing)))
        return;
    timing.charges = arena_copy(report->memory, charges, timing.charge_count, sizeof *charges);
    AUTO_PACE struct pace typical = paces_join(spans->paces, count);
    AUTO_PACE struct pace slow = paces_join(spans->paces + count, spans->pace_count - count);
    /* The last one often holds the start of what follows the loop. */
    if (slow.count && slow.first != spans->last)
        timing.slow = find_slow(image, &typical, &slow);
    const struct span *span = span_to_draw(&image->samples, &typical, timing_step_ns(&timing));
    if (span)
        timing.lanes = draw(image, &typical, span);
    *spans->timing = timing;
}

void timings_end_image(struct image *image)
{
    struct span whole = {image->process->first_time, image->time, image->effort.operations,
                         .gapless = true};
    spans_add(&image->spans, &image->samples, &image->fold->program->region.timing, &whole);
    gpu_intervals_find(&image->samples);
    ARRAY_EACH (struct spans, spans, image->spans.values, image->spans.count) {
        find_timing(image, spans);
        spans_clear(spans);
    }
    index_clear(&image->spans);
    samples_release(&image->samples);
}
