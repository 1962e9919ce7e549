"""Compilers, JUnit runners, results from another machine, and commands that only pass or fail."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from stack.testing import junit
from tests.support.bumps import append_to_manifest, commit_on, quiet_bump
from tests.support.candidates import start
from tests.support.releases import objections
from tests.support.story import git
from tests.support.testing import set_commands, shop, verdicts

needs_gcc = pytest.mark.skipif(
    not (shutil.which("gcc") and shutil.which("make")), reason="needs gcc and make"
)


def has_node():
    reporter = ["node", "--test-reporter=junit", "--test", os.devnull]
    return shutil.which("node") and b"<testsuites" in subprocess.run(reporter, capture_output=True).stdout


def makefile(log):
    return f"all: $(patsubst %.c,%.o,$(wildcard *.c))\n%.o: %.c\n\techo $< >> {log}; gcc -Werror -c $<\n"


@needs_gcc
def test_each_error_of_a_compiler_is_judged_by_itself_and_builds_are_incremental(story):
    log = story.folder / "compiled"
    base = {
        "Makefile": makefile(log),
        "size.h": "#define SIZE 1\n",
        "old.c": "int old = ABSENT;\n",
        "fine.c": "int fine;\n",
    }
    patches = [("Notes", {"notes": "x\n"}), ("Ours", {"ours.c": '#include "size.h"\nint ours = SIZE;\n'})]
    upstream = {
        "size.h": "#define WIDTH 1\n",
        "old.c": "\n\nint old = ABSENT;\n",
        "theirs.c": "int t = NO;\n",
    }
    start(story, patches, upstream, base)
    set_commands(story, {"name": "build", "run": "make -k"})

    story.run("replay", "v2", code=1)
    result = story.run("test", "--json", code=1).json
    assert verdicts(result) == {"old.c:2": "inherited", "ours.c:2": "new", "theirs.c:1": "upstream"}
    assert [test["pick"] for test in result["tests"] if test["verdict"] == "new"] == ["ours"]

    log.unlink()
    commit_on(story, "fork-v2", "Mend", {"ours.c": '#include "size.h"\nint ours = WIDTH;\n'})
    story.run("check")
    assert "ours.c" in log.read_text() and "fine.c" not in log.read_text()


@needs_gcc
def test_a_quick_command_sends_back_an_answer_for_what_it_says_of_the_files_touched(story):
    base = {"a.c": "int a = 1;\n", "broken.c": "int b = ABSENT;\n"}
    start(story, [("Ours", {"a.c": "int a = 50;\n"})], {"a.c": "long a = 1;\n"}, base)
    set_commands(story, {"name": "build", "run": "gcc -fsyntax-only *.c", "quick": True})
    resolver = 'if [ $PATCHSTACK_TRY = 1 ]; then v=FIFTY; else v=50; fi; echo "long a = $v;" > a.c; echo Both'

    said = story.run("bump", "--resolver", resolver).err

    assert "try 1, was sent back: a.c:1" in said and "broken.c" not in said
    assert story.show("fork-v2", "a.c") == "long a = 50;\n"


@pytest.mark.skipif(not has_node(), reason="needs node with its JUnit reporter")
def test_another_languages_runner_is_read_through_junit(story):
    def check(name, claim):
        head = "const {test} = require('node:test'), ok = require('assert'), shop = require('./shop');\n"
        return f"{head}test('{name}', () => ok({claim}));\n"

    base = {"shop.js": "exports.rate = 10;\n", "old.test.js": check("old", "false"), "list": "*.test.js\n"}
    base |= {"fine.test.js": check("fine", "true"), "removed.test.js": check("removed", "true")}
    patches = [
        ("Tax", {"tax.test.js": check("tax", "shop.rate > 1")}),
        ("Far", {"far.test.js": check("far", "true")}),
    ]
    upstream = {
        "shop.js": "exports.rate = 0.1;\n",
        "removed.test.js": None,
        "list": "[ot]*.test.js fine.test.js\n",
    }
    start(story, patches, upstream, base)
    run = "node --test --test-reporter=junit --test-reporter-destination=r.xml $(cat list)"
    set_commands(story, {"name": "js", "run": run, "junit": "r.xml"})

    result = story.run("bump", "--json", code=1).json

    assert verdicts(result) == {"old": "inherited", "tax": "new", "far": "missing"}
    assert [test["pick"] for test in result["tests"] if test["verdict"] != "inherited"] == ["tax", "far"]


@pytest.mark.parametrize(
    ("run", "verdict"),
    [
        ("false", "inherited"),
        ("grep -q first app.txt", "upstream"),
        ("grep -q first app.txt || test ! -e two.txt", "new"),
        # The bare release fails these too, but only for want of the patches.
        ("grep -q first app.txt && test -e two.txt", "new"),
        ("cat two.txt && grep -q first app.txt", "new"),
        ("no-such-program", "new"),
    ],
)
def test_a_command_with_no_finer_results_is_judged_as_a_whole(story, run, verdict):
    quiet_bump(story)
    set_commands(story, {"name": "all", "run": run})
    result = story.run("bump", "--json", code=int(verdict == "new")).json
    assert verdicts(result) == {"all": verdict}
    assert [test["pick"] for test in result["tests"]] == ["two" if "two" in run else None]


def test_an_old_failure_of_unittest_does_not_hide_a_new_one(story):
    def case(name, claim):
        head = "import unittest\n\n\nclass T(unittest.TestCase):\n"
        return {f"test_{name}.py": f"{head}    def test_{name}(self):\n        assert {claim}\n"}

    start(
        story,
        [("Ours", case("ours", "open('n').read() == '1'"))],
        {"n": "2"},
        {"n": "1"} | case("old", "False"),
    )
    set_commands(story, {"run": f"{sys.executable} -m unittest"})
    assert "FAIL: test_ours" in story.run("bump", code=1).out


def test_a_formatter_that_mends_the_files_is_not_flaky(story):
    quiet_bump(story)
    run = "if test -e two.txt && grep -q second app.txt; then echo mended > app.txt; exit 1; fi"
    set_commands(story, {"name": "format", "run": run})
    assert verdicts(story.run("bump", "--json", code=1).json) == {"format": "new"}


def test_the_earlier_commands_build_each_baseline(story):
    quiet_bump(story)
    set_commands(
        story, {"name": "build", "run": "cp app.txt built"}, {"name": "unit", "run": "grep first built"}
    )
    assert verdicts(story.run("bump", "--json").json) == {"unit": "upstream"}


@pytest.mark.parametrize("run", ["true", "echo '<testsuite><testcase' > r.xml"])
def test_a_junit_file_that_is_absent_or_broken_holds_the_release(story, run):
    quiet_bump(story)
    set_commands(story, {"run": run, "junit": "r.xml"})
    assert "r.xml" in story.run("bump", code=1).out


def test_submodules_are_there_at_the_commit_of_each_tree(story):
    data = story.folder / "data"
    git(story.folder, "init", "-q", data)
    for number in "12":
        (data / "number").write_text(number)
        git(data, "add", ".")
        git(data, "commit", "-qm", number)
    story.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", data, "data")
    git(story.path / "data", "checkout", "-q", "HEAD~")
    story.release("v1", {"number": "1"})
    story.branch("fork", "v1")
    story.commit("Ours", {"ours": "x"})
    git(story.path / "data", "checkout", "-q", "main")
    story.release("v2", {"number": "2"})
    story.init("v1..fork")
    set_commands(story, {"run": "cmp number data/number"})
    for command in ("check", "bump"):
        assert story.run(command, "--json").json["tested"]


def test_nothing_that_a_command_does_reaches_the_clone(story):
    quiet_bump(story)
    set_commands(story, {"run": "git describe --tags && git tag litter && git branch fork"})
    story.run("bump")
    assert not story.git("tag", "--list", "litter")
    assert len(story.git("worktree", "list").splitlines()) == 1


def test_a_generated_file_that_git_merged_is_generated_again(story):
    def files(parts, version):
        return {
            "parts": f"{parts}\n",
            "version": version,
            "lock": "".join(f"{part} {version}\n-\n-\n" for part in parts),
        }

    ours = {name: text for name, text in files("abc", "1").items() if name != "version"}
    start(story, [("Part", ours)], files("ab", "2"), files("ab", "1"))
    (story.folder / "lock.sh").write_text(
        "for p in $(fold -w1 parts); do printf '%s %s\\n-\\n-\\n' $p $(cat version); done > lock"
    )
    append_to_manifest(
        story, f"resolve:\n  paths: [{{path: lock, take: upstream, run: sh {story.folder}/lock.sh}}]\n"
    )
    story.run("bump")
    assert story.show("fork-v2", "lock") == files("abc", "2")["lock"]
    assert objections(story) == []


def results(story, name, cases, properties=""):
    body = "".join(
        f'<testcase classname="tests.test_{test}" name="test_{test}">{end}</testcase>'
        for test, end in cases.items()
    )
    path = story.folder / name
    path.write_text(f"<testsuites><testsuite>{properties}{body}</testsuite></testsuites>")
    return path


FAILURE = '<failure message="no GPU likes that"/>'


def test_results_of_another_machine_count_for_the_commit_that_they_ran_on(story):
    shop(story, run=None)
    story.run("bump")
    failing = results(story, "a.xml", {"rate": "", "tax": FAILURE})

    (test,) = story.run("test", "--results", failing, "--json", code=1).json["tests"]
    assert (test["id"], test["verdict"], test["pick"]) == ("tests/test_tax.py::test_tax", "new", "tax")
    assert objections(story) == ["errors"]

    story.run("test", "--results", results(story, "b.xml", {"rate": "", "tax": FAILURE}), "--commit", "fork")
    assert verdicts(story.run("status", "--json").json) == {"test_tax": "inherited"}
    assert "is ready" in story.run("status").out

    commit_on(story, "fork-v2", "More", {"more": "x"})
    assert not story.run("check", "--json").json["tested"]
    assert "another commit" in story.run("test", "--results", failing, code=2).err


def test_results_that_are_broken_huge_or_of_another_commit_are_refused(story, monkeypatch):
    shop(story, run=None)
    story.run("bump")
    named = f'<properties><property name="git_commit" value="{story.oid("fork")}"/></properties>'
    assert (
        "are of the commit"
        in story.run("test", "--results", results(story, "a.xml", {"tax": ""}, named), code=2).err
    )
    old = results(story, "old.xml", {"tax": ""})
    os.utime(old, (time.time() - 3600,) * 2)
    assert "from before the commit" in story.run("test", "--results", old, code=2).err
    for text in ("", "<testsuite><testcase", "<html/>", "\0"):
        old.write_text(text)
        assert "is not JUnit XML" in story.run("test", "--results", old, code=2).err
    monkeypatch.setattr(junit, "MAX_BYTES", 10)
    assert (
        "is larger than" in story.run("test", "--results", results(story, "b.xml", {"tax": ""}), code=2).err
    )
    assert not story.run("status", "--json").json["tested"]


def test_a_build_that_passes_does_not_make_up_for_tests_that_prove_nothing(story):
    quiet_bump(story)
    set_commands(
        story, {"name": "build", "run": "true"}, {"name": "unit", "run": "echo not ok 1 - old; false"}
    )
    assert "is untested" in story.run("bump").out


def test_a_crash_after_an_old_failure_is_new(story):
    quiet_bump(story)
    set_commands(
        story,
        {"run": "echo not ok 1 - old; test -e two.txt && grep -q second app.txt && kill -SEGV $$; false"},
    )
    story.run("bump", code=1)


def test_nothing_that_was_built_from_a_dropped_file_is_left(story):
    quiet_bump(story)
    set_commands(story, {"run": "grep -q first app.txt || cp two.txt built || test -e built"})
    story.run("bump")
    assert not story.run("drop", "two", "--reason", "no", "--json").json["tested"]


def test_the_shards_of_a_run_add_up(story):
    shop(story, run=None)
    story.run("bump")
    story.run("test", "--results", results(story, "a.xml", {"tax": FAILURE}), code=1)
    story.run("test", "--results", results(story, "b.xml", {"rate": ""}), code=1)
    story.run("test", "--results", results(story, "a.xml", {"tax": ""}))
