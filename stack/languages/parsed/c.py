"""C and C++, which share their headers. The C++ grammar also reads CUDA and HIP."""

import functools
import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from stack.languages.lexing import NEVER
from stack.languages.parsed.source import Listing, Parsed

if TYPE_CHECKING:
    from stack.languages.parsed.facts import Facts

HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc")
_ONLY_CPP = re.compile(rb"\n(?:template *<|namespace [\w: ]*\{)")
_C = """
(function_definition declarator: (_) @name) @function
(declaration type: (_) @type declarator: (_) @name) @whole
(field_declaration type: (_) @type declarator: (_) @name) @whole
(parameter_declaration type: (_) @type declarator: (_) @local)
(type_definition type: (_) @base declarator: (_) @name) @whole
(type_definition type: (_ !name body: (_) @class) declarator: (type_identifier) @title)
(struct_specifier name: (_)? @name body: (_)) @class
(union_specifier name: (_)? @name body: (_)) @class
(enum_specifier name: (_)? @name body: (_)) @enum
(enumerator name: (_) @name) @whole
(preproc_def name: (_) @name @global) @whole
(preproc_function_def name: (_) @name @global parameters: (_) @parameters) @whole
(expression_statement (binary_expression left: (call_expression) operator: "*"
  right: [(identifier) @local (assignment_expression left: (identifier) @local)]))
[(compound_statement) (for_statement)] @block
[(declaration (storage_class_specifier "static"))
 (function_definition (storage_class_specifier "static"))] @private
(preproc_include path: (_) @module)
(field_expression argument: (_) @receiver field: (_) @member)
(field_designator (field_identifier) @member)
(call_expression function: (_) @callee arguments: (_) @arguments)
[(identifier) (type_identifier)] @use
(preproc_arg) @unclear @inline
[(preproc_params) (preproc_defined) (attribute_specifier)] @ignored
(preproc_ifdef name: (_) @ignored)
(preproc_if condition: (_) @ignored)
(preproc_elif condition: (_) @ignored)
[(preproc_ifdef "#ifdef" name: (_) @guard) (preproc_if condition: (_) @guard)
 (preproc_elif condition: (_) @guard)] @guarded
"""
_CPP = """
(class_specifier name: (_)? @name body: (_)) @class
(class_specifier name: (_) @name (base_class_clause (_) @base))
(struct_specifier name: (_) @name (base_class_clause (_) @base))
(enum_specifier ["class" "struct"] name: (_) @name body: (_)) @class
(declaration !type declarator: (_) @name) @whole
(alias_declaration name: (_) @name type: (_) @base) @whole
(namespace_definition name: (_) @title) @space
(namespace_definition !name) @space @private
(namespace_alias_definition name: (_) @name (_) @base)
(using_declaration "namespace" (_) @module) @opened
((using_declaration (qualified_identifier) @alias) @private (#not-match? @private "^using.namespace"))
(optional_parameter_declaration type: (_) @type declarator: (_) @local)
(variadic_parameter_declaration declarator: (_) @local)
(for_range_loop type: (_) @type declarator: (_) @local)
[(for_range_loop) (catch_clause)] @block
(lambda_expression) @function
(structured_binding_declarator) @pattern
(lambda_capture_initializer left: (_) @local)
(qualified_identifier scope: (_) @qualifier name: [(identifier) (type_identifier) (template_function)
  (template_type)] @qualified)
(field_initializer (field_identifier) @use)
(function_declarator declarator: (field_identifier) @override parameters: (_) @parameters (virtual_specifier))
(template_parameter_list) @ignored
"""


class Cpp(Parsed):
    has_macros = True
    title = "C/C++"
    suffixes = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", *HEADERS)
    GRAMMAR = ("tree_sitter_cpp", "language")
    QUERY = _C + _CPP
    sharing = "project"
    has_implicit_receiver = True
    is_well_parsed = False
    IMPORT_STATEMENT = rb"[ \t]*#[ \t]*include\b[^\n]*\n|using (?:namespace )?[\w:]+;[^\n]*\n"
    LONG_STRING = rb'(?s:(?<=R)"\(.*?\)")'
    TYPE = re.compile(
        rb"\b(?:class|struct|union|enum|using|namespace)\s+(?:(?:class|[A-Z_]+)\s+)?(\w+)\s*(?:final\b|[:{<=])"
        rb"|\btypedef\b[^;{]*?(\w+)\s*;|\n\} *(\w+);"
    )
    INNER = (
        *("declarator", "function", "field", "name", "type"),
        *("reference_declarator", "parenthesized_declarator", "variadic_declarator"),
    )
    ACCESS_SIGNS = (".", "->")
    OPTIONAL = frozenset({"optional_parameter_declaration"})
    VARIADIC = frozenset(
        {"...", "variadic_parameter", "variadic_parameter_declaration", "parameter_pack_expansion"}
    )
    WRAPPERS = frozenset({"unique_ptr", "shared_ptr"})
    # A macro before the name of a class, the launch of a CUDA kernel, and what `#if 0` switches off.
    NOISE = re.compile(
        rb"(?:class|struct) ([A-Z][A-Z_0-9]+) (?!final)\w+\s*(?:final\b|[:{])|(<<<[^;]*?>>>)"
        rb"|#if 0\b((?:[^#]++|#if(?:[^#]++|#(?!if|endif))*+#endif|#(?!if|el|endif))*+)(?=#e)"
    )
    GENERATORS = (
        *(".in", ".def", ".proto", ".td", ".y", ".l", ".ac", ".cmake"),
        *("CMakeLists.txt", "Makefile", "meson.build"),
    )

    @classmethod
    def locate(cls, module: str, path: str, files: Listing) -> Sequence[str]:
        """The include path is not known, so any folder may be on it."""
        ending = posixpath.normpath(module).rpartition("../")[2]
        return files.named(ending) or files.named(f"{ending}.in")

    @classmethod
    def passes_on(cls, text: bytes, space: str) -> bool:
        opening = rb"\b(?:inline|using)\s+(?:namespace\s+)?[\w:]*\b%s\s*[;{]" % re.escape(space).encode()
        return bool(re.search(opening, text))

    @classmethod
    def is_shared(cls, path: str) -> bool:
        return path.endswith(HEADERS)


class C(Cpp):
    GRAMMAR = ("tree_sitter_c", "language")
    QUERY = _C
    LONG_STRING = NEVER


class Header(Cpp):
    """A `.h` file. It may be C, in which the C++ grammar misses some definitions."""

    @functools.cached_property
    def facts(self) -> "Facts":
        from msgspec.structs import replace

        as_cpp = Cpp(self.text).facts
        # The C grammar is slow on C++, and adds only misreadings.
        if not as_cpp.unparsed or (_ONLY_CPP.search(self.text) and b"__cplusplus" not in self.text):
            return as_cpp
        return replace(as_cpp, defined={**C(self.text).defined(), **as_cpp.defined})


DIALECTS = {".c": C, ".h": Header}
