"""References in C, C++, Go, Rust and TypeScript. Each case is upstream, its next release, and the fork."""

import contextlib
import sqlite3
import subprocess
import sys

import pytest

from stack.checks.run import check_stack
from stack.manifest.checks import CheckSettings
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from tests.support.checking import commit_files

GO = {"go.mod": "module x.io/m\n"}


def c(old, new, fork):
    return {"lib.h": old}, {"lib.h": new}, {"fork.cpp": f'#include "lib.h"\n{fork}\n'}


def go(old, new, fork):
    head = 'package main\nimport "x.io/m/lib"\n'
    before, after = ({"lib/a.go": f"package lib\n{text}\n"} for text in (old, new))
    return GO | before, after, {"fork.go": f"{head}{fork}\n"}


def ts(old, new, fork):
    return {"lib.ts": old}, {"lib.ts": new}, {"fork.ts": fork}


def rs(old, new, fork):
    upstream = {"src/main.rs": "mod u;\nmod fork;\n", "src/u.rs": old}
    return upstream, {"src/u.rs": new}, {"src/fork.rs": fork}


def also(case, **releases):
    """With more files in the new release. In a name, `_` stands for the dot."""
    return case[0], case[1] | {name.replace("_", "."): text for name, text in releases.items()}, case[2]


BROKEN = {
    "undefined-name f": [
        c("int f(void);", "", "int g() { return f(); }"),
        c("#define f(x) x\n", "// f is gone\n", "int g() { return f(1); }"),
        c("int f();", "", "#define G(x) f(x)"),
        c("int f();", "namespace util { int f(); }", "int g() { return f(); }"),
        c("namespace a { int f(); }", "namespace b { int f(); }", "int g() { return a::f(); }"),
        c("namespace a { int f(); }", "namespace a { namespace b { int f(); } }", "int x = a::f();"),
        c("#define f 1\n", "", "#ifdef f\n#else\nint x = f;\n#endif"),
        c("#define f 1\n", "", "#if !defined(f)\nint x = f;\n#endif"),
        c("#define f 1\n", "", "#if defined(f) || A\nint x = f;\n#endif"),
        c("struct B { int f(); };", "struct B {};\nstruct C { int f(); };",
          "struct D : B { int g() { f(); } };"),
        also(c("int f();", "", "int g() { return f(); }"), a_c="static int f(void) { return 0; }"),
        c("namespace a { int f(); }", "namespace a { struct T { int f(); }; }", "int x = a::f();"),
        rs("pub fn f() {}", "struct T;\nimpl T { fn f(&self) {} }", "fn g() { u::f(); }"),
        rs("pub fn f() {}", "", "use crate::u::f;\nfn g() { f(); }"),
        rs("pub fn f() {}", "", "use super::u::*;\nfn g() { assert!(f()); }"),
        rs("pub enum E { f, B }", "pub enum E { B }", "fn g(e: E) { match e { E::f => 1, _ => 2 }; }"),
        (GO | {"a.go": "package m\nfunc f() {}"}, {"a.go": "package m"}, {"b.go": "package m\nvar x = f"}),
    ],
    "call-arguments f": [
        c("int f(int a);", "int f(int r, int a);", "int g() { return f(1); }"),
        c("int f(int a, int b = 0);", "int f(int a);", "int g() { return f(1, 2); }"),
        c("struct S { void f(); };", "struct S { void f(int); };", "void g(S *s) { s->f(); }"),
        c("void f(int);", "void f(int, int);", "void g() { f<<<1, 2>>>(3); }"),
        c("struct B { virtual void f(); };", "struct B { virtual void f(int); };",
          "struct D : B { void f() override; };"),
        rs("struct S;\nimpl S { fn f(&self, a: u8) {} }", "struct S;\nimpl S { fn f(&self) {} }",
           "fn g(s: S) { s.f(1); }"),
        ({"l.h": "int f(int);", "a.c": "int x = f(\n  1\n);\n", "z.h": "int f(int, int);"}, {"z.h": ""},
         {"a.c": "int x = f(\n  1,\n  2\n);\n"}),
        go("func f(a int) {}", "func f(a, b int) {}", "func g() { lib.f(1) }"),
        rs("pub fn f() {}", "pub fn f(a: u8) {}", "use crate::u::f;\nfn g() { vec![f(); 2]; }"),
        rs("pub enum E { f(u8) }", "pub enum E { f(u8, u8) }", "fn g() { E::f(1); }"),
        rs("pub trait T { fn f(&self); }", "pub trait T { fn f(&self, a: u8); }",
           "impl T for u8 { fn f(&self) {} }"),
        ts("export function f(a?) {}", "export function f(a) {}", "import { f as h } from './lib';\nh();"),
        ts("export class f { constructor(a, b) {} }", "export class f { constructor(a) {} }",
           "import { f } from './lib';\nnew f(1, 2);"),
    ],
    "missing-attribute f": [
        c("struct S { int f; };", "struct S { int v; };\nstruct T { int f; };",
          "int g(S &s) { return s.f; }"),
        c("struct I { int f; }; struct S { I i; };", "struct I {}; struct S { I i; int f; };",
          "int g(S s) { return s.i.f; }"),
        go("type S struct { f int }", "type S struct {}\ntype T struct { f int }", "var s = lib.S{f: 1}"),
        go("type S struct {}\nfunc (s *S) f() {}", "type S struct {}", "func g(s *lib.S) { s.f() }"),
        rs("pub struct S;\nimpl S { pub fn f(&self) {} }", "pub struct S;", "fn g(s: Arc<S>) { s.f(); }"),
        rs("pub trait T { fn f(); }", "pub trait T {}", "impl T for u8 { fn f() {} }"),
        rs("pub struct S { f: u8 }", "pub struct S {}", "fn g(s: S) { let S { f, .. } = s; }"),
        ts("export class S { f() {} }", "export class S {}\nclass T { f() {} }",
           "import { S } from './lib';\nclass D extends S { g() { this.f(); } }"),
    ],
    "missing-import f": [
        go("func f() {}", "", "func g() { lib.f() }"),
        (go("func f() {}", "", "")[0],
         {"lib/a.go": "package lib", "lib/a_test.go": "package lib\nfunc f() {}"},
         go("", "", "func g() { lib.f() }")[2]),
        ts("export const f = 1;", "const f = 1;", "import { f } from './lib';"),
        ts("export const { f } = a;", "export const { g } = a;", "import { f } from './lib';"),
        ts("export function f() {}", "export default function f() {}", "import { f } from './lib';"),
        ts("export function f() {}", "", "import * as lib from './lib';\nlib.f();"),
    ],
    "missing-import lib.h": [c("", None, "")],
    "missing-import ./lib": [ts("", None, "import './lib';")],
    "missing-import x.io/m/lib": [(go("", "", "")[0], {"lib/a.go": None}, go("", "", "")[2])],
}  # fmt: skip

