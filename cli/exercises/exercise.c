#include "exercises/exercise.h"

#include "util/escape.h"
#include "util/install.h"
#include "util/memory.h"
#include "util/spelling.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define SPEC_VERSION 1
#define SPEC_MAX_BYTES 32768

char *exercise_find_data(const char *name)
{
    AUTO_FREE char *in_build = must_format("data/%s", name);
    AUTO_FREE char *installed = must_format("%s/%s", DATADIR_FROM_BINDIR, name);
    char *path = install_find_library(installed);
    if (!path)
        path = install_find_library(in_build);
    if (!path)
        fatal("%s is missing, relative to this executable; install gpuflight again", installed);
    return path;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Sorted, and ending with NULL. */
static char **builtin_names(void)
{
    AUTO_FREE char *folder = exercise_find_data("exercises");
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        fatal("cannot read %s: %s; install gpuflight again", folder, strerror(errno));
    char **names = must_calloc((size_t)count + 1, sizeof *names), **next = names;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *spec = must_format("%s/%s/exercise.json", folder, entries[i]->d_name);
        if (access(spec, F_OK) == 0)
            *next++ = must_strdup(entries[i]->d_name);
        free(entries[i]);
    }
    if (!names[0])
        fatal("%s holds no exercise; install gpuflight again", folder);
    return names;
}

/* A built-in name wins over a folder of that name, which a student may well have made. */
static char *find_folder(const char *name)
{
    if (name[0] && name[0] != '.' && !strchr(name, '/')) {
        AUTO_FREE char *builtins = exercise_find_data("exercises");
        char *builtin = must_format("%s/%s", builtins, name);
        if (access(builtin, F_OK) == 0)
            return builtin;
        free(builtin);
        if (access(name, F_OK) != 0)
            fatal("there is no exercise '%s'; did you mean %s? See gpuflight judge --list", name,
                  spelling_nearest(name, (const char *const *)builtin_names()));
    }
    char *folder = realpath(name, NULL);
    if (!folder)
        fatal("cannot open the exercise '%s': %s; give its folder, or a name from --list", name,
              strerror(errno));
    return folder;
}

static json_t *parse_spec(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        fatal("cannot read %s: %s; an exercise is a folder with this file, and comes before the "
              "solution",
              path, strerror(errno));
    AUTO_FREE char *text = must_calloc(SPEC_MAX_BYTES + 1, 1);
    size_t size = fread(text, 1, SPEC_MAX_BYTES + 1, file);
    fclose(file);
    if (size > SPEC_MAX_BYTES)
        fatal("%s is larger than %d bytes; keep data in the harness", path, SPEC_MAX_BYTES);
    size_t mark = memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *spec = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &error);
    if (!spec)
        fatal("%s: line %d, column %d: %s; it must be JSON in UTF-8", path, error.line,
              error.column, error.text);
    return spec;
}

static void check_keys(const char *path, const char *what, json_t *object, const char *const *known)
{
    if (!json_is_object(object))
        fatal("%s: %s must be an object in braces", path, what);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        const char *nearest = spelling_nearest(key, known);
        if (strcmp(nearest, key) != 0)
            fatal("%s: unknown key \"%s\" in %s; did you mean \"%s\"?", path, key, what, nearest);
    }
}

static void check_numbers(const char *path, const char *what, json_t *object, bool whole)
{
    if (json_object_size(object) == 0)
        fatal("%s: %s must be an object with at least one number", path, what);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (!(whole ? json_is_integer(value) : json_is_number(value)) ||
            json_number_value(value) < 0)
            fatal("%s: \"%s\" in %s must be a %snumber, 0 or more", path, key, what,
                  whole ? "whole " : "");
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
    check_keys(path, "the exercise", spec, keys);
    check_keys(path, "\"budget\"", json_object_get(spec, "budget"), limits);
    check_numbers(path, "\"budget\"", json_object_get(spec, "budget"), true);
    check_keys(path, "\"tolerance\"", json_object_get(spec, "tolerance"), tolerances);
    check_numbers(path, "\"tolerance\"", json_object_get(spec, "tolerance"), false);
    json_t *shapes = json_object_get(spec, "shapes");
    if (json_array_size(shapes) == 0)
        fatal("%s: \"shapes\" must be a list such as [{\"n\": 1000}]", path);
    for (size_t i = 0; i < json_array_size(shapes); i++)
        check_numbers(path, "each shape", json_array_get(shapes, i), true);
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

static char *spec_file(const char *folder, json_t *spec, const char *key, const char *fallback)
{
    AUTO_FREE char *path = must_format("%s/%s", folder, spec_text(folder, spec, key, fallback));
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || access(path, R_OK) != 0)
        fatal("the exercise's %s, %s, is no readable file; add it, or correct \"%s\" in "
              "exercise.json",
              key, path, key);
    return must_strdup(path);
}

struct exercise exercise_load(const char *name)
{
    AUTO_FREE char *folder = find_folder(name);
    AUTO_FREE char *path = must_format("%s/exercise.json", folder);
    json_t *spec = parse_spec(path);
    check_spec(path, spec);
    struct exercise exercise = {.spec = spec, .shapes = json_object_get(spec, "shapes")};
    exercise.title = spec_text(folder, spec, "title", NULL);
    exercise.statement = spec_file(folder, spec, "statement", "statement.md");
    exercise.starter = spec_file(folder, spec, "starter", NULL);
    exercise.reference = spec_file(folder, spec, "reference", NULL);
    exercise.harness = spec_file(folder, spec, "harness", "harness.py");
    const char *language = strrchr(exercise.reference, '.');
    if (!language || (strcmp(language, ".py") != 0 && strcmp(language, ".cu") != 0))
        fatal("%s: the reference sets the language; its name must end in .py or .cu", path);
    return exercise;
}

void exercise_free(struct exercise *exercise)
{
    json_decref(exercise->spec);
    free(exercise->statement);
    free(exercise->starter);
    free(exercise->reference);
    free(exercise->harness);
}

void exercise_list(FILE *out)
{
    AUTO_FREE char **names = builtin_names();
    for (char **name = names; *name; name++) {
        struct exercise exercise = exercise_load(*name);
        AUTO_FREE char *line = must_format("%-15s %s", *name, exercise.title);
        escape_terminal(out, line);
        fputc('\n', out);
        exercise_free(&exercise);
        free(*name);
    }
}
