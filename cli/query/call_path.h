/* The part of a call stack that belongs to a test, and how a reply gives it. */
#ifndef GPUFLIGHT_CALL_PATH_H
#define GPUFLIGHT_CALL_PATH_H

#include "model/work.h"
#include "json/writer.h"

/* The frames of a stack that lie inside the call of the function `below`, or all if there is none.
 * What lies outside it is the test runner's, and differs with the way that it was started. */
struct call_path {
    const struct stack *stack; /* or NULL */
    const char *below;         /* or NULL */
};

/* From the innermost node outwards. */
#define CALL_PATH_EACH(node, path)                                                                 \
    for (const struct stack *(node) = (path).stack; (node) && !call_path_starts_at(&(path), node); \
         (node) = (node)->parent)

bool call_path_starts_at(const struct call_path *path, const struct stack *node);
/* NULL unless the frame is a line of the user's own code. */
const struct site *call_path_users_line(const struct stack *node);

/* Writes "path": the user's lines and `guilty`, which may be NULL, the outermost first. Each has a
 * "place", or a "file", a "line" and perhaps its "source". Other frames are summed up as places. */
void call_path_write(struct call_path path, const struct site *guilty, struct json_writer *reply);

#endif
