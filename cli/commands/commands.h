/* The subcommands, their options, and the steps that they have in common. */
#pragma once

#include "findings/changes.h"
#include "observe/observe.h"

enum command_id {
    FOR_RUN = 1,
    FOR_SCALE = 2,
    FOR_REPORT = 4,
    FOR_DIFF = 8,
    FOR_JUDGE = 16,
    FOR_EXPLAIN = 32,
    FOR_TEST = 64,
    FOR_REPLAY = 128,
    FOR_SUITE = 256,

    RUNNING = FOR_RUN | FOR_SCALE,
    TESTING = FOR_TEST | FOR_SUITE,
    TAKES_PROGRAM = RUNNING | TESTING,
    FOLDING = RUNNING | FOR_REPLAY,
    LIMITING = FOR_RUN | FOR_REPLAY | FOR_REPORT,
    JUDGING = FOLDING | FOR_REPORT
};

enum output_format {
    OUTPUT_JSON,
    OUTPUT_HTML,
    OUTPUT_MARKDOWN,
    OUTPUT_JUNIT,
    OUTPUT_FOLDED,
    OUTPUT_TRACE,
    OUTPUT_RECORD,
    OUTPUT_FORMATS
};

struct options {
    const struct command *command;
    const char *wrong_usage;        /* the first error in the arguments, or NULL */
    struct arena *memory;           /* lasts until gpuflight ends */
    struct policy *policy;          /* the flags and the budget */
    struct observe_request request; /* its argv are the operands */
    char **operands;                /* the program and its arguments, or files; ends with NULL */
    size_t operand_count;
    const char *paths[OUTPUT_FORMATS]; /* as typed, with %r and its kin; or NULL */
    const char *budget_path, *sizes, *python;
    bool update, report_only, force, quiet, verbose, no_github;
    bool time;                     /* for diff */
    bool list, statement, starter; /* for judge */
};

struct command {
    enum command_id id;
    const char *name;
    const char *brief;                   /* in the list of commands */
    const char *summary;                 /* printed above the options */
    const char *examples;                /* and below */
    int (*run)(struct options *options); /* gives the exit status */
    /* For a command whose --json is no report; or NULL. */
    void (*write_json)(const struct report *report, FILE *out);
};

extern const struct command command_run, command_replay, command_scale, command_report,
    command_diff, command_test, command_suite, command_explain, command_judge;

/* It gets the arguments from its own name on, and gives the exit status. */
int command_pytest_record(int argc, char **argv);

/* Reads the words after the command's name, and reorders them. NULL if they ask for help. */
struct options *flags_parse(const struct command *command, char **words);
void flags_print_help(const struct command *command);
/* Digits only, up to INT64_MAX. */
bool flags_parse_number(const char *text, uint64_t *number);

/* "-" is stdin. A failure is fatal(), and so is a saved error. */
struct report *files_load_report(const char *path);
/* `what` names the kind of file in errors, which are fatal(). The caller frees the result. */
char *files_read_whole(const char *what, const char *path, int fd, size_t most_mib, size_t *size);
/* As flock(). False only when LOCK_NB met another's lock; a file system may have no locks. */
bool files_lock(int fd, int operation);
void files_flush_stdout(void);

/* From now on no output holds an earlier result: each says "error" until outputs_write() has
 * succeeded, and again after any fatal(). A path that cannot be used is fatal(). */
void outputs_open(const struct options *options);
/* For a format that is written as the run goes; NULL if it is not wanted. */
FILE *outputs_stream(enum output_format format);
/* Writes the text report, then every file. The text goes to stderr after a run, else to stdout;
 * the result is that stream. */
FILE *outputs_write(const struct report *report);
/* In place of that, for `diff`. Returns whether the page went to stdout. */
bool outputs_write_comparison(const struct compared_reports *compared);

/* What the regular file is, as in "a budget"; NULL when an output may replace it. */
const char *precious_content(const char *path, enum output_format format,
                             const struct options *options);

/* Updates the budget if asked, writes every output, frees the judged report, and gives the exit
 * status. */
int finish_command(struct options *options, struct report *report);
/* Judges the report of one run first. */
int finish_run(struct options *options, struct report *report);
