#include "render/card.h"

#include "util/memory.h"
#include "util/text.h"
#include "words/phrases.h"

enum {
    MAX_ALSO = 6,
    MAX_CALLERS = 12,
    FEWEST_FRAMEWORK_CALLS = 3,
    REGION_COLUMNS = 60,
    SOURCE_COLUMNS = 300
};

static bool follows_in_function(const struct site *site, const struct site *loop)
{
    return loop && site->line > loop->line && site->file && site->function &&
           same_text(site->file, loop->file) && same_text(site->function, loop->function);
}

static void add_site(const struct view *view, struct spot *spot, const struct site *site)
{
    bool is_new = site != NULL;
    ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count)
        is_new &= row->site != site;
    const char *source = phrase_clip(view->arena, phrase_source(site), SOURCE_COLUMNS);
    if (is_new)
        *ARENA_APPEND(view->arena, spot->rows, spot->row_count) =
            (struct spot_row){site, phrase_site(view->arena, site, view->folder), source,
                              site == spot->marked, follows_in_function(site, spot->loop)};
}

static void add_node(const struct view *view, struct spot *spot, const struct stack *node)
{
    if (node->frame->traits & LOOP_GUESSED)
        return;
    add_site(view, spot, node->frame->site);
    if (node->frame->kind == FRAME_LOOP)
        spot->loop = node->frame->site;
}

/* The calls strictly between two nodes. */
struct between {
    uint64_t calls;
    const char *outermost, *innermost; /* of their packages; or NULL */
};

static struct between between(const struct view *view, const struct stack *outer,
                              const struct stack *inner)
{
    struct between found = {0};
    for (const struct stack *node = inner->parent; node && node != outer; node = node->parent) {
        if (node->frame->kind != FRAME_CALL)
            continue;
        const char *package = phrase_package(view->arena, node->frame->site);
        found.calls++;
        found.outermost = package ? package : found.outermost;
        found.innermost = found.innermost ? found.innermost : package;
    }
    return found;
}

static void add_callers(const struct view *view, struct spot *spot, const struct stack *node,
                        size_t most)
{
    const struct stack *caller = most ? stack_users_call(node->parent) : NULL;
    if (!caller)
        return;
    add_callers(view, spot, caller, most - 1);
    add_node(view, spot, caller);
    struct between folded = between(view, caller, node);
    const char *text = arena_format(view->arena, "... %s",
                                    phrase_amount(view->arena, folded.calls, "frame", "frames"));
    text = phrase_join(view->arena, text, " in ", folded.outermost);
    if (!same_text(folded.outermost, folded.innermost))
        text = phrase_join(view->arena, text, " and ", folded.innermost);
    if (folded.calls)
        *ARENA_APPEND(view->arena, spot->rows, spot->row_count) = (struct spot_row){.source = text};
}

static bool is_users(const struct stack *node)
{
    return node->frame->origin <= ORIGIN_TYPED;
}

/* Only one that turns within the region: the others are a test runner's, or hold its markers. */
static const struct stack *users_loop(const struct region *region, const struct stack *call)
{
    const struct stack *loop = call->loop;
    for (size_t i = 0; loop && is_users(loop) && region && i < region->loop_count; i++)
        if (region->loops[i].stack == loop->number)
            return loop;
    return NULL;
}

/* The calls that a reader needs to see how the work was reached. */
static void add_path(const struct view *view, struct spot *spot, const struct item *item,
                     const struct stack *target)
{
    const struct stack *caller = stack_users_call(target->parent);
    if (view->verbose) {
        add_callers(view, spot, target, MAX_CALLERS);
    } else if (caller) {
        const struct stack *loop = is_users(target) ? NULL : users_loop(item->region, caller);
        /* The sentence on the steps has named theirs. */
        if (loop && loop->number != view->report->steps.stack)
            add_node(view, spot, loop);
        /* A framework calls back into the user's code, and who started it is then not plain. A
         * decorator, or the call of a model's part, takes fewer frames. */
        bool called_back =
            target->frame->python && between(view, caller, target).calls >= FEWEST_FRAMEWORK_CALLS;
        if (!is_users(target) || item->shares_line || called_back)
            add_callers(view, spot, target, 1);
    }
    add_node(view, spot, target);
}

/* Launch shapes are worth a reader's time if the user wrote some of the kernels. */
static bool shows_geometry(const struct view *view, const struct region *region)
{
    if (view->verbose || !region)
        return view->verbose;
    AUTO_FREE bool *own = kernels_of_the_user(&view->report->places, region);
    return memchr(own, true, region->work_count);
}

static struct spot spot_of(const struct view *view, const struct item *item,
                           const struct culprit *culprit)
{
    struct spot spot = {.marked = culprit_line(view->report, culprit)};
    const struct stack *node = culprit_node(view->report, culprit);
    if (node && spot.marked)
        add_path(view, &spot, item, node);
    for (size_t i = 0; i < culprit->site_count; i++)
        add_site(view, &spot, culprit->sites[i]);
    spot.what = culprit->what && *culprit->what ? culprit->what : NULL;
    spot.blocks = culprit->blocks && shows_geometry(view, item->region) ? culprit->blocks : NULL;
    return spot;
}

