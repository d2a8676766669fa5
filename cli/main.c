#include "commands/budget_file.h"
#include "commands/commands.h"
#include "util/array.h"
#include "util/text.h"

#include <fcntl.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &command_run,  &command_replay, &command_scale,   &command_report, &command_diff,
    &command_test, &command_suite,  &command_explain, &command_judge,
};

static void print_help(void)
{
    puts("Usage: gpuflight COMMAND [OPTION]... [ARGUMENT]...\n\n"
         "Counts the GPU work that an unmodified CUDA program submits, and gives a verdict.\n\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s%s\n", commands[i]->name, commands[i]->brief);
    puts("\nExamples:\n"
         "  gpuflight run python train.py\n"
         "  gpuflight run --max-kernels 4 --max-syncs 0 --json out.json ./prog\n"
         "  gpuflight run --budget gpuflight.json --update python train.py\n"
         "  gpuflight scale --sizes 64,256,1024 -- ./prog {n}\n\n"
         "Exit: 0 pass, 1 fail, 2 error, 3 inconclusive, 4 the program failed or timed out.\n"
         "'gpuflight COMMAND --help' lists its options; 'gpuflight --version' gives the version.");
}

/* No file of ours may become descriptor 0, 1 or 2. The stand-ins close on exec, so the program
 * finds them closed, and each is opened the wrong way round, so that using it fails as before. */
static void reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) != fd)
            fatal("descriptor %d is closed and /dev/null cannot be opened; redirect it", fd);
}

static const struct command *find_command(const char *name)
{
    const char *names[COUNT_OF(commands) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
        names[i] = commands[i]->name;
    }
    if (name[0] == '-')
        fatal("unknown option '%s'; options follow the command, as in 'gpuflight run %s ...'", name,
              name);
    if (strpbrk(name, "/.") || strncmp(name, "python", strlen("python")) == 0)
        fatal("unknown command '%s'; to run a program, use 'gpuflight run %s'", name, name);
    fatal("unknown command '%s'; the nearest is '%s' (see 'gpuflight --help')", name,
          spelling_nearest(name, names));
}

/* Once the budget is read, since it can ask for these too. */
static void settle_cuts(struct fold_options *fold)
{
    if (fold->policy->budget)
        budget_apply_cuts(fold->policy->budget, &fold->cuts, &fold->pinned_sms);
    if (fold->cuts.steps && fold->cuts.step_kernel)
        fatal("--step-kernel and the step loop would both make '" STEP_REGION
              "'; give one of them");
    if (!fold->lines && (fold->cuts.steps || fold->cuts.function_count))
        fatal("steps and functions are found in call stacks; leave out --no-lines");
    if (fold->stop_after && fold->verify)
        fatal("--verify needs records that a program hands over at its end; leave out "
              "--stop-after");
}

/* Wrong usage is an error only once the outputs are open, so that they hold it. */
static int run(const struct command *command, char **words)
{
    struct options *options = flags_parse(command, words);
    if (!options) {
        flags_print_help(command);
        files_flush_stdout();
        return 0;
    }
    /* In `report --json saved.json` the file was meant as the input. */
    if (command->id & TAKES_PROGRAM || options->operand_count >= (command->id == FOR_JUDGE ? 2 : 1))
        outputs_open(options);
    if (options->wrong_usage)
        fatal("%s", options->wrong_usage);
    if (options->budget_path && command->id & LIMITING)
        options->policy->budget =
            budget_file_load(options->memory, options->budget_path, options->update, false);
    if (command->id & FOLDING)
        settle_cuts(&options->request.fold);
    int status = command->run(options);
    /* A verdict that is in the files by now must stay the exit status. */
    if (command->id & (FOR_DIFF | FOR_EXPLAIN))
        files_flush_stdout();
    return status;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    if (argc < 2)
        fatal("no command was given; try 'gpuflight run PROGRAM', or 'gpuflight --help'");
    bool wants_help =
        !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    int status = 0;
    if (wants_help && argc > 2)
        flags_print_help(find_command(argv[2]));
    else if (wants_help)
        print_help();
    else if (strcmp(argv[1], "--version") == 0)
        puts("gpuflight " GPUFLIGHT_VERSION);
    else if (strcmp(argv[1], "pytest-record") == 0)
        status = command_pytest_record(argc - 1, argv + 1);
    else
        return run(find_command(argv[1]), argv + 2);
    files_flush_stdout();
    return status;
}
