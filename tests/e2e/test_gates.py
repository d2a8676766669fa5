"""No large growth passes a budget, wherever it is, and an unchanged program always does."""

import json

import pytest
from harness import FAIL, INCONCLUSIVE, PASS
from user_code import is_marked, run_script

CHECK = "--budget b.json"
UPDATE = f"{CHECK} --update"
INSTALLED = {
    "torch/autograd/__init__.py": "def backward(): launch('fill', 500)",
    "torch/optim/__init__.py": "def step(): launch('adam', 500)",
    "torch/nn/conv.py": """
        import standin
        tried = set()
        def find(trials):
            for i in range(trials):
                launch(f"algorithm{i % 9}", 500)
                standin._driver.cuCtxSynchronize()
        def conv(shape, trials):
            if shape not in tried:
                tried.add(shape)
                find(trials)
            launch("conv", 500)
        def fastest(n, kernels):
            trials = [standin._driver.cuCtxSynchronize] * 20 * (n == 0)
            native(trials + [native_launch(name, 500) for name in kernels.split()])
        def native(calls):
            for call in calls:
                call()
    """,
    "triton/testing.py": """
        def do_bench(trials):
            load()
            for _ in range(trials):
                launch("candidate", 500)
    """,
}
TRAINING = """
    from torch.autograd import backward
    from torch.optim import step
    from torch.nn.conv import conv, fastest
    from triton.testing import do_bench
    def many(count, name="extra"):
        for i in range(count):
            launch(name, 500)  # here
    def train(n):
        launch("forward", 500)
        backward()
        step()
        {inside}
    many(40, "init")
    {before}
    for epoch in range(3):
        for batch in range({batches}):{comment}
            n = epoch * {batches} + batch
            {turn}
        {between}
    {after}
"""
CUTS = {
    "steps": ("--steps", "train(n)"),
    "function": ("--function train", "train(n)"),
    "step kernel": ("--step-kernel forward", "train(n)"),
    "markers": ("", "with region('step'): train(n)"),
}


@pytest.fixture
def script(run, tmp_path):
    return lambda source, flags=CHECK: run_script(run, tmp_path, source, flags, INSTALLED)


@pytest.fixture
def train(script):
    def train(flags=CHECK, **parts):
        plain = dict.fromkeys(["inside", "before", "between", "after", "comment"], "")
        return script(TRAINING.format(**plain | {"batches": 10, "turn": "train(n)"} | parts), flags)

    return train


@pytest.fixture(params=CUTS)
def cut(request, train):
    """As `train`, with the program cut into visits in each of the ways."""
    flag, turn = CUTS[request.param]

    def cut(flags=CHECK, **parts):
        return train(f"{flags} {flag}" if flags == UPDATE else flags, turn=turn, **parts)

    return cut


@pytest.fixture
def budget(tmp_path):
    return lambda: json.loads((tmp_path / "b.json").read_text())


def warnings(result):
    return {warning["code"]: warning for warning in result.json["warnings"]}


def step_loop(result):
    return result.json["steps"]["site"]["source"], result.json["steps"]["count"]


def test_growth_fails_at_its_line_wherever_it_is(cut):
    assert cut(UPDATE).status == PASS
    assert cut().status == PASS
    for part, work in {
        "before": "many(5000)",
        "inside": "n or many(5000)",
        "between": "copy('h2d', 15 << 30)  # here",
        "after": "many(5000)",
    }.items():
        result = cut(**{part: work})
        assert result.status == FAIL, part
        assert is_marked(result.json["reasons"][0]), part


def test_the_rest_may_double_or_grow_by_a_thousand(train, budget):
    train(f"--steps {UPDATE}")
    assert budget()["rest"]["total"]["launches"] == 43
    assert [train(after=f"many({n})").status for n in (1000, 1001)] == [PASS, FAIL]
    train(UPDATE, after="many(1957)")
    assert [train(after=f"many({n})").status for n in (3957, 3958)] == [PASS, FAIL]


def test_a_longer_run_passes_with_its_longer_rest(cut):
    cut(UPDATE, between="many(600)")
    longer = cut(batches=100, between="many(6000)")
    # With a step kernel, what follows an epoch is part of its last step.
    assert longer.status == (FAIL if "step_kernel" in longer.json else PASS)
    longer = cut(batches=100, between="many(600)")
    assert longer.status == PASS and "longer-run" in warnings(longer)


