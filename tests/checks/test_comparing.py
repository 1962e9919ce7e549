"""What is subtracted, what is inherited, and who is named."""

import pytest

from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.manifest.checks import CheckSettings
from tests.support.checking import brief, commit_files

TWO_READS = "class Worker:\n    def report(self):\n        print(rank)\n        print(rank, 2)\n"
THREE_READS = TWO_READS.replace("        print(rank, 2)", "        len(rank)\n        print(rank, 2)")


def check_picks(repo, upstream, *picks, **options):
    commits = [commit_files(repo, None, upstream)]
    for files in picks:
        commits.append(commit_files(repo, commits[-1], files))
    result = check_stack(repo, commits[0], commits[-1], previous=None, settings=CheckSettings(), **options)
    return result.findings, commits[1:]


def test_the_base_is_subtracted_by_counts_and_the_new_line_is_named(findings):
    [finding] = findings({"w.py": TWO_READS}, {"w.py": "\n\n# moved down\n" + THREE_READS})
    assert (finding.symbol, finding.line, finding.scope) == ("rank", 6, "Worker.report")


def test_the_base_is_subtracted_through_a_renamed_file_or_function(found):
    code = TWO_READS + "        print(self.gone)\n"
    assert found({"w.py": code}, {"w.py": None, "moved.py": code}) == []
    assert found({"w.py": code}, {"w.py": code.replace("report", "tell")}) == []


def test_only_as_many_are_inherited_as_the_previous_stack_itself_had(findings):
    upstream = {"w.py": TWO_READS}
    fork = {"w.py": THREE_READS + "        abs(rank)\n"}
    results = findings(upstream, fork, release={}, old_fork={"w.py": THREE_READS})
    assert [(finding.line, finding.inherited) for finding in results] == [(6, False), (4, True)]


def test_a_finding_is_inherited_through_upstreams_rename(findings):
    code = "".join(f"n{number} = {number}\n" for number in range(20))
    [finding] = findings(
        {"old.py": code},
        {"new.py": code + "gone"},
        release={"old.py": None, "new.py": code},
        old_fork={"old.py": code + "gone"},
    )
    assert finding.inherited


def test_a_definition_lost_with_all_its_callers_is_a_note(found):
    old_fork = {"a.py": "def kept(): ...\ndef moved(): ...\ndef lost(): ..."}
    fork = {"a.py": "def kept(): ...", "b.py": "def moved(): ..."}
    assert found({"a.py": ""}, fork, release={}, old_fork=old_fork) == ["note lost-definition lost"]


def test_a_lost_override_is_a_warning_unless_it_moved(findings):
    base = "class Model:\n    def scale(self): ...\n    def load(self):\n        self.scale()\n"
    plain, overriding = "class {}(Model):\n    size = 1\n", "class {}(Model):\n    def scale(self): ...\n"
    upstream = {"a.py": base + plain.format("Large") + plain.format("Small")}
    old_fork = {"a.py": base + overriding.format("Large") + plain.format("Small")}

    [lost] = findings(upstream, {"b.py": ""}, release={}, old_fork=old_fork)
    assert (lost.severity, lost.rule, lost.scope, lost.symbol) == (
        "warning",
        "lost-definition",
        "Large",
        "scale",
    )

    moved = {"b.py": "from a import Model\n" + overriding.format("Largest")}
    assert findings(upstream, moved, release={}, old_fork=old_fork) == ()


def test_the_pick_that_wrote_the_line_is_named(shelf):
    [finding], picks = check_picks(
        shelf.repo, {"a.py": ""}, {"b.py": ""}, {"a.py": "gone\n"}, {"a.py": "gone\nb = 1\n"}
    )
    assert finding.commit == picks[1]


def test_a_later_pick_that_breaks_an_earlier_line_is_named(shelf):
    findings, picks = check_picks(
        shelf.repo,
        {"lib.py": "def send(to): ...\n", "old.py": "import lib\nlib.send(1)\n"},
        {"lib.py": "def send(to): ...\ndef extra(): ...\n", "new.py": "from lib import extra\n"},
        {"lib.py": "def send(to): ...\n"},
        {"lib.py": "def send(to, body): ...\n"},
        {"lib.py": "def send(to, body): ...\nmore = 1\n"},
    )
    assert [(f.symbol, f.commit) for f in findings] == [("extra", picks[1]), ("send", picks[2])]


def test_a_pick_is_not_named_for_a_fault_that_the_base_has_beside_it(shelf):
    code = "import lib\ndef run():\n    lib.send()\n    lib.send(1)\n"
    [finding], picks = check_picks(
        shelf.repo,
        {"lib.py": "def send(to): ...\n", "a.py": code},
        {"lib.py": "def send(to): ...\nmore = 1\n"},
        {"lib.py": "def send(to, body): ...\nmore = 1\n"},
    )
    assert (finding.line, finding.commit) == (4, picks[1])


