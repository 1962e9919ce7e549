"""Likely resolutions are applied only when asked for, and guesses never."""

import pytest

from stack.conflicts.memory import Memory
from tests.support.conflicts import Clash


def function(*lines):
    return "def run(job, log):\n" + "".join(f"    {line}\n" for line in lines)


def inserted(around, upstream, fork):
    return [around.replace("$", text) for text in ("", upstream, fork)]


def offered(clash, memory=None):
    return clash.offers(memory).suggestions[clash.conflicts[0].path, 0]


STEPS = ["job.reserve_memory(pool=1)", "job.warm_the_caches(depth=2)", "job.announce_start(loud=True)"]
LIBRARY = "def load_all(x):\n    return x\n"
USER = "import lib\n\n\ndef run(x):\n    return lib.load_all(x)\n"
GETTERS = "".join(
    f"def get_{name}(app):\n    return app.conf.{name}\n\n\n" for name in ("host", "user", "port")
)
SIGNATURE = "def run(\n    x,\n$):\n    return x\n"
FIELDS = "from dataclasses import dataclass\n\n\n@dataclass\nclass Job:\n    first: int\n$"
MEMBERS = "from enum import Enum, auto\n\n\nclass Mode(Enum):\n    FIRST = auto()\n$"


def both_added(around, upstream, fork):
    return "additions", *inserted(around, upstream, fork), around.replace("$", upstream + fork)


LIKELY = {
    "a renamed name is also in a string": (
        "rename",
        {"lib.py": LIBRARY, "a.py": USER},
        {"lib.py": LIBRARY.replace("load_all", "fetch"), "a.py": USER.replace("load_all", "fetch")},
        USER.replace("(x)\n", "(x), 'load_all'\n"),
        USER.replace("load_all(x)", "fetch(x), 'load_all'"),
    ),
    "positional parameters": both_added(SIGNATURE, "    up=1,\n", "    ours=2,\n"),
    "annotated fields": both_added(FIELDS, "    up: int = 1\n", "    ours: str = ''\n"),
    "automatic members": both_added(MEMBERS, "    UP = auto()\n", "    OURS = auto()\n"),
    "sorted imports": (
        "imports",
        *inserted("import os\n$", "import re  # isort: skip\n", "import sys\n"),
        "import os\nimport re  # isort: skip\nimport sys\n",
    ),
    "upstream revised the pick": (
        "revised-upstream",
        function("log(0)"),
        function("log(0)", *STEPS, "job.wait(seconds=5)"),
        function("log(0)", *STEPS, "job.sleep(1)"),
        function("log(0)", *STEPS, "job.wait(seconds=5)"),
    ),
    "the fork has upstream's change and more": (
        "superset",
        function("log(0)"),
        function("log(0)", "job.close()"),
        function("log(0)", "job.close()", "log(1)"),
        function("log(0)", "job.close()", "log(1)"),
    ),
    "upstream respelled what the fork replaces": (
        "respelled",
        function("return job.slow_path(1)"),
        function("return job.careful_path(1)"),
        function("return log"),
        function("return log"),
    ),
    "upstream made one rewrite three times": (
        "rewrite",
        {"a.py": GETTERS, "b.py": GETTERS},
        GETTERS.replace("app.conf", "app.settings()"),
        GETTERS.replace("conf.port", "conf.port or 80"),
        GETTERS.replace("conf.port", "conf.port or 80").replace("app.conf", "app.settings()"),
    ),
    "neighbouring lines": (
        "adjacent",
        function("job.start(1)", "log(1)"),
        function("job.start(2)", "log(1)"),
        function("job.start(1)", "log(3)"),
        function("job.start(2)", "log(3)"),
    ),
    "upstream indents what the fork edits": (
        "reindent",
        function("job.start(1)", "log(1)"),
        function("with job.lock:", "    job.start(1)", "    log(1)"),
        function("job.start(1)", "log(3)"),
        function("with job.lock:", "    job.start(1)", "    log(3)"),
    ),
}


@pytest.mark.parametrize("case", LIKELY)
def test_a_likely_resolution_is_the_first_suggestion_until_it_is_asked_for(story, case):
    resolver, *sides, expected = LIKELY[case]
    unasked = Clash(story.repo, *sides)
    assert (unasked.resolvers, unasked.endings) == ([None], ["open"])
    first = offered(unasked)[0]
    assert (first.by, first.confidence) == (resolver, "likely")

    asked = Clash(story.repo, *sides, likely=True)
    assert (asked.resolvers, asked.file().decode()) == ([resolver], expected)
    assert asked.conflicts[0].is_likely


