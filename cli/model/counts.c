#include "model/counts.h"

#include <string.h>

#define AS_ROW(name, key, one, many, flag, unit, traits, help)                                     \
    {key, one, many, "max-" flag, "growth-" flag, unit, traits},
const struct count_row count_table[COUNT_KINDS] = {COUNT_TABLE(AS_ROW)};

const char *count_name(enum count_kind kind)
{
    return count_table[kind].key;
}

enum count_kind count_named(const char *key)
{
    enum count_kind kind = 0;
    while (kind < COUNT_KINDS && strcmp(key, count_name(kind)) != 0)
        kind++;
    return kind;
}

const char *count_noun(enum count_kind kind, uint64_t count)
{
    return count == 1 ? count_table[kind].one : count_table[kind].many;
}

void counts_add(struct counts *sum, const struct counts *more)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        bool unknown = sum->of[kind] == COUNT_UNKNOWN || more->of[kind] == COUNT_UNKNOWN;
        sum->of[kind] = unknown ? COUNT_UNKNOWN : saturating_add(sum->of[kind], more->of[kind]);
    }
}

bool counts_hold_work(const struct counts *counts)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (counts->of[kind] && count_has(kind, IS_GPU_WORK))
            return true;
    return false;
}
