"""A stack whose patches share one file, and git's own word on who owns a line."""

import re

from tests.support.forks import fork, settings
from tests.support.story import write_files

ALPHA = {"s3": "alpha_first", "s10": "alpha_second", "s12": "alpha_third"}
BETA = {"s4": "beta_first", "s20": "beta_second", "s22": "beta_third"}
MENDED = {"s3": "alpha_mended", "s20": "beta_mended"}


def conf(**changed):
    """The file with both patches."""
    return {"conf.cfg": settings(**(ALPHA | BETA | changed))}


def two_owners(story, *later):
    """Alpha and beta change lines next to each other. v2 and v3 leave their file alone."""
    story.release("v1", {"conf.cfg": settings(), "limit.txt": "limit = 1\n"})
    fork(story, "fork", "v1", ("Alpha", {"conf.cfg": settings(**ALPHA)}), ("Beta", conf()), *later)
    story.release("v2", {"limit.txt": "limit = 2\n"})
    story.release("v3", {"other.txt": "other\n"})
    story.init("v1..fork")


def edit_on(story, branch, files):
    story.git("checkout", "-q", branch)
    write_files(story.path, files)


def blamed(story, branch, text, path="conf.cfg"):
    """The subject of the commit that wrote the line with this text."""
    rows = story.git("blame", "-s", branch, "--", path).splitlines()
    (row,) = (row for row in rows if text in row)
    return story.git("log", "-1", "--format=%s", row.split()[0].lstrip("^"))


def fates(story):
    return {row["id"]: row["fate"] for row in story.run("verify", "--json", code=None).json["patches"]}


def objections(story):
    return [each["reason"] for each in story.run("status", "--json").json["objections"]]


def state(story):
    """All but the log, and what is kept."""
    rows = story.git("for-each-ref", "--format=%(refname) %(objectname) %(tree)").splitlines()
    # A record that is put back is a new commit with the old content.
    found = [row.split()[:: 2 if "/runs/" in row else 1] for row in rows if not re.search("/kept/|/log", row)]
    return found, story.git("status", "--porcelain"), story.git("diff", "HEAD"), story.manifest.read_bytes()
