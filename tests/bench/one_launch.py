"""Imports PyTorch and launches one kernel.

It prints its pid, the clock after the import, and the nanoseconds that the launch took.

Copies of this program import side by side, but line up at a lock for the driver, where they would
slow each other at random. The lock is held until the process is gone.
"""

import fcntl
import os
import sys
import time

import torch

imported = time.monotonic_ns()
fcntl.flock(os.open(sys.argv[1], os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
start = time.monotonic_ns()
torch.ones(1, device="cuda")
torch.cuda.synchronize()
print(os.getpid(), imported, time.monotonic_ns() - start, flush=True)
