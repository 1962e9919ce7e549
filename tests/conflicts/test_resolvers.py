import pytest

from tests.support.conflicts import Clash, as_bytes


def inserted(repo, around, upstream, fork, path="a.py"):
    """Both sides put lines where `around` has a `@`."""
    return Clash(repo, *({path: around.replace("@\n", text)} for text in ("", upstream, fork)))


FUNCTION = "def run(x, log):\n    x += 1\n@\n    return x\n"
CLASS = "class Options:\n    first: int = 0\n@\n"
CALL = "print(\n    1,\n@\n)\n"
SIGNATURE = "def run(\n    x,\n@\n):\n    return x\n"


def test_upstream_has_the_forks_lines_among_its_own(story):
    clash = inserted(story.repo, FUNCTION, "    log(x)\n    x *= 2\n", "    log(x)\n")
    assert (clash.resolvers, clash.endings) == (["already-upstream"], ["auto"])
    assert clash.file() == b"def run(x, log):\n    x += 1\n    log(x)\n    x *= 2\n    return x\n"
    assert story.repo.read(clash.conflicts[0].result.oid) == clash.file()


def test_upstream_made_the_same_edit_and_one_beside_it_in_any_language(story):
    sides = (b"size: 1\r\nname: caf\xe9\r\n", b"size: 2\r\nname: th\xe9\r\n", b"size: 2\r\nname: caf\xe9\r\n")
    clash = Clash(story.repo, *({"a.yaml": side} for side in sides))
    assert clash.file("a.yaml") == sides[1]


@pytest.mark.parametrize(
    ("base", "upstream", "fork"),
    [
        pytest.param("a\nguard(x)\nz\n", "a\nvalidate(y)\nz\n", "a\nz\n", id="deleted and rewritten"),
        pytest.param("a\nz\n", "a\none\ntwo\nz\n", "a\ntwo\none\nz\n", id="another order"),
        pytest.param("a\nz\n", "a\none\nz\n", "a\none\ntwo\nz\n", id="the fork has more"),
        pytest.param("a\nz\n", "a\nif x:\n  p\nif y:\n  q\nz\n", "a\nif x:\n  q\nz\n", id="another block"),
        pytest.param("a\nz\n", "a\n@cache\ndef f(): 1\nz\n", "a\n@cache\nz\n", id="another's decorator"),
        pytest.param("limit = 10\n", "on = 1\nlimit = 20\n", "on = 1\n", id="replaced and reworded"),
        pytest.param("a\nz\n", "a\nf {\n}\nz\n", "a\n}\nz\n", id="only a bracket"),
    ],
)
def test_lines_that_only_look_upstream_go_to_a_person(story, base, upstream, fork):
    assert Clash(story.repo, {"a.txt": base}, {"a.txt": upstream}, {"a.txt": fork}).resolvers == [None]


@pytest.mark.parametrize(
    ("around", "upstream", "fork"),
    [
        ("x = 1\n@\n", "\n\ndef up():\n    return 1\n", "\n\n@staticmethod\ndef ours():\n    return 2\n"),
        (CLASS, "    up: int = 1\n", "    # ours\n    ours: str = ''\n"),
        (CALL, "    sep='',\n", "    end='',  # ours\n"),
        (SIGNATURE.replace("x,", "*,\n    x,"), "    up=1,\n", "    ours: int = 2,\n"),
        ("TABLE = {\n    'a': 1,\n@\n}\n", "    'up': 2,\n", "    'ours': 3,\n"),
        (
            "class A:\n    def __init__(self):\n        pass\n@\n",
            "        self.up = 1\n",
            "        self.ours = 2\n",
        ),
    ],
)
def test_distinct_additions_are_both_kept(story, around, upstream, fork):
    clash = inserted(story.repo, around, upstream, fork)
    assert clash.resolvers == ["additions"]
    assert clash.file().decode() == around.replace("@\n", upstream + fork)


