"""A clone, and nothing else: the branch, upstream, the base and the next release are worked out."""

import pytest

from tests.support.bumps import resolve, stop, subjects
from tests.support.cli import patchstack
from tests.support.forks import fork
from tests.support.story import git

MINE = ("Mine", {"mine.py": "MINE = 1\n"})


def modules(factor):
    return {
        f"{name}.py": f"def {name}(value):\n    return value * {factor}\n"
        for name in ("alpha", "beta", "gamma")
    }


def clone_of(story, *fork_tags, upstream=True):
    """The story's repository becomes upstream.

    Its branch `fork`, and those tags, go to a fork that is cloned.
    """
    ours, clone = story.folder / "ours.git", story.folder / "clone"
    git(story.folder, "init", "-q", "--bare", "-b", "fork", ours)
    story.git("push", "-q", ours, "fork", *fork_tags)
    story.git("checkout", "-q", "main")
    story.git("branch", "-qD", "fork")
    for tag in fork_tags:
        story.git("tag", "-d", tag)
    git(story.folder, "clone", "-q", ours, clone)
    if upstream:
        git(clone, "remote", "add", "upstream", story.path)
    return clone


def usual(story):
    story.release("v1.0", modules(1))
    fork(story, "fork", "v1.0", MINE)
    story.release("v1.1", modules(2))


def planned(clone, *args):
    document = patchstack(clone, "plan", *args, "--json").json
    return document["found"]["base"], [pick["id"] for pick in document["picks"]], document["onto"]


def first_hint(result):
    return result.err.partition("hint: ")[2].partition("  #")[0].split()


def test_from_plan_to_promote_with_a_tag_of_the_forks_own_on_the_way(story):
    usual(story)
    story.git("checkout", "-q", "fork")
    story.git("tag", "v1.0.1")
    story.commit("More", {"test_more.py": "def test_more():\n    assert True\n"})
    clone = clone_of(story, "v1.0.1")

    assert "patchstack plan" in patchstack(clone).out
    assert planned(clone) == ("v1.0", ["mine", "more"], "v1.1")
    shown = patchstack(clone, "plan").out
    assert "init --test" in shown and "init --fork origin" in shown
    patchstack(clone, "check")
    assert len(patchstack(clone, "hotspots", "--json").json["bumps"]) == 1
    assert git(clone, "status", "--porcelain") == ""

    (clone / "deep").mkdir()
    patchstack(clone / "deep", "bump")
    patchstack(clone, "promote")
    assert git(clone, "log", "--format=%s", "v1.1..fork").split() == ["More", "Mine"]
    assert "2 patches on v1.1" in patchstack(clone).out
    assert "upstream has no later release" in patchstack(clone, "plan").out


def test_the_fork_is_not_taken_for_upstream_unless_told(story):
    usual(story)
    clone = clone_of(story, upstream=False)
    git(clone, "fetch", "-q", story.path, "tag", "v1.0")
    assert "git remote add upstream URL" in patchstack(clone, "plan", code=2).err
    assert "git remote add upstream URL" in patchstack(clone, "init", "v1.0..fork").out
    assert "git remote add upstream URL" in patchstack(clone, "bump", code=2).err
    git(clone, "remote", "add", "upstream", story.path)
    assert patchstack(clone, "bump", "--json").json["onto"] == "v1.1"


def test_one_repository_may_hold_both_when_told(story):
    usual(story)
    story.git("branch", "fork-v1.0", "fork")
    story.git("tag", "fork-v1.0-final", "fork")
    git(story.folder, "clone", "-q", "-b", "fork", story.path, "clone")
    document = patchstack(story.folder / "clone", "init", "--upstream", "origin", "--json").json
    assert (document["base"], len(document["patches"])) == ("v1.0", 1)


def test_a_fork_of_main_follows_main(story):
    story.release("v1.0", modules(1))
    point = story.upstream("Between", modules(2))
    fork(story, "fork", point, MINE)
    tip = story.upstream("Later", modules(3))
    clone = clone_of(story)
    assert planned(clone) == (point[:12], ["mine"], tip[:12])
    assert patchstack(clone, "init", "upstream/main..fork", "--json").json["base"] == point[:12]
    for factor in (4, 5):
        tip = story.upstream("Later still", modules(factor))
        patchstack(clone, "bump")
        patchstack(clone, "promote")
        assert git(clone, "rev-parse", "fork~1") == tip
    assert "Nothing new" in patchstack(clone, "bump").out


def test_a_patch_that_upstream_merged_after_its_release_stays_a_patch(story):
    usual(story)
    story.git("merge", "-q", "--no-edit", "fork")
    story.git("checkout", "-q", "fork")
    story.commit("More", {"more.txt": "more\n"})
    assert planned(clone_of(story)) == ("v1.0", ["mine", "more"], "v1.1")


def test_upstreams_release_is_taken_where_the_fork_has_used_its_name(story):
    usual(story)
    release = story.oid("v1.1")
    clone = clone_of(story)
    git(clone, "tag", "v1.1")
    assert planned(clone) == ("v1.0", ["mine"], release[:12])


@pytest.mark.parametrize("ref", [("branch", "offered"), ("tag", "v1.0-acme")])
def test_a_patch_that_was_pushed_to_upstream_is_not_taken_for_the_base(story, ref):
    usual(story)
    story.git(*ref, "fork")
    story.git("checkout", "-q", "fork")
    story.commit("More", {"more.txt": "more\n"})
    refused = patchstack(clone_of(story), "plan", code=2)
    assert "patchstack init v1.0..fork  # 2 patches" in refused.err


