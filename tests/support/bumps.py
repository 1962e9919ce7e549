"""A small bump that a test takes as far as it needs."""

from pathlib import Path

from tests.support.story import git, write_files


def start(story, patches, upstream, base=None):
    """Production is `fork` on v1, with one commit for each (subject, files) pair. v2 is the next release."""
    story.release("v1", base or {"limits.cfg": "timeout = 1\n"})
    story.branch("fork", "v1")
    for subject, files in patches:
        story.commit(subject, files)
    story.upstream("Raise the limits (#900)", upstream, tag="v2")
    story.init("v1..fork")


def resolve(story, files, *options, code=0):
    """Write the files in the work tree of the stop, and continue."""
    worktree = Path(story.run("report", "--json").json["worktree"])
    write_files(worktree, files)
    git(worktree, "add", "-A")
    return story.run("continue", *options, code=code)


def intend(story, patch_id, intent):
    """Edit the manifest by hand, as in `intend(story, "fix", "fold: feature")`."""
    story.manifest.write_text(
        story.manifest.read_text().replace(f"id: {patch_id},", f"id: {patch_id}, {intent},")
    )
