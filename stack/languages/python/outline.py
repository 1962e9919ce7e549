"""What a file defines: its names, its classes and its exports."""

import ast
from collections.abc import Sequence

from stack.languages.python.facts import (
    UNKNOWN,
    Binding,
    Chain,
    Class,
    Field,
    Outline,
)
from stack.languages.python.functions import read_function
from stack.languages.python.scopes import Scope
from stack.languages.python.syntax import (
    FunctionNode,
    import_source,
    is_none,
    last_name,
    literal_texts,
    text_of,
    unquoted,
)
from stack.languages.python.writes import read_writes


def read_outline(scopes: Sequence[Scope], source: bytes) -> Outline:
    module = scopes[0]
    if b":=" in source:
        _bind_walruses(module)
    outline = Outline(edits_search_path=b"sys.path" in source or b"__path__" in source)
    by_node: dict[ast.AST, Scope] = {scope.node: scope for scope in scopes}
    for scope in scopes:
        node, parent = scope.node, scope.parent
        if isinstance(node, ast.ClassDef):
            outline.classes[scope.name] = _read_class(scope, node, by_node)
        elif isinstance(node, FunctionNode) and parent and isinstance(parent.node, FunctionNode):
            outline.names.setdefault(scope.name, []).append(read_function(node, parent, by_node))
    outline.names.update(_bindings(module, by_node))
    for scope in scopes:
        read_writes(outline, scope)
    for statement, _ in module.statements:
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
            outline.stars.append(import_source(statement))
    outline.exported = _exported(module)
    if "__getattr__" in module.bound:
        _read_module_getattr(outline, module)
    return outline


def _read_module_getattr(outline: Outline, module: Scope) -> None:
    answered = _answered_names(module)
    outline.answers_anything = answered is None
    for name in answered or ():
        outline.names.setdefault(name, [UNKNOWN])


def _bind_walruses(module: Scope) -> None:
    for statement in module.node.body:
        if not isinstance(statement, FunctionNode | ast.ClassDef):
            for node in ast.walk(statement):
                if isinstance(node, ast.NamedExpr):
                    module.bind(node.target.id, UNKNOWN)


def _bindings(scope: Scope, by_node: dict[ast.AST, Scope]) -> dict[str, list[Binding]]:
    names: dict[str, list[Binding]] = {}
    for name, values in scope.bound.items():
        bindings = names[name] = []
        for bound in values:
            if not isinstance(bound, FunctionNode):
                if not is_none(bound):
                    bindings.append(scope.value(bound))
                continue
            decorators = {last_name(decorator) for decorator in bound.decorator_list}
            if not decorators and len(values) > 1 and bound in scope.node.body:
                bindings.clear()  # no branch leads around this definition
            if not decorators & {"overload", "setter", "deleter"}:
                bindings.append(read_function(bound, scope, by_node))
    return names


def _read_class(scope: Scope, node: ast.ClassDef, by_node: dict[ast.AST, Scope]) -> Class:
    around = scope.parent or scope
    options = _options(node.keywords)
    for decorator in node.decorator_list:
        if isinstance(decorator, ast.Call):
            options |= _options(decorator.keywords)
    return Class(
        names=_bindings(scope, by_node),
        bases=_bases(node, around),
        decorators=tuple(map(around.chain, node.decorator_list)),
        metaclass=_metaclass(node, around),
        attributes=_slots(scope),
        fields=_fields(scope, options.get("kw_only", False)),
        generates_init=options.get("init", True),
        is_frozen=options.get("frozen", False),
        setters=_setters(scope),
    )


def _bases(node: ast.ClassDef, around: Scope) -> tuple[Chain, ...]:
    bases = []
    for base in node.bases:
        bases.append(around.chain(base.value if isinstance(base, ast.Subscript) else base))
    return tuple(bases)


def _metaclass(node: ast.ClassDef, around: Scope) -> Chain | None:
    for keyword in node.keywords:
        if keyword.arg == "metaclass":
            return around.chain(keyword.value)
    return None


