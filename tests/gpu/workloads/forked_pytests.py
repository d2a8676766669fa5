"""Usage: forked_pytests.py JOBS.json

Runs pytest once for each job, several at once, each in a process that has not used CUDA yet.
They fork from this one, which saves each the import of PyTorch.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import pytest
import torch
import torch._dynamo  # the first optimiser would import it


def run(job):
    os.chdir(job["folder"])
    os.environ.update(job["environment"])
    with open(job["log"], "w") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    status = pytest.main(job["arguments"])
    print(f"exit {int(status)}", flush=True)


assert not torch.cuda.is_initialized()
jobs = json.loads(Path(sys.argv[1]).read_text())
workers = min(len(jobs), len(os.sched_getaffinity(0)), 12)
pool = multiprocessing.get_context("fork").Pool(workers, maxtasksperchild=1)
pool.map(run, jobs, chunksize=1)
pool.close()
pool.join()
