"""Drivers and settings that shape a merge, each beside git cherry-pick."""

import pytest

from stack.git.markers import Hunk
from stack.git.merge import Merger
from stack.git.process import version
from tests.support.bumps import cherry_picked_tree, resolve, stop
from tests.support.story import git, write_files

STYLES = ["merge", "diff3", "zdiff3"]


def diverge(story, base, upstream, fork):
    story.release("v1", base)
    story.branch("fork", "v1")
    story.commit("Fork", fork)
    story.release("v2", upstream)


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters)


def picked_as_git_does(story):
    """Our merge, whose unmerged paths and other files must be those of git cherry-pick."""
    with Merger(story.repo) as merger:
        merge = merger.pick(story.repo.commit(story.oid("fork")), story.oid("v2^{tree}"))
    story.git("checkout", "-q", "--detach", "v2")
    story.git("cherry-pick", "--no-commit", "fork", check=False)
    unmerged = story.git("diff", "--name-only", "--diff-filter=U").split()
    assert [file.path for file in merge.unmerged] == unmerged
    assert story.git("diff", "--cached", "--name-only", merge.tree).split() == unmerged
    return merge


@pytest.mark.parametrize("style", STYLES)
def test_a_union_beside_a_conflict_follows_the_style_and_the_hunk_has_three_whole_sides(story, style):
    story.git("config", "merge.conflictStyle", style)
    base, upstream, fork = ({"log": lines(text), "code": lines(text)} for text in ("aoz", "asuz", "asfz"))
    diverge(story, {**base, ".gitattributes": "log merge=union\n"}, upstream, fork)
    (file,) = picked_as_git_does(story).unmerged
    assert file.segments == (b"a\n", Hunk(b"s\nu\n", b"o\n", b"s\nf\n"), b"z\n")


@pytest.mark.parametrize("style", STYLES)
def test_a_hunk_with_equal_sides_stops_only_where_git_stops(story, style):
    story.git("config", "merge.conflictStyle", style)
    diverge(story, *({"f": lines(text)} for text in ("bccbc", "bbcbc", "bbcba")))
    assert bool(picked_as_git_does(story).unmerged) == (style != "merge")


@pytest.mark.parametrize("algorithm", ["myers", "minimal", "patience", "histogram"])
def test_the_diff_algorithm_counts_where_it_does_for_git(story, algorithm):
    story.git("config", "diff.algorithm", algorithm)
    diverge(story, *({"f": lines(text)} for text in ("cacabc", "ccacbc", "cacacbc")))
    merge = picked_as_git_does(story)
    if version() >= (2, 56):
        assert bool(merge.unmerged) == (algorithm == "histogram")


def test_renormalizing_runs_a_filter_that_the_tree_holds(story):
    story.git("config", "merge.renormalize", "true")
    files = {".gitattributes": "f filter=lower\n", "lower.sh": "tr A-Z a-z\n", "f": lines("ABCDE")}
    diverge(story, files, {"f": lines("abcdu")}, {"f": lines("FBCDE")})
    story.git("config", "filter.lower.clean", "sh lower.sh")
    assert story.show(picked_as_git_does(story).tree, "f") == lines("fbcdu")


def driven(story, command, base=None, upstream=None):
    story.git("config", "merge.own.driver", command)
    diverge(
        story,
        {".gitattributes": "f merge=own\n", "f": "base\n", **(base or {})},
        {"f": "upstream\n", **(upstream or {})},
        {"f": "fork\n"},
    )


@pytest.mark.parametrize("bare", [False, True])
def test_a_driver_is_the_script_of_the_tree_that_is_picked_onto(story, bare):
    script = 'echo chatter; {{ cat "$1" "$2"; echo {}; git show HEAD:f; }} >out; mv out "$1"\n'.format
    driven(story, "sh bin/join %A %B", {"bin/join": script("old")}, {"bin/join": script("new")})
    story.git("checkout", "-q", "fork")
    story.commit("Own script", {"bin/join2": "", ".gitattributes": "f merge=own\n# ours\n"})
    story.commit("Again", {"f": "fork again\n"})
    expected = cherry_picked_tree(story, "v1..fork", "v2")
    story.git("checkout", "-q", "v1")
    if bare:
        (story.path / ".git").rename(story.folder / "bare")
        story.path.rename(story.folder / "files")
        (story.folder / "bare").rename(story.path)
        story.git("config", "core.bare", "true")
    story.init("v1..fork")
    story.run("replay", "v2", "--no-auto")
    assert story.oid("fork-v2^{tree}") == expected
    assert "new\n" in story.show("fork-v2", "f")
    assert len(story.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("script", ["venv/bin/take", "lib/take", ".git/take", "./.git/take", "../take"])
def test_a_driver_that_no_commit_holds(story, script):
    driven(story, f"sh {script} %A %B", {".gitignore": "venv\n", "lib/kept": "x\n"})
    write_files(story.path, {script: 'cat "$2" >>"$1"\n'})
    assert story.show(picked_as_git_does(story).tree, "f") == "upstream\nfork\n"
    assert (story.path / script).exists()


def test_a_driver_runs_once_and_its_own_git_works_as_under_cherry_pick(story):
    log = story.folder / "log"
    looks = (
        "git ls-files '*.txt'; git config merge.conflictStyle; echo $GIT_ATTR_SOURCE $GIT_INDEX_FILE $LC_ALL"
    )
    driven(story, f"({looks}) >>{log}; false", {"a.txt": "1\n"}, {"b.txt": "2\n"})
    picked_as_git_does(story)
    said = log.read_text().splitlines()
    assert said[:2] == ["a.txt", "b.txt"]
    assert said[:3] == said[3:]


def test_a_driver_that_is_not_called_costs_no_checkout(story):
    story.git("config", "merge.own.driver", "false")
    diverge(story, {".gitattributes": "* filter=note\nf merge=own\n", "f": "1\n"}, {"f": "2\n"}, {"g": "3\n"})
    story.git("config", "filter.note.smudge", f"tee {story.folder}/smudged")
    story.init("v1..fork")
    story.run("replay", "v2")
    assert not (story.folder / "smudged").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git merge-file -L %X -L %S -L %Y %A %O %B",
        "git merge-file --diff3 -L %X -L old -L new %A %O %B",
        "git merge-file -L one -L old -L two %A %O %B",
        "echo '<<<<<<<' %X >%A; false",
        "printf '<<<<<<< %%s\\n||||||| %%s\\n>>>>>>> %%s\\n' %X %S %Y >%A; false",
        "(echo '>>>>>>>'; echo see %X) >%A; false",
    ],
)
def test_a_drivers_own_markers_are_left_for_a_person(story, command):
    driven(story, command)
    story.init("v1..fork")
    worktree = stop(story)
    assert [git(worktree, "show", f":{stage}:f") for stage in (1, 2, 3)] == ["base", "upstream", "fork"]
    assert "still has a conflict marker" in story.run("continue", code=1).err
    resolve(story, worktree, {"f": "both\n"})
    assert story.show("fork-v2", "f") == "both\n"


def test_a_drivers_three_sides_are_a_hunk(story):
    if version() < (2, 44):
        pytest.skip("drivers get labels from git 2.44")
    driven(story, "git merge-file --diff3 -L %X -L %S -L %Y %A %O %B")
    assert picked_as_git_does(story).unmerged[0].hunks == [Hunk(b"upstream\n", b"base\n", b"fork\n")]
