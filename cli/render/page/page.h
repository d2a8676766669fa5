/* The parts of the HTML page. All text from the program goes through markup_put(). */
#pragma once

#include "render/markup.h"
#include "render/tables.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    PAGE_REGIONS = 24, /* that are shown in detail */
    PAGE_LINE_COLUMNS = 300,
    PAGE_NAME_COLUMNS = 80,
    PAGE_FULL_NAME_COLUMNS = 2000
};

/* One report on a page. A comparison has two. */
struct page {
    struct view view;
    FILE *out;
    const char *name; /* of its call tree among the page's data */
    /* Those shown in detail, each in the element with the id "region-INDEX". In a comparison, one
     * that this report lacks has no name. */
    const struct region *regions[PAGE_REGIONS];
    size_t region_count;
};

/* page.c */
/* The caller closes its view. */
struct page page_open(const struct report *report, const char *name, FILE *out);
/* All before the body's content, and all after it. */
void page_begin(const char *title, FILE *out);
void page_end(FILE *out);
/* An index into page.regions, or -1. */
int page_region_number(const struct page *page, const char *name);
/* Opens the section of a region, and writes its heading. */
void page_begin_region(const struct page *page, size_t number, const char *remark);
void page_put_lines(const struct page *page, struct lines lines);
void page_put_table(const struct page *page, struct table table);

/* findings.c: the verdict, and the findings. The first `open` are shown in full, and the first
 * `listed` by their title. `title` tells the reports of a comparison apart, or is NULL. */
void page_put_findings(const struct page *page, const char *title, size_t open, size_t listed);

/* tree.c: the call tree for the scripts, and the place where they draw one region's part of it. */
void page_put_tree(const struct page *page);
void page_put_flame(const struct page *page, size_t number);

/* source.c, history.c and step_lanes.c */
void page_put_source(const struct page *page, const struct region *region);
void page_put_history(const struct page *page, const struct region *region);
void page_put_step_lanes(const struct page *page, const struct region *region);

/* pictures.c */
/* The order of work in the region's worst visit, with a lane for each kind of work. */
void page_put_sequence(const struct page *page, const struct region *region);
/* A kernel's blocks against the SMs: a cell for each SM, filled if a block can reach it. */
void page_put_sms(const struct work *kernel, FILE *out);
/* A bar for before, and one for after. */
void page_put_bars(const struct change *change, FILE *out);
