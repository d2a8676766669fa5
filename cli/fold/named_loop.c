/* Finds the step loop that --step-loop names, or that a budget has stored. Any one thing about a
 * stored loop can change in a harmless edit: its text, its place, its number of turns. So each loop
 * is weighed by how much of the stored one it still has. */
#include "fold/steps.h"

#include "policy/budget.h"

enum evidence {
    IS_LIKELIEST = 1,
    HAS_THE_LENGTH = 2,
    HAS_THE_PLACE = 3,
    HAS_THE_SIZE = 4,
    HAS_THE_TEXT = 4
};

static bool has_text(const struct cuts *cuts, const struct step_loop *loop)
{
    struct loop_name name = cuts->loop;
    /* The file may have been renamed. */
    if (name.source && name.function && loop->site->source)
        name.file = loop->site->file;
    return loop_name_fits(&name, loop->site);
}

/* A line is no place once the text is known: an edit above can put another loop there. */
static bool has_place(const struct cuts *cuts, const struct step_loop *loop)
{
    struct loop_name name = cuts->loop;
    name.source = NULL;
    if (name.nth)
        name.line = loop->site->line;
    return loop_name_fits(&name, loop->site) && (!name.nth || name.nth == loop->nth);
}

bool named_loop_may_be(const struct cuts *cuts, const struct step_loop *loop)
{
    return has_text(cuts, loop) || has_place(cuts, loop);
}

bool named_loop_must_be(const struct cuts *cuts, const struct step_loop *loop)
{
    return loop_name_fits(&cuts->loop, loop->site) && (!cuts->loop.nth || has_place(cuts, loop));
}

static bool has_size(const struct recorded *recorded, const struct step_loop *loop)
{
    uint64_t alike = 0;
    for (size_t i = 0; i < loop->kind_count; i++)
        if (recorded_has_size(recorded, loop->kinds[i].counts.of[COUNT_LAUNCHES]))
            alike += loop->kinds[i].steps;
    return 2 * alike > loop->count - loop->warm_up;
}

/* 0 for a loop that cannot be the one. */
static unsigned weigh(const struct fold_options *options, const struct candidate *loop,
                      bool is_likeliest)
{
    const struct cuts *cuts = &options->cuts;
    const struct step_loop *steps = &loop->steps;
    if (!loop->turns)
        return 0;
    if (!cuts->loop_is_stored)
        return has_text(cuts, steps);
    const struct budget_entry *entry = budget_find(options->policy->budget, STEP_REGION);
    const struct recorded *recorded = entry ? &entry->recorded : &(struct recorded){0};
    bool size = has_size(recorded, steps);
    bool is_near = is_likeliest || same_text(cuts->loop.function, steps->site->function);
    if (!named_loop_may_be(cuts, steps) && !(size && is_near) &&
        !(is_likeliest && options->policy->updating))
        return 0;
    bool length = recorded->visits &&
                  !recorded_is_twice(recorded, loop->turns, recorded->ranks ? steps->processes : 1);
    unsigned weight = has_text(cuts, steps) * HAS_THE_TEXT +
                      has_place(cuts, steps) * HAS_THE_PLACE + size * HAS_THE_SIZE +
                      length * HAS_THE_LENGTH + is_likeliest * IS_LIKELIEST;
    return 2 * weight + has_place(cuts, steps);
}

const struct candidate *named_loop_find(const struct fold *fold)
{
    const struct candidate *found = NULL, *likeliest = step_choice(fold->candidates);
    unsigned most = 0;
    for (const struct candidate *loop = fold->candidates; loop; loop = loop->hh.next) {
        unsigned weight = weigh(fold->options, loop, loop == likeliest);
        if (weight > most || (found && weight == most && loop->operations > found->operations)) {
            found = loop;
            most = weight;
        }
    }
    return found;
}

static bool has_source_lines(const struct places *places)
{
    for (size_t i = 0; i < places->frame_numbers.count; i++)
        if (places->frames[i]->site && places->frames[i]->site->file &&
            (places->frames[i]->python || places->frames[i]->origin == ORIGIN_USER))
            return true;
    return !places->frame_numbers.count;
}

static char *describe(const struct loop_name *name)
{
    if (name->source)
        return must_format("'%s' in %s", name->source, name->file);
    return name->file ? must_format("at %s:%u", name->file, name->line)
                      : must_format("in %s", name->function);
}

void named_loop_explain(struct fold *fold, const struct candidate *found)
{
    const struct cuts *cuts = &fold->options->cuts;
    struct report *report = fold->report;
    AUTO_FREE char *named = describe(&cuts->loop);
    const struct candidate *shown = found ? found : step_choice(fold->candidates);
    const struct site *site = shown ? shown->steps.site : NULL;
    AUTO_FREE char *place = site && site->file ? site_place(site) : NULL;
    if (found && site && !named_loop_must_be(cuts, &found->steps))
        report_add_finding(report, &report->notes, "step-loop-changed",
                           "the budget's step loop, %s, has changed; %s was taken for it%s", named,
                           place ? place : "a loop with no source lines",
                           fold->options->policy->updating ? "" : ", and --update stores that")
            ->site = site;
    else if (!found && cuts->loop_is_stored && cuts->loop.file &&
             !has_source_lines(&report->places))
        fold_doubt(fold, "no-match",
                   "the budget's step loop, %s, cannot be found in a program with no source lines; "
                   "build it with -g, and do not strip it",
                   named);
    else if (!found)
        fold_doubt(fold, "no-match", "no loop %s did GPU work; %s%s%s", named,
                   cuts->loop_is_stored ? "--update stores the step loop anew"
                                        : "give --step-loop the loop's own line",
                   !place                 ? ""
                   : cuts->loop_is_stored ? ", as "
                                          : ", such as ",
                   place ? place : "");
}
