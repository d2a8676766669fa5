/* Every flag of every command, in one table that serves parsing and --help. */
#include "commands/commands.h"
#include "protocol/environment.h"
#include "resolve/origin.h"
#include "util/memory.h"
#include "util/secrets.h"
#include "util/text.h"
#include "words/phrases.h"

struct flag {
    const char *name;
    const char *value; /* NULL for a switch, which sets `target` to true */
    unsigned commands;
    void (*take)(const struct flag *flag, char *value);
    void *target;
    const char *help; /* in a row with no name, the heading of those that follow */
};

static struct options options;
static struct settings settings;
static struct fold_options fold;
static bool no_lines, wants_help;

/* Parsing goes on, to learn the paths of the outputs. */
PRINTF_LIKE(1) static void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!options.wrong_usage)
        options.wrong_usage = arena_vformat(options.memory, format, arguments);
    va_end(arguments);
}

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool flags_parse_number(const char *text, uint64_t *number)
{
    return is_digits(text) && (*number = strtoull(text, NULL, 10)) <= INT64_MAX;
}

static int64_t number_of(const struct flag *flag, const char *value, uint64_t lowest,
                         uint64_t highest)
{
    uint64_t number = strtoull(value, NULL, 10);
    if (!is_digits(value) || number < lowest)
        complain("--%s needs a whole number, %ju or more%s, not '%s'", flag->name,
                 (uintmax_t)lowest, flag->target == &settings.loop_threshold ? ", or 'off'" : "",
                 value);
    else if (number > highest)
        complain("--%s %s is too large; give at most %ju", flag->name, value, (uintmax_t)highest);
    return (int64_t)number;
}

static void take_count(const struct flag *flag, char *value)
{
    bool off = flag->target == &settings.loop_threshold && strcmp(value, "off") == 0;
    *(int64_t *)flag->target = off ? LOOP_THRESHOLD_OFF : number_of(flag, value, 0, INT64_MAX);
}

static void take_stop_after(const struct flag *flag, char *value)
{
    fold.stop_after = (uint64_t)number_of(flag, value, 1, INT64_MAX);
}

static void take_sms(const struct flag *flag, char *value)
{
    fold.pinned_sms = (uint32_t)number_of(flag, value, 1, INT32_MAX);
}

static void take_bytes(const struct flag *flag, char *value)
{
    const char *problem = bytes_parse(value, flag->target);
    if (problem)
        complain("--%s '%s' %s", flag->name, value, problem);
}

static void take_seconds(const struct flag *flag, char *value)
{
    char *end;
    double seconds = options.request.timeout_seconds = strtod(value, &end);
    if (*end || value[strspn(value, "0123456789.e")] || seconds <= 0 || seconds > 1e9)
        complain("--%s needs a number of seconds above 0, such as 90 or 0.5, not '%s'", flag->name,
                 value);
}

static void take_text(const struct flag *flag, char *value)
{
    if (flag->target == &options.budget_path && options.budget_path)
        complain("--budget is given twice; put all regions in one file");
    else
        *(char **)flag->target = value;
}

/* Each has two names, from `first` on. */
static void take_choice(const struct flag *flag, char *value)
{
    bool is_scope = flag->target == &settings.scope;
    int first = is_scope ? SCOPE_PROCESS : LOOP_RULE_SHARE;
    const char *const *names = (is_scope ? scope_names : loop_rule_names) + first;
    bool second = strcmp(value, names[1]) == 0;
    if (!second && strcmp(value, names[0]) != 0)
        complain("--%s needs '%s' or '%s', not '%s'", flag->name, names[0], names[1], value);
    *(int *)flag->target = first + second;
}

static void take_region(const struct flag *flag, char *value)
{
    (void)flag;
    policy_add_selector(options.policy, secrets_mask(arena_strdup(options.memory, value)));
}

static void take_function(const struct flag *flag, char *value)
{
    cuts_add_function(flag->target, options.memory, value);
}

static void take_origin(const struct flag *flag, char *value)
{
    origin_override(value, strcmp(flag->name, "own") == 0 ? ORIGIN_USER : ORIGIN_LIBRARY);
}

