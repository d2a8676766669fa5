#include "json/policy_json.h"

#include "policy/budget.h"
#include "util/memory.h"
#include "util/secrets.h"
#include "json/shapes.h"

#include <inttypes.h>
#include <string.h>

enum {
    BUDGET_VERSION = 1,
    /* A record of pytest's. The counts of version 1 are from the second of two runs of each test.
     */
    TESTS_VERSION = 2
};

static void write_threshold(struct json_writer *writer, const void *value)
{
    int64_t threshold = *(const int64_t *)value;
    if (threshold == LOOP_THRESHOLD_OFF)
        json_write_text(writer, "off");
    else
        json_write_number(writer, (uint64_t)threshold);
}

static void read_threshold(struct json_reader *reader, void *value)
{
    if (json_read_peek(reader) != '"')
        *(int64_t *)value = (int64_t)json_read_number(reader, INT64_MAX);
    else if (strcmp(json_read_text(reader), "off") == 0)
        *(int64_t *)value = LOOP_THRESHOLD_OFF;
    else
        json_read_fail(reader,
                       "expected a number without quotes, or \"off\", for \"loop_threshold\"");
}

static const struct json_shape json_threshold = {
    .size = sizeof(int64_t), .write = write_threshold, .read = read_threshold};

/* Both objects that hold a struct settings start with it. */
_Static_assert(offsetof(struct budget_entry, settings) == 0, "one list of fields serves both");
/* clang-format off */
#define SETTING(key, member, shape)                                                                \
    {key, &(shape), JSON_OPTIONAL, JSON_PLAIN, offsetof(struct settings, member), 0}
