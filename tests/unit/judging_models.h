/* Policies and unjudged reports for the tests of the model. */
#pragma once

#include "render_models.h"

#include "findings/verdict.h"
#include "policy/budget.h"
#include "util/memory.h"
#include "json/policy_json.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* cmocka's `state` */

/* For policies and budgets. It lasts to the end of the program. */
static inline struct arena *test_memory(void)
{
    static struct arena *memory;
    return memory = memory ? memory : arena_new();
}

static inline struct budget *parse_bytes(const char *text, size_t size, char **error)
{
    struct budget *budget = budget_new(test_memory(), false);
    *error = budget_parse(budget, text, size);
    return *error ? NULL : budget;
}

/* The text has ' in place of ", to be readable in C. */
static inline struct budget *parse_budget(const char *quoted, char **error)
{
    AUTO_FREE char *text = must_strdup(quoted);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return parse_bytes(text, strlen(text), error);
}

static inline struct policy *policy_with_budget(const char *entries)
{
    AUTO_FREE char *text = must_format("{'version': 1, 'regions': {%s}}", entries);
    AUTO_FREE char *error = NULL;
    struct policy *policy = policy_new(test_memory());
    policy->budget = parse_budget(text, &error);
    assert_string_equal(error ? error : "", "");
    return policy;
}

/* A program that ended well, with room for 4 regions. */
static inline struct report *clean_run(void)
{
    struct report *report = model_report(VERDICT_ERROR, 4);
    report->program.exit_code = 0;
    return report;
}

static inline void add_kernels(struct report *report, struct region *region, const char *name,
                               uint64_t count, const struct site *site)
{
    model_work(region, WORK_KERNEL, name, count, 1, site);
    region->min_kernels = region->total.of[COUNT_KERNELS];
    report->total.of[COUNT_KERNELS] += count;
    report->total.of[COUNT_LAUNCHES] += count;
}

/* One visit, with room for 4 kinds of work. */
static inline struct region *add_region(struct report *report, const char *name, uint64_t kernels)
{
    struct region *region = model_region(report, name, VERDICT_NOT_JUDGED, 4);
    region->folded.loop_threshold = DEFAULT_LOOP_THRESHOLD;
    if (kernels)
        add_kernels(report, region, "k", kernels, NULL);
    return region;
}

/* `codes` are in order, with spaces between. */
static inline void assert_codes(const struct findings *findings, const char *codes)
{
    char found[512] = "";
    for (size_t i = 0; i < findings->count; i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s", i ? " " : "",
                 findings->items[i].code);
    assert_string_equal(found, codes);
}

static inline void assert_judged(struct report *report, const struct policy *policy,
                                 enum verdict verdict, const char *codes)
{
    verdict_judge(report, policy);
    assert_codes(&report->reasons, codes);
    assert_string_equal(verdict_name(report->verdict), verdict_name(verdict));
}
