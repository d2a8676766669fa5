/* What the code of each C or C++ loop says about its turns. */
#include "resolve/c_loops.h"

#include "model/site.h"

/* What one loop does with a name. */
enum use {
    USE_ITEM = 1 << 0, /* differs from turn to turn */
    USE_STEPPED = 1 << 1,
    USE_RESET = 1 << 2,
    USE_AT_THIS_TURN = 1 << 3, /* as in x[i] */
    USE_AT_NEIGHBOUR = 1 << 4  /* as in x[i - 1] */
};

static const struct c_token *bracket_before(const struct c_token *token)
{
    return token->partner && token->partner < token ? token->partner : NULL;
}

static bool holds(const struct c_token *token, const char *part)
{
    return strcasestr(token->text, part);
}

static bool is_variable(const struct c_token *token)
{
    return token->name && !C_READS(token - 1, ". -> ::");
}

/* Where an expression such as a.b[i]->c, which ends at `last`, starts. */
static const struct c_token *chain_start(const struct c_token *last)
{
    while (C_READS(last, "]") || (last->name && !is_variable(last)))
        last = last->name ? last - 2 : last->partner - 1;
    return last;
}

static bool prints(const struct c_token *name)
{
    return holds(name, "print") || holds(name, "nvtx") || holds(name, "log_") ||
           holds(name, "progress") ||
           C_READS(name, "cout cerr clog puts fputs assert LOG format to_string");
}

static bool is_parity(const struct c_token *sign)
{
    return C_READS(sign, "%", "2") || C_READS(sign, "&", "1");
}

/* Whether the brace or statement follows a test such as `if (step % 100 == 0)`. */
static bool is_occasional(const struct c_token *start)
{
    const struct c_token *token = bracket_before(start - 1);
    if (!token || !C_READS(token - 1, "if"))
        return false;
    while (token < start && (!C_READS(token, "%") || is_parity(token)))
        token++;
    return token < start;
}

/* The type that the name is being declared with, or else the one that it had. */
static enum c_type type_of(const struct c_token *name, enum c_type former)
{
    static const char reals[] = "float double real Real real_t half";
    const struct c_token *type = name - 1;
    bool is_second = C_READS(type, ",") && C_READS(name + 1, "=") && C_READS(name - 3, "=");
    if (C_READS(is_second ? name - 5 : type, reals))
        return TYPE_REAL;
    while (type > name - 4 && C_READS(type, "* & > const"))
        type--;
    if (C_READS(type, "int long unsigned size_t int32_t int64_t uint32_t uint64_t"))
        return TYPE_INTEGERS;
    bool declared = C_READS(type, reals) ||
                    (type == name - 1 && type->name && !C_READS(type, "return else do case"));
    return declared ? TYPE_OTHER : former;
}

static bool is_real(const struct c_token *token)
{
    if (token->kind == TOKEN_NUMBER)
        return holds(token, ".") || holds(token, "e-");
    return token->context.type == TYPE_REAL || C_READS(token, "dt");
}

/* As in i++, p += n and p = p->next. */
static bool is_stepped(const struct c_token *name)
{
    return C_READS(name - 1, "++ --") || C_READS(name + 1, "++ -- += -= *= /=") ||
           C_READS(name + 1, "=", name->text);
}

static bool reads_clock(const struct c_token *name)
{
    if (!C_READS(name + 1, "(") || holds(name, "step") || holds(name, "elapsed"))
        return false;
    return C_READS(name, "now tic toc") || holds(name, "time") || holds(name, "clock") ||
           holds(name, "second") ||
           (C_READS(name, "start stop Start Stop") && holds(name - 2, "time"));
}

static void open_call(struct c_token *opener, struct c_context *inside)
{
    if (prints(opener - 1))
        inside->aside = opener;
    if (C_READS(opener - 1, "min max MIN MAX abs fabs fabsf sqrt sqrtf pow powf exp expf log logf "
                            "sin sinf cos cosf ceil floor"))
        return;
    inside->call = opener;
    const struct c_token *start = chain_start(opener - 1);
    for (struct c_token *callee = opener - 1; callee >= start; callee--)
        callee->context.call = opener;
}

static void find_contexts(const struct c_source *source)
{
    AUTO_FREE enum c_type *types = must_calloc(source->name_count, sizeof *types);
    AUTO_FREE struct c_context *outside = must_calloc(source->end - source->first, sizeof *outside);
    struct c_context now = {0};
    for (struct c_token *token = source->first; token < source->end; token++) {
        const struct c_token *opener = token->scope->opener;
        if (is_occasional(token) || (token->name && prints(token)))
            now.aside = token;
        outside[token - source->first] = now;
        if (C_READS(token - 1, ")", "{"))
            outside[token - source->first].aside = opener->context.aside;
        if (c_token_opens_call(token))
            open_call(token, &now);
        else if (bracket_before(token))
            now = outside[token->partner - source->first];
        else if (C_READS(token, ";"))
            now = opener->context;
        else if (C_READS(token, "= += -=") || (C_READS(token, ":") && C_READS(opener - 1, "for")))
            now.target = chain_start(token - 1)->name;
        token->context = now;
        if (!token->name)
            continue;
        token->context.type = types[token->name] = type_of(token, types[token->name]);
        token->context.is_variable = is_variable(token);
        token->context.is_stepped = is_stepped(token) && !is_real(token);
        token->context.reads_clock = reads_clock(token);
    }
}

