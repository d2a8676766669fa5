/* Between the shim and libgpuflight-verify.so, which keeps CUPTI out of the shim. */
#ifndef GPUFLIGHT_VERIFY_PLUGIN_H
#define GPUFLIGHT_VERIFY_PLUGIN_H

#include <stdint.h>

#define VERIFY_LIBRARY "libgpuflight-verify.so"
#define VERIFY_ENTRY "gpuflight_verify_start"

struct verify_host {
    /* Times are CLOCK_MONOTONIC in ns, or 0 when CUPTI has none. */
    void (*kernel_ran)(const char *symbol, uint32_t correlation, uint32_t stream, uint64_t start,
                       uint64_t end);
    /* On the calling thread, when a driver call returns. */
    void (*call_returned)(uint32_t correlation);
    void (*cannot_verify)(const char *cause);
};

/* Called once, after cuInit. */
typedef void verify_entry(const struct verify_host *host);

#endif
