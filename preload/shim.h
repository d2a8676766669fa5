/* What all of the shim shares. */
#ifndef GPUFLIGHT_SHIM_H
#define GPUFLIGHT_SHIM_H

#define EXPORT __attribute__((visibility("default")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The other models allocate at a thread's first use, which a hook must not. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#include <errno.h>

static inline void shim_restore_errno_(const int *saved)
{
    errno = *saved;
}

/* errno is the same again when the enclosing block ends. */
#define KEEP_ERRNO                                                                                 \
    const int kept_errno __attribute__((cleanup(shim_restore_errno_), unused)) = errno

#endif
