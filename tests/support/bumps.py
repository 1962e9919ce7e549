"""Small bumps that many tests start from, and the moves that a maintainer makes in them."""

import re
from pathlib import Path

from tests.support.story import git, write_files


def quiet_bump(story):
    """The fork has the patches one, two and three on v1. Upstream's v2 touches none of their files."""
    story.release("v1", {"app.txt": "first\n", "notes.txt": "notes\n"})
    story.branch("fork", "v1")
    for name in ("one", "two", "three"):
        story.commit(name.title(), {f"{name}.txt": f"the {name} patch\n"})
    story.release("v2", {"app.txt": "second\n"})
    story.init("v1..fork")


def conflicting_bump(story):
    """The fork has the patches one, limit and three on v1. Upstream's v2 changes the line that limit does."""
    story.release("v1", {"limit.txt": "limit = 1\n", "notes.txt": "notes\n"})
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "the one patch\n"})
    story.commit("Limit", {"limit.txt": "limit = 50\n"})
    story.commit("Three", {"three.txt": "the three patch\n"})
    story.release("v2", {"limit.txt": "limit = 2\n"})
    story.init("v1..fork")


def stop(story, *args):
    """Run a command that stops at a conflict, and give the work tree."""
    return Path(story.run(*(args or ("replay", "v2")), "--json", code=3).json["worktree"])


def resolve(story, worktree, files=None, *args, code=0):
    write_files(worktree, files or {"limit.txt": "limit = 52\n"})
    return story.run("continue", "--json", *args, code=code).json


def commit_on(story, branch, message, files):
    story.git("checkout", "-q", branch)
    commit = story.commit(message, files)
    story.git("checkout", "-q", "main")
    return commit


def outcomes(document):
    return {pick["id"]: pick["outcome"] for pick in document["picks"]}


def subjects(story, stack_range):
    return story.git("log", "--reverse", "--format=%s", stack_range).splitlines()


def refs(folder, *prefixes):
    rows = git(folder, "for-each-ref", "--format=%(refname) %(objectname)", *prefixes).splitlines()
    return dict(row.split() for row in rows)


def kept_texts(story, path):
    """A file's content in each commit that was kept under a ref."""
    kept = [ref for ref in refs(story.path, "refs/patchstack") if "/kept/" in ref]
    return [story.git("show", f"{ref}:{path}", check=False) for ref in kept]


def add_fork_remote(story):
    remote = story.folder / "remote.git"
    git(story.folder, "clone", "-q", "--bare", story.path, remote)
    story.git("remote", "add", "origin", remote)
    append_to_manifest(story, "upstream: {remote: origin}\nfork: {remote: origin}\n")
    return remote


def append_to_manifest(story, text):
    story.manifest.write_text(story.manifest.read_text() + text)


def type_intent(manifest, patch, intent):
    """Write `drop: why` or `fold: id` into the manifest, as a person does in an editor."""
    entry = rf'(id: {patch}, commit: "\w+")[^}}]*'
    text, count = re.subn(entry, rf"\1, {intent}", manifest.read_text())
    assert count == 1
    manifest.write_text(text)


def install_hook(git_dir, name, script):
    hook = git_dir / "hooks" / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)
    return hook


def cherry_picked_tree(story, stack_range, onto):
    story.git("checkout", "-q", "--detach", onto)
    story.git("cherry-pick", "--allow-empty", stack_range)
    tree = story.oid("HEAD^{tree}")
    story.git("checkout", "-q", "main")
    return tree
