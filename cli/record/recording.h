/* A recording: all that one run observed, before any judging.
 *
 * The file is the line "gpuflight recording 1", and then one zstd frame with a checksum. In the
 * frame, each record is a little-endian word of 32 bits, whose low byte is the type and whose other
 * bits are the length of what follows. That is an event of protocol.h, or else fields: texts that
 * each end with a zero byte, with numbers in decimal.
 *
 * A reader skips the types, kinds of event and last fields that it does not know. The version
 * changes only where that would give a wrong report. */
#pragma once

#include "util/arena.h"
#include "util/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define RECORDING_MAGIC "gpuflight recording "

enum {
    RECORDING_VERSION = 1,
    MAX_RECORD_BYTES = (1 << 24) - 1
};

/* The numbers are stored. */
enum record_type {
    RECORD_START = 1, /* whether it has stacks, and CUPTI's records; gpuflight's rank, and world */
    RECORD_COMMAND,   /* the program and its arguments */
    RECORD_FOLDER,    /* that it ran in */
    RECORD_ROOTS,     /* the repository's folder, by each of its names */
    RECORD_RING,      /* the ring that the next events came through */
    RECORD_EVENT,
    RECORD_RING_END, /* its image has ended: an image_end */
    RECORD_ANSWER,   /* see resolve/lookups.h; it comes before the event that needs it */
    RECORD_DOUBT,    /* a code and a message */
    RECORD_NOTE,     /* likewise */
    RECORD_DRAINED,  /* every ring has been read once more, so --stop-after may end the run here */
    RECORD_STOPPED,  /* it did: after how many visits */
    RECORD_END       /* the exit code and signal; whether it was stopped, and timed out */
};

struct fields {
    const char **items;
    size_t count;
};

/* "" past the end. */
const char *fields_text(struct fields fields, size_t at);
int64_t fields_number(struct fields fields, size_t at);
/* The fields point into a copy of the bytes, and NULL follows them. */
struct fields fields_split(struct arena *memory, const char *bytes, size_t length);

/* Each function does nothing for NULL. */
struct recording_writer;

/* NULL for NULL. An error in writing stays in the stream, for whoever closes it. */
struct recording_writer *recording_create(FILE *out);
void recording_write(struct recording_writer *writer, enum record_type type, const void *bytes,
                     size_t length);
void recording_write_fields(struct recording_writer *writer, enum record_type type,
                            struct fields fields);
void recording_write_numbers(struct recording_writer *writer, enum record_type type,
                             const int64_t *numbers, size_t count);
#define RECORDING_WRITE_NUMBERS(writer, type, ...)                                                 \
    recording_write_numbers(writer, type, (int64_t[]){__VA_ARGS__},                                \
                            COUNT_OF(((int64_t[]){__VA_ARGS__})))
void recording_finish(struct recording_writer *writer);

struct record {
    unsigned type;
    const char *bytes; /* not aligned; they hold until the next read */
    size_t length;
};

/* Each gives NULL, or a problem that ends the reading and completes the sentence "the file ...". */
typedef const char *record_handler(void *context, const struct record *record);
const char *recording_read(FILE *in, record_handler *handle, void *context);
