/* The functions that a loaded module takes from others, and the words that hold their addresses. */
#ifndef GPUFLIGHT_IMPORTS_H
#define GPUFLIGHT_IMPORTS_H

#include <link.h>
#include <stdbool.h>

/* A name may come several times. With lazy binding, `*slot` points into the module itself until
 * the first call. */
typedef void import_visitor(const char *name, void **slot, void *data);
void imports_visit(const struct dl_phdr_info *module, import_visitor *visit, void *data);

/* False where the slot cannot be written. */
bool imports_rebind(const struct dl_phdr_info *module, void **slot, void *function);

#endif
