"""The Jupyter kernel and its magic, through a real ipykernel, over the stand-in."""

import json
import os
import re
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import BUILD, ERROR, ROOT, TIMEOUT, environment, eventually, missing
from installed import installed_standin

try:
    from jupyter_client import KernelManager
except ImportError:
    KernelManager = None

INSTALL = [sys.executable, "-m", "gpuflight.notebook", "install"]
HELPER = """
    import standin
    def scale_rows(rows):
        for _ in range(rows):
            standin.launch("scale_row")
"""


@pytest.fixture
def env(tmp_path):
    if not KernelManager:
        missing("ipykernel")
    return {
        "PYTHONPATH": f"{ROOT}/python:{installed_standin(tmp_path)['PYTHONPATH']}",
        "GPUFLIGHT_BUILD": BUILD,
        "JUPYTER_DATA_DIR": tmp_path / "jupyter",
        "IPYTHONDIR": tmp_path / "ipython",
        "TMPDIR": tmp_path,
    }


class Notebook:
    def __init__(self, name, env, folder):
        # Sockets in the test's own folder; their paths must be short.
        self.manager = KernelManager(kernel_name=name, transport="ipc", ip="kernel")
        self.manager.start_kernel(env=environment(env), cwd=folder)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)

    def run(self, cell, on_output=lambda: None):
        shown = SimpleNamespace(stdout="", stderr="", value=None, errors=[])

        def take(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                setattr(shown, content["name"], getattr(shown, content["name"]) + content["text"])
                on_output()
            elif kind == "execute_result":
                shown.value = content["data"]["text/plain"]
            elif kind == "error":
                shown.errors.append(content["ename"])

        reply = self.client.execute_interactive(
            textwrap.dedent(cell).strip(), timeout=TIMEOUT, output_hook=take, stop_on_error=False
        )
        shown.status = reply["content"]["status"]
        print(shown.stdout, shown.stderr)
        return shown


@pytest.fixture
def notebook(command, env, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(env["JUPYTER_DATA_DIR"]))
    opened = []

    def start(name="gpuflight"):
        if name == "gpuflight":
            assert command(INSTALL, env=env).status == 0
        # The kernel that was installed must find the package by itself.
        unset = {"PYTHONPATH": None} if name == "gpuflight" else {}
        opened.append(Notebook(name, env | unset, tmp_path))
        return opened[-1]

    yield start
    for each in opened:
        each.client.stop_channels()
        if each.manager.has_kernel:
            each.manager.shutdown_kernel(now=True)


def test_a_cell_shows_its_report_with_its_lines(notebook):
    book = notebook()
    assert book.run(HELPER).status == "ok"
    loop = book.run("""
        %%gpuflight

        for row in range(256):
            standin.launch("add_bias")
        row + 1
    """)
    assert (loop.stdout[:4], loop.value, loop.stderr) == ("FAIL", "256", "")
    assert re.search(r'In\[2\]:4 +standin.launch\("add_bias"\)', loop.stdout)
    assert "ipykernel" not in loop.stdout and not re.search(r"\d\.py", loop.stdout)

    earlier = book.run("%%gpuflight\nscale_rows(100)").stdout
    assert re.search(r'In\[1\]:4 +standin.launch\("scale_row"\)', earlier)
    assert "add_bias" not in earlier
    assert book.run("%%gpuflight\nscale_rows(2)").stdout.startswith("PASS")
    assert book.run("%%gpuflight launches=1\nscale_rows(2)").stdout.startswith("FAIL")
    assert book.run("%%gpuflight\nrow").stdout.startswith("INCONCLUSIVE")
    assert book.run("%%gpuflight --min-kernels 0 --max-syncs=0\nrow").stdout.startswith("PASS")

    mistyped = book.run("%%gpuflight lanches=1\nprint('ran')")
    assert (mistyped.status, mistyped.stdout) == ("error", "")
    assert "did you mean launches" in mistyped.stderr
    raised = book.run("%%gpuflight\nscale_rows(2)\n1 / 0")
    assert (raised.status, raised.errors, raised.stdout) == ("error", ["ZeroDivisionError"], "")


def test_the_kernel_can_be_interrupted_restarted_and_shut_down(notebook, tmp_path):
    book = notebook()
    book.run(HELPER)
    endless = "%%gpuflight\nimport time\nprint(flush=True)\nwhile True: time.sleep(0.01)"
    for _ in range(2):
        stopped = book.run(endless, on_output=book.manager.interrupt_kernel)
        assert stopped.errors == ["KeyboardInterrupt"]
        assert book.run("%%gpuflight\nscale_rows(2)").stdout.startswith("PASS")

    first = book.run("import os; os.getpid()").value
    book.manager.restart_kernel()
    book.client.wait_for_ready(TIMEOUT)
    assert not Path(f"/proc/{first}").exists()
    assert book.run("scale_rows").errors == ["NameError"]
    book.run(HELPER)
    assert book.run("%%gpuflight\nscale_rows(100)").stdout.startswith("FAIL")
    assert len(list(tmp_path.glob("ipykernel_*"))) == 1
    book.manager.shutdown_kernel()
    assert not list(tmp_path.glob("ipykernel_*"))


def test_the_kernel_ends_when_jupyter_is_killed(command, env):
    assert command(INSTALL, env=env).status == 0
    jupyter = """if True:
        import os
        from jupyter_client import KernelManager
        manager = KernelManager(kernel_name="gpuflight", transport="ipc", ip="kernel")
        manager.start_kernel()
        client = manager.client()
        client.wait_for_ready(60)
        reply = client.execute_interactive("import os", user_expressions={"pid": "os.getpid()"})
        print(reply["content"]["user_expressions"]["pid"]["data"]["text/plain"], flush=True)
        os._exit(0)
    """
    kernel = Path(f"/proc/{int(command([sys.executable, '-c', jupyter], env=env).stdout)}")
    try:
        eventually(lambda: not kernel.exists())
    finally:
        if kernel.exists():
            os.kill(int(kernel.name), 9)


def test_another_kernel_runs_the_cell_and_says_how_to_get_a_report(notebook):
    book = notebook("python3")
    assert book.run("%load_ext gpuflight").status == "ok"
    shown = book.run("%%gpuflight\n6 * 7")
    assert (shown.value, shown.stdout) == ("42", "")
    assert "-m gpuflight.notebook install" in shown.stderr


def test_where_the_kernel_is_installed(command, env, tmp_path):
    flags = ["--prefix", "there", "--name", "mine", "--display-name", "Mine"]
    assert '"Mine"' in command([*INSTALL, *flags], env=env).stdout
    spec = json.loads((tmp_path / "there/share/jupyter/kernels/mine/kernel.json").read_text())
    assert (spec["display_name"], spec["argv"][0]) == ("Mine", str(BUILD / "gpuflight"))
    for name in ("..", "a/b"):
        refused = command([*INSTALL, "--name", name], env=env)
        assert refused.status == ERROR and "name" in refused.stderr
    without = command([sys.executable, "-S", *INSTALL[1:]], env=env)
    assert without.status == ERROR and "pip install ipykernel" in without.stderr
