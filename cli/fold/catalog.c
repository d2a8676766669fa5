#include "fold/catalog.h"

#include "symbols/names.h"

#include <fnmatch.h>

enum {
    SMALL_TRANSFER_BYTES = 1 << 20
};

void catalog_release(struct catalog *catalog)
{
    HASH_CLEAR(hh, catalog->names);
    HASH_CLEAR(hh, catalog->kernels);

    HASH_CLEAR(hh, catalog->operations);
    call_site_release_modules(&catalog->modules);
    source_text_release(&catalog->source);
}

static bool is_step_kernel(const char *glob, const struct kernel_name *kernel)
{
    if (!glob)
        return false;
    AUTO_FREE char *function = names_function(kernel->full_name);
    const char *const spellings[] = {kernel->name, function, kernel->full_name, kernel->symbol};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcmp(glob, spellings[i]) == 0 || fnmatch(glob, spellings[i], 0) == 0)
            return true;
    }
    return false;
}

static struct kernel_name *name_of(struct catalog *catalog, const char *symbol)
{
    struct kernel_name *name;
    HASH_FIND_STR(catalog->names, symbol, name);
    if (name)
        return name;
    AUTO_FREE char *full_name = names_demangle(symbol);
    AUTO_FREE char *short_name = names_shorten(full_name);
    name = report_alloc(catalog->report, 1, sizeof *name);
    name->symbol = report_strdup(catalog->report, symbol);
    name->full_name = report_strdup(catalog->report, full_name);
    name->name = report_strdup(catalog->report, short_name);
    name->symbol_hash = symbol_hash(symbol);
    name->starts_step = is_step_kernel(catalog->step_kernel, name);
    HASH_ADD_KEYPTR(hh, catalog->names, name->symbol, strlen(symbol), name);
    return name;
}

const struct kernel *catalog_kernel(struct catalog *catalog, const char *symbol,
                                    struct kernel_shape shape)
{
    if (HASH_COUNT(catalog->kernels) >= MAX_OPERATIONS)
        return NULL;
    struct kernel_key key;
    memset(&key, 0, sizeof key);
    key.name = name_of(catalog, symbol);
    key.shape = shape;
    if (catalog->report->pinned_sms)
        key.shape.sms = catalog->report->pinned_sms;

    struct kernel *kernel;
    HASH_FIND(hh, catalog->kernels, &key, sizeof key, kernel);
    if (!kernel) {
        kernel = report_alloc(catalog->report, 1, sizeof *kernel);
        memcpy(&kernel->is, &key, sizeof key);
        HASH_ADD(hh, catalog->kernels, is, sizeof key, kernel);
    }
    return kernel;
}

const struct site *catalog_site(struct catalog *catalog, const struct site *site)
{
    struct places *places = &catalog->report->places;
    const struct site *known = site_find(places, site);
    if (known || places->site_numbers.count >= MAX_SITES)
        return known;
    struct site quoted = *site;
    if (site->file)
        quoted.source = source_text_line(&catalog->source, site->file, site->line);
    return site_intern(places, &quoted);
}

const struct operation *catalog_operation(struct catalog *catalog, struct operation_key key)
{
    struct operation *operation;
    HASH_FIND(hh, catalog->operations, &key, sizeof key, operation);
    if (operation || HASH_COUNT(catalog->operations) >= MAX_OPERATIONS)
        return operation;

    operation = report_alloc(catalog->report, 1, sizeof *operation);
    operation->is = key;
    if (key.kind == WORK_KERNEL) {
        operation->group = &key.kernel->is.name->group;
        operation->small_below = ((uint64_t)key.kernel->is.shape.sms + 1) / 2;
    } else if (key.kind == WORK_COPY || key.kind == WORK_MEMSET) {
        operation->group = key.kind == WORK_COPY ? &catalog->copies[key.detail] : &catalog->memsets;
        operation->small_below = SMALL_TRANSFER_BYTES;
    }
    HASH_ADD(hh, catalog->operations, is, sizeof key, operation);
    return operation;
}

const char *operation_name(const struct operation *operation)
{
    static const char *const syncs[SYNC_KINDS] = {"context sync", "stream sync", "event sync"};
    switch (operation->is.kind) {
    case WORK_KERNEL:
        return operation->is.kernel->is.name->name;
    case WORK_GRAPH:
        return "graph";
    case WORK_COPY:
        return "copy";
    case WORK_MEMSET:
        return "memset";
    default:
        return syncs[operation->is.detail];
    }
}

const char *operation_full_name(const struct operation *operation)
{
    return operation->is.kernel ? operation->is.kernel->is.name->full_name : NULL;
}
