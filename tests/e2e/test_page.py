"""The HTML page in a real browser."""

import json
import os
import shutil
import sys

import pytest
from harness import ERROR, FAIL, PASS, ROOT, missing, need
from test_reports import HOSTILE

try:
    import browser
    from selenium.webdriver import ActionChains, Keys
except ImportError:
    browser = None

ROW = 20  # the height of a box
LIBRARY = """\
import standin


def model():
    layer()


def layer():
    standin.launch("gemm", 1024)


def update(count):
    for item in range(count):
        standin.launch("adam", item // 100 + 1)
"""
TRAIN = """\
import gpuflight
import shelf
import standin


def log():
    # One value at a time.
    for _ in range(30):
        standin.launch("norm")
        standin.sync()


for step in range(4):
    with gpuflight.region("step"):
        for _ in range(10 if step else 14):
            shelf.model()
        log()
with gpuflight.region("save"):
    standin.copy("d2h")
"""


def started(**options):
    need("chromium")
    need("chromedriver")
    if not browser:
        missing("selenium")
    with browser.chromium(**options) as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium():
    yield from started()


@pytest.fixture(scope="module")
def chromium_without_scripts():
    yield from started(scripts=False)


class Page:
    def __init__(self, driver, path, width=1100, dark=False):
        self.driver, self.address = driver, path.as_uri()
        browser.set_window(driver, width, 2000, dark)
        driver.get("about:blank")
        for log in "browser", "performance":
            driver.get_log(log)
        driver.get(self.address)

    def all(self, selector):
        """Those that a reader can see."""
        found = self.driver.find_elements("css selector", selector)
        return [element for element in found if element.is_displayed()]

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def press(self, text):
        (control,) = (each for each in self.all("button, label") if each.text == text)
        control.click()

    def point(self, row, across):
        """Moves the mouse to a row of the flame graph, a share of the way across."""
        graph = self.one(".graph")
        width, height = graph.size["width"], graph.size["height"]
        offset = (across - 0.5) * width, (row + 0.5) * ROW - height / 2
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(graph, *offset)

    def box(self, row, across=0.01):
        self.point(row, across).perform()
        return self.one(".readout .label").text

    def column(self, across=0.01):
        """The boxes under the root, as far down as the graph goes."""
        return [self.box(row, across) for row in range(1, self.one(".graph").size["height"] // ROW)]

    def picture(self):
        return self.one(".graph").screenshot_as_png

    def assert_quiet(self):
        """Nothing on the console, where a breach of the policy would show, and nothing fetched."""
        assert self.driver.get_log("browser") == []
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        asked = [e["params"]["request"] for e in events if e["method"].endswith("WillBeSent")]
        assert {request["url"] for request in asked} == {self.address}


@pytest.fixture
def visit(chromium, tmp_path):
    """visit(): opens page.html, and at the end asserts that it stayed quiet."""
    opened = []

    def open_page(**options):
        if opened:
            opened.pop().assert_quiet()
        opened.append(Page(chromium, tmp_path / "page.html", **options))
        return opened[0]

    yield open_page
    for page in opened:
        page.assert_quiet()


@pytest.fixture
def train(run, tmp_path):
    """train(SOURCE, FLAGS): runs it with the library `shelf`, and writes page.html."""
    packages = tmp_path / "site-packages"
    packages.mkdir()
    shutil.copy(ROOT / "tests/standin/standin.py", packages)
    (packages / "shelf.py").write_text(LIBRARY)

    def run_source(source=TRAIN, flags=""):
        (tmp_path / "train.py").write_text(source)
        env = {"PYTHONPATH": f"{packages}:{ROOT}/python"}
        return run(["train.py"], f"--html page.html {flags}", program=sys.executable, env=env)

    return run_source


def source_rows(page):
    """By line number: the amounts, the kind of bar, and the text."""
    rows = {}
    for row in page.all(".source tr:not(.file, .gap)"):
        cells = row.find_elements("css selector", "td, th")
        *amounts, number, text = (cell.get_property("textContent") for cell in cells)
        rows[int(number)] = (
            amounts,
            row.get_attribute("class").removesuffix("quiet").strip(),
            text,
        )
    return rows


def test_the_finding_comes_first_and_reads_without_scripts(
    train, chromium_without_scripts, tmp_path
):
    result = train()
    assert result.status == FAIL
    page = Page(chromium_without_scripts, tmp_path / "page.html")
    (culprit,) = result.json["reasons"][0]["culprits"]
    finding = page.one(".finding.fail")
    for part in (
        "step",
        "train.py:8",
        "a visit",
        "for _ in range(30):",
        culprit["work"],
        culprit["advice"],
    ):
        assert part in finding.text
    assert finding.location["y"] < page.all(".region")[0].location["y"]
    assert page.texts(".region .title") == ["step", "save"]
    assert page.texts(".flame") == ["The flame graph needs scripts."] * 2
    assert source_rows(page)[10][2] == "        standin.sync()"


def test_the_measures_change_what_is_widest(train, visit):
    train()
    page = visit()
    assert page.box(5) == "… standin"
    assert page.box(6) == "norm"
    assert page.one(".readout .amounts").text.endswith("(73% of the launches)")
    page.press("waits")
    assert page.column(0.99)[-1] == "stream sync"
    assert page.one(".readout .amounts").text.startswith("30 waits, ")
    assert page.one(".readout .amounts").text.endswith("(100% of the waits)")
    page.press("time")
    page.box(0)
    assert page.one(".readout .amounts").text.endswith("s (100% of the time)")
    assert page.texts(".measures :disabled") == ["copies", "memsets"]


def test_memsets_are_no_copies_and_a_copy_with_its_sync_is_one_wait(train, visit):
    train(
        "import standin\n"
        "standin.launch(), standin.memset(), standin.memset(), standin.memset()\n"
        "standin.copy('h2d', pageable=True), standin.sync()\n"
        "standin.copy('h2d', pageable=True)\n"
    )
    page = visit()
    assert page.texts(".source .file th")[:4] == ["launches", "copies", "memsets", "waits"]
    rows = source_rows(page)
    assert [rows[line][0][:4] for line in (2, 3, 4)] == [
        ["1", "", "3", ""],
        ["", "1", "", "1"],
        ["", "1", "", "1"],
    ]
    page.box(0)
    assert page.one(".readout .amounts").text.startswith("1 launch, 2 copies, 3 memsets, 2 waits")


def test_time_is_drawn_as_the_report_has_it(train, cli, visit, tmp_path):
    result = train()
    step = result.regions["step"]
    for path in step["paths"]:
        path["host_ns"] = 36_000_000 if step["work"][path["work"]]["name"] == "gemm" else 2_000_000
    (tmp_path / "saved.json").write_text(json.dumps(result.json))
    cli("report saved.json --html page.html")
    page = visit()
    page.press("time")
    assert page.box(5, 0.85) == "gemm"
    assert page.one(".readout .amounts").text == "11 launches, 9 ms (90% of the time)"


def test_a_click_zooms_and_the_button_zooms_out(train, visit):
    train()
    page = visit()
    whole = page.column()
    assert whole[:3] == ["↻ for step in range(4):", "log()", "↻ for _ in range(30):"]
    page.point(2, 0.99).click().perform()
    assert page.column()[1:] == [
        "↻ for _ in range(10 if step else 14):",
        "shelf.model()",
        "… shelf, standin",
        "gemm",
    ]
    page.press("Zoom out")
    assert page.column() == whole
    assert not page.all(".reset")


def test_the_keyboard_does_what_the_mouse_does(train, visit):
    train()
    page = visit()
    page.one(".graph").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.DOWN, Keys.ENTER)
    assert page.one(".readout .label").text == "shelf.model()"
    assert page.box(5) == "gemm"
    page.one(".graph").send_keys(Keys.ESCAPE, Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP)
    assert page.one(".readout .label").text == "log()"


def test_a_wide_and_deep_tree_is_drawn_whole_with_no_element_for_each_box(train, visit):
    down = "import standin\ndef down(n):\n    down(n - 1) if n else standin.launch('deep')\n"
    train(down + "down(30)\n" * 100)
    page = visit()
    assert page.box(34, 0.995) == "deep"
    assert len(page.driver.find_elements("css selector", ".flame *")) < 100


def test_libraries_unfold_and_the_zoom_stays(train, visit):
    train()
    page = visit()
    page.point(3, 0.99).click().perform()
    assert page.column()[3:] == ["… shelf, standin", "gemm"]
    page.press("Fold libraries")
    assert page.column()[3:] == ["model", "layer", "launch", "gemm"]


def test_a_failing_loop_of_a_library_is_never_folded(train, visit):
    assert train("import shelf\nshelf.update(40)\n").status == FAIL
    page = visit()
    assert page.column() == [
        "shelf.update(40)",
        "↻ for item in range(count):",
        "… shelf, standin",
        "adam",
    ]
    assert source_rows(page)[2][1:] == ("failing", "shelf.update(40) calls a loop of 40 turns")


def test_search_adds_up_what_matches_once_and_sees_into_folds(train, visit):
    train()
    page = visit()
    plain, field = page.picture(), page.one("[type=search]")
    for text, found in [
        ("LAYER", "11 launches, 27%"),
        ("norm", "30 launches, 73%"),
        ("train.py", "41 launches, 100%"),
        ("(.*", "0 launches, 0%"),
    ]:
        field.send_keys(text)
        assert page.one(".matches").text == found
        assert page.picture() != plain
        field.send_keys(Keys.BACKSPACE * len(text))
    assert page.picture() == plain


def test_warm_up_can_be_left_out(train, visit):
    train()
    page = visit()
    assert page.one(".readout .amounts").text.startswith("41 launches, 30 waits")
    page.press("Leave out warm-up")
    assert page.one(".readout .amounts").text.startswith("40 launches, 30 waits")


def test_the_source_has_counts_and_loops(train, visit):
    train()
    rows = source_rows(visit())
    counts = {number: (amounts[:2], bar, text) for number, (amounts, bar, text) in rows.items()}
    assert counts[7] == (["", ""], "", "    # One value at a time.")
    assert counts[8] == (["30", "30"], "failing", "    for _ in range(30): 30 turns")
    assert counts[9] == (["30", ""], "failing", '        standin.launch("norm")')
    assert counts[10] == (["", "30"], "failing", "        standin.sync()")
    assert counts[13] == (["41", "30"], "looped", "for step in range(4):")
    assert counts[16] == (["11", ""], "looped", "            shelf.model()")
    assert counts[18][1] == ""
    assert rows[8][0][2].endswith("s")


def test_a_line_that_recurses_counts_its_work_once(train, visit):
    train(
        "import shelf\ndef walk(depth):\n    shelf.model()\n"
        "    if depth:\n        walk(depth - 1)\nwalk(5)\n"
    )
    rows = source_rows(visit())
    assert [rows[line][0][0] for line in (3, 5, 6)] == ["6", "5", "6"]


def test_a_saved_report_gives_the_same_page_without_its_files(train, cli, tmp_path):
    saved = train().json_path
    (tmp_path / "train.py").unlink()
    (tmp_path / "elsewhere").mkdir()
    cli(["report", saved, "--html", tmp_path / "again.html"], cwd=tmp_path / "elsewhere")
    assert (tmp_path / "again.html").read_text() == (tmp_path / "page.html").read_text()


def test_merged_reports_keep_each_excerpt_once(train, cli):
    saved = train().json_path
    shutil.copy(saved, saved.with_name("other.json"))
    merged = json.loads(cli(["report", saved, saved.with_name("other.json"), "--json", "-"]).stdout)
    assert merged["excerpts"] == json.loads(saved.read_text())["excerpts"]
    assert [os.path.basename(each["file"]) for each in merged["excerpts"]] == ["train.py"]


def test_two_versions_of_a_line_each_keep_their_work(train, cli, visit, tmp_path):
    for name, count in ("a", 2), ("b", 3):
        source = f"import standin\nfor _ in range({count}): standin.launch()\n"
        (tmp_path / f"{name}.json").write_text(json.dumps(train(source).json))
    cli("report a.json b.json --html page.html")
    assert visit().texts(".source tr:not(.file, .quiet) > :first-child") == ["1.5", "1"]


def test_a_report_keeps_a_bounded_part_of_the_source_and_its_busiest_line(train):
    calls = ("shelf.model()\n" + "pass\n" * 9) * 1500
    result = train(f"import shelf\n{calls}shelf.update(9)\n")
    lines = [line for excerpt in result.json["excerpts"] for line in excerpt["lines"]]
    assert 9000 < len(lines) <= 10000
    assert lines[-1] == "shelf.update(9)"


def test_regions_are_shown_one_at_a_time(train, visit):
    train()
    page = visit()
    assert page.texts(".region .title") == ["step"]
    page.press("save")
    assert page.texts(".region .title") == ["save"]
    assert page.column()[-1] == "device-to-host copy"
    page.one(".finding.fail a").click()
    assert page.texts(".region .title") == ["step"]


@pytest.mark.parametrize("flags", ["", "--no-lines"])
def test_work_is_drawn_with_or_without_stacks(run, visit, flags):
    script = "capture a [ launch node 1 128 5 ] begin r replay a 3 launch k end"
    assert run(script, f"--html page.html {flags}").status == PASS
    assert visit().one(".readout .amounts").text.startswith("4 launches, ")


def test_a_report_of_the_first_format_is_drawn_by_its_lines(cli, visit):
    cli(["report", ROOT / "tests/samples/report-1.json", "--html", "page.html"])
    assert len(visit().column()) == 2


def test_an_error_has_a_page_too(cli, visit):
    assert cli("run --html page.html ./absent").status == ERROR
    assert "absent" in visit().one("header").text


def test_text_from_the_program_stays_text(train, visit):
    names = [*HOSTILE, (b"</template></script><!--", "</template></script><!--")]
    source = "import gpuflight, standin\n"
    source += "class Raw(bytes):\n    encode = lambda self: bytes(self)\n"
    source += "with gpuflight.region('<b>r</b>'):\n"
    for name, _ in names:
        source += f"    standin.launch(Raw({name!r}), 1024)  # </code><img src=x>\n"
    train(source)
    page = visit()
    drawn = {page.box(3, (i + 0.5) / len(names)) for i in range(len(names))}
    assert drawn == {shown for _, shown in names}
    assert page.texts(".region .title") == ["<b>r</b>"]
    assert source_rows(page)[5][2].endswith("# </code><img src=x>")
    assert not page.driver.find_elements("css selector", "img, i, body script, .title b")


def test_the_policy_lets_no_other_script_run(train, chromium, tmp_path):
    train()
    path = tmp_path / "page.html"
    path.write_text(path.read_text().replace("<body>", "<body><script>window.ran = 1</script>"))
    Page(chromium, path)
    assert chromium.execute_script("return window.ran") is None
    assert "Content Security Policy" in chromium.get_log("browser")[0]["message"]


def test_the_page_fits_a_phone_and_follows_the_theme(train, visit):
    train()
    light = visit(width=380).picture()
    page = visit(width=380, dark=True)
    assert page.picture() != light
    first_pixel = "return [...arguments[0].getContext('2d').getImageData(0, 0, 1, 1).data]"
    assert page.driver.execute_script(first_pixel, page.one(".graph")) == [0x25, 0x2B, 0x36, 255]
    assert page.driver.execute_script("return document.documentElement.scrollWidth") == 380
    # No button breaks its word, and no remark covers a line of source.
    heights = {button.size["height"] for button in page.all(".measures button")}
    assert len(heights) == 1 and max(heights) < 2 * ROW
    rows = page.all(".source tr:has(.remarks)")
    assert rows
    for row in rows:
        code, remarks = (row.find_element("css selector", it).rect for it in ("code", ".remarks"))
        assert remarks["x"] >= code["x"] + code["width"] - 1


def test_each_visit_has_its_bar(run, visit):
    sizes = [9, 9, 2, 2, 5, 2]
    run(" ".join(f"begin r launch k 1024 128 {n} end" for n in sizes), "--skip 1 --html page.html")
    page = visit()
    bars = page.all(".history svg")[0].find_elements("css selector", "rect")
    said = [bar.get_property("textContent") for bar in bars]
    assert said[0] == "visit 1: 9, warm-up"
    assert said[2:] == ["visit 3: 2", "visit 4: 2", "visit 5: 5", "visit 6: 2"]
    assert bars[4].rect["y"] < bars[3].rect["y"] == bars[5].rect["y"]


def test_a_spike_shows_in_a_long_run(run, visit):
    calm = "repeat 1000 [ begin r launch k 1024 end ]"
    run(f"{calm} begin r launch k 1024 128 7 end {calm}", "--html page.html")
    bars = visit().all(".history svg")[0].find_elements("css selector", "rect")
    said = [bar.get_property("textContent") for bar in bars]
    assert said[-2:] == ["visit 1001-1008: 7", "visit 1009-2001: 1"]


@pytest.fixture
def two_reports(train, tmp_path):
    shutil.copy(train().json_path, tmp_path / "slow.json")
    fixed = TRAIN.replace("range(30)", "range(2)").replace('"save"', '"store"')
    shutil.copy(train(fixed).json_path, tmp_path / "fast.json")


def test_diff_puts_two_reports_side_by_side(two_reports, cli, visit):
    result = cli("diff --html page.html slow.json fast.json")
    assert (result.status, result.stdout) == (PASS, cli("diff slow.json fast.json").stdout)
    page = visit(width=1400)
    assert page.texts("header h1") == ["FAIL", "PASS"]
    assert page.texts("nav button") == ["step", "store", "save", "(program)"]
    rows = [" ".join(row.split()) for row in page.texts(".changes tr")]
    assert "launches 44 16 -28" in rows
    assert 'norm 30 2 -28 train.py:9 standin.launch("norm")' in rows
    before, after = page.all(".graph")
    assert before.location["y"] == after.location["y"]
    assert [text.split(",")[0] for text in page.texts(".amounts")] == ["41 launches", "13 launches"]
    page.press("save")
    assert len(page.all(".graph")) == 1
    assert "pass before, absent after" in page.one(".region h2").text


def test_diff_guards_its_page_like_any_output(two_reports, cli, tmp_path):
    saved = (tmp_path / "slow.json").read_text()
    assert "would overwrite an input" in cli("diff --html slow.json slow.json fast.json").stderr
    assert (tmp_path / "slow.json").read_text() == saved
    assert cli("diff --html /dev/full slow.json fast.json").status == ERROR
    assert cli("diff --html page.html slow.json absent.json").status == ERROR
    assert "<h1>ERROR</h1>" in (tmp_path / "page.html").read_text()
    text = cli("diff --html - slow.json fast.json").stdout
    assert text.startswith("<!DOCTYPE html>") and text.endswith("</html>\n")


def test_a_broken_limit_is_marked_in_the_source(train, visit):
    assert (
        train("import shelf\nshelf.update(1)\nshelf.update(5)\n", "--max-launches 3").status == FAIL
    )
    page = visit()
    assert [source_rows(page)[line][1] for line in (2, 3)] == ["", "failing"]
    assert page.one(".source .failing .rank").get_attribute("data-finding") == "1"


def test_many_findings_unfold_without_scripts(run, chromium_without_scripts, tmp_path):
    script = " ".join(f"begin r{n} launch k{n} 1024 128 {n} end" for n in range(2, 12))
    run(script, "--max-launches 1 --no-lines --html page.html")
    page = Page(chromium_without_scripts, tmp_path / "page.html")
    assert page.texts(".finding > summary code") == [f"r{n}" for n in range(11, 5, -1)]
    page.one(".rest > summary").click()
    assert page.texts(".finding > summary code") == [f"r{n}" for n in range(11, 1, -1)]


def test_the_steps_of_an_unmarked_program_are_grouped_or_drawn(train, visit):
    source = (
        "import shelf, standin\nfor step in range(20):\n    shelf.model()\n    shelf.model()\n"
        "    if step % 10 == 9:\n        standin.sync()\n"
    )
    train(source)
    heading, *rows = (text.split() for text in visit().texts(".region > .scroll tr:has(.number)"))
    assert heading == ["steps", "time", "launches", "kernels", "syncs"]
    assert [(row[0], row[3:]) for row in rows] == [("17", ["2", "2"]), ("2", ["2", "2", "1"])]

    train(source, "--steps")
    syncs = visit().all(".history svg")[1].find_elements("css selector", "rect")
    assert [bar.get_property("textContent") for bar in syncs] == ["step 10: 1", "step 20: 1"]
