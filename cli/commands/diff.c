#include "commands/commands.h"
#include "commands/files.h"
#include "commands/options.h"
#include "model/comparison.h"
#include "util/escape.h"
#include "util/memory.h"

#include <inttypes.h>
#include <string.h>

static const struct usage usage = {
    .id = FOR_DIFF,
    .name = "diff",
    .summary =
        "Usage: gpuflight diff [OPTION]... BEFORE.json AFTER.json\n\n"
        "Shows how the counts of a visit changed, by region and kernel. It gives no verdict:\n"
        "the exit status is 0, or 2 on an error.\n",
    .examples = "  gpuflight diff main.json branch.json\n"
                "  gpuflight diff --region step main.json branch.json\n",
};

enum {
    BEFORE,
    AFTER,
    WIDEST_LABEL = 40
};

struct row {
    const char *label;
    uint64_t count[2];
    const struct site *site; /* of the line that changed most in the same direction */
    int64_t site_change;
    size_t order;
};

struct table {
    struct row *rows;
    size_t count;
};

static uint64_t distance(const struct row *row)
{
    return row->count[AFTER] > row->count[BEFORE] ? row->count[AFTER] - row->count[BEFORE]
                                                  : row->count[BEFORE] - row->count[AFTER];
}

static int largest_change_first(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    if (distance(first) != distance(second))
        return distance(first) > distance(second) ? -1 : 1;
    return first->order < second->order ? -1 : 1;
}

static void add_count(struct table *table, const char *label, uint64_t before, uint64_t after)
{
    if (before != after && before != COUNT_UNKNOWN && after != COUNT_UNKNOWN)
        *APPEND(table->rows, table->count) = (struct row){.label = label, .count = {before, after}};
}

static struct table compare_work(const struct region *const regions[2])
{
    AUTO_COMPARISON struct comparison comparison = {.sides = 2};
    for (int side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < regions[side]->work_count; i++)
            comparison_add(&comparison, side, &regions[side]->work[i], NULL);

    struct table table = {must_calloc(comparison.name_count, sizeof(struct row)),
                          comparison.name_count};
    for (size_t i = 0; i < table.count; i++) {
        const struct compared *name = &comparison.names[i];
        table.rows[i] = (struct row){
            work_label(name->work), {name->most[BEFORE], name->most[AFTER]}, .order = i};
    }
    for (size_t i = 0; i < comparison.line_count; i++) {
        const struct compared *line = &comparison.lines[i];
        struct row *row = &table.rows[line->name];
        int64_t change =
            compared_change(&comparison, line) * (row->count[AFTER] > row->count[BEFORE] ? 1 : -1);
        if (change > row->site_change) {
            row->site_change = change;
            row->site = line->work->site;
        }
    }
    qsort(table.rows, table.count, sizeof *table.rows, largest_change_first);
    while (table.count && !distance(&table.rows[table.count - 1]))
        table.count--;
    return table;
}

static void print_rows(const struct table *table, const char *indent, size_t width)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct row *row = &table->rows[i];
        bool grew = row->count[AFTER] > row->count[BEFORE];
        size_t used = strlen(indent) + escape_width(row->label);
        fputs(indent, stdout);
        escape_terminal(stdout, row->label);
        AUTO_FREE char *change = must_format("%c%" PRIu64, grew ? '+' : '-', distance(row));
        printf("%*s %8" PRIu64 " %8" PRIu64 " %8s", used < width ? (int)(width - used) : 0, "",
               row->count[BEFORE], row->count[AFTER], change);
        AUTO_FREE char *place = site_place(row->site);
        if (place) {
            fputs("  ", stdout);
            escape_terminal(stdout, place);
        }
        putchar('\n');
    }
}

static const char *pair_name(const struct region_pair *pair)
{
    return pair->sides[pair->sides[AFTER]->name ? AFTER : BEFORE]->name;
}

static const char *pair_remark(const struct region_pair *pair)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    if (!before->name)
        return " (new)";
    if (!after->name)
        return " (gone)";
    return before->folded.skip != after->folded.skip || before->folded.scope != after->folded.scope
               ? " (counted with another skip or scope)"
               : "";
}

