"""--function in Python."""

import sys

from harness import FAIL, PASS

PROGRAM = """
from standin import *

def descend(depth):
    launch("down")
    if depth:
        descend(depth - 1)

class Model:
    def forward(self, x):
        launch("a")
        launch("b")

def rows():
    for i in range(20):
        launch("row")

model = Model()
launch("init")
for i in range(5):
    model.forward(i)
model.forward(model.forward(0))
list(map(model.forward, range(3)))
descend(3)
descend(1)
rows()
launch("save")
"""


def trace(run, tmp_path, flags):
    (tmp_path / "model.py").write_text(PROGRAM)
    return run("model.py", flags, program=sys.executable)


def visits(result):
    return {
        name: (region["visits"], region["max"]["launches"])
        for name, region in result.regions.items()
        if name != "(program)"
    }


def test_each_call_is_a_visit_and_recursion_is_one(run, tmp_path):
    result = trace(run, tmp_path, "--function forward --function 'desc*'")
    assert result.status == PASS
    forward = "Model.forward" if sys.version_info >= (3, 11) else "forward"
    assert visits(result) == {forward: (10, 2), "descend": (2, 4)}
    assert result.json["outside"]["total"]["launches"] == 22


def test_a_loop_in_the_function_is_judged(run, tmp_path):
    result = trace(run, tmp_path, "--function rows")
    assert (result.status, result.codes) == (FAIL, {"loop"})
    assert visits(result) == {"rows": (1, 20)}


def test_a_budget_keeps_the_functions(run, tmp_path):
    assert trace(run, tmp_path, "--function descend --budget b.json --update").status == PASS
    gate = trace(run, tmp_path, "--budget b.json")
    assert (gate.status, visits(gate)) == (PASS, {"descend": (2, 4)})


def test_no_match_gives_the_nearest_names(run, tmp_path):
    result = trace(run, tmp_path, "--function descend --function foward")
    assert result.codes == {"no-match"}
    assert "nearest: 'forward'" in result.json["reasons"][0]["message"]
