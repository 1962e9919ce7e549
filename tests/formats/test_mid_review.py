"""A candidate that the first released build left half reviewed is finished by today's.

In v1/mid-review/, fork-v2 has two likely resolutions: that of `sizes` is accepted, and that of `port` waits.
A repair that follows a rename is folded into `ours`.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.bumps import resolve, stop, subjects

SAMPLE = Path(__file__).with_name("v1") / "mid-review"


@pytest.fixture
def sample(story):
    story.git("fast-import", "--quiet", stdin=(SAMPLE / "repository.fi").read_bytes())
    story.git("reset", "-q", "--hard", "main")
    shutil.copy(SAMPLE / "stack.yaml", story.manifest)
    return story


def states(story):
    return {
        decision["pick"]: decision["state"]
        for decision in story.run("review", "--all", "--json").json["decisions"]
    }


def test_it_is_reviewed_released_and_rolled_back(sample):
    old, manifest, tip = sample.oid("fork"), sample.manifest.read_text(), sample.oid("fork-v2")
    assert states(sample) == {"port": "pending", "sizes": "accepted", "ours": "sure"}
    assert "nobody has accepted, in port" in sample.run("promote", code=1).err

    sample.run("review", "port", "--accept")
    sample.run("promote")
    assert sample.oid("fork") == tip
    assert subjects(sample, "v2..fork") == ["Port", "Sizes", "Ours"]

    sample.run("rollback", "fork-v1-final")
    assert (sample.oid("fork"), sample.manifest.read_text()) == (old, manifest)


def test_a_rejection_keeps_the_acceptance_and_the_repair(sample):
    resolve(sample, stop(sample, "review", "port", "--reject"), {"server.cfg": "host = b\nport = 3\n"})

    assert states(sample) == {"port": "accepted", "sizes": "accepted", "ours": "sure"}
    sample.run("promote")
    assert "lib.twice(3)" in sample.show("fork", "app/ours.py")


def test_its_log_is_undone_step_by_step(sample):
    assert sample.run("undo", "--json").json["undone"] == "accept sizes"
    assert states(sample)["sizes"] == "pending"
