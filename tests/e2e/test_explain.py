"""`gpuflight explain`, whose entries are those of docs/codes.md."""

import re

from harness import ERROR, ROOT

CODE = r'"([a-z]+(?:-[a-z]+)*)"'
HYPHENATED = r'"([a-z]+(?:-[a-z]+)+)"'
MAKERS = (
    r"report_add_finding|judging_add|\w+_(?:doubt|note|tell)|loop_rule_find|add_reason|\w+_give_up"
)


def found_in(pattern, *globs):
    paths = [path for glob in globs for path in ROOT.glob(glob)]
    return {code for path in paths for code in re.findall(pattern, path.read_text())}


def codes_in_the_source():
    counts = re.findall(
        r'COUNT\(\w+, (?:"[^"]*", ){3}"([a-z-]+)"([^"]*)', (ROOT / "cli/model/counts.h").read_text()
    )
    return {
        *found_in(rf'\b(?:{MAKERS})\([^";(]*{CODE},', "cli/**/*.c"),
        *found_in(rf"(?:#define \w+|code\[\] =) {HYPHENATED}", "cli/**/*.[ch]"),
        # These keep codes in tables, or pass them round.
        *found_in(HYPHENATED, "cli/rules/*_rule.c", "cli/observe/notes.c", "cli/exercises/grade.c"),
        *found_in(rf"\b[A-Z]\w+\(\s*{CODE},", "python/gpuflight_harness/*.py"),
        *(f"max-{flag}" for flag, _ in counts),
        *(f"growth-{flag}" for flag, rest in counts if "UNIT_TIMES" in rest),
    }


def listed(cli):
    return re.findall(r"(?<= )[a-z-]+", "\n".join(re.findall("^  .*", cli("explain").stdout, re.M)))


def test_every_code_in_the_source_has_one_entry(cli):
    codes, entries = codes_in_the_source(), listed(cli)
    samples = "loop max-bytes-to-host growth-syncs round-trip missing-rank data-lost wrong-result"
    assert set(samples.split()) <= codes
    missing = sorted(codes - set(entries))
    assert not missing, "describe these in docs/codes.md"
    assert len(entries) == len(set(entries))


def test_every_entry_has_a_code_in_the_source(cli):
    named = codes_in_the_source()
    named |= found_in(CODE, "cli/**/*.[ch]", "python/**/*.py", "kernels/exercises/*/*.py")
    assert not sorted(set(listed(cli)) - named), "remove these from docs/codes.md"


def test_every_entry_prints_as_plain_text_that_fits(cli):
    for code in listed(cli):
        result = cli(f"explain {code}", env={"COLUMNS": 80})
        title, blank, *text = result.stdout.splitlines()
        assert (result.status, title.split()[0], blank) == (0, code, "")
        assert text and text[-1]
        assert not re.search(r"`|\]\(|^#", result.stdout, re.M)
        assert all(len(line) <= 80 for line in text if not line.startswith("    "))


def test_a_fix_has_a_before_and_an_after(cli):
    text = cli("explain [loop]").stdout
    assert text.index("    # Before") < text.index("    out = x * scale + bias\n")
    assert "max-launches" not in text


def test_an_unknown_code_gets_the_nearest(cli):
    result = cli("explain launchbound")
    assert (result.status, result.stdout) == (ERROR, "")
    assert "the nearest is 'launch-bound'" in result.stderr
