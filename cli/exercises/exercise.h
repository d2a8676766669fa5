/* An exercise: a folder of data, built in or a teacher's own. See docs/teaching.md. */
#pragma once

#include "util/arena.h"

#include <jansson.h>
#include <stdio.h>

struct exercise {
    json_t *spec; /* its exercise.json, checked; the caller releases it */
    const char *title;
    char *statement, *starter, *reference, *harness; /* absolute paths of files that exist */
};

/* `name` is that of a built-in exercise, or the path of a folder. Bad input is fatal(). */
struct exercise exercise_load(struct arena *arena, const char *name);

/* A line for each built-in exercise: its name and its title. */
void exercise_list(struct arena *arena, FILE *out);

/* The absolute path of something that is installed for the judge. */
char *exercise_find_data(struct arena *arena, const char *name);
