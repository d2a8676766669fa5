"""The Python package, from the checkout, over the stand-in."""

import json
import sys
import textwrap

import pytest
from harness import BUILD, ERROR, GPUFLIGHT, PASS, ROOT, STANDIN, counts

ENV = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin", "GPUFLIGHT_BUILD": BUILD}


def script(text):
    return ["-c", "import gpuflight, standin\n" + textwrap.dedent(text)]


@pytest.fixture
def observed(run):
    return lambda text: run(script(text), program=sys.executable, env=ENV)


@pytest.fixture
def bare(command):
    return lambda text: command([sys.executable, *script(text)], env=ENV)


EVERY_FORM = """
    import asyncio

    @gpuflight.region("function")
    def function(depth):
        "Its own words."
        standin.launch()
        return function(depth - 1) if depth else "result"

    @gpuflight.region("generator")
    def generator():
        standin.launch()
        standin.launch((yield 1))

    @gpuflight.region("coroutine")
    async def coroutine():
        await asyncio.sleep(0)
        standin.launch()
        return 7

    try:
        with gpuflight.region("blöck"):
            standin.launch()
            raise KeyError
    except KeyError:
        standin.launch()
    assert (function(1), function.__doc__) == ("result", "Its own words.")
    steps = generator()
    assert next(steps) == 1
    try:
        steps.send("sent")
    except StopIteration:
        pass
    assert asyncio.run(coroutine()) == 7
    print(gpuflight.is_active())
"""


def test_regions_hold_the_work_of_blocks_and_of_decorated_functions(observed):
    result = observed(EVERY_FORM)
    assert (result.status, result.stdout) == (PASS, "True\n")
    seen = {name: (one["visits"], one["max"]["kernels"]) for name, one in result.regions.items()}
    del seen["(program)"]
    assert seen == {"blöck": (1, 1), "function": (2, 2), "generator": (1, 2), "coroutine": (1, 1)}


def test_regions_do_nothing_without_the_tool(bare):
    result = bare(EVERY_FORM)
    assert (result.status, result.stdout, result.stderr) == (0, "False\n", "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("@gpuflight.region\ndef step(): pass", "needs a name"),
        ("gpuflight.region('a\\0b')", "NUL"),
        ("@gpuflight.region('a')\nasync def steps(): yield", "async generator"),
        ("with gpuflight.count(): print('reached')", "NotRunningError: this process is not"),
        ("gpuflight.count().kernels", "use `with gpuflight.count()"),
    ],
)
def test_misuse_raises_a_clear_error(bare, text, words):
    result = bare(text)
    assert (result.status, result.stdout) == (1, "")
    assert words in result.stderr.splitlines()[-1]


def test_counts_can_be_read_during_and_after_the_block(observed):
    result = observed("""
        import json, os, threading
        standin.launch()
        with gpuflight.count() as outer:
            standin.launch()
            during = outer.launches
            with gpuflight.count() as inner:
                worker = threading.Thread(target=lambda: [standin.launch() for _ in range(40)])
                worker.start()
                worker.join()
            standin.copy("d2h", blocking=True)
            standin.copy()
            for _ in range(3):
                standin.memset()
            if os.fork() == 0:
                standin.launch()
                os._exit(0)
            os.wait()
        standin.launch()
        with gpuflight.count() as idle:
            pass
        each = [outer.launches, outer.kernels, outer.copies, outer.memsets, outer.syncs]
        print(json.dumps([during, inner.as_dict(), each, outer.lower_bound, repr(idle)]))
    """)
    idle = "Count(launches=0, kernels=0, copies=0, memsets=0, syncs=0)"
    assert json.loads(result.stdout) == [1, counts(40), [41, 41, 2, 3, 1], False, idle]


def test_work_that_was_not_observed_gives_no_numbers(observed):
    result = observed("""
        try:
            with gpuflight.count() as c:
                standin._driver.cuLaunchKernel = standin._driver.cuLaunchKernelFuture
                standin.launch()
        except gpuflight.NotObservedError as error:
            print(error)
        c.kernels
    """)
    assert "cuLaunchKernelFuture" in result.stdout
    assert "NotObservedError" in result.stderr


def test_an_exception_in_the_block_is_kept_and_so_are_the_counts(observed):
    result = observed("""
        try:
            with gpuflight.count() as c:
                standin.launch()
                raise KeyError
        except KeyError:
            print(c.kernels)
    """)
    assert result.stdout == "1\n"


@pytest.mark.parametrize("name", ["launches", "stalls"])
def test_a_count_cannot_be_assigned(observed, name):
    result = observed(f"""
        with gpuflight.count() as c:
            standin.launch()
        try:
            c.{name} = 7
        except AttributeError as error:
            print(error)
        print(c.launches, c.stalls)
    """)
    assert result.stdout == f"the count '{name}' is read-only\n1 0\n"


def test_a_count_raises_once_the_cli_is_gone(command):
    text = """
        import os, time
        try:
            with gpuflight.count() as c:
                cli = os.getppid()
                os.kill(cli, 9)
                while os.getppid() == cli:
                    time.sleep(0.01)
        except gpuflight.NotRunningError as error:
            print(error)
    """
    # cat ends when the orphaned program does.
    argv = ["sh", "-c", '"$@" | cat', "sh", GPUFLIGHT, "run", sys.executable, *script(text)]
    assert "is gone" in command(argv, env=ENV).stdout


def test_the_module_is_the_command(command, cli):
    module = [sys.executable, "-m", "gpuflight"]
    assert command([*module, "--version"], env=ENV).stdout == cli("--version").stdout != ""
    lost = command([*module, "--version"], env=ENV | {"GPUFLIGHT_BUILD": "/no", "PATH": "/no"})
    assert (lost.status, lost.stderr.count("\n")) == (ERROR, 1)
    on_path = ENV | {"GPUFLIGHT_BUILD": "/no", "PATH": BUILD}
    assert command([*module, "--version"], env=on_path).status == 0


def test_every_count_of_the_cli_is_an_attribute(observed):
    result = observed(f"""
        import ctypes, json
        text = b"allocate device 64 3 free device load 2 pageable copy h2d 1024 copy d2h 16"
        words = text.split()
        script = (ctypes.c_char_p * len(words))(*words)
        plugin = ctypes.CDLL("{STANDIN}/plugin.so")
        with gpuflight.count() as c:
            plugin.script_main(script, ctypes.byref(script, ctypes.sizeof(script)))
        every = c.as_dict(all=True)
        assert all(getattr(c, name) == every[name] and name in dir(c) for name in every)
        assert not hasattr(c, "stals")
        print(json.dumps([c.as_dict(), every]))
    """)
    new = dict(stalls=3, allocations=3, builds=2, bytes_to_device=1024, bytes_to_host=16)
    assert json.loads(result.stdout) == [counts(copies=2), counts(copies=2) | new]


def test_the_package_knows_the_counts_of_the_cli_in_their_order(observed):
    result = observed("from gpuflight._limits import COUNTS; print(*COUNTS)")
    assert result.stdout.split() == list(result.json["total"])
