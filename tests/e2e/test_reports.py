"""The report in each format, with names that try to be more than text."""

import os
import pty
import shutil
import sys
import unicodedata
import xml.etree.ElementTree as ET

import pytest
from harness import FAIL, INCONCLUSIVE, PASS, PROGRAM_FAILED, ROOT, missing

ROW_LOOP = "begin solve repeat 256 [ launch mul launch add copy d2d ] end"
ALL_FORMATS = "--html page.html --markdown report.md --junit junit.xml"

# Each name, and how a reader should see it.
HOSTILE = [
    (b"<script>alert(1)</script>", "<script>alert(1)</script>"),
    (b"\"'><img src=x>&amp;]]>", "\"'><img src=x>&amp;]]>"),
    (b"\x1b[2J\x1b]0;title\x07", r"\x1b[2J\x1b]0;title\x07"),
    (b"a\n::error::b\r%0A", r"a\x0a::error::b\x0d%0A"),
    (b"\xff\xc0\xafbad\xed\xa0\x80", r"\xff\xc0\xafbad\xed\xa0\x80"),
    ("\u202eright\u009b\uffff".encode(), r"\u202eright\u009b\uffff"),
    (b"a|b `c` **d** [e](f) <i>", "a|b `c` **d** [e](f) <i>"),
    ("größe 行".encode(), "größe 行"),
]
PAGE_TAGS = set(
    "html head meta title style body header footer section h1 h2 h3 p ul li b code span div "
    "table tr th td details summary svg path rect a wbr small script template button label input "
    "canvas".split()
)


def loop_named(name):
    word = os.fsdecode(name)
    return ["begin", word, "launch", word, "1", "128", "20", "end"]


def assert_printable(text):
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]
    assert "\ufffd" not in text


@pytest.mark.parametrize(("name", "shown"), HOSTILE, ids=range(len(HOSTILE)))
def test_a_name_stays_text_in_every_format(run, tmp_path, name, shown):
    result = run(loop_named(name), ALL_FORMATS, env={"GITHUB_ACTIONS": "true"})
    assert result.status == FAIL

    log = result.stdout + result.stderr
    assert_printable(log)
    assert f"FAIL  {shown}: " in result.stderr
    assert f"20 x [ {shown} ]" in result.stderr
    commands = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == 1
    assert commands[0].startswith("::error ")
    assert f"::{shown.replace('%', '%25')}: " in commands[0]

    page = ET.parse(tmp_path / "page.html").getroot()
    assert {element.tag for element in page.iter()} <= PAGE_TAGS
    assert len(list(page.iter("script"))) == 1
    assert shown in [element.text for element in page.iter("summary")]
    assert shown in [element.text for element in page.iter("td")]

    cases = ET.parse(tmp_path / "junit.xml").getroot().iter("testcase")
    (case,) = (case for case in cases if case.get("name") == shown)
    assert f"20 x [ {shown} ]" in case.find("failure").text


@pytest.mark.parametrize(("name", "shown"), HOSTILE, ids=range(len(HOSTILE)))
def test_a_markdown_parser_finds_no_markup_in_a_name(run, tmp_path, name, shown):
    try:
        from markdown_it import MarkdownIt
    except ImportError:
        missing("markdown-it-py")

    run(loop_named(name), "--markdown report.md")
    markdown = (tmp_path / "report.md").read_text()
    assert_printable(markdown)
    page = ET.fromstring(f"<div>{MarkdownIt().enable('table').render(markdown)}</div>")
    ours = "div h3 h4 p ul li code strong blockquote table thead tbody tr th td".split()
    assert {element.tag for element in page.iter()} <= set(ours)
    assert page.find("ul/li").text.startswith(f"{shown}: ")
    cells = ["".join(cell.itertext()) for cell in page.find("table/tbody/tr")]
    assert cells == [shown, "1", "20", "20", "0", "0"]


def test_a_name_cannot_start_a_workflow_command(run):
    result = run(loop_named(b"::stop-commands::x ##[error]"))
    assert "stop-commands" in result.stderr
    assert "##[" not in result.stderr
    assert not [line for line in result.stderr.splitlines() if line.lstrip().startswith("::")]


def test_a_path_and_its_source_stay_text(run, tmp_path):
    script = tmp_path / "a<b>,\x1b.py"
    script.write_text('import standin\nfor n in "k" * 20:\n    standin.launch(n)  # <i>\x1b[2J\n')
    packages = tmp_path / "site-packages"
    packages.mkdir()
    shutil.copy(ROOT / "tests/standin/standin.py", packages)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": tmp_path, "PYTHONPATH": packages}
    result = run([script], ALL_FORMATS, program=sys.executable, env=env)
    log = result.stdout + result.stderr
    assert_printable(log)
    assert r"  a<b>,\x1b.py:3       standin.launch(n)  # <i>\x1b[2J" in log
    assert r"::error file=a<b>%2C\x1b.py,line=2," in log
    assert {element.tag for element in ET.parse(tmp_path / "page.html").iter()} <= PAGE_TAGS


def test_a_huge_name_gives_a_short_report(run):
    result = run(["begin", "r" * 1000, "launch", "k" * 60000, "1", "128", "20", "end"])
    assert result.status == FAIL
    assert len(result.stderr) < 2000


@pytest.mark.parametrize(
    ("script", "status", "marks"),
    [
        ("begin r launch k end", PASS, [None, None]),
        (ROW_LOOP, FAIL, ["failure", "failure"]),
        ("begin r launch k end exit 1", PROGRAM_FAILED, ["error", "skipped"]),
        ("", INCONCLUSIVE, ["error"]),
    ],
)
def test_junit_is_green_only_for_a_pass(run, tmp_path, script, status, marks):
    assert run(script, "--junit junit.xml").status == status
    suite = ET.parse(tmp_path / "junit.xml").find("testsuite")
    found = [next((c.tag for c in case if c.tag != "system-out"), None) for case in suite]
    assert found[: len(marks)] == marks
    assert (None in found) == (status == PASS)
    assert int(suite.get("tests")) == len(found)
    for total, mark in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        assert int(suite.get(total)) == found.count(mark)


def test_the_page_needs_no_other_file(run, tmp_path):
    run(ROW_LOOP, "--html page.html")
    page = ET.parse(tmp_path / "page.html").getroot()
    assert not [e for e in page.iter() if "src" in e.attrib or e.get("href", "#")[0] != "#"]
    assert "url(" not in page.find("head/style").text
    lanes = page.find(".//div[@class='lanes']")
    assert [span.text for span in lanes.findall("span[@class]")] == ["mul", "add", "copy 4 KiB"]


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)],
)
def test_colour_on_a_terminal(run, env, coloured):
    reader, terminal = pty.openpty()
    try:
        run(ROW_LOOP, env={"TERM": "xterm", **env}, stderr=terminal)
        text = os.read(reader, 4096)
    finally:
        os.close(reader)
        os.close(terminal)
    assert b"FAIL" in text
    assert (b"\x1b[" in text) == coloured
