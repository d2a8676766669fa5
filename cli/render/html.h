/* The parts of the HTML page. */
#ifndef GPUFLIGHT_HTML_H
#define GPUFLIGHT_HTML_H

#include "render/view.h"

#include <stdio.h>

/* Markup, escaped text, markup. */
void html_put(FILE *out, const char *before, const char *text, const char *after);

/* The order of work in the region's worst visit, with a lane for each kind of work. */
void html_put_sequence(const struct view *view, const struct region *region, FILE *out);
/* A kernel's blocks against the SMs: a cell for each SM, filled if a block can reach it. */
void html_put_sms(const struct work *kernel, FILE *out);

#endif