/* clang-format on */
#define UNIT_TIMES_SHAPE json_u64
#define UNIT_BYTES_SHAPE json_bytes
#define AS_MAXIMUM(name, key, one, many, flag, unit, ...)                                          \
    SETTING("max_" key, max[COUNT_##name], unit##_SHAPE),
#define AS_STEADY_MAXIMUM(name, key, one, many, flag, unit, ...)                                   \
    SETTING("steady_max_" key, steady_max[COUNT_##name], unit##_SHAPE),
#define SETTINGS_FIELDS                                                                            \
    COUNT_TABLE(AS_MAXIMUM)                                                                        \
    COUNT_TABLE(AS_STEADY_MAXIMUM)                                                                 \
    SETTING("min_kernels", min_kernels, json_u64), SETTING("skip", skip, json_u64),                \
        SETTING("scope", scope, json_scope), SETTING("loop_rule", loop_rule, json_loop_rule),      \
        SETTING("loop_threshold", loop_threshold, json_threshold)

static const struct settings no_settings = NO_SETTINGS;
#define THIS struct settings
static const struct json_field settings_fields[] = {SETTINGS_FIELDS, {0}};
static const struct json_shape json_settings = {OBJECT(settings_fields), .one_line = true,
                                                .initial = &no_settings, .strict = true};
#undef THIS

static void check_allowance(struct json_reader *reader, void *value)
{
    const struct allowance *item = value;
    if (!item->kernel && !item->file)
        json_read_fail(reader,
                       "this item would allow everything; give it a \"kernel\" or a \"file\"");
    else if ((item->kernel && !*item->kernel) || (item->file && !*item->file))
        json_read_fail(reader, "this item has an empty pattern; give a name or a glob");
}

#define THIS struct allowance
static const struct json_field allowance_fields[] = {
    OPTIONAL("kernel", kernel, json_text),
    OPTIONAL("file", file, json_text),
    OPTIONAL("reason", reason, json_text),
    {0},
};
static const struct json_shape json_allowance = {OBJECT(allowance_fields), .one_line = true,
                                                 .strict = true, .check = check_allowance};
#undef THIS

/* The file gives a copy's direction in its name. */
static void check_baseline_item(UNUSED struct json_reader *reader, void *value)
{
    struct work *work = &((struct baseline_item *)value)->work;
    for (int direction = 0; copy_labels[direction]; direction++)
        if (strcmp(work->name, copy_labels[direction]) == 0)
            work->direction = direction;
}

/* As one text, "3fa2:12 91bc:1", which keeps an item on a short line. */
static void write_paths(struct json_writer *writer, const void *value)
{
    const struct baseline_paths *paths = value;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must_open_memstream(&text, &size);
    for (size_t i = 0; i < paths->count; i++)
        fprintf(out, "%s%04x:%" PRIu64, i ? " " : "", paths->items[i].digest,
                paths->items[i].count);
    fclose(out);
    json_write_text(writer, text);
}

static void read_paths(struct json_reader *reader, void *value)
{
    struct baseline_paths *paths = value;
    for (const char *at = json_read_text(reader); *at; at += strspn(at, " ")) {
        bool has_digest = strspn(at, "0123456789abcdef") == 4 && at[4] == ':';
        size_t digits = has_digest ? strspn(at + 5, "0123456789") : 0;
        if (!digits) {
            json_read_fail(reader, "expected pairs such as 3fa2:12 for \"paths\"; delete that key, "
                                   "and --update writes it again");
            return;
        }
        *ARENA_APPEND(reader->memory, paths->items, paths->count) = (struct baseline_path){
            (uint16_t)strtoul(at, NULL, 16), smaller_of(strtoull(at + 5, NULL, 10), INT64_MAX)};
        at += 5 + digits;
    }
}

static const struct json_shape json_paths = {
    .size = sizeof(struct baseline_paths), .write = write_paths, .read = read_paths};

static const struct baseline_item empty_item = {.steady = AS_IN_ANY_VISIT,
                                                .steady_bytes = AS_IN_ANY_VISIT};
#define THIS struct baseline_item
static const struct json_field baseline_fields[] = {
    REQUIRED("count", work.max_per_visit, json_u64),
    OPTIONAL("steady", steady, json_u64),
    REQUIRED("kind", work.kind, json_work_kind),
    REQUIRED("name", work.name, json_text),
    OPTIONAL("in_graph", work.in_graph, json_bool),
    OPTIONAL("blocking", work.blocking, json_bool),
    OPTIONAL("pageable", work.pageable, json_bool),
    OPTIONAL("bytes", work.max_bytes, json_u64),
    OPTIONAL("steady_bytes", steady_bytes, json_u64),
    OPTIONAL("of_name", work.max_of_name, json_u64),
    OPTIONAL("from", from, json_source),
    OPTIONAL("paths", paths, json_paths),
    {0},
};
static const struct json_shape json_baseline_item = {OBJECT(baseline_fields), .one_line = true,
                                                     .strict = true, .initial = &empty_item,
                                                     .check = check_baseline_item};
#undef THIS

/* A count that is left out is under no limit. */
#define AS_TOTAL(name, key, one, many, flag, unit, ...)                                            \
    OPTIONAL(key, of[COUNT_##name], unit##_SHAPE),
#define AS_UNKNOWN(...) COUNT_UNKNOWN,
static const struct counts unknown_totals = {{COUNT_TABLE(AS_UNKNOWN)}};
#define THIS struct counts
static const struct json_field totals_fields[] = {COUNT_TABLE(AS_TOTAL){0}};
static const struct json_shape json_totals = {OBJECT(totals_fields), .one_line = true,
                                              .initial = &unknown_totals, .strict = true};
#undef THIS

#define THIS struct recorded
static const struct json_field recorded_fields[] = {
    REQUIRED("visits", visits, json_u64),
    OPTIONAL("steady_visits", steady_visits, json_u64),
    OPTIONAL("tuned", tuned, json_u64),
    OPTIONAL("ranks", ranks, json_u64),
    OPTIONAL("loops", loops, json_u64),
    LIST("sizes", sizes, size_count, json_u64, JSON_OPTIONAL),
    OPTIONAL("total", total, json_totals),
    {0},
};
static const struct json_shape json_recorded = {OBJECT(recorded_fields), .strict = true};
#undef THIS

#define THIS struct budget_rest
static const struct json_field rest_fields[] = {
    OPTIONAL("reason", reason, json_text),
    OPTIONAL("stopped_early", stopped_early, json_bool),
    REQUIRED("total", total, json_totals),
    OPTIONAL("outside_tuning", outside_tuning, json_totals),
    LIST("baseline", baseline.items, baseline.count, json_baseline_item, JSON_OPTIONAL),
    {0},
};
static const struct json_shape json_rest = {OBJECT(rest_fields), .strict = true};
#undef THIS

static const struct budget_entry empty_entry = {.settings = NO_SETTINGS};
#define THIS struct budget_entry
static const struct json_field entry_fields[] = {
    OPTIONAL("reason", reason, json_text),
    OPTIONAL("literal", literal, json_bool),
    OPTIONAL("optional", optional, json_bool),
    SETTINGS_FIELDS,
    LIST("allow_repeats", allowed_repeats.items, allowed_repeats.count, json_allowance,
         JSON_OPTIONAL),
    LIST("allow_syncs", allowed_syncs.items, allowed_syncs.count, json_allowance, JSON_OPTIONAL),
    OPTIONAL("recorded", recorded, json_recorded),
    LIST("baseline", baseline.items, baseline.count, json_baseline_item, JSON_OPTIONAL),
    {0},
};
static const struct json_shape json_entry = {OBJECT(entry_fields), .initial = &empty_entry,
                                             .strict = true};

static const struct json_shape json_times_limit = {JSON_AS_U64, sizeof(int64_t),
                                                   .null_is_absent = true};
static const struct json_shape json_bytes_limit = {JSON_AS_BYTES, sizeof(int64_t),
                                                   .null_is_absent = true};
#define UNIT_TIMES_LIMIT json_times_limit
#define UNIT_BYTES_LIMIT json_bytes_limit
#define AS_LIMIT(name, key, one, many, flag, unit, ...)                                            \
    OPTIONAL(key, settings.max[COUNT_##name], unit##_LIMIT),
#define WORK_FIELDS COUNT_TABLE(AS_LIMIT) OPTIONAL("work", test.work, json_text_or_null)
static const struct json_field work_fields[] = {WORK_FIELDS, {0}};
static const struct json_shape json_test_work = {OBJECT(work_fields), .initial = &empty_entry,
                                                 .strict = true};
static const struct json_shape json_fixtures = {POINTER(json_test_work)};

/* Each test is on a line of its own, so that changes to different tests merge. */
static const struct json_field test_fields[] = {
    OPTIONAL("reason", reason, json_text),
    WORK_FIELDS,
    OPTIONAL("rerun", test.rerun, json_bool),
    OPTIONAL("fixtures", test.fixtures, json_fixtures),
    {0},
};
static const struct json_shape json_test = {OBJECT(test_fields), .initial = &empty_entry,
                                            .strict = true, .one_line = true};
#undef THIS

static void check_loop_name(struct json_reader *reader, void *value)
{
    const struct loop_name *name = value;
    if (name->file ? !name->source && !name->line : !name->function)
        json_read_fail(reader, "this names no loop; give a \"file\" with its \"source\" or "
                               "\"line\", or a \"function\"");
}

#define THIS struct loop_name
static const struct json_field loop_name_fields[] = {
    OPTIONAL("file", file, json_text),       OPTIONAL("function", function, json_text),
    OPTIONAL("source", source, json_source), OPTIONAL("line", line, json_u32),
    OPTIONAL("nth", nth, json_u32),          {0},
};
static const struct json_shape json_loop_name = {OBJECT(loop_name_fields), .strict = true,
                                                 .check = check_loop_name};
#undef THIS

static void write_entries(struct json_writer *writer, const void *value)
{
    const struct budget *budget = value;
    json_write_open(writer, '{', false);
    ARRAY_EACH (const struct budget_entry, entry, budget->entries, budget->entry_count) {
        if (budget->of_tests && entry->optional)
            continue;
        json_write_key(writer, entry->name);
        json_write(writer, budget->of_tests ? &json_test : &json_entry, entry);
    }
    json_write_close(writer, '}');
}

/* A test that is null is to be removed. It is read as `optional`, and not written. */
static void read_entries(struct json_reader *reader, void *value)
{
    struct budget *budget = value;
    bool of_tests = budget->of_tests;
    budget->memory = reader->memory;
    AUTO_INDEX struct index names = {0};
    json_read_open(reader, '{');
    for (const char *key; (key = json_read_key(reader));) {
        char *name = arena_strdup(budget->memory, key);
        index_add_text(&names, of_tests ? name : secrets_mask(name));
        if (!names.was_new)
            json_read_fail(reader,
                           of_tests ? "the test \"%.200s\" appears twice; keep one"
                                    : "duplicate region \"%.200s\"; join its two entries into one",
                           name);
        struct budget_entry *entry = budget_add(budget, &empty_entry);
        if (of_tests && json_read_null(reader))
            entry->optional = true;
        else
            json_read(reader, of_tests ? &json_test : &json_entry, entry);
        entry->name = name;
        entry->literal |= of_tests;
    }
    budget_index(budget);
}

static void write_version(struct json_writer *writer, const void *value)
{
    const struct budget *budget = value;
    json_write_number(writer, budget->of_tests ? TESTS_VERSION : BUDGET_VERSION);
}

static void read_version(struct json_reader *reader, void *value)
{
    struct budget *budget = value;
    uint64_t newest = budget->of_tests ? TESTS_VERSION : BUDGET_VERSION;
    budget->version = json_read_number(reader, INT64_MAX);
    if (!budget->version || budget->version > newest)
        json_read_fail(reader,
                       "the %s has format version %" PRIu64 " and this gpuflight reads %s %" PRIu64
                       "; upgrade gpuflight",
                       budget->of_tests ? "record" : "budget", budget->version,
                       budget->of_tests ? "up to" : "version", newest);
}

static void upgrade_tests(UNUSED struct json_reader *reader, void *value)
{
    struct budget *budget = value;
    ARRAY_EACH (struct budget_entry, entry, budget->entries, budget->entry_count)
        entry->test.rerun |= budget->version == 1;
}

static const struct json_shape json_held_rest = {POINTER(json_rest)};
static const struct json_shape json_entries = {.write = write_entries, .read = read_entries};
static const struct json_shape json_version = {.write = write_version, .read = read_version};
#define THIS struct budget
static const struct json_field budget_fields[] = {
    WHOLE("version", json_version, JSON_REQUIRED),
    OPTIONAL("reason", reason, json_text),
    OPTIONAL("loop_rule", loop_rule, json_loop_rule),
    OPTIONAL("gpu", gpu, json_text),
    OPTIONAL("sms", sms, json_u32),
    OPTIONAL("steps", cuts.steps, json_bool),
    OPTIONAL("step_loop", cuts.loop, json_loop_name),
    OPTIONAL("step_kernel", cuts.step_kernel, json_text),
    LIST("functions", cuts.functions, cuts.function_count, json_text, JSON_OPTIONAL),
    WHOLE("regions", json_entries, JSON_REQUIRED),
    OPTIONAL("rest", rest, json_held_rest),
    {0},
};
static const struct json_shape json_budget = {OBJECT(budget_fields), .strict = true};

static const struct json_field tests_fields[] = {
    WHOLE("version", json_version, JSON_REQUIRED),
    OPTIONAL("reason", reason, json_text),
    WHOLE("tests", json_entries, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_tests = {OBJECT(tests_fields), .strict = true,
                                             .check = upgrade_tests};
#undef THIS

char *budget_parse(struct budget *budget, const char *text, size_t size)
{
    struct json_reader reader;
    json_read_begin(&reader, text, size, budget->memory);
    json_read(&reader, budget->of_tests ? &json_tests : &json_budget, budget);
    return json_read_end(&reader);
}

void budget_write(const struct budget *budget, FILE *out)
{
    json_write(&(struct json_writer){.out = out}, budget->of_tests ? &json_tests : &json_budget,
               budget);
}

static const struct json_shape json_held_budget = {POINTER(json_budget)};
#define THIS struct policy
static const struct json_field policy_fields[] = {
    LIST("regions", selectors, selector_count, json_text, JSON_REQUIRED),
    REQUIRED("flags", flags, json_settings),
    REQUIRED("defaults", defaults, json_settings),
    OPTIONAL("budget", budget, json_held_budget),
    {0},
};
static const struct json_shape json_policy_object = {OBJECT(policy_fields), .strict = true};
#undef THIS

const struct json_shape json_policy = {POINTER(json_policy_object)};

static char *policy_text(const struct policy *policy)
{
    char *text = NULL;
    size_t size;
    FILE *out = must_open_memstream(&text, &size);
    json_write(&(struct json_writer){.out = out}, &json_policy_object, policy);
    fclose(out);
    return text;
}

bool policy_equal(const struct policy *a, const struct policy *b)
{
    AUTO_FREE char *a_text = policy_text(a);
    AUTO_FREE char *b_text = policy_text(b);
    return strcmp(a_text, b_text) == 0;
}
