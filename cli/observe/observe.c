#include "observe/observe.h"

#include "observe/processes.h"
#include "observe/signals.h"
#include "observe/transport.h"
#include "protocol/executable.h"
#include "protocol/futex.h"
#include "protocol/rank.h"
#include "render/trace.h"
#include "resolve/origin.h"
#include "resolve/repository.h"
#include "util/memory.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define OUTLIVED "a GPU process outlived the program; wait for it before exiting"

#define SAVE_TITLE "\033[22;2t"
#define RESTORE_TITLE "\033[23;2t"
/* Other terminals may print the codes for a title as text. */
#define TERMINALS_WITH_TITLE "@(xterm|tmux|screen|rxvt|alacritty|foot)*"

/* From SIGTERM to SIGKILL, after a timeout or --stop-after. */
static const int64_t TIME_TO_STOP_NS = 2 * NS_PER_S;
/* After the program: for a GPU process that it has told to end, and for any other descendant, which
 * might be about to use the GPU. */
static const int64_t GPU_PROCESS_GRACE_NS = 250 * NS_PER_MS;
static const int64_t DESCENDANT_GRACE_NS = NS_PER_S;

struct run {
    const struct observe_request *request;
    struct program *program;
    struct pipeline *pipeline;
    struct transport *transport;
    struct pids strangers; /* children from before the run, such as a shell's >(tee log) */
    pid_t pid;
    bool ended, told_to_end, title_saved;
    int64_t deadline; /* or 0 */
    uint64_t visits_shown;
    int64_t next_title_ns;
};

void observe_repeat_ctrl_c(const struct program *program)
{
    if (program->signal == SIGINT && !program->stopped && signals_interrupt_was_typed()) {
        fflush(NULL);
        raise(SIGINT);
    }
}

static void record_status(struct run *run, int status)
{
    struct program *program = run->program;
    program->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    program->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    /* Shells and the JVM turn the signal into an exit code. */
    int cause = program->signal ? program->signal : program->exit_code - 128;
    program->stopped |= !program->timed_out && (cause == SIGTERM || cause == SIGINT) &&
                        run->request->allow_stop && signals_came(cause);
    run->ended = true;
}

/* One turn of watching. */
static void look(struct run *run)
{
    if (!run->ended)
        signals_pass_on(run->pid);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == run->pid && !run->ended)
            record_status(run, status);
    transport_poll(run->transport);
    /* Also where the program has ended meanwhile: how far it got must make no difference. */
    if (!run->program->timed_out && pipeline_drained(run->pipeline))
        run->deadline = monotonic_ns();
}

static void signal_descendants(const struct run *run, int signal)
{
    struct pids descendants = processes_below(&run->strangers);
    for (size_t i = 0; i < descendants.count; i++)
        kill(descendants.items[i], signal);
    free(descendants.items);
}

static void enforce_deadline(struct run *run)
{
    if (!run->deadline || monotonic_ns() < run->deadline)
        return;
    run->program->timed_out = !run->program->stopped_after;
    signal_descendants(run, run->told_to_end ? SIGKILL : SIGTERM);
    if (!run->told_to_end)
        run->deadline = monotonic_ns() + TIME_TO_STOP_NS;
    run->told_to_end = true;
}

static bool can_set_title(void)
{
    const char *terminal = getenv("TERM");
    return terminal && fnmatch(TERMINALS_WITH_TITLE, terminal, FNM_EXTMATCH) == 0 &&
           tcgetpgrp(STDERR_FILENO) == getpgrp();
}

/* In the terminal's title, where it cannot get in the way of the program's output. */
static void show_progress(struct run *run)
{
    uint64_t visits = fold_visits_towards_stop(run->pipeline->fold);
    uint64_t wanted = run->request->fold.stop_after;
    if (!wanted || visits == run->visits_shown || monotonic_ns() < run->next_title_ns)
        return;
    run->next_title_ns = monotonic_ns() + NS_PER_S;
    if (!can_set_title())
        return;
    dprintf(STDERR_FILENO, "%s\033]2;gpuflight: %" PRIu64 " of %" PRIu64 " visits\a",
            run->title_saved ? "" : SAVE_TITLE, visits, wanted);
    run->visits_shown = visits;
    run->title_saved = true;
}

static void watch_program(struct run *run)
{
    run->next_title_ns = monotonic_ns() + NS_PER_S;
    for (look(run); !run->ended; look(run)) {
        enforce_deadline(run);
        show_progress(run);
        transport_wait(run->transport);
    }
    if (run->title_saved && can_set_title())
        dprintf(STDERR_FILENO, RESTORE_TITLE);
    signals_program_ended();
}

