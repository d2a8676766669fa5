"""Times a workload and each of its fixes in turn. The faulty form is a region of its name.

A workload sets up and returns `step(fixed)`, where `fixed` names the one fault to leave out. A
comment `# fault: NAME` stands on the line that a report should show for it.
"""

import inspect
import re
import statistics
import time

from runner import await_submission, call, synchronize

ROUNDS = 7


def seconds(step, name, fixed):
    synchronize()
    start = time.perf_counter()
    call(None, "gpuflight_marker_begin", b"fixed" if fixed else name.encode())
    await_submission(step(fixed))
    call(None, "gpuflight_marker_end")
    synchronize()
    return time.perf_counter() - start


def workload(set_up):
    step, name = set_up(), set_up.__name__
    forms = [None, *re.findall(r"# fault: (\w+)", inspect.getsource(set_up))]
    rounds = [[seconds(step, name, fixed) for fixed in forms] for _ in range(1 + ROUNDS)][1:]
    for index, fault in enumerate(forms[1:], 1):
        saved = statistics.median(times[0] - times[index] for times in rounds)
        print(f"saved {name} {fault} {saved * 1e9:.0f}", flush=True)
