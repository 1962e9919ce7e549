import shutil

import pytest

from tests.support.bumps import (
    cherry_picked_tree,
    commit_on,
    conflicting_bump,
    kept_texts,
    outcomes,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.cli import patchstack
from tests.support.story import git, write_files


def test_a_clean_replay_gives_gits_tree_and_touches_nothing_of_the_users(story):
    quiet_bump(story)
    expected = cherry_picked_tree(story, "v1..fork", "v2")
    write_files(story.path, {"notes.txt": "edited\n", "scratch": "x"})
    before = story.manifest.read_bytes(), story.oid("fork"), story.git("status", "--porcelain")

    run = story.run("replay", "v2", "--json").json

    assert story.oid("fork-v2^{tree}") == expected
    assert (run["state"], run["from"], run["onto"], run["drift"]) == ("done", "v1", "v2", 1)
    assert (run["branch"], run["tip"], run["worktree"]) == ("fork-v2", story.oid("fork-v2"), None)
    assert outcomes(run) == {"one": "clean", "two": "clean", "three": "clean"}
    assert before == (story.manifest.read_bytes(), story.oid("fork"), story.git("status", "--porcelain"))


def test_the_stack_is_the_manifests_list_where_releases_do_not_descend_from_each_other(story):
    start = story.upstream("Start", {"app.txt": "app\n"})
    story.branch("release-1", start)
    story.commit("Only in v1", {"hotfix.txt": "x\n"})
    story.git("tag", "v1")
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "one\n"})
    story.release("v2", {"app.txt": "new\n"})
    story.init("v1..fork")
    story.run("replay", "v2")
    assert subjects(story, "v2..fork-v2") == ["One"]


def test_a_release_can_be_named_as_git_describe_names_it(story):
    quiet_bump(story)
    story.upstream("Nightly", {"app.txt": "third\n"})
    nightly = story.git("describe", "--tags", "main")
    assert story.run("replay", nightly, "--json").json["branch"] == f"fork-{nightly}"
    story.run("promote")
    assert story.oid("fork~3") == story.oid("main")


def test_an_empty_stack_replays_to_the_release_itself(story):
    story.release("v1", {"a": "1\n"})
    story.git("branch", "fork")
    story.release("v2", {"a": "2\n"})
    story.manifest.write_text("repo: repo\nbranch: fork\nbase: {ref: v1}\npatches: []\n")
    assert story.run("status", "--json").json["state"] == "idle"
    assert story.run("replay", "v2", "--json").json["tip"] == story.oid("v2")


def test_a_stop_looks_like_a_cherry_pick_conflict(story):
    conflicting_bump(story)
    worktree = stop(story)
    assert git(worktree, "status", "--porcelain") == "UU limit.txt"
    assert [git(worktree, "show", f":{n}:limit.txt") for n in (1, 2, 3)] == [
        f"limit = {n}" for n in (1, 2, 50)
    ]
    assert "\n|||||||" in (worktree / "limit.txt").read_text()
    assert git(worktree, "rev-parse", "CHERRY_PICK_HEAD") == story.oid("fork~1")
    assert outcomes(story.run("status", "--json").json) == {
        "one": "clean",
        "limit": "conflict",
        "three": "pending",
    }


def test_continue_records_the_conflict_and_removes_the_work_tree(story):
    conflicting_bump(story)
    worktree = stop(story)
    run = resolve(story, worktree, None, "--note", "keep both")
    pick = run["picks"][1]
    assert (pick["outcome"], pick["note"], pick["conflicts"][0]["ended"]) == ("manual", "keep both", "manual")
    assert pick["conflicts"][0]["hunks"][0]["causes"] == [story.oid("v2")]
    assert story.show("fork-v2", "limit.txt") == "limit = 52\n"
    assert not worktree.exists()
    assert len(story.git("worktree", "list").splitlines()) == 1


def test_continue_works_from_inside_the_work_tree_after_the_user_committed_there(story, monkeypatch):
    conflicting_bump(story)
    worktree = stop(story)
    write_files(worktree, {"limit.txt": "limit = 52\n"})
    git(worktree, "commit", "-qam", "My own words")
    write_files(worktree, {"notes.txt": "and this\n"})
    monkeypatch.chdir(worktree)
    result = patchstack(worktree, "continue")
    assert subjects(story, "v2..fork-v2") == ["One", "Limit", "Three"]
    assert story.show("fork-v2~1", "notes.txt") == "and this\n"
    assert "the work tree is gone" in result.err


@pytest.mark.parametrize("left", [None, "limit = 2\n=======\nlimit = 50\n", "limit = 50\n>>>>>>> fork\n"])
def test_leftover_markers_are_refused_even_when_staged(story, left):
    conflicting_bump(story)
    worktree = stop(story)
    write_files(worktree, {"limit.txt": left} if left else {})
    git(worktree, "add", "limit.txt")
    assert "conflict marker" in story.run("continue", code=1).err
    assert story.run("status", "--json").json["state"] == "stopped"


def test_a_conflict_without_markers_waits_for_a_decision(story):
    conflicting_bump(story)
    story.release("v3", {"limit.txt": None})
    worktree = stop(story, "replay", "v3")
    assert "modify-delete" in story.run("continue", code=1).err
    (worktree / "limit.txt").rename(worktree / "moved.ini")
    assert "moved.ini is new but not added" in story.run("continue", code=1).err
    (worktree / "moved.ini").rename(worktree / "moved.txt")
    assert "needs moved.txt" in story.run("continue").err
    assert story.show("fork-v3", "moved.txt") == "limit = 50\n"


