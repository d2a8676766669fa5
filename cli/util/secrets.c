#include "util/secrets.h"

#include "util/text.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERIC DIGITS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS ALPHANUMERIC "_-"
#define BLANKS " \t\r\n"
#define QUOTES "\"'"

enum {
    MASK_LENGTH = 3,
    LONGEST_NAME = 100,
    LONGEST_LOGIN = 500,
    SHORTEST_TEXT = 4,
    SHORTEST_KEY = 8,
    SHORTEST_TOKEN = 16,
    SHORTEST_TOKEN_WITH_NO_DIGIT = 30,
    PEM_LINE = 64
};

/* What a name says about its value. */
enum secrecy {
    PUBLIC,
    IF_RANDOM, /* `key`: more often that of a dictionary */
    IF_LONG,   /* SERVICE_KEY */
    IF_TEXT,   /* `token`: a small number or <eos> is a language model's */
    SECRET
};

/* Empty when nothing was found. */
struct span {
    const char *start;
    size_t length;
};

static bool is_in(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool has_any(struct span text, const char *set)
{
    for (size_t i = 0; i < text.length; i++)
        if (is_in(text.start[i], set))
            return true;
    return false;
}

/* `list` has a blank on both sides of each word. */
static bool is_listed(struct span word, const char *list)
{
    char padded[LONGEST_NAME + 3];
    snprintf(padded, sizeof padded, " %.*s ", (int)word.length, word.start);
    return word.length && word.length <= LONGEST_NAME && strcasestr(list, padded);
}

/* Takes the last word off snake_case, kebab-case or camelCase, passing over numbers. */
static struct span take_last_word(struct span *name)
{
    const char *end = name->start + name->length;
    while (end > name->start && !isalpha((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > name->start && isalpha((unsigned char)start[-1]) &&
           !(start < end && is_in(*start, CAPITALS) && islower((unsigned char)start[-1])))
        start--;
    name->length = (size_t)(start - name->start);
    return (struct span){start, (size_t)(end - start)};
}

static bool ends_with(struct span word, const char *end)
{
    size_t length = strlen(end);
    return word.length >= length && !strncasecmp(word.start + word.length - length, end, length);
}

static enum secrecy secrecy_of(struct span name)
{
    if (name.length > LONGEST_NAME)
        return PUBLIC;
    struct span last = take_last_word(&name);
    if (is_listed(last, " value str string base b prod dev test "))
        last = take_last_word(&name);
    struct span before = take_last_word(&name);
    if (ends_with(last, "password") || ends_with(last, "secret") || ends_with(last, "apikey") ||
        is_listed(last, " passwd passphrase passwords secrets credential credentials creds "
                        "authorization cookie accesskey secretkey privatekey "))
        return SECRET;
    if (ends_with(last, "token") || is_listed(last, " auth "))
        return is_listed(before, " bos eos pad unk sep cls mask stop start end next last first new "
                                 "special image per ")
                   ? IF_RANDOM
                   : IF_TEXT;
    if (!is_listed(last, " key keys pass pwd pw pat sig signature dsn webhook "))
        return PUBLIC;
    if (is_listed(before, " api access secret private auth license licence encryption signing "
                          "master account ssh db mysql redis smtp admin user proxy wandb openai "))
        return SECRET;
    return before.length && is_in(*last.start, CAPITALS) ? IF_LONG : IF_RANDOM;
}

/* $NAME, ${NAME} or {name}: it says where the secret is. */
static bool is_placeholder(struct span value)
{
    const char *at = value.start + (*value.start == '$');
    if (*at == '{')
        return at[1 + strspn(at + 1, ALPHANUMERIC "_.:()[]")] == '}';
    return at > value.start && strspn(at, CAPITALS "_") + 1 == value.length;
}

static struct span if_secret(enum secrecy secrecy, struct span value)
{
    bool is_long = value.length >= SHORTEST_KEY,
         number = strspn(value.start, DIGITS) >= value.length;
    bool secret = secrecy == SECRET;
    if (secrecy == IF_LONG)
        secret = is_long && (has_any(value, DIGITS) || !has_any(value, "_"));
    else if (secrecy == IF_RANDOM)
        secret = is_long && !number && has_any(value, DIGITS) && !has_any(value, "._ ");
    else if (secrecy == IF_TEXT)
        secret = number ? is_long : value.length >= SHORTEST_TEXT && !is_in(*value.start, "<[\\ ");
    if (!secret || !value.length || is_placeholder(value) || is_listed(value, " true false none "))
        value.length = 0;
    return value;
}

/* What follows a prefix that some service gives its tokens. */
static struct span known_shape(const char *word)
{
    static const char prefixes[] =
        "hf_,api_org_,ghp_,gho_,ghu_,ghs_,ghr_,github_pat_,glpat-,sk-,xai-,gsk_,r8_,sk_live_,"
        "sk_test_,rk_live_,xoxb-,xoxp-,xoxa-,xapp-,AKIA,ASIA,AIza,ya29.,nvapi-,pypi-,wandb_v1_,npm_"
        ","
        "dapi,dckr_pat_,eyJ,Bearer ,hooks.slack.com/services/,";
    for (const char *prefix = prefixes; (prefix = strchr(prefix, *word)); prefix++) {
        size_t length = strcspn(prefix, ",");
        if ((prefix > prefixes && prefix[-1] != ',') || strncmp(word, prefix, length) != 0)
            continue;
        /* Not hf_hub_download, nor sk-learn-baseline. */
        char joint = word[length - 1];
        const char *body = word + length;
        struct span run = {body, strspn(body, joint == '_'   ? ALPHANUMERIC
                                              : joint == '/' ? ALPHANUMERIC "/"
                                                             : NAME_CHARACTERS)};
        bool random = has_any(run, DIGITS) || is_in(joint, CAPITALS);
        if (run.length >= (random ? SHORTEST_TOKEN : SHORTEST_TOKEN_WITH_NO_DIGIT))
            return (struct span){body, run.length + strspn(body + run.length, NAME_CHARACTERS ".")};
    }
    if (starts_with(word, "KEY-----"))
        return (struct span){word + strlen("KEY-----"), strcspn(word + strlen("KEY-----"), QUOTES)};
    return (struct span){0};
}

/* `login` follows "://". A password may hold a slash or an @ that nobody encoded. */
static struct span url_password(const char *login)
{
    const char *colon = NULL, *end = NULL;
    for (const char *at = login; *at && !is_in(*at, BLANKS QUOTES) && at < login + LONGEST_LOGIN;
         at++) {
        if (*at == '/' && (end || !colon || colon + strspn(colon + 1, DIGITS) + 1 == at))
            break;
        if (*at == ':' && !colon && !end)
            colon = at;
        else if (*at == '@')
            end = at;
    }
    if (!end)
        return (struct span){0};
    if (colon)
        return if_secret(SECRET, (struct span){colon + 1, (size_t)(end - colon - 1)});
    return (struct span){login, end - login >= SHORTEST_TOKEN ? (size_t)(end - login) : 0};
}

static bool is_constant(struct span name)
{
    return strspn(name.start, CAPITALS DIGITS "_") >= name.length;
}

static const char *past_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* The inside of the string that starts at `at`, or a span with no start. */
static struct span literal(const char *at, bool may_be_login)
{
    bool tuple = may_be_login && *at == '(';
    at += is_in(*at, "({");
    at += strspn(at, "rbfuL");
    if (!is_in(*at, QUOTES))
        return (struct span){0};
    char quote = *at;
    at += at[1] == quote && at[2] == quote ? 3 : 1;
    const char *end = at;
    /* auth=("name", "password") */
    while (*end && (*end != quote || (tuple && end[1] == ',' && *past_blanks(end + 2) == quote))) {
        if (*end == quote)
            end = past_blanks(end + 2);
        end += *end == '\\' && end[1] ? 2 : 1;
    }
    return (struct span){at, (size_t)(end - at)};
}

struct scanner {
    const char *text, *at;
    bool source;
    char quote;           /* of the string that `at` is in, or '#' in a comment, or 0 */
    enum secrecy earlier; /* of the last option that was named */
};

/* name = "x", "name": "x", env["NAME"] = "x", name: str = "x", char name[9] = "x", name("x"),
 * setenv("NAME", "x"), #define NAME "x" and --name "x". */
static struct span quoted_value(const struct scanner *scanner, struct span name)
{
    const char *at = name.start + name.length;
    bool quoted = scanner->quote && *at == scanner->quote, option = *name.start == '-';
    at += quoted;
    if (*at == '[')
        at += 1 + strspn(at + 1, DIGITS);
    at = past_blanks(at + (*at == ']'));
    if (*at == ':' && !quoted) {
        const char *type_end = at + 1 + strspn(at + 1, ALPHANUMERIC " []|.");
        at = *type_end == '=' ? type_end : at;
    }
    size_t sign = *at == ',' ? quoted && (option || is_constant(name)) : strspn(at, ":=!");
    if (!sign && (quoted || !(option || is_in(*at, "({") ||
                              starts_with(past_blanks(scanner->text), "#define"))))
        return (struct span){0};
    at = past_blanks(at + sign);
    /* In print("token: ", x), the quote ends a string. */
    if (!quoted && *at == scanner->quote)
        return (struct span){0};
    struct span value = literal(at, ends_with(name, "auth"));
    return option && value.start && *value.start == '-' ? (struct span){0} : value;
}

/* --name x, --name=x, NAME=x; and outside code, name=x and Name: x. */
static struct span bare_value(const struct scanner *scanner, struct span name)
{
    const char *at = name.start + name.length;
    bool option = *name.start == '-', code = scanner->source && !scanner->quote && !option;
    char ends[] = {' ', '\t', '\r', '\n', scanner->quote == '#' ? ' ' : scanner->quote, 0};
    if (option && *at == ' ' && *past_blanks(at) != '-')
        at = past_blanks(at);
    else if (*at == '=' && at[1] != '=')
        at++;
    else if (!code && at[0] == ':' && at[1] == ' ')
        at += 2;
    else
        return (struct span){0};
    if (starts_with(at, "Bearer ") || starts_with(at, "Basic ") || starts_with(at, "token "))
        at = strchr(at, ' ') + 1;
    bool in_query = name.start > scanner->text && is_in(name.start[-1], "?&");
    struct span value = {at, strcspn(at, in_query ? BLANKS QUOTES "&" : ends)};
    if (code && (!is_constant(name) || has_any(value, "([.,)")))
        value.length = 0;
    return value;
}

static struct span named_secret(struct scanner *scanner, struct span name)
{
    if (!is_in(name.start[name.length], QUOTES " :=!([{"))
        return (struct span){0};
    /* add_argument("--token", default="x") */
    enum secrecy secrecy = is_listed(name, " default ") ? scanner->earlier : secrecy_of(name);
    if (*name.start == '-')
        scanner->earlier = secrecy;
    if (!secrecy)
        return (struct span){0};
    struct span value = quoted_value(scanner, name);
    if (!value.start)
        value = bare_value(scanner, name);
    return value.length ? if_secret(secrecy, value) : value;
}

static void follow_quotes(struct scanner *scanner)
{
    const char *at = scanner->at++;
    if (*at == '\\' && is_in(at[1], QUOTES "nt\\"))
        scanner->at++;
    else if (scanner->quote != '#' && *at == scanner->quote)
        scanner->quote = 0;
    else if (!scanner->quote && is_in(*at, scanner->source ? QUOTES "#" : QUOTES))
        scanner->quote = *at;
    else if (!scanner->quote && scanner->source && at[0] == '/' && is_in(at[1], "/*"))
        scanner->quote = '#';
}

static struct span next_secret(struct scanner *scanner)
{
    struct span secret = {0};
    while (*scanner->at && !secret.length) {
        struct span name = {scanner->at, strspn(scanner->at, NAME_CHARACTERS)};
        if (name.length) {
            secret = named_secret(scanner, name);
            secret = secret.length ? secret : known_shape(name.start);
            scanner->at += name.length;
            continue;
        }
        if (starts_with(scanner->at, "://"))
            secret = url_password(scanner->at + 3);
        follow_quotes(scanner);
    }
    while (secret.length && scanner->at < secret.start)
        follow_quotes(scanner);
    if (secret.length)
        scanner->at = secret.start + secret.length;
    return secret;
}

static char *put_mask(char *out, size_t hidden)
{
    size_t length = hidden < MASK_LENGTH ? hidden : MASK_LENGTH;
    return (char *)memset(out, '*', length) + length;
}

static char *mask_all(char *text, bool source)
{
    struct scanner scanner = {.text = text, .at = text, .source = source};
    const char *kept = text;
    char *out = text;
    for (struct span secret; (secret = next_secret(&scanner)).length; kept = scanner.at) {
        size_t length = (size_t)(secret.start - kept);
        out = put_mask((char *)memmove(out, kept, length) + length, secret.length);
    }
    memmove(out, kept, strlen(kept) + 1);
    return text;
}

char *secrets_mask(char *text)
{
    return mask_all(text, false);
}

char *secrets_mask_source(char *line)
{
    /* A line from the middle of a private key. */
    char *text = line + strspn(line, BLANKS QUOTES);
    struct span run = {text, strspn(text, ALPHANUMERIC "+/")};
    if (run.length >= PEM_LINE && has_any(run, DIGITS) && has_any(run, CAPITALS))
        memmove(put_mask(text, run.length), text + run.length, strlen(text + run.length) + 1);
    return mask_all(line, true);
}

char *secrets_mask_word(const char *previous, char *word)
{
    /* A value is the whole rest of its word, blanks and all, but for a script after -c. */
    struct span name = {word, strspn(word, NAME_CHARACTERS ".+")};
    char *value = word + name.length + 1;
    bool option = previous && *previous == '-' && !previous[strspn(previous, NAME_CHARACTERS ".")];
    if (option && *word != '-' && secrecy_of((struct span){previous, strlen(previous)})) {
        name = (struct span){previous, strlen(previous)};
        value = word;
    } else if (word[name.length] != '=' ||
               (option && previous[strlen(previous) - 1] == 'c' && previous[1] != '-')) {
        return secrets_mask(word);
    }
    size_t length = if_secret(secrecy_of(name), (struct span){value, strlen(value)}).length;
    if (length)
        *put_mask(value, length) = '\0';
    return secrets_mask(word);
}
