"""The manual is in step with the source."""

import re
import shutil
import sys

import pytest
from harness import GPUFLIGHT, ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "tests/README.md"]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def test_it_lists_the_options_that_help_does(command):
    result = command([sys.executable, ROOT / "scripts/describe-options", "--check", GPUFLIGHT])
    assert (result.status, result.stderr) == (0, "")


def test_it_lists_the_keys_that_the_code_writes(command):
    result = command([sys.executable, ROOT / "scripts/describe-json", "--check"])
    assert (result.status, result.stderr) == (0, "")


def test_a_new_key_gets_a_row_that_needs_a_meaning(command, tmp_path):
    for folder in "cli", "preload", "scripts", "docs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    table = tmp_path / "cli/json/site_json.c"
    table.write_text(table.read_text().replace('"first_line"', '"start"'))
    script = [sys.executable, "scripts/describe-json"]
    assert "run scripts/describe-json" in command([*script, "--check"]).stderr
    assert "write the meaning of `start`" in command(script).stderr
    page = (tmp_path / "docs/json.md").read_text()
    assert "| `start` | number |  |" in page and "first_line" not in page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def test_every_page_that_the_source_names_is_there():
    sources = [*ROOT.glob("cli/**/*.[ch]"), *ROOT.glob("python/**/*.py"), *ROOT.glob("scripts/*")]
    text = "".join(path.read_text() for path in sources if path.is_file())
    named = set(re.findall(r"docs/[\w-]+\.md", text))
    assert named and not [page for page in named if not (ROOT / page).exists()]


def test_the_changelog_starts_with_this_version(cli):
    newest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
    assert cli("--version").stdout == f"gpuflight {newest}\n"
