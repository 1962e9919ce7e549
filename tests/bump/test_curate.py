import pytest

from tests.support.bumps import (
    append_to_manifest,
    commit_on,
    conflicting_bump,
    outcomes,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.story import write_files


def test_drop_fold_and_move_shape_the_next_stack(story):
    quiet_bump(story)
    commit_on(story, "fork", "[9/9] Four (#12)", {"four.txt": "four\n"})
    append_to_manifest(story, "renumber: true\n")
    story.run("sync")
    story.run("drop", "two", "--reason", "fixed in #123")
    story.run("fold", "four", "--into", "one")
    story.run("move", "one", "--after", "three")

    run = story.run("replay", "v2", "--json").json

    assert outcomes(run) == {"two": "dropped", "three": "clean", "one": "clean", "four": "folded"}
    assert subjects(story, "v2..fork-v2") == ["[1/2] Three", "[2/2] One"]
    assert story.git("show", "--format=", "--name-only", "fork-v2").split() == ["four.txt", "one.txt"]
    assert "- Four (#12)" in story.git("log", "-1", "--format=%b", "fork-v2")


def test_a_fold_credits_the_other_author_among_the_trailers(story):
    story.release("v1", {"a": "a\n"})
    story.branch("fork", "v1")
    story.commit("One\n\nWhy.\n\nSigned-off-by: Author <author@example.com>", {"one": "1\n"})
    write_files(story.path, {"one": "2\n"})
    story.git("commit", "-qam", "Fix\n\nFollows #8.", "--author=Other <other@example.com>")
    story.release("v2", {"a": "b\n"})
    story.init("v1..fork")
    story.run("fold", "fix", "--into", "one")
    story.run("replay", "v2")
    assert story.git("log", "-1", "--format=%an%n%B", "fork-v2") == (
        "Author\nOne\n\nWhy.\n\nFolded in:\n- Fix (see #8)\n\n"
        "Signed-off-by: Author <author@example.com>\nCo-authored-by: Other <other@example.com>"
    )


@pytest.mark.parametrize("when", ["before", "at the stop"])
def test_nobody_resolves_a_line_that_the_folded_fix_replaces(story, when):
    conflicting_bump(story)
    commit_on(story, "fork", "Undo", {"limit.txt": "limit = 1\n", "other.txt": "limit = 50\n"})
    story.run("sync")
    if when == "at the stop":
        stop(story, "replay", "v2", "--no-auto")
    story.run("fold", "undo", "--into", "limit")
    story.run(*(("replay", "v2", "--no-auto") if when == "before" else ("continue",)))
    assert (story.show("fork-v2", "limit.txt"), story.show("fork-v2~1", "other.txt")) == (
        "limit = 2\n",
        "limit = 50\n",
    )


def two_stops(story):
    conflicting_bump(story)
    commit_on(story, "fork", "Notes", {"notes.txt": "the fork's\n"})
    story.release("v3", {"notes.txt": "upstream's\n"})
    worktree = stop(story, "replay", "v3", "--no-auto")
    resolve(story, worktree, code=3)
    return worktree


def test_rearranging_in_the_middle_of_a_run_keeps_the_resolutions_made(story):
    worktree = two_stops(story)
    story.run("drop", "one", "--reason", "not needed")
    story.run("move", "limit", "--after", "notes")
    run = resolve(story, worktree, {"notes.txt": "both\n"})
    assert outcomes(run) == {"one": "dropped", "three": "clean", "notes": "manual", "limit": "manual"}
    assert subjects(story, "v3..fork-v3") == ["Three", "Notes", "Limit"]
    assert (story.show("fork-v3", "limit.txt"), story.show("fork-v3", "notes.txt")) == (
        "limit = 52\n",
        "both\n",
    )


def test_dropping_the_stopped_pick_by_editing_the_manifest_needs_no_resolution(story):
    two_stops(story)
    story.manifest.write_text(
        story.manifest.read_text().replace("{id: notes,", "{id: notes, drop: obsolete,")
    )
    assert outcomes(story.run("continue", "--json").json)["notes"] == "dropped"


def test_taking_a_fold_back_gives_two_commits_again(story):
    quiet_bump(story)
    story.run("fold", "three", "--into", "one")
    story.run("replay", "v2")
    story.manifest.write_text(story.manifest.read_text().replace(", fold: one", ""))
    assert "fork-v2 does not reflect: three" in story.run("status").out
    story.run("sync")
    assert subjects(story, "v2..fork-v2") == ["One", "Two", "Three"]
    assert story.git("show", "--format=", "--name-only", "fork-v2~2") == "one.txt"


@pytest.mark.parametrize("committed", [False, True])
def test_fixup_folds_a_repair_into_its_patch_and_a_second_replay_keeps_it(story, committed):
    quiet_bump(story)
    story.run("replay", "v2")
    manifest = story.manifest.read_bytes()
    story.git("checkout", "-q", "fork-v2")
    write_files(story.path, {"one.txt": "mended\n"})
    if committed:
        story.git("commit", "-qam", "Mend")
    for command in (("fixup", "one"), ("replay", "v2"), ("replay", "v2", "--no-auto")):
        story.run(*command)
        assert story.git("log", "--format=%B", "v2..fork-v2").split() == ["Three", "Two", "One"]
        assert story.show("fork-v2~2", "one.txt") == "mended\n"
    assert (story.git("status", "--porcelain"), story.manifest.read_bytes()) == ("", manifest)


def test_a_patch_amended_by_hand_stays_amended(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.git("checkout", "-q", "fork-v2")
    write_files(story.path, {"three.txt": "amended\n"})
    story.git("commit", "-qa", "--amend", "-m", "Three\n\nWith a reason.")
    amended = story.oid("HEAD")
    assert story.run("replay", "v2", "--json").json["tip"] == amended


def test_a_repair_can_be_dropped_though_the_manifest_lacks_it(story):
    quiet_bump(story)
    tip = story.run("replay", "v2", "--json").json["tip"]
    commit_on(story, "fork-v2", "Debugging", {"debug.txt": "x"})
    story.run("drop", "debugging", "--reason", "done with it")
    assert story.run("sync", "--json").json["tip"] == tip


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("drop", "tow", "--reason", "x"), 'did you mean "two"'),
        (("drop", "two", "--reason", " "), "cannot be blank"),
        (("fold", "one", "--into", "one"), "cycle"),
        (("move", "one", "--after", "one"), "after itself"),
        (("fixup", "one"), "no candidate yet"),
    ],
)
def test_a_wrong_request_changes_nothing(story, command, said):
    quiet_bump(story)
    before = story.manifest.read_bytes(), refs(story.path)
    assert said in story.run(*command, code=2).err
    assert before == (story.manifest.read_bytes(), refs(story.path))
