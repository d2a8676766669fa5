"""Times the page of a very large run, made by a Python program on the stand-in driver."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import chromium, set_window
from harness import GPUFLIGHT, ROOT, environment

REPEATS = 5
BRANCHES = 10
# Each runs its action, and answers with the page's clock once the next frame has been painted.
TIMED = """
    const done = arguments[0], start = %s, flame = document.querySelector(".chosen .flame");
    %s;
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""
ACTIONS = {
    "open": TIMED % ("0", ""),
    "search": TIMED
    % (
        "performance.now()",
        """const field = flame.querySelector("[type=search]");
        field.value = "k3";
        field.dispatchEvent(new Event("input"))""",
    ),
    "measure": TIMED
    % ("performance.now()", 'flame.querySelector(".measures :last-child").click()'),
    "unfold": TIMED % ("performance.now()", 'flame.querySelector(".fold").click()'),
}


def program(levels, steps):
    """Each level calls the next from ten lines, so a step launches once from each of its stacks."""
    lines = ["import gpuflight", "import standin", "def level0():"]
    lines += [f"    standin.launch('k{branch}', 1024)" for branch in range(BRANCHES)]
    for level in range(1, levels):
        lines += [f"def level{level}():"] + [f"    level{level - 1}()"] * BRANCHES
    lines += [
        f"for _ in range({steps}):",
        "    with gpuflight.region('step'):",
        f"        level{levels - 1}()",
    ]
    return "\n".join(lines) + "\n"


def processor_seconds(driver):
    """Those of the page's thread, which other load on the machine hardly changes."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench-page", description=__doc__)
    parser.add_argument("--launches", type=int, default=10_000_000)
    parser.add_argument("--stacks", type=int, default=100_000, help="a power of ten")
    asked = parser.parse_args()
    levels = max(1, round(math.log(asked.stacks, BRANCHES)))
    steps = max(1, asked.launches // BRANCHES**levels)

    with tempfile.TemporaryDirectory() as folder:
        script, report, page = (Path(folder, name) for name in ("a.py", "a.json", "a.html"))
        script.write_text(program(levels, steps))
        run = [GPUFLIGHT, "run", "--quiet", "--report-only", "--json", report]
        env = environment({"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin"})
        subprocess.run([*run, sys.executable, script], env=env, check=True)
        began = time.monotonic()
        subprocess.run([GPUFLIGHT, "report", "--quiet", "--html", page, report])
        print(f"{steps * BRANCHES**levels} launches from {BRANCHES**levels} stacks")
        print(f"gpuflight report --html: {time.monotonic() - began:.2f} s")
        print(f"the page: {page.stat().st_size / 1e6:.1f} MB")

        times, busy = {action: [] for action in ACTIONS}, {action: [] for action in ACTIONS}
        with chromium() as driver:
            for _ in range(REPEATS):
                driver.switch_to.new_window("tab")
                set_window(driver, 1280, 900)
                driver.execute_cdp_cmd("Performance.enable", {})
                spent = 0
                driver.get(page.as_uri())
                for action, code in ACTIONS.items():
                    times[action].append(driver.execute_async_script(code) / 1000)
                    before, spent = spent, processor_seconds(driver)
                    busy[action].append(spent - before)
            print(driver.find_element("css selector", ".chosen .readout .amounts").text)
    for action, taken in times.items():
        print(
            f"{action}: median {statistics.median(taken):.2f} s, longest {max(taken):.2f} s; "
            f"{statistics.median(busy[action]):.2f} s of processor time"
        )
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
