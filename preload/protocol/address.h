/* The value of SESSION_VARIABLE, and the three ways in which it leads a process to the CLI.
 *
 * 1. The path, /proc/PID/fd/N, opens the session for the CLI's own user.
 * 2. An abstract socket hands it to any process of the same network namespace that knows the keys.
 * 3. The alarm only tells that some process could not attach. It is made of read locks on single
 *    bytes of the shim's file, which whoever loaded the shim can take, as any user and in any
 *    namespace.
 *
 * Other users can see the name, but not the other keys: those are only in the environment. */
#ifndef GPUFLIGHT_ADDRESS_H
#define GPUFLIGHT_ADDRESS_H

#include "protocol/protocol.h"

#include <sys/socket.h>
#include <sys/un.h>

enum session_key {
    KEY_NAME,        /* of the memfd and the socket; the CLI locks this byte while it listens */
    KEY_PASSWORD,    /* sent to the socket, with a socket for the reply */
    KEY_COUNTERSIGN, /* comes back, with the session's descriptor */
    KEY_ALARM,       /* a process locks this byte */
    KEY_ALARM_HEARD, /* and waits until the CLI locks this one */
    KEY_COUNT
};

enum {
    MAX_SESSION_PATH = 48,
    KEY_DIGITS = 16,
    MAX_SESSION_NAME = 32
};
_Static_assert(MAX_SESSION_PATH + 1 + KEY_COUNT * KEY_DIGITS <= MAX_ADDRESS, "the text fits");

struct address {
    char path[MAX_SESSION_PATH];
    uint64_t keys[KEY_COUNT];
};

/* The text is the path, a colon, and the keys in hexadecimal. */
void address_format(const struct address *address, char text[MAX_ADDRESS]);
bool address_parse(const char *text, struct address *address);

void address_name(const struct address *address, char name[MAX_SESSION_NAME]);
socklen_t address_socket(const struct address *address, struct sockaddr_un *socket);

/* A message is a key and a descriptor. `flags` are those of send and recv. Receiving gives false
 * when there is no message, and a descriptor of -1 for one that is not `key` and a descriptor. */
bool address_send(int socket, uint64_t key, int fd, int flags);
bool address_receive(int socket, uint64_t key, int *fd, int flags);

/* `file` is the shim's. A lock lasts until it is closed. */
bool address_lock(int file, uint64_t key);
enum key_lock {
    LOCK_ABSENT,
    LOCK_PRESENT,
    LOCK_HIDDEN /* by someone's lock on more of the file */
};
enum key_lock address_find_lock(int file, uint64_t key);

#endif
