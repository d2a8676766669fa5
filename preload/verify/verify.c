#include "verify/verify.h"

#include "core/session.h"
#include "loader/loader.h"
#include "verify/plugin.h"

static void kernel_ran(const char *symbol, uint32_t correlation, uint32_t stream, uint64_t start,
                       uint64_t end)
{
    struct recorder *recorder = recorder_get();
    if (!recorder)
        return;
    struct ran_event event = {recorder_head(EVENT_KERNEL_RAN, 0), start, end, correlation,
                              symbol_hash(symbol)};
    event.head.thread = stream; /* the GPU's track that it ran on */
    ring_write(&recorder->writer, &event, sizeof event, NULL, 0);
}

static void call_returned(uint32_t correlation)
{
    this_thread.correlation = correlation;
}

static void cannot_verify(const char *cause)
{
    session_note(NOTE_VERIFY_UNAVAILABLE, cause);
}

void verify_start(void)
{
    static const struct verify_host host = {kernel_ran, call_returned, cannot_verify};
    static atomic_bool started;
    const struct session_header *header = session_get();
    if (!header || !(session_options() & OPTION_VERIFY) || atomic_exchange(&started, true))
        return;

    char path[sizeof header->verify_library] = "";
    memcpy(path, header->verify_library, sizeof path - 1);
    void *library = loader_open(path, RTLD_NOW);
    verify_entry *entry =
        library ? (verify_entry *)loader_lookup(library, VERIFY_ENTRY, NULL) : NULL;
    if (entry)
        entry(&host);
    else
        cannot_verify(VERIFY_LIBRARY " could not be loaded; install gpuflight again");
}
