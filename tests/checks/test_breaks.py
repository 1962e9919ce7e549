"""Ways in which a release breaks a fork that merged cleanly. Python itself says which of them fail."""

import subprocess
import sys

import pytest

from tests.support.checking import check_result

# Upstream before, upstream after, the fork's file, and what is found.
BREAKS = {
    "an __init__ that is never called gains an attribute": (
        "class Base:\n    def __init__(self): ...\n    def run(self): ...",
        "class Base:\n    def __init__(self): self.size = 1\n    def run(self): return self.size",
        "class Own(lib.Base):\n    def __init__(self): ...\n    def go(self): return self.run()\nOwn().go()",
        "error skipped-init size",
    ),
    "a hook is called with one more argument": (
        "class Base:\n    def hook(self): ...\n    def run(self): self.hook()",
        "class Base:\n    def hook(self, step): ...\n    def run(self): self.hook(1)",
        "class Own(lib.Base):\n    def hook(self): ...\nOwn().run()",
        "error override-signature hook",
    ),
    "a hook is renamed": (
        "class Base:\n    def hook(self): ...\n    def run(self): self.hook()",
        "class Base:\n    def on_run(self): ...\n    def run(self): self.on_run()",
        "class Own(lib.Base):\n    def hook(self): ...\nOwn().run()",
        "warning orphaned-override hook",
    ),
    "a method becomes abstract": (
        "import abc\nclass Base(abc.ABC): ...",
        "import abc\nclass Base(abc.ABC):\n    @abc.abstractmethod\n    def close(self): ...",
        "class Own(lib.Base): ...\nOwn()",
        "error abstract-method close",
    ),
    "a base's field gains a default": (
        "import dataclasses\n@dataclasses.dataclass\nclass Base:\n    size: int",
        "import dataclasses\n@dataclasses.dataclass\nclass Base:\n    size: int = 0",
        "import dataclasses\n@dataclasses.dataclass\nclass Own(lib.Base):\n    name: str",
        "error field-order name",
    ),
    "a function becomes async": (
        "def load(): return 'a'",
        "async def load(): return 'a'",
        "lib.load().upper()",
        "error changed-nature load",
    ),
    "a function whose result is dropped becomes async": (
        "def flush(): ...",
        "async def flush(): ...",
        "lib.flush()",
        "warning changed-nature flush",
    ),
    "a function is no longer async": (
        "async def load(): return 1",
        "def load(): return 1",
        "import asyncio\nasync def main(): return await lib.load()\nasyncio.run(main())",
        "error changed-nature load",
    ),
    "a method becomes a property": (
        "class Pool:\n    def size(self): return 1",
        "class Pool:\n    @property\n    def size(self): return 1",
        "lib.Pool().size()",
        "error changed-nature size",
    ),
    "a property becomes a method": (
        "class Pool:\n    @property\n    def ready(self): return False",
        "class Pool:\n    def ready(self): return False",
        "if lib.Pool().ready: print()",
        "warning changed-nature ready",
    ),
    "an attribute becomes read-only": (
        "class Pool:\n    size = 1",
        "class Pool:\n    @property\n    def size(self): return 1",
        "pool = lib.Pool()\npool.size = 2",
        "error changed-nature size",
    ),
    "a hook becomes async": (
        "class Base:\n    def hook(self): ...\n    async def run(self): self.hook()",
        "class Base:\n    async def hook(self): ...\n    async def run(self): await self.hook()",
        "import asyncio\nclass Own(lib.Base):\n    def hook(self): ...\nasyncio.run(Own().run())",
        "error changed-nature hook",
    ),
    "a skipped __init__ sets an attribute through a helper": (
        "class Base:\n    def __init__(self): ...\n    def __call__(self): ...",
        "class Base:\n    n: int\n    def __init__(self): self._set()\n    def _set(self): self.n = 1\n"
        "    def __call__(self): return self.n",
        "class Own(lib.Base):\n    def __init__(self): ...\nOwn()()",
        "error skipped-init n",
    ),
    "a tuple that is held in a variable grows": (
        "def split(): return 1, 2",
        "def split(x=1):\n    if not x: return None\n    out = 1, 2, 3\n    return out",
        "both = lib.split()\na, b = both",
        "error changed-nature split",
    ),
    "a tuple grows": (
        "def split(): return 1, 2",
        "def split(): return 1, 2, 3",
        "a, b = lib.split()",
        "error changed-nature split",
    ),
    "getattr names what is gone": (
        "LIMIT = 1",
        "MAXIMUM = 1",
        "getattr(lib, 'LIMIT')",
        "error missing-module-attribute LIMIT",
    ),
    "getattr with a default names what is gone": (
        "class Args:\n    limit = 1",
        "class Args:\n    maximum = 1",
        "getattr(lib.Args(), 'limit', None)",
        "warning stale-name limit",
    ),
    "a write goes to a renamed attribute": (
        "class Args:\n    def __init__(self): self.limit = 1",
        "class Args:\n    def __init__(self): self.maximum = 1",
        "args = lib.Args()\nargs.limit = 2",
        "warning stale-name limit",
    ),
    "mock.patch names what is gone": (
        "def send(): ...",
        "def post(): ...",
        "from unittest import mock\nwith mock.patch('app.lib.send'): print(lib)",
        "error missing-module-attribute send",
    ),
    "partial passes a renamed keyword": (
        "def send(urgent=False): ...",
        "def send(fast=False): ...",
        "import functools\nfunctools.partial(lib.send, urgent=True)()",
        "error call-arguments urgent",
    ),
    "replace names a renamed field": (
        "import dataclasses\n@dataclasses.dataclass\nclass Args:\n    limit: int = 1",
        "import dataclasses\n@dataclasses.dataclass\nclass Args:\n    maximum: int = 1",
        "import dataclasses\ndataclasses.replace(lib.Args(), limit=2)",
        "error call-arguments limit",
    ),
    "an annotated parameter's class loses an attribute": (
        "class Job:\n    rank = 1\nclass Other:\n    rank = 2",
        "class Job: ...\nclass Other:\n    rank = 2",
        "def show(job: lib.Job): return job.rank\nshow(lib.Job())",
        "error missing-attribute rank",
    ),
    "the elements of a returned list lose an attribute": (
        "class Job:\n    rank = 1\ndef jobs() -> list[Job]: return [Job()]",
        "class Job: ...\ndef jobs() -> list[Job]: return [Job()]",
        "for job in lib.jobs(): print(job.rank)",
        "error missing-attribute rank",
    ),
}


