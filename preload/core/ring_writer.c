#include "core/ring_writer.h"

#include "core/session.h"
#include "protocol/futex.h"

enum {
    /* Past this backlog the reader is woken, once for each further step. */
    WAKE_BACKLOG = RING_SLOTS / 2,
    WAKE_STEP = RING_SLOTS / 4
};

static const int64_t WAIT_SLICE_NS = 50 * NS_PER_MS;

void ring_writer_start(struct ring_writer *writer, struct ring *ring)
{
    writer->ring = ring;
    writer->head = RING_FIRST_POSITION;
    writer->limit = RING_FIRST_POSITION + WAKE_BACKLOG;
}

bool ring_make_room(struct ring_writer *writer, uint32_t end)
{
    KEEP_ERRNO;
    struct ring *ring = writer->ring;
    struct patience patience = {0};
    while (!writer->stopped) {
        uint32_t tail = ring->tail;
        uint32_t backlog = end - tail;
        if (backlog <= WAKE_BACKLOG) {
            writer->limit = tail + WAKE_BACKLOG;
            return true;
        }
        if (backlog <= RING_SLOTS) {
            writer->limit = backlog + WAKE_STEP < RING_SLOTS ? end + WAKE_STEP : tail + RING_SLOTS;
            session_ring_doorbell();
            return true;
        }
        if (ring->abandoned || !session_cli_is_alive(&patience)) {
            /* In case this is a misjudgement, or a stray write: the CLI must not pass the run. */
            session_note(NOTE_RECORDING_STOPPED, program_invocation_short_name);
            writer->stopped = true;
        } else {
            session_ask_for_reader(ring);
            futex_wait(&ring->tail, tail, WAIT_SLICE_NS);
        }
    }
    return false;
}

/* Copies what part of `source`, which stands at `start` in the event, falls into one slot. */
static void copy_overlap(void *slot, size_t slot_start, const void *source, size_t start,
                         size_t bytes)
{
    size_t from = start > slot_start ? start : slot_start;
    size_t to = start + bytes < slot_start + SLOT_BYTES ? start + bytes : slot_start + SLOT_BYTES;
    if (from < to)
        memcpy((char *)slot + (from - slot_start), (const char *)source + (from - start),
               to - from);
}

void ring_write(struct ring_writer *writer, void *event, size_t event_bytes, const void *tail,
                size_t tail_bytes)
{
    ((struct event_head *)event)->bytes = (uint16_t)(event_bytes + tail_bytes);
    uint32_t slots = slots_for(event_bytes + tail_bytes);
    uint32_t first;
    if (!ring_reserve(writer, slots, &first))
        return;
    /* Backwards: a reader that sees the first slot then finds them all. */
    for (uint32_t i = slots; i-- > 0;) {
        uint64_t words[SLOT_WORDS] = {0};
        copy_overlap(words, (size_t)i * SLOT_BYTES, event, 0, event_bytes);
        copy_overlap(words, (size_t)i * SLOT_BYTES, tail, event_bytes, tail_bytes);
        ring_commit(writer->ring, first + i, words, i == 0);
    }
}
