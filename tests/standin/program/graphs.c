/* Actions on graphs. A graph has a one-letter name, and is instantiated at its first use. */
#include "program/script.h"

#include <stdlib.h>

struct graph {
    CUgraph graph;
    CUgraphExec exec;
};

enum {
    BEGIN_V2,
    BEGIN_V1,
    BEGIN_TO_GRAPH,
    BEGIN_AGAIN
};

static _Thread_local struct graph graphs[26];
static _Thread_local CUstream capturing;
static int begin_form, instantiate_form, update_form;

static struct graph *read_graph(struct script *script)
{
    const char *name = script_word(script);
    if (name[0] < 'a' || name[0] > 'z' || name[1])
        script_die("'%s' is no graph: use a to z", name);
    return &graphs[name[0] - 'a'];
}

static CUgraph source_of(struct script *script, struct graph *graph)
{
    if (!graph->graph)
        CALL(cuGraphCreate, &graph->graph, 0);
    return graph->graph;
}

static CUgraphExec exec_of(struct script *script, struct graph *graph)
{
    if (graph->exec)
        return graph->exec;
    CUgraph source = source_of(script, graph);
    if (instantiate_form == 0)
        CALL(cuGraphInstantiateWithFlags, &graph->exec, source, 0);
    else if (instantiate_form == 1)
        CALL(cuGraphInstantiateWithParams, &graph->exec, source,
             &(CUDA_GRAPH_INSTANTIATE_PARAMS){0});
    else if (instantiate_form == 2)
        CALL(cuGraphInstantiate, &graph->exec, source, NULL, NULL, 0);
    else
        CALL(cuGraphInstantiate_v2, &graph->exec, source, NULL, NULL, 0);
    return graph->exec;
}

static CUgraphNode nth_node(CUgraph graph, size_t index)
{
    CUgraphNode nodes[index + 1];
    size_t count = index + 1;
    if (gpu_driver()->to_cuGraphGetNodes(graph, nodes, &count) || count <= index)
        script_die("the graph has no node %zu", index);
    return nodes[index];
}

/* One index, or a path of them through child graphs. */
static CUgraphNode read_node(struct script *script, const struct graph *graph)
{
    CUgraphNode node = nth_node(graph->graph, script_number(script, 0));
    for (size_t index; (index = script_number(script, SIZE_MAX)) != SIZE_MAX;) {
        CUgraph child;
        CALL(cuGraphChildGraphNodeGetGraph, node, &child);
        node = nth_node(child, index);
    }
    return node;
}

static void choose_forms(struct script *script)
{
    begin_form = script_choice(script, "cuStreamBeginCapture_v2 cuStreamBeginCapture "
                                       "cuStreamBeginCaptureToGraph");
    instantiate_form =
        script_choice(script, "cuGraphInstantiateWithFlags cuGraphInstantiateWithParams "
                              "cuGraphInstantiate cuGraphInstantiate_v2");
    update_form = script_choice(script, "cuGraphExecUpdate_v2 cuGraphExecUpdate");
}

