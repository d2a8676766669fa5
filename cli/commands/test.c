/* The launcher for CTest and Meson. A suite's record is a budget with an entry for each test, which
 * holds that test's whole program. */
#include "commands/budget_file.h"
#include "commands/commands.h"
#include "commands/suite.h"
#include "commands/test_name.h"
#include "commands/test_output.h"
#include "findings/verdict.h"
#include "policy/budget.h"
#include "util/escape.h"
#include "util/files.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/resource.h>

static struct policy *policy_of(const struct budget *suite, const struct budget_entry *entry)
{
    struct policy *policy = policy_of_test(suite->memory, entry, PROGRAM_REGION);
    policy->budget->gpu = suite->gpu;
    return policy;
}

static void record(const struct options *options, struct report *report)
{
    struct held_budget held = budget_file_hold(options->budget_path, options->policy->budget);
    struct test_name name = test_name(options->operands, held.budget, options->budget_path);
    struct policy *policy = policy_of(held.budget, name.renames ? name.entry : NULL);
    policy->updating = true;
    verdict_judge(report, policy);
    budget_update(policy, report);
    verdict_judge(report, policy);
    if (report->verdict == VERDICT_PASS) {
        struct budget_entry entry = policy->budget->entries[0];
        entry.name = name.text;
        entry.literal |= budget_entry_is_glob(&entry);
        entry.settings.loop_threshold = NO_LIMIT;
        if (name.renames)
            *name.entry = entry;
        else
            budget_add(held.budget, &entry);
        held.budget->gpu = policy->budget->gpu;
        budget_index(held.budget);
    }
    budget_file_release(&held, report->verdict == VERDICT_PASS);
}

/* So that a suite with no GPU work yet can be checked too. */
static void create_record(const struct options *options)
{
    if (access(options->budget_path, F_OK) == 0)
        return;
    struct held_budget held = budget_file_hold(options->budget_path, options->policy->budget);
    budget_file_release(&held, true);
}

static void tell(const char *before, const char *name, const char *after)
{
    fprintf(stderr, "gpuflight: %s'", before);
    escape_terminal(stderr, name);
    fprintf(stderr, "'%s\n", after);
}

/* Runners tell a crash from an exit status. */
static void end_by_signal(int number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

/* CMake has frameworks list their tests through the launcher, at build time; and it may apply a
 * launcher twice, as the launcher and as the emulator. */
static bool is_no_test(char *const *argv)
{
    bool lists = false;
    for (char *const *word = argv + 1; *word; word++)
        lists |= fnmatch("--@(gtest_list_tests|list-@(tests|test-names-only|test-cases|"
                         "test-suites|reporters))",
                         *word, FNM_EXTMATCH) == 0;
    return lists || (strcmp(file_name(argv[0]), "gpuflight") == 0 && argv[1] &&
                     strcmp(argv[1], "test") == 0);
}

/* Of a test that exited with status 0. It may judge the report. */
static enum test_outcome conclude(const struct options *options, struct test_name name,
                                  struct report *report)
{
    bool has_entry = options->update ? name.renames : name.entry != NULL;
    if (!has_entry && !counts_hold_work(&report->total))
        return report->doubts.count ? TEST_UNOBSERVED : TEST_IDLE;
    if (!has_entry && !options->update) {
        tell("the test ", name.text, " has GPU work and no record; GPUFLIGHT_UPDATE=1 adds it");
        return TEST_UNRECORDED;
    }
    if (options->update)
        record(options, report);
    else
        verdict_judge(report, options->request.fold.policy);
    if (report->verdict == VERDICT_PASS)
        return options->update ? TEST_RECORDED : TEST_KEPT;
    tell("the test ", name.text,
         options->update ? " was not recorded"
                         : " is held to its record; GPUFLIGHT_UPDATE=1 renews it");
    outputs_write(report);
    return TEST_FAILED;
}

static int launch_test(struct options *options)
{
    if (is_no_test(options->operands)) {
        execvp(options->operands[0], options->operands);
        fatal("cannot run '%s': %s; check the path", options->operands[0], strerror(errno));
    }
    struct budget *suite =
        budget_file_load(options->policy->memory, options->budget_path, options->update, false);
    options->policy->budget = suite;
    if (options->update)
        create_record(options);
    struct test_name name = test_name(options->operands, suite, options->budget_path);
    struct policy *policy = policy_of(suite, name.entry);
    policy->updating = options->update;
    options->request.fold.policy = policy;
    if (name.entry)
        test_output_watch();
    struct report *report = observe_program(&options->request);
    enum skip_sign skip = test_output_end();
    skip = counts_hold_work(&report->total) ? SKIP_NONE : skip;

    int signal_number = report->program.signal;
    int status = signal_number ? 128 + signal_number : report->program.exit_code;
    enum test_outcome outcome = TEST_UNFINISHED;
    if (status == 0 && skip != SKIP_REPORTED)
        outcome = conclude(options, name, report);
    if (outcome == TEST_FAILED || outcome == TEST_UNRECORDED) {
        status = outcome == TEST_FAILED ? (int)report->verdict : VERDICT_INCONCLUSIVE;
        /* CTest ignores the status of a test with a PASS_REGULAR_EXPRESSION, but no signal. A
         * signal would also override a SKIP_REGULAR_EXPRESSION. */
        signal_number = test_is_under_ctest() && !skip ? SIGTERM : 0;
        outcome = skip ? TEST_UNFINISHED : outcome;
    }
    suite_tell(outcome, name.entry && outcome != TEST_RECORDED ? name.entry->name : name.text);
    report_free(report);
    if (signal_number)
        end_by_signal(signal_number);
    return status;
}

const struct command command_test = {
    .id = FOR_TEST,
    .name = "test",
    .brief = "hold one test of a CTest or Meson suite to its record",
    .run = launch_test,
    .summary =
        "Usage: gpuflight test --budget FILE [OPTION]... [--] PROGRAM [ARGUMENT]...\n\n"
        "Runs one test of a CTest or Meson suite, and holds it to its own entry in FILE.\n"
        "With GPUFLIGHT_UPDATE=1 it records that entry. A test's own failure or skip stands.\n",
    .examples =
        "  cmake -B build -DCMAKE_TEST_LAUNCHER=\"gpuflight;test;--budget;$PWD/gpuflight.json\"\n"
        "  GPUFLIGHT_UPDATE=1 ctest --test-dir build -j 8\n"
        "  meson test -C build --wrapper \"gpuflight test --budget $PWD/gpuflight.json\"\n",
};