static const char *word_item(const struct view *view, const struct item *item, bool with_region)
{
    struct finding finding = *item->finding;
    finding.message = item->message;
    finding.rank = finding.message == item->finding->message ? finding.rank : NO_RANK;
    finding.region = with_region ? finding.region : NULL;
    return phrase_finding(view->arena, &finding);
}

/* Without the GPU's times, all that is known is the host's time there. */
static const char *word_saving(const struct view *view, const struct item *item)
{
    static const char *const units[] = {
        [PERIOD_STEP] = "a step", [PERIOD_VISIT] = "a visit", [PERIOD_RUN] = "in all"};
    struct arena *arena = view->arena;
    if (!item->saves_ns)
        return NULL;
    if (item->saves_ns < item->period.ns / 1000 && item->period.measured)
        return "saves next to nothing here";
    const char *text =
        arena_format(arena, "saves %s %s %s", item->period.measured ? "about" : "at most",
                     phrase_duration(arena, item->saves_ns), units[item->period.kind]);
    if (item->period.ns)
        text = arena_format(arena, "%s, %s%s", text,
                            phrase_share(arena, item->saves_ns, item->period.ns),
                            item->period.kind == PERIOD_RUN ? " of the run" : "");
    return view->shows_totals && item->total_ns != item->saves_ns
               ? arena_format(arena, "%s (%s in all)", text, phrase_duration(arena, item->total_ns))
               : text;
}

/* Launches and kernels often break their limits for the same work. */
static bool same_details(const struct finding *a, const struct finding *b)
{
    bool same = a->detail_count == b->detail_count;
    for (size_t i = 0; same && i < a->detail_count; i++)
        same = strcmp(a->details[i], b->details[i]) == 0;
    return same;
}

static struct lines word_also(const struct view *view, const struct item *item)
{
    struct lines lines = {0};
    const struct finding *last = item->finding;
    ARRAY_EACH (const struct item, other, item->also, smaller_of(item->also_count, MAX_ALSO)) {
        bool elsewhere = other->region != item->region;
        /* The same loop outside all regions is mostly their warm-up. */
        if (!other->fails && !other->culprits)
            continue;
        const char *kind = other->fails < item->fails ? "a warning: " : "";
        lines_say(view, &lines, "also %s%s [%s]", elsewhere ? "in " : kind,
                  word_item(view, other, elsewhere), other->finding->code);
        if (!same_details(last, other->finding))
            lines_add_details(view, &lines, other->finding);
        last = other->finding;
    }
    lines_add(view, &lines, view_left_out(view, item->also_count, MAX_ALSO));
    return lines;
}

struct card card_of(const struct view *view, const struct item *item)
{
    bool is_all =
        view->ranking.region_count == 1 && item->region && region_is_program(item->region);
    const char *region = is_all ? NULL : item->finding->region;
    struct card card = {.title = word_item(view, item, !is_all),
                        .message = word_item(view, item, false),
                        .region = phrase_clip(view->arena, region, REGION_COLUMNS),
                        .place = phrase_site(view->arena, item->site, view->folder),
                        .saving = word_saving(view, item),
                        .also = word_also(view, item)};
    lines_add_details(view, &card.details, item->finding);
    const struct culprit of_line = {(const struct site *[]){item->site}, .site_count = 1};
    ARRAY_EACH (const struct culprit, culprit, item->culprits, item->culprit_count)
        *ARENA_APPEND(view->arena, card.spots, card.spot_count) = spot_of(view, item, culprit);
    if (!item->culprits && item->site)
        *ARENA_APPEND(view->arena, card.spots, card.spot_count) = spot_of(view, item, &of_line);
    return card;
}

struct lines card_lines(const struct view *view, const struct item *item)
{
    struct card card = card_of(view, item);
    struct lines lines = {0};
    lines_add(view, &lines, card.title);
    for (size_t i = 0; i < card.details.count; i++)
        lines_add(view, &lines, card.details.items[i]);
    ARRAY_EACH (const struct spot, spot, card.spots, card.spot_count) {
        ARRAY_EACH (const struct spot_row, row, spot->rows, spot->row_count)
            lines_say(view, &lines, "%s %s", row->marked ? ">" : " ",
                      phrase_join(view->arena, row->place, "   ", row->source));
        lines_add(view, &lines, spot->what);
        lines_add(view, &lines, spot->blocks);
    }
    lines_add(view, &lines, item->advice);
    if (card.saving)
        lines_say(view, &lines, "A fix %s.", card.saving);
    for (size_t i = 0; i < card.also.count; i++)
        lines_add(view, &lines, card.also.items[i]);
    return lines;
}
