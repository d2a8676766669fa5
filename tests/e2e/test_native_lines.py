"""Source lines in C, C++ and CUDA C."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import STANDIN, counts, need

PRELUDE = """#include "runtime/runtime.h"
#define LAUNCH(k) cudaLaunchKernel(k, (dim3){1, 1, 1}, (dim3){32, 1, 1}, 0, 0, 0)
static const void *k;
static volatile int n = 20;
"""
TWO_LINES = """static inline void inlined(void) { LAUNCH(k); n += 0; }
int main(void) {
    k = standin_kernel("k");
    for (int i = 0; i < n; i++) {
        LAUNCH(k);
        inlined();
        cudaDeviceSynchronize();
    }
    return 0;
}"""
TWO_LINES_EXPECTED = {("k", 9): 20, ("k", 5): 20, ("context sync", 11): 20}


def sites(result):
    return [(work, work["site"]) for work in result.regions["(program)"]["work"]]


def lines(result):
    found = Counter()
    for work, site in sites(result):
        found[work["name"], site.get("line")] += work["count"]
    return found


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-g", "-g -O2", "-g -O2 -no-pie -gdwarf-4"])
def test_two_lines_of_one_kernel_are_told_apart(run, compile_c, compiler, flags):
    result = run(program=compile_c("two", PRELUDE + TWO_LINES, flags, compiler))
    assert lines(result) == TWO_LINES_EXPECTED
    assert re.search(r"two.c:9 +LAUNCH\(k\);", result.stderr)


def test_without_debug_information_the_function_and_offset(run, compile_c):
    found = [site for _, site in sites(run(program=compile_c("two", PRELUDE + TWO_LINES)))]
    assert sorted(site["function"] for site in found) == ["inlined", "main", "main"]
    assert len({(site["function"], site["offset"]) for site in found}) == 3


@pytest.mark.parametrize("flags", ["-O2", "-g"])
def test_a_failure_without_lines_says_how_to_get_them(run, compile_c, flags):
    program = compile_c("two", PRELUDE + TWO_LINES, flags)
    result = run(flags="--max-kernels 1", program=program)
    assert ("Build with -g" in result.stderr) == (flags != "-g")


@pytest.mark.parametrize("flags, file", [("", "vendored.h"), ("--library vendored.h", "user.c")])
def test_a_header_can_be_named_a_librarys(run, compile_c, tmp_path, flags, file):
    (tmp_path / "vendored.h").write_text("static void helper(void) { LAUNCH(k); }\n")
    source = '#include "vendored.h"\nint main(void) { k = standin_kernel("k"); helper(); }'
    result = run(flags=flags, program=compile_c("user", PRELUDE + source, "-g"))
    assert [Path(site["file"]).name for _, site in sites(result)] == [file]


def test_a_stripped_program_gives_its_module(run, compile_c):
    result = run(program=compile_c("two", PRELUDE + TWO_LINES, "-s"))
    assert {(Path(s["module"]).name, s.get("function")) for _, s in sites(result)} == {
        ("two", None)
    }


def test_debug_information_in_a_file_of_its_own(run, compile_c, command):
    program = compile_c("two", PRELUDE + TWO_LINES, "-g")
    command([need("objcopy"), "--only-keep-debug", "two", "two.debug"])
    command(["objcopy", "--strip-all", "--add-gnu-debuglink=two.debug", "two"])
    assert lines(run(program=program)) == TWO_LINES_EXPECTED


def test_stacks_that_never_repeat_are_sampled_and_counts_are_not(run, compile_c):
    source = """static void descend(int depth) {
        if (!depth) { LAUNCH(k); return; }
        descend(depth - 1);
        descend(depth - 1);
    }
    int main(void) { k = standin_kernel("k"); descend(14); return 0; }"""
    result = run(program=compile_c("tree", PRELUDE + source, "-g"), log=False)
    assert result.total == counts(1 << 14)
    assert set(lines(result)) == {("k", 6), ("k", None)}
    assert "sampled" in result.stderr


def test_a_coroutines_stack_can_be_freed(run, compile_c):
    source = """#include <sys/mman.h>
    #include <ucontext.h>
    static void body(void) { LAUNCH(k); n += 0; }
    int main(void) {
        k = standin_kernel("k");
        for (int i = 0; i < n; i++) {
            ucontext_t back, fiber;
            getcontext(&fiber);
            fiber.uc_stack.ss_size = 1 << 17;
            fiber.uc_stack.ss_sp = mmap(0, 1 << 17, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            fiber.uc_link = &back;
            makecontext(&fiber, body, 0);
            swapcontext(&back, &fiber);
            munmap(fiber.uc_stack.ss_sp, 1 << 17);
            LAUNCH(k);
        }
        return 0;
    }"""
    result = run(program=compile_c("fibers", PRELUDE + source, "-g"))
    assert lines(result) == {("k", 7): 20, ("k", 19): 20}


CUDA = """__global__ void plain(int) {}
template <class T> __global__ void generic(T) {}
namespace { __global__ void hidden(int) {} }
namespace device { __global__ void step(int) {} }
namespace host { [[gnu::noinline]] int step(int i) { device::step<<<1, 32>>>(i); return i; } }
int main(int argc, char **) {
    for (int i = 0; i < 20 * argc; i++) {
        plain<<<1, 32>>>(i);
        plain<<<1, 32>>>(i + 1);
        generic<<<1, 32>>>(1.0f);
        [&] { hidden<<<1, 32>>>(i); }();
        host::step(i);
    }
}"""


@pytest.mark.parametrize("flags", ["-g", "-g -O3", "-O0", "-O3"])
def test_the_caller_of_a_triple_chevron(run, command, tmp_path, flags):
    if not shutil.which("nvcc") or "release 13" not in command("nvcc --version").stdout:
        pytest.skip("needs nvcc 13")
    (tmp_path / "loop.cu").write_text(CUDA)
    libraries = [
        STANDIN / f"lib{name}.a" for name in ("nvcc-glue", "cudart_static", "standin-client")
    ]
    built = command(["nvcc", *flags.split(), "--cudart=none", "loop.cu", *libraries, "-o", "loop"])
    assert built.status == 0, built.stderr
    result = run(program=tmp_path / "loop")
    assert result.total == counts(100)
    if "-g" in flags:
        assert sorted(site["line"] for _, site in sites(result)) == [5, 8, 9, 10, 11]
    else:
        callers = sorted(
            site["function"].split("(")[0].split("::{")[0] for _, site in sites(result)
        )
        assert callers == ["host::step", "main", "main", "main", "main"]
