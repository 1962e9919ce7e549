"""A check of one step from the last tip finds what a whole check finds."""

import random
from dataclasses import replace

import pytest

from stack.checks.run import check_stack
from stack.manifest.checks import CheckSettings
from tests.support.candidates import start
from tests.support.checking import commit_files

# Each file is its parts in order, and an edit swaps one part for another of its forms.
FILES = {
    "pkg/__init__.py": [["from pkg.core import helper\n", "", "from pkg.core import assist as helper\n"]],
    "pkg/core.py": [
        ["import dataclasses\n", "import dataclasses\nimport os\n", ""],
        [
            "def helper(a, b=1):\n    return a\n",
            "def helper(b, a=1):\n    return a\n",
            "def helper(a): ...\n",
            "",
        ],
        ["", "def assist(a):\n    return os.sep\n", "async def assist(a): ...\n"],
        ["@dataclasses.dataclass\nclass Args:\n    size: int\n"],
        ["    rank: int = 0\n", "", "    mode: int = 0\n    rank: int = 0\n", "    rank: int\n"],
        ["class Base:\n    def __init__(self):\n        self.pool = 1\n"],
        ["        self.cache = 2\n", "", "        self.store = 2\n"],
        ["    def hook(self, a): ...\n", "    def hook(self, a, b): ...\n", ""],
        ["    def run(self):\n        self.hook(1)\n", "    def run(self):\n        self.hook(1, 2)\n"],
    ],
    "pkg/user.py": [
        [
            "from pkg import helper\nfrom pkg.core import Args, Base\n",
            "from pkg.core import Args, Base, helper\n",
        ],
        ["helper(1, 2)\n", "helper(1)\n", "helper(1, c=2)\n"],
        ["Args(1, 2)\n", "Args(size=1, rank=2)\n", "Args(1)\n"],
        ["class Child(Base):\n    def hook(self, a):\n"],
        ["        return self.cache\n", "        return self.late\n", "        return self.store\n"],
    ],
    "pkg/other.py": [
        ["from pkg import core\n"],
        ["", "core.Base.late = 1\n", "core.assist(1)\n", "core.extra = 1\n"],
        [
            "def use(thing):\n    return thing.pool\n",
            "def use(thing):\n    return thing.cache\n",
            "def use(:\n",
        ],
    ],
    "pkg/far.py": [["from pkg import core\n"], ["", "print(core.extra)\n", "print(core.helper(1, 2))\n"]],
    "notes.txt": [["notes\n", "<<<<<<< ours\n"]],
}


def texts(chosen):
    return {
        path: "".join(forms[chosen.get((path, n), 0)] for n, forms in enumerate(parts))
        for path, parts in FILES.items()
    }


def edited(chosen, chance, edits):
    chosen = dict(chosen)
    places = [(path, n) for path, parts in FILES.items() for n, forms in enumerate(parts) if forms[1:]]
    for path, number in chance.sample(places, edits):
        chosen[path, number] = chance.randrange(len(FILES[path][number]))
    return chosen


def essentials(result):
    return [(f.identity, f.line, f.severity, f.inherited) for f in result.findings]


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 8, 71])
def test_after_any_edits_a_step_finds_what_a_whole_check_finds(story, seed):
    repo, chance = story.repo, random.Random(seed)
    old_base = commit_files(repo, None, texts({}))
    previous = old_base, commit_files(repo, old_base, texts(edited({}, chance, 2)))
    chosen = edited({}, chance, 1)
    base = commit_files(repo, old_base, texts(chosen))
    asked = {"previous": previous if seed % 2 else None, "settings": CheckSettings()}
    # Other settings keep the whole checks apart, so that each step builds on the last one.
    apart = asked | {"settings": replace(CheckSettings(), decorators=("unused",))}
    steps = findings = 0
    for _ in range(15):
        chosen = edited(chosen, chance, chance.randint(1, 2))
        tip = commit_files(repo, base, texts(chosen))
        stepped = check_stack(repo, base, tip, stepwise=True, **asked)
        assert essentials(stepped) == essentials(check_stack(repo, base, tip, **apart))
        steps += stepped.is_stepwise
        findings += len(stepped.findings)
    assert steps > 10 < findings


def test_a_release_rests_on_a_whole_check(story):
    start(story, [("Ours", {"ours.py": "a = 1\n"})], {"b.py": "b = 2\n"}, {"b.py": "b = 1\n"})
    story.run("replay", "v2")
    story.git("switch", "-q", "fork-v2")
    story.commit("Edit", {"ours.py": "a = 2\n"})
    story.git("switch", "-q", "main")
    story.run("check")

    def is_stepwise():
        (ref,) = story.git("for-each-ref", "--format=%(refname)", "refs/patchstack/fork/runs").split()
        return '"is_stepwise": true' in story.show(ref, "run.json")

    assert is_stepwise()
    story.run("promote")
    assert not is_stepwise()
