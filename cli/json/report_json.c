#include "json/report_json.h"

#include "util/secrets.h"
#include "json/policy_json.h"
#include "json/shapes.h"

#include <inttypes.h>

static void check_program(UNUSED struct json_reader *reader, void *value)
{
    struct program *program = value;
    /* From the end, so that each word sees the one before it as it was typed. */
    for (size_t i = program->argc; i--;)
        secrets_mask_word(i ? program->argv[i - 1] : NULL, (char *)program->argv[i]);
}

#define THIS struct program
static const struct program empty_program = {.rank = NO_RANK};
static const struct json_field program_fields[] = {
    LIST("argv", argv, argc, json_text, JSON_REQUIRED),
    REQUIRED("exit_code", exit_code, json_int_or_minus_one),
    REQUIRED("signal", signal, json_int_or_zero),
    OPTIONAL("stopped", stopped, json_bool),
    OPTIONAL("stopped_after", stopped_after, json_u64),
    OPTIONAL("timed_out", timed_out, json_bool),
    OPTIONAL("rank", rank, RANK),
    {0},
};
static const struct json_shape json_program = {OBJECT(program_fields), .one_line = true,
                                               .initial = &empty_program, .check = check_program};
#undef THIS

#define THIS struct device
static const struct json_field device_fields[] = {
    REQUIRED("name", name, json_text),
    REQUIRED("sms", sms, json_u32),
    {0},
};
static const struct json_shape json_device = {OBJECT(device_fields), .one_line = true};
#undef THIS

#define THIS struct verification
static const struct json_field verify_fields[] = {
    REQUIRED("asked", asked, json_bool),
    REQUIRED("kernels_run", kernels_run, json_u64),
    REQUIRED("gpu_ns", gpu_ns, json_u64),
    {0},
};
static const struct json_shape json_verify = {OBJECT(verify_fields), .one_line = true};
#undef THIS

#define THIS struct trend
static const struct json_field trend_fields[] = {
    LIST("max_per_visit", points, point_count, json_u64, JSON_REQUIRED),
    REQUIRED("work", work, json_work),
    {0},
};
static const struct json_shape json_trend = {OBJECT(trend_fields), .one_line = true};
#undef THIS

