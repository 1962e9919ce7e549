"""What the sections of a description are written from."""

from dataclasses import dataclass

from stack.bump.summary import Summary
from stack.report.links import Links


@dataclass(frozen=True)
class Facts(Summary):
    links: Links  # for what the fork's people wrote
    upstream: Links
