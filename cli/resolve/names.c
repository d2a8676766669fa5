#include "resolve/names.h"

#include "model/frameworks.h"
#include "util/memory.h"
#include "util/text.h"
#include "util/tokens.h"

#include <libiberty/safe-ctype.h>

#define ANONYMOUS "(anonymous namespace)::"

/* Longer identifiers are never the name of an operation. */
enum {
    MAX_WORD = 128
};

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (ISIDNUM(text[length]))
        length++;
    return length;
}

/* Past the bracket that closes the one at `at`. Inside round brackets, < and > may be operators. */
static const char *skip_group(const char *at)
{
    size_t round = 0, angle = 0;
    while (*at) {
        if (strchr("([{", *at))
            round++;
        else if (strchr(")]}", *at) && round)
            round--;
        else if (*at == '<' && !round)
            angle++;
        else if (*at == '>' && !round && angle)
            angle--;
        at++;
        if (!round && !angle)
            break;
    }
    return at;
}

/* The length of "operator()", "operator<<" or "operator new" at `at`, or 0. */
static size_t operator_length(const char *at)
{
    size_t length = strlen("operator");
    if (!starts_with(at, "operator") || ISIDNUM(at[length]))
        return 0;
    if (starts_with(at + length, "()"))
        return length + 2;
    if (at[length] == ' ')
        return length + 1 + identifier_length(at + length + 1);
    return length + strspn(at + length, "+-*/%^&|~!=<>,[]");
}

static bool is_signature(const char *name)
{
    return globs_match("*(*) *)?const *)*& *)*?\\[clone?*]", name);
}

