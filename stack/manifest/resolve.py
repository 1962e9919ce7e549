"""The manifest's `resolve` section."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stack.errors import near_miss
from stack.manifest.checks import DEFAULT_TIMEOUT, Command, program_of, read_path, read_timeout
from stack.manifest.fields import Value
from stack.manifest.patterns import covers

_SIDES = ("fork", "upstream")


@dataclass(frozen=True)
class PathRule:
    path: str
    take: Literal["fork", "upstream"]
    regenerate: Command | None = None


@dataclass(frozen=True)
class ResolveSettings:
    paths: tuple[PathRule, ...] = ()
    command: str | None = None
    timeout: int = DEFAULT_TIMEOUT  # for each try of the command
    tries: int = 3
    env: tuple[str, ...] = ()  # the only secret variables that the command gets


def rule_for(rules: Sequence[PathRule], path: str) -> PathRule | None:
    return next((rule for rule in rules if covers(rule.path, path)), None)


def read_resolve(value: Value) -> ResolveSettings:
    section = value.section("paths", "command", "timeout", "tries", "env")
    tries = section.optional("tries", Value.number, ResolveSettings.tries)
    if tries < 1:
        raise section["tries"].place.error(f'"tries" is {tries}', "give 1 or more")
    rules = tuple(map(_read_rule, section.items("paths")))
    env = tuple(map(_read_variable, section.items("env")))
    return ResolveSettings(rules, section.text("command"), read_timeout(section), tries, env)


def _read_variable(value: Value) -> str:
    name = value.text().strip().removeprefix("$")
    if not name.isidentifier():
        # The text is not repeated: it may be the secret itself.
        raise value.place.error(
            '"env" lists the names of variables, and this is none',
            "write only the name, such as MY_AGENT_API_KEY",
        )
    return name


def _read_rule(value: Value) -> PathRule:
    section = value.section("path", "take", "run", "timeout")
    take = section["take"].text().strip()
    run = section.text("run")
    if take not in _SIDES:
        raise section["take"].place.error(
            f'"{take}" is not a side', near_miss(take, _SIDES, 'write "take: fork" or "take: upstream"')
        )
    if "timeout" in section and not run:
        raise section["timeout"].place.error(
            '"timeout" has no command to limit', 'add "run: ...", or remove it'
        )
    command = Command(program_of(run), run, read_timeout(section)) if run else None
    return PathRule(read_path(section["path"]), "fork" if take == "fork" else "upstream", command)
