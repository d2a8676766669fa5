"""Fork, exec, exit, descriptors and limits: the program is undisturbed and its counts exact."""

import os
import shutil

import pytest
from harness import (
    ERROR,
    GPUFLIGHT,
    INCONCLUSIVE,
    PASS,
    PROGRAM,
    SHIM,
    counts,
    need,
)

EXECS = ["execve", "execv", "execvp", "execvpe", "execl", "execle", "execlp", "fexecve"]
SPAWNS = ["posix_spawn", "posix_spawnp", "vfork"]
SHELLS = ["system", "popen"]


EXACT = {
    "fork before any work": ("fork [ launch a ] launch b", 2),
    "fork after work": ("launch a fork 3 [ launch b launch a ] launch b", 8),
    "grandchildren": ("launch a fork 2 [ launch a fork 2 [ launch a ] ]", 7),
    "fork on a thread": ("launch a threads 4 [ launch a fork [ launch b ] ]", 9),
    "fork among launches": ("threads 4 [ repeat 20 [ launch a 999 1 20 fork [ memset ] ] ]", 1600),
    "fork without its handlers": ("launch a raw-fork [ launch b launch a ] launch b", 4),
    "fork in a capture": ("capture g [ launch a fork [ stream [ launch b ] ] ] replay g", 2),
    "exec": ("launch a exec [ launch b exec [ launch c ] ]", 3),
    "exec on a thread": ("launch a threads [ launch a exec [ launch b ] ]", 3),
    "a failed exec": ("begin r launch a start execv /absent x y launch a end", 2),
    "a failed vfork child": ("begin r launch a start vfork /absent x y launch a end", 2),
    "a failed spawn": ("begin r launch a start posix_spawn /absent x y launch a end", 2),
    "a daemon": ("fork [ setsid detach [ close-fds 0 launch a touch done ] ] await done", 1),
    "quick_exit": ("begin r launch a end-by quick_exit", 1),
    "_Exit": ("begin r launch a end-by _Exit", 1),
    "the main thread ends first": (
        "begin r background [ sleep 20 launch a ] end-by pthread_exit",
        1,
    ),
    "exit on a thread": ("begin r launch a threads [ exit ]", 1),
    "first work in an exit handler": ("atexit [ launch a ]", 1),
    "descriptors closed first": ("close-fds launch a fork [ launch a ]", 2),
    "descriptors closed later": ("begin r launch a close-fds sleep 100 launch a end", 2),
    "no standard streams": ("close-fds 0 launch a exec [ launch a ]", 2),
    "the environment cleared first": ("clearenv push r launch a pop fork [ launch a ]", 2),
    "LD_PRELOAD replaced": ("setenv LD_PRELOAD libm.so.6 exec [ launch a ]", 1),
}


@pytest.mark.parametrize("script, launches", EXACT.values(), ids=EXACT)
def test_counts_are_exact(run, script, launches):
    result = run(script, "--loop-threshold off")
    assert (result.status, result.total["launches"]) == (PASS, launches)


def test_a_fork_child_names_its_own_kernels(run):
    result = run("launch a fork [ launch b 1 1 2 launch a ] launch c 1 1 4")
    assert result.kernels() == {"a": 2, "b": 2, "c": 4}


def test_a_process_is_one_visit_across_exec(run):
    result = run("launch a exec [ launch b ]")
    assert (result.regions["(program)"]["visits"], result.counts()) == (1, counts(2))


def test_exec_cuts_a_visit_short(run):
    result = run("begin r launch a exec [ launch b end ]")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unfinished-visit"})


def test_a_kill_is_seen_after_a_vfork_child_has_ended(run):
    for path in "/absent", "/bin/true":
        result = run(f"fork [ begin r launch a start vfork {path} x y kill ]")
        assert (result.status, result.codes) == (INCONCLUSIVE, {"unfinished-visit"})


@pytest.mark.parametrize("ending", ["exit", "_exit", "exec [ launch b ]"])
def test_a_process_may_end_while_its_threads_launch(run, ending):
    busy = "repeat 4 [ background [ repeat [ launch a 999 ] ] ]"
    result = run(f"repeat 10 [ fork [ launch a {busy} sleep 3 {ending} ] ]")
    assert result.status == PASS
    assert 0 <= result.truth.counts["launches"] - result.total["launches"] <= 10 * 4


@pytest.mark.parametrize("how", [*EXECS, *SPAWNS, *SHELLS, "syscall"])
def test_a_child_is_followed(run, how):
    result = run(f"launch a fork [ start {how} {PROGRAM} launch b ]")
    assert (result.status, result.kernels()) == (PASS, {"a": 1, "b": 1})