SOUND = {
    "never the project's": c("", "int x;", 'int g() { return printf("%d", 1); }'),
    "became a dependency": also(c("int f();", "", "int g() { return f(); }"), a_c="int h() { return f(); }"),
    "made by a macro": c("int f();", "#define MAKE int f();\nMAKE\n", "int g() { return f(); }"),
    "generated": also(c("#define F 1\n", "", "int g() { return F; }"), config_h_in="#cmakedefine F\n"),
    "an overload takes it": c("int f(int);", "int f(int, int);\nint f(long);", "int g() { return f(1); }"),
    "a default": c("int f(int);", "int f(int, int b = 0);", "int g() { return f(1); }"),
    "using": c("int f();", "namespace u { int f(); }\nusing u::f;", "int g() { return f(); }"),
    "an open namespace": c("int f();", "namespace u { int f(); }", "using namespace u;\nint x = f();"),
    "found by its argument": c(
        "namespace u { struct S {}; }\nint f(u::S);", "namespace u { struct S {}; int f(S); }",
        "int g(u::S s) { return f(s); }"),
    "moved to a base": c("struct S { int f; };", "struct B { int f; };\nstruct S : B {};",
                         "int g(S s) { s.f; }"),
    "an exported class": c("class S { int f; };", "class API S { int f; };", "int g(S s) { return s.f; }"),
    "switched off": c("int f();", "", "#if 0\nint g() { return f(); }\n#endif"),
    "only where defined": c("#define F 1\n#define G 1\n", "",
                            "#ifdef F\nint x = F;\n#elif A && defined(G)\nint y = G;\n#endif"),
    "an inline namespace": c("namespace a { int f(); }", "namespace a { inline namespace b { int f(); } }",
                             "int x = a::f();"),
    "an inner namespace, opened": c(
        "namespace a { int f(); }", "namespace a { namespace b { int f(); } using namespace b; }",
        "int x = a::f();"),
    "destructured": ts("export const f = 1, g = 2;", "export const { a: f } = x, [g] = y;",
                       "import { f, g } from './lib';"),
    "picked": ts("export interface I { f: 1 }",
                 "interface B { f: 1 }\nexport interface I extends Pick<B, 'f'> {}",
                 "import { I } from './lib';\nconst g = (i: I) => i.f;"),
    "default and named": ts("export function f() {}", "export default function f() {}\nexport { f };",
                            "import { f } from './lib';"),
    "behind Deref": rs("pub struct S { f: u8 }", "struct I { f: u8 }\npub struct S(I);\n"
                       "impl Deref for S { type Target = I; }", "fn g(s: S) { s.f; }"),
    "inside a macro": rs("pub const K: u8 = 1;", "cfg_if! { if #[cfg(unix)] { pub const K: u8 = 1; } }",
                         "use crate::u::K;"),
    "a trait of a dependency": rs("pub trait T { fn f(); }", "pub use dep::T;",
                                  "impl T for u8 { fn f() {} }"),
    "the rest of a variant": rs("pub enum E { V(u8) }", "pub enum E { V(u8, u8) }",
                                "fn g(e: E) { matches!(e, E::V(..)); }"),
    "a macro's parameter": c("int f();", "", "#define G(f) f()"),
    "a translation": ts("", "", '<?xml version="1.0"?>\n<TS>a) one</TS>'),
    "a local": c("int f;", "", "int g(int f) { return f; }"),
    "embedded": go("type S struct { f int }", "type B struct { f int }\ntype S struct { *B }",
                   "func g(s lib.S) { _ = s.f }"),
    "vendored": (GO | {"vendor/y.io/v/a.go": "package v\nfunc F() {}"}, {"vendor/y.io/v/a.go": None},
                 {"a.go": 'package m\nimport "y.io/v"\nvar x = v.F'}),
    "derived": rs("pub struct S;\nimpl Clone for S { fn clone(&self) -> S { S } }",
                  "#[derive(Clone)]\npub struct S;", "fn g(s: S) { s.clone(); }"),
    "moved to a trait": rs("pub struct S;\nimpl S { fn f(&self) {} }",
                           "pub struct S;\ntrait T { fn f(&self) {} }\nimpl T for S {}",
                           "fn g(s: S) { s.f(); }"),
    "in no crate": (rs("pub fn f() {}", "", "")[0], {"src/u.rs": ""}, {"src/stray.rs": "use crate::u::f;"}),
    "re-exported": also(ts("export const f = 1;", "export * from './b';", "import { f } from './lib';"),
                        b_ts="export const f = 1;"),
    "JavaScript takes any arguments": (
        {"l.js": "export function f(a) {}"}, {"l.js": "export function f(a, b) {}"},
        {"m.js": "import { f } from './l.js';\nf(1);"}),
}  # fmt: skip


