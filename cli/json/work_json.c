/* Counts and work as JSON. */
#include "json/shapes.h"

const struct json_shape json_work_kind = {ENUM(work_kind_names)};
static const struct json_shape json_direction = {ENUM(direction_names)};

#define THIS struct counts
#define AS_COUNT_FIELD(name, key, one, many, flag, unit, traits, ...)                              \
    FIELD(key, of[COUNT_##name], json_u64, COUNT_PRESENCE(traits)),
#define AS_UNKNOWN(...) COUNT_UNKNOWN,
static const struct counts unknown_counts = {{COUNT_TABLE(AS_UNKNOWN)}};
static const struct json_field counts_fields[] = {COUNT_TABLE(AS_COUNT_FIELD){0}};
const struct json_shape json_counts = {OBJECT(counts_fields), .one_line = true,
                                       .initial = &unknown_counts};
#undef THIS

static void write_extent(struct json_writer *writer, const void *value)
{
    json_write_open(writer, '[', true);
    for (int i = 0; i < 3; i++)
        json_write_number(writer, ((const uint32_t *)value)[i]);
    json_write_close(writer, ']');
}

static void read_extent(struct json_reader *reader, void *value)
{
    size_t count = 0;
    json_read_open(reader, '[');
    for (; json_read_item(reader); count++)
        ((uint32_t *)value)[count % 3] = (uint32_t)json_read_number(reader, UINT32_MAX);
    if (count != 3)
        json_read_fail(reader, "expected three numbers for \"%s\"", reader->key);
}

static const struct json_shape json_extent = {
    .size = 3 * sizeof(uint32_t), .write = write_extent, .read = read_extent};

#define THIS struct geometry
static const struct json_field geometry_fields[] = {
    REQUIRED("grid", grid, json_extent),
    REQUIRED("block", block, json_extent),
    REQUIRED("shared_bytes", shared_bytes, json_u32),
    OPTIONAL("sms", sms, json_u32),
    OPTIONAL("blocks_per_sm", blocks_per_sm, json_u32),
    OPTIONAL("warps_per_sm", warps_per_sm, json_u32),
    {0},
};
static const struct json_shape json_geometry = {OBJECT(geometry_fields)};
#undef THIS

static void write_direction(struct json_writer *writer, const void *value)
{
    const struct work *work = value;
    json_write_text(writer, work->kind == WORK_COPY ? direction_names[work->direction] : NULL);
}

static void read_direction(struct json_reader *reader, void *value)
{
    if (!json_read_null(reader))
        json_read(reader, &json_direction, &((struct work *)value)->direction);
}

static const struct json_shape json_copy_direction = {.write = write_direction,
                                                      .read = read_direction};

#define THIS struct work
static const struct json_field work_fields[] = {
    REQUIRED("kind", kind, json_work_kind),
    REQUIRED("name", name, json_text),
    REQUIRED("count", count, json_u64),
    REQUIRED("max_per_visit", max_per_visit, json_u64),
    OPTIONAL("max_at_site", max_at_site, json_u64),
    OPTIONAL("max_of_name", max_of_name, json_u64),
    OPTIONAL("in_graph", in_graph, json_bool),
    OPTIONAL("blocking", blocking, json_bool),
    OPTIONAL("pageable", pageable, json_bool),
    WHOLE("direction", json_copy_direction, JSON_REQUIRED),
    OPTIONAL("size_min", size_min, json_u64),
    OPTIONAL("size_max", size_max, json_u64),
    OPTIONAL("size_total", size_total, json_u64),
    OPTIONAL("indirect", indirect, json_bool),
    OPTIONAL("rises", rises, json_u64),
    OPTIONAL("falls", falls, json_u64),
    OPTIONAL("sent_back", sent_back, json_u64),
    OPTIONAL("each_step_of", each_step_of, json_u64),
    OPTIONAL("max_bytes", max_bytes, json_u64),
    OPTIONAL("host_ns", host_ns, json_u64),
    OPTIONAL("blocked_ns", blocked_ns, json_u64),
    OPTIONAL("first_use_ns", first_use_ns, json_u64),
    OPTIONAL("gpu_ns", gpu_ns, json_u64),
    OPTIONAL("geometry", geometry, json_geometry),
    OPTIONAL("site", site, json_site),
    OPTIONAL("full_name", full_name, json_text),
    {0},
};
const struct json_shape json_work = {OBJECT(work_fields), .one_line = true};
#undef THIS