@pytest.mark.parametrize("how", EXECS + SPAWNS)
def test_a_child_with_an_emptied_environment_is_followed(run, how):
    result = run(f"launch a fork [ clearenv start {how} {PROGRAM} launch b ]")
    assert (result.status, result.kernels()) == (PASS, {"a": 1, "b": 1})


@pytest.mark.parametrize("how", SHELLS)
def test_a_shell_with_an_emptied_environment_is_inconclusive(run, how):
    result = run(f"launch a clearenv start {how} {PROGRAM} launch b")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unobserved-process"})


def test_nvtx_ranges_survive_an_emptied_environment(run):
    assert run("clearenv exec [ push r launch a pop ]").counts("r") == counts(1)


def test_work_just_after_the_program_ends_is_inconclusive(run):
    result = run("launch a detach [ sleep 300 launch a ]")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"outlived"})


def test_the_program_sees_no_descriptor_of_gpuflight(unchanged):
    assert unchanged("list-fds begin r launch a list-fds exec [ list-fds ]").stdout.split() == [
        *"012" * 3
    ]


def test_an_inherited_descriptor_reaches_the_program(run, tmp_path):
    with open(tmp_path / "extra", "w") as extra:
        assert str(extra.fileno()) in run("list-fds", pass_fds=[extra.fileno()]).stdout.split()


def test_closed_standard_streams_stay_closed(run, tmp_path):
    closing = ["sh", "-c", 'exec "$@" <&- 2>&-', "sh", GPUFLIGHT]
    result = run("launch a list-fds", tool=closing)
    assert (result.status, result.stdout, result.total) == (PASS, "1\n", counts(1))


def test_the_shim_writes_to_no_descriptor_that_the_program_reuses(run, tmp_path):
    result = run("launch a reuse-fds mine launch b 999 1 50000 fork [ launch c ]", log=False)
    assert (result.status, result.total) == (PASS, counts(50002))
    assert (tmp_path / "mine").read_bytes() == b""


@pytest.mark.parametrize("limit", ["files 3", "memory 1000000"])
def test_a_child_with_no_room_for_a_ring_is_inconclusive(run, limit):
    result = run(f"launch a fork [ limit {limit} launch a ]", log=False)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"data-lost"})


def test_a_child_that_may_write_no_file_is_counted(run):
    result = run("launch a fork [ limit file-size 0 launch a ]", log=False)
    assert (result.status, result.total) == (PASS, counts(2))


def test_a_file_size_limit_leaves_fewer_rings_and_below_one_is_an_error(run):
    result = run("launch a", tool=["prlimit", "--fsize=3000000", GPUFLIGHT])
    assert (result.status, result.total) == (PASS, counts(1))
    result = run("launch a", tool=["prlimit", "--fsize=1000000", GPUFLIGHT])
    assert result.status == ERROR and "ulimit -f" in result.stderr


def closed_program(kind, compile_c, command, folder):
    """A program that exits with 0, which the loader will not preload into."""
    path = folder / "closed"
    if kind == "static":
        compile_c(
            path.name,
            'int main(void) { return "libcuda.so.1"[12]; }\nconst char *n = "libcuda.so.1";',
            "-static",
        )
    elif kind == "setuid":
        if os.geteuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("needs root and a file system that honours setuid")
        shutil.copy("/bin/true", path)
        os.chown(path, 65534, -1)
        path.chmod(0o4755)
    else:
        if os.uname().machine != "x86_64":
            pytest.skip("needs x86")
        (folder / "exit.s").write_text(
            ".globl _start\n_start: mov $1,%eax; mov $0,%ebx; int $0x80\n"
        )
        command("sh -c 'as --32 -o exit.o exit.s && ld -m elf_i386 -o closed exit.o'")
    return path


@pytest.mark.parametrize("kind", ["static", "setuid", "32-bit"])
@pytest.mark.parametrize("role", ["target", "interpreter", "child"])
def test_a_program_that_the_shim_cannot_enter_is_named(
    run, command, compile_c, tmp_path_factory, tmp_path, kind, role
):
    path = closed_program(kind, compile_c, command, tmp_path)
    try:
        assert command([path]).status == 0
    except OSError:
        pytest.skip("this kernel runs no 32-bit program")
    if role == "interpreter":
        (tmp_path / "script").write_text(f"#!{path}\n")
        (path := tmp_path / "script").chmod(0o755)
    if role == "child":
        result = run(f"launch a start posix_spawn {path} x y")
    else:
        result = run(flags="--min-kernels 0", program=path)
    assert result.status == INCONCLUSIVE
    messages = " ".join(reason["message"] for reason in result.json["reasons"])
    assert kind in messages.replace(str(tmp_path), "")


