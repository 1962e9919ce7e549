"""Whatever is resolved as sure must do, when it is run, what each side did.

PATCHSTACK_PROGRAMS=1000 tries more programs.
"""

import builtins
import os
import random
import types
from dataclasses import dataclass

import pytest

from tests.support.conflicts import Clash

PROGRAMS = int(os.environ.get("PATCHSTACK_PROGRAMS", "70"))


@dataclass(frozen=True)
class Side:
    files: dict[str, str]
    effect: str  # an expression that is true in a.py
    absent: tuple[str, ...] = ()  # modules that it must do without


def has_effect(files, side):
    """Python itself is the oracle. The program's modules stay out of `sys.modules`."""
    loaded = {}

    def load(name, *args):
        if name in side.absent:
            raise ImportError(name)
        if f"{name}.py" not in files:
            return __import__(name, *args)
        if name not in loaded:
            module = loaded[name] = types.ModuleType(name)
            module.__builtins__ = vars(builtins) | {"__import__": load}
            exec(files[f"{name}.py"], vars(module))
        return loaded[name]

    try:
        return eval(side.effect, vars(load("a")))
    except Exception:
        return False


def inserting(around, *sides):
    """Each side is the text that it puts at the `$`, and its effect."""
    return {"a.py": around.replace("$", "")}, *(
        Side({"a.py": around.replace("$", text)}, effect) for text, effect in sides
    )


def optional(module):
    return f"try:\n    import {module}\nexcept ImportError:\n    {module} = None\n"


def imports(chance):
    accel = optional("accel") if chance.random() < 0.25 else "import accel\n"
    lines = chance.sample([accel, "import json\n", "from math import ceil, floor\n"], 3)
    head = "".join(lines)
    functions = {"up": "0", "fast": "accel and 9", "low": "floor(1.5)", "rest": "json, ceil", "ours": "0"}

    def program(head, **changed):
        bodies = (functions | changed).items()
        return {"a.py": head + "".join(f"\n\ndef {name}():\n    return {text}\n" for name, text in bodies)}

    def side(name, module, function):
        after = chance.choice(lines)

        def adding(line, use, effect=f"{name}() == '{module}'", absent=()):
            return Side(program(head.replace(after, after + line), **{name: use}), effect, absent)

        lazy = program(head.replace(accel, ""))["a.py"].replace("fast():\n", "fast():\n    import accel\n")
        wider = program(head.replace("floor", f"floor, {function}"), **{name: f"floor({function}(4))"})
        edits = [
            adding(f"import {module}\n", f"{module}.NAME"),
            adding(f"import {module} as tool\n", "tool.NAME"),
            adding(f"from {module} import NAME\n", "NAME"),
            adding(optional(module), module, f"{name}() is None", (module,)),
            Side(wider, f"{name}() > 1"),
            Side(program(head.replace(accel, optional("accel"))), "not fast()", ("accel",)),
            Side({"a.py": lazy}, "low() > 0", ("accel",)),
            Side(program(head.replace(", floor", ""), low="7"), "low() == 7"),
        ]
        # Only upstream changes how accel is imported, so that the two effects can both hold.
        return chance.choice(edits if name == "up" else edits[:5])

    modules = {f"{name}.py": f"NAME = '{name}'\n" for name in ("accel", "north", "south")}
    return program(head) | modules, side("up", "north", "sqrt"), side("ours", "south", "factorial")


def parameters(chance):
    star = chance.choice(["", "", "    *,\n    flag=False,\n", "    *rest,\n"])
    tail = chance.choice(["", "    **more,\n"])

    def side(name):
        parameter = f"    {name}{chance.choice(['=0', ': int = 0'])},\n"
        by_name = f"run(1, {name}=5)['{name}'] == 5 and run(1)['{name}'] == 0"
        if star:
            return parameter, by_name
        if chance.random() < 0.3:
            return "    *,\n" + parameter, by_name
        return parameter, f"run(1, 5)['{name}'] == 5"

    return inserting(f"def run(\n    x,\n{star}${tail}):\n    return locals()\n", side("up"), side("ours"))


def members(chance):
    kind = chance.choice(["Enum", "IntEnum", "Flag", "IntFlag"])

    def side(name):
        bit, is_automatic = chance.choice([1, 2, 3, 4]), chance.random() < 0.25
        spellings = [str(1 << bit), f"1 << {bit}", hex(1 << bit), f"2**{bit}"]
        text, value = ("enum.auto()", 2) if is_automatic else (chance.choice(spellings), 1 << bit)
        # Of two members with one value, the second is only another name for the first.
        return f"    {name} = {text}\n", f"(Mode.{name}.name, Mode.{name}.value) == ('{name}', {value})"

    return inserting(f"import enum\n\n\nclass Mode(enum.{kind}):\n    FIRST = 1\n$", side("UP"), side("OURS"))


