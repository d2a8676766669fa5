/* A request's "op" is open, read, close or mask. The reply to a read of a window always has counts,
 * threads, incidents (how many), compiled, chose (a compiler picked kernels by timing them),
 * lower_bound, inexact (the counts that are lower bounds), observed, and the doubts as reasons. The
 * request may wish for more:
 *
 *   close        true: close the window too
 *   limits       {count: N, "min_kernels": N}. The reply has their verdict, reasons and text.
 *   compilers    false: leave out what compilers and autotuners did, but for their builds
 *   fingerprint  true: "words", "lines" and "tuning" are the window's fingerprint
 *   before       the fingerprint from when the limits were recorded. They are then judged as a
 *                budget's are. The reply has "warnings"; and, unless it is a pass, the text and
 *                "annotations" for GitHub Actions.
 *   below        for these two, the function whose callers are no part of a call path */
#include "query/query.h"

#include "findings/verdict.h"
#include "fold/fold.h"
#include "policy/budget.h"
#include "query/fingerprint.h"
#include "render/render.h"
#include "resolve/repository.h"
#include "util/secrets.h"
#include "words/phrases.h"
#include "json/shapes.h"

/* Each part has its share of the reply, even if every byte of its text must be escaped. */
enum {
    MAX_TEXT_BYTES = MAX_REPLY_BYTES / 12
};

struct wishes {
    const char *name, *below;
    int close, fingerprint, compilers;
    json_t *limits, *before;
};

static bool read_limits(json_t *limits, struct settings *settings)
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
            settings->max[kind] = json_integer_value(value);
        else if (strcmp(key, "min_kernels") == 0)
            settings->min_kernels = json_integer_value(value);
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

static void write_findings(const struct report *report, const char *key,
                           const struct findings *reasons, struct json_writer *reply)
{
    json_put_open(reply, key, '[', true);
    ARRAY_EACH (const struct finding, reason, reasons->items, reasons->count) {
        json_write_open(reply, '{', true);
        json_put_text(reply, "code", reason->code);
        json_put_text(reply, "message", reason->message);
        if (reason->site)
            json_put_text(reply, "place",
                          phrase_site(report->memory, reason->site, report->folder));
        if (reason->has_limit) {
            json_put_number(reply, "limit", reason->limit);
            json_put_number(reply, "actual", reason->actual);
        }
        json_write_close(reply, '}');
    }
    json_write_close(reply, ']');
}

static void write_text(const struct report *report, bool of_record, struct json_writer *reply)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = must_open_memstream(&text, &size);
    render_text(report, (struct terminal){out, .width = TERMINAL_DEFAULT_WIDTH}, of_record);
    size_t length = (size_t)ftell(out);
    if (of_record)
        render_annotations(report, out);
    fclose(out);
    json_put_text(reply, "annotations",
                  arena_format(report->memory, "%.*s", MAX_TEXT_BYTES, text + length));
    text[smaller_of(length, MAX_TEXT_BYTES)] = '\0';
    json_put_text(reply, "text", text);
}

static void write_reading(const struct report *report, const struct wishes *wishes,
                          struct json_writer *reply)
{
    const struct region *region = &report->regions[0];
    json_write_key(reply, "counts");
    json_write(reply, &json_counts, &report->total);
    json_put_number(reply, "threads", count_threads(region));
    json_put_number(reply, "incidents", report->incidents.count);
    json_put_bool(reply, "compiled", region->compiled);
    json_put_bool(reply, "lower_bound", region->lower_bound);
    json_put_open(reply, "inexact", '[', true);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        if (region_count_is_lower_bound(region, kind))
            json_write_text(reply, count_name(kind));
    json_write_close(reply, ']');
    json_put_bool(reply, "observed", !report->doubts.count);
    write_findings(report, "reasons", wishes->limits ? &report->reasons : &report->doubts, reply);
    if (wishes->fingerprint)
        fingerprint_write(report, wishes->below, reply);
    if (!wishes->limits)
        return;
    json_put_text(reply, "verdict", verdict_name(report->verdict));
    if (wishes->before)
        write_findings(report, "warnings", &report->warnings, reply);
    if (!wishes->before || report->verdict != VERDICT_PASS)
        write_text(report, wishes->before != NULL, reply);
}

