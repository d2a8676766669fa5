#include "markers/nvtx_tool.h"

#include "core/session.h"
#include "loader/loader.h"
#include "loader/modules.h"
#include "protocol/environment.h"
#include "shim.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Newer NVTX takes this path as a request for no tool, and opens nothing. */
#define NO_TOOL "./."

static char *(*_Atomic real_getenv)(const char *);
static THREAD_LOCAL const char *path_just_read;
static atomic_bool has_other_tool;

__attribute__((constructor)) static void find_real_getenv(void)
{
    KEEP_ERRNO;
    real_getenv = NEXT(getenv);
}

/* Allocators and sanitizers read variables while they start, when neither the loader nor the string
 * functions can be called yet. */
static const char *skip_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++) {
        if (*text != *prefix)
            return NULL;
    }
    return text;
}

static char *early_getenv(const char *name)
{
    for (char **variable = environ; variable && *variable; variable++) {
        const char *rest = skip_prefix(*variable, name);
        if (rest && *rest == '=')
            return (char *)rest + 1;
    }
    return NULL;
}

/* A value that the program set stays its own: the shim steps in when NVTX opens it. */
EXPORT char *getenv(const char *name)
{
    char *value = real_getenv ? real_getenv(name) : early_getenv(name);
    const char *rest = skip_prefix(name, NVTX_VARIABLE);
    if (LIKELY(!rest || *rest) || !session_address())
        return value;
    if (!value || strcmp(value, NO_TOOL) == 0)
        return (char *)modules_shim_path();
    path_just_read = value;
    return value;
}

const char *nvtx_file_to_open(const char *file)
{
    bool is_tool = file && file == path_just_read;
    path_just_read = NULL;
    return is_tool ? modules_shim_path() : file;
}

void *nvtx_other_tool_entry(const char *name)
{
    const char *path = environment_get(environ, NVTX_VARIABLE);
    const char *shim = modules_shim_path();
    if (path && shim && strcmp(path, shim) == 0)
        path = environment_get(environ, OTHER_NVTX_TOOL_VARIABLE);
    void *tool = path && *path ? loader_open(path, RTLD_LAZY) : NULL;
    /* A copy of the shim would forward to itself without end. */
    if (!tool || loader_lookup(tool, "gpuflight_query", NULL))
        return NULL;
    has_other_tool = true;
    return loader_lookup(tool, name, NULL);
}

bool nvtx_has_other_tool(void)
{
    return has_other_tool;
}

void nvtx_check_preloaded(void)
{
    void *program = loader_open(NULL, RTLD_LAZY);
    if (program && !loader_lookup(program, "gpuflight_query", NULL))
        session_note(NOTE_NOT_PRELOADED, program_invocation_short_name);
}
