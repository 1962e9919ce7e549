"""Proving a stack by running it."""

import time
from collections.abc import Collection, Iterator
from dataclasses import replace

from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.testing.bench import Bench, Job
from stack.testing.blame import Blamer
from stack.testing.imported import judge_imported
from stack.testing.missing import missing_tests
from stack.testing.records import CommandRun, Failure, Judged, Proof
from stack.testing.verdicts import Judgement, judge
from stack.text import short


def prove(bench: Bench, seconds_to_blame: float) -> Proof:
    """Each new failure gets its patch. Upstream's commit is looked for as long as the time lasts."""
    # All run on the candidate first, so that its tree is built once.
    for command in bench.settings.commands:
        bench.run(bench.on_candidate(command))
    judgements = [judge(bench, command) for command in bench.settings.commands]
    found = [_with_patches(bench, judgement) for judgement in judgements]
    missing = []
    for judgement in judgements:
        missing += missing_tests(bench, judgement.command, judgement.outcome)
        if not judgement.proves:
            # The likely cause is the machine, which the user will now mend.
            bench.forget(bench.on_candidate(judgement.command))

    bench.deadline = time.monotonic() + seconds_to_blame
    tests = []
    for judgement, by_key in zip(judgements, found, strict=True):
        tests += _with_causes(bench, judgement, by_key)
    bench.deadline = None

    runs = [_as_recorded(bench, judgement) for judgement in judgements]
    imported = judge_imported(bench.repo, bench.subject)
    return Proof(
        (*runs, *imported.commands), tuple(_on_the_candidate(bench, [*tests, *missing, *imported.tests]))
    )


def _as_recorded(bench: Bench, judgement: Judgement) -> CommandRun:
    run = judgement.outcome.run
    loaded = None if run.loaded is None else tuple(sorted(set(run.loaded).intersection(bench.files)))
    return replace(run, proves=judgement.proves, loaded=loaded)


def _with_patches(bench: Bench, judgement: Judgement) -> dict[str, Judged]:
    blamer, found = Blamer(bench, judgement), {}
    for key, verdict in judgement.verdicts.items():
        patch = blamer.patch_of(key) if verdict == "new" else None
        name = bench.subject.names.get(patch, short(patch)) if patch else None
        found[key] = Judged(judgement.command.name, verdict, judgement.outcome.failures[key], name, patch)
    return found


def _with_causes(bench: Bench, judgement: Judgement, by_key: dict[str, Judged]) -> list[Judged]:
    blamer, tests = Blamer(bench, judgement), []
    for key, test in by_key.items():
        tests.append(replace(test, cause=blamer.cause_of(key, test.commit)) if test.commit else test)
    return tests


def _on_the_candidate(bench: Bench, tests: list[Judged]) -> list[Judged]:
    """Some were traced to a commit of production."""
    subject = bench.subject
    picks = first_parent_commits(bench.repo, subject.base, subject.tip) if tests else []
    commits = {subject.names.get(pick.oid, short(pick.oid)): pick.oid for pick in picks}
    return [replace(test, commit=commits.get(test.pick or "")) for test in tests]


def failures_on_the_way(bench: Bench) -> Iterator[tuple[Judged, Oid]]:
    """Each failure that one pick brings and a later pick ends, with that later pick."""
    subject = bench.subject
    picks = [commit.oid for commit in first_parent_commits(bench.repo, subject.base, subject.tip)]
    for command in bench.settings.commands:
        upstreams = bench.run(Job(command, "release", subject.base, subject.base)).failures
        standing: dict[str, Judged] = {}
        for pick in picks:
            job = (
                bench.on_candidate(command)
                if pick == picks[-1]
                else Job(command, "probe", subject.base, pick)
            )
            failures = bench.run(job).failures
            for key in standing.keys() - failures.keys():
                yield standing.pop(key), pick
            for key in failures.keys() - upstreams.keys() - standing.keys():
                standing[key] = Judged(command.name, "new", failures[key], subject.names.get(pick), pick)


def quick_failures(bench: Bench, before: Oid, paths: Collection[str]) -> Iterator[Judged]:
    """What the quick commands say about these files of an unfinished stack, and did not say before."""
    subject = bench.subject
    for command in bench.settings.commands:
        if not command.quick:
            continue
        failures = bench.run(bench.on_candidate(command)).failures
        found = {key: failure for key, failure in failures.items() if _is_about(failure, paths)}
        baselines = [Job(command, "probe", subject.base, before)]
        if subject.old_base and subject.old_tip:
            baselines.append(Job(command, "production", subject.old_base, subject.old_tip))
        for job in baselines:
            old = bench.run(job).failures if found else {}
            found = {
                key: failure
                for key, failure in found.items()
                if not (key in old and _is_about(old[key], paths))
            }
        yield from (Judged(command.name, "new", failure) for failure in found.values())


def _is_about(failure: Failure, paths: Collection[str]) -> bool:
    return any(path == failure.path or path in failure.message for path in paths)
