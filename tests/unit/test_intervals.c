#include "util/intervals.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

#include <cmocka.h>

static void the_union_is_exact_in_any_order(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 200; seed++) {
        bool covered[1100] = {0};
        uint64_t length = 0;
        unsigned random = seed;
        struct intervals set = {0};
        for (int i = 0; i < 100; i++) {
            uint64_t start = (unsigned)rand_r(&random) % 1000;
            uint64_t end = start + 1 + (unsigned)rand_r(&random) % (1 + seed / 2);
            uint64_t overlap = 0;
            for (uint64_t at = start; at < end; at++) {
                overlap += covered[at];
                length += !covered[at];
                covered[at] = true;
            }
            assert_int_equal(intervals_within(&set, start, end), overlap);
            assert_int_equal(intervals_add(&set, start, end), end - start - overlap);
            assert_int_equal(set.length, length);
        }
        free(set.items);
    }
}

static void memory_is_bounded_and_a_very_late_interval_still_counts(void **state)
{
    (void)state;
    const uint64_t count = 5ULL * MAX_INTERVALS;
    struct intervals set = {0};
    for (uint64_t i = 0; i < count; i++)
        intervals_add(&set, 10 * i, 10 * i + 3);
    assert_true(set.count <= MAX_INTERVALS);
    assert_int_equal(intervals_within(&set, 4, 9), 5);
    intervals_add(&set, 4, 9);
    assert_int_equal(set.length, 3 * count + 5);
    intervals_add(&set, 0, 10 * count);
    assert_int_equal(set.length, 10 * count);
    free(set.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_union_is_exact_in_any_order),
        cmocka_unit_test(memory_is_bounded_and_a_very_late_interval_still_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
