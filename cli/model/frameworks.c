#include "model/frameworks.h"

#include "util/array.h"
#include "util/tokens.h"

/* A row holds if the name matches its first pattern and the function its second. A pattern is shell
 * globs with spaces between them, and ? stands for a space. Of advice, the first row's is taken. */
static const struct row {
    enum subject subject;
    const char *names, *functions;
    unsigned roles;
    enum framework framework;
    const char *advice;
} rows[] = {
    /* clang-format off */
    /* Python itself, and any library. */
    {OF_PYTHON_FILE, "<ipython-input-*", "*", .roles = ROLE_USERS},
    {OF_IMPORT, "*", "__init__ init _apply reset_parameters init_weights _init_weights "
     "initialize_weights from_pretrained save_pretrained state_dict load_state_dict save load "
     "save_file load_file save_checkpoint load_checkpoint deepcopy", .roles = ROLE_SETS_UP},
    {OF_IMPORT, "concurrent/futures/* multiprocessing/pool.py", "*", .roles = ROLE_HANDS_OUT},
    /* Often built from source, or the command that runs the user's code; never the user's project. */
    {OF_DISTRIBUTION, "accelerate apex coverage cupy cupy_* dask debugpy deepspeed distributed "
     "flash_attn* flax gpuflight gunicorn horovod hydra_core ipykernel ipykernel_launcher ipython "
     "jax jaxlib jupyter* keras lightning lightning_fabric mpi4py nbconvert numba numpy nvidia_* "
     "papermill pip pytest pytest_* pytorch_lightning pytorch_triton ray tensorflow timm torch "
     "torch_geometric torchaudio torchvision transformer_engine* transformers triton uvicorn "
     "xformers", "*", .roles = ROLE_LIBRARY},

    /* PyTorch */
    {OF_IMPORT, "torch/*", "*", .framework = FRAMEWORK_TORCH},
    {OF_IMPORT, "*", "_engine_run_backward", .roles = ROLE_STARTS_PASS},
    {OF_IMPORT, "torch/autograd/__init__.py", "backward grad", .roles = ROLE_STARTS_PASS},
    {OF_IMPORT, "torch/autograd/__init__.py", "backward", .roles = ROLE_BACKWARD},
    /* PyTorch wraps the step() of every subclass of its Optimizer, wherever that is defined. */
    {OF_IMPORT, "torch/optim/*", "step wrapper", .roles = ROLE_OPTIMISER},
    {OF_IMPORT, "torch/utils/data/* torchdata/* datasets/* webdataset/* grain/*", "__next__ __iter__",
     .roles = ROLE_LOADS},
    {OF_IMPORT, "torch/optim/*", "_init_group", .roles = ROLE_SETS_UP},
    {OF_IMPORT, "torch/serialization.py torch/distributed/checkpoint/* safetensors/*", "*",
     .roles = ROLE_SETS_UP},
    {OF_IMPORT, "torch/_dynamo/convert_frame.py", "*", .roles = ROLE_COMPILES},
    {OF_IMPORT, "torch/_inductor/*", "autotune_to_one_config precompile compile_fx_inner _compile_fx_inner", .roles = ROLE_COMPILES},
    {OF_PYTHON_FILE, "*/torchinductor_* *<eval_with_key>* fx_generated_*", "*", .roles = ROLE_GENERATED},
    /* emit_nvtx() puts a range round each operator: "aten::mul, seq = 3, op_id = 12". */
    {OF_RANGE, "*,?seq?=?[0-9]* *,?op_id?=?[0-9]*", "*", .roles = ROLE_LIBRARY},
    {OF_NAMESPACE, "torch F functional init utils aten", "*", .roles = ROLE_LIBRARY},
    {OF_NATIVE_FUNCTION, "at::* c10::*", "*", .roles = ROLE_LIBRARY},
    {OF_KERNEL, "*at::native::*", "*", .framework = FRAMEWORK_TORCH, .roles = ROLE_HIDES_SIGN},
    {OF_KERNEL, "*at::* *c10::* triton_poi_* triton_red_* triton_per_* triton_tem_*", "*",
     .roles = ROLE_LIBRARY},
    {OF_KERNEL, "triton_tem_* triton_poi_fused*mm_*", "*", .roles = ROLE_CHOSEN},
    {OF_KERNEL, "*elementwise_kernel*", "*", .roles = ROLE_ELEMENTWISE},
    {OF_KERNEL, "*distribution_*kernel* *randperm* *fused_dropout*", "*", .roles = ROLE_RANDOM},
    {OF_KERNEL, "*index_put_kernel*", "*", .roles = ROLE_ASSIGNS},
    {OF_SHORT_KERNEL_NAME, "*mul* *lerp*", "*", .roles = ROLE_SCALES},
    {OF_SHORT_KERNEL_NAME, "*add* *lerp*", "*", .roles = ROLE_ADDS},
    {OF_SHORT_KERNEL_NAME, "*norm*", "*", .roles = ROLE_NORM},
    {OF_SHORT_KERNEL_NAME, "*fill*", "*", .roles = ROLE_FILLS},
    {OF_SHORT_KERNEL_NAME, "cat *concatenate*", "*", .roles = ROLE_JOINS},
    /* Its generic kernels take the operation as a functor, or as a lambda inside a function that is
     * named after it. */
    {OF_TEMPLATE, "*at::native::*", "CatArrayBatchedCopy*", .advice = "cat"},
    {OF_TEMPLATE, "*at::native::*::PointwiseOp*", "multi_tensor_apply_kernel", .advice = "foreach_addc*"},
    {OF_TEMPLATE, "*at::native::*", "multi_tensor_apply_kernel", .advice = "foreach_*"},
    {OF_TEMPLATE, "*at::native::*", "*elementwise_kernel* reduce_kernel", .advice = "*"},
    {OF_TEMPLATE_ARGUMENT, "void bool char short int long float double signed const unsigned true "
     "false Half BFloat16 Float[48]_* complex array Array tuple pair OpaqueType operator gpu_* "
     "[AB]UnaryFunctor *aryOp*Functor Pointwise* func_wrapper_t *ListMetadata ReduceOp "
     "*OffsetCalculator Load*Cast Store*Cast *nullary_kernel", "*", .advice = ""},
    {OF_FUNCTOR_WORD, "cuda gpu kernel functor impl internal launch direct op ops on self other "
     "scalar tensor out math helper t binary unary", "*", .advice = ""},
    {OF_FUNCTOR_WORD, "plus", "*", .advice = "add"},
    {OF_FUNCTOR_WORD, "minus", "*", .advice = "sub"},
    {OF_FUNCTOR_WORD, "multiplies", "*", .advice = "mul"},
    {OF_FUNCTOR_WORD, "divides", "*", .advice = "div"},
    {OF_FUNCTOR_WORD, "welford", "*", .advice = "var"},
    {OF_IMPORT, "torch/optim/adam.py torch/optim/adamw.py torch/optim/sgd.py", "_single_tensor_*",
     .advice = "Give the optimiser fused=True or foreach=True, so that it updates all parameters at once."},
    {OF_IMPORT, "torch/optim/[!_]*.py torch/optim/_adafactor.py timm/optim/*", "_single_tensor_*",
     .advice = "Give the optimiser foreach=True, so that it updates all parameters at once."},
    {OF_IMPORT, "torch/optim/swa_utils.py", "update_parameters",
     .advice = "Give AveragedModel a multi_avg_fn, such as get_ema_multi_avg_fn(), in place of avg_fn."},
    {OF_IMPORT, "torch/nn/utils/clip_grad.py", "*", .advice = "Clip the gradients with foreach=True."},
    {OF_IMPORT, "torch/autograd/functional.py", "jacobian hessian",
     .advice = "Pass vectorize=True, or use torch.func.jacrev, which takes all rows at once."},

    /* Libraries on PyTorch. Only the models that offer the switch pass through transformers' moe.py. */
    {OF_IMPORT, "transformers/integrations/moe.py", "*",
     .advice = "Load the model with experts_implementation=\"grouped_mm\" or \"batched_mm\", which run "
               "all experts at once."},
    {OF_IMPORT, "timm/utils/model_ema.py", "*",
     .advice = "Use ModelEmaV3 with foreach=True, which updates all tensors at once."},
    {OF_IMPORT, "torchmetrics/functional/classification/*", "_multi*_roc_compute _multi*_curve_compute",
     .advice = "Give the metric thresholds=, with which it takes all classes at once."},
    /* PyG fills in its own templates for each layer class, and imports them from temporary files. */
    {OF_PYTHON_FILE_NAME, "torch_geometric.*.py *_[A-Z]*_propagate_????????.py "
     "*_[A-Z]*_edge_updater_????????.py", "*", .roles = ROLE_LIBRARY},

    /* Triton */
    {OF_IMPORT, "triton/*", "*", .roles = ROLE_LAUNCHER},
    {OF_IMPORT, "triton/testing.py", "*", .roles = ROLE_COMPILES},
    {OF_IMPORT, "triton/*", "_bench _init_handles", .roles = ROLE_COMPILES},
    {OF_PYTHON_FILE, "*/.triton/*", "*", .roles = ROLE_GENERATED},

    /* JAX. A jitted function is called with no frame of JAX's, but XLA names its kernels. */
    {OF_IMPORT, "jax/* flax/* optax/* equinox/* haiku/*", "*", .framework = FRAMEWORK_JAX},
    {OF_IMPORT, "optax/* flax/*", "step update apply_updates apply_gradients", .roles = ROLE_OPTIMISER},
    {OF_IMPORT, "jax/_src/compiler.py", "*", .roles = ROLE_COMPILES},
    {OF_IMPORT, "jax/_src/api.py jax/_src/tree_util.py jax/_src/tree.py jax/tree.py flax/core/scope.py "
     "flax/nnx/transforms/autodiff.py optax/*", "*", .roles = ROLE_EAGER},
    {OF_IMPORT, "jax/_src/numpy/* jax/_src/lax/*", "*", .roles = ROLE_UNCOMPILED},
    {OF_KERNEL, "*RepeatBufferKernel* *RedzoneAllocatorKernel* *DelayKernel* *xla_fp_comparison*", "*", .roles = ROLE_COMPILES},
    {OF_KERNEL, "gemm_fusion*", "*", .roles = ROLE_CHOSEN},
    {OF_PLAIN_KERNEL_NAME, "wrapped_* *_fusion*", "*", .roles = ROLE_LIBRARY | ROLE_COMPILED, .framework = FRAMEWORK_JAX},

    /* CuPy and TensorFlow */
    {OF_IMPORT, "cupy/* cupyx/*", "*", .framework = FRAMEWORK_CUPY},
    {OF_KERNEL, "cupy_* cupyx_*", "*", .roles = ROLE_LIBRARY, .framework = FRAMEWORK_CUPY},
    {OF_SHORT_KERNEL_NAME, "cupy_*", "*", .roles = ROLE_NAMES_TYPES},
    {OF_PYTHON_FILE, "*/__autograph_generated_file*", "*", .roles = ROLE_GENERATED},

    /* CUDA and C++. Templates and static libraries end up in the user's own executable. */
    {OF_NATIVE_FUNCTION, "cudaLaunch* __cudaLaunch* cudaGraphLaunch* cudaMemcpy* cudaMemset* "
     "cuda*Synchronize cuda*Synchronize_ptsz *__device_stub_*", "*", .roles = ROLE_ENTRY | ROLE_RUNTIME},
    {OF_NATIVE_FUNCTION, "libcudart_static_* __cudart* cudart::* cuda[A-Z]* _start", "*",
     .roles = ROLE_RUNTIME},
    {OF_NATIVE_FILE, "*/include/cuda_* */include/crt/* *.stub.c", "*", .roles = ROLE_RUNTIME},
    {OF_NATIVE_FUNCTION, "cublas* cudnn* cufft* curand* cusolver* cusparse* nccl* thrust::* cub::* "
     "cutlass::* cuda::* Kokkos::* std::*", "*", .roles = ROLE_LIBRARY},
    {OF_NATIVE_FILE, "/usr/include/* /usr/lib/* */include/c++/* */site-packages/* */dist-packages/* "
     "*/include/cuda* */include/cccl/* */thrust/* */cub/* */include/cutlass/* */Kokkos_*", "*",
     .roles = ROLE_LIBRARY},
    {OF_MODULE, "lib*", "*", .roles = ROLE_LIBRARY},
    {OF_MODULE, "libcuda*", "*", .roles = ROLE_RUNTIME},
    {OF_MODULE, "libcublas*", "*", .framework = FRAMEWORK_CUBLAS},
    {OF_MODULE, "libcufft*", "*", .framework = FRAMEWORK_CUFFT},
    {OF_KERNEL, "*cub::* *thrust::* *cutlass* *cublas* *cudnn* *nccl* *_xmma_* *nvjet_*", "*",
     .roles = ROLE_LIBRARY},
    {OF_SHORT_KERNEL_NAME, "sm[0-9]*_xmma_* cutlass* nvjet_* ampere_* turing_* volta_* maxwell_* "
     "hopper_*", "*", .roles = ROLE_NAMES_TILES},
    {OF_KERNEL, "*transform_kernel*", "*", .roles = ROLE_ELEMENTWISE},
    {OF_KERNEL, "*curand*", "*", .roles = ROLE_RANDOM},
    /* clang-format on */
};

void frameworks_add(struct known *known, enum subject subject, const char *name,
                    const char *function)
{
    for (const struct row *row = rows; name && row < rows + COUNT_OF(rows); row++) {
        if (row->subject != subject || !globs_match(row->names, name) ||
            !globs_match(row->functions, function))
            continue;
        if (row->framework > known->framework)
            known->framework = row->framework;
        known->roles |= row->roles;
        known->advice = known->advice ? known->advice : row->advice;
    }
}

struct known frameworks_of_kernel(const char *full_name, const char *short_name, unsigned running)
{
    struct known known = {0};
    frameworks_add(&known, OF_PLAIN_KERNEL_NAME, full_name, "");
    if (!(running & 1U << known.framework))
        known = (struct known){0};
    frameworks_add(&known, OF_KERNEL, full_name, "");
    frameworks_add(&known, OF_SHORT_KERNEL_NAME, short_name, "");
    return known;
}