STATIC_LAUNCHER = (
    "#include <unistd.h>\nint main(int n, char **v) { return n > 1 && execv(v[1], v + 1); }"
)


def test_a_static_launcher_is_seen_through(run, compile_c):
    launcher = compile_c("launcher", STATIC_LAUNCHER, "-static")
    for result in (
        run([PROGRAM, "launch", "a"], program=launcher),
        run(["system", f"{launcher} {PROGRAM} launch a"]),
    ):
        assert (result.status, result.total) == (PASS, counts(1))
    assert run(flags="--min-kernels 0", program=launcher).status == INCONCLUSIVE


def test_a_script_without_a_first_line_runs_in_the_shell(run, tmp_path):
    (tmp_path / "script").write_text(f"{PROGRAM} launch a\n")
    (tmp_path / "script").chmod(0o755)
    assert run(program="./script").total == counts(1)


def test_gpuflight_works_from_a_path_with_a_space_and_a_colon(run, tmp_path):
    home = tmp_path / "a b:c"
    (home / "preload").mkdir(parents=True)
    shutil.copy(SHIM, home / "preload")
    script = "push r launch a pop close-fds clearenv exec [ push r launch b pop ]"
    result = run(script, tool=[shutil.copy(GPUFLIGHT, home)])
    assert (result.status, result.counts("r")) == (PASS, counts(2))
    assert result.stderr.lstrip().startswith("PASS")


def test_a_run_inside_a_run_never_hides_work(run):
    inner = f"{GPUFLIGHT} run --max-launches 2 --min-kernels 2 {PROGRAM} launch b launch b"
    result = run(["launch", "a", "system", inner])
    assert (result.status, result.codes) == (INCONCLUSIVE, {"unobserved-process"})
    assert "under another gpuflight" in result.stderr


def test_runs_at_the_same_time_keep_apart(start):
    runs = [start(f"touch up{n} await up1 await up2 await up3 launch a 1 1 {n}") for n in (1, 2, 3)]
    assert [each.wait().total for each in runs] == [counts(1), counts(2), counts(3)]


@pytest.mark.parametrize(
    "mount",
    [
        "mount -t tmpfs -o size=64m none /dev/shm",
        "mount -t tmpfs -o size=4k none /dev/shm && head -c 4096 /dev/zero >/dev/shm/full",
        "mount -t tmpfs -o ro none /dev/shm",
    ],
    ids=["small", "full", "read-only"],
)
def test_the_state_of_dev_shm_does_not_matter(run, command, mount):
    private = [need("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    if command([*private, mount]).status != 0:
        pytest.skip("needs a mount namespace of its own")
    tool = [*private, f'{mount} && exec "$@"', "sh", GPUFLIGHT]
    result = run("fork 8 [ launch a 999 1 50000 ]", tool=tool, log=False)
    assert (result.status, result.total) == (PASS, counts(400000))


@pytest.mark.parametrize("spaces", ["--pid --fork --mount-proc", "--pid --fork", "--ipc"])
def test_a_child_in_other_namespaces_is_counted(run, command, spaces):
    unshare = f"{need('unshare')} --map-root-user {spaces}"
    if command(f"{unshare} true").status != 0:
        pytest.skip("needs namespaces of its own")
    result = run(["launch", "a", "system", f"{unshare} {PROGRAM} launch b"])
    assert (result.status, result.total) == (PASS, counts(2))


def test_the_program_inherits_its_folder_mask_and_limits(unchanged):
    assert "open files" in unchanged(["-c", "pwd; umask; ulimit -a; nice"], program="bash").stdout


def test_only_the_documented_variables_are_added(run, bare):
    alone = bare("-0", program="env", env={"STANDIN_LOG": None}).stdout.split("\0")
    watched = run("-0", program="env", log=False).stdout.split("\0")
    changed = {variable.partition("=")[0] for variable in set(alone) ^ set(watched)}
    assert changed == {"LD_PRELOAD", "GPUFLIGHT_SESSION", "NVTX_INJECTION64_PATH", "ASAN_OPTIONS"}


def test_the_environment_does_not_grow_with_each_exec(run):
    show = "system 'printenv LD_PRELOAD ASAN_OPTIONS'"
    lines = run(f"{show} exec [ exec [ exec [ {show} ] ] ]").stdout.splitlines()
    assert len(lines) == 4 and lines[:2] == lines[2:]
