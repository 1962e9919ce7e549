import pytest

LIB = "def load(path): ...\n\n\nclass Engine:\n    def start(self): ...\n"
USES = "from lib.core import load, Engine\nfrom lib.extra import hook\n\nload('a'), hook()\n"


@pytest.fixture
def renamed(bump):
    """Upstream renames what the downstream imports, and the fork adds a module that it imports too."""
    bump.upstream({"lib/__init__.py": "", "lib/core.py": LIB}, {"lib/core.py": LIB.replace("load", "read")})
    bump.story.branch("fork", "v1.0")
    patches = {"hook": bump.story.commit("Hook", {"lib/extra.py": "def hook(): ...\n"})}
    bump.story.git("checkout", "-q", "main")
    bump.downstream("code: [tool]", {"tool/__init__.py": "", "tool/run.py": USES}, patches)
    return bump


def references(result):
    return [(f["severity"], f["path"], f["line"], f["symbol"]) for f in result.json["references"]]


def test_a_use_that_the_bump_breaks_is_found_before_the_replay_after_it_and_after_promotion(renamed):
    broken = [("error", "tool/run.py", 1, "load")]
    assert references(renamed.check("--json", code=1)) == broken
    assert "as foreseen on v1.1" in renamed.check(code=1).out
    renamed.story.run("replay", "v1.1")
    assert references(renamed.check("--json", code=1)) == broken
    assert "tool/run.py:1" in renamed.story.run("report").out
    renamed.story.run("promote")
    assert "1 broken reference" in renamed.check(code=1).out
    renamed.write({"tool/run.py": USES.replace("load", "read")})
    assert references(renamed.check("--json")) == []


def test_the_downstreams_own_faults_and_environments_are_left_alone(renamed):
    own = "from tool import absent\nundefined()\n"
    renamed.write({"tool/run.py": own, "tool/env/pyvenv.cfg": "", "tool/env/old.py": USES})
    assert references(renamed.check("--json")) == []


def test_a_file_that_cannot_be_read_is_never_ready(renamed):
    renamed.write({"tool/run.py": USES + "def (\n"})
    assert [f["rule"] for f in renamed.check("--json", code=1).json["references"]] == ["syntax"]


def test_a_subclass_in_the_downstream_that_production_breaks_too_is_named_and_fails_nothing(renamed):
    heir = "from lib.core import Engine\nclass Mine(Engine):\n    def go(self):\n        self.stop()\n"
    renamed.write({"tool/run.py": heir})
    said = renamed.check("--json")
    assert references(said) == [("error", "tool/run.py", 4, "stop")]
    assert said.json["references"][0]["inherited"]
    renamed.story.run("replay", "v1.1")
    renamed.story.run("promote")
    renamed.check()


def test_a_folder_without_code_is_an_error_in_the_manifest(renamed):
    renamed.downstream("code: [tools]")
    assert "there is no Python file in" in renamed.check(code=2).err


def test_a_file_that_cannot_be_read_is_told_also_beside_other_faults(renamed):
    renamed.write({"tool/huge.py": "#" * 2_100_000})

    assert "tool/huge.py" in renamed.check("--json", code=1).json["unread"][0]
    assert "1 place could not be read" in " ".join(renamed.check(code=1).out.split())
