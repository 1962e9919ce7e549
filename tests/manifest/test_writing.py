from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies
from ruamel.yaml import YAML

from stack.errors import BadInput
from stack.manifest.model import Base, Patch
from stack.manifest.read import parse_manifest
from stack.manifest.write import with_stack

TYPED = """\
# Our fork.
branch: fork   # production
base:
  ref: 1.10  # the release
  commit: 0123456
patches:  # in order
  # Features
  - {id: one, commit: 12e4567}  # the first
  - id: no
    commit: "bbbb"
    drop: fixed in #123

  # Fixes
  - {fold: one, id: three, commit: cccc}
# The end.
renumber: yes
"""


def manifest_of(text):
    return parse_manifest(text if isinstance(text, bytes) else text.encode(), Path("stack.yaml"))


def rewritten(text, edit, base=None):
    manifest = manifest_of(text)
    return with_stack(manifest, base or manifest.stack.base, edit(*manifest.stack.patches))


def test_an_edit_keeps_comments_and_layout_and_quotes_what_could_be_misread():
    written = rewritten(TYPED, lambda one, no, three: [one, replace(three, fold=None, drop="see #7"), no])
    assert written.decode() == (
        '# Our fork.\nbranch: fork   # production\nbase:\n  ref: "1.10"  # the release\n  commit: "0123456"\n'
        'patches:  # in order\n  # Features\n  - {id: one, commit: "12e4567"}  # the first\n'
        '\n  # Fixes\n  - {id: three, commit: cccc, drop: "see #7"}\n'
        '  - id: "no"\n    commit: "bbbb"\n    drop: fixed in #123\n# The end.\nrenumber: yes\n'
    )


def test_the_comments_of_a_patch_that_leaves_stay():
    written = rewritten(
        TYPED, lambda one, no, three: [replace(three, fold=None)], Base("v2", "dddd")
    ).decode()
    for comment in ("# the release", "# Features", "one (removed): # the first", "#123", "# The end."):
        assert comment in written


def test_line_ends_and_the_byte_order_mark_stay():
    written = rewritten(TYPED.replace("\n", "\r\n").encode("utf-8-sig"), lambda *patches: patches[:2])
    assert written.startswith(b"\xef\xbb\xbf# Our fork.\r\n")
    assert written.count(b"\n") == written.count(b"\r\n")


@pytest.mark.parametrize(
    "patches",
    [
        "",
        "patches:\n",
        "patches: []  # none yet\n",
        "patches: [{id: a, commit: aaaa}]\n",
        "patches:\n- {id: a, commit: aaaa}",
    ],
)
@pytest.mark.parametrize("wanted", [[], [Patch("b", "bbbb"), Patch("a", "1234")]])
def test_any_way_of_writing_the_list_can_be_edited(patches, wanted):
    written = rewritten("branch: fork\nbase: {ref: v1}\n" + patches, lambda *_: wanted, Base("v2", "dddd"))
    assert list(manifest_of(written).stack.patches) == wanted
    assert ("# none yet" in patches) == (b"# none yet" in written)


def test_a_layout_that_cannot_be_edited_is_refused_not_damaged():
    text = "branch: fork\nbase: {ref: v1, commit: &c aaaa}\npatches:\n  - {id: a, commit: *c}\n"
    with pytest.raises(BadInput, match="without damaging"):
        rewritten(text, lambda patch: [replace(patch, commit="bbbb")])


@settings(max_examples=60)
@given(strategies.text(min_size=1).filter(lambda text: text.strip() and "\0" not in text))
def test_any_reason_is_read_back_by_another_yaml_reader(reason):
    written = rewritten(TYPED, lambda one, no, three: [one, replace(no, drop=reason), three])
    assert YAML(typ="safe", pure=True).load(written)["patches"][1] == {
        "id": "no",
        "commit": "bbbb",
        "drop": reason,
    }
