#include "stacks/witnesses.h"

enum {
    MAX_CANDIDATES = 32,
    MAX_DICT_ENTRIES = 8192,
    ENTRIES_AT_ONCE = 128
};

struct candidate {
    struct witness is;
    bool is_item, counts, in_inner_loop;
};

/* x += 1 */
static bool is_count(const struct instruction *store)
{
    return store[-1].role == ROLE_ADD && store[-2].role == ROLE_CONSTANT &&
           bytecode_loads(&store[-3]) && store[-3].argument == store->argument;
}

static void adopt(struct python_loop *loop, const struct candidate *candidate)
{
    if (candidate->in_inner_loop || loop->witness_count == MAX_WITNESSES)
        return;
    loop->witnesses[loop->witness_count++] = candidate->is;
    loop->item_count += candidate->is_item;
    loop->counts |= candidate->counts;
    loop->in_dict |= candidate->is.role >= ROLE_STORE_NAME;
}

void witnesses_choose(const struct bytecode *bytecode, const struct flow *flow, uint32_t head,
                      struct python_loop *loop)
{
    const struct instruction *all = bytecode->instructions;
    struct candidate candidates[MAX_CANDIDATES];
    size_t count = 0;
    bool in_target = all[head].role == ROLE_FOR || all[head].role == ROLE_ASYNC_FOR;
    uint32_t optional_until = 0; /* some turns jump over what comes before this */
    for (uint32_t i = head + 1; i <= flow[head].last; i++) {
        if (!flow_is_in(flow, i, head))
            continue;
        in_target = in_target && flow[i].depth > flow[head].depth;
        uint32_t target = all[i].target;
        if (target != NO_INSTRUCTION && all[i].role != ROLE_TRY && flow_is_in(flow, target, head)) {
            uint32_t until = target <= i && flow[target].loop == head ? NO_INSTRUCTION : target;
            optional_until = until > optional_until ? until : optional_until;
        }
        if (!bytecode_stores(&all[i]))
            continue;
        size_t n = 0;
        while (n < count &&
               (candidates[n].is.role != all[i].role || candidates[n].is.index != all[i].argument))
            n++;
        if (n == MAX_CANDIDATES)
            continue;
        bool is_new = n == count;
        count += is_new;
        candidates[n] =
            (struct candidate){{all[i].role, all[i].argument},
                               is_new && in_target,
                               is_new && i >= optional_until && i >= head + 3 && is_count(&all[i]),
                               flow[i].loop != head || (!is_new && candidates[n].in_inner_loop)};
    }
    for (int best = 2; best >= 0; best--) {
        for (size_t n = 0; n < count; n++) {
            if (candidates[n].is_item * 2 + candidates[n].counts == best)
                adopt(loop, &candidates[n]);
        }
    }
}

static uint64_t peek_value(const struct cpython *python, const char *object)
{
    char copy[64];
    return object && cpython_peek(copy, object, python->layout.object_body + 12U)
               ? witnesses_value_or(python, copy, (uintptr_t)object)
               : 0;
}

struct dict_table {
    const char *entries;
    size_t count, words_each; /* the last two words of an entry are its key and its value */
};

static bool peek_table(const struct cpython *python, const char *dict, struct dict_table *table)
{
    if (!dict || cpython_type(python, dict) != python->dict_type)
        return false;
    const char *keys = cpython_field(dict, python->layout.dict_keys);
    if (python->layout.minor == 10) {
        struct {
            size_t references, size, lookup, usable, count;
        } head;
        if (!cpython_peek(&head, keys, sizeof head))
            return false;
        size_t index_bytes = head.size * (head.size <= 0xff ? 1 : head.size <= 0xffff ? 2 : 4);
        *table = (struct dict_table){keys + sizeof head + index_bytes, head.count, 3};
        return true;
    }
    struct {
        size_t references;
        uint8_t size_bits, index_bits, has_only_strings;
        uint32_t version;
        size_t usable, count;
    } head;
    if (!cpython_peek(&head, keys, sizeof head))
        return false;
    *table = (struct dict_table){keys + sizeof head + ((size_t)1 << head.index_bits % 32),
                                 head.count, head.has_only_strings ? 2 : 3};
    return true;
}

