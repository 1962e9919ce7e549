"""A replay from a candidate ends as one from production would, with the candidate's repairs."""

import pytest

from tests.support.bumps import add_fork_remote, commit_on, quiet_bump, resolve, stop, subjects
from tests.support.forks import fork, settings
from tests.support.releases import amend, objections
from tests.support.story import write_files


@pytest.fixture(params=["replayed", "made by hand"])
def make_source(request, story):
    def by_hand():
        story.branch("fork-v2", "v2")
        story.git("cherry-pick", "--keep-redundant-commits", "v1..fork")
        story.git("checkout", "-q", "main")

    return by_hand if request.param == "made by hand" else lambda: story.run("replay", "v2")


def three_releases(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})


def finish(story):
    """What the replay said, once it is promoted."""
    replayed = story.run("replay", "v3", "--json")
    assert replayed.json["from"] == "v2"
    story.run("promote")
    return replayed.err


def files(story):
    return set(story.git("diff", "--name-only", "v3", "fork").split())


@pytest.mark.parametrize("text", ["the three patch\nand more\n", "  the three patch\n", ""])
def test_an_amended_patch_is_picked_from_production(story, make_source, text):
    three_releases(story)
    make_source()
    amend(story, "fork", {"three.txt": text.encode()})
    story.run("sync", "--rewritten")
    assert "three is picked from production" in finish(story)
    assert story.show("fork", "three.txt") == text


def test_a_patch_that_was_rolled_back_stays_out(story, make_source):
    three_releases(story)
    make_source()
    story.run("rollback", "v1..fork~1")
    assert "three of fork-v2 is left out" in finish(story)
    assert files(story) == {"one.txt", "two.txt"}


@pytest.mark.parametrize(
    "intent",
    [
        ("drop", "two", "--reason", "no"),
        ("fold", "two", "--into", "one"),
        ("move", "one", "--after", "three"),
    ],
)
def test_a_withdrawn_intent_is_withdrawn(story, intent):
    three_releases(story)
    plain = story.manifest.read_text()
    story.run(*intent)
    story.run("replay", "v2")
    story.run("replay", "v3")
    story.manifest.write_text(plain)
    assert objections(story) == ["manifest"]
    finish(story)
    assert subjects(story, "v3..fork") == ["One", "Two", "Three"]


def test_a_folded_patch_that_is_dropped_later_goes(story):
    three_releases(story)
    story.run("fold", "two", "--into", "one")
    story.run("replay", "v2")
    story.run("drop", "two", "--reason", "no")
    finish(story)
    assert files(story) == {"one.txt", "three.txt"}


def test_a_renamed_id_is_the_same_patch(story):
    three_releases(story)
    story.run("replay", "v2")
    story.manifest.write_text(story.manifest.read_text().replace("id: two", "id: second"))
    assert finish(story) == ""
    assert subjects(story, "v3..fork") == ["One", "Two", "Three"]


@pytest.mark.parametrize("taken", [{"s3": 300, "s20": 200}, {"s3": 300}])
def test_what_the_release_between_had_and_the_new_one_reverted_comes_back(story, make_source, taken):
    story.release("v1", {"conf.txt": settings()})
    fork(
        story,
        "fork",
        "v1",
        ("Raise", {"conf.txt": settings(s3=300, s20=200)}),
        ("Other", {"other.txt": "x\n"}),
    )
    story.release("v2", {"conf.txt": settings(**taken)})
    story.release("v3", {"conf.txt": settings(), "later.txt": "x\n"})
    story.init("v1..fork")
    make_source()
    assert "v2 had it, or part of it, and v3 does not" in finish(story)
    assert story.show("fork", "conf.txt") == settings(s3=300, s20=200)


def test_what_both_releases_have_stays_out(story):
    three_releases(story)
    story.git("tag", "-d", "v2", "v3")
    story.release("v2", {"two.txt": "the two patch\n"})
    story.release("v3", {"later.txt": "y\n"})
    story.run("replay", "v2")
    finish(story)
    assert subjects(story, "v3..fork") == ["One", "Three"]


def fix_up(story, patch, edits):
    story.git("checkout", "-q", "fork-v2")
    write_files(story.path, edits)
    story.run("fixup", patch)
    story.git("checkout", "-q", "main")


