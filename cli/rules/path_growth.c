#include "rules/path_growth.h"

#include "policy/baseline.h"
#include "util/array.h"

/* The paths of one kind of work that pass through the same functions. */
struct route {
    const struct path *busiest;
    uint64_t before, now;
    double unblocked_ns;
};

static void key_route(struct index *numbers, const struct work *work, uint16_t digest)
{
    work_key_form(numbers, work);
    index_key_number(numbers, digest);
}

/* Only work has a blocked time, so its paths take equal shares. */
static double unblocked_ns(const struct path *path, const struct work *work)
{
    bool waits = work_waits(work) || work_counts_as(work, COUNT_STALLS);
    if (!waits)
        return (double)path->host_ns;
    if (work->blocked_ns >= work->host_ns)
        return 0;
    return (double)path->host_ns * (1 - (double)work->blocked_ns / (double)work->host_ns);
}

static void add_baseline(struct index *numbers, struct route *routes,
                         const struct baseline *baseline, const char *from, bool steady)
{
    for (size_t i = 0; i < baseline->count; i++) {
        const struct baseline_item *item = &baseline->items[i];
        bool same_line = item->from && from ? strcmp(item->from, from) == 0 : item->from == from;
        if (!same_line || !baseline_work(item, steady).max_per_visit)
            continue;
        for (size_t j = 0; j < item->paths.count; j++) {
            key_route(numbers, &item->work, item->paths.items[j].digest);
            size_t number = index_find(numbers);
            if (number != NOT_INDEXED)
                routes[number].before = item->paths.items[j].count;
        }
    }
}

static uint64_t rise_of(const struct route *route)
{
    return route->now > route->before ? route->now - route->before : 0;
}

struct path_growth path_growth_at(const struct report *report, const struct breach *breach,
                                  const struct site *site, const bool *grown)
{
    const struct region *visits = breach->visits;
    const struct baseline *baseline = &breach->terms->entry->baseline;
    struct index numbers = {0};
    AUTO_FREE struct route *routes = must_calloc(visits->path_count, sizeof *routes);
    for (size_t i = 0; i < visits->path_count; i++) {
        const struct path *path = &visits->paths[i];
        const struct work *work = &visits->work[path->work];
        if (!grown[path->work] || work->site != site)
            continue;
        key_route(&numbers, work, baseline_digest(stack_numbered(&report->places, path->stack)));
        struct route *route = &routes[index_add(&numbers)];
        if (!route->busiest || path->max_per_visit > route->busiest->max_per_visit)
            route->busiest = path;
        route->now = saturating_add(route->now, path->max_per_visit);
        route->unblocked_ns += unblocked_ns(path, work);
    }
    add_baseline(&numbers, routes, baseline, site_signature(site), visits != breach->region);

    const struct route *top = NULL;
    double cost_ns = 0;
    ARRAY_EACH (const struct route, route, routes, numbers.count) {
        if (!top || rise_of(route) > rise_of(top))
            top = route;
        if (rise_of(route))
            cost_ns += route->unblocked_ns * (double)rise_of(route) / (double)route->now;
    }
    index_clear(&numbers);
    if (!top || !top->busiest)
        return (struct path_growth){0};
    if (cost_ns > (double)visits->host_ns)
        cost_ns = (double)visits->host_ns;
    return (struct path_growth){top->busiest->stack, rise_of(top) > top->now / 2,
                                (uint64_t)cost_ns / larger_of(visits->visits, 1)};
}
