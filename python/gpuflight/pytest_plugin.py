"""The pytest plugin: `pytest --gpuflight` checks gpu_budget marks and the suite's record.

The hooks are old-style wrappers, which every pluggy from pytest 7 on can load.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest

from ._install import exec_cli
from ._limits import limit_names
from ._shim import Error, is_active
from ._suite import marks, rerun
from ._suite.collection import Collection
from ._suite.runner import Runner
from ._suite.settings import Settings, add_options, needs_observing, read_settings
from ._suite.summary import Summary

# Holds the pid of the process that became `gpuflight run`, to end a loop of restarts.
_RESTARTED = "GPUFLIGHT_PYTEST_RESTARTED"
_settings_key = pytest.StashKey[Settings]()

_Wrapper = Generator[None, Any, None]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def _runs_as_a_command() -> bool:
    folder, script = os.path.split(sys.argv[0])
    return script in ("pytest", "py.test") or (
        script == "__main__.py" and os.path.basename(folder) == "pytest"
    )


def _restart() -> None:
    os.environ[_RESTARTED] = str(os.getpid())
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        exec_cli(["run", "--report-only", "--quiet", "--", sys.executable, *sys.orig_argv[1:]])
    except Error as error:
        raise pytest.UsageError(f"--gpuflight: {error}") from error


# Outermost: before output is captured, and before a conftest.py imports anything slow.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> _Wrapper:
    restarted = os.environ.pop(_RESTARTED, None) == str(os.getppid())
    wanted = needs_observing(early_config.known_args_namespace)
    if wanted and not restarted and _runs_as_a_command() and not is_active():
        _restart()
    yield


def pytest_configure(config: pytest.Config) -> None:
    for line in (
        f"{marks.BUDGET}({', '.join(f'{name}=N' for name in limit_names())}): "
        "under --gpuflight, fail the test if its GPU work breaks one of these limits",
        f"{marks.NO_RERUN}: gpuflight never runs this test a second time",
        f"{marks.UNRECORDED}: leave this test out of gpuflight's record",
    ):
        config.addinivalue_line("markers", line)
    if needs_observing(config.option) and not is_active():
        raise pytest.UsageError(
            "--gpuflight: this process is not observed, and cannot be started again from here; "
            "put `gpuflight run --report-only` in front of the command"
        )
    try:
        settings = config.stash[_settings_key] = read_settings(config)
    except Error as error:
        raise pytest.UsageError(f"gpuflight: {error}") from None
    collection = Collection(config)
    if settings.uses_record:
        config.pluginmanager.register(collection, "gpuflight-collection")
        config.pluginmanager.register(rerun, "gpuflight-rerun")
    config.pluginmanager.register(Summary(config, settings, collection), "gpuflight-summary")


def pytest_collection_finish(session: pytest.Session) -> None:
    # Last of all plugins and conftest.py files, which makes its hooks the very first or last.
    plugins = session.config.pluginmanager
    if not plugins.has_plugin("gpuflight-runner"):
        plugins.register(Runner(session.config.stash[_settings_key]), "gpuflight-runner")
