#include "query/fingerprint.h"

enum {
    HASH_DIGITS = 4,
    HASHES = 1 << 4 * HASH_DIGITS,
    /* So that it fits in a reply. */
    MAX_WORDS = 900,
    MAX_LINES = 700,
    MAX_TUNING_LINES = 100
};

struct hashes {
    char text[2 * HASH_DIGITS + 1];
};

struct word {
    struct hashes id, caller, outermost;
    uint64_t count, bytes;
    unsigned counted;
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

static struct hashes spell(unsigned hash)
{
    struct hashes spelt;
    snprintf(spelt.text, sizeof spelt.text, "%04x", hash);
    return spelt;
}

static struct word word_of(const struct work *work)
{
    struct word word = {.count = work->count};
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (!work_counts_as(work, kind))
            continue;
        word.counted |= 1U << kind;
        word.bytes = count_table[kind].unit == UNIT_BYTES ? work->size_total : word.bytes;
    }
    AUTO_FREE char *name = must_format("%x %s", word.counted, work_label(work));
    snprintf(word.id.text, sizeof word.id.text, "%04x%04x", hash_of(name),
             hash_of_line(work->site));
    return word;
}

/* The first node from this one outwards that is a line of the user's, or NULL. */
static const struct stack *users_line(const struct stack *node, const char *below)
{
    for (; node; node = node->parent) {
        const struct frame *frame = node->frame;
        if (below && frame->function && strcmp(frame->function, below) == 0)
            return NULL;
        if (frame->origin <= ORIGIN_TYPED && frame->site && frame->site->kind == SITE_SOURCE)
            break;
    }
    return node;
}

#define USERS_LINES_EACH(node, report, path, below)                                                \
    for (const struct stack *(node) =                                                              \
             users_line(stack_numbered(&(report)->places, (path)->stack), below);                  \
         (node); (node) = users_line((node)->parent, below))

/* By the hash of each line of the user's. The caller frees it. */
static uint64_t *work_beneath_lines(const struct report *report, const char *below)
{
    const struct region *region = &report->regions[0];
    uint64_t *beneath = must_calloc(HASHES, sizeof *beneath);
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        USERS_LINES_EACH(node, report, path, below)
        {
            uint64_t *sum = &beneath[hash_of_line(node->frame->site)];
            *sum = saturating_add(*sum, path->count);
        }
    }
    return beneath;
}

static void write_words(const struct report *report, const char *below, struct json_writer *reply)
{
    const struct region *region = &report->regions[0];
    AUTO_FREE struct word *words = must_calloc(region->work_count, sizeof *words);
    AUTO_FREE size_t *numbers = must_calloc(region->work_count, sizeof *numbers);
    AUTO_INDEX struct index ids = {0};
    for (size_t i = 0; i < region->work_count; i++) {
        struct word word = word_of(&region->work[i]);
        struct word *sum = &words[numbers[i] = index_add_text(&ids, word.id.text)];
        word.count = saturating_add(word.count, sum->count);
        word.bytes = saturating_add(word.bytes, sum->bytes);
        *sum = word;
    }
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        struct word *word = &words[numbers[path->work]];
        if (*word->outermost.text)
            continue;
        USERS_LINES_EACH(node, report, path, below)
        {
            if (node->frame->kind != FRAME_CALL ||
                node->frame->site == region->work[path->work].site)
                continue;
            word->outermost = spell(hash_of_line(node->frame->site));
            word->caller = *word->caller.text ? word->caller : word->outermost;
        }
    }

    json_put_open(reply, "words", '{', true);
    ARRAY_EACH (const struct word, word, words, smaller_of(ids.count, MAX_WORDS)) {
        json_put_open(reply, word->id.text, '[', true);
        json_write_number(reply, word->count);
        json_write_number(reply, word->bytes);
        json_write_number(reply, word->counted);
        json_write_text(reply, word->caller.text);
        json_write_text(reply, word->outermost.text);
        json_write_close(reply, ']');
    }
    json_write_close(reply, '}');
}

/* The program's own waits are calls apart from its launches. */
static void write_tuning(const struct region *region, struct json_writer *reply)
{
    AUTO_INDEX struct index launching = {0}, lines = {0};
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        index_key_number(&launching,
                         region->work[path->work].kind == WORK_KERNEL ? path->stack : 0);
        index_add(&launching);
    }
    json_put_open(reply, "tuning", '[', true);
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        const struct work *work = &region->work[path->work];
        struct hashes line = spell(hash_of_line(work->site));
        size_t known = lines.count;
        if (index_find_number(&launching, path->stack) != NOT_INDEXED &&
            strcmp(work->name, "event sync") == 0 && path->count >= TUNING_WAITS &&
            index_add_text(&lines, line.text) == known && known < MAX_TUNING_LINES)
            json_write_text(reply, line.text);
    }
    json_write_close(reply, ']');
}

