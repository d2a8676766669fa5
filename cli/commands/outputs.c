/* The files that a command writes. */
#include "commands/commands.h"
#include "protocol/rank.h"
#include "render/render.h"
#include "util/files.h"
#include "util/memory.h"
#include "words/phrases.h"
#include "json/report_json.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>

#define FOR_WRITING (O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY)

/* Global, because the hook of fatal() needs them. */
static const struct options *options;
static const struct compared_reports *comparison; /* while it is being written */
static struct output {
    const char *flag;
    void (*render)(const struct report *report, FILE *out); /* NULL if written as the run goes */
    const char *path;
    FILE *stream; /* until it is written, once; a regular file with `render` has none */
    bool is_file, is_stdout;
    struct stat status;
} outputs[] = {
    [OUTPUT_JSON] = {.flag = "json", report_write_json},
    [OUTPUT_HTML] = {.flag = "html", render_html},
    [OUTPUT_MARKDOWN] = {.flag = "markdown", render_markdown},
    [OUTPUT_JUNIT] = {.flag = "junit", render_junit},
    [OUTPUT_FOLDED] = {.flag = "folded", render_folded},
    [OUTPUT_TRACE] = {.flag = "trace"},
    [OUTPUT_RECORD] = {.flag = "record"},
};

static bool is_running(void)
{
    return options->command->id & TAKES_PROGRAM;
}

/* NULL for an unknown placeholder. */
static const char *expand_path(const char *pattern)
{
    int rank, world_size;
    rank_from_environment(&rank, &world_size);
    const char *path = "";
    for (const char *percent; (percent = strchr(pattern, '%')); pattern = percent + 2) {
        char value[HOST_NAME_MAX + 1] = "%";
        if (percent[1] == 'r' || percent[1] == 'p')
            snprintf(value, sizeof value, "%d", percent[1] == 'p' ? getpid() : rank < 0 ? 0 : rank);
        else if (percent[1] == 'h')
            gethostname(value, sizeof value - 1);
        else if (percent[1] != '%')
            return NULL;
        path = arena_format(options->memory, "%s%.*s%s", path, (int)(percent - pattern), pattern,
                            value);
    }
    return arena_format(options->memory, "%s%s", path, pattern);
}

static bool is_at_path(const struct stat *file, const char *path)
{
    struct stat other;
    return path && stat(path, &other) == 0 && same_file(file, &other);
}

static bool is_at_descriptor(const struct stat *file, int fd)
{
    struct stat other;
    return fstat(fd, &other) == 0 && same_file(file, &other);
}

/* What else this command uses the regular file for, or NULL. */
static const char *other_use(const struct stat *file)
{
    if (is_at_path(file, options->budget_path))
        return "the budget";
    if (is_running() && is_at_path(file, options->operands[0]))
        return "the program";
    for (char **input = options->operands; !is_running() && *input; input++)
        if (strcmp(*input, "-") == 0 ? is_at_descriptor(file, STDIN_FILENO)
                                     : is_at_path(file, *input))
            return "an input";
    for (int format = 0; format < OUTPUT_FORMATS; format++)
        if (outputs[format].is_file && same_file(&outputs[format].status, file))
            return "another output";
    return NULL;
}

/* Why the regular file looks too precious to overwrite, or NULL. The lock on `fd` tells later runs
 * that this one is writing it. */
static const char *likely_slip(const struct output *output, int fd)
{
    const struct stat *file = &output->status;
    if (options->force || is_at_path(file, getenv("GITHUB_STEP_SUMMARY")))
        return NULL;
    if (!files_lock(fd, LOCK_EX | LOCK_NB))
        return "the output of a gpuflight that is still running (%r or %p in the name parts them)";
    for (char **word = options->operands; is_running() && file->st_size && *word; word++) {
        const char *value = strchr(*word, '=');
        if (is_at_path(file, *word) || (value && is_at_path(file, value + 1)))
            return "an argument of the program";
    }
    return precious_content(output->path, output - outputs, options);
}

/* Our own stdout or stderr is shared, not opened again: the program writes there too. */
static int shared_descriptor(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    if (stat(path, &status) != 0 || is_at_path(&status, "/dev/null"))
        return -1;
    if (is_at_descriptor(&status, STDOUT_FILENO))
        return STDOUT_FILENO;
    return is_at_descriptor(&status, STDERR_FILENO) ? STDERR_FILENO : -1;
}

/* NULL, or the cause and remedy. The descriptor stays open, and so does its lock. */
static const char *open_output(struct output *output, const char *pattern)
{
    const char *path = output->path = expand_path(pattern);
    if (!path)
        return arena_format(
            options->memory,
            "--%s '%s' has an unknown placeholder; use %%r, %%h, %%p, or %%%% for a percent sign",
            output->flag, pattern);

    bool existed = access(path, F_OK) == 0;
    int shared = shared_descriptor(path);
    int fd = shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, 0) : open(path, FOR_WRITING, 0666);
    bool usable = fd >= 0 && fstat(fd, &output->status) == 0;
    bool is_file = usable && shared < 0 && S_ISREG(output->status.st_mode);
    const char *use = is_file ? other_use(&output->status) : NULL;
    const char *slip = is_file && !use ? likely_slip(output, fd) : NULL;
    if (use && !existed)
        unlink(path);
    if (use || slip)
        return arena_format(options->memory, "--%s '%s' would overwrite %s; choose another file%s",
                            output->flag, path, use ? use : slip, use ? "" : ", or add --force");

    if (usable && !(is_file && output->render))
        usable = (!is_file || ftruncate(fd, 0) == 0) && (output->stream = fdopen(fd, "w"));
    if (!usable)
        return arena_format(
            options->memory,
            "cannot write --%s '%s': %s; choose a file in a folder that exists and can be written",
            output->flag, path, strerror(errno));
    output->is_file = is_file;
    output->is_stdout = shared == STDOUT_FILENO;
    return NULL;
}