def test_the_branch_with_the_patches_is_found_from_another(story):
    usual(story)
    clone = clone_of(story)
    git(clone, "fetch", "-q", "upstream")
    git(clone, "switch", "-q", "main")
    assert planned(clone) == ("v1.0", ["mine"], "v1.1")
    git(clone, "branch", "other", "fork")
    assert "git switch other" in patchstack(clone, "plan", code=2).err


@pytest.mark.parametrize("way", ["merge", "squash", "two squashes", "snapshot"])
def test_upstream_that_was_brought_in_leads_to_adopt(story, way):
    story.release("v1.0", modules(1))
    story.release("v1.1", modules(2))
    story.release("v1.2", modules(3))
    story.release("v1.3", modules(4))
    if way == "snapshot":
        story.git("checkout", "-q", "--orphan", "fork", "v1.0")
        story.commit("Import")
    else:
        story.branch("fork", "v1.0")
    story.commit(*MINE)
    if way == "merge":
        story.git("merge", "-q", "--no-edit", "v1.2")
    else:
        for factor in (2, 3) if way == "two squashes" else (3,):
            story.commit("Sync", modules(factor))
    story.commit("Later", {"later.txt": "later\n"})
    clone = clone_of(story)

    command = first_hint(patchstack(clone, "plan", code=2))
    assert command == ["patchstack", "adopt", "v1.2..fork", "--branch", "fork-linear"]
    patchstack(clone, *command[1:])
    assert git(clone, "diff", "fork", "fork-linear") == ""
    assert planned(clone, "--from", "fork-linear") == ("v1.2", ["mine", "later"], "v1.3")


def test_verify_compares_a_branch_with_what_it_was_before_its_rebase(story):
    usual(story)
    clone = clone_of(story)
    assert "no other base" in patchstack(clone, "verify", code=2).err
    git(clone, "reset", "-q", "--hard", "v1.1")
    git(clone, "commit", "-q", "--allow-empty", "-m", "Something else")
    assert "Mine" in patchstack(clone, "verify", code=1).out
    git(clone, "cherry-pick", "origin/fork")
    patchstack(clone, "verify")


def test_init_again_changes_the_base_and_keeps_settings_and_intents(story):
    story.release("v0.9", modules(0))
    usual(story)
    story.init("v0.9..fork")
    story.run("init", "--test", "true")
    story.run("drop", "mine", "--reason", "unused")
    for _ in range(2):
        assert [patch["id"] for patch in story.run("init", "v1.0..fork", "--json").json["patches"]] == [
            "mine"
        ]
    assert 'drop: "unused"' in story.manifest.read_text() and 'run: "true"' in story.manifest.read_text()
    story.run("undo")
    assert "v0.9" in story.manifest.read_text()


def with_releases(story, base, *later):
    story.release(base, modules(1))
    fork(story, "fork", base, MINE)
    for factor, tag in enumerate(later, 2):
        story.release(tag, modules(factor))
    return clone_of(story)


@pytest.mark.parametrize(
    ("tags", "newest"),
    [
        (("3.3", "3.3a", "3.3b"), "3.3b"),
        (("1.9", "2.0b"), None),
        (("1.9", "2.0b", "2.0"), "2.0"),
        (("2.0b", "2.0"), "2.0"),
        (("1.4.0", "v1.5.0", "v1.6.0"), "v1.6.0"),
        (("Lib_1_1_1w", "lib-3.0.0"), "lib-3.0.0"),
        (("5.1.0.Final", "5.2.0.CR1", "5.2.0.Final", "6.0.0.Beta1"), "5.2.0.Final"),
        (("5.1.0.RELEASE", "5.2.0"), "5.2.0"),
        (("v2024.1", "v1.0"), "v1.0"),
        (("v0.1.0-beta", "v0.3.0-beta"), "v0.3.0-beta"),
    ],
)
def test_the_newest_release_is_judged_by_history_too(story, tags, newest):
    assert patchstack(with_releases(story, *tags), "plan", "--json").json.get("onto") == newest


def test_a_new_kind_of_name_is_never_nothing_new_until_a_pattern_says_so(story):
    clone = with_releases(story, "v1.0", "client-2.0")
    assert first_hint(patchstack(clone, "bump", code=2)) == ["patchstack", "bump", "client-2.0"]
    patchstack(clone, "init", "--follow", "v[0-9]*")
    assert "Nothing new" in patchstack(clone, "bump").out


def test_a_pattern_holds_the_fork_to_one_line(story):
    clone = with_releases(story, "v1.30.0", "v1.30.1", "v1.30.2-rc.1", "v1.31.0")
    patchstack(clone, "init", "--follow", "v1.30.*")
    assert patchstack(clone, "plan", "--json").json["onto"] == "v1.30.1"
    patchstack(clone, "init", "--follow", "v13.*")
    assert "matches" in patchstack(clone, "bump", code=2).err


def test_what_is_resolved_on_main_is_remembered_for_the_release(story):
    story.release("v1", {"limit.txt": "limit = 1\n"})
    fork(story, "fork", "v1", ("Limit", {"limit.txt": "limit = 50\n"}))
    raised = story.upstream("Raise", {"limit.txt": "limit = 2\n"})
    story.upstream("Later", {"later.txt": "later\n"})
    story.init("v1..fork")
    resolve(story, stop(story, "bump", "main"))
    assert "should leave upstream's releases" in story.run("status").out

    story.git("tag", "v2", raised)
    story.run("bump")
    assert (story.show("fork-v2", "limit.txt"), subjects(story, "v2..fork-v2")) == ("limit = 52\n", ["Limit"])
