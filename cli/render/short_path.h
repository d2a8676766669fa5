/* The few lines of a call path that a reader needs, with libraries' frames folded. */
#ifndef GPUFLIGHT_SHORT_PATH_H
#define GPUFLIGHT_SHORT_PATH_H

#include "render/ranking.h"

struct path_row {
    const struct site *site; /* NULL for folded frames */
    const char *place;       /* "train.py:41", or NULL for folded frames */
    const char *source;      /* or NULL; for folded frames, "... 4 frames in transformers" */
    bool marked;             /* the line to change */
    bool in_loop;            /* of an earlier row */
};

struct short_path {
    struct path_row *rows; /* the outermost first */
    size_t count;
    /* The marked line or, if that is a library's, the user's call that leads there; or NULL. */
    const struct site *users_line;
};

/* `culprit` is one of the item's, or NULL for the site of its finding. */
struct short_path short_path_of(const struct view *view, const struct item *item,
                                const struct culprit *culprit);

/* All that follows the item's title, as lines of plain text. */
struct lines short_path_lines(const struct view *view, const struct item *item);

#endif
