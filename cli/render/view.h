/* What all formats show, chosen once: the regions and reasons in order of concern, and the lines
 * behind each failure. All text is raw; formats escape it. */
#ifndef GPUFLIGHT_VIEW_H
#define GPUFLIGHT_VIEW_H

#include "model/report.h"

struct view {
    const struct report *report;
    struct arena *arena; /* scratch memory, for phrases.h */
    const char *folder;  /* paths are shown relative to it */
    /* All counts, libraries' kernels and whole call paths. On, unless a format turns it off. */
    bool verbose;
    /* The worst first. Those that were not judged are left out, unless none was. */
    const struct region **regions;
    size_t region_count;
    const struct region **by_name;
    /* The report's reasons, with those of one code that follow each other put worst first. */
    struct findings reasons;
};

struct lines {
    const char **items;
    size_t count;
};

struct view view_open(const struct report *report);
void view_close(struct view *view);

/* NULL for NULL, and for a region that is not shown. */
const struct region *view_region_named(const struct view *view, const char *name);

/* "PASS", "FAIL" and so on. */
const char *view_verdict(const struct view *view);

/* Whether --region narrows the report. */
bool view_is_narrowed(const struct view *view);
/* Whether launch shapes are worth a reader's time: the user wrote some of the kernels. */
bool view_shows_geometry(const struct view *view, const struct region *region);

void lines_add(const struct view *view, struct lines *lines, const char *text);
/* The first details of a finding, and how many more it has. */
struct lines view_details(const struct view *view, const struct finding *finding);
/* "and 3 more (--json has all)"; NULL when all are shown. */
const char *view_left_out(const struct view *view, size_t count, size_t shown);

#define AUTO_VIEW __attribute__((cleanup(view_close)))

#endif
