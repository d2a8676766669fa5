#include "model/comparison.h"

/* Entries that differ only in their block's shape all hold their site's figure. A released report
 * has none, and there the entries' own maxima must be added up, though of different visits. */
static uint64_t new_at_site(struct comparison *comparison, size_t side, const struct work *work)
{
    if (!work->max_at_site)
        return work->max_per_visit;
    struct index *seen = &comparison->at_sites;
    work_key_form(seen, work);
    index_key_number(seen, (uintptr_t)work->site);
    index_key_number(seen, side);
    uint64_t *most = index_value(seen, sizeof *most), before = *most;
    *most = larger_of(before, work->max_at_site);
    return *most - before;
}

static void add_to(const struct comparison *comparison, struct compared *row, size_t side,
                   const struct work *work, uint64_t amount)
{
    size_t sides = comparison->sides;
    bool in_bytes = comparison->in_bytes;
    if (!row->work) {
        row->first = row->work = work;
        row->most = arena_alloc(comparison->memory, 3 * sides, sizeof *row->most);
        row->sum = row->most + sides;
        row->ceiling = row->sum + sides;
    }
    if (side > row->work_side || (in_bytes ? work->max_bytes > row->work->max_bytes
                                           : work->max_per_visit > row->work->max_per_visit))
        row->work = work;
    row->work_side = side;
    row->count = saturating_add(row->count, work->count);
    row->sum[side] = saturating_add(row->sum[side], amount);
    row->ceiling[side] = larger_of(row->ceiling[side],
                                   work->max_of_name && !in_bytes ? work->max_of_name : INT64_MAX);
    row->most[side] = smaller_of(row->sum[side], row->ceiling[side]);
}

void comparison_add(struct comparison *comparison, size_t side, const struct work *work,
                    const char *from)
{
    struct index *names = &comparison->name_numbers, *lines = &comparison->line_numbers;
    AUTO_FREE char *place = comparison->by_site ? site_place(work->site) : NULL;
    work_key_name(names, work);
    (comparison->by_form ? work_key_form : work_key_name)(lines, work);
    index_key_text(lines, work->site ? site_signature(work->site) : from);
    index_key_text(lines, place);
    struct compared *name = index_value(names, sizeof *name),
                    *line = index_value(lines, sizeof *line);
    comparison->names = names->values;
    comparison->name_count = names->count;
    comparison->lines = lines->values;
    comparison->line_count = lines->count;
    line->name = name->name = (size_t)(name - comparison->names);

    uint64_t amount = comparison->in_bytes ? work->max_bytes : new_at_site(comparison, side, work);
    add_to(comparison, name, side, work, amount);
    add_to(comparison, line, side, work, amount);
}

void comparison_release(struct comparison *comparison)
{
    index_clear(&comparison->name_numbers);
    index_clear(&comparison->line_numbers);
    index_clear(&comparison->at_sites);
    arena_free(comparison->memory);
}
