"""Inputs on which a resolver's answer could be wrong. Each is likely at most, and says why."""

import pytest

from tests.support.conflicts import Clash

BODY = "import sys\n\n\ndef run(x, log):\n    x += 1\n$    return x\n"
CONDITION = "def run(x, y):\n    if (\n        x\n$    ):\n        return 1\n"
MODULE = "import itertools\n\nSEEN, IDS = [], itertools.count()\nLAST = 1\n$"
INIT = "class A:\n    def __init__(self):\n        self.first = 0\n$"
ROUTES = "ROUTES = {\n    '/': 0,\n$}\n"
LOG = "    log(x)\n"


def inserted(repo, around, upstream, fork, path="a.py", **others):
    base, *sides = ({path: around.replace("$", text)} for text in ("", upstream, fork))
    return Clash(repo, base | {f"{name}.py": text for name, text in others.items()}, *sides, likely=True)


def answer(clash):
    (hunk,) = clash.conflicts[0].hunks
    return hunk.resolver, "likely" if hunk.likely else "sure" if hunk.resolver else None


UPSTREAM_HAS_MORE = {
    "a return": (BODY, f"    if x:\n        return 0\n{LOG}", LOG),
    "a call that exits": (BODY, f"    sys.exit(1)\n{LOG}", LOG),
    "a rebinding": (BODY, f"    x = 0\n{LOG}", LOG),
    "a rebinding of what an f-string reads": (BODY, "    x = 0\n    log(f'{x}')\n", "    log(f'{x}')\n"),
    "a rebinding after": (BODY, "    x = 5\n    x, log = 6, 7\n", "    x = 5\n"),
    "an undoing": (BODY, "    log.open()\n    log.close()\n", "    log.open()\n"),
    "a condition, before": (CONDITION, "        or x is None\n        and y\n", "        and y\n"),
    "a condition, after": (CONDITION, "        and y\n        or True\n", "        and y\n"),
    "a string": ('SQL = """\nselect 1\n$"""\n', "where a\nor b\n", "where a\n"),
    "an earlier item": ("RULES = [\n    'x',\n$]\n", "    '*',\n    'ours',\n", "    'ours',\n"),
    "an earlier parameter": ("def f(\n    x,\n$):\n    pass\n", "    a=0,\n    b=0,\n", "    b=0,\n"),
    "an override": (ROUTES, "    'ours': 1,\n    **vars(),\n", "    'ours': 1,\n"),
    "a decorator": ("x = 1\n$", "@print\ndef ours():\n    pass\n", "def ours():\n    pass\n"),
    "an exit in C": ("void f(void)\n{\n\ta();\n$}\n", "\tgoto out;\n\tb();\n", "\tb();\n", "a.c"),
    "an exit in a script": ("set -e\n$", "exit 0\ncleanup\n", "cleanup\n", "a.sh"),
    "another user": ("FROM a\n$", "USER app\nUSER root\n", "USER app\n", "Dockerfile"),
    "a key twice": ("[a]\n$", "size = 1\nsize = 2\n", "size = 1\n", "a.ini"),
}


@pytest.mark.parametrize("case", UPSTREAM_HAS_MORE)
def test_what_else_upstream_adds_may_defeat_the_forks_lines(story, case):
    assert answer(inserted(story.repo, *UPSTREAM_HAS_MORE[case])) == ("already-upstream", "likely")


@pytest.mark.parametrize(
    "sides",
    [
        (BODY, f"    # why\n    spare = x\n{LOG}", LOG),
        ("print(\n    1,\n$)\n", "    sep='',\n    end='',\n", "    end='',\n"),
        ("RULES = [\n    'x',\n$]\n", "    'ours',\n    '*',\n", "    'ours',\n"),
        ("x = 1\n$", "def up():\n    return 1\ndef ours():\n    pass\n", "def ours():\n    pass\n"),
        ("[a]\n$", "depth = 2\nsize = 1\n[b]\nsize = 2\n", "size = 1\n", "a.toml"),
    ],
)
def test_harmless_company_leaves_upstreams_copy_sure(story, sides):
    assert answer(inserted(story.repo, *sides)) == ("already-upstream", "sure")


@pytest.mark.parametrize(
    "sides",
    [
        pytest.param((BODY, f'    """\n{LOG}    """\n', LOG), id="a docstring"),
        pytest.param(("x = 1\n$", 'HELP = """\nprint(x)\n"""\n', "print(x)\n"), id="a string"),
        pytest.param((BODY, f"    if (\n{LOG}    ):\n        pass\n", LOG), id="a condition"),
        pytest.param(("int a;\n$", "/*\nint b;\n*/\n", "int b;\n", "a.c"), id="a comment"),
        pytest.param(("int a;\n$", "#if 0\nint b;\n#endif\n", "int b;\n", "a.c"), id="#if"),
        pytest.param(("[a]\n$", "[b]\nsize = 1\n", "size = 1\n", "a.ini"), id="a section"),
        pytest.param(("FROM a\n$", "FROM a\nUSER app\n", "USER app\n", "Dockerfile"), id="a stage"),
    ],
)
def test_the_forks_lines_in_another_place_are_not_the_forks(story, sides):
    clash = inserted(story.repo, *sides)
    assert answer(clash)[0] not in ("already-upstream", "revised-upstream")
    swapped = inserted(story.repo, sides[0], sides[2], sides[1], *sides[3:])
    assert answer(swapped)[0] != "superset"


