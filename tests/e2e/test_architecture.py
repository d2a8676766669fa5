"""Data flows one way through the source, and scripts/check-includes notices where it does not."""

import shutil

import pytest
from harness import ROOT

FAULTS = {
    "files call each other": ("util/memory.c", "arena_new();", "util/arena.c"),
    "a folder calls a later one": ("model/work.c", "policy_new();", "policy"),
    "folding judges": ("fold/visits.c", "verdict_judge();", "folding calls no rule"),
    "a rule resolves": ("rules/visit_rule.c", "names_shorten();", "no later stage resolves"),
    "folding reads": ("fold/visits.c", "fopen(path);", "no later stage reads the disk"),
    "a rule names a framework": ("rules/visit_rule.c", "FRAMEWORK_JAX;", "table of frameworks"),
}


def test_the_source_keeps_to_its_stages(command):
    result = command([ROOT / "scripts/check-includes"])
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("file, statement, complaint", FAULTS.values(), ids=FAULTS)
def test_a_step_against_the_flow_is_named(command, tmp_path, file, statement, complaint):
    for folder in "cli", "preload", "scripts":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    with open(tmp_path / "cli" / file, "a") as source:
        source.write(f"\nstatic void stray(void)\n{{\n    {statement}\n}}\n")
    result = command([tmp_path / "scripts/check-includes"])
    assert result.status != 0 and complaint in result.stderr
