#include "protocol/environment.h"

#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static const struct injection injection = {"/lib/shim.so", "/proc/1/fd/3:ab"};

/* Exactly the room that is asked for, so that the sanitizer sees an overrun. */
static char **changed(void (*change)(char *const *, const struct injection *, char **),
                      char *const *variables)
{
    char **room = must_calloc(environment_room(variables, &injection), sizeof *room);
    change(variables, &injection, room);
    return room;
}

static void test_an_empty_environment_gets_all(void **state)
{
    (void)state;
    AUTO_FREE char **variables = changed(environment_inject, NULL);
    assert_string_equal(environment_get(variables, "LD_PRELOAD"), "/lib/shim.so");
    assert_string_equal(environment_get(variables, "NVTX_INJECTION64_PATH"), "/lib/shim.so");
    assert_string_equal(environment_get(variables, "GPUFLIGHT_SESSION"), "/proc/1/fd/3:ab");
    assert_null(environment_get(variables, OTHER_NVTX_TOOL_VARIABLE));
}

static void test_the_users_values_are_kept_and_a_second_time_changes_nothing(void **state)
{
    (void)state;
    char *const own[] = {"LD_PRELOAD=/lib/shim.so.1 b.so", "NVTX_INJECTION64_PATH=tool.so",
                         "ASAN_OPTIONS=a=1", "LD_PRELOAD_NOT=x", NULL};
    AUTO_FREE char **once = changed(environment_inject, own);
    assert_string_equal(once[0], "LD_PRELOAD=/lib/shim.so:/lib/shim.so.1 b.so");
    assert_string_equal(once[2], "ASAN_OPTIONS=verify_asan_link_order=0:a=1");
    assert_string_equal(once[3], "LD_PRELOAD_NOT=x");
    assert_string_equal(environment_get(once, OTHER_NVTX_TOOL_VARIABLE), "tool.so");

    AUTO_FREE char **twice = changed(environment_inject, once);
    size_t i = 0;
    for (; once[i]; i++)
        assert_string_equal(twice[i], once[i]);
    assert_null(twice[i]);
}

static void test_unloading_takes_only_the_shim(void **state)
{
    (void)state;
    char *const own[] = {"LD_PRELOAD=a.so:/lib/shim.so b.so", NULL};
    AUTO_FREE char **variables = changed(environment_unload, own);
    assert_string_equal(variables[0], "LD_PRELOAD=a.so:b.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_empty_environment_gets_all),
        cmocka_unit_test(test_the_users_values_are_kept_and_a_second_time_changes_nothing),
        cmocka_unit_test(test_unloading_takes_only_the_shim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
