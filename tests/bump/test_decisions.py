"""Decisions are found from content, and an acceptance belongs to that content."""

import pytest

from tests.support.bumps import add_fork_remote, commit_on, quiet_bump, resolve, stop
from tests.support.candidates import start
from tests.support.cli import patchstack
from tests.support.releases import objections
from tests.support.remotes import colleague_of

GUARDED = "path = real(name)\nrequire inside(path)\nread path\n"


def server(host="a", port=1):
    return {"server.cfg": f"host = {host}\nport = {port}\n"}


def guessed(story):
    start(story, [("Port", server(port=2)), ("Notes", {"notes.txt": "ours\n"})], server("b"), server())
    story.run("bump", "v2")


def decisions(story, *options):
    found = story.run("review", *options, "--json").json["decisions"]
    return [(decision["pick"], decision["by"], decision["state"]) for decision in found]


def guard_added_upstream(story, *later):
    patches = [("Data", {"files.cfg": "path = data(name)\nread path\n"}), *later]
    base = {"files.cfg": "path = name\nread path\n", "limit.txt": "limit = 1\n"}
    start(story, patches, {"files.cfg": GUARDED, "limit.txt": "limit = 2\n"}, base)
    return stop(story)


def test_a_stack_that_is_gits_own_merge_has_none(story):
    quiet_bump(story)
    story.run("bump")
    assert decisions(story, "--all") == []


def test_drops_and_folds_are_decisions(story):
    quiet_bump(story)
    story.run("bump")
    story.run("drop", "one", "--reason", "unwanted")
    story.run("fold", "three", "--into", "two")
    assert decisions(story, "--all") == [("one", "person", "accepted"), ("three", "person", "accepted")]


def test_choosing_between_two_versions_of_a_line_is_no_loss(story):
    worktree = guard_added_upstream(story)
    resolve(story, worktree, {"files.cfg": GUARDED.replace("real(name)", "real(data(name))")})
    assert decisions(story, "--all") == [("data", "person", "accepted")]


@pytest.mark.parametrize("stops_again", [False, True])
def test_continue_shows_at_once_what_a_resolution_threw_away(story, stops_again):
    worktree = guard_added_upstream(story, *[("Limit", {"limit.txt": "limit = 50\n"})] * stops_again)
    (worktree / "files.cfg").write_text("path = data(name)\nread path\n")

    assert "-require inside(path)" in story.run("continue", code=3 * stops_again).out

    if stops_again:
        resolve(story, worktree)
    assert objections(story) == ["review"]
    story.run("note", "data", "data() checks that by itself")
    assert objections(story) == []


def test_an_acceptance_outlasts_a_sync_and_a_bump_that_leave_the_text_alone(story):
    guessed(story)
    story.run("review", "--accept-all")
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    story.run("sync")
    story.release("v3", {"later.txt": "x\n"})

    for source in ("fork-v2", "fork"):
        story.run("replay", "v3", "--from", source, "--likely")
        assert decisions(story, "--all") == [("port", "adjacent", "accepted")]


def test_an_acceptance_does_not_cover_another_guess_in_the_same_place(story):
    guessed(story)
    story.run("review", "--accept-all")
    story.release("v3", server("c"))
    story.run("bump", "v3")
    assert decisions(story) == [("port", "adjacent", "pending")]


def test_accept_all_shows_only_what_was_not_shown_before(story):
    guessed(story)
    assert "+port = 2" in story.run("review", "--accept-all").out
    story.run("undo")
    story.run("review")
    assert "+port = 2" not in story.run("review", "--accept-all").out


def test_one_decision_is_accepted_by_its_id(story):
    filler = "".join(f"line {number}\n" for number in range(9))

    def two(host, port):
        return {"server.cfg": f"host = {host}\nport = {port}\n{filler}name = {host}\nsize = {port}\n"}

    start(story, [("Port", two("a", 2))], two("b", 1), two("a", 1))
    story.run("bump")
    first, second = story.run("review", "--json").json["decisions"]

    story.run("review", first["id"][:6], "--accept")

    assert story.run("review", "--json").json["decisions"] == [second]
    assert objections(story) == ["review"]


def test_an_acceptance_travels_with_publish_and_so_does_a_later_rejection(story):
    guessed(story)
    remote = add_fork_remote(story)
    story.run("review", "--accept-all")
    story.run("publish")
    colleague = colleague_of(story, remote)
    patchstack(colleague, "promote", "--dry-run")

    patchstack(colleague, "review", "port", "--reject", code=3)
    patchstack(colleague, "publish")

    assert "rejected" in story.run("promote", "--push", code=1).err