def definitions(chance):
    around, forms = chance.choice(
        [
            (
                "import functools\n\nFIRST = 1\n$",
                [
                    ("\n\ndef {name}():\n    return {n}\n", "{name}() == {n}"),
                    ("\n\n@functools.cache\ndef {name}():\n    return [{n}]\n", "{name}() is {name}()"),
                    ("\n\nclass {name}:\n    size = {n}\n", "{name}.size == {n}"),
                    ("{name} = FIRST + {n}\n", "{name} == 1 + {n}"),
                ],
            ),
            (
                "class Job:\n    first = 1\n$",
                [
                    ("\n    def {name}(self):\n        return {n}\n", "Job().{name}() == {n}"),
                    ("\n    @property\n    def {name}(self):\n        return {n}\n", "Job().{name} == {n}"),
                    ("    {name} = {n}\n", "Job.{name} == {n}"),
                ],
            ),
            (
                "from dataclasses import dataclass\n\n\n@dataclass\nclass Job:\n    first: int\n$",
                [("    {name}: int = 0\n", "Job(1, {n}).{name} == {n}")],
            ),
            (
                "TABLE = {\n    'first': 1,\n$}\n",
                [
                    ("    '{name}': {n},\n", "TABLE['{name}'] == {n}"),
                    ('    "{name}": {n},\n', "TABLE['{name}'] == {n}"),
                ],
            ),
            ("TABLE = dict(\n    first=1,\n$)\n", [("    {name}={n},\n", "TABLE['{name}'] == {n}")]),
        ]
    )

    def side(name, number):
        name = chance.choice([name, name, "shared"])
        return [text.format(name=name, n=number) for text in chance.choice(forms)]

    return inserting(around, side("up", 20), side("ours", 30))


def reformatting(chance):
    def program(call):
        return {
            "a.py": f"def run(seen):\n    for x in (1, 2):\n        seen.append(x)\n{call}    return seen\n"
        }

    call = "        seen.append(['a b', (3), 10])\n"
    unchanged = "run([])[1][:2] == ['a b', 3]"
    # The last three look like layout and are not.
    text, effect = chance.choice(
        [
            ("        seen.append(\n            ['a b', (3), 10]\n        )\n", unchanged),
            (
                "        seen.append([\n            'a b',\n            (3),\n            10,\n        ])\n",
                unchanged,
            ),
            ("        seen.append( [ 'a b',(3),10 ] )\n", unchanged),
            (call.replace("'", '"'), unchanged),
            (call.replace("a b", "a  b"), "run([])[1][0] == 'a  b'"),
            (call.replace("(3)", "(3,)"), "run([])[1][1] == (3,)"),
            (call[4:], "len(run([])) == 3"),
        ]
    )
    number = chance.randrange(11, 99)
    fork = chance.choice(
        [
            Side(program(call.replace("10", str(number))), f"run([])[-1][2] == {number}"),
            Side(program(call.replace("10", f"10, {number}")), f"run([])[-1][3] == {number}"),
        ]
    )
    return program(call), Side(program(text), effect), fork


def statements(chance):
    """Upstream may have the fork's statement, in its block or in another."""

    def side(*numbers):
        margins = [chance.choice(["    ", "        ", "        "]) for _ in numbers]
        placed = list(zip(sorted(margins, reverse=True), numbers, strict=True))
        return (
            "".join(f"{margin}seen.append({number})\n" for margin, number in placed),
            " and ".join(f"run([]).count({number}) == {len(margin) // 4}" for margin, number in placed),
        )

    around = "def run(seen):\n    for x in (1, 2):\n        seen.append(x)\n$    return seen\n"
    return inserting(around, side(*chance.sample([10, 20, 30], 2)), side(10))


KINDS = [imports, parameters, members, definitions, reformatting, statements]


def settle(repo, base, upstream, fork):
    """None where git needs no help."""
    try:
        return Clash(repo, base, upstream.files, fork.files)
    except AssertionError as error:
        if "git merges this by itself" not in str(error):
            raise
        return None


@pytest.mark.parametrize("kind", KINDS)
def test_a_sure_resolution_has_the_effects_of_both_sides(story, kind, record_property):
    wanted, collided, resolved, wrong = PROGRAMS // len(KINDS), 0, 0, []
    for seed in range(10 * wanted):
        base, *sides = kind(random.Random(f"{kind.__name__} {seed}"))
        assert all(has_effect(base | side.files, side) for side in sides), f"seed {seed} is a bad program"
        if not (clash := settle(story.repo, base, *sides)):
            continue
        collided += 1
        if not clash.settlement.open:
            resolved += 1
            result = {path: clash.file(path).decode() for path in base}
            wrong += [
                f"seed {seed}, by {clash.resolvers}: not {side.effect}\n{result['a.py']}"
                for side in sides
                if not has_effect(result, side)
            ]
        if collided == wanted:
            break
    record_property("collided, resolved, wrong", (collided, resolved, len(wrong)))
    assert not wrong, "\n".join(wrong)
    assert collided == wanted
    assert resolved >= wanted / 6


@pytest.mark.parametrize(("upstream", "fork"), [("auto()", "2"), ("8", "auto()")])
def test_an_automatic_member_beside_a_numbered_one_keeps_its_name_and_value(story, upstream, fork):
    base, *sides = inserting(
        "from enum import Enum, auto\n\n\nclass Mode(Enum):\n    FIRST = 1\n$",
        (f"    UP = {upstream}\n", "Mode.UP"),
        (f"    OURS = {fork}\n", "(Mode.OURS.name, Mode.OURS.value) == ('OURS', 2)"),
    )
    clash = settle(story.repo, base, *sides)
    assert clash.settlement.open or all(has_effect({"a.py": clash.file()}, side) for side in sides)
