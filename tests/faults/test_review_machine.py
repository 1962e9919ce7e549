"""No text that a machine guessed reaches production, here or on the remote, unless a person accepted it.

Two maintainers bump, review and release in any order, and get round the records with plain git. Each file
has one patch, and upstream changes it only beside that patch. So git never merges one: each version of a file
is upstream's, the fork's first, a person's or a guess, and the oracle needs nothing but git to tell which.
"""

import os
import random
import shlex
import shutil
from collections import Counter

import pytest

from tests.support.bumps import add_fork_remote, refs
from tests.support.cli import patchstack
from tests.support.story import Story, git, write_files

# A longer search than CI has time for: STATE_MACHINE_RUNS=50 tools/test -n0 -s -k guess_reaches
RUNS = int(os.environ.get("STATE_MACHINE_RUNS", 3))
FIRST_SEED = int(os.environ.get("STATE_MACHINE_SEED", 0))
MOVES = 30
RELEASES = ("v1", "v2", "v3", "v4")
WATCHED = ("near.cfg", "same.cfg", "app/ours.py")
RESOLVER = 'for file in $PATCHSTACK_FILES; do echo "limit = {number}" > $file; done; echo A guess'


def upstream_files(release):
    """A likely resolver merges near.cfg, the command same.cfg, and a likely repair follows the rename."""
    name = "double" if release < "v3" else "twice"
    return {
        "NEWS": f"{release}\n",
        "near.cfg": f"host = {'v2' if release == 'v3' else release}\nport = 1\n",
        "same.cfg": f"limit = {min(release, 'v3')}\n",
        "app/__init__.py": "",
        "app/lib.py": f"def {name}(n):\n    return n * 2\n",
        "app/use.py": f"from app import lib\n\nprint(lib.{name}(1))\n",
    }


PATCHES = {
    "Near": {"near.cfg": "host = v1\nport = 2\n"},
    "Same": {"same.cfg": "limit = ours\n"},
    "Ours": {"app/ours.py": "from app import lib\n\nprint(lib.double(3))\n"},
}


def texts(repository, commit, paths=WATCHED):
    return {(path, git(repository, "show", f"{commit}:{path}", check=False)) for path in paths}


class Team:
    def __init__(self, folder, seed, tally):
        self.folder, self.random, self.tally = folder, random.Random(seed), tally
        self.history = [f"seed {seed}"]
        story = Story(folder)
        for release in RELEASES:
            story.release(release, upstream_files(release))
        story.branch("fork", "v1")
        for subject, files in PATCHES.items():
            story.commit(subject, files)
        story.git("checkout", "-q", "main")
        story.init("v1..fork")
        self.remote = add_fork_remote(story)
        story.git("fetch", "-q", "origin")
        self.vouched = set().union(*(texts(story.path, name) for name in (*RELEASES, "fork")))
        self.people = [Maintainer("Ann", folder, self)]
        self.people.append(self.newcomer())

    def newcomer(self):
        """A colleague with a plain clone, the candidates checked out, and no records."""
        name = f"Bob{len(self.history)}"
        folder = self.folder / name
        git(self.folder, "clone", "-q", "-b", "main", self.remote, folder / "repo")
        for ref in refs(self.remote, "refs/heads/fork*"):
            branch = ref.removeprefix("refs/heads/")
            git(folder / "repo", "branch", branch, f"origin/{branch}")
        base = git(self.remote, "show", "fork:NEWS")
        patchstack(folder, "init", f"{base}..fork", "--repo", "repo")
        manifest = folder / "stack.yaml"
        remotes = [
            f"{key}: {{remote: origin}}\n"
            for key in ("upstream", "fork")
            if f"\n{key}:" not in manifest.read_text()
        ]
        manifest.write_text(manifest.read_text() + "".join(remotes))
        return Maintainer(name, folder, self)

    def walk(self):
        person = self.people[0]
        for _ in range(MOVES):
            if self.random.random() < 0.06:
                self.history.append("a new colleague clones")
                person = self.people[1] = self.newcomer()
            elif self.random.random() < 0.15:
                person = self.random.choice(self.people)
            moves = person.moves()
            self.random.choices(list(moves), list(moves.values()))[0]()
            for repository in (person.path, self.remote):
                self.require_vouched(repository, "fork")
            self.tally["steps"] += 1

    def require_vouched(self, repository, commit):
        assert texts(repository, commit) <= self.vouched


