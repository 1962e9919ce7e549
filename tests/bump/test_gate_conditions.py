"""Cases in which one condition of the gate, or of a push's lease, is all that stands in the way."""

import pytest

from tests.support.bumps import (
    add_fork_remote,
    append_to_manifest,
    commit_on,
    conflicting_bump,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
    type_intent,
)
from tests.support.cli import patchstack
from tests.support.releases import amend, objections
from tests.support.remotes import colleague_of
from tests.support.story import git

BROKEN = {"broken.py": "def broken(:\n"}


def first_objection(story):
    status = story.run("status", "--json").json
    assert not status["ready"]
    return status["objections"][0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('commands: [{name: unit, run: "true"}]', 'commands: [{name: unit, run: "false"}]'),
        ('commands: [{name: unit, run: "true"}]', 'commands: [{name: unit, run: "true", timeout: 5}]'),
        ("ignore: [{rule: syntax, reason: known}]", "ignore: [{rule: command, reason: known}]"),
        ("roots: [.]", "roots: [lib]"),
        ("decorators: [tracing.span]", "decorators: [tracing.log]"),
    ],
    ids=["command", "timeout", "ignore", "roots", "decorators"],
)
def test_every_check_setting_outdates_the_checks_and_a_comment_does_not(story, before, after):
    quiet_bump(story)
    commit_on(story, "fork", "Library", {"lib/module.py": "x = 1\n"})
    append_to_manifest(story, f"checks:\n  {before}\n")
    story.run("replay", "v2")
    story.manifest.write_text(story.manifest.read_text().replace("checks:", "# A remark.\nchecks:"))
    assert story.run("status", "--json").json["ready"]
    story.manifest.write_text(story.manifest.read_text().replace(before, after))
    assert first_objection(story)["reason"] == "unchecked"