static CUresult capture_block(struct script *script, CUstream stream, CUgraph *graph, int form)
{
    struct script block = script_block(script);
    block.stream = capturing = stream;
    if (form == BEGIN_V2)
        CALL(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    else if (form == BEGIN_V1)
        CALL(cuStreamBeginCapture, stream);
    else if (form == BEGIN_AGAIN)
        CALL(cuStreamBeginRecaptureToGraph, stream, CU_STREAM_CAPTURE_MODE_GLOBAL, *graph, NULL,
             NULL);
    else
        CALL(cuStreamBeginCaptureToGraph, stream, *graph, NULL, NULL, 0,
             CU_STREAM_CAPTURE_MODE_GLOBAL);
    script_run(block);
    return gpu_driver()->to_cuStreamEndCapture(stream, graph);
}

static CUstream new_stream(struct script *script)
{
    CUstream stream;
    CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

static void capture_on(struct script *script, CUstream stream)
{
    struct graph *graph = read_graph(script);
    *graph = (struct graph){0};
    if (begin_form == BEGIN_TO_GRAPH)
        source_of(script, graph);
    gpu_check(script, "the capture", capture_block(script, stream, &graph->graph, begin_form));
}

static void capture(struct script *script)
{
    capture_on(script, new_stream(script));
}

static void recapture(struct script *script)
{
    CUgraph *graph = &read_graph(script)->graph;
    gpu_check(script, "the capture", capture_block(script, new_stream(script), graph, BEGIN_AGAIN));
}

static void capture_default_stream(struct script *script)
{
    capture_on(script, NULL);
}

static void capture_spoiled(struct script *script)
{
    CUgraph graph = NULL;
    if (capture_block(script, new_stream(script), &graph, BEGIN_V2) == CUDA_SUCCESS)
        script_die("the capture was not spoiled");
}

static void branch(struct script *script)
{
    struct script block = script_block(script);
    CUevent event;
    block.stream = new_stream(script);
    CALL(cuEventCreate, &event, 0);
    CALL(cuEventRecord, event, capturing);
    CALL(cuStreamWaitEvent, block.stream, event, 0);
    script_run(block);
    CALL(cuEventRecord, event, block.stream);
    CALL(cuStreamWaitEvent, capturing, event, 0);
}

static void replay(struct script *script)
{
    CUgraphExec exec = exec_of(script, read_graph(script));
    for (unsigned long count = script_number(script, 1); count > 0; count--)
        CALL(cuGraphLaunch, exec, script->stream);
}

static void instantiate(struct script *script)
{
    CALL(cuGraphUpload, exec_of(script, read_graph(script)), script->stream);
}

static void set_enabled(struct script *script, bool enabled)
{
    struct graph *graph = read_graph(script);
    CUgraphNode node = read_node(script, graph);
    CALL(cuGraphNodeSetEnabled, exec_of(script, graph), node, enabled);
}

static void enable(struct script *script)
{
    set_enabled(script, true);
}

static void disable(struct script *script)
{
    set_enabled(script, false);
}

static void update(struct script *script)
{
    CUgraphExec exec = exec_of(script, read_graph(script));
    CUgraph source = read_graph(script)->graph;
    CUgraphExecUpdateResultInfo info;
    if (update_form == 0)
        CALL(cuGraphExecUpdate_v2, exec, source, &info);
    else
        CALL(cuGraphExecUpdate, exec, source, &info.errorNode, &info.result);
}

static void nest(struct script *script)
{
    CUgraph parent = source_of(script, read_graph(script));
    CUgraphNode node;
    CALL(cuGraphAddChildGraphNode, &node, parent, NULL, 0, read_graph(script)->graph);
}

static CUDA_KERNEL_NODE_PARAMS_v2 kernel_named(const char *name)
{
    return (CUDA_KERNEL_NODE_PARAMS_v2){gpu_function(name), 1, 1, 1, 128, 1, 1, .kern = NULL};
}

/* By its CUkernel alone, which a node allows. */
static void add_kernel(struct script *script)
{
    CUgraph graph = source_of(script, read_graph(script));
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = kernel_named(script_name(script));
    kernel.kern = (CUkernel)kernel.func;
    kernel.func = NULL;
    CUgraphNode node;
    CALL(cuGraphAddKernelNode_v2, &node, graph, NULL, 0, &kernel);
    CALL(cuGraphAddEmptyNode, &node, graph, NULL, 0);
}

static void add_conditional(struct script *script)
{
    CUgraph graph = source_of(script, read_graph(script));
    CUgraphNodeParams what = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                              .conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1}};
    CUgraphNode node;
    CALL(cuGraphConditionalHandleCreate, &what.conditional.handle, graph, NULL,
         (unsigned)script_number(script, 1), CU_GRAPH_COND_ASSIGN_DEFAULT);
    CALL(cuGraphAddNode, &node, graph, NULL, 0, &what);
    CUgraph body = what.conditional.phGraph_out[0];
    gpu_check(script, "the body", capture_block(script, new_stream(script), &body, BEGIN_TO_GRAPH));
}

