#include "commands/commands.h"
#include "findings/verdict.h"
#include "observe/signals.h"
#include "rules/growth.h"
#include "util/memory.h"
#include "words/phrases.h"

#include <inttypes.h>

#define PLACEHOLDER "{n}"

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t *parse_sizes(struct arena *memory, const char *text, size_t *count)
{
    if (!text)
        fatal("no sizes were given; add three or more, as in --sizes 64,256,1024");
    uint64_t *sizes = arena_alloc(memory, strlen(text) + 1, sizeof *sizes);
    for (char *rest = arena_strdup(memory, text), *word; (word = strsep(&rest, ","));)
        if (!flags_parse_number(word + strspn(word, " "), &sizes[(*count)++]))
            fatal("--sizes needs whole numbers with commas between, as in 64,256,1024, not '%s'",
                  text);
    if (*count < FEWEST_SIZES)
        fatal("--sizes needs three sizes or more to tell growth from a step, as in 64,256,1024");
    qsort(sizes, *count, sizeof *sizes, ascending);
    for (size_t i = 1; i < *count; i++)
        if (sizes[i] == sizes[i - 1])
            fatal("--sizes holds %" PRIu64 " twice; give each size once", sizes[i]);
    return sizes;
}

static char *substitute(struct arena *memory, const char *word, uint64_t size)
{
    for (const char *found; (found = strstr(word, PLACEHOLDER));)
        word = arena_format(memory, "%.*s%" PRIu64 "%s", (int)(found - word), word, size,
                            found + strlen(PLACEHOLDER));
    return (char *)word;
}

static struct report *run_at_size(const struct options *options, uint64_t size, FILE *trace)
{
    char **argv = arena_alloc(options->memory, options->operand_count + 1, sizeof *argv);
    for (size_t i = 0; i < options->operand_count; i++)
        argv[i] = substitute(options->memory, options->operands[i], size);
    struct observe_request request = options->request;
    request.argv = argv;
    request.environment =
        (const char *[]){arena_format(options->memory, "GPUFLIGHT_N=%" PRIu64, size), NULL};
    request.trace = trace;
    struct report *report = observe_program(&request);
    verdict_judge(report, options->policy);
    return report;
}

/* Counts that never change look like a pass, but the program may just not have read the size. */
static void warn_if_size_unused(const struct options *options, struct report *const *runs,
                                size_t count)
{
    for (size_t i = 0; i < options->operand_count; i++)
        if (strstr(options->operands[i], PLACEHOLDER))
            return;
    struct report *last = runs[count - 1];
    if (memcmp(&runs[0]->total, &last->total, sizeof last->total) == 0)
        report_add_finding(
            last, &last->notes, "size-unused",
            "no argument holds {n}, so this says something only if the program reads GPUFLIGHT_N");
}

static void explain_early_end(struct report *report, const struct policy *policy, uint64_t size)
{
    if (program_ended_well(&report->program))
        report_add_finding(report, &report->doubts, "interrupted",
                           "interrupted at n=%" PRIu64 ", so growth was not judged", size);
    verdict_judge(report, policy);
    if (report->verdict == VERDICT_PROGRAM_FAILED)
        report->reasons.items[0].message =
            report_format(report, "at n=%" PRIu64 ": %s", size, report->reasons.items[0].message);
}

static int scale(struct options *options)
{
    options->policy->flags.loop_threshold = LOOP_THRESHOLD_OFF;
    size_t count = 0, done = 0;
    uint64_t *sizes = parse_sizes(options->memory, options->sizes, &count);
    AUTO_FREE struct report **runs = must_calloc(count, sizeof(void *));

    struct report *last;
    bool complete;
    do {
        if (!options->quiet)
            fprintf(stderr, "gpuflight: n=%" PRIu64 " (%zu of %zu)\n", sizes[done], done + 1,
                    count);
        last = runs[done] = run_at_size(options, sizes[done],
                                        done + 1 == count ? outputs_stream(OUTPUT_TRACE) : NULL);
        complete = program_ended_well(&last->program) &&
                   (options->request.allow_stop || !signals_interruption());
    } while (++done < count && complete);

    if (complete) {
        growth_gather(runs, sizes, count);
        warn_if_size_unused(options, runs, count);
        verdict_judge(last, options->policy);
    } else {
        explain_early_end(last, options->policy, sizes[done - 1]);
    }
    for (size_t i = 0; i + 1 < done; i++)
        report_free(runs[i]);
    return finish_command(options, last);
}

const struct command command_scale = {
    .id = FOR_SCALE,
    .name = "scale",
    .brief = "run it at several sizes, and fail when the counts grow",
    .run = scale,
    .summary = "Usage: gpuflight scale --sizes N,N,N [OPTION]... [--] PROGRAM [ARGUMENT]...\n\n"
               "Runs the program at each size, and fails when launches, copies or syncs grow\n"
               "with it. The size replaces {n} in the arguments, and is in GPUFLIGHT_N.\n",
    .examples = "  gpuflight scale --sizes 64,256,1024 -- ./prog {n}\n"
                "  gpuflight scale --sizes 8,32,128 --region step python train.py --batch {n}\n",
};
