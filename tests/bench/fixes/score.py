"""Compares the costs that reports give with the time that each fix saves on a GPU.

score.py FOLDER     keeps each program's JSON report there
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import toolkit

HERE = Path(__file__).resolve().parent
FILES = ["twins.py", "twins.cu", "jax_steps.py", "steps.py"]
CLOSE_FACTOR = 1.5


def command_of(source, folder):
    if source.suffix == ".py":
        return [sys.executable, source]
    options = ["-g", "-O2", "-arch=native", f"-I{toolkit.ROOT}/preload"]
    options += toolkit.header_flags("cublas.h") + toolkit.library_flags("cublas")
    toolkit.compile_cuda(source, folder / "twins", options)
    return [folder / "twins"]


def observe(command, path):
    """The report, and what each fix of each workload saved."""
    tool = [toolkit.build_folder() / "gpuflight", "run", "--quiet", "--report-only", "--json", path]
    run = subprocess.run([*tool, "--", *command], stdout=subprocess.PIPE, text=True, check=True)
    savings = defaultdict(dict)
    for workload, fault, ns in re.findall(r"^saved (\w+) (\w+) (-?\d+)$", run.stdout, re.M):
        savings[workload][fault] = int(ns)
    return json.loads(path.read_text()), savings


def fault_at(culprit, report, source):
    """The fault that is marked on the culprit's line, or on the nearest line of its call path."""
    tree, node, sites = report["call_tree"], culprit.get("node"), list(culprit["sites"])
    while node:
        sites.append(tree["frames"][tree["frame"][node - 1]].get("site", {}))
        node = tree["parent"][node - 1]
    lines = source.read_text().splitlines()
    ours = [site for site in sites if Path(site.get("file", "")).name == source.name]
    marks = (re.search(r"fault: (\w+)", lines[site["line"] - 1]) for site in ours)
    return next((mark[1] for mark in marks if mark), "an unmarked line")


def reported_costs(report, workload, source):
    costs = defaultdict(int)
    for finding in report["reasons"] + report["warnings"]:
        for culprit in finding.get("culprits", []) if finding["region"] == workload else []:
            costs[fault_at(culprit, report, source)] += culprit.get("cost_ns", 0)
    return costs


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["PYTHONPATH"] += f"{os.pathsep}{toolkit.ROOT}/tests/gpu/corpus"
    close, ranked = [], []
    print(f"{'workload':44}{'fault':12}{'reported ms':>12}{'saved ms':>10}{'ratio':>7}")
    for source in (HERE / name for name in FILES):
        report, savings = observe(command_of(source, folder), folder / f"{source.name}.json")
        for workload, saved in savings.items():
            costs = reported_costs(report, workload, source)
            for fault, ns in saved.items():
                cost = costs.get(fault, 0)
                ratio = cost / ns
                label = f"{source.name} {workload}"
                print(f"{label:44}{fault:12}{cost / 1e6:12.2f}{ns / 1e6:10.2f}{ratio:7.2f}")
                close.append(1 / CLOSE_FACTOR <= ratio <= CLOSE_FACTOR)
            if len(saved) > 1:
                ranked.append(max(costs, key=costs.get, default=None) == max(saved, key=saved.get))
    print(f"{sum(close)} of {len(close)} costs are within a factor of {CLOSE_FACTOR} of the saving")
    print(f"in {sum(ranked)} of {len(ranked)} steps with several faults, the costliest comes first")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
