/* Tells whether the loader will bring the shim into a program. Nothing here allocates: it runs
 * between vfork and exec. */
#ifndef GPUFLIGHT_EXECUTABLE_H
#define GPUFLIGHT_EXECUTABLE_H

#include "protocol/protocol.h"

#include <limits.h>

/* Finds a command as execvp does. Returns `command` itself, `found`, or NULL. */
const char *executable_search(const char *command, const char *search_path, char found[PATH_MAX]);

/* True, with the cause, for a program that the shim cannot enter. A script is judged by its
 * interpreter. */
bool executable_is_closed(const char *path, enum note_kind *cause);

/* Whether these bytes name the CUDA driver or one of its counted functions. */
bool executable_mentions_cuda(const void *bytes, size_t size);

#endif
