#include "commands/test_name.h"

#include "util/array.h"
#include "util/files.h"
#include "util/index.h"
#include "util/memory.h"

#include <fnmatch.h>
#include <libgen.h>

/* A folder whose place differs from one checkout to the next. */
struct root {
    char *path; /* or NULL */
    const char *label;
};

enum {
    BUILD,
    SOURCE,
    SOURCE_AS_TYPED,
    ROOTS
};

static bool holds(const char *folder, const char *name)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

/* The build folder that `path` lies in, or NULL. The caller frees it. */
static char *build_folder_of(const char *path)
{
    char *folder = realpath(path, NULL);
    for (char *end = folder ? strchr(folder, '\0') : NULL; end > folder;
         end = strrchr(folder, '/')) {
        *end = '\0';
        if (holds(folder, "CMakeCache.txt") || holds(folder, "meson-private"))
            return folder;
    }
    free(folder);
    return NULL;
}

static size_t root_length(const struct root *root, const char *text)
{
    size_t length = root->path ? strlen(root->path) : 0;
    return length > 1 && strncmp(text, root->path, length) == 0 && strchr("/:;, ", text[length])
               ? length
               : 0;
}

/* The longest root wins, as a build folder often lies in the source folder. */
static void put_text(const struct root *roots, const char *text, FILE *out)
{
    while (*text) {
        const struct root *best = roots;
        ARRAY_EACH (const struct root, root, roots, ROOTS)
            if (root_length(root, text) > root_length(best, text))
                best = root;
        size_t length = root_length(best, text);
        if (length)
            fputs(best->label, out);
        else
            fputc(*text, out);
        text += length ? length : 1;
    }
}

/* Meson gives source files by a path from the build folder. */
static void put_word(const struct root *roots, const char *word, FILE *out)
{
    AUTO_FREE char *real =
        *word == '/' || strncmp(word, "../", 3) == 0 ? realpath(word, NULL) : NULL;
    bool is_rooted =
        real && (root_length(&roots[BUILD], real) || root_length(&roots[SOURCE], real));
    const char *quote = !*word || (!is_rooted && strchr(word, ' ')) ? "'" : "";
    fputs(quote, out);
    put_text(roots, is_rooted ? real : word, out);
    fputs(quote, out);
}

/* Its link is not followed: python3 and python3.12 are one program. */
static void put_program(const struct root *roots, const char *program, FILE *out)
{
    AUTO_FREE char *copy = must_strdup(program);
    AUTO_FREE char *folder = strchr(program, '/') ? realpath(dirname(copy), NULL) : NULL;
    size_t built = folder ? root_length(&roots[BUILD], folder) : 0;
    if (built && folder[built]) {
        fprintf(out, "%s/", folder + built + 1);
    } else if (!built && folder && root_length(&roots[SOURCE], folder)) {
        put_text(roots, folder, out);
        fputc('/', out);
    }
    fputs(file_name(program), out);
}

static bool is_under_runner(void)
{
    return getenv("MESON_TEST_ITERATION") || getenv("CTEST_INTERACTIVE_DEBUG_MODE") ||
           getenv("DASHBOARD_TEST_FROM_CTEST");
}

/* What the test runners set for every test, or anew for each run. */
static bool is_runners_own(const char *variable)
{
    return fnmatch("@(@(CTEST|CMAKE|MESON|GPUFLIGHT|DASHBOARD|LC)_*|*SAN_OPTIONS|MALLOC_PERTURB_|"
                   "LD_LIBRARY_PATH|*PATH|PWD|OLDPWD|SHLVL|_)=*",
                   variable, FNM_EXTMATCH) == 0;
}

static int alphabetically(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Tests may differ only in their variables: those that the runner did not itself start with. */
static void put_variables(const struct root *roots, FILE *out)
{
    AUTO_FREE char *path = must_format("/proc/%d/environ", getppid());
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    struct index inherited = {0};
    AUTO_FREE char *variable = NULL;
    for (size_t capacity = 0; getdelim(&variable, &capacity, '\0', file) > 0;)
        index_add_text(&inherited, variable);
    fclose(file);

    AUTO_FREE char **own = NULL;
    size_t count = 0;
    for (char **each = environ; inherited.count && *each; each++)
        if (index_find_text(&inherited, *each) == NOT_INDEXED && !is_runners_own(*each))
            *APPEND(own, count) = *each;
    index_clear(&inherited);
    if (own)
        qsort(own, count, sizeof *own, alphabetically);
    for (size_t i = 0; i < count; i++) {
        put_text(roots, own[i], out);
        fputc(' ', out);
    }
}

/* Left out where it is what the runner picks by itself: the top of the build, or the program's. */
static void put_working_folder(const struct root *roots, const char *program, FILE *out)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *copy = must_strdup(program);
    AUTO_FREE char *beside = strchr(program, '/') ? realpath(dirname(copy), NULL) : NULL;
    if (!here || strcmp(here, roots[BUILD].path) == 0 || (beside && strcmp(here, beside) == 0) ||
        !(root_length(&roots[BUILD], here) || root_length(&roots[SOURCE], here)))
        return;
    fputs(" (in ", out);
    put_text(roots, here, out);
    fputc(')', out);
}

char *test_name(char *const *argv, const char *budget)
{
    const char *given = getenv("GPUFLIGHT_TEST");
    if (given && *given)
        return must_strdup(given);
    AUTO_FREE char *copy = must_strdup(budget);
    char *typed = dirname(copy);
    AUTO_FREE char *source = realpath(typed, NULL);
    AUTO_FREE char *runners_folder = must_format("/proc/%d/cwd", getppid());
    AUTO_FREE char *build = build_folder_of(".");
    if (!build && strchr(argv[0], '/'))
        build = build_folder_of(argv[0]);
    if (!build)
        build = build_folder_of(runners_folder);
    const struct root roots[ROOTS] = {
        {build, "$BUILD"}, {source, "$SOURCE"}, {*typed == '/' ? typed : NULL, "$SOURCE"}};

    char *name = NULL;
    size_t size;
    FILE *out = must_open_memstream(&name, &size);
    if (is_under_runner())
        put_variables(roots, out);
    put_program(roots, argv[0], out);
    for (char *const *word = argv + 1; *word; word++) {
        fputc(' ', out);
        put_word(roots, *word, out);
    }
    if (build)
        put_working_folder(roots, argv[0], out);
    fclose(out);
    return name;
}
