"""A time limit for patterns that come from the manifest."""

import contextlib
import signal
from collections.abc import Iterator

from stack.manifest.fields import Place

MAX_CPU_SECONDS = 2.0


@contextlib.contextmanager
def patience(place: Place, what: str, hint: str) -> Iterator[None]:
    """`re` has no timeout, but it lets signal handlers run. It is CPU time, so load makes no difference."""

    def give_up(*_: object) -> None:
        raise place.error(f"gave up on {what} after {MAX_CPU_SECONDS:g} s of matching", hint)

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
