"""The JSON files that are kept in a target folder."""

from stack.errors import BadInput
from stack.storage import documents

_REMEDY = "reinstall the package or restore the tree, then remove the folder that holds this file"


def decode(content: bytes, kind: type[documents.Document], name: str) -> documents.Document:
    return documents.decode(content, kind, name, _REMEDY)


def damaged(name: str, cause: str) -> BadInput:
    return documents.Damaged(f"{name} is damaged: {cause}", _REMEDY)
