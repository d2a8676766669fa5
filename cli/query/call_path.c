#include "query/call_path.h"

#include "words/phrases.h"

enum {
    MAX_COLUMNS = 120,
    /* A longer path loses its middle. */
    MAX_STEPS = 12
};

/* A line, or else words that stand for some frames. */
struct step {
    const struct site *site;
    const char *words;
};

struct steps {
    struct arena *memory;
    struct step *items; /* the innermost first */
    size_t count;
};

bool call_path_starts_at(const struct call_path *path, const struct stack *node)
{
    const char *function = node->frame->function;
    return function && path->below && strcmp(function, path->below) == 0;
}

const struct site *call_path_users_line(const struct stack *node)
{
    const struct frame *frame = node->frame;
    bool own = frame->origin == ORIGIN_USER || frame->origin == ORIGIN_TYPED;
    return own && frame->site && frame->site->kind == SITE_SOURCE ? frame->site : NULL;
}

static void add_step(struct steps *steps, struct step step)
{
    *ARENA_APPEND(steps->memory, steps->items, steps->count) = step;
}

static void find_steps(struct steps *steps, struct call_path path, const struct site *guilty)
{
    bool has_guilty = !guilty;
    CALL_PATH_EACH (node, path)
        has_guilty |= node->frame->site == guilty;
    if (!has_guilty)
        add_step(steps, (struct step){.site = guilty});

    uint64_t passed = 0;
    CALL_PATH_EACH (node, path) {
        const struct frame *frame = node->frame;
        const struct site *site =
            guilty && frame->site == guilty ? guilty : call_path_users_line(node);
        if (frame->kind == FRAME_BACKWARD) {
            add_step(steps, (struct step){.words = "... in its backward pass"});
            passed = 0;
        } else if (!site) {
            passed += frame->kind == FRAME_CALL;
        } else {
            const struct site *last = steps->count ? steps->items[steps->count - 1].site : NULL;
            if (last && last != site && passed) {
                const char *frames = phrase_amount(steps->memory, passed, "frame", "frames");
                add_step(steps, (struct step){.words = phrase_format(
                                                  steps->memory, "... %s in libraries", frames)});
            }
            if (last != site)
                add_step(steps, (struct step){.site = site});
            passed = 0;
        }
    }
}

static void write_step(struct arena *arena, struct step step, bool guilty,
                       struct json_writer *reply)
{
    json_write_open(reply, '{', true);
    if (step.site && step.site->file) {
        const char *source = phrase_source(step.site);
        json_put_text(reply, "file", step.site->file);
        json_put_number(reply, "line", step.site->line);
        if (source)
            json_put_text(reply, "source", phrase_clip(arena, source, MAX_COLUMNS));
    } else {
        json_put_text(reply, "place", step.site ? phrase_site(arena, step.site, NULL) : step.words);
    }
    if (guilty)
        json_put_bool(reply, "guilty", true);
    json_write_close(reply, '}');
}

void call_path_write(struct call_path path, const struct site *guilty, struct json_writer *reply)
{
    struct steps steps = {.memory = arena_new()};
    find_steps(&steps, path, guilty);
    json_write_key(reply, "path");
    json_write_open(reply, '[', true);
    bool cutting = false;
    for (size_t i = steps.count; i-- > 0;) {
        bool is_guilty = guilty && steps.items[i].site == guilty;
        bool kept = is_guilty || i < MAX_STEPS / 2 || steps.count - i <= MAX_STEPS / 2;
        if (kept || !cutting)
            write_step(steps.memory, kept ? steps.items[i] : (struct step){.words = "..."},
                       is_guilty, reply);
        cutting = !kept;
        guilty = is_guilty ? NULL : guilty; /* once, though recursion may repeat the line */
    }
    json_write_close(reply, ']');
    arena_free(steps.memory);
}
