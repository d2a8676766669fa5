#include "words/phrases.h"

#include "model/work.h"
#include "util/array.h"
#include "util/escape.h"
#include "util/files.h"
#include "words/names_on_line.h"

#include <inttypes.h>
#include <libiberty/safe-ctype.h>
#include <string.h>

enum {
    NAME_COLUMNS = 40,
    REGION_COLUMNS = 80,
    MESSAGE_COLUMNS = 1000,
    COMMAND_COLUMNS = 200,
    PATH_COLUMNS = 300,
    MAX_CYCLE_STEPS = 12
};

const char *phrase_clip(struct arena *arena, const char *text, size_t columns)
{
    if (!text || !text[escape_fit(text, columns)])
        return text;
    return arena_format(arena, "%.*s...", (int)escape_fit(text, columns > 3 ? columns - 3 : 0),
                        text);
}

const char *phrase_join(struct arena *arena, const char *list, const char *separator,
                        const char *item)
{
    if (!list || !item)
        return list ? list : item;
    return arena_format(arena, "%s%s%s", list, separator, item);
}

const char *phrase_capital(struct arena *arena, const char *text)
{
    return *text ? arena_format(arena, "%c%s", TOUPPER(*text), text + 1) : text;
}

const char *phrase_verdict(struct arena *arena, enum verdict verdict)
{
    char *capitals = arena_strdup(arena, verdict_name(verdict));
    for (char *at = capitals; *at; at++)
        *at = (char)TOUPPER(*at);
    return capitals;
}

const char *phrase_number(struct arena *arena, uint64_t number)
{
    return arena_format(arena, "%" PRIu64, number);
}

const char *phrase_amount(struct arena *arena, uint64_t number, const char *one, const char *many)
{
    return arena_format(arena, "%" PRIu64 " %s", number, number == 1 ? one : many);
}

const char *phrase_range(struct arena *arena, uint64_t least, uint64_t most)
{
    return least >= most ? phrase_number(arena, least)
                         : arena_format(arena, "%" PRIu64 "-%" PRIu64, least, most);
}

/* `units` ends with NULL. */
static const char *scaled(struct arena *arena, uint64_t amount, double step,
                          const char *const *units)
{
    double value = (double)amount;
    for (; value >= step && units[1]; units++)
        value /= step;
    bool whole = value >= 100 || value == (double)(unsigned)value;
    return arena_format(arena, "%.*f %s", whole ? 0 : 1, value, *units);
}

const char *phrase_bytes(struct arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    return scaled(arena, bytes, 1024, units);
}

const char *phrase_duration(struct arena *arena, uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled(arena, nanoseconds, 1000, units);
}

const char *phrase_share(struct arena *arena, uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    return percent > 0 && percent < 1 ? "<1%" : arena_format(arena, "%.0f%%", percent);
}

const char *phrase_count(struct arena *arena, enum count_kind kind, uint64_t count)
{
    if (count == COUNT_UNKNOWN)
        return NULL;
    return (count_table[kind].unit == UNIT_BYTES ? phrase_bytes : phrase_number)(arena, count);
}

const char *phrase_counts(struct arena *arena, const struct counts *counts)
{
    const char *list = NULL;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        uint64_t count = counts->of[kind];
        if (count && count != COUNT_UNKNOWN)
            list = phrase_join(arena, list, ", ",
                               arena_format(arena, "%s %s", phrase_count(arena, kind, count),
                                            count_noun(kind, count)));
    }
    return list ? list : "no GPU work";
}

const char *phrase_main_counts(struct arena *arena, const struct counts *counts)
{
    struct counts main = {0};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (count_has(kind, IS_GPU_WORK | ALWAYS_SHOWN))
            main.of[kind] = counts->of[kind];
    if (main.of[COUNT_KERNELS] == main.of[COUNT_LAUNCHES])
        main.of[COUNT_KERNELS] = 0;
    return phrase_counts(arena, &main);
}

const char *phrase_command(struct arena *arena, const struct program *program)
{
    const char *command = NULL;
    for (size_t i = 0; i < program->argc && (!i || strlen(command) <= COMMAND_COLUMNS); i++)
        command = phrase_join(arena, command, " ", program->argv[i]);
    return phrase_clip(arena, command, COMMAND_COLUMNS);
}

/* "torch/optim/adam.py" for an installed Python file; else NULL. */
static const char *library_path(const char *path)
{
    static const char *const homes[] = {"/site-packages/", "/dist-packages/", "/lib/python3."};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *home = strstr(path, homes[i]);
        const char *end = home ? strchr(home + strlen(homes[i]) - 1, '/') : NULL;
        if (end)
            return end + 1;
    }
    return NULL;
}

const char *phrase_package(struct arena *arena, const struct site *site)
{
    const char *path = site && site->file ? library_path(site->file) : NULL;
    if (path)
        path = arena_format(arena, "%.*s", (int)strcspn(path, "/."), path);
    else if (site && site->module)
        path = file_name(site->module);
    return phrase_clip(arena, path, NAME_COLUMNS);
}

const char *phrase_path(const char *path, const char *folder)
{
    const char *in_library = library_path(path);
    if (in_library)
        return in_library;
    const char *inside = path_below(path, folder);
    return path_without_dots(inside ? inside : path);
}

