#include "observe/spawn.h"

#include "observe/signals.h"
#include "protocol/environment.h"
#include "util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static _Noreturn void become_program(const struct observe_request *request, const char *shim,
                                     const char *session, int error_pipe)
{
    for (const char *const *variable = request->environment; variable && *variable; variable++)
        putenv((char *)*variable);
    if (shim) {
        const struct injection injection = {shim, session};
        char **room = must_calloc(environment_room(environ, &injection), sizeof *room);
        environment_inject(environ, &injection, room);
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

pid_t spawn_program(const struct observe_request *request, const char *shim, const char *session)
{
    int error_pipe[2];
    pid_t pid = pipe2(error_pipe, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        fatal("cannot start a process: %s; raise the limits on processes and files (ulimit -u, -n)",
              strerror(errno));
    if (pid == 0)
        become_program(request, shim, session, error_pipe[1]);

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
