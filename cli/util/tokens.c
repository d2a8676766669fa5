#include "util/tokens.h"

#include "util/text.h"

#include <libiberty/safe-ctype.h>
#include <stdio.h>

static bool is_name_byte(char byte)
{
    return ISIDNUM(byte) || byte == '$' || byte & 0x80;
}

static bool continues_number(const char *at)
{
    return ISIDNUM(*at) || *at == '.' || (*at == '\'' && ISALNUM(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1]));
}

static const char *past_string(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += *at == '\\' && at[1] ? 2 + starts_with(at + 1, "\r\n") : 1;
    return at + (*at == quote);
}

static const char *past_sign(const char *at)
{
    static const char longer[] = "<<< >>> :: -> ++ -- += -= *= /= %= ^= |= &= == != <= >= && || <<";
    const char *end = at + strnlen(at, 3);
    while (end > at + 1 &&
           (!ISPUNCT(end[-1]) || !token_among((struct token){TOKEN_SIGN, at, end}, longer)))
        end--;
    return end;
}

struct token token_next(const char *at)
{
    while (ISSPACE(*at))
        at++;
    const char *end = at + 1;
    if (ISDIGIT(*at) || (*at == '.' && ISDIGIT(*end))) {
        while (continues_number(end))
            end++;
        return (struct token){TOKEN_NUMBER, at, end};
    }
    if (is_name_byte(*at)) {
        while (is_name_byte(*end))
            end++;
        return (struct token){TOKEN_NAME, at, end};
    }
    if (*at == '"' || *at == '\'')
        return (struct token){TOKEN_STRING, at, past_string(at)};
    return (struct token){*at ? TOKEN_SIGN : TOKEN_NONE, at, past_sign(at)};
}

bool token_among(struct token token, const char *words)
{
    size_t length = (size_t)(token.end - token.start);
    for (const char *at = words; length && (at = strchr(at, *token.start)); at++) {
        if ((at == words || at[-1] == ' ') && strncmp(at, token.start, length) == 0 &&
            (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

bool globs_match(const char *globs, const char *text)
{
    for (size_t length; text && *globs; globs += length + (globs[length] == ' ')) {
        char glob[64];
        length = strcspn(globs, " ");
        if (*globs != *text && *globs != '*' && *globs != '[')
            continue;
        /* A kernel's name can have thousands of letters, over which fnmatch is slow. */
        size_t word = strcspn(globs + 1, "*?[\\ ");
        if (*globs == '*' && !memmem(text, strlen(text), globs + 1, word))
            continue;
        snprintf(glob, sizeof glob, "%.*s", (int)length, globs);
        if (fnmatch(glob, text, 0) == 0)
            return true;
    }
    return false;
}
