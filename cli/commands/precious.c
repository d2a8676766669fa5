/* Tells, by its name and its start, a file that an output must not replace. */
#include "commands/commands.h"
#include "record/recording.h"
#include "util/files.h"
#include "util/memory.h"
#include "json/report_json.h"

/* Without the NULs of UTF-16 or a byte-order mark. */
static const char *read_start(const char *path)
{
    static char start[1 << 16];
    AUTO_CLOSE int fd = open_regular_file(path);
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start - 1);
    size_t kept = 0;
    for (ssize_t i = 0; i < size; i++)
        if (start[i] && (kept || !strchr("\xef\xbb\xbf\xfe\xff \t\r\n", start[i])))
            start[kept++] = start[i];
    start[kept] = '\0';
    return start;
}

static bool has_key(const char *start, const char *key)
{
    AUTO_FREE char *quoted = must_format("\"%s\"", key);
    for (const char *at = start; *start == '{' && (at = strstr(at, quoted));) {
        at += strlen(quoted);
        if (at[strspn(at, " \t\r\n")] == ':')
            return true;
    }
    return false;
}

static bool is_own_output(const char *start)
{
    return has_key(start, "verdict") || has_key(start, "traceEvents") ||
           starts_with(start, "### gpuflight") || (*start == '<' && strstr(start, "gpuflight"));
}

static bool is_source(const char *path)
{
    static const char pattern[] =
        "@(*.@(py|pyi|pyx|ipynb|c|cc|cpp|cxx|h|hh|hpp|cu|cuh|ptx|hip|f|f90|cuf|jl|rs|go|java|js|ts|"
        "m|r|lua|pl|rb|sh|bash|sbatch|slurm|cmake|mk|toml|yaml|yml)|CMakeLists.txt|Makefile|"
        "meson.build)";
    AUTO_FREE char *real = realpath(path, NULL);
    return fnmatch(pattern, file_name(real ? real : path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static struct report *try_report(const char *path)
{
    size_t size;
    AUTO_FREE char *text = read_regular_file(path, (size_t)REPORT_MAX_MIB << 20, &size);
    AUTO_FREE char *error = NULL;
    return text ? report_parse_json(text, size, &error) : NULL;
}

/* Times tell apart two runs with equal counts. */
static bool is_same_run(const struct report *a, const struct report *b)
{
    bool same = a->verdict == b->verdict && a->region_count == b->region_count &&
                a->rank_count == b->rank_count && (!a->rank_count || a->ranks[0] == b->ranks[0]);
    for (size_t i = 0; same && i < a->region_count; i++)
        same = a->regions[i].host_ns == b->regions[i].host_ns &&
               memcmp(&a->regions[i].total, &b->regions[i].total, sizeof a->total) == 0;
    return same;
}

static bool is_copy_of_input(const char *path, char *const *inputs)
{
    struct report *old = inputs[1] ? NULL : try_report(path);
    struct report *input = old ? try_report(inputs[0]) : NULL;
    bool same = input && is_same_run(old, input);
    report_free(old);
    report_free(input);
    return same;
}

const char *precious_content(const char *path, enum output_format format,
                             const struct options *options)
{
    const char *start = read_start(path);
    if (!*start)
        return NULL;
    if (starts_with(start, "\177ELF") || starts_with(start, "#!"))
        return "a program";
    if (starts_with(start, RECORDING_MAGIC))
        return format == OUTPUT_RECORD ? NULL : "a recording";
    /* In `report --json out.*.json` the first of the inputs has become the output. */
    bool reads_reports = options->command->id & (FOR_REPORT | FOR_DIFF);
    if (reads_reports && has_key(start, "schema") && has_key(start, "verdict") &&
        !(format == OUTPUT_JSON &&
          (has_key(start, "derived") || is_copy_of_input(path, options->operands))))
        return "a saved report";
    if (is_own_output(start))
        return NULL;
    if (has_key(start, "regions") || (has_key(start, "version") && has_key(start, "tests")))
        return "a budget";
    if (is_source(path))
        return "source code";
    /* Any word may then have slipped into an output's place. */
    return options->wrong_usage ? "a file that is no output of gpuflight" : NULL;
}
