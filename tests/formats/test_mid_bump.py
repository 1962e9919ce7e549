"""A bump that the first released build left half done is finished by today's.

In v1/mid-bump/, production is on v1. The candidate fork-v2 is finished and published: it drops `debug`, folds
`cache-fix`, resolves `limit` by hand, and has a fixup in notes.txt. Its replay onto v3 waits at `theme`,
where colour.txt has been edited and size.txt has not.

files.json holds the conflict work tree, its sign and git's files for it, with {FOLDER} for the absolute path.
Only the index, which is binary, is stored as a listing.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.bumps import kept_texts, resolve, subjects
from tests.support.story import git, write_files

SAMPLE = Path(__file__).with_name("v1") / "mid-bump"
WORKTREE = ".git/patchstack/work/fork"

ON_V1 = {
    "banner.txt": "banner = ours",
    "cache.txt": "cache = on\nexpiry = 60",
    "colour.txt": "colour = dark red",
    "debug.txt": "debug = on",
    "limit.txt": "limit = 50",
    "notes.txt": "notes",
    "size.txt": "size = 10",
}
ON_V2 = {name: text for name, text in ON_V1.items() if name != "debug.txt"} | {
    "limit.txt": "limit = 52",
    "notes.txt": "notes\nthe cache needs v2 warmed up",
}
ON_V3 = ON_V2 | {"colour.txt": "colour = dark blue", "size.txt": "size = 30"}


@pytest.fixture(params=["where it was made", "moved since"])
def remote(story, request):
    story.git("fast-import", "--quiet", stdin=(SAMPLE / "repository.fi").read_bytes())
    story.git("reset", "-q", "--hard", "main")
    shutil.copy(SAMPLE / "stack.yaml", story.manifest)
    remote = story.folder / "remote.git"
    git(story.folder, "init", "-q", "--bare", remote)
    story.git("push", "-q", remote, *(SAMPLE / "remote-refs.txt").read_text().split())
    story.git("remote", "add", "origin", remote)

    files = json.loads((SAMPLE / "files.json").read_text())
    made_in = story.folder / "gone" if request.param == "moved since" else story.folder
    placed = {name: text.replace("{FOLDER}", str(made_in)).encode() for name, text in files.items()}
    write_files(story.path / ".git", placed)
    index = (SAMPLE / "index.txt").read_bytes()
    story.git("--git-dir=.git/worktrees/fork", "update-index", "--index-info", stdin=index)
    return remote


def contents(repository):
    names = git(repository, "ls-tree", "--name-only", "fork").split()
    return {name: git(repository, "show", f"fork:{name}") for name in names}


def test_it_is_finished_released_and_rolled_back(story, remote):
    old, manifest, worktree = story.oid("fork"), story.manifest.read_text(), story.path / WORKTREE
    status = story.run("status", "--json").json
    assert (status["stopped_at"], Path(status["worktree"])) == ("theme", worktree)
    assert "size.txt:1 still has a conflict marker" in story.run("continue", code=1).err

    resolve(story, worktree, {"size.txt": "size = 30\n"})
    story.run("promote", "--push")
    assert contents(story.path) == contents(remote) == ON_V3
    assert subjects(story, "v3..fork") == ["Cache", "Limit", "Theme", "Banner"]
    assert git(remote, "rev-parse", "fork", "fork-v1-final^0").split() == [story.oid("fork-v3"), old]
    assert len(story.git("worktree", "list").splitlines()) == 1

    story.run("rollback", "fork-v1-final", "--push")
    assert contents(story.path) == contents(remote) == ON_V1
    assert git(remote, "rev-parse", "fork") == story.oid("fork") == old
    assert story.manifest.read_text() == manifest
    story.git("fsck", "--no-dangling")


def test_giving_up_on_v3_keeps_the_edit_and_leaves_v2_to_release(story, remote):
    story.run("abort")
    assert "colour = dark blue" in kept_texts(story, "colour.txt")
    story.run("promote", "--push")
    assert contents(story.path) == contents(remote) == ON_V2
