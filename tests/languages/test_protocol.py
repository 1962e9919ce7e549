"""What every language is asked: where a line stands, what a file imports and uses, and its tokens."""

import textwrap

import pytest

from stack.languages.known import language_of, read_source


def read(path, text):
    return read_source(path, textwrap.dedent(text).removeprefix("\n").encode())


def places(path, text):
    """Of each line that has the word `here`."""
    source = read(path, text)
    return [source.place(line) for line in source.lines_with(b"here")]


@pytest.mark.parametrize(
    ("path", "text", "scopes"),
    [
        (
            "a.py",
            "here\nclass A:\n    @here\n    async def f(\n        here,\n    ):\n        here\n    here\n",
            [(), ("A", "f"), ("A", "f"), ("A", "f"), ("A",)],
        ),
        ("a.py", 'def f():\n    x = """\ndef g():\n"""\n    here\n', [("f",)]),
        ("a.py", "def f():\n    x = 1\n# at the margin\n    here(\n", [("f",)]),
        (
            "a.ini",
            "here=1\n[one]\nhere=1\n; [no]\nhere=2\n[two] # why\nhere=1\n",
            [(), ("one",), ("one",), ("two",)],
        ),
        ("a.toml", '[a.b]\nx = [\n  [1, 2],\n]\ny = """\n[no]\n"""\nhere = 1\n', [("a.b",)]),
        ("a.yaml", "a:\n  b:\n    here: 1\n  here: 2\nc:\n- here\n", [("a", "b"), ("a",), ("c",)]),
        ("a.json", '{\n  "a": {\n    "here": 1\n  },\n  "here": 2\n}\n', [("a",), ()]),
        ("a.md", "# One\nhere\n```\n# no\n```\n  here\n## Two\nhere\n", [("One",), ("One",), ("One", "Two")]),
        ("ci/Dockerfile", "FROM a AS build\nRUN here\nfrom b as test\nRUN here\n", [("build",), ("test",)]),
        ("a.sh", "build() {\n  here\n}\nhere\n", [("build",), ()]),
        ("a.c", "int f(void)\n{\n#ifdef A\n\there();\n#endif\n\there();\n}\n", [("#ifdef A", "f"), ("f",)]),
    ],
)
def test_a_line_is_in_the_scopes_around_it(path, text, scopes):
    assert [place.scope for place in places(path, text)] == scopes


@pytest.mark.parametrize(
    ("path", "text"),
    [
        pytest.param(
            "a.py", "def f():\n    if a:\n        here\n    else:\n        here\n    here\n", id="branches"
        ),
        pytest.param("a.toml", "[[bin]]\nname = 'a'\nhere = 1\n[[bin]]\nname = 'b'\nhere = 1\n", id="tables"),
        pytest.param("a.yaml", "steps:\n- name: a\n  run: here\n- name: b\n  run: here\n", id="items"),
        pytest.param(
            "a.h", "#if A\nhere\n#if B\nhere\n#endif\n#elif C\nhere\n#else\nhere\n#endif\nhere\n", id="#if"
        ),
        pytest.param("Dockerfile", "FROM a\nRUN here\nFROM b AS docs\nRUN here\n", id="stages"),
        pytest.param("Dockerfile", "FROM a\nRUN here\nFROM b\nRUN here\n", id="stages with no names"),
        pytest.param("Dockerfile", "FROM a:1\nRUN here\nFROM a:2\nRUN here\n", id="stages of one image"),
        pytest.param(
            "a.md", "# Linux\n## Setup\nhere\n# Mac\n## Setup\nhere\n", id="subheadings of one name"
        ),
        pytest.param("a.md", "# Use\n## Example\nhere\n## Example\nhere\n", id="siblings of one name"),
    ],
)
def test_equal_lines_in_different_places_are_told_apart(path, text):
    found = places(path, text)
    assert len(set(found)) == len(found) > 1


def test_a_python_line_knows_its_block_and_its_definition():
    source = read(
        "a.py", "class A:\n    size = 1\n    def f(self):\n        for x in  y:\n            z = 1\n"
    )
    assert (source.place(4), source.symbol(4)) == ((("A", "f"), 1, b"for x in y:"), "A.f")
    assert {(each.scope, each.name): each.lines for each in source.definitions()} == {
        ((), "A"): range(5),
        (("A",), "size"): range(1, 2),
        (("A",), "f"): range(2, 5),
    }


def test_imports_are_read_with_their_lines_from_a_file_that_does_not_parse():
    source = read(
        "a.py",
        '''
        import os.path, json as codec
        from pkg.tools import (
            one,  # (the first)
            two as second,
        )
        """
        import prose
        """
        try:
            import fast
        <<<<<<<
        ''',
    )
    found = {each.name: each for each in source.imports()}
    assert {name: (each.lines, each.is_plain) for name, each in found.items()} == {
        "os": (range(1), True),
        "codec": (range(1), True),
        "one": (range(1, 5), True),
        "second": (range(1, 5), True),
        "fast": (range(9, 10), False),
    }
    assert found["second"].origin == ("pkg.tools", "two")


@pytest.mark.parametrize(
    ("line", "is_used"),
    [
        ("tool.run()", True),
        ("x: 'tool.Kind'", True),
        ("__all__ = ['tool']", True),
        ("print(f'made by {tool}')", True),
        ("", False),
        ("box.tool()", False),
        ("toolbox()", False),
        ("x = 1  # tool", False),
        ("print('a tool for that')", False),
        ('"""tool"""', False),
        ("def tool(): pass", False),
    ],
)
def test_a_name_is_used_only_where_the_code_needs_it(line, is_used):
    assert read("a.py", f"import tool\n{line}\n").uses("tool") == is_used


@pytest.mark.parametrize(
    ("path", "tokens"),
    [
        (
            "a.py",
            [
                ("name", "größe"),
                ("symbol", "="),
                ("number", "0x1F"),
                ("string", r"'#\''"),
                ("comment", "# it's"),
            ],
        ),
        ("a.py", [("string", '"""a\n"b" # c"""'), ("name", "x")]),
        ("a.c", [("comment", "/* a\nb */"), ("string", '"//"'), ("symbol", "#"), ("comment", "// c")]),
        ("a.yaml", [("name", "a"), ("symbol", ":"), ("string", '"#"'), ("comment", "# b")]),
        ("a.unknown", [("symbol", "#"), ("name", "a"), ("number", "1.5")]),
    ],
)
def test_tokens_have_a_kind_and_an_offset(path, tokens):
    text = " ".join(word for _, word in tokens).encode()
    found = language_of(path).tokens(text)
    assert [(token.kind, token.text.decode()) for token in found] == tokens
    assert all(text.startswith(token.text, token.start) for token in found)


@pytest.mark.parametrize(
    ("path", "sound", "flawed"),
    [
        ("a.json", '{"a": 1}', '{"a": 1,}'),
        ("a.toml", "[a]\n[b]\n", "[a]\n[a]\n"),
        ("a.yaml", "a: 1\n---\na: [2]\n", "a: [1\n"),
        ("a.c", 'f("(") { /* { */ }', "f() {"),
    ],
)
def test_a_flaw_shows_without_a_compiler(path, sound, flawed):
    assert read(path, sound).flaw() is None
    assert read(path, flawed).flaw()
