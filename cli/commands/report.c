#include "commands/commands.h"
#include "findings/verdict.h"
#include "model/merge.h"
#include "json/policy_json.h"

#include <inttypes.h>
#include <sys/stat.h>

#define UNMARKED_REGION "(unmarked)"

/* What the rule asks for that was settled otherwise while counting, or NULL. */
static const char *folding_conflict(const struct region *region, const struct terms *terms)
{
    if (terms->skip != region->folded.skip)
        return "skip";
    if (terms->scope != region->folded.scope && !region_is_program(region))
        return "scope";
    if (terms->loop_rule && terms->loop_threshold != region->folded.loop_threshold)
        return "loop threshold";
    return policy_folding(terms).allow_digest != region->folded.allow_digest ? "allow-list" : NULL;
}

static bool is_judged(const struct report *report, const struct region *region,
                      const struct terms *terms)
{
    return (region->visits || region->skipped) &&
           (terms->selected || (region_is_program(region) && report->judged_program_instead));
}

static bool changed_bounds(const struct region *region, const struct terms *terms)
{
    return !region_is_program(region) && terms_are_bounded(terms) != region->folded.bounded;
}

/* The report must have been judged under the policy. */
static void check_folding(const char *path, const struct report *report,
                          const struct policy *policy)
{
    size_t changes = 0;
    ARRAY_EACH (const struct region, region, report->regions, report->region_count) {
        struct terms terms = policy_terms(policy, region->name);
        const char *conflict = folding_conflict(region, &terms);
        if (conflict && is_judged(report, region, &terms))
            fatal("'%s' counted '%s' with another %s; that needs a new run", path, region->name,
                  conflict);
        changes += changed_bounds(region, &terms);
    }
    for (size_t i = 0; changes && i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        struct terms terms = policy_terms(policy, region->name);
        if (is_judged(report, region, &terms) && terms.loop_rule && region->loop.holds_nested &&
            changes > changed_bounds(region, &terms))
            fatal("the loop rule for '%s' leaves out nested regions that have a maximum, and '%s' "
                  "was counted with other such regions; that needs a new run",
                  region->name, path);
    }
}

static struct policy *policy_for(const struct options *options, const char *path,
                                 struct report *report)
{
    struct policy *policy = report->policy
                                ? policy_overlay(report->memory, options->policy, report->policy)
                                : options->policy;
    if (options->request.fold.pinned_sms && options->request.fold.pinned_sms != report->pinned_sms)
        fatal("'%s' was not counted with --sms %" PRIu32 "; that needs a new run", path,
              options->request.fold.pinned_sms);
    if (!report->policy || policy_equal(policy, report->policy))
        return policy;
    if (report->growth.size_count)
        fatal("'%s' is from 'gpuflight scale', which judges growth alone; leave out the judging "
              "options",
              path);
    verdict_judge(report, policy);
    check_folding(path, report, policy);
    return policy;
}

/* Judging again gives the saved verdict, unless the file has only some of the keys, or reasons from
 * a later release. Then what it says stands, if that is no pass. */
static struct report *show_one(const struct options *options, const char *path)
{
    struct report *report = files_load_report(path);
    bool anew = !policy_equal(options->policy, policy_new(options->memory));
    report->derived |= anew;
    bool keep = !anew && report->verdict != VERDICT_PASS;
    if (keep && !report->policy)
        return report;
    enum verdict saved = report->verdict;
    struct findings reasons = report->reasons;
    struct policy *policy = policy_for(options, path, report);
    report_require_all_ranks(report);
    verdict_judge(report, policy);
    if (keep && (report->verdict == VERDICT_PASS ||
                 (report->verdict == saved && report->reasons.count < reasons.count))) {
        report->verdict = saved;
        report->reasons = reasons;
    }
    return report;
}

static void refuse_repeated_files(char *const *paths)
{
    AUTO_INDEX struct index seen = {0};
    for (struct stat status; *paths; paths++) {
        if (stat(*paths, &status) != 0)
            continue;
        index_key_number(&seen, status.st_dev);
        index_add_number(&seen, status.st_ino);
        if (!seen.was_new)
            fatal("'%s' is given twice; name each report once", *paths);
    }
}

