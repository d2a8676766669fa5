/* Names the functions of a native stack, and picks the user's own line out of it. */
#include "resolve/names.h"
#include "resolve/origin.h"
#include "resolve/resolver.h"
#include "util/text.h"

static const char *readable_name(struct resolver *resolver, const char *symbol)
{
    index_key_text(&resolver->functions, symbol);
    const char **name = index_value(&resolver->functions, sizeof *name);
    if (*name || !symbol)
        return *name;
    AUTO_FREE char *full_name = names_demangle(symbol);
    /* An inlined function may have no symbol, only a name such as "scale<float>". */
    if (strcmp(full_name, symbol) == 0 && !starts_with(symbol, "operator"))
        full_name[strcspn(full_name, "<")] = '\0';
    AUTO_FREE char *function = names_function(full_name);
    return *name = report_strdup(resolver->report, function);
}

static const char *unqualified(const char *function)
{
    const char *colon = strrchr(function, ':');
    return colon ? colon + 1 : function;
}

/* nvcc turns <<<>>> into a call of a host function that has the kernel's name. An inlined function
 * may be known without its namespace, which is why that is compared only where both have one. */
static bool is_host_stub(const struct source_frame *source, const char *kernel)
{
    if (!kernel || !source->function)
        return false;
    AUTO_FREE char *name = names_function(kernel);
    return strcmp(source->function, name) == 0 ||
           (!source->function_start && strcmp(source->function, unqualified(name)) == 0) ||
           (strstr(name, "anonymous") &&
            strcmp(unqualified(source->function), unqualified(name)) == 0);
}

static bool is_users(const struct source_frame *source)
{
    enum origin origin;
    if (!source->file)
        return !frameworks_roles(OF_NATIVE_FUNCTION, source->function);
    return origin_is_overridden(source->file, &origin)
               ? origin != ORIGIN_LIBRARY
               : !frameworks_roles(OF_NATIVE_FILE, source->file);
}

static void add_source(struct native_function *function, const struct source_frame *source)
{
    function->name = source->function;
    if (source->file && source->line) {
        function->site =
            (struct site){SITE_SOURCE, source->file, source->line, .function = source->function};
    } else if (source->function && source->function_start) {
        function->site.function = source->function;
        function->site.offset -= source->function_start;
    }
    bool users = is_users(source);
    function->origin = users ? ORIGIN_USER : ORIGIN_LIBRARY;
    if (function->module->kind == MODULE_GENERATED)
        function->origin = ORIGIN_GENERATED;
    function->can_stand_for_stack = users && (!source->file || source->line);
}

struct native_function *call_site_functions(struct resolver *resolver,
                                            const struct native_frame *frames, size_t frame_count,
                                            const char *kernel, size_t *count)
{
    struct native_function *functions = NULL;
    /* All up to the outermost entry into CUDA are CUDA's, and so is a host stub that comes next. */
    size_t cudas = 0;
    bool follows_entry = true;
    *count = 0;
    ARRAY_EACH (const struct native_frame, frame, frames, frame_count) {
        const struct code_module *module = frame->module;
        const struct site address = {SITE_ADDRESS, .module = module->path,
                                     .offset = frame->return_address};
        const struct native_function unknown = {address, ORIGIN_LIBRARY, .module = module};
        /* Libraries are not opened at all: some are gigabytes. */
        if (module->kind >= MODULE_LIBRARY) {
            *APPEND(functions, *count) = unknown;
            follows_entry |= module->kind == MODULE_CUDA;
            cudas = module->kind == MODULE_CUDA ? *count : cudas;
            continue;
        }
        /* A return address can belong to the next line, or the next function. */
        size_t source_count;
        AUTO_FREE struct source_frame *sources = lookups_address(
            resolver->lookups, module->path, frame->return_address - 1, &source_count);
        ARRAY_EACH (struct source_frame, source, sources, source_count) {
            source->function = readable_name(resolver, source->function);
            *APPEND(functions, *count) = unknown;
            add_source(&functions[*count - 1], source);
            bool is_entry = frameworks_roles(OF_NATIVE_FUNCTION, source->function) & ROLE_ENTRY;
            cudas = is_entry || (follows_entry && is_host_stub(source, kernel)) ? *count : cudas;
            follows_entry = is_entry;
        }
    }
    ARRAY_EACH (struct native_function, function, functions, cudas) {
        function->origin = ORIGIN_LIBRARY;
        function->can_stand_for_stack = false;
    }
    return functions;
}

const struct site *call_site_choose(const struct native_function *functions, size_t count)
{
    /* A line further out says more than an address further in, but not in another module. */
    const struct native_function *chosen = NULL;
    ARRAY_EACH (const struct native_function, function, functions, count) {
        if (chosen && function->module->kind < MODULE_LIBRARY &&
            strcmp(function->module->path, chosen->module->path) != 0)
            break;
        if (function->can_stand_for_stack && function->site.file)
            return &function->site;
        if (function->can_stand_for_stack && !chosen)
            chosen = function;
    }
    return chosen ? &chosen->site : NULL;
}
