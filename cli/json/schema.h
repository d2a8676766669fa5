/* Describes how C values look in JSON, so that one table serves for writing and for reading. */
#pragma once

#include "json/reader.h"
#include "json/writer.h"

#include <stddef.h>

enum json_kind {
    JSON_AS_CODED, /* by its functions alone; with no `read`, other keys imply it and it is skipped
                    */
    JSON_AS_U64,
    JSON_AS_U32,
    JSON_AS_BYTES, /* a uint64_t, which may also be typed with a unit */
    JSON_AS_INT,
    JSON_AS_BOOL,
    JSON_AS_TEXT,
    JSON_AS_ENUM,
    JSON_AS_OBJECT,
    JSON_AS_POINTER
};

struct json_shape {
    enum json_kind kind;
    size_t size;   /* of the C value */
    bool one_line; /* an object, or a list of such values, is written on one line */
    /* Either takes the place of what the kind does. */
    void (*write)(struct json_writer *writer, const void *value);
    void (*read)(struct json_reader *reader, void *value);

    const char *const *names;        /* of an enum's values, ending with NULL */
    const struct json_shape *target; /* of a pointer */
    int null_value;                  /* the int that null stands for */
    bool zero_is_null;               /* NULL, or a time of 0, is written so */
    bool null_is_absent;             /* null is read as if the key were left out */
    char *(*mask)(char *text);       /* for text that is read, or NULL */

    const struct json_field *fields; /* of an object, ending with {0}; at most 64 */
    const void *initial;             /* its value before any key is read; NULL for zeroes */
    bool strict;                     /* an unknown key is an error */
    /* Runs once the object is read, with errors pointing at its opening brace. */
    void (*check)(struct json_reader *reader, void *value);
};

enum json_presence {
    JSON_REQUIRED,
    JSON_OPTIONAL, /* left out while it has its initial value */
    JSON_LATER,    /* always written, but files of an earlier release lack it */
    JSON_DETAIL    /* always written; a file without it can be shown, but not judged */
};

enum json_form {
    JSON_PLAIN,
    JSON_LIST,   /* a pointer; the second member is its count, a size_t */
    JSON_FLAGGED /* the second member is a bool, without which the value is null */
};

struct json_field {
    const char *key;
    const struct json_shape *shape; /* for a list, that of its items */
    enum json_presence presence;
    enum json_form form;
    size_t offset, second_offset;
};

/* Fields of the struct that THIS names. */
/* clang-format off */
#define FIELD(key, member, shape, presence)                                                        \
    {key, &(shape), presence, JSON_PLAIN, offsetof(THIS, member), 0}
#define LIST(key, member, count, shape, presence)                                                  \
    {key, &(shape), presence, JSON_LIST, offsetof(THIS, member), offsetof(THIS, count)}
#define FLAGGED(key, member, flag, shape, presence)                                                \
    {key, &(shape), presence, JSON_FLAGGED, offsetof(THIS, member), offsetof(THIS, flag)}
/* For a shape that looks at the whole object. */
#define WHOLE(key, shape, presence) {key, &(shape), presence, JSON_PLAIN, 0, 0}
/* clang-format on */
#define REQUIRED(key, member, shape) FIELD(key, member, shape, JSON_REQUIRED)
#define OPTIONAL(key, member, shape) FIELD(key, member, shape, JSON_OPTIONAL)
#define DETAIL(key, member, shape) FIELD(key, member, shape, JSON_DETAIL)

/* How a shape starts. */
#define OBJECT(table) JSON_AS_OBJECT, sizeof(THIS), .fields = (table)
#define ENUM(table) JSON_AS_ENUM, sizeof(int), .names = (table)
#define POINTER(shape) JSON_AS_POINTER, sizeof(void *), .target = &(shape)

void json_write(struct json_writer *writer, const struct json_shape *shape, const void *value);
void json_read(struct json_reader *reader, const struct json_shape *shape, void *value);
/* For a shape with a `write` of its own. */
void json_write_fields(struct json_writer *writer, const struct json_shape *shape,
                       const void *value);

extern const struct json_shape json_u64, json_u32, json_bytes, json_bool;
extern const struct json_shape json_ns_or_null; /* a uint64_t time; 0, not measured, is null */
extern const struct json_shape json_text, json_text_or_null;
/* A name from the program, and text that may quote its source. Files of an earlier release hold
 * their secrets, so these are masked as they are read. */
extern const struct json_shape json_name, json_name_or_null, json_source;
extern const struct json_shape json_int_or_minus_one, json_int_or_zero; /* that value is null */
