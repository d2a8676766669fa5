#include "resolve/c_loops.h"

#include "model/site.h"

/* A statement such as FREE_ALL(buffers, n), but not CHECK(cudaFree(p)), whose call is in plain
 * view. */
static bool is_opaque_macro(const struct c_token *name)
{
    if (!name->name || !C_READS(name + 1, "(") || !C_READS(name - 1, "; { } ) else") ||
        strpbrk(name->text, "abcdefghijklmnopqrstuvwxyz"))
        return false;
    const struct c_token *at = name + 2;
    while (at->kind && !C_READS(at, ", ( ) <<<"))
        at++;
    return !C_READS(at, "( <<<");
}

static uint32_t depth_of(const struct c_loop *loop)
{
    uint32_t depth = 0;
    for (; loop; loop = loop->parent)
        depth += !loop->once;
    return depth;
}

/* A line can hold code both inside a loop and outside it. Its launch speaks for it, else its calls,
 * else the rest; among equals, the one in the most loops. */
static struct c_line read_line(struct arena *memory, const struct c_token *first,
                               const struct c_token *end)
{
    struct c_line best = {first->scope->loop, 0};
    int best_rank = -1;
    bool may_loop = false;
    for (const struct c_token *token = first; token < end; token++) {
        const struct c_scope *scope = token->scope;
        may_loop |= is_opaque_macro(token);
        int rank = c_token_opens_call(token) +
                   (C_READS(token, "<<<") && scope->lambdas == first->scope->lambdas);
        bool is_deeper = scope->loop != best.loop && depth_of(scope->loop) > depth_of(best.loop);
        if (rank > best_rank || (rank == best_rank && is_deeper)) {
            best = (struct c_line){scope->loop, scope->arm};
            best_rank = rank;
        }
    }
    struct c_loop macro = {best.loop, first->line, .traits = LOOP_GUESSED};
    if (may_loop)
        best.loop = arena_copy(memory, &macro, 1, sizeof macro);
    return best;
}

const struct c_line *c_loops_by_line(struct arena *memory, const char *text, uint32_t line_count)
{
    struct c_source source = {.memory = arena_new()};
    struct c_line *lines = NULL;
    if (c_tokens_read(&source, text) && c_syntax_read(&source, memory)) {
        c_traits_find(&source);
        lines = arena_alloc(memory, line_count + 1, sizeof *lines);
        const struct c_token *end = source.first;
        for (uint32_t line = 1; line <= line_count; line++) {
            const struct c_token *first = end;
            while (end->line == line)
                end++;
            lines[line] = read_line(memory, first, end);
        }
    }
    free(source.first - C_MARGIN);
    arena_free(source.memory);
    return lines;
}
