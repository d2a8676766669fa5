/* Lets the benchmark time one process with and without the shim's work. While it is paused, the
 * driver hooks only forward their calls, and no stack is read and no event written. */
#include "core/recorder.h"
#include "core/session.h"

EXPORT void gpuflight_benchmark_pause(int paused);
EXPORT void gpuflight_benchmark_pause_probes(int paused);

void gpuflight_benchmark_pause(int paused)
{
    KEEP_ERRNO;
    /* First, so that the run is inconclusive however soon it is killed. */
    if (paused)
        session_note(NOTE_PAUSED, program_invocation_short_name);
    recorder_paused = paused;
}

/* Nothing is missed meanwhile but the GPU's times, as under --no-probes. */
void gpuflight_benchmark_pause_probes(int paused)
{
    KEEP_ERRNO;
    struct recorder *recorder = recorder_get();
    if (recorder)
        recorder->options =
            (recorder->options & ~OPTION_NO_PROBES) | (paused ? OPTION_NO_PROBES : 0);
}
