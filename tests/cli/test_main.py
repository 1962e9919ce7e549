import os
import subprocess
import sys
from pathlib import Path

import pytest

from stack import __version__
from tests.support.bumps import (
    commit_on,
    install_hook,
    quiet_bump,
    refs,
)
from tests.support.cli import PROJECT, patchstack


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_closed_pipe_changes_neither_the_work_nor_the_exit_code(story, options):
    quiet_bump(story)
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "stack", "-C", story.folder, "replay", "v2", *options]
    with open(writer, "wb") as closed:
        assert subprocess.run(command, cwd=PROJECT, stdout=closed, stderr=closed).returncode == 0
    assert story.run("status", "--json").json["checked"]


def test_suggested_commands_keep_the_manifest_that_was_named(story):
    quiet_bump(story)
    other = story.manifest.rename(story.folder / "other.yaml")
    assert f"Next: patchstack -f {other} replay v2" in story.run("-f", other, "plan", "v2").out
    assert f"hint: patchstack -f {other} status" in story.run("-f", other, "continue", code=2).err
    assert "-f /" not in story.run("status", code=2).err


def test_init_gives_readable_unique_ids_and_leaves_tokens_out(story):
    story.release("v1", {"a": "a\n"})
    story.branch("fork", "v1")
    for subject in (
        "[3/9] [rl] Fix the LoRA loader (#12)",
        "fix: LoRA loader",
        "fix(x): LoRA loader",
        "???",
        "123",
    ):
        story.commit(subject)
    story.git("remote", "add", "origin", "https://me:secret@example.com/up.git")
    ids = [patch["id"] for patch in story.run("init", "v1..HEAD", "--json").json["patches"]]
    assert ids == ["fix-lora-loader", "lora-loader", "lora-loader-2", "patch", "123"]
    text = (story.path / "stack.yaml").read_text()
    assert "branch: fork\n" in text
    assert '"https://example.com/up.git"' in text
    (story.path / "stack.yaml").write_text(text + "renumber: true\n")
    story.git("commit", "--allow-empty", "-qm", "Later")
    assert "patchstack sync" in story.run("init", "v1..fork", code=2).err


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("replay", "v22"), 'did you mean "v2"'),
        (("replay", "--", "--all"), "is no tag"),
        (("replay",), "Missing argument"),
        (("repaly", "v2"), 'did you mean "replay"'),
        (("-f", "other.yaml", "status"), "there is no manifest"),
        (("-f", "new.yaml", "init", "v1..fork"), "not in a git repository"),
        (("-f", "new.yaml", "init", "v1...fork", "--repo", "repo"), "is not a range"),
        (("-f", "new.yaml", "init", "v2..fork", "--repo", "repo"), "does not sit on v2"),
        (("rollback", "nowhere"), "is no tag"),
        (("tag", "a..b", "--production"), "cannot be the name of a tag"),
    ],
)
def test_bad_input_gets_one_line_and_a_hint_and_changes_nothing(story, args, said):
    quiet_bump(story)
    before = refs(story.path), sorted(story.folder.iterdir())
    result = story.run(*args, code=2)
    assert [line.split(":")[0] for line in result.err.splitlines()] == ["error", "hint"]
    assert said in result.err
    assert before == (refs(story.path), sorted(story.folder.iterdir()))


def test_a_failure_under_json_is_a_document(story):
    quiet_bump(story)
    story.manifest.write_text(story.manifest.read_text().replace(story.oid("fork"), "deadbeef"))
    document = story.run("replay", "v2", "--json", code=2).json
    assert document["schema"] == 1
    assert document["error"]["message"].startswith('stack.yaml:9: patch "three": deadbeef names no commit')


def test_an_abbreviated_id_works_and_stays_as_typed(story):
    quiet_bump(story)
    tip = story.oid("fork")
    story.manifest.write_text(story.manifest.read_text().replace(tip, tip[:9].upper()))
    commit_on(story, "fork", "Late", {"late": "x\n"})
    assert story.run("replay", "v2", "--json").json["picks"][2]["commit"] == tip
    assert f'"{tip[:9]}"' in story.manifest.read_text().lower()


def test_without_an_identity_plan_works_and_replay_says_how_to_set_one(story):
    quiet_bump(story)
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    story.run("plan", "v2")
    assert "git config --global user.name" in story.run("replay", "v2", code=2).err


@pytest.mark.parametrize(("git", "said"), [("echo git version 2.34.1", "too old"), (None, "not installed")])
def test_a_git_that_will_not_do(story, monkeypatch, git, said):
    quiet_bump(story)
    if git:
        install_hook(story.folder, "git", git)
    monkeypatch.setenv("PATH", str(story.folder / "hooks"))
    assert said in story.run("status", code=2).err


def python(*args, **env):
    done = subprocess.run(
        [sys.executable, *args], cwd=PROJECT, env={**os.environ, **env}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_help_loads_no_heavy_library():
    said = python("-X", "importtime", "-m", "stack", "--help")
    assert "replay" in said
    assert not [name for name in ("rich", "pygit2", "ruamel", "jinja2", "msgspec") if f" {name}" in said]


def test_version_and_completion(tmp_path):
    assert patchstack(tmp_path, "--version").out == f"patchstack {__version__}\n"
    words = {"_PATCHSTACK_COMPLETE": "bash_complete", "COMP_WORDS": "patchstack ro", "COMP_CWORD": "1"}
    assert python("-m", "stack", **words) == "plain,rollback\n"


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_that_want_it(story, env, coloured):
    quiet_bump(story)
    assert "\x1b" not in story.run("status").out
    command = [sys.executable, "-m", "stack", "-C", str(story.folder), "status"]
    said = python("-c", f"import pty; pty.spawn({command!r})", **env)
    assert ("Production" in said, "\x1b[" in said) == (True, coloured)


def test_the_demo_goes_through_a_bump_without_an_identity_and_its_series_is_the_one_shipped(tmp_path):
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n[commit]\ngpgsign = true\n")
    said = patchstack(tmp_path, "demo", "tour").out
    assert "tinyserve.distributed" in said.partition("Sure repairs")[2]
    assert "distributed import get_rank" in (tmp_path / "tour/tinyserve/tinyserve/weights.py").read_text()
    assert "test_a_pause_waits_one_minute" in said.partition("new failure")[2]
    assert patchstack(tmp_path / "tour", "status", "--json").json["production"]["base"] == "v1.1"
    assert (tmp_path / "tour/patches/v1.1/series").read_text() == (
        PROJECT / "patches/v1.1/series"
    ).read_text()
    assert "not an empty folder" in patchstack(tmp_path, "demo", "tour", code=2).err
