"""What counts as a secret, and hiding secrets in text that comes from outside."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

MASK = "***"
_SHORTEST = 6  # a shorter value would be found in ordinary words

_SECRET_NAME = re.compile(
    r"SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|COOKIE|^GIT_CONFIG_(COUNT|VALUE|PARAMETERS)"
    r"|(TOKEN|KEYS?|PASS|CREDS|AUTH|_PWD)(?![A-Z])|(?<![A-Z])(PAT|PW|PIN|DSN|JWT|SIG|SIGNATURE|BEARER)(?![A-Z])",
    re.IGNORECASE,
)
# Letters mixed with digits, or more letters than a word has.
_RANDOM_LOOKING = re.compile(r"\b(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{10,}|[a-z]{24,}", re.IGNORECASE)
_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Over HTTP a token may stand in the place of the user's name.
_URL_LOGIN = re.compile(r"""(?:(?<=http://)|(?<=https://)|(?<=://)(?=[^\s/@]*:))[^\s/"'<>]+(?=@)""")
_URL_PARAMETER = re.compile(r"""(://[^\s?"'<>]*\?)([^\s"'<>]+)""")
_USER_OPTION = re.compile(r"""(?<!\S)(?:-u|--user)[ =]["']?([^\s"':]+:[^\s"'$]+)""")
_SETTING = re.compile(
    r"""(?<![\w-])(--[\w-]+[ =]|[\w-]+=|[\w-]+(?:": *|: +)(?:Bearer +)?)("[^"]*"|'[^']*'|[^\s"';&|]+)"""
)

_declared_names: set[str] = set()
_declared_values: set[str] = set()


def declare(names: Iterable[str] = (), commands: Iterable[str] = ()) -> None:
    """Take these variables for secrets, and so the keys and passwords that stand in these commands."""
    _declared_names.update(names)
    for command in commands:
        _declared_values.update(_secrets_within(command))


def forget_declared() -> None:
    _declared_names.clear()
    _declared_values.clear()


def is_secret(name: str, value: str) -> bool:
    """Whether a variable is one, by its name or by how its value looks."""
    if _SECRET_NAME.search(name) or _without_logins(value) != value:
        return True
    if any(_SECRET_NAME.search(setting) for setting, _ in _SETTING.findall(value)):
        return True
    if _COMMIT_ID.fullmatch(value) or _is_path(value):
        return False
    return bool(_RANDOM_LOOKING.search(value.replace("_", " ")))


def without_secrets(environment: Mapping[str, str], allowed: Iterable[str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if not is_secret(name, value)}
    return kept | {name: environment[name] for name in allowed if name in environment}


def masked(text: str) -> str:
    for value in sorted(_secret_values(), key=len, reverse=True):
        text = text.replace(value, MASK)
    return _without_logins(text)


def adds_a_secret(old: bytes, new: bytes) -> bool:
    """Whether the new version of a file has a secret's value that the old one had not."""
    return any(value in new and value not in old for value in map(os.fsencode, _secret_values()))


def _secret_values() -> set[str]:
    values = set(_declared_values)
    for name, value in os.environ.items():
        if name in _declared_names or is_secret(name, value):
            values.update([value, json.dumps(value)[1:-1], *value.splitlines(), *_secrets_within(value)])
    long_enough = {
        value.strip() for value in values if len(value.strip()) >= _SHORTEST and not _is_path(value)
    }
    return long_enough | {quote(os.fsencode(value), safe="") for value in long_enough}


def _is_path(value: str) -> bool:
    """A folder, a file, or a search path that has one."""
    return any(
        part.startswith("/") and os.path.exists(part) for part in value.split(os.pathsep) if part != "/"
    )


def _secrets_within(text: str) -> Iterator[str]:
    """The passwords and keys in a command, in a list of options, or in JSON."""
    for login in (*_URL_LOGIN.findall(text), *_USER_OPTION.findall(text)):
        yield login.split(":", 1)[-1]
    for name, typed in _SETTING.findall(text):
        value = typed.strip("\"'")
        if "$" not in value and is_secret(name, value):
            yield value


def _without_logins(text: str) -> str:
    if "://" not in text:
        return text
    return _URL_PARAMETER.sub(_without_secret_parameters, _URL_LOGIN.sub(MASK, text))


def _without_secret_parameters(url: re.Match[str]) -> str:
    parameters = []
    for parameter in url[2].split("&"):
        name, equals, _ = parameter.partition("=")
        parameters.append(f"{name}={MASK}" if equals and _SECRET_NAME.search(name) else parameter)
    return url[1] + "&".join(parameters)
