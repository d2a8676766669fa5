"""Reading and writing gpuflight-tests.json."""

import json
import os
import random
import re
import stat
import sys

import pytest
from harness import ROOT
from suites import ENV

sys.path.insert(0, str(ROOT / "python"))
from gpuflight._suite import record_file  # noqa: E402
from gpuflight._suite.record_file import Entry, RecordError  # noqa: E402

TESTS = {
    "b.py::test_größe[a::b]": Entry({"launches": 2, "bytes_to_host": 1024}, "0123abcd:2"),
    'a.py::test_"{"': Entry({"syncs": 0}),
}
TEXT = """\
{
  "version": 1,
  "tests": {
    "a.py::test_\\"{\\"": {"syncs": 0},
    "b.py::test_größe[a::b]": {"launches": 2, "bytes_to_host": 1024, "work": "0123abcd:2"}
  }
}
"""


def test_the_format():
    assert record_file.render(TESTS).decode() == TEXT
    for tests in {}, {"\udcff.py::test_\n": Entry({})}:
        assert record_file.parse(record_file.render(tests), "file") == tests


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("1024", "1024.0").encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("1024", '"1 KiB"').replace('"syncs"', '"copies": null, "syncs"').encode(),
        json.dumps(json.loads(TEXT), sort_keys=True, indent="\t").encode(),
    ],
    ids=["bom", "utf-16", "float", "crlf", "units-and-null", "reformatted"],
)
def test_it_is_read_as_people_save_it(content):
    assert record_file.parse(content, "file") == TESTS


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        (TEXT, "", 1, "not valid JSON"),
        (TEXT, "[]", 1, "must be an object"),
        (TEXT, "[" * 100_000, 1, "nested too deeply"),
        ('"version": 1', '"version": 2', 2, "upgrade gpuflight"),
        ('"version": 1', '"version": true', 2, 'starts with "version": 1'),
        ('"tests"', '"regions"', 3, "unknown key 'regions'"),
        ('{"syncs": 0}', "4", 4, "must be an object"),
        ('{"syncs": 0},', '{"syncs": 0}', 4, "not valid JSON"),
        ('2"}', '2"},', 5, "not valid JSON"),
        ("0},\n", '0},\n    "a.py::test_\\"{\\"": {},\n', 5, "is there twice"),
        ("0},\n", "0},\n=======\n", 5, "a merge conflict"),
        ('"launches"', '"lanches"', 5, "did you mean launches"),
        ('"launches": 2', '"launches": -2', 5, "is no limit"),
        ('"launches": 2', '"launches": 2.5', 5, "is no limit"),
        ('"launches": 2', '"launches": ' + "9" * 5000, 5, "is no limit"),
        ('"launches": 2', '"launches": "2KiB"', 5, "is no limit"),
        ("1024", '"1 parsec"', 5, '"64MiB"'),
        ('"0123abcd:2"', "7", 5, "not as gpuflight wrote it"),
        ("ö", "\udcf6", 5, "save the file as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_named_with_its_line(old, new, line, words):
    with pytest.raises(RecordError, match=f"^file:{line}: .*{re.escape(words)}"):
        record_file.parse(TEXT.replace(old, new).encode(errors="surrogateescape"), "file")


def test_any_bytes_give_a_record_that_can_be_written_back_or_an_error_with_a_line():
    chance = random.Random(int(os.environ.get("GPUFLIGHT_SEED", "1")))
    pieces = [*re.findall(rb'"[^"]*"|.', TEXT.encode(), re.DOTALL), b"null", b"NaN", b"1e9", b"-"]
    pieces += [b"[", b"]", b"{}", b"\\ud800", b"\0", b"\xff\xfe", b"\r", b"\n>>>>>>> x\n"]
    read = refused = 0
    for _ in range(20_000):
        content = bytearray(TEXT.encode())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 0, 1, 8, 60])] = chance.choice(pieces)
        try:
            tests = record_file.parse(bytes(content), "file")
        except RecordError as error:
            line = int(re.match(r"file:(\d+): .+; .+$", str(error))[1])
            assert 1 <= line <= content.count(b"\n") + content.count(b"\r") + 1, content
            refused += 1
        else:
            assert record_file.parse(record_file.render(tests), "file") == tests, content
            read += 1
    assert min(read, refused) > 500


def test_what_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dangling").symlink_to("nowhere")
    for name, words in ("pipe", "no regular"), (".", "no regular"), ("dangling", "cannot read"):
        with pytest.raises(RecordError, match=words):
            record_file.load(tmp_path / name)


def test_writers_at_once_lose_nothing(bed, tmp_path):
    script = """if True:
        import pathlib, sys
        from gpuflight._suite.record_file import Entry, update
        for i in range(40):
            update(pathlib.Path("record.json"), {f"{sys.argv[1]}{i}": Entry({"syncs": i})}, [])
    """
    writers = [bed.spawn([sys.executable, "-c", script, name], env=ENV) for name in "abcd"]
    assert [writer.wait().status for writer in writers] == [0] * 4
    assert len(record_file.load(tmp_path / "record.json")) == 160


def test_a_link_the_mode_and_the_owner_stay(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.write_text(TEXT)
    real.chmod(0o640)
    link.symlink_to(real.name)
    owner = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    record_file.update(link, {"c": Entry({})}, ['a.py::test_"{"'])
    status = real.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o640, *owner)
    assert link.is_symlink() and list(record_file.load(real)) == ["b.py::test_größe[a::b]", "c"]


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(command, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/record.json").write_text(TEXT)
    script = """if True:
        import pathlib, resource
        from gpuflight._suite.record_file import Entry, update
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
        update(pathlib.Path("in/record.json"), {"c" * 9000: Entry({})}, [])
    """
    result = command([sys.executable, "-B", "-c", script], env=ENV)
    assert "cannot write in/record.json: File too large" in result.stderr
    assert [path.read_text() for path in (tmp_path / "in").iterdir()] == [TEXT]
