"""PyTorch's backward work belongs to its forward line. The libtorch here is a mock."""

import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, need

MOCK = Path(__file__).parent / "mocktorch"
NEXT_NUMBER = "_ZN2at15sequence_number17get_and_incrementEv"
PRELUDE = "import ctypes, os, threading; from mocktorch import Torch; from standin import *\n"


@pytest.fixture
def libtorch(command):
    def build(*flags, name="libtorch_cpu.so"):
        compiler = [need("g++"), "-std=c++17", "-shared", "-fPIC", "-pthread"]
        built = command([*compiler, *flags, "-o", name, MOCK / "libtorch.cpp"])
        assert built.status == 0, built.stderr

    return build


@pytest.fixture
def script(tmp_path):
    """Writes user.py, and gives the options that run it."""
    packages = tmp_path / "site-packages"
    packages.mkdir()
    for module in MOCK / "mocktorch.py", ROOT / "tests/standin/standin.py":
        shutil.copy(module, packages)

    def write(source):
        (tmp_path / "user.py").write_text(PRELUDE + textwrap.dedent(source))
        return {"program": sys.executable, "env": {"PYTHONPATH": packages}}

    return write


@pytest.mark.parametrize(
    ("first", "second", "numbers"),
    [
        ("LOCAL", "LOCAL", "0 100 1 101"),
        ("GLOBAL", "LOCAL", "0 1 2 3"),
        ("LOCAL", "GLOBAL", "0 100 1 101"),
    ],
)
def test_two_copies_of_libtorch_bind_as_they_would(
    libtorch, script, unchanged, first, second, numbers
):
    libtorch(name="a.so")
    libtorch("-DFIRST_NUMBER=100", name="b.so")
    source = f"""
        launch()
        a, b = Torch("./a.so", os.RTLD_{first}), Torch("./b.so", os.RTLD_{second})
        print(*[torch.number(torch.node("k")) for torch in (a, b, a, b)])
        print(*[torch.backward(torch.node("k", throws=True)) for torch in (a, b)])
    """
    assert unchanged(["user.py"], **script(source)).stdout == f"{numbers}\n1 1\n"


def test_libtorch_can_be_unloaded_and_replaced(libtorch, script, unchanged):
    libtorch("-fno-gnu-unique", name="a.so")
    libtorch("-fno-gnu-unique", "-DFIRST_NUMBER=100", "-O1", "-fno-inline", name="b.so")
    source = """
        import _ctypes
        launch()
        for path in "./a.so", "./b.so", "./a.so":
            torch = Torch(path)
            print(torch.number(torch.node("k")))
            _ctypes.dlclose(torch.library._handle)
    """
    assert unchanged(["user.py"], **script(source)).stdout == "0\n100\n0\n"


def test_dlsym_finds_only_what_the_program_has(libtorch, script, unchanged):
    libtorch()
    source = f"""
        launch()
        def address(library):
            return ctypes.cast(getattr(library, "{NEXT_NUMBER}", None), ctypes.c_void_p).value
        print(address(ctypes.CDLL(None)))
        torch = Torch(mode=os.RTLD_GLOBAL)
        print(address(ctypes.CDLL(None)) == address(torch.library))
    """
    assert unchanged(["user.py"], **script(source)).stdout == "None\nTrue\n"


def test_a_weak_reference_with_no_libtorch_can_be_called(compile_c, run):
    source = f"""
        #include <stdio.h>
        __attribute__((weak)) unsigned long next(void) __asm__("{NEXT_NUMBER}");
        int main(void) {{
            for (int i = 0; i < 2; i++)
                printf("%lu", next ? next() : i);
        }}"""
    assert run(program=compile_c("weak", source, "-fPIC"), flags="--report-only").stdout == "01"


def test_autograd_on_the_cpu_takes_no_ring(libtorch, script, run):
    libtorch()
    source = """
        def shared_mappings():
            return open("/proc/self/maps").read().count("memfd:")
        torch = Torch()
        before = shared_mappings()
        torch.library.skip_numbers(10)
        print(shared_mappings() - before)
        launch()
        print(shared_mappings() > before)
    """
    assert run(["user.py"], **script(source)).stdout == "0\nTrue\n"
