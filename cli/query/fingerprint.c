#include "query/fingerprint.h"

#include "findings/verdict.h"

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
    uint32_t id; /* the hash of its name, and that of its line */
    unsigned counted;
    uint64_t count, bytes;
    struct hashes caller, outermost;
};

/* The run that is described. */
struct source {
    const struct report *report;
    const struct region *region;
    const char *below;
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

static struct hashes spell(uint32_t hashes, int count)
{
    struct hashes spelt;
    snprintf(spelt.text, sizeof spelt.text, "%0*x", count * HASH_DIGITS, hashes);
    return spelt;
}

static unsigned counted_by(const struct work *work)
{
    unsigned counted = 0;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        counted |= (unsigned)work_counts_as(work, kind) << kind;
    return counted;
}

static uint32_t id_of(const struct work *work)
{
    AUTO_FREE char *name = must_format("%x %s", counted_by(work), work_label(work));
    return hash_of(name) * HASHES + hash_of_line(work->site);
}

/* Steps outwards to the path's next line of the user's. `*node` starts as NULL. */
static bool next_line(const struct source *source, const struct path *path,
                      const struct stack **node)
{
    *node = *node ? (*node)->parent : stack_numbered(&source->report->places, path->stack);
    for (; *node; *node = (*node)->parent) {
        const struct frame *frame = (*node)->frame;
        if (source->below && same_text(frame->function, source->below))
            return false;
        if (frame->origin <= ORIGIN_TYPED && frame->site && frame->site->kind == SITE_SOURCE)
            return true;
    }
    return false;
}

/* By the hash of each line of the user's. The caller frees it. */
static uint64_t *work_beneath_lines(const struct source *source)
{
    uint64_t *beneath = must_calloc(HASHES, sizeof *beneath);
    ARRAY_EACH (const struct path, path, source->region->paths, source->region->path_count) {
        for (const struct stack *node = NULL; next_line(source, path, &node);) {
            uint64_t *sum = &beneath[hash_of_line(node->frame->site)];
            *sum = saturating_add(*sum, path->count);
        }
    }
    return beneath;
}

static void write_words(const struct source *source, struct json_writer *reply)
{
    const struct region *region = source->region;
    AUTO_INDEX struct index words = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        uint32_t id = id_of(work);
        struct word *word = INDEX_GET(&words, struct word, id);
        word->counted = counted_by(work);
        word->count = saturating_add(word->count, work->count);
        if (work_counts_as(work, COUNT_BYTES_TO_DEVICE) ||
            work_counts_as(work, COUNT_BYTES_TO_HOST))
            word->bytes = saturating_add(word->bytes, work->size_total);
    }
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        uint32_t id = id_of(&region->work[path->work]);
        struct word *word = INDEX_GET(&words, struct word, id);
        if (*word->outermost.text)
            continue;
        for (const struct stack *node = NULL; next_line(source, path, &node);) {
            if (node->frame->kind != FRAME_CALL ||
                node->frame->site == region->work[path->work].site)
                continue;
            word->outermost = spell(hash_of_line(node->frame->site), 1);
            word->caller = *word->caller.text ? word->caller : word->outermost;
        }
    }

    json_put_open(reply, "words", '{', true);
    ARRAY_EACH (const struct word, word, words.values, smaller_of(words.count, MAX_WORDS)) {
        json_put_open(reply, spell(word->id, 2).text, '[', true);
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
    ARRAY_EACH (const struct path, path, region->paths, region->path_count)
        index_add_number(&launching,
                         region->work[path->work].kind == WORK_KERNEL ? path->stack : 0);
    json_put_open(reply, "tuning", '[', true);
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        const struct work *work = &region->work[path->work];
        if (index_find_number(&launching, path->stack) != NOT_INDEXED &&
            strcmp(work->name, "event sync") == 0 && path->count >= TUNING_WAITS &&
            index_add_number(&lines, hash_of_line(work->site)) < MAX_TUNING_LINES && lines.was_new)
            json_write_text(reply, spell(hash_of_line(work->site), 1).text);
    }
    json_write_close(reply, ']');
}

