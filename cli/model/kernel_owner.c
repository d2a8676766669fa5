#include "model/kernel_owner.h"

#include "model/stack_facts.h"
#include "util/array.h"
#include "util/memory.h"

#include <libiberty/safe-ctype.h>

/* Templates and static libraries end up in the user's own executable, and compilers name what they
 * generate, so only the name can tell. */
static bool has_library_name(const struct work *kernel)
{
    static const char *const parts[] = {
        "at::",    "c10::",    "cub::",       "thrust::",    "cutlass",     "cublas",
        "cudnn",   "nccl",     "_xmma_",      "nvjet_",      "cupy_",       "cupyx_",
        "_fusion", "wrapped_", "triton_poi_", "triton_red_", "triton_per_", "triton_tem_"};
    const char *name = kernel->full_name ? kernel->full_name : kernel->name;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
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
    bool by_triton = false;
    for (; stack != call; stack = stack->parent)
        by_triton = frame_is_in(stack->frame, "/triton/");
    return by_triton;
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
        libraries |= region->work[i].kind == WORK_KERNEL && has_library_name(&region->work[i]);
    for (size_t i = 0; i < region->work_count; i++) {
        const struct work *work = &region->work[i];
        /* With no stack, a kernel is known by the company that it keeps. */
        if (!has_stack[i])
            own[i] = !libraries && !(work->site && is_in_python(work->site));
        own[i] =
            work->kind == WORK_KERNEL && !has_library_name(work) && (own[i] || line_names_it(work));
    }
    return own;
}
