#include "loader/walk.h"

#include "protocol/futex.h"
#include "shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

int glibc_walk(module_visitor *visit, void *data) __asm__("__real_dl_iterate_phdr");

/* The shim's own walks and the program's forks take turns. Either may hold something that the other
 * needs, so neither waits for long. */
static _Atomic uint32_t walks, forks;

static void await_none(_Atomic uint32_t *count)
{
    for (int waited_ms = 0; *count && waited_ms < 100; waited_ms++)
        futex_wait(count, *count, NS_PER_MS);
}

static int walk_with_lock(module_visitor *visit, void *data)
{
    walks++;
    for (int tries = 0; forks && tries < 3; tries++) {
        walks--;
        await_none(&forks);
        walks++;
    }
    int result = glibc_walk(visit, data);
    walks--;
    return result;
}

/* The program's walks cannot be held off. So a fork child uses a copy of the list until the list
 * changes, which takes the same lock and so shows that it is free. */
struct list_copy {
    const struct link_map *first;
    size_t count;
    struct dl_phdr_info modules[];
};

static atomic_bool lock_is_in_doubt;
static struct list_copy *_Atomic inherited;

static size_t copy_bytes(size_t count)
{
    return sizeof(struct list_copy) + count * sizeof(struct dl_phdr_info);
}

/* dladdr takes another lock, which fork resets. */
static bool describe(const struct link_map *map, struct dl_phdr_info *module)
{
    enum {
        SMALLEST_PAGE = 4096
    };
    Dl_info found;
    if (!dladdr(map->l_ld, &found))
        return false;
    const ElfW(Ehdr) *header = found.dli_fbase;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > SMALLEST_PAGE)
        return false;
    *module = (struct dl_phdr_info){
        map->l_addr, map->l_name, (const ElfW(Phdr) *)((const char *)header + header->e_phoff),
        header->e_phnum,
        /* Far from the loader's own figure, and from that of any other process's copy. */
        .dlpi_adds = (uint64_t)getpid() << 32, .dlpi_subs = UINT64_MAX};
    return true;
}

static struct list_copy *copy_list(void)
{
    Dl_info unused;
    struct link_map *map;
    if (!dladdr1((const void *)&inherited, &unused, (void **)&map, RTLD_DL_LINKMAP))
        return NULL;
    while (map->l_prev)
        map = map->l_prev;
    size_t count = 0;
    for (const struct link_map *next = map; next; next = next->l_next)
        count++;
    struct list_copy *copy =
        mmap(NULL, copy_bytes(count), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return NULL;
    copy->first = map;
    for (; map && copy->count < count && describe(map, &copy->modules[copy->count]);
         map = map->l_next)
        copy->count++;

    struct list_copy *earlier = NULL;
    if (atomic_compare_exchange_strong(&inherited, &earlier, copy))
        return copy;
    munmap(copy, copy_bytes(count));
    return earlier;
}

static bool is_current(const struct list_copy *copy)
{
    const struct link_map *map = copy->first;
    for (size_t i = 0; i < copy->count; i++, map = map->l_next) {
        if (!map || map->l_addr != copy->modules[i].dlpi_addr ||
            map->l_name != copy->modules[i].dlpi_name)
            return false;
    }
    return !map;
}

int walk_modules(module_visitor *visit, void *data)
{
    KEEP_ERRNO;
    struct list_copy *copy = !lock_is_in_doubt ? NULL : inherited ? inherited : copy_list();
    if (!copy || !is_current(copy)) {
        lock_is_in_doubt = false;
        return walk_with_lock(visit, data);
    }
    /* The short size keeps the unwinder from its cache, which only the lock protects. */
    int result = 0;
    for (size_t i = 0; !result && i < copy->count; i++)
        result = visit(&copy->modules[i], offsetof(struct dl_phdr_info, dlpi_adds), data);
    return result;
}

static void before_fork(void)
{
    KEEP_ERRNO;
    forks++;
    await_none(&walks);
}

static void after_fork_in_parent(void)
{
    forks--;
}

static void after_fork_in_child(void)
{
    walks = forks = 0;
    inherited = NULL;
    lock_is_in_doubt = true;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