/* Whether anything differs. */
static bool print_pair(const struct region_pair *pair)
{
    const struct region *before = pair->sides[BEFORE], *after = pair->sides[AFTER];
    struct table counts = {0}, work = compare_work(pair->sides);
    add_count(&counts, "visits", before->visits, after->visits);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        add_count(&counts, count_name(kind), before->max.of[kind], after->max.of[kind]);

    bool differs = counts.count || work.count;
    if (differs) {
        size_t width = strlen("  in a visit");
        for (size_t i = 0; i < work.count; i++)
            if (escape_width(work.rows[i].label) <= WIDEST_LABEL)
                width = larger_of(width, escape_width(work.rows[i].label) + strlen("    "));
        putchar('\n');
        escape_terminal(stdout, pair_name(pair));
        printf("%s\n%-*s %8s %8s %8s\n", pair_remark(pair), (int)width, "  in a visit", "before",
               "after", "change");
        print_rows(&counts, "  ", width);
        print_rows(&work, "    ", width);
    }
    free(counts.rows);
    free(work.rows);
    return differs;
}

/* Where a skip took the program's only visit, it has no counts to compare. */
static bool is_wanted(const struct policy *policy, const struct region_pair *pair)
{
    if (policy->selector_count)
        return policy_selects(policy, pair_name(pair));
    return strcmp(pair_name(pair), PROGRAM_REGION) != 0 ||
           (!pair->sides[BEFORE]->skipped && !pair->sides[AFTER]->skipped);
}

static struct region_pair *pair_regions(const struct policy *policy,
                                        struct report *const reports[2], size_t *count)
{
    static const struct region absent;
    struct region_pair *pairs =
        must_calloc(reports[BEFORE]->region_count + reports[AFTER]->region_count, sizeof *pairs);
    struct index names = {0};
    for (int side = AFTER; side >= BEFORE; side--) {
        for (size_t i = 0; i < reports[side]->region_count; i++) {
            struct region_pair *pair =
                &pairs[index_add_text(&names, reports[side]->regions[i].name)];
            if (!pair->sides[side])
                *pair = (struct region_pair){{&absent, &absent}};
            pair->sides[side] = &reports[side]->regions[i];
        }
    }
    *count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (pairs[i].sides[BEFORE] && is_wanted(policy, &pairs[i]))
            pairs[(*count)++] = pairs[i];
    index_clear(&names);
    return pairs;
}

static void print_side(const char *title, const char *path, const struct report *report)
{
    fputs(title, stdout);
    escape_terminal(stdout, path);
    printf(" (%s%s)\n", verdict_name(report->verdict),
           report->doubts.count || !program_ended_well(&report->program)
               ? "; its counts may be incomplete"
               : "");
}

static void print_comparison(const struct compared_reports *compared)
{
    size_t count = compared->pair_count, changed = 0;
    print_side("before: ", compared->paths[BEFORE], compared->reports[BEFORE]);
    print_side("after:  ", compared->paths[AFTER], compared->reports[AFTER]);
    for (size_t i = 0; i < count; i++)
        changed += print_pair(&compared->pairs[i]);
    if (changed)
        printf("\n%zu of %zu region%s changed.\n", changed, count, count == 1 ? "" : "s");
    else
        puts(count ? "\nNo change." : "\nNo region has visits to compare.");
    files_flush_stdout();
}

int command_diff(int argc, char **argv)
{
    struct options options;
    options_parse(&options, &usage, argc, argv);
    if (options.operand_count != 2)
        fatal("diff needs two reports, as in 'gpuflight diff before.json after.json'");
    struct report *reports[] = {files_load_report(options.operands[BEFORE]),
                                files_load_report(options.operands[AFTER])};
    size_t count;
    AUTO_FREE struct region_pair *pairs = pair_regions(options.policy, reports, &count);
    if (!count && options.policy->selector_count)
        fatal("--region '%s' matches no region of either report; check the name",
              options.policy->selectors[0]);

    struct compared_reports compared = {reports, options.operands, pairs, count};
    if (!outputs_write_comparison(&compared))
        print_comparison(&compared);
    report_free(reports[BEFORE]);
    report_free(reports[AFTER]);
    options_clear(&options);
    return 0;
}