def test_an_error_that_is_no_longer_ignored_stops_the_release(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Break", BROKEN)
    strict = story.manifest.read_text()
    append_to_manifest(story, "checks:\n  ignore: [{rule: syntax, reason: known}]\n")
    story.run("check")
    story.manifest.write_text(strict)
    assert "1 new error" in story.run("promote", code=1).err


def test_a_candidate_whose_sync_is_at_a_stop_is_unfinished(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork", "Late", {"app.txt": "ours\n"})
    stop(story, "sync")
    objection = first_objection(story)
    assert objection["reason"] == "unfinished" and "patchstack continue" in objection["hint"]


def test_a_candidate_whose_branch_is_gone_is_unfinished(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.git("branch", "-D", "fork-v2")
    assert first_objection(story)["reason"] == "unfinished"


def test_a_release_is_known_from_its_record_where_the_manifest_is_from_before_it(story):
    quiet_bump(story)
    remote, manifest = add_fork_remote(story), story.manifest.read_text()
    story.run("replay", "v2")
    story.run("promote")
    story.manifest.write_text(manifest)
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v2")
    assert story.run("status", "--json").json["production"]["base"] == "v2"


def test_a_candidate_is_outdated_by_a_rewrite_of_production_even_once_that_is_accepted(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.git("branch", "-f", "fork", "fork~1")
    assert "sync --rewritten" in first_objection(story)["hint"]
    story.run("sync", "--rewritten")
    assert objections(story) == ["production"]


def test_a_patch_whose_line_was_deleted_has_to_be_listed_again(story):
    quiet_bump(story)
    story.run("replay", "v2")
    lines = story.manifest.read_text().splitlines(keepends=True)
    story.manifest.write_text("".join(line for line in lines if "id: two" not in line))
    assert objections(story) == ["production"]


def test_promote_spends_no_checks_on_an_outdated_candidate(story):
    quiet_bump(story)
    story.run("replay", "v2")
    ran = story.folder / "ran"
    append_to_manifest(story, f'checks:\n  commands: [{{name: unit, run: "touch {ran}"}}]\n')
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    assert "production has moved" in story.run("promote", code=1).err
    assert not ran.exists()


def test_a_drop_of_the_last_patch_must_reach_the_candidate(story):
    # Dropping any other also changes the order, which the gate would notice by itself.
    quiet_bump(story)
    story.run("replay", "v2")
    type_intent(story.manifest, "three", "drop: unwanted")
    assert objections(story) == ["manifest"]


@pytest.mark.parametrize(("first", "then"), [("one", "two"), ("two", "one")])
def test_a_fold_into_another_patch_must_reach_the_candidate(story, first, then):
    quiet_bump(story)
    story.run("fold", "three", "--into", first)
    story.run("replay", "v2")
    type_intent(story.manifest, "three", f"fold: {then}")
    assert objections(story) == ["manifest"]


def test_a_fold_of_a_repair_reaches_the_candidate_at_once(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Repair", {"repair.txt": "mended\n"})
    story.run("check")
    story.run("fold", "repair", "--into", "one")
    assert objections(story) == []
    assert subjects(story, "v2..fork-v2") == ["One", "Two", "Three"]
    assert story.show("fork-v2~2", "repair.txt") == "mended\n"


def test_going_back_to_a_release_that_no_tag_holds_runs_no_checks(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.run("promote")
    commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix\n"})
    append_to_manifest(story, 'checks:\n  commands: [{name: unit, run: "test -f hotfix.txt"}]\n')
    story.run("rollback", "fork-v2")
    assert story.oid("fork") == story.oid("fork-v2")


def test_rollback_to_a_candidate_asks_the_whole_gate(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.git("branch", "-f", "fork-v2", "fork-v2~1")
    assert "nobody has accepted, in three.txt" in story.run("rollback", "fork-v2", code=1).err
    story.run("review", "--accept-all")
    assert "has lost 1 patch" in story.run("rollback", "fork-v2", code=1).err


def test_an_error_is_not_inherited_from_the_very_commit_that_is_to_be_pushed(story):
    quiet_bump(story)
    remote, old = add_fork_remote(story), story.oid("fork")
    story.run("fetch")
    commit_on(story, "fork", "Break", BROKEN)
    assert "1 new error" in story.run("rollback", "fork", "--push", code=1).err
    assert git(remote, "rev-parse", "fork") == old


def test_the_forks_production_can_be_followed_whatever_it_holds(story):
    quiet_bump(story)
    story.git("branch", "theirs", "fork~1")
    theirs = commit_on(story, "theirs", "Break", BROKEN)
    git(add_fork_remote(story), "branch", "-f", "fork", theirs)
    story.run("fetch")
    story.run("rollback", "origin/fork")
    assert story.oid("fork") == theirs


def test_a_note_does_not_excuse_a_file_that_another_commit_was_amended_with(story):
    quiet_bump(story)
    story.run("replay", "v2")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("note", "one", "Unrelated")
    story.run("check")
    assert objections(story) == ["review"]


def test_a_repair_that_was_dropped_excuses_nothing(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Repair", {"app.txt": "mended\n"})
    story.run("drop", "repair", "--reason", "a mistake")
    story.run("sync")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("check")
    assert objections(story) == ["review"]


def test_a_repair_may_be_amended_with_another_file(story):
    quiet_bump(story)
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Repair", {"app.txt": "mended\n"})
    story.run("check")
    amend(story, "fork-v2", {"notes.txt": "mended too\n"})
    story.run("check")
    assert objections(story) == []


def test_a_file_that_a_resolution_had_to_change_too_is_no_stray(story):
    conflicting_bump(story)
    resolve(story, stop(story), {"limit.txt": "limit = 52\n", "notes.txt": "the limit is 52\n"})
    assert objections(story) == []


@pytest.fixture
def remote(story):
    """The release onto v2 has been made here, and not pushed."""
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    remote = add_fork_remote(story)
    story.run("replay", "v2")
    story.run("promote")
    return remote


@pytest.mark.parametrize("pushed", ["fork-v2", "fork"])
def test_the_next_release_does_not_undo_a_colleagues_rollback_of_what_git_pushed(story, remote, pushed):
    old = story.oid("fork-v1-final^0")
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    story.git("push", "-qf", "origin", f"{pushed}:fork")
    git(remote, "branch", "-f", "fork", old)
    story.run("replay", "v3")
    story.run("promote", "--push", code=1)
    assert git(remote, "rev-parse", "fork") == old


def test_a_patch_that_was_reset_away_between_two_releases_is_not_pushed_away(story, remote):
    story.git("branch", "-f", "fork", "fork~1")
    story.run("sync", "--rewritten")
    story.run("replay", "v3")
    story.run("promote", "--push", code=1)
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v1-final^0")


def test_a_release_that_was_undone_does_not_stand_in_the_way_of_a_push(story, remote):
    story.run("replay", "v3")
    story.run("promote")
    story.run("undo")
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v3")


def test_having_followed_the_fork_is_no_rollback_that_is_yet_to_be_pushed(story, remote):
    release = story.oid("fork")
    story.git("push", "-q", "origin", "fork-v2")
    story.run("fetch")
    story.run("rollback", "origin/fork")
    git(remote, "branch", "-f", "fork", release)
    story.run("fetch")
    story.run("rollback", "fork", "--push", code=1)
    assert git(remote, "rev-parse", "fork") == release


def test_a_release_that_a_colleague_rolled_back_can_be_made_again_on_purpose(story, remote):
    story.run("promote", "--push")
    git(remote, "branch", "-f", "fork", "fork-v1-final")
    story.run("fetch")
    story.run("rollback", "origin/fork")
    story.run("promote", "fork-v2")
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v2")
    assert subjects(story, "v2..fork") == ["One", "Two", "Three"]


def test_a_refused_promote_of_a_colleagues_candidate_changes_nothing(story):
    quiet_bump(story)
    other = colleague_of(story, add_fork_remote(story))
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v3")
    patchstack(other, "replay", "v2")
    patchstack(other, "publish")
    story.run("fetch")
    story.run("drop", "two", "--reason", "no")
    before = refs(story.path, "refs/heads")
    story.run("promote", "fork-v2", code=1)
    assert (story.run("status", "--json").json["onto"], refs(story.path, "refs/heads")) == ("v3", before)


def test_a_repair_that_is_committed_while_promote_checks_is_not_left_behind(story):
    quiet_bump(story)
    old = story.oid("fork")
    story.run("replay", "v2")
    story.git("branch", "repair", "fork-v2")
    repair = commit_on(story, "repair", "Repair", {"repair.txt": "mended\n"})
    append_to_manifest(
        story, f"checks:\n  commands: [{{run: git -C {story.path} branch -f fork-v2 repair}}]\n"
    )
    story.run("promote", code=None)
    assert story.oid("fork") in (old, repair)


def test_a_note_clears_a_stray_file_of_the_source(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("replay", "v3")
    assert "nobody has accepted, in three" in story.run("promote", code=1).err
    story.run("note", "three", "The second version breaks us")
    story.run("promote")
    assert story.show("fork", "app.txt") == "first\n"
