"""True turns, with PyTorch's iterators and a GIL that is released at each launch."""

import re
from pathlib import Path

from harness import WORKLOADS, gpuflight, python

SOURCE = WORKLOADS / "torch_turns.py"


def test_turns_over_pytorchs_iterators():
    run = gpuflight("turns", python(SOURCE, needs=["torch"]), "--report-only").expect(0)
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    expected = {n: int(found[1]) for n, line in lines if (found := re.search(r"# (\d+)$", line))}
    found = {}
    for loop in run.region("turns")["loops"]:
        site = loop.get("site") or {}
        found[Path(site.get("file", "")).name, site.get("line")] = loop["turns"]
    assert {line: found.get((SOURCE.name, line)) for line in expected} == expected, found
    assert [turns for (name, _), turns in found.items() if name == "container.py"] == [20], found
