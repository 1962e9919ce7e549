"""The manifest's `checks` section."""

import hashlib
import itertools
import posixpath
import re
from collections.abc import Container
from dataclasses import dataclass, field

from stack.errors import near_miss
from stack.manifest.fields import Fields, Position, Value
from stack.rules import Rule

DEFAULT_TIMEOUT = 600
MAX_TIMEOUT = 7 * 24 * 3600
_PROGRAM = re.compile(r"""\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'`(])*\s+)*(?:[\w./~-]*/)?([\w.+-]+)(?![^\s;])""")


@dataclass(frozen=True)
class Command:
    name: str
    run: str
    timeout: int = DEFAULT_TIMEOUT  # seconds
    junit: str | None = None  # the files that it writes, as a pattern
    quick: bool = False  # it also judges each answer of the resolver


@dataclass(frozen=True)
class Ignore:
    """Sets aside the findings that match all that is given."""

    reason: str
    rule: str | None = None
    path: str | None = None
    symbol: str | None = None


@dataclass(frozen=True)
class Root:
    """A folder of the repository that imports start from."""

    folder: str
    place: Position = field(compare=False, repr=False)


@dataclass(frozen=True)
class CheckSettings:
    commands: tuple[Command, ...] = ()
    ignore: tuple[Ignore, ...] = ()
    roots: tuple[Root, ...] = ()
    decorators: tuple[str, ...] = ()  # more decorators that keep a function's signature

    @property
    def digest(self) -> str:
        """Stored with a check's result, which holds only as long as this is the same."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def read_checks(value: Value) -> CheckSettings:
    section = value.section("commands", "ignore", "roots", "decorators")
    commands: dict[str, Command] = {}
    for item in section.items("commands"):
        command = _read_command(item, commands)
        if commands.setdefault(command.name, command) is not command:
            raise item.place.error(f'two commands are named "{command.name}"', "give each its own name")
    return CheckSettings(
        tuple(commands.values()),
        tuple(map(_read_ignore, section.items("ignore"))),
        tuple(Root(read_path(item), item.place) for item in section.items("roots")),
        tuple(map(_read_decorator, section.items("decorators"))),
    )


def _read_command(value: Value, taken: Container[str]) -> Command:
    section = value.section("name", "run", "timeout", "junit", "quick")
    run = section["run"].text()
    program = program_of(run)
    defaults = itertools.chain([program], (f"{program}-{number}" for number in itertools.count(2)))
    name = section.text("name") or next(name for name in defaults if name not in taken)
    junit = read_path(section["junit"]) if "junit" in section else None
    if junit == "":
        raise section["junit"].place.error(
            '"junit" names no file', "give the XML file that the command writes"
        )
    return Command(
        name.strip(), run, read_timeout(section), junit, section.optional("quick", Value.flag, False)
    )


def program_of(command: str) -> str:
    """What to call a command that has no name. A name is published, and the command itself is not."""
    found = _PROGRAM.match(command)
    return found[1] if found else "command"


def read_timeout(section: Fields) -> int:
    timeout = section["timeout"].number() if "timeout" in section else DEFAULT_TIMEOUT
    if not 0 < timeout <= MAX_TIMEOUT:
        raise section["timeout"].place.error(
            f'"timeout" is {timeout}', f"give the time limit in seconds, from 1 to {MAX_TIMEOUT:,}"
        )
    return timeout


def _read_ignore(value: Value) -> Ignore:
    section = value.section("rule", "path", "symbol", "reason")
    if "reason" not in section:
        raise section.place.error(
            "this ignore entry gives no reason", 'add "reason: ...", saying why the finding is harmless'
        )
    rule, symbol = (section[key].text().strip() if key in section else None for key in ("rule", "symbol"))
    if rule and rule not in list(Rule):
        hint = near_miss(rule, Rule, f"the rules are: {', '.join(Rule)}")
        raise section["rule"].place.error(f'there is no rule "{rule}"', hint)
    path = read_path(section["path"]) if "path" in section else None
    if not (rule or path or symbol):
        raise section.place.error("this ignore entry would match everything", "add a rule, path or symbol")
    return Ignore(section["reason"].text().strip(), rule, path, symbol)


def read_path(value: Value) -> str:
    """A path inside the repository. Its top is the empty path."""
    path = posixpath.normpath(value.text().strip())
    if path.startswith("/") or path.split("/")[0] == "..":
        raise value.place.error(
            f'"{value.text()}" is outside the repository', "give the path from the repository's top folder"
        )
    return "" if path == "." else path


def _read_decorator(value: Value) -> str:
    name = value.text().strip().removeprefix("@")
    if not all(part.isidentifier() for part in name.split(".")):
        raise value.place.error(
            f'"{value.text()}" is not the name of a decorator', "write a dotted name, such as torch.compile"
        )
    return name
