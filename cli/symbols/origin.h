/* Tells the user's own Python code from that of libraries and compilers. */
#ifndef GPUFLIGHT_ORIGIN_H
#define GPUFLIGHT_ORIGIN_H

#include "model/site.h"

/* `file` is as the interpreter names it. */
enum origin origin_of_python(const char *file);

#endif
