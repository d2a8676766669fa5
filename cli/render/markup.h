/* Writing HTML and XML so that text from the program stays text. */
#pragma once

#include "util/fatal.h"

#include <stdio.h>

/* As fprintf(), but each %s is escaped, and is empty for NULL. Besides, it knows %%, %d, %u, %f and
 * %g, with no * in them. */
void markup_put(FILE *out, const char *format, ...) PRINTF_LIKE(2);
