"""Puts a run that asked for it under gpuflight, and adds the plugin's other parts."""

from __future__ import annotations

import os
import sys

import pytest

from .._install import exec_cli
from .._shim import Error, is_active
from .judging import Stretch

# Holds the pid of the process that became `gpuflight run`, to end a loop of restarts.
_RESTARTED = "GPUFLIGHT_PYTEST_RESTARTED"
# It takes in the work of conftest.py files, which are imported before configure().
_early: list[Stretch] = []


def _runs_as_a_command() -> bool:
    folder, script = os.path.split(sys.argv[0])
    return script in ("pytest", "py.test") or (
        script == "__main__.py" and os.path.basename(folder) == "pytest"
    )


def observe() -> None:
    if int(pytest.__version__.partition(".")[0]) < 7:
        raise pytest.UsageError("--gpuflight needs pytest 7 or later; upgrade pytest")
    restarted = os.environ.pop(_RESTARTED, None) == str(os.getppid())
    if is_active():
        _early.append(Stretch())
    elif not restarted and _runs_as_a_command():
        os.environ[_RESTARTED] = str(os.getpid())
        sys.stdout.flush()
        sys.stderr.flush()
        try:
            exec_cli(["run", "--report-only", "--quiet", "--", sys.executable, *sys.orig_argv[1:]])
        except Error as error:
            raise pytest.UsageError(f"--gpuflight: {error}") from error


def configure(config: pytest.Config) -> None:
    from . import record, rerun
    from .collection import Collection
    from .runner import Runner
    from .summary import Summary

    if not is_active():
        raise pytest.UsageError(
            "--gpuflight: this process is not observed, and cannot be started again from here; "
            "put `gpuflight run --report-only` in front of the command"
        )
    path = config.rootpath / config.getini("gpuflight_file")
    try:
        entries = record.load(path, config.option.gpuflight_record)
    except Error as error:
        raise pytest.UsageError(str(error)) from None
    collection = Collection(config)
    runner = Runner(config, entries, _early.pop() if _early else Stretch())

    class Last:
        """After all plugins and conftest.py files, which makes its hooks the very first or last."""

        def pytest_collection_finish(self) -> None:
            if not config.pluginmanager.is_registered(runner):
                config.pluginmanager.register(runner)

    for plugin in collection, rerun, Summary(config, path, entries, collection), Last():
        config.pluginmanager.register(plugin)
