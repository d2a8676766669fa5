"""Work is shown at the user's line, however the project and its dependencies were installed."""

import shutil
import sys
import zipapp
from pathlib import Path

import pytest
from harness import ROOT

ENGINE = "import standin\ndef step():\n    standin.launch()\n"
PROJECT = "import engine\ndef main():\n    engine.step()\n"
START = "from project import main\nmain()\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def install(folder, name, files, metadata=None):
    write(folder, files)
    record = "".join(f"{file},,\n" for file in files)
    write(folder / f"{name}-1.0.dist-info", {"RECORD": record, "METADATA": "", **(metadata or {})})


def install_engine(folder):
    install(folder, "engine", {"engine/__init__.py": ENGINE})
    install(folder, "standin", {"standin.py": (ROOT / "tests/standin/standin.py").read_text()})


@pytest.fixture
def packages(tmp_path):
    folder = tmp_path / "env/lib/python3.12/site-packages"
    install_engine(folder)
    return folder


@pytest.fixture
def blamed(run):
    def go(arguments, path=""):
        result = run(arguments, program=sys.executable, env={"PYTHONPATH": path})
        (work,) = result.regions["(program)"]["work"]
        return "/".join(Path(work["site"]["file"]).parts[-2:])

    return go


def test_a_project_installed_from_its_folder(tmp_path, packages, blamed):
    from_folder = {"direct_url.json": '{"dir_info": {}, "url": "file:///source"}'}
    install(packages, "project", {"project/__init__.py": PROJECT}, from_folder)
    write(tmp_path, {"jobs/start.py": START})
    assert blamed("jobs/start.py", packages) == "project/__init__.py"


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        ("env/bin/train", "project/__init__.py"),
        ("-m project", "project/__init__.py"),
        ("jobs/start.py", "jobs/start.py"),
    ],
)
def test_a_wheel_is_the_users_when_it_is_what_was_started(
    tmp_path, packages, blamed, arguments, file
):
    files = {"project/__init__.py": PROJECT, "project/__main__.py": START}
    install(packages, "project", {**files, "../../../bin/train": START})
    write(tmp_path, {"jobs/start.py": START})
    assert blamed(arguments, packages) == file


@pytest.mark.parametrize("form", ["folder", "stored", "compressed"])
def test_dependencies_beside_the_project(tmp_path, blamed, form):
    app = tmp_path / "app"
    install_engine(app)
    write(app, {"project/__init__.py": PROJECT, "__main__.py": START})
    if form != "folder":
        zipapp.create_archive(
            app, tmp_path / "app.pyz", "/bin/python", compressed=form == "compressed"
        )
        shutil.rmtree(app)
    assert blamed("app" if form == "folder" else "app.pyz") == "project/__init__.py"