/* The qualified name, and in `*arguments` the "<" of its last component, or "". */
static char *split_signature(const char *at, const char **arguments)
{
    char *name = must_calloc(strlen(at) + 1, 1), *end = name;
    bool past_parameters = false;
    *arguments = "";
    while (*at) {
        size_t length = operator_length(at);
        if (length) {
            end = mempcpy(end, at, length);
            at += length + starts_with(at + length, " <");
        } else if (starts_with(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (starts_with(at, "{lambda(")) {
            end = stpcpy(end, "{lambda}");
            at = skip_group(at);
        } else if (strchr("<([{", *at)) {
            if (*at == '<')
                *arguments = at;
            past_parameters |= *at == '(' && end > name;
            at = skip_group(at);
        } else if (*at == ' ' && past_parameters) {
            at += 1 + strspn(at + 1, "&") + identifier_length(at + 1); /* a qualifier */
        } else if (*at == ' ') {
            end = name; /* that was the return type */
            *arguments = "";
            at++;
        } else {
            length = identifier_length(at);
            length += !length;
            end = mempcpy(end, at, length);
            at += length;
            *arguments = "";
        }
    }
    *end = '\0';
    return name;
}

char *names_function(const char *full_name)
{
    if (!is_signature(full_name))
        return must_strdup(full_name);
    const char *arguments;
    AUTO_FREE char *name = split_signature(full_name, &arguments);
    return must_strdup(*name ? name : full_name);
}

/* Copies the next name of a type or function, passing over namespaces, numbers and brackets.
 * Returns where to go on, or NULL at `end`. */
static const char *next_name(const char *at, const char *end, char word[MAX_WORD])
{
    while (at < end) {
        size_t length = identifier_length(at);
        if (!length) {
            at = strchr("({", *at) ? skip_group(at) : at + 1;
            continue;
        }
        const char *start = at;
        at += length;
        if (!ISDIGIT(*start) && length < MAX_WORD && !starts_with(at, "::")) {
            *(char *)mempcpy(word, start, length) = '\0';
            return at;
        }
    }
    return NULL;
}

static const char *meaning_of(enum subject subject, const char *name, const char *function)
{
    struct known known = {0};
    frameworks_add(&known, subject, name, function);
    return known.advice;
}

/* What is left of a functor's name without the words that all of them share: "GeluCUDAKernelImpl"
 * gives "gelu". May be empty. */
static void distil(const char *name, char operation[2 * MAX_WORD])
{
    char snake[2 * MAX_WORD] = "", *end = snake, *rest;
    for (size_t i = 0; name[i]; i++) {
        if (i && ISUPPER(name[i]) && (ISLOWER(name[i - 1]) || ISLOWER(name[i + 1])))
            *end++ = '_';
        *end++ = (char)TOLOWER(name[i]);
    }
    end = operation;
    for (char *word = strtok_r(snake, "_", &rest); word; word = strtok_r(NULL, "_", &rest)) {
        const char *meaning = meaning_of(OF_FUNCTOR_WORD, word, "");
        if (!meaning || *meaning)
            end = stpcpy(stpcpy(end, end > operation ? "_" : ""), meaning ? meaning : word);
    }
}

/* Of a generic kernel: the first template argument that is neither a data type nor an adapter. */
static char *operation_of(const char *form, const char *arguments)
{
    if (!strchr(form, '*'))
        return must_strdup(form);
    char word[MAX_WORD], operation[2 * MAX_WORD] = "";
    const char *end = skip_group(arguments);
    for (const char *at = arguments; !*operation && (at = next_name(at, end, word));) {
        if (!meaning_of(OF_TEMPLATE_ARGUMENT, word, ""))
            distil(word, operation);
    }
    return *operation ? must_format("%.*s%s", (int)strlen(form) - 1, form, operation) : NULL;
}

/* Thrust keeps each algorithm's functors in a namespace such as cuda_cub::__fill. */
static char *thrust_algorithm(const char *arguments)
{
    static const char marker[] = "cuda_cub::__";
    for (const char *at = arguments; (at = strstr(at, marker));) {
        at += strlen(marker);
        if (ISIDST(*at) && !starts_with(at, "parallel_for"))
            return must_format("thrust::%.*s", (int)identifier_length(at), at);
    }
    return NULL;
}

/* CUTLASS's entry points take the real kernel as their first argument. */
static char *cutlass_kernel(const char *arguments)
{
    char word[MAX_WORD];
    const char *end = skip_group(arguments);
    for (const char *at = arguments; (at = next_name(at, end, word));)
        if (!starts_with(word, "enable_"))
            return must_strdup(word);
    return NULL;
}

/* Cuts the last component off a qualified name, and gives it. */
static const char *pop_component(char *qualified)
{
    char *colon = strrchr(qualified, ':');
    if (!colon || colon == qualified || colon[-1] != ':' || !colon[1])
        return qualified;
    colon[-1] = '\0';
    return colon + 1;
}

static char *kernel_of_signature(const char *full_name)
{
    const char *arguments;
    AUTO_FREE char *scope = split_signature(full_name, &arguments);
    const char *kernel = pop_component(scope), *form = meaning_of(OF_TEMPLATE, full_name, kernel);
    bool nameless =
        globs_match("[Kk]ernel Kernel2 device_kernel static_kernel _kernel_agent", kernel);
    char *name = form ? operation_of(form, arguments) : NULL;
    if (nameless)
        name =
            starts_with(scope, "cutlass") ? cutlass_kernel(arguments) : thrust_algorithm(arguments);
    if (name)
        return name;
    if (nameless && kernel != scope)
        kernel = pop_component(scope);
    return must_strdup(*kernel ? kernel : full_name);
}

/* Generated names end in data types and tile sizes, which say nothing of what the kernel does. */
static void cut_configuration(char *name)
{
    unsigned roles = frameworks_roles(OF_SHORT_KERNEL_NAME, name);
    char *types = roles & ROLE_NAMES_TYPES ? strstr(name, "__") : NULL;
    if (types)
        *types = '\0';
    if (!(roles & ROLE_NAMES_TILES))
        return;
    for (char *at = strchr(name, '_'); at; at = strchr(at + 1, '_')) {
        AUTO_FREE char *part = must_format("%.*s", (int)strcspn(at + 1, "_"), at + 1);
        if (globs_match("[0-9]*x[0-9]* tilesize* e[45]m[23]* *[fi][0-9]*[fi][0-9]*", part)) {
            *at = '\0';
            return;
        }
    }
}

char *names_shorten(const char *full_name)
{
    /* nvcc puts this prefix, with a file's name and hash, before the symbol of a static kernel. */
    const char *symbol = starts_with(full_name, "__nv_static_") ? strstr(full_name, "__Z") : NULL;
    AUTO_FREE char *demangled = symbol ? names_demangle(symbol + 1) : NULL;
    full_name = demangled ? demangled : full_name;
    char *name = is_signature(full_name) ? kernel_of_signature(full_name) : must_strdup(full_name);
    cut_configuration(name);
    return name;
}
