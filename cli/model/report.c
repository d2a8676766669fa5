#include "model/report.h"

#include "util/memory.h"
#include "util/secrets.h"

#include <stdarg.h>

struct report *report_new(void)
{
    struct report *report = must_calloc(1, sizeof *report);
    report->memory = arena_new();
    report->places.memory = report->memory;
    report->program.exit_code = -1;
    report->program.rank = report->launcher.rank = NO_RANK;
    report->outside = empty_region;
    report->outside.name = "(outside)";
    report->verdict = VERDICT_ERROR; /* until it is judged */
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    index_clear(&report->growth.series_numbers);
    places_release(&report->places);
    arena_free(report->memory);
    free(report);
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

struct finding *report_add_once(struct report *report, struct findings *list, const char *code,
                                const char *format, va_list arguments)
{
    enum {
        MOST_OF_A_CODE = 4
    };
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    size_t alike = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].message, message) == 0)
            return NULL;
        alike += strcmp(list->items[i].code, code) == 0;
    }
    return alike < MOST_OF_A_CODE ? report_add_finding(report, list, code, "%s", message) : NULL;
}

void report_limit_exceeded(struct report *report, const char *what, int limit)
{
    if (!report->past_a_limit)
        report_add_finding(report, &report->doubts, "limit-exceeded",
                           "more than %d %s; the rest could not be told apart", limit, what);
    report->past_a_limit = true;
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

void report_add_root(struct report *report, const char *root)
{
    for (size_t i = 0; i < report->root_count; i++)
        if (strcmp(report->roots[i], root) == 0)
            return;
    *ARENA_APPEND(report->memory, report->roots, report->root_count) = report_strdup(report, root);
}

void report_set_argv(struct report *report, char *const *argv)
{
    size_t count = 0;
    while (argv && argv[count])
        count++;
    report->program.argv = report_alloc(report, count + 1, sizeof *report->program.argv);
    report->program.argc = count;
    for (size_t i = 0; i < count; i++)
        report->program.argv[i] =
            secrets_mask_word(i ? argv[i - 1] : NULL, arena_strdup(report->memory, argv[i]));
}

struct finding *report_adopt_finding(struct report *report, struct findings *list,
                                     const struct finding *finding)
{
    struct finding *copy = report_add_finding(report, list, finding->code, "%s", finding->message);
    copy->region = report_strdup(report, finding->region);
    copy->has_limit = finding->has_limit;
    copy->has_actual = finding->has_actual;
    copy->limit = finding->limit;
    copy->actual = finding->actual;
    copy->rank = finding->rank;
    copy->site = site_intern(&report->places, finding->site);
    for (size_t i = 0; i < finding->detail_count; i++)
        report_add_detail(report, copy, "%s", finding->details[i]);
    return copy;
}
