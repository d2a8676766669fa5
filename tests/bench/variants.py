"""The ways to run a program: bare, under gpuflight, and under each peer."""

import json
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import toolkit

HERE = Path(__file__).resolve().parent


class Failed(Exception):
    """A run went wrong, so its figures cannot be trusted."""


@dataclass
class Variant:
    name: str
    prefix: list[str] = field(default_factory=list)  # "{folder}" is the run's own folder
    environment: dict[str, str] = field(default_factory=dict)
    is_peer: bool = False
    tells_count: bool = False  # a peer that writes "counted N" to its log
    pause: str = "pause"  # the request that turns off what is measured

    @property
    def is_gpuflight(self) -> bool:
        return "--json" in self.prefix

    @property
    def can_pause(self) -> bool:
        return self.is_gpuflight or "BENCH_TOOL" in self.environment

    def command(self, folder: Path, program: list[str]) -> list[str]:
        return [word.replace("{folder}", str(folder)) for word in self.prefix] + program

    def check(self, folder: Path, launches: int | None) -> None:
        """A tool that saw nothing would look very fast."""
        if self.is_gpuflight:
            report = json.loads((folder / "report.json").read_text())
            counted = report["total"]["launches"]
            for doubt in report["doubts"]:
                if "gpuflight_benchmark_pause" not in doubt["message"]:
                    raise Failed(f"{self.name} has a doubt: {doubt['message']}")
            if not counted if launches is None else counted != launches:
                raise Failed(f"{self.name} counted {counted} launches of {launches or 'some'}")
        elif self.tells_count:
            if not re.search("counted [1-9]", (folder / "log").read_text(errors="replace")):
                raise Failed(f"{self.name} counted nothing")


def under_gpuflight(name: str, build: Path, *options: str) -> Variant:
    output = ["--report-only", "--json", "{folder}/report.json"]
    return Variant(name, [str(build / "gpuflight"), "run", *output, *options, "--"])


BARE = Variant("bare")
BARE_AGAIN = Variant("bare again")  # what it differs from bare by is noise
GPUFLIGHT = under_gpuflight("gpuflight", toolkit.build_folder())
NO_LINES = under_gpuflight("gpuflight --no-lines", toolkit.build_folder(), "--no-lines")
PROBES = replace(GPUFLIGHT, name="probes", pause="pause-probes")
OWN = [BARE, BARE_AGAIN, GPUFLIGHT, NO_LINES]
TORCH_PEERS = [
    Variant("torch.profiler", [], {"BENCH_PEER": "profiler"}, is_peer=True),
    Variant("torch.profiler, stacks", [], {"BENCH_PEER": "stacks"}, is_peer=True),
    Variant("Proton, stacks", [], {"BENCH_PEER": "proton"}, is_peer=True, tells_count=True),
]


def cupti_peers(scratch: Path) -> list[Variant]:
    library = scratch / "libcupti-peer.so"
    if not library.exists():
        toolkit.compile_cupti_tool(HERE / "cupti_peer.c", library)
    inject = {"CUDA_INJECTION64_PATH": str(library)}
    callbacks = inject | {"BENCH_TOOL": str(library)}
    activity = inject | {"BENCH_CUPTI_ACTIVITY": "1"}
    return [
        Variant("CUPTI callbacks", [], callbacks, is_peer=True, tells_count=True),
        Variant("CUPTI activity", [], activity, is_peer=True, tells_count=True),
    ]


def nsight_peers(_scratch: Path) -> list[Variant]:
    # Nsight Compute carries a copy that can record, though not write reports.
    bundled = sorted(Path("/opt/nvidia").glob("nsight-*/*/**/target-linux-*/nsys"))
    nsys = shutil.which("nsys") or (bundled and str(bundled[-1]))
    if not nsys:
        raise toolkit.Missing("Nsight Systems (nsys) was not found")
    options = ["--trace=cuda", "--sample=none", "--cpuctxsw=none", "--output={folder}/profile"]
    return [Variant("Nsight Systems", [nsys, "profile", *options], is_peer=True)]
