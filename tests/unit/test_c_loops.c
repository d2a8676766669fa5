#include "model/site.h"
#include "resolve/lookups.h"
#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

struct example {
    const char *source, *expected;
};

static char *write_file(const char *source, const char *ending)
{
    char *path = must_format("%s/gpuflight-XXXXXX%s", P_tmpdir, ending);
    AUTO_CLOSE int fd = mkstemps(path, (int)strlen(ending));
    assert_int_equal(write(fd, source, strlen(source)), strlen(source));
    return path;
}

static struct loop_line *loops_around(const char *path, uint32_t line)
{
    struct lookups *lookups = lookups_new(NULL, false);
    struct loop_line *loops = lookups_loops(lookups, path, line, &(uint32_t){0});
    lookups_free(lookups);
    return loops;
}

/* The loops round the line that holds HERE, as "1 3", or "?". With `traits`, as "i c ic -". */
static void check(const struct example *examples, size_t count, bool traits)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        uint32_t line = 1;
        for (const char *at = example->source; strncmp(at, "HERE", 4) != 0; at++)
            line += *at == '\n';
        AUTO_FREE char *path = write_file(example->source, ".cu");
        AUTO_FREE struct loop_line *loops = loops_around(path, line);
        unlink(path);

        char found[64] = "", *end = found;
        if (!loops)
            found[0] = '?';
        for (size_t i = 0; loops && loops[i].line && !(loops[i].traits & LOOP_GUESSED); i++) {
            end = stpcpy(end, i ? " " : "");
            if (!traits)
                end += sprintf(end, "%u", loops[i].line);
            else
                end +=
                    sprintf(end, "%s%s%s", loops[i].traits & LOOP_IGNORES_ITS_ITEM ? "i" : "",
                            loops[i].traits & LOOP_CARRIES ? "c" : "", loops[i].traits ? "" : "-");
        }
        if (strcmp(found, example->expected) != 0)
            fail_msg("\"%s\", not \"%s\", for\n%s", found, example->expected, example->source);
    }
}

static void loops_end_with_their_statement(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"void f() {\nfor (;;) {\nwhile (a)\nHERE<<<1, 2>>>(x);\n}\n}", "2 3"},
        {"for (;;) HERE<<<1, 2>>>(x);", "1"},
        {"for (;;) a();\nHERE();", ""},
        {"for (;;) a[i] = f(i); HERE<<<1, 1>>>(a);", ""},
        {"for (;;) {\na();\n} HERE();", ""},
        {"for (;;);\nHERE();", ""},
        {"for (;;)\nif (a) b();\nelse if (c) { d(); }\nelse HERE();", "1"},
        {"for (;;)\nif (a) b();\nelse c();\nHERE();", ""},
        {"if (a)\nfor (;;) b();\nelse HERE();", ""},
        {"for (;;)\nif (a) do b(); while (c);\nelse HERE();", "1"},
        {"for (;;)\ntry { a(); }\ncatch (...) { HERE(); }", "1"},
        {"for (;;) switch (a) { case 1: { b(); } }\nHERE();", ""},
        {"{ for (;;) MACRO(a) }\nHERE();", ""},
        {"for (;;)\nx = T{1} +\nHERE();", "1"},
        {"do {\nHERE();\n} while (a);", "1"},
        {"do {\na();\n} while (HERE());", "1"},
        {"do a(); while (b);\nHERE();", ""},
        {"for (;;)\ndo {\nwhile (a)\nHERE();\n} while (0);", "1 3"},
        {"for (;;)\ndo {\nHERE();\n} while (false);", "1"},
        {"while (HERE()) {\n}", "1"},
        {"for (auto &[a, b] : HERE()) {\n}", ""},
        {"for (auto &[a, b] : all) {\nHERE();\n}", "1"},
        {"for (int x : {1, 2})\nHERE(\nx);", "1"},
        {"for (int i = 0;\r\ni < n;\r\ni++)\r\nHERE();\r\n", "1"},
    };
    check(examples, COUNT_OF(examples), false);
}

