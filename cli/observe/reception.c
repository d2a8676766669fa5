#include "observe/reception.h"

#include "protocol/futex.h"
#include "util/memory.h"

#include <fcntl.h>
#include <signal.h>

/* On a network file system each check asks the server. */
static const int64_t ALARM_CHECK_INTERVAL_NS = 100 * NS_PER_MS;

enum {
    /* Anyone can write to the socket, and must not keep the rings from being read. */
    MAX_REQUESTS_AT_ONCE = 64
};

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

struct reception reception_open(const struct address *address, const char *shim)
{
    int file = open(shim, O_RDONLY | O_CLOEXEC);
    if (file >= 0 && !address_lock(file, address->keys[KEY_NAME])) {
        close(file);
        file = -1;
    }
    return (struct reception){address, open_socket(address), .shim_file = file};
}

static void hand_out_session(const struct reception *reception)
{
    const uint64_t *keys = reception->address->keys;
    for (int served = 0; served < MAX_REQUESTS_AT_ONCE; served++) {
        AUTO_CLOSE int reply = -1;
        if (!address_receive(reception->socket, keys[KEY_PASSWORD], &reply, MSG_DONTWAIT))
            return;
        /* Opened anew, since a ring's lock belongs to an open file description. */
        AUTO_CLOSE int session =
            reply < 0 ? -1 : open(reception->address->path, O_RDWR | O_CLOEXEC);
        if (session >= 0)
            address_send(reply, keys[KEY_COUNTERSIGN], session, MSG_DONTWAIT);
    }
}

static void check_alarm(struct reception *reception)
{
    const uint64_t *keys = reception->address->keys;
    int64_t now = monotonic_ns();
    if (reception->alarm_heard || now < reception->next_alarm_check)
        return;
    reception->next_alarm_check = now + ALARM_CHECK_INTERVAL_NS;
    reception->alarm_heard =
        address_find_lock(reception->shim_file, keys[KEY_ALARM]) != LOCK_ABSENT;
    if (reception->alarm_heard)
        address_lock(reception->shim_file, keys[KEY_ALARM_HEARD]);
}

void reception_serve(struct reception *reception)
{
    if (reception->socket >= 0)
        hand_out_session(reception);
    if (reception->shim_file >= 0)
        check_alarm(reception);
}

void reception_close(struct reception *reception)
{
    if (reception->socket >= 0)
        close(reception->socket);
    if (reception->shim_file >= 0)
        close(reception->shim_file);
}