static const char *address_of(struct arena *arena, const struct site *site)
{
    const char *base =
        site->function ? site->function : file_name(site->module ? site->module : "");
    base = phrase_clip(arena, base, REGION_COLUMNS);
    return site_is_guessed_loop(site) ? arena_format(arena, "a loop in %s", base)
                                      : arena_format(arena, "%s+0x%" PRIx64, base, site->offset);
}

const char *phrase_site(struct arena *arena, const struct site *site, const char *folder)
{
    if (!site)
        return NULL;
    if (site->kind == SITE_SOURCE && site->file)
        return arena_format(arena, "%s:%" PRIu32,
                            phrase_clip(arena, phrase_path(site->file, folder), PATH_COLUMNS),
                            site->line);
    if (site->kind == SITE_ADDRESS)
        return address_of(arena, site);
    if (site->kind == SITE_THREAD && site->thread)
        return arena_format(arena, "thread %s", phrase_clip(arena, site->thread, NAME_COLUMNS));
    return site->kind == SITE_NOT_SAMPLED ? "(not sampled)" : "(unknown)";
}

const char *phrase_place(struct arena *arena, const struct site *site)
{
    struct site named = site ? *site : (struct site){0};
    named.file = named.file ? file_name(named.file) : NULL;
    return phrase_site(arena, site ? &named : NULL, NULL);
}

const char *phrase_source(const struct site *site)
{
    const char *text = site && site->source ? site->source + strspn(site->source, " \t") : "";
    return *text ? text : NULL;
}

const char *phrase_name(const struct work *work)
{
    if (work->indirect || !work->site)
        return work->name;
    const char *exact = names_on_line(work->name, work->site->source);
    return exact != work->name && frameworks_roles(OF_KERNEL, work->full_name) & ROLE_HIDES_SIGN
               ? exact
               : work->name;
}

const char *phrase_work(struct arena *arena, const struct work *work)
{
    static const char *const directions[] = {[HOST_TO_DEVICE] = " to device",
                                             [DEVICE_TO_HOST] = " to host",
                                             [DEVICE_TO_DEVICE] = "",
                                             [HOST_TO_HOST] = " on host"};
    const char *name = phrase_clip(arena, phrase_name(work), NAME_COLUMNS);
    if (work->kind != WORK_COPY && work->kind != WORK_MEMSET)
        return name;
    return arena_format(arena, "%s %s%s%s", name, work->size_min < work->size_max ? "up to " : "",
                        phrase_bytes(arena, work->size_max),
                        work->kind == WORK_COPY ? directions[work->direction] : "");
}

const char *phrase_step(struct arena *arena, const struct work *work, uint64_t repeats,
                        uint64_t batch)
{
    const char *step = batch > 1 && work->kind == WORK_COPY
                           ? phrase_amount(arena, batch, "copy", "copies")
                           : phrase_work(arena, work);
    return repeats > 1 ? arena_format(arena, "%" PRIu64 " x %s", repeats, step) : step;
}

const char *phrase_cycle(struct arena *arena, const struct region *region,
                         const struct cycle *cycle)
{
    const char *steps = NULL;
    for (size_t i = 0; i < cycle->step_count && i < MAX_CYCLE_STEPS; i++) {
        const struct cycle_step *step = &cycle->steps[i];
        steps =
            phrase_join(arena, steps, ", ",
                        phrase_step(arena, &region->work[step->work], step->repeats, step->batch));
    }
    if (cycle->step_count > MAX_CYCLE_STEPS)
        steps = arena_format(arena, "%s and %zu more", steps, cycle->step_count - MAX_CYCLE_STEPS);
    return arena_format(arena, "%" PRIu64 " x [ %s ]", cycle->times, steps ? steps : "");
}

const char *phrase_blocks(struct arena *arena, const struct work *kernels)
{
    if (!kernels->size_max)
        return NULL;
    const char *blocks = arena_format(arena, "%s block%s a launch",
                                      phrase_range(arena, kernels->size_min, kernels->size_max),
                                      kernels->size_max == 1 ? "" : "s");
    uint32_t sms = kernels->geometry.sms;
    return sms ? arena_format(arena, "%s, on a GPU with %" PRIu32 " SMs", blocks, sms) : blocks;
}

const char *phrase_loop(struct arena *arena, const struct source_loop *loop)
{
    if (loop->kind == LOOP_WAITS)
        return arena_format(arena, "a loop that waits for the GPU on each of its %" PRIu64 " turns",
                            loop->turns);
    return arena_format(
        arena, "a loop of small launches (%" PRIu64 " turns, %" PRIu64 " operations%s)",
        loop->turns, loop->operations / larger_of(loop->steps, 1), loop->steps ? " a step" : "");
}

const char *phrase_finding(struct arena *arena, const struct finding *finding)
{
    const char *region = phrase_clip(arena, finding->region, REGION_COLUMNS);
    const char *text =
        phrase_join(arena, region, ": ", phrase_clip(arena, finding->message, MESSAGE_COLUMNS));
    return finding->rank == NO_RANK ? text
                                    : arena_format(arena, "%s (rank %d)", text, finding->rank);
}
