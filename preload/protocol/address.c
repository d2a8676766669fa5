/* Nothing here allocates: it runs between vfork and exec. */
#include "protocol/address.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char digits[] = "0123456789abcdef";

static char *append_key(char *text, uint64_t key)
{
    for (int digit = KEY_DIGITS; digit-- > 0;)
        *text++ = digits[key >> 4 * digit & 15];
    *text = '\0';
    return text;
}

void address_format(const struct address *address, char text[MAX_ADDRESS])
{
    text = stpcpy(stpcpy(text, address->path), ":");
    for (int key = 0; key < KEY_COUNT; key++)
        text = append_key(text, address->keys[key]);
}

bool address_parse(const char *text, struct address *address)
{
    const size_t key_digits = (size_t)KEY_COUNT * KEY_DIGITS;
    size_t length = strcspn(text, ":");
    const char *keys = text + length + 1;
    if (length >= MAX_SESSION_PATH || !text[length] || strspn(keys, digits) != key_digits ||
        keys[key_digits])
        return false;
    memset(address, 0, sizeof *address);
    memcpy(address->path, text, length);
    for (size_t i = 0; i < key_digits; i++) {
        uint64_t *key = &address->keys[i / KEY_DIGITS];
        *key = *key << 4 | (uint64_t)(strchr(digits, keys[i]) - digits);
    }
    return true;
}

void address_name(const struct address *address, char name[MAX_SESSION_NAME])
{
    append_key(stpcpy(name, SESSION_NAME_PREFIX), address->keys[KEY_NAME]);
}

socklen_t address_socket(const struct address *address, struct sockaddr_un *socket)
{
    *socket = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *name = socket->sun_path + 1;
    address_name(address, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

union descriptor_room {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool address_send(int socket, uint64_t key, int fd, int flags)
{
    union descriptor_room room;
    memset(&room, 0, sizeof room);
    room.header.cmsg_len = CMSG_LEN(sizeof fd);
    room.header.cmsg_level = SOL_SOCKET;
    room.header.cmsg_type = SCM_RIGHTS;
    memcpy(room.bytes + CMSG_LEN(0), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&key, sizeof key},
                             .msg_iovlen = 1,
                             .msg_control = &room,
                             .msg_controllen = sizeof room};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL)) == sizeof key;
}

bool address_receive(int socket, uint64_t key, int *fd, int flags)
{
    union descriptor_room room;
    uint64_t received;
    /* Without the padding, so that the kernel drops any descriptor but the first. */
    struct msghdr message = {.msg_iov = &(struct iovec){&received, sizeof received},
                             .msg_iovlen = 1,
                             .msg_control = &room,
                             .msg_controllen = CMSG_LEN(sizeof *fd)};
    *fd = -1;
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
    if (length < 0)
        return false;
    if (message.msg_controllen >= CMSG_LEN(sizeof *fd) && room.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, room.bytes + CMSG_LEN(0), sizeof *fd);
    if (*fd >= 0 && (length != sizeof received || received != key)) {
        close(*fd);
        *fd = -1;
    }
    return true;
}

static struct flock lock_on(uint64_t key, short type)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(key >> 2), .l_len = 1};
}

bool address_lock(int file, uint64_t key)
{
    struct flock lock = lock_on(key, F_RDLCK);
    return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

enum key_lock address_find_lock(int file, uint64_t key)
{
    struct flock lock = lock_on(key, F_WRLCK);
    if (fcntl(file, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return LOCK_ABSENT;
    return lock.l_len == 1 ? LOCK_PRESENT : LOCK_HIDDEN;
}
