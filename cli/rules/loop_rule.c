/* Judges a region's loops: by the rows of loop_table.c, or in a run with no stacks by their share.
 * A visit is then a loop when small work that repeats is more than half of its operations. Whole
 * models repeat small kernels too, which is why it goes by the share. */
#include "rules/culprits.h"
#include "rules/loops.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    MOST_WARNINGS = 3
};

static const struct site *share_site(const struct region *region)
{
    if (!region->loop.cycle_count || !region->loop.cycles[0].step_count)
        return NULL;
    const struct cycle *cycle = &region->loop.cycles[0];
    ARRAY_EACH (const struct cycle_step, step, cycle->steps, cycle->step_count)
        if (work_is_operation(&region->work[step->work]))
            return region->work[step->work].site;
    return region->work[cycle->steps[0].work].site;
}

static const char *share_words(struct report *report, const char *what, const struct loop *loop)
{
    return report_format(report, "%s (%" PRIu64 " of %" PRIu64 " operations)", what, loop->repeated,
                         loop->operations);
}

static enum loop_rule applicable(const struct report *report, enum loop_rule rule)
{
    return rule == LOOP_RULE_SOURCE && !report->stacks ? LOOP_RULE_SHARE : rule;
}

struct finding *loop_rule_find(struct report *report, struct findings *list,
                               const struct region *region, enum loop_rule rule, const char *code,
                               const char *format)
{
    bool by_share = applicable(report, rule) == LOOP_RULE_SHARE;
    const struct source_loop *loop = region->loop_count ? region->loops : NULL;
    if (by_share ? !loop_is_loop(&region->loop) : !loop || !loop_is_guilty(loop))
        return NULL;
    const char *words = by_share ? share_words(report, "a loop of small launches", &region->loop)
                                 : phrase_loop(report->memory, loop);
    struct finding *finding = report_add_finding(report, list, code, format, words);
    finding->rule = loop_rule_names[by_share ? LOOP_RULE_SHARE : LOOP_RULE_SOURCE];
    finding->site = by_share ? share_site(region) : loop->site;
    finding->rank = by_share ? region->loop_rank : loop->rank;
    return finding;
}

static void judge_by_share(struct judging *judging, const struct region *region)
{
    struct report *report = judging->report;
    const struct loop *loop = &region->loop;
    if (!loop->repeated)
        return;
    struct finding *finding =
        loop_rule_find(report, &judging->failures, region, LOOP_RULE_SHARE, "loop", "%s");
    if (finding) {
        culprits_of_share(report, finding, region);
    } else {
        finding = report_add_finding(
            report, &report->warnings, "repeats", "%s",
            share_words(report, "small launches repeat, but are no more than half of the work",
                        loop));
        finding->site = share_site(region);
        finding->rank = region->loop_rank;
    }
    finding_set_limit(finding_about(region, finding), loop->operations / 2, loop->repeated);
}

static void fail_loops(struct judging *judging, const struct region *region)
{
    struct report *report = judging->report;
    struct finding *finding =
        loop_rule_find(report, &judging->failures, region, LOOP_RULE_SOURCE, "loop", "%s");
    if (!finding)
        return;
    finding->region = region->name;
    finding->has_actual = true;
    finding->actual = region->loops->operations;
    for (size_t i = 0; i < region->loop_count && loop_is_guilty(&region->loops[i]); i++) {
        const struct source_loop *loop = &region->loops[i];
        struct culprit *culprit = culprits_add_loop(report, finding, region, loop);
        culprit->message = phrase_finding(
            report->memory,
            &(struct finding){.message = phrase_loop(report->memory, loop), .rank = loop->rank});
        culprit->operations = loop->operations;
    }
}

static void warn_of_loops(struct judging *judging, const struct region *region)
{
    static const char *const reasons[] = {
        [LOOP_CHAIN] = "a launch-bound loop, whose turns may need the last",
        [LOOP_NEAR] = "a loop that is just short of failing",
        [LOOP_MINOR] = "a loop to batch that is a small part of the run",
        [LOOP_TIMING] = "a loop of little work that times itself",
        [LOOP_SOLVER] = "a library's loop waits for the GPU on each turn"};
    size_t warned = 0;
    ARRAY_EACH (const struct source_loop, loop, region->loops, region->loop_count) {
        if (loop->kind < LOOP_CHAIN || loop_is_guilty(loop) || warned++ >= MOST_WARNINGS)
            continue;
        struct finding *finding =
            judging_warn(judging, loop->kind == LOOP_CHAIN ? "launch-bound" : "repeats", region,
                         "%s", reasons[loop->kind]);
        finding->site = loop->site;
        finding->rank = loop->rank;
        culprits_add_loop(judging->report, finding, region, loop);
    }
}

void judge_loops(struct judging *judging, struct region *region, const struct terms *terms)
{
    region->loop_rule = applicable(judging->report, terms->loop_rule);
    if (!region->loop_rule)
        return;
    if (region->loop.size_unknown)
        judging_doubt(
            judging, "unknown-device", region,
            "the driver did not tell how many SMs the GPU has, so small launches cannot be "
            "told from large ones; give --sms");
    if (region->loop_rule == LOOP_RULE_SHARE) {
        judge_by_share(judging, region);
        return;
    }
    fail_loops(judging, region);
    warn_of_loops(judging, region);
}

void warn_of_outside(struct judging *judging)
{
    struct report *report = judging->report;
    const struct policy *policy = judging->policy;
    bool program_judged =
        report->judged_program_instead || policy_terms(policy, PROGRAM_REGION).selected;
    /* `scale` turns the rule off for its regions, but is as blind to what lies outside them. */
    if (program_judged ||
        (policy->flags.loop_threshold == LOOP_THRESHOLD_OFF && !report->growth.size_count))
        return;
    loop_rule_find(report, &report->warnings, &report->outside, policy_loop_rule(policy, NULL),
                   "loop-outside", "outside all regions, %s is not judged");
}
