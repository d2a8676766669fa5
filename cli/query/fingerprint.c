#include "query/fingerprint.h"

#include "model/comparison.h"

#include <inttypes.h>

enum {
    HASH_DIGITS = 4,
    /* So that it fits in a query. The busiest work is kept. */
    MAX_WORDS = 1000
};

struct word {
    char name[HASH_DIGITS + 1], line[HASH_DIGITS + 1];
    uint64_t count, bytes;
    struct work compared;    /* what the comparison sees: the hashed name, and one amount */
    const struct work *work; /* the busiest behind it; NULL in a word that was read */
};

struct words {
    struct word *items;
    size_t count;
};

static void hash_into(char *digits, const char *text)
{
    unsigned hash;
    HASH_FNV(text, strlen(text), hash);
    snprintf(digits, HASH_DIGITS + 1, "%04x", (hash ^ hash >> 16) & 0xffff);
}

static struct word word_of(const struct work *work)
{
    struct word word = {.count = work->count, .work = work};
    unsigned counted = 0;
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!work_counts_as(work, kind))
            continue;
        counted |= 1U << kind;
        word.bytes = count_table[kind].unit == UNIT_BYTES ? work->size_total : word.bytes;
    }
    AUTO_FREE char *name = must_format("%x %s", counted, work_label(work));
    const char *line = site_signature(work->site);
    hash_into(word.name, name);
    hash_into(word.line, line ? line : "");
    return word;
}

/* In the region's order, which has the busiest first. */
static struct words words_of(const struct region *region)
{
    struct words words = {0};
    struct index known = {0};
    for (size_t i = 0; i < region->work_count; i++) {
        struct word word = word_of(&region->work[i]);
        index_key_text(&known, word.name);
        index_key_text(&known, word.line);
        size_t number = index_add(&known);
        if (!words.items || number == words.count) {
            *APPEND(words.items, words.count) = word;
            continue;
        }
        words.items[number].count = saturating_add(words.items[number].count, word.count);
        words.items[number].bytes = saturating_add(words.items[number].bytes, word.bytes);
    }
    index_clear(&known);
    return words;
}

static struct words words_read(const char *text)
{
    struct words words = {0};
    while (*(text += strspn(text, " "))) {
        struct word word = {0};
        size_t digits = strspn(text, "0123456789abcdef");
        if (digits == 2UL * HASH_DIGITS && text[digits] == ':') {
            char *end;
            memcpy(word.name, text, HASH_DIGITS);
            memcpy(word.line, text + HASH_DIGITS, HASH_DIGITS);
            word.count = smaller_of(strtoull(text + digits + 1, &end, 10), INT64_MAX);
            word.bytes = *end == '/' ? smaller_of(strtoull(end + 1, NULL, 10), INT64_MAX) : 0;
            *APPEND(words.items, words.count) = word;
        }
        text += strcspn(text, " ");
    }
    return words;
}

static int by_hashes(const void *a, const void *b)
{
    const struct word *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->line, second->line);
}

char *fingerprint_of(const struct region *region)
{
    struct words words = words_of(region);
    size_t count = smaller_of(words.count, MAX_WORDS), size;
    if (words.items)
        qsort(words.items, count, sizeof *words.items, by_hashes);
    char *text;
    FILE *out = must_open_memstream(&text, &size);
    for (const struct word *word = words.items; word && word < words.items + count; word++) {
        fprintf(out, "%s%s%s:%" PRIu64, word == words.items ? "" : " ", word->name, word->line,
                word->count);
        if (word->bytes)
            fprintf(out, "/%" PRIu64, word->bytes);
    }
    fclose(out);
    free(words.items);
    return text;
}

static void compare(struct comparison *comparison, size_t side, const struct words *words,
                    enum count_kind kind)
{
    for (size_t i = 0; i < words->count; i++) {
        struct word *word = &words->items[i];
        uint64_t amount = count_table[kind].unit == UNIT_BYTES ? word->bytes : word->count;
        word->compared = (struct work){.name = word->name, .max_per_visit = amount};
        if (!word->work || work_counts_as(word->work, kind))
            comparison_add(comparison, side, &word->compared, word->line);
    }
}

static const struct word *word_behind(const struct compared *line)
{
    return (const struct word *)((const char *)line->work - offsetof(struct word, compared));
}

static int largest_rise_first(const void *a, const void *b, void *comparison)
{
    const struct compared *first = a, *second = b;
    int64_t one = compared_change(comparison, first), other = compared_change(comparison, second);
    return one != other ? (one > other ? -1 : 1)
                        : by_hashes(word_behind(first), word_behind(second));
}

size_t fingerprint_rises(const char *fingerprint, const struct region *region, enum count_kind kind,
                         struct rise *rises, size_t most)
{
    struct words before = words_read(fingerprint), now = words_of(region);
    AUTO_COMPARISON struct comparison comparison = {.sides = 2};
    compare(&comparison, 0, &before, kind);
    compare(&comparison, 1, &now, kind);
    if (comparison.lines)
        qsort_r(comparison.lines, comparison.line_count, sizeof *comparison.lines,
                largest_rise_first, &comparison);

    size_t count = 0;
    for (size_t i = 0; i < comparison.line_count && count < most; i++) {
        /* An edit can move work to another line, so only what its name gained counts. */
        const struct compared *line = &comparison.lines[i];
        int64_t on_line = compared_change(&comparison, line);
        int64_t in_all = compared_change(&comparison, &comparison.names[line->name]);
        if (on_line > 0 && in_all > 0)
            rises[count++] = (struct rise){word_behind(line)->work, smaller_of(on_line, in_all)};
    }
    free(before.items);
    free(now.items);
    return count;
}
