/* One item as all formats show it. */
#pragma once

#include "render/view.h"

struct spot_row {
    const struct site *site; /* NULL for folded frames */
    const char *place;       /* "train.py:41"; NULL for folded frames */
    const char *source;      /* may be NULL; for folded frames, "... 4 frames in transformers" */
    bool marked;             /* the line to change */
    bool in_loop;            /* of an earlier row */
};

/* A culprit: the few lines of its call path that a reader needs, the outermost first. */
struct spot {
    struct spot_row *rows;
    size_t row_count;
    const char *what, *blocks;        /* or NULL */
    const struct site *marked, *loop; /* the line to change, and the last loop with a row */
};

struct card {
    const char *title, *message; /* what is wrong, with the region and without */
    const char *region, *place;  /* or NULL */
    const char *saving;          /* "saves about 14 ms a step, 23%", or NULL */
    struct lines details;
    struct spot *spots;
    size_t spot_count;
    struct lines also; /* what else the same fix mends */
};

struct card card_of(const struct view *view, const struct item *item);
/* The same as plain text, the title first. */
struct lines card_lines(const struct view *view, const struct item *item);
