#include "resolve/c_loops.h"

#include "util/index.h"
#include "util/memory.h"
#include "util/text.h"

#include <libiberty/safe-ctype.h>

enum {
    MAX_TOKENS = 1 << 20,
    MAX_RAW_DELIMITER = 16
};

struct scanner {
    const char *at;
    uint32_t line;
    size_t dead; /* how many conditionals are open inside an `#if 0` branch, with its own */
    bool starts_line, failed;
};

bool c_tokens_are(const struct c_token *token, const char *const *lists)
{
    while (
        *lists &&
        token_among((struct token){token->kind, token->text, token->text + token->length}, *lists))
        token++, lists++;
    return !*lists;
}

bool c_token_opens_call(const struct c_token *token)
{
    static const char keywords[] = "for while if switch catch return sizeof alignof decltype "
                                   "constexpr else do int long unsigned size_t float double";
    if (!C_READS(token, "("))
        return C_READS(token, "<<<");
    return token[-1].name ? !C_READS(token - 1, keywords) : C_READS(token - 1, "> >>> ]");
}

/* Past `closing`, or else at the end of the source. */
static const char *past(struct scanner *scanner, const char *at, const char *closing)
{
    while (*at && !starts_with(at, closing))
        at++;
    scanner->failed |= !*at;
    return *at ? at + strlen(closing) : at;
}

/* Past one character, or a backslash that joins two lines. */
static const char *past_character(const char *at)
{
    return at + (starts_with(at, "\\\r\n") ? 3 : 1 + starts_with(at, "\\\n"));
}

/* To the first token from `at` on. */
static void move_to(struct scanner *scanner, const char *at)
{
    for (;;) {
        if (ISSPACE(*at) || (*at == '\\' && past_character(at) > at + 1)) {
            scanner->starts_line |= *at == '\n';
            at = past_character(at);
        } else if (starts_with(at, "/*")) {
            at = past(scanner, at + 2, "*/");
        } else if (starts_with(at, "//")) {
            while (*at && *at != '\n')
                at = past_character(at);
        } else {
            break;
        }
    }
    for (; scanner->at < at; scanner->at++)
        scanner->line += *scanner->at == '\n';
}

static struct token scan(struct scanner *scanner)
{
    struct token token = token_next(scanner->at);
    if (*token.end == '"' && token_among(token, "R LR uR UR u8R")) {
        int length = 0;
        while (length < MAX_RAW_DELIMITER && !strchr("(", token.end[length + 1]))
            length++;
        AUTO_FREE char *closing = must_format(")%.*s\"", length, token.end + 1);
        token.kind = TOKEN_STRING;
        token.end = past(scanner, token.end + 1 + length, closing);
    }
    scanner->starts_line = false;
    move_to(scanner, token.end);
    return token;
}

/* Reads the rest of a directive. Gives what is left of a conditional once `#if 0` branches are
 * gone, or NULL. */
static const char *scan_directive(struct scanner *scanner)
{
    struct token word = {0}, last = {0};
    size_t count = 0;
    for (; *scanner->at && !scanner->starts_line; count++) {
        last = scan(scanner);
        word = count ? word : last;
    }
    bool never = count == 2 && token_among(word, "if") && token_among(last, "0 false");
    bool opens = token_among(word, "if ifdef ifndef"), closes = token_among(word, "endif");
    bool turns = token_among(word, "else elif elifdef elifndef");
    if (never || (scanner->dead && !(scanner->dead == 1 && turns))) {
        scanner->dead += opens - closes;
        return NULL;
    }
    if (opens || scanner->dead) {
        scanner->dead = 0;
        return "#if";
    }
    if (turns)
        return "#else";
    return closes ? "#endif" : NULL;
}

bool c_tokens_read(struct c_source *source, const char *text)
{
    struct scanner scanner = {text, .line = 1, .starts_line = true};
    AUTO_INDEX struct index names = {0};
    struct c_token *tokens = NULL;
    size_t count = 0;
    while (count < C_MARGIN)
        APPEND(tokens, count)->text = "";
    for (move_to(&scanner, text); *scanner.at && count < MAX_TOKENS;) {
        struct c_token token = {.line = scanner.line};
        bool is_directive = scanner.starts_line && *scanner.at == '#';
        struct token read = scan(&scanner);
        const char *spelling = is_directive ? scan_directive(&scanner) : read.start;
        if (scanner.dead || !spelling)
            continue;
        token.kind = read.kind;
        token.length = is_directive ? strlen(spelling) : (size_t)(read.end - read.start);
        token.text =
            memcpy(arena_alloc(source->memory, token.length + 1, 1), spelling, token.length);
        token.name = read.kind == TOKEN_NAME ? index_add_text(&names, token.text) + 1 : 0;
        *APPEND(tokens, count) = token;
    }
    for (int i = 0; i < C_MARGIN; i++)
        APPEND(tokens, count)->text = "";
    source->first = tokens + C_MARGIN;
    source->end = tokens + count - C_MARGIN;
    source->name_count = names.count + 1;
    return !*scanner.at && !scanner.failed && !scanner.dead;
}
