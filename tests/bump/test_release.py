import pytest

from tests.support.bumps import (
    append_to_manifest,
    commit_on,
    conflicting_bump,
    kept_texts,
    quiet_bump,
    refs,
    resolve,
    stop,
)


def production(story):
    found = story.run("status", "--json").json["production"]
    return found["base"], found["tip"], [patch["id"] for patch in found["patches"]], found["unsynced"]


def test_tag_needs_checks_of_this_very_tip(story):
    quiet_bump(story)
    story.run("replay", "v2", "--no-check")
    assert "has not been checked" in story.run("tag", code=1).err
    story.run("check")
    assert story.run("tag", "--json").json["tag"] == "fork-v2-checked"
    assert story.run("tag", "--json").json["reused"]
    assert story.git("cat-file", "-t", "fork-v2-checked") == "tag"

    commit_on(story, "fork-v2", "Repair", {"repair.txt": "x\n"})
    story.run("tag", code=1)
    story.run("check")
    assert story.run("tag", "--json").json["tag"] == "fork-v2-checked-2"


def test_promote_freezes_production_moves_it_and_rewrites_the_stack(story):
    quiet_bump(story)
    append_to_manifest(story, "# A remark.\n")
    old = story.oid("fork")
    story.run("drop", "two", "--reason", "spent")
    story.run("fold", "three", "--into", "one")
    story.run("replay", "v2", "--no-check")
    tip = commit_on(story, "fork-v2", "Repair", {"repair.txt": "x\n"})
    before = refs(story.path), story.manifest.read_bytes()
    foreseen = story.run("promote", "--dry-run", "--json").json["refs"]
    assert before == (refs(story.path), story.manifest.read_bytes())
    assert foreseen[1] == {"ref": "refs/heads/fork", "old": old, "new": tip}

    story.run("promote")

    assert story.oid("fork-v1-final^0") == old
    assert production(story) == ("v2", tip, ["one", "repair"], [])
    text = story.manifest.read_text()
    assert ("# A remark." in text, "drop" in text, "fold" in text) == (True, False, False)


def test_an_existing_tag_is_never_overwritten(story):
    quiet_bump(story)
    story.git("tag", "fork-v1-final", "fork~1")
    story.run("replay", "v2")
    assert story.run("promote", "--json").json["previous"] == "fork-v1-final-2"
    assert story.git("log", "-1", "--format=%s", "fork-v1-final") == "Two"


@pytest.mark.parametrize("how", ["resolved away", "reset away"])
def test_a_lost_patch_blocks_promotion_until_a_reason_is_given(story, how):
    conflicting_bump(story)
    resolve(story, stop(story), {"limit.txt": "limit = 2\n"} if how == "resolved away" else None)
    if how == "reset away":
        story.git("branch", "-f", "fork-v2", "fork-v2~1")
    assert "has lost 1 patch" in story.run("promote", code=1).err
    story.run("drop", "limit" if how == "resolved away" else "three", "--reason", "on purpose")
    story.run("promote")
    assert len(production(story)[2]) == 2


def test_rollback_restores_the_stack_and_no_other_key_and_names_what_is_lost(story):
    quiet_bump(story)
    before = production(story)
    story.run("replay", "v2")
    story.run("promote")
    hotfix = commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix"})
    append_to_manifest(story, "renumber: true\n")
    (point,) = story.run("rollback", "--json").json["points"]
    assert (point["name"], point["base"], point["size"]) == ("fork-v1-final", "v1", 3)
    foreseen = story.run("rollback", "fork-v1-final", "--dry-run").out
    assert [line.split()[-1] for line in foreseen.splitlines() if "  goes back" in line] == [
        "One",
        "Two",
        "Three",
    ]

    result = story.run("rollback", "fork-v1-final", "--json").json

    assert production(story) == before
    assert story.manifest.read_text().endswith("renumber: true\n")
    assert [commit["subject"] for commit in result["losing"]] == ["One", "Two", "Three", "Hotfix"]
    story.run("rollback", result["previous"])
    assert production(story) == ("v2", hotfix, ["one", "two", "three", "hotfix"], [])


@pytest.mark.parametrize("made", [("tag", "old"), ("tag", "-am", "mine", "old"), ("branch", "old")])
def test_rollback_takes_a_point_made_by_hand(story, made):
    quiet_bump(story)
    before = production(story)
    story.git(*made, "fork")
    story.run("replay", "v2")
    story.run("promote")
    story.run("rollback", "old")
    assert production(story) == before


def test_rollback_to_a_bare_release_needs_a_range(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.run("promote")
    before = production(story)
    assert "rollback fork-v1-final" in story.run("rollback", "v1", code=2).err
    assert production(story) == before
    story.run("rollback", "v1..v1")
    assert story.oid("fork") == story.oid("v1")


def test_undo_goes_back_one_operation_at_a_time(story):
    quiet_bump(story)
    states = []
    for command in (("drop", "two", "--reason", "x"), ("replay", "v2"), ("tag",), ("promote",)):
        states.append((refs(story.path, "refs/heads", "refs/tags"), story.manifest.read_bytes()))
        story.run(*command)
    log = [operation["summary"] for operation in story.run("log", "--json").json["operations"]]
    assert log == ["promote fork-v2", "tag fork-v2-checked", "check fork-v2", "replay v2", "drop two"]
    for state in reversed(states):
        story.run("undo")
        assert (refs(story.path, "refs/heads", "refs/tags"), story.manifest.read_bytes()) == state
    assert "nothing to undo" in story.run("undo", code=1).err


def test_undo_refuses_when_something_has_moved_since(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.run("promote")
    hotfix = commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix\n"})
    assert "refs/heads/fork has moved since" in story.run("undo", code=1).err
    assert story.oid("fork") == hotfix


def test_undoing_continue_brings_the_stop_back(story):
    conflicting_bump(story)
    worktree = stop(story)
    resolve(story, worktree)
    story.run("undo")
    assert "<<<<<<<" in (worktree / "limit.txt").read_text()
    assert kept_texts(story, "limit.txt") == ["limit = 52"]
