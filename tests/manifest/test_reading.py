from pathlib import Path

import pytest

from stack.errors import BadInput
from stack.manifest.read import parse_manifest

CLEAN = """\
version: 1
branch: fork
base: {ref: v1, commit: "abcdef01"}
patches:
  - {id: lora, commit: "aaaa1111"}
  - {id: lora-fix, commit: "bbbb2222", fold: lora}
"""


def read(text):
    return parse_manifest(text if isinstance(text, bytes) else text.encode(), Path("stack.yaml")).stack


@pytest.mark.parametrize("typed", ["0123456", "12e4567", "0b10101", "1234567"])
def test_a_commit_that_looks_like_a_number_is_the_text_typed(typed):
    assert read(CLEAN.replace('"aaaa1111"', typed)).patches[0].commit == typed


def test_a_ref_and_an_id_that_look_like_other_things_are_the_text_typed():
    stack = read(CLEAN.replace("ref: v1", "ref: 1.10").replace("id: lora-fix", "id: no"))
    assert (stack.base.ref, stack.patches[1].id) == ("1.10", "no")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("aaaa", "AAAA").encode(),
        CLEAN.replace('"', "'").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        b"---\n" + CLEAN.rstrip().encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message", "hint"),
    [
        ("branch: fork", "branch: fork\nbranch: x", 'stack.yaml:3: duplicate key "branch"', "keep one"),
        ("id: lora-fix", "id: lora", 'stack.yaml:6: duplicate id "lora"', "rename"),
        ("patches:", "pacthes:", 'stack.yaml:4: unknown key "pacthes"', '"patches"'),
        ("fold: lora", "flod: lora", 'stack.yaml:6: unknown key "flod"', '"fold"'),
        ("  - {id: lora,", "\t- {id: lora,", "stack.yaml:5: a tab", "spaces"),
        ("fold: lora", "fold: lroa", 'stack.yaml:6: patch "lora-fix" folds into "lroa"', '"lora"'),
        ('1111"}', '1111", fold: lora-fix}', "lora -> lora-fix -> lora", "remove one"),
        ('1111"}', '1111", drop: why}', 'folds into "lora", which is dropped', "drop"),
        ('"aaaa1111"', "main", 'stack.yaml:5: "main" is not a commit id', "hexadecimal"),
        ("fold: lora}", "drop: fixed in #123}", "stack.yaml:6: not valid YAML", "quotes"),
        ("version: 1", "version: 2\nnew_key: x", "format version 2", "upgrade"),
        ("branch: fork", "branch: a b", "stack.yaml:2: branch", "letters"),
        ("branch: fork", "branch: fork\nnames: {candidate: '{nmae}-{base}'}", "{nmae}", "{name}"),
        ("branch: fork\n", "", 'lacks the key "branch"', "add"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_a_way_out(old, new, message, hint):
    with pytest.raises(BadInput) as caught:
        read(CLEAN.replace(old, new))
    assert message in caught.value.message
    assert hint in caught.value.hint


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# " + "x" * 1_000_000, "larger than"),
        ("a: " + "[" * 100_000, "levels deep"),
        (ALIAS_BOMB, "aliases are expanded"),
        ("", "is empty"),
        (b"branch: caf\xe9", "not UTF-8"),
        ("branch: \x01", "not valid YAML"),
    ],
    ids=["size", "nesting", "aliases", "empty", "latin-1", "control"],
)
def test_what_cannot_be_a_manifest_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        read(text)
