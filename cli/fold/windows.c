/* Keeps the open windows, and makes a report of one. */
#include "fold/incidents.h"
#include "fold/parts.h"

#include <utlist.h>

struct window {
    uint32_t number;
    const struct image *owner;
    enum window_scope scope;
    struct activity work;
    uint64_t opened; /* by fold->work_seen */
    struct incidents incidents;
    struct window *prev, *next;
};

static bool takes_in(const struct window *window, const struct image *image)
{
    bool descends = false;
    for (size_t i = 0; window->scope == WINDOW_FAMILY && i < MAX_ANCESTORS; i++)
        descends |= image->process->ancestors[i] == fold_image_pid(window->owner);
    return descends || window->owner == image || window->scope == WINDOW_TREE;
}

void windows_add(const struct image *image, const struct activity *work)
{
    for (struct window *window = image->fold->windows; window; window = window->next)
        if (takes_in(window, image))
            activity_merge(&window->work, work, true);
}

void windows_add_incident(const struct image *image, struct incident incident)
{
    for (struct window *window = image->fold->windows; window; window = window->next)
        if (takes_in(window, image))
            incidents_add(&window->incidents, &image->fold->report->places, incident);
}

void windows_close(struct window *window)
{
    DL_DELETE(window->owner->fold->windows, window);
    activity_release(&window->work);
    free(window);
}

void windows_close_all(struct image *owner)
{
    for (struct window *window = owner->fold->windows, *next; window; window = next) {
        next = window->next;
        if (window->owner == owner)
            windows_close(window);
    }
}

uint32_t windows_open(struct image *owner, enum window_scope scope)
{
    struct fold *fold = owner->fold;
    int open;
    struct window *window;
    DL_COUNT(fold->windows, window, open);
    if (open == MAX_OPEN_VISITS)
        return 0;
    window = must_calloc(1, sizeof *window);
    *window =
        (struct window){++fold->windows_opened, owner, .scope = scope, .opened = fold->work_seen};
    DL_APPEND(fold->windows, window);
    return window->number;
}

struct window *windows_find(const struct image *owner, uint64_t number)
{
    struct window *window = owner->fold->windows;
    while (window && (window->number != number || window->owner != owner))
        window = window->next;
    return window;
}

bool windows_saw_choice(const struct window *window)
{
    TALLY_EACH (entry, &window->work.tally) {
        const struct operation *operation = entry->operation;
        unsigned roles = operation->kernel ? operation->kernel->known.roles : 0;
        if (roles & ROLE_COMPILES || (roles & ROLE_CHOSEN && operation->facts.compiles))
            return true;
    }
    return false;
}

struct report *windows_report(struct window *window, const char *name, const struct policy *policy,
                              bool with_compilers)
{
    const struct fold *fold = window->owner->fold;
    struct report *report = report_new();
    /* Its stacks are the run's, by the same numbers. */
    const struct places *places = &fold->report->places;
    report->places.nodes = must_calloc(places->node_count, sizeof(void *));
    for (size_t i = 0; i < places->node_count; i++)
        report->places.nodes[report->places.node_count++] = places->nodes[i];
    report->lines = report->stacks = fold->report->lines;
    /* Measuring writes to the tally, and the window goes on. */
    struct activity visit = {0};
    activity_copy(&visit, &window->work);
    bool compiled = !with_compilers && activity_drop_compilers(&visit);
    report->region_count = 2;
    report->regions = report_alloc(report, report->region_count, sizeof *report->regions);
    report->regions[0] = report->regions[1] =
        region_of_visit(report, report_strdup(report, name), policy_terms(policy, name), &visit);
    report->regions[0].compiled |= compiled;
    activity_release(&visit);
    ARRAY_EACH (const struct finding, doubt, fold->report->doubts.items, fold->report->doubts.count)
        report_add_finding(report, &report->doubts, doubt->code, "%s", doubt->message);
    ARRAY_EACH (const struct incident, incident, window->incidents.items, window->incidents.count)
        *ARENA_APPEND(report->memory, report->incidents.items, report->incidents.count) = *incident;
    unused_graphs_find(window->owner, window->opened, &report->incidents, &report->places);

    report->total = report->regions[0].total;
    report->processes = counts_hold_work(&report->total);
    report->regions[1].name = PROGRAM_REGION;
    report->regions[1].visits = report->processes;
    report->program.exit_code = 0;
    report->devices = fold->report->devices;
    report->device_count = fold->report->device_count;
    report->pinned_sms = fold->report->pinned_sms;
    return report;
}
