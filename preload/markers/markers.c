#include "markers/markers.h"

#include "core/recorder.h"
#include "core/session.h"

static __attribute__((noinline)) void write_long(struct recorder *recorder, enum marker_kind kind,
                                                 uint64_t key, const char *domain, const char *name)
{
    KEEP_ERRNO;
    size_t prefix = domain ? strnlen(domain, MAX_REGION_NAME / 2) + 1 : 0;
    size_t length = strnlen(name, MAX_REGION_NAME + 1);
    if (prefix + length > MAX_REGION_NAME) {
        session_note(NOTE_NAME_TOO_LONG, name);
        length = MAX_REGION_NAME - prefix;
    }
    char whole[prefix + length + 1];
    if (domain)
        *(char *)mempcpy(whole, domain, prefix - 1) = ':';
    memcpy(whole + prefix, name, length);
    struct marker_event event = {recorder_head(EVENT_BEGIN, kind), key, (uint64_t)monotonic_ns(),
                                 .domain_length = (uint32_t)prefix};
    ring_write(&recorder->writer, &event, sizeof event, whole, prefix + length);
}

/* Takes up to a word of text. */
static ALWAYS_INLINE uint64_t take_word(const char **text)
{
    uint64_t word = 0;
    for (unsigned shift = 0; shift < 64 && **text; shift += 8)
        word |= (uint64_t)(unsigned char)*(*text)++ << shift;
    return word;
}

/* False, with nothing written, for a name that does not fit the event's one slot. */
static ALWAYS_INLINE bool write_short(struct recorder *recorder, enum event_kind edge,
                                      enum marker_kind kind, uint64_t key, const char *name)
{
    _Static_assert(sizeof(struct marker_event) == 4 * sizeof(uint64_t), "three words are left");
    const char *rest = name;
    uint64_t first = take_word(&rest);
    uint64_t second = take_word(&rest);
    uint64_t third = take_word(&rest);
    if (*rest)
        return false;
    struct event_head head = recorder_head(edge, kind);
    head.bytes = (uint16_t)(sizeof(struct marker_event) + (size_t)(rest - name));
    ring_write_slot(&recorder->writer,
                    (uint64_t[SLOT_WORDS]){ring_head_word(head), key, (uint64_t)monotonic_ns(), 0,
                                           first, second, third});
    return true;
}

void markers_begin(enum marker_kind kind, uint64_t key, const char *domain, const char *name)
{
    struct recorder *recorder = recorder_get();
    if (!name || !*name)
        name = "(unnamed)";
    if (recorder && (domain || !write_short(recorder, EVENT_BEGIN, kind, key, name)))
        write_long(recorder, kind, key, domain, name);
}

void markers_end(enum marker_kind kind, uint64_t key)
{
    struct recorder *recorder = recorder_get();
    if (recorder)
        write_short(recorder, EVENT_END, kind, key, "");
}

void markers_profiler(enum event_kind edge)
{
    if (edge == EVENT_BEGIN)
        markers_begin(MARKER_PROFILER, 0, NULL, "profiler");
    else
        markers_end(MARKER_PROFILER, 0);
}

/* gpuflight.h finds these two by name. */
EXPORT void gpuflight_marker_begin(const char *name);
EXPORT void gpuflight_marker_end(void);

void gpuflight_marker_begin(const char *name)
{
    markers_begin(MARKER_HEADER, 0, NULL, name);
}

void gpuflight_marker_end(void)
{
    markers_end(MARKER_HEADER, 0);
}

/* The Python package finds these by name. Generators and tasks leave regions in any order, so a
 * visit is closed by the key that opening it gave. */
EXPORT uint64_t gpuflight_marker_open(const char *name);
EXPORT void gpuflight_marker_close(uint64_t key);
EXPORT void gpuflight_marker_doubt(const char *name);

uint64_t gpuflight_marker_open(const char *name)
{
    /* A fork child counts on from here, so a key of its parent closes nothing. */
    static _Atomic uint64_t last_key;
    uint64_t key = ++last_key;
    markers_begin(MARKER_KEYED, key, NULL, name);
    return key;
}

void gpuflight_marker_close(uint64_t key)
{
    markers_end(MARKER_KEYED, key);
}

void gpuflight_marker_doubt(const char *name)
{
    KEEP_ERRNO;
    session_note(NOTE_UNPAIRED_END, name);
}
