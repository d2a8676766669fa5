#include "loader/imports.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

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

static void visit_table(const struct dynamic *dynamic, int tag, int size_tag, size_t first,
                        import_visitor *visit, void *data)
{
    const ElfW(Rela) *relocations = address_of(dynamic, tag);
    const ElfW(Sym) *symbols = address_of(dynamic, DT_SYMTAB);
    const char *names = address_of(dynamic, DT_STRTAB);
    if (!relocations || !symbols || !names)
        return;
    for (size_t i = first; i < dynamic->values[size_tag] / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_name)
            visit(names + symbol->st_name, (void **)(dynamic->base + relocations[i].r_offset),
                  data);
    }
}

void imports_visit(const struct dl_phdr_info *module, import_visitor *visit, void *data)
{
    struct dynamic dynamic = {.base = module->dlpi_addr};
    read_dynamic(module, &dynamic);
    visit_table(&dynamic, DT_JMPREL, DT_PLTRELSZ, 0, visit, data);
    visit_table(&dynamic, DT_RELA, DT_RELASZ, dynamic.relative_count, visit, data);
}

bool imports_rebind(const struct dl_phdr_info *module, void **slot, void *function)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t address = (uintptr_t)slot, page = address & -page_size;
    bool writable = false, sealed = false;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            writable |= address >= start && address < end;
        /* The loader rounds both ends down when it makes this part read-only. */
        if (segment->p_type == PT_GNU_RELRO)
            sealed |= page >= (start & -page_size) && page < (end & -page_size);
    }
    if (!writable || (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    *slot = function;
    if (sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}
