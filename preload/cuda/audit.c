#include "cuda/audit.h"

#include "core/session.h"
#include "cuda/deep_binding.h"
#include "cuda/driver.h"
#include "cuda/resolver.h"
#include "loader/imports.h"
#include "loader/modules.h"

static void check_import(const char *name, void **slot, void *data)
{
    (void)slot, (void)data;
    if (resolver_is_driver_name(name) && resolver_is_unknown_work(name))
        session_note(NOTE_UNKNOWN_FUNCTION, name);
}

static void check_imports(const struct dl_phdr_info *module)
{
    imports_visit(module, check_import, NULL);
}

void audit_modules(void)
{
    static _Atomic uint64_t loads_checked;
    deep_binding_audit();
    if (driver_was_seen() && session_address())
        loads_checked = modules_visit_since(loads_checked, check_imports);
}
