"""The benchmark's rows, in groups that share their processes."""

import ctypes
import importlib.util
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import toolkit
import whole_runs
from figures import Row
from turns import Turns
from variants import (
    BARE,
    GPUFLIGHT,
    HERE,
    NO_LINES,
    OWN,
    PROBES,
    TORCH_PEERS,
    Variant,
    cupti_peers,
    nsight_peers,
)
from whole_runs import DEEP_WORKER, ON_STANDIN, ONE_THREAD, STANDIN_WORKER, TORCH_WORKER

RunRound = Callable[[list[Row]], None]


@dataclass
class Setting:
    scratch: Path
    with_peers: bool
    profile: bool
    only_probes: bool
    other_builds: list[Variant]
    fail: Callable[[str], None]
    compiling: threading.Lock = field(default_factory=threading.Lock)

    def peers(self, *others: Variant) -> list[Variant]:
        if not self.with_peers:
            return []
        found = []
        for find in (cupti_peers, nsight_peers):
            try:
                with self.compiling:
                    found += find(self.scratch)
            except (toolkit.Missing, RuntimeError) as reason:
                print(f"left out: {reason}", file=sys.stderr)
        return [*found, *others]

    def turns(
        self,
        rows: list[Row],
        program: list[str],
        variants: list[Variant],
        environment: dict[str, str],
    ) -> RunRound:
        variants = [PROBES] if self.only_probes else variants
        turns = Turns(self.scratch, program, variants, self.fail, environment, self.profile)
        turns.start(rows)
        return turns.run_round


Prepare = Callable[[Setting, list[Row]], RunRound]


@dataclass
class Group:
    name: str
    seconds: float  # rounds go on for about this long; 0 for one round
    prepare: Prepare  # runs beside that of other groups; raises toolkit.Missing
    rows: list[Row]
    needs: tuple[str, ...] = ()  # Python packages


def on_cuda(setting: Setting, rows: list[Row]) -> RunRound:
    program = setting.scratch / "cuda-worker"
    flags = ["-O2", "-g", f"-arch={toolkit.find_gpu()['arch']}", f"-I{toolkit.ROOT}/preload"]
    toolkit.compile_cuda(HERE / "cuda_worker.cu", program, flags)
    driver = ctypes.CDLL("libcuda.so.1")
    # A handle points to the library's link map, which starts with its load address.
    base = ctypes.c_size_t.from_address(driver._handle).value
    offset = (ctypes.cast(driver.cuLaunchKernel, ctypes.c_void_p).value or 0) - base
    variants = OWN * 3 + setting.other_builds * 2 + setting.peers()
    return setting.turns(rows, [str(program), str(offset)], variants, {})


def on_pytorch(setting: Setting, rows: list[Row]) -> RunRound:
    toolkit.find_gpu()
    variants = [BARE] * 2 + [GPUFLIGHT] * 5 + [NO_LINES, *setting.other_builds]
    variants += setting.peers(*TORCH_PEERS)
    return setting.turns(rows, TORCH_WORKER, variants, ONE_THREAD)


def on_jax(setting: Setting, rows: list[Row]) -> RunRound:
    toolkit.find_gpu()
    program = [sys.executable, str(HERE / "jax_worker.py")]
    environment = ONE_THREAD | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return setting.turns(rows, program, [BARE] * 3 + [GPUFLIGHT] * 5 + [NO_LINES], environment)


def on_trainer(setting: Setting, _rows: list[Row]) -> RunRound:
    toolkit.find_gpu()
    return partial(whole_runs.end_training, whole_runs.train(setting.scratch))


def on_import(setting: Setting, _rows: list[Row]) -> RunRound:
    toolkit.find_gpu()
    return partial(whole_runs.import_torch, setting.scratch)


def require_standin() -> None:
    if not Path(STANDIN_WORKER[0]).exists():
        raise toolkit.Missing(f"{STANDIN_WORKER[0]} is missing: build gpuflight with its tests")


def on_standin(program: list[str], own: list[Variant] | None = None) -> Prepare:
    def prepare(setting: Setting, rows: list[Row]) -> RunRound:
        require_standin()
        variants = (own or [*[BARE, GPUFLIGHT] * 3, NO_LINES]) + setting.other_builds
        return setting.turns(rows, program, variants, ON_STANDIN)

    return prepare


def whole(measure: Callable[[Path, list[Row]], None]) -> Prepare:
    def prepare(setting: Setting, _rows: list[Row]) -> RunRound:
        require_standin()
        return partial(measure, setting.scratch)

    return prepare


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


