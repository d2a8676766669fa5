/* What each executable graph of a process image would run now. */
#include "fold/catalog.h"
#include "fold/parts.h"

/* Each copy of a batch is a node, and all of them have one handle. */
struct node {
    uint64_t handle, top_handle;
    bool disabled, device_updatable;
    struct graph_event is; /* the last that gave its parameters */
};

struct first_node {
    uint64_t handle;
    size_t at;
};

struct graph {
    uint64_t handle;
    struct node *nodes;
    size_t node_count;
    struct index first_nodes;
    /* An update comes with the nodes of another graph of the same shape. They replace the old ones
     * of their kind in order, which keeps each old node's handle and whether it is enabled. */
    struct update {
        bool has_begun;
        uint64_t below;
        size_t next[NODE_KINDS];
    } update;
    bool mismatched; /* a change could not be placed */
    struct graph_content content;
    const struct site *content_site;
    bool content_is_current;
    UT_hash_handle hh;
};

static struct graph *find_graph(const struct image *image, uint64_t handle)
{
    struct graph *graph;
    HASH_FIND(hh, image->graphs, &handle, sizeof handle, graph);
    return graph;
}

static void release_graph(struct graph *graph)
{
    index_clear(&graph->first_nodes);
    free(graph->nodes);
    tally_release(&graph->content.work);
    free(graph);
}

void graphs_release(struct image *image)
{
    HASH_RELEASE(image->graphs, release_graph);
}

static void add_node(struct graph *graph, const struct graph_event *event)
{
    if (!graph->node_count || graph->nodes[graph->node_count - 1].handle != event->node)
        INDEX_GET(&graph->first_nodes, struct first_node, event->node)->at = graph->node_count;
    *APPEND(graph->nodes, graph->node_count) =
        (struct node){event->node, event->top_node, false, event->device_updatable, *event};
}

/* These two give false where there is no such node. */
static bool update_next_node(struct graph *graph, const struct graph_event *event)
{
    uint64_t below = graph->update.below;
    for (size_t *at = &graph->update.next[event->node_kind]; *at < graph->node_count;) {
        struct node *node = &graph->nodes[(*at)++];
        if (node->is.node_kind == event->node_kind &&
            (!below || node->top_handle == below || node->handle == below)) {
            node->is = *event;
            return true;
        }
    }
    return false;
}

static bool change_node(struct graph *graph, const struct graph_event *event)
{
    struct first_node *first = INDEX_FIND(&graph->first_nodes, struct first_node, event->node);
    if (!first)
        return false;
    struct node *node = &graph->nodes[first->at];
    if (event->head.detail != GRAPH_SET_NODE)
        for (; node < graph->nodes + graph->node_count && node->handle == event->node; node++)
            node->disabled = event->head.detail == GRAPH_DISABLE_NODE;
    else if (node->is.node_kind == event->node_kind)
        node->is = *event;
    else
        return false;
    return true;
}

bool graphs_change(struct image *image, const struct graph_event *event)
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
    /* One whose making was not seen becomes a doubt only if it is launched. */
    if (!graph || change == GRAPH_CREATE)
        return true;

    graph->content_is_current = false;
    if (change == GRAPH_UPDATE)
        graph->update = (struct update){true, .below = event->node};
    else if (change == GRAPH_DEVICE_LAUNCH)
        image->device_may_launch = true;
    else if (change != GRAPH_NODE)
        graph->mismatched |= !change_node(graph, event);
    else if (graph->update.has_begun)
        graph->mismatched |= !update_next_node(graph, event);
    else
        add_node(graph, event);
    return true;
}

static void add_to_content(struct image *image, struct graph_content *content,
                           const struct graph_event *node, const struct site *site)
{
    struct operation_key key = {.site = site, .kind = WORK_MEMSET, .in_graph = true};
    uint64_t size = node->bytes;
    if (node->node_kind == NODE_KERNEL) {
        key.kind = WORK_KERNEL;
        key.kernel = definitions_kernel(image, node->kernel);
        size = blocks_in(node->grid);
        content->kernels++;
        content->starts_step |= key.kernel->is.name->starts_step;
    } else if (size == 0) {
        return;
    } else if (node->node_kind == NODE_COPY) {
        key.kind = WORK_COPY;
        key.detail = direction_of(node->copy_detail);
    }
    const struct operation *operation = catalog_operation(image->fold, key);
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
    ARRAY_EACH (const struct node, node, graph->nodes, graph->node_count) {
        content->work.lower_bound |= node->is.node_kind == NODE_OPAQUE || node->device_updatable;
        if (node->is.node_kind != NODE_OPAQUE && !node->disabled)
            add_to_content(image, content, &node->is, site);
    }
    graph->content_site = site;
    graph->content_is_current = true;
    return content;
}
