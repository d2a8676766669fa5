"""Scores saved reports of one set of the corpus against its labels.

    python tests/gpu/corpus/score.py tuning FOLDER_OF_REPORTS
    python tests/gpu/corpus/score.py tuning      # only checks that the labels resolve

The rule is tuned on `tuning`. `held_out` measures it: whoever changes the rule after reading
those cases or their misses must write fresh ones. All labels are model-labelled, from the table
of loop verdicts and before any run.

A label is `@passes(...)` or `@fails(...)` above its case; in CUDA C, in a comment. The line to
change ends in the comment `<- change`, within the case. Where several do, any of them is right.

    at       the line's text instead, or a list of them, where it lies outside the case
    library  the tail of the library's file that holds that text
    turns    the loop's true number of turns
    advice   a pattern that the advice must match
    avoid    a pattern that it must not match
    warning  a pattern that a warning about the region must match
    field    a case from the field, which must be right in all of these
"""

import argparse
import ast
import importlib.util
import json
import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
SETS = ("tuning", "held_out")
VERDICTS_NEEDED, LINES_NEEDED = 0.95, 0.90
MARKER = "<- change"
LABEL = re.compile(
    r"^(?:// )?@(?P<call>(?:passes|fails)\(.*?\))\n(?:def|static void) (?P<name>\w+)\(", re.M | re.S
)
END_OF_CASE = re.compile(r"^(\}|[^\s{#])", re.M)


@dataclass(frozen=True)
class Label:
    name: str
    path: Path
    verdict: str
    lines: tuple[int, ...] = ()
    at: tuple[str, ...] = ()
    library: str = ""
    turns: int | None = None
    advice: str = ""
    avoid: str = ""
    warning: str = ""
    field: bool = False

    @property
    def place(self):
        if self.library:
            return f"{self.library}: {' or '.join(self.at)}"
        return f"{self.path.name}:{' or '.join(map(str, self.lines))}"

    def in_own_file(self, site):
        file = site.get("file", "")
        return file == self.path.name or Path(file).parts[-2:] == self.path.parts[-2:]

    def names(self, site):
        if not self.library:
            return self.in_own_file(site) and site.get("line") in self.lines
        return site.get("file", "").endswith(self.library) and any(
            text in site.get("source", "") for text in self.at
        )


def files_of(which):
    return sorted(path for path in (HERE / which).iterdir() if path.suffix in (".py", ".cu"))


def line_with(path, source, text):
    code = LABEL.sub(lambda label: "\n" * label[0].count("\n"), source).splitlines()
    found = [number for number, line in enumerate(code, 1) if text in line]
    if len(found) != 1:
        raise ValueError(f"{path}: {len(found)} lines hold {text!r}")
    return found[0]


def marked_lines(source, start):
    """Within the function whose first line holds the offset `start`."""
    end = END_OF_CASE.search(source, source.index("\n", start))
    body = source[start : end.start() if end else None].splitlines()
    first = source.count("\n", 0, start) + 1
    return [number for number, line in enumerate(body, first) if line.endswith(MARKER)]


def read_labels(path):
    source = path.read_text()
    for found in LABEL.finditer(source):
        call = ast.parse(found["call"], mode="eval").body
        keys = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        at = keys.pop("at", ())
        at = (at,) if isinstance(at, str) else tuple(at)
        lines = marked_lines(source, found.end())
        if "library" not in keys:
            lines += [line_with(path, source, text) for text in at]
        verdict = "fail" if call.func.id == "fails" else "pass"
        if (verdict == "fail") != bool(lines or at):
            raise ValueError(f"{path}: {found['name']} must name a line if and only if it fails")
        yield Label(found["name"], path, verdict, tuple(lines), at, **keys)


@cache
def labels_of(which):
    labels = [label for path in files_of(which) for label in read_labels(path)]
    if len({label.name for label in labels}) != len(labels):
        raise ValueError(f"two cases of {which} share a name")
    return labels


def stale_labels(which):
    """Lines that an installed library no longer has. It imports none of them."""
    for label in labels_of(which):
        package, _, rest = label.library.partition("/")
        if spec := package and importlib.util.find_spec(package):
            path = Path(spec.origin).parent / rest
            if not path.exists() or not all(text in path.read_text() for text in label.at):
                yield f"{label.name}: not in the installed source: {label.place}"


def place_of(site):
    if site.get("file"):
        return f"{site['file']}:{site.get('line')}  {site.get('source', '').strip()}".strip()
    return json.dumps(site) if site else "no line"


def words_of(finding):
    return " ".join([finding["code"], finding["message"], *finding.get("details", [])])


