#include "render/ranking.h"

#include "util/array.h"
#include "util/memory.h"
#include "words/phrases.h"

enum {
    MAX_ALSO = 6,
    /* Excesses are compared as counts, and this many bytes weigh as much as one launch. */
    BYTES_A_COUNT = 1 << 20
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

enum failure_kind ranking_kind(const struct finding *reason)
{
    if (strcmp(reason->code, "loop") == 0)
        return FAILURE_LOOP;
    if (starts_with(reason->code, "growth-"))
        return FAILURE_GROWTH;
    return strstr(reason->code, "max-") || starts_with(reason->code, "min-") ||
                   reason->culprit_count
               ? FAILURE_LIMIT
               : FAILURE_NONE;
}

static const struct source_loop *loop_behind(const struct region *region,
                                             const struct culprit *culprit)
{
    for (size_t i = 0; region && i < region->loop_count; i++) {
        const struct source_loop *loop = &region->loops[i];
        if (loop_is_guilty(loop) && loop->stack == culprit->stack && loop->body &&
            strcmp(loop->body, culprit->what) == 0)
            return loop;
    }
    return NULL;
}

/* A cost in each of 1,000 steps comes before a larger one that is paid once. */
static uint64_t total_cost(const struct item *item)
{
    const struct culprit *culprit = item->culprits;
    double times = item->region ? (double)larger_of(item->region->visits, 1) : 1;
    if (culprit->per_step && item->loop)
        times *= (double)larger_of(item->loop->steps, 1);
    else if (culprit->per_step && item->region && culprit->out_of_ns)
        times = (double)larger_of(item->region->host_ns / culprit->out_of_ns, 1);
    double total = times * (double)culprit->cost_ns;
    return total < (double)INT64_MAX ? (uint64_t)total : INT64_MAX;
}

/* A culprit with a call path or a cost is a thing to fix. Others are only the busiest lines of
 * their finding, and stay together. */
static void add_items(const struct view *view, struct items *items, const struct finding *finding,
                      bool warning)
{
    struct item item = {finding, view_region_named(view, finding->region), warning,
                        .culprits = finding->culprits};
    bool divisible = warning || ranking_kind(finding) == FAILURE_LOOP;
    size_t left = finding->culprit_count;
    do {
        item.culprit_count = left && divisible ? 1 : left;
        while (item.culprit_count < left && !item.culprits->stack && !item.culprits->cost_ns &&
               !item.culprits[item.culprit_count].stack)
            item.culprit_count++;
        if (left) {
            item.loop = divisible && !warning ? loop_behind(item.region, item.culprits) : NULL;
            item.total_ns = total_cost(&item);
        }
        *ARENA_APPEND(view->arena, items->items, items->count) = item;
        left -= item.culprit_count;
        if (left)
            item.culprits += item.culprit_count;
    } while (left);
}

static uint64_t excess_of(const struct item *item)
{
    const struct finding *finding = item->finding;
    if (item->loop)
        return item->loop->operations;
    if (ranking_kind(finding) == FAILURE_LOOP)
        return finding->actual;
    uint64_t excess =
        larger_of(finding->actual, finding->limit) - smaller_of(finding->actual, finding->limit);
    return strstr(finding->code, "bytes") ? excess / BYTES_A_COUNT : excess;
}

/* The limits of one region rank together, and keep the order that their rule gave them. */
static void set_excesses(struct items *failures)
{
    if (!failures->count)
        return;
    struct item *end = failures->items + failures->count;
    for (struct item *first = failures->items, *next; first < end; first = next) {
        uint64_t most = excess_of(first);
        for (next = first + 1; next < end && next->region == first->region &&
                               ranking_kind(first->finding) != FAILURE_LOOP &&
                               ranking_kind(next->finding) != FAILURE_LOOP;
             next++)
            most = larger_of(most, excess_of(next));
        for (struct item *item = first; item < next; item++)
            item->excess = most;
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct item *a = *(const struct item *const *)left;
    const struct item *b = *(const struct item *const *)right;
    if (a->warning != b->warning)
        return a->warning ? 1 : -1;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    if (a->excess != b->excess)
        return a->excess > b->excess ? -1 : 1;
    return (a > b) - (a < b);
}

/* Which item stands for each cause. */
struct causes {
    struct index numbers;
    size_t *items;
};

/* The item that has the cause already, else `claimant`, which now has it. */
static size_t claim(struct causes *causes, const void *place, const char *aspect, size_t claimant)
{
    size_t known = causes->numbers.count;
    index_key_number(&causes->numbers, (uintptr_t)place);
    index_key_text(&causes->numbers, aspect);
    size_t number = index_add(&causes->numbers);
    if (number == known)
        *APPEND(causes->items, known) = claimant;
    return causes->items[number];
}

static const struct site *first_site(const struct item *item)
{
    return item->culprit_count && item->culprits->site_count ? item->culprits->sites[0]
                                                             : item->finding->site;
}

/* The position of the earlier item whose fix mends this one too; else `next`. */
static size_t same_cause(const struct view *view, struct causes *causes, struct items *kept,
                         struct item *item)
{
    size_t next = kept->count;
    const struct site *site = first_site(item);
    if (!site)
        return next;
    const struct culprit *culprit = item->culprit_count ? item->culprits : NULL;
    bool is_fix = item->warning ? culprit != NULL : ranking_kind(item->finding) == FAILURE_LOOP;
    if (item->warning && !culprit && strcmp(item->finding->code, "loop-outside") != 0)
        return next;
    if (!is_fix)
        return claim(causes, site, NULL, next);

    const struct stack *stack =
        culprit ? stack_numbered(&view->report->places, culprit->stack) : NULL;
    size_t found = claim(causes, stack ? (const void *)stack : site, item->finding->code, next);
    if (found != next)
        return kept->items[found].region == item->region ? next : found;
    size_t on_line = claim(causes, site, NULL, next);
    if (on_line != next && kept->items[on_line].finding->code == item->finding->code)
        kept->items[on_line].shares_line = item->shares_line = true;
    for (size_t i = 1; culprit && i < culprit->site_count; i++)
        claim(causes, culprit->sites[i], NULL, next);
    return next;
}

static void add_also(const struct view *view, struct item *item, const struct item *other)
{
    *ARENA_APPEND(view->arena, item->also, item->also_count) = other;
    for (size_t i = 0; i < other->also_count; i++)
        *ARENA_APPEND(view->arena, item->also, item->also_count) = other->also[i];
}

/* The warning may know a cost or a remedy that the failure does not. */
static void absorb(const struct view *view, struct item *failure, const struct item *warning)
{
    struct culprit *culprits =
        arena_copy(view->arena, failure->culprits, failure->culprit_count, sizeof *culprits);
    if (!failure->loop && warning->total_ns > failure->total_ns) {
        failure->total_ns = warning->total_ns;
        culprits->cost_ns = warning->culprits->cost_ns;
        culprits->out_of_ns = warning->culprits->out_of_ns;
        culprits->per_step = warning->culprits->per_step;
    }
    culprits->advice = culprits->advice ? culprits->advice : warning->culprits->advice;
    failure->culprits = culprits;
    add_also(view, failure, warning);
}

/* Puts all items into `order`, but for warnings on a failure's own line: those say what is wrong
 * there, and join it. Returns how many. */
static size_t absorb_warnings(const struct view *view, struct items *all, struct item **order)
{
    struct causes lines = {0};
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct item *item = &all->items[i];
        size_t first = i, sites = item->culprit_count ? item->culprits->site_count : 0;
        for (size_t j = 0; j < (item->warning ? smaller_of(sites, 1) : sites); j++)
            first = claim(&lines, item->culprits->sites[j], item->finding->region, i);
        if (item->warning && !all->items[first].warning)
            absorb(view, &all->items[first], item);
        else
            order[count++] = item;
    }
    index_clear(&lines.numbers);
    free(lines.items);
    return count;
}

/* Otherwise the order would look wrong. */
static void show_totals_if_needed(struct items *items)
{
    bool needed = false;
    for (size_t i = 1; i < items->count; i++) {
        const struct item *item = &items->items[i];
        needed |= i != items->failures && item->total_ns && item[-1].total_ns &&
                  item->culprits->cost_ns > item[-1].culprits->cost_ns;
    }
    for (size_t i = 0; i < items->count; i++)
        items->items[i].shows_total = needed;
}

/* The first thing shown is the fix that saves most, even if that is only a warning. One at most
 * goes ahead, and of the worst failure's region, so that the reason for the verdict stays in view.
 */
static void lead_with_costlier_warning(struct items *items)
{
    struct item *all = items->items;
    for (size_t i = items->failures; items->failures && all->total_ns && i < items->count; i++) {
        struct item warning = all[i];
        if (warning.region == all->region && warning.total_ns > all->total_ns) {
            memmove(all + 1, all, i * sizeof *all);
            *all = warning;
            items->failures++;
            return;
        }
    }
}

struct items ranking_of(const struct view *view, const struct findings *reasons,
                        const struct findings *warnings)
{
    struct items all = {0}, kept = {0};
    for (size_t i = 0; i < reasons->count; i++)
        if (ranking_kind(&reasons->items[i]) != FAILURE_NONE)
            add_items(view, &all, &reasons->items[i], false);
    set_excesses(&all);
    for (size_t i = 0; warnings && i < warnings->count; i++)
        add_items(view, &all, &warnings->items[i], true);

    AUTO_FREE struct item **order = must_calloc(all.count, sizeof(struct item *));
    size_t count = absorb_warnings(view, &all, order);
    qsort(order, count, sizeof(struct item *), worst_first);

    struct causes causes = {0};
    kept.items = arena_alloc(view->arena, all.count, sizeof *kept.items);
    for (size_t i = 0; i < count; i++) {
        struct item *first = &kept.items[same_cause(view, &causes, &kept, order[i])];
        if (first == &kept.items[kept.count]) {
            kept.items[kept.count++] = *order[i];
            kept.failures += !order[i]->warning;
        } else {
            add_also(view, first, order[i]);
        }
    }
    index_clear(&causes.numbers);
    free(causes.items);
    lead_with_costlier_warning(&kept);
    show_totals_if_needed(&kept);
    return kept;
}

struct items ranking_of_view(const struct view *view)
{
    const struct findings *all = &view->report->warnings;
    struct findings wanted = {arena_alloc(view->arena, all->count, sizeof *all->items), 0};
    ARRAY_EACH (const struct finding, it, all->items, all->count) {
        bool elsewhere = it->region ? !view_region_named(view, it->region)
                                    : strcmp(it->code, "loop-outside") == 0;
        /* A budget's warning names its entry, which may be a glob. */
        if (!elsewhere || !view_is_narrowed(view) || (it->region && !it->site))
            wanted.items[wanted.count++] = *it;
    }
    return ranking_of(view, &view->report->reasons, &wanted);
}

static struct finding worded(const struct view *view, const struct item *item)
{
    struct finding finding = *item->finding;
    if (item->loop) {
        finding.message = phrase_loop(view->arena, item->loop);
        finding.rank = item->loop->rank;
    }
    return finding;
}

const char *item_message(const struct view *view, const struct item *item)
{
    struct finding finding = worded(view, item);
    finding.region = NULL;
    return phrase_finding(view->arena, &finding);
}

const char *item_title(const struct view *view, const struct item *item)
{
    struct finding finding = worded(view, item);
    return phrase_finding(view->arena, &finding);
}

const char *item_cost(const struct view *view, const struct item *item)
{
    const struct culprit *culprit = item->culprits;
    if (!item->total_ns)
        return NULL;
    bool per_step =
        culprit->per_step || (item->region && strcmp(item->region->name, STEP_REGION) == 0);
    bool once = item->region && region_is_program(item->region) && item->region->visits == 1;
    const char *cost =
        phrase_format(view->arena, "%s %s", phrase_duration(view->arena, culprit->cost_ns),
                      per_step ? "a step"
                      : once   ? "in all"
                               : "a visit");
    if (culprit->out_of_ns >= culprit->cost_ns)
        cost = phrase_join(view->arena, cost, ", ",
                           phrase_share(view->arena, culprit->cost_ns, culprit->out_of_ns));
    if (!item->shows_total || item->total_ns == culprit->cost_ns)
        return cost;
    return phrase_format(view->arena, "%s (%s in all)", cost,
                         phrase_duration(view->arena, item->total_ns));
}

static void add_details(const struct view *view, const struct finding *finding, struct lines *lines)
{
    struct lines details = view_details(view, finding);
    for (size_t i = 0; i < details.count; i++)
        lines_add(view, lines, phrase_format(view->arena, "  %s", details.items[i]));
}

/* Launches and kernels often break their limits for the same work. */
static bool same_details(const struct finding *a, const struct finding *b)
{
    bool same = a->detail_count == b->detail_count;
    for (size_t i = 0; same && i < a->detail_count; i++)
        same = strcmp(a->details[i], b->details[i]) == 0;
    return same;
}

struct lines item_details(const struct view *view, const struct item *item)
{
    struct lines lines = {0};
    add_details(view, item->finding, &lines);
    const struct finding *last = item->finding;
    for (size_t i = 0; i < item->also_count && i < MAX_ALSO; i++) {
        const struct item *other = item->also[i];
        /* The same loop outside all regions is mostly their warm-up. */
        if (other->warning && !other->culprit_count)
            continue;
        lines_add(
            view, &lines,
            phrase_format(view->arena, "also %s%s [%s]",
                          other->region != item->region      ? "in "
                          : other->warning && !item->warning ? "a warning: "
                                                             : "",
                          (other->region == item->region ? item_message : item_title)(view, other),
                          other->finding->code));
        if (!same_details(last, other->finding))
            add_details(view, other->finding, &lines);
        last = other->finding;
    }
    if (item->also_count > MAX_ALSO)
        lines_add(view, &lines, view_left_out(view, item->also_count, MAX_ALSO));
    return lines;
}
