/* Lets the benchmark time one process with and without the shim's work. While it is paused, the
 * driver hooks only forward their calls, and no stack is read and no event written. */
#include "core/recorder.h"
#include "core/session.h"

EXPORT void gpuflight_benchmark_pause(int paused);

void gpuflight_benchmark_pause(int paused)
{
    KEEP_ERRNO;
    /* First, so that the run is inconclusive however soon it is killed. */
    if (paused)
        session_note(NOTE_PAUSED, program_invocation_short_name);
    recorder_paused = paused;
}
