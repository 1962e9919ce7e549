import json
import textwrap

import pytest

from tests.support.story import write_files


class Bump:
    """Upstream goes from v1.0 to v1.1, and the downstream lies in `app`, beside the fork's clone."""

    def __init__(self, story):
        self.story = story
        self.root = story.folder / "app"
        self.root.mkdir()

    def upstream(self, old=None, new=None, names=("v1.0", "v1.1")):
        self.old, self.new = names
        self.story.release(self.old, old)
        self.story.git("branch", "fork")
        self.story.release(self.new, new)

    def downstream(self, section, files=None, patches=None):
        """`section` starts on line 7 of the manifest."""
        listed = [{"id": name, "commit": commit} for name, commit in (patches or {}).items()]
        self.story.manifest.write_text(
            f"repo: repo\nbranch: fork\nbase: {{ref: {self.old}}}\npatches: {json.dumps(listed)}\n"
            "downstream:\n  root: app\n" + textwrap.indent(textwrap.dedent(section).lstrip("\n"), "  ")
        )
        self.write(files or {})

    def write(self, files):
        write_files(self.root, files)

    def read(self, name):
        return (self.root / name).read_bytes()

    def update(self, *options, code=0):
        return self.story.run("downstream", "update", self.new, *options, code=code)

    def check(self, *options, code=0):
        return self.story.run("downstream", "check", self.new, *options, code=code)


@pytest.fixture
def bump(story):
    return Bump(story)
