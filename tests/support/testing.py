"""A small shop with tests, whose fork adds a tax."""

import json
import sys

from tests.support.bumps import append_to_manifest
from tests.support.forks import fork

# It is started hundreds of times, and has no use for the plugins of our own tests.
PYTEST = f"{sys.executable} -m pytest -q -p no:hypothesispytest -p no:syrupy -p no:cacheprovider"


def rate(value):
    return {"shop.py": f"def rate():\n    return {value}\n"}


def one_test(name, body, imports=""):
    return {f"tests/test_{name}.py": f"{imports}\n\ndef test_{name}():\n    {body}\n"}


BASE = rate(10) | one_test("rate", "assert rate()", "from shop import rate")
TAX = {"tax.py": "from shop import rate\n\n\ndef tax(net):\n    return net * rate() / 100\n"}
TAX |= one_test("tax", "assert tax(50) == 5", "from tax import tax")
PATCHES = [("Owners", {"OWNERS": "us\n"}), ("Tax", TAX), ("Banner", {"BANNER": "ours\n"})]


def shop(story, *upstream, base=None, patches=PATCHES, run=PYTEST, **settings):
    """Each of `upstream` is the files of one commit between v1 and v2. Gives those commits."""
    story.release("v1", BASE | (base or {}))
    fork(story, "fork", "v1", *patches)
    commits = [story.upstream(f"Change {number}", files) for number, files in enumerate(upstream)]
    story.release("v2", {"NEWS": "v2\n"})
    story.init("v1..fork")
    if run:
        set_commands(story, {"name": "unit", "run": run, **settings})
    return commits


def set_commands(story, *commands):
    append_to_manifest(story, f"checks:\n  commands: {json.dumps(commands)}\n")


def verdicts(document):
    return {test["id"].rpartition("::")[2]: test["verdict"] for test in document["tests"]}
