/* Runs CTest or Meson, and sums up what the launchers in front of its tests found. */
#include "commands/suite.h"

#include "commands/budget_file.h"
#include "commands/commands.h"
#include "util/escape.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

/* The path of a file to append to: for each test, its outcome as a digit, its name and a NUL. */
#define JOURNAL_VARIABLE "GPUFLIGHT_SUITE"

enum {
    MOST_NAMES = 10,
    /* Beside the outcomes. */
    NOT_RUN = TEST_OUTCOMES,
    GROUPS
};

static const char *const headings[GROUPS] = {
    [TEST_FAILED] = "failed",
    [TEST_UNRECORDED] = "not checked, with GPU work and no record",
    [TEST_UNFINISHED] = "not checked, as they were skipped or did not exit 0",
    [TEST_UNOBSERVED] = "not checked, as they could not be observed",
    [NOT_RUN] = "in the record, but did not run",
};

struct tests {
    const char **names;
    size_t count;
};

void suite_tell(enum test_outcome outcome, const char *name)
{
    const char *path = getenv(JOURNAL_VARIABLE);
    if (!path)
        return;
    AUTO_FREE char *line = must_format("%d%s", outcome, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || write(fd, line, strlen(line) + 1) < 0)
        fatal("cannot reach 'gpuflight suite' at '%s': %s; run both as one user, in one container",
              path, strerror(errno));
}

static void sort_into_groups(struct arena *arena, const char *journal, size_t size,
                             const struct budget *record, struct tests *groups)
{
    AUTO_INDEX struct index ran = {0};
    const char *end = journal + size;
    for (const char *at = journal; memchr(at, '\0', (size_t)(end - at)); at += strlen(at) + 1) {
        if (*at >= '0' && *at < '0' + TEST_OUTCOMES) {
            *ARENA_APPEND(arena, groups[*at - '0'].names, groups[*at - '0'].count) = at + 1;
            index_add_text(&ran, at + 1);
        }
    }
    ARRAY_EACH (const struct budget_entry, entry, record->entries, record->entry_count)
        if (index_find_text(&ran, entry->name) == NOT_INDEXED)
            *ARENA_APPEND(arena, groups[NOT_RUN].names, groups[NOT_RUN].count) = entry->name;
}

static void put_line(const char *before, const char *text)
{
    escape_between(stderr, escape_terminal, before, text, "\n");
}

static void put_summary(struct arena *arena, const struct options *options,
                        const struct tests *groups)
{
    size_t kept = groups[TEST_KEPT].count, failed = groups[TEST_FAILED].count;
    const char *line =
        options->update
            ? arena_format(arena, "recorded %s in %s",
                           phrase_amount(arena, groups[TEST_RECORDED].count, "test", "tests"),
                           options->budget_path)
            : arena_format(arena, "%s checked against %s: %zu kept, %zu failed",
                           phrase_amount(arena, kept + failed, "test", "tests"),
                           options->budget_path, kept, failed);
    if (groups[TEST_IDLE].count)
        line = arena_format(arena, "%s; %zu had no GPU work", line, groups[TEST_IDLE].count);
    put_line("gpuflight: ", line);
    for (int i = 0; i < GROUPS; i++) {
        if (!headings[i] || !groups[i].count)
            continue;
        fprintf(stderr, "  %zu %s:\n", groups[i].count, headings[i]);
        size_t shown = options->verbose ? groups[i].count : MOST_NAMES;
        for (size_t j = 0; j < groups[i].count && j <= shown; j++)
            put_line("    ", j < shown ? groups[i].names[j] : "... (see --verbose)");
    }
}

/* A launcher's test reports to that launcher, so the runner's report holds only the others. */
static enum verdict conclude(struct arena *arena, const struct report *runner,
                             const struct tests *groups)
{
    bool escaped = counts_hold_work(&runner->total);
    bool saw_none =
        !groups[TEST_KEPT].count && !groups[TEST_FAILED].count && !groups[TEST_RECORDED].count;
    if (escaped)
        put_line("gpuflight: tests with no launcher were not checked, and made ",
                 arena_format(arena, "%s; put 'gpuflight test' in front of each",
                              phrase_main_counts(arena, &runner->total)));
    else if (saw_none)
        put_line("gpuflight: ", "checked nothing: no test with GPU work finished under a launcher");
    if (groups[TEST_FAILED].count)
        return VERDICT_FAIL;
    if (groups[TEST_UNRECORDED].count)
        return VERDICT_INCONCLUSIVE;
    if (!program_ended_well(&runner->program))
        return VERDICT_PROGRAM_FAILED;
    return escaped || saw_none ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
}

static int run_suite(struct options *options)
{
    budget_file_load(options->policy->memory, options->budget_path, options->update, false);
    AUTO_CLOSE int fd = memfd_create("gpuflight-suite", MFD_CLOEXEC);
    if (fd < 0)
        fatal("cannot make a file in memory: %s; raise the limit on files", strerror(errno));
    AUTO_FREE char *address = must_format(JOURNAL_VARIABLE "=/proc/%d/fd/%d", getpid(), fd);
    options->request.environment =
        (const char *[]){address, options->update ? "GPUFLIGHT_UPDATE=1" : NULL, NULL};
    struct report *runner = observe_program(&options->request);

    size_t size;
    AUTO_FREE char *journal = files_read_whole("list of tests", address, fd, BUDGET_MAX_MIB, &size);
    struct budget *record =
        budget_file_load(runner->memory, options->budget_path, options->update, false);
    struct tests groups[GROUPS] = {0};
    sort_into_groups(runner->memory, journal, size, record, groups);
    put_summary(runner->memory, options, groups);
    enum verdict verdict = conclude(runner->memory, runner, groups);
    observe_repeat_ctrl_c(&runner->program);
    report_free(runner);
    return (int)verdict;
}

const struct command command_suite = {
    .id = FOR_SUITE,
    .name = "suite",
    .brief = "run such a suite, and say which tests were checked",
    .run = run_suite,
    .summary =
        "Usage: gpuflight suite --budget FILE [OPTION]... [--] RUNNER [ARGUMENT]...\n\n"
        "Runs CTest or Meson, whose tests have 'gpuflight test' as their launcher, and says\n"
        "which were checked. GPU work that no launcher saw, or no test at all, is exit 3.\n",
    .examples = "  gpuflight suite --budget gpuflight.json --update ctest --test-dir build -j 8\n"
                "  gpuflight suite --budget gpuflight.json ctest --test-dir build -j 8\n",
};
