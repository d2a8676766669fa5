#include "commands/test_name.h"

#include "policy/digest.h"
#include "util/files.h"
#include "util/index.h"
#include "util/memory.h"
#include "util/secrets.h"
#include "util/text.h"
#include "words/phrases.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>

/* The folders whose places differ from one checkout to the next. Each may be NULL. */
struct roots {
    const char *build, *source, *source_as_typed;
};

/* NULL if there is no such file. */
static char *real_path(struct arena *arena, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return arena_strdup(arena, real);
}

/* The build folder that `path` lies in, or NULL. */
static const char *build_folder_of(struct arena *arena, const char *path)
{
    char *folder = real_path(arena, path);
    for (char *end = folder ? strchr(folder, '\0') : NULL; end > folder;
         end = strrchr(folder, '/')) {
        *end = '\0';
        if (access(arena_format(arena, "%s/CMakeCache.txt", folder), F_OK) == 0 ||
            access(arena_format(arena, "%s/meson-private", folder), F_OK) == 0)
            return folder;
    }
    return NULL;
}

/* 0 unless `text` starts with that folder. Either may be NULL. */
static size_t root_length(const char *root, const char *text)
{
    size_t length = root && text ? strlen(root) : 0;
    return length > 1 && starts_with(text, root) && strchr("/:;, ", text[length]) ? length : 0;
}

static bool is_in_project(const struct roots *roots, const char *path)
{
    return root_length(roots->build, path) || root_length(roots->source, path);
}

/* With $BUILD and $SOURCE for the roots. The longer wins, as one often lies in the other. */
static char *portable(struct arena *arena, const struct roots *roots, const char *text)
{
    AUTO_FREE char *result = NULL;
    size_t size;
    FILE *out = must_open_memstream(&result, &size);
    while (*text) {
        size_t build = root_length(roots->build, text);
        size_t source =
            larger_of(root_length(roots->source, text), root_length(roots->source_as_typed, text));
        if (build || source) {
            fputs(build >= source ? "$BUILD" : "$SOURCE", out);
            text += larger_of(build, source);
        } else {
            fputc(*text++, out);
        }
    }
    fclose(out);
    return arena_strdup(arena, result);
}

static const char *command_of(struct arena *arena, const struct roots *roots, char *const *argv)
{
    AUTO_FREE char *command = NULL;
    size_t size;
    FILE *out = must_open_memstream(&command, &size);
    /* The program's own link is not followed: python3 and python3.12 are one program. */
    const char *folder =
        strchr(argv[0], '/') ? real_path(arena, dirname(arena_strdup(arena, argv[0]))) : NULL;
    size_t built = root_length(roots->build, folder);
    if (is_in_project(roots, folder) && folder[built])
        fprintf(out, "%s/", built ? folder + built + 1 : portable(arena, roots, folder));
    fputs(file_name(argv[0]), out);
    for (char *const *each = argv + 1; *each; each++) {
        const char *word = secrets_mask_word(each[-1], arena_strdup(arena, *each));
        /* Meson gives source files by a path from the build folder. */
        const char *real = *word == '/' || starts_with(word, "../") ? real_path(arena, word) : NULL;
        if (is_in_project(roots, real))
            fprintf(out, " %s", portable(arena, roots, real));
        else
            fprintf(out, !*word || strchr(word, ' ') ? " '%s'" : " %s",
                    portable(arena, roots, word));
    }
    /* Left out where a runner picks it by itself: the top of the build, or the program's folder. */
    const char *here = real_path(arena, ".");
    if (roots->build && is_in_project(roots, here) && !same_text(here, roots->build) &&
        !same_text(here, folder))
        fprintf(out, " (in %s)", portable(arena, roots, here));
    fclose(out);
    return secrets_mask(arena_strdup(arena, command));
}

bool test_is_under_ctest(void)
{
    return getenv("CTEST_INTERACTIVE_DEBUG_MODE") || getenv("DASHBOARD_TEST_FROM_CTEST");
}

/* What the test runners set for every test, or anew for each run. */
static bool is_runners_own(const char *variable)
{
    return fnmatch("@(@(CTEST|CMAKE|MESON|GPUFLIGHT|DASHBOARD|LC)_*|*SAN_OPTIONS|MALLOC_PERTURB_|"
                   "PWD|OLDPWD|SHLVL|_)=*",
                   variable, FNM_EXTMATCH) == 0;
}

/* A variable of the test's environment, as names spell it. */
struct variable {
    const char *name;     /* "MODE=" */
    const char *digested; /* "MODE=#3fa29b " */
    const char *plain;    /* "MODE=fast ", as an earlier release spelt it */
    bool own;             /* the runner did not itself start with it */
    bool named;           /* by the entry that was matched last */
};

struct variables {
    struct variable *items;
    size_t count;
};

