import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.bumps import (
    conflicting_bump,
    outcomes,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)


def raw_commit(story, revision):
    head, _, message = story.git("cat-file", "commit", revision, raw=True).partition(b"\n\n")
    return [line for line in head.split(b"\n") if line.startswith((b"author", b"encoding"))], message


def one_conflicting_patch(story, message, path="limit.txt", encoding=b""):
    story.release("v1", {path: "limit = 1\n"})
    story.branch("fork", "v1")
    story.commit("To be reworded", {path: "limit = 50\n"})
    head = story.git("cat-file", "commit", "HEAD", raw=True).partition(b"\n\n")[0]
    raw = head.replace(b"author Author", b"author Ren\xe9") + b"\n" + encoding + b"\n" + message
    story.git("reset", "-q", story.git("hash-object", "-wt", "commit", "--stdin", stdin=raw))
    story.release("v2", {path: "limit = 2\n"})
    story.init("v1..fork")


@pytest.mark.parametrize(
    ("message", "encoding"),
    [
        (b"Limit\n\n# A heading\n#123 explains it\n\n\n  no final line end ", b""),
        (b"Caf\xe9\n", b""),
        (b"Caf\xe9\n", b"encoding ISO-8859-1\n"),
        (b"", b""),
    ],
)
def test_the_message_and_author_come_through_a_conflict_byte_for_byte(story, message, encoding):
    one_conflicting_patch(story, message, encoding=encoding)
    resolve(story, stop(story))
    assert raw_commit(story, "fork-v2") == raw_commit(story, "fork")
    story.run("promote")


@pytest.mark.parametrize(
    "path", [os.fsdecode(b"caf\xe9.py"), 'a b"c.py', "line\nbreak.py", "-rf", ":(glob)*"]
)
def test_any_path_can_conflict(story, path):
    one_conflicting_patch(story, b"Limit\n", path)
    story.run("plan", "v2")
    story.run("replay", "v2", code=3)
    story.run("explain")
    run = resolve(story, worktree_of(story), {path: "limit = 52\n"})
    assert run["picks"][0]["conflicts"][0]["path"] == path
    assert story.show("fork-v2", path) == "limit = 52\n"
    for command in (
        ("report",),
        ("report", "--format", "html"),
        ("verify",),
        ("hotspots",),
        ("replay", "v2"),
    ):
        story.run(*command)


def worktree_of(story):
    return Path(story.run("status", "--json").json["worktree"])


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="signing needs ssh-keygen")
def test_every_new_commit_is_signed_or_the_run_fails(story):
    conflicting_bump(story)
    key = story.folder / "key"
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingKey": key}.items():
        story.git("config", name, value)
    assert "could not sign" in story.run("replay", "v2", code=2).err
    assert refs(story.path, "refs/patchstack") == {}
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    resolve(story, stop(story))
    for back in ("", "~1", "~2"):
        assert "\ngpgsig " in story.git("cat-file", "commit", f"fork-v2{back}")
        assert raw_commit(story, f"fork-v2{back}") == raw_commit(story, f"fork{back}")


def test_a_commit_that_was_always_empty_is_kept_and_one_that_becomes_empty_is_reported(story):
    story.release("v1", {"a": "1\n"})
    story.branch("fork", "v1")
    story.commit("Marker")
    story.commit("Backport", {"a": "2\n"})
    story.release("v2", {"a": "2\n"})
    story.init("v1..fork")
    run = story.run("replay", "v2", "--json").json
    assert outcomes(run) == {"marker": "clean", "backport": "empty"}
    assert (subjects(story, "v2..fork-v2"), run["picks"][1]["upstream"]["verdict"]) == (["Marker"], "yes")
    story.run("promote")


def test_an_edit_made_in_a_merge_is_carried(story):
    quiet_bump(story)
    story.branch("side", "fork~1")
    story.commit("Side", {"side.txt": "side\n"})
    story.git("checkout", "-q", "fork")
    story.git("merge", "-q", "--no-commit", "side")
    story.commit("Merge side", {"evil.txt": "made in the merge\n"})
    assert "is a merge" in story.run("replay", "v2").err
    assert story.git("diff", "--name-only", "fork", "fork-v2") == "app.txt"


def test_a_fork_that_merged_upstream_in_is_refused_with_the_way_out(story):
    quiet_bump(story)
    story.manifest.unlink()
    story.git("checkout", "-q", "fork")
    story.git("merge", "-q", "--no-edit", "v2")
    assert "patchstack adopt v2..fork" in story.run("init", "v2..fork", code=2).err


def test_a_file_added_to_a_folder_that_upstream_renamed_is_a_conflict(story):
    story.release("v1", {"old/a": "a\n"})
    story.branch("fork", "v1")
    story.commit("Add", {"old/b": "b\n"})
    story.release("v2", {"old/a": None, "new/a": "a\n"})
    story.init("v1..fork")
    run = story.run("replay", "v2", "--json", code=3).json
    assert [(c["path"], c["kind"]) for c in run["picks"][0]["conflicts"]] == [("new/b", "file-location")]


@pytest.mark.parametrize(
    "subject", ["[bold]x[/]", "--force", "a | b <script>", "\x1b[2J\x1b]0;title\x07 \u202eb"]
)
def test_a_subject_is_only_ever_text(story, subject):
    one_conflicting_patch(story, subject.encode() + b"\n")
    shown = [story.run("status").out, story.run("plan", "v2").out, story.run("replay", "v2", code=3).out]
    resolve(story, worktree_of(story), None, "--note", subject)
    shown += [story.run("verify").out, story.run("status").out]
    story.run("promote")
    shown.append(story.run("rollback", "fork-v1-final").out)
    escaped = subject.replace("\x1b", "\\x1b").replace("\x07", "\\x07").replace("\u202e", "\\u202e")
    assert [escaped in text for text in shown] == [True] * len(shown)
