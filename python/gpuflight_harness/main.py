"""Takes a solution through an exercise, and tells the judge what happens."""

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

from gpuflight import Error

from .base import BaseHarness, CannotGrade, Fault, Tolerance
from .grading import Grader
from .journal import Journal
from .solutions import CudaSolution, PythonSolution, first_line, last_line_in


def _load_harness(path: Path) -> BaseHarness:
    harness = runpy.run_path(str(path)).get("Harness")
    if not (isinstance(harness, type) and issubclass(harness, BaseHarness)):
        raise CannotGrade(
            "bad-exercise", f"{path} needs a class Harness, from TensorHarness or BufferHarness"
        )
    return harness()


def main(scratch: str, spec_text: str, harness: str, reference: str, solution: str) -> None:
    """`spec_text` is the exercise.json, which the judge has checked. The paths are absolute."""
    spec: dict[str, Any] = json.loads(spec_text)
    path = Path(solution)
    journal = Journal(Path(scratch), path)
    sys.argv = [solution]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # input() must fail, not wait
    try:
        grader = Grader(
            _load_harness(Path(harness)),
            CudaSolution(path, Path(reference), Path(scratch))
            if reference.endswith(".cu")
            else PythonSolution(path),
            journal,
            spec["budget"],
            Tolerance(**spec["tolerance"]),
        )
        grader.grade(spec["shapes"])
    except Fault as fault:
        journal.write(**fault.as_reason())
    except CannotGrade as error:
        journal.write(error=error.code, message=str(error))
    except Error as error:
        journal.write(error="not-observed", message=str(error))
    except Exception as error:
        line = last_line_in(Path(harness), error)
        place = f" at {harness}:{line}" if line else ""
        message = f"the harness failed{place}: {first_line(error)}"
        journal.write(error="harness-failed", message=message)
    journal.write(done=True)
    journal.stage("waiting for the threads and processes that the solution left running")
