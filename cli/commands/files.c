#include "commands/files.h"

#include "rules/loop_rule.h"
#include "rules/verdict.h"
#include "util/memory.h"
#include "json/policy_json.h"
#include "json/report_json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

static char *read_whole(const char *what, const char *path, int fd, size_t most_mib, size_t *size)
{
    struct stat status;
    size_t most = most_mib << 20;
    size_t expected =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    size_t capacity = 0;
    char *text = NULL;
    for (*size = 0;;) {
        if (expected > most || *size > most)
            fatal("the %s '%s' is larger than the %zu MiB that gpuflight reads; check the path",
                  what, path, most_mib);
        if (*size == capacity) {
            capacity = capacity ? capacity + capacity / 2 : expected + 4096;
            text = must_realloc(text, capacity, 1);
        }
        ssize_t got = read(fd, text + *size, capacity - *size);
        if (got == 0)
            return text;
        if (got > 0)
            *size += (size_t)got;
        else if (errno != EINTR)
            fatal("cannot read the %s '%s': %s; check the path", what, path, strerror(errno));
    }
}

struct report *files_load_report(const char *path)
{
    AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fatal("cannot read the report '%s': %s; 'gpuflight run --json FILE' writes one", path,
              strerror(errno));
    size_t size;
    AUTO_FREE char *text = read_whole("report", path, fd, REPORT_MAX_MIB, &size);
    char *error;
    struct report *report = report_parse_json(text, size, &error);
    if (!report)
        fatal("'%s' is no report from 'gpuflight run --json': %s", path, error);
    if (report->verdict == VERDICT_ERROR)
        fatal("'%s' holds no result, so run the program again; it says: %s", path,
              report->reasons.count ? report->reasons.items[0].message : "error");
    return report;
}

/* The file that a link leads to is the one to replace, even where it does not exist yet. */
static char *follow_links(const char *path)
{
    char *followed = must_strdup(path);
    char target[PATH_MAX];
    ssize_t length;
    for (int hops = 0; hops < 40 && (length = readlink(followed, target, sizeof target)) > 0;
         hops++) {
        AUTO_FREE char *link = followed;
        followed = target[0] == '/' ? must_format("%.*s", (int)length, target)
                                    : must_format("%s/%.*s", dirname(link), (int)length, target);
    }
    return followed;
}

static void check_replaceable(const char *path)
{
    struct stat status;
    AUTO_FREE char *target = follow_links(path);
    bool exists = stat(target, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        fatal("cannot update the budget '%s': it is no regular file; give the path of one", path);
    if ((exists && access(target, W_OK) != 0) || access(dirname(target), W_OK | X_OK) != 0)
        fatal("cannot update the budget '%s': %s; it needs a folder that exists and can be written",
              path, strerror(errno));
}

static struct budget *new_budget(void)
{
    struct budget *budget = budget_new();
    budget->loop_rule = LOOP_RULE_SOURCE;
    return budget;
}

struct budget *files_load_budget(const char *path, bool for_update)
{
    if (for_update)
        check_replaceable(path);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT && for_update)
        return new_budget();
    if (fd < 0)
        fatal("cannot read the budget '%s': %s; check the path, or add --update to create it", path,
              strerror(errno));
    size_t size;
    AUTO_FREE char *text = read_whole("budget", path, fd, BUDGET_MAX_MIB, &size);
    if (size == 0 && for_update)
        return new_budget();
    char *error;
    struct budget *budget = budget_parse(text, size, &error);
    if (!budget)
        fatal("budget '%s', %s", path, error);
    return budget;
}

static mode_t mode_to_keep(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_mode & 0777;
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void replace_budget(const char *path, const struct budget *budget)
{
    signal(SIGXFSZ, SIG_IGN);
    AUTO_FREE char *target = follow_links(path);
    AUTO_FREE char *draft = must_format("%s.XXXXXX", target);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        fatal("cannot update the budget '%s': %s; it is unchanged", path, strerror(errno));
    (void)fchmod(fd, mode_to_keep(target)); /* some file systems have no modes */
    budget_write(budget, out);
    bool written = fflush(out) == 0 && !ferror(out) && fsync(fd) == 0;
    if (fclose(out) != 0 || !written || rename(draft, target) != 0) {
        int cause = errno;
        unlink(draft);
        fatal("cannot update the budget '%s': %s; it is unchanged", path, strerror(cause));
    }
}

/* A maximum overrides the loop rule, so a budget recorded over a loop would hide it for good. */
static void warn_of_recorded_loops(const struct policy *policy, struct report *report)
{
    for (size_t i = 0; i < report->region_count; i++) {
        const struct region *region = &report->regions[i];
        if (region->verdict == VERDICT_NOT_JUDGED ||
            policy->flags.loop_threshold == LOOP_THRESHOLD_OFF)
            continue;
        enum loop_rule rule = policy_loop_rule(policy, budget_find(policy->budget, region->name));
        struct finding *finding = loop_rule_find(report, &report->warnings, region, rule,
                                                 "loop-in-budget", "the budget now accepts %s");
        if (finding)
            finding->region = region->name;
    }
}

bool files_update_budget(const char *path, struct policy *policy, struct report *report)
{
    budget_update(policy, report);
    verdict_judge(report, policy);
    if (report->verdict != VERDICT_PASS)
        return false;
    replace_budget(path, policy->budget);
    warn_of_recorded_loops(policy, report);
    return true;
}

void files_flush_stdout(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal("cannot write to stdout: %s", strerror(errno));
}