@pytest.mark.parametrize("flags", ["--steps", "--function train", "--step-kernel forward"])
def test_steps_that_fall_back_to_the_cpu_are_no_pass(train, flags):
    train(f"{flags} {UPDATE}", batches=100)
    result = train(batches=100, turn="n < 2 and train(n)")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"fewer-steps"})
    assert train(f"{CHECK} --stop-after 2", batches=100).status == PASS


def test_a_rare_large_step_must_not_become_the_rule(cut):
    cut(UPDATE, inside="n == 7 and many(500)")
    result = cut(inside="n and many(500)")
    assert result.status == FAIL and is_marked(result.json["reasons"][0])


def test_a_new_marker_does_not_hide_its_work(train):
    turn = CUTS["markers"][1]
    train(UPDATE, turn=turn)
    assert train(turn=turn, after="with region('new'): launch()").status == PASS
    result = train(turn=turn, after="with region('new'): many(5000)")
    assert "max-launches" in result.codes


def test_a_new_loop_round_a_function_is_no_longer_run(train):
    train(f"--function train {UPDATE}")
    for parts in (
        {"turn": "for _ in range(50): train(n)"},
        {"after": "for i in range(500): train(i)"},
    ):
        assert train(**parts).codes == {"other-steps"}


def test_many_more_steps_of_a_new_kind_are_no_pass(train):
    train(f"--steps {UPDATE}")
    result = train(batches=300, turn="train(n) if n < 30 else launch('forward', 500)")
    assert (result.status, result.codes) == (INCONCLUSIVE, {"other-steps"})


INNER_LOOPS = {
    "max": "max(range(600), key=lambda row: launch('row', 500) or 0)",
    "map": "list(map(lambda row: launch('row', 500), range(600)))",
}
OUTER_LOOPS = {
    "while": "n = 0\nwhile n < 20:\n    n += 1\n    a()\n    {}\n",
    "generator": """
def steps():
    for n in range(20):
        a()
        yield n
        {}
for n in steps(): pass
""",
    "await": """
import asyncio
async def idle():
    while True:
        await asyncio.sleep(0)
async def rows():
    for row in range(600):
        launch("row", 500)
        await asyncio.sleep(0)
async def main():
    other = asyncio.create_task(idle())
    for n in range(20):
        a()
        {}
asyncio.run(main())
""",
}


@pytest.mark.parametrize(
    ("outer", "inner"),
    [("while", INNER_LOOPS["max"]), ("while", INNER_LOOPS["map"])]
    + [("generator", INNER_LOOPS["map"]), ("await", "await rows()")],
)
def test_a_new_inner_loop_is_no_pass_however_steps_are_cut(script, outer, inner):
    source = "def a():\n" + "    launch('a', 500)\n" * 25 + OUTER_LOOPS[outer]
    assert script(source.format(""), f"--steps {UPDATE}").status == PASS
    assert script(source.format(inner)).status in (FAIL, INCONCLUSIVE)


def test_stop_after_does_not_take_an_inner_loop_for_the_step(script):
    source = """
        x = 0
        for _ in range(8):
            for i in range(25):
                launch(f"layer{i}", 500)
            for _ in range(600):
                launch("row")
                sync()
    """
    whole, stopped = script(source, "--steps"), script(source, "--steps --stop-after 3")
    assert whole.codes == stopped.codes == {"loop"}
    assert step_loop(stopped)[0] == "for _ in range(8):"


def test_a_step_that_tunes_sets_no_limit(cut, budget):
    tuning = "conv(n % 10 == 9, {})".format
    assert "tuned" in warnings(cut(UPDATE, inside=tuning(1500)))["counts-vary"]["message"]
    (entry,) = budget()["regions"].values()
    assert entry.get("steady_max_launches", entry["max_launches"]) == 4
    assert [cut(inside=tuning(trials)).status for trials in (1100, 1900)] == [PASS, PASS]
    assert cut(inside=tuning(1500) + "; n == 20 and launch()").status == FAIL
    assert cut(inside=tuning(1500), after="many(2000)").status == FAIL
    assert cut(inside=tuning(1500) + "; n or many(5000)").status == FAIL
    assert cut(inside="conv(n, 1500)").status == FAIL


def test_a_library_that_times_kernels_may_choose_others(cut):
    choice = "fastest(n, '{}')".format
    cut(UPDATE, inside=choice("a " * 8))
    other = choice("b c " * 5)
    result = cut(inside=other)
    assert result.status == PASS and "kernels-changed" in warnings(result)
    assert cut(inside=other + "; launch()").status == FAIL
    assert cut(inside=choice("b c " * 10)).status == FAIL
    assert cut(inside=other.replace("(n,", "(1,")).status == FAIL
    assert cut(f"{CHECK} --max-launches 12", inside=other).status == FAIL


