#include "commands/finish.h"

#include "commands/ranks.h"
#include "commands/update.h"
#include "findings/verdict.h"
#include "render/trace.h"
#include "resolve/origin.h"
#include "util/escape.h"

/* Otherwise the whole program would be judged in place of the steps, and might pass. */
static void require_steps(struct report *report, const char *step_kernel)
{
    for (size_t i = 0; i < report->region_count; i++)
        if (strcmp(report->regions[i].name, STEP_REGION) == 0)
            return;
    report_add_finding(
        report, &report->doubts, "no-match",
        "--step-kernel '%s' matches no kernel that was launched; the report lists their names",
        step_kernel);
}

static void add_own_rank(struct report *report)
{
    int rank = report->launcher.rank;
    /* Ranks that the program named come from this launcher, or from one nearer to the GPU. */
    if (rank == NO_RANK || report->rank_count)
        return;
    report->ranks = arena_copy(report->memory, &rank, 1, sizeof rank);
    report->rank_count = 1;
    report->world_size = report->launcher.world_size;
    report_name_only_rank(report);
}

void finish_observing(struct report *report)
{
    if (report->cuts.step_kernel)
        require_steps(report, report->cuts.step_kernel);
    add_own_rank(report);
}

struct report *observe_as_rank(struct observe_request request, FILE *trace)
{
    origin_note_command(request.argv);
    request.fold.timeline = trace_open(trace);
    struct report *report = observe_program(&request);
    trace_close(request.fold.timeline, report);
    finish_observing(report);
    return report;
}

static int exit_status(const struct options *options, const struct report *report)
{
    const struct program *program = &report->program;
    if (!options->report_only)
        return (int)report->verdict;
    if (program->timed_out)
        return VERDICT_PROGRAM_FAILED;
    if (program->stopped)
        return 0;
    return program->signal ? 128 + program->signal : program->exit_code;
}

int finish_command(struct options *options, struct report *report)
{
    bool updated =
        options->update && update_budget(options->budget_path, report,
                                         options->outputs.running || options->outputs.replaying);
    FILE *text = outputs_write(report);
    if (options->update)
        escape_between(text, escape_terminal,
                       updated ? "\nWrote the budget "
                               : "\nOnly a run that passes updates the budget. Left as it was: ",
                       options->budget_path, "\n");
    int status = exit_status(options, report);
    report_free(report);
    observe_repeat_ctrl_c();
    return status;
}

int finish_run(struct options *options, struct report *report)
{
    ranks_require_for_minimum(report, options->policy);
    verdict_judge(report, options->policy);
    return finish_command(options, report);
}