# fmt: off
GROUPS = [
    Group("cuda", 120, on_cuda, [
        Row("launch", "an empty kernel", "1.02 x", request="launch 250", seconds=5, profiled=True),
        Row("launch-direct", "cuLaunchKernel over the driver's own, in one process", "1.02 x",
            "alone", "x", request="pairs 1", seconds=1.5, with_peers=False),
        Row("launch-8", "an empty kernel, from 8 threads", "1.02 x", request="threads 150",
            seconds=4, threads=8),
        Row("graph-10", "a replay of 10 nodes", "1.01 x", request="graph 10", seconds=1.5),
        Row("graph-1000", "a replay of 1,000 nodes", "1.01 x", request="graph 1000", seconds=0.5),
    ]),
    Group("pytorch", 180, on_pytorch, [
        Row("row-loop", "a row of the PyTorch row loop", "1.02 x", request="rows 64", seconds=6,
            profiled=True),
        Row("tokens", "a token from a 4-layer Llama", "1.02 x", request="tokens 2", seconds=15,
            profiled=True),
        Row("training", "a step of that Llama under Trainer", "1.02 x", request="step 1",
            seconds=30, profiled=True),
    ], needs=("torch", "transformers", "accelerate")),
    Group("jax", 60, on_jax, [
        Row("jax-loop", "a row of a JAX loop with no jit", "1.02 x", request="rows 16", seconds=16,
            profiled=True),
    ], needs=("jax",)),
    Group("trainer", 0, on_trainer, [
        Row("verdict", "from the exit of a Trainer run to the verdict", "300 ms", "alone", "ms"),
        Row("verdict-10x", "the same, with ten times the steps", "300 ms", "alone", "ms"),
        Row("trainer-memory", "the CLI's peak in that run", "64 MiB", "alone", "MiB"),
        Row("trainer-memory-10x", "the same, with ten times the steps", "64 MiB", "alone", "MiB"),
    ], needs=("torch", "transformers", "accelerate")),
    Group("standin", 15, on_standin(STANDIN_WORKER), [
        Row("native", "a launch from native code", "80 ns", "added", request="launch 2000",
            seconds=0.5),
        Row("sustained", "the same, in runs so long that the CLI must keep up", "80 ns", "added",
            request="launch 200000", seconds=1),
        Row("folding", "a launch, as fast as the CLI takes them from 8 threads",
            "less than a bare launch-8", "alone", request="threads 200000", threads=8),
        Row("marker", "a gpuflight.h pair", "100 ns", "added", request="marker 100000"),
        Row("nvtx", "an NVTX pair", "100 ns", "added", request="nvtx 100000"),
    ]),
    Group("ranks", 0, on_standin(STANDIN_WORKER, [BARE, GPUFLIGHT]), [
        Row("ranks-8", "a launch from each of 8 processes, at a real driver's pace", "1.02 x",
            request="ranks 30000", threads=8),
    ]),
    Group("python", 10, on_standin(DEEP_WORKER), [
        Row("deep", "a launch from 50 Python frames down", "200 ns", "added",
            request="launch 2000", seconds=1, profiled=True),
    ]),
    Group("short", 1, whole(whole_runs.short_program), [
        Row("short", "a program of one launch, to the verdict", "10 ms", "added", "ms"),
    ]),
    Group("pytest", 15, whole(whole_runs.pytest_suite), [
        Row("pytest", "a test with a budget, under pytest --gpuflight", "2 ms", "added", "ms"),
    ], needs=("pytest",)),
    Group("memory", 0, whole(whole_runs.memory), [
        Row("cli-memory-10m", "the CLI's peak, 10 million launches", "32 MiB", "alone", "MiB"),
        Row("cli-memory-100m", "the CLI's peak, 100 million launches", "the same", "alone", "MiB"),
        Row("shim-memory", "the program's peak", "8 MiB", "added", "MiB"),
        Row("unused-memory", "data of a process without CUDA or markers", "none", "added", "MiB"),
    ]),
    Group("recordings", 0, whole(whole_runs.replay), [
        Row("replay", "operations a second, of 400,000 from 50 Python frames down", "2 million",
            "alone", "million"),
        Row("replay-10x", "the same, of ten times as many", "the same", "alone", "million"),
        Row("recording", "the file, for each of the 400,000", "none", "alone", "bytes"),
        Row("recording-10x", "the same, of ten times as many", "no more", "alone", "bytes"),
        Row("replay-memory", "the peak of replaying the 400,000", "64 MiB", "alone", "MiB"),
        Row("replay-memory-10x", "the same, of ten times as many", "the same", "alone", "MiB"),
    ]),
    Group("idle", 0, whole(whole_runs.idle), [
        Row("idle", "the CLI while the program waits", "1% of a core", "alone", "%"),
    ]),
    Group("start-up", 60, on_import, [
        Row("import", "import torch and one launch", "1.01 x", unit="ms"),
        Row("first-launch", "that launch alone, which starts the driver", "1% of import", "added",
            "ms"),
        Row("report", "from that program's exit to the report", "100 ms", "alone", "ms"),
    ], needs=("torch",)),
]
# fmt: on
