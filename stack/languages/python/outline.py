"""What a file defines: its names, its classes, and the attributes that it sets."""

import ast
from collections.abc import Sequence

from stack.languages.python.facts import (
    CLASS,
    CLS,
    SELF,
    SUPER,
    UNKNOWN,
    Binding,
    Chain,
    Class,
    Field,
    Namespace,
    Outline,
)
from stack.languages.python.functions import read_function
from stack.languages.python.scopes import Bound, Scope
from stack.languages.python.syntax import (
    FunctionNode,
    import_source,
    is_none,
    last_name,
    literal_texts,
    name_pattern,
    text_of,
    unquoted,
)


def read_outline(scopes: Sequence[Scope], source: bytes) -> Outline:
    module = scopes[0]
    if b":=" in source:
        _bind_walruses(module)
    outline = Outline(edits_search_path=b"sys.path" in source or b"__path__" in source)
    by_node: dict[ast.AST, Scope] = {scope.node: scope for scope in scopes}
    for scope in scopes:
        if isinstance(scope.node, ast.ClassDef):
            outline.classes[scope.name] = _read_class(scope, scope.node, by_node)
        elif (
            isinstance(scope.node, FunctionNode)
            and scope.parent
            and isinstance(scope.parent.node, FunctionNode)
        ):
            outline.names.setdefault(scope.name, []).append(read_function(scope.node, scope.parent, by_node))
    outline.names.update(_bindings(module, by_node))
    for scope in scopes:
        _Setters(outline, scope).read()
    outline.stars = [
        import_source(statement)
        for statement, _ in module.statements
        if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"
    ]
    outline.exported = _exported(module)
    if "__getattr__" in module.bound:
        answered = _answered_names(module)
        outline.answers_anything = answered is None
        for name in answered or ():
            outline.names.setdefault(name, [UNKNOWN])
    return outline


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
                bindings += [] if is_none(bound) else [scope.value(bound)]
                continue
            decorators = {last_name(decorator) for decorator in bound.decorator_list}
            if not decorators and len(values) > 1 and bound in scope.node.body:
                bindings.clear()  # no branch leads around this definition
            if not decorators & {"overload", "setter", "deleter"}:
                bindings.append(read_function(bound, scope, by_node))
    return names


