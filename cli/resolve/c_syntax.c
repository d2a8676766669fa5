#include "resolve/c_loops.h"

#include "model/site.h"

enum {
    MAX_NESTING = 256
};

struct parser {
    struct c_source *source;
    struct arena *loops;
    struct c_token *at;
    const struct c_token *previous; /* never a directive */
    const struct c_scope *top;
    struct conditional {
        const struct c_scope *before, *after_first;
    } conditionals[MAX_NESTING];
    size_t conditional_count;
    bool failed;
};

static struct c_scope *push(struct parser *parser, enum scope_kind kind)
{
    struct c_scope *scope = arena_copy(parser->source->memory, parser->top, 1, sizeof *scope);
    scope->kind = kind;
    scope->outer = parser->top;
    scope->own_loop = NULL;
    parser->failed |= ++scope->depth > MAX_NESTING;
    parser->top = scope;
    return scope;
}

static struct c_scope *push_loop(struct parser *parser, enum scope_kind kind, struct c_loop *loop)
{
    struct c_scope *scope = push(parser, kind);
    scope->own_loop = loop;
    if (kind != SCOPE_FOR_START) {
        scope->loop = loop;
        scope->arm = 0;
    }
    return scope;
}

static const struct c_scope *pop(struct parser *parser)
{
    const struct c_scope *scope = parser->top;
    parser->top = scope->outer;
    if (scope->own_loop)
        scope->own_loop->end = parser->at;
    return scope;
}

static struct c_loop *new_loop(struct parser *parser, const struct c_token *keyword)
{
    struct c_source *source = parser->source;
    struct c_loop loop = {parser->top->loop, keyword->line, .start = keyword, .end = keyword};
    loop.head_start = loop.head_end = keyword - 1;
    return *ARENA_APPEND(source->memory, source->loops, source->loop_count) =
               arena_copy(parser->loops, &loop, 1, sizeof loop);
}

static bool is_directive(const struct c_token *token)
{
    return token->text[0] == '#' && token->text[1];
}

static bool next_reads(const struct parser *parser, const char *words)
{
    const struct c_token *next = parser->at + 1;
    while (is_directive(next))
        next++;
    return C_READS(next, words);
}

/* One statement's end is also that of each statement whose body it is. */
static void end_statement(struct parser *parser)
{
    while (parser->top->kind >= SCOPE_LAMBDA_HEAD) {
        const struct c_scope *ended = pop(parser), *outer = parser->top;
        /* What is round the `if` stays open for its `else`. */
        if (ended->kind == SCOPE_IF_BODY && next_reads(parser, "else")) {
            bool is_chain = outer->kind == SCOPE_ELSE_BODY && outer->arm == ended->arm;
            push(parser, SCOPE_ELSE_BODY)->arm =
                ended->arm + ((!outer->arm || is_chain) && (ended->arm + 1) % ARMS);
            return;
        }
        if (ended->kind == SCOPE_DO_BODY) {
            push_loop(parser, SCOPE_DO_TAIL, ended->own_loop);
            return;
        }
    }
}

static struct c_scope *open_round(struct parser *parser)
{
    const struct c_token *before = parser->previous;
    if (parser->top->kind == SCOPE_DO_TAIL) {
        parser->top->own_loop->head_start = parser->at;
        parser->top->own_loop->once = C_READS(parser->at, "(", "0 false", ")");
        return push(parser, SCOPE_GROUP);
    }
    if (C_READS(before, "for while")) {
        struct c_loop *loop = new_loop(parser, before);
        loop->head_start = parser->at;
        return push_loop(parser, C_READS(before, "for") ? SCOPE_FOR_START : SCOPE_LOOP_HEAD, loop);
    }
    bool is_if = C_READS(before, "if") || C_READS(before - 1, "if", "constexpr");
    return push(parser, is_if ? SCOPE_IF_HEAD : SCOPE_GROUP);
}

static struct c_scope *open_square(struct parser *parser)
{
    const struct c_token *before = parser->previous;
    bool starts_value =
        before->kind == TOKEN_SIGN ? !C_READS(before, ") ] [ >") : C_READS(before, "return");
    bool is_attribute = next_reads(parser, "[");
    return push(parser, starts_value && !is_attribute ? SCOPE_CAPTURES : SCOPE_GROUP);
}