/* As in `for (auto &[key, x] : all)`, `while (next(&x))` and `while (!queue.empty())`. */
static bool takes_items(const struct c_loop *loop, const struct c_token *name)
{
    const struct c_token *bindings_end = name->scope->opener->partner;
    if (C_READS(name + 1, ":") || (bindings_end && C_READS(bindings_end + 1, ":")))
        return true;
    return !C_READS(loop->start, "for") &&
           (C_READS(name + 1, "=") || C_READS(name - 2, "( ,", "&") ||
            C_READS(name + 1, ". ->", "empty size"));
}

static bool in_head(const struct c_loop *loop, const struct c_token *token)
{
    return token >= loop->head_start && token <= loop->head_end;
}

/* The head's variables, and those that the body steps on without ever starting them afresh. */
static void find_items(const struct c_loop *loop, unsigned char *uses)
{
    for (const struct c_token *name = loop->start; name <= loop->end; name++) {
        if (!name->context.is_variable)
            continue;
        bool stepped = name->context.is_stepped;
        if (in_head(loop, name))
            uses[name->name] |= stepped || takes_items(loop, name) ? USE_ITEM : 0;
        else if (stepped || C_READS(name + 1, "="))
            uses[name->name] |= stepped ? USE_STEPPED : USE_RESET;
    }
    for (const struct c_token *name = loop->start; name <= loop->end; name++)
        uses[name->name] |= uses[name->name] == USE_STEPPED ? USE_ITEM : 0;
}

/* A turn's number that only gives a time, as in `t * dt`, or says which of two buffers is next. */
static bool chooses_no_data(const struct c_token *item)
{
    bool in_brackets = C_READS(item - 1, "(", item->text, "+ -", "1", ")");
    const struct c_token *before = item - 1 - in_brackets, *after = item + (in_brackets ? 4 : 1);
    return is_parity(after) || (!is_real(item) && ((C_READS(after, "* /") && is_real(after + 1)) ||
                                                   (C_READS(before, "*") && is_real(before - 1))));
}

/* Notes an item that indexes a buffer, as in x[i - 1] or x + (i - 1) * n. True once one buffer has
 * been seen at this turn and at its neighbour. */
static bool indexes_two_turns(const struct c_token *item, unsigned char *uses)
{
    const struct c_token *buffer = item - 2 - C_READS(item - 1, "(");
    if (!buffer->name || !C_READS(buffer + 1, "[ +"))
        return false;
    /* offsets[i] and offsets[i + 1] bound one item. */
    if (C_READS(buffer + 1, "[") && buffer->context.type == TYPE_INTEGERS &&
        !C_READS(buffer - 1, "&"))
        return false;
    uses[buffer->name] |= C_READS(item + 1, "+ -", "1") ? USE_AT_NEIGHBOUR : USE_AT_THIS_TURN;
    return (uses[buffer->name] & USE_AT_NEIGHBOUR) && (uses[buffer->name] & USE_AT_THIS_TURN);
}

/* swap(a, b); `t = a; a = b; b = t;`; or `side = 1 - side`. */
static bool swaps(const struct c_token *name)
{
    return (C_READS(name + 1, "( <") && holds(name, "swap")) || C_READS(name + 1, "^=", "1") ||
           C_READS(name + 1, "=", "!", name->text) ||
           C_READS(name + 1, "=", "1", "-", name->text) ||
           (name[2].name && C_READS(name + 1, "=", name[2].text, "; ,", name[2].text, "=",
                                    name[6].text, "; ,", name[6].text, "=", name->text));
}

static bool is_inside(const struct c_token *token, const struct c_loop *loop)
{
    return token && token > loop->start;
}

/* `uses` is by name, and is left as all zeros. */
static unsigned traits_of(const struct c_loop *loop, unsigned char *uses)
{
    bool uses_item = false, carries = false;
    unsigned clock_reads = 0;
    find_items(loop, uses);
    for (const struct c_token *token = loop->start; token <= loop->end; token++) {
        clock_reads += token->context.reads_clock;
        if (!token->name || is_inside(token->context.aside, loop))
            continue;
        carries |= token->scope->loop == loop && swaps(token);
        if (in_head(loop, token) || !token->context.is_variable || !(uses[token->name] & USE_ITEM))
            continue;
        carries |= indexes_two_turns(token, uses);
        if (chooses_no_data(token))
            continue;
        uses_item |= is_inside(token->context.call, loop);
        uses[token->context.target] |= USE_ITEM;
    }
    for (const struct c_token *token = loop->start; token <= loop->end; token++)
        uses[token->name] = uses[token->context.target] = 0;
    return (uses_item ? 0 : LOOP_IGNORES_ITS_ITEM) | (carries ? LOOP_CARRIES : 0) |
           (clock_reads > 1 ? LOOP_READS_CLOCK : 0);
}

void c_traits_find(const struct c_source *source)
{
    AUTO_FREE unsigned char *uses = must_calloc(source->name_count, sizeof *uses);
    find_contexts(source);
    for (size_t i = 0; i < source->loop_count; i++)
        source->loops[i]->traits = traits_of(source->loops[i], uses);
}
