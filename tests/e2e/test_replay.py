"""`run --record` and `replay`: the same report, from the recording alone."""

import json
import random
import struct
import subprocess
import sys

import pytest
from harness import ERROR, FAIL, INCONCLUSIVE, PASS, ROOT, counts, need

FIRST_LINE = b"gpuflight recording 1\n"
TRAINING = """\
import standin
from helpers import update

TOKEN = "hf_abcdefghijklmnopqrstuvwxyzABCDEFGH"
state = 0
for epoch in range(3):
    for step in range(10):
        state = update(state)
        for row in range(40):
            standin.launch("scale", row % 2 + 1)
"""
HELPERS = """\
import standin

def update(state):
    for _ in range(30):
        standin.launch("update", 4096)
    return state + 1
"""
NATIVE = """\
#include "runtime/runtime.h"
#include <stdlib.h>
int main(void)
{
    for (int row = 0; row < 100; row++)
        cudaMemsetAsync((void *)(1ULL << 60), 0, 4 + row, NULL);
}
"""


@pytest.fixture
def training(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    (tmp_path / "helpers.py").write_text(HELPERS)
    return {"program": sys.executable}


@pytest.fixture
def replay(cli, tmp_path):
    def replay_file(flags="", file="run.gfr", **options):
        result = cli(f"replay --json replayed.json {flags} {file}", **options)
        result.json = json.loads((tmp_path / "replayed.json").read_text())
        return result

    return replay_file


def without_times(value):
    if isinstance(value, list):
        return [without_times(item) for item in value]
    if not isinstance(value, dict):
        return value
    timed = ("warnings", "items", "history", "loops")
    return {
        key: without_times(item)
        for key, item in value.items()
        if not key.endswith("_ns") and key not in timed
    }


def records_of(path):
    packed = path.read_bytes().removeprefix(FIRST_LINE)
    return subprocess.run([need("zstd"), "-d"], input=packed, capture_output=True).stdout


def write_records(path, records):
    packed = subprocess.run([need("zstd")], input=records, capture_output=True).stdout
    path.write_bytes(FIRST_LINE + packed)


@pytest.mark.parametrize(
    ("script", "flags", "status"),
    [
        ("begin a repeat 99 [ launch k copy d2h ] end", "", FAIL),
        ("capture g [ launch a memset ] repeat 3 [ begin a replay g end ]", "--skip 1", PASS),
        ("fork 4 [ threads 3 [ begin a launch k 999 end ] ]", "--scope thread", PASS),
        ("launch k exec [ launch other ]", "", PASS),
        ("launch k exit 3", "", 4),
        ("fork [ begin a launch k kill ]", "", INCONCLUSIVE),
        ("call cuLaunchKernelFuture", "", INCONCLUSIVE),
        ("repeat [ begin a launch k 999 end ]", "--stop-after 5", PASS),
        ("launch k sleep", "--timeout 0.3", 4),
        ("launch k", "--no-lines --step-kernel other", INCONCLUSIVE),
    ],
)
def test_a_replay_gives_the_same_report(run, replay, script, flags, status):
    live = run(script, f"--record run.gfr {flags}", log=False)
    again = replay(flags.replace("--timeout 0.3", ""))
    assert (live.status, again.status) == (status, status)
    assert again.json == live.json
    assert again.stdout == live.stderr


def test_ranks_are_those_of_the_run(run, replay):
    live = run("launch k", "--record run.%r.gfr", env={"RANK": 2, "WORLD_SIZE": 4})
    again = replay(file="run.2.gfr", env={"RANK": 0, "WORLD_SIZE": 8})
    assert again.json == live.json
    assert again.json["ranks"] == [2]


def test_a_replay_needs_no_program_and_no_source(run, replay, compile_c, training, tmp_path):
    native = compile_c("rows", NATIVE, "-g")
    outputs = "--html page.html --markdown page.md"
    both = ["-c", f"{sys.executable} train.py && {native}"]
    live = run(both, f"--record run.gfr {outputs}", program="sh")
    pages = [(tmp_path / name).read_text() for name in ("page.html", "page.md")]
    for path in [native, *tmp_path.glob("*.py"), *tmp_path.glob("*.c"), *tmp_path.glob("page.*")]:
        path.unlink()
    again = replay(f"{outputs} --verbose")
    assert again.json == live.json
    assert [(tmp_path / name).read_text() for name in ("page.html", "page.md")] == pages
    assert "for row in range(40):" in again.stdout
    assert "row < 100" in again.stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--steps --max-launches 69",
        "--step-loop train.py:6 --max-launches 700",
        "--function update --max-launches 29",
        "--step-kernel update --skip 2",
        "--loop-threshold 40",
        "--loop-rule share",
        "--library helpers.py",
        "--own standin.py",
        "--no-lines",
        "--sms 2",
    ],
)
def test_a_replay_takes_flags_that_the_run_did_not_have(run, replay, training, flags):
    run("train.py", "--record run.gfr", **training)
    live, again = run("train.py", flags, **training), replay(flags)
    assert again.status == live.status
    for key in "regions", "reasons", "steps", "excerpts":
        assert without_times(again.json.get(key)) == without_times(live.json.get(key))


def test_a_replay_records_a_budget_that_the_program_passes(run, replay, training):
    run("train.py", "--record run.gfr", **training)
    assert replay("--steps --budget b.json --update").status == PASS
    assert run("train.py", "--budget b.json", **training).status == PASS


