"""Each kind of repair. A repaired fork must print on the new release what it printed on the old one."""

import subprocess
import sys
import textwrap
from dataclasses import dataclass, replace

import pytest

from stack.checks.run import check_stack
from stack.manifest.checks import CheckSettings
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from tests.support.checking import commit_files
from tests.support.story import write_files

FORK = "app/fork.py"


@dataclass
class Outcome:
    findings: tuple
    text: str  # the fork's file with every likely repair

    @property
    def confidences(self):
        return [each.fix and each.fix.confidence for each in self.findings if each.severity != "note"]

    @property
    def candidates(self):
        return {fix.summary for each in self.findings for fix in each.candidates}


@pytest.fixture
def bump(shelf, tmp_path):
    repo = shelf.repo

    def printed(tree, folder):
        write_files(tmp_path / folder, {path: repo.read(each.oid) for path, each in repo.files(tree).items()})
        command = [sys.executable, "-SBm", "app.fork"]
        return subprocess.run(command, cwd=tmp_path / folder, capture_output=True, check=True).stdout

    def run(upstream, *commits, fork, runs=True):
        fork = fork if isinstance(fork, dict) else {FORK: fork}
        old = new = commit_files(repo, None, {"app/__init__.py": "", **upstream})
        for files in commits:
            new = commit_files(repo, new, files)
        before, tip = commit_files(repo, old, fork), commit_files(repo, new, fork)
        findings = check_stack(
            repo, new, tip, previous=(old, before), settings=CheckSettings(), propose=with_repairs
        ).findings
        repaired = repair_files(repo, tip, findings, "likely")
        tree = repo.edit_tree(tip, {file.path: file.edit(repo).after for file in repaired})
        if runs and repaired:
            assert printed(tree, "new") == printed(before, "old") != b""
        return Outcome(findings, repo.file(tree, FORK).decode())

    return run


def text(source):
    return textwrap.dedent(source).removeprefix("\n")


def edited(files, *pairs):
    """The files, with each old phrase replaced by its new one."""
    for old, new in pairs:
        files = {path: content.replace(old, new) for path, content in files.items()}
    return files


PAD = "def pad(text):\n    return text.center(9)\n"
TRIM = "def trim(text):\n    return text.strip()\n"
UTIL = {"app/util.py": PAD + TRIM, "app/main.py": "from app.util import pad\n\npad('a')\n"}
MOVE = {"app/util.py": TRIM, "app/layout.py": PAD, "app/main.py": "from app.layout import pad\n\npad('a')\n"}
RENAME = edited(UTIL, ("pad", "centre"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from app.util import pad, trim\n", "from app.layout import pad\nfrom app.util import trim\n"),
        ("from .util import pad  # noqa\n", "from .layout import pad  # noqa\n"),
        (
            "from .util import pad, trim  # noqa\n",
            "from .layout import pad  # noqa\nfrom .util import trim  # noqa\n",
        ),
        ("from app.util import pad\r\n", "from app.layout import pad\r\n"),
        (
            "if True:\n    from app.util import (\n        pad,\n        trim,  # why\n    )\n",
            "if True:\n    from app.layout import pad\n"
            "    from app.util import (\n        trim,  # why\n    )\n",
        ),
        (
            "from app.util import pad as wide\npad = wide\n",
            "from app.layout import pad as wide\npad = wide\n",
        ),
    ],
)
def test_an_import_follows_a_definition_that_moved(bump, before, after):
    outcome = bump(UTIL, MOVE, fork=(before + "print(pad('x'))").encode())
    assert (outcome.confidences, outcome.text) == (["sure"], after + "print(pad('x'))")


def test_a_use_through_its_module_gets_an_import_and_loses_the_unused_one(bump):
    outcome = bump(UTIL, MOVE, fork="from app import util\n\nprint(util.pad('x'))\n")
    assert outcome.confidences == ["likely"]
    assert outcome.text == "from app.layout import pad\n\nprint(pad('x'))\n"


