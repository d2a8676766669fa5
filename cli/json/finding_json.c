/* Findings as JSON. */
#include "json/shapes.h"

#define THIS struct culprit
static const struct json_field culprit_fields[] = {
    LIST("sites", sites, site_count, json_site, JSON_REQUIRED),
    OPTIONAL("message", message, json_text),
    REQUIRED("work", what, json_text),
    OPTIONAL("blocks", blocks, json_text),
    OPTIONAL("advice", advice, json_text),
    OPTIONAL("node", stack, json_node),
    OPTIONAL("cost_ns", cost_ns, json_u64),
    OPTIONAL("out_of_ns", out_of_ns, json_u64),
    OPTIONAL("per_step", per_step, json_bool),
    {0},
};
static const struct json_shape json_culprit = {OBJECT(culprit_fields)};
#undef THIS

#define THIS struct finding
static const struct finding empty_finding = {.rank = NO_RANK};
static const struct json_field finding_fields[] = {
    REQUIRED("code", code, json_text),
    DETAIL("region", region, json_name_or_null),
    FLAGGED("limit", limit, has_limit, json_u64, JSON_DETAIL),
    FLAGGED("actual", actual, has_actual, json_u64, JSON_DETAIL),
    REQUIRED("message", message, json_source),
    OPTIONAL("rule", rule, json_text),
    OPTIONAL("rank", rank, RANK),
    OPTIONAL("site", site, json_site),
    LIST("details", details, detail_count, json_source, JSON_OPTIONAL),
    LIST("culprits", culprits, culprit_count, json_culprit, JSON_OPTIONAL),
    {0},
};
const struct json_shape json_finding = {OBJECT(finding_fields), .initial = &empty_finding};
#undef THIS
