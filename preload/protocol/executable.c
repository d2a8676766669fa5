#include "protocol/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#else
#error "gpuflight supports x86-64 and aarch64"
#endif

enum {
    MAX_SCRIPT_LINE = 256,
    MAX_SCRIPT_DEPTH = 4
};

static bool is_runnable(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

const char *executable_search(const char *command, const char *search_path, char found[PATH_MAX])
{
    if (strchr(command, '/'))
        return command;
    size_t command_size = strlen(command) + 1;
    for (const char *folder = search_path ? search_path : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + 1 + command_size <= PATH_MAX) {
            char *end = mempcpy(found, folder, length);
            if (length)
                *end++ = '/';
            memcpy(end, command, command_size);
            struct stat status;
            if (is_runnable(found, &status))
                return found;
        }
        folder += length;
        if (!*folder)
            return NULL;
    }
}

bool executable_mentions_cuda(const void *bytes, size_t size)
{
    static const char *const words[] = {"libcuda.so",    "cuGetProcAddress", "cuLaunch",
                                        "cuGraphLaunch", "cuMemcpy",         "cuMemset"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (memmem(bytes, size, words[i], strlen(words[i])))
            return true;
    }
    return false;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static bool gains_privileges(const char *path, const struct stat *status)
{
    uid_t user = status->st_mode & S_ISUID ? status->st_uid : geteuid();
    gid_t group = status->st_mode & S_ISGID ? status->st_gid : getegid();
    return user != getuid() || group != getgid() ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool has_interpreter(int fd, const Elf64_Ehdr *header)
{
    for (unsigned i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header->e_phoff + (uint64_t)i * header->e_phentsize);
        if (pread(fd, &segment, sizeof segment, offset) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return true;
    }
    return false;
}

static bool file_mentions_cuda(int fd, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return true;
    bool mentions = executable_mentions_cuda(bytes, size);
    munmap(bytes, size);
    return mentions;
}

static bool elf_is_closed(int fd, const Elf64_Ehdr *header, size_t size, enum note_kind *cause)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OWN_MACHINE)
        *cause = NOTE_FOREIGN_PROGRAM;
    else if (has_interpreter(fd, header))
        return false;
    else
        *cause = file_mentions_cuda(fd, size) ? NOTE_STATIC_PROGRAM : NOTE_STATIC_LAUNCHER;
    return true;
}

bool executable_is_closed(const char *path, enum note_kind *cause)
{
    union {
        Elf64_Ehdr elf;
        char line[MAX_SCRIPT_LINE + 1];
    } start;
    char interpreter[sizeof start.line];
    struct stat status;

    for (int depth = 0; depth < MAX_SCRIPT_DEPTH && is_runnable(path, &status); depth++) {
        memset(&start, 0, sizeof start);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        bool is_elf = fd >= 0 && pread(fd, start.line, MAX_SCRIPT_LINE, 0) > 0 &&
                      memcmp(start.line, ELFMAG, SELFMAG) == 0;
        bool closed = is_elf && elf_is_closed(fd, &start.elf, (size_t)status.st_size, cause);
        if (fd >= 0)
            close(fd);

        if (strncmp(start.line, "#!", 2) != 0) {
            if (!gains_privileges(path, &status))
                return closed;
            *cause = NOTE_PRIVILEGED_PROGRAM;
            return true;
        }
        char *name = start.line + 2 + strspn(start.line + 2, " \t");
        name[strcspn(name, " \t\n")] = '\0';
        path = memcpy(interpreter, name, strlen(name) + 1);
    }
    return false;
}
