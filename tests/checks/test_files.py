import sys

import pytest

from stack.languages.python.syntax import MAX_BYTES

MARKED = "<<<<<<< upstream\na = 1\n=======\na = 2\n>>>>>>> fork\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (MARKED, "error conflict-marker <<<<<<<"),
        ("def f(:\n    pass", "error syntax"),
        ("return 1", "error syntax"),
        ("print(end=1, end=2)", "error syntax"),
        (b"a = '\xff'", "error syntax"),
        (b"a = 1\0", "error syntax"),
        ("def f():\n    return gone", "error undefined-name gone"),
        ("def f(a: Gone): ...", "error undefined-name Gone"),
        ("__all__ = ['gone']", "error undefined-name gone"),
        ("def f(a: 'list[Gone]'): ...", "note undefined-name Gone"),
        ("from __future__ import annotations\ndef f(a: Gone): ...", "note undefined-name Gone"),
        ("import functools\n@functools.cache\n\n\ndef f(): ...", "warning stray-decorator functools.cache"),
        ("def _f(): return 1\ndef g(): _f()\ndef _f(): return 2", "warning duplicate-definition _f"),
        ("class A:\n    def f(self): ...\n    def f(self):\n        ...", "note duplicate-definition f"),
        ("class A:\n    size: int = 1\n    size: int = 2", "warning duplicate-definition size"),
        ("import math\nimport math", "note duplicate-definition math"),
        ("from a import f\nfrom b import f", "warning duplicate-definition f"),
    ],
)
def test_what_is_wrong_within_a_file(found, code, expected):
    assert found({"a.txt": ""}, {"new.py": code}) == [expected]


@pytest.mark.parametrize(
    "code",
    [
        b"\xef\xbb\xbfa = 1\r\nprint(a)\r\n",
        b"# coding: latin-1\na = '\xe9'\n",
        "__all__ = []\nsetattr(print, '\\ud800', 1)",
        "print(injected)  # noqa: F821",
        "import sys\nif sys.argv:\n    def f(): ...\nelse:\n    def f(): return 1",
        "def f(): ...\nplain = f\ndef f(): return plain()",
        "from typing import overload\n@overload\ndef f(a: int): ...\ndef f(a): ...",
        "class A:\n    @property\n    def x(self): ...\n    @x.setter\n    def x(self, value): ...",
        "class A(B): ...  # noqa\nclass B(A):\n    def f(self):\n        self.f()",
    ],
)
def test_near_misses_pass(found, code):
    assert found({"a.txt": ""}, {"new.py": code}) == []


def test_markers_count_in_any_language_unless_the_base_has_them(found):
    upstream = {"guide.md": MARKED}
    fork = {
        "guide.md": f"Title\n=======\n>>>>>>>>>>>>\n{MARKED}",
        "main.c": MARKED,
        "logo.png": b"\0" + MARKED.encode(),
    }
    assert found(upstream, fork) == ["error conflict-marker <<<<<<<"]


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("#" * (MAX_BYTES + 1), id="large"),
        pytest.param("a = " + "(" * 5000 + ")" * 5000, id="brackets"),
        pytest.param("a = " + "1 + " * 50_000 + "1", id="long sum"),
        pytest.param("type A = int", marks=pytest.mark.skipif(sys.version_info >= (3, 12), reason="parses")),
    ],
)
def test_a_file_that_cannot_be_parsed_is_reported_and_blames_no_importer(found, code):
    fork = {"odd.py": code, "user.py": "from odd import anything"}
    assert found({"a.txt": ""}, fork) == ["warning not-checked"]


@pytest.mark.parametrize(
    ("lacking", "defining", "expected"),
    [(2, 4, []), (2, 5, ["error undefined-name opts"]), (1, 0, ["error undefined-name opts"])],
)
def test_a_name_that_many_of_upstreams_files_use_undefined_is_put_there(found, lacking, defining, expected):
    upstream = {f"plugin{number}.py": f"print(opts, {number})" for number in range(lacking)}
    upstream |= {f"tool{number}.py": f"opts = {number}" for number in range(defining)}

    assert found(upstream, {"own.py": "print(opts)"}) == expected


def test_the_forks_own_ruff_settings_play_no_part(found):
    fork = {"ruff.toml": "lint.ignore = ['F821']", "new.py": "gone"}
    assert found({"a.txt": ""}, fork) == ["error undefined-name gone"]
