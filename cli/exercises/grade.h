/* The grade: what the harness wrote in its journal, held against how its run ended. */
#pragma once

#include "model/report.h"
#include "render/terminal.h"

#include <jansson.h>

struct grade {
    const char *exercise, *solution; /* as the user named them; NULL until they are known */
    struct report *report;           /* for its memory, its verdict and its reasons */
    json_t *shapes; /* as --json has them: all of the exercise's, also those not reached */
};

/* `run` is the harness's run, and `scratch` the folder that it wrote to. */
void grade_decide(struct grade *grade, const struct report *run, const char *scratch,
                  double timeout_seconds);

/* Replaces the verdict and the reasons: the solution was not graded. */
void grade_give_up(struct grade *grade, enum verdict verdict, const char *code,
                   const char *message);

void grade_write_text(const struct grade *grade, struct terminal terminal);
/* The verdict and the reasons are those of `report`: the grade's own, or one that holds an error.
 */
void grade_write_json(const struct grade *grade, const struct report *report, FILE *out);

/* "" where the object has no such text. */
static inline const char *grade_text_of(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
