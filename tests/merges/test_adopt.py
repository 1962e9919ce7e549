"""adopt gives the tip's tree, and each change goes to the commit that made it."""

import pytest

from tests.support.bumps import refs, subjects
from tests.support.forks import fork, settings
from tests.support.merges import feature, merge


@pytest.fixture(autouse=True)
def released(story):
    story.release("v1", {"a.py": settings(), "b.py": settings(s0=-1)})


def adopt(story, base="v2"):
    """By subject, the lines that each patch changes."""
    before = refs(story.path)
    result = story.run("adopt", f"{base}..fork", "--branch", "linear", "--json").json
    assert refs(story.path) == before | {"refs/heads/linear": result["tip"]}
    assert story.oid("linear^{tree}") == story.oid("fork^{tree}")
    assert not story.git("rev-list", "--merges", f"{base}..linear")
    own = story.git("rev-list", "--no-merges", f"{base}..fork").split()
    carried = [patch for patch in result["patches"] if not patch["merge"]]
    assert set(own) <= {*(p["source"] for p in carried), *(each["commit"] for each in result["left_out"])}
    for patch in carried:
        made, source = (story.repo.commit(patch[key]) for key in ("commit", "source"))
        assert (made.author, made.message) == (source.author, source.message)
    return {patch["subject"]: lines(story, patch["commit"]) for patch in result["patches"]}


def lines(story, commit):
    rows = story.git("show", "--format=", "-U0", commit).splitlines()
    return [row for row in rows if row[0] in "+-" and row[:3] not in ("+++", "---")]


def test_a_resolution_goes_to_the_commit_that_conflicted(story):
    fork(
        story, "fork", "v1", ("Limit", {"a.py": settings(s5=50)}), ("Other", {"a.py": settings(s5=50, s20=0)})
    )
    story.release("v2", {"a.py": settings(s5=6)})
    slipped = merge(story, "fork", "v2", {"a.py": settings(s5=56, s20=0), "extra.txt": "slipped in\n"})
    story.commit("Later", {"a.py": settings(s5=57, s20=0)})
    assert adopt(story) == {
        "Limit": ["-s5 = 6", "+s5 = 56"],
        "Other": ["-s20 = 20", "+s20 = 0"],
        f"Changes made only in merge {slipped[:10]}": ["+slipped in"],
        "Later": ["-s5 = 56", "+s5 = 57"],
    }


def test_two_commits_in_one_conflict_each_keep_their_lines(story):
    fork(story, "fork", "v1", ("One", {"a.py": settings(one=1)}), ("Two", {"a.py": settings(one=1, two=2)}))
    story.release("v2", {"a.py": settings(theirs=0)})
    merge(story, "fork", "v2", {"a.py": settings(theirs=0, one=1, two=2)})
    assert adopt(story) == {"One": ["+one = 1"], "Two": ["+two = 2"]}


def test_what_cannot_be_told_apart_is_a_patch_that_names_its_commits(story):
    fork(story, "fork", "v1", ("Fifty", {"a.py": settings(s5=50)}), ("Sixty", {"a.py": settings(s5=60)}))
    story.release("v2", {"a.py": settings(s5=6)})
    merged = merge(story, "fork", "v2", {"a.py": settings(s5=66)})
    assert adopt(story) == {f"Changes entangled in merge {merged[:10]}": ["-s5 = 6", "+s5 = 66"]}
    assert "- Fifty\n- Sixty" in story.git("log", "-1", "--format=%B", "linear")


def test_what_is_no_longer_in_effect_is_left_out(story):
    tried, *_ = fork(
        story,
        "fork",
        "v1",
        ("Try", {"try.txt": "a trial\n"}),
        ("Backport", {"b.py": settings(s0=-1, s9=0)}),
        ("Overruled", {"a.py": settings(s5=50)}),
        ("Thrown out", {"a.py": settings(s5=50, s12=0)}),
        ("Stays", {"a.py": settings(s5=50, s12=0, s20=0)}),
    )
    story.release("v2", {"a.py": settings(s5=6), "b.py": settings(s0=-1, s9=0)})
    merge(story, "fork", "v2", {"a.py": settings(s5=6, s20=0)})
    story.git("revert", "--no-edit", tried)
    story.commit("Empty")
    assert adopt(story) == {"Stays": ["-s20 = 20", "+s20 = 0"]}


def test_a_patch_that_was_carried_anew_after_a_reset_is_the_one_that_counts(story):
    fork(story, "fork", "v1", ("Old", {"own.txt": "ours\n"}))
    story.release("v2", {"b.py": settings()})
    merge(story, "fork", "v2", {"own.txt": None})
    story.commit("Anew", {"own.txt": "ours\n"})
    story.release("v3", {"c.txt": "c\n"})
    slipped = merge(story, "fork", "v3", {"extra.txt": "slipped in\n"})
    story.release("v4", {"d.txt": "d\n"})
    merge(story, "fork", "v4")
    assert adopt(story, "v4") == {
        "Anew": ["+ours"],
        f"Changes made only in merge {slipped[:10]}": ["+slipped in"],
    }


def test_renames_deletions_and_binary_files(story):
    fork(
        story,
        "fork",
        "v1",
        ("Edit", {"a.py": settings(s5=50)}),
        ("Keep", {"b.py": settings(s0=-2)}),
        ("Logo", {"logo": b"\0ours"}),
    )
    story.release("v2", {"a.py": None, "core/a.py": settings(), "logo": b"\0theirs"})
    story.release("v3", {"b.py": None})
    merge(story, "fork", "v2", {"logo": b"\0both"})
    merge(story, "fork", "v3", {"b.py": settings(s0=-2)})
    assert list(adopt(story, "v3")) == ["Edit", "Keep", "Logo"]


def test_topic_merges_become_their_commits_and_the_stack_replays(story):
    fork(story, "one", "v1", feature(1), ("Rename", {"f1.conf": None, "g1.conf": feature(1)[1]["f1.conf"]}))
    fork(story, "two", "v1", feature(2))
    story.branch("fork", "v1")
    merge(story, "fork", "one")
    merge(story, "two", "fork")
    merge(story, "fork", "two")
    assert list(adopt(story, "v1")) == ["Add feature 1", "Rename", "Add feature 2"]
    story.release("v2", {"c.txt": "c\n"})
    story.init("v1..linear")
    story.run("replay", "v2")
    assert subjects(story, "v2..linear-v2") == subjects(story, "v1..linear")


@pytest.mark.parametrize("command", [("init",), ("adopt", "--branch", "linear")])
def test_a_base_older_than_a_merged_release_is_refused(story, command):
    fork(story, "fork", "v1", feature(1))
    story.git("tag", "v9")
    story.release("v2", {"c.txt": "c\n"})
    merge(story, "fork", "v2")
    before = refs(story.path)
    assert "patchstack adopt v2..fork" in story.run(*command, "v1..fork", code=2).err
    assert refs(story.path) == before


def test_a_name_in_use_and_a_wrong_base_are_refused(story):
    fork(story, "fork", "v1", feature(1))
    story.release("v2", {"c.txt": "c\n"})
    for name in ("main", "v1"):
        story.run("adopt", "v1..fork", "--branch", name, code=2)
    assert "does not sit on v2" in story.run("adopt", "v2..fork", "--branch", "linear", code=2).err