@pytest.mark.parametrize(("said", "case"), [(said, case) for said, cases in BROKEN.items() for case in cases])
def test_what_held_before_the_bump_and_does_not_now(found, said, case):
    upstream, release, fork = case
    assert found(upstream, fork, release=release) == [f"error {said}"]


@pytest.mark.parametrize("name", SOUND)
def test_what_still_holds_or_may(found, name):
    upstream, release, fork = SOUND[name]
    assert found(upstream, fork, release=release) == []


def test_the_key_of_a_literal_that_went_is_only_a_warning(found):
    old, new, fork = ts("export const all = { trim: 1 };", "", "export const f = (text) => text.trim();")

    assert found(old, fork, release=new) == ["warning missing-attribute trim"]


def test_upstreams_new_line_meets_what_the_stack_changed(found):
    upstream, fork = {"lib.h": "int f(int);\n"}, {"lib.h": "int f(int, int);\n"}
    call = "int g() { return f(1); }\n"
    assert found(upstream, fork, release={"a.c": call}) == ["error call-arguments f"]
    assert found(upstream, fork, release={"tests/a.c": call}) == ["warning call-arguments f"]


def test_a_use_that_the_previous_stack_had_broken_is_inherited(findings):
    upstream = {"lib.h": "int f(int);\n", "a.c": "int g() { return f(1); }\n"}
    [finding] = findings(upstream, {"lib.h": "int f(int, int);\n"}, release={"b.c": "int x;\n"})
    assert (finding.path, finding.inherited) == ("a.c", True)