#define THIS struct series
static const struct json_field series_fields[] = {
    REQUIRED("name", region, json_name),
    LIST("max", points, point_count, json_counts, JSON_REQUIRED),
    LIST("trends", trends, trend_count, json_trend, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_series = {OBJECT(series_fields)};
#undef THIS

static void check_growth(struct json_reader *reader, void *value)
{
    const struct growth *growth = value;
    bool sound = growth->size_count >= FEWEST_SIZES;
    for (size_t i = 1; i < growth->size_count; i++)
        sound = sound && growth->sizes[i - 1] < growth->sizes[i];
    AUTO_INDEX struct index names = {0};
    for (size_t i = 0; i < growth->series_count; i++) {
        const struct series *series = &growth->series[i];
        sound = sound && index_add_text(&names, series->region) == i;
        sound = sound && series->point_count == growth->size_count;
        for (size_t j = 0; j < series->trend_count; j++)
            sound = sound && series->trends[j].point_count == growth->size_count;
    }
    if (!sound)
        json_read_fail(reader,
                       "\"scale\" needs three ascending sizes or more, and counts for each");
}

#define THIS struct growth
static const struct json_field growth_fields[] = {
    LIST("sizes", sizes, size_count, json_u64, JSON_REQUIRED),
    LIST("regions", series, series_count, json_series, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_growth = {OBJECT(growth_fields), .check = check_growth};
#undef THIS

static void write_schema(struct json_writer *writer, UNUSED const void *value)
{
    json_write_number(writer, REPORT_SCHEMA);
}

static void read_schema(struct json_reader *reader, UNUSED void *value)
{
    uint64_t schema = json_read_number(reader, INT64_MAX);
    if (schema != REPORT_SCHEMA)
        json_read_fail(reader,
                       "the report has schema %" PRIu64
                       " and this gpuflight reads schema %d; upgrade gpuflight",
                       schema, REPORT_SCHEMA);
}

static void write_only_rank(struct json_writer *writer, const void *value)
{
    const struct report *report = value;
    json_write(writer, &RANK, &(int){report->rank_count == 1 ? report->ranks[0] : NO_RANK});
}

/* Names that differ only in a secret must stay apart once that is masked. */
static void check_region_names(struct json_reader *reader, struct report *report)
{
    AUTO_INDEX struct index saved = {0}, masked = {0};
    for (size_t i = 0; i < report->region_count; i++) {
        struct region *region = &report->regions[i];
        if (index_add_text(&saved, region->name) != i)
            json_read_fail(reader, "the region \"%.200s\" appears twice", region->name);
        region->name = secrets_mask(arena_strdup(report->memory, region->name));
        while (index_add_text(&masked, region->name) != i)
            region->name = report_format(report, "%s #%zu", region->name, i);
        if (region->steady)
            region->steady->name = region->name;
    }
}

static void check_report(struct json_reader *reader, void *value)
{
    struct report *report = value;
    if (reader->highest_node > report->places.node_count)
        json_read_fail(reader, "node %" PRIu32 " is not in the \"call_tree\"",
                       reader->highest_node);
    if (report->verdict == VERDICT_NOT_JUDGED)
        json_read_fail(reader, "\"not-judged\" is no verdict for a whole report");
    for (size_t i = 0; i < report->rank_count; i++)
        if (report->ranks[i] <= (i ? report->ranks[i - 1] : NO_RANK))
            json_read_fail(reader, "\"ranks\" must be numbers in ascending order");
    check_region_names(reader, report);
}

#define THIS struct report
static const struct json_shape json_schema = {.write = write_schema, .read = read_schema};
static const struct json_shape json_only_rank = {.write = write_only_rank};
static const struct json_field report_fields[] = {
    WHOLE("schema", json_schema, JSON_REQUIRED),
    REQUIRED("verdict", verdict, json_verdict),
    OPTIONAL("derived", derived, json_bool),
    WHOLE("items", json_items, JSON_LATER),
    LIST("reasons", reasons.items, reasons.count, json_finding, JSON_REQUIRED),
    LIST("warnings", warnings.items, warnings.count, json_finding, JSON_DETAIL),
    LIST("allowed", allowed.items, allowed.count, json_finding, JSON_LATER),
    REQUIRED("program", program, json_program),
    LIST("roots", roots, root_count, json_text, JSON_OPTIONAL),
    REQUIRED("total", total, json_counts),
    DETAIL("processes", processes, json_u64),
    WHOLE("rank", json_only_rank, JSON_DETAIL),
    DETAIL("world_size", world_size, json_int_or_zero),
    LIST("ranks", ranks, rank_count, RANK, JSON_DETAIL),
    LIST("devices", devices, device_count, json_device, JSON_DETAIL),
    OPTIONAL("pinned_sms", pinned_sms, json_u32),
    DETAIL("lines", lines, json_bool),
    OPTIONAL("stacks", stacks, json_bool),
    OPTIONAL("stacks_cut", places.stacks_cut, json_bool),
    OPTIONAL("lines_sampled", lines_sampled, json_bool),
    OPTIONAL("threads_overlap", threads_overlap, json_bool),
    DETAIL("judged_program_instead", judged_program_instead, json_bool),
    OPTIONAL("verify", verify, json_verify),
    LIST("incidents", incidents.items, incidents.count, json_incident, JSON_OPTIONAL),
    LIST("doubts", doubts.items, doubts.count, json_finding, JSON_DETAIL),
    LIST("notes", notes.items, notes.count, json_finding, JSON_DETAIL),
    OPTIONAL("step_kernel", cuts.step_kernel, json_text),
    LIST("functions", cuts.functions, cuts.function_count, json_text, JSON_OPTIONAL),
    OPTIONAL("steps", steps, json_steps),
    OPTIONAL("scale", growth, json_growth),
    LIST("regions", regions, region_count, json_region, JSON_REQUIRED),
    DETAIL("outside", outside, json_region),
    OPTIONAL("rest", rest, json_region),
    WHOLE("call_tree", json_call_tree, JSON_LATER),
    LIST("excerpts", excerpts.items, excerpts.count, json_excerpt, JSON_OPTIONAL),
    OPTIONAL("policy", policy, json_policy),
    {0},
};
static const struct json_shape json_report = {OBJECT(report_fields), .check = check_report};
#undef THIS

void report_write_json(const struct report *report, FILE *out)
{
    json_write(&(struct json_writer){.out = out, .context = report}, &json_report, report);
}

struct report *report_parse_json(const char *text, size_t size, char **error)
{
    struct report *report = report_new();
    struct json_reader reader;
    json_read_begin(&reader, text, size, report->memory);
    reader.context = report;
    json_read(&reader, &json_report, report);
    *error = json_read_end(&reader);
    if (*error) {
        report_free(report);
        return NULL;
    }
    if (report->verdict != VERDICT_ERROR && (reader.missing_detail || !report->policy))
        report_add_finding(
            report, &report->doubts, INCOMPLETE_REPORT,
            "the saved report lacks \"%s\", which judging needs; run the program again",
            reader.missing_detail ? reader.missing_detail : "policy");
    return report;
}
