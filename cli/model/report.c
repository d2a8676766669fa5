#include "model/report.h"

#include "policy/policy.h"
#include "util/memory.h"

#include <stdarg.h>

const char *const verdict_names[] = {"pass",           "fail",       "error", "inconclusive",
                                     "program-failed", "not-judged", NULL};
const char *const direction_names[] = {"host-to-device", "device-to-host", "device-to-device",
                                       "host-to-host", NULL};
const char *const work_kind_names[] = {"kernel", "graph", "copy", "memset", "sync", NULL};
const char *const scope_names[] = {"process", "thread", NULL};

struct report *report_new(void)
{
    struct report *report = must_calloc(1, sizeof *report);
    report->memory = arena_new();
    report->places.memory = report->memory;
    report->program.exit_code = -1;
    report->outside.name = "(outside)";
    report->outside.work = report_alloc(report, 0, sizeof(struct work));
    report->outside.verdict = VERDICT_NOT_JUDGED;
    report->outside.loop_rank = NO_RANK;
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        report->outside.max_rank[kind] = NO_RANK;
    report->verdict = VERDICT_ERROR; /* until it is judged */
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    policy_free(report->policy);
    places_release(&report->places);
    arena_free(report->memory);
    free(report);
}

void *report_alloc(struct report *report, size_t count, size_t size)
{
    return arena_alloc(report->memory, count, size);
}

const char *report_strdup(struct report *report, const char *text)
{
    return arena_strdup(report->memory, text);
}

const char *report_format(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(report->memory, format, arguments);
    va_end(arguments);
    return text;
}

struct finding *report_add_finding(struct report *report, struct findings *list, const char *code,
                                   const char *format, ...)
{
    struct finding *finding = ARENA_APPEND(report->memory, list->items, list->count);
    *finding = (struct finding){.code = report_strdup(report, code), .rank = NO_RANK};
    va_list arguments;
    va_start(arguments, format);
    finding->message = arena_vformat(report->memory, format, arguments);
    va_end(arguments);
    return finding;
}

void report_copy_finding(struct report *report, struct findings *list,
                         const struct finding *finding)
{
    *ARENA_APPEND(report->memory, list->items, list->count) = *finding;
}

void report_add_detail(struct report *report, struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(report->memory, format, arguments);
    va_end(arguments);
    *ARENA_APPEND(report->memory, finding->details, finding->detail_count) = text;
}

void report_set_argv(struct report *report, char *const *argv)
{
    size_t count = 0;
    while (argv && argv[count])
        count++;
    report->program.argv = report_alloc(report, count + 1, sizeof *report->program.argv);
    report->program.argc = count;
    for (size_t i = 0; i < count; i++)
        report->program.argv[i] = report_strdup(report, argv[i]);
}

const char *count_name(enum count_kind kind)
{
    static const char *const names[] = {"launches", "kernels", "copies", "memsets", "syncs"};
    return names[kind];
}

const char *verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

const char *direction_name(enum direction direction)
{
    return direction_names[direction];
}