def test_a_rewrite_reaches_an_attribute_that_only_the_fork_reads(story):
    _, base, upstream, *_ = LIKELY["upstream made one rewrite three times"]
    fork = GETTERS.replace("conf.port", "conf.port or app.conf.spare")
    clash = Clash(story.repo, base, upstream, fork, likely=True)
    assert clash.file().decode() == fork.replace("app.conf", "app.settings()")


def test_no_rewrite_is_half_made_where_the_attributes_went_different_ways(story):
    base = GETTERS + "def get_size(app):\n    return app.conf.size\n"
    upstream = base.replace("conf.size", "disk().size").replace("app.conf", "app.settings()")
    fork = base.replace("conf.port", "conf.port or app.conf.spare")
    assert Clash(story.repo, base, upstream, fork, likely=True).endings == ["open"]


def test_a_sure_resolution_needs_no_review_when_likely_ones_are_asked_for(story):
    clash = Clash(story.repo, *inserted("x = 0\n$", "up = 1\n", "ours = 2\n"), likely=True)
    assert (clash.resolvers, clash.conflicts[0].is_likely) == (["additions"], False)


def test_no_auto_outweighs_likely(story):
    assert Clash(story.repo, *LIKELY["neighbouring lines"][1:4], likely=True, auto=False).endings == ["open"]


GUARDED = {
    "one side sets size, and the other uses it": (
        ["size = 1", "log(0)"],
        ["size = 1024", "log(0)"],
        ["size = 1", "log(size)"],
    ),
    "one side sets limit, and the other uses it": (
        ["limit = 1", "log(0)"],
        ["limit = 1", "log(limit)"],
        ["limit = 1024", "log(0)"],
    ),
    "one side adds a return": (
        ["job.start()", "log(0)"],
        ["return job.start()", "log(0)"],
        ["job.start()", "log(1)"],
    ),
    "one side adds a raise": (
        ["job.start()", "log(0)"],
        ["job.start()", "log(1)"],
        ["raise job.error", "log(0)"],
    ),
    "the sides add much the same": (
        ["job.start()", "log(0)"],
        ["job.flush_cache(now, everything)", "log(0)"],
        ["job.start()", "job.flush_cache(now, everything, 1)"],
    ),
    "upstream's file no longer has legacy": (
        ["log(job.legacy)", "job.start(0)"],
        ["log(1, 2)", "job.start(0)"],
        ["log(job.legacy)", "job.start(job.legacy)"],
    ),
    "a line would end up in another block": (
        ["if job:", "    log(0)", "    log(1)"],
        ["if job:", "    log(0)", "else:", "    log(2)"],
        ["if job:", "    log(0)", "    log(1)", "    job.start()"],
    ),
}


@pytest.mark.parametrize("doubt", GUARDED)
def test_neighbouring_edits_that_may_interfere_are_only_a_guess(story, doubt):
    sides = ("now = everything = 0\n\n\n" + function(*lines) for lines in GUARDED[doubt])
    clash = Clash(story.repo, *sides, likely=True)
    assert clash.endings == ["open"]
    (guess,) = (edit for edit in offered(clash) if edit.by == "adjacent")
    assert (guess.confidence, guess.evidence.partition("; but ")[2]) == ("guess", doubt)


@pytest.mark.parametrize(
    ("upstream", "fork"),
    [
        ("size = 2", "log(f'{size:>8}')"),
        ("(_, size) = job", "log(size)"),
        ("[_, *size] = job", "log(size)"),
        ("_ = size = job", "log(size)"),
        ("for _, size in job: pass", "log(size)"),
        ("with job as (_, size): pass", "log(size)"),
        ("if job: size = 2", "log(size)"),
        ("job.start(size := 2)", "log(size)"),
        ("size <<= 2", "log(size)"),
    ],
)
def test_a_name_is_seen_however_it_is_set_or_read(story, upstream, fork):
    sides = (["job.start()", "log(0)"], [upstream, "log(0)"], ["job.start()", fork])
    clash = Clash(story.repo, *(function("size = 1", *lines) for lines in sides), likely=True)
    assert clash.endings == ["open"]
    assert "one side sets size" in offered(clash)[0].evidence


def test_the_exit_of_a_new_function_skips_nothing(story):
    new = "def fresh():\n    return 1\n"
    clash = Clash(story.repo, "x = 0\n", new + "x = 0\n", "x = 2\n", likely=True)
    assert (clash.resolvers, clash.file().decode()) == (["adjacent"], new + "x = 2\n")


def test_the_place_of_a_comment_is_no_matter_of_order(story):
    sides = (
        ["# job.size = None"],
        ["job.size = None", "job.ours = 1"],
        ["job.ours = 1", "# job.size = None"],
    )
    assert Clash(story.repo, *(function(*lines) for lines in sides)).resolvers == ["already-upstream"]


