#include "observe/transport.h"

#include "observe/signals.h"
#include "protocol/futex.h"
#include "query/query.h"
#include "util/files.h"
#include "util/memory.h"
#include "verify/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const int64_t SHORTEST_NAP_NS = 50000;
static const int64_t LONGEST_NAP_NS = 20 * NS_PER_MS;
/* On a network file system each check asks the server. */
static const int64_t ALARM_CHECK_INTERVAL_NS = 100 * NS_PER_MS;

enum {
    /* Anyone can write to the socket, and must not keep the rings from being read. */
    MAX_REQUESTS_AT_ONCE = 64
};

/* The file is sparse, but its length still counts against ulimit -f. */
static uint32_t rings_that_fit(void)
{
    struct rlimit limit;
    uint32_t count = SESSION_MAX_RINGS;
    while (count > 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (rlim_t)ring_offset(count) > limit.rlim_cur)
        count /= 2;
    if (count == 0)
        fatal("the file size limit leaves no room for shared memory; raise it (ulimit -f)");
    return count;
}

static void choose_keys(struct address *address)
{
    if (getrandom(address->keys, sizeof address->keys, 0) == sizeof address->keys)
        return;
    AUTO_CLOSE int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (read(fd, address->keys, sizeof address->keys) != sizeof address->keys)
        fatal("cannot get random numbers: %s; allow getrandom, or /dev/urandom", strerror(errno));
}

static void write_header(struct transport *transport)
{
    struct session_header *header = transport->header;
    header->magic = SESSION_MAGIC;
    header->version = SESSION_VERSION;
    header->options = transport->options;
    header->ring_count = transport->ring_count;
}

static int open_socket(const struct address *address)
{
    struct sockaddr_un name;
    socklen_t length = address_socket(address, &name);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&name, length) != 0) {
        close(fd);
        return -1;
    }
    /* SIGCHLD wakes gpuflight during a run, and unlike SIGIO does no harm at other times. */
    if (fd >= 0 && fcntl(fd, F_SETSIG, SIGCHLD) == 0 && fcntl(fd, F_SETOWN, getpid()) == 0)
        fcntl(fd, F_SETFL, O_ASYNC);
    return fd;
}

static const char *find_library(struct report *report, const char *name, const char *remedy)
{
    AUTO_FREE char *path = install_find_library(name);
    if (!path)
        fatal("cannot find %s beside the gpuflight executable; %s", name, remedy);
    return report_strdup(report, path);
}

/* Opens each of the ways to the session that protocol/address.h describes. */
static void publish(struct transport *transport)
{
    struct report *report = transport->pipeline->report;
    struct address *address = &transport->address;
    /* A container may share /proc with a PID namespace that is not this process's. */
    AUTO_FREE char *proc = realpath("/proc/self", NULL);
    if (!proc)
        fatal("cannot read /proc/self, through which programs find gpuflight; mount /proc");
    snprintf(address->path, sizeof address->path, "%s/fd/%d", proc, transport->fd);
    address_format(address, transport->header->address);
    transport->socket = open_socket(address);

    const char *shim = find_library(report, "libgpuflight.so", "install gpuflight again");
    transport->shim_file = open(shim, O_RDONLY | O_CLOEXEC);
    if (!address_lock(transport->shim_file, address->keys[KEY_NAME]))
        transport->next_alarm_check = INT64_MAX;
    /* LD_PRELOAD splits at spaces and colons, and expands $. Such a path goes by a descriptor. */
    if (strpbrk(shim, " :$") && transport->shim_file < 0)
        fatal("cannot read %s; check its permissions", shim);
    if (strpbrk(shim, " :$"))
        shim = report_format(report, "%s/fd/%d", proc, transport->shim_file);
    transport->injection = (struct injection){shim, transport->header->address};
}

struct transport *transport_open(struct pipeline *pipeline, const struct observe_request *request)
{
    const struct fold_options *fold = &request->fold;
    struct transport *transport = must_calloc(1, sizeof *transport);
    transport->pipeline = pipeline;
    transport->options =
        (request->no_probes ? OPTION_NO_PROBES : 0) | (fold->lines ? OPTION_LINES : 0) |
        (fold->verify ? OPTION_VERIFY : 0) |
        (fold->verify || fold->timeline || request->record ? OPTION_TIMESTAMPS : 0);
    transport->stop_allowed = request->allow_stop;
    transport->ring_count = rings_that_fit();
    transport->nap_ns = LONGEST_NAP_NS;

