/* An iterator is read only while nothing but its loop refers to it. Then no other thread can move
 * it on or free its parts, and neither can the loop's own body. */
#include "stacks/iterators.h"

#include "loader/loader.h"
#include "protocol/stack_events.h"
#include "stacks/witnesses.h"

enum {
    MAX_NESTING = 6,
    MAX_ZIPPED = 8,
    MAX_VARIABLES_SEARCHED = 8
};

enum iterator_kind {
    OPAQUE,
    COUNTS_UP,
    COUNTS_DOWN,
    REPEAT,
    RANGE,
    WRAPS_ONE,
    WRAPS_SEVERAL,
    ENUMERATE,
    SLICE,
    GENERATOR
};

/* `word` says which of the words after the header holds the count, or what is wrapped. */
static const struct form {
    const char *name; /* the symbol of an exported type, which come first; else the type's own */
    uint8_t kind, word;
} forms[] = {
    {"", OPAQUE, 0},
    {"PyRangeIter_Type", RANGE, 0},
    {"PyListIter_Type", COUNTS_UP, 0},
    {"PyTupleIter_Type", COUNTS_UP, 0},
    {"PySeqIter_Type", COUNTS_UP, 0},
    {"PyUnicodeIter_Type", COUNTS_UP, 0},
    {"PyBytesIter_Type", COUNTS_UP, 0},
    {"PyListRevIter_Type", COUNTS_DOWN, 0},
    {"PyReversed_Type", COUNTS_DOWN, 0},
    {"PyDictIterKey_Type", COUNTS_DOWN, 4},
    {"PyDictIterValue_Type", COUNTS_DOWN, 4},
    {"PyDictIterItem_Type", COUNTS_DOWN, 4},
    {"PyDictRevIterKey_Type", COUNTS_DOWN, 4},
    {"PyDictRevIterValue_Type", COUNTS_DOWN, 4},
    {"PyDictRevIterItem_Type", COUNTS_DOWN, 4},
    {"PySetIter_Type", COUNTS_DOWN, 3},
    {"PyEnum_Type", ENUMERATE, 1},
    {"PyZip_Type", WRAPS_SEVERAL, 1},
    {"PyMap_Type", WRAPS_SEVERAL, 0},
    {"PyFilter_Type", WRAPS_ONE, 1},
    {"PyGen_Type", GENERATOR, 0},
    {"str_ascii_iterator", COUNTS_UP, 0},
    {"itertools.islice", SLICE, 0},
    {"itertools.count", COUNTS_UP, 0},
    {"itertools.repeat", REPEAT, 1},
    {"itertools.starmap", WRAPS_ONE, 1},
    {"itertools.takewhile", WRAPS_ONE, 1},
    {"itertools.dropwhile", WRAPS_ONE, 1},
    {"itertools.filterfalse", WRAPS_ONE, 1},
    {"itertools.pairwise", WRAPS_ONE, 0},
    {"itertools.batched", WRAPS_ONE, 0},
    {"itertools.compress", WRAPS_ONE, 0},
};

static size_t slot_for(const void *type)
{
    return (uintptr_t)type * 0x9e3779b97f4a7c15ULL >> (64 - TYPE_CACHE_BITS);
}

void iterators_start(struct iterators *iterators, struct python_reader *reader,
                     struct bookmark *bookmark)
{
    iterators->reader = reader;
    iterators->bookmark = bookmark;
    for (size_t form = 1; form < COUNT_OF(forms) && forms[form].name[0] == 'P'; form++) {
        const char *type = loader_lookup(RTLD_DEFAULT, forms[form].name, NULL);
        size_t slot = slot_for(type);
        while (iterators->builtin[slot].type)
            slot = (slot + 1) % COUNT_OF(iterators->builtin);
        iterators->builtin[slot] = (struct known_type){type, .form = (uint8_t)form};
    }
}

/* Python code can rename a class, so its name is only peeked at. */
static __attribute__((noinline)) struct known_type name_type(const struct cpython *python,
                                                             const char *type)
{
    enum {
        PIECE = 64 /* aligned, so that it cannot run into the next page */
    };
    struct known_type known = {.type = type};
    const char *name;
    char text[2 * PIECE + 1] = "";
    if (!cpython_peek(&name, type + python->layout.type_name, sizeof name))
        return known;
    size_t first = PIECE - (uintptr_t)name % PIECE;
    if (cpython_peek(text, name, first) && strlen(text) == first)
        cpython_peek(text + first, name + first, PIECE);
    for (size_t form = 1; form < COUNT_OF(forms); form++) {
        if (text[0] != 'P' && strcmp(forms[form].name, text) == 0)
            known.form = (uint8_t)form;
    }
    known.is_loader = strcasestr(text, "dataloader") != NULL;
    known.is_loader_iterator = strcasestr(text, "loader") || strcasestr(text, "fetcher");
    return known;
}

