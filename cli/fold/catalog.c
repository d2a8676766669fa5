#include "fold/catalog.h"

struct known_operation {
    struct operation operation;
    struct operation_key key;
    UT_hash_handle hh;
};

static struct kernel_name unknown_name = {"(unknown)", "(unknown)", .name = "(unknown)"};
const struct kernel catalog_unknown_kernel = {.is.name = &unknown_name};

void catalog_release(struct catalog *catalog)
{
    HASH_CLEAR(hh, catalog->operations);
    index_clear(&catalog->groups);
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
static struct group *group_of_key(struct catalog *catalog)
{
    struct group **group = index_value(&catalog->groups, sizeof(void *));
    return *group ? *group : (*group = report_alloc(catalog->report, 1, sizeof **group));
}

static void describe(struct catalog *catalog, struct operation *operation, struct operation_key key)
{
    *operation = (struct operation){.is = work_of(key), .plain = operation};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        operation->counted |= (uint32_t)work_counts_as(&operation->is, kind) << kind;
    sizes_set(operation);
    work_key_name(&catalog->groups, &operation->is);
    operation->of_name = group_of_key(catalog);
    operation->alike = key.kernel ? &key.kernel->is.name->alike : operation->of_name;
    work_key_form(&catalog->groups, &operation->is);
    index_key_number(&catalog->groups, (uintptr_t)key.site);
    operation->at_site = group_of_key(catalog);
}

static struct known_operation *find_operation(const struct catalog *catalog,
                                              struct operation_key key)
{
    struct known_operation *known;
    HASH_FIND(hh, catalog->operations, &key, sizeof key, known);
    return known;
}

static struct operation *add_operation(struct catalog *catalog, struct operation_key key)
{
    struct known_operation *known = report_alloc(catalog->report, 1, sizeof *known);
    known->key = key;
    HASH_ADD(hh, catalog->operations, key, sizeof key, known);
    return &known->operation;
}

static void put_in_loop(struct operation *operation, const struct stack *stack,
                        const struct operation *loop)
{
    operation->stack = stack;
    operation->loop = loop;
    operation->loop_depth = loop ? loop->loop_depth + 1 : 0;
    operation->facts = stack_facts_of(stack);
}

const struct operation *catalog_loop(struct catalog *catalog, const struct stack *node)
{
    struct operation_key key = {.stack = node, .is_loop = true};
    struct known_operation *known = node ? find_operation(catalog, key) : NULL;
    if (known || !node)
        return known ? &known->operation : NULL;
    const struct operation *outer = catalog_loop(catalog, node->loop);
    struct operation *loop = add_operation(catalog, key);
    put_in_loop(loop, node, outer);
    loop->facts.recursive = false;
    while (outer && outer->stack->frame != node->frame)
        outer = outer->loop;
    if (outer)
        loop->facts.recursive = ((struct operation *)outer)->facts.recursive = true;
    return loop;
}

const struct operation *catalog_operation(struct catalog *catalog, struct operation_key key)
{
    struct known_operation *known = find_operation(catalog, key);
    if (known)
        return &known->operation;
    if (!key.stack) {
        if (catalog->plain_operations == MAX_OPERATIONS) {
            report_limit_exceeded(catalog->report, "distinct pairs of operation and call site",
                                  MAX_OPERATIONS);
            return NULL;
        }
        catalog->plain_operations++;
        struct operation *plain = add_operation(catalog, key);
        describe(catalog, plain, key);
        return plain;
    }

    struct operation_key plain_key = key;
    plain_key.stack = NULL;
    const struct operation *plain = catalog_operation(catalog, plain_key);
    if (!plain || catalog->paths == MAX_PATHS) {
        catalog->report->places.stacks_cut = true;
        return plain;
    }
    catalog->paths++;
    struct operation *operation = add_operation(catalog, key);
    *operation = *plain;
    put_in_loop(operation, key.stack, catalog_loop(catalog, key.stack->loop));

    if (key.kernel) {
        const struct known *kernel = &key.kernel->is.name->known;
        struct known *all = &operation->facts.known;
        all->roles |= kernel->roles;
        operation->facts.compiles |= (kernel->roles & ROLE_COMPILES) != 0;
        if (all->framework == FRAMEWORK_PYTHON && kernel->framework)
            all->framework = kernel->framework;
    }
    operation->is.indirect = stack_is_indirect(key.stack, &operation->facts);
    return operation;
}

const struct kernel_name *catalog_kernel_of(const struct operation *operation)
{
    const struct kernel *kernel = ((const struct known_operation *)operation)->key.kernel;
    return kernel ? kernel->is.name : NULL;
}