class Maintainer:
    def __init__(self, name, folder, team):
        self.name, self.folder, self.team, self.random = name, folder, team, team.random
        self.path = folder / "repo"
        self.worktree = self.path / ".git/patchstack/work/fork"
        self.rejected = set()

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    def run(self, *command):
        self.team.history.append(f"{self.name}: patchstack {' '.join(command)}")
        result = patchstack(self.folder, *command, code=None)
        self.team.history[-1] += f"  # exit {result.code} {' '.join(result.err.split())[:200]}"
        return result

    def tell(self, step):
        self.team.history.append(f"{self.name}: {step}")

    @property
    def later(self):
        base = self.git("show", "fork:NEWS")
        return [release for release in RELEASES if release > base]

    @property
    def branches(self):
        heads = refs(self.path, "refs/heads/fork-*", "refs/heads/copy-*")
        return [ref.removeprefix("refs/heads/") for ref in heads]

    def moves(self):
        anytime = {self.publish: 3, self.fetch: 3, self.undo: 1, self.roll_back: 1 if self.later else 10}
        if self.worktree.exists():
            return anytime | {self.resolve: 20, self.abort: 2, self.bump: 3}
        if not self.branches:
            return anytime | {self.bump: 20}
        return anytime | {
            self.bump: 8,
            self.accept_one: 4,
            self.accept_all: 4,
            self.reject: 3,
            self.promote: 7,
            self.follow_the_screen: 5,
            self.release_a_branch: 3,
            self.get_round_the_records: 5,
            self.commit_on_production: 1,
            self.export: 2,
        }

    def bump(self):
        if not self.later:
            return
        resolver = RESOLVER.format(number=len(self.team.history)) if self.random.random() < 0.7 else ""
        release = self.random.choice(self.later + self.later[:1])
        if self.branches and self.random.random() < 0.3:
            source = self.random.choice(self.branches)
            stack = f"{self.git('show', f'{source}:NEWS')}..{source}"
            self.run("replay", release, "--from", stack, "--likely", "--fix", "--resolver", resolver)
        else:
            self.run("bump", release, "--resolver", resolver)

    def resolve(self):
        mine = f"# written in step {len(self.team.history)}"
        for path in git(self.worktree, "diff", "--name-only", "--diff-filter=U").split():
            first = git(self.worktree, "show", f":2:{path}", check=False).split("\n")[0]
            by_path = {"near.cfg": f"{first}\nport = 2  {mine}", "same.cfg": f"limit = ours  {mine}"}
            text = by_path.get(path, f"print(6)  {mine}")
            write_files(self.worktree, {path: f"{text}\n"})
            self.team.vouched.add((path, text))
        self.run("continue", "--note", "mine")

    def abort(self):
        self.run("abort")

    def pending(self):
        """The decisions that `review` lists, and the commit that they are about."""
        shown = self.run("review", "--json")
        tip = patchstack(self.folder, "status", "--json", code=None).json.get("tip")
        return (shown.json["decisions"], tip) if shown.code == 0 and tip else ([], None)

    def vouch_for(self, decisions, tip):
        accepted = texts(self.path, tip, {decision["path"] for decision in decisions})
        self.team.vouched |= accepted
        for person in self.team.people:
            person.rejected -= accepted
        self.team.tally["acceptances"] += len(decisions)

    def accept_one(self):
        decisions, tip = self.pending()
        if (
            decisions
            and self.run("review", (one := self.random.choice(decisions))["id"], "--accept").code == 0
        ):
            self.vouch_for([one], tip)

    def accept_all(self):
        decisions, tip = self.pending()
        if decisions and self.run("review", "--accept-all").code == 0:
            self.vouch_for(decisions, tip)

    def reject(self):
        decisions, tip = self.pending()
        if (
            decisions
            and self.run("review", (one := self.random.choice(decisions))["id"], "--reject").code != 2
        ):
            self.team.tally["rejections"] += 1
            self.rejected |= texts(self.path, tip, [one["path"]]) - self.team.vouched

    def promote(self):
        before = self.git("rev-parse", "fork")
        named = [name for name in self.branches if name.startswith("fork-")]
        push = ["--push"] if self.random.random() < 0.6 else []
        self.run("promote", *self.random.choice([[], *([name] for name in named)]), *push)
        self.count_release(before)

    def follow_the_screen(self):
        """The first hint is never refused, and the hints come to an end."""
        for _ in range(12):
            step = self.run("status", "--json").json["next"][0]
            command = shlex.split(step)[1:]
            if step.startswith("cd "):
                self.resolve()
            elif command == ["review"]:
                self.accept_all()
            elif command[0] in ("plan", "edit") or "--push" in command:
                self.run("promote", "--push")
                return
            else:
                before = self.git("rev-parse", "fork")
                assert "error: " not in self.run(*command).err
                if command[0] == "promote":
                    self.count_release(before)
        raise AssertionError("the hints go round in a circle")

    def count_release(self, before):
        moved = self.git("rev-parse", "fork") != before
        self.team.tally["releases" if moved else "releases held"] += 1
        assert not texts(self.path, "fork") & self.rejected

    def release_a_branch(self):
        before, branch = self.git("rev-parse", "fork"), self.random.choice(self.branches)
        self.run("rollback", f"{self.git('show', f'{branch}:NEWS')}..{branch}", "--push")
        self.count_release(before)

    def roll_back(self):
        if points := list(refs(self.path, "refs/tags/fork-*-final*")):
            self.run("rollback", self.random.choice(points).removeprefix("refs/tags/"), "--push")

    def export(self):
        branch = self.random.choice(self.branches)
        base = self.git("show", f"{branch}:NEWS")
        if (
            base in self.later
            and self.run("patches", "export", "--dry-run", "out", f"{base}..{branch}").code == 0
        ):
            self.team.require_vouched(self.path, branch)

    def get_round_the_records(self):
        branch = self.random.choice(self.branches)
        base = self.git("show", f"{branch}:NEWS")
        how = self.random.choice(["copy", "squash", "reword", "forget"])
        self.tell(f"{how} {branch} with git")
        self.team.tally["ways round"] += 1
        if how == "copy":
            self.git("branch", "-f", f"copy-{base}", branch)
        elif how == "forget":
            self.git("update-ref", "-d", f"refs/patchstack/fork/runs/{base}")
        else:
            self.git("checkout", "-q", branch)
            if how == "squash":
                self.git("reset", "-q", "--soft", base)
            amend = ["--amend"] if how == "reword" else []
            self.git("commit", "-q", "--allow-empty", *amend, "-m", f"Rewritten {len(self.team.history)}")
            self.git("checkout", "-q", "main")

    def commit_on_production(self):
        self.tell("commit on production")
        self.git("checkout", "-q", "fork")
        write_files(self.path, {f"late{len(self.team.history)}.txt": "late\n"})
        self.git("add", "-A")
        self.git("commit", "-qm", f"Late {len(self.team.history)}")
        self.git("checkout", "-q", "main")
        self.run("sync")

    def publish(self):
        self.run("publish")

    def fetch(self):
        self.run("fetch")

    def undo(self):
        self.run("undo")
        self.rejected.clear()


@pytest.mark.slow
def test_no_guess_reaches_production_unaccepted(tmp_path):
    tally = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        team = Team(tmp_path / str(seed), seed, tally)
        try:
            team.walk()
        except Exception as error:
            error.add_note("\n".join(team.history))
            raise
        shutil.rmtree(tmp_path / str(seed))
    print(f"{RUNS} runs: {dict(tally)}")
    # Refusing everything would keep the promise too.
    assert tally["releases"] >= RUNS // 2
    assert tally["releases held"] >= RUNS
