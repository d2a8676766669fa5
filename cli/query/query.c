#include "query/query.h"

#include "fold/windows.h"
#include "render/render.h"
#include "rules/verdict.h"
#include "json/shapes.h"

#include <jansson.h>

/* These give what is wrong with a request, or NULL once they have written the reply's members. */

static const char *open_window(struct image *image, json_t *request, struct json_writer *reply)
{
    const char *scope = "process";
    if (json_unpack(request, "{s?s}", "scope", &scope) != 0 ||
        (strcmp(scope, "process") != 0 && strcmp(scope, "tree") != 0))
        return "the scope is \"process\" or \"tree\"";
    uint32_t number = windows_open(image, strcmp(scope, "tree") == 0);
    if (!number)
        return "too many windows are open; close some";
    json_put_number(reply, "window", number);
    return NULL;
}

static bool read_limits(json_t *limits, struct policy *policy)
{
    const char *key;
    json_t *value;
    if (limits && !json_is_object(limits))
        return false;
    json_object_foreach(limits, key, value)
    {
        enum count_kind kind = count_named(key);
        if (!json_is_integer(value) || json_integer_value(value) < 0)
            return false;
        if (kind < COUNT_KINDS)
            policy_set_max(policy, kind, json_integer_value(value));
        else if (strcmp(key, "min_kernels") == 0)
            policy_set_min_kernels(policy, json_integer_value(value));
        else
            return false;
    }
    return true;
}

static uint64_t count_threads(const struct region *region)
{
    uint64_t threads = 0;
    for (size_t i = 0; i < region->work_count; i++) {
        const uint32_t *block = region->work[i].geometry.block;
        threads += region->work[i].size_total * block[0] * block[1] * block[2];
    }
    return threads;
}

static void write_reasons(const struct findings *reasons, struct json_writer *reply)
{
    json_write_key(reply, "reasons");
    json_write_open(reply, '[', true);
    for (size_t i = 0; i < reasons->count; i++) {
        const struct finding *reason = &reasons->items[i];
        json_write_open(reply, '{', true);
        json_put_text(reply, "code", reason->code);
        json_put_text(reply, "message", reason->message);
        if (reason->has_limit) {
            json_put_number(reply, "limit", reason->limit);
            json_put_number(reply, "actual", reason->actual);
        }
        json_write_close(reply, '}');
    }
    json_write_close(reply, ']');
}

static void write_reading(const struct report *report, struct json_writer *reply)
{
    /* Even if every byte is escaped, the rest of the reply still fits. */
    char text[MAX_REPLY_BYTES / 8] = "";
    FILE *text_out = fmemopen(text, sizeof text - 1, "w");
    if (text_out) {
        render_text(report, text_out, false);
        fclose(text_out);
    }
    json_put_text(reply, "verdict", verdict_name(report->verdict));
    json_write_key(reply, "counts");
    json_write_object(reply, &json_counts, &report->total);
    json_put_number(reply, "threads", count_threads(&report->regions[0]));
    json_put_bool(reply, "lower_bound", report->regions[0].lower_bound);
    json_put_bool(reply, "observed", !report->doubts.count);
    write_reasons(&report->reasons, reply);
    json_put_text(reply, "text", text);
}

static const char *read_window(struct image *image, json_t *request, struct json_writer *reply)
{
    json_int_t number;
    int closing = false;
    const char *name = "window";
    json_t *limits = NULL;
    if (json_unpack(request, "{s:I,s?b,s?s,s?o}", "window", &number, "close", &closing, "name",
                    &name, "limits", &limits) != 0 ||
        strcmp(name, PROGRAM_REGION) == 0)
        return "a read takes a window's number, and may take close, name and limits";
    struct window *window = windows_find(image, (uint64_t)number);
    if (!window)
        return "this process has no such window open";

    struct policy *policy = policy_new();
    bool understood = read_limits(limits, policy);
    if (understood) {
        struct report *report = windows_report(window, name, policy);
        verdict_judge(report, policy);
        write_reading(report, reply);
        report_free(report);
        if (closing)
            windows_close(window);
    }
    policy_free(policy);
    return understood ? NULL : "limits are whole numbers, 0 or more, of a count or of min_kernels";
}

char *query_answer(struct image *image, uint32_t *ticket)
{
    AUTO_FREE char *query = fold_take_query(image, ticket);
    json_t *request = json_loads(query, 0, NULL);
    char *text;
    size_t size;
    struct json_writer reply = {.out = must_open_memstream(&text, &size)};
    json_write_open(&reply, '{', true);
    const char *op = json_string_value(json_object_get(request, "op"));
    const char *error = "a request is a JSON object whose op is \"open\" or \"read\"";
    if (op && strcmp(op, "open") == 0)
        error = open_window(image, request, &reply);
    else if (op && strcmp(op, "read") == 0)
        error = read_window(image, request, &reply);
    if (error)
        json_put_text(&reply, "error", error);
    json_write_close(&reply, '}');
    fclose(reply.out);
    json_decref(request);
    return text;
}
