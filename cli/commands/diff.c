#include "commands/commands.h"
#include "render/render.h"

static int diff(struct options *options)
{
    if (options->operand_count != 2)
        fatal("diff needs two reports, as in 'gpuflight diff before.json after.json'");
    struct report *reports[] = {files_load_report(options->operands[BEFORE]),
                                files_load_report(options->operands[AFTER])};
    struct compared_reports compared = {
        .reports = {reports[BEFORE], reports[AFTER]},
        .paths = {options->operands[BEFORE], options->operands[AFTER]}};
    changes_pair_regions(&compared, options->policy);
    if (!compared.pair_count && options->policy->selector_count)
        fatal("--region '%s' matches no region of either report; check the name",
              options->policy->selectors[0]);

    if (!outputs_write_comparison(&compared))
        render_diff_text(&compared, terminal_of(stdout), options->time, options->verbose);
    free(compared.pairs);
    report_free(reports[BEFORE]);
    report_free(reports[AFTER]);
    return 0;
}

const struct command command_diff = {
    .id = FOR_DIFF,
    .name = "diff",
    .brief = "show what changed between two saved reports",
    .run = diff,
    .summary =
        "Usage: gpuflight diff [OPTION]... BEFORE.json AFTER.json\n\n"
        "Shows how the counts of a visit changed, by region and kernel. It gives no verdict:\n"
        "the exit status is 0, or 2 on an error.\n",
    .examples = "  gpuflight diff main.json branch.json\n"
                "  gpuflight diff --region step main.json branch.json\n",
};
