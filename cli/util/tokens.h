/* The tokens that Python, C and C++ have in common, and lists of words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum token_kind {
    TOKEN_NONE,
    TOKEN_NAME, /* keywords too */
    TOKEN_NUMBER,
    TOKEN_STRING, /* one with no closing quote reaches to the end of its line */
    TOKEN_SIGN
};

struct token {
    enum token_kind kind;
    const char *start, *end;
};

/* The next after any white space. A comment is not known for one. */
struct token token_next(const char *at);

/* These lists have a space between their words. */
bool token_among(struct token token, const char *words);
/* In a glob, ? stands for a space. `text` may be NULL. */
bool globs_match(const char *globs, const char *text);
