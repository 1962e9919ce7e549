"""What is known about the standard library and a few common packages."""

import functools
import importlib

# Decorators after which a function takes the arguments that it took before.
KEEP_SIGNATURE = frozenset(
    {
        *("builtins.classmethod", "builtins.staticmethod", "abc.abstractmethod", "atexit.register"),
        *("contextlib.asynccontextmanager", "contextlib.contextmanager", "warnings.deprecated"),
        *("functools.cache", "functools.lru_cache", "functools.total_ordering", "functools.wraps"),
        *("typing.final", "typing.override", "typing_extensions.final", "typing_extensions.override"),
        *("typing.no_type_check", "typing.runtime_checkable", "typing_extensions.deprecated", "enum.unique"),
        *("torch.compile", "torch.compiler.disable", "torch._dynamo.disable", "torch.jit.script"),
        *("torch.no_grad", "torch.enable_grad", "torch.inference_mode"),
        *("torch.autocast", "torch.amp.autocast"),
        *("jax.jit", "numba.jit", "numba.njit", "tenacity.retry", "cachetools.cached"),
    }
)
PROPERTIES = frozenset({"builtins.property", "functools.cached_property"})
DATACLASS = "dataclasses.dataclass"
# Bases whose subclasses get a constructor from their annotations.
RECORD_BASES = frozenset({"msgspec.Struct", "typing.NamedTuple", "typing_extensions.NamedTuple"})
PROTOCOLS = frozenset({"typing.Protocol", "typing_extensions.Protocol"})
METACLASSES = frozenset({"builtins.type", "abc.ABCMeta", "enum.EnumMeta", "enum.EnumType"})
# Bases that add neither attributes nor a constructor.
EMPTY_BASES = frozenset({"builtins.object", "abc.ABC", "typing.Generic", *PROTOCOLS})

# Libraries' classes that keep the names with one prefix for themselves.
RESERVED_PREFIXES = dict.fromkeys(
    ("pydantic.BaseModel", "pydantic.RootModel", "pydantic_settings.BaseSettings"), "model_"
)

# Only these are ever imported: they are harmless to load, and their classes are commonly derived from.
_INSPECTED_MODULES = frozenset(
    {
        *("argparse", "ast", "builtins", "collections", "collections.abc", "contextlib", "enum"),
        *("html.parser", "http.server", "io", "json", "logging", "queue", "socketserver"),
        *("threading", "unittest"),
    }
)
_NAMED_TUPLE_ATTRIBUTES = frozenset(
    {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "count", "index"}
)


@functools.cache
def attributes_of(dotted: str) -> frozenset[str] | None:
    """The attributes that a base class gives, or None where they are not known."""
    if dotted in RECORD_BASES:
        return _NAMED_TUPLE_ATTRIBUTES if dotted.endswith("NamedTuple") else frozenset()
    module, _, name = dotted.rpartition(".")
    if module not in _INSPECTED_MODULES:
        return None
    found = getattr(importlib.import_module(module), name, None)
    if not isinstance(found, type):
        return None
    names: set[str] = set()
    for kind in (*found.__mro__, *type(found).__mro__):
        for attribute, value in vars(kind).items():
            names.add(attribute)
            # What its methods set on `self` shows only among the names that their code uses.
            code = getattr(getattr(value, "__func__", value), "__code__", None)
            if code:
                names.update(code.co_names)
    return frozenset(names)
