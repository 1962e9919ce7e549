"""Rust. A path is followed by its last two parts, and what a module imports counts as its own."""

import posixpath
import re
from collections.abc import Sequence

from stack.languages.parsed.source import Listing, Parsed

_ROOTS = ("lib", "main", "build")
_TARGET_FOLDERS = ("tests", "examples", "benches", "bin")


class Rust(Parsed):
    has_macros = True
    title = "Rust"
    suffixes = (".rs",)
    GRAMMAR = ("tree_sitter_rust", "language")
    QUERY = """
    (function_item name: (_) @name parameters: (_) @parameters) @function
    (function_signature_item name: (_) @name parameters: (_) @parameters) @function
    (closure_expression) @function
    [(struct_item name: (_) @name) (union_item name: (_) @name) (enum_item name: (_) @name)] @class
    (trait_item name: (_) @name bounds: (_)? @base) @class
    (impl_item type: (_) @title) @class
    (impl_item trait: (_) @base type: (_) @title)
    (impl_item trait: (_) @type
      body: (_ (function_item name: (_) @ignored @override parameters: (_) @parameters)))
    (impl_item type: (_) @title body: (_ (type_item name: (_) @_t (#eq? @_t "Target") type: (_) @base)))
    (type_item name: (_) @name type: (_) @base) @whole
    (field_declaration name: (_) @name type: (_) @type) @whole
    [(enum_variant name: (_) @name) (const_item name: (_) @name) (static_item name: (_) @name)
      (associated_type name: (_) @name) (mod_item name: (_) @name)] @whole
    (enum_variant name: (_) @name body: (ordered_field_declaration_list) @parameters) @whole
    (macro_definition name: (_) @name @global) @whole @unclear
    (mod_item name: (_) @title body: (_)) @space
    (parameter pattern: (identifier) @local type: (_) @type)
    (let_declaration pattern: (identifier) @local type: (_) @type)
    [(parameter pattern: (_) @pattern) (let_declaration pattern: (_) @pattern)
     (match_arm pattern: (_) @pattern) (let_condition pattern: (_) @pattern)
     (for_expression pattern: (_) @pattern)]
    (closure_parameters (_) @pattern)
    [(block) (match_arm)] @block
    (use_declaration argument: [(identifier) (scoped_identifier)] @alias)
    (use_list [(identifier) (scoped_identifier)] @alias)
    (scoped_use_list path: (_) @alias list: (_ (self)))
    (use_as_clause alias: (_) @alias)
    (use_wildcard (_) @module) @opened
    (scoped_use_list path: (_) @qualifier list: (_ [(identifier) @qualified
      (use_as_clause path: (identifier) @qualified)]))
    (scoped_identifier path: (_) @qualifier name: (_) @qualified)
    (scoped_type_identifier path: (_) @qualifier name: (_) @qualified)
    (field_expression value: (_) @receiver field: (_) @member)
    (struct_expression name: (_) @type body: (_ (field_initializer field: (_) @member)))
    (struct_pattern type: (_) @type (field_pattern name: (_) @member))
    (call_expression function: (_) @callee arguments: (_) @arguments)
    (token_tree) @flat
    (source_file [(macro_invocation) (expression_statement (macro_invocation))] @unclear)
    [(identifier) (type_identifier)] @use
    [(attribute_item) (lifetime) (label) (type_parameters) (macro_rule)] @ignored
    """
    sharing = "imports"
    reserved = Parsed.reserved | frozenset(b"Self Some None Ok Err let mut match pub".split())
    STRING = rb""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\[^\n][^'\n]*)'"""
    LONG_STRING = rb'(?s:(?<=r)#"(?:.*?)"#|"(?:[^"\\\n]|\\[^\n])*+\\?\n(?:[^"\\]|\\.)*+")'
    IMPORT = re.compile(rb"\s*(pub(\([\w ]+\))? )?use\b")
    IMPORT_STATEMENT = rb"[ \t]*(?:pub(?:\([\w ]+\))? )?use [^;]*;[ \t]*(?://[^\n]*|\r)?\n"
    TYPE = re.compile(
        rb"\b(?:struct|enum|union|trait|type|for(?= [A-Z])) (\w+)|\bimpl(?:<[^\n]*?>)? (\w++)(?![^\n{]* for )"
    )
    INNER = ("function", "field", "name", "type", "trait")
    OPTIONAL = frozenset({"self_parameter", "self"})  # given or not, by how the method is called
    VARIADIC = frozenset({"variadic_parameter", ".."})
    BINDERS = ("identifier", "shorthand_field_identifier")
    WRAPPERS = frozenset({"Arc", "Box", "Rc"})
    VENDORED = "/vendor/"
    GENERATORS = (".proto", ".lalrpop", "Cargo.toml")

    @classmethod
    def locate(cls, module: str, path: str, files: Listing) -> Sequence[str]:
        return [*files.named(f"{module}.rs"), *files.named(f"{module}/mod.rs")]

    @classmethod
    def may_define(cls, text: bytes, name: str) -> bool:
        escaped = re.escape(name).encode()
        # The ends of fn, struct, macro_rules!, const and static: a look-behind needs one width.
        return bool(re.search(rb"%s\b(?<=(?:fn|ct|s!|st|ic) %s)" % (escaped, escaped), text))

    @classmethod
    def spaces_of(cls, path: str) -> tuple[str, ...]:
        return (_module_path(path).rpartition("/")[2],)

    @classmethod
    def is_compiled(cls, path: str, files: Listing) -> bool:
        """False only where its parent module is found, and does not name it."""
        folder, _, name = _module_path(path).rpartition("/")
        if name in _ROOTS or posixpath.basename(folder) in _TARGET_FOLDERS:
            return True
        parents = [f"{folder}.rs", *(posixpath.join(folder, f"{stem}.rs") for stem in ("mod", "lib", "main"))]
        escaped = re.escape(name).encode()
        declared = re.compile(rb'^(?!\s*//).*\b(mod (r#)?%s\b|%s\.rs"|automod)' % (escaped, escaped), re.M)
        has_parent = False
        for parent in parents:
            if text := files.read(parent):
                if declared.search(text) and cls.is_compiled(parent, files):
                    return True
                has_parent = True
        return not has_parent


def _module_path(path: str) -> str:
    return path.removesuffix(".rs").removesuffix("/mod")
