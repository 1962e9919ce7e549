"""A small bump whose patches and upstream change a test chooses."""

from tests.support.forks import fork


def start(story, patches, upstream, base=None):
    """Production is `fork` on v1, with one commit for each (subject, files) pair. v2 is the next release."""
    story.release("v1", base or {"limits.cfg": "timeout = 1\n"})
    fork(story, "fork", "v1", *patches)
    story.upstream("Raise the limits (#900)", upstream, tag="v2")
    story.init("v1..fork")
