/* Through libdw and libelf rather than libdwfl, which may go to the network for debug files. */
#include "resolve/debug_info.h"

#include "util/files.h"
#include "util/memory.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <inttypes.h>

enum {
    MAX_INLINE_DEPTH = 64,
    MAX_DIE_DEPTH = 256
};

struct symbol {
    uint64_t start, size;
    const char *name;
};

struct debug_info {
    Elf *elf, *separate;
    Dwarf *dwarf;
    struct symbol *symbols; /* by start */
    size_t symbol_count;
};

static Elf *open_elf(const char *path)
{
    AUTO_CLOSE int fd = open_regular_file(path);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* From here on libelf needs no descriptor. */
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        return NULL;
    }
    return elf;
}

static Elf *open_by_build_id(Elf *elf)
{
    const unsigned char *id;
    char hex[129] = "";
    ssize_t size = dwelf_elf_gnu_build_id(elf, (const void **)&id);
    if (size < 2 || (size_t)size > sizeof hex / 2)
        return NULL;
    for (ssize_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", id[i]);
    AUTO_FREE char *path = must_format("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
    return open_elf(path);
}

static Elf *open_separate(Elf *elf, const char *path)
{
    static const char *const folders[] = {"", ".debug/"};
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    Elf *separate = open_by_build_id(elf);
    for (size_t i = 0; name && !separate && i < COUNT_OF(folders); i++) {
        AUTO_FREE char *beside =
            must_format("%.*s%s%s", (int)(file_name(path) - path), path, folders[i], name);
        separate = open_elf(beside);
    }
    return separate;
}

static void add_symbols(struct debug_info *info, Elf *elf, GElf_Word table_type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != table_type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && symbol.st_size && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
                *APPEND(info->symbols, info->symbol_count) =
                    (struct symbol){symbol.st_value, symbol.st_size, name};
        }
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void open_module(struct debug_info *info, const char *path)
{
    elf_version(EV_CURRENT);
    if (!(info->elf = open_elf(path)))
        return;
    info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
    if (!info->dwarf && (info->separate = open_separate(info->elf, path)))
        info->dwarf = dwarf_begin_elf(info->separate, DWARF_C_READ, NULL);

    add_symbols(info, info->separate ? info->separate : info->elf, SHT_SYMTAB);
    if (!info->symbol_count)
        add_symbols(info, info->elf, SHT_DYNSYM);
    if (info->symbol_count)
        qsort(info->symbols, info->symbol_count, sizeof *info->symbols, compare_starts);
}

void debug_info_release(struct index *modules)
{
    struct debug_info *all = modules->values;
    ARRAY_EACH (struct debug_info, info, all, modules->count) {
        dwarf_end(info->dwarf);
        elf_end(info->separate);
        elf_end(info->elf);
        free(info->symbols);
    }
    index_clear(modules);
}

static int compare_address(const void *address, const void *element)
{
    uint64_t wanted = *(const uint64_t *)address;
    const struct symbol *symbol = element;
    return wanted < symbol->start ? -1 : wanted - symbol->start >= symbol->size;
}

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(dwarf, address, unit))
        return true;
    /* Clang writes no table of address ranges. */
    size_t header_size;
    for (Dwarf_Off at = 0, next; !dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL);
         at = next) {
        if (dwarf_offdie(dwarf, at + header_size, unit) && dwarf_haspc(unit, address) > 0)
            return true;
    }
    return false;
}

struct function_chain {
    Dwarf_Die functions[MAX_INLINE_DEPTH]; /* outermost first */
    size_t count;
};

/* dwarf_getscopes misses the code of a lambda, whose entry lies in a function that does not hold
 * its addresses. So this looks into every entry. NOLINTNEXTLINE(misc-no-recursion): depth is
 * bounded */
static bool find_functions(Dwarf_Die *parent, uint64_t address, struct function_chain *chain,
                           int depth)
{
    Dwarf_Die die;
    if (depth > MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool holds = (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                     dwarf_haspc(&die, address) > 0;
        if (holds && chain->count < MAX_INLINE_DEPTH)
            chain->functions[chain->count++] = die;
        if (find_functions(&die, address, chain, depth + 1) || holds)
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

/* Writes the file and the line: of the call of `inlined`, or else of the address. libdw takes a
 * NULL entry for one that has nothing. */
static void put_place(FILE *answer, Dwarf_Die *unit, uint64_t address, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number, call_line;
    Dwarf_Files *files;
    Dwarf_Line *row = unit && !inlined ? dwarf_getsrc_die(unit, address) : NULL;
    const char *file = NULL;
    int line = 0;
    if (row && dwarf_lineno(row, &line) == 0 && line > 0) {
        file = dwarf_linesrc(row, NULL, NULL);
    } else if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
               dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &call_line) == 0 &&
               dwarf_getsrcfiles(unit, &files, NULL) == 0) {
        file = dwarf_filesrc(files, number, NULL, NULL);
        line = (int)call_line;
    }
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    AUTO_FREE char *path = file && *file != '/' && folder ? must_format("%s/%s", folder, file)
                                                          : must_strdup(file ? file : "");
    AUTO_FREE char *real = *path == '/' ? realpath(path, NULL) : NULL;
    fprintf(answer, "%s%c%d%c", real ? real : path, 0, line, 0);
}

void debug_info_write(struct index *modules, const char *path, uint64_t address, FILE *answer)
{
    index_key_text(modules, path);
    struct debug_info *info = index_value(modules, sizeof *info);
    if (modules->was_new)
        open_module(info, path);
    Dwarf_Die found, *unit = info->dwarf && find_unit(info->dwarf, address, &found) ? &found : NULL;
    struct function_chain chain = {.count = 0};
    find_functions(unit, address, &chain, 0);
    const struct symbol *symbol = NULL;
    if (info->symbol_count)
        symbol =
            bsearch(&address, info->symbols, info->symbol_count, sizeof *symbol, compare_address);

    for (size_t i = chain.count ? chain.count : 1; i-- > 0;) {
        bool by_symbol = symbol && i == 0;
        const char *name =
            by_symbol ? symbol->name : name_of(chain.count ? &chain.functions[i] : NULL);
        fprintf(answer, "%s%c", name ? name : "", 0);
        put_place(answer, unit, address, i + 1 < chain.count ? &chain.functions[i + 1] : NULL);
        fprintf(answer, "%" PRId64 "%c", by_symbol ? (int64_t)symbol->start : 0, 0);
    }
}
