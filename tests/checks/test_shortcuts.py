"""The quick ways of reading give what the plain ways give."""

import ast
import random
import re

import pytest

from stack.checks.python.texts import Batch, Spool
from stack.languages.python.source import Python
from stack.languages.python.words import eager_imports
from stack.storage.cache import Cache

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


def test_searches_find_whole_words_before_and_after_the_index_is_made(story):
    repo, chance = story.repo, random.Random(1)

    def phrase(length):
        return "".join(chance.choices(["a", "ab", "_", "é", "1", ".", " ", '"', "("], k=length)).encode()

    blobs = {repo.write("blob", text): text for text in (phrase(length) for length in range(0, 90, 3))}
    with Cache(repo) as cache:
        spool = Spool()
        spool.add([b"ab a, of another batch"])
        batch = Batch(repo, cache, spool, list(blobs))
        assert [batch.read(position) for position in range(len(blobs))] == list(blobs.values())
        for needle in (phrase(chance.randint(1, 4)) for _ in range(600)):
            before, after = (re.match(r"\w", needle.decode()[end]) for end in (0, -1))
            pattern = r"(?<!\w)" * bool(before) + re.escape(needle.decode()) + r"(?!\w)" * bool(after)
            expected = [oid for oid, text in blobs.items() if re.search(pattern, text.decode())]
            assert batch.holders(needle, only_first=False) == expected
            assert batch.holders(needle, only_first=True) == expected[:1]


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