static void make_device_updatable(struct script *script)
{
    CUgraphNode node = read_node(script, read_graph(script));
    CUkernelNodeAttrValue value = {.deviceUpdatableKernelNode.deviceUpdatable = 1};
    CALL(cuGraphKernelNodeSetAttribute, node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
         &value);
}

static void set_kernel(struct script *script, CUgraphExec exec, CUgraphNode node, int form)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = kernel_named(script_name(script));
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                             .kernel = {kernel.func, 1, 1, 1, 128, 1, 1, .kern = NULL}};
    CUDA_KERNEL_NODE_PARAMS_v1 old = {kernel.func, 1, 1, 1, 128, 1, 1, .extra = NULL};
    if (form == 0)
        CALL(cuGraphExecKernelNodeSetParams_v2, exec, node, &kernel);
    else if (form == 1)
        CALL(cuGraphExecKernelNodeSetParams, exec, node, &old);
    else
        CALL(cuGraphExecNodeSetParams, exec, node, &any);
}

/* The sizes are never freed: the stand-in keeps the pointer. */
static void set_batch(struct script *script, CUgraphExec exec, CUgraphNode node)
{
    union standin_batch_node batch;
    CALL(cuGraphNodeGetParams, node, &batch.any);
    size_t *sizes = calloc(batch.count, sizeof *sizes);
    for (size_t i = 0; sizes && i < batch.count; i++)
        sizes[i] = script_number(script, 0);
    batch.sizes = sizes;
    CALL(cuGraphExecNodeSetParams, exec, node, &batch.any);
}

static void set_node(struct script *script)
{
    struct graph *graph = read_graph(script);
    CUgraphExec exec = exec_of(script, graph);
    CUgraphNode node = read_node(script, graph);
    int form = script_choice(script, "kernel kernel-v1 any-kernel copy memset batch child");
    if (form < 3) {
        set_kernel(script, exec, node, form);
    } else if (form == 3) {
        CUDA_MEMCPY3D copy;
        CALL(cuGraphMemcpyNodeGetParams, node, &copy);
        copy.WidthInBytes = script_number(script, 1);
        CALL(cuGraphExecMemcpyNodeSetParams, exec, node, &copy, NULL);
    } else if (form == 4) {
        CUDA_MEMSET_NODE_PARAMS fill;
        CALL(cuGraphMemsetNodeGetParams, node, &fill);
        fill.width = script_number(script, 1);
        CALL(cuGraphExecMemsetNodeSetParams, exec, node, &fill, NULL);
    } else if (form == 5) {
        set_batch(script, exec, node);
    } else {
        CALL(cuGraphExecChildGraphNodeSetParams, exec, node, read_graph(script)->graph);
    }
}

static void destroy_source(struct script *script)
{
    struct graph *graph = read_graph(script);
    CALL(cuGraphDestroy, graph->graph);
    graph->graph = NULL;
}

static void destroy_exec(struct script *script)
{
    struct graph *graph = read_graph(script);
    CALL(cuGraphExecDestroy, graph->exec);
    graph->exec = NULL;
}

const struct action graph_actions[] = {
    {"capture", capture},
    {"recapture", recapture},
    {"capture-default", capture_default_stream},
    {"capture-spoiled", capture_spoiled},
    {"branch", branch},
    {"instantiate", instantiate},
    {"replay", replay},
    {"enable", enable},
    {"disable", disable},
    {"update", update},
    {"nest", nest},
    {"add-kernel", add_kernel},
    {"conditional", add_conditional},
    {"device-updatable", make_device_updatable},
    {"set-node", set_node},
    {"destroy-graph", destroy_source},
    {"destroy-exec", destroy_exec},
    {"graph-forms", choose_forms},
    {NULL, NULL},
};
