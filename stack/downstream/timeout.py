"""A time limit for work that bad input can make endless, such as a regex that backtracks."""

import contextlib
import signal
from collections.abc import Iterator

from stack.manifest.fields import Position

MATCH_SECONDS = 2.0
PARSE_SECONDS = 10.0


@contextlib.contextmanager
def within(seconds: float, place: Position, what: str, hint: str) -> Iterator[None]:
    """`re` has no timeout, but it lets signal handlers run. It is CPU time, so load makes no difference."""

    def give_up(*_: object) -> None:
        raise place.error(f"gave up on {what} after {seconds:g} s", hint)

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
