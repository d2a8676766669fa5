/* libiberty's demangler, fenced in. With its recursion limit on, it refuses every symbol past
 * 1,024 bytes, which CUTLASS and Thrust exceed. With the limit off, its stack, output and time are
 * bounded only here. */
#include "resolve/names.h"

#include "util/memory.h"
#include "util/text.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <time.h>

enum {
    MAX_NAME_BYTES = 1 << 20,
    MAX_STACK_BYTES = 256 << 20,
    BASE_STACK_BYTES = 2 << 20,
    STACK_PER_SYMBOL_BYTE = 1024,
    /* Too short to nest deeply or to double its back-references often. */
    HARMLESS_SYMBOL_BYTES = 96,
    MAX_CPU_SECONDS = 1
};

struct job {
    const char *symbol;
    char *name;
    size_t length;
    bool done;
    jmp_buf too_long;
};

/* The demangler holds no lock and no heap memory, so it can be left at any point. */
static void collect(const char *piece, size_t size, void *opaque)
{
    struct job *job = opaque;
    if (size >= MAX_NAME_BYTES - job->length)
        longjmp(job->too_long, 1);
    memcpy(job->name + job->length, piece, size);
    job->length += size;
}

static void demangle(struct job *job)
{
    if (setjmp(job->too_long) == 0)
        job->done = cplus_demangle_v3_callback(
            job->symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, job);
}

static void *demangle_until_cancelled(void *job)
{
    /* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous): see collect() */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    demangle(job);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
    return NULL;
}

/* Besides recursing, the printer puts a table of templates by references on the stack. It counts
 * each of them up to twice, and an entry is two pointers. */
static size_t stack_needed(const char *symbol)
{
    size_t length = 0, templates = 0, references = 0;
    for (; symbol[length]; length++) {
        templates += symbol[length] == 'I';
        references += strchr("RO", symbol[length]) && strchr("TS", symbol[length + 1]);
    }
    return BASE_STACK_BYTES + length * STACK_PER_SYMBOL_BYTE +
           templates * references * 8 * sizeof(void *);
}

/* CPU time, so that a busy machine or a stopped process changes no name. */
static bool ran_too_long(pthread_t thread)
{
    clockid_t clock;
    struct timespec used;
    return pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &used) == 0 &&
           used.tv_sec >= MAX_CPU_SECONDS;
}

static void demangle_on_own_stack(struct job *job)
{
    size_t stack = stack_needed(job->symbol);
    pthread_attr_t attributes;
    if (stack > MAX_STACK_BYTES || pthread_attr_init(&attributes) != 0)
        return;
    pthread_t thread;
    bool runs = pthread_attr_setstacksize(&attributes, stack) == 0 &&
                pthread_create(&thread, &attributes, demangle_until_cancelled, job) == 0;
    pthread_attr_destroy(&attributes);
    while (runs && pthread_timedjoin_np(thread, NULL, &(struct timespec){time(NULL) + 1, 0}) != 0) {
        if (ran_too_long(thread))
            pthread_cancel(thread);
    }
}

char *names_demangle(const char *symbol)
{
    if (!starts_with(symbol, "_Z"))
        return must_strdup(symbol);

    AUTO_FREE char *name = must_realloc(NULL, MAX_NAME_BYTES, 1);
    struct job job = {.symbol = symbol, .name = name};
    if (strlen(symbol) <= HARMLESS_SYMBOL_BYTES)
        demangle(&job);
    else
        demangle_on_own_stack(&job);
    name[job.length] = '\0';
    return must_strdup(job.done ? name : symbol);
}
