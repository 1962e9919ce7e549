"""Go. A folder is a package."""

import posixpath
import re
from collections.abc import Sequence

from stack.languages.parsed.source import Listing, Parsed
from stack.languages.source import as_name

_MODULE = re.compile(rb'^module\s+"?([^\s"]+)', re.MULTILINE)
_UNNAMED_IMPORT = re.compile(rb'\s*(?:import )?"[^"/]*\.')
_TEST = "_test.go"


class Go(Parsed):
    title = "Go"
    suffixes = (".go",)
    GRAMMAR = ("tree_sitter_go", "language")
    QUERY = """
    (function_declaration name: (_) @name parameters: (_) @parameters) @function
    (method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name
      parameters: (_) @parameters) @function
    (func_literal) @function
    (type_spec name: (_) @name type: [(struct_type) (interface_type)]) @class
    (type_spec name: (_) @name type: [(type_identifier) (qualified_type) (generic_type)] @base) @whole
    (type_spec name: (_) @name) @whole
    (type_alias name: (_) @name type: (_) @base) @whole
    (type_spec name: (_) @name type: (struct_type (_ (field_declaration !name type: (_) @base)))) @class
    (type_spec name: (_) @name type: (interface_type (type_elem (_) @base))) @class
    (field_declaration (field_identifier) @name type: (_) @type) @whole
    (field_declaration !name type: (_) @alias @type) @whole
    (method_elem name: (_) @name parameters: (_) @parameters) @whole
    (const_spec (identifier) @name) @whole
    (var_spec (identifier) @name type: (_)? @type) @whole
    (parameter_declaration (identifier) @local type: (_) @type)
    (variadic_parameter_declaration name: (_) @local)
    (type_parameter_declaration (identifier) @local)
    (short_var_declaration left: (_ . (identifier) @local .) right: (_ . [(composite_literal type: (_) @type)
      (unary_expression operand: (composite_literal type: (_) @type))] .))
    (short_var_declaration left: (_) @pattern)
    (range_clause left: (_) @pattern)
    (receive_statement left: (_) @pattern)
    (type_switch_statement alias: (_) @pattern)
    [(block) (if_statement) (for_statement)] @block
    (import_spec name: (package_identifier) @name path: (_) @module) @private @whole
    (import_spec name: (blank_identifier) path: (_) @module)
    (import_spec name: (dot) path: (_) @module) @opened
    (import_spec !name path: (_) @module) @unnamed
    (selector_expression operand: (_) @receiver field: (_) @member)
    (qualified_type package: (_) @receiver @use name: (_) @member)
    (composite_literal type: [(type_identifier) (qualified_type)] @type
      body: (_ (keyed_element . (literal_element (identifier) @member))))
    (call_expression function: (_) @callee arguments: (_) @arguments)
    [(identifier) (type_identifier)] @use
    """
    sharing = "folder"
    reserved = Parsed.reserved | frozenset(b"any clear max min error string bool byte err func range".split())
    IMPORT_STATEMENT = rb'(?:import |[ \t]+)(?:[\w.]+ )?"[^"\n]+"[ \t]*(?://[^\n]*|\r)?\n'
    AROUND_IMPORTS = b"import (\n%s)"
    TYPE = re.compile(rb"\btype (\w+)|\n\t(\w+) +(?:struct|interface|=)|\nfunc \((?:\w+ )?\*?(\w+)")
    INNER = ("field", "name", "type", "pointer_type")
    ACCESS = "selector_expression"
    VARIADIC = frozenset({"variadic_parameter_declaration", "variadic_argument"})
    VENDORED = "/vendor/"
    GENERATORS = (".proto", ".y", ".s")

    def _holds_imports(self, line: int) -> bool:
        return self.lines[line].startswith(b"import")

    @classmethod
    def locate(cls, module: str, path: str, files: Listing) -> Sequence[str]:
        located = []
        for manifest in files.named("go.mod"):
            declared = _MODULE.search(files.read(manifest))
            if not declared or not f"{module}/".startswith(f"{as_name(declared[1])}/"):
                continue
            below = module[len(declared[1]) + 1 :]
            folder = posixpath.join(posixpath.dirname(manifest), below).rstrip("/")
            for file in files.within(folder):
                if file.endswith(".go") and (path.endswith(_TEST) or not file.endswith(_TEST)):
                    located.append(file)
        return located

    @classmethod
    def names_of_module(cls, module: str) -> list[str]:
        """A package need not be named as its folder is, but nearly always takes a word from it."""
        last = re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
        # A last part such as v1 is the module's major version, or else the package's own name.
        version = re.findall(r"/(v\d+)$", module)
        return list(dict.fromkeys([*re.findall(r"\w+", last), re.sub(r"^go-|\W", "", last), *version]))

    @classmethod
    def hides_its_name(cls, statement: bytes) -> bool:
        """Outside the standard library, whose paths have no dot, only the package itself says its name."""
        return bool(_UNNAMED_IMPORT.match(statement))
