"""`bump` does all that needs no person, and says what is left."""

import re

import pytest

from tests.support.bumps import add_fork_remote, commit_on, conflicting_bump, quiet_bump, refs
from tests.support.candidates import start
from tests.support.cli import patchstack
from tests.support.forks import fork
from tests.support.story import git

RESOLVER = "echo 'limit = 52' > limit.txt; echo Added both"


def test_it_makes_a_candidate_moves_nothing_else_and_then_has_nothing_to_do(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    production, there = story.oid("fork"), refs(remote)

    assert story.run("bump").out.startswith("fork-v2 is untested")
    assert (story.oid("fork"), refs(remote)) == (production, there)
    before = refs(story.path)
    assert story.run("bump").out.startswith("Nothing new")
    assert refs(story.path) == before
    story.run("promote")
    assert story.run("bump", "--json").json["state"] == "idle"


def test_it_takes_in_what_production_has_gained_since(story):
    quiet_bump(story)
    story.run("bump")
    commit_on(story, "fork", "Hotfix", {"hot.txt": "fix\n"})

    assert story.run("bump", "--json").json["ready"]
    assert story.show("fork-v2", "hot.txt") == "fix\n"


def test_a_second_bump_goes_on_from_a_stop_with_the_resolver_that_it_is_given(story):
    conflicting_bump(story)

    assert "Stopped at a conflict in limit" in story.run("bump", code=3).out
    story.run("bump", code=3)

    shown = story.run("bump", "--resolver", RESOLVER).out
    assert "fork-v2 waits for review" in shown and "by the resolver: Added both" in shown


def test_new_errors_exit_1(story):
    start(
        story, [("Use", {"own.py": "from lib import gone\ngone()\n"})], {"lib.py": ""}, {"lib.py": "gone = 1"}
    )

    assert "own.py:1" in story.run("bump", code=1).out


@pytest.mark.parametrize(
    ("base", "tags", "newest"),
    [
        ("v1.9", "v1.10 v1.9.1 v2.0rc1 v2.0-beta.2 v2.0.dev0 v7 kit-v9.0 v1.11-ours", "v1.10"),
        ("v1.2", "v1.2.post2 v1.2.post10 v1.1.9", "v1.2.post10"),
        ("v2.0rc1", "v2.0rc2 v2.0", "v2.0"),
        ("b998", "b999 b1002 v5.0", "b1002"),
        ("k8s-1.2-stable", "k8s-1.3-stable k8s-1.4", "k8s-1.3-stable"),
        ("v1.2", "v1.1 v1.3rc1", None),
    ],
)
def test_the_newest_release_goes_by_the_bases_naming(story, base, tags, newest):
    story.release(base, {"a": "1"})
    fork(story, "fork", base, ("Ours", {"b": "1"}))
    story.git("tag", base + ".99")
    story.upstream("Later", {"a": "2"})
    for tag in tags.split():
        story.git("tag", tag)
    story.init(f"{base}..fork")

    assert story.run("bump", "--json").json["onto"] == newest


@pytest.mark.parametrize("resolver", [RESOLVER, "git checkout --ours .; echo 'Drop: Added both'"])
def test_what_was_decided_on_the_way_is_told_and_reviewed_in_any_clone(story, tmp_path, resolver):
    conflicting_bump(story)
    story.release("v3", {"notes.txt": "later\n", "limit.txt": "limit = 2\n"})
    remote, colleague = add_fork_remote(story), tmp_path / "colleague"
    story.run("bump", "v2", "--resolver", resolver)

    assert "Added both" in story.run("bump", "v3", "--publish").out

    assert "(machine, to review)" in story.run("report").out
    git(tmp_path, "clone", "-q", remote, colleague)
    (colleague / "stack.yaml").write_text(story.manifest.read_text().replace("repo: repo\n", ""))
    patchstack(colleague, "fetch")
    assert "nobody has accepted" in patchstack(colleague, "promote", "fork-v3", code=1).err
    git(colleague, "update-ref", "refs/aside", "refs/patchstack/fork/runs/v2")
    git(colleague, "update-ref", "-d", "refs/patchstack/fork/runs/v2")
    assert "nobody has accepted" in patchstack(colleague, "promote", code=1).err
    assert "no record in this clone" in patchstack(colleague, "review").out
    git(colleague, "update-ref", "refs/patchstack/fork/runs/v2", "refs/aside")
    patchstack(colleague, "review", "--accept-all")
    patchstack(colleague, "promote", "fork-v3")


def test_a_tag_that_upstream_lacks_is_named_and_not_taken(story):
    quiet_bump(story)
    add_fork_remote(story)
    story.upstream("An experiment", {"trial.txt": "x\n"}, tag="v9")

    result = story.run("bump", "--json")

    assert result.json["onto"] == "v2" and "v9" in result.err


def test_the_way_back_is_the_tag_of_the_production_that_is_left(story):
    quiet_bump(story)
    taken = story.run("tag", "--production", "--json").json["tag"]
    commit_on(story, "fork", "Hotfix", {"hot.txt": "fix\n"})
    left = story.oid("fork")
    story.run("bump")

    def way_back():
        return re.search(r"To go back: `patchstack rollback (\S+)`", story.run("report").out)[1]

    foretold = way_back()
    story.run("tag")
    story.run("promote")

    assert way_back() == foretold != taken
    assert story.oid(f"{foretold}^{{commit}}") == left