void fingerprint_write(const struct report *report, const char *below, struct json_writer *reply)
{
    const struct source source = {report, report->regions, below};
    write_words(&source, reply);
    write_tuning(source.region, reply);
    AUTO_FREE uint64_t *beneath = work_beneath_lines(&source);
    size_t count = 0;
    for (unsigned hash = 0; hash < HASHES; hash++)
        count += beneath[hash] > 0;
    json_put_open(reply, "lines", '{', true);
    /* All or none, as a line that is left out would later seem new. */
    for (unsigned hash = 0; hash < HASHES && count <= MAX_LINES; hash++)
        if (beneath[hash])
            json_put_number(reply, spell(hash, 1).text, beneath[hash]);
    json_write_close(reply, '}');
}

static uint64_t amount_of(json_t *number)
{
    return json_integer_value(number) > 0 ? (uint64_t)json_integer_value(number) : 0;
}

static uint64_t was_beneath(json_t *lines, const struct site *line)
{
    return amount_of(json_object_get(lines, spell(hash_of_line(line), 1).text));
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

/* The baseline that a fingerprint stands for, as far as this run can name its work. */
static struct baseline baseline_of(const struct source *source, json_t *words, json_t *lines)
{
    struct arena *memory = source->report->memory;
    const struct region *region = source->region;
    struct baseline baseline = {0};
    AUTO_FREE const struct work **named = must_calloc(HASHES, sizeof(void *));
    AUTO_INDEX struct index ids = {0};
    ARRAY_EACH (const struct work, work, region->work, region->work_count) {
        uint32_t id = id_of(work);
        named[id / HASHES] = work;
        if (index_add_number(&ids, id) == baseline.count)
            *ARENA_APPEND(memory, baseline.items, baseline.count) = item_like(
                work, json_object_get(words, spell(id, 2).text), site_signature(work->site));
    }
    /* Work that an edit has moved to another line. */
    const char *key;
    json_t *amounts;
    json_object_foreach(words, key, amounts)
    {
        uint32_t id = (uint32_t)strtoul(key, NULL, 16);
        if (named[id / HASHES] && index_find_number(&ids, id) == NOT_INDEXED)
            *ARENA_APPEND(memory, baseline.items, baseline.count) =
                item_like(named[id / HASHES], amounts, key);
    }

    /* A path gained the least that any of its lines did. */
    AUTO_FREE uint64_t *beneath = work_beneath_lines(source);
    for (size_t i = 0; baseline.items && i < region->path_count; i++) {
        const struct path *path = &region->paths[i];
        uint64_t gain = path->count;
        for (const struct stack *node = NULL; next_line(source, path, &node);) {
            uint64_t now = beneath[hash_of_line(node->frame->site)];
            gain = smaller_of(gain, now - smaller_of(now, was_beneath(lines, node->frame->site)));
        }
        struct baseline_paths *paths =
            &baseline.items[index_find_number(&ids, id_of(&region->work[path->work]))].paths;
        *ARENA_APPEND(memory, paths->items, paths->count) =
            (struct baseline_path){baseline_digest(source->report, path), path->count - gain};
    }
    return baseline;
}

/* A new call of an old function adds work to that function's line, but the call is to blame. */
static void blame_new_call(const struct source *source, struct culprit *culprit, json_t *lines)
{
    const struct site *line = culprit->sites[0];
    ARRAY_EACH (const struct path, path, source->region->paths, source->region->path_count) {
        if (source->region->work[path->work].site != line)
            continue;
        for (const struct stack *node = NULL; next_line(source, path, &node);) {
            const struct site *both[] = {node->frame->site, line};
            if (was_beneath(lines, both[0]))
                continue;
            if (both[0] != line) {
                culprit->sites = arena_copy(source->report->memory, both, 2, sizeof(void *));
                culprit->site_count = 2;
                culprit->stack = path->stack;
            }
            return;
        }
    }
}

void fingerprint_explain(struct report *report, const char *below, json_t *before)
{
    const struct source source = {report, report->regions, below};
    json_t *lines = json_object_get(before, "lines");
    report->policy->budget->entries[0].baseline =
        baseline_of(&source, json_object_get(before, "words"), lines);
    verdict_judge(report, report->policy);
    ARRAY_EACH (struct finding, reason, report->reasons.items, report->reasons.count)
        ARRAY_EACH (struct culprit, culprit, reason->culprits, reason->culprit_count)
            if (culprit->site_count == 1 && json_object_size(lines))
                blame_new_call(&source, culprit, lines);
}
