"""TypeScript, and JavaScript through the same grammar."""

import posixpath
import re
from collections.abc import Sequence

from stack.languages.parsed.source import Listing, Parsed

_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs")


class TypeScript(Parsed):
    title = "TypeScript/JavaScript"
    suffixes = (".ts", ".tsx", ".mts", ".cts", *_SCRIPTS)
    GRAMMAR = ("tree_sitter_typescript", "language_typescript")
    QUERY = """
    [(function_declaration name: (_) @name parameters: (_) @parameters)
     (generator_function_declaration name: (_) @name parameters: (_) @parameters)
     (function_signature name: (_) @name parameters: (_) @parameters)] @function
    (class_body (_ name: (_) @name parameters: (_) @parameters) @function)
    (interface_body (method_signature name: (_) @name parameters: (_) @parameters) @function)
    [(arrow_function) (function_expression) (generator_function)] @function
    (object (method_definition) @function)
    [(class_declaration name: (_) @name) (abstract_class_declaration name: (_) @name)
     (class name: (_)? @name)
     (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)] @class
    (_ name: (_) @name (class_heritage
      (_ [(identifier) (member_expression) (type_identifier) (generic_type)] @base)))
    (interface_declaration name: (_) @name (extends_type_clause (_) @base))
    (type_alias_declaration name: (_) @name value: (_) @base) @class
    (public_field_definition name: (_) @name type: (_)? @type) @whole
    (property_signature name: (property_identifier) @field type: (_)? @type) @whole
    (object_type (method_signature name: (_) @field))
    (object [(pair key: (_) @key) (method_definition name: (_) @key)])
    (object (shorthand_property_identifier) @key @use)
    (assignment_expression left: (member_expression object: (this) property: (_) @field))
    (formal_parameters (_ [(accessibility_modifier) "readonly"]
      pattern: (identifier) @field type: (_)? @type))
    (enum_body [(property_identifier) @name (enum_assignment name: (_) @name)])
    (lexical_declaration (variable_declarator name: (identifier) @name type: (_)? @type)) @whole
    (lexical_declaration (variable_declarator name: (identifier) @name
      value: [(arrow_function parameters: (_) @parameters) (new_expression constructor: (_) @type)])) @whole
    (variable_declaration (variable_declarator name: (identifier) @name)) @whole
    (_ (variable_declarator name: [(object_pattern) (array_pattern)] @pattern)) @whole
    (formal_parameters (_ pattern: (identifier) @local type: (_)? @type))
    (formal_parameters (_ pattern: [(object_pattern) (array_pattern) (rest_pattern)] @pattern))
    [(arrow_function parameter: (_) @pattern) (catch_clause parameter: (_) @pattern)
     (for_in_statement left: (_) @pattern) (function_expression name: (_) @pattern)]
    [(for_statement) (for_in_statement) (catch_clause)] @block
    (statement_block) @block
    [(internal_module name: (_) @name) (module name: (_) @name)] @space
    (export_statement declaration: [(_) @public (ambient_declaration (_) @public)])
    (export_statement "default" declaration: (_) @private)
    (import_statement source: (_) @module)
    (import_statement (import_clause (named_imports (import_specifier name: (_) @imported @name !alias)))
      source: (_) @module)
    (import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_) @name)))
      source: (_) @module)
    (import_statement (import_clause (namespace_import (_) @name)) source: (_) @module)
    (import_clause (identifier) @name)
    (import_require_clause (identifier) @name source: (_) @module)
    (import_alias . (identifier) @name)
    (export_statement source: (_) @module)
    (export_statement (export_clause (export_specifier name: (_) @imported)) source: (_) @module)
    [(export_specifier name: (_) @alias @public !alias) (export_specifier alias: (_) @alias @public)
     (namespace_export (_) @alias @public)]
    (export_statement "*" source: (_) @module) @opened
    (export_statement "=") @opened
    (call_expression function: (import) arguments: (_ . (string) @module))
    (call_expression function: (identifier) @_f (#eq? @_f "require") arguments: (_ . (string) @module))
    (member_expression object: (_) @receiver property: (_) @member)
    (nested_type_identifier module: (_) @receiver name: (_) @member)
    (call_expression function: (_) @callee arguments: (arguments) @arguments)
    (new_expression constructor: (_) @callee arguments: (_) @arguments)
    [(identifier) (type_identifier) (shorthand_property_identifier)] @use
    [(type_parameters) (index_signature name: (_))] @ignored
    """
    sharing = "imports"
    is_private = True
    LONG_STRING = rb"`(?s:[^`\\]|\\.)*+`"
    VERBATIM = Parsed.VERBATIM | {"jsx_element", "regex", "template_literal_type"}
    IMPORT_STATEMENT = (
        rb"""(?:import|export)\b(?:[\w$\s,*{}]*? from)? ['"][^'"\n]*['"];?[ \t]*(?://[^\n]*|\r)?\n"""
    )
    imports_in_order = True
    TYPE = re.compile(rb"\b(?:class|interface|enum|type) (\w+)")
    INNER = ("property", "name", "type_annotation")
    ACCESS = "member_expression"
    BINDERS = ("identifier", "shorthand_property_identifier_pattern")
    CONSTRUCTOR = "constructor"
    OPTIONAL = frozenset({"optional_parameter", "="})
    VARIADIC = frozenset({"rest_pattern", "spread_element"})
    WRAPPERS = frozenset({"Omit", "Partial", "Pick", "Readonly", "Required"})
    VENDORED = "/node_modules/"
    GENERATORS = (".proto", ".graphql", ".vue", ".svelte")

    @classmethod
    def is_compiled(cls, path: str, files: Listing) -> bool:
        """Qt's translations and video streams end in `.ts` too."""
        text = files.read(path)
        return not (text.startswith((b"<?xml", b"<!DOCTYPE", b"<TS")) or b"\0" in text)

    @classmethod
    def locate(cls, module: str, path: str, files: Listing) -> Sequence[str]:
        """A name that is not relative may start from any folder, or from an alias such as `@/`."""
        is_relative = module.startswith(".")
        if is_relative:
            module = posixpath.normpath(posixpath.join(posixpath.dirname(path), module))
        elif "/" not in module:
            return ()
        stem = re.sub(r"^[@~#]/|\.[cm]?jsx?$", "", module)
        suffixes = (".d.ts", *cls.suffixes)
        indexes = [f"/index{suffix}" for suffix in suffixes]
        located = []
        for ending in ("", *suffixes, *indexes, "/package.json"):
            tried = posixpath.normpath(stem + ending)
            for file in files.named(tried):
                if file == tried or not is_relative:
                    located.append(file)
        return located


class Tsx(TypeScript):
    GRAMMAR = ("tree_sitter_typescript", "language_tsx")
    BRACKETS = (b"{}",)  # the text of an element may have any other


class JavaScript(Tsx):
    counts_arguments = False
    # A CommonJS module may export any name.
    QUERY = Tsx.QUERY + '([(identifier) (property_identifier)] @opened (#eq? @opened "exports"))'


DIALECTS = {".tsx": Tsx, **dict.fromkeys(_SCRIPTS, JavaScript)}
