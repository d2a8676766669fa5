"""A region's history: its counts from visit to visit."""

import json


def launches(history):
    return [bucket["max"]["launches"] for bucket in history["buckets"]]


def test_each_visit_has_a_bucket_and_warm_up_is_marked(run):
    script = "begin a launch k 1 128 5 end repeat 3 [ begin a launch k end ]"
    result = run(script, "--skip 2 --region a")
    history = result.regions["a"]["history"]
    assert launches(history) == [5, 1, 1, 1]
    assert [bucket.get("skipped", 0) for bucket in history["buckets"]] == [1, 1, 0, 0]
    assert [bucket.get("warm_up", 0) for bucket in history["buckets"]] == [1, 0, 0, 0]


def test_a_region_of_one_visit_has_none(run):
    assert not any("history" in region for region in run("begin b launch k end").json["regions"])


def test_many_visits_share_buckets_and_keep_a_spike(run):
    plain = "repeat 500 [ begin a launch k end ]"
    result = run(f"{plain} begin a launch k 1 128 9 end {plain}")
    history = result.regions["a"]["history"]
    assert history["width"] == 4
    assert [bucket["visits"] for bucket in history["buckets"]] == [4] * 250 + [1]
    assert launches(history) == [1] * 125 + [9] + [1] * 125


def test_processes_and_merged_reports_take_the_maxima(run, cli, tmp_path):
    forked = run("fork 3 [ repeat 2 [ begin a launch k 1 128 7 end ] ]")
    assert [bucket["visits"] for bucket in forked.regions["a"]["history"]["buckets"]] == [1, 1]
    (tmp_path / "short.json").write_text(json.dumps(forked.json))
    (tmp_path / "long.json").write_text(json.dumps(run("repeat 300 [ begin a launch k end ]").json))
    merged = json.loads(cli("report --json - short.json long.json").stdout)
    history = next(region for region in merged["regions"] if region["name"] == "a")["history"]
    assert (history["width"], launches(history)) == (2, [7] + [1] * 149)


def test_empty_visits_count_like_any_other(run):
    busy, empty = "repeat 3 [ begin a launch k end ]", "repeat 4 [ begin a end ]"
    region = run(f"{busy} {empty} {busy} {empty}").regions["a"]
    assert launches(region["history"]) == ([1] * 3 + [0] * 4) * 2
    assert (region["visits"], region["steady"]["visits"], region["min_kernels"]) == (14, 13, 0)
