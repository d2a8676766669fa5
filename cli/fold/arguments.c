/* Compares the arguments of an operation from each occurrence to the next. */
#include "fold/parts.h"

enum {
    /* The shim sends at least this many in a row; later ones have gaps between them. */
    SAMPLES = 48,
    LONGEST_SWAP = 4,
    NEIGHBOURS = 32,
    MAX_ADDRESSES = 1 << 18
};

struct sampled {
    const struct operation *operation;
    uint32_t rank; /* by first occurrence, which is the order of a loop's body */
    uint32_t count, values;
    uint64_t moment;             /* of its last sample, by the thread's samples */
    uint64_t sums[LONGEST_SWAP]; /* of the pointers of its last samples, by their number */
    struct argument_pointer *pointers;
    size_t pointer_count;
    UT_hash_handle hh;
};

/* Who was last given an address. */
struct holder {
    uint64_t address, moment;
    const struct sampled *by;
    UT_hash_handle hh;
};

static const struct argument_pointer *pointer_at(const struct sampled *sampled, uint32_t offset)
{
    ARRAY_EACH (const struct argument_pointer, old, sampled->pointers, sampled->pointer_count)
        if (old->offset == offset)
            return old;
    return NULL;
}

static struct holder *holder_of(const struct arguments *all, uint64_t address)
{
    struct holder *holder;
    HASH_FIND(hh, all->holders, &address, sizeof address, holder);
    return holder;
}

static const struct argument_pointer *first_with(const struct sampled *sampled, uint64_t address)
{
    ARRAY_EACH (const struct argument_pointer, each, sampled->pointers, sampled->pointer_count)
        if (each->address == address)
            return each;
    return NULL;
}

/* Two kernels lay their parameters out differently, so it goes by the order of the two. */
static bool exchanges(const struct sampled *sampled, const struct argument_pointer *now,
                      size_t count, const struct sampled *other)
{
    const struct argument_pointer *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct argument_pointer *old = first_with(sampled, now[i].address);
        const struct argument_pointer *theirs = first_with(other, now[i].address);
        if (!theirs || !old || old->offset != now[i].offset)
            continue;
        if (latest && theirs < latest)
            return true;
        latest = theirs;
    }
    return false;
}

/* With the later kernels of the last turn. */
static void find_exchanges(const struct sampled *sampled, const struct argument_pointer *now,
                           size_t count)
{
    const struct sampled *other = sampled->hh.next;
    for (int i = 0; other && i < NEIGHBOURS; i++, other = other->hh.next) {
        if (other->moment > sampled->moment && other->operation->is.kind == WORK_KERNEL &&
            sampled->operation->is.kind == WORK_KERNEL && exchanges(sampled, now, count, other))
            facts_to_fill(sampled->operation)->exchanges =
                facts_to_fill(other->operation)->exchanges = true;
    }
}

static void compare(const struct arguments *all, const struct sampled *sampled,
                    const struct arguments_event *event, size_t count, uint64_t sum)
{
    struct argument_facts *facts = facts_to_fill(sampled->operation);
    enum argument_change change =
        event->values == sampled->values ? ARGUMENTS_SAME : ARGUMENTS_SCALARS;
    uint32_t moving = 0;
    bool fed = false;
    const struct argument_pointer *pointers = (const struct argument_pointer *)(event + 1);
    for (const struct argument_pointer *now = pointers; now < pointers + count; now++) {
        const struct argument_pointer *old = pointer_at(sampled, now->offset);
        if (!old || old->address == now->address)
            continue;
        moving++;
        /* What an earlier operation of the body was given came in this turn, not from the last. */
        const struct holder *holder = holder_of(all, now->address);
        fed |= holder && holder->moment >= sampled->moment && holder->by->rank >= sampled->rank;
        if (change != ARGUMENTS_BUFFERS)
            change = old->allocation == now->allocation ? ARGUMENTS_SLICES : ARGUMENTS_BUFFERS;
    }
    for (size_t i = 0; moving && i < smaller_of(sampled->count, LONGEST_SWAP); i++)
        change = sampled->sums[i] == sum ? ARGUMENTS_SWAP : change;
    if (sampled->count <= LONGEST_SWAP)
        find_exchanges(sampled, pointers, count);
    facts->compared++;
    facts->changes[change]++;
    facts->fed += fed;
    facts->pointers = (uint32_t)larger_of(facts->pointers, count);
    facts->moving_pointers = (uint32_t)larger_of(facts->moving_pointers, moving);
}

static void hold(struct arguments *all, const struct sampled *sampled, uint64_t address)
{
    if (HASH_COUNT(all->holders) == MAX_ADDRESSES && !holder_of(all, address))
        return;
    struct holder *holder;
    HASH_GET(all->holders, address, address, holder);
    holder->moment = all->moment;
    holder->by = sampled;
}

void arguments_fold(struct thread *thread, const struct arguments_event *event)
{
    if (!thread->last_work)
        return;
    struct arguments *all = &thread->arguments;
    struct sampled *sampled;
    HASH_GET(all->sampled, operation, thread->last_work, sampled);
    if (!sampled->count)
        sampled->rank = HASH_COUNT(all->sampled);
    const struct argument_pointer *pointers = (const struct argument_pointer *)(event + 1);
    size_t count =
        smaller_of((event->head.bytes - sizeof *event) / sizeof *pointers, MAX_ARGUMENT_POINTERS);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ sum >> 29 ^ pointers[i].address) * 0x9e3779b97f4a7c15ULL;
    if (sampled->count && sampled->count < SAMPLES)
        compare(all, sampled, event, count, sum);

    sampled->moment = ++all->moment;
    sampled->sums[sampled->count++ % LONGEST_SWAP] = sum;
    sampled->values = event->values;
    sampled->pointer_count = count;
    sampled->pointers = must_realloc(sampled->pointers, count + 1, sizeof *pointers);
    memcpy(sampled->pointers, pointers, count * sizeof *pointers);
    /* An upload ahead of its turn is no result of the last one. */
    const struct work *work = &sampled->operation->is;
    for (size_t i = 0; i < count && (work->kind != WORK_COPY || work->direction != HOST_TO_DEVICE);
         i++)
        hold(all, sampled, pointers[i].address);
}

static void release_sampled(struct sampled *sampled)
{
    free(sampled->pointers);
    free(sampled);
}

void arguments_release(struct arguments *all)
{
    HASH_RELEASE(all->sampled, release_sampled);
    HASH_RELEASE(all->holders, free);
}
