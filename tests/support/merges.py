"""Merging as a maintainer does."""


def merge(story, into, other, files=None, *options):
    """`files` resolve the conflicts, or are slipped into the merge."""
    story.git("checkout", "-q", into)
    story.git("merge", "-q", "--no-ff", "--no-commit", *options, other, check=False)
    return story.commit(f"Merge {other}", files)


def feature(number):
    text = f"feature_{number}_is_enabled = true\nfeature_{number}_has_a_limit = {number}00\n"
    return f"Add feature {number}", {f"f{number}.conf": text}