@pytest.mark.parametrize(
    "fork",
    [
        "import app.util\nprint(app.util.pad('x'))\n",
        "import app.util as u\nprint(u.pad('x'))\n",
        "from app import util\nprint(util.pad('x'))\n",
        "from app.util import pad, trim\nprint(pad('x'), trim(' y'))\n",
    ],
)
def test_an_import_follows_a_file_that_moved(bump, fork):
    outcome = bump(UTIL, {"app/util.py": None, "app/words.py": PAD + TRIM, "app/main.py": ""}, fork=fork)
    confidence = "sure" if fork.startswith("from app.util") else "likely"  # else the module was renamed
    assert (set(outcome.confidences), outcome.text) == ({confidence}, fork.replace("util", "words"))


def test_a_variable_that_moved_is_still_read_and_set_through_its_module(bump):
    state = "LEVEL = 1\ndef level():\n    return LEVEL\n"
    fork = "from app import util\nutil.LEVEL = 2\nprint(util.LEVEL, util.level())\n"
    outcome = bump(
        {"app/util.py": PAD + TRIM + state}, {"app/util.py": PAD + TRIM, "app/state.py": state}, fork=fork
    )
    assert "state.LEVEL = 2\nprint(state.LEVEL, level())" in outcome.text


def test_an_import_that_upstream_stopped_needing_comes_back(bump):
    old = {FORK: "import os\nfrom math import floor\n\nos.sep, floor\n"}
    head = "import os\n\nos.sep\n"
    files = {FORK: head + "print(floor(2.5))\n"}
    outcome = bump(old, {FORK: head}, fork=files, runs=False)
    assert outcome.confidences == ["likely"]
    assert outcome.text == "import os\nfrom math import floor\n\nos.sep\nprint(floor(2.5))\n"


def test_a_rename_edits_names_and_no_lookalike(bump):
    fork = """
        from app.util import pad

        def own(pad):  # pad stays
            return pad, "pad"

        def typed(x: "pad" = None): ...

        print(f"{pad('é')} pad", own(1), dict(pad=pad("y")))
    """
    outcome = bump(UTIL, RENAME, fork=fork)
    wanted = edited(
        {0: text(fork)}, ("import pad", "import centre"), ("pad(", "centre("), (': "pad"', ': "centre"')
    )
    assert (outcome.confidences, outcome.text) == (["likely"], wanted[0])


@pytest.mark.parametrize(
    "fork",
    [
        {FORK: "from app.util import pad\ncentre = 3\nprint(pad('x'), centre)\n"},
        {FORK: "from app.util import pad\nprint([pad(centre) for centre in 'ab'])\n"},
        {FORK: "from app.util import pad\n__all__ = ['pad']\nprint(pad('x'))\n"},
        {FORK: "from app.util import pad\nprint(pad('x'))\n", "app/more.py": "from app.fork import pad\n"},
    ],
)
def test_the_old_name_stays_as_an_alias_where_the_new_one_cannot_stand(bump, fork):
    assert bump(UTIL, RENAME, fork=fork).text == fork[FORK].replace("import pad", "import centre as pad")


def test_a_name_is_followed_through_several_commits(bump):
    outcome = bump(
        UTIL, MOVE, edited(MOVE, ("pad", "centre")), fork="from app.util import pad\nprint(pad('x'))\n"
    )
    assert outcome.text == "from app.layout import centre\nprint(centre('x'))\n"
    assert len(outcome.findings[0].fix.evidence) == 2


GETTERS = {
    "app/dp.py": "def get_size():\n    return 4\ndef get_rank():\n    return 1\n",
    "app/main.py": "from app.dp import get_rank, get_size\n\na = get_size()\nb = [get_size(), get_rank()]\n"
    "def f():\n    return get_rank() + 1\n",
}
CONTEXT = {
    "app/dp.py": "",
    "app/ctx.py": "class Ctx:\n    size = 4\n    rank = 1\ndef ctx() -> Ctx:\n    return Ctx()\n",
    "app/main.py": "from app.ctx import ctx\n\na = ctx().size\nb = [ctx().size, ctx().rank]\n"
    "def f():\n    here = ctx()\n    return here.rank + 1\n",
}


def test_repairs_that_share_an_import_and_a_line_are_made_together(bump):
    fork = (
        "def f():\n    from app.dp import get_rank, get_size\n    return get_size(), get_rank()\nprint(f())\n"
    )
    outcome = bump(GETTERS, CONTEXT, fork=fork)
    assert outcome.confidences == ["likely", "likely"]
    assert (
        outcome.text
        == "def f():\n    from app.ctx import ctx\n    return ctx().size, ctx().rank\nprint(f())\n"
    )


