/* The hooks on PyTorch's autograd engine, which calls these functions through its PLT. */
#include "core/recorder.h"
#include "cuda/driver.h"
#include "loader/loader.h"
#include "loader/modules.h"
#include "loader/walk.h"
#include "stacks/autograd.h"

#include <stdlib.h>
#include <unwind.h>

#define NEXT_NUMBER "_ZN2at15sequence_number17get_and_incrementEv"
#define THREAD_ID "_ZN2at14RecordFunction15currentThreadIdEv"
#define PLAN_PASS "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"
#define RUN_NODE                                                                                   \
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0" \
    "_11InputBufferERKS2_INS0_10ReadyQueueEE"

/* With one @, the loader binds calls to the hook but dlsym does not see it. exports.map hides the
 * hook's own name. */
#define INTERPOSE(hook, name) __asm__(".symver " #hook ", " name "@GPUFLIGHT_1")

typedef uint64_t number_function(void);
typedef void plan_function(void *engine, void *root, void *pass, uint64_t least_depth);
typedef void run_function(void *engine, void **pass, void *node, void *inputs, void *queue);

EXPORT number_function autograd_hook_next_number;
EXPORT plan_function autograd_hook_plan_pass;
EXPORT run_function autograd_hook_run_node;
INTERPOSE(autograd_hook_next_number, NEXT_NUMBER);
INTERPOSE(autograd_hook_plan_pass, PLAN_PASS);
INTERPOSE(autograd_hook_run_node, RUN_NODE);

/* What the code in one range would have called. A process can hold more than one libtorch. */
struct binding {
    uintptr_t start, size;
    uint32_t unloads;
    number_function *next_number, *thread_id;
    plan_function *plan_pass;
    run_function *run_node;
    struct binding *older;
};

static int widen_to_segment(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct binding *binding = data;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && binding->start - start < segment->p_memsz) {
            binding->start = start;
            binding->size = segment->p_memsz;
            return 1;
        }
    }
    return 0;
}

static size_t load_order(const void *address)
{
    struct module module;
    return modules_at_address(address, &module) ? module.index : SIZE_MAX;
}

/* As the loader chooses: a global definition, unless it came after the caller had its own. */
static void *find_real(const void *caller, const char *name)
{
    void *global = loader_lookup(RTLD_NEXT, name, NULL), *own = modules_lookup_for(caller, name);
    if (global && (!own || load_order(global) <= load_order(own)))
        return global;
    return own ? own : modules_find_definition(0, name, NULL);
}

/* All functions at once, so that the engine's own threads need not take the loader's lock. */
static struct binding bind_caller(const void *caller)
{
    KEEP_ERRNO;
    struct binding binding = {(uintptr_t)caller, 1, .unloads = loader_unloads};
    walk_modules(widen_to_segment, &binding);
    binding.next_number = (number_function *)find_real(caller, NEXT_NUMBER);
    binding.thread_id = (number_function *)find_real(caller, THREAD_ID);
    binding.plan_pass = (plan_function *)find_real(caller, PLAN_PASS);
    binding.run_node = (run_function *)find_real(caller, RUN_NODE);
    return binding;
}

/* Bindings are never freed, since another thread may be reading one. */
static struct binding binding_of(const void *caller)
{
    static struct binding *_Atomic newest;
    for (const struct binding *known = newest; known && known->unloads == loader_unloads;
         known = known->older) {
        if ((uintptr_t)caller - known->start < known->size)
            return *known;
    }
    KEEP_ERRNO;
    struct binding binding = bind_caller(caller);
    struct binding *kept = binding.next_number || binding.run_node ? malloc(sizeof *kept) : NULL;
    if (kept) {
        *kept = binding;
        while (!atomic_compare_exchange_weak(&newest, &kept->older, kept))
            continue;
    }
    return binding;
}

/* NULL until the process has used a GPU: autograd on the CPU alone takes no ring. */
static struct recorder *recorder_for_lines(void)
{
    struct recorder *recorder = recorder_instance;
    if (!recorder || !recorder->serial || !(recorder->options & OPTION_LINES) || !driver_was_seen())
        return NULL;
    return recorder_get();
}

uint64_t autograd_hook_next_number(void)
{
    /* For a program that took its weak reference to mean that libtorch is there. */
    static THREAD_LOCAL uint64_t own_count;
    const void *caller = __builtin_return_address(0);
    struct binding real = binding_of(caller);
    if (!real.next_number)
        return own_count++;
    uint64_t number = real.next_number();
    struct recorder *recorder = recorder_for_lines();
    if (recorder) {
        KEEP_ERRNO;
        /* The node's constructor is about to ask for the same id. */
        autograd_node_made(recorder, real.thread_id ? real.thread_id() : 0, number, caller);
    }
    return number;
}

void autograd_hook_plan_pass(void *engine, void *root, void *pass, uint64_t least_depth)
{
    const void *caller = __builtin_return_address(0);
    struct binding real = binding_of(caller);
    struct recorder *recorder = recorder_for_lines();
    if (recorder) {
        KEEP_ERRNO;
        autograd_pass_begins(recorder, pass, caller);
    }
    if (real.plan_pass)
        real.plan_pass(engine, root, pass, least_depth);
}

/* A node that this thread is running. One can run another, by calling backward(). */
struct running_node {
    uint32_t outer_forward;
    const struct running_node *outer;
};
static THREAD_LOCAL const struct running_node *running;

static void leave_node(void)
{
    this_thread.forward = running->outer_forward;
    running = running->outer;
}

/* autograd_guard.S calls `run`, and has the unwinder call autograd_unwinding() on its way past. */
void autograd_guard(void *engine, void **pass, void *node, void *inputs, void *queue,
                    run_function *run);
_Unwind_Reason_Code autograd_unwinding(int version, _Unwind_Action actions);

_Unwind_Reason_Code autograd_unwinding(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        leave_node();
    return _URC_CONTINUE_UNWIND;
}

/* `pass` is a shared_ptr, whose first word is the address. */
void autograd_hook_run_node(void *engine, void **pass, void *node, void *inputs, void *queue)
{
    run_function *run = binding_of(__builtin_return_address(0)).run_node;
    if (!run)
        return;
    struct recorder *recorder = recorder_for_lines();
    struct running_node this_node = {this_thread.forward, running};
    running = &this_node;
    if (recorder) {
        KEEP_ERRNO;
        uint32_t forward = autograd_forward_stack(recorder, *pass, node);
        this_thread.forward = forward ? forward : this_thread.forward;
    }
    autograd_guard(engine, pass, node, inputs, queue, run);
    leave_node();
}
