"""What version 1 stored and printed. The samples in v1/ never change: every later release must pass these."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support.bumps import kept_texts, outcomes, refs, resolve
from tests.support.story import write_files

SAMPLES = Path(__file__).with_name("v1")


@pytest.fixture
def stored(story):
    """A fork that was promoted from v1 to v2, and whose replay onto v3 waits at a conflict."""
    story.git("fast-import", "--quiet", stdin=(SAMPLES / "repository.fi").read_bytes())
    story.git("reset", "-q", "--hard", "main")
    shutil.copy(SAMPLES / "stack.yaml", story.manifest)
    write_files(story.folder, {"Dockerfile": "ARG TAG=v1\nRUN pip install lib==1\n"})
    return story


def test_a_stopped_run_can_be_finished(stored):
    worktree = Path(stored.run("status", "--json").json["worktree"])
    assert "<<<<<<<" in (worktree / "limit.txt").read_text()
    assert "Keep the margin of 50" in stored.run("explain").out
    done = resolve(stored, worktree, {"limit.txt": "limit = 53\n"})
    assert outcomes(done) == {"use-sys": "clean", "limit": "manual", "cache": "clean"}


def test_a_finished_run_tells_all_that_it_recorded(stored):
    stored.run("abort")
    run = stored.run("report", "--json").json
    assert list(outcomes(run).values()) == ["auto", "manual", "clean", "folded", "dropped"]
    assert [(f["symbol"], f["inherited"]) for f in run["findings"]] == [("missing", True)]
    assert "+limit = 52" in stored.run("report", "--format", "html").out
    assert kept_texts(stored, "limit.txt") == []


def test_the_log_can_be_undone(stored):
    undone = [stored.run("undo", "--json").json["undone"] for _ in range(2)]
    assert undone == ["replay v3", "promote fork-v2"]
    assert "drop: unused" in stored.manifest.read_text().replace('"', "")


def test_a_rollback_tag_restores_the_stack_and_the_memory_replays_it(stored):
    stored.run("abort")
    stored.run("rollback", "fork-v1-final")
    stored.git("update-ref", "-d", "refs/patchstack/fork/runs/v2")
    run = stored.run("replay", "v2", "--json").json
    assert list(outcomes(run).values()) == ["auto", "reused", "clean", "folded", "dropped"]
    assert stored.show("fork-v2", "limit.txt") == "limit = 52\n"


@pytest.mark.parametrize(
    ("ref", "file", "command"),
    [
        ("runs/v3", "run.json", "status"),
        ("log", "operation.json", "log"),
        ("memory", "memory.json", "forget"),
    ],
)
def test_a_newer_record_is_refused_by_name(stored, ref, file, command):
    ref = f"refs/patchstack/fork/{ref}"
    newer = {**json.loads(stored.show(ref, file)), "version": 2}
    stored.git("update-ref", ref, stored.commit("Newer", {file: json.dumps(newer)}))
    before = refs(stored.path)
    assert "version 2" in stored.run(command, code=2).err
    assert refs(stored.path) == before


def test_a_newer_rollback_tag_is_refused_by_name(stored):
    message = stored.git("tag", "--list", "--format=%(contents)", "fork-v1-final")
    stored.git("tag", "-a", "newer", "-m", message.replace('"version": 1', '"version": 2'), "fork-v1-final^0")
    assert "the tag newer" in (said := stored.run("rollback", "newer", code=2).err)
    assert "version 2" in said


def shape(value, place=""):
    """Each key that holds a value, with the value's type."""
    if isinstance(value, dict):
        yield from (place + "." + key for key in value if len(key) < 40)  # longer ones are commit ids
        for key, inner in value.items():
            yield from shape(inner, f"{place}.{key if len(key) < 40 else '*'}")
    elif isinstance(value, list):
        for inner in value:
            yield from shape(inner, place + "[]")
    elif value is not None:
        yield f"{place}: {type(value).__name__}"


def test_every_command_keeps_its_exit_code_and_json_keys(stored):
    for step in map(json.loads, (SAMPLES / "output.jsonl").read_text().splitlines()):
        if step["command"] == "hotspots":
            stored.upstream("Something to look ahead at", {"limit.txt": "limit = 1000\n"})
        printed = stored.run(*shlex.split(step["command"]), "--json", code=step["exit"]).json
        assert set(shape(step["output"])) <= set(shape(printed)), step["command"]
