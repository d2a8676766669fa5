"""Figures that join several visits or ranks must be those of some one visit."""

import json

from harness import FAIL, PASS, PROGRAM

SAME = "repeat 2 [ begin s launch k 1 128 5 end ]"
OTHER_BLOCK = "begin s launch k 1 128 5 end begin s launch k 1 256 5 end"


def test_diff_sees_no_change_in_a_visit_with_another_block_size(run, cli):
    before, after = run(SAME), run(OTHER_BLOCK)
    assert "No change." in cli(["diff", before.json_path, after.json_path]).stdout


def test_diff_sees_no_change_when_visits_take_turns_between_a_graph_and_launches(run, cli):
    graph = "capture a [ launch k 1 128 5 ] begin s replay a end begin s launch k 1 128 5 end"
    before, after = run(SAME), run(graph)
    rows = cli(["diff", "--region", "s", before.json_path, after.json_path]).stdout.splitlines()
    assert {row.split()[0] for row in rows if row.startswith("    ")} == {"graph"}


def test_a_baseline_holds_what_one_visit_held(run, tmp_path):
    assert run(OTHER_BLOCK, "--budget b.json --update").status == PASS
    baseline = json.loads((tmp_path / "b.json").read_text())["regions"]["s"]["baseline"]
    assert [item["count"] for item in baseline if item["kind"] == "kernel"] == [5]
    grown = run(OTHER_BLOCK.replace("256 5", "256 7"), "--budget b.json")
    assert grown.json["reasons"][0]["details"][0].startswith("+2 k (5 -> 7 a visit)")


def test_scale_holds_what_one_visit_held(cli, tmp_path):
    script = OTHER_BLOCK.replace(" 5 ", " {n} ").split()
    scaled = cli(["scale", "--json", "s.json", "--sizes", "8,16,32", "--", PROGRAM, *script])
    assert scaled.status == FAIL
    (series,) = json.loads((tmp_path / "s.json").read_text())["scale"]["regions"]
    assert [trend["max_per_visit"] for trend in series["trends"]] == [[8, 16, 32]]


def test_a_live_run_and_its_merged_ranks_blame_the_same_rank(run, cli, tmp_path):
    entry = {"max_syncs": 1, "allow_syncs": [{"kernel": "event sync"}]}
    (tmp_path / "b.json").write_text(json.dumps({"version": 1, "regions": {"s": entry}}))
    work = ["begin s launch k sync event 9 end", "begin s launch k sync stream 2 end"]
    both = "; ".join(f"WORLD_SIZE=2 RANK={rank} {PROGRAM} {work[rank]}" for rank in (0, 1))
    live = run(["-c", both], "--budget b.json", program="sh")
    parts = [run(work[r], "--budget b.json", env={"WORLD_SIZE": 2, "RANK": r}) for r in (0, 1)]
    merged = cli(["report", "--json", "-", *(part.json_path for part in parts)])
    assert live.json["reasons"][0]["rank"] == json.loads(merged.stdout)["reasons"][0]["rank"] == 1


def test_a_batch_of_copies_is_shown_as_one_operation(run):
    result = run("begin s repeat 20 [ copy-batch d2d 64 8 ] end")
    assert result.regions["s"]["loop"]["operations"] == 20
    assert "20 x [ 8 copies ]" in result.stderr


def test_the_json_holds_all_that_a_finding_shows(run):
    result = run("begin s repeat 20 [ launch k 1 33 ] end")
    (culprit,) = result.json["reasons"][0]["culprits"]
    assert culprit["work"] == "20 x [ k ]"
    assert " ".join(culprit["advice"].split()[:5]) in result.stderr
    warnings = result.regions["s"]["shape_warnings"]
    assert [warning["code"] for warning in warnings] == ["idle-sms", "partial-warp"]
