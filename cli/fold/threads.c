#include "fold/threads.h"

#include "fold/visits.h"

static struct thread *find(const struct image *image, uint32_t id)
{
    struct thread *thread;
    HASH_FIND_BYHASHVALUE(hh, image->threads, &id, sizeof id, id, thread);
    return thread;
}

struct thread *threads_find_or_add(struct image *image, uint32_t id)
{
    struct thread *thread = find(image, id);
    if (!thread && HASH_COUNT(image->threads) == MAX_LIVE_THREADS) {
        fold_limit_exceeded(image->fold, "live threads with GPU work in one process",
                            MAX_LIVE_THREADS);
        return NULL;
    }
    if (!thread) {
        thread = must_calloc(1, sizeof *thread);
        thread->id = id;
        /* Ids count up, so they are their own hash. */
        HASH_ADD_BYHASHVALUE(hh, image->threads, id, sizeof id, id, thread);
    }
    return image->last_thread = thread;
}

static void release_thread(struct thread *thread)
{
    activity_release(&thread->work);
    turns_release(&thread->turns);
    free(thread->walk);
    free(thread);
}

void threads_end(struct image *image, uint32_t id)
{
    struct thread *thread = find(image, id);
    if (!thread)
        return;
    visits_flush(image);
    image->last_thread = NULL;
    HASH_DEL(image->threads, thread);
    release_thread(thread);
}

void threads_release(struct image *image)
{
    HASH_RELEASE(image->threads, release_thread);
}
