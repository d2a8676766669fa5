/* The steps that run, scale and report have in common. */
#ifndef GPUFLIGHT_FINISH_H
#define GPUFLIGHT_FINISH_H

#include "commands/options.h"

/* Runs the program, and adds gpuflight's own rank where the program named none. `trace` may be
 * NULL. */
struct report *observe_as_rank(struct observe_request request, FILE *trace);

/* Updates the budget if asked, writes every output, frees the judged report and the options, and
 * gives the exit status. */
int finish_command(struct options *options, struct report *report);

#endif
