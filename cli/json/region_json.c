#include "json/region_json.h"

#include "json/policy_json.h"

const struct json_shape json_verdict = {JSON_ENUM_OF(verdict_names)};

#define THIS struct counts
static const struct json_field counts_fields[] = {
    REQUIRED("launches", of[COUNT_LAUNCHES], json_u64),
    REQUIRED("kernels", of[COUNT_KERNELS], json_u64),
    REQUIRED("copies", of[COUNT_COPIES], json_u64),
    REQUIRED("memsets", of[COUNT_MEMSETS], json_u64),
    REQUIRED("syncs", of[COUNT_SYNCS], json_u64),
    {0},
};
const struct json_shape json_counts = {JSON_OBJECT_OF(THIS, counts_fields), .one_line = true};
#undef THIS

#define THIS struct site
static const char *const site_kind_names[] = {"source", "address", "thread", "not-sampled", NULL};
static const struct json_shape json_site_kind = {JSON_ENUM_OF(site_kind_names)};
static const struct json_field site_fields[] = {
    REQUIRED("kind", kind, json_site_kind),
    OPTIONAL("file", file, json_text),
    OPTIONAL("line", line, json_u32),
    OPTIONAL("function", function, json_text),
    OPTIONAL("source", source, json_text),
    OPTIONAL("module", module, json_text),
    OPTIONAL("offset", offset, json_u64),
    OPTIONAL("thread", thread, json_text),
    {0},
};
static const struct json_shape json_site_object = {JSON_OBJECT_OF(THIS, site_fields),
                                                   .one_line = true};
#undef THIS

static void write_site(struct json_writer *writer, UNUSED const struct json_shape *shape,
                       const void *value)
{
    json_write_object(writer, &json_site_object, *(const struct site *const *)value);
}

static void read_site(struct json_reader *reader, UNUSED const struct json_shape *shape,
                      void *value)
{
    struct loading *loading = reader->context;
    struct site site = {0};
    json_read_object(reader, &json_site_object, &site);
    if ((site.kind == SITE_SOURCE && !site.file) || (site.kind == SITE_THREAD && !site.thread))
        json_read_fail(reader, "this site lacks its \"%s\"",
                       site.kind == SITE_SOURCE ? "file" : "thread");
    *(const struct site **)value = site_intern(&loading->report->places, &site);
}

const struct json_shape json_site = {write_site, read_site, .size = sizeof(void *)};

static void write_extent(struct json_writer *writer, UNUSED const struct json_shape *shape,
                         const void *value)
{
    json_write_open(writer, '[', true);
    for (int i = 0; i < 3; i++)
        json_write_number(writer, ((const uint32_t *)value)[i]);
    json_write_close(writer, ']');
}

static void read_extent(struct json_reader *reader, UNUSED const struct json_shape *shape,
                        void *value)
{
    size_t count = 0;
    json_read_open(reader, '[');
    for (; json_read_item(reader); count++)
        ((uint32_t *)value)[count % 3] = (uint32_t)json_read_number(reader, UINT32_MAX);
    if (count != 3)
        json_read_fail(reader, "expected three numbers for \"%s\"", reader->key);
}

static const struct json_shape json_extent = {write_extent, read_extent,
                                              .size = 3 * sizeof(uint32_t)};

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
static const struct json_shape json_geometry = {JSON_OBJECT_OF(THIS, geometry_fields)};
#undef THIS

static void write_direction(struct json_writer *writer, UNUSED const struct json_shape *shape,
                            const void *value)
{
    const struct work *work = value;
    json_write_text(writer, work->kind == WORK_COPY ? direction_name(work->direction) : NULL);
}

static void read_direction(struct json_reader *reader, UNUSED const struct json_shape *shape,
                           void *value)
{
    if (!json_read_null(reader))
        json_read_enum(reader, &json_direction, &((struct work *)value)->direction);
}

static const struct json_shape json_copy_direction = {.write = write_direction,
                                                      .read = read_direction};

#define THIS struct work
static const struct json_field work_fields[] = {
    REQUIRED("kind", kind, json_work_kind),
    REQUIRED("name", name, json_text),
    REQUIRED("count", count, json_u64),
    REQUIRED("max_per_visit", max_per_visit, json_u64),
    OPTIONAL("in_graph", in_graph, json_bool),
    OPTIONAL("blocking", blocking, json_bool),
    JSON_DERIVED("direction", json_copy_direction, JSON_REQUIRED),
    OPTIONAL("size_min", size_min, json_u64),
    OPTIONAL("size_max", size_max, json_u64),
    OPTIONAL("size_total", size_total, json_u64),
    OPTIONAL("gpu_ns", gpu_ns, json_u64),
    OPTIONAL("geometry", geometry, json_geometry),
    OPTIONAL("site", site, json_site),
    OPTIONAL("full_name", full_name, json_text),
    {0},
};
const struct json_shape json_work = {JSON_OBJECT_OF(THIS, work_fields), .one_line = true};
#undef THIS