def test_a_run_that_was_stopped_ends_there(run, replay):
    run("repeat [ begin a launch k 999 end ]", "--record run.gfr --stop-after 5", log=False)
    assert replay("--stop-after 3").regions["a"]["visits"] == 3
    assert replay().status == PASS
    assert replay("--stop-after 1000000000").status == INCONCLUSIVE


@pytest.mark.parametrize(
    ("recorded", "wanted", "remedy"),
    [("--no-lines", "--steps", "without --no-lines"), ("", "--verify", "with --verify")],
)
def test_what_was_not_recorded_is_an_error(run, replay, recorded, wanted, remedy):
    run("launch k", f"--record run.gfr {recorded}")
    result = replay(wanted)
    assert result.status == ERROR
    assert remedy in result.stderr


def test_a_cut_or_damaged_recording_is_an_error(run, replay, tmp_path):
    assert run("begin a launch k end", "--record run.gfr").status == PASS
    whole, seeded = (tmp_path / "run.gfr").read_bytes(), random.Random(1)
    broken = [(whole[:end], "cut short") for end in (21, 22, 30, len(whole) // 2, len(whole) - 1)]
    for at in seeded.sample(range(40, len(whole)), 20):
        broken.append((whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :], "record it again"))
    broken += [
        (b"", "is empty"),
        (whole + whole, "damaged"),
        (whole.replace(b"\n", b"\r\n"), "as a binary file"),
        (whole.replace(b"recording 1", b"recording 2"), "newer gpuflight"),
        (b'{"schema": 1}', "gpuflight report"),
        (b"\x7fELF", "no recording"),
    ]
    for content, cause in broken:
        (tmp_path / "bad.gfr").write_bytes(content)
        result = replay(file="bad.gfr")
        assert (result.status, result.json["verdict"]) == (ERROR, "error")
        assert cause in result.stderr


def test_a_recording_without_its_end_is_an_error(run, replay, tmp_path):
    run("launch k", "--record run.gfr")
    records = records_of(tmp_path / "run.gfr")
    end = struct.pack("<I", 8 << 8 | 13) + b"0\0" * 4
    assert records.endswith(end)
    write_records(tmp_path / "run.gfr", records.removesuffix(end))
    assert replay().status == ERROR


def test_records_of_a_later_release_are_skipped(run, replay, tmp_path):
    live = run("launch k", "--record run.gfr")
    records = records_of(tmp_path / "run.gfr")
    event = struct.pack("<BBHI", 200, 0, 8, 1)
    unknown = struct.pack("<I", 3 << 8 | 200) + b"new" + struct.pack("<I", 8 << 8 | 6) + event
    unknown += struct.pack("<I", 1_000_000 << 8 | 201) + random.Random(1).randbytes(1_000_000)
    write_records(tmp_path / "run.gfr", records[:-12] + unknown + records[-12:])
    assert replay().json == live.json


def test_a_recording_holds_no_secret(run, training, tmp_path):
    run("train.py --hf-token sesame", "--record run.gfr", **training)
    run("begin postgres://me:sesame@db launch k end", "--record marked.gfr")
    records = records_of(tmp_path / "run.gfr") + records_of(tmp_path / "marked.gfr")
    assert b"TOKEN = " in records
    assert b"postgres://me:" in records
    assert b"sesame" not in records
    assert b"hf_abc" not in records


def test_files_are_protected(run, cli, training, tmp_path):
    assert run("launch k", "--record train.py").status == ERROR
    assert (tmp_path / "train.py").read_text() == TRAINING
    for _ in range(2):
        assert run("launch k", "--record run.gfr").status == PASS
    kept = (tmp_path / "run.gfr").read_bytes()
    for slip in "replay --json run.gfr run.gfr", "replay --json run.gfr other.gfr":
        assert cli(slip).status == ERROR
    assert (tmp_path / "run.gfr").read_bytes() == kept


def test_a_full_disk_is_an_error(run):
    result = run("launch k", "--record /dev/full")
    assert result.status == ERROR
    assert "cannot write --record" in result.stderr


def test_a_recording_can_come_through_a_pipe(run, replay, tmp_path):
    live = run("launch k", "--record run.gfr")
    with (tmp_path / "run.gfr").open("rb") as recording:
        assert replay(file="-", stdin=recording).json == live.json


def test_the_stored_recording_of_version_1_opens_whole(replay):
    """A GPU recorded it: PyTorch captures a small model, and replays it 20 times."""
    result = replay(file=ROOT / "tests/samples/recording-1.gfr")
    report = result.json
    assert (result.status, report["doubts"]) == (PASS, [])
    assert result.total == counts(launches=30, kernels=130, copies=5, memsets=21, syncs=6)
    assert report["program"]["argv"] == ["python3", "graph_replays.py"]
    assert report["devices"] == [{"name": "NVIDIA H200", "sms": 132}]
    assert report["steps"]["count"] == 20
    assert report["steps"]["site"]["source"].startswith("for _ in range(20):")
    assert result.kernels()["clamp"] == 21


def test_the_stored_budget_with_a_rest_opens_whole(replay, tmp_path):
    sample, recording = (ROOT / "tests/samples" / n for n in ("budget-3.json", "recording-1.gfr"))
    stored = json.loads(sample.read_text())
    gate = replay(f"--budget {sample}", file=recording)
    assert (gate.status, gate.regions["(step)"]["visits"]) == (PASS, 19)
    assert gate.json["policy"]["budget"]["rest"]["total"] == stored["rest"]["total"]
