import pytest

from tests.support.conflicts import Clash


def go(*lines, body=""):
    return "package a\n\nimport (\n" + "".join(f"\t{line}\n" for line in lines) + f")\n\nvar x = 1\n{body}"


def includes(*names):
    return "".join(f'#include "{name}.h"\n' for name in names)


def settled(story, path, *sides, likely=True):
    clash = Clash(story.repo, *({path: side} for side in sides), likely=likely)
    return None if clash.settlement.open else clash.file(path).decode()


@pytest.mark.parametrize(
    ("path", "is_sure", "base", "upstream", "fork", "merged"),
    [
        ("a.c", False, includes("a"), includes("a", "c"), includes("a", "b"), includes("a", "b", "c")),
        ("a.c", False, includes("a", "x"), includes("a"), includes("a", "x", "b"), includes("a", "b")),
        ("a.go", True, go('"a"'), go('"a"', '"c"'), go('"a"', '"b"'), go('"a"', '"b"', '"c"')),
        ("a.rs", True, "use m::A;\n", "use m::{A, C};\n", "use m::{A, B};\n", "use m::{A, B, C};\n"),
        (
            "a.rs", True,
            *(f"use m::{{\n    {names},\n}};\n" for names in ("A, D", "A, C, D", "A, B, D", "A, B, C, D")),
        ),
        ("a.ts", True, *(f"import {{ {names} }} from 'm';\n" for names in ("a", "a, c", "a, b", "a, b, c"))),
        ("a.ts", False, *("".join(f"import '{m}';\n" for m in each) for each in ("a", "ac", "ab", "abc"))),
    ],
)  # fmt: skip
def test_imports_merge_as_sets(story, path, is_sure, base, upstream, fork, merged):
    assert settled(story, path, base, upstream, fork) == merged
    assert settled(story, path, base, upstream, fork, likely=False) == (merged if is_sure else None)


@pytest.mark.parametrize(
    ("path", "base", "upstream", "fork"),
    [
        ("a.go", go('"a"'), go('"a"', '"x/log"'), go('"a"', '"y/log"')),
        ("a.rs", "use m::A;\n", "use m::A;\nuse x::B;\n", "use m::A;\nuse y::B;\n"),
        ("a.rs", "use m::{A, B};\n\n\n", "use m::A;\n\n\n", "use m::{A, B, C};\n\n\nconst X: B = C;\n"),
        ("a.c", includes("old"), includes("theirs"), includes("ours")),
    ],
)
def test_imports_that_sets_cannot_settle(story, path, base, upstream, fork):
    assert settled(story, path, base, upstream, fork) is None


def test_an_enum_is_never_half_renamed(story):
    def enum(start, *own):
        names = [f"{start}_{end}" for end in ("SMALL", "MEDIUM", "LARGE")]
        return "enum size {{\n{}}};\n".format("".join(f"  {name},\n" for name in (*names, *own)))

    def uses(start):
        return "\n\n" + "".join(
            f"int a{n} = {start}_SMALL + {start}_MEDIUM + {start}_LARGE;\n" for n in range(5)
        )

    base, upstream = (enum(start) + uses(start) for start in ("MODEL", "LLM_TYPE"))
    assert settled(story, "a.c", base, upstream, enum("MODEL", "MODEL_HUGE") + uses("MODEL")) is None
    merged = settled(story, "a.c", base, upstream, enum("MODEL", "OTHER") + uses("MODEL"))
    assert merged == enum("LLM_TYPE", "OTHER") + uses("LLM_TYPE")


def test_upstreams_like_addition_does_not_replace_the_forks(story):
    def model(name):
        steps = "".join(f"  layer = build_the_layer(layer, {number});\n" for number in range(8))
        return f"int {name}(int {name}_a, int {name}_b) {{\n{steps}  return {name}_a;\n}}\n"

    first = model("first")
    merged = settled(story, "a.c", first, first + model("lunar"), first + model("solar"))
    assert merged is None or model("solar") in merged


def test_a_qualified_name_is_rewritten_whole(story):
    def uses(kind, *own):
        return "".join(f"void f{n}({each} a);\n" for n, each in enumerate((*own, kind, kind, kind, kind)))

    base, fork = uses("std::wstring", "std::wstring"), uses("std::wstring", "std::filesystem::path")
    assert "fs::filesystem" not in (settled(story, "a.cpp", base, uses("fs::path", "fs::path"), fork) or "")
