/* Gives names, lines and roles to what the events define. It is the last stage that may ask the
 * file system, and it does so through lookups.h alone. */
#pragma once

#include "model/definitions.h"
#include "model/report.h"
#include "protocol/module_kinds.h"
#include "protocol/stack_events.h"
#include "resolve/lookups.h"

/* What it learns lives in the report. */
struct resolver {
    struct report *report;
    struct lookups *lookups;
    struct kernel_name *names;
    struct kernel *kernels;
    struct index functions; /* from symbols to readable names */
    unsigned running;       /* a bit for each framework whose frames were seen */
};

void resolver_release(struct resolver *resolver);

struct definitions resolver_begin_image(void);
void resolver_end_image(struct definitions *definitions);

/* As fold_event(), and before it. */
bool resolver_event(struct resolver *resolver, struct definitions *definitions,
                    const struct event_head *event);

/* Fills report.excerpts from its finished regions. Past the limit, the busiest lines are kept. */
void quotation_fill(struct report *report, struct lookups *lookups);

/* The rest is for the files of this stage. */

/* Reads an EVENT_DEFINE_STACK into `defined`. False when it makes no sense. */
bool stacks_define(struct resolver *resolver, const struct definitions *definitions,
                   struct definition *defined, const struct event_head *event);
/* Sets the place of a stack at its first use, which tells the kernel whose host stub it holds.
 * `kernel` is its demangled name, or NULL for other work. */
void stacks_place(struct resolver *resolver, struct definition *definition, const char *kernel);
/* Of an EVENT_GLIMPSE: calls, and no loops. NULL for none. */
const struct stack *stacks_glimpsed(struct resolver *resolver, const struct event_head *event);

struct python_loop {
    unsigned traits;
    char effects[96]; /* as a frame has them */
};

/* What the instructions of a loop say about its turns. False if they make no sense. */
bool python_loop_read(const struct loop_code_event *event, struct python_loop *loop);

struct native_frame {
    const struct code_module {
        const char *path;
        enum module_kind kind;
    } * module;
    uint64_t return_address;
};

/* One function of a stack, inlined or not, at the call that it is making. */
struct native_function {
    struct site site;
    enum origin origin;
    const char *name; /* or NULL */
    const struct code_module *module;
    bool can_stand_for_stack;
};

/* Frames as functions, both innermost first. The caller frees the array. */
struct native_function *call_site_functions(struct resolver *resolver,
                                            const struct native_frame *frames, size_t frame_count,
                                            const char *kernel, size_t *count);
/* The user's own line among them, or NULL. */
const struct site *call_site_choose(const struct native_function *functions, size_t count);