static struct c_scope *open_curly(struct parser *parser)
{
    bool is_lambda = parser->top->kind == SCOPE_LAMBDA_HEAD;
    bool is_method = parser->top->kind == SCOPE_GROUP && C_READS(parser->top->opener, "{") &&
                     C_READS(parser->previous, ") const override noexcept");
    if (is_lambda)
        pop(parser);
    bool is_block = !is_lambda && C_READS(parser->previous, ") ] ; : { } else do try");
    struct c_scope *scope = push(parser, is_block ? SCOPE_BLOCK : SCOPE_GROUP);
    if (is_lambda || is_method) {
        scope->loop = NULL;
        scope->lambdas++;
    }
    return scope;
}

static void close_bracket(struct parser *parser)
{
    /* A macro can be a statement with no semicolon. */
    while (parser->top->kind >= SCOPE_LAMBDA_HEAD)
        pop(parser);
    const char pair[] = {*parser->top->opener->text, *parser->at->text, '\0'};
    if (!*pair || !strstr("() [] {}", pair)) {
        parser->failed = true;
        return;
    }
    const struct c_scope *closed = pop(parser);
    closed->opener->partner = parser->at;
    parser->at->partner = closed->opener;

    if (closed->own_loop) {
        closed->own_loop->head_end = parser->at;
        push_loop(parser, SCOPE_LOOP_BODY, closed->own_loop);
    } else if (parser->top->kind == SCOPE_DO_TAIL) {
        parser->top->own_loop->head_end = parser->at;
    } else if (closed->kind == SCOPE_IF_HEAD) {
        push(parser, SCOPE_IF_BODY)->arm = closed->arm ? closed->arm : ARMS * closed->opener->line;
    } else if (closed->kind == SCOPE_CAPTURES) {
        push(parser, SCOPE_LAMBDA_HEAD);
    } else if (closed->kind == SCOPE_BLOCK && !next_reads(parser, "catch ; , .")) {
        end_statement(parser);
    }
}

static void follow_code(struct parser *parser, struct c_token *token)
{
    if (C_READS(token, "(")) {
        open_round(parser)->opener = token;
    } else if (C_READS(token, "[")) {
        open_square(parser)->opener = token;
    } else if (C_READS(token, "{")) {
        open_curly(parser)->opener = token;
    } else if (C_READS(token, ") ] }")) {
        close_bracket(parser);
    } else if (C_READS(token, "do")) {
        push_loop(parser, SCOPE_DO_BODY, new_loop(parser, token));
    } else if (C_READS(token, ";")) {
        end_statement(parser);
        if (parser->top->kind == SCOPE_FOR_START) {
            const struct c_scope *start = pop(parser);
            push_loop(parser, SCOPE_LOOP_HEAD, start->own_loop)->opener = start->opener;
        }
    } else if (parser->top->kind == SCOPE_LAMBDA_HEAD && C_READS(token, "= :")) {
        pop(parser); /* those were not captures, but a structured binding or a designator */
    }
    parser->previous = token;
}

/* Each branch is read from the state before the #if, and the first one's outcome stands. */
static void follow_directive(struct parser *parser, const struct c_token *token)
{
    bool opens = C_READS(token, "#if"), closes = C_READS(token, "#endif");
    if (parser->conditional_count == (opens ? MAX_NESTING : 0)) {
        parser->failed = true;
    } else if (opens) {
        parser->conditionals[parser->conditional_count++] = (struct conditional){parser->top, NULL};
    } else {
        struct conditional *conditional = &parser->conditionals[parser->conditional_count - 1];
        if (!conditional->after_first)
            conditional->after_first = parser->top;
        parser->top = closes ? conditional->after_first : conditional->before;
        parser->conditional_count -= closes;
    }
}

bool c_syntax_read(struct c_source *source, struct arena *memory)
{
    struct c_scope *file = arena_alloc(source->memory, 1, sizeof *file);
    file->opener = source->first - 1;
    struct parser parser = {source, memory, source->first, file->opener, .top = file};
    for (; parser.at < source->end && !parser.failed; parser.at++) {
        parser.at->scope = parser.top;
        if (is_directive(parser.at))
            follow_directive(&parser, parser.at);
        else
            follow_code(&parser, parser.at);
    }
    source->end->scope = file;
    return !parser.failed && parser.top == file && !parser.conditional_count;
}
