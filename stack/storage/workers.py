"""Spreading work on a repository over the machine's cores.

A helper is a forked copy of this process, so it has all that was read so far. Only its result comes back.
What a helper fails at, or finds no core for, is done here, where an error can be reported.
"""

import contextlib
import gc
import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO, TypeVar

from stack.git.repo import Repo
from stack.storage.cache import cache_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_HELPERS = 3  # each holds a parse tree, and more gain little
_SLICES = 200


class _Helper:
    def __init__(self, repo: Repo, work: Callable[[], object], answer: IO[bytes]) -> None:
        self._status: int | None = None
        # Opened first, or both processes might replace an outdated file, each taking the other's away.
        cache, scratch = cache_of(repo), repo.scratch
        # Forked, because a new interpreter would import from the current folder, which may be the fork's.
        self._pid = os.fork()
        if not self._pid:
            _cores.is_helper = True
            try:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                gc.freeze()  # a collection would write to every page, and so copy it
                with repo.after_fork(scratch), cache.after_fork():
                    pickle.dump(work(), answer)
                answer.flush()
                os._exit(0)
            finally:
                os._exit(1)

    def is_at_work(self) -> bool:
        self._wait(os.WNOHANG)
        return self._status is None

    def has_succeeded(self) -> bool:
        self._wait(0)
        return self._status == 0

    def end(self) -> None:
        if self.is_at_work():
            os.kill(self._pid, signal.SIGKILL)
            self._wait(0)

    def _wait(self, options: int) -> None:
        if self._status is not None:
            return
        try:
            ended, status = os.waitpid(self._pid, options)
        except ChildProcessError:  # whoever started us ignores SIGCHLD
            ended, status = self._pid, 1
        if ended:
            self._status = status


class _Cores:
    def __init__(self) -> None:
        self.is_helper = False
        self.helpers: list[_Helper] = []

    def spare(self) -> int:
        if self.is_helper:
            return 0
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores - 1, _MOST_HELPERS) - sum(helper.is_at_work() for helper in self.helpers)


_cores = _Cores()


def is_helper() -> bool:
    return _cores.is_helper


def has_a_spare_core() -> bool:
    return _cores.spare() > 0


@contextlib.contextmanager
def beside(repo: Repo, work: Callable[[], Result], is_long: bool = True) -> Iterator[Callable[[], Result]]:
    """Start `work` in a helper. Gives a function that waits for its result. It must show no progress."""
    with contextlib.ExitStack() as closing:
        helper = None
        if is_long and has_a_spare_core():
            with contextlib.suppress(OSError):  # no more processes or files to be had
                answer = closing.enter_context(tempfile.TemporaryFile())
                helper = _Helper(repo, work, answer)
                _cores.helpers.append(helper)
                closing.callback(_cores.helpers.remove, helper)
                closing.callback(helper.end)

        def result() -> Result:
            if not (helper and helper.has_succeeded()):
                return work()
            answer.seek(0)
            found: Result = pickle.load(answer)
            return found

        yield result


def shared_out(
    repo: Repo,
    work: Callable[[Item], Result],
    items: Sequence[Item],
    worth_a_helper: int,
    progress: Callable[[int], None] = lambda done: None,
) -> list[Result]:
    """The result of `work` for each item. There is a process for every `worth_a_helper` items."""
    results: list[Result] = []
    # A core may come free at any time.
    for item in items:
        if len(items) - len(results) >= 2 * worth_a_helper and has_a_spare_core():
            break
        progress(len(results))
        results.append(work(item))
    else:
        return results
    done, rest = len(results), items[len(results) :]
    helpers = min(len(rest) // worth_a_helper - 1, _cores.spare())
    found = _in_turns(repo, work, rest, helpers, lambda more: progress(done + more))
    for index, item in enumerate(rest):
        results.append(found[index] if index in found else work(item))
    return results


def _in_turns(
    repo: Repo,
    work: Callable[[Item], Result],
    items: Sequence[Item],
    helpers: int,
    progress: Callable[[int], None],
) -> dict[int, Result]:
    """All take slice numbers from one pipe until it is empty, so that none idles early."""
    slices, leader = min(len(items), _SLICES), os.getpid()
    tickets, filling = os.pipe()
    os.write(filling, bytes(range(slices)))
    os.close(filling)

    def take_turns() -> dict[int, Result]:
        done = {}
        # A helper ends when its leader has been killed.
        while leader in (os.getpid(), os.getppid()) and (ticket := os.read(tickets, 1)):
            if os.getpid() == leader:
                progress(ticket[0] * len(items) // slices)
            for index in range(ticket[0], len(items), slices):
                done[index] = work(items[index])
        return done

    with contextlib.ExitStack() as closing:
        closing.callback(os.close, tickets)
        others = [closing.enter_context(beside(repo, take_turns)) for _ in range(helpers)]
        results = take_turns()
        for other in others:
            results |= other()
    return results