BOTH_ADD = {
    "a snapshot": (MODULE, "ALL = tuple(SEEN)\n", "@SEEN.append\ndef ours():\n    pass\n"),
    "a snapshot with no call": (MODULE, "ALL = [*SEEN]\n", "@SEEN.append\ndef ours():\n    pass\n"),
    "a snapshot of the module": (MODULE, "NAMES = dir()\n", "ours = None\n"),
    "a snapshot of an object": (INIT, "        self.saved = {**self.__dict__}\n", "        self.ours = 1\n"),
    "a counter": (MODULE, "up = next(IDS)\n", "ours = next(IDS)\n"),
    "arguments": ("it = iter('ab')\nprint(\n    1,\n$)\n", "    sep=next(it),\n", "    end=next(it),\n"),
    "subclasses": (
        "class Rule:\n    pass\n$",
        "class Up(Rule):\n    pass\n",
        "class Ours(Rule):\n    pass\n",
    ),
    "a shadowed builtin": (MODULE, "def max(*a):\n    pass\n", "def ours():\n    return max(1, 2)\n"),
    "a computed value": (MODULE, "UP = LAST + 1\n", "OURS = 2\n"),
    "an auto() below": (
        "from enum import *\nclass E(Enum):\n$    Z = auto()\n",
        "    A = 2\n",
        "    B = 1\n",
    ),
    "special methods": (
        INIT,
        "    def __bool__(self):\n        pass\n",
        "    def __len__(self):\n        pass\n",
    ),
    "a table with no name": ("print({\n    '/': 0,\n$})\n", "    '/a': 1,\n", "    '/a/b': 2,\n"),
}


@pytest.mark.parametrize("case", BOTH_ADD)
def test_additions_whose_order_may_matter_are_likely(story, case):
    assert answer(inserted(story.repo, *BOTH_ADD[case])) == ("additions", "likely")


@pytest.mark.parametrize(
    ("use", "confidence"),
    [
        ("if key in a.ROUTES:\n    print(a.ROUTES[key], a.ROUTES.get(key))\n", "sure"),
        ("for prefix in a.ROUTES:\n    break\n", "likely"),
        ("first = next(iter(a.ROUTES.items()))\n", "likely"),
        ("from a import ROUTES as table\n", "likely"),
    ],
)
def test_entries_are_sure_only_in_a_table_that_no_file_reads_in_order(story, use, confidence):
    clash = inserted(story.repo, ROUTES, "    '/a': 1,\n", "    '/a/b': 2,\n", user=f"import a\n{use}")
    assert answer(clash) == ("additions", confidence)


@pytest.mark.parametrize(
    ("upstream", "fork"),
    [("UP = 'x'", 'OURS = "x"'), ("up = b'x'", "ours = b'x'"), ("UP = LAST + 1", "OURS = LAST+1")],
)
def test_two_constants_with_one_value_go_to_a_person(story, upstream, fork):
    assert inserted(story.repo, MODULE, f"{upstream}\n", f"{fork}\n").resolvers == [None]


@pytest.mark.parametrize(
    ("base", "upstream", "is_layout"),
    [
        ("x[a]", "x[\n    a,\n]", False),
        ("x()[f(a, a)]", "x()[\n    f(a, a),\n]", False),
        ("a in (x)", "a in (\n    x,\n)", False),
        ("[(f(a, a))]", "[(\n    f(a, a),\n)]", False),
        ("x[a, a]", "x[\n    a,\n    a,\n]", True),
        ("x([a])", "x(\n    [\n        a,\n    ],\n)", True),
    ],
)
def test_the_comma_of_a_tuple_is_no_layout(story, base, upstream, is_layout):
    sides = (f"x = a = f = 0\ny = {text}\n" for text in (base, upstream, f"{base} or 1"))
    assert Clash(story.repo, *sides).resolvers == ["layout" if is_layout else None]


@pytest.mark.parametrize(
    ("head", "upstream", "fork"),
    [
        ("", "# must come before anything that opens a socket\nimport ssl\n", "import json\n"),
        ("", "import ssl\n", "import json  # zuerst\n"),
        ("# Keep these in this order.\n", "import ssl\n", "import json\n"),
    ],
)
def test_imports_are_not_sorted_unasked_past_a_comment(story, head, upstream, fork):
    assert answer(inserted(story.repo, head + "import abc\n$", upstream, fork)) == ("imports", "likely")


def test_a_rename_is_never_sure(story):
    user = "import lib\n\n\ndef run(x):\n    return lib.load_all(x){}\n"
    base = {"lib.py": "def load_all(x):\n    return x\n", "a.py": user.format("")}
    upstream = {path: text.replace("load_all", "fetch") for path, text in base.items()}
    sides = base, upstream, user.format(" + lib.load_all(2)")
    assert Clash(story.repo, *sides).resolvers == [None]
    assert answer(Clash(story.repo, *sides, likely=True)) == ("rename", "likely")


