/* Sorts failed calls into faults, refusals, and those that are no error. */
#include "fold/catalog.h"
#include "fold/incidents.h"

/* The errors after which a context runs nothing more. The runtime numbers them alike. */
static bool is_fault(int result)
{
    return result == 214 /* ECC_UNCORRECTABLE */ || result == 220 /* NVLINK_UNCORRECTABLE */ ||
           result == 226 /* CONTAINED */ || result == 700 /* ILLEGAL_ADDRESS */ ||
           result == 702 /* LAUNCH_TIMEOUT */ || result == 710 /* ASSERT */ ||
           (result >= 714 /* HARDWARE_STACK_ERROR */ && result <= 719 /* LAUNCH_FAILED */) ||
           result == 721 /* TENSOR_MEMORY_LEAK */;
}

/* The program has no code that this GPU can run. */
static bool is_lack_of_code(int result)
{
    return result == 209 /* NO_BINARY_FOR_GPU */ || result == 218 /* INVALID_PTX */ ||
           result == 221 /* JIT_COMPILER_NOT_FOUND */ ||
           result == 222 /* UNSUPPORTED_PTX_VERSION */;
}

/* Only a launch or a copy gives these, and with no call of the driver. */
static bool is_runtimes_refusal(int result)
{
    return result == 9 /* InvalidConfiguration */ || result == 12 /* InvalidPitchValue */ ||
           result == 21 /* InvalidMemcpyDirection */ || is_lack_of_code(result);
}

/* Once each, since a loop can fail a million times. */
static const char *keep_text(struct fold *fold, const char *text)
{
    index_key_text(&fold->text_numbers, text);
    const char **copy = index_value(&fold->text_numbers, sizeof *copy);
    return *copy ? *copy : (*copy = report_strdup(fold->report, text));
}

static bool read_texts(struct fold *fold, struct incident *incident, const char *text,
                       const char *end)
{
    const char **fields[] = {&incident->function, &incident->error, &incident->description};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *nul = memchr(text, '\0', (size_t)(end - text));
        if (!nul)
            return false;
        *fields[i] = *text ? keep_text(fold, text) : NULL;
        text = nul + 1;
    }
    return true;
}

/* Every call fails from here on, so all belong to the launch before the first. */
static void tell_fault(struct image *image, const struct failure_event *event, struct incident call)
{
    struct incident *fault = &image->fault;
    if (image->last_launch || !fault->error) {
        *fault = image->last_launch && !event->launches_block
                     ? incident_of_work(INCIDENT_FAULT, image->last_launch)
                     : call;
        fault->kind = INCIDENT_FAULT;
        fault->other = call.site;
        fault->is_exact = event->launches_block;
        image->last_launch = NULL;
    }
    fault->function = call.function;
    fault->error = call.error;
    fault->description = call.description;
    fault->count = event->head.detail != FAILED_LAST_CHECK;
    incidents_tell(image, *fault);
}

static const char *shape_of(struct fold *fold, const struct failure_event *event)
{
    const uint32_t *grid = event->grid, *block = event->block;
    if (!grid[0] && !block[0])
        return NULL;
    AUTO_FREE char *shared = must_format(", %u bytes of shared memory", event->shared_bytes);
    AUTO_FREE char *text =
        must_format("grid (%u, %u, %u), block (%u, %u, %u)%s", grid[0], grid[1], grid[2], block[0],
                    block[1], block[2], event->shared_bytes ? shared : "");
    return keep_text(fold, text);
}

/* It waits for the thread's next work, which shows whether a library tried something else. */
static void keep_refusal(struct thread *thread, const struct failure_event *event,
                         struct incident call, enum caller caller)
{
    struct image *image = thread->image;
    struct incident *refusal = &thread->refusal;
    if (refusal->count && refusal->site == call.site) {
        refusal->count++;
        return;
    }
    failures_settle(thread, NULL, ID_NONE);
    *refusal = call;
    refusal->shape = shape_of(image->fold, event);
    thread->refused_caller = caller;
    image->has_refusal = true;
}

void failures_settle(struct thread *thread, const struct operation *next, uint32_t renewed)
{
    struct image *image = thread->image;
    if (!thread->refusal.count)
        return;
    const struct stack *call =
        stack_users_call(stack_numbered(&image->fold->report->places, thread->refusal.stack));
    const struct stack *anew = definitions_place(image, renewed & ~RENEWED_NEXT_TURN).stack;
    bool is_same_call = next && call && stack_users_call(next->stack) == call &&
                        (!anew || anew->depth > call->depth);
    if (is_same_call && !work_is_operation(&next->is))
        return;
    /* NVIDIA's libraries fall back on other kernels. Others try launches only to time them. */
    bool may_try =
        thread->refused_caller == CALLER_NVIDIAS ||
        (thread->refused_caller == CALLER_INSTALLED && thread->timing_site == thread->refusal.site);
    if (!is_same_call || !may_try)
        incidents_tell(image, thread->refusal);
    thread->refusal.count = 0;
}

bool failures_fold(struct thread *thread, const struct failure_event *event)
{
    struct image *image = thread->image;
    struct incident call = incident_of_call(image, INCIDENT_REFUSAL, event->place);
    if (!read_texts(image->fold, &call, (const char *)(event + 1),
                    (const char *)event + event->head.bytes))
        return false;
    if (!call.error) {
        AUTO_FREE char *number = must_format("error %d", event->result);
        call.error = keep_text(image->fold, number);
    }
    enum failed_call kind = event->head.detail;
    if (kind == FAILED_UNREAD) {
        /* Beside a refusal with a line, it most likely is that one. */
        if (is_runtimes_refusal(event->result) && !image->has_refusal)
            incidents_tell(image, call);
    } else if (is_fault(event->result)) {
        failures_settle(thread, NULL, ID_NONE);
        tell_fault(image, event, call);
    } else if (kind != FAILED_LAST_CHECK && !captures_take_failure(thread, event, &call)) {
        enum caller caller = definition_of(image->definitions, event->place.caller)->caller;
        if (kind != FAILED_OTHER ||
            (call.work && is_lack_of_code(event->result) && caller == CALLER_USERS))
            keep_refusal(thread, event, call, caller);
    }
    return true;
}
