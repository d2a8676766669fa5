#include "core/session.h"

#include "core/contact.h"
#include "protocol/futex.h"
#include "shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

static const int64_t SILENCE_OF_A_DEAD_CLI_NS = 500 * NS_PER_MS;

static struct {
    struct session_header *header;
    struct address address;
    char address_text[MAX_ADDRESS]; /* empty outside a run */
    atomic_bool alarm_raised;
    /* Copies, since the program can overwrite the header. */
    uint32_t options, ring_count;
    uint32_t ring_index; /* of the ring that was taken last */
} session;

bool session_is_reachable(void)
{
    return contact_is_open(&session.address) || contact_alarm_works(&session.address);
}

static void attach(void)
{
    KEEP_ERRNO;
    if (!contact_find_address(&session.address))
        return;
    address_format(&session.address, session.address_text);

    int fd = contact_open_session(&session.address);
    if (fd < 0)
        return;
    struct session_header *header =
        mmap(NULL, SESSION_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (header == MAP_FAILED)
        return;
    if (header->magic != SESSION_MAGIC || header->version != SESSION_VERSION ||
        header->ring_count > SESSION_MAX_RINGS) {
        if (header->magic == SESSION_MAGIC)
            header->foreign_version = SESSION_VERSION;
        munmap(header, SESSION_HEADER_BYTES);
        return;
    }
    session.options = header->options;
    session.ring_count = header->ring_count;
    header->images++;
    session.header = header;
}

/* A constructor, so that the header stays within reach whatever the program later does to its
 * environment, its root or its user. Other constructors may get here first. */
__attribute__((constructor)) static void attach_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
}

struct session_header *session_if_attached(void)
{
    attach_once();
    return session.header;
}

struct session_header *session_get(void)
{
    attach_once();
    if (!session.header && *session.address_text && !session.alarm_raised) {
        KEEP_ERRNO;
        contact_raise_alarm(&session.address);
        session.alarm_raised = true;
    }
    return session.header;
}

const char *session_address(void)
{
    attach_once();
    return *session.address_text ? session.address_text : NULL;
}

uint32_t session_options(void)
{
    return session.options;
}

void session_note(enum note_kind kind, const char *subject)
{
    /* A launcher is only a warning, and not worth the alarm. */
    struct session_header *header =
        kind == NOTE_STATIC_LAUNCHER ? session_if_attached() : session_get();
    if (!header)
        return;
    header->noted_kinds |= 1U << kind;

    size_t length = strnlen(subject, sizeof header->notes[0].subject - 1);
    for (size_t i = 0; i < SESSION_MAX_NOTES; i++) {
        const struct note *note = &header->notes[i];
        if (note->kind_plus_one == kind + 1U && strncmp(note->subject, subject, length) == 0)
            return;
    }
    uint32_t index = header->note_count++;
    if (index < SESSION_MAX_NOTES) {
        memcpy(header->notes[index].subject, subject, length);
        header->notes[index].kind_plus_one = kind + 1U;
    }
}

void session_ring_doorbell(void)
{
    session.header->doorbell++;
    futex_wake(&session.header->doorbell);
}

void session_ask_for_reader(struct ring *ring)
{
    /* A stray write may have hidden the ring before the CLI found it. */
    session.header->ring_states[session.ring_index] = RING_TAKEN;
    ring->waits++;
    session_ring_doorbell();
}

bool session_cli_is_alive(struct patience *patience)
{
    if (session.header->closed)
        return false;
    /* A process that has lost its ways to the CLI still sees the heartbeat. */
    int64_t now = monotonic_ns();
    uint32_t heartbeat = session.header->heartbeat;
    if (!patience->since || heartbeat != patience->heartbeat || contact_is_open(&session.address))
        *patience = (struct patience){heartbeat, now};
    return now - patience->since < SILENCE_OF_A_DEAD_CLI_NS;
}

static struct flock ring_lock(short type, uint32_t index)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = index, .l_len = 1};
}

/* The lock comes before the state, so that a kill in between leaves the ring free. */
static bool lock_free_ring(int fd, uint32_t *index)
{
    for (*index = 0; *index < session.ring_count; ++*index) {
        struct flock lock = ring_lock(F_WRLCK, *index);
        if (session.header->ring_states[*index] != RING_FREE || fcntl(fd, F_OFD_SETLK, &lock) != 0)
            continue;
        if (session.header->ring_states[*index] == RING_FREE)
            return true;
        lock = ring_lock(F_UNLCK, *index);
        fcntl(fd, F_OFD_SETLK, &lock);
    }
    return false;
}

/* Whether some ring's process is gone, so that the CLI is about to free it. */
static bool a_ring_is_due(int fd)
{
    for (uint32_t index = 0; index < session.ring_count; index++) {
        struct flock lock = ring_lock(F_WRLCK, index);
        if (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
            return true;
    }
    return false;
}

static bool wait_for_free_ring(int fd, uint32_t *index)
{
    struct patience patience = {0};
    while (!lock_free_ring(fd, index)) {
        if (!a_ring_is_due(fd) || !session_cli_is_alive(&patience))
            return false;
        session_ring_doorbell();
        nanosleep(&(struct timespec){.tv_nsec = 10 * NS_PER_MS}, NULL);
    }
    return true;
}

/* Tried on a byte that is no ring's, where only a system without such locks can refuse. */
static bool locks_work(int fd)
{
    struct flock lock = ring_lock(F_RDLCK, SESSION_MAX_RINGS);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

static struct ring *map_ring(int fd, uint32_t index)
{
    /* Memory that is not reserved now could be a SIGBUS later. */
    if (fallocate(fd, 0, ring_offset(index), sizeof(struct ring)) != 0)
        return NULL;
    struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                             fd, ring_offset(index));
    if (ring == MAP_FAILED)
        return NULL;
    /* A fork child's copy of the mapping would keep the lock alive. */
    madvise(ring, sizeof *ring, MADV_DONTFORK);

    memset(ring, 0, offsetof(struct ring, reply));
    ring->tail = RING_FIRST_POSITION;
    ring->ticket = session.header->rings_taken;
    for (uint32_t i = 0; i < RING_SLOTS; i++)
        atomic_store_explicit(&ring->slots[i].seal, (uint64_t)i << 1, memory_order_relaxed);
    return ring;
}

struct ring *session_take_ring(void)
{
    struct ring *ring = NULL;
    uint32_t index;
    errno = ENOENT;
    int fd = session.header->closed ? -1 : contact_open_session(&session.address);
    if (fd >= 0 && !locks_work(fd)) {
        session_note(NOTE_NO_LOCKS, strerror(errno));
    } else if (fd >= 0 && !wait_for_free_ring(fd, &index)) {
        session_note(NOTE_TOO_MANY_PROCESSES, program_invocation_short_name);
    } else if (fd >= 0 && (ring = map_ring(fd, index))) {
        session.ring_index = index;
        session.header->ring_states[index] = RING_TAKEN;
        session.header->rings_taken++;
        session_ring_doorbell();
    } else {
        session_note(NOTE_NO_RING, strerror(errno));
    }
    if (fd >= 0)
        close(fd);
    return ring;
}
