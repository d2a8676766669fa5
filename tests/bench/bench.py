"""Measures what gpuflight costs, beside bare runs and profilers. See docs/performance.md."""

import argparse
import contextlib
import platform
import re
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import toolkit
from figures import Row
from groups import GROUPS, Group, RunRound, Setting, is_installed
from results import Results
from variants import under_gpuflight
from worker import CORES, Run

# No group starts after this.
QUICK_SECONDS = 235


def parse_arguments() -> argparse.Namespace:
    listing = [f"  {group.name:<10}{' '.join(row.name for row in group.rows)}" for group in GROUPS]
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="\n".join(["groups and their rows:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a row or group (default: all)")
    parser.add_argument("--seconds", type=float, help="about how long each group runs")
    parser.add_argument("--no-peers", action="store_true", help="leave the profilers out")
    parser.add_argument("--quick", action="store_true", help="one round of each group")
    parser.add_argument("--profile", action="store_true", help="also sample where the time goes")
    parser.add_argument(
        "--probes",
        type=float,
        metavar="SECONDS",
        help="time only what probing adds, in one process that works this long at each row",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        action="append",
        default=[],
        metavar="BUILD",
        help="also time the gpuflight in this folder; may be repeated",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        default=toolkit.build_folder(),
        help="where bench.md and bench.json go (default: the build folder)",
    )
    arguments = parser.parse_args()
    known = {item.name for group in GROUPS for item in group.rows} | {it.name for it in GROUPS}
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no row or group is named {unknown[0]!r}; --help lists them")
    for build in (toolkit.build_folder(), *arguments.compare):
        if not (build / "gpuflight").exists():
            parser.error(f"{build} holds no gpuflight; build it first")
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
        (arguments.output / "bench.json").open("a").close()
    except OSError as error:
        parser.error(f"cannot write to {arguments.output}: {error.strerror}")
    return arguments


def describe_machine() -> dict[str, str]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {"cpu": cpu[1] if cpu else platform.machine(), "cores": f"{len(CORES)} cores"}
    with contextlib.suppress(toolkit.Missing):
        gpu = toolkit.find_gpu()
        machine |= {"gpu": gpu["name"], "driver": Path(gpu["driver"]).name}
    return machine


def prepare(group: Group, rows: list[Row], setting: Setting) -> RunRound:
    for package in group.needs:
        if not is_installed(package):
            raise toolkit.Missing(f"{package} is not installed for {sys.executable}")
    return group.prepare(setting, rows)


def measure(run_round: RunRound, rows: list[Row], seconds: float) -> str:
    start = time.monotonic()
    rounds = 0
    while True:
        run_round(rows)
        rounds, spent = rounds + 1, time.monotonic() - start
        # The next round would end further from the time allowed than this one did.
        if spent + spent / rounds / 2 > seconds:
            return f"{rounds} round{'s' * (rounds > 1)} in {spent:.0f} s"


def run_groups(arguments: argparse.Namespace, setting: Setting, results: Results) -> None:
    start = time.monotonic()
    chosen = []
    with ThreadPoolExecutor(len(GROUPS)) as pool:
        for group in GROUPS:
            names = set(arguments.names or [group.name])
            if rows := [row for row in group.rows if names & {group.name, row.name}]:
                for row in rows:
                    row.seconds = arguments.probes or row.seconds
                chosen.append((group, rows, pool.submit(prepare, group, rows, setting)))
    results.say(f"The workers took {time.monotonic() - start:.0f} s to start.\n")
    for group, rows, prepared in chosen:
        seconds = 0 if arguments.quick or arguments.probes else group.seconds
        if arguments.seconds is not None and group.seconds:
            seconds = arguments.seconds
        try:
            if arguments.quick and time.monotonic() - start > QUICK_SECONDS:
                raise toolkit.Missing("the time of --quick is used up")
            results.say(f"## {group.name}: {measure(prepared.result(), rows, seconds)}\n")
        except toolkit.Missing as reason:
            results.say(f"## {group.name}: skipped: {reason}\n")
        except Exception:  # The other groups go on.
            results.fail(f"{group.name}: {traceback.format_exc()}")
        for row in rows:
            if row.variants():
                results.add(row)
        results.write()


def main() -> int:
    arguments = parse_arguments()
    results = Results(arguments.output, describe_machine())
    results.say(", ".join(results.machine.values()))
    results.say("Each figure is a median over n pairs or processes, with its 95% interval.")
    builds = [under_gpuflight(it.name, it.resolve()) for it in arguments.compare]
    with tempfile.TemporaryDirectory(prefix="gpuflight-bench-") as scratch:
        probes = bool(arguments.probes)
        peers = not (arguments.no_peers or probes)
        setting = Setting(Path(scratch), peers, arguments.profile, probes, builds, results.fail)
        try:
            run_groups(arguments, setting, results)
        finally:
            for run in Run.started:
                run.kill()
    print(f"The figures are in {arguments.output}/bench.md and bench.json.")
    return 1 if results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