def runs(folder, lib, own):
    (folder / "app").mkdir(parents=True)
    (folder / "app/lib.py").write_text(lib)
    (folder / "app/own.py").write_text(own)
    return not subprocess.run(
        [sys.executable, "-S", "-m", "app.own"], cwd=folder, capture_output=True
    ).returncode


@pytest.mark.parametrize(("before", "after", "fork", "expected"), BREAKS.values(), ids=BREAKS)
def test_what_must_fail_is_an_error_and_what_is_silent_a_warning(
    found, tmp_path, before, after, fork, expected
):
    upstream, own = {"app/__init__.py": "", "app/lib.py": before}, f"from app import lib\n{fork}\n"

    assert found(upstream, {"app/own.py": own}) == []
    assert found(upstream, {"app/own.py": own}, release={"app/lib.py": after}) == [expected]
    assert runs(tmp_path / "before", before, own)
    assert runs(tmp_path / "after", after, own) == expected.startswith("warning")


def test_an_init_that_is_skipped_is_fine_while_nothing_reaches_the_read(found):
    lib = "class Base:\n    def __init__(self): self.size = 1\n    def run(self): return self.size"
    own = "from app.lib import Base\nclass Own(Base):\n    def __init__(self): ...\n    def go(self): ..."

    assert found({"app/__init__.py": "", "app/lib.py": lib}, {"app/own.py": own}) == []


def test_the_forks_new_abstract_method_breaks_upstreams_untouched_subclass(findings):
    upstream = {
        "app/__init__.py": "",
        "app/lib.py": "import abc\nclass Base(abc.ABC): ...",
        "app/disk.py": "from app.lib import Base\nclass Disk(Base): ...",
    }
    fork = {
        "app/lib.py": "import abc\nclass Base(abc.ABC):\n    @abc.abstractmethod\n    def close(self): ..."
    }

    assert [(each.rule, each.path) for each in findings(upstream, fork)] == [
        ("abstract-method", "app/disk.py")
    ]


def test_a_renamed_fixture_is_missed_and_a_plugins_is_not(found):
    conftest = "import pytest\n@pytest.fixture\ndef {}(): ..."
    fork = {"tests/test_own.py": "def test_it(server, tmp_path): ..."}

    assert found(
        {"tests/conftest.py": conftest.format("server")},
        fork,
        release={"tests/conftest.py": conftest.format("service")},
    ) == ["error missing-fixture server"]


def test_import_module_of_a_module_that_moved(found):
    fork = {"app/own.py": "import importlib\nimportlib.import_module('app.old')"}

    (finding,) = found(
        {"app/__init__.py": "", "app/old.py": "A = 1"},
        fork,
        release={"app/old.py": None, "app/new.py": "A = 1"},
    )

    assert finding.startswith("error missing-import")


def test_a_cycle_that_neither_side_had_alone(found):
    upstream = {"app/__init__.py": "", "app/a.py": "A = 1", "app/b.py": "B = 1"}
    fork = {"app/a.py": "from app.b import B\nA = B"}

    assert found(upstream, fork) == []
    assert found(upstream, fork, release={"app/b.py": "from app.a import A\nB = A"}) == [
        "error import-cycle B",
        "error import-cycle A",
    ]


@pytest.mark.parametrize(
    ("first", "line", "expected"),
    [
        ("import argparse\nparser = argparse.ArgumentParser()", "parser.add_argument('--fast')", "error"),
        ("", "", "warning"),
    ],
    ids=["option", "key"],
)
def test_both_sides_add_the_same_thing(findings, first, line, expected):
    def file(times):
        return {"cli.py": f"{first}\n" + f"{line}\n" * times if line else "D = {" + "'a': 1,\n" * times + "}"}

    (finding,) = findings(file(1), file(2))

    assert (finding.severity, finding.rule) == (expected, "duplicate-definition")


