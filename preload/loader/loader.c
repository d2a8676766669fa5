#include "loader/loader.h"

#include "shim.h"

#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#define GLIBC_BASE_VERSION "GLIBC_2.2.5"
#else
#define GLIBC_BASE_VERSION "GLIBC_2.17"
#endif

_Atomic uint32_t loader_unloads;

/* AddressSanitizer gets here before its interceptors exist, so until an error is pending this
 * file calls no libc function but the loader's. Every glibc has dlsym under its base version; the
 * shim's own has none. */
static dlsym_function *glibc_dlsym(void)
{
    static dlsym_function *_Atomic found;
    if (!found)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", GLIBC_BASE_VERSION);
    return found;
}

/* Each call into the loader wipes the error that the program may be about to read. */
static THREAD_LOCAL struct {
    char *text;
    bool unread;
} kept_error;

static char *glibc_dlerror(void)
{
    static char *(*_Atomic found)(void);
    if (!found)
        found = (char *(*)(void))dlvsym(RTLD_NEXT, "dlerror", GLIBC_BASE_VERSION);
    return found();
}

static void keep_error(void)
{
    const char *error = glibc_dlerror();
    if (error) {
        free(kept_error.text);
        kept_error.text = strdup(error);
        kept_error.unread = true;
    }
}

void loader_drop_error(void)
{
    kept_error.unread = false;
}

EXPORT char *dlerror(void)
{
    char *error = glibc_dlerror();
    if (!error && kept_error.unread)
        error = kept_error.text;
    loader_drop_error();
    return error;
}

static void *without_error(void *result)
{
    if (!result)
        glibc_dlerror();
    return result;
}

void *loader_lookup(void *handle, const char *name, const char *version)
{
    keep_error();
    return without_error(version ? dlvsym(handle, name, version) : glibc_dlsym()(handle, name));
}

void loader_fail_lookup(const char *name)
{
    /* The store keeps this from being a tail call, which would change the caller. */
    void *volatile missing = glibc_dlsym()(RTLD_NEXT, name);
    (void)missing;
}

void *loader_next(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = loader_lookup(RTLD_NEXT, name, NULL);
    return *cache;
}

dlsym_function *loader_program_dlsym(void)
{
    return NEXT(dlsym);
}

void *loader_open(const char *file, int flags)
{
    keep_error();
    return without_error(NEXT(dlopen)(file, flags));
}

void loader_close(void *handle)
{
    NEXT(dlclose)(handle);
}

void *loader_lookup_in(const char *file, const char *name, const char *version)
{
    void *handle = loader_reopen(file);
    if (!handle)
        return NULL;
    void *found = loader_lookup(handle, name, version);
    loader_close(handle);
    return found;
}