static void a_lambda_is_a_function_of_its_own(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"for (;;)\nrun([&](int a) mutable -> int {\nHERE();\n});", ""},
        {"for (;;)\nHERE([&] {\nb();\n});", "1"},
        {"for (;;) {\nauto f = [=] __device__ () {\nwhile (a)\nHERE();\n};\n}", "3"},
        {"for (;;) {\nauto f = [] { HERE(); };\n}", ""},
        {"for (;;) {\nauto f = [] { a(); };\nHERE();\n}", "1"},
        {"for (;;) run([&] { HERE<<<1, 1>>>(); });", "1"},
        {"for (;;) {\nstruct A { void f() const {\nHERE();\n} };\n}", ""},
        {"for (;;) {\nif (a[i]) [[likely]] {\nHERE();\n}\n}", "1"},
    };
    check(examples, COUNT_OF(examples), false);
}

static void only_code_counts(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"// for (;;) { \\\nfor (;;) {\n/* while (a) {\n*/ HERE();", ""},
        {"for (;;) {\nputs(\"\\\"}\"); c = '}'; n = 1'000;\nHERE(); }", "1"},
        {"for (;;) {\ns = R\"x(})\"\n})x\";\nHERE(); }", "1"},
        {"#define EACH for (;;) { \\\r\n while (a) {\n#error don't\nHERE();", ""},
        {"for (;;)\n#pragma unroll\nfor (;;)\nHERE();", "1 3"},
        {"#if A\nfor (;;) {\n#else\nwhile (a) {\n#endif\nHERE();\n}", "2"},
        {"#if A\nfor (;;) {\n#else\nwhile (a) {\nHERE();\n#endif\n}", "4"},
        {"for (;;)\n#ifdef A\na();\n#else\nHERE();\n#endif\n", "1"},
        {"#if 0\n#if B\n{\n#endif\nit's {\n#else\nfor (;;)\n#endif\nHERE();", "7"},
        {"#ifdef __cplusplus\nextern \"C\" {\n#endif\nHERE();\n#ifdef __cplusplus\n}\n#endif", ""},
    };
    check(examples, COUNT_OF(examples), false);
}

static void broken_source_is_refused(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"for (;;) {\nHERE();", "?"}, {"HERE(); }", "?"},      {"HERE(];", "?"},
        {"HERE(); /* ", "?"},         {"HERE(); R\"(", "?"},   {"#if A\nHERE();", "?"},
        {"HERE();\n#endif", "?"},     {"HERE();\n#if 0", "?"},
    };
    check(examples, COUNT_OF(examples), false);

    AUTO_FREE char *c = write_file("f();\n", ".c"), *fortran = write_file("call f()\n", ".f90");
    AUTO_FREE struct loop_line *plain = loops_around(c, 1);
    assert_true(plain && !plain->line);
    assert_null(loops_around(c, 0));
    assert_null(loops_around(c, 2));
    assert_null(loops_around(fortran, 1));
    assert_null(loops_around("/no/such/file.c", 1));
    unlink(c);
    unlink(fortran);
}

#define EACH "for (int i = 0; i < n; i++) "

