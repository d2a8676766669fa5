/* The notes that processes leave about what they could not observe. */
#include "observe/transport.h"
#include "resolve/names.h"
#include "util/memory.h"

/* Each text takes the note's subject. */
static const struct {
    const char *code, *text;
} wordings[NOTE_KINDS] = {
    [NOTE_NO_RING] = {"data-lost", "a process could not get shared memory (%s), so its work is not "
                                   "counted; check its limits, user and root folder"},
    [NOTE_TOO_MANY_PROCESSES] = {"limit-exceeded", "too many processes used the GPU or markers at "
                                                   "once, so '%s' was not counted"},
    [NOTE_RECORDING_STOPPED] = {"data-lost", "'%s' stopped recording before it ended"},
    [NOTE_NAME_TOO_LONG] = {"limit-exceeded",
                            "a name is too long to be told from others: '%.60s...'"},
    [NOTE_TOO_MANY_IDS] = {"limit-exceeded", "'%s' has too many distinct kernels and call sites"},
    [NOTE_STATIC_LAUNCHER] =
        {"static-launcher",
         "'%s' is statically linked, so it is not observed; it names no CUDA "
         "function, and its children are followed if it keeps their environment"},
    [NOTE_STATIC_PROGRAM] = {"unobserved-process", "'%s' is statically linked, so the shim cannot "
                                                   "enter it; link it without -static"},
    [NOTE_PRIVILEGED_PROGRAM] =
        {"unobserved-process", "'%s' is setuid or setgid or has capabilities, so the loader keeps "
                               "the shim out; run a copy without them"},
    [NOTE_FOREIGN_PROGRAM] = {"unobserved-process",
                              "'%s' is a 32-bit program or one for another processor, so the shim "
                              "cannot enter it; build it for this one, with 64 bits"},
    [NOTE_SESSION_UNREACHABLE] =
        {"unobserved-process",
         "'%s' was started as a user or in a root that cannot read gpuflight's "
         "shim; install gpuflight where it can, or run gpuflight in there"},
    [NOTE_SHELL_WITHOUT_SHIM] =
        {"unobserved-process",
         "system() or popen() ran '%s' after gpuflight's variables were taken "
         "from the environment; keep LD_PRELOAD and " SESSION_VARIABLE},
    [NOTE_NESTED_SESSION] = {"unobserved-process",
                             "'%s' ran under another gpuflight, which took its "
                             "counts; use only one of the two"},
    [NOTE_DEEP_BOUND_LIBRARY] =
        {"unobserved-library",
         "'%s' was opened with RTLD_DEEPBIND and could not be hooked in "
         "time, so its CUDA calls are not observed; open it without that flag"},
    [NOTE_OTHER_NAMESPACE] = {"unobserved-library",
                              "'%s' was opened with dlmopen, so its CUDA calls "
                              "are not observed; open it with dlopen"},
    [NOTE_UNKNOWN_FUNCTION] =
        {"unknown-function", "the program uses a form of %s that gpuflight does not know, so that "
                             "work is not counted; try a newer gpuflight"},
    [NOTE_VERIFY_UNAVAILABLE] = {"verify-unavailable", "--verify could not check the counts: %s"},
    [NOTE_DEVICE_RUNTIME] = {"device-launch", "kernel '%s' is linked with the device runtime, so "
                                              "it can launch kernels that the host does not see"},
    [NOTE_NOT_PRELOADED] = {"unobserved-process",
                            "'%s' was started without gpuflight's LD_PRELOAD, so its GPU work is "
                            "not counted; keep that variable"},
    [NOTE_NO_LOCKS] = {"data-lost", "this system refuses open-file-description locks (F_OFD_SETLK: "
                                    "%s), so nothing is counted; use Linux 3.15 or a newer gVisor"},
    [NOTE_ALARM] = {"unobserved-process",
                    "a process used the GPU or markers but could not reach gpuflight%s, as when it "
                    "has both another user and another network namespace; run gpuflight in there"},
    [NOTE_UNPAIRED_POP] = {"unpaired-marker",
                           "in '%s', NVTX ranges of different generators or tasks cross, so visits "
                           "may be mixed up; pop where you push, or use gpuflight.region()"},
    [NOTE_PAUSED] = {"data-lost", "'%s' paused recording, so work may be missing; only benchmarks "
                                  "should call gpuflight_benchmark_pause"},
    [NOTE_TOO_MANY_PUSHES] = {"limit-exceeded", "a thread of '%s' has too many NVTX ranges open; "
                                                "pop each range that it pushes"},
    [NOTE_UNPAIRED_END] = {"unpaired-marker",
                           "region '%s' was entered in several places at once and left in another, "
                           "so its visits may be mixed up; call gpuflight.region() for each visit"},
};

void notes_add(enum note_kind kind, const char *subject, struct pipeline *pipeline)
{
    AUTO_FREE char *kernel = kind == NOTE_DEVICE_RUNTIME ? names_demangle(subject) : NULL;
    pipeline_tell(pipeline, kind == NOTE_STATIC_LAUNCHER ? RECORD_NOTE : RECORD_DOUBT,
                  wordings[kind].code, wordings[kind].text, kernel ? kernel : subject);
}

static void add_without_subject(struct transport *transport)
{
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        if (transport->kinds_noted & ~transport->kinds_worded & 1U << kind)
            notes_add(kind, "(not named)", transport->pipeline);
    transport->kinds_worded |= transport->kinds_noted;
}

bool notes_collect(struct transport *transport)
{
    const struct session_header *header = transport->header;
    _Static_assert(SESSION_MAX_NOTES <= 64, "a bit for each place");
    uint32_t kinds = header->noted_kinds;
    if (kinds >> NOTE_KINDS || transport->kinds_noted & ~kinds)
        return false;
    transport->kinds_noted = kinds;
    for (int place = 0; kinds && place < SESSION_MAX_NOTES; place++) {
        const struct note *note = &header->notes[place];
        uint32_t kind = note->kind_plus_one;
        if (kind > NOTE_KINDS)
            return false;
        if (!kind || transport->notes_read & 1ULL << place)
            continue;
        char subject[sizeof note->subject + 1] = "";
        memcpy(subject, note->subject, sizeof note->subject);
        notes_add(kind - 1, subject, transport->pipeline);
        transport->notes_read |= 1ULL << place;
        transport->kinds_worded |= 1U << (kind - 1);
    }
    if (header->note_count >= SESSION_MAX_NOTES)
        add_without_subject(transport);
    return true;
}

void notes_collect_last(struct transport *transport)
{
    add_without_subject(transport);
    if (transport->header->unchecked)
        pipeline_tell(transport->pipeline, RECORD_DOUBT, wordings[NOTE_DEEP_BOUND_LIBRARY].code,
                      "a library was opened with RTLD_DEEPBIND, and any CUDA calls of it are not "
                      "observed; open it without that flag");
    if (transport->header->foreign_version)
        pipeline_tell(
            transport->pipeline, RECORD_DOUBT, "shim-not-loaded",
            "a shim of protocol version %u met this gpuflight, of version %d; install both "
            "from one build",
            transport->header->foreign_version, SESSION_VERSION);
}
