/* A region as JSON. */
#include "json/shapes.h"

const struct json_shape json_verdict = {ENUM(verdict_names)};
const struct json_shape json_loop_rule = {ENUM(loop_rule_names)};
const struct json_shape json_scope = {ENUM(scope_names)};

#define THIS struct cycle_step
static const struct json_field step_fields[] = {
    REQUIRED("work", work, json_u64),
    REQUIRED("repeats", repeats, json_u64),
    OPTIONAL("batch", batch, json_u64),
    {0},
};
static const struct json_shape json_step = {OBJECT(step_fields)};
#undef THIS

#define THIS struct cycle
static const struct json_field cycle_fields[] = {
    REQUIRED("times", times, json_u64),
    LIST("steps", steps, step_count, json_step, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_cycle = {OBJECT(cycle_fields), .one_line = true};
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
static const struct json_shape json_loop = {OBJECT(loop_fields)};
#undef THIS

/* Scripts know `work` to hold five kinds. The others come last in the model, and are written apart.
 */
static void write_region(struct json_writer *writer, const void *value)
{
    struct region region = *(const struct region *)value;
    while (region.work_count && work_is_upkeep(&region.work[region.work_count - 1])) {
        region.upkeep = &region.work[--region.work_count];
        region.upkeep_count++;
    }
    json_write_fields(writer, &json_region, &region);
}

static void join_upkeep(struct arena *memory, struct region *region)
{
    for (size_t i = 0; i < region->upkeep_count; i++)
        *ARENA_APPEND(memory, region->work, region->work_count) = region->upkeep[i];
    region->upkeep_count = 0;
    if (!region->work)
        region->work = empty_region.work;
}

/* Renderers index with these numbers, and trust them. */
static void check_region(struct json_reader *reader, void *value)
{
    struct region *region = value;
    join_upkeep(reader->memory, region);
    const struct loop *loop = &region->loop;
    bool sound = region->unfinished <= region->visits && loop->repeated <= loop->operations;
    for (size_t i = 0; i < loop->sequence_length; i++)
        sound = sound && loop->sequence[i] < region->work_count;
    for (size_t i = 0; i < loop->cycle_count; i++) {
        sound = sound && loop->cycles[i].step_count > 0;
        for (size_t j = 0; j < loop->cycles[i].step_count; j++)
            sound = sound && loop->cycles[i].steps[j].work < region->work_count;
    }
    for (size_t i = 0; i < region->path_count; i++)
        sound = sound && region->paths[i].work < region->work_count;
    if (!sound || (region->steady && region->steady->steady))
        json_read_fail(reader, "the numbers of this region contradict each other");
}

#define THIS struct ranks_of_counts
THIS
{
    int of[COUNT_KINDS];
};
#define AS_RANK_FIELD(name, key, one, many, flag, unit, traits, ...)                               \
    FIELD(key, of[COUNT_##name], RANK, COUNT_PRESENCE(traits)),
static const struct json_field rank_fields[] = {COUNT_TABLE(AS_RANK_FIELD){0}};
static const struct json_shape json_ranks = {OBJECT(rank_fields), .one_line = true,
                                             .initial = empty_region.max_rank};
#undef THIS

static const struct json_shape json_steady = {POINTER(json_region)};

#define THIS struct region
static const struct json_field region_fields[] = {
    REQUIRED("name", name, json_text),
    REQUIRED("visits", visits, json_u64),
    REQUIRED("verdict", verdict, json_verdict),
    REQUIRED("total", total, json_counts),
    REQUIRED("max", max, json_counts),
    OPTIONAL("min", min, json_counts),
    OPTIONAL("compiled", compiled, json_bool),
    OPTIONAL("max_outside_compilers", max_outside_compilers, json_counts),
    DETAIL("min_kernels", min_kernels, json_u64),
    DETAIL("max_syncs_judged", max_syncs_judged, json_u64),
    DETAIL("unfinished", unfinished, json_u64),
    DETAIL("lower_bound", lower_bound, json_bool),
    DETAIL("skipped", skipped, json_u64),
    OPTIONAL("skipped_work", skipped_work, json_bool),
    OPTIONAL("max_rank", max_rank, json_ranks),
    OPTIONAL("min_rank", min_rank, RANK),
    OPTIONAL("loop_rank", loop_rank, RANK),
    OPTIONAL("host_ns", host_ns, json_u64),
    OPTIONAL("busy_ns", busy_ns, json_u64),
    OPTIONAL("span_ns", span_ns, json_u64),
    TIMING_FIELDS,
    DETAIL("skip", folded.skip, json_u64),
    DETAIL("scope", folded.scope, json_scope),
    DETAIL("loop_threshold", folded.loop_threshold, json_u64),
    OPTIONAL("bounded", folded.bounded, json_bool),
    OPTIONAL("allow_digest", folded.allow_digest, json_u64),
    LIST("shape_warnings", shape_warnings.items, shape_warnings.count, json_finding, JSON_OPTIONAL),
    OPTIONAL("loop_rule", loop_rule, json_loop_rule),
    LIST("loops", loops, loop_count, json_source_loop, JSON_LATER),
    DETAIL("loop", loop, json_loop),
    LIST("work", work, work_count, json_work, JSON_DETAIL),
    LIST("upkeep", upkeep, upkeep_count, json_work, JSON_OPTIONAL),
    LIST("paths", paths, path_count, json_path, JSON_OPTIONAL),
    OPTIONAL("history", history, json_history),
    OPTIONAL("steady", steady, json_steady),
    {0},
};

const struct json_shape json_region = {OBJECT(region_fields), .write = write_region,
                                       .initial = &empty_region, .check = check_region};
#undef THIS
