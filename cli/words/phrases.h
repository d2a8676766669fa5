/* The wording that all formats share. Results are raw text that lasts as long as `arena`. */
#pragma once

#include "model/report.h"

/* `text`, or its start and "...", in at most `columns`; NULL for NULL. */
const char *phrase_clip(struct arena *arena, const char *text, size_t columns);
/* `list`, `separator` and `item`; or just the one of the two that is not NULL. */
const char *phrase_join(struct arena *arena, const char *list, const char *separator,
                        const char *item);

/* With its first letter as a capital. */
const char *phrase_capital(struct arena *arena, const char *text);

/* "PASS", "FAIL" and so on. */
const char *phrase_verdict(struct arena *arena, enum verdict verdict);
const char *phrase_number(struct arena *arena, uint64_t number);
/* "1 copy", "2 copies". */
const char *phrase_amount(struct arena *arena, uint64_t number, const char *one, const char *many);
/* "3", or "3-8". */
const char *phrase_range(struct arena *arena, uint64_t least, uint64_t most);
const char *phrase_bytes(struct arena *arena, uint64_t bytes);
const char *phrase_duration(struct arena *arena, uint64_t nanoseconds);
const char *phrase_share(struct arena *arena, uint64_t part, uint64_t whole);
/* "12", or "4 KiB" for a count of bytes; NULL when it is unknown. */
const char *phrase_count(struct arena *arena, enum count_kind kind, uint64_t count);
/* "2 launches, 1 copy", leaving out zeros. */
const char *phrase_counts(struct arena *arena, const struct counts *counts);
/* The same with only the counts that say most: no bytes, and kernels only if graphs ran some. */
const char *phrase_main_counts(struct arena *arena, const struct counts *counts);
const char *phrase_command(struct arena *arena, const struct program *program);

/* "transformers" or "libcublas.so.13"; NULL when the site does not tell. */
const char *phrase_package(struct arena *arena, const struct site *site);
/* `path` from its package on, or relative to `folder` when it lies under it. `folder` may be
 * NULL. */
const char *phrase_path(const char *path, const char *folder);
/* "solve.py:7", "main+0x1a", "a loop in main" or "thread pt_autograd_0"; NULL for NULL. */
const char *phrase_site(struct arena *arena, const struct site *site, const char *folder);
/* For a finding's own words, which must not depend on where the report is read. */
const char *phrase_place(struct arena *arena, const struct site *site);
/* The site's source text without its indentation, or NULL. */
const char *phrase_source(const struct site *site);

/* Its name, made more exact by its line where that can be. */
const char *phrase_name(const struct work *work);
/* "mul", "copy 4 KiB", "copy 4 B to host". */
const char *phrase_work(struct arena *arena, const struct work *work);
/* "256 x [ mul, add, copy 4 KiB ]". */
const char *phrase_cycle(struct arena *arena, const struct region *region,
                         const struct cycle *cycle);
/* "2 x mul", or "8 copies" for a batch. */
const char *phrase_step(struct arena *arena, const struct work *work, uint64_t repeats,
                        uint64_t batch);
/* "1 block a launch, on a GPU with 132 SMs", for the sum of some kernels; NULL for none. */
const char *phrase_blocks(struct arena *arena, const struct work *kernels);
/* What is wrong with a guilty loop: "a loop of small launches (256 turns, 768 operations)". */
const char *phrase_loop(struct arena *arena, const struct source_loop *loop);
/* "solve: 512 kernels, limit 4 (rank 3)". */
const char *phrase_finding(struct arena *arena, const struct finding *finding);
