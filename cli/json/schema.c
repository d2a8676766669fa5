#include "json/schema.h"

#include "util/secrets.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>

#define AT(type, object, offset) ((type *)((char *)(object) + (offset)))

#define TEXT JSON_AS_TEXT, sizeof(char *), .one_line = true
const struct json_shape json_u64 = {JSON_AS_U64, sizeof(uint64_t), .one_line = true};
const struct json_shape json_u32 = {JSON_AS_U32, sizeof(uint32_t), .one_line = true};
const struct json_shape json_bytes = {JSON_AS_BYTES, .size = sizeof(uint64_t)};
const struct json_shape json_ns_or_null = {JSON_AS_U64, sizeof(uint64_t), .zero_is_null = true};
const struct json_shape json_bool = {JSON_AS_BOOL, .size = sizeof(bool)};
const struct json_shape json_text = {TEXT};
const struct json_shape json_text_or_null = {TEXT, .zero_is_null = true};
const struct json_shape json_name = {TEXT, .mask = secrets_mask};
const struct json_shape json_name_or_null = {TEXT, .mask = secrets_mask, .zero_is_null = true};
const struct json_shape json_source = {TEXT, .mask = secrets_mask_source};
const struct json_shape json_int_or_minus_one = {JSON_AS_INT, sizeof(int), .one_line = true,
                                                 .null_value = -1};
const struct json_shape json_int_or_zero = {JSON_AS_INT, .size = sizeof(int)};

static bool is_zero(const char *value, size_t size)
{
    while (size && !value[size - 1])
        size--;
    return !size;
}

static bool is_initial(const struct json_shape *shape, const struct json_field *field,
                       const void *object)
{
    if (field->form == JSON_LIST)
        return *AT(const size_t, object, field->second_offset) == 0;
    const char *value = AT(const char, object, field->offset);
    if (shape->initial)
        return !memcmp(value, AT(const char, shape->initial, field->offset), field->shape->size);
    return is_zero(value, field->shape->size);
}

static void write_list(struct json_writer *writer, const struct json_field *field,
                       const void *object)
{
    const struct json_shape *item = field->shape;
    const char *items = *AT(const char *const, object, field->offset);
    size_t count = *AT(const size_t, object, field->second_offset);
    json_write_open(writer, '[', item->one_line && !item->fields);
    for (size_t i = 0; i < count; i++)
        json_write(writer, item, items + i * item->size);
    json_write_close(writer, ']');
}

void json_write_fields(struct json_writer *writer, const struct json_shape *shape,
                       const void *value)
{
    json_write_open(writer, '{', shape->one_line);
    for (const struct json_field *field = shape->fields; field->key; field++) {
        if (field->presence == JSON_OPTIONAL && is_initial(shape, field, value))
            continue;
        json_write_key(writer, field->key);
        if (field->form == JSON_LIST)
            write_list(writer, field, value);
        else if (field->form == JSON_FLAGGED && !*AT(const bool, value, field->second_offset))
            json_write_word(writer, "null");
        else
            json_write(writer, field->shape, AT(const char, value, field->offset));
    }
    json_write_close(writer, '}');
}

static bool is_null(const struct json_shape *shape, const void *value)
{
    if (shape->kind == JSON_AS_INT)
        return *(const int *)value == shape->null_value || *(const int *)value < 0;
    return shape->zero_is_null && is_zero(value, shape->size);
}

void json_write(struct json_writer *writer, const struct json_shape *shape, const void *value)
{
    if (shape->write)
        shape->write(writer, value);
    else if (is_null(shape, value))
        json_write_word(writer, "null");
    else if (shape->kind == JSON_AS_U64 || shape->kind == JSON_AS_BYTES)
        json_write_number(writer, *(const uint64_t *)value);
    else if (shape->kind == JSON_AS_U32 || shape->kind == JSON_AS_INT)
        json_write_number(writer, *(const uint32_t *)value);
    else if (shape->kind == JSON_AS_BOOL)
        json_write_word(writer, *(const bool *)value ? "true" : "false");
    else if (shape->kind == JSON_AS_TEXT)
        json_write_text(writer, *(char *const *)value ? *(char *const *)value : "");
    else if (shape->kind == JSON_AS_ENUM)
        json_write_text(writer, shape->names[*(const int *)value]);
    else if (shape->kind == JSON_AS_POINTER)
        json_write(writer, shape->target, *(void *const *)value);
    else
        json_write_fields(writer, shape, value);
}