@pytest.mark.parametrize("use", ["print(get_size)", "def f(ctx):\n    return get_size()"])
def test_a_new_way_is_not_forced_where_it_does_not_fit(bump, use):
    assert bump(GETTERS, CONTEXT, fork=f"from app.dp import get_size\n{use}\n").confidences == [None]


def runner(name, attribute, uses=2):
    reads = "".join(f"    def m{n}(self):\n        return self.{attribute} + {n}\n" for n in range(uses))
    return f"class {name}:\n    def __init__(self):\n        self.{attribute} = 3\n{reads}"


RUNNERS = {"app/run.py": runner("GraphRunner", "per_bs"), "app/other.py": runner("Eager", "per_bs", 20)}
SPLIT = {"app/run.py": runner("GraphRunner", "width"), "app/other.py": runner("Eager", "per_req", 20)}


@pytest.mark.parametrize(
    ("use", "confidence"),
    [
        (
            "class Mine(GraphRunner):\n    def f(self):\n        return self.per_bs\nprint(Mine().f())",
            "likely",
        ),
        ("def f(graph_runner):\n    return graph_runner.per_bs\nprint(f(GraphRunner()))", "likely"),
    ],
)
def test_the_receivers_class_decides_and_no_majority(bump, use, confidence):
    outcome = bump(RUNNERS, SPLIT, fork=f"from app.run import GraphRunner\n{use}\n")
    assert outcome.confidences == [confidence] and ".width" in outcome.text


def test_each_candidate_is_shown_where_the_class_is_unknown(bump):
    outcome = bump(RUNNERS, SPLIT, fork="def f(x):\n    return x.per_bs\n")
    assert outcome.confidences == [None]
    assert outcome.candidates == {"Renamed per_bs to width.", "Renamed per_bs to per_req."}


JOB = """
class Job:
    def __init__(self, wait_s=2):
        self.wait_s = wait_s
        self.on = True
    def late(self, now):
        return self.wait_s < 5
    def state(self):
        if self.on:
            return 1
Job(wait_s=3)
Job(wait_s=4)
"""


@pytest.mark.parametrize(
    ("pairs", "use"),
    [
        (
            [("wait_s", "wait_ms"), ("=2", "=2000"), ("< 5", "< 5000"), ("=3", "=3000"), ("=4", "=4000")],
            "Job().wait_s",
        ),
        ([("wait_s", "wait_ms"), ("=2", "=2000"), ("=3", "=3000"), ("=4", "=4000")], "Job(wait_s=1)"),
        ([("self.on = True", "self.off = False"), ("if self.on", "if not self.off")], "Job().on"),
    ],
)
def test_a_new_name_with_a_new_meaning_is_not_applied(bump, pairs, use):
    files = {"app/job.py": JOB}
    assert bump(files, edited(files, *pairs), fork=f"from app.job import Job\n{use}\n").confidences == [None]


@pytest.mark.parametrize(
    ("old", "new", "confidence"),
    [("no_cache", "use_cache", None), ("wait_ms", "wait", "likely"), ("wait", "wait_ms", "likely")],
)
def test_a_name_that_announces_the_opposite_is_not_applied(bump, old, new, confidence):
    files = [{"app/run.py": runner("Runner", name)} for name in (old, new)]
    assert bump(*files, fork=f"from app.run import Runner\nprint(Runner().{old})\n").confidences == [
        confidence
    ]


def test_a_function_whose_callers_now_pass_something_else_is_not_renamed(bump):
    source = "def {0}({1}):\n    return {2}\nraw = done = 1\nx = {0}({1})\ny = {0}({1})\n"
    files = [
        {"app/util.py": source.format(*each)} for each in (("draw", "raw", "-raw"), ("vet", "done", "done"))
    ]
    assert bump(*files, fork="from app.util import draw\ndraw(1)\n").confidences == [None]


