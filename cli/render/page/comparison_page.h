/* The page of `gpuflight diff`: two reports side by side. */
#ifndef GPUFLIGHT_COMPARISON_PAGE_H
#define GPUFLIGHT_COMPARISON_PAGE_H

#include "model/compared_reports.h"

#include <stdio.h>

void render_comparison_page(const struct compared_reports *compared, FILE *out);

#endif
