/* The text of `gpuflight diff`. */
#include "render/render.h"

#include "render/tables.h"
#include "words/phrases.h"

enum {
    MAX_REGIONS = 6,
    MAX_WORK = 8,
    NAME_COLUMNS = 200
};

static void put_pair(const struct view *view, const struct region_pair *pair,
                     const struct table *table, struct terminal *terminal)
{
    terminal_end_line(terminal);
    terminal_put(terminal, 0, STYLE_BOLD, phrase_clip(view->arena, pair->name, NAME_COLUMNS));
    terminal_put_line(terminal, 0, NULL,
                      !pair->sides[BEFORE]->name   ? " (new)"
                      : !pair->sides[AFTER]->name  ? " (gone)"
                      : region_pair_is_alike(pair) ? ""
                                                   : " (counted with another skip or scope)");
    table_print(table, terminal);
    if (table->caption)
        terminal_put_line(terminal, 4, NULL, table->caption);
}

void render_diff_text(const struct compared_reports *compared, struct terminal terminal, bool time,
                      bool verbose)
{
    for (int side = BEFORE; side < SIDES; side++) {
        const struct report *report = compared->reports[side];
        bool doubtful = report->doubts.count || !program_ended_well(&report->program);
        terminal_put(&terminal, 0, NULL, side == BEFORE ? "before: " : "after:  ");
        terminal_put(&terminal, 0, NULL, compared->paths[side]);
        fprintf(terminal.out, " (%s%s)", verdict_name(report->verdict),
                doubtful ? "; its counts may be incomplete" : "");
        terminal_end_line(&terminal);
    }
    size_t changed = 0, room = verbose ? SIZE_MAX : MAX_REGIONS, all = compared->pair_count;
    ARRAY_EACH (const struct region_pair, pair, compared->pairs, all) {
        /* Each has its own scratch memory, as there may be 100,000. */
        AUTO_VIEW struct view view = {.arena = arena_new(), compared->reports[AFTER]->folder};
        struct table table = tables_changes(&view, pair, time ? CHANGES_WITH_TIME : CHANGES_ALONE,
                                            verbose ? SIZE_MAX : MAX_WORK);
        if (table.row_count && changed++ < room)
            put_pair(&view, pair, &table, &terminal);
    }
    if (changed)
        fprintf(terminal.out, "\n%zu of %zu region%s changed.", changed, all, all == 1 ? "" : "s");
    else
        fputs(all ? "\nNo change." : "\nNo region has visits to compare.", terminal.out);
    if (changed > room)
        fprintf(terminal.out, " These are the worst %zu; --verbose shows all.", room);
    terminal_end_line(&terminal);
}
