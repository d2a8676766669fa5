/* Folds what a program does into a report: as it runs under the shim, or from a recording. */
#pragma once

#include "fold/fold.h"

#include <stdio.h>

struct observe_request {
    char *const *argv; /* ends with NULL */
    struct fold_options fold;
    const char *const *environment; /* "NAME=value" to add, ending with NULL; or NULL */
    FILE *record, *trace;           /* or NULL */
    bool allow_stop, no_probes;
    double timeout_seconds; /* or 0 */
    int output_fd;          /* becomes the program's stdout and stderr; 0 leaves them alone */
};

/* The report is not judged yet. A program that cannot be started is fatal(). */
struct report *observe_program(struct observe_request *request);

/* What its run would have given with these options. NULL if the file cannot be used: `*problem`
 * then completes the sentence "the file ...". */
struct report *replay_recording(FILE *in, struct fold_options options, const char **problem);

/* If Ctrl-C killed the program, it now ends gpuflight the same way: a shell stops its loop or
 * script only for a command that died of the signal. Due once all output is written. */
void observe_repeat_ctrl_c(const struct program *program);
