/* GitHub Actions workflow commands: one for each finding, on the user's line. */
#include "render/render.h"

#include "render/card.h"
#include "util/escape.h"
#include "util/files.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    /* GitHub shows no more than this of each level for one step. */
    MAX_ANNOTATIONS = 10,
    LINE_COLUMNS = 1000
};

/* As the repository names it, which is what GitHub needs; or as it is when it lies in none. */
static void put_file(const struct report *report, const char *file, FILE *out)
{
    AUTO_FREE char *whole = path_tidy(report->folder ? report->folder : "", file);
    const char *path = path_below(whole, getenv("GITHUB_WORKSPACE"));
    for (size_t i = 0; !path && i < report->root_count; i++)
        path = path_below(whole, report->roots[i]);
    escape_command_property(out, path ? path : file);
}

static void annotate(const struct view *view, const struct item *item, FILE *out)
{
    fputs(item->fails ? "::error " : "::warning ", out);
    if (item->site && item->site->kind == SITE_SOURCE && item->site->file) {
        fputs("file=", out);
        put_file(view->report, item->site->file, out);
        fprintf(out, ",line=%" PRIu32 ",", item->site->line);
    }
    escape_between(out, escape_command_property, "title=gpuflight ", item->finding->code, "::");
    struct lines lines = card_lines(view, item);
    for (size_t i = 0; i < lines.count; i++)
        escape_between(out, escape_command_message, i ? "%0A" : "",
                       phrase_clip(view->arena, lines.items[i], LINE_COLUMNS), "");
    fputc('\n', out);
}

void render_annotations(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report, false);
    size_t of_level[2] = {0};
    /* A command must start its line, and the program may have left a progress bar open. */
    fputs(view.ranking.listed_count ? "\n" : "", out);
    ARRAY_EACH (const struct item, item, view.ranking.listed, view.ranking.listed_count)
        if (of_level[item->fails]++ < MAX_ANNOTATIONS)
            annotate(&view, item, out);
}