/* A file is opened by name again, as the program may have removed or replaced it. It is overwritten
 * and then cut to length: ext4 answers truncation to zero with a flush to disk. */
static bool write_output(struct output *output, const struct report *report)
{
    bool rewrite = output->is_file && output->render;
    int fd = rewrite ? open(output->path, FOR_WRITING, 0666) : -1;
    FILE *out = fd >= 0 ? fdopen(fd, "w") : output->stream;
    output->stream = NULL;
    if (!out)
        return !rewrite;
    if (comparison)
        render_comparison_page(comparison, out);
    else if (output->render)
        output->render(report, out);
    bool written = fflush(out) == 0 && !ferror(out);
    off_t size = rewrite && written ? ftello(out) : 0;
    written &= !rewrite || ftruncate(fd, size) == 0;
    written &= fclose(out) == 0;
    if (output == &outputs[OUTPUT_JSON] && size > (off_t)REPORT_MAX_MIB << 20)
        fatal("--json '%s' would be larger than the %d MiB that gpuflight reads; use fewer region "
              "names, or --no-lines",
              output->path, REPORT_MAX_MIB);
    return written;
}

static void must_write(struct output *output, const struct report *report)
{
    if (write_output(output, report))
        return;
    comparison = NULL;
    fatal("cannot write --%s '%s': %s; make room, or choose another file", output->flag,
          output->path, strerror(errno));
}

static struct report *error_report(const char *message)
{
    struct report *report = report_new();
    report->derived = !(options->command->id & (TAKES_PROGRAM | FOR_REPLAY));
    report_set_argv(report, is_running() ? options->operands : NULL);
    report_add_finding(report, &report->reasons, "error", "%s", message);
    return report;
}

/* Only once no program will be started any more, as it would inherit this. */
static void survive_failed_writes(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void write_error(const char *message)
{
    survive_failed_writes();
    struct report *report = error_report(message);
    for (int format = 0; format < OUTPUT_FORMATS; format++)
        write_output(&outputs[format], report);
    report_free(report);
}

static void write_placeholders(void)
{
    sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
    struct report *report =
        error_report("gpuflight has not finished: it is still running, or was killed");
    for (int format = 0; format < OUTPUT_FORMATS; format++)
        if (!outputs[format].stream)
            must_write(&outputs[format], report);
    report_free(report);
    signal(SIGXFSZ, inherited);
}

void outputs_open(const struct options *given)
{
    options = given;
    if (options->command->write_json)
        outputs[OUTPUT_JSON].render = options->command->write_json;
    fatal_set_hook(write_error);
    const char *first = NULL;
    for (int format = 0; format < OUTPUT_FORMATS; format++) {
        const char *pattern = options->paths[format];
        const char *error = pattern ? open_output(&outputs[format], pattern) : NULL;
        first = first ? first : error;
    }
    if (first)
        fatal("%s", phrase_join(options->memory, options->wrong_usage, "; also, ", first));
    write_placeholders();
}

FILE *outputs_stream(enum output_format format)
{
    return outputs[format].stream;
}

static void write_for_github(const struct report *report, FILE *log)
{
    if (options->no_github || !same_text(getenv("GITHUB_ACTIONS"), "true"))
        return;
    render_annotations(report, log);
    const char *path = getenv("GITHUB_STEP_SUMMARY");
    if (!path || !*path)
        return;
    FILE *summary = fopen(path, "ae");
    if (summary) {
        files_lock(fileno(summary), LOCK_EX);
        render_markdown(report, summary);
        fputc('\n', summary);
    }
    /* Nobody asked for the summary, so it cannot fail the gate. */
    if (!summary || fclose(summary) != 0)
        fprintf(log, "gpuflight: cannot add to GITHUB_STEP_SUMMARY: %s\n", strerror(errno));
}

/* Rendered whole and written once: stderr has no buffer, and several ranks may share it. */
static void write_text(const struct report *report, FILE *out)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    struct terminal terminal = terminal_of(out);
    terminal.out = must_open_memstream(&text, &size);
    if (!options->quiet)
        render_text(report, terminal, options->verbose);
    write_for_github(report, terminal.out);
    if (fclose(terminal.out) == 0)
        fwrite(text, 1, size, out);
    /* A closed stderr does not change the verdict. */
    if (out == stdout)
        files_flush_stdout();
}

FILE *outputs_write(const struct report *report)
{
    survive_failed_writes();
    FILE *text = is_running() ? stderr : stdout;
    for (int format = 0; format < OUTPUT_FORMATS; format++)
        if (outputs[format].is_stdout)
            text = stderr;
    write_text(report, text);

    /* What cannot be taken back comes last, so that it says "error" if a file fails. */
    for (int pass = 0; pass < 2; pass++)
        for (int format = OUTPUT_FORMATS - 1; format >= 0; format--)
            if (outputs[format].is_file == (pass == 0))
                must_write(&outputs[format], report);
    fatal_set_hook(NULL);
    return text;
}

bool outputs_write_comparison(const struct compared_reports *compared)
{
    if (!outputs[OUTPUT_HTML].path)
        return false;
    survive_failed_writes();
    comparison = compared;
    must_write(&outputs[OUTPUT_HTML], NULL);
    fatal_set_hook(NULL);
    return outputs[OUTPUT_HTML].is_stdout;
}
