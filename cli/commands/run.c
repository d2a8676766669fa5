/* Judges one run, live or recorded. */
#include "commands/commands.h"
#include "render/trace.h"

#include <errno.h>

static int run(struct options *options)
{
    options->request.record = outputs_stream(OUTPUT_RECORD);
    options->request.trace = outputs_stream(OUTPUT_TRACE);
    return finish_run(options, observe_program(&options->request));
}

static int replay(struct options *options)
{
    const char *path = options->operands[0], *problem;
    if (options->operand_count > 1)
        fatal("replay takes one recording; save each with --json, and merge those with 'gpuflight "
              "report'");
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!in)
        fatal("cannot read the recording '%s': %s; check its path", path, strerror(errno));

    struct fold_options fold = options->request.fold;
    fold.timeline = trace_open(outputs_stream(OUTPUT_TRACE));
    struct report *report = replay_recording(in, fold, &problem);
    if (!report)
        fatal("'%s' %s", path, problem);
    fclose(in);
    trace_close(fold.timeline, report);
    return finish_run(options, report);
}

const struct command command_run = {
    .id = FOR_RUN,
    .name = "run",
    .brief = "run a program, count its GPU work and give a verdict",
    .run = run,
    .summary = "Usage: gpuflight run [OPTION]... [--] PROGRAM [ARGUMENT]...\n\n"
               "Runs the program, counts the GPU work between its markers, and judges each visit.\n"
               "With no maximum on launches or kernels, a loop of small launches fails.\n",
    .examples = "  gpuflight run python train.py\n"
                "  gpuflight run --region step --skip 2 --max-kernels 40 --max-syncs 0 ./prog\n"
                "  gpuflight run --budget gpuflight.json --update python train.py\n"
                "  gpuflight run --steps --stop-after 20 --max-syncs 1 python train.py\n"
                "  gpuflight run --step-kernel 'advect*' --max-launches 12 ./solver\n"
                "  gpuflight run --record run.gfr python train.py\n"
                "  mpirun gpuflight run --report-only --json out.%r.json ./solver\n",
};

const struct command command_replay = {
    .id = FOR_REPLAY,
    .name = "replay",
    .brief = "judge a recorded run again, with any options",
    .run = replay,
    .summary =
        "Usage: gpuflight replay [OPTION]... FILE\n\n"
        "Judges what 'gpuflight run --record FILE' saved, as 'run' would with these options.\n"
        "It needs no GPU, program or source. The FILE - is stdin.\n",
    .examples =
        "  gpuflight replay run.gfr\n"
        "  gpuflight replay --step-loop train.py:41 --max-syncs 1 --html step.html run.gfr\n"
        "  gpuflight replay --steps --budget gpuflight.json --update run.gfr\n",
};