def test_the_same_code_under_a_new_name_is_not_sure_if_its_callers_pass_other_values(bump):
    old = {"app/util.py": "def nap(t):\n    return print(t)\nnap(1)\n"}
    new = edited(old, ("nap(1)", "nap(1000)"), ("nap", "nap_ms"))
    assert bump(old, new, fork="from app.util import nap\nnap(2)\n", runs=False).confidences == ["likely"]


def test_a_keyword_is_renamed_only_in_the_call_that_it_breaks(bump):
    files = {"app/job.py": JOB}
    fork = "from app.job import Job\nprint(Job(wait_s=7).late(0), dict(wait_s=1))\n"
    outcome = bump(files, edited(files, ("wait_s", "delay")), fork=fork)
    assert (outcome.confidences, outcome.text) == (["likely"], fork.replace("Job(wait_s", "Job(delay"))


def test_a_keyword_that_the_function_now_treats_otherwise_is_only_likely(bump):
    source = "def go({0}):\n    return {1}\ngo({0}=str)\ngo({0}=repr)\n"
    files = [{"app/util.py": source.format(*each)} for each in (("out", "print(out)"), ("sink", "sink(1)"))]
    assert bump(*files, fork="from app.util import go\ngo(out=3)\n", runs=False).confidences == ["likely"]


def test_a_function_that_was_split_in_two_gets_candidates(bump):
    main = "from app.util import {0}, {1}\n{0}('a')\n{0}('b')\n{0}('c')\nx = {1}('d')\n"
    old = {"app/util.py": PAD, "app/main.py": main.format("pad", "pad").replace("pad, pad", "pad")}
    halves = "def left(text):\n    return text.ljust(9)\ndef right(text):\n    return text.rjust(9)\n"
    new = {"app/util.py": halves, "app/main.py": main.format("left", "right")}
    outcome = bump(old, new, fork="from app.util import pad\npad('x')\n")
    assert (outcome.confidences, outcome.candidates) == (
        [None],
        {"Renamed pad to left.", "Renamed pad to right."},
    )


def test_an_unrelated_function_in_the_old_ones_place_is_no_rename(bump):
    outcome = bump({"app/util.py": PAD}, {"app/util.py": TRIM}, fork="from app.util import pad\npad('x')\n")
    assert (outcome.confidences, outcome.candidates) == ([None], set())


def called(source, name, use="{}(v)"):
    """A module, and two that use one of its names."""
    user = f"from app.util import {name}\ndef f(v):\n    return {use.format(name)}\n"
    return {"app/util.py": source, "app/a.py": user, "app/b.py": user}


@pytest.mark.parametrize(
    ("new", "line"), [("max", "print(max('ab'))"), ("sep", "from app.more import *\nprint(sep)")]
)
def test_a_new_name_does_not_hide_a_builtin_or_what_a_star_gives(bump, new, line):
    fork = {FORK: f"from app.util import pad\n{line}\nprint(pad('x'))\n", "app/more.py": "sep = 1\n"}
    assert f"{new} as pad" in bump(UTIL, edited(UTIL, ("pad", new)), fork=fork).text


@pytest.mark.parametrize(
    "use",
    [
        "class Mine(Runner):\n    def __init__(self):\n        super().__init__()\n        self.width = 7\n"
        "    def f(self):\n        return self.size\nprint(Mine().f())",
        "class Mine(Runner):\n    def width(self):\n        return self.size\nprint(Mine().width())",
        "class Mine(Runner):\n    def f(self):\n        return self.size\n"
        "class Below(Mine):\n    width = property(id, lambda *_: 0)\nprint(Below().f())",
        "r = Runner()\nr.width = 7\nprint(r.size)",
    ],
)
def test_a_member_is_not_renamed_to_one_of_the_forks_own(bump, use):
    files = [{"app/run.py": runner("Runner", name)} for name in ("size", "width")]
    outcome = bump(*files, fork=f"from app.run import Runner\n{use}\n")
    assert (outcome.confidences, outcome.candidates) == ([None], {"Renamed size to width."})


def test_an_unrelated_class_of_the_fork_may_have_the_new_name(bump):
    files = [{"app/run.py": runner("Runner", name)} for name in ("size", "width")]
    fork = "from app.run import Runner\nclass Box:\n    width = 7\nprint(Runner().size, Box.width)\n"
    assert bump(*files, fork=fork).confidences == ["likely"]