def _slots(scope: Scope) -> dict[str, list[Chain]]:
    slots: dict[str, list[Chain]] = {}
    for value in scope.bound.get("__slots__", ()):
        if isinstance(value, ast.expr):
            for name in literal_texts(value) or ():
                slots[name] = []
    return slots


def _setters(scope: Scope) -> list[str]:
    names = []
    for name, values in scope.bound.items():
        for value in values:
            if isinstance(value, FunctionNode) and "setter" in map(last_name, value.decorator_list):
                names.append(name)
                break
    return names


def _options(keywords: Sequence[ast.keyword]) -> dict[str | None, bool]:
    """The truth of each keyword argument that is a constant."""
    options = {}
    for keyword in keywords:
        if isinstance(keyword.value, ast.Constant):
            options[keyword.arg] = bool(keyword.value.value)
    return options


def _fields(scope: Scope, keyword_only: bool) -> list[Field]:
    fields = []
    for statement, _ in scope.statements:
        if not (isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)):
            continue
        name, value = statement.target.id, statement.value
        annotation = last_name(unquoted(statement.annotation))
        if annotation == "KW_ONLY":
            keyword_only = True
        elif isinstance(value, ast.Call) and last_name(value) == "field":
            options = _options(value.keywords)
            optional = any(keyword.arg in ("default", "default_factory", None) for keyword in value.keywords)
            is_keyword_only = options.get("kw_only", keyword_only)
            fields.append(Field(name, optional, is_keyword_only, in_init=options.get("init", True)))
        else:
            optional = value is not None or len(scope.bound.get(name, ())) > 1
            fields.append(Field(name, optional, keyword_only, in_init=annotation != "ClassVar"))
    return fields


def _exported(module: Scope) -> list[str] | None:
    names = None
    for statement, _ in module.statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id="__all__")], value=value)
                | ast.AnnAssign(target=ast.Name(id="__all__"), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(id="__all__"), value=value)
            ):
                texts = literal_texts(value)
            case ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name(id="__all__")), args=[value])):
                text = text_of(value)
                texts = [text] if text else literal_texts(value)
            case _:
                continue
        if texts is None:
            return None
        names = [*(names or ()), *texts]
    return names


def _answered_names(module: Scope) -> list[str] | None:
    """The names of a module `__getattr__` that is a row of `if name == ...` or `if name in ...`."""
    function = module.bound["__getattr__"][-1]
    if not isinstance(function, ast.FunctionDef) or not function.args.args:
        return None
    names = []
    pending = list(function.body)
    while pending:
        match pending.pop():
            case ast.If(test=ast.Compare(ast.Name(id=asked), [ast.Eq() | ast.In()], [choice]), orelse=rest):
                text = text_of(choice)
                texts = [text] if text else _fixed_texts(module, choice)
                if asked != function.args.args[0].arg or texts is None:
                    return None
                names += texts
                pending += rest
            case ast.Raise() | ast.Import() | ast.ImportFrom() | ast.Global() | ast.Expr(ast.Constant()):
                pass
            case _:
                return None
    return names if isinstance(function.body[-1], ast.Raise) else None


def _fixed_texts(module: Scope, node: ast.expr) -> list[str] | None:
    """The strings of a literal, or of a global table that is set once and then only looked up."""
    if not isinstance(node, ast.Name):
        return literal_texts(node)
    bound = module.bound.get(node.id, [])
    for inner in ast.walk(module.node):
        stored = isinstance(inner, ast.Subscript) and isinstance(inner.ctx, ast.Store)
        grown = isinstance(inner, ast.Attribute) and inner.attr not in ("get", "items", "keys", "values")
        if (stored or grown) and last_name(vars(inner)["value"]) == node.id:
            return None
    if len(bound) == 1 and isinstance(bound[0], ast.expr):
        return literal_texts(bound[0])
    return None
