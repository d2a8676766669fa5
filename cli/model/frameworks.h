/* All that gpuflight knows of frameworks and libraries. Other code asks for roles and for advice,
 * and names none of them. */
#pragma once

#include <stdbool.h>

/* Where some work has several, the later one says more. */
enum framework {
    FRAMEWORK_NATIVE,
    FRAMEWORK_PYTHON, /* any other, or none */
    FRAMEWORK_CUBLAS,
    FRAMEWORK_CUFFT,
    FRAMEWORK_TORCH,
    FRAMEWORK_JAX,
    FRAMEWORK_CUPY,
    FRAMEWORKS
};

static inline bool frameworks_is_python(enum framework framework)
{
    return framework == FRAMEWORK_PYTHON || framework >= FRAMEWORK_TORCH;
}

enum code_role {
    /* Whose code it is. */
    ROLE_LIBRARY = 1 << 0,
    ROLE_GENERATED = 1 << 1,
    ROLE_USERS = 1 << 2,
    ROLE_RUNTIME = 1 << 3, /* it passes on a call of CUDA's own, and adds nothing */
    ROLE_ENTRY = 1 << 4,   /* of the runtime: what it calls is never the user's */

    /* What a function does. */
    ROLE_STARTS_PASS = 1 << 5, /* a backward pass, for training or for any other gradient */
    ROLE_BACKWARD = 1 << 6,    /* one that adds to the parameters' gradients */
    ROLE_OPTIMISER = 1 << 7,
    ROLE_SETS_UP = 1 << 8,  /* builds, moves, loads or saves a model */
    ROLE_COMPILES = 1 << 9, /* or tunes */
    ROLE_EAGER = 1 << 10,   /* runs, operation by operation, what is meant to be compiled whole */
    ROLE_UNCOMPILED = 1 << 11, /* one operation of that kind, wherever it is called from */
    ROLE_LAUNCHER = 1 << 12,   /* of a kernel that its caller wrote */
    ROLE_LOADS = 1 << 13,      /* fetches a batch of data */
    ROLE_HANDS_OUT = 1 << 14,  /* a pool's worker, whose loop runs whatever it is given */

    /* What a kernel does. */
    ROLE_COMPILED = 1 << 15,
    ROLE_RANDOM = 1 << 16,
    ROLE_ELEMENTWISE = 1 << 17,
    ROLE_SCALES = 1 << 18,
    ROLE_ADDS = 1 << 19,
    ROLE_NORM = 1 << 20,
    ROLE_FILLS = 1 << 21,
    ROLE_ASSIGNS = 1 << 22,    /* through an index or a mask */
    ROLE_CHOSEN = 1 << 23,     /* a compiler uses it or not, as it times a matrix product */
    ROLE_HIDES_SIGN = 1 << 24, /* if it is named add, it may subtract */
    ROLE_JOINS = 1 << 25,
    /* Its name ends in tile sizes; or in data types, after two underscores. */
    ROLE_NAMES_TILES = 1 << 26,
    ROLE_NAMES_TYPES = 1 << 27
};

/* What a name is the name of. */
enum subject {
    OF_IMPORT, /* a Python file as it is imported, "torch/optim/adam.py", and a function in it */
    OF_PYTHON_FILE,
    OF_PYTHON_FILE_NAME,
    OF_NAMESPACE, /* as source spells it; its functions can be named like methods that work in place
                   */
    OF_DISTRIBUTION,
    OF_NATIVE_FILE,
    OF_NATIVE_FUNCTION,
    OF_MODULE,
    OF_RANGE, /* of NVTX */
    OF_KERNEL,
    OF_SHORT_KERNEL_NAME,
    OF_PLAIN_KERNEL_NAME, /* one that anybody's kernel could have: ask only if its framework ran */
    /* These have a meaning for a kernel's short name, in the place of advice. */
    OF_TEMPLATE, /* a kernel and its bare function; a last * stands for the operation */
    OF_TEMPLATE_ARGUMENT,
    OF_FUNCTOR_WORD
};

struct known {
    enum framework framework;
    unsigned roles;
    const char *advice; /* for a loop beneath that function; or NULL */
};

/* Adds what is known of a name, which may be NULL. Most subjects have no `function`. */
void frameworks_add(struct known *known, enum subject subject, const char *name,
                    const char *function);

static inline unsigned frameworks_roles(enum subject subject, const char *name)
{
    struct known known = {0};
    frameworks_add(&known, subject, name, "");
    return known.roles;
}

/* `running` has a bit for each framework whose code was seen. */
struct known frameworks_of_kernel(const char *full_name, const char *short_name, unsigned running);

enum remedy {
    /* For turns that do not need each other. */
    REMEDY_BATCH,
    REMEDY_BATCH_AND_FUSE,
    REMEDY_BATCH_AND_READ_ONCE,
    REMEDY_BATCH_AND_WAIT_ONCE,
    REMEDY_STACK_INPUTS,
    REMEDY_ONE_COPY,
    REMEDY_ONE_MEMSET,
    REMEDY_NO_MASK,
    REMEDY_INDEX_ONCE,
    REMEDY_WHOLE_JACOBIAN,
    REMEDY_ALL_TENSORS,
    REMEDY_ALL_NORMS,
    REMEDY_ALL_AVERAGES,
    REMEDY_ALL_TENSORS_AND_READ_ONCE,
    /* For turns that do. */
    REMEDY_DECIDE_ON_DEVICE,
    REMEDY_DROP_SYNCS,
    REMEDY_UPLOAD_AHEAD,
    REMEDY_RECURRENCE,
    REMEDY_SOLVER,
    /* For others. */
    REMEDY_GRAPH_OR_BATCH,
    REMEDY_COMPILE,
    REMEDY_LIBRARY_LOOP,
    REMEDY_OPTIMISER_LOOP,
    REMEDY_GRAPH_THE_STEP,
    /* For what leaves the GPU idle. */
    REMEDY_WAIT_LESS,
    REMEDY_HIDE_UPLOAD,
    REMEDY_HIDE_DOWNLOAD,
    REMEDY_PIN,
    REMEDY_STAY_ON_DEVICE,
    REMEDY_JOIN_ONCE,
    REMEDY_KEEP_MEMORY,
    REMEDY_STOP_GROWING,
    REMEDY_BUILD_ONCE,
    REMEDY_INSTANTIATE_ONCE,
    REMEDY_FASTER_LOADER,
    REMEDY_COLLECT_LESS,
    REMEDY_HIDE_HOST_WORK,
    REMEDY_DO_IT_LESS,
    REMEDIES
};

/* In the words of that framework, or else of its language. */
const char *frameworks_advice(enum framework framework, enum remedy remedy);
