#include "query/fingerprint.h"

#include "model/comparison.h"
#include "util/array.h"

#include <inttypes.h>

enum {
    HASH_DIGITS = 4,
    HASHES = 1 << 4 * HASH_DIGITS,
    /* Of each kind, so that it fits in a query. */
    MAX_WORDS = 700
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

static unsigned hash_of(const char *text)
{
    unsigned hash;
    HASH_FNV(text, strlen(text), hash);
    return (hash ^ hash >> 16) % HASHES;
}

static unsigned hash_of_line(const struct site *site)
{
    const char *signature = site_signature(site);
    return hash_of(signature ? signature : "");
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
    snprintf(word.name, sizeof word.name, "%04x", hash_of(name));
    snprintf(word.line, sizeof word.line, "%04x", hash_of_line(work->site));
    return word;
}

/* The busiest first, as in the region. */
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

/* Also fills `beneath`, which has a place for each hash. */
static struct words words_read(const char *text, uint64_t *beneath)
{
    struct words words = {0};
    for (; *(text += strspn(text, " ")); text += strcspn(text, " ")) {
        size_t digits = strspn(text, "0123456789abcdef");
        if (text[digits] != ':')
            continue;
        char *end;
        struct word word = {.count = smaller_of(strtoull(text + digits + 1, &end, 10), INT64_MAX)};
        if (digits == HASH_DIGITS) {
            beneath[strtoul(text, NULL, 16)] = word.count;
        } else if (digits == 2UL * HASH_DIGITS) {
            memcpy(word.name, text, HASH_DIGITS);
            memcpy(word.line, text + HASH_DIGITS, HASH_DIGITS);
            word.bytes = *end == '/' ? smaller_of(strtoull(end + 1, NULL, 10), INT64_MAX) : 0;
            *APPEND(words.items, words.count) = word;
        }
    }
    return words;
}

static struct call_path path_of(const struct report *report, const struct path *path,
                                const char *below)
{
    return (struct call_path){stack_numbered(&report->places, path->stack), below};
}

/* By the hash of each line of the user's. The caller frees it. */
static uint64_t *work_beneath_lines(const struct report *report, const char *below)
{
    const struct region *region = &report->regions[0];
    uint64_t *beneath = must_calloc(HASHES, sizeof *beneath);
    for (size_t i = 0; i < region->path_count; i++) {
        struct call_path path = path_of(report, &region->paths[i], below);
        CALL_PATH_EACH (node, path) {
            if (call_path_users_line(node)) {
                uint64_t *sum = &beneath[hash_of_line(node->frame->site)];
                *sum = saturating_add(*sum, region->paths[i].count);
            }
        }
    }
    return beneath;
}

static int by_hashes(const void *a, const void *b)
{
    const struct word *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    return order ? order : strcmp(first->line, second->line);
}

/* All or none, as a line that is left out would later seem new. */
static void write_lines(const uint64_t *beneath, FILE *out)
{
    size_t count = 0;
    for (unsigned hash = 0; hash < HASHES; hash++)
        count += beneath[hash] > 0;
    for (unsigned hash = 0; hash < HASHES && count <= MAX_WORDS; hash++)
        if (beneath[hash])
            fprintf(out, " %04x:%" PRIu64, hash, beneath[hash]);
}

char *fingerprint_of(const struct report *report, const char *below)
{
    struct words words = words_of(&report->regions[0]);
    size_t count = smaller_of(words.count, MAX_WORDS), size;
    if (words.items)
        qsort(words.items, count, sizeof *words.items, by_hashes);
    char *text;
    FILE *out = must_open_memstream(&text, &size);
    ARRAY_EACH (const struct word, word, words.items, count) {
        fprintf(out, "%s%s%s:%" PRIu64, word == words.items ? "" : " ", word->name, word->line,
                word->count);
        if (word->bytes)
            fprintf(out, "/%" PRIu64, word->bytes);
    }
    AUTO_FREE uint64_t *beneath = work_beneath_lines(report, below);
    write_lines(beneath, out);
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

/* The least that any of its lines gained: 0 or less for a path that is as it was. */
static int64_t gain_of(struct call_path path, const uint64_t *before, const uint64_t *now)
{
    int64_t least = INT64_MAX;
    CALL_PATH_EACH (node, path) {
        if (!call_path_users_line(node))
            continue;
        unsigned hash = hash_of_line(node->frame->site);
        int64_t gain = (int64_t)now[hash] - (int64_t)before[hash];
        least = gain < least ? gain : least;
    }
    return least;
}

/* A new call of an old function adds work to that function's line, but the call is to blame. */
static void find_path(struct rise *rise, const struct report *report, const uint64_t *before,
                      const uint64_t *now)
{
    const struct region *region = &report->regions[0];
    struct word word = word_of(rise->work);
    int64_t best_gain = INT64_MIN;
    uint64_t best_count = 0;
    for (size_t i = 0; i < region->path_count; i++) {
        const struct path *each = &region->paths[i];
        struct word other = word_of(&region->work[each->work]);
        struct call_path path = path_of(report, each, rise->path.below);
        if (by_hashes(&word, &other) != 0)
            continue;
        int64_t gain = gain_of(path, before, now);
        if (gain > best_gain || (gain == best_gain && each->count > best_count)) {
            best_gain = gain;
            best_count = each->count;
            rise->path = path;
            rise->work = other.work;
        }
    }
    const struct site *new_line = NULL;
    CALL_PATH_EACH (node, rise->path)
        if (!new_line && call_path_users_line(node) && !before[hash_of_line(node->frame->site)])
            new_line = node->frame->site;
    rise->guilty = new_line ? new_line : rise->work->site;
}

size_t fingerprint_rises(const struct report *report, const char *below, const char *fingerprint,
                         enum count_kind kind, struct rise *rises, size_t most)
{
    AUTO_FREE uint64_t *beneath_before = must_calloc(HASHES, sizeof *beneath_before);
    AUTO_FREE uint64_t *beneath_now = work_beneath_lines(report, below);
    struct words before = words_read(fingerprint, beneath_before),
                 now = words_of(&report->regions[0]);
    AUTO_COMPARISON struct comparison comparison = {.sides = 2};
    compare(&comparison, 0, &before, kind);
    compare(&comparison, 1, &now, kind);
    if (comparison.lines)
        qsort_r(comparison.lines, comparison.line_count, sizeof *comparison.lines,
                largest_rise_first, &comparison);

    size_t count = 0;
    for (size_t i = 0; comparison.lines && i < comparison.line_count && count < most; i++) {
        /* An edit can move work to another line, so only what its name gained counts. */
        const struct compared *line = &comparison.lines[i];
        int64_t on_line = compared_change(&comparison, line);
        int64_t in_all = compared_change(&comparison, &comparison.names[line->name]);
        if (on_line <= 0 || in_all <= 0)
            continue;
        rises[count] = (struct rise){word_behind(line)->work, smaller_of(on_line, in_all),
                                     .path.below = below};
        find_path(&rises[count++], report, beneath_before, beneath_now);
    }
    free(before.items);
    free(now.items);
    return count;
}
