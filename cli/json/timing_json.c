/* Where the time of a step or visit goes, as JSON. */
#include "json/shapes.h"

static const char *const doing_names[] = {"launch",     "upload",     "download",  "wait",
                                          "allocation", "free",       "build",     "first-use",
                                          "other-work", "collection", "next-turn", NULL};
static const struct json_shape json_doing = {ENUM(doing_names)};

#define WHEREABOUTS                                                                                \
    REQUIRED("doing", at.doing, json_doing), OPTIONAL("node", at.stack, json_node),                \
        OPTIONAL("before", at.before, json_node), OPTIONAL("after", at.after, json_node),          \
        OPTIONAL("seen", at.seen, json_node), OPTIONAL("statement", at.statement, json_node)

#define THIS struct charge
static const struct json_field charge_fields[] = {
    WHEREABOUTS,
    OPTIONAL("calls", calls, json_u64),
    OPTIONAL("bytes", bytes, json_u64),
    OPTIONAL("host_ns", host_ns, json_u64),
    OPTIONAL("idle_ns", idle_ns, json_u64),
    OPTIONAL("spare_ns", spare_ns, json_u64),
    OPTIONAL("later_ns", later_ns, json_u64),
    OPTIONAL("refill_ns", refill_ns, json_u64),
    {0},
};
static const struct json_shape json_charge = {OBJECT(charge_fields), .one_line = true};

static const struct json_field slice_fields[] = {
    WHEREABOUTS,
    REQUIRED("calls", calls, json_u64),
    OPTIONAL("bytes", bytes, json_u64),
    REQUIRED("length_ns", host_ns, json_u64),
    OPTIONAL("idle_ns", idle_ns, json_u64),
    {0},
};
static const struct json_shape json_slice = {OBJECT(slice_fields), .one_line = true};
#undef THIS

#define THIS struct slow_steps
static const struct json_field slow_fields[] = {
    REQUIRED("count", count, json_u64),
    REQUIRED("first", first, json_u64),
    REQUIRED("mean_ns", mean_ns, json_u64),
    REQUIRED("operations", operations, json_u64),
    LIST("charges", charges, charge_count, json_charge, JSON_REQUIRED),
    {0},
};
static const struct json_shape json_slow = {OBJECT(slow_fields)};
#undef THIS

#define THIS struct gpu_timing
static const struct json_field detail_fields[] = {
    REQUIRED("steps", steps, json_u64),
    REQUIRED("steady", steady, json_bool),
    REQUIRED("operations", operations, json_u64),
    LIST("charges", charges, charge_count, json_charge, JSON_REQUIRED),
    OPTIONAL("slow", slow, json_slow),
    LIST("slices", lanes.slices, lanes.count, json_slice, JSON_OPTIONAL),
    {0},
};
const struct json_shape json_timing = {OBJECT(detail_fields)};
#undef THIS
