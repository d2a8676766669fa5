/* The events that describe call stacks. */
#ifndef GPUFLIGHT_STACK_EVENTS_H
#define GPUFLIGHT_STACK_EVENTS_H

#include "protocol/protocol.h"

enum {
    MAX_STACK_FRAMES = 64
};

/* The detail of an EVENT_DEFINE_STACK. */
enum stack_part {
    PART_MODULE, /* module_event and the path */
    PART_LINE,   /* line_event, the file and the function */
    PART_FRAMES  /* stack_event and its stack_frames */
};

struct module_event {
    struct event_head head;
    uint32_t id;
    uint32_t unused;
};

struct line_event {
    struct event_head head;
    uint32_t id;
    uint32_t line;
    uint32_t file_length;
    uint32_t unused;
};

struct stack_event {
    struct event_head head;
    uint32_t id;
    uint32_t interpreted; /* a thread with no frames, in a Python process */
    char thread_name[16];
};

/* Innermost first. */
struct stack_frame {
    uint64_t address; /* a return address, as the module's file counts */
    uint32_t module;
    uint32_t unused;
};

#endif
