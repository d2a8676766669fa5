#include "fold/graphs.h"

#include "fold/definitions.h"

struct node {
    uint64_t handle, top_handle;
    enum node_kind kind;
    uint32_t kernel;
    uint32_t grid[3];
    uint64_t bytes;
    uint8_t copy_detail;
    bool disabled, device_updatable;
    struct node *next_in_batch; /* each copy of a batch is a node, and all have one handle */
    UT_hash_handle hh;
};

struct graph {
    uint64_t handle;
    struct node **nodes;
    size_t node_count;
    struct node *by_handle;
    bool mismatched; /* a change could not be placed */
    struct graph_content content;
    const struct site *content_site;
    bool content_is_current;
    UT_hash_handle hh;
};

/* An update comes with the nodes of another graph of the same shape. They replace the old ones of
 * their kind in order, which keeps each old node's handle and whether it is enabled. */
struct graph_walk {
    uint64_t graph, below;
    bool updating;
    size_t next[NODE_KINDS];
};

static struct graph *find_graph(const struct image *image, uint64_t handle)
{
    struct graph *graph;
    HASH_FIND(hh, image->graphs, &handle, sizeof handle, graph);
    return graph;
}

static struct node *find_node(const struct graph *graph, uint64_t handle)
{
    struct node *node;
    HASH_FIND(hh, graph->by_handle, &handle, sizeof handle, node);
    return node;
}

static void release_graph(struct graph *graph)
{
    HASH_CLEAR(hh, graph->by_handle);
    for (size_t i = 0; i < graph->node_count; i++)
        free(graph->nodes[i]);
    free(graph->nodes);
    tally_release(&graph->content.work);
    free(graph);
}

void graphs_release(struct image *image)
{
    HASH_RELEASE(image->graphs, release_graph);
}

static void set_parameters(struct node *node, const struct graph_event *event)
{
    node->kernel = event->kernel;
    memcpy(node->grid, event->grid, sizeof node->grid);
    node->bytes = event->bytes;
    node->copy_detail = event->copy_detail;
}

static void add_node(struct graph *graph, const struct graph_event *event)
{
    struct node *node = must_calloc(1, sizeof *node);
    *node = (struct node){.handle = event->node,
                          .top_handle = event->top_node,
                          .kind = (enum node_kind)event->node_kind,
                          .device_updatable = event->device_updatable};
    set_parameters(node, event);
    struct node *last = graph->node_count ? graph->nodes[graph->node_count - 1] : NULL;
    *APPEND(graph->nodes, graph->node_count) = node;
    if (last && last->handle == node->handle)
        last->next_in_batch = node;
    else
        HASH_ADD(hh, graph->by_handle, handle, sizeof node->handle, node);
}

static void update_next_node(struct graph *graph, struct graph_walk *walk,
                             const struct graph_event *event)
{
    for (size_t *at = &walk->next[event->node_kind]; *at < graph->node_count;) {
        struct node *node = graph->nodes[(*at)++];
        bool is_meant =
            !walk->below || node->top_handle == walk->below || node->handle == walk->below;
        if (node->kind == event->node_kind && is_meant) {
            set_parameters(node, event);
            return;
        }
    }
    graph->mismatched = true;
}

static void change_node(struct graph *graph, const struct graph_event *event)
{
    struct node *node = find_node(graph, event->node);
    if (!node || (event->head.detail == GRAPH_SET_NODE && node->kind != event->node_kind))
        graph->mismatched = true;
    else if (event->head.detail == GRAPH_SET_NODE)
        set_parameters(node, event);
    else
        for (; node; node = node->next_in_batch)
            node->disabled = event->head.detail == GRAPH_DISABLE_NODE;
}

static void begin_walk(struct thread *thread, const struct graph_event *event)
{
    if (!thread->walk)
        thread->walk = must_calloc(1, sizeof *thread->walk);
    *thread->walk = (struct graph_walk){event->graph, event->node,
                                        .updating = event->head.detail == GRAPH_UPDATE};
}

bool graphs_change(struct image *image, struct thread *thread, const struct graph_event *event)
{
    enum graph_change change = event->head.detail;
    if (change > GRAPH_DEVICE_LAUNCH || event->node_kind >= NODE_KINDS)
        return false;
    struct graph *graph = find_graph(image, event->graph);
    if (graph && (change == GRAPH_CREATE || change == GRAPH_DESTROY)) {
        HASH_DEL(image->graphs, graph);
        release_graph(graph);
        graph = NULL;
    }
    if (change == GRAPH_CREATE) {
        graph = must_calloc(1, sizeof *graph);
        graph->handle = event->graph;
        HASH_ADD(hh, image->graphs, handle, sizeof graph->handle, graph);
    }
    /* Its making was not seen. That becomes a doubt only if it is launched. */
    if (!graph)
        return true;

    graph->content_is_current = false;
    if (change == GRAPH_CREATE || change == GRAPH_UPDATE)
        begin_walk(thread, event);
    else if (change == GRAPH_DEVICE_LAUNCH)
        image->device_may_launch = true;
    else if (change != GRAPH_NODE)
        change_node(graph, event);
    else if (!thread->walk || thread->walk->graph != event->graph)
        return false;
    else if (thread->walk->updating)
        update_next_node(graph, thread->walk, event);
    else
        add_node(graph, event);
    return true;
}

static void add_to_content(struct image *image, struct graph_content *content,
                           const struct node *node, const struct site *site)
{
    struct operation_key key = {.site = site, .kind = WORK_MEMSET, .in_graph = true};
    uint64_t size = node->bytes;
    if (node->kind == NODE_KERNEL) {
        key.kind = WORK_KERNEL;
        key.kernel = definitions_kernel(image, node->kernel);
        size = blocks_in(node->grid);
        content->kernels++;
        content->starts_step |= key.kernel->is.name->starts_step;
    } else if (size == 0) {
        return;
    } else if (node->kind == NODE_COPY) {
        key.kind = WORK_COPY;
        key.detail = direction_of(node->copy_detail);
    }
    const struct operation *operation = definitions_operation(image, key);
    if (operation)
        tally_entry_add(tally_entry(&content->work, operation), size, node->grid);
}

const struct graph_content *graphs_content(struct image *image, uint64_t handle,
                                           const struct site *site)
{
    struct graph *graph = find_graph(image, handle);
    if (!graph)
        return NULL;
    struct graph_content *content = &graph->content;
    if (graph->content_is_current && graph->content_site == site)
        return content;

    tally_clear(&content->work);
    content->work.lower_bound = graph->mismatched;
    content->kernels = 0;
    content->starts_step = false;
    for (size_t i = 0; i < graph->node_count; i++) {
        const struct node *node = graph->nodes[i];
        content->work.lower_bound |= node->kind == NODE_OPAQUE || node->device_updatable;
        if (node->kind != NODE_OPAQUE && !node->disabled)
            add_to_content(image, content, node, site);
    }
    graph->content_site = site;
    graph->content_is_current = true;
    return content;
}
