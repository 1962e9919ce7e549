"""The quick ways of reading give what the plain ways give."""

import ast
import random

import pytest

from stack.compare.occurrences import occurrences
from stack.git.repo import Repo
from stack.languages.python.source import Python
from stack.languages.python.words import eager_imports
from stack.languages.source import word
from stack.storage.cache import cache_of
from tests.support.checking import commit_files

CODE = b'''\
import os

class Pool:
    @retry(1)
    @timed
    def grow(
        self,
    ):
        text = """
def fake(): pass
"""
# at the margin
        return text

    async def shrink(self):
        def inner():
            return 1
        return inner
    size = 2

def last(): return 3
'''


def test_searches_find_whole_words_through_a_new_index_and_a_stored_one(story):
    repo, chance = story.repo, random.Random(1)

    def phrase(length):
        return "".join(chance.choices(["a", "ab", "_", "é", "1", ".", " ", '"', "("], k=length)).encode()

    blobs = {repo.write("blob", text): text for text in (phrase(length) for length in range(0, 150, 3))}
    files = {f"{number}.txt": text for number, text in enumerate(blobs.values())}
    files["enough to be stored.txt"] = b"#\n" * 200_000
    tree = commit_files(repo, None, files)
    needles = {phrase(chance.randint(1, 4)) for _ in range(600)}
    for _ in ("built", "stored"):
        with Repo(story.path) as opened:
            found = occurrences(opened, tree, needles)
            assert cache_of(opened).recall("segments", list[list[str]])
        for needle in needles:
            expected = {path for path, text in files.items() if word(needle).search(text)}
            assert found[needle].keys() == expected, needle


def functions_at(module, line):
    return [
        ast.dump(node, include_attributes=True)
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and min(each.lineno for each in (node, *node.decorator_list)) <= line + 1 <= node.end_lineno
    ]


def test_parsing_near_a_line_keeps_the_functions_around_it_and_empties_others():
    for line in range(CODE.count(b"\n")):
        near = Python(CODE).module_near([range(line, line + 1)])
        assert functions_at(near, line) == functions_at(ast.parse(CODE), line)
    rest = ast.unparse(Python(CODE).module_near([]))
    assert "size = 2" in rest
    assert "return" not in rest


@pytest.mark.parametrize("quotes", ['"""', "'''"])
def test_an_import_in_a_long_string_is_not_eager_and_one_below_a_function_is(quotes):
    source = f"import a\ndef f(): pass\nimport b\ntext = {quotes}\nimport c\ndef g(): pass\n{quotes}\n"
    assert [(each.chain, each.line) for each in eager_imports(source.encode())] == [
        (("@a",), 1),
        (("@b",), 3),
    ]
