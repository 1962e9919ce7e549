"""What every command returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from stack.report.screen import Drawn


@dataclass(frozen=True)
class Result:
    view: Iterable[Drawn]  # for people; a generator does its work only if it is drawn
    document: Mapping[str, Any]  # for --json
    exit_code: int = 0
    is_paged: bool = False  # on a terminal that it does not fit