void fingerprint_write(const struct report *report, const char *below, struct json_writer *reply)
{
    write_words(report, below, reply);
    write_tuning(&report->regions[0], reply);
    AUTO_FREE uint64_t *beneath = work_beneath_lines(report, below);
    size_t count = 0;
    for (unsigned hash = 0; hash < HASHES; hash++)
        count += beneath[hash] > 0;
    json_put_open(reply, "lines", '{', true);
    /* All or none, as a line that is left out would later seem new. */
    for (unsigned hash = 0; hash < HASHES && count <= MAX_LINES; hash++)
        if (beneath[hash])
            json_put_number(reply, spell(hash).text, beneath[hash]);
    json_write_close(reply, '}');
}

static uint64_t amount_of(json_t *number)
{
    return json_integer_value(number) > 0 ? (uint64_t)json_integer_value(number) : 0;
}

static uint64_t was_beneath(json_t *before, const struct site *line)
{
    json_t *lines = json_object_get(before, "lines");
    return amount_of(json_object_get(lines, spell(hash_of_line(line)).text));
}

/* The least that any of its lines gained: 0 for a path that is as it was. */
static uint64_t gain_of(const struct report *report, const struct path *path, const char *below,
                        json_t *before, const uint64_t *beneath)
{
    uint64_t gain = path->count;
    USERS_LINES_EACH(node, report, path, below)
    {
        uint64_t now = beneath[hash_of_line(node->frame->site)];
        gain = smaller_of(gain, now - smaller_of(now, was_beneath(before, node->frame->site)));
    }
    return gain;
}

static struct baseline_item item_like(const struct work *work, json_t *amounts, const char *from)
{
    return (struct baseline_item){.work = {work->kind, work->in_graph, work->blocking,
                                           work->pageable, .name = work_label(work),
                                           .direction = work->direction,
                                           .max_per_visit = amount_of(json_array_get(amounts, 0)),
                                           .max_bytes = amount_of(json_array_get(amounts, 1))},
                                  .steady = AS_IN_ANY_VISIT,
                                  .steady_bytes = AS_IN_ANY_VISIT,
                                  .from = from};
}

static void add_path(struct arena *memory, struct baseline_paths *paths, struct baseline_path more)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (paths->items[i].digest == more.digest) {
            paths->items[i].count += more.count;
            return;
        }
    }
    *ARENA_APPEND(memory, paths->items, paths->count) = more;
}

struct baseline fingerprint_baseline(struct report *report, const char *below, json_t *before)
{
    const struct region *region = &report->regions[0];
    json_t *words = json_object_get(before, "words"), *amounts;
    struct baseline baseline = {0};
    AUTO_FREE size_t *numbers = must_calloc(region->work_count, sizeof *numbers);
    AUTO_FREE const struct work **named = must_calloc(HASHES, sizeof(void *));
    AUTO_INDEX struct index ids = {0};
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        struct hashes id = word_of(work).id;
        named[strtoul(id.text, NULL, 16) / HASHES] = work;
        if ((numbers[i] = index_add_text(&ids, id.text)) == baseline.count)
            *ARENA_APPEND(report->memory, baseline.items, baseline.count) =
                item_like(work, json_object_get(words, id.text), site_signature(work->site));
    }
    /* Work that an edit has moved to another line. */
    const char *id;
    json_object_foreach(words, id, amounts)
    {
        const struct work *work = named[strtoul(id, NULL, 16) / HASHES % HASHES];
        if (work && index_find_text(&ids, id) == NOT_INDEXED)
            *ARENA_APPEND(report->memory, baseline.items, baseline.count) =
                item_like(work, amounts, id);
    }

    AUTO_FREE uint64_t *beneath = work_beneath_lines(report, below);
    for (size_t i = 0; baseline.items && i < region->path_count; i++) {
        const struct path *path = &region->paths[i];
        add_path(
            report->memory, &baseline.items[numbers[path->work]].paths,
            (struct baseline_path){baseline_digest(report, path),
                                   path->count - gain_of(report, path, below, before, beneath)});
    }
    return baseline;
}

static void blame_new_call(struct report *report, struct culprit *culprit, const char *below,
                           json_t *before)
{
    const struct region *region = &report->regions[0];
    const struct site *line = culprit->sites[0];
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        USERS_LINES_EACH(node, report, path, below)
        {
            const struct site *call = node->frame->site;
            if (region->work[path->work].site != line || was_beneath(before, call))
                continue;
            if (call != line) {
                const struct site *both[] = {call, line};
                culprit->sites = arena_copy(report->memory, both, 2, sizeof(void *));
                culprit->site_count = 2;
                culprit->stack = path->stack;
            }
            return;
        }
    }
}

void fingerprint_blame_new_calls(struct report *report, const char *below, json_t *before)
{
    ARRAY_EACH (struct finding, reason, report->reasons.items, report->reasons.count)
        ARRAY_EACH (struct culprit, culprit, reason->culprits, reason->culprit_count)
            if (culprit->site_count == 1 && json_object_size(json_object_get(before, "lines")))
                blame_new_call(report, culprit, below, before);
}
