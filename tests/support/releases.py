"""Asking the release gate, and changing a branch behind its back."""

import re

from tests.support.story import write_files


def objections(story):
    """The gate's reasons, once status, report, tag and promote are seen to agree on them."""
    status = story.run("status", "--json").json
    assert status["objections"] == story.run("report", "--json").json["objections"]
    reasons, ready = [each["reason"] for each in status["objections"]], status["ready"]
    assert (
        ready
        == (not reasons)
        == bool(re.search("is ready|is untested|passes the gate", story.run("status").out))
    )
    assert ready == ("passes the release gate" in story.run("report").out)
    story.run("tag", code=int(not ready))
    if reasons != ["unchecked"]:
        story.run("promote", "--dry-run", code=int(not ready))
    return reasons


def amend(story, branch, files):
    story.git("checkout", "-q", branch)
    write_files(story.path, files)
    story.git("add", "-A")
    story.git("commit", "-q", "--amend", "--no-edit")
    story.git("checkout", "-q", "main")
