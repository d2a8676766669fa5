#include "fold/catalog.h"

enum {
    MAX_OPERATIONS = 1000000,
    MAX_PATHS = 100000 /* pairs of operation and stack; later ones keep only their site */
};

struct known_operation {
    struct operation operation;
    struct operation_key key;
    UT_hash_handle hh;
};

const struct kernel *definitions_kernel(const struct image *image, uint32_t id)
{
    static struct kernel_name name = {"(unknown)", "(unknown)", .name = "(unknown)"};
    static const struct kernel unknown = {.is.name = &name};
    const struct kernel *kernel = definition_of(image->definitions, id)->kernel;
    return kernel ? kernel : &unknown;
}

void catalog_release(struct fold *fold)
{
    HASH_CLEAR(hh, fold->operations);
    index_clear(&fold->groups);
}

static struct work work_of(struct operation_key key)
{
    static const char *const syncs[SYNC_KINDS] = {"context sync", "stream sync", "event sync"};
    static const char *const memory_calls[MEMORY_CALLS] = {
        "allocation", "pinned allocation", "registration", "free", "pinned free", "unregistration"};
    static const char *const builds[BUILD_KINDS] = {"module load", "graph instantiation"};
    struct work work = {key.kind,
                        key.in_graph,
                        key.blocking,
                        key.pageable,
                        .name = work_kind_names[key.kind],
                        .site = key.site};
    if (key.kind == WORK_COPY) {
        work.direction = key.detail;
    } else if (key.kind == WORK_SYNC) {
        work.name = syncs[key.detail];
    } else if (key.kind > WORK_SYNC) {
        work.name = (key.kind == WORK_BUILD ? builds : memory_calls)[key.detail];
    } else if (key.kernel) {
        const struct kernel_shape *shape = &key.kernel->is.shape;
        work.name = key.kernel->is.name->name;
        work.full_name = key.kernel->is.name->full_name;
        work.geometry = (struct geometry){.shared_bytes = shape->shared_bytes,
                                          .sms = shape->sms,
                                          .blocks_per_sm = shape->blocks_per_sm,
                                          .warps_per_sm = shape->warps_per_sm};
        memcpy(work.geometry.block, shape->block, sizeof shape->block);
    }
    return work;
}

/* Ends the key that is being built. */
static struct group *group_of_key(struct fold *fold)
{
    struct group **group = index_value(&fold->groups, sizeof(void *));
    return *group ? *group : (*group = report_alloc(fold->report, 1, sizeof **group));
}

static struct operation *find(const struct fold *fold, struct operation_key key)
{
    struct known_operation *known;
    HASH_FIND(hh, fold->operations, &key, sizeof key, known);
    return known ? &known->operation : NULL;
}

static const struct operation *loop_at(struct fold *fold, const struct stack *node);

/* A copy of `like`, at the key's stack. */
static struct operation *add(struct fold *fold, struct operation_key key, struct operation like)
{
    like.stack = key.stack;
    like.loop = key.stack ? loop_at(fold, key.stack->loop) : NULL;
    like.loop_depth = like.loop ? like.loop->loop_depth + 1 : 0;
    like.facts = stack_facts_of(key.stack);
    struct known_operation *known = report_alloc(fold->report, 1, sizeof *known);
    *known = (struct known_operation){like, .key = key};
    HASH_ADD(hh, fold->operations, key, sizeof key, known);
    return &known->operation;
}

/* The operation that stands for a FRAME_LOOP node; NULL for NULL. */
static const struct operation *loop_at(struct fold *fold, const struct stack *node)
{
    struct operation_key key = {.stack = node, .is_loop = true};
    struct operation *loop = node ? find(fold, key) : NULL;
    if (loop || !node)
        return loop;
    loop = add(fold, key, (struct operation){0});
    const struct operation *outer = loop->loop;
    while (outer && outer->stack->frame != node->frame)
        outer = outer->loop;
    loop->facts.recursive = outer;
    if (outer)
        ((struct operation *)outer)->facts.recursive = true;
    return loop;
}

static const struct operation *add_plain(struct fold *fold, struct operation_key key)
{
    if (fold->plain_operations == MAX_OPERATIONS) {
        fold_limit_exceeded(fold, "distinct pairs of operation and call site", MAX_OPERATIONS);
        return NULL;
    }
    fold->plain_operations++;
    struct operation *operation = add(fold, key, (struct operation){.is = work_of(key)});
    operation->plain = operation;
    operation->kernel = key.kernel ? key.kernel->is.name : NULL;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        operation->counted |= (uint32_t)work_counts_as(&operation->is, kind) << kind;
    sizes_set(operation);
    work_key_name(&fold->groups, &operation->is);
    operation->of_name = group_of_key(fold);
    operation->alike = key.kernel ? &key.kernel->is.name->alike : operation->of_name;
    work_key_form(&fold->groups, &operation->is);
    index_key_number(&fold->groups, (uintptr_t)key.site);
    operation->at_site = group_of_key(fold);
    return operation;
}

const struct operation *catalog_operation(struct fold *fold, struct operation_key key)
{
    struct operation *operation = find(fold, key);
    if (operation || !key.stack)
        return operation ? operation : add_plain(fold, key);

    struct operation_key plain_key = key;
    plain_key.stack = NULL;
    const struct operation *plain = catalog_operation(fold, plain_key);
    if (!plain || fold->paths == MAX_PATHS) {
        fold->report->places.stacks_cut = true;
        return plain;
    }
    fold->paths++;
    operation = add(fold, key, *plain);
    if (operation->kernel) {
        const struct known *kernel = &operation->kernel->known;
        struct known *all = &operation->facts.known;
        all->roles |= kernel->roles;
        operation->facts.compiles |= (kernel->roles & ROLE_COMPILES) != 0;
        if (all->framework == FRAMEWORK_PYTHON && kernel->framework)
            all->framework = kernel->framework;
    }
    operation->is.indirect = stack_is_indirect(key.stack, &operation->facts);
    return operation;
}

