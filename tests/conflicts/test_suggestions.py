import pytest

from stack.compare.occurrences import occurrences
from stack.conflicts.memory import Memory
from tests.support.conflicts import Clash, edited


def suggested(clash, memory=None):
    return [
        (edit.by, edit.resolution.decode())
        for edit in clash.offers(memory).suggestions[clash.conflicts[0].path, 0]
    ]


@pytest.mark.parametrize(
    ("base", "upstream", "fork", "expected"),
    [
        ("a\nb\n", "A\nb\n", "a\nB\n", [("adjacent", "A\nB\n")]),
        ("f(1, 2)\n", "f(3, 2)\n", "f(1, 4)\n", [("tokens", "f(3, 4)\n")]),
        ("a\n", "a\nfix\n", "a\nfix\nmore\n", [("superset", "fix\nmore\n")]),
        ("f(1)\n", "f(2)\n", "f(3)\n", []),
        ("a\n", "a\nb\n", "a\nc\n", [("adjacent", "b\nc\n")]),
    ],
)
def test_risky_merges_are_offered_and_not_applied(story, base, upstream, fork, expected):
    assert suggested(Clash(story.repo, base, upstream, fork)) == expected


def test_an_answer_that_fails_the_gate_is_not_offered(story):
    base = "gone = 0\n\n\nx = 0\n"
    clash = Clash(story.repo, base, "\n\nx = 0\nup = 1\n", base + "ours = gone\n")
    assert suggested(clash) == []
    assert [(edit.by, why) for edit, why in clash.offers().refused["a.py", 0]] == [
        ("additions", '"gone" is not defined')
    ]


def test_the_same_hunk_in_another_file_is_offered_from_memory(story):
    memory = Memory(story.repo)
    Clash(story.repo, "1\n", "2\n", "3\n").resolve("4\n", memory)
    other = Clash(story.repo, {"a.py": "", "b": "1\n"}, {"b": "2\n"}, {"b": "3\n"}, memory)
    assert suggested(other, memory) == [("memory", "4\n")]


def test_a_search_counts_a_name_inside_a_longer_one(story):
    story.git("config", "grep.lineNumber", "true")
    files = {"a b.py": "conf().port, conf, config\n", "c.txt": "conf\n"}
    tree = edited(story.repo, story.repo.empty_tree, files)
    found = occurrences(story.repo, tree, [b"conf", b"conf().port"], suffixes=[".py"])
    assert found == {b"conf": {"a b.py": 2}, b"conf().port": {"a b.py": 1}}
