"""Reading JUnit XML, one test at a time, so that a large file needs little memory."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from stack.errors import BadInput
from stack.masking import masked
from stack.testing.records import VARIANT, Failure, Kind

MAX_BYTES = 200_000_000
MESSAGE_LENGTH = 600
_NAMES_A_COMMIT = re.compile(r"commit|sha\b|sha1|revision", re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")


@dataclass
class Results:
    passed: set[str] = field(default_factory=set)
    failures: dict[str, Failure] = field(default_factory=dict)
    seen: Counter[str] = field(default_factory=Counter)
    commits: set[str] = field(default_factory=set)  # those that the files' properties name

    def add_failure(self, failure: Failure) -> None:
        self.failures.setdefault(failure.id, failure)


def read_junit(paths: Iterable[Path], files: Container[str], results: Results) -> None:
    """`files` are those of the commit, by which a Python test gets the id that pytest gives it."""
    for path in paths:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{path.name} is larger than {MAX_BYTES // 1_000_000} MB",
                "have the runner leave out the output of tests that pass, or write several files",
            )
        try:
            _read_file(path, files, results)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            hint = "if the run was cut short, run it again"
            raise BadInput(f"{path.name} is not JUnit XML: {error}", hint) from None


def _read_file(path: Path, files: Container[str], results: Results) -> None:
    parents: list[ElementTree.Element] = []
    with path.open("rb") as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                if not parents and element.tag not in ("testsuites", "testsuite"):
                    raise ValueError(f"it begins with <{element.tag}>")
                parents.append(element)
                continue
            parents.pop()
            if element.tag == "property":
                value = element.get("value", "").lower()
                if _NAMES_A_COMMIT.search(element.get("name", "")) and _COMMIT.fullmatch(value):
                    results.commits.add(value)
            elif element.tag == "testcase":
                _read_case(element, parents[-1].get("name", ""), files, results)
                parents[-1].remove(element)
            elif element.tag in ("error", "failure") and parents[-1].tag == "testsuite":
                suite = parents[-1].get("name", path.name)
                results.add_failure(Failure(suite, "file", _message(element)))
            elif element.tag in ("system-out", "system-err"):
                element.clear()


def _read_case(case: ElementTree.Element, suite: str, files: Container[str], results: Results) -> None:
    name, path = _identified(case, suite, files)
    results.seen[name] += 1
    if results.seen[name] > 1:
        name += f"{VARIANT}{results.seen[name]}"
    problems = [child for child in case if child.tag in ("failure", "error")]
    if problems:
        kind: Kind = "file" if name == path else "test"
        results.add_failure(Failure(name, kind, _message(problems[0]), path))
    elif case.get("status") in ("fail", "failed"):
        results.add_failure(Failure(name, "test", "it failed", path))
    elif case.find("skipped") is None and case.get("status") not in ("notrun", "disabled", "skipped"):
        results.passed.add(name)


def _identified(case: ElementTree.Element, suite: str, files: Container[str]) -> tuple[str, str]:
    """The test's id, and its file where that is known."""
    name, group = case.get("name", ""), case.get("classname", suite)
    # For a file that it could not collect, pytest gives the module as the name.
    parts, last = (group.split("."), [name]) if group else (name.split("."), [])
    for size in range(len(parts), 0, -1):
        path = "/".join(parts[:size]) + ".py"
        if path in files:
            return "::".join([path, *parts[size:], *last]), path
    path = next((path for path in (case.get("file", ""), group) if path in files), "")
    return f"{group}::{name}" if group else name, path


def _message(problem: ElementTree.Element) -> str:
    said = dict.fromkeys(text.strip() for text in (problem.get("message", ""), problem.text or ""))
    return masked("\n".join(filter(None, said))[: 10 * MESSAGE_LENGTH])[:MESSAGE_LENGTH] or "it failed"