def test_a_compiler_may_pad_a_matrix_product_or_not(cut):
    cut(UPDATE, inside="many(5)")
    assert cut(inside="many(5); many(2, 'triton_poi_fused_addmm_t_1')").status == PASS
    assert cut(inside="many(5); many(2, 'triton_poi_fused_gelu_1')").status == FAIL


def test_growth_that_is_taken_for_a_tuners_choice_gets_a_warning(cut):
    cut(UPDATE, inside="many(5)")
    assert "kernels-changed" not in warnings(cut(inside="many(5)"))
    result = cut(inside="many(5); many(2, 'triton_poi_fused_addmm_t_1')")
    changed = warnings(result)["kernels-changed"]
    assert (result.status, changed["limit"], changed["actual"]) == (PASS, 8, 10)
    assert is_marked(changed) and changed["details"][0].startswith("+2 triton_poi_fused_addmm")
    assert result.stderr.count("[kernels-changed]") == 1


def test_cold_and_warm_caches_agree(cut):
    tuning = "n in (0, 9) and do_bench({})".format
    for recorded, later in (0, 9000), (9000, 0):
        cut(UPDATE, inside=tuning(recorded))
        assert cut(inside=tuning(later)).status == PASS
        assert cut(inside=tuning(later) + "; n or many(5000)").status == FAIL
    assert cut(inside="n % 2 and do_bench(5)").status == FAIL


def test_a_warm_cache_may_leave_only_the_builds_of_a_step_that_compiled(cut):
    cut(UPDATE, inside="n == 9 and do_bench(500)")
    assert cut(inside="n == 9 and load()").status == PASS
    assert cut(inside="n > 8 and load()").status == FAIL


def test_many_shapes_may_each_be_tuned(cut, budget):
    tuning = "conv(min(n, 7) if n < 16 else n // 2, {} + n)".format
    cut(UPDATE, inside=tuning(100))
    (entry,) = budget()["regions"].values()
    assert entry.get("steady_max_launches", entry["max_launches"]) == 4
    assert cut(inside=tuning(130)).status == PASS


def test_a_whole_program_is_held_exactly_but_for_its_compiler(train):
    train(UPDATE, before="do_bench(10)")
    assert train(before="do_bench(9000)").status == PASS
    worse = train(before="do_bench(9000); many(1)")
    assert worse.status == FAIL and is_marked(worse.json["reasons"][0])
    assert train(f"{CHECK} --max-launches 200", before="do_bench(9000)").status == FAIL


def test_an_update_says_which_counts_vary(train):
    assert not warnings(train(f"--steps {UPDATE}")).keys() & {"counts-vary"}
    result = train(UPDATE, inside="many(n * 7 % 13)")
    message = warnings(result)["counts-vary"]["message"]
    assert "(launches 3-15)" in message and "seed" in message


def test_other_kernels_in_the_same_number_are_no_gain(train):
    train(f"--steps {UPDATE}", inside="launch('gemm_tf32', 500); memset()")
    result = train(inside="launch('gemm_fp32', 500)  # here")
    assert result.status == PASS and "tighten" not in warnings(result)
    changed = warnings(result)["kernels-changed"]
    assert is_marked(changed)
    assert [line.split()[:2] for line in changed["details"]] == [
        ["+1", "gemm_fp32"],
        ["-1", "gemm_tf32"],
    ]


@pytest.mark.parametrize("stop", ["", "--stop-after 3"])
def test_a_loop_with_the_same_text_is_not_taken_for_the_stored_one(script, stop):
    def source(imports="", more=""):
        loop = "for _ in range(n):\n    backward(); step(); {}\n".format
        head = "from torch.autograd import backward\nfrom torch.optim import step\n"
        return f"{head}{imports}n = 12\n{loop('')}n = 20\n{loop(more)}"

    script(source(), f"--steps {UPDATE}")
    moved = "import os\nimport sys\nimport re\n"
    same = script(source(moved), f"{CHECK} {stop}")
    assert (same.status, same.json["steps"]["site"]["line"]) == (PASS, 11)
    assert "step-loop-changed" not in warnings(same)
    assert script(source(moved, "sync()"), f"{CHECK} {stop}").codes == {"max-syncs"}