/* What the runner started with. It is empty if there is no runner. */
static struct index read_inherited(void)
{
    struct index inherited = {0};
    AUTO_FREE char *path = must_format("/proc/%d/environ", getppid());
    FILE *file = test_is_under_ctest() || getenv("MESON_TEST_ITERATION") ? fopen(path, "re") : NULL;
    if (file) {
        AUTO_FREE char *variable = NULL;
        for (size_t capacity = 0; getdelim(&variable, &capacity, '\0', file) > 0;)
            index_add_text(&inherited, variable);
        fclose(file);
    }
    return inherited;
}

static bool is_search_path(const char *variable)
{
    return fnmatch("@(*([!=])PATH|LD_PRELOAD)=*", variable, FNM_EXTMATCH) == 0;
}

/* Of a search path, only of the folders in the project, if it has some: the others differ from one
 * machine to the next. Meson lists them in any order. */
static uint32_t digest_of(const char *plain)
{
    uint64_t sum = 0;
    AUTO_FREE char *copy = must_strdup(strchr(plain, '=') + 1);
    for (char *rest = is_search_path(plain) ? copy : NULL; rest;) {
        const char *folder = strsep(&rest, ":");
        sum += *folder == '$' ? digest_text(DIGEST_START, folder) : 0;
    }
    return (uint32_t)((sum ? sum : digest_text(DIGEST_START, plain)) >> 40);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct variable *)a)->name, ((const struct variable *)b)->name);
}

static struct variables read_variables(struct arena *arena, const struct roots *roots)
{
    AUTO_INDEX struct index inherited = read_inherited();
    struct variables variables = {0};
    for (char **each = environ; *each; each++) {
        size_t length = strcspn(*each, "=");
        if (!(*each)[length] || is_runners_own(*each))
            continue;
        const char *plain = secrets_mask_word(NULL, portable(arena, roots, *each));
        bool own = inherited.count && index_find_text(&inherited, *each) == NOT_INDEXED;
        const char *name = arena_format(arena, "%.*s=", (int)length, *each);
        *ARENA_APPEND(arena, variables.items, variables.count) = (struct variable){
            name, arena_format(arena, "%s#%06" PRIx32 " ", name, digest_of(plain)),
            arena_format(arena, "%s ", plain), own, false};
    }
    if (variables.items)
        qsort(variables.items, variables.count, sizeof *variables.items, by_name);
    return variables;
}

/* How well an entry's name fits the test: 0 not at all, and more with each variable. It is odd if a
 * search path of the test's own has another value, as it may on another machine. */
static size_t fit_of(const char *entry, struct variables variables, const char *command)
{
    AUTO_FREE char *masked = secrets_mask(must_strdup(entry));
    const char *name = masked;
    size_t fit = 2;
    ARRAY_EACH (struct variable, it, variables.items, variables.count) {
        it->named = starts_with(name, it->name);
        const char *spelling = starts_with(name, it->digested) ? it->digested : it->plain;
        if (starts_with(name, spelling)) {
            name += strlen(spelling);
            fit += 4;
        } else if (it->named && it->own && is_search_path(it->name) && strchr(name, ' ')) {
            name = strchr(name, ' ') + 1;
            fit |= 1;
        } else if (it->named) {
            return 0;
        }
    }
    return strcmp(name, command) == 0 ? fit : 0;
}

static struct test_name match(const struct budget *suite, struct variables variables,
                              const char *command)
{
    struct test_name name = {.text = ""};
    size_t best = 0;
    ARRAY_EACH (struct budget_entry, entry, suite->entries, suite->entry_count) {
        size_t fit = fit_of(entry->name, variables, command);
        if (fit > best)
            name.entry = entry;
        else if (fit == best && fit % 2)
            name.entry = NULL; /* either may be another test's */
        best = larger_of(best, fit);
    }
    name.renames = fit_of(name.entry ? name.entry->name : "", variables, command) && best % 2 == 0;
    ARRAY_EACH (const struct variable, it, variables.items, variables.count) {
        if (it->own || it->named)
            name.text = arena_format(suite->memory, "%s%s", name.text, it->digested);
        name.renames &= it->named || !it->own;
    }
    name.text = arena_format(suite->memory, "%s%s", name.text, command);
    return name;
}

struct test_name test_name(char *const *argv, const struct budget *suite, const char *path)
{
    struct arena *arena = suite->memory;
    const char *given = getenv("GPUFLIGHT_TEST");
    if (given && *given)
        return match(suite, (struct variables){0}, secrets_mask(arena_strdup(arena, given)));
    const char *typed = dirname(arena_strdup(arena, path));
    struct roots roots = {build_folder_of(arena, "."), real_path(arena, typed),
                          *typed == '/' ? typed : NULL};
    if (!roots.build && strchr(argv[0], '/'))
        roots.build = build_folder_of(arena, argv[0]);
    if (!roots.build)
        roots.build = build_folder_of(arena, arena_format(arena, "/proc/%d/cwd", getppid()));
    return match(suite, read_variables(arena, &roots), command_of(arena, &roots, argv));
}