@pytest.mark.parametrize(
    ("header", "edit", "doubt"),
    [
        ("with job.open() as handle:", "log(handle)", "one side sets handle"),
        ("with job.lock:", "return log(1)", "one side adds a return"),
    ],
)
def test_the_guards_hold_across_a_change_of_indentation(story, header, edit, doubt):
    sides = (["job.start()", "log(1)"], [header, "    job.start()", "    log(1)"], ["job.start()", edit])
    clash = Clash(story.repo, *("handle = 0\n\n\n" + function(*lines) for lines in sides), likely=True)
    assert clash.endings == ["open"]
    (guess,) = (edit for edit in offered(clash) if edit.by == "reindent")
    assert guess.confidence == "guess" and doubt in guess.evidence


def test_upstreams_next_definition_is_not_indented_along_with_the_forks_line(story):
    base = function("job.clear()")
    upstream = base + "\n\nclass Other:\n    def run(self, job):\n        job.clear()\n"
    clash = Clash(story.repo, base, upstream, function("if job.may:", "    job.clear()"), likely=True)
    assert clash.endings == ["open"]


def test_edits_to_different_words_of_a_line_are_only_a_guess(story):
    clash = Clash(story.repo, "print(1, 2)\n", "print(3, 2)\n", "print(1, 4)\n", likely=True)
    assert [(edit.by, edit.confidence) for edit in offered(clash)] == [("tokens", "guess")]


@pytest.mark.parametrize(
    ("later", "resolver"), [("job.report()", "revised-upstream"), ("job.charge_card()", None)]
)
def test_upstreams_revision_is_not_taken_if_a_call_would_then_run_twice(story, later, resolver):
    gap = [f"log({number})" for number in range(6)]
    upstream = function(*STEPS, "job.charge_card()", *gap)
    fork = function(*STEPS, "job.sleep(1)", *gap, later)
    assert Clash(story.repo, function(*gap), upstream, fork, likely=True).resolvers == [resolver]


def revised(repo, head, last):
    """The fork's last line, and with it the only use of what it put at the head, gives way to upstream's."""
    middle = "import os\n\nHOME = os.sep\n\n\n"
    upstream = middle + function("log(0)", *STEPS, "job.wait(seconds=5)")
    fork = head + middle + function("log(0)", *STEPS, last)
    clash = Clash(repo, middle + function("log(0)"), upstream, fork, likely=True)
    assert clash.resolvers == ["revised-upstream"]
    return clash, upstream


def test_an_import_that_a_likely_resolution_leaves_unused_is_removed(story):
    clash, upstream = revised(story.repo, "import time\n", "job.wait(seconds=time.HOUR)")
    assert (clash.file().decode(), clash.conflicts[0].unused) == (upstream, ())


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("def _pause(n):\n    return n\n\n\n", "_pause"),
        ("if True:\n    from time import sleep\n", "sleep"),
    ],
    ids=["a helper", "an import that is all of its block"],
)
def test_what_cannot_be_removed_safely_is_named(story, head, name):
    clash, upstream = revised(story.repo, head, f"{name}(1)")
    assert (clash.file().decode(), clash.conflicts[0].unused) == (head + upstream, (name,))


@pytest.mark.parametrize(
    ("path", "template", "objection"),
    [
        ("a.json", '{{\n  "{}": 1,\n  "{}": 2\n}}\n', "it would have a key twice"),
        ("a.toml", "{} = 1\n{} = 2\n", "it would not be valid TOML"),
        ("a.yaml", "{}: 1\n{}: 2\n", "it would not be valid YAML"),
    ],
)
def test_the_gate_refuses_data_that_each_side_leaves_valid_and_both_do_not(story, path, template, objection):
    def clash(upstream, fork):
        sides = (("a", "b"), (upstream, "b"), ("a", fork))
        return Clash(story.repo, *({path: template.format(*keys)} for keys in sides), likely=True)

    assert clash("up", "ours").file(path).decode() == template.format("up", "ours")
    same_key = clash("key", "key")
    assert same_key.endings == ["open"]
    assert "adjacent" not in [edit.by for edit in offered(same_key)]
    assert objection in [why for _, why in same_key.offers().refused[path, 0]]


def test_memory_is_reused_in_its_own_function_and_is_a_guess_in_another(story):
    def clash(name):
        sides = (f"def {name}():\n    return {value}\n" for value in (1, 2, 3))
        return Clash(story.repo, *sides, memory, likely=True)

    memory = Memory(story.repo)
    clash("save").resolve("def save():\n    return 5\n", memory)
    assert clash("save").endings == ["reused"]
    other = clash("load")
    assert other.endings == ["open"]
    (guess,) = offered(other, memory)
    assert (guess.by, guess.confidence, guess.resolution) == ("memory", "guess", b"    return 5\n")
    assert "in save" in guess.evidence