def test_a_use_that_the_previous_stack_had_sound_is_not(found):
    upstream = {"lib.h": "int f(int);\n", "a.c": "int g() { return f(1); }\n"}
    said = found(upstream, {"lib.h": "int f(int, int);\n"}, release={"b.c": ""}, old_fork={"c.c": ""})
    assert said == ["error call-arguments f"]


def test_a_resolution_that_loses_a_bracket(found):
    assert found({"a.go": "package a\nfunc f() {\n}\n"}, {"a.go": "package a\nfunc f() {\n"}) == [
        "error syntax"
    ]


@pytest.mark.parametrize(
    ("case", "repaired"),
    [
        (c("enum { A };\nint x = A;\n", "enum { B };\nint x = B;\n", "int y = A;"), "int y = B;"),
        (go("func Pad() {}\nvar x = Pad", "func Fit() {}\nvar x = Fit", 'var y, z = lib.Pad, "Pad" // Pad'),
         'lib.Fit, "Pad" // Pad'),
        (c("int f();", "namespace u { int f(); }", "int y = f();"), "int y = u::f();"),
        (
            c("int r;\nint f(int a);\nint x = f(7);\n",
              "int r;\nint r_f(int r, int a);\nint x = r_f(r, 7);\n",
              "int y = f(g(1, 2));"),
            "int y = r_f(r, g(1, 2));",
        ),
        (
            go("func F(a, b int) {}\nfunc g() { F(1, 2) }", "func F(b int) {}\nfunc g() { F(2) }",
               "func h() { lib.F(3, 4) }"),
            "func h() { lib.F(4) }",
        ),
        (also(c("int one;\n", None, ""), new_h="int one;\n"), '#include "new.h"'),
        (
            also(ts("export const f = 1, g = 2;", "export const g = 2;", "import { f, g } from './lib';\n"),
                 b_ts="export const f = 1;"),
            "import { g } from './lib';\nimport { f } from './b';\n",
        ),
        # Upstream passes a variable that the fork's function does not have.
        (c("int f();\nint g(int r) { return f(); }\n", "int f(int r);\nint g(int r) { return f(r); }\n",
           "int y = f();"), "int y = f();"),
    ],
)  # fmt: skip
def test_repairs(shelf, case, repaired):
    repo, (upstream, release, fork) = shelf.repo, case
    old = commit_files(repo, None, upstream)
    new = commit_files(repo, old, release)
    previous, tip = (old, commit_files(repo, old, fork)), commit_files(repo, new, fork)
    [finding] = check_stack(
        repo, new, tip, previous=previous, settings=CheckSettings(), propose=with_repairs
    ).findings
    assert not repair_files(repo, tip, [finding], "sure")
    files = {file.path: file.edit(repo).after for file in repair_files(repo, tip, [finding], "likely")}
    assert repaired in repo.file(repo.edit_tree(tip, files), finding.path).decode()


@pytest.fixture
def bumped(story):
    story.release("v1", {"lib.h": "int pad(void);\nint keep(void);\n"})
    story.git("switch", "-qc", "topic")
    story.commit("Drop padding", {"lib.h": "int keep(void);\n"})
    story.git("switch", "-q", "-")
    story.git("merge", "-q", "--no-ff", "topic")
    story.release("v2")
    story.branch("new", "v2")
    story.commit("Use padding", {"src/a.c": "int f(void) {\n  return pad();\n}\n"})
    story.commit("Add others", {"b.c": "int b;\n", "a.jl": "1\n", "CMakeLists.txt": "\n", "NOTES.md": "\n"})
    return story


