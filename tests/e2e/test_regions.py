"""The Contract's regions: every kind of marker, and what a visit takes in."""

import pytest
from harness import COMPILER, FAIL, INCONCLUSIVE, PASS, STANDIN, counts

FORMS = ["ascii", "wide", "ex-ascii", "ex-wide", "registered", "registered-wide"]
PAIRS = [("push", "pop"), ("range-start", "range-end")]


def launches(result):
    """Visits and launches of each marked region."""
    marked = (region for region in result.json["regions"] if region["name"] != "(program)")
    return {r["name"]: (r["visits"], r["total"]["launches"]) for r in marked}


@pytest.mark.parametrize("domain", ["", "domain -"])
@pytest.mark.parametrize("begin, end", PAIRS)
def test_nvtx_in_every_string_form(run, begin, end, domain):
    ranges = (f"nvtx-form {form} {begin} {form}-é✓𝄞 launch k {end} launch k" for form in FORMS)
    result = run(f"{domain} mark instant {' '.join(ranges)}")
    assert launches(result) == {f"{form}-é✓𝄞": (1, 1) for form in FORMS}


def test_a_range_without_a_message_still_pairs(run):
    result = run("push outer nvtx-form none push - launch k pop launch k pop launch k")
    assert launches(result)["outer"] == (1, 2)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("begin, end", PAIRS)
def test_a_named_domain_counts_only_when_it_is_named(run, begin, end, form):
    script = f"nvtx-form {form} domain lib {begin} work launch k {end} launch k"
    assert launches(run(script)) == {}
    assert launches(run(script, "--region '*'")) == {}
    assert launches(run(script, "--region 'lib:*'")) == {"lib:work": (1, 1)}


def test_domains_keep_their_own_stacks(run):
    script = """domain - push plain domain a push x domain b push y launch k
        domain a pop launch k domain - pop launch k domain b pop launch k"""
    result = run(script, "--region a:x --region plain")
    assert launches(result) == {"a:x": (1, 1), "plain": (1, 2)}


@pytest.mark.parametrize(
    "begin, end",
    [("profiler start", "profiler stop"), ("call cuProfilerStart", "call cuProfilerStop")],
)
@pytest.mark.parametrize("build", ["program", "program-cudart13"])
def test_the_profiler_calls_mark_a_region(run, build, begin, end):
    result = run(
        f"{end} launch k repeat 2 [ {begin} launch k {end} launch k ]", program=STANDIN / build
    )
    assert launches(result) == {"profiler": (2, 2)}


CASES = {
    "nested": ("begin a launch k begin b launch k end launch k end", {"a": (1, 3), "b": (1, 1)}),
    "repeated": ("repeat 3 [ begin a launch k end launch k ]", {"a": (3, 3)}),
    "one name from two kinds": ("begin a launch k end push a launch k pop", {"a": (2, 2)}),
    "end does not close a push": ("push a launch k end launch k pop launch k", {"a": (1, 2)}),
    "pop does not close a begin": ("begin a launch k pop launch k end launch k", {"a": (1, 2)}),
    "kinds cross": (
        "begin a launch k push b launch k end launch k launch k pop",
        {"a": (1, 2), "b": (1, 3)},
    ),
    "ranges cross": (
        "range-start a 0 launch k range-start b 1 launch k range-end 0 launch k 1 1 2 range-end 1",
        {"a": (1, 2), "b": (1, 3)},
    ),
    "a range ends on another thread": (
        "range-start a launch k threads [ launch k range-end ] launch k",
        {"a": (1, 2)},
    ),
    "a range ends twice": ("range-start a launch k range-end range-end launch k", {"a": (1, 1)}),
    "another thread cannot end it": ("begin a threads [ end pop ] launch k end", {"a": (1, 1)}),
    "another thread cannot pop it": ("push a threads [ pop ] launch k pop", {"a": (1, 1)}),
    "stray ends": ("end pop begin a launch k end end launch k", {"a": (1, 1)}),
    "every thread and stream": (
        "begin a launch k threads 4 [ launch k stream [ launch k ] ] end",
        {"a": (1, 9)},
    ),
    "return closes": ("begin a push b range-start c launch k", dict.fromkeys("abc", (1, 1))),
    "exit closes": ("begin a launch k exit", {"a": (1, 1)}),
    "_exit closes": ("begin a launch k _exit", {"a": (1, 1)}),
    "work in an exit handler": ("atexit [ launch k end ] begin a launch k", {"a": (1, 2)}),
    "merged across processes": ("fork 3 [ begin a launch k end ]", {"a": (3, 3)}),
    "not the work of a child": ("begin a launch k fork [ launch k end ] end", {"a": (1, 1)}),
    "before the driver is open": ("begin a end begin a launch k end", {"a": (2, 1)}),
}


@pytest.mark.parametrize("script, expected", CASES.values(), ids=CASES)
def test_what_a_visit_takes_in(run, script, expected):
    result = run(script)
    assert (result.status, launches(result)) == (PASS, expected)
    assert result.total == result.truth.counts