/* A rank that fell back to the CPU does not pass alone, and the others must not cover for it. */
static void doubt_idle_rank(struct report *report, const char *path)
{
    if (counts_hold_work(&report->total) || report->policy->flags.min_kernels == 0 ||
        !program_ended_well(&report->program) || report->verdict == VERDICT_PASS)
        return;
    /* A visit that breaks a limit here breaks it in the merged report too. */
    for (size_t i = 0; i < report->region_count; i++)
        if (report->regions[i].verdict == VERDICT_FAIL && !region_is_program(&report->regions[i]))
            return;
    report_add_finding(report, &report->doubts, "no-gpu-work",
                       "'%s' holds no GPU work; if none is expected, pass --min-kernels 0", path);
}

/* Beside a report with markers the whole program is not judged, so the runs that were judged as a
 * whole keep a region of their own. False if this is not one. */
static bool add_unmarked_region(struct report *report)
{
    for (size_t i = 0; report->judged_program_instead && i < report->region_count; i++) {
        struct region whole = report->regions[i];
        if (!region_is_program(&whole) || !counts_hold_work(&whole.total))
            continue;
        whole.name = UNMARKED_REGION;
        struct region *regions = report_alloc(report, report->region_count + 1, sizeof whole);
        memcpy(regions, report->regions, report->region_count * sizeof whole);
        regions[report->region_count++] = whole;
        report->regions = regions;
        return true;
    }
    return false;
}

static void drop_unmarked_region(struct report *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->region_count; i++)
        if (strcmp(report->regions[i].name, UNMARKED_REGION) != 0)
            report->regions[kept++] = report->regions[i];
    report->region_count = kept;
}

/* Takes the report at `path` into the merger, and gives it, judged on its own. */
static struct report *merge_one(const struct options *options, struct merger *merger,
                                const char *path, bool *any_marked)
{
    struct report *report = files_load_report(path);
    verdict_judge(report, policy_for(options, path, report));
    doubt_idle_rank(report, path);
    if (!add_unmarked_region(report))
        *any_marked |= !report->judged_program_instead;
    char *error = merge_add(merger, report);
    if (error)
        fatal("cannot merge '%s': %s", path, error);
    return report;
}

static int show_reports(struct options *options)
{
    char **paths = options->operands;
    if (options->operand_count == 1)
        return finish_command(options, show_one(options, paths[0]));
    refuse_repeated_files(paths);
    struct merger *merger = merge_begin();
    bool any_marked = false;
    struct report *first = merge_one(options, merger, paths[0], &any_marked);
    for (char **path = paths + 1; *path; path++) {
        struct report *other = merge_one(options, merger, *path, &any_marked);
        if (!policy_equal(first->policy, other->policy))
            fatal("cannot merge '%s': it was saved under other limits than '%s'; give the limits "
                  "or a --budget here",
                  *path, paths[0]);
        report_free(other);
    }
    struct report *report = merge_end(merger);
    if (!any_marked)
        drop_unmarked_region(report);
    report_require_all_ranks(report);
    verdict_judge(report, first->policy);
    report->derived = true;
    int status = finish_command(options, report);
    report_free(first); /* the merged report borrowed its policy */
    return status;
}

const struct command command_report = {
    .id = FOR_REPORT,
    .name = "report",
    .brief = "show saved reports, merge them, or judge them again",
    .run = show_reports,
    .summary = "Usage: gpuflight report [OPTION]... FILE...\n\n"
               "Shows reports saved by --json, merged into one, under the limits that they were\n"
               "saved with. Limits given here override those; a budget replaces them. Another\n"
               "skip, scope, threshold, SM count or allow-list needs a new run.\n",
    .examples = "  gpuflight report out.json --html out.html\n"
                "  gpuflight report --max-kernels 40 out.json\n"
                "  gpuflight report --budget gpuflight.json out.*.json\n",
};
