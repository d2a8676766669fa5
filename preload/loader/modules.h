/* The modules that are loaded: the program and its libraries, in load order. */
#ifndef GPUFLIGHT_MODULES_H
#define GPUFLIGHT_MODULES_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module {
    size_t index;
    uintptr_t base;
    const char *path; /* the loader's, and empty for the program */
    const ElfW(Phdr) * segments;
    ElfW(Half) segment_count;
};

struct module_census {
    size_t loaded;
    uint64_t loads, unloads; /* ever */
};

struct module_census modules_census(void);
/* Visits, under the loader's lock, at least the modules that came after the census had this number
 * of loads. Returns the number now. */
uint64_t modules_visit_since(uint64_t loads, void (*visit)(const struct dl_phdr_info *module));
bool modules_at_index(size_t index, struct module *module);
bool modules_at_address(const void *address, struct module *module);
bool modules_shim_holds(const void *address);
/* As the loader was given it, or NULL. Only the first call takes the loader's lock. */
const char *modules_shim_path(void);

/* The first definition of a name in a module from `first_index` on, the shim aside. Unlike
 * RTLD_NEXT, it sees libraries that were opened RTLD_LOCAL. */
void *modules_find_definition(size_t first_index, const char *name, const char *version);

/* What the module that holds `caller` finds among the libraries that it needs. */
void *modules_lookup_for(const void *caller, const char *name);

bool module_holds(const struct dl_phdr_info *info, uintptr_t address);

/* The path without its folder. */
const char *module_file_name(const char *path);
/* Whether the file name, without its folder, starts so. */
bool module_is_named(const char *path, const char *prefix);

#endif
