#include "commands/budget_file.h"

#include "commands/commands.h"
#include "util/files.h"
#include "util/memory.h"
#include "words/phrases.h"
#include "json/policy_json.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>

/* The file that a link leads to is the one to replace, even where it does not exist yet. */
static char *follow_links(struct arena *memory, const char *path)
{
    char target[PATH_MAX];
    ssize_t length;
    for (int hops = 0; hops < 40 && (length = readlink(path, target, sizeof target)) > 0; hops++) {
        int folder = target[0] == '/' ? 0 : (int)(file_name(path) - path);
        path = arena_format(memory, "%.*s%.*s", folder, path, (int)length, target);
    }
    return arena_strdup(memory, path);
}

static void check_writable(struct arena *memory, const char *path)
{
    struct stat status;
    char *target = follow_links(memory, path);
    bool exists = stat(target, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        fatal("cannot update the budget '%s': it is no regular file; give the path of one", path);
    if (exists ? access(target, W_OK) != 0 : access(dirname(target), W_OK | X_OK) != 0)
        fatal("cannot update the budget '%s': %s; it needs a %s can be written", path,
              strerror(errno), exists ? "file that" : "folder that exists and");
}

/* For an update, an empty file or none (`fd` is -1) leaves it empty. */
static struct budget *read_budget(struct budget *budget, const char *path, int fd, bool for_update)
{
    size_t size = 0;
    AUTO_FREE char *text =
        fd < 0 ? NULL : files_read_whole("budget", path, fd, BUDGET_MAX_MIB, &size);
    char *error = size == 0 && for_update ? NULL : budget_parse(budget, text, size);
    if (error)
        fatal("budget '%s', %s", path, error);
    return budget;
}

/* Waits for the lock. Its holder may have put another file in that place. */
static int open_locked(const char *path, int flags, int lock)
{
    for (;;) {
        int fd = open(path, flags | O_CLOEXEC, 0666);
        struct stat held, named;
        if (fd < 0 || fstat(fd, &held) != 0 || !S_ISREG(held.st_mode))
            return fd;
        files_lock(fd, lock);
        if (stat(path, &named) == 0 && same_file(&named, &held))
            return fd;
        close(fd);
    }
}

struct budget *budget_file_load(struct arena *memory, const char *path, bool for_update,
                                bool of_tests)
{
    if (for_update)
        check_writable(memory, path);
    AUTO_CLOSE int fd = open_locked(path, O_RDONLY, LOCK_SH);
    if (fd < 0 && !(errno == ENOENT && for_update))
        fatal("cannot read the budget '%s': %s; check the path, or add --update to create it", path,
              strerror(errno));
    return read_budget(budget_new(memory, of_tests), path, fd, for_update);
}

static _Noreturn void refuse(struct held_budget *held, const char *cause)
{
    if (held->created)
        unlink(held->target);
    fatal("cannot update the budget '%s': %s; it is unchanged", held->path, cause);
}

struct held_budget budget_file_hold(const char *path, const struct budget *loaded)
{
    struct held_budget held = {.path = path, .target = follow_links(loaded->memory, path)};
    bool existed = access(held.target, F_OK) == 0;
    held.fd = open_locked(held.target, O_RDWR | O_CREAT, LOCK_EX);
    if (held.fd < 0)
        refuse(&held, strerror(errno));
    held.budget = read_budget(budget_new(loaded->memory, loaded->of_tests), path, held.fd, true);
    held.created = !existed && lseek(held.fd, 0, SEEK_END) == 0;
    ARRAY_EACH (struct budget_entry, entry, held.budget->entries, held.budget->entry_count) {
        const struct budget_entry *old = budget_named(loaded, entry->name);
        entry->contested = !old || !settings_have_same_maxima(&old->settings, &entry->settings);
        entry->excused = !old;
    }
    return held;
}

static bool write_all(int fd, const char *text, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = pwrite(fd, text + done, size - done, (off_t)done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return ftruncate(fd, (off_t)size) == 0 && fsync(fd) == 0;
}

/* False where a new file cannot stand for the old one: it would have another owner or lose its
 * other names, its folder is closed, or it is mounted on its own. */
static bool replace(struct held_budget *held, const struct stat *old, const char *text, size_t size)
{
    AUTO_FREE char *draft = must_format("%s.XXXXXX", held->target);
    AUTO_CLOSE int fd = old->st_nlink > 1 ? -1 : mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool same_owner =
        (fstat(fd, &status) == 0 && status.st_uid == old->st_uid && status.st_gid == old->st_gid) ||
        fchown(fd, old->st_uid, old->st_gid) == 0;
    (void)fchmod(fd, old->st_mode & 0777); /* some file systems have no modes */
    if (same_owner && !write_all(fd, text, size)) {
        const char *cause = strerror(errno);
        unlink(draft);
        refuse(held, cause);
    }
    if (same_owner && rename(draft, held->target) == 0)
        return true;
    unlink(draft);
    return false;
}

/* Room is taken first, so that a full disk is met before any byte changes. */
static void overwrite(struct held_budget *held, const struct stat *old, const char *text,
                      size_t size)
{
    int cause = posix_fallocate(held->fd, 0, (off_t)size);
    if (cause && cause != EOPNOTSUPP && ftruncate(held->fd, old->st_size) == 0)
        refuse(held, strerror(cause));
    if (!write_all(held->fd, text, size))
        fatal("cannot write the budget '%s': %s; restore it, as it may be damaged", held->path,
              strerror(errno));
}

static void write_budget(struct held_budget *held)
{
    signal(SIGXFSZ, SIG_IGN);
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = must_open_memstream(&text, &size);
    budget_write(held->budget, out);
    struct stat old;
    if (fclose(out) != 0 || fstat(held->fd, &old) != 0)
        refuse(held, strerror(errno));
    if (size > (size_t)BUDGET_MAX_MIB << 20)
        refuse(held, arena_format(held->budget->memory,
                                  "it would be larger than the %d MiB that gpuflight "
                                  "reads, so give similar regions one entry with a "
                                  "glob, such as \"layer*\": {}",
                                  BUDGET_MAX_MIB));
    if (!replace(held, &old, text, size))
        overwrite(held, &old, text, size);
}

void budget_file_release(struct held_budget *held, bool changed)
{
    if (changed)
        write_budget(held);
    else if (held->created)
        unlink(held->target);
    close(held->fd);
}
