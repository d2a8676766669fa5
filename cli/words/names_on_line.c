#include "words/names_on_line.h"

#include "util/tokens.h"

#include <string.h>

/* Whether the token starts arithmetic on plain numbers: a subscript, a shape or a setting. */
static bool starts_numbers(struct token before, struct token token, bool after_value)
{
    if (*token.start == '[')
        return after_value;
    return before.end == token.start &&
           ((*token.start == '(' && token_among(before, "range view reshape size")) ||
            (*token.start == '=' && token_among(before, "alpha value dim min max")));
}

const char *names_on_line(const char *name, const char *line)
{
    if (!line || strcmp(name, "add") != 0)
        return name;
    bool adds = false, subtracts = false;
    bool after_value = true; /* a line that goes on with an expression can start with its sign */
    int depth = 0, numbers_from = 0; /* that depth, or 0 */
    struct token before = {0}, token = token_next(line);
    for (; token.kind && *token.start != '#'; before = token, token = token_next(token.end)) {
        bool closes = token_among(token, ") ] }");
        depth += token_among(token, "( [ {") - (closes && depth);
        if (!numbers_from && starts_numbers(before, token, after_value))
            numbers_from = depth;
        if (depth < numbers_from)
            numbers_from = 0;

        bool is_called = *token.end == '(', is_binary = after_value && !numbers_from;
        adds |= (is_binary && token_among(token, "+ += ++")) ||
                (is_called && token_among(token, "add add_"));
        subtracts |= (is_binary && token_among(token, "- -= --")) ||
                     (is_called && token_among(token, "sub sub_ rsub subtract subtract_ diff"));
        after_value = closes || (token.kind != TOKEN_SIGN &&
                                 !token_among(token, "return yield if else in and or not"));
    }
    if (!subtracts)
        return name;
    return adds ? "add/sub" : "sub";
}