def test_a_finding_names_its_pick_and_the_commit_that_a_merge_brought(bumped):
    said = bumped.run("check", "v2..new", "--json", code=1).json
    [finding] = said["findings"]
    assert (finding["line"], finding["column"], finding["scope"]) == (2, 10, "f")
    assert (finding["commit"], finding["removed_by"]["commit"]) == (bumped.oid("new~"), bumped.oid("topic"))
    assert said["summary"]["parsed_files"] == {"C/C++": 2}
    assert said["summary"]["unread_files"] == {".jl": 1, "CMakeLists.txt": 1}


def test_an_object_that_the_repository_lacks_is_not_checked(bumped):
    for oid in map(bumped.oid, ("new:b.c", "new:a.jl")):
        (bumped.repo.common_dir / "objects" / oid[:2] / oid[2:]).unlink()
    findings = bumped.run("check", "new~..new", "--json").json["findings"]
    assert [(each["rule"], each["path"]) for each in findings] == [
        ("not-checked", "a.jl"),
        ("not-checked", "b.c"),
    ]


def test_a_failed_commands_diagnostics_get_their_picks(bumped):
    lines = [
        "$PWD/src/a.c:2:10: error: no pad",
        "../b.c(1,5): error C1: no b",
        "error[E1]: in Rust\\n --> a.c:1:1",
        "lib.h:1: warning: upstream has it too",
        "lib.h:1:1: note: declared here",
        "/usr/include/lib.h:1:1: error: not ours",
    ]
    run = 'printf "{}\\n"; false'.format("\\n".join(lines))
    bumped.manifest.write_text(
        f"version: 1\nrepo: repo\nchecks:\n  commands:\n    - name: cc\n      run: |\n        {run}\n"
    )
    findings = bumped.run("check", "v2..new", "--json", code=1).json["findings"]
    assert [(f["path"], f["line"], f["commit"]) for f in findings if f["rule"] == "command"] == [
        ("b.c", 1, bumped.oid("new")),
        ("src/a.c", 1, bumped.oid("new~")),
        ("src/a.c", 2, bumped.oid("new~")),
    ]


def test_a_stack_of_python_loads_no_grammar(bumped):
    bumped.commit("Add Python", {"a.py": "A = 1\n"})
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "stack",
        "-C",
        bumped.repo.path,
        "check",
        "new~..new",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "stack.checks.checker" in done.stderr
    assert "tree_sitter" not in done.stderr


def test_a_broken_use_of_a_common_word_is_found_without_parsing_all_that_have_it(story):
    user = 'package p{0}\nimport "errors"\nvar E{0} = errors.New("")\n'
    crowd = {f"p{number}/a.go": user.format(number) for number in range(400)}
    story.release("v1", GO | crowd | {"main.go": 'package main\nimport "errors"\nvar A = errors.New("a")\n'})
    story.release("v2", {"main.go": "package main\nvar A error\n"})
    story.branch("new", "v2")
    story.commit("Add B", {"main.go": 'package main\nvar A error\nvar B = errors.New("b")\n'})

    [finding] = story.run("check", "v2..new", "--json", code=1).json["findings"]

    assert (finding["rule"], finding["path"], finding["symbol"]) == ("undefined-name", "main.go", "errors")
    with contextlib.closing(sqlite3.connect(story.repo.state_dir / "cache" / "checks.sqlite")) as cache:
        [(parsed,)] = cache.execute("SELECT count(*) FROM facts WHERE key LIKE 'parsed-%'")
    assert 0 < parsed < 150


def test_the_cause_is_the_commit_that_took_the_name_and_not_one_that_only_changed_its_line(story):
    story.release("v1", {"lib.h": "int pad(void);\n"})
    story.upstream("Respace", {"lib.h": "int  pad(void);\n"})
    story.upstream("Move", {"lib.h": "namespace util {\nint  pad(void);\n}\n"})
    story.release("v2", {"lib.h": "namespace util {\nint  pad(void);\nint more;\n}\n"})
    for branch, base in (("old", "v1"), ("new", "v2")):
        story.branch(branch, base)
        story.commit("Use padding", {"a.cpp": "int f() { return pad(); }\n"})

    [finding] = story.run("check", "v2..new", "--previous", "v1..old", "--json", code=1).json["findings"]

    assert finding["removed_by"]["subject"] == "Move"