#define THIS struct cycle_step
static const struct json_field step_fields[] = {
    REQUIRED("work", work, json_u64),
    REQUIRED("repeats", repeats, json_u64),
    {0},
};
static const struct json_shape json_step = {JSON_OBJECT_OF(THIS, step_fields)};
#undef THIS

#define THIS struct cycle
static const struct json_field cycle_fields[] = {
    REQUIRED("times", times, json_u64),
    LIST("steps", steps, step_count, json_step, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_cycle = {JSON_OBJECT_OF(THIS, cycle_fields), .one_line = true};
#undef THIS

#define THIS struct loop
static const struct json_field loop_fields[] = {
    REQUIRED("operations", operations, json_u64),
    REQUIRED("repeated", repeated, json_u64),
    REQUIRED("visits", visits, json_u64),
    OPTIONAL("holds_nested", holds_nested, json_bool),
    OPTIONAL("size_unknown", size_unknown, json_bool),
    LIST("cycles", cycles, cycle_count, json_cycle, JSON_OPTIONAL),
    LIST("sequence", sequence, sequence_length, json_u32, JSON_OPTIONAL),
    OPTIONAL("sequence_cut", sequence_cut, json_bool),
    {0},
};
static const struct json_shape json_loop = {JSON_OBJECT_OF(THIS, loop_fields)};
#undef THIS

/* Renderers index with these numbers, and trust them. */
static void check_region(struct json_reader *reader, void *value)
{
    struct region *region = value;
    const struct loop *loop = &region->loop;
    bool sound = region->unfinished <= region->visits && loop->repeated <= loop->operations;
    for (size_t i = 0; i < loop->sequence_length; i++)
        sound = sound && loop->sequence[i] < region->work_count;
    for (size_t i = 0; i < loop->cycle_count; i++) {
        sound = sound && loop->cycles[i].step_count > 0;
        for (size_t j = 0; j < loop->cycles[i].step_count; j++)
            sound = sound && loop->cycles[i].steps[j].work < region->work_count;
    }
    if (!sound)
        json_read_fail(reader, "the numbers of this region contradict each other");
    region->has_min_rank = region->min_rank != NO_RANK;
    if (!region->work)
        region->work = arena_alloc(reader->memory, 0, sizeof *region->work);
}

#define THIS struct ranks_of_counts
THIS
{
    int of[COUNT_KINDS];
};
static const struct json_field rank_fields[] = {
    REQUIRED("launches", of[COUNT_LAUNCHES], RANK), REQUIRED("kernels", of[COUNT_KERNELS], RANK),
    REQUIRED("copies", of[COUNT_COPIES], RANK),     REQUIRED("memsets", of[COUNT_MEMSETS], RANK),
    REQUIRED("syncs", of[COUNT_SYNCS], RANK),       {0},
};
static const struct json_shape json_ranks = {JSON_OBJECT_OF(THIS, rank_fields), .one_line = true};
#undef THIS

#define THIS struct region
static const struct region empty_region = {
    .max_rank = {NO_RANK, NO_RANK, NO_RANK, NO_RANK, NO_RANK},
    .loop_rank = NO_RANK,
    .min_rank = NO_RANK};
static const struct json_field region_fields[] = {
    REQUIRED("name", name, json_text),
    REQUIRED("visits", visits, json_u64),
    REQUIRED("verdict", verdict, json_verdict),
    REQUIRED("total", total, json_counts),
    REQUIRED("max", max, json_counts),
    DETAIL("min_kernels", min_kernels, json_u64),
    DETAIL("max_syncs_judged", max_syncs_judged, json_u64),
    DETAIL("unfinished", unfinished, json_u64),
    DETAIL("lower_bound", lower_bound, json_bool),
    DETAIL("skipped", skipped, json_u64),
    OPTIONAL("skipped_work", skipped_work, json_bool),
    OPTIONAL("max_rank", max_rank, json_ranks),
    OPTIONAL("min_rank", min_rank, RANK),
    OPTIONAL("loop_rank", loop_rank, RANK),
    OPTIONAL("busy_ns", busy_ns, json_u64),
    OPTIONAL("span_ns", span_ns, json_u64),
    DETAIL("skip", skip, json_u64),
    DETAIL("scope", scope, json_scope),
    DETAIL("loop_threshold", loop_threshold, json_u64),
    OPTIONAL("bounded", bounded, json_bool),
    OPTIONAL("allow_digest", allow_digest, json_u64),
    DETAIL("loop", loop, json_loop),
    LIST("work", work, work_count, json_work, JSON_DETAIL),
    {0},
};

static void write_region(struct json_writer *writer, const struct json_shape *shape,
                         const void *value)
{
    struct region region = *(const struct region *)value;
    if (!region.has_min_rank)
        region.min_rank = NO_RANK;
    json_write_object(writer, shape, &region);
}

const struct json_shape json_region = {write_region,
                                       json_read_object,
                                       sizeof(THIS),
                                       .fields = region_fields,
                                       .initial = &empty_region,
                                       .check = check_region};
#undef THIS
