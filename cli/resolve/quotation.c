/* Copies the user's source into the report. */
#include "resolve/resolver.h"

enum {
    WINDOW = 2 * EXCERPT_CONTEXT + 1
};

struct busy_line {
    const struct site *site;
    uint64_t work;
};

static int by_place(const void *left, const void *right)
{
    const struct site *a = ((const struct busy_line *)left)->site;
    const struct site *b = ((const struct busy_line *)right)->site;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static int busiest_first(const void *left, const void *right)
{
    const struct busy_line *a = left, *b = right;
    return a->work == b->work ? by_place(left, right) : a->work > b->work ? -1 : 1;
}

/* Only lines that could be read while the program ran. The caller frees them. */
static struct busy_line *users_lines(const struct report *report, size_t *count)
{
    const struct places *places = &report->places;
    AUTO_FREE uint64_t *beneath = must_calloc(places->node_count + 1, sizeof *beneath);
    for (size_t i = 0; i < report->region_count; i++)
        for (size_t j = 0; j < report->regions[i].path_count; j++)
            beneath[report->regions[i].paths[j].stack] += report->regions[i].paths[j].count;

    struct busy_line *lines = must_calloc(places->node_count, sizeof *lines);
    AUTO_INDEX struct index sites = {0};
    for (size_t number = places->node_count; number > 0; number--) {
        const struct stack *node = places->nodes[number - 1];
        const struct site *site = node->frame->site;
        beneath[stack_number(node->parent)] += beneath[number];
        if (!beneath[number] || node->frame->origin != ORIGIN_USER || !site || !site->source)
            continue;
        struct busy_line *line = &lines[index_add_number(&sites, (uintptr_t)site)];
        *line = (struct busy_line){site, line->work + beneath[number]};
    }
    *count = sites.count;
    return lines;
}

/* Lines must come in order. */
static void add_line(struct report *report, const char *file, uint32_t number, const char *text)
{
    struct excerpts *all = &report->excerpts;
    struct excerpt *last = all->count ? &all->items[all->count - 1] : NULL;
    if (!last || strcmp(last->file, file) != 0 || number > last->first_line + last->line_count) {
        last = ARENA_APPEND(report->memory, all->items, all->count);
        *last = (struct excerpt){.file = file, .first_line = number};
    }
    if (number == last->first_line + last->line_count)
        *ARENA_APPEND(report->memory, last->lines, last->line_count) = report_strdup(report, text);
}

void quotation_fill(struct report *report, struct lookups *lookups)
{
    size_t count;
    AUTO_FREE struct busy_line *lines = users_lines(report, &count);
    qsort(lines, count, sizeof *lines, busiest_first);
    count = smaller_of(count, MAX_EXCERPT_LINES / WINDOW);
    qsort(lines, count, sizeof *lines, by_place);
    for (size_t i = 0; i < count; i++) {
        const struct site *site = lines[i].site;
        uint32_t first = site->line > EXCERPT_CONTEXT ? site->line - EXCERPT_CONTEXT : 1;
        for (uint32_t number = first;
             number - first < WINDOW && number <= site->line + EXCERPT_CONTEXT; number++) {
            const char *text = lookups_line(lookups, site->file, number).text;
            if (text)
                add_line(report, site->file, number, text);
        }
    }
}
