/* Reads the calling thread's own Python frames, without the GIL. That is safe because the thread is
 * inside a C call: its frames stand still, and keep their code objects alive. */
#ifndef GPUFLIGHT_CPYTHON_H
#define GPUFLIGHT_CPYTHON_H

#include "core/idmap.h"

#include <string.h>

/* Offsets into CPython's private structures, on 64-bit builds with a GIL; 0 where there is none. */
struct cpython_layout {
    uint8_t minor;
    uint8_t thread_frame; /* 3.11 and 3.12: the C frame, which has the frame at `cframe_frame` */
    uint8_t cframe_frame;
    uint8_t frame_back, frame_code, frame_position, frame_owner;
    uint8_t code_file, code_name, code_first_line, code_line_table, code_version, code_instructions;
    uint8_t ascii_text, compact_text;
};

struct cpython {
    const struct cpython_layout *layout;
    const char *(*this_thread_state)(void);
    const void *code_type;
};

/* NULL when the process has no interpreter, or one whose layout is not known. */
const struct cpython *cpython_find(void);

static inline const char *cpython_field(const char *object, size_t offset)
{
    const char *pointer;
    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static inline const char *cpython_innermost_frame(const struct cpython *python)
{
    const struct cpython_layout *layout = python->layout;
    const char *state = python->this_thread_state();
    const char *frame = state ? cpython_field(state, layout->thread_frame) : NULL;
    bool indirect = layout->minor == 11 || layout->minor == 12;
    return frame && indirect ? cpython_field(frame, layout->cframe_frame) : frame;
}

/* NULL for the frames that the interpreter inserts where C calls Python. */
static inline const char *cpython_code(const struct cpython *python, const char *frame)
{
    enum {
        OBJECT_TYPE = 8,
        FIRST_INTERNAL_OWNER = 3,
        REFERENCE_TAG = 3
    };
    const struct cpython_layout *layout = python->layout;
    if (layout->frame_owner && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER)
        return NULL;
    const char *code = (const char *)((uintptr_t)cpython_field(frame, layout->frame_code) &
                                      ~(uintptr_t)REFERENCE_TAG);
    return code && cpython_field(code, OBJECT_TYPE) == python->code_type ? code : NULL;
}

/* The index of the instruction that the frame is at; negative before its first. */
static inline int32_t cpython_instruction(const struct cpython_layout *layout, const char *frame,
                                          const char *code)
{
    int32_t index;
    if (layout->code_instructions)
        return (int32_t)((cpython_field(frame, layout->frame_position) - code -
                          layout->code_instructions) /
                         2);
    memcpy(&index, frame + layout->frame_position, sizeof index);
    return index;
}

uint32_t cpython_hash_code(const struct cpython_layout *layout, const char *code, bool with_lines);

/* Tells a code object from one that had its address before. Without `with_lines`, only as far as
 * its file. */
static inline uint32_t cpython_identity(const struct cpython_layout *layout, const char *code,
                                        bool with_lines)
{
    uint32_t version = 0;
    if (layout->code_version)
        memcpy(&version, code + layout->code_version, sizeof version);
    return version ? version : cpython_hash_code(layout, code, with_lines);
}

/* 0 where the instruction has no line. */
uint32_t cpython_line(const struct cpython_layout *layout, const char *code, int32_t instruction);

/* Writes a str as UTF-8, with a NUL, cut to fit. Returns its length. */
size_t cpython_text(const struct cpython_layout *layout, const char *string, char *room,
                    size_t size);

#endif
