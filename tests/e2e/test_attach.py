"""A process that loads the shim is counted wherever it runs, or else says that it is not."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness import GPUFLIGHT, INCONCLUSIVE, PASS, PROGRAM, SHIM, STANDIN, counts, need_root

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
# Usage: launcher STEP... -- PROGRAM ARGUMENT...   No hook sees its exec.
LAUNCHER = """#include <sched.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int count, char **words) {
        while (strcmp(*++words, "--")) {
            if (!strcmp(*words, "user") ? setgid(65534) || setuid(65534)
                : !strcmp(*words, "user-namespace") ? unshare(CLONE_NEWUSER)
                : !strcmp(*words, "network") ? unshare(CLONE_NEWNET) : unsetenv(*words))
                return 77;
        }
        return syscall(SYS_execve, words[1], words + 1, environ);
    }"""


@pytest.fixture
def public():
    """A folder with gpuflight and the test program that any user can read."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "preload").mkdir()
        shutil.copy(SHIM, folder / "preload")
        for file in GPUFLIGHT, PROGRAM, STANDIN / "libcuda.so.1":
            shutil.copy(file, folder)
        for path in folder, *folder.rglob("*"):
            path.chmod(0o755)
        yield folder


@pytest.fixture
def after_one_visit(run, public):
    """Runs a shell command after a visit that passes by itself."""

    def run_line(line):
        line = f"P={public}/program; $P begin s launch k end; {line}"
        options = {"tool": [public / "gpuflight"], "env": {"LD_LIBRARY_PATH": public}}
        return run(["-c", line], program="sh", log=False, **options)

    return run_line


@pytest.fixture
def launcher(compile_c, command):
    def build(steps, flags):
        if "user" in steps.split():
            need_root("change the user")
        prefix = f"{compile_c('launcher', LAUNCHER, flags)} {steps} --"
        if command(f"{prefix} /bin/true").status != 0:
            pytest.skip("needs namespaces of its own")
        return prefix

    return build


WORK = "$P begin s launch k 1 1 2 end fork [ begin s launch k end ]"
LINKED = pytest.mark.parametrize("flags", ["", "-static"], ids=["dynamic", "static"])


def test_a_program_under_setpriv_is_counted(after_one_visit):
    need_root("change the user")
    result = after_one_visit(f"{NOBODY} {WORK}")
    assert (result.status, result.counts("s")) == (PASS, counts(4))


@pytest.mark.parametrize("then", ["launch k", "exec [ launch k ]"])
def test_a_fork_child_that_drops_its_privileges_is_counted(after_one_visit, then):
    need_root("change the user")
    result = after_one_visit(f"$P init fork [ setuid 65534 {then} ]")
    assert (result.status, result.total) == (PASS, counts(2))


@LINKED
@pytest.mark.parametrize("steps", ["user", "user-namespace", "GPUFLIGHT_SESSION"])
def test_a_program_behind_a_launcher_is_counted(after_one_visit, launcher, steps, flags):
    result = after_one_visit(f"{launcher(steps, flags)} {WORK}")
    assert (result.status, result.counts("s")) == (PASS, counts(4))


@LINKED
@pytest.mark.parametrize("steps", ["network user", "user-namespace network"])
@pytest.mark.parametrize("work", ["$P launch k", "$P begin s end", '/bin/sh -c "env -i $P memset"'])
def test_a_program_that_cannot_attach_says_so(after_one_visit, launcher, steps, flags, work):
    result = after_one_visit(f"{launcher(steps, flags)} {work}")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unobserved-process"})
    assert "could not reach gpuflight" in result.stderr


def test_a_program_that_cannot_attach_and_does_no_gpu_work_is_no_doubt(after_one_visit, launcher):
    result = after_one_visit(f"{launcher('user-namespace network', '')} /bin/sh -c 'ls /; true'")
    assert (result.status, result.total) == (PASS, counts(1))


def test_a_shim_that_only_nvtx_loads_says_so(after_one_visit, launcher):
    result = after_one_visit(f"{launcher('LD_PRELOAD', '-static')} $P push s launch k pop")
    assert result.status == INCONCLUSIVE and "unobserved-process" in result.codes


def test_a_user_who_cannot_read_the_shim_is_noticed(after_one_visit, public):
    need_root("change the user")
    (public / "preload").chmod(0o700)
    result = after_one_visit(f"{NOBODY} {WORK}")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unobserved-process"})
    assert "LD_PRELOAD" not in result.stderr


def test_no_other_user_can_open_the_session_by_its_path(run):
    need_root("change the user")
    read = 'head -c 8 "${GPUFLIGHT_SESSION%:*}"'
    result = run(["-c", f"{read}; {NOBODY} {read}"], program="sh")
    assert result.stdout == "gpflight"
    assert "Permission denied" in result.stderr


ASK_THE_SOCKET = """
import os, socket, standin
keys = os.environ["GPUFLIGHT_SESSION"].partition(":")[2]
password = int(keys[16:32], 16)
for word in password, password ^ 1, int(keys[:16], 16):
    cli = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    cli.connect(f"\\0gpuflight-{keys[:16]}")
    cli.send(b"")
    mine, theirs = socket.socketpair()
    socket.send_fds(cli, [word.to_bytes(8, "little")], [theirs.fileno()] * 2)
    theirs.close()
    print(len(socket.recv_fds(mine, 8, 1)[1]))
standin.launch()
"""


def test_the_socket_hands_out_the_session_only_for_the_password(run):
    result = run(["-c", ASK_THE_SOCKET], program=sys.executable)
    assert (result.status, result.stdout.split()) == (PASS, ["1", "0", "0"])


def test_a_process_that_cannot_attach_runs_on_when_gpuflight_is_gone(start, bed, launcher):
    prefix = launcher("user-namespace network", "")
    script = f"{prefix} {PROGRAM} touch ready await go launch k touch done"
    running = start(["-c", script], program="sh", log=False)
    bed.await_file("ready")
    running.process.kill()
    running.wait()
    (bed.folder / "go").touch()
    bed.await_file("done")


WITHOUT_LOCKS = """#include <errno.h>
    #include <fcntl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int refusing(int fd, int command, void *argument) __asm__("fcntl");
    int refusing(int fd, int command, void *argument) {
        if (command == F_OFD_SETLK || command == F_OFD_GETLK)
            return errno = EINVAL, -1;
        return syscall(SYS_fcntl, fd, command, argument);
    }
    int refusing64(int, int, void *) __asm__("fcntl64") __attribute__((alias("fcntl")));"""


def test_a_system_without_the_locks_is_named_as_the_cause(run, compile_c):
    library = compile_c("libnolocks.so", WITHOUT_LOCKS, "-shared -fPIC")
    result = run("launch k", env={"LD_PRELOAD": library})
    assert result.status == INCONCLUSIVE and "data-lost" in result.codes
    assert "F_OFD_SETLK" in result.stderr and "too many" not in result.stderr
