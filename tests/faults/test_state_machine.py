"""Two maintainers share a fork, and run commands and plain git in any order.

Production always holds the lines that they meant, no commit, resolution or edit is lost, and nothing stays
half done. A failure prints the steps that led to it.
"""

import os
import random
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tests.faults.oracle import (
    PATCHES,
    RELEASES,
    REMARK,
    Candidate,
    Production,
    lines_added,
    lines_at,
    released,
)
from tests.support.bumps import add_fork_remote, refs
from tests.support.cli import patchstack
from tests.support.story import Story, git

# A longer search than CI has time for: STATE_MACHINE_RUNS=50 tools/test -n0 -s -k any_order
RUNS = int(os.environ.get("STATE_MACHINE_RUNS", 4))
FIRST_SEED = int(os.environ.get("STATE_MACHINE_SEED", 0))
MOVES = 36
PATCH_ROW = re.compile(r'  - \{id: ([\w-]+), commit: "(\w+)"(.*)\}\n')


class Fork:
    """The bare remote, and what is known to both maintainers."""

    def __init__(self, folder, seed, tally, monkeypatch):
        self.random, self.tally, self.monkeypatch = random.Random(seed), tally, monkeypatch
        self.history = []
        self.tell(f"seed {seed}")
        story = Story(folder)
        for release, files in RELEASES.items():
            gone = {path.name: None for path in story.path.glob("*.txt")}
            story.release(release, gone | {name: f"{line}\n" for name, line in files.items()})
        story.branch("fork", "v1")
        for name in PATCHES:
            append(story.path / f"{name}.txt", name)
            story.commit(name)
        story.git("checkout", "-q", "main")
        story.init("v1..fork")
        self.remote = add_fork_remote(story)
        story.git("fetch", "-q", "origin")
        git(folder, "clone", "-q", self.remote, "bob/repo")
        git(folder / "bob/repo", "branch", "fork", "origin/fork")
        shutil.copy(story.manifest, folder / "bob")
        self.tip = story.oid("fork")
        self.meant = {self.tip: Production("v1", frozenset(PATCHES))}  # by commit
        self.published = {}
        self.amendments, self.unsettled, self.were_released = set(), set(), set()
        self.people = [
            Maintainer("Ann", folder, self),
            Maintainer("Bob", folder / "bob", self),
        ]

    def tell(self, step):
        self.history.append(step)
        # A clock of our own gives a seed the same commits every time.
        self.monkeypatch.setenv("GIT_COMMITTER_DATE", f"{1_800_000_000 + len(self.history)} +0000")

    def new_line(self, kind):
        return f"{kind}{len(self.history)}"

    def walk(self):
        person = self.people[0]
        for _ in range(MOVES):
            if self.random.random() < 0.25:
                person = self.random.choice(self.people)
            moves = person.moves()
            self.random.choices(list(moves), list(moves.values()))[0]()
        for repository in (self.remote, *(person.path for person in self.people)):
            git(repository, "fsck", "--no-dangling")


def append(path, line):
    with path.open("a") as file:
        file.write(f"{line}\n")