def test_a_type_whose_methods_fill_many_files_is_still_known(found):
    method = "package lib\nfunc (c *Client) M{0}() {{}}\ntype T{0} struct{{}}\nfunc (t T{0}) Close() {{}}\n"
    crowd = {f"lib/m{number}.go": method.format(number) for number in range(120)}
    upstream, release, fork = go(
        "type Client struct{}\nfunc (c *Client) Close() {}",
        "type Client struct{}",
        "func F(c *lib.Client) { c.Close() }",
    )

    assert found(upstream | crowd, fork, release=release) == ["error missing-attribute Close"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_cause_is_found_in_a_large_file_whose_other_functions_are_not_parsed(story, line_end):
    bodies = [
        "    return 1;\n",
        '    puts("{");\n',
        "#ifdef A\n    if (a) {\n#else\n    if (b) {\n#endif\n    }\n",
        "    /* a comment {\n}\n    */\n",
    ]
    bodies += bodies[:1] * 2000
    filler = "".join(f"int g{number}(void) {{\n{body}}}\n" for number, body in enumerate(bodies))

    def header(pad):
        return {"lib.h": f"struct S {{\n    {pad}\n}};\n{filler}".replace("\n", line_end)}

    story.release("v1", header("int pad;"))
    story.upstream("Retype", header("long pad;"))
    story.upstream("Remove", header("int other; // was pad"))
    story.release("v2", header("int more; // was pad"))
    for branch, base in (("old", "v1"), ("new", "v2")):
        story.branch(branch, base)
        story.commit("Use padding", {"a.cpp": "int f(S s) { return s.pad; }\n"})

    [finding] = story.run("check", "v2..new", "--previous", "v1..old", "--json", code=1).json["findings"]

    assert finding["removed_by"]["subject"] == "Remove"


def test_a_use_is_judged_the_same_whatever_else_the_fork_uses(found):
    """Upstream's broken use is in too large a file to count, even where another name has had it parsed."""
    small = {f"s{number}.c": "// f\n" for number in range(45)}
    upstream = {
        "lib.h": "int f(void);\n",
        "big.c": "struct T { int m; };\nint h(void) { return f(); }\n",
        **small,
    }
    alone = "int g(void) { return f(); }\n"
    after_another = f"int e(struct T t) {{ return t.m; }}\n{alone}"

    verdicts = [found(upstream, {"fork.c": text}, release={"lib.h": ""}) for text in (alone, after_another)]

    assert verdicts[0] == verdicts[1] == ["error undefined-name f"]


def test_a_function_that_moved_into_a_namespace_can_no_longer_be_imported(found):
    inside = "export namespace N { export function f() {} }"
    upstream, release, fork = ts("export function f() {}", inside, 'import { f } from "./lib";')

    assert found(upstream, fork, release=release) == ["error missing-import f"]


@pytest.mark.parametrize(("goes_first", "cause"), [(True, None), (False, "Delete the base")])
def test_deleting_a_base_is_no_cause_where_nothing_derived_from_it_any_more(story, goes_first, cause):
    base = "struct B { int f(); };\n"
    story.release("v1", {"lib.h": base + "struct C : B { int a; };\n"})
    if goes_first:
        story.upstream("Stand alone", {"lib.h": base + "struct C { int a; };\n"})
    story.upstream("Delete the base", {"lib.h": "struct C { int a; };\n"}, tag="v2")
    for branch, start in (("old", "v1"), ("new", "v2")):
        story.branch(branch, start)
        story.commit("Use", {"a.cpp": "int g(C *c) { return c->f(); }\n"})

    [finding] = story.run("check", "v2..new", "--previous", "v1..old", "--json", code=1).json["findings"]

    assert (finding["removed_by"] or {}).get("subject") == cause
