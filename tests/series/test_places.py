"""A hunk lands in the function that its header names, whatever the line ends."""

import pytest

from tests.support.story import write_files

BODY = "".join(f"    step_{number}(r)@\n" for number in range(9))
FORMS = {
    "a.c": ("static int {}(struct req *r)\n{{\n{}}}\n\n", ";"),
    "a.py": ("def {}(r):\n{}\n\n", ""),
    "a.go": ("func (s *Server) {}(r *Req) {{\n{}}}\n\n", ""),
    "a.sh": ("{}() {{\n{}}}\n\n", ""),
    "a.js": ("const {} = async (r) => {{\n{}}};\n\n", ";"),
    "a.test.js": ("test('{}', () => {{\n{}}});\n\n", ";"),
    "a.cc": ("TEST(Suite, {}) {{\n{}}}\n\n", ";"),
    "gnu.c": ("static int\n{} (void)\n{{\n{}}}\n\n", ";"),
    "receiver.go": ("func (s *{}) Run() {{\n{}}}\n\n", ""),
    "a.rs": ("fn {}(r: Req) {{\n{}}}\n\n", ";"),
}


def source(path, *names, edited=None):
    form, end = FORMS[path]
    bodies = {name: BODY.replace("@", end) for name in names}
    if edited:
        bodies[edited] = bodies[edited].replace("step_5", "leap")
    return "".join(form.format(name, body) for name, body in bodies.items())


@pytest.mark.parametrize("path", FORMS)
def test_a_hunk_follows_its_function_and_never_lands_in_a_sibling(story, path):
    story.release("v1", {path: source(path, "proxy", "host")})
    story.commit("Edit", {path: source(path, "proxy", "host", edited="host")})
    (story.folder / "x.patch").write_text(story.git("diff", "v1") + "\n")
    target = story.folder / "target"
    write_files(target, {path: source(path, "other", "proxy")})
    refusal = story.run("patches", "apply", "../x.patch", "--to", target, code=1).err
    assert "its lines are in" in refusal
    write_files(target, {path: source(path, "host", "proxy")})
    story.run("patches", "apply", "../x.patch", "--to", target)
    assert (target / path).read_text() == source(path, "host", "proxy", edited="host")


def test_a_header_names_the_function_as_it_was_before_an_earlier_hunk_split_it(story):
    before = source("a.c", "host")
    after = source("a.c", "host").replace("step_8", "leap")
    after = after.replace("{\n", "{\n    return more(r);\n}\n\nstatic int more(struct req *r)\n{\n")
    story.release("v1", {"a.c": before})
    story.commit("Split", {"a.c": after})
    (story.folder / "x.patch").write_text(story.git("diff", "v1") + "\n")
    assert (story.folder / "x.patch").read_text().count("\n@@ ") == 2
    story.run("patches", "import", "../x.patch", "--base", "v1", "--branch", "imported")
    assert story.oid("imported^{tree}") == story.oid("main^{tree}")


def test_a_patch_that_lost_its_carriage_returns_imports_to_the_commit_that_it_was_made_from(story):
    story.release("v1", {"a.txt": b"1\r\n2\r\n3\r\n", "old.txt": b"gone\r\n"})
    story.commit("Edit", {"a.txt": b"1\r\ntwo\r\n3\r\n", "old.txt": None})
    (story.folder / "x.patch").write_bytes(story.git("diff", "v1", raw=True).replace(b"\r", b""))
    story.run("patches", "import", "../x.patch", "--base", "v1", "--branch", "imported")
    assert story.oid("imported^{tree}") == story.oid("main^{tree}")


def test_a_hunk_stays_in_a_function_that_has_gained_a_parameter(story):
    story.release("v1", {"a.py": source("a.py", "host")})
    story.commit("Edit", {"a.py": source("a.py", "host", edited="host")})
    (story.folder / "x.patch").write_text(story.git("diff", "v1") + "\n")
    write_files(story.folder, {"target/a.py": source("a.py", "host").replace("host(r)", "host(r, more)")})
    story.run("patches", "apply", "../x.patch", "--to", "../target")