static ALWAYS_INLINE struct known_type type_of(struct iterators *iterators, const char *object)
{
    const char *type = cpython_type(&iterators->reader->python, object);
    for (size_t slot = slot_for(type); iterators->builtin[slot].type;
         slot = (slot + 1) % COUNT_OF(iterators->builtin)) {
        if (iterators->builtin[slot].type == type)
            return iterators->builtin[slot];
    }
    struct known_type *pair = &iterators->others[slot_for(type) & ~(size_t)1];
    if (pair[1].type == type)
        return pair[1];
    if (pair[0].type != type) {
        pair[1] = pair[0];
        pair[0] = name_type(&iterators->reader->python, type);
    }
    return pair[0];
}

static ALWAYS_INLINE int64_t references_to(const struct cpython *python, const char *object)
{
    enum {
        LOCAL_COUNT = 12,
        SHARED_COUNT = 16,
        SHARED_SHIFT = 2
    };
    int64_t count = cpython_int(object, python->layout.free_threaded ? LOCAL_COUNT : 0);
    if (python->layout.free_threaded)
        count += (intptr_t)cpython_field(object, SHARED_COUNT) >> SHARED_SHIFT;
    return count;
}

static ALWAYS_INLINE bool is_private(const struct cpython *python, const char *object, int owners)
{
    int64_t count = references_to(python, object);
    return count >= 1 && count <= owners;
}

static ALWAYS_INLINE size_t place_on_stack(const struct cpython *python,
                                           struct running_loop running, int32_t slot)
{
    return python->layout.frame_variables +
           (running.code->variable_count + (size_t)slot) * sizeof(void *);
}

static ALWAYS_INLINE const char *stack_value(const struct cpython *python,
                                             struct running_loop running, int32_t slot)
{
    return cpython_field(running.frame, place_on_stack(python, running, slot));
}

/* A comprehension has its first iterator as an argument too, and in 3.10 so has its caller. */
static ALWAYS_INLINE int owners_of(const struct cpython *python, struct running_loop running)
{
    if (!running.code->takes_iterator || running.loop->depth > 1)
        return 1;
    return python->layout.minor == 10 ? 3 : 2;
}

/* NULL unless it waits at a `yield`, or is `callee`. */
static const char *generator_frame(const struct cpython *python, const char *generator,
                                   const char *callee)
{
    const struct cpython_layout *layout = &python->layout;
    const char *frame = layout->minor == 10 ? cpython_field(generator, layout->generator_frame)
                                            : generator + layout->generator_frame;
    const char *holder = layout->minor == 10 ? frame : generator;
    return frame && (frame == callee ||
                     (uint8_t)holder[layout->generator_state] == layout->suspended)
               ? frame
               : NULL;
}

/* The iterators that one wraps, by index; NULL past the last. */
static const char *wrapped(const struct cpython *python, const char *iterator, struct form form,
                           size_t index)
{
    const char *inner = (const char *)cpython_word(python, iterator, form.word);
    if (form.kind == WRAPS_SEVERAL)
        return inner && index < MAX_ZIPPED ? cpython_item(python, inner, index) : NULL;
    return index == 0 ? inner : NULL;
}

static ALWAYS_INLINE intptr_t marked_word(struct iterators *iterators, const char *object,
                                          size_t index)
{
    const struct cpython *python = &iterators->reader->python;
    bookmark_add(iterators->bookmark, object + python->layout.object_body + index * sizeof(void *),
                 1);
    return cpython_word(python, object, index);
}

static ALWAYS_INLINE const char *marked_stack_value(struct iterators *iterators,
                                                    struct running_loop running, int32_t slot)
{
    const struct cpython *python = &iterators->reader->python;
    bookmark_add(iterators->bookmark, running.frame + place_on_stack(python, running, slot), 1);
    return stack_value(python, running, slot);
}

static ALWAYS_INLINE struct progress progress_of_loop(struct iterators *iterators,
                                                      struct running_loop running, int nesting);

static ALWAYS_INLINE struct progress progress_of(struct iterators *iterators, const char *iterator,
                                                 int owners, int nesting);

