#include "symbols/origin.h"

static bool holds_any(const char *file, const char *const *parts)
{
    while (*parts && !strstr(file, *parts))
        parts++;
    return *parts != NULL;
}

enum origin origin_of_python(const char *file)
{
    static const char *const generated[] = {"/torchinductor_", "<eval_with_key>", NULL};
    static const char *const installed[] = {"/site-packages/", "/dist-packages/", "/lib/python3.",
                                            "/lib64/python3.", "<frozen ",        NULL};
    if (holds_any(file, generated))
        return ORIGIN_GENERATED;
    if (holds_any(file, installed))
        return ORIGIN_LIBRARY;
    return file[0] == '<' ? ORIGIN_TYPED : ORIGIN_USER;
}
