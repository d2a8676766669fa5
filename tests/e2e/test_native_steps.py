"""--steps and --function in C."""

import pytest
from harness import INCONCLUSIVE, PASS

PRELUDE = """#include "runtime/runtime.h"
#define LAUNCH(k) cudaLaunchKernel(k, (dim3){1, 1, 1}, (dim3){32, 1, 1}, 0, 0, 0)
static const void *a, *b;
static volatile int n = 12, left = 12;
static __attribute__((noinline)) int error(void) {
    LAUNCH(b);
    cudaDeviceSynchronize();
    return left--;
}
static __attribute__((noinline)) void advance(void) {
    LAUNCH(a);
    LAUNCH(b);
    n += 0;
}
int main(void) {
    void *memory[3];
    a = standin_kernel("a");
    b = standin_kernel("b");
    for (int i = 0; i < n / 4; i++)
        cudaMalloc(&memory[i], 64);
    LAUNCH(a);
%s
    LAUNCH(b);
    cudaDeviceSynchronize();
    for (int i = 0; i < n / 4; i++)
        cudaFree(memory[i]);
    return 0;
}
"""
SOLVERS = {
    "two launches": ("for (int t = 0; t < n; t++) {\nLAUNCH(a);\nLAUNCH(b);\n}", 2, 0),
    "one line": ("for (int t = 0; t < n; t++) LAUNCH(a);", 1, 0),
    "a function": ("for (int t = 0; t < n; t++)\nadvance();", 2, 0),
    "logging": ("for (int t = 0; t < n; t++) {\nadvance();\nif (t % 5 == 4) error();\n}", 3, 1),
    "a condition that launches": ("while (error() > 0) {\nadvance();\n}", 3, 1),
}


@pytest.mark.parametrize("flags", ["-g", "-O0", "-O1"])
@pytest.mark.parametrize("name", SOLVERS)
def test_time_steps_hold_no_set_up_or_tear_down(run, compile_c, name, flags):
    loop, launches, syncs = SOLVERS[name]
    result = run(flags="--steps", program=compile_c("solver", PRELUDE % loop, flags))
    assert result.status == PASS
    region = result.regions["(step)"]
    assert (region["visits"], region["skipped"]) == (11, 1)
    most = region["max"]
    if name == "logging" and flags != "-g":
        launches, syncs = 2, 0  # The calls of advance() are the steps.
    assert (most["launches"], most["syncs"], most["stalls"]) == (launches, syncs, 0)


def test_a_loop_with_no_source_is_named_by_its_function(run, compile_c):
    program = compile_c("solver", PRELUDE % SOLVERS["two launches"][0], "-O0")
    assert "A step (a loop in main)" in run(flags="--steps", program=program).stderr
    missed = run(flags="--step-loop solver.c:1", program=program)
    assert missed.json["reasons"][0]["message"].endswith("the loop's own line")


def test_a_short_inner_loop_is_part_of_the_time_step(run, compile_c):
    loop = "for (int t = 0; t < n; t++) {\nadvance();\nfor (int i = 0; i < 15; i++)\nLAUNCH(a);\n}"
    result = run(flags="--steps", program=compile_c("solver", PRELUDE % loop, "-g"))
    assert result.json["steps"]["count"] == 12
    assert result.regions["(step)"]["max"]["launches"] == 17


# What an optimiser makes of branches, spelt out with #line so that it holds for any compiler.
MERGED_ENDS = """LAUNCH(a);
if (t % 3 == 1) {
#line 30
LAUNCH(b);
#line 28
}
LAUNCH(a);
LAUNCH(b);"""
COPIED_START = """if (t % 3 != 2) {
LAUNCH(a);
LAUNCH(b);
} else {
#line 25
LAUNCH(b);
#line 30
}
LAUNCH(a);"""


@pytest.mark.parametrize(
    "body, launches", [(MERGED_ENDS, 4), (COPIED_START, 3)], ids=["merged ends", "copied start"]
)
def test_calls_that_share_a_line_do_not_move_the_steps(run, compile_c, body, launches):
    loop = f"for (int t = 0; t < n; t++) {{\n{body}\n}}"
    result = run(flags="--steps", program=compile_c("solver", PRELUDE % loop, "-g -O0"))
    assert result.json["steps"]["count"] == 12
    assert result.regions["(step)"]["max"]["launches"] == launches


@pytest.mark.parametrize("flags", ["-g", "-O0"])
def test_a_budget_finds_the_loop_again(run, compile_c, flags):
    loop = SOLVERS["two launches"][0]
    recorded = run(
        flags="--steps --budget b.json --update", program=compile_c("solver", PRELUDE % loop, flags)
    )
    assert recorded.status == PASS
    worse = compile_c("solver", "\n" + PRELUDE % loop.replace("}", "LAUNCH(b);\n}"), flags)
    assert "max-launches" in run(flags="--budget b.json", program=worse).codes


@pytest.mark.parametrize("flags", ["-g", "-O0"])
def test_each_call_of_a_static_function_is_a_visit(run, compile_c, flags):
    program = compile_c("solver", PRELUDE % SOLVERS["a condition that launches"][0], flags)
    result = run(flags="--function advance --function 'err*'", program=program)
    found = {name: (r["visits"], r["max"]["launches"]) for name, r in result.regions.items()}
    assert (found["advance"], found["error"]) == ((12, 2), (13, 1))

    missed = run(flags="--function advnce --loop-threshold off", program=program)
    assert (missed.status, missed.codes) == (INCONCLUSIVE, {"no-match"})
    assert "nearest: 'advance'" in missed.json["reasons"][0]["message"]


def test_a_last_call_that_became_a_jump_is_in_the_function(run, compile_c):
    wait = (
        "static __attribute__((noinline)) void wait(void) { LAUNCH(a); cudaDeviceSynchronize(); }"
    )
    source = (PRELUDE % "for (int t = 0; t < n; t++)\nwait();").replace(
        "int main", f"{wait}\nint main"
    )
    region = run(flags="--function wait", program=compile_c("s", source, "-g -O2")).regions["wait"]
    assert (region["visits"], region["min"]["syncs"], region["max"]["syncs"]) == (12, 1, 1)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_budget_does_not_fail_its_program_stripped(run, compile_c, name):
    source = PRELUDE % SOLVERS[name][0].replace("t < n", "t < 5 * n")
    run(flags="--steps --budget b.json --update", program=compile_c("solver", source, "-g"))
    for flags in "-O1", "-O1 -s":
        result = run(flags="--budget b.json", program=compile_c("solver", source, flags))
        assert result.status == PASS or (result.status == INCONCLUSIVE and "-g" in result.stderr)
