#include "fold/windows.h"

#include "fold/visits.h"
#include "render/render.h"
#include "rules/verdict.h"
#include "util/escape.h"

#include <inttypes.h>
#include <jansson.h>
#include <utlist.h>

struct window {
    uint32_t number;
    const struct image *owner;
    bool whole_tree;
    struct stretch work;
    struct window *prev, *next;
};

void windows_add(const struct image *image, const struct stretch *work)
{
    for (struct window *window = image->fold->windows; window; window = window->next) {
        if (window->whole_tree || window->owner == image)
            stretch_merge(&window->work, work, true);
    }
}

static void close_window(struct fold *fold, struct window *window)
{
    DL_DELETE(fold->windows, window);
    stretch_release(&window->work);
    free(window);
}

void windows_close_all(struct image *owner)
{
    for (struct window *window = owner->fold->windows, *next; window; window = next) {
        next = window->next;
        if (window->owner == owner)
            close_window(owner->fold, window);
    }
}

/* These give what is wrong with a request, or NULL once they have written the reply. */
static const char *open_window(struct image *image, json_t *request, FILE *out)
{
    struct fold *fold = image->fold;
    const char *scope = "process";
    if (json_unpack(request, "{s?s}", "scope", &scope) != 0 ||
        (strcmp(scope, "process") != 0 && strcmp(scope, "tree") != 0))
        return "the scope is \"process\" or \"tree\"";
    int open;
    struct window *window;
    DL_COUNT(fold->windows, window, open);
    if (open == MAX_OPEN_VISITS)
        return "too many windows are open; close some";

    window = must_calloc(1, sizeof *window);
    window->number = ++fold->windows_opened;
    window->owner = image;
    window->whole_tree = strcmp(scope, "tree") == 0;
    DL_APPEND(fold->windows, window);
    fprintf(out, "{\"window\":%u}", window->number);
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
        int kind = 0;
        while (kind < COUNT_KINDS && strcmp(key, count_name(kind)) != 0)
            kind++;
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

/* As if the window were all that a program did, once as a marked region and once as a whole. */
static struct report *report_on(const struct fold *fold, const struct window *window,
                                const char *name, const struct policy *policy)
{
    struct report *report = report_new();
    struct region_sum sum;
    region_sum_start(&sum, report_strdup(report, name), policy_rule(policy, name));
    region_sum_add(&sum, &window->work, true, NO_RANK);
    report->region_count = 2;
    report->regions = report_alloc(report, report->region_count, sizeof *report->regions);
    report->regions[0] = report->regions[1] = region_sum_export(&sum, report);
    for (size_t i = 0; i < fold->report->doubts.count; i++) {
        const struct finding *doubt = &fold->report->doubts.items[i];
        report_add_finding(report, &report->doubts, doubt->code, "%s", doubt->message);
    }
    region_sum_release(&sum);

    report->total = report->regions[0].total;
    report->processes = counts_hold_work(&report->total);
    report->regions[1].name = PROGRAM_REGION;
    report->regions[1].visits = report->processes;
    report->program.exit_code = 0;
    report->devices = fold->devices;
    report->device_count = fold->device_count;
    report->lines = fold->report->lines;
    report->pinned_sms = fold->report->pinned_sms;
    verdict_judge(report, policy);
    return report;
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

static void write_reasons(const struct findings *reasons, FILE *out)
{
    for (size_t i = 0; i < reasons->count; i++) {
        const struct finding *reason = &reasons->items[i];
        fprintf(out, "%s{\"code\":\"%s\",\"message\":", i ? "," : "", reason->code);
        escape_json(out, reason->message);
        if (reason->has_limit)
            fprintf(out, ",\"limit\":%" PRIu64 ",\"actual\":%" PRIu64, reason->limit,
                    reason->actual);
        fputc('}', out);
    }
}

static void write_reading(const struct report *report, FILE *out)
{
    /* Even if every byte is escaped, the rest of the reply still fits. */
    char text[MAX_REPLY_BYTES / 8] = "";
    FILE *text_out = fmemopen(text, sizeof text - 1, "w");
    if (text_out) {
        render_text(report, text_out, false);
        fclose(text_out);
    }
    fprintf(out, "{\"verdict\":\"%s\",\"counts\":{", verdict_name(report->verdict));
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        fprintf(out, "%s\"%s\":%" PRIu64, kind ? "," : "", count_name(kind),
                report->total.of[kind]);
    fprintf(out, "},\"threads\":%" PRIu64 ",\"lower_bound\":%s,\"observed\":%s,\"reasons\":[",
            count_threads(&report->regions[0]), report->regions[0].lower_bound ? "true" : "false",
            report->doubts.count ? "false" : "true");
    write_reasons(&report->reasons, out);
    fputs("],\"text\":", out);
    escape_json(out, text);
    fputc('}', out);
}

static const char *read_window(struct image *image, json_t *request, FILE *out)
{
    json_int_t number;
    int closing = false;
    const char *name = "window";
    json_t *limits = NULL;
    if (json_unpack(request, "{s:I,s?b,s?s,s?o}", "window", &number, "close", &closing, "name",
                    &name, "limits", &limits) != 0 ||
        strcmp(name, PROGRAM_REGION) == 0)
        return "a read takes a window's number, and may take close, name and limits";
    struct window *window = image->fold->windows;
    while (window && (window->number != number || window->owner != image))
        window = window->next;
    if (!window)
        return "this process has no such window open";

    struct policy *policy = policy_new();
    bool understood = read_limits(limits, policy);
    if (understood) {
        struct report *report = report_on(image->fold, window, name, policy);
        write_reading(report, out);
        report_free(report);
        if (closing)
            close_window(image->fold, window);
    }
    policy_free(policy);
    return understood ? NULL
                      : "limits are whole numbers, 0 or more, of launches, kernels, copies, "
                        "memsets, syncs or min_kernels";
}

bool fold_has_query(const struct image *image)
{
    return image->query != NULL;
}

char *fold_answer_query(struct image *image, uint32_t *ticket)
{
    for (struct image *each = image->fold->images; each; each = each->next)
        visits_flush(each);
    json_t *request = json_loads(image->query, 0, NULL);
    free(image->query);
    image->query = NULL;
    *ticket = image->query_ticket;

    char *reply;
    size_t size;
    FILE *out = open_memstream(&reply, &size);
    if (!out)
        fatal("out of memory; free some, or raise the limit (ulimit -v)");
    const char *op = json_string_value(json_object_get(request, "op"));
    const char *error = "a request is a JSON object whose op is \"open\" or \"read\"";
    if (op && strcmp(op, "open") == 0)
        error = open_window(image, request, out);
    else if (op && strcmp(op, "read") == 0)
        error = read_window(image, request, out);
    if (error) {
        fputs("{\"error\":", out);
        escape_json(out, error);
        fputc('}', out);
    }
    fclose(out);
    json_decref(request);
    return reply;
}