def test_an_import_that_the_stack_leaves_unused_is_a_note(found):
    assert found({"a.py": "import os\nprint(os.sep)"}, {"a.py": "import os\nprint(1)"}) == [
        "note unused-import os"
    ]


@pytest.mark.parametrize(("oldest", "expected"), [("3.9", ["error syntax requires-python"]), ("3.10", [])])
def test_syntax_is_held_to_the_projects_oldest_python(found, oldest, expected):
    upstream = {"pyproject.toml": f'[project]\nrequires-python = ">={oldest}"'}

    assert found(upstream, {"a.py": "match 1:\n    case _: ..."}) == expected


@pytest.mark.parametrize(
    "source",
    ["return 1", "def f(a, a): ...", "x = 1\nfrom __future__ import annotations", "def f():\n    nonlocal x"],
)
def test_what_compile_refuses_is_an_error(findings, source):
    with pytest.raises(SyntaxError):
        compile(source, "a.py", "exec")

    assert ("error", "syntax") in [(each.severity, each.rule) for each in findings({}, {"a.py": source})]


def test_upstreams_new_lint_rules_that_bear_on_the_stack_are_listed(shelf):
    upstream = {"app/__init__.py": "", "app/lib.py": "A = 1", "ruff.toml": "select = ['E']"}
    release = {
        "ruff.toml": "select = ['E', 'B']",
    }

    result = check_result(shelf.repo, upstream, {"app/lib.py": "A = 2"}, release=release)

    assert [(each.kind, each.name, each.files) for each in result.upstream_checks] == [
        ("lint", "ruff B", ("app/lib.py",)),
    ]


def test_a_removed_class_with_the_methods_of_a_path_says_nothing_about_real_paths(found):
    upstream = {"old.py": "class Path:\n    def read_text(self): ...", "use.py": "def f(p): p.read_text()"}

    assert found(upstream, {"old.py": None}) == []


@pytest.mark.parametrize(
    "use",
    [
        "def f(jobs: list[lib.Job]):\n    for n, job in enumerate(sorted(jobs)): job.rank",
        "def f(jobs: dict[str, lib.Job]): return [job.rank for _, job in jobs.items()]",
        "def f(job: lib.Job | None):\n    if job is None: job = lib.Job()\n    return job.rank",
        "def f():\n    try: pass\n    except lib.Job as job: job.rank",
        "def f():\n    with lib.Job() as job: job.rank",
        "class Own(lib.Job):\n    def f(self): self.rank = self.rank * 2",
        "def f(job: lib.Job):\n    saved = job.rank\n    job.rank = saved + 1",
        "saved = lib.Job.rank\nlib.Job.rank = 2",
        "from unittest.mock import patch as p\nAT = 'app.lib'\np(target=f'{AT}.Job.rank')",
    ],
)
def test_a_lost_attribute_is_followed_through_ordinary_code(found, use):
    job = "from typing import Self\nclass Job:\n    def __enter__(self) -> Self: ...\n"
    job += "{}class Other:\n    rank = 2"
    upstream = {"app/__init__.py": "", "app/lib.py": job.format("    rank = 1\n")}

    findings = found(
        upstream, {"app/own.py": f"from app import lib\n{use}"}, release={"app/lib.py": job.format("")}
    )

    assert "error missing-attribute rank" in findings


def test_a_fallback_behind_hasattr_is_meant_for_the_other_version(found):
    own = "from app.lib import Job\ndef f(job: Job):\n"
    own += "    if hasattr(job, 'new'): return job.new\n    return job.old"
    upstream = {"app/__init__.py": "", "app/lib.py": "class Job:\n    old = 1"}

    assert found(upstream, {"app/own.py": own}, release={"app/lib.py": "class Job:\n    new = 1"}) == []


def test_a_base_that_branches_choose_among_the_projects_own_is_no_library(found):
    own = "import sys\nif sys.argv:\n    from app.lib import Extra\nelse:\n    class Extra: ...\n"
    own += "class Own(Extra):\n    def f(self): return self.given, self.gone"
    upstream = {"app/__init__.py": "", "app/lib.py": "class Extra:\n    given = 1"}

    assert found(upstream, {"app/own.py": own}) == ["error missing-attribute gone"]


def test_a_write_that_a_test_expects_to_fail_is_left_alone(found):
    test = "import dataclasses, pytest\n@dataclasses.dataclass(frozen=True)\nclass A:\n    n: int\n"

    assert found({}, {"test_a.py": test + "with pytest.raises(Exception):\n    A(1).n = 2"}) == []


def test_a_fixture_that_the_stack_removes_is_missed_by_upstreams_tests(found):
    upstream = {
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef pool(): ...\n",
        "tests/unit/test_a.py": "def test_a(pool): ...\n",
        "other/test_b.py": "def test_b(pool): ...\n",
    }

    assert found(upstream, {"tests/conftest.py": "A = 1\n"}) == ["error missing-fixture pool"]
