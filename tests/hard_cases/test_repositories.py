import shutil

import pytest

from stack.git.process import version
from tests.support.bumps import (
    cherry_picked_tree,
    conflicting_bump,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.cli import patchstack
from tests.support.story import Story, git, write_files


def whole_bump(story):
    resolve(story, stop(story))
    story.run("report")
    story.run("promote")
    assert subjects(story, "v2..fork") == ["One", "Limit", "Three"]
    assert story.show("fork", "limit.txt") == "limit = 52\n"


def replace_with_clone(story, *options):
    source = story.folder / "source"
    story.path.rename(source)
    git(source, "config", "uploadpack.allowFilter", "true")
    git(story.folder, "clone", "-q", *options, f"file://{source}", story.path)
    story.git("branch", "fork", "origin/fork", check=False)
    return source


def test_a_partial_clone_fetches_what_it_needs(story):
    conflicting_bump(story)
    replace_with_clone(story, "--filter=blob:none")
    whole_bump(story)


def test_a_partial_clone_whose_source_is_gone_is_named_as_the_cause(story):
    conflicting_bump(story)
    shutil.rmtree(replace_with_clone(story, "--filter=blob:none"))
    for command in ("plan", "replay"):
        assert "clone is partial" in story.run(command, "v2", code=2).err


def test_a_shallow_clone_is_refused_with_the_command_that_deepens_it(story):
    conflicting_bump(story)
    replace_with_clone(story, "--depth=1", "--no-single-branch")
    for command in ("plan", "replay"):
        assert "fetch --unshallow" in story.run(command, "v2", code=2).err
    assert refs(story.path, "refs/patchstack") == {}


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_storage_formats(tmp_path, option):
    if "reftable" in option and version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    with Story(tmp_path, option) as story:
        conflicting_bump(story)
        whole_bump(story)


@pytest.mark.parametrize("kind", ["bare", "sparse index", "split index"])
def test_other_kinds_of_clone(story, kind):
    conflicting_bump(story)
    if kind == "bare":
        replace_with_clone(story, "--bare")
    elif kind == "sparse index":
        story.git("sparse-checkout", "set", "--no-cone", "/notes.txt")
        story.git("config", "index.sparse", "true")
    else:
        story.git("config", "core.splitIndex", "true")
        story.git("update-index", "--split-index")
    whole_bump(story)


def test_a_run_from_a_subfolder_of_a_linked_work_tree(story):
    quiet_bump(story)
    story.git("worktree", "add", "-q", "--detach", story.folder / "linked")
    deep = story.folder / "linked" / "deep"
    deep.mkdir()
    patchstack(deep, "replay", "v2")
    assert subjects(story, "v2..fork-v2") == ["One", "Two", "Three"]


def test_a_manifest_above_another_clone_is_not_that_clones(story):
    quiet_bump(story)
    with Story(story.folder / "other") as other:
        other.release("v1", {"a": "a\n"})
        assert "there is no manifest" in patchstack(other.path, "status", code=2).err


def test_inherited_variables_and_settings_change_nothing(story, monkeypatch):
    conflicting_bump(story)
    settings = {
        "diff.noprefix": "true",
        "diff.external": "false",
        "diff.algorithm": "patience",
        "color.ui": "always",
        "color.diff": "always",
        "core.quotePath": "true",
        "core.abbrev": "5",
        "merge.conflictStyle": "zdiff3",
        "rerere.enabled": "true",
        "log.showSignature": "true",
        "format.pretty": "raw",
        "status.showUntrackedFiles": "no",
    }
    expected = story.run("plan", "v2", "--json").json
    for key, value in settings.items():
        story.git("config", key, value)
    with monkeypatch.context() as inherited:
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"):
            inherited.setenv(name, str(story.folder / "elsewhere"))
        inherited.setenv("LANGUAGE", "de")
        inherited.setenv("LC_ALL", "de_DE.UTF-8")
        assert story.run("plan", "v2", "--json").json == expected
        resolve(story, stop(story))
        story.run("promote")
    assert story.show("fork", "limit.txt") == "limit = 52\n"
    assert not (story.folder / "elsewhere").exists()


def test_a_checked_out_branch_takes_its_clean_work_tree_along_and_is_refused_otherwise(story):
    quiet_bump(story)
    story.run("replay", "v2")
    linked = story.folder / "linked"
    story.git("worktree", "add", "-q", linked, "fork")
    write_files(linked, {"one.txt": "edited\n"})
    assert "uncommitted changes" in story.run("promote", code=1).err
    git(linked, "checkout", "one.txt")
    story.run("promote")
    assert (git(linked, "status", "--porcelain"), (linked / "app.txt").read_text()) == ("", "second\n")


def test_an_untracked_file_in_the_way_is_not_overwritten(story):
    quiet_bump(story)
    story.release("v3", {"new.txt": "upstream's\n"})
    story.run("replay", "v3")
    story.git("checkout", "-q", "fork")
    write_files(story.path, {"new.txt": "mine\n"})
    assert "untracked files" in story.run("promote", code=1).err
    assert (story.path / "new.txt").read_text() == "mine\n"


@pytest.mark.parametrize("driver", ["union", "theirs"])
@pytest.mark.parametrize("set_by", ["upstream", "an earlier pick"])
def test_merge_attributes_are_those_that_cherry_pick_would_see(story, driver, set_by):
    attributes = {"docs/.gitattributes": f"news merge={driver}\n"}
    story.git("config", "merge.theirs.driver", "cp %B %A")
    story.release("v1", {"docs/news": "old\n", "other": "1\n"})
    story.branch("fork", "v1")
    story.commit("First", {"first": "1\n"})
    story.commit("Second", {"second": "2\n", **(attributes if set_by != "upstream" else {})})
    story.commit("News", {"docs/news": "old\nfork\n"})
    story.release("v2", {"docs/news": "old\nupstream\n", **(attributes if set_by == "upstream" else {})})
    expected = cherry_picked_tree(story, "v1..fork", "v2")
    story.git("checkout", "-q", "v1")
    story.init("v1..fork")
    story.run("replay", "v2", "--no-auto")
    assert story.oid("fork-v2^{tree}") == expected


def test_the_attributes_of_the_users_checkout_do_not_count(story):
    conflicting_bump(story)
    story.upstream("Later", {".gitattributes": "* merge=union\n"})
    assert stop(story).exists()


def test_filters_submodules_symlinks_modes_and_binaries_come_through_a_stop(story):
    story.git("config", "filter.shout.smudge", "tr a-z A-Z")
    story.git("config", "filter.shout.clean", "tr A-Z a-z")
    story.release(
        "v1", {".gitattributes": "*.big filter=shout\n", "data.big": "A\n", "limit.txt": "limit = 1\n"}
    )
    story.branch("fork", "v1")
    (story.path / "link").symlink_to("data.big")
    (story.path / "module").mkdir()
    (story.path / "data.big").chmod(0o755)
    story.git("update-index", "--add", "--cacheinfo", f"160000,{story.oid('v1')},module")
    story.commit("Limit", {"data.big": "B\n", "image": b"\0\1", "limit.txt": "limit = 50\n"})
    story.release("v2", {"limit.txt": "limit = 2\n"})
    story.init("v1..fork")
    resolve(story, stop(story), {"limit.txt": "limit = 50\n"})
    assert story.oid("fork-v2^{tree}") == story.oid("fork^{tree}")


def test_a_submodule_that_both_sides_moved_is_a_conflict(story):
    def point_at(digit, message):
        (story.path / "module").mkdir(exist_ok=True)
        story.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},module")
        story.commit(message)

    point_at("1", "Start")
    story.git("tag", "v1")
    point_at("2", "Upstream")
    story.git("tag", "v2")
    story.branch("fork", "v1")
    point_at("3", "Move")
    story.commit("After", {"after": "x\n"})
    story.init("v1..fork")
    assert story.run("plan", "v2", "--json").json["picks"][0]["conflicts"][0]["kind"] == "submodule"
    git(stop(story), "update-index", "--cacheinfo", f"160000,{'3' * 40},module")
    story.run("continue")
    assert story.oid("fork-v2^{tree}") == story.oid("fork^{tree}")


def test_a_branch_and_a_tag_of_one_name_are_both_named(story):
    quiet_bump(story)
    story.git("branch", "v2", "v1")
    said = story.run("replay", "v2", code=2).err
    assert "refs/tags/v2" in said
    assert "refs/heads/v2" in said
    assert story.run("replay", "refs/tags/v2", "--json").json["branch"] == "fork-v2"


def test_a_path_with_spaces_to_the_repository(tmp_path):
    with Story(tmp_path / "my 'fork' é") as story:
        conflicting_bump(story)
        whole_bump(story)
