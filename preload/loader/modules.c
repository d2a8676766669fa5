#include "loader/modules.h"

#include "loader/loader.h"
#include "loader/walk.h"

#include <string.h>

struct search {
    size_t index;  /* of the module that is looked at */
    size_t wanted; /* an index, or SIZE_MAX to search by address */
    uintptr_t address;
    struct module *found;
};

static int count_module(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct module_census *census = data;
    *census = (struct module_census){census->loaded + 1, info->dlpi_adds, info->dlpi_subs};
    return 0;
}

struct module_census modules_census(void)
{
    struct module_census census = {0};
    walk_modules(count_module, &census);
    return census;
}

bool module_holds(const struct dl_phdr_info *info, uintptr_t address)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

struct visit_since {
    size_t to_skip;
    void (*visit)(const struct dl_phdr_info *module);
};

static int visit_if_new(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct visit_since *since = data;
    if (since->to_skip)
        since->to_skip--;
    else
        since->visit(info);
    return 0;
}

uint64_t modules_visit_since(uint64_t loads, void (*visit)(const struct dl_phdr_info *module))
{
    /* New modules come last in the list. */
    struct module_census census = modules_census();
    uint64_t new_modules = census.loads - loads;
    size_t to_skip = new_modules < census.loaded ? census.loaded - new_modules : 0;
    if (new_modules)
        walk_modules(visit_if_new, &(struct visit_since){to_skip, visit});
    return census.loads;
}

static int match_module(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    *search->found = (struct module){search->index++, info->dlpi_addr, info->dlpi_name,
                                     info->dlpi_phdr, info->dlpi_phnum};
    return search->wanted == SIZE_MAX ? module_holds(info, search->address)
                                      : search->found->index == search->wanted;
}

bool modules_at_index(size_t index, struct module *module)
{
    return walk_modules(match_module, &(struct search){.wanted = index, .found = module});
}

bool modules_at_address(const void *address, struct module *module)
{
    struct search search = {.wanted = SIZE_MAX, .address = (uintptr_t)address, .found = module};
    return walk_modules(match_module, &search);
}

bool modules_shim_holds(const void *address)
{
    /* The linker defines both. */
    extern const char shim_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
    extern const char shim_end[] __asm__("__etext") __attribute__((visibility("hidden")));
    return (uintptr_t)address >= (uintptr_t)shim_start && (uintptr_t)address < (uintptr_t)shim_end;
}

void *modules_find_definition(size_t first_index, const char *name, const char *version)
{
    struct module module, owner;
    /* One at a time: opening a library inside dl_iterate_phdr can deadlock. */
    for (size_t index = first_index; modules_at_index(index, &module); index++) {
        void *found = *module.path ? loader_lookup_in(module.path, name, version) : NULL;
        if (found && !modules_shim_holds(found) && modules_at_address(found, &owner) &&
            owner.base == module.base)
            return found;
    }
    return NULL;
}

void *modules_lookup_for(const void *caller, const char *name)
{
    struct module module;
    if (!modules_at_address(caller, &module) || !*module.path)
        return NULL;
    void *found = loader_lookup_in(module.path, name, NULL);
    return modules_shim_holds(found) ? NULL : found;
}

const char *modules_shim_path(void)
{
    static const char *_Atomic path;
    struct module shim;
    if (!path && modules_at_address((const void *)modules_shim_path, &shim))
        path = shim.path;
    return path;
}

const char *module_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool module_is_named(const char *path, const char *prefix)
{
    return strncmp(module_file_name(path), prefix, strlen(prefix)) == 0;
}