static void take_step_loop(const struct flag *flag, char *value)
{
    const char *colon = strrchr(value, ':');
    uint64_t line;
    if (colon && colon > value && flags_parse_number(colon + 1, &line) && line &&
        line <= UINT32_MAX)
        fold.cuts.loop = (struct loop_name){
            arena_format(options.memory, "%.*s", (int)(colon - value), value), .line = line};
    else
        complain("--%s needs the file and line of a loop, such as train.py:40, not '%s'",
                 flag->name, value);
    fold.cuts.steps = true;
}

/* clang-format off */
#define AS_MAXIMUM(name, key, one, many, flag, unit, traits, help)                        \
    {"max-" flag, "N", LIMITING, (unit) == UNIT_BYTES ? take_bytes : take_count,                   \
     &settings.max[COUNT_##name], help},

static const struct flag flags[] = {
    {.help = "What is compared"},
    {"region", "GLOB", FOR_DIFF, take_region, NULL, "only these regions (repeatable)"},
    {"time", NULL, FOR_DIFF, NULL, &options.time,
     "the host's time too, which differs from run to run"},

    {.help = "What is judged"},
    {"sizes", "N,N,N", FOR_SCALE, take_text, &options.sizes,
     "three sizes or more to run the program at"},
    {"region", "GLOB", JUDGING, take_region, NULL,
     "only these regions (repeatable; default: all marked ones)"},
    {"skip", "N", JUDGING, take_count, &settings.skip,
     "leave out each process's first N visits of a region"},
    {"scope", "WHICH", JUDGING, take_choice, &settings.scope,
     "a visit takes in its 'process' (default) or its 'thread'"},
    {"steps", NULL, FOLDING, NULL, &fold.cuts.steps,
     "find the step loop; each turn is a visit of '(step)'"},
    {"step-loop", "FILE:LINE", FOLDING, take_step_loop, NULL,
     "as --steps, with the loop on this line"},
    {"function", "GLOB", FOLDING, take_function, &fold.cuts,
     "each call of this function is a visit (repeatable)"},
    {"step-kernel", "GLOB", FOLDING, take_text, &fold.cuts.step_kernel,
     "start a visit of '(step)' at each launch of this kernel"},

    {.help = "Limits, for each visit"},
    COUNT_TABLE(AS_MAXIMUM)
    {"min-kernels", "N", LIMITING, take_count, &settings.min_kernels,
     "fail on fewer, as after a fall back to the CPU"},
    {"budget", "FILE", LIMITING, take_text, &options.budget_path,
     "limits for each region; flags override them"},
    {"update", NULL, LIMITING, NULL, &options.update,
     "write or refresh the budget from these counts"},

    {.help = "The loop rule"},
    {"loop-rule", "WHICH", LIMITING, take_choice, &settings.loop_rule,
     "judge each loop of the 'source' (default), or their 'share'"},
    {"loop-threshold", "N", LIMITING, take_count, &settings.loop_threshold,
     "small launches repeat above N (default 16), or 'off'"},
    {"sms", "N", LIMITING, take_sms, NULL, "judge launch sizes as on a GPU with N SMs"},

    {.help = "The program"},
    {"timeout", "SECONDS", RUNNING, take_seconds, NULL,
     "end it after this long, and report with exit 4"},
    {"stop-after", "N", FOLDING, take_stop_after, NULL, "end it after N visits, and judge those"},
    {"allow-stop", NULL, RUNNING, NULL, &options.request.allow_stop,
     "an end by a passed-on SIGTERM or SIGINT is a normal exit"},
    {"report-only", NULL, FOLDING, NULL, &options.report_only,
     "exit with its status instead of the verdict"},
    {"no-lines", NULL, FOLDING, NULL, &no_lines, "do not look up source lines"},
    {"no-probes", NULL, RUNNING, NULL, &options.request.no_probes, "do not time the GPU's work"},
    {"own", "GLOB", FOLDING, take_origin, NULL, "take these files for your own code (repeatable)"},
    {"library", "GLOB", FOLDING, take_origin, NULL,
     "take these files for a library's (repeatable)"},
    {"verify", NULL, FOLDING, NULL, &fold.verify,
     "check the counts against CUPTI, and add GPU times"},

    {.help = "Output"},
    {"json", "FILE", JUDGING, take_text, &options.paths[OUTPUT_JSON],
     "the whole report, for scripts, 'report' and 'diff'"},
    {"html", "FILE", JUDGING, take_text, &options.paths[OUTPUT_HTML], "one self-contained page"},
    {"html", "FILE", FOR_DIFF, take_text, &options.paths[OUTPUT_HTML],
     "a page with the two side by side"},
    {"markdown", "FILE", JUDGING, take_text, &options.paths[OUTPUT_MARKDOWN],
     "a summary for a pull request"},
    {"junit", "FILE", JUDGING, take_text, &options.paths[OUTPUT_JUNIT],
     "a test case for each region"},
    {"folded", "FILE", JUDGING, take_text, &options.paths[OUTPUT_FOLDED],
     "the call tree, for flame graph tools"},
    {"trace", "FILE", FOLDING, take_text, &options.paths[OUTPUT_TRACE],
     "a timeline that Perfetto opens"},
    {"record", "FILE", FOR_RUN, take_text, &options.paths[OUTPUT_RECORD],
     "all that was observed, for 'replay'"},
    {"force", NULL, JUDGING | FOR_DIFF, NULL, &options.force,
     "overwrite a file even if it looks like no output"},
    {"quiet", NULL, JUDGING, NULL, &options.quiet, "no report on the terminal"},
    {"verbose", NULL, JUDGING | FOR_DIFF, NULL, &options.verbose,
     "more on the terminal: further rows, counts and frames"},
    {"no-github", NULL, JUDGING, NULL, &options.no_github,
     "no annotations or step summary under GitHub Actions"},

    {.help = "The record"},
    {"budget", "FILE", FOR_TEST, take_text, &options.budget_path,
     "the suite's record, by its full path in the source folder"},
    {"update", NULL, FOR_TEST, NULL, &options.update,
     "record this test, as GPUFLIGHT_UPDATE=1 does"},
    {"no-github", NULL, FOR_TEST, NULL, &options.no_github,
     "no annotations or step summary under GitHub Actions"},
    {"budget", "FILE", FOR_SUITE, take_text, &options.budget_path,
     "the record that the launchers were given"},
    {"update", NULL, FOR_SUITE, NULL, &options.update, "record each test that runs"},
    {"verbose", NULL, FOR_SUITE, NULL, &options.verbose, "name all tests that were not checked"},

    {.help = "Exercises"},
    {"list", NULL, FOR_JUDGE, NULL, &options.list, "list the built-in exercises"},
    {"statement", NULL, FOR_JUDGE, NULL, &options.statement, "print the exercise's task"},
    {"starter", NULL, FOR_JUDGE, NULL, &options.starter, "print the code to start from"},

    {.help = "Grading"},
    {"timeout", "SECONDS", FOR_JUDGE, take_seconds, NULL,
     "for the whole run, compiling included (default 120)"},
    {"python", "PATH", FOR_JUDGE, take_text, &options.python,
     "the interpreter of the harness (default python3)"},
    {"json", "FILE", FOR_JUDGE, take_text, &options.paths[OUTPUT_JSON],
     "the grade, for scripts, whatever it is"},
    {"force", NULL, FOR_JUDGE, NULL, &options.force,
     "overwrite that file even if it looks like no output"},

    {"help", NULL, ~0U, NULL, &wants_help, NULL},
};
/* clang-format on */

void flags_print_help(const struct command *command)
{
    fputs(command->summary, stdout);
    const char *heading = NULL;
    for (const struct flag *flag = flags; flag->help; flag++) {
        if (!flag->name)
            heading = flag->help;
        if (!flag->name || !(flag->commands & command->id))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        printf("  --%s %-*s %s\n", flag->name, 20 - (int)strlen(flag->name),
               flag->value ? flag->value : "", flag->help);
    }
    if (command->id & JUDGING)
        puts(
            "  In a FILE, %r is the rank, %h the host, %p the process and %% itself; - is stdout.");
    printf("\nExamples:\n%s", command->examples);
    if (command->id & JUDGING)
        puts("\nExit: 0 pass, 1 fail, 2 error, 3 inconclusive, 4 the program failed or timed out.");
}

/* The command's own before any other; or NULL. */
static const struct flag *find_flag(const char *name)
{
    const struct flag *found = NULL;
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (same_text(flag->name, name) && (!found || flag->commands & options.command->id))
            found = flag;
    return found;
}

/* Abbreviations are refused, as they would break once a flag is added. The flag that one stands
 * for still tells whether the next word is its value. In doubt it is not: that word may be the
 * program, whose own options must not be taken for outputs. */
static const struct flag *refuse_unknown(const char *typed)
{
    const char *names[COUNT_OF(flags) + 1] = {0}, *name = typed + strspn(typed, "-");
    for (size_t i = 0, count = 0; i < COUNT_OF(flags); i++)
        if (flags[i].commands & options.command->id)
            names[count++] = flags[i].name;
    const char *nearest = spelling_nearest(name, names);
    complain("unknown option '%s'; the nearest is --%s (see 'gpuflight %s --help')", typed, nearest,
             options.command->name);
    const struct flag *meant = NULL;
    for (const struct flag *flag = flags; typed[1] == '-' && flag < flags + COUNT_OF(flags); flag++)
        if (flag->name && starts_with(flag->name, typed + 2) && (!meant || !flag->value))
            meant = flag;
    return meant;
}

/* Returns whether `next`, which may be NULL, was its value. */
static bool take_option(const char *word, char *next)
{
    char *equals = strchr(word, '='), *value = equals ? equals + 1 : next;
    const char *typed = arena_format(options.memory, "%.*s", (int)strcspn(word, "="), word);
    const struct flag *flag = typed[1] == '-' ? find_flag(typed + 2) : NULL;
    const char *command = options.command->name;
    if (!flag)
        flag = refuse_unknown(typed);
    else if (!(flag->commands & options.command->id))
        complain("%s does not apply to '%s'; see 'gpuflight %s --help'", typed, command, command);
    else if (!flag->value && equals)
        complain("%s takes no value; leave out the '='", typed);
    else if (!flag->value)
        *(bool *)flag->target = true;
    else if (!value)
        complain("%s needs a value, as in %s %s", typed, typed, flag->value);
    /* `--json --max-kernels 4` lacks its file, and must not create one named like a flag. */
    else if (!*value || (starts_with(value, "--") && strcmp(flag->value, "FILE") == 0))
        complain("%s needs a value, as in %s %s, not '%s'", typed, typed, flag->value, value);
    else
        flag->take(flag, value);
    return flag && flag->value && !equals && next;
}

/* Options end at "--", and at a program's name. */
static void take_words(char **word)
{
    options.operands = word;
    for (bool ended = false; *word; word++) {
        if (ended || (*word)[0] != '-' || !(*word)[1]) {
            options.operands[options.operand_count++] = *word;
            ended |= (options.command->id & TAKES_PROGRAM) != 0;
        } else if (strcmp(*word, "--") == 0) {
            ended = true;
        } else {
            word += take_option(strcmp(*word, "-h") == 0 ? "--help" : *word, word[1]);
        }
    }
    options.operands[options.operand_count] = NULL;
}

static bool read_switch(const char *name)
{
    enum switch_state state = environment_switch(environ, name);
    if (state == SWITCH_UNKNOWN)
        complain("%s is '%s', which is neither on nor off; set it to 1 or 0", name, getenv(name));
    return state == SWITCH_ON;
}

static void check_combination(const struct command *command)
{
    if (!options.operand_count && !(command->id & (FOR_JUDGE | FOR_EXPLAIN)))
        complain("no %s was named; see 'gpuflight %s --help'",
                 command->id & TAKES_PROGRAM ? "program"
                 : command->id == FOR_REPLAY ? "recording"
                                             : "report file",
                 command->name);
    if (command->id & TESTING && !options.budget_path)
        complain("the suite's record was not named; add --budget FILE");
    if (options.update && !options.budget_path)
        complain("--update needs the file to write; add --budget FILE");
    if (options.update && options.report_only)
        complain("--update cannot be used with --report-only, which would hide a refusal; save the "
                 "reports and use 'gpuflight report --update'");
}

struct options *flags_parse(const struct command *command, char **words)
{
    options = (struct options){command, .memory = arena_new()};
    options.policy = policy_new(options.memory);
    settings = options.policy->flags;
    take_words(words);
    options.update |= command->id & TESTING && read_switch("GPUFLIGHT_UPDATE");
    if (command->id & TAKES_PROGRAM)
        read_switch(NATIVE_LINES_VARIABLE); /* the shim's, which cannot complain */
    check_combination(command);

    options.no_github |= options.report_only;
    options.policy->flags = settings;
    options.policy->updating = options.update;
    fold.policy = options.policy;
    fold.lines = !no_lines;
    options.request.fold = fold;
    options.request.argv = options.operands;
    return wants_help ? NULL : &options;
}