def test_an_undefined_name_is_traced_to_a_function_but_not_to_another_modules_variable(findings):
    upstream = {"app/__init__.py": "", "app/tool.py": "size = 1\ndef pad(): ...\n"}
    found = findings(upstream, {"app/new.py": "def run():\n    pad(size)\n"})
    assert {f.symbol: f.moved_to for f in found} == {"pad": "app.tool", "size": None}


def test_an_earlier_pick_shows_what_has_vanished(shelf):
    findings, picks = check_picks(
        shelf.repo,
        {"a.py": ""},
        {"a.py": "class Pool:\n    def drain(self): ...\n", "b.py": "def f(pool):\n    pool.drain()\n"},
        {"a.py": "class Pool: ...\n"},
    )
    assert brief(findings) == ["error vanished-attribute drain"]
    assert findings[0].commit == picks[1]


def test_only_the_files_asked_for_are_reported(shelf):
    findings, _ = check_picks(
        shelf.repo, {"a.py": ""}, {"a.py": "gone", "b.py": "lost"}, scope=Scope(["b.py", "c.py"])
    )
    assert brief(findings) == ["error undefined-name lost"]


def test_a_moved_member_or_module_is_traced(findings):
    body = "".join(f"n{number} = {number}\n" for number in range(20))
    upstream = {"app/__init__.py": "", "app/pad.py": body, "app/run.py": "class Runner:\n    group = 1\n"}
    release = {
        "app/pad.py": None,
        "app/padding.py": body,
        "app/run.py": "class Runner: ...\n",
        "app/update.py": "class Updater:\n    group = 1\n",
    }
    fork = {"use.py": "import app.pad\nfrom app.run import Runner\nRunner.group"}
    results = findings(upstream, fork, release=release)
    assert [finding.moved_to for finding in results] == ["app.padding", "app.update.Updater"]
    assert all(finding.removed_by for finding in results)


def guarded(line, handler):
    return f"try:\n    {line}\nexcept {handler}\n"


GONE = "from p.m import gone"
MAKER = "class A:\n    x = 1\nclass B: ...\ndef make() -> {}: ...\n"
RECORD = "from dataclasses import dataclass\n@dataclass\nclass D:\n    a: int\n{}    b: int = 0\n"
MATCH = "def f(x):\n    match x:\n        case 1: pass\n"
BRANCHED = "void f(int a) {\n#if A\n if (a) {\n#else\n if (!a) {\n#endif\n }\n}\n"


@pytest.mark.parametrize(
    ("upstream", "fork", "expected"),
    [
        ({"p/u.py": guarded(GONE, "Exception: pass")}, {"p/u.py": GONE}, "error missing-import gone"),
        ({}, {"p/u.py": guarded(GONE, "ModuleNotFoundError: pass")}, "error missing-import gone"),
        ({}, {"p/u.py": guarded(GONE, "ImportError: raise OSError")}, "error missing-import gone"),
        ({}, {"p/u.py": "from p.m import f\ndef g(o): o.f = f(1, 2)"}, "error call-arguments f"),
        (
            {"p/u.py": "from __future__ import annotations\ndef g(x: Gone): ..."},
            {"p/u.py": "def g(x: Gone): ..."},
            "error undefined-name Gone",
        ),
        (
            {"p/m.py": MAKER.format("A"), "p/u.py": "from p.m import make\nmake().x"},
            {"p/m.py": MAKER.format("B")},
            "warning missing-attribute x",
        ),
        (
            {"p/m.py": RECORD.format(""), "p/u.py": "from p.m import D\nD(1, 2)"},
            {"p/m.py": RECORD.format("    c: int = 0\n")},
            "warning field-order",
        ),
        (
            {"pyproject.toml": '[project]\nrequires-python = ">=3.8"', "p/u.py": MATCH},
            {"p/u.py": f"{MATCH}try: ...\nexcept* OSError: ...\n"},
            "error syntax",
        ),
        ({"a.c": BRANCHED}, {"a.c": BRANCHED + "int h() {\n return 2;\n"}, "warning not-checked"),
        (
            {
                "go.mod": "module x",
                "docker/a.go": "package a\nfunc F() {}",
                "docker/b.go": "package a\nvar x = F()",
            },
            {"docker/a.go": "package a\nfunc F(a int) {}"},
            "error call-arguments F",
        ),
    ],
)
def test_what_only_looks_like_an_excuse_is_none(found, upstream, fork, expected):
    (said,) = found({"p/__init__.py": "", "p/m.py": "def f(a): ..."} | upstream, fork)

    assert said.startswith(expected)


def test_a_call_is_the_forks_if_it_deleted_an_argument(found):
    def files(parameter, arguments):
        call = f"package a\nfunc G() {{\n\tF(\n\t\t1,\n{arguments}\t)\n}}\n"
        return {"go.mod": "module x", "f.go": f"package a\nfunc F(a int, b {parameter}) {{}}"}, {"a.go": call}

    (old, whole), (new, cut) = files("...int", "\t\t2,\n"), files("int", "")

    assert found(old | whole, cut, release=new) == ["error call-arguments F"]
