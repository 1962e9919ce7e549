"""The JSON files that are kept in a target folder."""

import dataclasses
import json
from typing import Any, TypeVar

import msgspec

from stack.errors import BadInput, newer_format

VERSION = 1

Record = TypeVar("Record")


def encode(record: Any) -> bytes:
    # Unlike msgspec, json can write the surrogates that stand for a path's undecodable bytes.
    return json.dumps({"version": VERSION, **dataclasses.asdict(record)}, indent=1).encode() + b"\n"


def decode(content: bytes, kind: type[Record], name: str) -> Record:
    try:
        document = json.loads(content)
        if document["version"] > VERSION:
            raise newer_format(name, document["version"], VERSION)
        return msgspec.convert(document, kind)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError) as error:
        raise damaged(name, str(error)) from None


def damaged(name: str, cause: str) -> BadInput:
    return BadInput(
        f"{name} is damaged: {cause}",
        "reinstall the package or restore the tree, then remove the folder that holds this file",
    )
