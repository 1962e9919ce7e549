"""The demo's history: upstream's tinyserve, the fork tinyserve-rl, and a trainer that uses it."""

from typing import TypeAlias

# A file's whole text, or a passage of it and what takes that passage's place.
Edits: TypeAlias = dict[str, str | tuple[str, str]]

FIRST_RELEASE: Edits = {
    "pyproject.toml": '[project]\nname = "tinyserve"\ndependencies = ["numpy>=1.26"]\n',
    "tinyserve/__init__.py": "",
    "tinyserve/limits.py": "TIMEOUT = 30\n",
    "tinyserve/config.py": """\
from dataclasses import dataclass


@dataclass
class Config:
    port: int = 8000
    batch_size: int = 8
""",
    "tinyserve/utils.py": """\
import os


def tokenize(text):
    return text.split(" ")


def get_rank():
    return int(os.environ.get("RANK", 0))
""",
    "tinyserve/scheduler.py": """\
class Scheduler:
    def __init__(self, config):
        self.config = config
        self.waiting = []

    def submit(self, request):
        self.waiting.append(request)

    def next_batch(self):
        batch = self.waiting[: self.config.batch_size]
        del self.waiting[: len(batch)]
        return batch
""",
    "tinyserve/server.py": """\
import json

from tinyserve.utils import tokenize


def parse(body):
    return tokenize(json.loads(body)["text"])


def reject(reason):
    return {"error": reason}


def reply(tokens):
    return {"tokens": tokens}
""",
}

_SPLIT_ON_ANY_SPACE: Edits = {"tinyserve/utils.py": ('text.split(" ")', "text.split()")}

FORK: list[tuple[str, Edits]] = [
    (
        "Pause the scheduler",
        {
            "tinyserve/scheduler.py": (
                "        self.waiting = []\n",
                "        self.waiting = []\n        self.paused = False\n\n"
                "    def pause(self):\n        self.paused = True\n",
            ),
            "tinyserve/pausing.py": """\
from tinyserve.limits import TIMEOUT


def seconds_to_drain():
    return 2 * TIMEOUT
""",
            "test_pausing.py": """\
import unittest

from tinyserve.pausing import seconds_to_drain


class Pausing(unittest.TestCase):
    def test_a_pause_waits_one_minute(self):
        self.assertEqual(seconds_to_drain(), 60)
""",
        },
    ),
    (
        "Log rejected requests",
        {
            "tinyserve/server.py": (
                "import json\n\nfrom tinyserve.utils import tokenize\n\n\ndef parse(body):\n"
                '    return tokenize(json.loads(body)["text"])\n\n\ndef reject(reason):\n',
                "import json\nimport logging\n\nfrom tinyserve.utils import tokenize\n\n\n"
                "def parse(body):\n"
                '    return tokenize(json.loads(body)["text"])\n\n\ndef reject(reason):\n'
                '    logging.warning("rejected: %s", reason)\n',
            )
        },
    ),
    ("Use larger batches", {"tinyserve/config.py": ("batch_size: int = 8", "batch_size: int = 64")}),
    ("Tokenize any whitespace", _SPLIT_ON_ANY_SPACE),
    (
        "Load weights by rank",
        {
            "tinyserve/weights.py": """\
def shard_path(folder):
    from tinyserve.utils import get_rank

    return f"{folder}/shard-{get_rank()}.bin"
"""
        },
    ),
    (
        "Hold batches while paused",
        {
            "tinyserve/scheduler.py": (
                "    def next_batch(self):\n",
                "    def next_batch(self):\n        if self.paused:\n            return []\n",
            )
        },
    ),
]

SECOND_RELEASE: list[tuple[str, Edits]] = [
    ("Tokenize any whitespace (#41)", _SPLIT_ON_ANY_SPACE),
    (
        "Prepare for timestamps (#42)",
        {"tinyserve/server.py": ("import json\n", "import json\nimport time\n")},
    ),
    (
        "Put the time into each reply (#43)",
        {"tinyserve/server.py": ('{"tokens": tokens}', '{"tokens": tokens, "at": time.time()}')},
    ),
    (
        "Double the default batch (#44)",
        {"tinyserve/config.py": ("batch_size: int = 8", "batch_size: int = 16")},
    ),
    (
        "Move rank helpers to their own module (#45)",
        {
            "tinyserve/utils.py": "def tokenize(text):\n    return text.split()\n",
            "tinyserve/distributed.py": (
                'import os\n\n\ndef get_rank():\n    return int(os.environ.get("RANK", 0))\n'
            ),
        },
    ),
    ("Count the timeout in milliseconds (#46)", {"tinyserve/limits.py": "TIMEOUT = 30_000\n"}),
]

REPAIR: Edits = {"tinyserve/pausing.py": ("2 * TIMEOUT", "2 * TIMEOUT / 1000")}
RESOLVER = "git checkout -q --theirs tinyserve/config.py && echo Training still needs 64"

DOCKERFILE = "ARG TINYSERVE_TAG=v1.0\nFROM tinyserve:${TINYSERVE_TAG}\n"
SETTINGS = """\
renumber: true
resolve: {tries: 1}
downstream:
  root: trainer
  pins:
    - {file: Dockerfile, line: "ARG TINYSERVE_TAG={base}"}
"""
