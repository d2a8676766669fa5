#include "commands/options.h"

#include "commands/budget_file.h"
#include "commands/flags.h"
#include "policy/budget.h"
#include "protocol/environment.h"
#include "resolve/origin.h"
#include "util/bytes.h"
#include "util/memory.h"
#include "util/secrets.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct parser {
    struct options *options;
    const struct command *command;
    const char *error; /* the first; parsing goes on, to learn the paths of the outputs */
};

PRINTF_LIKE(2) static void complain(struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->error)
        parser->error = arena_vformat(parser->options->policy->memory, format, arguments);
    va_end(arguments);
}

bool options_parse_number(const char *text, uint64_t *number)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return !errno && *number <= INT64_MAX;
}

static int64_t take_number(struct parser *parser, const struct flag *flag, uint64_t lowest,
                           uint64_t highest)
{
    uint64_t number = 0;
    bool all_digits = *optarg && !optarg[strspn(optarg, "0123456789")];
    if (all_digits && (!options_parse_number(optarg, &number) || number > highest))
        complain(parser, "--%s %s is too large; give at most %ju", flag->name, optarg,
                 (uintmax_t)highest);
    else if (!all_digits || number < lowest)
        complain(parser, "--%s needs a whole number, %ju or more%s, not '%s'", flag->name,
                 (uintmax_t)lowest, flag->action.id == FLAG_LOOP_THRESHOLD ? ", or 'off'" : "",
                 optarg);
    return (int64_t)number;
}

static double take_seconds(struct parser *parser)
{
    char *end;
    double seconds = strtod(optarg, &end);
    if (*end || optarg[strspn(optarg, "0123456789.e")] || seconds <= 0 || seconds > 1e9)
        complain(parser, "--timeout needs a number of seconds above 0, such as 90 or 0.5, not '%s'",
                 optarg);
    return seconds;
}

static const char *take_text(struct parser *parser, const struct flag *flag)
{
    /* `--json --max-kernels 4` lacks its file, and must not create one named like a flag. */
    if (*optarg && (strncmp(optarg, "--", 2) != 0 || strcmp(flag->value, "FILE") != 0))
        return optarg;
    complain(parser, "--%s needs a value, as in --%s %s, not '%s'", flag->name, flag->name,
             flag->value, optarg);
    return NULL;
}

/* One of the two names from `first` on. */
static int take_choice(struct parser *parser, const struct flag *flag, const char *const *names,
                       int first)
{
    bool second = strcmp(optarg, names[first + 1]) == 0;
    if (!second && strcmp(optarg, names[first]) != 0)
        complain(parser, "--%s needs '%s' or '%s', not '%s'", flag->name, names[first],
                 names[first + 1], optarg);
    return first + second;
}

static int64_t take_maximum(struct parser *parser, const struct flag *flag)
{
    if (count_table[flag->action.at].unit != UNIT_BYTES)
        return take_number(parser, flag, 0, INT64_MAX);
    uint64_t bytes = 0;
    const char *problem = bytes_parse(optarg, &bytes);
    if (problem)
        complain(parser, "--%s '%s' %s", flag->name, optarg, problem);
    return (int64_t)bytes;
}

static void take_step_loop(struct parser *parser, struct cuts *cuts)
{
    const char *colon = strrchr(optarg, ':');
    uint64_t line = 0;
    if (!colon || colon == optarg || !options_parse_number(colon + 1, &line) || !line ||
        line > UINT32_MAX) {
        complain(parser,
                 "--step-loop needs the file and line of a loop, such as "
                 "train.py:40, not '%s'",
                 optarg);
        return;
    }
    AUTO_FREE char *file = must_format("%.*s", (int)(colon - optarg), optarg);
    cuts->steps = true;
    cuts->loop = (struct loop_name){arena_strdup(parser->options->policy->memory, file),
                                    .line = (uint32_t)line};
}

static void take_flag(struct parser *parser, const struct flag *flag)
{
    struct options *options = parser->options;
    struct settings *settings = &options->policy->flags;
    switch (flag->action.id) {
    case FLAG_SWITCH:
        *(bool *)((char *)options + flag->action.at) = true;
        break;
    case FLAG_TEXT:
        *(const char **)((char *)options + flag->action.at) = take_text(parser, flag);
        break;
    case FLAG_MAX:
        settings->max[flag->action.at] = take_maximum(parser, flag);
        break;
    case FLAG_HELP:
        flags_print_help(parser->command);
    case FLAG_MIN_KERNELS:
        settings->min_kernels = take_number(parser, flag, 0, INT64_MAX);
        break;
    case FLAG_REGION:
        if (take_text(parser, flag))
            policy_add_selector(options->policy,
                                secrets_mask(arena_strdup(options->policy->memory, optarg)));
        break;
    case FLAG_SKIP:
        settings->skip = take_number(parser, flag, 0, INT64_MAX);
        break;
    case FLAG_SCOPE:
        settings->scope = take_choice(parser, flag, scope_names, SCOPE_PROCESS);
        break;
    case FLAG_STEP_LOOP:
        take_step_loop(parser, &options->request.fold.cuts);
        break;
    case FLAG_FUNCTION:
        if (take_text(parser, flag))
            cuts_add_function(&options->request.fold.cuts, options->policy->memory, optarg);
        break;
    case FLAG_STOP_AFTER:
        options->request.fold.stop_after = (uint64_t)take_number(parser, flag, 1, INT64_MAX);
        break;
    case FLAG_LOOP_THRESHOLD:
        settings->loop_threshold = strcmp(optarg, "off") == 0
                                       ? LOOP_THRESHOLD_OFF
                                       : take_number(parser, flag, 0, INT64_MAX);
        break;
    case FLAG_LOOP_RULE:
        settings->loop_rule = take_choice(parser, flag, loop_rule_names, LOOP_RULE_SHARE);
        break;
    case FLAG_SMS:
        options->request.fold.pinned_sms = (uint32_t)take_number(parser, flag, 1, INT32_MAX);
        break;
    case FLAG_BUDGET:
        if (options->budget_path)
            complain(parser, "--budget is given twice; put all regions in one file");
        else
            options->budget_path = take_text(parser, flag);
        break;
    case FLAG_TIMEOUT:
        options->request.timeout_seconds = take_seconds(parser);
        break;
    case FLAG_REPORT_ONLY:
        options->report_only = options->outputs.no_github = true;
        break;
    case FLAG_NO_LINES:
        options->request.fold.lines = false;
        break;
    case FLAG_OWN:
    case FLAG_LIBRARY:
        if (take_text(parser, flag))
            origin_override(optarg, flag->action.id == FLAG_OWN ? ORIGIN_USER : ORIGIN_LIBRARY);
        break;
    }
}

