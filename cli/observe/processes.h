/* Starts the program, and finds the processes below gpuflight. It is their subreaper, so an orphan
 * stays among them. */
#pragma once

#include "observe/observe.h"
#include "protocol/environment.h"

#include <sys/types.h>

struct pids {
    pid_t *items;
    size_t count;
};

/* With no `injection` it goes without the shim. Signals must be caught. A program that cannot be
 * started is fatal(). */
pid_t processes_start(const struct observe_request *request, const struct injection *injection);
/* Those that are alive, but not `strangers` or what is below them. The caller frees the items. */
struct pids processes_below(const struct pids *strangers);
bool process_has_driver_loaded(pid_t pid);
