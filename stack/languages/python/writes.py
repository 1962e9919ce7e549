"""The attributes and globals that a scope sets, by assignment or by `setattr` and its kin."""

import ast

from stack.languages.python.facts import CLASS, CLS, SELF, SUPER, UNKNOWN, Chain, Class, Namespace, Outline
from stack.languages.python.scopes import Bound, Scope
from stack.languages.python.syntax import is_none, last_name, literal_texts, name_pattern, text_of


def read_writes(outline: Outline, scope: Scope) -> None:
    """Add them to the outline, which must have the file's classes already."""
    _WriteReader(outline, scope).read()


def _builds_on_itself(target: ast.Attribute, value: Bound) -> bool:
    """`self.size = self.size * 2` defines nothing."""
    if type(value) is not ast.BinOp:
        return False
    for side in (value.left, value.right):
        if type(side) is not ast.Attribute or side.attr != target.attr:
            continue
        if ast.dump(side.value) == ast.dump(target.value):
            return True
    return False


class _WriteReader:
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
        if name in ("setattr", "__setattr__") and len(call.args) == 3:
            self._set_computed(self._receiver(call.args[0]), call.args[1])
        elif name in ("exec", "execfile") and self._scope.parent is None:
            self._outline.dynamic = True
        elif isinstance(call.func, ast.Attribute):
            self._read_method_call(call, call.func.value, name)
        elif any(self._dictionary_of(argument) == () for argument in call.args):
            self._outline.dynamic = True

    def _read_method_call(self, call: ast.Call, called_on: ast.expr, name: str) -> None:
        if name == "__init__" and (owner := self._scope.method_of):
            self._outline.classes[owner.name].initialisers.append(self._initialised(called_on))
        elif name in ("update", "setdefault") and (receiver := self._dictionary_of(called_on)) is not None:
            key = call.args[0] if name == "setdefault" and call.args else call
            self._set_computed(receiver, key)
        elif name.startswith(("register_", "add_", "__setattr__")) and call.args:
            # Frameworks define attributes by name, as in self.register_buffer("scale", ...).
            receiver = self._receiver(called_on)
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
                    is_new_object = isinstance(bound, ast.Call) and last_name(bound) == "__new__"
                    if is_new_object and (owner := self._scope.method_of):
                        return (CLASS + owner.name, SELF)
        return self._scope.chain(node)

    def _dictionary_of(self, node: ast.expr) -> Chain | None:
        """The receiver whose `__dict__` an expression is, if it is one."""
        match node:
            case (
                ast.Attribute(value=inner, attr="__dict__") | ast.Call(func=ast.Name(id="vars"), args=[inner])
            ):
                return self._receiver(inner)
            case ast.Call(func=ast.Name(id=name), args=[]) if name in ("globals", "locals", "vars"):
                if name == "globals" or self._scope.parent is None:
                    return ()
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
        text = text_of(key)
        names = [text] if text else self._looped_texts(key)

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
