"""Git's trees can be deeper than Python's stack."""

import pytest

from stack.files import remove_folder
from stack.git.diffs import changes
from stack.git.objects import FILE, Entry
from tests.support.bumps import stop

DEEP = "x/" * 1200


@pytest.fixture(autouse=True)
def removed_afterwards(story):
    """pytest's own tidying recurses."""
    yield
    remove_folder(story.path)


def commit(story, ref, parent, files):
    story.git("read-tree", parent or "--empty")
    for name, text in files.items():
        blob = story.git("hash-object", "-w", "--stdin", stdin=text.encode())
        story.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{DEEP}{name}")
    parents = ("-p", parent) if parent else ()
    story.git("update-ref", ref, story.git("commit-tree", "-m", "Change", *parents, story.git("write-tree")))


def diverge(story, beside=None):
    commit(story, "refs/tags/v1", None, {"f.py": "a = 1\n", **(beside or {})})
    commit(story, "refs/heads/fork", "v1", {"f.py": "a = 2\n"})
    commit(story, "refs/tags/v2", "v1", {"f.py": "a = 3\n"})
    story.init("v1..fork")


def test_walking_and_editing(story):
    diverge(story)
    repo, old, new = story.repo, story.oid("v1^{tree}"), story.oid("v2^{tree}")
    entry = Entry(FILE, story.oid(f"v2:{DEEP}f.py"))
    assert [(change.path, change.new) for change in changes(repo, old, new)] == [(f"{DEEP}f.py", entry)]
    assert repo.edit_tree(old, {f"{DEEP}f.py": entry}) == new
    assert repo.edit_tree(old, {f"{DEEP}f.py": None}) == repo.empty_tree


def test_a_conflict_is_shown_and_resolved(story):
    diverge(story)
    assert "a = 2\n>>>>>>> fork" in (stop(story) / DEEP / "f.py").read_text()
    story.run("explain", "--apply", "1:fork")
    story.run("continue")
    story.run("promote")
    assert story.show("fork", f"{DEEP}f.py") == "a = 2\n"


def test_attributes_and_a_driver(story):
    story.git("config", "merge.both.driver", "cat %B >>%A")
    diverge(story, {".gitattributes": "f.py merge=both\n"})
    story.run("replay", "v2")
    assert story.show("fork-v2", f"{DEEP}f.py") == "a = 3\na = 2\n"
