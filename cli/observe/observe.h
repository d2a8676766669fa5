/* Runs a program under the shim and folds what it does into a report. */
#ifndef GPUFLIGHT_OBSERVE_H
#define GPUFLIGHT_OBSERVE_H

#include "model/report.h"
#include "policy/policy.h"

#include <stdio.h>

struct observe_request {
    char *const *argv; /* ends with NULL */
    const struct policy *policy;
    const char *const *environment; /* "NAME=value" to add, ending with NULL; or NULL */
    const char *step_kernel;        /* a glob, or NULL */
    uint32_t pinned_sms;            /* or 0 */
    bool lines;
    bool verify;
    bool allow_stop;
    double timeout_seconds; /* or 0 */
    FILE *trace;            /* receives the timeline while the program runs; or NULL */
    int output_fd;          /* becomes the program's stdout and stderr; 0 leaves them alone */
};

/* The report is not judged yet. Its ranks are those that the program's processes named. A program
 * that cannot be started is fatal(). */
struct report *observe_program(const struct observe_request *request);

/* The SIGINT, SIGTERM, SIGHUP or SIGQUIT that gpuflight got during the last observe_program(), or
 * 0. A command that runs several programs stops on it. */
int observe_interruption(void);

#endif
