import pytest

from tests.support.conflicts import Clash

BODY = "\n\nprint(a, b, c)\n"


@pytest.mark.parametrize(
    ("base", "upstream", "fork", "merged"),
    [
        ("import a\n", "import a\nimport c\n", "import a\nimport b\n", "import a\nimport b\nimport c\n"),
        ("from m import a\n", "from m import a, c\n", "from m import a, b\n", "from m import a, b, c\n"),
        (
            "from m import a, x\n",
            "from m import a, c\n",
            "from m import a, b, x\n",
            "from m import a, b, c\n",
        ),
        (
            "from m import (\n    a,\n)\n",
            "from m import (\n    a,\n    c,  # new\n)\n",
            "from m import (\n    a,\n    y as b,\n)\n",
            "from m import (\n    a,\n    c,  # new\n    y as b,\n)\n",
        ),
        (
            "from m import a  # noqa\n",
            "from m import a, c  # noqa\n",
            "from m import a, b  # noqa\n",
            "from m import a, b, c  # noqa\n",
        ),
        (
            "from old import a\n",
            "from new import a, c\n",
            "from old import a\nfrom ours import b\n",
            "from new import a, c\nfrom ours import b\n",
        ),
        (
            "if 1:\n    from m import a\n",
            "if 1:\n    from m import a, c\n",
            "if 1:\n    from m import a\n    from n import b\n",
            "if 1:\n    from m import a, c\n    from n import b\n",
        ),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_imports_merge_as_sets(story, base, upstream, fork, merged, end):
    *sides, expected = ((text + BODY).replace("\n", end).encode() for text in (base, upstream, fork, merged))
    clash = Clash(story.repo, *sides)
    assert (clash.resolvers, clash.file()) == (["imports"], expected)


def test_a_statement_that_grows_too_long_is_wrapped(story):
    up, ours = "u" * 40, "o" * 40
    body = f"\nprint(a, {up}, {ours})\n"
    clash = Clash(story.repo, *(f"from m import a{more}\n{body}" for more in ("", f", {up}", f", {ours}")))
    assert clash.file().decode() == f"from m import (\n    a,\n    {ours},\n    {up},\n)\n{body}"


def module(imports, first, second):
    functions = f"def one():\n    return {first}\n\n\ndef two():\n    return {second}\n"
    return f"from lib import {imports}\n\n\n{functions}"


def test_a_name_that_one_side_drops_and_the_other_begins_to_use_is_kept_for_review(story):
    sides = module("a", "a", 0), module("b", "b", 0), module("a, c", "a", "a + c")
    assert Clash(story.repo, *sides).resolvers == [None]
    assert Clash(story.repo, *sides, likely=True).file().decode() == module("a, b, c", "b", "a + c")


@pytest.mark.parametrize(
    ("mention", "kept"), [("'a'", True), ("f'it is {a}'", True), ("'a word'  # a", False), ("str.a", False)]
)
def test_annotations_count_as_uses_and_prose_does_not(story, mention, kept):
    clash = Clash(
        story.repo,
        module("a", "a", 0),
        module("b", "b", 0),
        module("a, c", "a", f"c, {mention}"),
        likely=True,
    )
    assert clash.file().startswith(b"from lib import a, b, c\n" if kept else b"from lib import b, c\n")


def test_a_needed_name_that_its_module_no_longer_has_goes_to_a_person(story):
    base = {"a.py": module("a", "a", 0), "lib.py": "a = c = 1\n"}
    upstream = {"a.py": module("b", "b", 0), "lib.py": "b = 2\nc = 1\n"}
    assert Clash(story.repo, base, upstream, module("a, c", "a", "a + c")).resolvers == [None]


def test_a_new_import_from_a_module_that_upstream_removed_goes_to_a_person(story):
    base = {"a.py": "from old import a\n" + BODY, "old.py": "a = b = 1\n"}
    upstream = {"a.py": "from new import a\n" + BODY, "old.py": None, "new.py": "a = b = 1\n"}
    assert Clash(story.repo, base, upstream, "from old import a, b\n" + BODY).resolvers == [None]


def test_names_that_both_sides_add_to_a_module_can_be_imported(story):
    def side(name):
        return {
            "a.py": f"from lib import a{name and ', ' + name}\n" + BODY,
            "lib.py": f"a = 1\n{name and name + ' = 2'}\n",
        }

    assert Clash(story.repo, side(""), side("b"), side("c")).resolvers == ["imports", "additions"]


def test_an_import_that_the_fork_has_made_unused_goes(story):
    def side(imports, call):
        return module(imports, call, call)

    base = {"a.py": side("old", "old(1)"), "lib.py": "old = flag = 1\n"}
    upstream = {"a.py": side("new", "new(1)"), "lib.py": "new = flag = 1\n"}
    clash = Clash(story.repo, base, upstream, side("flag", "flag"), likely=True)
    assert clash.file().decode() == side("flag", "flag")


def test_imports_wait_for_an_open_hunk_that_decides_their_use(story):
    clash = Clash(story.repo, module("a", "a", 0), module("b", "b * 2", 0), module("a, c", "a + c", 0))
    assert clash.resolvers == [None, None]


def test_imports_that_no_open_hunk_decides_are_cleared(story):
    clash = Clash(story.repo, module("a", 1, "a"), module("a, b", "b", "a"), module("a, c", "c", "a"))
    assert clash.resolvers == ["imports", None]


def test_an_import_that_upstream_added_further_up_is_not_repeated(story):
    base = "import a\nimport x\nimport y\n"
    upstream = "import b\n" + base + "import c\n"
    clash = Clash(story.repo, base + BODY, upstream + BODY, base + "import b\n" + BODY)
    assert clash.file().decode() == upstream + BODY


@pytest.mark.parametrize(
    ("base", "upstream", "fork"),
    [
        pytest.param("from m import a\n", "from up import a\n", "from ours import a\n", id="two sources"),
        pytest.param("import a\n", "import a\nfrom m import *\n", "import a\nimport b\n", id="star"),
        pytest.param("import a\n", "import a\na.setup()\n", "import a\nimport b\n", id="other code"),
        pytest.param(
            "import a\nimport b\n", "import a, c\nimport b, d\n", "import b\nimport a\n", id="order"
        ),
        pytest.param("# one\nimport a\n", "# two\nimport c\n", "# three\nimport b\n", id="comments"),
    ],
)
def test_what_sets_cannot_express_goes_to_a_person(story, base, upstream, fork):
    assert set(Clash(story.repo, base + BODY, upstream + BODY, fork + BODY).resolvers) == {None}
