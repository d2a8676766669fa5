/* The hooks on the dynamic loader. trampolines.S calls the three routers. */
#include "core/session.h"
#include "cuda/audit.h"
#include "cuda/deep_binding.h"
#include "cuda/driver.h"
#include "cuda/resolver.h"
#include "loader/loader.h"
#include "loader/modules.h"
#include "markers/nvtx_tool.h"
#include "shim.h"

void *loader_route_dlsym(void *arguments[3], void *caller);
void *loader_route_dlopen(void *arguments[3], void *caller);
void *loader_route_dlmopen(void *arguments[3], void *caller);

static void *jump_to(void *function)
{
    loader_drop_error();
    return function;
}

static void *return_first_argument(void *answer)
{
    return answer;
}

/* For any name but the driver's, this calls no libc function: AddressSanitizer looks up the real
 * string functions through it. */
void *loader_route_dlsym(void *arguments[3], void *caller)
{
    const char *name = arguments[1];
    deep_binding_load_is_over();
    if (name && resolver_is_driver_name(name)) {
        KEEP_ERRNO;
        void *answer;
        if (resolver_answer_dlsym(arguments[0], name, caller, &answer)) {
            arguments[0] = answer;
            return jump_to((void *)return_first_argument);
        }
    }
    return jump_to((void *)loader_program_dlsym());
}

static void before_load(const char *file, int flags)
{
    KEEP_ERRNO;
    deep_binding_load_is_over();
    if (file && (flags & (RTLD_DEEPBIND | RTLD_NOLOAD)) == RTLD_DEEPBIND)
        deep_binding_expect(file);
}

void *loader_route_dlopen(void *arguments[3], void *caller)
{
    (void)caller;
    arguments[0] = (void *)nvtx_file_to_open(arguments[0]);
    before_load(arguments[0], (int)(intptr_t)arguments[1]);
    return jump_to((void *)NEXT(dlopen));
}

void *loader_route_dlmopen(void *arguments[3], void *caller)
{
    (void)caller;
    const char *file = arguments[1];
    if ((Lmid_t)arguments[0] == LM_ID_BASE)
        before_load(file, (int)(intptr_t)arguments[2]);
    else if (file)
        session_note(NOTE_OTHER_NAMESPACE, file);
    return jump_to((void *)NEXT(dlmopen));
}

/* The start-up code of each library calls this profiling hook, where there is one. That is the one
 * moment between the loader's binding a library and its constructors. */
EXPORT void before_constructors(void) __asm__("__gmon_start__");

void before_constructors(void)
{
    deep_binding_rebind();
}

EXPORT int dlclose(void *handle)
{
    uint64_t unloads;
    {
        KEEP_ERRNO;
        audit_modules();
        unloads = modules_census().unloads;
    }
    int result = NEXT(dlclose)(handle);
    loader_drop_error();
    if (modules_census().unloads != unloads) {
        KEEP_ERRNO;
        loader_unloads++;
        driver_forget_unloaded();
    }
    return result;
}
