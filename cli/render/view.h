/* What all formats show, chosen once: the regions and reasons in order of concern, and the lines
 * behind each failure. All text is raw; formats escape it. */
#ifndef GPUFLIGHT_VIEW_H
#define GPUFLIGHT_VIEW_H

#include "model/report.h"

struct view {
    const struct report *report;
    struct arena *arena; /* scratch memory, for phrases.h */
    const char *folder;  /* paths are shown relative to it */
    /* The worst first. PROGRAM_REGION is left out when it only repeats the marked regions. */
    const struct region **regions;
    size_t region_count;
    const struct region **by_name;
    /* The report's reasons, with those of one code that follow each other put worst first. */
    struct findings reasons;
};

struct culprits {
    struct culprit *items;
    const char **regions; /* of each */
    size_t count;
};

struct view view_open(const struct report *report);
void view_close(struct view *view);

/* NULL for NULL, and for a region that is not shown. */
const struct region *view_region_named(const struct view *view, const char *name);

/* "PASS", "FAIL" and so on. */
const char *view_verdict(const struct view *view);

/* At most `limit`, behind the first `count` of `reasons`. */
struct culprits view_culprits(const struct view *view, const struct finding *reasons, size_t count,
                              size_t limit);

#define AUTO_VIEW __attribute__((cleanup(view_close)))

#endif
