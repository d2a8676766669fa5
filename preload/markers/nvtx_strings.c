#include "markers/nvtx_strings.h"

#include "core/idmap.h"
#include "core/session.h"
#include "protocol/utf8.h"
#include "shim.h"

#include <pthread.h>
#include <string.h>

static struct idmap texts_by_content, texts_by_handle, schemas;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *nvtx_narrow(const wchar_t *wide, struct narrow_text *room)
{
    if (!wide)
        return NULL;
    char *out = room->bytes;
    while (*wide && out <= room->bytes + MAX_REGION_NAME)
        out = utf8_append(out, (uint32_t)*wide++);
    *out = '\0';
    return room->bytes;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void guard_lock_across_fork(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

static void lock_for_writing(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_lock_across_fork);
    take_lock();
}

static uint64_t recall(struct idmap *map, struct key key)
{
    uint64_t value = idmap_get(map, key);
    /* The first look can miss while the map grows. */
    if (!value && map->table) {
        take_lock();
        value = idmap_get(map, key);
        release_lock();
    }
    return value;
}

void *nvtx_remember(enum handle_kind kind, void *handle, const char *text)
{
    KEEP_ERRNO;
    text = text ? text : "";
    struct key content = key_extend((struct key){0}, text, strlen(text));

    lock_for_writing();
    char *copy = (char *)idmap_get(&texts_by_content, content);
    if (!copy && (copy = strdup(text)))
        idmap_put(&texts_by_content, content, (uintptr_t)copy);
    handle = handle ? handle : copy;
    if (!copy ||
        !idmap_put(&texts_by_handle, (struct key){(uintptr_t)handle, kind}, (uintptr_t)copy))
        session_note(NOTE_RECORDING_STOPPED, program_invocation_short_name);
    release_lock();
    return handle;
}

const char *nvtx_recall(enum handle_kind kind, const void *handle)
{
    struct key key = {(uintptr_t)handle, kind};
    return handle ? (const char *)recall(&texts_by_handle, key) : NULL;
}

static struct key schema_key(const void *domain, uint64_t id)
{
    return (struct key){(uintptr_t)nvtx_recall(HANDLE_DOMAIN, domain), id};
}

void nvtx_remember_schema(const void *domain, uint64_t id, uint64_t knowledge)
{
    KEEP_ERRNO;
    struct key key = schema_key(domain, id);
    lock_for_writing();
    if (!idmap_put(&schemas, key, knowledge))
        session_note(NOTE_RECORDING_STOPPED, program_invocation_short_name);
    release_lock();
}

uint64_t nvtx_recall_schema(const void *domain, uint64_t id)
{
    return recall(&schemas, schema_key(domain, id));
}
