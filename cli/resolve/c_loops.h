/* Finds the loops of C, C++ and CUDA source, with as much of its syntax as that takes. */
#pragma once

#include "util/arena.h"
#include "util/tokens.h"

#include <stdint.h>

struct c_loop {
    const struct c_loop *parent; /* the next outside it in its function or lambda; or NULL */
    uint32_t line;               /* of its `for`, `while` or `do` */
    unsigned traits;             /* enum loop_trait */
    bool once;                   /* do ... while (0), which is no loop */
    /* While the source is read: its keyword and its last token, and the brackets of its head. */
    const struct c_token *start, *end, *head_start, *head_end;
};

struct c_line {
    const struct c_loop *loop; /* the innermost round its calls; a macro may be a guessed one */
    uint32_t arm;              /* as a frame's ordinal */
};

/* By their number. NULL when brackets or conditionals do not pair, or code nests over 256 deep. */
const struct c_line *c_loops_by_line(struct arena *memory, const char *text, uint32_t line_count);

/* The rest is for the passes that make those. */

enum scope_kind {
    SCOPE_FILE,
    /* Between brackets: */
    SCOPE_GROUP,     /* of an expression, an initializer or a class */
    SCOPE_BLOCK,     /* a statement */
    SCOPE_CAPTURES,  /* of a lambda */
    SCOPE_FOR_START, /* the part of a `for` that runs once */
    SCOPE_LOOP_HEAD, /* the rest of it, or the condition of a `while` */
    SCOPE_IF_HEAD,
    /* Until something ends them: */
    SCOPE_LAMBDA_HEAD, /* its body */
    SCOPE_LOOP_BODY,   /* the next statement's end, like the rest */
    SCOPE_IF_BODY,
    SCOPE_ELSE_BODY,
    SCOPE_DO_BODY,
    SCOPE_DO_TAIL
};

/* Scopes never change once made, so that each branch of an #if can start from the same one. */
struct c_scope {
    enum scope_kind kind;
    uint32_t depth, lambdas;
    uint32_t arm; /* of the outermost `if` in its loop that has it; or 0 */
    const struct c_scope *outer;
    struct c_token *opener;  /* the innermost open bracket, or one before all tokens */
    struct c_loop *loop;     /* the innermost in its function that runs it on each turn */
    struct c_loop *own_loop; /* of a loop's head or body */
};

/* What a token is part of. That of a bracket is that of its contents. */
struct c_context {
    const struct c_token *call;  /* the innermost that it is an argument or the callee of */
    const struct c_token *aside; /* the innermost printing, or code for every so many turns */
    uint32_t target;             /* the name that its value is assigned to */
    enum c_type {
        TYPE_OTHER,
        TYPE_REAL,    /* a time or an error, which chooses no data */
        TYPE_INTEGERS /* an array of them, such as offsets */
    } type : 8;
    /* Of a name. They are found once, though each loop round it asks. */
    bool is_variable, is_stepped, reads_clock;
};

struct c_token {
    const char *text; /* a conditional is "#if", "#else" or "#endif" */
    enum token_kind kind;
    uint32_t length, line;
    uint32_t name; /* from 1 up, and equal for equal names */
    const struct c_scope *scope;
    const struct c_token *partner; /* of a bracket */
    struct c_context context;
};

/* Without comments, directives and `#if 0` code. Empty tokens stand before the first and from the
 * end on, so that neighbours can be read unchecked. */
struct c_source {
    struct arena *memory;
    struct c_token *first, *end;
    struct c_loop **loops;
    size_t loop_count, name_count; /* with the unused name 0 */
};

enum {
    C_MARGIN = 16
};

/* False for a comment or raw string with no end, or for too many tokens. Either way, the caller
 * frees them with their margin. */
bool c_tokens_read(struct c_source *source, const char *text);
/* Gives each token its scope and partner. The loops go into `memory`. */
bool c_syntax_read(struct c_source *source, struct arena *memory);
void c_traits_find(const struct c_source *source);

/* Whether the token is one of the first list of words, the next token one of the second, and so on.
 */
#define C_READS(token, ...) c_tokens_are(token, (const char *const[]){__VA_ARGS__, NULL})
bool c_tokens_are(const struct c_token *token, const char *const *lists);
/* Whether it opens a call's arguments, or a launch's configuration. */
bool c_token_opens_call(const struct c_token *token);
