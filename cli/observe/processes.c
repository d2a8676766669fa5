#include "observe/processes.h"

#include "observe/signals.h"
#include "util/files.h"
#include "util/memory.h"

#include <errno.h>
#include <glob.h>
#include <sys/wait.h>

static _Noreturn void become_program(const struct observe_request *request,
                                     const struct injection *injection, int error_pipe)
{
    for (const char *const *variable = request->environment; variable && *variable; variable++)
        putenv((char *)*variable);
    if (injection) {
        char **room = must_calloc(environment_room(environ, injection), sizeof *room);
        environment_inject(environ, injection, room);
        environ = room;
    }
    if (request->output_fd) {
        dup2(request->output_fd, STDOUT_FILENO);
        dup2(request->output_fd, STDERR_FILENO);
    }
    signals_restore();
    execvp(request->argv[0], request->argv);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) == sizeof error ? 127 : 126);
}

static const char *remedy_for(int error, const char *program)
{
    struct stat status;
    bool exists = stat(program, &status) == 0;
    if (error == ENOENT && !strchr(program, '/'))
        return exists ? "write ./ before a program in this folder"
                      : "check the name, or give its path";
    if (error == ENOENT)
        return exists ? "its interpreter is missing: check its first line" : "check the path";
    if (error == EACCES && exists)
        return S_ISDIR(status.st_mode)
                   ? "it is a folder: name a program"
                   : "make it executable (chmod +x), or name its interpreter first";
    return "check that it runs without gpuflight";
}

pid_t processes_start(const struct observe_request *request, const struct injection *injection)
{
    int error_pipe[2];
    pid_t pid = pipe2(error_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        fatal("cannot start a process: %s; raise the limits on processes and files (ulimit -u, -n)",
              strerror(errno));
    if (pid == 0)
        become_program(request, injection, error_pipe[1]);

    close(error_pipe[1]);
    signals_program_started();
    int error;
    bool failed = read(error_pipe[0], &error, sizeof error) == sizeof error;
    close(error_pipe[0]);
    if (failed) {
        waitpid(pid, NULL, 0);
        signals_program_ended();
        fatal("cannot run '%s': %s; %s", request->argv[0], strerror(error),
              remedy_for(error, request->argv[0]));
    }
    return pid;
}

/* 0 for one that is gone, or a zombie. */
static pid_t parent_of(pid_t pid)
{
    char line[512] = "";
    AUTO_FREE char *path = must_format("/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* "pid (name) S parent ...", where the name can hold anything. */
    const char *after_name = read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    bool alive = after_name && strlen(after_name) >= strlen(") S 1") && after_name[2] != 'Z';
    return alive ? (pid_t)strtol(after_name + strlen(") S "), NULL, 10) : 0;
}

struct pids processes_below(const struct pids *strangers)
{
    struct pids found = {0};
    glob_t folders;
    /* Having no child is the usual case, which needs no look at every process of the machine. */
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &folders) != 0)
        return found;
    size_t count = folders.gl_pathc;
    AUTO_FREE pid_t *pids = must_calloc(count, sizeof *pids);
    AUTO_FREE pid_t *parents = must_calloc(count, sizeof *parents);
    for (size_t i = 0; i < count; i++) {
        pids[i] = (pid_t)strtol(file_name(folders.gl_pathv[i]), NULL, 10);
        parents[i] = parent_of(pids[i]);
        ARRAY_EACH (const pid_t, stranger, strangers->items, strangers->count)
            parents[i] = *stranger == pids[i] ? 0 : parents[i];
    }
    globfree(&folders);
    for (size_t next = 0; next <= found.count; next++) {
        pid_t parent = next ? found.items[next - 1] : getpid();
        for (size_t i = 0; i < count; i++) {
            if (parents[i] == parent) {
                *APPEND(found.items, found.count) = pids[i];
                parents[i] = 0;
            }
        }
    }
    return found;
}

bool process_has_driver_loaded(pid_t pid)
{
    AUTO_FREE char *path = must_format("/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    bool loaded = false;
    while (maps && !loaded && getline(&line, &size, maps) > 0)
        loaded = strstr(line, "/libcuda.so") != NULL;
    if (maps)
        fclose(maps);
    return loaded;
}
