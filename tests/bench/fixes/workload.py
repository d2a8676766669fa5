"""Times a workload's fixes or, with the argument `observe`, visits its faulty form as a region.

A workload sets up and returns `step(fixed)`, where `fixed` names the one fault to leave out. A
comment `# fault: NAME` stands on the line that a report should show for it.
"""

import inspect
import re
import statistics
import sys
import time

from runner import await_submission, synchronize, visit

VISITS = 5
ROUNDS = 9


def seconds(step, fixed):
    synchronize()
    start = time.perf_counter()
    await_submission(step(fixed))
    synchronize()
    return time.perf_counter() - start


def workload(set_up):
    step, name = set_up(), set_up.__name__
    if sys.argv[1:] == ["observe"]:
        for _ in range(VISITS):
            visit(name.encode(), lambda: step(None))
        return
    forms = [None, *re.findall(r"# fault: (\w+)", inspect.getsource(set_up))]
    rounds = [[seconds(step, fixed) for fixed in forms] for _ in range(1 + ROUNDS)][1:]
    for index, fault in enumerate(forms[1:], 1):
        saved = statistics.median(times[0] - times[index] for times in rounds)
        print(f"saved {name} {fault} {saved * 1e9:.0f}", flush=True)
