"""In any order of commands, no commit, resolution or edit is lost, and nothing stays half done."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings, strategies
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.bumps import commit_on, conflicting_bump, refs
from tests.support.story import Story, git

IDS = strategies.sampled_from(["one", "limit", "three", "notes"])
# A longer search than CI has time for: STATE_MACHINE_RUNS=200 tools/test -k any_order
RUNS = int(os.environ.get("STATE_MACHINE_RUNS", 5))


class Maintainer(RuleBasedStateMachine):
    def __init__(self, parent):
        super().__init__()
        self.story = story = Story(Path(tempfile.mkdtemp(dir=parent)))
        conflicting_bump(story)
        commit_on(story, "fork", "Notes", {"notes.txt": "the fork's\n"})
        story.release("v3", {"notes.txt": "upstream's\n"})
        story.run("sync")
        self.precious = set()
        self.edits = 0
        self.status = story.run("status", "--json").json

    def teardown(self):
        self.story.git("fsck", "--no-dangling")
        shutil.rmtree(self.story.folder)

    def do(self, *command):
        before = refs(self.story.path, "refs/heads", "refs/tags"), self.story.manifest.read_bytes()
        result = self.story.run(*command, "--json", code=None)
        if "error" in result.json:
            assert before == (
                refs(self.story.path, "refs/heads", "refs/tags"),
                self.story.manifest.read_bytes(),
            )
        return result

    def edit_conflicts(self):
        for pick in self.status["picks"]:
            for conflict in pick["conflicts"]:
                if conflict["ended"] == "open":
                    self.edits += 1
                    Path(self.status["worktree"], conflict["path"]).write_text(f"edit {self.edits}\n")
                    git(self.status["worktree"], "add", conflict["path"])
                    self.precious.add(git(self.status["worktree"], "hash-object", conflict["path"]))

    @precondition(lambda self: not self.status["worktree"])
    @rule(onto=strategies.sampled_from(["v2", "v3"]), auto=strategies.booleans())
    def replay(self, onto, auto):
        self.do("replay", onto, *(() if auto else ("--no-auto",)))

    @precondition(lambda self: self.status["worktree"])
    @rule(
        command=strategies.sampled_from(
            [("continue",), ("continue",), ("skip", "--reason", "no"), ("abort",)]
        )
    )
    def edit_and_leave_the_stop(self, command):
        self.edit_conflicts()
        assert self.do(*command).code in (0, 3)

    @rule(patch=IDS, into=strategies.none() | IDS)
    def drop_or_fold(self, patch, into):
        self.do(*(("fold", patch, "--into", into) if into else ("drop", patch, "--reason", "unwanted")))

    @rule()
    def land_a_commit_and_sync(self):
        self.edits += 1
        commit_on(self.story, "fork", f"Late {self.edits}", {f"late{self.edits}.txt": f"late {self.edits}\n"})
        self.precious.add(self.story.oid("fork"))
        self.do("sync")

    @precondition(lambda self: self.status["state"] == "done")
    @rule()
    def promote(self):
        old = self.story.git("ls-tree", "--name-only", "fork").split()
        if self.do("promote").code == 0:
            new = self.story.git("ls-tree", "--name-only", "fork").split()
            assert {name for name in old if name.startswith("late")} <= set(new)

    @precondition(lambda self: self.story.git("tag", "--list", "fork-v1-final"))
    @rule()
    def rollback(self):
        assert self.do("rollback", "fork-v1-final").code == 0
        assert self.story.oid("fork") == self.story.oid("fork-v1-final^0")

    @rule()
    def undo(self):
        if self.status["worktree"]:
            self.edit_conflicts()
        self.do("undo")

    @invariant()
    def the_promise_holds(self):
        story = self.story
        assert not (story.path / ".git/patchstack/journal.json").exists()
        self.status = story.run("status", "--json").json
        assert not self.status["production"]["rewritten"]
        self.precious |= set(refs(story.path, "refs/heads").values())
        held = {row.split()[0] for row in story.git("rev-list", "--objects", "--glob=refs/*").splitlines()}
        if worktree := self.status["worktree"]:
            held |= set(git(worktree, "hash-object", *Path(worktree).glob("*.txt")).split())
        assert self.precious <= held
        assert story.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_promise_holds_in_any_order(tmp_path):
    run_state_machine_as_test(
        lambda: Maintainer(tmp_path), settings=settings(max_examples=RUNS, stateful_step_count=20)
    )
