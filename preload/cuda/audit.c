#include "cuda/audit.h"

#include "core/session.h"
#include "core/shim.h"
#include "cuda/driver.h"
#include "cuda/resolver.h"
#include "loader/modules.h"
#include "loader/walk.h"
#include "protocol/executable.h"

#include <unistd.h>

static THREAD_LOCAL struct {
    size_t modules_before; /* 0 when no load is due to be looked into */
    pid_t pid;
} deep_load;

void audit_expect_deep_load(void)
{
    struct session_header *header = session_get();
    if (!header)
        return;
    header->unchecked++;
    deep_load.modules_before = modules_census().loaded;
    deep_load.pid = getpid();
}

static bool is_skipped(size_t *to_skip)
{
    bool skipped = *to_skip > 0;
    *to_skip -= skipped;
    return skipped;
}

/* Imports and the names handed to dlsym both stand in the read-only segments. */
static int check_deep_module(struct dl_phdr_info *info, size_t size, void *to_skip)
{
    (void)size;
    if (is_skipped(to_skip) || module_is_named(info->dlpi_name, DRIVER_FILE_PREFIX))
        return 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
            executable_mentions_cuda((const void *)(info->dlpi_addr + segment->p_vaddr),
                                     segment->p_filesz))
            session_note(NOTE_DEEP_BOUND_LIBRARY, info->dlpi_name);
    }
    return 0;
}

void audit_deep_loads(void)
{
    size_t to_skip = deep_load.modules_before;
    if (LIKELY(!to_skip))
        return;
    deep_load.modules_before = 0;
    walk_modules(check_deep_module, &to_skip);
    if (deep_load.pid == getpid())
        session_get()->unchecked--;
}

/* The values of a dynamic section, by tag. */
struct dynamic {
    uintptr_t values[DT_NUM];
    size_t relative_count; /* relocations at the start of DT_RELA that name no symbol */
    uintptr_t base;
};

static void read_dynamic(const struct dl_phdr_info *info, struct dynamic *dynamic)
{
    const ElfW(Dyn) *entry = NULL;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = (const ElfW(Dyn) *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    }
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
            dynamic->values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_RELACOUNT)
            dynamic->relative_count = entry->d_un.d_val;
    }
}

/* The loader makes addresses absolute only where the section is writable. */
static const void *address_of(const struct dynamic *dynamic, int tag)
{
    uintptr_t address = dynamic->values[tag];
    return (const void *)(address && address < dynamic->base ? address + dynamic->base : address);
}

static void check_relocations(const struct dynamic *dynamic, int tag, int size_tag, size_t first)
{
    const ElfW(Rela) *relocations = address_of(dynamic, tag);
    const ElfW(Sym) *symbols = address_of(dynamic, DT_SYMTAB);
    const char *names = address_of(dynamic, DT_STRTAB);
    if (!relocations || !symbols || !names)
        return;
    for (size_t i = first; i < dynamic->values[size_tag] / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        const char *name = names + symbol->st_name;
        if (symbol->st_shndx == SHN_UNDEF && resolver_is_driver_name(name) &&
            resolver_is_unknown_work(name))
            session_note(NOTE_UNKNOWN_FUNCTION, name);
    }
}

static int check_imports(struct dl_phdr_info *info, size_t size, void *to_skip)
{
    (void)size;
    if (is_skipped(to_skip))
        return 0;
    struct dynamic dynamic = {.base = info->dlpi_addr};
    read_dynamic(info, &dynamic);
    check_relocations(&dynamic, DT_JMPREL, DT_PLTRELSZ, 0);
    check_relocations(&dynamic, DT_RELA, DT_RELASZ, dynamic.relative_count);
    return 0;
}

void audit_modules(void)
{
    static _Atomic uint64_t loads_checked;
    audit_deep_loads();
    if (!driver_was_seen() || !session_get())
        return;
    /* New modules come last in the list. */
    struct module_census census = modules_census();
    uint64_t new_modules = census.loads - loads_checked;
    size_t to_skip = new_modules < census.loaded ? census.loaded - new_modules : 0;
    if (new_modules)
        walk_modules(check_imports, &to_skip);
    loads_checked = census.loads;
}