static struct operation_key key_of(struct image *image, const struct work_event *event)
{
    unsigned detail = event->head.detail;
    switch (event->head.kind) {
    case EVENT_KERNEL:
        return (struct operation_key){definitions_kernel(image, event->kernel),
                                      .kind = WORK_KERNEL};
    case EVENT_COPY:
        return (struct operation_key){.kind = WORK_COPY,
                                      .detail = direction_of(detail),
                                      .blocking = detail & COPY_BLOCKING,
                                      .pageable = detail & COPY_PAGEABLE};
    case EVENT_MEMSET:
        return (struct operation_key){.kind = WORK_MEMSET};
    case EVENT_SYNC:
        return (struct operation_key){.kind = WORK_SYNC, .detail = detail % SYNC_KINDS};
    case EVENT_MEMORY:
        detail %= MEMORY_CALLS;
        return (struct operation_key){.kind = detail < MEMORY_FREE ? WORK_ALLOCATION : WORK_FREE,
                                      .detail = detail};
    case EVENT_BUILD:
        return (struct operation_key){.kind = WORK_BUILD, .detail = detail % BUILD_KINDS};
    default:
        return (struct operation_key){.kind = WORK_GRAPH};
    }
}

static bool has_no_python(const struct place *place)
{
    return place->site && place->site->kind == SITE_THREAD;
}

static const struct stack *push(struct places *places, const struct stack *stack,
                                struct frame frame)
{
    return stack_push(places, stack, frame_intern(places, &frame));
}

/* Puts work beneath the stack that caused it: a backward pass beneath its forward line, and that of
 * a framework's own thread beneath whatever Python asked for last. */
static void graft(struct image *image, struct place *own, struct recent_operation *recent)
{
    struct places *places = &image->fold->report->places;
    uint32_t forward = recent->key.forward;
    struct place cause = definitions_place(image, recent->borrows ? recent->lender : forward);
    if (!cause.stack)
        return;
    /* A loop that goes back over one forward pass again and again is the cause of that work. */
    struct place pass = definitions_place(image, recent->key.repeated_pass);
    bool rewinds = pass.stack && !stack_lies_beneath(cause.stack, pass.stack->loop);
    cause = rewinds ? pass : cause;
    if (forward)
        cause.stack = push(places, cause.stack, (struct frame){FRAME_BACKWARD, .ordinal = rewinds});
    recent->borrowed_depth = cause.stack->depth;
    /* A backward pass can run on the thread that asked for it, whose frames say nothing more. */
    const struct stack *engine = stack_with_role(own->stack, ROLE_STARTS_PASS);
    recent->dropped_depth = engine ? engine->depth : 0;
    AUTO_FREE const struct stack **nodes = stack_nodes(has_no_python(own) ? NULL : own->stack);
    for (const struct stack **node = nodes; *node; node++)
        if ((*node)->depth > recent->dropped_depth)
            cause.stack = stack_push(places, cause.stack, (*node)->frame);
    const struct stack *users = stack_users_call(own->stack);
    if (users && users->depth > recent->dropped_depth)
        cause.site = own->site;
    *own = cause;
}

static __attribute__((noinline)) void look_up(struct image *image, const struct work_event *event,
                                              struct recent_operation *recent)
{
    static const struct site tuner = {SITE_THREAD, .thread = "autotuner"};
    struct fold *fold = image->fold;
    struct place place = definitions_place(image, event->stack);
    recent->borrows = has_no_python(&place) && !event->forward;
    recent->lends = place.stack && !has_no_python(&place) && !event->forward;
    recent->starts_pass = recent->lends && place.stack->frame->known.roles & ROLE_STARTS_PASS;
    graft(image, &place, recent);
    if (recent->borrows && recent->key.by_tuner)
        place.stack =
            push(&fold->report->places, place.stack,
                 (struct frame){FRAME_THREAD, ORIGIN_LIBRARY, .site = &tuner, .ordinal = 1});

    struct operation_key key = key_of(image, event);
    key.site = place.site;
    key.stack = recent->stack = place.stack;
    recent->operation = event->head.kind == EVENT_POSITION ? NULL : catalog_operation(fold, key);
    recent->loop = recent->operation ? recent->operation->loop
                                     : loop_at(fold, place.stack ? place.stack->loop : NULL);
}

const struct recent_operation *catalog_recall(struct thread *thread, const struct work_event *event)
{
    struct image *image = thread->image;
    struct recent_key key = {event->stack,
                             event->kernel,
                             event->forward,
                             event->forward ? image->repeated_pass : ID_NONE,
                             (uint16_t)(event->head.kind << 8 | event->head.detail),
                             thread->is_tuner};
    /* Ids count up, so work that comes in the order of its first time reads memory in order too. */
    uint32_t at = key.stack + 4 * key.kernel + 3 * key.forward + 61 * key.kind_and_detail;
    struct recent_operation *recent = &image->recent[at % RECENT_OPERATIONS];
    if (memcmp(&recent->key, &key, sizeof key) != 0 ||
        (recent->borrows && recent->lender != image->last_python_stack)) {
        *recent = (struct recent_operation){key, .lender = image->last_python_stack};
        look_up(image, event, recent);
    }
    if (recent->lends)
        image->last_python_stack = event->stack;
    return recent;
}
