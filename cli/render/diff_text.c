/* The text of `gpuflight diff`. */
#include "render/render.h"

#include "render/table.h"
#include "util/array.h"
#include "words/phrases.h"

enum {
    MAX_REGIONS = 6,
    MAX_WORK = 8,
    LABEL_COLUMNS = 40,
    NAME_COLUMNS = 200
};

struct printer {
    struct terminal terminal;
    struct arena *arena;
    const char *folder;
    bool time, verbose;
};

static void add_row(struct printer *printer, struct table *table, const char *indent,
                    const struct change *change)
{
    struct arena *arena = printer->arena;
    const char *difference = change_word(arena, change);
    bool has_place = change->site && change->site->kind != SITE_NOT_SAMPLED;
    if (difference)
        *ARENA_APPEND(arena, table->rows, table->row_count) = (struct row){
            .cells = {
                {"in a visit",
                 phrase_join(arena, indent, "", phrase_clip(arena, change->label, LABEL_COLUMNS)),
                 .kind = CELL_NAME},
                number_cell("before", change->word(arena, change->amounts[BEFORE])),
                number_cell("after", change->word(arena, change->amounts[AFTER])),
                number_cell("change", difference),
                {"", has_place ? phrase_site(arena, change->site, printer->folder) : NULL,
                 .kind = CELL_PLACE}}};
}

/* It has no rows if nothing changed. */
static struct table table_of(struct printer *printer, const struct region_pair *pair)
{
    struct table table = {0};
    struct changes counts = changes_of_counts(printer->arena, pair, printer->time);
    ARRAY_EACH (const struct change, change, counts.items, counts.count)
        add_row(printer, &table, "", change);

    /* What fell keeps some rows however much grew: it is often what the new work replaced. */
    struct changes work = changes_of_work(printer->arena, pair, false);
    size_t grown = 0, room = printer->verbose ? 2 * work.count : MAX_WORK;
    while (grown < work.count && change_grew(&work.items[grown]))
        grown++;
    size_t grown_shown = smaller_of(grown, room - smaller_of(work.count - grown, room / 2));
    for (size_t i = 0; i < work.count; i++)
        if (i < grown_shown || (i >= grown && i - grown < room - grown_shown))
            add_row(printer, &table, "  ", &work.items[i]);
    if (work.count > room)
        table.caption =
            phrase_format(printer->arena, "and %zu more (see --verbose)", work.count - room);
    return table;
}

static void put_pair(struct printer *printer, const struct region_pair *pair,
                     const struct table *table)
{
    struct terminal *terminal = &printer->terminal;
    terminal_end_line(terminal);
    terminal_put(terminal, 0, STYLE_BOLD, phrase_clip(printer->arena, pair->name, NAME_COLUMNS));
    terminal_put_line(terminal, 0, NULL,
                      !pair->sides[BEFORE]->name   ? " (new)"
                      : !pair->sides[AFTER]->name  ? " (gone)"
                      : region_pair_is_alike(pair) ? ""
                                                   : " (counted with another skip or scope)");
    table_print(table, terminal);
    if (table->caption)
        terminal_put_line(terminal, 4, NULL, table->caption);
}

static const char *sum_up(struct arena *arena, size_t pairs, size_t changed, size_t room)
{
    if (!changed)
        return pairs ? "No change." : "No region has visits to compare.";
    const char *sum = phrase_format(arena, "%zu of %s changed.", changed,
                                    phrase_amount(arena, pairs, "region", "regions"));
    return changed <= room
               ? sum
               : phrase_format(arena, "%s These are the worst %zu; --verbose shows all.", sum,
                               room);
}

void render_diff_text(const struct compared_reports *compared, struct terminal terminal, bool time,
                      bool verbose)
{
    struct printer printer = {terminal, arena_new(), compared->reports[AFTER]->folder, time,
                              verbose};
    for (int side = BEFORE; side < SIDES; side++) {
        const struct report *report = compared->reports[side];
        bool doubtful = report->doubts.count || !program_ended_well(&report->program);
        terminal_put_line(&printer.terminal, 0, NULL,
                          phrase_format(printer.arena, "%s %s (%s%s)",
                                        side == BEFORE ? "before:" : "after: ",
                                        compared->paths[side], verdict_name(report->verdict),
                                        doubtful ? "; its counts may be incomplete" : ""));
    }
    size_t changed = 0, room = verbose ? SIZE_MAX : MAX_REGIONS;
    ARRAY_EACH (const struct region_pair, pair, compared->pairs, compared->pair_count) {
        struct table table = table_of(&printer, pair);
        if (table.row_count && changed++ < room)
            put_pair(&printer, pair, &table);
        /* There may be 100,000. */
        arena_free(printer.arena);
        printer.arena = arena_new();
    }
    terminal_end_line(&printer.terminal);
    terminal_put_line(&printer.terminal, 0, NULL,
                      sum_up(printer.arena, compared->pair_count, changed, room));
    arena_free(printer.arena);
}
