#include "commands/commands.h"
#include "commands/files.h"
#include "commands/options.h"
#include "render/diff_text.h"
#include "util/memory.h"

#include <string.h>

static const struct usage usage = {
    .id = FOR_DIFF,
    .name = "diff",
    .summary =
        "Usage: gpuflight diff [OPTION]... BEFORE.json AFTER.json\n\n"
        "Shows how the counts of a visit changed, by region and kernel. It gives no verdict:\n"
        "the exit status is 0, or 2 on an error.\n",
    .examples = "  gpuflight diff main.json branch.json\n"
                "  gpuflight diff --region step main.json branch.json\n",
};

/* Where a skip took the program's only visit, it has no counts to compare. */
static bool is_wanted(const struct policy *policy, const struct region_pair *pair)
{
    if (policy->selector_count)
        return policy_selects(policy, region_pair_name(pair));
    return strcmp(region_pair_name(pair), PROGRAM_REGION) != 0 ||
           (!pair->sides[BEFORE]->skipped && !pair->sides[AFTER]->skipped);
}

static struct region_pair *pair_regions(const struct policy *policy,
                                        struct report *const reports[2], size_t *count)
{
    static const struct region absent;
    struct region_pair *pairs =
        must_calloc(reports[BEFORE]->region_count + reports[AFTER]->region_count, sizeof *pairs);
    struct index names = {0};
    for (int side = AFTER; side >= BEFORE; side--) {
        for (size_t i = 0; i < reports[side]->region_count; i++) {
            struct region_pair *pair =
                &pairs[index_add_text(&names, reports[side]->regions[i].name)];
            if (!pair->sides[side])
                *pair = (struct region_pair){{&absent, &absent}};
            pair->sides[side] = &reports[side]->regions[i];
        }
    }
    *count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (pairs[i].sides[BEFORE] && is_wanted(policy, &pairs[i]))
            pairs[(*count)++] = pairs[i];
    index_clear(&names);
    return pairs;
}

int command_diff(int argc, char **argv)
{
    struct options options;
    options_parse(&options, &usage, argc, argv);
    if (options.operand_count != 2)
        fatal("diff needs two reports, as in 'gpuflight diff before.json after.json'");
    struct report *reports[] = {files_load_report(options.operands[BEFORE]),
                                files_load_report(options.operands[AFTER])};
    size_t count;
    AUTO_FREE struct region_pair *pairs = pair_regions(options.policy, reports, &count);
    if (!count && options.policy->selector_count)
        fatal("--region '%s' matches no region of either report; check the name",
              options.policy->selectors[0]);

    struct compared_reports compared = {reports, options.operands, pairs, count};
    if (!outputs_write_comparison(&compared))
        render_diff_text(&compared, terminal_of(stdout),
                         (struct diff_wishes){options.time, options.outputs.verbose});
    files_flush_stdout();
    report_free(reports[BEFORE]);
    report_free(reports[AFTER]);
    options_clear(&options);
    return 0;
}
