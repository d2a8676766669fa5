#include "judging_models.h"

static char *budget_text(const struct budget *budget)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    budget_write(budget, out);
    assert_int_equal(fclose(out), 0);
    return text;
}

static void errors_give_line_column_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "line 1, column 1: the file is empty"},
        {"[]", "line 1, column 1: expected an object in braces"},
        {"{'regions': {}}", "line 1, column 1: this object lacks the key \"version\""},
        {"{'version': 2, 'new': 1}", "line 1, column 13: the budget has format version 2"},
        {"{'version': 1, 'regions': {}} x", "line 1, column 31: more text follows"},
        {"{'version': 1,\r\n 'regions': {},\r\n}", "line 2, column 15: JSON allows no comma"},
        {"{'version': 1,\n // why\n", "line 2, column 2: JSON has no comments"},
        {"{'version': 1,\n<<<<<<< HEAD\n", "line 2, column 1: this is a merge conflict"},
        {"{'version': 1, 'regions': {", "line 1, column 28: the file ends too early"},
        {"{'version': 1, 'version': 1}", "line 1, column 16: the key \"version\" appears twice"},
        {"{'regions': {'a': {},\n'\\u0061': {}}}", "line 2, column 1: duplicate region \"a\""},
        {"{'regions': {'\xc3\xa9': {'max_kernals': 1}}}",
         "line 1, column 20: unknown key \"max_kernals\"; the nearest valid key is "
         "\"max_kernels\""},
        {"{'regions': {'a': {'skip': -1}}}", "line 1, column 28: \"skip\" cannot be negative"},
        {"{'regions': {'a': {'skip': 1.5}}}", "line 1, column 28: expected a whole number"},
        {"{'regions': {'a': {'skip': 010}}}", "line 1, column 28: expected a whole number"},
        {"{'regions': {'a': {'skip': null}}}", "line 1, column 28: expected a whole number"},
        {"{'regions': {'a': {'skip': 99999999999999999999}}}",
         "line 1, column 28: this number is too large"},
        {"{'regions': {'a': {'skip': '1'}}}",
         "line 1, column 28: expected a number without quotes"},
        {"{'regions': {'a': {'scope': 'threads'}}}",
         "line 1, column 29: \"threads\" is not a valid \"scope\"; the nearest is \"thread\""},
        {"{'regions': {'a': {'allow_syncs': [{}]}}}",
         "line 1, column 36: this item would allow everything"},
        {"{'reason': 'caf\xe9'}", "line 1, column 12: this text is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *error = NULL;
        assert_null(parse_budget(cases[i][0], &error));
        error[strnlen(error, strlen(cases[i][1]))] = '\0';
        assert_string_equal(error, cases[i][1]);
    }
}

static void utf16_reads_as_utf8_does(void **state)
{
    static const uint16_t text[] =
        u"\ufeff{\"version\": 1.0,\r\n\"regions\": {\"\u00e9\u20ac\U0001f680\": {}}}";
    for (int form = 0; form < 4; form++) {
        bool big_endian = form & 1, marked = form & 2;
        unsigned char bytes[sizeof text];
        size_t size = 0;
        for (const uint16_t *unit = text + !marked; *unit; unit++, size += 2) {
            bytes[size + big_endian] = *unit & 0xff;
            bytes[size + !big_endian] = *unit >> 8;
        }
        char *error;
        struct budget *budget = parse_bytes((char *)bytes, size, &error);
        assert_null(error);
        assert_string_equal(budget->entries[0].name, "\u00e9\u20ac\U0001f680");
    }
}

static const struct budget_entry *update(struct report *report, const char *entries)
{
    struct policy *policy = policy_with_budget(entries);
    verdict_judge(report, policy);
    budget_update(policy, report);
    return policy_terms(report->policy, "a").entry;
}

static void an_update_keeps_what_the_user_wrote(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a", 7);
    update(report, "'a': {'allow_syncs': [{'reason': 'logs', 'file': 'log.py'}], 'skip': 2, "
                   "'min_kernels': 3, 'max_kernels': 4, 'reason': 'why'}");
    AUTO_FREE char *text = budget_text(report->policy->budget);
    assert_string_equal(text, "{\n"
                              "  \"version\": 1,\n"
                              "  \"regions\": {\n"
                              "    \"a\": {\n"
                              "      \"reason\": \"why\",\n"
                              "      \"max_kernels\": 7,\n"
                              "      \"min_kernels\": 3,\n"
                              "      \"skip\": 2,\n"
                              "      \"allow_syncs\": [\n"
                              "        {\"file\": \"log.py\", \"reason\": \"logs\"}\n"
                              "      ],\n"
                              "      \"recorded\": {\n"
                              "        \"visits\": 1\n"
                              "      },\n"
                              "      \"baseline\": [\n"
                              "        {\"count\": 7, \"kind\": \"kernel\", \"name\": \"k\"}\n"
                              "      ]\n"
                              "    }\n"
                              "  }\n"
                              "}\n");
    report_free(report);
}

static void a_glob_is_refreshed_from_its_worst_region(void **state)
{
    struct report *report = clean_run();
    add_region(report, "a", 3);
    add_region(report, "ab", 9);
    const struct budget_entry *entry = update(report, "'a*': {'min_kernels': 5}");
    assert_int_equal(report->policy->budget->entry_count, 1);
    assert_int_equal(entry->settings.max[COUNT_KERNELS], 9);
    assert_int_equal(entry->settings.min_kernels, 3);
    report_free(report);
}

static void an_update_records_only_what_can_hold(void **state)
{
    struct report *report = clean_run();
    struct region *region = add_region(report, "a", 3);
    region->lower_bound = true;
    region->min_kernels = 0;
    const struct settings *settings = &update(report, "")->settings;
    assert_int_equal(settings->max[COUNT_LAUNCHES], 3);
    assert_true(settings->max[COUNT_KERNELS] == NO_LIMIT);
    assert_true(settings->min_kernels == NO_LIMIT);
    assert_int_equal(update(report, "'a': {'min_kernels': 1}")->settings.min_kernels, 1);
    report_free(report);
}

static void awkward_names_stay_distinct(void **state)
{
    const char *const names[] = {"\xff",
                                 "\xfe",
                                 "\\xff",
                                 "\\x5cxff",
                                 "\\\xff",
                                 "\xef\xbf\xbd",
                                 "\xed\xa0\x80",
                                 "\xc0\x80",
                                 "\xc2\x9b\x1b\x7f\n\"",
                                 "",
                                 "*",
                                 "\\",
                                 "\xe2\x82"};
    struct report *report = model_report(VERDICT_ERROR, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_region(report, names[i], i + 1);
    update(report, "");
    AUTO_FREE char *text = budget_text(report->policy->budget);
    assert_null(strpbrk(text, "\x1b\x7f\x9b\xff"));
    char *error;
    struct budget *budget = parse_bytes(text, strlen(text), &error);
    assert_null(error);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(budget_find(budget, names[i])->settings.max[COUNT_KERNELS], i + 1);
    assert_null(budget_find(budget, "another"));
    report_free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_give_line_column_and_cause),
        cmocka_unit_test(utf16_reads_as_utf8_does),
        cmocka_unit_test(an_update_keeps_what_the_user_wrote),
        cmocka_unit_test(a_glob_is_refreshed_from_its_worst_region),
        cmocka_unit_test(an_update_records_only_what_can_hold),
        cmocka_unit_test(awkward_names_stay_distinct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
