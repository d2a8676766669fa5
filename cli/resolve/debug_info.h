/* What a module's file says about its addresses. */
#pragma once

#include "util/index.h"

#include <stdio.h>

/* Writes the frames at an address: the inlined ones, innermost first, then the function that holds
 * them. Each has the fields of a source_frame. `modules` keeps the files that have been opened. */
void debug_info_write(struct index *modules, const char *path, uint64_t address, FILE *answer);
void debug_info_release(struct index *modules);