static int read_enum(struct json_reader *reader, const char *const *names)
{
    const char *text = json_read_text(reader);
    for (int i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    json_read_fail(reader, "\"%.200s\" is not a valid \"%.200s\"; the nearest is \"%s\"", text,
                   reader->key, spelling_nearest(text, names));
    return 0;
}

static void read_size(struct json_reader *reader, uint64_t *bytes)
{
    const char *text = json_read_text(reader), *problem = bytes_parse(text, bytes);
    if (problem)
        json_read_fail(reader, "\"%.200s\" for \"%s\" %s", text, reader->key, problem);
}

static const char *read_text(struct json_reader *reader, char *(*mask)(char *))
{
    const char *text = json_read_text(reader);
    return *text && mask ? mask((char *)text) : text;
}

static void read_list(struct json_reader *reader, const struct json_field *field, void *object)
{
    const struct json_shape *item = field->shape;
    char *items = NULL;
    size_t count = 0;
    json_read_open(reader, '[');
    for (; json_read_item(reader); count++) {
        items = arena_grow(reader->memory, items, count, item->size);
        reader->key = field->key;
        json_read(reader, item, items + count * item->size);
    }
    memcpy(AT(char, object, field->offset), &items, sizeof items);
    *AT(size_t, object, field->second_offset) = count;
}

static void pass_unknown_key(struct json_reader *reader, const struct json_shape *shape)
{
    if (!shape->strict) {
        json_read_skip(reader);
        return;
    }
    const char *keys[65] = {0};
    for (size_t i = 0; shape->fields[i].key; i++)
        keys[i] = shape->fields[i].key;
    json_read_fail(reader, "unknown key \"%.200s\"; the nearest valid key is \"%s\"", reader->key,
                   spelling_nearest(reader->key, keys));
}

static void check_presence(struct json_reader *reader, const struct json_shape *shape,
                           uint64_t seen)
{
    for (const struct json_field *field = shape->fields; field->key; field++, seen >>= 1) {
        if (seen & 1)
            continue;
        if (field->presence == JSON_REQUIRED)
            json_read_fail(reader, "this object lacks the key \"%s\"", field->key);
        else if (field->presence == JSON_DETAIL && !reader->missing_detail)
            reader->missing_detail = field->key;
    }
}

static void read_fields(struct json_reader *reader, const struct json_shape *shape, void *value)
{
    if (shape->initial)
        memcpy(value, shape->initial, shape->size);
    json_read_open(reader, '{');
    const char *brace = reader->token;
    uint64_t seen = 0;
    for (const char *key; (key = json_read_key(reader));) {
        const struct json_field *field = shape->fields;
        while (field->key && strcmp(field->key, key) != 0)
            field++;
        if (!field->key) {
            pass_unknown_key(reader, shape);
            continue;
        }
        uint64_t bit = UINT64_C(1) << (field - shape->fields);
        if (seen & bit)
            json_read_fail(reader, "the key \"%s\" appears twice; keep one", key);
        else if (field->form == JSON_LIST)
            read_list(reader, field, value);
        else if (field->form == JSON_PLAIN ||
                 (*AT(bool, value, field->second_offset) = !json_read_null(reader)))
            json_read(reader, field->shape, AT(char, value, field->offset));
        seen |= bit;
    }
    reader->token = brace;
    check_presence(reader, shape, seen);
    if (shape->check && !reader->error)
        shape->check(reader, value);
}

void json_read(struct json_reader *reader, const struct json_shape *shape, void *value)
{
    if ((shape->zero_is_null || shape->null_is_absent) && json_read_null(reader))
        return;
    if (shape->read)
        shape->read(reader, value);
    else if (shape->kind == JSON_AS_BYTES && json_read_peek(reader) == '"')
        read_size(reader, value);
    else if (shape->kind == JSON_AS_U64 || shape->kind == JSON_AS_BYTES)
        *(uint64_t *)value = json_read_number(reader, INT64_MAX);
    else if (shape->kind == JSON_AS_U32)
        *(uint32_t *)value = (uint32_t)json_read_number(reader, UINT32_MAX);
    else if (shape->kind == JSON_AS_INT)
        *(int *)value =
            json_read_null(reader) ? shape->null_value : (int)json_read_number(reader, INT_MAX);
    else if (shape->kind == JSON_AS_BOOL)
        *(bool *)value = json_read_bool(reader);
    else if (shape->kind == JSON_AS_TEXT)
        *(const char **)value = read_text(reader, shape->mask);
    else if (shape->kind == JSON_AS_ENUM)
        *(int *)value = read_enum(reader, shape->names);
    else if (shape->kind == JSON_AS_POINTER)
        json_read(reader, shape->target,
                  *(void **)value = arena_alloc(reader->memory, 1, shape->target->size));
    else if (shape->kind == JSON_AS_OBJECT)
        read_fields(reader, shape, value);
    else
        json_read_skip(reader);
}
