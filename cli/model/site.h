/* Places in the program: single lines, and whole call stacks. Each is stored once for a report, so
 * equal ones are one object and are compared by address. */
#pragma once

#include "model/frameworks.h"
#include "util/arena.h"
#include "util/hash.h"
#include "util/index.h"

enum site_kind {
    SITE_SOURCE,     /* file, line, function; `source` where the file could be read */
    SITE_ADDRESS,    /* module and offset; with a function, the offset counts from its start */
    SITE_THREAD,     /* thread: work from a thread that runs none of the user's code */
    SITE_NOT_SAMPLED /* the stack was not read for these calls */
};

/* Text that does not apply is NULL. */
struct site {
    enum site_kind kind;
    const char *file;
    uint32_t line;
    const char *function;
    const char *source;
    const char *module;
    uint64_t offset;
    const char *thread;
    /* The codes that a "gpuflight: allow" comment accepts on this line, with commas between. */
    const char *allows;
};

enum {
    EXCERPT_CONTEXT = 4, /* lines on either side */
    MAX_EXCERPT_LINES = 10000
};

/* Lines of the user's round those that asked for GPU work, with their indentation. A report keeps
 * them, so that it can show the source on a machine that does not have it. */
struct excerpt {
    const char *file;
    uint32_t first_line;
    const char **lines;
    size_t line_count;
};

/* Those of a merged report can overlap. */
struct excerpts {
    struct excerpt *items;
    size_t count;
};

/* Whose code a frame is. */
enum origin {
    ORIGIN_USER,
    ORIGIN_TYPED,    /* python -c, stdin, exec(): the user's, unless a library made it */
    ORIGIN_LIBRARY,  /* installed */
    ORIGIN_GENERATED /* by a compiler such as Inductor or torch.fx */
};

enum frame_kind {
    FRAME_CALL,     /* a function, at the line that it is running */
    FRAME_LOOP,     /* a loop of the function whose FRAME_CALL follows, at the loop's own line */
    FRAME_BACKWARD, /* what follows is the backward pass of what came before */
    FRAME_THREAD,   /* the root of a thread that has no Python frames, in a Python process */
    FRAME_CUT       /* stands for frames that were not read or not kept */
};

/* What the code of a loop says about its turns. */
enum loop_trait {
    LOOP_CARRIES = 1 << 0,          /* a turn reads what the last one wrote, other than a sum */
    LOOP_CALLS_ITS_ITEM = 1 << 1,   /* the loop's variable chooses what is called */
    LOOP_IGNORES_ITS_ITEM = 1 << 2, /* it has no variable, or its body never reads it */
    LOOP_FROM_LOADER = 1 << 3,      /* it takes its items from a data loader */
    LOOP_OVER_PARAMETERS = 1 << 4,  /* over a model's parameters, gradients or state */
    LOOP_GUESSED = 1 << 5,          /* a function with no source, or a macro: it may loop */
    LOOP_OVER_MODULES = 1 << 6,     /* its items are parts of a model */
    LOOP_READS_CLOCK = 1 << 7,      /* twice or more in a turn */
    LOOP_CARRIES_STATE = 1 << 8,    /* what it carries is in an object, and so outlasts it */
    LOOP_COLLECTS = 1 << 9,         /* it keeps a result of each turn, or adds them up */
    LOOP_IS_WHILE = 1 << 10,
    LOOP_ONLY_COUNTS = 1 << 11 /* if its items are numbers, they choose none of its input */
};

static inline bool loop_is_over_layers(unsigned traits)
{
    return traits & LOOP_CARRIES && traits & (LOOP_CALLS_ITS_ITEM | LOOP_OVER_MODULES);
}

/* A native call in an `if` or `else` has the ordinal ARMS * the line of the `if` + its arm. */
enum {
    ARMS = 16
};

struct frame {
    enum frame_kind kind;
    enum origin origin;
    bool python;
    const struct site *site; /* NULL for FRAME_BACKWARD and FRAME_CUT */
    const char *function;    /* its qualified name, or NULL */
    unsigned traits;         /* of a loop */
    /* Tells apart the loops, or the Python calls, of one line. Of a native call, see ARMS; of a
     * FRAME_BACKWARD, 1 if a loop repeats the pass. */
    uint32_t ordinal;
    const char *import_path; /* of Python, where the file's path does not show it; not stored */
    /* Of a Python loop: the functions that each turn calls in the same way and only for their
     * effect, as in `solver.step(dt)`, each followed by a space; or NULL. Not stored. */
    const char *effects;
    struct known known; /* frame_intern() fills it in */
};

/* A node of the call tree: a frame, and through `parent` all frames outside it. */
struct stack {
    const struct stack *parent; /* NULL for an outermost frame */
    const struct frame *frame;
    const struct stack *loop; /* the innermost FRAME_LOOP outside this node, or NULL */
    uint32_t depth;           /* 1 for an outermost frame */
    uint32_t number;          /* counts up from 1, parents first; 0 stands for no stack */
    UT_hash_handle hh;
};

enum {
    MAX_SITES = 1000000,
    MAX_STACK_NODES = 500000
};

struct places {
    struct arena *memory;
    struct index site_numbers, frame_numbers;
    const struct site **sites;
    const struct frame **frames;
    struct stack *stacks;
    const struct stack **nodes; /* by number, less one */
    size_t node_count;
    bool stacks_cut; /* some stack ends in a FRAME_CUT for want of room */
};

void places_release(struct places *places);

/* The stored site that equals `site`, or NULL. One line is one site, though
 * a comprehension or a lambda on it is a function of its own. */
const struct site *site_find(struct places *places, const struct site *site);
/* These store a copy unless they have its like, and give NULL for NULL. */
const struct site *site_intern(struct places *places, const struct site *site);
const struct frame *frame_intern(struct places *places, const struct frame *frame);
/* `parent`, which may be NULL, and then a stored frame. Past MAX_STACK_NODES, new stacks end in a
 * FRAME_CUT. */
const struct stack *stack_push(struct places *places, const struct stack *parent,
                               const struct frame *frame);
const struct stack *stack_cut(struct places *places, const struct stack *parent);

/* NULL for 0. */
static inline const struct stack *stack_numbered(const struct places *places, uint32_t number)
{
    return number ? places->nodes[number - 1] : NULL;
}

static inline uint32_t stack_number(const struct stack *stack)
{
    return stack ? stack->number : 0;
}

/* Whether `node` is the stack itself or one of its outer frames. All lie beneath NULL. */
static inline bool stack_lies_beneath(const struct stack *stack, const struct stack *node)
{
    while (node && stack && stack->depth > node->depth)
        stack = stack->parent;
    return !node || stack == node;
}

/* Its nodes, outermost first, ending with NULL. The caller frees the array. */
const struct stack **stack_nodes(const struct stack *stack);
/* Its innermost call in the user's own code, or NULL. */
const struct stack *stack_users_call(const struct stack *stack);

/* A loop in native code with no source is known only by its function. No call has offset 0. */
static inline bool site_is_guessed_loop(const struct site *site)
{
    return site->kind == SITE_ADDRESS && site->offset == 0;
}

/* "solve.py:7", "main+0x1c" or "thread autograd"; NULL when the site says nothing. The caller
 * frees it. */
char *site_place(const struct site *site);
/* What tells the site from others even after edits have moved it: the text of its line, else its
 * function, else NULL. */
const char *site_signature(const struct site *site);