/* The two that recurse stay out of line, so that a plain iterator is read without a call. */
static __attribute__((noinline)) struct progress
progress_of_wrapper(struct iterators *iterators, const char *wrapper, uint8_t form, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    struct progress progress = {.identity = form};
    const char *holder = (const char *)marked_word(iterators, wrapper, forms[form].word), *inner;
    for (size_t i = 0; !progress.exact && (inner = wrapped(python, wrapper, forms[form], i)); i++) {
        if (forms[form].kind == WRAPS_SEVERAL) {
            marked_word(iterators, holder, 0);
            bookmark_add(iterators->bookmark,
                         holder + python->layout.tuple_items + i * sizeof(void *), 1);
        }
        progress = progress_of(iterators, inner, 1, nesting + 1);
    }
    return progress;
}

static void mark_generator(const struct cpython_layout *layout, struct bookmark *bookmark,
                           const char *generator, const char *frame)
{
    if (layout->minor == 10)
        bookmark_add_field(bookmark, generator, layout->generator_frame);
    bookmark_add_field(bookmark, layout->minor == 10 ? frame : generator, layout->generator_state);
    bookmark_add_field(bookmark, frame, layout->frame_code);
    bookmark_add_field(bookmark, frame, layout->frame_position);
}

static __attribute__((noinline)) struct progress
progress_of_generator(struct iterators *iterators, const char *generator, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    const char *frame = generator_frame(python, generator, NULL);
    struct python_place place =
        frame ? python_code_place(iterators->reader, frame) : (struct python_place){0};
    if (!place.spot) {
        bookmark_give_up(iterators->bookmark);
        return (struct progress){0};
    }
    mark_generator(&python->layout, iterators->bookmark, generator, frame);
    const struct python_code *code = place.view->code;
    struct progress all = {!(place.spot->flags & SPOT_DELEGATES), place.spot->rank[0],
                           code->function, 0, place.spot->rank[0]};
    for (const struct python_loop *loop = place.spot->loop; loop; loop = loop->outer) {
        struct progress own =
            progress_of_loop(iterators, (struct running_loop){loop, code, frame}, nesting + 1);
        if (!own.exact && !loop->in_dict) {
            struct testimony testimony;
            witnesses_read(python, loop, frame, &testimony, iterators->bookmark);
            own.detail += testimony.items + testimony.others;
        }
        all.exact &= own.exact;
        all.stage = loop->head->rank[0];
        all.count = own.stage ? 0 : own.count;
        all.detail = witnesses_mix(all.detail, own.detail + (uint64_t)own.count);
    }
    all.stage++;
    return all;
}

static ALWAYS_INLINE struct progress progress_of(struct iterators *iterators, const char *iterator,
                                                 int owners, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    if (UNLIKELY(!iterator || nesting > MAX_NESTING))
        return (struct progress){0};
    /* Asked first: once it is private, no other thread can change what is then marked. */
    bool is_own = is_private(python, iterator, owners);
    bookmark_add(iterators->bookmark, iterator, 2);
    if (UNLIKELY(python->layout.free_threaded))
        bookmark_add(iterators->bookmark, iterator + 2 * sizeof(void *), 2);
    if (UNLIKELY(!is_own))
        return (struct progress){0};
    uint8_t number = type_of(iterators, iterator).form;
    struct form form = forms[number];
    struct progress progress = {true, .identity = number};
    switch (form.kind) {
    case COUNTS_UP:
        progress.count = marked_word(iterators, iterator, form.word);
        /* A count of anything but small whole numbers is kept elsewhere. */
        progress.exact = progress.count != INTPTR_MAX;
        return progress;
    case COUNTS_DOWN:
    case REPEAT:
        progress.count = ~marked_word(iterators, iterator, form.word);
        /* An endless repeat stays at -1. */
        progress.exact = form.kind != REPEAT || progress.count < 0;
        return progress;
    case RANGE: {
        /* Until 3.12 an index comes first. Since then, the start and the length change instead. */
        size_t indexed = python->layout.minor < 12;
        uint64_t start = (uint64_t)marked_word(iterators, iterator, indexed);
        uint64_t step = (uint64_t)marked_word(iterators, iterator, indexed + 1);
        intptr_t length = marked_word(iterators, iterator, indexed + 2);
        progress.identity = witnesses_mix(start + step * (uint64_t)length, step);
        progress.count = (indexed ? marked_word(iterators, iterator, 0) : 0) - length;
        return progress;
    }
    case ENUMERATE:
    case SLICE:
        progress.count = marked_word(iterators, iterator, form.kind == SLICE ? 4 : 0);
        return progress;
    case WRAPS_ONE:
    case WRAPS_SEVERAL:
        return progress_of_wrapper(iterators, iterator, number, nesting);
    case GENERATOR:
        return progress_of_generator(iterators, iterator, nesting);
    default:
        return (struct progress){0};
    }
}

