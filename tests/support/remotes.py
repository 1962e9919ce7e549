"""Colleagues who share a bare remote."""

from tests.support.bumps import commit_on
from tests.support.cli import patchstack


def colleague_of(story, remote):
    """A folder with only a manifest, whose clone `fetch` makes."""
    folder = story.folder / "colleague"
    folder.mkdir()
    text = story.manifest.read_text().replace(
        "upstream: {remote: origin", "upstream: {url: ../remote.git, remote: origin"
    )
    (folder / "stack.yaml").write_text(text)
    assert "patchstack fetch" in patchstack(folder, "status", code=2).err
    assert patchstack(folder, "fetch", "--json").json["cloned"]
    return folder


def land_on_the_remote(story, remote, message, files):
    tip = story.oid("fork")
    commit = commit_on(story, "fork", message, files)
    story.git("push", "-q", "origin", "fork")
    story.git("branch", "-f", "fork", tip)
    return commit
