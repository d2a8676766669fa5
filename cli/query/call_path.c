#include "query/call_path.h"

#include "words/phrases.h"

enum {
    MAX_COLUMNS = 120
};

static void write_site(struct arena *arena, const struct site *site, bool guilty,
                       struct json_writer *reply)
{
    json_write_open(reply, '{', true);
    if (site->file) {
        const char *source = phrase_source(site);
        json_put_text(reply, "file", site->file);
        json_put_number(reply, "line", site->line);
        if (source)
            json_put_text(reply, "source", phrase_clip(arena, source, MAX_COLUMNS));
    } else {
        json_put_text(reply, "place",
                      phrase_clip(arena, phrase_site(arena, site, NULL), MAX_COLUMNS));
    }
    json_put_bool(reply, "guilty", guilty);
    json_write_close(reply, '}');
}

void call_path_write(const struct work *work, struct json_writer *reply)
{
    struct arena *arena = arena_new();
    json_put_text(reply, "what", phrase_clip(arena, work_label(work), MAX_COLUMNS));
    json_write_key(reply, "path");
    json_write_open(reply, '[', true);
    if (work->site)
        write_site(arena, work->site, true, reply);
    json_write_close(reply, ']');
    arena_free(arena);
}
