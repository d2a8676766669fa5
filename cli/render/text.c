/* The terminal report. */
#include "render/render.h"

#include "render/sentences.h"
#include "render/tables.h"
#include "render/terminal.h"
#include "util/escape.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <string.h>

/* Chosen so that a passing run fits one screen. */
enum {
    WIDTH = 100,
    MAX_REASONS = 6,
    MAX_REGIONS = 8,
    MAX_CULPRITS = 4,
    MAX_WAITS = 4,
    MAX_KERNELS = 6,
    MAX_WARNINGS = 4,
    MAX_COMPARED = 3,
    LEAST_SOURCE = 30
};

struct page {
    FILE *out;
    bool colour;
    const struct view *view;
};

bool render_wants_colour(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(fileno(out)) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static void put(const struct page *page, size_t indent, const char *style, const char *text)
{
    bool styled = page->colour && style;
    fprintf(page->out, "%*s%s", (int)indent, "", styled ? style : "");
    escape_terminal(page->out, text);
    fputs(styled ? STYLE_PLAIN : "", page->out);
}

static void put_line(const struct page *page, size_t indent, const char *style, const char *text)
{
    put(page, indent, style, text);
    fputc('\n', page->out);
}

/* Goes on from `column`, breaking at spaces; later lines start at `indent`. */
static void put_wrapped(const struct page *page, size_t column, size_t indent, const char *text)
{
    do {
        size_t blanks = column < indent ? indent - column : 0;
        size_t size = escape_fit(text, WIDTH - column - blanks);
        const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
        if (space && space > text)
            size = (size_t)(space - text);
        put_line(page, blanks, NULL, phrase_format(page->view->arena, "%.*s", (int)size, text));
        text += size + strspn(text + size, " ");
        column = 0;
    } while (*text);
}

static void put_details(const struct page *page, size_t indent, const struct sentence *sentence)
{
    for (size_t i = 0; i < sentence->detail_count; i++)
        put_line(page, indent, NULL, sentence->details[i]);
}

/* A reason is never wrapped, so that it can be searched for in a log. */
static void put_verdict(const struct page *page)
{
    const struct view *view = page->view;
    enum verdict verdict = view->report->verdict;
    const char *word = view_verdict(view);
    size_t indent = strlen(word) + 2;
    put(page, 0,
        verdict == VERDICT_PASS           ? STYLE_GREEN
        : verdict == VERDICT_INCONCLUSIVE ? STYLE_YELLOW
                                          : STYLE_RED,
        word);
    struct sentences reasons = sentences_of_verdict(view, MAX_REASONS);
    for (size_t i = 0; i < reasons.count; i++) {
        put_line(page, i ? indent : 2, NULL, reasons.items[i].text);
        put_details(page, indent + 2, &reasons.items[i]);
    }
}

static void put_table(const struct page *page, struct table table)
{
    if (!table.row_count)
        return;
    fputc('\n', page->out);
    if (table.title)
        put_line(page, 2, STYLE_BOLD, table.title);
    table_print(&table, page->out, WIDTH, page->colour);
    if (table.caption)
        put_wrapped(page, 0, 2, table.caption);
}

static void put_sites(const struct page *page, const struct culprit *culprit)
{
    struct arena *arena = page->view->arena;
    const char **places = arena_alloc(arena, culprit->site_count, sizeof *places);
    size_t widest = 0;
    for (size_t i = 0; i < culprit->site_count; i++) {
        places[i] = phrase_site(arena, culprit->sites[i], page->view->folder);
        if (escape_width(places[i]) > widest)
            widest = escape_width(places[i]);
    }
    size_t start = 2 + widest + 3;
    for (size_t i = 0; i < culprit->site_count; i++) {
        const char *source = phrase_source(culprit->sites[i]);
        put(page, 2, STYLE_CYAN, places[i]);
        if (source && start + LEAST_SOURCE <= WIDTH) {
            put(page, start - 2 - escape_width(places[i]), NULL,
                phrase_clip(arena, source, WIDTH - start));
        } else if (source) {
            fputc('\n', page->out);
            put(page, 6, NULL, phrase_clip(arena, source, WIDTH - 6));
        }
        fputc('\n', page->out);
    }
}

static void put_culprit(const struct page *page, const struct culprit *culprit)
{
    put_sites(page, culprit);
    const char *blocks = culprit->blocks;
    if (blocks && 4 + escape_width(culprit->what) + 4 + strlen(blocks) <= WIDTH) {
        put(page, 4, STYLE_BOLD, culprit->what);
        put_line(page, 4, NULL, blocks);
        return;
    }
    put_wrapped(page, 0, 4, culprit->what);
    if (blocks)
        put_line(page, 4, NULL, blocks);
}

static void put_culprits(const struct page *page)
{
    const struct findings *reasons = &page->view->reasons;
    struct culprits culprits =
        view_culprits(page->view, reasons->items, reasons->count, MAX_CULPRITS);
    const char *advice = NULL;
    for (size_t i = 0; i < culprits.count; i++) {
        const struct culprit *culprit = &culprits.items[i];
        if (!i || culprit->advice || culprit[-1].advice)
            fputc('\n', page->out);
        put_culprit(page, culprit);
        if (culprit->advice && culprit->advice != advice)
            put_wrapped(page, 0, 4, advice = culprit->advice);
    }
}

/* Those of the worst region. A few regions under --verify are there to be compared, so each gets
 * its kernels. */
static void put_work(const struct page *page)
{
    const struct view *view = page->view;
    struct table waits = {0};
    for (size_t i = 0; i < view->region_count && i < MAX_REGIONS && !waits.row_count; i++)
        waits = tables_waits(view, view->regions[i], MAX_WAITS);
    put_table(page, waits);
    for (size_t i = 0; i < view->region_count; i++)
        if (!i || (view->region_count <= MAX_COMPARED && view->regions[i]->span_ns))
            put_table(page, tables_kernels(view, view->regions[i], MAX_KERNELS));
}

static void put_sentences(const struct page *page)
{
    static const char label[] = "warning: ";
    struct sentences sentences = sentences_in_closing(page->view, MAX_WARNINGS);
    fputs(sentences.count ? "\n" : "", page->out);
    for (size_t i = 0; i < sentences.count; i++) {
        const struct sentence *sentence = &sentences.items[i];
        if (sentence->warning) {
            put(page, 2, STYLE_YELLOW, label);
            put_wrapped(page, 2 + strlen(label), 4, sentence->text);
        } else {
            put_wrapped(page, 0, 2, sentence->text);
        }
        put_details(page, 4, sentence);
    }
}

void render_text(const struct report *report, FILE *out, bool colour)
{
    AUTO_VIEW struct view view = view_open(report);
    const struct page page = {out, colour, &view};
    put_verdict(&page);
    put_table(&page, tables_regions(&view, MAX_REGIONS));
    put_culprits(&page);
    put_work(&page);
    put_sentences(&page);
}
