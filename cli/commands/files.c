/* Reads reports and other whole files from disk. */
#include "util/files.h"
#include "commands/commands.h"
#include "record/recording.h"
#include "resolve/repository.h"
#include "util/memory.h"
#include "json/report_json.h"

#include <errno.h>
#include <sys/file.h>

char *files_read_whole(const char *what, const char *path, int fd, size_t most_mib, size_t *size)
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
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + *size, capacity - *size));
        if (got < 0)
            fatal("cannot read the %s '%s': %s; check the path", what, path, strerror(errno));
        *size += (size_t)got;
        if (got == 0) {
            text[*size] = '\0';
            return text;
        }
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
    AUTO_FREE char *text = files_read_whole("report", path, fd, REPORT_MAX_MIB, &size);
    if (starts_with(text, RECORDING_MAGIC))
        fatal("'%s' is a recording; use 'gpuflight replay', whose --json saves a report", path);
    char *error;
    struct report *report = report_parse_json(text, size, &error);
    if (!report)
        fatal("'%s' is no report from 'gpuflight run --json': %s", path, error);
    if (report->verdict == VERDICT_ERROR)
        fatal("'%s' holds no result, so run the program again; it says: %s", path,
              report->reasons.count ? report->reasons.items[0].message : "error");
    repository_note_folder(report);
    return report;
}

bool files_lock(int fd, int operation)
{
    return TEMP_FAILURE_RETRY(flock(fd, operation)) == 0 || errno != EWOULDBLOCK;
}

void files_flush_stdout(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal("cannot write to stdout: %s", strerror(errno));
}
