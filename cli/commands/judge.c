#include "commands/commands.h"
#include "exercises/exercise.h"
#include "exercises/grade.h"
#include "observe/signals.h"
#include "util/files.h"
#include "util/memory.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>

#define DEFAULT_TIMEOUT_SECONDS 120

/* Static for the sake of fatal(), which still writes the JSON and removes the folder. */
static struct grade grade;
static char *scratch;

static void write_json(const struct report *report, FILE *out)
{
    grade_write_json(&grade, report, out);
}

static void show(const struct options *options, struct arena *arena)
{
    if (options->list + options->starter + options->statement > 1 ||
        options->operand_count != (options->list ? 0 : 1) || options->paths[OUTPUT_JSON])
        fatal("give just one of --list, --starter EXERCISE and --statement EXERCISE, on its own");
    if (options->list) {
        exercise_list(arena, stdout);
    } else {
        struct exercise exercise = exercise_load(arena, options->operands[0]);
        const char *path = options->starter ? exercise.starter : exercise.statement;
        size_t size;
        AUTO_FREE char *text = read_regular_file(path, SIZE_MAX, &size);
        if (!text)
            fatal("cannot read %s: %s; check the exercise's folder", path, strerror(errno));
        fwrite(text, 1, size, stdout);
        json_decref(exercise.spec);
    }
    files_flush_stdout();
}

static char *find_solution(const char *name)
{
    char *path = realpath(name, NULL);
    struct stat status;
    if (!path || stat(path, &status) != 0 || access(path, R_OK) != 0)
        fatal("cannot read the solution '%s': %s; check its path", name, strerror(errno));
    if (!S_ISREG(status.st_mode))
        fatal("the solution '%s' is not a file; name a .py or .cu file", name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Absolute, since the solution may change the working folder. */
static void make_scratch(void)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    AUTO_FREE char *pattern = must_format("%s/gpuflight-judge-XXXXXX", parent);
    if (!mkdtemp(pattern) || !(scratch = realpath(pattern, NULL)))
        fatal("cannot make a folder in %s: %s; set TMPDIR to another", parent, strerror(errno));
    atexit(remove_scratch);
}

static void run_harness(const struct options *options, const struct exercise *exercise,
                        char *solution)
{
    char *script = exercise_find_data(grade.report->memory, "python/run_harness.py");
    AUTO_FREE char *python = must_strdup(options->python ? options->python : "python3");
    AUTO_FREE char *spec = json_dumps(exercise->spec, JSON_COMPACT | JSON_ENSURE_ASCII);
    make_scratch();
    /* -B: no bytecode beside the solution. -u: what it prints survives a crash. */
    char *argv[] = {python,   "-Bu", script, scratch, spec, exercise->harness, exercise->reference,
                    solution, NULL};
    struct observe_request request = options->request;
    request.argv = argv;
    request.output_fd = STDERR_FILENO;
    if (request.timeout_seconds <= 0)
        request.timeout_seconds = DEFAULT_TIMEOUT_SECONDS;

    struct report *run = observe_program(&request);
    if (signals_interruption())
        grade_give_up(&grade, VERDICT_INCONCLUSIVE, "interrupted", "the judge was interrupted");
    else
        grade_decide(&grade, run, scratch, request.timeout_seconds);
    report_free(run);
}

static int judge(struct options *options)
{
    if (options->operand_count < 2)
        fatal("judge needs EXERCISE and SOLUTION, as in 'gpuflight judge fuse-it mine.py'; "
              "see 'gpuflight judge --list'");
    if (options->operand_count > 2)
        fatal("judge takes one solution at a time; leave out '%s'", options->operands[2]);
    grade.exercise = options->operands[0];
    grade.solution = options->operands[1];
    struct exercise exercise = exercise_load(grade.report->memory, grade.exercise);
    json_t *shapes = json_object_get(exercise.spec, "shapes");
    grade.shapes = json_array();
    for (size_t i = 0; i < json_array_size(shapes); i++)
        json_array_append_new(grade.shapes,
                              json_pack("{sOsssn}", "shape", json_array_get(shapes, i), "verdict",
                                        verdict_name(VERDICT_NOT_JUDGED), "counts"));
    AUTO_FREE char *solution = find_solution(grade.solution);
    run_harness(options, &exercise, solution);
    json_decref(exercise.spec);

    options->quiet = options->no_github = true;
    grade_write_text(&grade, terminal_of(outputs_write(grade.report)));
    /* The harness catches whatever a solution raises, so unlike a program it does not die of
     * Ctrl-C. A shell's loop stops only if the judge does. */
    if (signals_interruption() == SIGINT && signals_interrupt_was_typed()) {
        remove_scratch();
        fflush(NULL);
        raise(SIGINT);
    }
    return (int)grade.report->verdict;
}

static int judge_or_show(struct options *options)
{
    grade.report = report_new();
    if (!options->list && !options->starter && !options->statement)
        return judge(options);
    show(options, grade.report->memory);
    return 0;
}

const struct command command_judge = {
    .id = FOR_JUDGE,
    .name = "judge",
    .brief = "grade a solution to an exercise: its result and its GPU work",
    .run = judge_or_show,
    .summary =
        "Usage: gpuflight judge [OPTION]... EXERCISE SOLUTION\n"
        "       gpuflight judge --list | --statement EXERCISE | --starter EXERCISE\n\n"
        "Checks a solution's result, and the GPU work that it took. EXERCISE is a name from\n"
        "--list, or a folder. The judge is no sandbox: the solution runs with your rights.\n",
    .examples = "  gpuflight judge --starter batch-the-work > mine.py\n"
                "  gpuflight judge batch-the-work mine.py\n"
                "  gpuflight judge --json grade.json ./my-exercise mine.cu\n\n"
                "Exit: 0 pass, 1 any fault of the solution, 2 or 3 not graded: grade it again.\n",
    .write_json = write_json,
};
