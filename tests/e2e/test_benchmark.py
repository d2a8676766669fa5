"""The pause that the benchmark uses, and the benchmark's own plumbing. No figure is judged."""

import json
import os
import sys

import pytest
from harness import BUILD, INCONCLUSIVE, ROOT, counts

PAUSING = """
import ctypes, os, standin
pause = ctypes.CDLL(None).gpuflight_benchmark_pause
standin.launch()
pause(1)
standin.launch()
standin.sync()
{then}
"""


@pytest.mark.parametrize("then, launches", [("pause(0); standin.launch()", 2), ("os._exit(0)", 1)])
def test_a_run_that_paused_never_passes(run, then, launches):
    result = run(["-c", PAUSING.format(then=then)], program=sys.executable)
    assert (result.status, result.codes) == (INCONCLUSIVE, {"data-lost"})
    assert "paused recording" in result.stderr
    assert result.total == counts(launches=launches)


def test_a_build_that_fails_is_reported_and_the_others_are_still_timed(command, tmp_path):
    (tmp_path / "broken").mkdir()
    os.symlink("/bin/false", tmp_path / "broken/gpuflight")
    arguments = ["native", "--quick", "--compare", "broken", "--output", "out"]
    environment = {"GPUFLIGHT_BUILD": str(BUILD), "PYTHON": sys.executable}
    assert command([ROOT / "scripts/bench", *arguments], env=environment).status == 1
    results = json.loads((tmp_path / "out/bench.json").read_text())
    assert results["failures"] == ["broken did not answer"]
    assert set(results["rows"][0]["paired"]) == {"gpuflight", "gpuflight --no-lines"}
    assert "### native" in (tmp_path / "out/bench.md").read_text()
