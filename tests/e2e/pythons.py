"""Every CPython that can be found, of those whose frames the shim reads."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT

KNOWN = [*(f"3.{minor}" for minor in range(10, 16)), "3.13t", "3.14t"]


def find_pythons():
    """By version: this one, and those on PATH, of pyenv and scripts/setup, in GPUFLIGHT_PYTHONS."""
    candidates = [shutil.which(f"python{version}") for version in KNOWN]
    candidates += sorted(Path.home().glob(".pyenv/versions/3.*/bin/python3"))
    candidates += sorted(ROOT.glob(".deps/pythons/*/bin/python3"))
    candidates += [*os.environ.get("GPUFLIGHT_PYTHONS", "").split(":"), sys.executable]
    found = {}
    for path in filter(None, candidates):
        probe = "import ctypes, sys; print('%d.%d' % sys.version_info[:2] + sys.abiflags, end='')"
        asked = subprocess.run([path, "-S", "-c", probe], capture_output=True, text=True)
        if asked.returncode == 0:
            found[asked.stdout] = path
    return {version: found[version] for version in KNOWN if version in found}


PYTHONS = find_pythons()