static void complain_unknown(struct parser *parser, const char *word)
{
    AUTO_FREE char *name = must_format("%.*s", (int)strcspn(word, "="), word);
    complain(parser, "unknown option '%s'; the nearest is --%s (see 'gpuflight %s --help')", name,
             flags_nearest(name + strspn(name, "-"), parser->command->id), parser->command->name);
}

static void take_option(struct parser *parser, const char *word, int result)
{
    const struct flag *flag = flags_find(word, parser->command->id);
    const char *name = parser->command->name;
    if (!flag)
        complain_unknown(parser, word);
    else if (!(flag->commands & parser->command->id))
        complain(parser, "--%s does not apply to '%s'; see 'gpuflight %s --help'", flag->name, name,
                 name);
    else if (result == ':')
        complain(parser, "--%s needs a value, as in --%s %s", flag->name, flag->name, flag->value);
    else if (result == '?')
        complain(parser, "--%s takes no value; leave out the '='", flag->name);
    else
        take_flag(parser, flag);
}

static void scan(struct parser *parser, int argc, char **argv)
{
    AUTO_FREE struct option *table = flags_for_getopt();
    /* '+' stops at the program's name; '-' hands over files as they come. */
    struct options *options = parser->options;
    const char *mode = parser->command->id & TAKES_PROGRAM ? "+:h" : "-:h";
    options->operands = must_calloc((size_t)argc + 1, sizeof *options->operands);
    optind = 0;
    for (int word = 1, result; (result = getopt_long(argc, argv, mode, table, NULL)) != -1;
         word = optind) {
        if (result == 1)
            options->operands[options->operand_count++] = optarg;
        else
            take_option(parser, argv[word], result);
    }
    while (optind < argc)
        options->operands[options->operand_count++] = argv[optind++];
}

static void check_combination(struct parser *parser)
{
    const struct options *options = parser->options;
    if (!options->operand_count && !(parser->command->id & (FOR_JUDGE | FOR_EXPLAIN)))
        complain(parser, "no %s was named; see 'gpuflight %s --help'",
                 parser->command->id & TAKES_PROGRAM ? "program"
                 : parser->command->id == FOR_REPLAY ? "recording"
                                                     : "report file",
                 parser->command->name);
    if (parser->command->id & TESTING && !options->budget_path)
        complain(parser, "the suite's record was not named; add --budget FILE");
    if (options->update && !options->budget_path)
        complain(parser, "--update needs the file to write; add --budget FILE");
    if (options->update && options->report_only)
        complain(parser, "--update cannot be used with --report-only, which would hide a "
                         "refusal; save the reports and use 'gpuflight report --update'");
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

static bool read_switch(struct parser *parser, const char *name)
{
    enum switch_state state = environment_switch(environ, name);
    if (state == SWITCH_UNKNOWN)
        complain(parser, "%s is '%s', which is neither on nor off; set it to 1 or 0", name,
                 getenv(name));
    return state == SWITCH_ON;
}

void options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
    *options = (struct options){.policy = policy_new(arena_new()), .request = {.fold.lines = true}};
    struct parser parser = {.options = options, .command = command};
    scan(&parser, argc, argv);
    options->update |= command->id & TESTING && read_switch(&parser, "GPUFLIGHT_UPDATE");
    if (command->id & TAKES_PROGRAM)
        read_switch(&parser, NATIVE_LINES_VARIABLE); /* the shim's, which cannot complain */
    check_combination(&parser);

    bool running = command->id & TAKES_PROGRAM;
    options->request.argv = options->operands;
    options->request.fold.policy = options->policy;
    options->outputs.budget = options->budget_path;
    options->outputs.operands = options->operands;
    options->outputs.running = running;
    options->outputs.replaying = command->id == FOR_REPLAY;
    options->outputs.write_json = command->write_json;
    /* In `report --json saved.json` the file was meant as the input. */
    if (running || options->operand_count >= (command->id == FOR_JUDGE ? 2 : 1))
        outputs_open(&options->outputs, parser.error);
    if (parser.error)
        fatal("%s", parser.error);
    if (options->budget_path && !(command->id & TESTING))
        options->policy->budget =
            budget_file_load(options->policy->memory, options->budget_path, options->update, false);
    options->policy->updating = options->update;
    if (running || options->outputs.replaying)
        settle_cuts(&options->request.fold);
}
