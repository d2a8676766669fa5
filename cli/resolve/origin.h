/* Tells the user's own Python code from that of libraries and compilers. */
#pragma once

#include "model/site.h"

/* `file` is as the interpreter names it, and `by_place` what the next function said of it. */
enum origin origin_of_python(const char *file, enum origin by_place);

/* What the file system says: the user's, or a library's. `*import_path` is the end of `file` by
 * which Python imports it, such as "torch/optim/adam.py". Ask about a stack's outer frames first: a
 * console script or a __main__.py shows which installed project the user started. */
enum origin origin_by_place(const char *file, const char **import_path);

/* Finds `-m MODULE` in the program's command line, which shows the same. `argv` ends with NULL. */
void origin_note_command(char *const *argv);

/* Gives `origin` to each file that matches, or is in a folder that does. Unless the glob starts
 * with /, it may leave out outer folders. The last call that matches wins. */
void origin_override(const char *glob, enum origin origin);

/* Whether an override matches the file, which need not be Python; if so, sets `*origin`. */
bool origin_is_overridden(const char *file, enum origin *origin);

/* Whether pip or its kin installed `file` into a folder or zip archive; if so, sets `*origin`. A
 * console script is "bin/NAME". `starts` tells that the user started it. Unless `thorough`, only
 * what may be the user's is asked, which saves reading the lists of all the rest. */
bool distributions_have(const char *folder, const char *file, bool starts, bool thorough,
                        enum origin *origin);