static void report_survivors(const struct run *run, const struct pids *survivors)
{
    bool use_gpu = false;
    for (size_t i = 0; i < survivors->count && !use_gpu; i++)
        use_gpu = process_has_driver_loaded(survivors->items[i]);
    if (use_gpu)
        pipeline_tell(run->pipeline, RECORD_DOUBT, "outlived", OUTLIVED);
    else
        pipeline_tell(run->pipeline, RECORD_NOTE, "still-running",
                      "%zu of the program's processes still run; they have not used the GPU, and "
                      "what they do from now on is not counted",
                      survivors->count);
}

static void watch_descendants(struct run *run)
{
    int64_t ended_at = monotonic_ns();
    uint64_t work_before = fold_work_seen(run->pipeline->fold);
    for (bool done = false; !done;) {
        bool must_end = run->program->timed_out || run->program->stopped_after;
        int64_t waited = monotonic_ns() - ended_at;
        if (must_end)
            signal_descendants(run, SIGKILL);
        struct pids left = processes_below(&run->strangers);
        look(run);
        bool working = transport_has_working_process(run->transport);
        bool outlived = fold_work_seen(run->pipeline->fold) != work_before ||
                        (working && waited > GPU_PROCESS_GRACE_NS);
        if (outlived && !must_end)
            pipeline_tell(run->pipeline, RECORD_DOUBT, "outlived", OUTLIVED);
        done = (!left.count && !working) || waited > DESCENDANT_GRACE_NS;
        if (done && left.count)
            report_survivors(run, &left);
        else if (!done)
            transport_wait(run->transport);
        free(left.items);
    }
}

/* A static launcher is a doubt only when no child of it loaded the shim either. */
static void report_on_target(const struct run *run, const char *path, const enum note_kind *cause)
{
    const struct transport *transport = run->transport;
    bool loaded = transport->header->images || transport->rings_seen || transport->alarm_heard;
    if (cause)
        notes_add(*cause == NOTE_STATIC_LAUNCHER && !loaded ? NOTE_STATIC_PROGRAM : *cause, path,
                  run->pipeline);
    if (!loaded)
        pipeline_tell(run->pipeline, RECORD_DOUBT, "shim-not-loaded",
                      "the shim was not loaded, so nothing was observed%s",
                      cause ? "" : "; the program must be linked dynamically, to glibc");
}

static void run_and_watch(struct run *run)
{
    const struct observe_request *request = run->request;
    char found[PATH_MAX];
    enum note_kind cause;
    const char *target = executable_search(request->argv[0], getenv("PATH"), found);
    bool closed = target && executable_is_closed(target, &cause);

    run->strangers = processes_below(&run->strangers);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        pipeline_tell(run->pipeline, RECORD_NOTE, "orphans-unseen",
                      "this system hides orphaned processes, so one that first uses the GPU "
                      "after the program's end is not noticed");
    signals_catch(&run->transport->header->doorbell);
    if (request->timeout_seconds > 0)
        run->deadline = monotonic_ns() + (int64_t)(request->timeout_seconds * NS_PER_S);
    /* The loader of a 32-bit program would complain on the program's stderr. */
    bool foreign = closed && cause == NOTE_FOREIGN_PROGRAM;
    run->pid = processes_start(request, foreign ? NULL : &run->transport->injection);
    watch_program(run);
    watch_descendants(run);
    signals_restore();
    report_on_target(run, target, closed ? &cause : NULL);
    free(run->strangers.items);
}

struct report *observe_program(struct observe_request *request)
{
    origin_note_command(request->argv);
    request->fold.timeline = trace_open(request->trace);
    struct report *report = report_new();
    struct program *program = &report->program;
    report_set_argv(report, request->argv);
    rank_from_environment(&report->launcher.rank, &report->launcher.world_size);
    struct recording_writer *writer = recording_create(request->record);
    RECORDING_WRITE_NUMBERS(writer, RECORD_START, request->fold.lines, request->fold.verify,
                            report->launcher.rank, report->launcher.world_size);
    recording_write_fields(writer, RECORD_COMMAND, (struct fields){program->argv, program->argc});

    struct run run = {request, program,
                      .pipeline = pipeline_new(&request->fold, report, writer, false)};
    run.transport = transport_open(run.pipeline, request);
    run_and_watch(&run);
    transport_close(run.transport);
    pipeline_finish(run.pipeline);

    repository_note_roots(report);
    recording_write_fields(writer, RECORD_FOLDER,
                           (struct fields){&report->folder, report->folder != NULL});
    recording_write_fields(writer, RECORD_ROOTS,
                           (struct fields){report->roots, report->root_count});
    RECORDING_WRITE_NUMBERS(writer, RECORD_END, program->exit_code, program->signal,
                            program->stopped, program->timed_out);
    recording_finish(writer);
    trace_close(request->fold.timeline, report);
    return report;
}
