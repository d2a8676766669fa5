#include "util/escape.h"
#include "util/memory.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void check(void (*escape)(FILE *, const char *), const char *text, const char *expected)
{
    AUTO_FREE char *written = NULL;
    size_t size;
    FILE *out = open_memstream(&written, &size);
    escape(out, text);
    fclose(out);
    assert_string_equal(written, expected);
}

static void terminal_text_holds_no_control(void **state)
{
    (void)state;
    check(escape_terminal, "a\033[2J\r\n\x7f", "a\\x1b[2J\\x0d\\x0a\\x7f");
    check(escape_terminal, "\xc2\x9b \xe2\x80\x8f", "\\u009b \\u200f");
    check(escape_terminal, "größe 行 at::native", "größe 行 at::native");
}

static void invalid_utf8_is_shown_by_byte(void **state)
{
    (void)state;
    check(escape_terminal, "\xff \xc0\xaf \xe2\x82", "\\xff \\xc0\\xaf \\xe2\\x82");
    check(escape_terminal, "\xed\xa0\x80", "\\xed\\xa0\\x80");
    check(escape_terminal, "\xe0\x80\x80\xf4\x90\x80\x80", "\\xe0\\x80\\x80\\xf4\\x90\\x80\\x80");
}

static void a_log_line_is_no_command(void **state)
{
    (void)state;
    check(escape_terminal, " ::error::x", " \\x3a:error::x");
    check(escape_terminal, "a ##[error]x", "a \\x23#[error]x");
    check(escape_command_message, "5%\n::x", "5%25\\x0a::x");
    check(escape_command_property, "a,b:c%", "a%2Cb%3Ac%25");
}

static void markup_is_text(void **state)
{
    (void)state;
    check(escape_markup, "<a b=\"'\">&\x01\xef\xbf\xbf",
          "&lt;a b=&#34;&#39;&#34;&gt;&amp;\\x01\\uffff");
}

static void markdown_is_text(void **state)
{
    (void)state;
    check(escape_markdown, "![a](b)|<i>*_`\n", "\\!\\[a\\](b)\\|\\<i\\>\\*\\_\\`\\\\x0a");
    check(escape_markdown, "    - item", "\\- item");
    check(escape_markdown, "1. item", "1\\. item");
    check(escape_markdown, "@team", "@<!---->team");
    check(escape_markdown_code, "a|b", "`a|b`");
    check(escape_markdown_cell_code, "a|b\\|", "`a\\|b\\x5c\\|`");
    check(escape_markdown_code, "`a``", "``` `a`` ```");
}

static void width_follows_what_is_printed(void **state)
{
    (void)state;
    assert_int_equal(escape_width("é行\033"), 1 + 2 + 4);
    assert_int_equal(escape_fit("é行x", 2), 2);
    assert_int_equal(escape_fit("é行x", 3), 5);
    assert_int_equal(escape_fit("ab", 10), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terminal_text_holds_no_control),
        cmocka_unit_test(invalid_utf8_is_shown_by_byte),
        cmocka_unit_test(a_log_line_is_no_command),
        cmocka_unit_test(markup_is_text),
        cmocka_unit_test(markdown_is_text),

        cmocka_unit_test(width_follows_what_is_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
