/* Tells the kernels that the user wrote from those of libraries. */
#include "model/region.h"

#include "model/stack_facts.h"
#include "util/memory.h"

#include <libiberty/safe-ctype.h>

/* Templates and static libraries end up in the user's own executable, and compilers name what they
 * generate, so only the name can tell. A name that anybody could choose counts only with no stack.
 */
static bool has_library_name(const struct work *kernel, bool has_stack)
{
    const char *name = kernel->full_name ? kernel->full_name : kernel->name;
    return frameworks_of_kernel(name, NULL, has_stack ? 0 : ~0U).roles & ROLE_LIBRARY;
}

/* As in `scale[grid](x)` of Triton and Numba, or `scale(grid, block, args)` of CuPy. */
static bool line_names_it(const struct work *kernel)
{
    const char *line = kernel->site ? kernel->site->source : NULL;
    size_t length = strlen(kernel->name);
    for (const char *at = line; at && length && (at = strstr(at, kernel->name)); at++)
        if ((at == line || !ISIDNUM(at[-1])) && !ISIDNUM(at[length]))
            return true;
    return false;
}

static bool launched_by_the_user(const struct stack *stack)
{
    const struct stack *call = stack_users_call(stack);
    if (!call || !call->frame->python)
        return call && !stack_facts_of(stack).library_call;
    const struct stack *launcher = stack_with_role(stack, ROLE_LAUNCHER);
    return launcher && launcher->depth > call->depth;
}

static bool is_in_python(const struct site *site)
{
    const char *suffix = site->file ? strrchr(site->file, '.') : NULL;
    return site->kind == SITE_THREAD || (site->file && (!suffix || !strncmp(suffix, ".py", 3)));
}

bool *kernels_of_the_user(const struct places *places, const struct region *region)
{
    bool *own = must_calloc(region->work_count, sizeof *own);
    AUTO_FREE bool *has_stack = must_calloc(region->work_count, sizeof *has_stack);
    ARRAY_EACH (const struct path, path, region->paths, region->path_count) {
        has_stack[path->work] |= path->stack != 0;
        if (!own[path->work] && region->work[path->work].kind == WORK_KERNEL)
            own[path->work] = launched_by_the_user(stack_numbered(places, path->stack));
    }
    bool libraries = false;
    for (size_t i = 0; i < region->work_count; i++)
        libraries |=
            region->work[i].kind == WORK_KERNEL && has_library_name(&region->work[i], has_stack[i]);
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        /* With no stack, a kernel is known by the company that it keeps. */
        if (!has_stack[i])
            own[i] = !libraries && !(work->site && is_in_python(work->site));
        own[i] = work->kind == WORK_KERNEL && !has_library_name(work, has_stack[i]) &&
                 (own[i] || line_names_it(work));
    }
    return own;
}
