#include "exercises/exercise.h"

#include "util/escape.h"
#include "util/files.h"
#include "util/memory.h"
#include "util/text.h"
#include "words/phrases.h"

#include <dirent.h>
#include <errno.h>

#define SPEC_VERSION 1
#define SPEC_MAX_BYTES 32768

char *exercise_find_data(struct arena *arena, const char *name)
{
    const char *installed = arena_format(arena, "%s/%s", DATADIR_FROM_BINDIR, name);
    AUTO_FREE char *path = install_find_library(installed);
    if (!path && !(path = install_find_library(arena_format(arena, "data/%s", name))))
        fatal("%s is missing, relative to this executable; install gpuflight again", installed);
    return arena_strdup(arena, path);
}

/* Sorted, and ending with NULL. */
static const char **builtin_names(struct arena *arena)
{
    const char *folder = exercise_find_data(arena, "exercises"), **names = NULL;
    AUTO_FREE struct dirent **entries = NULL;
    size_t count = 0;
    for (int i = 0, found = scandir(folder, &entries, NULL, alphasort); i < found; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        if (access(arena_format(arena, "%s/%s/exercise.json", folder, entry->d_name), F_OK) == 0)
            *ARENA_APPEND(arena, names, count) = arena_strdup(arena, entry->d_name);
    }
    if (!count)
        fatal("%s holds no exercise that can be read; install gpuflight again", folder);
    *ARENA_APPEND(arena, names, count) = NULL;
    return names;
}

/* A built-in name wins over a folder of that name, which a student may well have made. */
static const char *find_folder(struct arena *arena, const char *name)
{
    if (name[0] && name[0] != '.' && !strchr(name, '/')) {
        const char *builtin =
            arena_format(arena, "%s/%s", exercise_find_data(arena, "exercises"), name);
        if (access(builtin, F_OK) == 0)
            return builtin;
        if (access(name, F_OK) != 0)
            fatal("there is no exercise '%s'; did you mean %s? See gpuflight judge --list", name,
                  spelling_nearest(name, builtin_names(arena)));
    }
    AUTO_FREE char *folder = realpath(name, NULL);
    if (!folder)
        fatal("cannot open the exercise '%s': %s; give its folder, or a name from --list", name,
              strerror(errno));
    return arena_strdup(arena, folder);
}

static json_t *parse_spec(const char *path)
{
    size_t size;
    AUTO_FREE char *text = read_regular_file(path, SIZE_MAX, &size);
    if (!text)
        fatal("cannot read %s: %s; an exercise is a folder with this file, and comes before the "
              "solution",
              path, strerror(errno));
    if (size > SPEC_MAX_BYTES)
        fatal("%s is larger than %d bytes; keep data in the harness", path, SPEC_MAX_BYTES);
    size_t mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t error;
    json_t *spec = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &error);
    if (!spec)
        fatal("%s: line %d, column %d: %s; it must be JSON in UTF-8", path, error.line,
              error.column, error.text);
    return spec;
}

enum values {
    ANY_VALUES,
    NUMBERS,
    WHOLE_NUMBERS
};

/* With no `known` keys, it may have any. */
static void check_object(const char *path, const char *what, json_t *object,
                         const char *const *known, enum values values)
{
    if (json_object_size(object) == 0)
        fatal("%s: %s must be an object with at least one number", path, what);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        const char *nearest = known ? spelling_nearest(key, known) : key;
        if (strcmp(nearest, key) != 0)
            fatal("%s: unknown key \"%s\" in %s; did you mean \"%s\"?", path, key, what, nearest);
        bool fits = values == WHOLE_NUMBERS ? json_is_integer(value) : json_is_number(value);
        if (values != ANY_VALUES && (!fits || json_number_value(value) < 0))
            fatal("%s: \"%s\" in %s must be a %snumber, 0 or more", path, key, what,
                  values == WHOLE_NUMBERS ? "whole " : "");
    }
}

static void check_spec(const char *path, json_t *spec)
{
    static const char *const keys[] = {"version", "title",  "statement", "starter",   "reference",
                                       "harness", "shapes", "budget",    "tolerance", NULL};
    static const char *const limits[] = {"launches", "kernels",     "copies", "memsets",
                                         "syncs",    "min_kernels", NULL};
    static const char *const tolerances[] = {"absolute", "relative", NULL};
    if (json_integer_value(json_object_get(spec, "version")) != SPEC_VERSION)
        fatal("%s: \"version\" must be %d for this gpuflight", path, SPEC_VERSION);
    check_object(path, "the exercise", spec, keys, ANY_VALUES);
    check_object(path, "\"budget\"", json_object_get(spec, "budget"), limits, WHOLE_NUMBERS);
    check_object(path, "\"tolerance\"", json_object_get(spec, "tolerance"), tolerances, NUMBERS);
    json_t *shapes = json_object_get(spec, "shapes");
    if (json_array_size(shapes) == 0)
        fatal("%s: \"shapes\" must be a list such as [{\"n\": 1000}]", path);
    for (size_t i = 0; i < json_array_size(shapes); i++)
        check_object(path, "each shape", json_array_get(shapes, i), NULL, WHOLE_NUMBERS);
}

/* Without a `fallback` the key is required. */
static const char *spec_text(const char *folder, json_t *spec, const char *key,
                             const char *fallback)
{
    json_t *value = json_object_get(spec, key);
    const char *text = value ? json_string_value(value) : fallback;
    if (!text)
        fatal("%s/exercise.json: \"%s\" must be given, as text in quotes", folder, key);
    return text;
}

static char *spec_file(struct arena *arena, const char *folder, json_t *spec, const char *key,
                       const char *fallback)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, spec_text(folder, spec, key, fallback));
    AUTO_CLOSE int fd = open_regular_file(path);
    if (fd < 0)
        fatal("the exercise's %s, %s, is no readable file; add it, or correct \"%s\" in "
              "exercise.json",
              key, path, key);
    return arena_strdup(arena, path);
}

struct exercise exercise_load(struct arena *arena, const char *name)
{
    const char *folder = find_folder(arena, name);
    const char *path = arena_format(arena, "%s/exercise.json", folder);
    json_t *spec = parse_spec(path);
    check_spec(path, spec);
    struct exercise exercise = {spec, .title = spec_text(folder, spec, "title", NULL)};
    exercise.statement = spec_file(arena, folder, spec, "statement", "statement.md");
    exercise.starter = spec_file(arena, folder, spec, "starter", NULL);
    exercise.reference = spec_file(arena, folder, spec, "reference", NULL);
    exercise.harness = spec_file(arena, folder, spec, "harness", "harness.py");
    if (fnmatch("*.@(py|cu)", exercise.reference, FNM_EXTMATCH) != 0)
        fatal("%s: the reference sets the language; its name must end in .py or .cu", path);
    return exercise;
}

void exercise_list(struct arena *arena, FILE *out)
{
    for (const char **name = builtin_names(arena); *name; name++) {
        struct exercise exercise = exercise_load(arena, *name);
        escape_terminal(out, arena_format(arena, "%-15s %s", *name, exercise.title));
        fputc('\n', out);
        json_decref(exercise.spec);
    }
}
