#include "render/chart.h"

#include "model/work.h"
#include "rules/growth.h"
#include "util/escape.h"
#include "util/memory.h"

#include <inttypes.h>

enum {
    BAR_COLUMNS = 40,
    MOST_CHARTS = 6
};

static int digits(uint64_t number)
{
    return snprintf(NULL, 0, "%" PRIu64, number);
}

static void draw(const struct growth *growth, const char *region, enum count_kind kind,
                 const uint64_t *counts, FILE *out)
{
    uint64_t most = 1;
    for (size_t i = 0; i < growth->size_count; i++)
        most = larger_of(most, counts[i]);
    fputs("\n  ", out);
    escape_terminal(out, region);
    bool grows = counts_grow(growth->sizes, counts, growth->size_count);
    fprintf(out, ": %s in a visit %s with n\n", count_name(kind), grows ? "grow" : "do not grow");
    for (size_t i = 0; i < growth->size_count; i++) {
        fprintf(out, "    n=%-*" PRIu64 "  %*" PRIu64 "%s",
                digits(growth->sizes[growth->size_count - 1]), growth->sizes[i], digits(most),
                counts[i], counts[i] ? "  #" : "");
        /* A count of 2 should not look as heavy as one of 2,000. */
        int length = (int)((double)counts[i] * BAR_COLUMNS / (double)larger_of(most, BAR_COLUMNS));
        for (int column = 1; column < length; column++)
            fputc('#', out);
        fputc('\n', out);
    }
}

void chart_render(const struct report *report, FILE *out)
{

    const struct growth *growth = &report->growth;
    size_t drawn = 0;
    /* What grows; and if nothing does, the launches. */
    for (int pass = 0; pass < 2 && !drawn; pass++) {
        for (size_t i = 0; i < growth->series_count * COUNT_KINDS && drawn < MOST_CHARTS; i++) {
            const struct series *series = &growth->series[i / COUNT_KINDS];
            enum count_kind kind = i % COUNT_KINDS;
            if (!count_has(kind, GROWTH_FAILS))
                continue;
            AUTO_FREE uint64_t *counts = series_counts(series, kind);
            if (pass == 0 ? counts_grow(growth->sizes, counts, growth->size_count)
                          : kind == COUNT_LAUNCHES) {
                draw(growth, series->region, kind, counts, out);
                drawn++;
            }
        }
    }
}