LEVEL = "LEVEL = 1\ndef rise():\n    global LEVEL\n    LEVEL += 1\n"


def test_a_getter_does_not_become_an_import_of_a_variable_that_is_set_again(bump):
    old = called(LEVEL + "def level():\n    return LEVEL\n", "level", "{}() + v")
    user = "from app import util\ndef f(v):\n    return util.LEVEL + v\n"
    new = {"app/util.py": LEVEL, "app/a.py": user, "app/b.py": user}
    outcome = bump(old, new, fork="from app.util import level, rise\nrise()\nprint(level())\n")
    assert (outcome.confidences, outcome.candidates) == ([None], {"Replaced level() with LEVEL."})


def test_a_variable_that_left_the_forks_file_is_not_frozen_by_an_import(bump):
    old = {FORK: LEVEL + PAD + TRIM, "app/a.py": "from app import fork\nfork.LEVEL\n"}
    new = {FORK: PAD + TRIM, "app/state.py": LEVEL, "app/a.py": "from app import state\nstate.LEVEL\n"}
    fork = {FORK: "from app.state import rise\n" + PAD + TRIM + "rise()\nprint(LEVEL)\n"}
    outcome = bump(old, new, fork=fork)
    assert (outcome.confidences, outcome.candidates) == ([None], {"Imported LEVEL from app.state."})


OTHER = "def centre(text):\n    return text.upper()\n"
MIDDLE = PAD.replace("pad", "middle")
CENTRE = PAD.replace("pad", "centre")


@pytest.mark.parametrize(
    "steps",
    [
        [called(CENTRE, "centre"), called(MIDDLE, "middle"), {"app/util.py": MIDDLE + OTHER}],
        [called(CENTRE, "centre"), called(MIDDLE + OTHER, "middle")],
    ],
)
def test_a_new_name_that_has_since_gone_to_something_else_is_not_applied(bump, steps):
    outcome = bump(called(PAD, "pad"), *steps, fork="from app.util import pad\nprint(pad('x'))\n")
    assert (outcome.confidences, outcome.candidates) == ([None], {"Renamed pad to centre."})


def test_nor_is_a_member_or_keyword_that_has(bump):
    first, second = (edited({"app/job.py": JOB}, ("wait_s", name)) for name in ("delay", "pause"))
    third = edited(second, ("=2):\n", "=2, delay=0):\n        self.delay = delay\n"))
    fork = "from app.job import Job\nprint(Job().wait_s)\nprint(Job(wait_s=7).late(0))\n"
    assert bump({"app/job.py": JOB}, first, second, third, fork=fork).confidences == [None, None]


def test_a_name_that_its_commit_took_from_another_function_is_not_applied(bump):
    new = called(CENTRE + OTHER.replace("centre", "shout"), "centre")
    fork = "from app.util import centre, pad\nprint(pad('x'), centre('y'))\n"
    assert bump(called(PAD + OTHER, "pad"), new, fork=fork).confidences == [None]


def test_an_old_name_that_stood_for_two_things_in_turn_is_only_likely(bump):
    again = called(CENTRE + OTHER.replace("centre", "pad"), "pad")
    steps = called(CENTRE, "centre"), again, edited(again, ("pad", "shout"))
    fork = "from app.util import pad\nprint(pad('x'))\n"
    assert bump(called(PAD, "pad"), *steps, fork=fork, runs=False).confidences == ["likely"]


SIGN = "def {}(x, k={}):\n    return {}\n"
MODES = "import enum\nclass Mode(enum.Enum):\n    SLOW = 2\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SIGN.format("pad", 1, "x - k"), SIGN.format("centre", 3, "x - k")),
        (SIGN.format("pad", 1, "x - k"), SIGN.format("centre", 1, "k - x")),
        (SIGN.format("pad", 1, "min(x, k)"), SIGN.format("centre", 1, "max(x, k)")),
        (SIGN.format("pad", 1, "1 if x else 2"), SIGN.format("centre", 1, "2 if x else 1")),
        (PAD + OTHER, OTHER),
    ],
)
def test_a_replacement_is_not_taken_for_a_rename(bump, old, new):
    fork = "from app.util import pad\nprint(pad(5))\n"
    assert bump(called(old, "pad"), called(new, "centre"), fork=fork, runs=False).confidences == ["likely"]