def test_total_and_max_of_a_region(run):
    result = run("begin a launch k 1 1 3 sync stream end begin a launch k copy d2d 8 2 end memset")
    assert result.counts("a") == counts(4, copies=2, syncs=1)
    assert result.counts("a", "max") == counts(3, copies=2, syncs=1)
    assert result.total == counts(4, copies=2, memsets=1, syncs=1)


def test_a_region_inside_itself_is_two_visits(run):
    result = run("begin a launch k begin a launch k end launch k end")
    assert (result.regions["a"]["visits"], result.counts("a", "max")) == (2, counts(3))


def test_program_has_a_visit_for_each_process_that_works(run):
    result = run("fork 2 [ launch k 1 1 2 ] fork [ init ] fork [ begin a end ] launch k")
    assert result.regions["(program)"]["visits"] == 3
    assert (result.counts(), result.counts("(program)", "max")) == (counts(5), counts(2))


OVERLAP = """background [ await opened begin a launch k 1 1 2 end touch done ]
    begin a touch opened await done launch k end"""


def test_overlapping_threads_share_their_work_and_the_report_says_so(run):
    result = run(OVERLAP, "--max-launches 2")
    assert (result.status, result.counts("a", "max")) == (FAIL, counts(3))
    assert "--scope thread" in result.stderr
    assert "--scope thread" not in run("begin a threads [ launch k ] end").stderr


def test_scope_thread_narrows_a_visit_to_its_thread(run):
    result = run(OVERLAP, "--max-launches 2 --scope thread")
    assert (result.status, launches(result)) == (PASS, {"a": (2, 3)})
    assert result.counts("a", "max") == counts(2)


def test_a_new_thread_does_not_inherit_a_dead_threads_visit(run):
    result = run("threads [ begin a launch k ] threads [ launch k 1 1 5 end ]", "--scope thread")
    assert launches(result) == {"a": (1, 1)}


def test_work_on_another_thread_does_not_pass_a_thread_scoped_region(run):
    result = run("begin a threads [ launch k ] end", "--scope thread --region a")
    assert result.status == INCONCLUSIVE


MARKED = """#include <gpuflight.h>
    #include <stdio.h>
    #include <string.h>
    #ifdef __cplusplus
    extern "C" {
    #endif
    #include "runtime/runtime.h"
    #ifdef __cplusplus
    }
    #endif
    int main(void) {
        char name[] = "solve";
        dim3 one = {1, 1, 1};
        gpuflight_begin(name);
        memset(name, 'x', 5);
        cudaLaunchKernel(standin_kernel("k"), one, one, 0, 0, 0);
        gpuflight_end();
        return cudaLaunchKernel(standin_kernel("k"), one, one, 0, 0, 0);
    }"""


@pytest.mark.parametrize("lookup", ["", "-DGPUFLIGHT_NO_DLSYM"])
@pytest.mark.parametrize("flags", ["-O0 -fPIE -pie", "-O2 -fno-pie -no-pie"])
@pytest.mark.parametrize("compiler", [COMPILER, "c++"], ids=["c", "c++"])
def test_the_header_in_c_and_cxx_pie_or_not(run, command, compile_c, compiler, flags, lookup):
    program = compile_c("marked", MARKED, f"{flags} {lookup} -Wall -Wextra -Werror", compiler)
    assert launches(run(program=program)) == {"solve": (1, 1)}
    alone = command([program])
    assert (alone.status, alone.stderr) == (0, "")


def test_a_null_or_empty_name_does_no_harm(run, compile_c):
    source = MARKED.replace(
        "gpuflight_end();", 'gpuflight_begin(0); gpuflight_begin("");' + "gpuflight_end();" * 3
    )
    assert launches(run(program=compile_c("marked", source)))["solve"] == (1, 1)


def test_markers_in_two_libraries_share_one_stack(run):
    inner = f"plugin local {STANDIN}/plugin.so [ push b launch k pop pop ]"
    assert launches(run(f"push a launch k {inner} launch k")) == {"a": (1, 2), "b": (1, 1)}


# As PyTorch's emit_nvtx() names them.
OPERATORS = """repeat 64 [ push 'aten::mul, seq = %i, op_id = %i' launch mul pop
    push 'aten::add, op_id = %i, sizes = [[4]]'
    push 'aten::empty, op_id = 1%i' pop launch add pop ]"""


@pytest.mark.parametrize("flags", ["", "--region '*'"])
def test_ranges_round_each_operator_do_not_hide_a_loop(run, flags):
    result = run(f"push solve {OPERATORS} launch last pop launch outside", flags)
    assert (result.status, result.codes) == (FAIL, {"loop"})
    assert launches(result) == {"solve": (1, 129)}


def test_an_unmarked_program_with_operator_ranges_is_judged_whole(run):
    result = run(OPERATORS)
    assert (result.status, result.codes, launches(result)) == (FAIL, {"loop"}, {})


def test_operator_ranges_are_regions_when_selected(run):
    result = run(OPERATORS, "--region 'aten::add*'")
    assert result.status == PASS
    assert launches(result) == {f"aten::add, op_id = {i}, sizes = [[4]]": (1, 1) for i in range(64)}
