"""The escaping helpers, held against a real Markdown parser."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from stack.report import markdown
from stack.report.links import Links

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOME = Links("https://example.com/up/stream")
PIECES = [
    *"\\`*_[]()<>!|~#+-=&;:.$ @/a1\n",
    "<script>",
    "&amp;",
    "#12",
    "@name",
    "GH-3",
    ":tada:",
    "http://a.b/c_",
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join).filter(str.strip)


def spans(source):
    """What a reader sees of each piece of inline Markdown."""
    return [token.children for token in PARSER.parse(source) if token.type == "inline"]


@given(hostile)
def test_text_stays_text_in_a_paragraph_a_list_and_a_table(plain):
    escaped = markdown.text(plain, HOME)
    for source in (escaped, markdown.bullets([escaped]), markdown.table([escaped], [])):
        (children,) = spans(source)
        assert {child.type for child in children} <= {"text", "code_inline", "link_open", "link_close"}
        assert "".join(child.content for child in children) == " ".join(plain.split())
    assert PARSER.parse(escaped)[0].type == "paragraph_open"


@given(hostile)
def test_nothing_is_left_for_github_to_link_or_notify(plain):
    (children,) = spans(markdown.text(plain.replace("/", "x")))
    bare = [child.content for child in children if child.type == "text"]
    assert not any(re.search(r"(?<![a-z\d])@\w|#\d|\bGH-\d", text) for text in bare)


@given(hostile)
def test_code_cannot_be_broken_out_of(plain):
    line = plain.replace("\n", " ")
    ((span,),) = spans(markdown.code(line))
    assert (span.type, span.content) == ("code_inline", line)


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ("see #12", "see [#12](https://example.com/up/stream/pull/12)"),
        ("see other/repo#12", "see other/repo#12"),
        ("snake_case and me@example.com", "snake_case and me@example.com"),
        ("\x1b[2J", "\\\\x1b\\[2J"),
    ],
)
def test_escaping_keeps_the_source_readable(plain, expected):
    assert markdown.text(plain, HOME) == expected
