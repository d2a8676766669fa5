/* The call tree, for assets/tree.js. It is two inert elements: JSON that holds only numbers, and
 * the captions that those stand for. A caption is a line of fields with tabs between them, which
 * escaped text cannot hold. */
#include "findings/amounts.h"
#include "render/page/page.h"

#include "util/files.h"
#include "util/memory.h"

struct tree {
    const struct view *view;
    FILE *out, *captions;
    struct index by_text, by_subject;
};

/* Frames or work that read the same have one number. `kind` chooses the colour. */
static size_t caption(struct tree *tree, const char *kind, const char *label, const char *detail,
                      const char *library)
{
    const char *fields[] = {kind, phrase_clip(tree->view->arena, label, PAGE_LINE_COLUMNS),
                            phrase_clip(tree->view->arena, detail, PAGE_FULL_NAME_COLUMNS),
                            library};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        index_key_text(&tree->by_text, fields[i]);
    size_t number = index_add(&tree->by_text);
    if (tree->by_text.was_new)
        markup_put(tree->captions, "%s\t%s\t%s\t%s\n", kind, fields[1], fields[2], library);
    return number;
}

static const char *library_of(struct arena *arena, const struct frame *frame)
{
    const char *package = phrase_package(arena, frame->site);
    if (package || frame->origin == ORIGIN_GENERATED)
        return package ? package : "generated code";
    return frame->site->file ? file_name(frame->site->file) : "library";
}

static size_t describe_frame(struct tree *tree, const struct frame *frame)
{
    struct arena *arena = tree->view->arena;
    if (frame->traits & LOOP_GUESSED)
        return caption(tree, "guessed-loop", frame->function ? frame->function : "loop",
                       "A loop in native code that has no source", NULL);
    if (frame->kind == FRAME_BACKWARD)
        return caption(tree, "mark", "backward", "The backward pass of the call above", NULL);
    if (frame->kind == FRAME_CUT || !frame->site)
        return caption(tree, "mark", "...", "Frames that were not read or not kept", NULL);
    const char *place = phrase_site(arena, frame->site, tree->view->folder);
    if (frame->kind == FRAME_THREAD)
        return caption(tree, "mark", place, NULL, NULL);

    const char *function = frame->function ? frame->function : frame->site->function;
    const char *source = phrase_source(frame->site), *name = function ? function : place;
    bool loop = frame->kind == FRAME_LOOP;
    if (frame->origin < ORIGIN_LIBRARY)
        return caption(tree, loop ? "loop" : "user", source ? source : place,
                       phrase_join(arena, place, "  ", function), NULL);
    return caption(tree, loop ? "library-loop" : "library", loop && source ? source : name,
                   phrase_join(arena, place, "  ", loop ? function : source),
                   library_of(arena, frame));
}

static size_t describe_work(struct tree *tree, const struct amount *path)
{
    const struct work *work = path->work;
    const char *kind = path->of[MEASURE_LAUNCHES] ? "kernel" : "other";
    if (path->of[MEASURE_WAITS] || path->of[MEASURE_COPIES] || path->of[MEASURE_MEMSETS])
        kind = path->of[MEASURE_WAITS] ? "wait" : "copy";
    return caption(tree, kind, work->kind == WORK_KERNEL ? phrase_name(work) : work_label(work),
                   work->full_name, NULL);
}

/* Where the number of a frame's or a work's caption is kept, as many stacks share each. */
static size_t *known_caption(struct tree *tree, const void *subject)
{
    index_key_number(&tree->by_subject, (uintptr_t)subject);
    return index_value(&tree->by_subject, sizeof(size_t));
}

/* A path is its node; the caption of its line, if it has no stack; that of its work; its amounts.
 */
static void put_visits(struct tree *tree, const char *key, const struct region *region)
{
    fprintf(tree->out, ",\"%s\":{\"visits\":%" PRIu64 ",\"paths\":[", key, region->visits);
    size_t count;
    AUTO_FREE struct amount *paths = amounts_by_path(region, &count);
    ARRAY_EACH (const struct amount, path, paths, count) {
        if (path->work->in_graph)
            continue;
        struct frame line = {.site = path->stack ? NULL : path->work->site};
        size_t *work = known_caption(tree, path->work);
        *work = *work ? *work : describe_work(tree, path);
        fprintf(tree->out, "[%" PRIu32 ",%zu,%zu", path->stack,
                line.site ? describe_frame(tree, &line) : 0, *work);
        for (int measure = 0; measure < MEASURES; measure++)
            fprintf(tree->out, ",%" PRIu64, path->of[measure]);
        fputs("],", tree->out);
    }
    fputs("]}", tree->out);
}

static void put_region(struct tree *tree, const struct region *region)
{
    fputs("{\"failing\":[", tree->out);
    ARRAY_EACH (const struct source_loop, loop, region->loops, region->loop_count)
        if (ranking_fails_at(&tree->view->ranking, region, loop->stack))
            fprintf(tree->out, "%" PRIu32 ",", loop->stack);
    fputc(']', tree->out);
    put_visits(tree, "all", region);
    if (region->steady && region->steady->visits < region->visits)
        put_visits(tree, "steady", region->steady);
    fputs("},", tree->out);
}

void page_put_tree(const struct page *page)
{
    if (!page->region_count)
        return;
    AUTO_FREE char *captions = NULL;
    size_t size;
    struct tree tree = {&page->view, page->out, .captions = must_open_memstream(&captions, &size)};
    /* Caption 0 and node 0 are the root. A node is its parent and its caption. */
    caption(&tree, "mark", NULL, NULL, NULL);
    fprintf(page->out, "<template id=\"%s-tree\">{\"nodes\":[[0,0],", page->name);
    const struct places *places = &page->view.report->places;
    for (size_t i = 0; i < places->node_count; i++) {
        const struct stack *node = places->nodes[i];
        size_t *frame = known_caption(&tree, node->frame);
        *frame = *frame ? *frame : describe_frame(&tree, node->frame);
        fprintf(page->out, "[%" PRIu32 ",%zu],", stack_number(node->parent), *frame);
    }
    fputs("],\"regions\":[", page->out);
    for (size_t i = 0; i < page->region_count; i++)
        put_region(&tree, page->regions[i]);
    fclose(tree.captions);
    fprintf(page->out, "]}</template>\n<template id=\"%s-captions\">%s</template>\n", page->name,
            captions);
    index_clear(&tree.by_text);
    index_clear(&tree.by_subject);
}

void page_put_flame(const struct page *page, size_t number)
{
    fprintf(page->out,
            "<h3>Call tree</h3>\n<div class=\"flame\" data-tree=\"%s\" data-region=\"%zu\">"
            "<p class=\"soft\">The flame graph needs scripts.</p></div>\n",
            page->name, number);
}