static ALWAYS_INLINE struct progress progress_of_loop(struct iterators *iterators,
                                                      struct running_loop running, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    int32_t slot = running.loop->slot;
    if (slot == NO_SLOT)
        return (struct progress){0};
    /* 3.15 makes no iterator for a list or a tuple: it keeps an index beside it. */
    intptr_t index =
        python->layout.minor >= 15 ? (intptr_t)marked_stack_value(iterators, running, slot + 1) : 0;
    if ((index & REFERENCE_TAG) == REFERENCE_TAG)
        return (struct progress){true, .count = index};
    return progress_of(iterators, cpython_untag(marked_stack_value(iterators, running, slot)),
                       owners_of(python, running), nesting);
}

void iterators_progress(struct iterators *iterators, const struct running_loop *running,
                        struct progress *progress)
{
    struct progress read = progress_of_loop(iterators, *running, 0);
    /* Member by member, for the same reason that it is not returned. */
    *progress = (struct progress){read.exact, read.stage, read.identity, read.count, read.detail};
}

bool iterators_is_ending(struct iterators *iterators, const struct running_loop *running,
                         const char *callee, const struct python_code *callee_code)
{
    const struct cpython *python = &iterators->reader->python;
    int32_t slot = running->loop->slot;
    const char *iterator =
        slot == NO_SLOT ? NULL : cpython_untag(stack_value(python, *running, slot));
    if (!iterator)
        return false;
    if (references_to(python, iterator) == 0)
        return true;
    if (!callee)
        return false;
    /* A generator is being closed, or __del__ is running. */
    if (forms[type_of(iterators, iterator).form].kind == GENERATOR)
        return generator_frame(python, iterator, callee) == callee;
    return callee_code->variable_count > 0 && cpython_variable(python, callee, 0) == iterator;
}

static unsigned sources_of_loop(struct iterators *iterators, struct running_loop running,
                                const char *callee, int nesting);

static unsigned sources_of_generator(struct iterators *iterators, const char *generator,
                                     const char *callee, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    const char *frame = generator_frame(python, generator, callee);
    struct python_place place =
        frame ? python_code_place(iterators->reader, frame) : (struct python_place){0};
    if (!place.spot || place.spot->flags & SPOT_LEAVES)
        return 0;
    const struct python_code *code = place.view->code;
    unsigned sources = code->yields_parameters ? SOURCE_PARAMETERS : 0;
    for (size_t i = 0; i < code->variable_count && i < MAX_VARIABLES_SEARCHED; i++) {
        const char *value = cpython_variable(python, frame, i);
        if (value && type_of(iterators, value).is_loader)
            sources |= SOURCE_LOADER;
    }
    for (const struct python_loop *loop = place.spot->loop; loop; loop = loop->outer)
        sources |=
            sources_of_loop(iterators, (struct running_loop){loop, code, frame}, NULL, nesting + 1);
    return sources;
}

static unsigned sources_of(struct iterators *iterators, const char *iterator, int owners,
                           const char *callee, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    if (!iterator || nesting > MAX_NESTING)
        return 0;
    struct known_type type = type_of(iterators, iterator);
    struct form form = forms[type.form];
    if (form.kind < WRAPS_ONE || !is_private(python, iterator, owners))
        return type.is_loader_iterator ? SOURCE_LOADER : 0;
    if (form.kind == GENERATOR)
        return sources_of_generator(iterators, iterator, callee, nesting);
    unsigned sources = 0;
    const char *inner;
    for (size_t i = 0; (inner = wrapped(python, iterator, form, i)); i++)
        sources |= sources_of(iterators, inner, 1, callee, nesting + 1);
    return sources;
}

static unsigned sources_of_loop(struct iterators *iterators, struct running_loop running,
                                const char *callee, int nesting)
{
    const struct cpython *python = &iterators->reader->python;
    if (running.loop->slot == NO_SLOT)
        return 0;
    return sources_of(iterators, cpython_untag(stack_value(python, running, running.loop->slot)),
                      owners_of(python, running), callee, nesting);
}

unsigned iterators_sources(struct iterators *iterators, const struct running_loop *running,
                           const char *callee)
{
    return sources_of_loop(iterators, *running, callee, 0);
}