    choose_keys(&transport->address);
    char name[MAX_SESSION_NAME];
    address_name(&transport->address, name);
    /* Sealed, because a program that shrank it would kill gpuflight with SIGBUS. */
    int fd = transport->fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fchmod(fd, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(fd, ring_offset(transport->ring_count)) != 0 ||
        fallocate(fd, 0, 0, SESSION_HEADER_BYTES) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
        (transport->header = mmap(NULL, SESSION_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                                  fd, 0)) == MAP_FAILED)
        fatal("cannot make shared memory: %s; free some memory, or allow memfd_create",
              strerror(errno));
    write_header(transport);
    if (fold->verify)
        snprintf(transport->header->verify_library, sizeof transport->header->verify_library, "%s",
                 find_library(pipeline->report, VERIFY_LIBRARY,
                              "--verify needs a build with CUPTI's headers"));
    publish(transport);
    return transport;
}

static void report_damage(struct transport *transport)
{
    pipeline_tell(transport->pipeline, RECORD_DOUBT, "data-lost",
                  "gpuflight's shared memory was damaged, so work may be missing; look for a "
                  "stray write in the program");
}

static void check_header(struct transport *transport)
{
    struct session_header *header = transport->header;
    if (header->magic != SESSION_MAGIC || header->version != SESSION_VERSION ||
        header->options != transport->options || header->ring_count != transport->ring_count ||
        header->closed) {
        report_damage(transport);
        write_header(transport);
        header->closed = false;
    }
    if (!notes_collect(transport))
        report_damage(transport);
}

static void link_ring(struct transport *transport, uint32_t index)
{
    struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, transport->fd,
                             ring_offset(index));
    if (ring == MAP_FAILED)
        fatal("cannot map shared memory: %s; raise the memory limit (ulimit -v)", strerror(errno));
    struct feed *feed = &transport->pipeline->feeds[index];
    transport->links[transport->link_count++] =
        (struct link){index, ring_reader_start(ring, feed_event, feed), feed, .asked = false};
    transport->linked[index] = true;
    transport->rings_seen++;
}

static int by_ticket(const void *left, const void *right)
{
    uint32_t a = ((const struct link *)left)->reader.ring->ticket;
    uint32_t b = ((const struct link *)right)->reader.ring->ticket;
    return COMPARE(a, b);
}

static void link_new_rings(struct transport *transport)
{
    size_t known = transport->link_count;
    /* Read first: a process counts its ring after it has marked it. */
    uint32_t taken = transport->header->rings_taken;
    for (uint32_t index = 0; index < transport->ring_count; index++) {
        _Atomic uint8_t *state = &transport->header->ring_states[index];
        uint8_t seen = *state;
        if (seen == RING_TAKEN && !transport->linked[index]) {
            link_ring(transport, index);
        } else if (seen != (transport->linked[index] ? RING_TAKEN : RING_FREE)) {
            report_damage(transport);
            *state = transport->linked[index] ? RING_TAKEN : RING_FREE;
        }
    }
    if (taken > transport->rings_seen)
        report_damage(transport);
    /* The image before an exec must end before the one after it says hello. */
    qsort(transport->links + known, transport->link_count - known, sizeof *transport->links,
          by_ticket);
}

