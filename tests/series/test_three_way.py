"""Patches that have drifted are merged as a replay would."""

from tests.series.support import CORE, FASTER, diff
from tests.support.story import write_files

DRIFTED = CORE.replace("return 4", "return 44")
MERGED = FASTER.replace("return 4", "return 44")


def merge(story, files, code=0):
    write_files(story.folder / "p", files)
    return story.run(
        "patches", "import", story.folder / "p", "--base", "v2", "--branch", "fork", "--3way", code=code
    )


def test_drift_and_renames_merge_and_a_patch_that_is_upstream_goes(story):
    story.release("v1", {"a.py": CORE, "b.py": CORE.upper(), "c.txt": "old\n"})
    story.release("v2", {"a.py": None, "moved.py": DRIFTED, "c.txt": "new\n"})
    said = merge(story, {"1.patch": diff("a.py", CORE, FASTER), "2.patch": diff("c.txt", "old\n", "new\n")})
    assert "left out" in said.out
    assert story.show("fork", "moved.py") == MERGED
    assert story.oid("fork~1") == story.oid("v2^{commit}")
    assert not list(story.folder.rglob("*.yaml")) and story.git("branch", "--list", "fork-*") == ""
    story.run("patches", "export", "../p", "v2..fork")
    assert [path.name for path in (story.folder / "p").iterdir()] == ["1.patch"]


def test_patches_of_different_ages_merge(story):
    story.release("v0", {"a.py": CORE, "b.py": ""})
    story.release("v1", {"a.py": DRIFTED, "b.py": CORE})
    story.release("v2", {"b.py": DRIFTED})
    merge(story, {f"{name}.patch": diff(f"{name}.py", CORE, FASTER) for name in "ab"})
    assert story.show("fork", "a.py") == story.show("fork", "b.py") == MERGED


def test_a_conflict_is_an_ordinary_stop_that_ends_in_the_branch(story):
    story.release("v1", {"a.py": CORE})
    story.release("v2", {"a.py": CORE.replace("return 5", "return 55")})
    said = merge(story, {"1.patch": diff("a.py", CORE, FASTER), "2.patch": diff("new", None, "x\n")}, code=3)
    assert "patchstack continue" in said.out and story.git("branch", "--list", "fork") == ""
    write_files(story.path / ".git/patchstack/work/fork", {"a.py": FASTER})
    story.run("continue")
    assert story.git("log", "--format=%s", "v2..fork") == "2\n1"
    assert story.show("fork", "a.py") == FASTER


def test_a_patch_that_fits_no_version_is_refused(story):
    story.release("v2", {"a.py": DRIFTED})
    assert "no other version" in merge(story, {"1.patch": diff("a.py", CORE, FASTER)}, code=1).err
