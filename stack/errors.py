"""One error family. Each error says what is wrong, gives the next step, and knows its exit code."""

from collections.abc import Iterable


class StackError(Exception):
    exit_code = 2

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message


class BadInput(StackError):
    """The command cannot work with what it was given."""


class Undecided(BadInput):
    """There is more than one way on. Each choice is a command, with when to take it."""

    def __init__(self, message: str, *choices: tuple[str, str]) -> None:
        super().__init__(message, "; or ".join(f"{command} ({when})" for command, when in choices))
        self.choices = choices


class Refused(StackError):
    """The input is fine and the answer is no."""

    exit_code = 1


class GitFailed(StackError):
    """Git stopped with an error of its own."""


def near_miss(word: str, known: Iterable[str], otherwise: str) -> str:
    """A hint that names the closest known word, or `otherwise` when none is close."""
    import difflib

    close = difflib.get_close_matches(word, list(known), n=1)
    return f'did you mean "{close[0]}"?' if close else otherwise


def newer_format(what: str, found: object, known: int) -> BadInput:
    return BadInput(
        f"{what} has format version {found}, and this patchstack knows versions up to {known}",
        "upgrade patchstack",
    )
