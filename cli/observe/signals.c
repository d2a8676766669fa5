#include "observe/signals.h"

#include "protocol/futex.h"
#include "util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* SIGPIPE is caught so that a trace into a closed pipe is an error, not the end of gpuflight. */
static const int caught[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT, SIGUSR1,
                             SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE};

enum {
    WITNESS_PATIENCE_MS = 5,
    WITNESS_SILENCE_MS = 1000
};

static struct sigaction found_actions[NSIG];
static sigset_t found_mask, caught_set;
static _Atomic uint32_t *wake_word;
static atomic_bool pending[NSIG], came[NSIG], interrupt_was_typed;
static atomic_int interruption;

/* Nothing tells a signal to the process group, which the program has had too, from one to gpuflight
 * alone. So a helper sits in the same group and says whether it got the signal as well. */
static pid_t witness;
static int witness_socket = -1;

static void on_signal(int signal, siginfo_t *origin, void *context)
{
    (void)context;
    if (signal == SIGINT && origin->si_code == SI_KERNEL)
        interrupt_was_typed = true;
    if (signal != SIGCHLD && signal != SIGPIPE)
        pending[signal] = came[signal] = true;
    if ((signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT) &&
        found_actions[signal].sa_handler != SIG_IGN)
        interruption = signal;
    ++*wake_word;
}

void signals_catch(_Atomic uint32_t *doorbell)
{
    sigemptyset(&caught_set);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaddset(&caught_set, caught[i]);
    sigprocmask(SIG_BLOCK, &caught_set, &found_mask);
    wake_word = doorbell;
    interrupt_was_typed = false;
    interruption = 0;
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_RESTART | SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        pending[caught[i]] = came[caught[i]] = false;
        sigaction(caught[i], &action, &found_actions[caught[i]]);
    }
}

/* `pkill gpuflight` must not hit the witness, or the program would never hear of it. */
static void lose_name(void)
{
    prctl(PR_SET_NAME, "signal-witness");
    char text[4096];
    size_t length = 0;
    AUTO_CLOSE int fd = open("/proc/self/cmdline", O_RDONLY);
    for (ssize_t got; (got = read(fd, text, sizeof text)) > 0;)
        length += (size_t)got;
    memset(program_invocation_name, 0, length);
}

static _Noreturn void be_witness(int socket)
{
    for (int fd = 0; fd < socket; fd++)
        close(fd);
    lose_name();
    for (char signal; read(socket, &signal, 1) == 1;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        struct timespec patience = {.tv_nsec = WITNESS_PATIENCE_MS * NS_PER_MS};
        char got = (char)(sigtimedwait(&set, NULL, &patience) == signal);
        if (send(socket, &got, 1, MSG_NOSIGNAL) != 1)
            break;
    }
    _exit(0);
}

void signals_program_started(void)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0) {
        witness = fork();
        if (witness == 0)
            be_witness(sockets[1]);
        close(sockets[1]);
        witness_socket = sockets[0];
    }
    sigprocmask(SIG_UNBLOCK, &caught_set, NULL);
}

static bool went_to_the_group(int signal)
{
    char byte = (char)signal;
    struct pollfd reply = {.fd = witness_socket, .events = POLLIN};
    if (witness <= 0 || send(witness_socket, &byte, 1, MSG_NOSIGNAL) != 1)
        return false;
    if (TEMP_FAILURE_RETRY(poll(&reply, 1, WITNESS_SILENCE_MS)) == 1 &&
        read(witness_socket, &byte, 1) == 1)
        return byte;
    signals_program_ended();
    return false;
}

bool signals_came(int signal)
{
    return came[signal];
}

bool signals_interrupt_was_typed(void)
{
    return interrupt_was_typed;
}

int signals_interruption(void)
{
    return interruption;
}

void signals_pass_on(pid_t program)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        int signal = caught[i];
        if (!atomic_exchange(&pending[signal], false))
            continue;
        if (went_to_the_group(signal) && getpgid(program) == getpgrp())
            /* `timeout` signals its child and then the group: that is one signal. */
            pending[signal] = false;
        else
            kill(program, signal);
    }
}

void signals_program_ended(void)
{
    if (witness_socket >= 0)
        close(witness_socket);
    /* It may have been reaped already, and its pid given away. */
    if (witness > 0 && waitpid(witness, NULL, WNOHANG) == 0) {
        kill(witness, SIGKILL);
        waitpid(witness, NULL, 0);
    }
    witness_socket = -1;
    witness = 0;
}

void signals_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &found_actions[caught[i]], NULL);
    sigprocmask(SIG_SETMASK, &found_mask, NULL);
}