def test_a_pick_that_was_reset_by_hand_is_not_taken_as_resolved(story):
    conflicting_bump(story)
    worktree = stop(story)
    git(worktree, "reset", "-q", "--hard")
    assert "was reset" in story.run("continue", code=1).err
    assert git(worktree, "status", "--porcelain") == "UU limit.txt"


def test_a_deleted_work_tree_comes_back(story):
    conflicting_bump(story)
    worktree = stop(story)
    shutil.rmtree(worktree)
    story.git("gc", "-q", "--prune=now")
    assert stop(story, "continue") == worktree
    assert resolve(story, worktree)["state"] == "done"


def test_files_that_no_commit_takes_are_kept_and_litter_is_not(story):
    conflicting_bump(story)
    resolve(story, stop(story), {"limit.txt": "limit = 52\n", "idea.txt": "later", "limit.txt.orig": "x"})
    assert story.git("ls-tree", "--name-only", "fork-v2", "idea.txt", "limit.txt.orig") == ""
    assert (kept_texts(story, "idea.txt"), kept_texts(story, "limit.txt.orig")) == (["later"], [""])


def test_skip_records_its_reason_and_a_second_replay_keeps_to_it(story):
    conflicting_bump(story)
    stop(story)
    for command in (("skip", "--reason", "upstream's limit will do"), ("replay", "v2")):
        pick = story.run(*command, "--json").json["picks"][1]
        assert (pick["outcome"], pick["reason"]) == ("dropped", "upstream's limit will do")
    assert subjects(story, "v2..fork-v2") == ["One", "Three"]


def test_abort_changes_no_branch_and_keeps_unfinished_edits(story):
    conflicting_bump(story)
    branches = refs(story.path, "refs/heads")
    write_files(stop(story), {"limit.txt": "half done"})
    assert "stopped at a conflict" in story.run("replay", "v2", code=2).err
    story.run("abort")
    assert refs(story.path, "refs/heads") == branches
    assert kept_texts(story, "limit.txt") == ["half done"]
    assert "no replay is in progress" in story.run("continue", code=2).err


def test_abort_returns_to_the_earlier_candidate(story):
    conflicting_bump(story)
    tip = resolve(story, stop(story))["tip"]
    stop(story, "replay", "v2", "--no-auto")
    story.run("abort")
    assert story.run("status", "--json").json["tip"] == tip == story.oid("fork-v2")


def test_a_second_replay_makes_no_stop_and_keeps_edits_outside_the_hunks_notes_and_repairs(story):
    conflicting_bump(story)
    resolve(story, stop(story), {"limit.txt": "limit = 52\n", "notes.txt": "why\n"}, "--note", "both")
    repaired = commit_on(story, "fork-v2", "Repair", {"repair.txt": "mended\n"})
    run = story.run("replay", "v2", "--json").json
    assert outcomes(run) == {"one": "clean", "limit": "reused", "three": "clean", "repair": "clean"}
    assert (run["tip"], run["picks"][1]["note"]) == (repaired, "both")


def test_a_forgotten_resolution_is_asked_for_again(story):
    conflicting_bump(story)
    resolve(story, stop(story))
    story.run("forget", "limit")
    assert "<<<<<<<" in (stop(story) / "limit.txt").read_text()


def test_a_branch_made_by_hand_under_the_candidates_name_is_kept(story):
    quiet_bump(story)
    story.git("branch", "fork-v2", "v2")
    commit_on(story, "fork-v2", "Mine", {"mine.txt": "work"})
    assert "is kept under" in story.run("replay", "v2").err
    assert kept_texts(story, "mine.txt") == ["work"]


def python_bump(story):
    story.release(
        "v1", {"pkg/__init__.py": "", "pkg/util.py": "def rank():\n    return 0\n", "pkg/a.py": "N = 1\n"}
    )
    story.branch("fork", "v1")
    story.commit("Limit", {"pkg/a.py": "N = 50\n"})
    story.commit("Use rank", {"pkg/use.py": "from pkg.util import rank\n\nrank()\n"})
    story.release("v2", {"pkg/util.py": "def place():\n    return 0\n", "pkg/a.py": "N = 2\n"})
    story.init("v1..fork")


def test_new_errors_hold_up_a_resolution_and_fail_the_candidate_which_is_kept(story):
    python_bump(story)
    worktree = stop(story)
    held = resolve(story, worktree, {"pkg/a.py": "N = unknown\n"}, code=1)
    assert (held["state"], [finding["symbol"] for finding in held["findings"]]) == ("stopped", ["unknown"])
    run = resolve(story, worktree, {"pkg/a.py": "N = 52\n"}, code=1)
    assert [(f["symbol"], f["commit"]) for f in run["findings"]] == [("rank", story.oid("fork-v2"))]
    assert "1 new error" in story.run("tag", code=1).err
    assert "1 new error" in story.run("promote", code=1).err
    assert story.run("tag", "--force", "--json").json["forced"]
    assert "1 new error (forced)" in story.git("tag", "-n1", "fork-v2-checked")


def test_a_candidates_errors_are_not_inherited_by_the_next_candidate(story):
    python_bump(story)
    resolve(story, stop(story), {"pkg/a.py": "N = 52\n"}, code=1)
    story.release("v3", {"other.txt": "x\n"})
    run = story.run("replay", "v3", "--json", code=1).json
    assert (run["from"], run["findings"][0]["inherited"]) == ("v2", False)
