#include "rules/loop_advice.h"

#include "rules/advice.h"
#include "rules/loop_survey.h"

struct evidence {
    struct makeup makeup; /* of what most turns hold */
    enum framework framework;
    const struct frame *frame; /* the loop's, or NULL */
    unsigned traits;
    bool long_body, fills_gradients, by_cublas, norms, averages;
    bool sizes_differ; /* so its items are no rows of one tensor */
};

static bool is_named(const struct work *work, const char *part)
{
    return work->kind == WORK_KERNEL && strstr(work->name, part);
}

static struct evidence gather(const struct source_loop *loop, const struct operation *source,
                              const struct tally *body)
{
    struct evidence evidence = {.frame = source ? source->stack->frame : NULL,
                                .long_body =
                                    loop->operations > SHORT_BODY_OPERATIONS * loop->all_turns};
    evidence.traits = source ? evidence.frame->traits : 0;
    uint64_t backward = 0, fills = 0, scalings = 0, sums = 0, others = 0;
    TALLY_EACH (entry, body) {
        const struct work *work = &entry->work;
        const struct stack_facts *facts = &entry->operation->facts;
        enum framework framework = framework_of_work(work, facts->framework);
        evidence.framework = framework > evidence.framework ? framework : evidence.framework;
        backward += facts->backward ? entry->ruled : 0;
        fills += facts->backward && (work->kind == WORK_MEMSET || is_named(work, "fill"))
                     ? entry->ruled
                     : 0;
        evidence.by_cublas |= stack_passes_module(entry->operation->stack, "libcublas");
        if (facts->backward || (work->kind >= WORK_SYNC && 2 * work->count <= loop->all_turns))
            continue;
        makeup_add(&evidence.makeup, work);
        evidence.norms |= is_named(work, "norm");
        evidence.sizes_differ |= work->kind == WORK_KERNEL && work->size_min != work->size_max;
        scalings += is_named(work, "mul") || is_named(work, "lerp");
        sums += is_named(work, "add") || is_named(work, "lerp");
        others += work->kind == WORK_KERNEL && !is_named(work, "mul") && !is_named(work, "add") &&
                  !is_named(work, "lerp");
    }
    evidence.averages = scalings && sums && !others;
    evidence.fills_gradients = backward > loop->operations / 4 * 3 && 2 * fills > loop->all_turns &&
                               !(evidence.traits & LOOP_CARRIES);
    evidence.makeup.python = evidence.framework != FRAMEWORK_NATIVE;
    return evidence;
}

static const char *for_library(const struct evidence *evidence)
{
    const struct frame *frame = evidence->frame;
    if (frame_is_in(frame, "/torch/optim/") && frame->function &&
        strstr(frame->function, "_single_tensor_"))
        return "Give the optimiser fused=True or foreach=True, so that it updates all parameters "
               "at once.";
    if (frame_is_in(frame, "/transformers/") && frame->function &&
        strstr(frame->function, "Experts"))
        return "Load the model with experts_implementation=\"grouped_mm\" or \"batched_mm\", which "
               "run all experts at once.";
    return "The loop is in the library. Look for an option or another function that does the same "
           "in one batch, or call it less often.";
}

static const char *for_jax(const struct evidence *evidence)
{
    if (!evidence->frame || evidence->frame->origin == ORIGIN_LIBRARY)
        return "Wrap the step in jax.jit: without it, each operation is launched on its own.";
    if (evidence->traits & LOOP_CARRIES)
        return evidence->makeup.reads
                   ? "Each turn waits for a value on the host. Keep the loop on the device with "
                     "jax.lax.while_loop or scan, under jax.jit."
                   : "Each turn needs the last. Write the loop as jax.lax.scan, under jax.jit.";
    if (evidence->traits & LOOP_OVER_PARAMETERS)
        return "Move the loop into a function under jax.jit, and read its result once.";
    return evidence->makeup.reads
               ? "Map over all items with jax.vmap under jax.jit, and read the result once."
               : "Map over all items with jax.vmap, under jax.jit.";
}

static const char *for_parameters(const struct evidence *evidence)
{
    if (evidence->norms)
        return "Use torch._foreach_norm on the list of tensors, and read the result once.";
    if (evidence->makeup.reads)
        return "Use the torch._foreach_ operations on the list of tensors, stack the results, and "
               "read them once.";
    if (evidence->averages)
        return "Update all tensors in one call: torch._foreach_lerp_ for a moving average, or "
               "torch._foreach_mul_ and _foreach_add_.";
    return "Use the torch._foreach_ operations, which take the whole list of tensors in one call.";
}

static const char *for_python(const struct evidence *evidence)
{
    const struct makeup *makeup = &evidence->makeup;
    bool torch = evidence->framework == FRAMEWORK_TORCH;
    bool over_tensors =
        evidence->traits & LOOP_OVER_PARAMETERS ||
        (evidence->averages && evidence->sizes_differ && !(evidence->traits & LOOP_CARRIES));
    if (torch && over_tensors && makeup->kernels)
        return for_parameters(evidence);
    if (evidence->fills_gradients)
        return "Its cost is in the backward pass, where each index or slice makes a whole "
               "gradient. Index once, with tensors: x[rows, columns].";
    if (evidence->long_body)
        return "The turns do not need each other. Stack or pad their inputs, and run them as one "
               "batch.";
    if (evidence->traits & LOOP_CARRIES && makeup->kernels) {
        if (makeup->reads)
            return "Each turn needs the last, and waits for a value on the host. Keep the value on "
                   "the device, and read it only every few turns, or once at the end.";
        return torch ? "Each turn needs the last, so use an operator that loops inside (nn.LSTM, "
                       "cumsum), or replay the loop as a CUDA graph with torch.cuda.graph."
                     : "Each turn needs the last, so fuse the body into one kernel, or replay the "
                       "loop as a CUDA graph.";
    }
    if (evidence->framework == FRAMEWORK_CUPY && makeup->kernels)
        return makeup->reads
                   ? "Keep the value on the device: each float(), .get() or test of an array waits "
                     "for the GPU. Work on whole arrays, and read once at the end."
                   : "Apply the operation to the whole array, with broadcasting or an axis "
                     "argument.";
    return advice_for_makeup(makeup);
}

static const char *for_native(const struct evidence *evidence)
{
    const struct makeup *makeup = &evidence->makeup;
    bool dependent = evidence->traits & (LOOP_CARRIES | LOOP_IGNORES_ITS_ITEM);
    if (makeup->syncs && makeup->kernels && !makeup->copies)
        return "Drop the syncs in the loop: the stream already keeps the order. Synchronize once, "
               "after it.";
    if (evidence->by_cublas && !dependent && !makeup->reads)
        return "Make one batched call, such as cublasSgemmStridedBatched or cublasGemmBatchedEx.";
    if (evidence->traits & LOOP_CARRIES && makeup->kernels && !makeup->reads)
        return "Each turn needs the last, so capture the loop with cudaStreamBeginCapture and "
               "replay it as a graph, or loop inside one kernel.";
    return advice_for_makeup(makeup);
}

const char *loop_advice(const struct source_loop *loop, const struct operation *source,
                        const struct tally *body)
{
    struct evidence evidence = gather(loop, source, body);
    if (evidence.frame ? !evidence.frame->python : evidence.framework == FRAMEWORK_NATIVE) {
        evidence.makeup.python = false;
        return for_native(&evidence);
    }
    if (evidence.framework == FRAMEWORK_JAX)
        return for_jax(&evidence);
    return evidence.frame && evidence.frame->origin == ORIGIN_LIBRARY ? for_library(&evidence)
                                                                      : for_python(&evidence);
}