def test_nor_is_another_member_of_an_enum(bump):
    files = called(MODES + "    FAST = 1\n", "Mode", "{}.FAST"), called(MODES, "Mode", "{}.SLOW")
    fork = "from app.util import Mode\nprint(Mode.FAST.value)\n"
    assert bump(*files, fork=fork, runs=False).confidences == ["likely"]


def test_nor_is_a_keyword_whose_branches_were_swapped(bump):
    source = "def go({0}):\n    if {0}:\n        return {1}\n    return {2}\ngo({0}=0)\ngo({0}=1)\n"
    files = [{"app/util.py": source.format(*each)} for each in (("loud", 1, 2), ("quiet", 2, 1))]
    assert bump(*files, fork="from app.util import go\ngo(loud=1)\n", runs=False).confidences == ["likely"]


def test_nor_is_a_way_to_another_value_taken_for_a_new_way(bump):
    new = edited(CONTEXT, ("ctx().size", "ctx().rank"))
    fork = "from app.dp import get_size\nprint(get_size())\n"
    assert bump(GETTERS, new, fork=fork, runs=False).confidences == ["likely"]


def test_nor_is_a_namesake_in_another_module_taken_for_a_move(bump):
    old = {**called(PAD + TRIM, "pad"), "app/more.py": OTHER.replace("centre", "pad")}
    new = edited(called(TRIM, "pad"), ("app.util", "app.more"))
    fork = "from app.util import pad\nprint(pad('x'))\n"
    assert bump(old, new, fork=fork, runs=False).confidences == ["likely"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CENTRE + "pad = centre\n", CENTRE),
        (CENTRE + "def pad(text):\n    return centre(text)\n", CENTRE),
        (
            "def pad(text):\n    t = text * 2\n    return t\n",
            "def centre(text: str) -> str:\n    'Twice.'\n    both = text * 2\n    return both\n",
        ),
    ],
)
def test_an_alias_that_went_and_a_rename_that_tidies_are_followed(bump, old, new):
    fork = "from app.util import pad\nprint(pad('x'))\n"
    assert bump(called(old, "pad"), called(new, "centre"), fork=fork).confidences == ["likely"]


OWNER = {"app/run.py": "class Runner:\n    def __init__(self):\n        self.groups = {'a': 1}\n"}
HELPER = "class Updater:\n    def __init__(self):\n        self.groups = {'a': 1}\n"
HOLDER = "class Runner:\n    def __init__(self):\n        self.updater = Updater()\n"
USER = "from app.run import Runner\nprint(Runner().groups)\n"


def test_a_member_is_reached_through_its_one_new_owner(bump):
    outcome = bump(OWNER, {"app/run.py": HELPER + HOLDER}, fork=USER)
    assert (outcome.confidences, outcome.text) == (["likely"], USER.replace(".groups", ".updater.groups"))


def test_a_namesake_that_a_held_object_gains_is_only_likely(bump):
    old = {"app/run.py": "class Updater: ...\n" + HOLDER + "        self.groups = {'a': 1}\n"}
    new = {"app/run.py": HELPER.replace("{'a': 1}", "[]") + HOLDER}
    assert bump(old, new, fork=USER, runs=False).confidences == ["likely"]


def test_two_ways_to_the_new_owner_are_candidates(bump):
    outcome = bump(OWNER, {"app/run.py": HELPER + HOLDER + "        self.spare = Updater()\n"}, fork=USER)
    assert (outcome.confidences, len(outcome.candidates)) == ([None], 2)


def test_an_argument_that_upstream_added_is_never_copied_into_the_forks_call(bump):
    old = {"app/net.py": "def send(to):\n    return to\nsend(1)\nsend(2)\n"}
    new = edited(old, ("(to)", "(to, verify)"), ("(1)", "(1, verify=False)"), ("(2)", "(2, verify=False)"))
    outcome = bump(old, new, fork="from app.net import send\nsend(5)\n")
    assert (outcome.confidences, outcome.candidates) == ([None], set())


