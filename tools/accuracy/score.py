"""What one section measured, and the stored run that it is compared with."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

_STORED = Path(__file__).parent / "stored"


@dataclass
class Score:
    """It is committed, so it holds ids, paths, names and labels, and none of a project's text."""

    figures: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # each finding, resolution or fate

    def record(self, subject: str, outcome: str) -> None:
        """A subject that comes again is numbered."""
        key, number = subject, 1
        while key in self.details:
            number += 1
            key = f"{subject} #{number}"
        self.details[key] = outcome


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


def progress(step: str) -> None:
    print(f"  ... {step}", file=sys.stderr, flush=True)


def load(section: str) -> Score:
    path = _STORED / f"{section}.json"
    return Score(**json.loads(path.read_bytes())) if path.exists() else Score()


def store(section: str, score: Score) -> None:
    (_STORED / f"{section}.json").write_text(json.dumps(asdict(score), indent=1) + "\n")


def differences(stored: Score, now: Score) -> list[str]:
    lines = []
    for before, after in ((stored.figures, now.figures), (stored.details, now.details)):
        for key in before | after:
            if before.get(key) != after.get(key):
                lines.append(f"{key}: {before.get(key, '(absent)')} -> {after.get(key, '(absent)')}")
    return lines
