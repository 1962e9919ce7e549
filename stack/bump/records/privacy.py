"""A run's record travels with `publish`, so commands, their output and secrets stay out of it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair, Step
from stack.checks.commands import public_message, public_names, without_output
from stack.checks.findings import CheckResult
from stack.conflicts.records import Conflict
from stack.files import replace_file
from stack.git.repo import Repo
from stack.masking import masked
from stack.rules import Rule
from stack.storage.documents import decode, encode

# Where older records quote the command of a rule for paths.
_QUOTED_COMMAND = re.compile(r', and then ran: .*|\A".*"(?=, which regenerates )', re.DOTALL)


def shareable(run: Run) -> Run:
    names = public_names(run.checks)
    return replace(
        run,
        picks=tuple(_shareable_pick(pick, names) for pick in run.picks),
        left_out=tuple(_shareable_pick(pick, names) for pick in run.left_out),
        checks=without_output(run.checks),
        note=run.note and masked(run.note),
    )


def _shareable_pick(pick: Step, names: Mapping[str, str]) -> Step:
    pick = pick.with_texts(masked).with_conflicts(map(_shareable_conflict, pick.conflicts))
    return pick.with_repairs(_shareable_mend(mend, names) for mend in pick.mends)


def _shareable_conflict(conflict: Conflict) -> Conflict:
    if not conflict.evidence:
        return conflict
    return replace(conflict, evidence=masked(_QUOTED_COMMAND.sub("", conflict.evidence)))


def _shareable_mend(mend: MadeRepair, names: Mapping[str, str]) -> MadeRepair:
    if mend.rule is Rule.COMMAND:
        name = masked(names.get(mend.symbol, mend.symbol))
        broken = public_message(name, mend.path) if mend.symbol in names else f"{name} fails"
        mend = replace(mend, symbol=name, broken=broken)
    return replace(mend, how=masked(mend.how))


def keep_output(repo: Repo, checks: CheckResult) -> None:
    """Store in this clone what the record leaves out."""
    public = without_output(checks)
    if public != checks:
        path = _output_path(repo, public)
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, encode(checks))


def with_output(repo: Repo, run: Run) -> Run:
    """With the commands and their output, if they ran in this clone."""
    if not run.checks.commands:
        return run
    path = _output_path(repo, run.checks)
    if not path.is_file():
        return run
    return replace(run, checks=decode(path.read_bytes(), CheckResult, str(path), "remove that file"))


def _output_path(repo: Repo, public: CheckResult) -> Path:
    return repo.state_dir / "output" / f"{hashlib.sha256(encode(public)).hexdigest()[:16]}.json"