/* Fills in the witnesses that `role` stores. Names are interned, so their addresses compare. */
static bool read_dict(const struct cpython *python, const struct python_loop *loop,
                      const char *frame, enum role role, uint64_t *values)
{
    const struct cpython_layout *layout = &python->layout;
    const char *names = cpython_field(cpython_code(python, frame), layout->code_names);
    const char *wanted[MAX_WITNESSES] = {0};
    size_t missing = 0;
    for (size_t w = 0; w < loop->witness_count; w++) {
        if (loop->witnesses[w].role == role) {
            wanted[w] = cpython_item(python, names, loop->witnesses[w].index);
            missing++;
        }
    }
    struct dict_table table = {0};
    size_t field = role == ROLE_STORE_NAME ? layout->frame_names : layout->frame_globals;
    if (missing && !peek_table(python, cpython_field(frame, field), &table))
        return false;
    /* From the end, since a loop's variables tend to be the newest. */
    for (size_t left = table.count, taken; missing && left > 0; left -= taken) {
        const char *words[ENTRIES_AT_ONCE * 3];
        size_t size = table.words_each * sizeof *words;
        taken = left < ENTRIES_AT_ONCE ? left : ENTRIES_AT_ONCE;
        if (table.count - left >= MAX_DICT_ENTRIES ||
            !cpython_peek(words, table.entries + (left - taken) * size, taken * size))
            return false;
        for (size_t end = table.words_each; end <= taken * table.words_each;
             end += table.words_each) {
            for (size_t w = 0; w < loop->witness_count; w++) {
                if (wanted[w] && words[end - 2] == wanted[w]) {
                    values[w] = peek_value(python, words[end - 1]);
                    wanted[w] = NULL;
                    missing--;
                }
            }
        }
    }
    return true;
}

static uint64_t read_variable(const struct cpython *python, const char *frame,
                              struct witness witness, struct bookmark *bookmark)
{
    const struct cpython_layout *layout = &python->layout;
    bookmark_add(bookmark, frame + layout->frame_variables + witness.index * sizeof(void *), 1);
    const char *object = cpython_variable(python, frame, witness.index);
    if (!object)
        return 0;
    /* Another thread may assign to a cell, so what it holds is not followed. */
    if (witness.role == ROLE_STORE_CELL) {
        bookmark_add(bookmark, object + layout->object_body, 1);
        return (uint64_t)cpython_word(python, object, 0);
    }
    /* The type is the header's last word, and a number's value comes right after it. */
    const char *type = cpython_type(python, object);
    size_t value_words = type == python->float_type;
    if (type == python->int_type)
        value_words = cpython_word(python, object, 0) ? 2 : 1;
    bookmark_add(bookmark, object + layout->object_type, 1 + value_words);
    return witnesses_value_or(python, object, (uintptr_t)object);
}

void witnesses_read(const struct cpython *python, const struct python_loop *loop, const char *frame,
                    struct testimony *testimony, struct bookmark *bookmark)
{
    uint64_t values[MAX_WITNESSES] = {0};
    *testimony = (struct testimony){0};
    if (UNLIKELY(loop->in_dict) && (!read_dict(python, loop, frame, ROLE_STORE_NAME, values) ||
                                    !read_dict(python, loop, frame, ROLE_STORE_GLOBAL, values)))
        return;
    testimony->given = true;
    for (size_t w = 0; w < loop->witness_count; w++) {
        if (loop->witnesses[w].role < ROLE_STORE_NAME)
            values[w] = read_variable(python, frame, loop->witnesses[w], bookmark);
        uint64_t *hash = w < loop->item_count ? &testimony->items : &testimony->others;
        *hash = witnesses_mix(*hash, values[w]);
    }
}
