/* --stop-after. A process that has had its visits is not listened to any more, so the report does
 * not depend on how far it gets before it is ended. */
#include "fold/parts.h"

#include <inttypes.h>

void stopping_reach(struct image *image, const struct progress *progress, const char *name)
{
    struct fold *fold = image->fold;
    /* A visit that the process's own end has closed must not excuse that end. */
    if (image->ended)
        return;
    image->process->stopped = true;
    if (!fold->stop.of)
        fold->stop = (struct stop){progress->of, name, .visits = fold->options->stop_after};
}

void stopping_count_visit(struct image *image, const struct visit *visit)
{
    const struct fold_options *options = image->fold->options;
    const struct region_sum *sum = visit->region;
    /* Markers round no GPU work must not end a program before its work begins. */
    if (!options->stop_after || options->cuts.steps || !sum->terms.selected ||
        !counts_hold_work(&sum->region.total))
        return;
    image->fold->stop.visits = larger_of(image->fold->stop.visits, ++visit->progress->judged);
    if (visit->progress->judged == options->stop_after)
        stopping_reach(image, visit->progress, sum->region.name);
}

static bool is_awaited(const struct image *image)
{
    const struct process *process = image->process;
    if (!process || process->stopped)
        return false;
    const struct progress *visits;
    HASH_FIND_PTR(process->progress, &image->fold->stop.of, visits);
    return visits || (process->rank != NO_RANK && image->effort.operations);
}

bool fold_stop_if_due(struct fold *fold)
{
    if (!fold->stop.of)
        return false;
    for (const struct image *image = fold->images; image; image = image->next)
        if (is_awaited(image))
            return false;
    fold_stop(fold);
    return true;
}

void fold_stop(struct fold *fold)
{
    for (const struct image *image = fold->images; image; image = image->next)
        if (image->process)
            image->process->stopped = true;
    fold->stop.done = true;
}

uint64_t fold_visits_towards_stop(const struct fold *fold)
{
    return fold->stop.visits;
}

void stopping_finish(struct fold *fold)
{
    struct report *report = fold->report;
    uint64_t wanted = fold->options->stop_after;
    if (wanted && !fold->stop.visits && !fold->options->cuts.steps)
        report_add_finding(report, &report->notes, "not-stopped",
                           "the program ran to its end, as it had no judged visit; --stop-after "
                           "counts those of markers, --steps or --function");
    for (const struct region_sum *sum = fold->regions; fold->stop.of && sum; sum = sum->hh.next)
        if (sum != fold->program && sum->terms.selected && !sum->region.visits)
            report_add_finding(report, &report->notes, "stopped-early",
                               "not judged: it had no whole visit when '%s' had %" PRIu64,
                               fold->stop.region, wanted)
                ->region = sum->region.name;
}