def _read_class(scope: Scope, node: ast.ClassDef, by_node: dict[ast.AST, Scope]) -> Class:
    around = scope.parent or scope
    calls = [decorator for decorator in node.decorator_list if isinstance(decorator, ast.Call)]
    options = _options([*node.keywords, *(keyword for call in calls for keyword in call.keywords)])
    read = Class(
        names=_bindings(scope, by_node),
        bases=tuple(
            around.chain(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases
        ),
        decorators=tuple(around.chain(decorator) for decorator in node.decorator_list),
        metaclass=next((around.chain(k.value) for k in node.keywords if k.arg == "metaclass"), None),
        fields=_fields(scope, options.get("kw_only", False)),
        generates_init=options.get("init", True),
        is_frozen=options.get("frozen", False),
        setters=[
            name
            for name, values in scope.bound.items()
            if any(
                isinstance(v, FunctionNode) and "setter" in map(last_name, v.decorator_list) for v in values
            )
        ],
    )
    for slots in scope.bound.get("__slots__", ()):
        read.attributes.update(
            {name: [] for name in (isinstance(slots, ast.expr) and literal_texts(slots)) or ()}
        )
    return read


def _options(keywords: Sequence[ast.keyword]) -> dict[str | None, bool]:
    return {k.arg: bool(k.value.value) for k in keywords if isinstance(k.value, ast.Constant)}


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
            fields.append(
                Field(name, optional, options.get("kw_only", keyword_only), options.get("init", True))
            )
        else:
            optional = value is not None or len(scope.bound.get(name, ())) > 1
            fields.append(Field(name, optional, keyword_only, annotation != "ClassVar"))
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
                texts = [text] if (text := text_of(value)) else literal_texts(value)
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
                texts = [text] if (text := text_of(choice)) else _fixed_texts(module, choice)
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
    return literal_texts(bound[0]) if len(bound) == 1 and isinstance(bound[0], ast.expr) else None


def _builds_on_itself(target: ast.Attribute, value: Bound) -> bool:
    """`self.size = self.size * 2` defines nothing."""
    return type(value) is ast.BinOp and any(
        type(side) is ast.Attribute
        and side.attr == target.attr
        and ast.dump(side.value) == ast.dump(target.value)
        for side in (value.left, value.right)
    )


class _Setters:
    """Reads the attributes and globals that one scope sets, by assignment or by `setattr` and its kin."""

    def __init__(self, outline: Outline, scope: Scope) -> None:
        self._outline = outline
        self._scope = scope

    def read(self) -> None:
        for target, value in self._scope.writes:
            if isinstance(target, ast.Attribute):
                if not _builds_on_itself(target, value):
                    self._set(self._receiver(target.value), target.attr, value)
            elif (receiver := self._dictionary_of(target.value)) is not None:
                self._set_computed(receiver, target.slice)
            elif last_name(target.value) == "modules" and last_name(target.slice) == "__name__":
                self._outline.answers_anything = True
        for statement, _ in self._scope.statements:
            if isinstance(statement, ast.Expr | ast.Return) and isinstance(statement.value, ast.Call):
                self._read_call(statement.value)

    def _read_call(self, call: ast.Call) -> None:
        name = last_name(call)
        if name == "__init__" and isinstance(call.func, ast.Attribute) and (owner := self._scope.method_of):
            self._outline.classes[owner.name].initialisers.append(self._initialised(call.func.value))
        elif name in ("setattr", "__setattr__") and len(call.args) == 3:
            self._set_computed(self._receiver(call.args[0]), call.args[1])
        elif name in ("exec", "execfile") and self._scope.parent is None:
            self._outline.dynamic = True
        elif not isinstance(call.func, ast.Attribute):
            if any(self._dictionary_of(argument) == () for argument in call.args):
                self._outline.dynamic = True
        elif (
            name in ("update", "setdefault")
            and (receiver := self._dictionary_of(call.func.value)) is not None
        ):
            self._set_computed(receiver, call.args[0] if name == "setdefault" and call.args else call)
        elif name.startswith(("register_", "add_", "__setattr__")) and call.args:
            # Frameworks define attributes by name, as in self.register_buffer("scale", ...).
            receiver = self._receiver(call.func.value)
            if self._class_of(receiver) and (name == "__setattr__" or name_pattern(call.args[0])):
                self._set_computed(receiver, call.args[0])

    def _initialised(self, node: ast.expr) -> Chain:
        """`super(Base, self)` goes on after that base."""
        if isinstance(node, ast.Call) and last_name(node) == "super" and node.args:
            return (*self._scope.chain(node.args[0]), SUPER)
        return self._scope.chain(node)

    def _receiver(self, node: ast.expr) -> Chain:
        """Like `Scope.chain`, with the empty chain for the module itself."""
        match node:
            case (
                ast.Attribute(value=inner, attr="__class__")
                | ast.Call(func=ast.Name(id="type"), args=[inner])
            ):
                return self._receiver(inner)
            case ast.Subscript(slice=ast.Name(id="__name__")):
                return ()
            case ast.Name(id=name):
                for bound in self._scope.owner(name).bound.get(name, ()):
                    if isinstance(bound, ast.Subscript):
                        return self._receiver(bound)
                    if (
                        isinstance(bound, ast.Call)
                        and last_name(bound) == "__new__"
                        and self._scope.method_of
                    ):
                        return (CLASS + self._scope.method_of.name, SELF)
        return self._scope.chain(node)

    def _dictionary_of(self, node: ast.expr) -> Chain | None:
        match node:
            case (
                ast.Attribute(value=inner, attr="__dict__") | ast.Call(func=ast.Name(id="vars"), args=[inner])
            ):
                return self._receiver(inner)
            case ast.Call(func=ast.Name(id=name), args=[]) if name in ("globals", "locals", "vars"):
                return () if name == "globals" or self._scope.parent is None else None
        return None

    def _class_of(self, receiver: Chain) -> Class | None:
        if receiver[1:] in ((SELF,), (CLS,)) and receiver[0].startswith(CLASS):
            return self._outline.classes[receiver[0][1:]]
        return None

    def _set(self, receiver: Chain, name: str, value: Bound) -> None:
        if not receiver:
            self._outline.names.setdefault(name, []).append(UNKNOWN)
        elif owner := self._class_of(receiver):
            owner.dynamic |= name == "__dict__"
            values = owner.attributes.setdefault(name, [])
            method = self._scope.name.rpartition(".")[2]
            if method != "__init__" and method not in owner.set_later.setdefault(name, []):
                owner.set_later[name].append(method)
            if not is_none(value) and (chain := self._scope.value(value)) not in values:
                values.append(chain)
        elif receiver not in (receivers := self._outline.writes.setdefault(name, [])):
            receivers.append(receiver)

    def _set_computed(self, receiver: Chain, key: ast.expr) -> None:
        owner: Namespace | None = self._class_of(receiver) if receiver else self._outline
        names = [text] if (text := text_of(key)) else self._looped_texts(key)
        for name in names or ():
            self._set(receiver, name, UNKNOWN)
        if names is None and owner:
            if pattern := name_pattern(self._scope.assigned(key) or key):
                owner.patterns.append(pattern)
            else:
                owner.dynamic = True

    def _looped_texts(self, key: ast.expr) -> list[str] | None:
        """The values of `name` in `for name in ("a", "b")`."""
        if not isinstance(key, ast.Name) or len(self._scope.bound.get(key.id, ())) != 1:
            return None
        for statement, _ in self._scope.statements:
            if isinstance(statement, ast.For) and last_name(statement.target) == key.id:
                return literal_texts(statement.iter)
        return None