static bool writer_is_gone(const struct transport *transport, const struct link *link)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = link->index, .l_len = 1};
    return fcntl(transport->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static enum image_end how_it_ended(const struct transport *transport, const struct link *link)
{
    uint32_t ending = link->reader.ring->ending;
    if (link->reader.damaged)
        return IMAGE_CUT_SHORT;
    if (ending == ENDING_EXEC)
        return IMAGE_REPLACED;
    bool stopped = transport->stop_allowed && (signals_came(SIGTERM) || signals_came(SIGINT));
    return ending == ENDING_EXIT || stopped ? IMAGE_EXITED : IMAGE_CUT_SHORT;
}

static void unlink_ring(struct transport *transport, struct link *link, enum image_end how)
{
    check_header(transport);
    feed_end_image(link->feed, how);
    munmap(link->reader.ring, sizeof(struct ring));
    transport->linked[link->index] = false;
}

/* Returns the most slots that one ring held. */
static uint32_t drain_all(struct transport *transport)
{
    uint32_t most = 0;
    size_t kept = 0;
    link_new_rings(transport);
    transport->next_glimpse_ns = INT64_MAX;
    for (size_t i = 0; i < transport->link_count; i++) {
        struct link *link = &transport->links[i];
        bool gone = writer_is_gone(transport, link);
        uint32_t slots = 0;
        if (gone)
            ring_reader_drain_last(&link->reader);
        else
            slots = ring_reader_drain(&link->reader);
        most = slots > most ? slots : most;
        if (link->reader.damaged)
            report_damage(transport);
        if (gone) {
            unlink_ring(transport, link, how_it_ended(transport, link));
            fallocate(transport->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      ring_offset(link->index), sizeof(struct ring));
            transport->header->ring_states[link->index] = RING_FREE;
        } else {
            int64_t next = glimpses_take(&link->glimpses, link->reader.ring, link->feed);
            transport->next_glimpse_ns = (int64_t)smaller_of(transport->next_glimpse_ns, next);
            transport->links[kept++] = *link;
        }
    }
    transport->link_count = kept;
    check_header(transport);
    return most;
}

static void answer(struct link *link)
{
    struct ring *ring = link->reader.ring;
    uint32_t ticket;
    AUTO_FREE char *reply = query_answer(feed_image(link->feed), &ticket);
    size_t length = strlen(reply);
    /* A reply that does not fit shows as such by its length. */
    memcpy(ring->reply, reply, length < sizeof ring->reply ? length : sizeof ring->reply);
    ring->reply_length = (uint32_t)length;
    ring->replied = ticket;
    futex_wake(&ring->replied);
}

/* What other processes did before a query may lie in rings that were drained before it was read. So
 * its answer waits for one more drain of them all. Returns whether a query is left waiting. */
static bool answer_queries(struct transport *transport)
{
    bool waiting = false;
    for (size_t i = 0; i < transport->link_count; i++) {
        struct link *link = &transport->links[i];
        if (link->asked)
            answer(link);
        link->asked = fold_has_query(feed_image(link->feed));
        waiting |= link->asked;
    }
    return waiting;
}

static void hand_out_session(const struct transport *transport)
{
    const uint64_t *keys = transport->address.keys;
    for (int served = 0; transport->socket >= 0 && served < MAX_REQUESTS_AT_ONCE; served++) {
        AUTO_CLOSE int reply = -1;
        if (!address_receive(transport->socket, keys[KEY_PASSWORD], &reply, MSG_DONTWAIT))
            return;
        /* Opened anew, since a ring's lock belongs to an open file description. */
        AUTO_CLOSE int session = reply < 0 ? -1 : open(transport->address.path, O_RDWR | O_CLOEXEC);
        if (session >= 0)
            address_send(reply, keys[KEY_COUNTERSIGN], session, MSG_DONTWAIT);
    }
}

static void check_alarm(struct transport *transport)
{
    int64_t now = monotonic_ns();
    if (transport->alarm_heard || now < transport->next_alarm_check)
        return;
    transport->next_alarm_check = now + ALARM_CHECK_INTERVAL_NS;
    if (address_find_lock(transport->shim_file, transport->address.keys[KEY_ALARM]) == LOCK_ABSENT)
        return;
    transport->alarm_heard = true;
    address_lock(transport->shim_file, transport->address.keys[KEY_ALARM_HEARD]);
    notes_add(NOTE_ALARM, "", transport->pipeline);
}

void transport_poll(struct transport *transport)
{
    transport->header->heartbeat++;
    hand_out_session(transport);
    check_alarm(transport);
    uint32_t most = drain_all(transport);
    /* Batches keep the reader off the cache lines that the writers are in. */
    int64_t nap = most > RING_SLOTS / 4    ? transport->nap_ns / 4
                  : most < RING_SLOTS / 16 ? transport->nap_ns * 2
                                           : transport->nap_ns;
    nap = nap < SHORTEST_NAP_NS ? SHORTEST_NAP_NS : nap;
    transport->nap_ns = nap > LONGEST_NAP_NS ? LONGEST_NAP_NS : nap;
    if (answer_queries(transport) || most > RING_SLOTS / 2)
        transport->header->doorbell++;
}

void transport_wait(struct transport *transport)
{
    futex_wait(&transport->header->doorbell, transport->doorbell_seen,
               (int64_t)smaller_of(transport->nap_ns, transport->next_glimpse_ns));
    transport->doorbell_seen = transport->header->doorbell;
}

bool transport_has_working_process(const struct transport *transport)
{
    for (size_t i = 0; i < transport->link_count; i++) {
        const struct link *link = &transport->links[i];
        if (fold_image_did_work(feed_image(link->feed)) && link->reader.ring->ending != ENDING_EXIT)
            return true;
    }
    return false;
}

void transport_close(struct transport *transport)
{
    struct session_header *header = transport->header;
    drain_all(transport);
    for (size_t i = 0; i < transport->link_count; i++) {
        struct link *link = &transport->links[i];
        bool exiting = link->reader.ring->ending == ENDING_EXIT;
        unlink_ring(transport, link, exiting ? how_it_ended(transport, link) : IMAGE_CUT_SHORT);
    }
    notes_collect_last(transport);
    header->closed = true;
    close(transport->socket);
    close(transport->shim_file);
    munmap(header, SESSION_HEADER_BYTES);
    close(transport->fd);
    free(transport);
}