class Maintainer:
    def __init__(self, name, folder, fork):
        self.name, self.folder, self.fork, self.random = name, folder, fork, fork.random
        self.path, self.manifest = folder / "repo", folder / "stack.yaml"
        self.tip = fork.tip  # where production should be
        self.has_been = {self.tip}
        self.undoable = []  # production's moves by patchstack
        self.rewrote = False  # production, by hand, and patchstack has not been told
        self.drops, self.drops_of = set(), {}  # subjects: now, and for each manifest that there has been
        self.known = {}  # what each candidate's tip, and each stop, stands for
        self.precious = set()
        self.look()
        self.check()

    # What a maintainer sees, with git and an editor.

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    def look(self):
        self.heads = refs(self.path, "refs/heads")
        self.tips = {name: tip for name in RELEASES if (tip := self.heads.get(f"refs/heads/fork-{name}"))}
        folders = re.findall(r"^worktree (.*)", self.git("worktree", "list", "--porcelain"), re.MULTILINE)
        self.worktree = Path(folders[1]) if folders[1:] else None
        self.stop = self.worktree and (
            git(self.worktree, "describe", "--tags", "--abbrev=0", "--match=v?"),
            git(self.worktree, "rev-parse", "HEAD", "CHERRY_PICK_HEAD"),
        )

    @property
    def production(self):
        return self.fork.meant[self.tip]

    @property
    def candidates(self):
        return {release: self.known[release, tip] for release, tip in self.tips.items()}

    @property
    def ahead(self):
        return [release for release in self.tips if release > self.production.base]

    def rows(self):
        return [list(row) for row in PATCH_ROW.findall(self.manifest.read_text())]

    def subject(self, commit):
        return self.git("log", "-1", "--format=%s", commit)

    def listed_drops(self):
        return {self.subject(commit) for _, commit, intent in self.rows() if "drop:" in intent}

    def stack(self, branch, base):
        rows = self.git("log", "--format=%s %H", f"{base}..{branch}").splitlines()
        return dict(row.rsplit(" ", 1) for row in rows)

    def visible(self):
        here = refs(self.path, "refs/heads", "refs/tags")
        return here, refs(self.fork.remote), self.manifest.read_text()

    def held(self):
        rows = self.git("rev-list", "--objects", "--exclude=refs/remotes/*", "--glob=refs/*").splitlines()
        held = {row.split()[0] for row in rows}
        if self.worktree:
            held |= set(git(self.worktree, "hash-object", *self.worktree.glob("*.txt")).split())
        return held

    # What holds after every step.

    def check(self):
        fork = self.fork
        assert not (self.path / ".git/patchstack/journal.json").exists()
        for repository, tip in ((self.path, self.tip), (fork.remote, fork.tip)):
            assert lines_at(repository, "fork") == fork.meant[tip].lines
            assert git(repository, "rev-parse", "fork") == tip
        self.has_been.add(self.tip)
        assert self.listed_drops() == self.drops
        self.drops_of[self.manifest.read_text()] = set(self.drops)
        status = patchstack(self.folder, "status", "--json").json
        assert self.rewrote or not status["production"]["rewritten"]
        self.precious |= set(self.heads.values())
        assert self.precious <= self.held()
        assert self.git("status", "--porcelain") == ""
        fork.tally["steps"] += 1

    def run(self, *command):
        """Whether it went ahead. If it refused, nothing has changed."""
        self.fork.tell(f"{self.name}: patchstack {' '.join(command)}")
        before = self.visible()
        result = patchstack(self.folder, *command, code=None)
        self.fork.history[-1] += f"  # exit {result.code} {' '.join(result.err.split())[:300]}"
        self.look()
        if result.code not in (0, 3):
            assert self.visible() == before
            self.fork.tally["refusals"] += 1
        return result.code in (0, 3)

    def move_production(self, tip):
        if tip != self.tip:
            self.undoable.append((self.tip, tip, self.rewrote))
            self.tip = tip

    def moves(self):
        """With weights that lead most bumps to a release."""
        anytime = {
            self.fetch: 3,
            self.take: 4 * bool(self.fork.published),
            self.undo: 2,
            self.curate: 3,
            self.edit_the_manifest: 3,
            self.commit_on_production: 2,
            self.rewrite_production: 1.5,
            self.git_push: 1.5,
            self.rollback: 1.5 if self.production.base < "v4" else 12,
            self.publish: 5 * bool(self.stop or self.ahead),
        }
        if self.stop:
            return anytime | {self.resolve: 25, self.skip: 3, self.abort: 3, self.promote: 1}
        return anytime | {
            self.replay: 0 if self.production.base == "v4" else 5 if self.ahead[1:] else 18,
            self.sync: 2,
            self.edit_a_candidate: 12 * bool(self.ahead),
            self.promote: 1 + 3 * len(self.ahead),
            self.follow_the_runbook: 3 * len(self.ahead),
        }

    # Making candidates.

    def made(self, release, candidate):
        self.known[self.stop or (release, self.tips[release])] = candidate

    def replay(self, onto=None):
        later = [release for release in RELEASES if release > self.production.base]
        # Mostly on to the next release that has no candidate yet.
        onto = onto or self.random.choice(later + [name for name in later if name not in self.tips][:1] * 5)
        candidates = self.candidates
        between = [release for release in self.ahead if release < onto]
        source = self.random.choice([None, *between, *between[-1:] * 3])
        options = ["--no-auto"] * (self.random.random() < 0.15)
        # Patchstack may choose the source where that makes no difference to what is meant.
        plain = all(not candidates[name].repairs(candidates) for name in between)
        chooses = plain and source == max(between, default=None)
        options += [] if chooses else ["--from", f"fork-{source}" if source else "fork"]
        if self.run("replay", onto, *options):
            earlier = candidates.get(onto, Candidate())
            earlier = replace(earlier, skipped=frozenset(), either_way=earlier.either_way | earlier.skipped)
            afresh = self.fork.amendments & earlier.own if source or earlier.source or options else set()
            self.made(onto, earlier.made_again(source, candidates, self.fork.unsettled | afresh))
            self.fork.tally["replays from a candidate"] += bool(source)
        self.check()

    def sync(self):
        tips, candidates = self.tips, self.candidates
        if self.rewrote:
            if self.run("sync", "--rewritten"):
                self.rewrote = False
                self.drops &= set(self.stack("fork", self.production.base))
        elif self.run("sync"):
            self.note_followers(tips, candidates)
        self.check()

    def note_followers(self, tips, candidates):
        """The candidates that a command has brought in line with the manifest."""
        moved = [self.stop[0]] if self.stop else [name for name in tips if tips[name] != self.tips[name]]
        for release in moved:
            earlier = candidates[release]
            self.made(release, earlier.made_again(earlier.source, candidates, self.fork.unsettled))

    def edit_conflicts(self):
        """Upstream's side, with the lines that the pick adds and without those that it removes."""
        for name in git(self.worktree, "diff", "--name-only", "--diff-filter=U").splitlines():
            base, ours, theirs = (
                git(self.worktree, "show", f":{stage}:{name}", check=False).splitlines() for stage in "123"
            )
            lines = [line for line in ours if line in theirs or line not in base]
            lines += [line for line in theirs if line not in base and line not in ours]
            (self.worktree / name).write_text("\n".join([*lines, self.fork.new_line(REMARK), ""]))
            git(self.worktree, "add", name)
            self.precious.add(git(self.worktree, "hash-object", name))

    def resolve(self):
        release, candidate = self.stop[0], self.known[self.stop]
        self.edit_conflicts()
        assert self.run("continue")
        self.made(release, candidate)
        self.fork.tally["resolutions"] += 1
        self.check()

    def skip(self):
        release, candidate = self.stop[0], self.known[self.stop]
        lines = lines_added(self.worktree, "CHERRY_PICK_HEAD")
        self.edit_conflicts()
        assert self.run("skip", "--reason", "no")
        self.made(release, replace(candidate, skipped=candidate.skipped | lines))
        self.check()

    def abort(self):
        self.edit_conflicts()
        assert self.run("abort")
        self.check()

    # Releasing.

    def promote(self, release=None, push=None):
        fork, old = self.fork, self.tip
        push = self.random.random() < 0.5 if push is None else push
        release = release or self.random.choice([None, *self.ahead])
        stack = self.stack("fork", self.production.base)
        dropped = {line for name in self.drops & set(stack) for line in lines_added(self.path, stack[name])}
        if not self.stop:
            self.run("review", "--accept-all")  # nothing here is a guess; see test_review_machine.py
        if self.run("promote", *[f"fork-{release}"] * bool(release), *["--push"] * push):
            tip = self.heads["refs/heads/fork"]
            if tip != old:
                onto = release or next(name for name in self.tips if self.tips[name] == tip)
                assert tip == self.tips[onto]
                self.expect_release(onto, dropped)
            if push:
                self.expect_pushed_release()
        self.check()
        return self.tip != old and (fork.tip == self.tip or not push)

    def expect_release(self, onto, dropped):
        fork, candidates, tip = self.fork, self.candidates, self.tips[onto]
        candidate = candidates[onto]
        own = released(self.production, dropped, candidate, candidates, onto)
        # A repair that was released and then rolled back was both wanted and taken out.
        slack = (candidate.slack(candidates) | (fork.were_released - self.production.own)) & own
        own -= slack - set(lines_at(self.path, tip))
        fork.meant[tip] = Production(onto, own, self.production.replaces | {self.tip})
        fork.were_released |= candidate.repairs(candidates)
        self.move_production(tip)
        self.drops, self.rewrote = self.drops & set(self.stack("fork", onto)), False
        fork.tally["promotes"] += 1
        fork.tally["promotes with a repair"] += bool(candidate.repairs(candidates) & own)
        fork.tally["promotes with slack"] += bool(slack)

    def expect_pushed_release(self):
        """The release goes out, without what was committed on top of it, over nothing that it never saw."""
        fork, release = self.fork, self.tips[self.production.base]
        if release != fork.tip:
            assert fork.tip in fork.meant[release].replaces
            self.expect_push(release)
            fork.tally["pushed promotes"] += 1

    def expect_push(self, tip):
        assert git(self.fork.remote, "for-each-ref", "--contains", self.fork.tip)
        self.fork.tip = tip

    def rollback(self, point=None):
        fork, push = self.fork, point is None and self.random.random() < 0.5
        points = refs(self.path, "refs/tags/fork-*-final*", "refs/remotes/origin/fork")
        point = point or self.random.choice([name.split("/", 2)[2] for name in points] + ["fork"] * push)
        tip = self.git("rev-parse", f"{point}^0")
        went = self.run("rollback", point, *["--push"] * push)
        assert went or push, "going back asks for nothing"
        if went:
            fork.tally["rollbacks"] += tip != self.tip
            self.move_production(tip)
            self.rewrote = False
            if push and fork.tip != tip:
                assert fork.tip in self.has_been
                self.expect_push(tip)
                fork.tally["pushed rollbacks"] += 1
            self.unsettle()
            # A tag brings back the drops of its day. The maintainer puts in those of today.
            self.drops &= set(self.stack("fork", self.production.base))
            if self.listed_drops() != self.drops:
                rows = [(name, commit, self.subject(commit) in self.drops) for name, commit, _ in self.rows()]
                self.write_rows([(name, commit, ", drop: unwanted" * drop) for name, commit, drop in rows])
        self.check()

    def follow_the_runbook(self):
        """Catch up with the fork, bring a candidate up to date, and release it."""
        release = self.random.choice([*self.ahead, self.ahead[-1]])
        self.fetch()
        if self.tip != self.fork.tip and self.fork.tip not in self.production.replaces:
            self.rollback("origin/fork")
        for step in (self.sync, lambda: self.replay(release)):
            if self.stop or release not in self.ahead:
                return
            step()
            while self.stop:
                self.resolve()
            if self.promote(release, push=self.random.random() < 0.8):
                return

    def undo(self):
        if self.stop:
            self.edit_conflicts()
        manifest = self.manifest.read_text()
        if self.run("undo"):
            if self.heads["refs/heads/fork"] != self.tip:
                old, new, self.rewrote = self.undoable.pop()
                assert new == self.tip
                self.tip = old
            if self.manifest.read_text() != manifest:
                self.drops = set(self.drops_of[self.manifest.read_text()])
            # It may have been `sync --rewritten` that was undone.
            stack = self.stack("fork", self.production.base).values()
            self.rewrote = any(commit not in stack for _, commit, _ in self.rows())
            self.unsettle()
        self.check()

    # Colleagues.

    def publish(self):
        if self.run("publish"):
            there = refs(self.fork.remote, "refs/heads").values()
            shared = [
                key
                for key in (self.stop, *self.tips.items())
                if key and (key == self.stop or key[1] in there)
            ]
            self.fork.published |= {key: self.known[key] for key in shared}
        self.check()

    def fetch(self, *options):
        before = {self.stop, *self.tips.items()}
        if self.run("fetch", *options):
            if self.heads["refs/heads/fork"] != self.tip:
                assert self.git("merge-base", self.tip, self.fork.tip) == self.tip, "only forwards"
                self.move_production(self.fork.tip)
            for key in {self.stop, *self.tips.items()} - before - {None}:
                self.known[key] = self.fork.published.get(key) or self.known[key]
                self.fork.tally["runs taken over"] += 1
        self.check()

    def take(self):
        self.fetch()
        self.fetch("--take", f"fork-{self.random.choice(list(self.fork.published))[0]}")

    # Drops, folds and moves.

    def unsettle(self):
        self.fork.unsettled |= self.fork.amendments

    def curate(self):
        (name, commit, _), (other, _, _) = (self.random.choice(self.rows()) for _ in range(2))
        command = self.random.choice(
            [("drop", "--reason", "unwanted"), ("fold", "--into", other), ("move", "--after", other)]
        )
        tips, candidates, stop = self.tips, self.candidates, self.stop
        if self.run(command[0], name, *command[1:]):
            if command[0] == "drop":
                self.drops.add(self.subject(commit))
            elif command[0] == "fold":
                self.drops.discard(self.subject(commit))
            self.unsettle()
            if not stop:
                self.note_followers(tips, candidates)
        self.check()

    def write_rows(self, rows):
        text = self.manifest.read_text()
        found = list(PATCH_ROW.finditer(text))
        written = "".join(
            f'  - {{id: {name}, commit: "{commit}"{intent}}}\n' for name, commit, intent in rows
        )
        self.manifest.write_text(text[: found[0].start()] + written + text[found[-1].end() :])
        self.fork.tell(f"{self.name}: stack.yaml lists {' '.join(name + intent for name, _, intent in rows)}")

    def edit_the_manifest(self):
        rows = self.rows()
        marked = [row for row in rows if row[2]]
        row = self.random.choice(marked if marked and self.random.random() < 0.6 else rows)
        leads = [other[0] for other in rows if other is not row and not other[2]]
        is_lead = any(other[2] == f", fold: {row[0]}" for other in rows)
        if row[2]:
            row[2] = ""
        elif leads and not is_lead and self.random.random() < 0.7:
            row[2] = self.random.choice([", drop: unwanted", f", fold: {self.random.choice(leads)}"])
        else:
            rows.remove(row)
            rows.insert(self.random.randint(0, len(rows)), row)
        (self.drops.add if "drop:" in row[2] else self.drops.discard)(self.subject(row[1]))
        self.write_rows(rows)
        self.unsettle()
        self.check()

    # Plain git.

    def by_hand(self, branch, how, kind):
        """Commit, amend or reset. Gives the lines that the branch gains, and those that it loses."""
        line = self.fork.new_line(kind if how == "commit" else "amended")
        self.fork.tell(f"{self.name}: git {how} on {branch}" + f", adding {line}" * (how != "reset"))
        gained, lost = {line}, set()
        self.git("checkout", "-q", branch)
        if how == "reset":
            gained, lost = set(), lines_added(self.path, "HEAD")
            self.git("reset", "-q", "--hard", "HEAD~")
        elif how == "amend":
            append(self.path / self.git("diff", "--name-only", "HEAD~").split()[0], line)
            self.git("commit", "-qa", "--amend", "--no-edit")
        else:
            append(self.path / f"{line}.txt", line)
            self.git("add", "-A")
            self.git("commit", "-qm", line, "--date=1700000000 +0000")
        self.git("checkout", "-q", "main")
        self.look()
        # What people throw away themselves is theirs to lose.
        self.precious &= self.held()
        return gained, lost

    def commit_on_production(self, how="commit"):
        before, old = self.production, self.tip
        gained, lost = self.by_hand("fork", how, "late")
        self.tip = self.heads["refs/heads/fork"]
        replaces = before.replaces | {old} if how == "commit" else frozenset()
        self.fork.meant.setdefault(self.tip, Production(before.base, (before.own | gained) - lost, replaces))
        self.rewrote |= how != "commit"
        self.check()
        if self.random.random() < 0.5:
            self.git_push()

    def rewrite_production(self):
        can_reset = len(self.stack("fork", self.production.base)) > 2
        self.unsettle()
        if self.rows():
            self.commit_on_production(self.random.choice(["amend", *["reset"] * can_reset]))
        if self.random.random() < 0.7:
            self.sync()

    def git_push(self):
        force = self.random.random() < 0.4
        self.fork.tell(f"{self.name}: git push{' --force' * force} origin fork")
        is_forwards = self.fork.tip in self.git("rev-list", "fork").split()
        self.git("push", "-q", *["--force"] * force, "origin", "fork", check=force or is_forwards)
        if force or is_forwards:
            self.fork.tip = self.tip
        self.check()

    def edit_a_candidate(self):
        release = self.random.choice(self.ahead)
        candidate, size = self.candidates[release], len(self.stack(f"fork-{release}", release))
        how = self.random.choice(["commit", "commit", *["amend", "reset"] * (size > 1)])
        gained, lost = self.by_hand(f"fork-{release}", how, "repair")
        # Taking a repair back is meant. Taking a patch off is not, until it is dropped with a reason.
        self.made(release, replace(candidate, own=(candidate.own | gained) - lost))
        if how == "amend":
            self.fork.amendments |= gained
            if any(intent for _, _, intent in self.rows()) or self.rewrote:
                self.unsettle()
        self.check()


@pytest.mark.slow
def test_the_promise_holds_in_any_order(tmp_path, monkeypatch):
    tally = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        fork = Fork(tmp_path / str(seed), seed, tally, monkeypatch)
        try:
            fork.walk()
        except Exception as error:
            error.add_note("\n".join(fork.history))
            raise
        shutil.rmtree(tmp_path / str(seed))
    print(f"{RUNS} runs: {dict(tally)}")
    # Refusing everything would keep the promise too.
    assert tally["promotes"] >= RUNS
    assert tally["pushed promotes"] >= RUNS // 2
    assert tally["rollbacks"] >= RUNS // 2
