/* The text of `gpuflight diff`. */
#ifndef GPUFLIGHT_DIFF_TEXT_H
#define GPUFLIGHT_DIFF_TEXT_H

#include "model/compared_reports.h"
#include "render/terminal.h"

struct diff_wishes {
    bool time;    /* compare the host's time too */
    bool verbose; /* leave no region and no kernel out */
};

void render_diff_text(const struct compared_reports *compared, struct terminal terminal,
                      struct diff_wishes wishes);

#endif
