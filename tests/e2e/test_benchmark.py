"""The pause that the benchmark uses, and the benchmark's own plumbing. No figure is judged."""

import json
import os
import sys

import pytest
from harness import BUILD, INCONCLUSIVE, PASS, ROOT, STANDIN, counts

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


@pytest.mark.parametrize("paused", [False, True])
def test_probes_alone_can_be_paused(run, driver, paused):
    code = f"""import ctypes, standin
ctypes.CDLL(None).gpuflight_benchmark_pause_probes({paused})
standin.launch()"""
    result = run(["-c", code], program=sys.executable, env=driver("timed"))
    assert (result.status, result.total) == (PASS, counts(launches=1))
    assert bool(result.truth.calls["cuEventRecord"]) is not paused


PAUSE_AT_START = """
#include <dlfcn.h>
__attribute__((constructor)) static void pause_at_start(void)
{
    ((void (*)(int))dlsym(RTLD_DEFAULT, "gpuflight_benchmark_pause"))(1);
}
"""


def test_a_paused_launch_asks_the_driver_nothing(run, compile_c):
    library = compile_c("pause.so", PAUSE_AT_START, "-shared -fPIC")
    launch = f'LD_PRELOAD="$LD_PRELOAD:{library}" exec {STANDIN}/program-cudart13 "$@"'
    result = run(["-c", launch, "sh", "runtime", "cudaLaunchKernel", "k"], program="/bin/sh")
    assert (result.total, result.truth.counts) == (counts(), counts(1))
    assert "cuStreamIsCapturing" not in result.truth.calls


def test_a_build_that_fails_is_reported_and_the_others_are_still_timed(command, tmp_path):
    (tmp_path / "broken").mkdir()
    os.symlink("/bin/false", tmp_path / "broken/gpuflight")
    arguments = ["native", "--quick", "--compare", "broken", "--output", "out"]
    environment = {"GPUFLIGHT_BUILD": str(BUILD), "PYTHON": sys.executable}
    assert command([ROOT / "scripts/bench", *arguments], env=environment).status == 1
    results = json.loads((tmp_path / "out/bench.json").read_text())
    assert results["failures"] == ["broken did not answer"]
    paired = {"gpuflight", "gpuflight --no-lines", "control: paused against paused"}
    assert set(results["rows"][0]["paired"]) == paired
    assert "### native" in (tmp_path / "out/bench.md").read_text()
