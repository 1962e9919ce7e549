import pytest

from tests.support.bumps import (
    commit_on,
    conflicting_bump,
    kept_texts,
    outcomes,
    quiet_bump,
    resolve,
    stop,
    subjects,
)
from tests.support.story import write_files


def by_hand(story, branch, onto, *commits):
    story.branch(branch, onto)
    story.git("cherry-pick", *commits)
    story.git("checkout", "-q", "main")


def test_the_nearest_source_is_taken_with_its_resolutions_and_what_production_gained(story):
    conflicting_bump(story)
    resolve(story, stop(story))
    story.release("v3", {"later.txt": "x\n"})
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})

    result = story.run("replay", "v3", "--no-auto", "--json")

    run = result.json
    assert [(source["branch"], source["drift"]) for source in run["sources"]] == [("fork-v2", 1), ("fork", 2)]
    assert outcomes(run) == dict.fromkeys(["one", "limit", "three", "late"], "clean")
    assert story.show("fork-v3", "limit.txt") == "limit = 52\n"
    assert "synced 1 new commit" in result.err
    assert "id: late" in story.manifest.read_text()


def test_what_an_earlier_candidate_left_out_is_not_brought_back(story):
    conflicting_bump(story)
    stop(story)
    story.run("skip", "--reason", "not needed")
    story.release("v3", {"later.txt": "x\n"})
    assert list(outcomes(story.run("replay", "v3", "--json").json)) == ["one", "three"]
    assert [row["fate"] for row in story.run("verify", "--json").json["patches"]] == [
        "kept",
        "dropped",
        "kept",
    ]


def test_a_candidate_made_by_hand_gets_the_manifests_ids_and_late_commits(story):
    quiet_bump(story)
    story.manifest.write_text(story.manifest.read_text().replace("id: two", "id: renamed"))
    by_hand(story, "fork-v2", "v2", "fork~1", "fork~2")
    story.release("v3", {"later.txt": "x\n"})
    run = story.run("replay", "v3", "--json").json
    assert (run["from"], list(outcomes(run))) == ("v2", ["renamed", "one", "three"])


def test_a_candidate_past_the_target_or_rolled_back_is_no_source(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v3")
    assert story.run("replay", "v2", "--json").json["from"] == "v1"
    story.run("promote", "fork-v2")
    story.run("rollback", "fork-v1-final")
    assert story.run("plan", "v3", "--json").json["from"] == "v1"


@pytest.mark.parametrize(
    ("given", "base", "size"), [("fork", "v1", 3), ("fork-v2", "v2", 3), ("v1..fork~1", "v1", 2)]
)
def test_from_names_the_source(story, given, base, size):
    quiet_bump(story)
    story.run("replay", "v2")
    story.release("v3", {"later.txt": "x\n"})
    run = story.run("replay", "v3", "--from", given, "--json").json
    assert (run["from"], len(run["picks"])) == (base, size)


def test_a_branch_whose_base_is_unknown_needs_a_range(story):
    quiet_bump(story)
    story.git("branch", "experiment", "fork~1")
    assert "--from BASE..experiment" in story.run("replay", "v2", "--from", "experiment", code=2).err


def test_sync_brings_a_late_commit_to_the_candidate_and_stops_at_its_conflict(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork", "Late", {"app.txt": "late\n"})
    assert "patchstack sync" in story.run("promote", code=1).err
    run = resolve(story, stop(story, "sync"), {"app.txt": "second, and late\n"})
    assert outcomes(run)["late"] == "manual"
    story.run("promote")
    assert subjects(story, "v2..fork") == ["One", "Two", "Three", "Late"]


def test_an_aborted_sync_still_blocks_promotion_and_can_be_run_again(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork", "Late", {"app.txt": "late\n"})
    stop(story, "sync")
    story.run("abort")
    assert "production has moved" in story.run("promote", code=1).err
    assert stop(story, "sync").exists()


def test_a_line_deleted_from_the_manifest_does_not_skip_its_commit(story):
    quiet_bump(story)
    lines = story.manifest.read_text().splitlines(keepends=True)
    story.manifest.write_text("".join(line for line in lines if "id: two" not in line))
    assert list(outcomes(story.run("replay", "v2", "--json").json)) == ["one", "two", "three"]


def test_a_rewritten_production_is_noticed_and_taken_only_on_request(story):
    quiet_bump(story)
    story.git("checkout", "-q", "fork")
    write_files(story.path, {"three.txt": "amended\n"})
    story.git("commit", "-qa", "--amend", "--no-edit")
    for command in (("sync",), ("replay", "v2")):
        assert "was rewritten" in story.run(*command, code=1).err
    synced = story.run("sync", "--rewritten", "--json").json
    assert synced["changed"] == [{"id": "three", "commit": story.oid("fork")}]
    assert kept_texts(story, "three.txt") == ["the three patch"]


def test_a_production_rebased_by_hand_gets_its_new_base(story):
    quiet_bump(story)
    story.git("rebase", "-q", "v2", "fork")
    story.run("sync", "--rewritten")
    production = story.run("status", "--json").json["production"]
    assert (production["base"], [patch["id"] for patch in production["patches"]]) == (
        "v2",
        ["one", "two", "three"],
    )
