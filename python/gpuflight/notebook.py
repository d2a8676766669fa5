"""`python -m gpuflight.notebook install` adds a Jupyter kernel that runs under gpuflight."""

import argparse
import importlib
import os
import site
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._install import cli_path
from ._shim import Error

DISPLAY_NAME = "Python (gpuflight)"


def _import(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Error(
            f"ipykernel is missing; run `{sys.executable} -m pip install ipykernel`"
        ) from None


def _environment() -> dict[str, str]:
    """A package that Python does not find by itself must still be found by the kernel."""
    home = Path(__file__).resolve().parent.parent
    searched = [*site.getsitepackages(), site.getusersitepackages()]
    if any(home == Path(folder).resolve() for folder in searched):
        return {}
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = dict.fromkeys([*map(os.path.abspath, given), str(home)])
    return {"PYTHONPATH": os.pathsep.join(folders).replace("$", "$$")}


def install(name: str, display_name: str, prefix: str | None) -> str:
    """For this user, or under the prefix. Gives the kernel's folder."""
    ipykernel = _import("ipykernel.kernelspec")
    kernels = _import("jupyter_client.kernelspec").KernelSpecManager()
    command = ipykernel.make_ipkernel_cmd(extra_arguments=["--ext=gpuflight"])
    overrides = {
        "argv": [cli_path(), "run", "--report-only", "--quiet", "--", *command],
        "display_name": display_name,
        "env": _environment(),
    }
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = ipykernel.write_kernel_spec(Path(scratch) / "kernel", overrides)
            return str(kernels.install_kernel_spec(folder, name, user=not prefix, prefix=prefix))
    except (OSError, ValueError) as error:
        raise Error(f"cannot install the kernel: {error}") from None


def _kernel_name(name: str) -> str:
    # Jupyter takes ".." for a name, and empties the folder of that name.
    if not name[:1].isalnum():
        raise argparse.ArgumentTypeError("a kernel's name starts with a letter or a digit")
    return name


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m gpuflight.notebook", description=__doc__)
    parser.add_argument("command", choices=["install"])
    parser.add_argument(
        "--name", type=_kernel_name, default="gpuflight", help="replaces a kernel of this name"
    )
    parser.add_argument("--display-name", default=DISPLAY_NAME, help="its name in Jupyter's menus")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--prefix", help="install under this prefix, not for this user")
    where.add_argument(
        "--sys-prefix",
        dest="prefix",
        action="store_const",
        const=sys.prefix,
        help="install in this Python's environment",
    )
    options = parser.parse_args()
    try:
        folder = install(options.name, options.display_name, options.prefix)
    except Error as error:
        print(f"gpuflight: {error}", file=sys.stderr)
        return 2
    print(f"Installed in {folder}")
    print(f'Choose the kernel "{options.display_name}", and start a cell with %%gpuflight.')
    return 0


if __name__ == "__main__":
    sys.exit(main())