@pytest.mark.parametrize("edit", [{"comment": "  # one batch"}, {"batches": 15}])
def test_an_edited_step_loop_is_found_said_and_stored(train, budget, edit):
    train(f"--steps {UPDATE}")
    edited = train(**edit)
    assert edited.status == PASS and "step-loop-changed" in warnings(edited)
    assert train(inside="sync()", **edit).codes == {"max-syncs"}
    assert train(f"--steps {UPDATE}", **edit).status == PASS
    assert budget()["step_loop"]["source"] == step_loop(edited)[0]
    assert "step-loop-changed" not in warnings(train(**edit))


def test_a_new_loop_does_not_take_the_place_of_an_edited_step_loop(train):
    train(f"{UPDATE} --steps")
    result = train(comment="  # one batch", before="for i in range(50): memset()")
    assert result.status == PASS
    assert step_loop(result) == ("for batch in range(10):  # one batch", 30)


def test_an_update_repairs_a_step_loop_that_is_gone(train, script):
    train(f"--steps {UPDATE}")
    other = """
        from torch.autograd import backward
        def main():
            for i in range(9):
                backward()
        main()
    """
    assert [reason["code"] for reason in script(other).json["reasons"]] == ["no-match"]
    assert "step-loop-changed" in warnings(script(other, UPDATE))
    assert step_loop(script(other)) == ("for i in range(9):", 9)


def test_a_budget_with_no_rest_keeps_its_limits_and_says_what_it_leaves(train, budget, tmp_path):
    train(f"--steps {UPDATE}")
    released = budget()
    del released["rest"], released["regions"]["(step)"]["recorded"], released["step_loop"]["nth"]
    (tmp_path / "b.json").write_text(json.dumps(released))
    result = train(after="many(5000)")
    assert result.status == PASS and "5043 launches" in warnings(result)["unjudged"]["message"]
    assert train(inside="n == 9 and conv(0, 9)").status == FAIL
    train(UPDATE)
    assert train(after="many(5000)").status == FAIL


def test_a_budget_of_a_stopped_run_says_what_it_never_saw(train):
    saving = {"between": "copy('d2h', 1 << 30)"}
    train(f"--steps --stop-after 4 {UPDATE}", **saving)
    assert train(f"{CHECK} --stop-after 4", **saving).status == PASS
    assert train(**saving).codes == {"other-steps"}


def test_saved_reports_meet_the_rest_too(train, cli):
    good, other, bad = train("--steps"), train("--steps"), train("--steps", after="many(5000)")
    assert cli(f"report {UPDATE} {good.json_path}").status == PASS
    assert cli(f"report {CHECK} {good.json_path} {other.json_path}").status == PASS
    assert cli(f"report {CHECK} {good.json_path} {bad.json_path}").status == FAIL


def test_many_more_processes_are_no_longer_run(run):
    script = "launch k 500 repeat {} [ fork [ launch k 500 ] ]".format
    run(script(1), UPDATE)
    assert run(script(2), CHECK).status == PASS
    assert run(script(40), CHECK).codes == {"other-steps"}


def test_a_failure_in_the_rest_is_in_every_output(train, tmp_path):
    train(f"--steps {UPDATE}")
    outputs = {"junit": "<failure", "markdown": "FAIL", "html": "FAIL"}
    train(CHECK + "".join(f" --{name} {name}" for name in outputs), after="many(5000)")
    for name, word in outputs.items():
        text = (tmp_path / name).read_text()
        assert word in text and "5043 launches in warm-up and outside the steps" in text


def test_samples_that_go_one_by_one_are_no_longer_run(script):
    source = """
        from torch.autograd import backward
        def sample():
            for _ in range(30):
                backward()
        {}
    """.format
    script(source("sample()"), f"--step-loop user.py:5 {UPDATE}")
    assert script(source("for i in range(10): sample()")).codes == {"other-steps"}


def test_the_step_loop_is_found_in_a_renamed_file(train, tmp_path):
    train(f"--steps {UPDATE}")
    stored = tmp_path / "b.json"
    stored.write_text(stored.read_text().replace("user.py", "old.py"))
    assert "step-loop-changed" in warnings(train())
    assert train(inside="launch()").codes == {"max-launches", "max-kernels"}


def test_a_tuners_other_choice_does_not_hide_a_lower_bound(run, budget, tmp_path):
    steps = "repeat 6 [ begin step launch parent 500 launch a 500 128 5 {} end ]".format
    assert run(steps(""), UPDATE).status == PASS
    stored = budget()
    stored["regions"]["step"]["max_kernels"] = 6
    (tmp_path / "b.json").write_text(json.dumps(stored))
    result = run(steps("launch triton_poi_fused_addmm_1 500"), CHECK)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"lower-bound"})
