"""Spreading work on a repository over the machine's cores."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from stack.git.objects import Oid
from stack.git.repo import Repo

Result = TypeVar("Result")

_MOST_WORKERS = 4  # each holds a parse tree, and more gain little
_BLOBS_PER_WORKER = 4
_SLICES = 200


def map_blobs(
    repo: Repo, work: Callable[[bytes], Result], oids: Sequence[Oid], may_fork: bool = True
) -> Iterator[tuple[Oid, Result]]:
    """Run `work` on each blob's content, in any order."""
    left = dict.fromkeys(oids)
    workers = min(_cores(), _MOST_WORKERS, len(oids) // _BLOBS_PER_WORKER)
    if may_fork and workers > 1:
        for oid, result in _in_workers(repo, work, oids, workers):
            del left[oid]
            yield oid, result
    # What a worker failed at is done here, where an error can be reported.
    for oid in left:
        yield oid, work(repo.read(oid))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_workers(
    repo: Repo, work: Callable[[bytes], Result], oids: Sequence[Oid], workers: int
) -> Iterator[tuple[Oid, Result]]:
    # Forked, because a new interpreter would import from the current folder, which may be the fork's.
    context = multiprocessing.get_context("fork")
    # Workers take slice numbers from one pipe until it is empty, so none outlives the work or idles early.
    tickets, filling = os.pipe()
    os.write(filling, bytes(range(min(len(oids), _SLICES))))
    os.close(filling)
    processes, readers = [], []
    try:
        with contextlib.suppress(OSError):  # no more processes or pipes to be had
            for _ in range(workers):
                reader, writer = context.Pipe(duplex=False)
                readers.append(reader)
                with writer:
                    process = context.Process(
                        target=_serve, args=(repo, work, oids, tickets, readers, writer)
                    )
                    process.start()
                processes.append(process)
        while readers:
            ready = wait(readers)
            for reader in [reader for reader in readers if reader in ready]:
                try:
                    yield from reader.recv()
                except (EOFError, OSError):
                    readers.remove(reader)
                    reader.close()
    finally:
        os.close(tickets)
        for process in processes:
            if readers:
                process.kill()
            process.join()


def _serve(
    repo: Repo,
    work: Callable[[bytes], Result],
    oids: Sequence[Oid],
    tickets: int,
    readers: Sequence[Connection],
    writer: Connection,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for reader in readers:
        reader.close()  # so that sending fails once the parent is gone
    with contextlib.suppress(Exception), Repo(repo.path) as own:
        while ticket := os.read(tickets, 1):
            writer.send([(oid, work(own.read(oid))) for oid in oids[ticket[0] :: _SLICES]])


@contextlib.contextmanager
def beside(repo: Repo, work: Callable[[Repo], Result]) -> Iterator[Callable[[], Result]]:
    """Start `work` in another process. Gives a function that waits for its result."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_work_apart, args=(repo, work, reader, writer))
    with writer, contextlib.suppress(OSError):
        process.start()

    def result() -> Result:
        try:
            found: Result = reader.recv()
        except (EOFError, OSError):
            return work(repo)  # here, where an error can be reported
        return found

    try:
        yield result
    finally:
        reader.close()
        if process.pid:
            process.kill()
            process.join()


def _work_apart(repo: Repo, work: Callable[[Repo], Result], reader: Connection, writer: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reader.close()
    with contextlib.suppress(Exception):
        with Repo(repo.path) as own:
            result = work(own)
        writer.send(result)
