/* Whether counts grow with the size of the problem. docs/budgets.md states the rule. */
#pragma once

#include "model/report.h"

/* `counts` has one number for each size. */
bool counts_grow(const uint64_t *sizes, const uint64_t *counts, size_t size_count);

/* Gives the last of the judged runs its `growth`, and the doubts of the others. */
void growth_gather(struct report *const *runs, const uint64_t *sizes, size_t size_count);
