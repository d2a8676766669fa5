#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Either may be NULL, which equals only itself. */
static inline bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* By equality, or as a glob. */
static inline bool pattern_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

/* What a mistyped key, flag or command was meant to be. `candidates` holds at least one word, and
 * ends with NULL. */
const char *spelling_nearest(const char *word, const char *const *candidates);

/* Reads "4096", "64MiB" or "1.5 GB". NULL, or what is wrong and its remedy, worded to follow the
 * text. */
const char *bytes_parse(const char *text, uint64_t *bytes);