@pytest.mark.parametrize(
    ("folded", "remedy"), [(False, ("sync",)), (False, ("replay", "v3")), (True, ("replay", "v3"))]
)
def test_a_repair_made_on_the_source_later_must_come_along(story, folded, remedy):
    three_releases(story)
    story.run("replay", "v2")
    story.run("replay", "v3")
    commit_on(story, "fork-v2", "Mend", {"one.txt": "the one patch\nmended\n"})
    if folded:
        story.git("checkout", "-q", "fork-v2")
        story.git("reset", "-q", "--soft", "HEAD~")
        story.git("commit", "-q", "--amend", "--no-edit")
        story.git("checkout", "-q", "main")
    assert objections(story) == ["source"]
    story.run(*remedy)
    story.run("promote")
    assert "mended" in story.show("fork", "one.txt")


def test_a_repair_two_candidates_back_is_not_passed_over(story):
    three_releases(story)
    story.release("v4", {"later.txt": "y\n"})
    for release in ("v2", "v3", "v4"):
        story.run("replay", release)
    commit_on(story, "fork-v2", "Mend", {"mend.txt": "mended\n"})
    assert objections(story) == ["source"]
    assert "patchstack replay v3" in story.run("replay", "v4", code=1).err
    for release in ("v3", "v4"):
        story.run("replay", release)
    story.run("promote")
    assert story.show("fork", "mend.txt") == "mended\n"


def test_a_folded_repair_survives_its_patch_being_amended(story):
    three_releases(story)
    story.run("replay", "v2")
    fix_up(story, "three", {"notes.txt": "mended\n"})
    amend(story, "fork", {"three.txt": "amended\n"})
    story.run("sync", "--rewritten")
    finish(story)
    assert (story.show("fork", "notes.txt"), story.show("fork", "three.txt")) == ("mended\n", "amended\n")
    assert subjects(story, "v3..fork") == ["One", "Two", "Three"]


@pytest.mark.parametrize("folded", [False, True])
def test_a_repair_of_the_source_that_is_resolved_away_is_lost(story, folded):
    quiet_bump(story)
    story.release("v3", {"notes.txt": "upstream's notes\n"})
    story.run("replay", "v2")
    if folded:
        fix_up(story, "three", {"notes.txt": "mended\n"})
    else:
        commit_on(story, "fork-v2", "Repair three", {"notes.txt": "mended\n"})
    resolve(story, stop(story, "replay", "v3"), {"notes.txt": "upstream's notes\n"})
    rows = story.run("verify", "--json", code=1).json["patches"]
    assert [(row["id"], row["repair"]) for row in rows if row["fate"] == "lost"] == [("repair-three", True)]
    assert objections(story) == ["lost"]
    story.run("drop", "repair-three", "--reason", "upstream mended it")
    story.run("promote")


def test_a_dropped_repair_stays_dropped_in_the_next_replay(story):
    three_releases(story)
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Mend", {"mend.txt": "mended\n"})
    story.run("replay", "v3")
    story.run("drop", "mend", "--reason", "no longer needed")
    finish(story)
    assert "mend.txt" not in files(story)


def test_a_repair_that_was_taken_off_with_no_reason_is_picked_again(story):
    three_releases(story)
    story.release("v4", {"later.txt": "y\n"})
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Mend", {"mend.txt": "mended\n"})
    story.run("replay", "v3")
    story.git("branch", "-f", "fork-v3", "fork-v3~")
    assert "mend is picked again" in story.run("replay", "v4").err
    assert story.show("fork-v4", "mend.txt") == "mended\n"


@pytest.mark.parametrize("again", [("sync",), ("replay", "v2"), ("replay", "v3")])
def test_an_edit_by_hand_outlives_the_fold_group_that_it_was_made_in(story, again):
    three_releases(story)
    plain = story.manifest.read_text()
    story.run("fold", "three", "--into", "two")
    story.run("replay", "v2")
    amend(story, "fork-v2", {"two.txt": "the two patch\nedited\n"})
    story.manifest.write_text(plain)
    story.run(*again)
    story.run("promote")
    assert story.show("fork", "two.txt") == "the two patch\nedited\n"
    assert subjects(story, "fork~3..fork") == ["One", "Two", "Three"]


def test_a_later_push_does_not_leave_a_repair_of_the_source_behind(story):
    three_releases(story)
    add_fork_remote(story)
    for command in (("replay", "v2"), ("replay", "v3"), ("promote",)):
        story.run(*command)
    commit_on(story, "fork-v2", "Mend", {"mend.txt": "mended\n"})
    hint = story.run("promote", "--push", code=1).err
    assert "rollback fork-v1-final (take the promote back first); patchstack replay v3" in hint
    for command in (("rollback", "fork-v1-final"), ("replay", "v3"), ("promote", "--push")):
        story.run(*command)
    assert "mend.txt" in files(story)
