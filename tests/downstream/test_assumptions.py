import pytest

from stack.downstream import timeout
from tests.support.story import Story

SERVER = """
    def start():
        # begin ports
        port = 1

        listen(port)
        # end ports
        log("up")
"""


def results(bump, code):
    return {row["name"]: row for row in bump.check("--json", code=code).json["assumptions"]}


def test_each_kind_holds_until_the_commit_that_breaks_it(bump):
    bump.upstream({"server.py": SERVER, "lib/hook.py": "", "crlf": b"one\r\ntwo\r\n"})
    bump.downstream(
        r"""
        assumptions:
          - {name: path, path: ./lib/}
          - {name: literal, file: server.py, literal: "listen(port)"}
          - {name: regex, file: server.py, regex: 'port = \d$', count: 1}
          - {name: absent, file: server.py, literal: exit, count: 0}
          - {name: snippet, file: server.py, snippet: "port = 1\n  listen(port)"}
          - {name: file, file: server.py, unchanged: true}
          - {name: block, file: server.py, unchanged: {from: begin ports, to: end ports}}
          - {name: crlf, file: crlf, regex: '^one$\ntwo'}
        """
    )
    assert {row["status"] for row in results(bump, 0).values()} == {"holds"}

    story = bump.story
    louder = SERVER.replace('"up"', '"UP", exit')
    logged = story.upstream("Log louder", {"server.py": louder})
    removed = story.upstream("Remove the hooks", {"lib/hook.py": None})
    twice = louder.replace("listen(port)", "port = 2\n        bind(port)")
    bound = story.upstream("Bind", {"server.py": twice})
    story.release("v1.2", {"server.py": twice + "    more()\n"})
    bump.new = "v1.2"

    broken = {name: row["broken_by"] and row["broken_by"]["commit"] for name, row in results(bump, 1).items()}
    assert broken == {
        "path": removed,
        **dict.fromkeys(["file", "absent"], logged),
        **dict.fromkeys(["literal", "regex", "snippet", "block"], bound),
        "crlf": None,
    }
    assert f"{removed[:10]} Remove the hooks" in bump.check(code=1).out


def test_a_change_is_traced_though_the_old_release_was_a_branch(bump):
    story = bump.story
    story.upstream("Start", {"a": "1"})
    story.branch("fork", "main")
    story.commit("A fix for the release", {"a": "1, fixed"})
    story.git("tag", "v1.0")
    changed = story.upstream("Change it", {"a": "2"})
    story.release("v1.1", {"a": "3"})
    bump.old, bump.new = "v1.0", "v1.1"
    bump.downstream("assumptions: [{file: a, unchanged: true}]")
    assert results(bump, 1)["a"]["broken_by"]["commit"] == changed


def test_what_never_held_blames_no_commit(bump):
    bump.upstream({"a": "subtotal = 1\n"}, {"a": "subtotal = 12\n"})
    bump.downstream("assumptions: [{file: a, snippet: total = 1}]")
    row = results(bump, 1)["a"]
    assert (row["status"], row["broken_by"]) == ("broken", None)
    assert "did not hold at v1.0 either" in row["message"]


def test_another_repository_tells_a_missing_path_from_a_missing_ref(bump):
    bump.upstream({"tool/run.py": ""})
    other = Story(bump.story.folder / "other")
    early, late = other.commit("Start"), other.commit("Add the tool", {"tool/run.py": ""})
    (bump.story.path / "submodule").mkdir()
    bump.downstream(
        f"""
        assumptions:
          - {{name: early, repo: other/repo, ref: "{early}", path: tool}}
          - {{name: pin, repo: other/repo, ref: {{file: Dockerfile, line: "ARG TOOL={{ref}}"}}, path: tool}}
          - {{name: no commit, repo: other/repo, ref: "{"1" * 40}", path: tool}}
          - {{name: no clone, repo: nowhere, ref: main, path: tool}}
          - {{name: empty folder, repo: repo/submodule, ref: main, path: tool}}
        """,
        {"Dockerfile": f"ARG TOOL={late[:12]}\n"},
    )
    assert [row["status"] for row in results(bump, 1).values()] == ["broken", "holds", *["unavailable"] * 3]


def test_a_regex_that_backtracks_for_ever_is_given_up(bump, monkeypatch):
    monkeypatch.setattr(timeout, "MATCH_SECONDS", 0.05)
    bump.upstream({"a": "a" * 80 + "!"})
    bump.downstream("assumptions: [{name: slow, file: a, regex: '(a+)+$'}]")
    assert 'stack.yaml:7: gave up on the regex of "slow"' in bump.check(code=2).err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("file: a, regex: '(open'", "not a valid regex"),
        ("file: a, regex: a, literal: a", 'both "literal" and "regex"'),
        ("path: a, count: 1", "nothing to count"),
        ("path: ../a", "not a path inside"),
        ("path: a, repo: other", 'needs a "ref"'),
        ("file: a, repo: other, ref: main, unchanged: true", "another repository"),
        ("name: a", 'either "path" or "file"'),
    ],
)
def test_mistakes_name_their_line(bump, keys, message):
    bump.old, bump.new = "v1.0", "v1.1"
    bump.downstream(f"assumptions: [{{{keys}}}]")
    said = bump.check(code=2).err
    assert "stack.yaml:7" in said and message in said