static void a_loop_over_items_uses_them(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {EACH "HERE<<<1, 2>>>(x + i * n);", "-"},
        {EACH "HERE<<<1, 2, 0, streams[i]>>>(x);", "-"},
        {EACH "{ float *row = x + i * n, *p = row; CHECK(HERE(p)); }", "-"},
        {EACH "{ float a = weights[i]; HERE(a * 2.0); }", "-"},
        {EACH "{ int m = min(i, 4); HERE(m); }", "-"},
        {EACH "layers[i]->HERE(x);", "-"},
        {EACH "if (HERE(x + i) != 0) break;", "-"},
        {EACH "{ HERE(p); p += n; }", "-"},
        {EACH "{ printf(\"%d\", i); HERE(i); }", "-"},
        {EACH "{ if (i % 10 == 0) { save(); } HERE(i); }", "-"},
        {EACH "for (auto &x : groups[i]) HERE(x);", "- -"},
        {EACH "run([&] { HERE(i); });", "-"},
        {"for (auto &[key, x] : all) HERE(x);", "-"},
        {"for (node *p = first; p; p = p->next) HERE(p->data);", "-"},
        {"while (i < n) { HERE(x + i); i++; }", "-"},
        {"while (!jobs.empty()) { auto job = jobs.front(); HERE(job); }", "-"},
        {"if (t % 10 == 0) " EACH "HERE(i);", "-"},
        {"std::vector<int> at; " EACH "HERE(x + at[i], at[i + 1] - at[i]);", "-"},
    };
    check(examples, COUNT_OF(examples), true);
}

static void time_steps_ignore_their_item(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {EACH "HERE<<<1, 2>>>(x, p.i);", "i"},
        {"while (error > limit) HERE(x, &error);", "i"},
        {"do { HERE(x); steps++; } while (more);", "i"},
        {EACH "{ if (i > 3) HERE(x); printf(\"%d\", f(i)); std::cout << g(i); }", "i"},
        {EACH "{ HERE(x); if (i % 100 == 0) save(x, i); }", "i"},
        {EACH "{ HERE(x); times[i] = elapsed(); }", "i"},
        {EACH "{ double t = (i + 1) * dt; HERE(x, t, 0.5f * i); }", "i"},
        {"for (float t = 0; t < end; t += h) HERE(x, t);", "i"},
        {EACH "for (int j = 0; j < i; j++) HERE(x + j);", "i -"},
    };
    check(examples, COUNT_OF(examples), true);
}

static void swaps_and_neighbours_carry(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {EACH "{ HERE(a, b); std::swap(a, b); }", "ic"},
        {EACH "{ HERE(a, b); float *t = a; a = b; b = t; }", "ic"},
        {EACH "{ HERE(x[side], x[1 - side]); side = 1 - side; }", "ic"},
        {EACH "HERE(x[i % 2], x[(i + 1) % 2]);", "ic"},
        {EACH "HERE(h[i], h[i - 1]);", "c"},
        {EACH "HERE(h + (i + 1) * n, h + i * n);", "c"},
        {EACH "HERE(out[i - 1], in[i]);", "-"},
        {EACH "while (more) { HERE(a, b, i); swap(a, b); }", "- ic"},
    };
    check(examples, COUNT_OF(examples), true);
}

static void lines_are_quoted_from_the_first_reading(void **state)
{
    (void)state;
    AUTO_FREE char *a = write_file("\xef\xbb\xbfone\r\n\n\t three \r\nfour", ".py");
    AUTO_FREE char *b = write_file("other\n", ".py");
    struct lookups *lookups = lookups_new(NULL, false);
    assert_string_equal(lookups_line(lookups, a, 1).text, "one");
    assert_string_equal(lookups_line(lookups, b, 1).text, "other");
    unlink(a);
    unlink(b);
    assert_string_equal(lookups_line(lookups, a, 2).text, "");
    assert_string_equal(lookups_line(lookups, a, 3).text, "\t three");
    assert_string_equal(lookups_line(lookups, a, 4).text, "four");
    assert_null(lookups_line(lookups, a, 5).text);
    assert_null(lookups_line(lookups, b, 0).text);
    assert_null(lookups_line(lookups, b, 2).text);
    lookups_free(lookups);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_end_with_their_statement),
        cmocka_unit_test(a_lambda_is_a_function_of_its_own),
        cmocka_unit_test(only_code_counts),
        cmocka_unit_test(broken_source_is_refused),
        cmocka_unit_test(a_loop_over_items_uses_them),
        cmocka_unit_test(time_steps_ignore_their_item),
        cmocka_unit_test(swaps_and_neighbours_carry),
        cmocka_unit_test(lines_are_quoted_from_the_first_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