@pytest.mark.parametrize(
    ("around", "upstream", "fork"),
    [
        pytest.param(FUNCTION, "    log(1)\n", "    log(2)\n", id="statements"),
        pytest.param(FUNCTION, "    y = 1\n", "    z = 2\n", id="local variables"),
        pytest.param(CLASS, "    size: int = 1\n", "    size: int = 2\n", id="one name"),
        pytest.param(
            CLASS.replace(":\n", "(tuple):\n"),
            "    up: int = 1\n",
            "    ours: int\n",
            id="no default after a default",
        ),
        pytest.param("class E(Enum):\n    A = 1\n@\n", "    B = 2\n", "    C = 2\n", id="one enum value"),
        pytest.param(CALL, "    2,\n", "    3,\n", id="positional arguments"),
        pytest.param(SIGNATURE, "    y,\n", "    z,\n", id="positional parameters"),
        pytest.param(
            "x = 1\n@\n    return 1\n", "def up():\n    a = 1\n", "def ours():\n    b = 1\n", id="one tail"
        ),
        pytest.param('"""\n@\n"""\n', "up = 1\n", "ours = 2\n", id="in a string"),
    ],
)
def test_other_additions_are_never_both_kept(story, around, upstream, fork):
    assert inserted(story.repo, around, upstream, fork).resolvers == [None]


def test_a_field_that_upstream_added_elsewhere_is_not_added_again(story):
    base = "class A:\n    a = 1\n    b = 2\n    c = 3\n"
    upstream = base.replace("    a", "    ours = 0\n    a") + "    up = 4\n"
    assert Clash(story.repo, base, upstream, base + "    ours = 5\n").resolvers == [None]


LIBRARY = "def load_all(x):\n    return x\n"
USER = "import lib\n\n\ndef run(x):\n    return lib.load_all(x)\n"


def renamed(repo, fork, **unchanged):
    base = {"lib.py": LIBRARY, "a.py": USER}
    upstream = {path: text.replace("load_all", "fetch") for path, text in base.items()}
    return Clash(
        repo, base | {f"{name}.py": text for name, text in unchanged.items()}, upstream, fork, likely=True
    )


def test_the_forks_lines_follow_a_rename(story):
    clash = renamed(story.repo, USER.replace("(x)\n", "(x) + lib.load_all(1) + x.load_all_of\n"))
    assert clash.resolvers == ["rename"]
    assert clash.file().endswith(b"return lib.fetch(x) + lib.fetch(1) + x.load_all_of\n")


def test_a_name_that_lives_on_elsewhere_was_not_renamed(story):
    assert renamed(story.repo, USER.replace("(x)\n", "(x, 1)\n"), other=USER).resolvers == [None]


def test_a_line_that_the_fork_moved_would_not_follow_a_rename(story):
    lines = ["import lib\n", "lib.load_all(1)\n", *(f"x = {number}\n" for number in range(4))]
    base = {"lib.py": LIBRARY, "a.py": "".join(lines)}
    upstream = {path: text.replace("load_all", "fetch") for path, text in base.items()}
    assert Clash(story.repo, base, upstream, "".join([lines[0], *lines[2:], lines[1]])).resolvers == [None]


def test_two_new_names_for_one_thing_go_to_a_person(story):
    fork = {"lib.py": LIBRARY.replace("load_all", "read"), "a.py": USER.replace("load_all", "read")}
    clash = renamed(story.repo, fork)
    assert clash.settlement.open and "rename" not in clash.resolvers


def test_a_switch_to_another_librarys_function_is_no_rename(story):
    base = "from elsewhere import slow\n\n\nx = slow(1)\n"
    assert Clash(story.repo, base, base.replace("slow", "fast"), base.replace("1", "2")).resolvers == [None]


def test_a_rename_with_another_change_to_the_line_goes_to_a_person(story):
    base = {"lib.py": LIBRARY, "a.py": USER}
    upstream = {
        "lib.py": LIBRARY.replace("load_all", "fetch"),
        "a.py": USER.replace("load_all(x)", "fetch(-x)"),
    }
    assert Clash(story.repo, base, upstream, USER.replace("(x)\n", "(x, 1)\n")).resolvers == [None]