@dataclass
class Result:
    """What a report says of a case. `misses` is by aspect."""

    label: Label
    report: dict
    region: dict
    raised: str = ""

    def __post_init__(self):
        reasons = [found for found in self.findings("reasons") if found["code"] == "loop"]
        self.site = (reasons[0].get("site") or {}) if reasons else {}
        guilty = [loop for loop in self.region.get("loops", []) if loop.get("guilty")]
        shown = [loop for loop in guilty if place_of(loop.get("site") or {}) == place_of(self.site)]
        self.loop = (shown or guilty or [{}])[0]
        # Repeats that no loop explains have their advice in the reason alone.
        self.advice = self.loop.get("advice") or "" if self.loop else self.told(reasons[:1])
        self.verdict = "raised" if self.raised else self.region.get("verdict", "no region")
        self.misses = dict(self.compare())

    def findings(self, key):
        return [found for found in self.report.get(key, []) if found["region"] == self.label.name]

    @staticmethod
    def told(findings):
        return " ".join(map(words_of, findings))

    def compare(self):
        label = self.label
        if self.verdict != label.verdict:
            yield "verdict", f"expected {label.verdict}, got {self.raised or self.verdict}"
        if label.warning and not re.search(label.warning, self.told(self.findings("warnings"))):
            yield "warning", f"expected one with /{label.warning}/"
        if label.verdict == "pass":
            return
        if self.verdict != "fail" or not label.names(self.site):
            yield "line", f"expected {label.place}"
        if self.verdict != "fail":
            return
        if label.turns is not None and self.loop.get("turns") != label.turns:
            yield "turns", f"expected {label.turns}"
        if label.library and not any(map(label.in_own_file, self.loop.get("stack", []))):
            yield "stack", "expected the user's call above the library's loop"
        if label.advice and not re.search(label.advice, self.advice, re.I):
            yield "advice", f"expected /{label.advice}/"
        elif label.avoid and re.search(label.avoid, self.advice, re.I):
            yield "advice", f"expected no /{label.avoid}/"

    def __str__(self):
        lines = [f"{self.label.name} ({self.label.path.name}{', field' * self.label.field})"]
        lines += [f"  {aspect}: {miss}" for aspect, miss in self.misses.items()]
        if self.site or self.loop:
            lines.append(f"  got {place_of(self.site)}")
            lines.append(f"  got turns {self.loop.get('turns')}, advice {self.advice!r}")
        return "\n".join(lines)


@dataclass
class Score:
    results: list[Result]

    def right(self, aspect):
        """How many are right, and of how many. A loop that was missed has a wrong line."""
        judged = [r for r in self.results if aspect == "verdict" or r.label.verdict == "fail"]
        return sum(aspect not in result.misses for result in judged), len(judged)

    def share(self, aspect):
        right, count = self.right(aspect)
        return right / count

    def missed(self, aspect):
        return "\n".join(str(result) for result in self.results if aspect in result.misses)

    @property
    def blamed_threads(self):
        return [
            f"{result.label.name}: {place_of(reason['site'])}"
            for result in self.results
            for reason in result.findings("reasons")
            if (reason.get("site") or {}).get("kind") == "thread"
        ]

    @property
    def good(self):
        return (
            self.share("verdict") >= VERDICTS_NEEDED
            and self.share("line") >= LINES_NEEDED
            and not self.blamed_threads
            and not any(r.raised or (r.label.field and r.misses) for r in self.results)
        )

    def __str__(self):
        lines = [str(result) for result in self.results if result.misses]
        lines += [f"a thread is blamed in {text}" for text in self.blamed_threads]
        for title, aspect in (("verdicts", "verdict"), ("first lines", "line")):
            right, count = self.right(aspect)
            lines.append(f"{title}: {right} of {count} right ({right / count:.1%})")
        wrong = [(result.label.verdict, result.verdict) for result in self.results]
        lines.append(f"loops missed: {wrong.count(('fail', 'pass'))}")
        lines.append(f"false alarms: {wrong.count(('pass', 'fail'))}")
        for aspect in ("turns", "advice"):
            lines.append(f"wrong {aspect}: {sum(aspect in r.misses for r in self.results)}")
        if field := [not result.misses for result in self.results if result.label.field]:
            lines.append(f"field cases: {sum(field)} of {len(field)} right")
        return "\n".join(lines)


def score(which, folder):
    """From every report under `folder`, and each stdout.txt that says what raised."""
    found, raised = {}, {}
    for path in sorted(Path(folder).rglob("*.json")):
        report = json.loads(path.read_text())
        found |= {region["name"]: (report, region) for region in report.get("regions", [])}
    for path in Path(folder).rglob("stdout.txt"):
        raised.update(re.findall(r"^case (\w+) (raised.*)", path.read_text(errors="replace"), re.M))
    return Score(
        [
            Result(label, *found.get(label.name, ({}, {})), raised.get(label.name, ""))
            for label in labels_of(which)
        ]
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=SETS)
    parser.add_argument("folder", nargs="?", type=Path)
    arguments = parser.parse_args()
    if arguments.folder:
        if not arguments.folder.is_dir():
            parser.error(f"{arguments.folder} is not a folder")
        print(outcome := score(arguments.set, arguments.folder))
        return not outcome.good
    verdicts = [label.verdict for label in labels_of(arguments.set)]
    stale = list(stale_labels(arguments.set))
    print(*stale, f"{verdicts.count('pass')} pass, {verdicts.count('fail')} fail", sep="\n")
    return bool(stale)


if __name__ == "__main__":
    sys.exit(main())