@pytest.mark.parametrize(
    "move",
    [
        {**MOVE, "app/layout.py": PAD.replace("9", "8")},
        {"app/util.py": None, "app/layout.py": PAD.replace("9", "8") + TRIM},
    ],
)
def test_an_import_that_follows_a_definition_which_changed_on_the_way_is_only_likely(bump, move):
    outcome = bump(UTIL, move, fork="from app.util import pad\nprint(pad('x'))\n", runs=False)
    assert outcome.confidences == ["likely"]


def test_a_member_that_became_global_is_only_likely_as_the_fork_may_have_another_object(bump):
    old = {"app/run.py": runner("Runner", "size"), "app/ctx.py": CONTEXT["app/ctx.py"].replace("4", "3")}
    new = "from app.ctx import ctx\n" + old["app/run.py"].replace("self.size = 3", "pass").replace(
        "self.", "ctx()."
    )
    outcome = bump(old, {"app/run.py": new}, fork="from app.run import Runner\nr = Runner()\nprint(r.size)\n")
    assert outcome.confidences == ["likely"] and "print(ctx().size)" in outcome.text


def test_an_override_and_its_call_of_super_follow_a_renamed_method(bump):
    old = {"app/base.py": "class Base:\n    def go(self):\n        return str(1)\n"}
    fork = "from app.base import Base\nclass Mine(Base):\n    def go(self):\n        return super().go()\n"
    assert bump(old, edited(old, ("go", "run")), fork=fork, runs=False).text == fork.replace("go", "run")


def test_upstreams_new_use_follows_the_forks_rename(bump):
    outcome = bump(UTIL, {FORK: "from app.util import pad\nprint(pad('x'))\n"}, fork=RENAME, runs=False)
    assert outcome.text == "from app.util import centre\nprint(centre('x'))\n"
    fix = outcome.findings[0].fix
    assert (fix.kind, fix.confidence, fix.broken_by) == ("reverse", "likely", None)


@pytest.mark.parametrize(
    "layout",
    [
        PAD.replace("text)", "text, width)", 1),  # the call would lack an argument
        "from app.fork import ready\n" + PAD,  # the import would close a circle
    ],
)
def test_a_repair_that_brings_a_new_finding_is_not_offered(bump, layout):
    fork = "from app.util import pad\nready = pad('x')\n"
    outcome = bump(UTIL, {**MOVE, "app/layout.py": layout}, fork=fork)
    assert (outcome.confidences, outcome.candidates, outcome.text) == ([None], set(), fork)


def test_fixes_apply_only_to_their_version_of_the_file_and_not_over_each_other(shelf, bump):
    repo, fork = shelf.repo, "from app import util\nprint(util.pad('x'))\n"
    [finding] = bump(UTIL, RENAME, fork=fork).findings
    assert repair_files(repo, commit_files(repo, None, {FORK: "\n" + fork + "\n"}), [finding], "likely") == []
    [step] = finding.fix.recipe.replacements
    recipe = replace(finding.fix.recipe, replacements=(replace(step, text="other"),))
    rival = replace(finding, fix=replace(finding.fix, recipe=recipe))
    finding = replace(finding, fix=replace(finding.fix, confidence="sure"))
    [file] = repair_files(repo, commit_files(repo, None, {FORK: fork}), [rival, finding], "likely")
    assert file.findings == [finding]


@pytest.mark.parametrize(("scale", "confidence"), [(1, "sure"), (1000, "likely")])
def test_a_moved_function_is_unchanged_only_if_what_it_uses_is(bump, scale, confidence):
    wait = "SCALE = {}\ndef scaled(t):\n    return t * SCALE\ndef wait(t):\n    return scaled(t)\n"
    new = {"app/util.py": TRIM, "app/clock.py": wait.format(scale)}
    fork = "from app.util import wait\nprint(wait(5))\n"
    assert bump({"app/util.py": wait.format(1) + TRIM}, new, fork=fork, runs=False).confidences == [
        confidence
    ]


def test_a_variable_that_moved_is_followed_as_likely(bump):
    new = {"app/util.py": TRIM, "app/limits.py": "LIMIT = 10\n"}
    fork = "from app.util import LIMIT\nprint(LIMIT)\n"
    assert bump({"app/util.py": "LIMIT = 10\n" + TRIM}, new, fork=fork).confidences == ["likely"]