def test_a_new_way_to_reach_an_attribute_is_followed_though_the_line_was_wrapped(story):
    line = "import app\nprint(app.settings().port, 1)\n"
    moved = "import app\nprint(\n    app.config().net.port,\n    1,\n)\n"
    base, upstream = ({"a.py": text, "b.py": 4 * text} for text in (line, moved))
    clash = Clash(story.repo, base, upstream, line.replace("1", "2"), likely=True)
    assert clash.file() == b"import app\nprint(app.config().net.port, 2)\n"


def test_a_resolution_that_leaves_a_name_undefined_is_held_back(story):
    base = "def old_helper():\n    return 1\n\n\nx = 1\n@\ny = 2\n"
    upstream = base.replace("def old_helper():\n    return 1\n", "").replace("@", "up = 1")
    clash = Clash(story.repo, base.replace("@\n", ""), upstream, base.replace("@", "ours = old_helper"))
    assert (clash.resolvers, clash.endings) == ([None], ["open"])
    held = clash.conflicts[0].hunks[0].held_back
    assert (held.resolver, held.objection) == ("additions", '"old_helper" is not defined')
    assert b"<<<<<<< upstream\nup = 1\n" in clash.file()


def test_a_file_that_parses_on_neither_side_holds_nothing_back(story):
    clash = inserted(story.repo, "print 'old'\nx = [\n    1,\n@\n]\n", "    2,\n    3,\n", "    2,\n")
    assert clash.resolvers == ["already-upstream"]


def test_a_name_that_was_undefined_before_holds_nothing_back(story):
    around = "# coding: latin-1\nprint(mystery, 'caf\xe9')\n@\n"
    clash = Clash(
        story.repo, *(around.replace("@\n", t).encode("latin-1") for t in ("", "up = 1\n", "ours = 2\n"))
    )
    assert clash.endings == ["auto"]


PARTLY = """
    class Job:
        name = ""
    {field}
        def run(self):
            self.start()
            return {value}
    """


def partly(repo, **options):
    sides = (("", 0), ("    up = 1\n", 1), ("    ours = 2\n", 2))
    template = as_bytes(PARTLY).decode()
    return Clash(repo, *(template.format(field=field, value=value) for field, value in sides), **options)


def test_where_only_some_hunks_resolve_the_rest_keep_their_markers(story):
    clash = partly(story.repo)
    hunks = clash.conflicts[0].hunks
    assert [(h.resolver, h.symbol, h.line) for h in hunks] == [("additions", "Job", 3), (None, "Job.run", 7)]
    lines = clash.file().splitlines()
    assert lines[2:4] == [b"    up = 1", b"    ours = 2"]
    assert lines[hunks[1].settled_line - 1] == b"<<<<<<< upstream"
    assert lines[-1].startswith(b">>>>>>> fork: ")
    forecast = story.repo.file(clash.settlement.fork_wins(story.repo), "a.py")
    assert forecast.splitlines() == [*lines[:7], b"        return 2"]


def test_without_auto_hunks_are_recorded_and_left(story):
    clash = partly(story.repo, auto=False)
    assert (clash.resolvers, clash.file().count(b"<<<<<<<")) == ([None, None], 2)


def test_the_fork_wins_a_deleted_or_binary_file_in_a_forecast(story):
    base = {"gone": "1\n", "image": b"\0a", "ours": "1\n"}
    fork = {"gone": "2\n", "image": b"\0c", "ours": None}
    clash = Clash(story.repo, base, {"gone": None, "image": b"\0b", "ours": "3\n"}, fork)
    tree = clash.settlement.fork_wins(story.repo)
    assert [story.repo.file(tree, path) for path in base] == [b"2\n", b"\0c", None]


def test_a_file_past_the_size_limit_is_one_open_conflict(story, monkeypatch):
    sides = ("x = 0\n", "x = 0\nup = 1\n", "x = 0\nours = 2\n")
    assert Clash(story.repo, *sides).endings != ["open"]
    monkeypatch.setattr("stack.git.repo.MAX_TEXT_BYTES", len(sides[1]))
    assert Clash(story.repo, *sides).endings == ["open"]