@pytest.mark.parametrize(
    ("path", "program", "base", "upstream", "is_layout"),
    [
        ("a.c", "int f(int n) {{\n  return {} + {};\n}}\n", "- -n", "--n", False),
        ("a.c", "int f(int n) {{\n  return {} + {};\n}}\n", "- -n", "-  - n", False),
        ("a.c", "#define F{} {}\n", "(x)", " (x)", False),
        ("a.c", "char *s = {} + {};\n", '"a b"', '"a  b"', False),
        ("a.tsx", "const a = [<p>{}</p>, {}];\n", "<b /><i />", "<b /> <i />", False),
        ("a.ts", "const a = {} + {};\n", "`${a}${b}`", "`${a} ${b}`", False),
        ("a.ts", "function f() {{\n  return{} + {};\n}}\n", " a", "\n  a", False),
        ("a.go", "package a\n\nvar x = {} + {}\n", "f(1,2)", "f(1, 2)", True),
        ("a.rs", "const A: i32 = {} + {};\n", "a & &b", "a && b", False),
        ("a.py", "a = 0\nb = {} + {}\n", "f'{a=}'", "f'{a = }'", False),
        ("a.py", "a = 0\nb = {} + {}\n", "1, 0", "10", False),
        ("A.java", "class A {{ int x = {} + {}; }}\n", "- -n", "--n", False),
    ],
)
def test_layout_is_what_leaves_the_syntax_tree_alone(story, path, program, base, upstream, is_layout):
    sides = program.format(base, 1), program.format(upstream, 1), program.format(base, 2)
    clash = Clash(story.repo, *({path: side} for side in sides))
    assert clash.resolvers == ["layout" if is_layout else None]


@pytest.mark.parametrize(
    ("upstream", "fork", "expected"),
    [
        ('"x.io/core/v1"', '"x.io/apps/v1"', None),
        ('"x.io/yaml"', '"x.io/apps"', "likely"),
        ('core "x.io/core/v1"', 'apps "x.io/apps/v1"', "sure"),
        ('"os"', '"net/http"', "sure"),
    ],
)
def test_go_imports_are_sure_only_where_their_text_shows_distinct_names(story, upstream, fork, expected):
    around = 'package a\n\nimport (\n\t"fmt"\n$)\n'
    clash = inserted(story.repo, around, f"\t{upstream}\n", f"\t{fork}\n", "a.go")
    assert answer(clash) == ("imports", expected) if expected else clash.resolvers == [None]


@pytest.mark.parametrize(
    ("base", "upstream", "is_layout"),
    [
        ("s.split(/, /)", "s.split(/,/)", False),
        ("s.split( /, / )", "s.split(/, /)", True),
        ("a/b/c", "a / b / c", True),
    ],
)
def test_a_space_in_a_regular_expression_is_no_layout(story, base, upstream, is_layout):
    sides = ({"a.ts": f"const y = {text};\n"} for text in (base, upstream, f"{base} || 1"))
    assert Clash(story.repo, *sides).resolvers == ["layout" if is_layout else None]


@pytest.mark.parametrize(("theirs", "resolver"), [("c::b", None), ("c::d", "imports")])
def test_self_in_a_use_list_binds_its_module(story, theirs, resolver):
    clash = inserted(story.repo, "use a::A;\n$", f"use {theirs};\n", "use b::{self, B};\n", "a.rs")
    assert clash.resolvers == [resolver]


def test_layout_in_a_language_with_macros_is_likely(story):
    program = "char *s = S({}) + {};\n"
    sides = program.format("a + b", 1), program.format("a+b", 1), program.format("a + b", 2)
    assert answer(Clash(story.repo, *({"a.c": side} for side in sides), likely=True)) == ("layout", "likely")


@pytest.mark.parametrize(
    ("line", "confidence"), [("os.environ['MODE'] = 'x'", "likely"), ("mode = 'x'", "sure")]
)
def test_the_order_of_imports_matters_where_a_module_runs_code(story, line, confidence):
    modules = {"engine": "up = 1\n", "conf": f"import os\n{line}\nours = 1\n"}
    sides = "from engine import up\n", "from conf import ours\n"
    clash = inserted(story.repo, "import abc\n$\n\n\nprint(up, ours)\n", *sides, **modules)
    assert answer(clash) == ("imports", confidence)


def test_an_import_that_hides_a_builtin_is_likely(story):
    clash = inserted(story.repo, "import abc\n$", "from math import pow\n", "import json\n")
    assert answer(clash) == ("imports", "likely")


def test_a_use_that_hides_a_name_of_the_prelude_is_likely(story):
    program = "use a::A;\n{}\nfn f() {{}}\n\nfn g() {{}}\n{}"
    sides = (("", ""), ("use t::drop;\n", ""), ("use b::B;\n", "fn h(x: B) { drop(x) }\n"))
    clash = Clash(story.repo, *({"a.rs": program.format(*side)} for side in sides), likely=True)
    assert answer(clash) == ("imports", "likely")