@pytest.mark.parametrize(
    "command",
    [
        ("promote",),
        ("tag",),
        ("rollback", "fork-v2"),
        ("rollback", "v2..copy"),
        ("patches", "export", "out", "v2..copy"),
    ],
)
def test_whatever_ships_asks_the_gate(story, command):
    guessed(story)
    story.git("branch", "copy", "fork-v2")

    assert "nobody has accepted" in story.run(*command, code=1).err
    assert not (story.folder / "out").exists()

    story.run("review", "--accept-all")
    story.run(*command)


@pytest.mark.parametrize("command", [("rollback", "v2..copy"), ("patches", "export", "out", "v2..copy")])
def test_a_branch_with_no_record_is_judged_by_its_content(story, command):
    guessed(story)
    story.git("branch", "-m", "fork-v2", "copy")
    story.git("update-ref", "-d", "refs/patchstack/fork/runs/v2")

    assert "patchstack replay v2 --from v2..copy" in story.run(*command, code=1).err

    story.run("replay", "v2", "--from", "v2..copy")
    assert decisions(story) == [("port", "unknown", "pending")]


def test_a_candidate_is_exported_for_a_trial_only_when_asked(story):
    guessed(story)
    story.run("patches", "export", "out", "v2..fork-v2", "--anyway")
    assert "+port = 2" in (story.folder / "out/port.patch").read_text()


def test_the_hint_for_an_earlier_candidate_leads_to_its_own_decisions(story):
    guessed(story)
    story.release("v3", server("c"))
    story.run("replay", "v3", "--from", "fork", "--likely")
    story.run("review", "--accept-all")

    assert "hint: patchstack replay v2 --likely (" in story.run("promote", "fork-v2", code=1).err

    story.run("replay", "v2", "--likely")
    story.run("review", "--accept-all")
    story.run("promote", "fork-v2")


def test_a_guess_that_a_person_carries_to_another_file_still_waits(story):
    start(
        story, [("Run", {"a.cfg": "run(2)\n"})], {"a.cfg": "run(3)\n"}, {"a.cfg": "run(1)\n", "b.cfg": "b\n"}
    )
    story.run("bump", "v2", "--resolver", "echo 'run(666)' > a.cfg; echo A guess")
    story.release("v3", {"a.cfg": "moved\n", "b.cfg": "b\nrun(3)\n"})

    worktree = stop(story, "bump", "v3", "--resolver", "")
    resolve(story, worktree, {"a.cfg": "moved\n", "b.cfg": "b\nrun(666)\n"}, "--note", "It moved")

    assert "+run(666)" in story.run("review").out


def test_a_like_line_of_another_patch_does_not_excuse_a_loss(story):
    base = dict.fromkeys(("a.cfg", "b.cfg"), "limit = 1\n")
    patches = [(name, {f"{name}.cfg": "limit = 5\nretries = 2\n"}) for name in "ab"]
    start(story, patches, dict.fromkeys(base, "limit = 2\n"), base)
    worktree = stop(story)
    resolve(story, worktree, {"a.cfg": "limit = 5\n"}, code=3)
    resolve(story, worktree, {"b.cfg": "limit = 5\nretries = 2\n"})
    assert decisions(story) == [("a", "person", "pending")]


@pytest.mark.parametrize(("text", "mode"), [("run(5)\nreport()\n", 0o755), ("run(5)\n", 0o644)])
def test_a_deletion_and_a_mode_are_parts_of_a_patch(story, text, mode):
    story.release("v1", {"a.sh": "run(1)\nreport()\n"})
    story.branch("fork", "v1")
    (story.path / "a.sh").chmod(0o755)
    story.commit("Quiet", {"a.sh": "run(5)\n"})
    story.release("v2", {"a.sh": "run(2)\nreport()\n"})
    story.init("v1..fork")
    worktree = stop(story)
    (worktree / "a.sh").chmod(mode)
    resolve(story, worktree, {"a.sh": text})
    assert decisions(story) == [("quiet", "person", "pending")]


def test_a_promote_that_was_rejected_before_its_push_goes_out_by_no_other_way(story):
    guessed(story)
    remote = add_fork_remote(story)
    story.run("review", "--accept-all")
    story.run("publish")
    colleague = colleague_of(story, remote)
    story.run("promote")
    patchstack(colleague, "review", "port", "--reject", code=3)
    patchstack(colleague, "publish")

    for command in (("promote", "--push"), ("rollback", "fork", "--push"), ("patches", "export")):
        assert "rejected" in story.run(*command, code=1).err
    story.run("rollback", "fork-v1-final")


def test_two_candidates_cannot_be_each_others_source(story):
    guessed(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("bump", "v3")
    assert "cannot be its source" in story.run("replay", "v2", "--from", "fork-v3", code=1).err
