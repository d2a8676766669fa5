"""Runs a test suite under the pytest plugin, from the checkout, over the stand-in."""

import sys
import textwrap
from xml.etree import ElementTree

from harness import BUILD, ROOT
from installed import installed_standin

ENV = {
    "PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/standin",
    "GPUFLIGHT_BUILD": BUILD,
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_PLUGINS": "gpuflight.pytest_plugin",
    "PYTEST_ADDOPTS": None,
}
PYTEST = [sys.executable, "-m", "pytest", "--strict-markers", "--junitxml=junit.xml"]

XDIST = ["-p", "xdist.plugin", "-n", "2"]


class Suite:
    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        packages = installed_standin(folder)["PYTHONPATH"]
        # A file may change within a second, which a cached module would hide.
        self.env = ENV | {"PYTHONPATH": f"{ROOT}/python:{packages}", "PYTHONDONTWRITEBYTECODE": 1}
        # Else an inner pytest deletes what earlier test runs left, which can take minutes.
        self.env["PYTEST_DEBUG_TEMPROOT"] = folder.parent
        (folder / "pytest.ini").touch()

    def write(self, text, name="test_it.py"):
        (self.folder / name).write_text("import pytest, standin\n" + textwrap.dedent(text))

    def run(self, *flags, prefix=(), env=None):
        """The result's `problems` has the text of each failure, by test."""
        junit = self.folder / "junit.xml"
        junit.unlink(missing_ok=True)
        result = self.command([*prefix, *PYTEST, *flags], env=self.env | (env or {}))
        if junit.exists():
            cases = list(ElementTree.parse(junit).iter("testcase"))
            result.names = {case.get("name") for case in cases}
            result.problems = {
                case.get("name"): child.text
                for case in cases
                for child in case
                if child.tag in ("failure", "error")
            }
        return result

    def __call__(self, text, *flags, **options):
        self.write(text)
        return self.run(*flags, **options)
