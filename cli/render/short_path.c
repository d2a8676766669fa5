#include "render/short_path.h"

#include "util/array.h"
#include "util/files.h"
#include "util/memory.h"
#include "words/phrases.h"

enum {
    MAX_CALLERS = 12,
    FEWEST_FRAMEWORK_CALLS = 3,
    PACKAGE_COLUMNS = 30,
    SOURCE_COLUMNS = 300
};

struct builder {
    const struct view *view;
    struct short_path path;
    const struct site *marked;
    const struct site *loop; /* the last that got a row, or NULL */
};

static void add_row(struct builder *builder, struct path_row row)
{
    *ARENA_APPEND(builder->view->arena, builder->path.rows, builder->path.count) = row;
}

static bool follows_in_function(const struct site *site, const struct site *loop)
{
    return loop && site->file && loop->file && site->function && loop->function &&
           site->line > loop->line && strcmp(site->file, loop->file) == 0 &&
           strcmp(site->function, loop->function) == 0;
}

static void add_site(struct builder *builder, const struct site *site)
{
    for (size_t i = 0; i < builder->path.count; i++)
        if (builder->path.rows[i].site == site)
            return;
    if (!site)
        return;
    struct arena *arena = builder->view->arena;
    const char *source = phrase_source(site);
    add_row(builder,
            (struct path_row){site, phrase_site(arena, site, builder->view->folder),
                              source ? phrase_clip(arena, source, SOURCE_COLUMNS) : NULL,
                              site == builder->marked, follows_in_function(site, builder->loop)});
}

static void add_node(struct builder *builder, const struct stack *node)
{
    if (node->frame->traits & LOOP_GUESSED)
        return;
    add_site(builder, node->frame->site);
    if (node->frame->kind == FRAME_LOOP)
        builder->loop = node->frame->site;
}

/* "transformers" or "libcublas.so.13"; NULL when the frame does not tell. */
static const char *package_of(struct arena *arena, const struct site *site)
{
    const char *path = site && site->file ? phrase_library_path(site->file) : NULL;
    if (path)
        path = phrase_format(arena, "%.*s", (int)strcspn(path, "/."), path);
    else if (site && site->module)
        path = file_name(site->module);
    return path ? phrase_clip(arena, path, PACKAGE_COLUMNS) : NULL;
}

/* The calls strictly between the two, by the first and the last package that they are in. */
static void add_folded(struct builder *builder, const struct stack *outer,
                       const struct stack *inner)
{
    struct arena *arena = builder->view->arena;
    const char *outermost = NULL, *innermost = NULL;
    uint64_t count = 0;
    for (const struct stack *node = inner->parent; node && node != outer; node = node->parent) {
        if (node->frame->kind != FRAME_CALL)
            continue;
        count++;
        const char *package = package_of(arena, node->frame->site);
        outermost = package ? package : outermost;
        innermost = innermost ? innermost : package;
    }
    if (!count)
        return;
    const char *text =
        phrase_format(arena, "... %s", phrase_amount(arena, count, "frame", "frames"));
    if (outermost)
        text = phrase_join(arena, text, " in ", outermost);
    if (outermost && strcmp(outermost, innermost) != 0)
        text = phrase_join(arena, text, " and ", innermost);
    add_row(builder, (struct path_row){.source = text});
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

/* A framework calls back into the user's code, and who started it is then not plain. A decorator,
 * or the call of a PyTorch module, takes fewer frames. */
static bool is_called_back(const struct stack *outer, const struct stack *inner)
{
    size_t calls = 0;
    for (inner = inner->parent; inner && inner != outer; inner = inner->parent)
        calls += inner->frame->kind == FRAME_CALL;
    return calls >= FEWEST_FRAMEWORK_CALLS;
}

static void add_callers(struct builder *builder, const struct stack *node, size_t most)
{
    const struct stack *caller = most ? stack_users_call(node->parent) : NULL;
    if (!caller)
        return;
    add_callers(builder, caller, most - 1);
    add_node(builder, caller);
    add_folded(builder, caller, node);
}

static void add_path(struct builder *builder, const struct item *item, const struct stack *stack)
{
    if (!stack)
        return;
    const struct stack *target = stack;
    while (target && target->frame->site != builder->marked)
        target = target->parent;
    /* The line of a native loop is the call in it, which lies beyond the loop's own stack. */
    target = target ? target : stack;
    const struct stack *caller = stack_users_call(target->parent);
    if (builder->view->verbose) {
        add_callers(builder, target, MAX_CALLERS);
    } else if (caller) {
        const struct stack *loop = is_users(target) ? NULL : users_loop(item->region, caller);
        if (loop)
            add_node(builder, loop);
        if (!is_users(target) || item->shares_line ||
            (target->frame->python && is_called_back(caller, target)))
            add_callers(builder, target, 1);
    }
    if (caller && !is_users(target))
        builder->path.users_line = caller->frame->site;
    add_node(builder, target);
}

struct short_path short_path_of(const struct view *view, const struct item *item,
                                const struct culprit *culprit)
{
    const struct site *marked = culprit && culprit->site_count ? culprit->sites[0]
                                : culprit                      ? NULL
                                                               : item->finding->site;
    struct builder builder = {view, {.users_line = marked}, marked, NULL};
    if (culprit && marked)
        add_path(&builder, item, stack_numbered(&view->report->places, culprit->stack));
    add_site(&builder, marked);
    for (size_t i = 1; culprit && i < culprit->site_count; i++)
        add_site(&builder, culprit->sites[i]);
    return builder.path;
}

static void add_lines(const struct view *view, const struct item *item,
                      const struct culprit *culprit, struct lines *lines)
{
    struct short_path path = short_path_of(view, item, culprit);
    ARRAY_EACH (const struct path_row, row, path.rows, path.count)
        lines_add(view, lines,
                  phrase_format(view->arena, "%s %s%s%s", row->marked ? ">" : " ",
                                row->place ? row->place : "",
                                row->place && row->source ? "   " : "",
                                row->source ? row->source : ""));
    if (!culprit)
        return;
    lines_add(view, lines, culprit->what);
    if (culprit->blocks && view_shows_geometry(view, item->region))
        lines_add(view, lines, culprit->blocks);
    if (culprit->advice)
        lines_add(view, lines, culprit->advice);
}

struct lines short_path_lines(const struct view *view, const struct item *item)
{
    struct lines lines = item_details(view, item);
    for (size_t i = 0; i < item->culprit_count; i++)
        add_lines(view, item, &item->culprits[i], &lines);
    if (!item->culprit_count)
        add_lines(view, item, NULL, &lines);
    const char *cost = item_cost(view, item);
    if (cost)
        lines_add(view, &lines, phrase_format(view->arena, "A fix saves at most %s.", cost));
    return lines;
}
