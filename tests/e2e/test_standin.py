"""The stand-in's log is the truth of the other tests, so it is checked alone, without the shim."""

import sys

import pytest
from harness import STANDIN, counts


@pytest.mark.parametrize("build", ["", "-linked", "-cudart12", "-cudart13"])
def test_each_build_logs_what_ran(bare, build):
    script = """begin a push b launch k 1 32 3 runtime cudaLaunchKernel r copy-sync d2h 8 memset pop
        capture g [ launch x branch [ copy h2d ] launch y ] disable g 2 nest h g
        conditional h 3 [ launch z ] replay g 2 replay h failing cuLaunch* [ launch k ]"""
    truth = bare(script, program=STANDIN / f"program{build}").truth
    assert truth.counts == counts(launches=7, kernels=11, copies=4, memsets=1, syncs=1)
    assert truth.kernels == {"k": 3, "r": 1, "x": 3, "y": 1, "z": 3}


def test_the_python_module_reaches_it(bare):
    code = "import standin as s; s.launch('k'); s.copy('d2h', 4, True); s.memset(); s.sync()"
    truth = bare(["-c", code], program=sys.executable).truth
    assert truth.counts == counts(launches=1, copies=1, memsets=1, syncs=2)
    assert truth.copies == {"device-to-host 4": 1}


def test_it_logs_stalls_allocations_and_builds_only_where_they_are_asked_for(bare):
    everyday = "launch k runtime cudaLaunchKernel r copy h2d copy d2h copy-batch h2d 8 2 unload"
    script = f"""{everyday} allocate device 64 free device free null load replay g
        pageable copy d2h copy-sync d2h capture h [ copy h2d ] allocate registered 8 copy h2d"""
    truth = bare(script).truth
    assert truth.of("stall") == {"free": 1, "copy": 1}
    assert truth.of("allocation") == {"64": 1, "8": 1}
    assert truth.of("build") == {"module": 1, "graph": 1}


def test_the_python_module_stalls_allocates_and_builds(bare):
    code = """import standin as s
s.launch(); s.copy('h2d'); s.copy('h2d', pageable=True); s.allocate(8); s.free(); s.load()"""
    truth = bare(["-c", code], program=sys.executable).truth
    assert truth.of("stall") == {"free": 1, "copy": 1}
    assert (truth.of("allocation"), truth.of("build")) == ({"8": 1}, {"module": 1})
