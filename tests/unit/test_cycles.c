#include "fold/region_sum.h"

#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

/* Work is a letter; capitals repeat by the loop rule. Only the first `kept` are in the sequence. */
static void assert_cycles(const char *before, const char *turn, int turns, size_t kept,
                          const char *expected)
{
    uint32_t sequence[4096];
    struct tally_entry entries[128] = {0};
    size_t length = 0;
    for (int i = -1; i < turns; i++) {
        for (const char *at = i < 0 ? before : turn; *at; at++) {
            entries[(int)*at].calls++;
            entries[(int)*at].repeats = *at <= 'Z';
            sequence[length++] = (uint32_t)*at;
        }
    }
    struct report *report = report_new();
    struct loop loop = {
        .repeated = 1, .sequence = sequence, .sequence_length = kept < length ? kept : length};
    repeats_find_cycles(report->memory, &loop, &(struct tally){entries, .count = 128});

    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (size_t i = 0; i < loop.cycle_count; i++) {
        fprintf(out, "%dx[", (int)loop.cycles[i].times);
        for (size_t j = 0; j < loop.cycles[i].step_count; j++)
            fprintf(out, "%.0d%c",
                    (int)loop.cycles[i].steps[j].repeats * (loop.cycles[i].steps[j].repeats > 1),
                    (char)loop.cycles[i].steps[j].work);
        fputc(']', out);
    }
    fclose(out);
    assert_string_equal(text, expected);
    report_free(report);
}

static void test_a_cycle_keeps_its_order_and_starts_where_the_loop_does(void **state)
{
    (void)state;
    assert_cycles("xy", "MAC", 256, 1024, "256x[MAC]");
    assert_cycles("", "sMAM", 100, 1024, "100x[sMAM]");
    assert_cycles("", "AAAAAB", 50, 1024, "50x[5AB]");
}

static void test_work_before_the_loop_is_no_cycle(void **state)
{
    (void)state;
    assert_cycles("AxAx", "AB", 100, 1024, "100x[AB]");
}

static void test_two_loops_come_largest_first(void **state)
{
    (void)state;
    assert_cycles("CCCCCCCCCCCCCCCCCCCCCCCCCCCCCC", "AB", 20, 1024, "20x[AB]30x[C]");
}

static void test_a_loop_past_the_kept_sequence_is_found_by_its_counts(void **state)
{
    (void)state;
    assert_cycles("uvwxyz", "ABs", 40, 6, "40x[ABs]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cycle_keeps_its_order_and_starts_where_the_loop_does),
        cmocka_unit_test(test_work_before_the_loop_is_no_cycle),
        cmocka_unit_test(test_two_loops_come_largest_first),
        cmocka_unit_test(test_a_loop_past_the_kept_sequence_is_found_by_its_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
