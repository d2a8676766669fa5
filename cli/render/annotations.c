/* GitHub Actions workflow commands: an error for each reason, on its guilty line. */
#include "render/render.h"

#include "render/sentences.h"
#include "render/view.h"
#include "util/escape.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>

enum {
    /* GitHub shows no more than this of each level for one step. */
    MAX_ANNOTATIONS = 10,
    MAX_CULPRITS = 3,
    LINE_COLUMNS = 300
};

static void put_line(const struct view *view, const char *text, FILE *out)
{
    if (!text)
        return;
    fputs("%0A", out);
    escape_command_message(out, phrase_clip(view->arena, text, LINE_COLUMNS));
}

/* `culprit` may be NULL. */
static void annotate(const struct view *view, const char *level, const struct finding *finding,
                     const struct culprit *culprit, FILE *out)
{
    const struct site *site = culprit && culprit->site_count ? culprit->sites[0] : finding->site;
    bool has_line = site && site->kind == SITE_SOURCE && site->file;
    fprintf(out, "::%s ", level);
    if (has_line) {
        fputs("file=", out);
        escape_command_property(out, phrase_path(site->file, view->folder));
        fprintf(out, ",line=%" PRIu32 ",", site->line);
    }
    fputs("title=", out);
    escape_command_property(out, phrase_format(view->arena, "gpuflight %s", finding->code));
    fputs("::", out);
    struct sentence sentence = sentence_of(view, finding);
    escape_command_message(out, sentence.text);
    if (!has_line)
        put_line(view, phrase_site(view->arena, site, view->folder), out);
    for (size_t i = 0; i < sentence.detail_count; i++)
        put_line(view, sentence.details[i], out);
    if (culprit) {
        put_line(view, culprit->what, out);
        put_line(view, culprit->blocks, out);
        put_line(view, culprit->advice, out);
    }
    fputc('\n', out);
}

void render_annotations(const struct report *report, FILE *out)
{
    AUTO_VIEW struct view view = view_open(report);
    const char *workspace = getenv("GITHUB_WORKSPACE");
    if (workspace && *workspace)
        view.folder = workspace;

    size_t errors = 0;
    for (size_t i = 0; i < view.reasons.count && errors < MAX_ANNOTATIONS; i++) {
        const struct finding *reason = &view.reasons.items[i];
        struct culprits culprits = view_culprits(&view, reason, 1, MAX_CULPRITS);
        annotate(&view, "error", reason, culprits.count ? culprits.items : NULL, out);
        errors++;
        for (size_t j = 1; j < culprits.count && errors < MAX_ANNOTATIONS; j++, errors++)
            annotate(&view, "error", reason, &culprits.items[j], out);
    }
    for (size_t i = 0; i < report->warnings.count && i < MAX_ANNOTATIONS; i++)
        annotate(&view, "warning", &report->warnings.items[i], NULL, out);
}