/* Beside a record, advice on speed would only distract. */
static void keep_warnings_of_graphs(struct findings *warnings)
{
    size_t kept = 0;
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->items[i].code, "capture-broken") == 0 ||
            strcmp(warnings->items[i].code, "graph-unused") == 0)
            warnings->items[kept++] = warnings->items[i];
    warnings->count = kept;
}

static void judge(struct report *report, struct policy *policy, const struct wishes *wishes)
{
    verdict_judge(report, policy);
    if (wishes->before && report->verdict != VERDICT_PASS) {
        fingerprint_explain(report, wishes->below, wishes->before);
        repository_note_roots(report);
    }
    if (wishes->before)
        keep_warnings_of_graphs(&report->warnings);
}

/* These give what is wrong with a request, or NULL once they have written the reply's members. */

static const char *read_window(struct window *window, json_t *request, struct json_writer *reply)
{
    struct wishes wishes = {.compilers = true};
    if (json_unpack(request, "{s:s,s?s,s?o,s?b,s?b,s?b,s?o}", "name", &wishes.name, "below",
                    &wishes.below, "limits", &wishes.limits, "close", &wishes.close, "fingerprint",
                    &wishes.fingerprint, "compilers", &wishes.compilers, "before",
                    &wishes.before) != 0 ||
        strcmp(wishes.name, PROGRAM_REGION) == 0)
        return "a read has a member of the wrong type";
    struct budget_entry entry = {NO_SETTINGS, wishes.name, .literal = true};
    if (!read_limits(wishes.limits, &entry.settings))
        return "limits are whole numbers, 0 or more, of a count or of min_kernels";

    struct arena *memory = arena_new();
    struct policy *policy =
        wishes.before ? policy_of_test(memory, &entry, wishes.name) : policy_new(memory);
    if (!wishes.before)
        policy->flags = entry.settings;
    struct report *report = windows_report(window, wishes.name, policy, wishes.compilers);
    repository_note_folder(report);
    if (wishes.limits)
        judge(report, policy, &wishes);
    write_reading(report, &wishes, reply);
    json_put_bool(reply, "chose", windows_saw_choice(window));
    report_free(report);
    arena_free(memory);
    if (wishes.close)
        windows_close(window);
    return NULL;
}

static const char *open_window(struct image *image, const char *scope, struct json_writer *reply)
{
    static const char *const scopes[] = {
        [WINDOW_PROCESS] = "process", [WINDOW_FAMILY] = "family", [WINDOW_TREE] = "tree"};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        if (strcmp(scope, scopes[i]) == 0) {
            uint32_t number = windows_open(image, i);
            json_put_number(reply, "window", number);
            return number ? NULL : "too many windows are open; close some";
        }
    }
    return "the scope is \"process\", \"family\" or \"tree\"";
}

static const char *answer(struct image *image, json_t *request, struct json_writer *reply)
{
    const char *op, *scope = "", *text = "";
    json_int_t number = 0;
    if (json_unpack(request, "{s:s,s?s,s?s,s?I}", "op", &op, "scope", &scope, "text", &text,
                    "window", &number) != 0)
        return "a request is a JSON object with an op";
    if (strcmp(op, "open") == 0)
        return open_window(image, scope, reply);
    if (strcmp(op, "mask") == 0) {
        AUTO_FREE char *masked = secrets_mask(must_strdup(text));
        json_put_text(reply, "masked", strcmp(masked, text) != 0 ? masked : NULL);
        return NULL;
    }
    struct window *window = windows_find(image, (uint64_t)number);
    if (!window)
        return "this process has no such window open";
    if (strcmp(op, "close") != 0)
        return read_window(window, request, reply);
    windows_close(window);
    return NULL;
}

char *query_answer(struct image *image, uint32_t *ticket)
{
    AUTO_FREE char *query = fold_take_query(image, ticket);
    json_auto_t *request = json_loads(query, 0, NULL);
    char *text;
    size_t size;
    struct json_writer reply = {.out = must_open_memstream(&text, &size)};
    json_write_open(&reply, '{', true);
    const char *error = answer(image, request, &reply);
    if (error)
        json_put_text(&reply, "error", error);
    json_write_close(&reply, '}');
    fclose(reply.out);
    return text;
}
