"""The schema for editors says what the reader does."""

import copy
import json

import jsonschema
import pytest
from ruamel.yaml import YAML

from stack.errors import BadInput
from stack.manifest.fields import Value
from stack.manifest.read import load_manifest, parse_manifest
from tests.support.cli import PROJECT

SCHEMA = json.loads((PROJECT / "docs/stack.schema.json").read_text())
SAMPLE = PROJECT / "tests/formats/v1/every-key.yaml"
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)


def key_sets(schema):
    if isinstance(schema, dict) and "properties" in schema:
        yield frozenset(schema["properties"])
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from key_sets(part)


def mappings(document):
    if isinstance(document, dict):
        yield document
    parts = document.values() if isinstance(document, dict) else document
    for part in parts:
        if isinstance(part, dict | list):
            yield from mappings(part)


@pytest.mark.parametrize("path", [SAMPLE, PROJECT / "stack.yaml"], ids=lambda path: path.name)
def test_a_manifest_that_is_read_is_valid(path):
    assert load_manifest(path).stack.renumber
    assert list(VALIDATOR.iter_errors(YAML().load(path))) == []


def test_the_schema_has_exactly_the_keys_that_are_read(monkeypatch):
    asked, section = set(), Value.section

    def recording(value, *keys):
        asked.add(frozenset(keys))
        return section(value, *keys)

    monkeypatch.setattr(Value, "section", recording)
    load_manifest(SAMPLE)
    parse_manifest(b"resolve: {paths: [{path: a, take: fork}]}", SAMPLE)
    later_keys = b"""
        upstream: {follow: {tags: v1.*}}
        branch: fork
        base: {ref: v1}
        patches: [{id: a, commit: abcd, upstream: {status: local}}]
    """
    parse_manifest(later_keys, SAMPLE)
    assert asked == set(key_sets(SCHEMA))


def test_a_key_that_the_schema_requires_is_one_that_the_reader_misses():
    whole, refused = YAML(typ="safe").load(SAMPLE), 0
    for place, mapping in enumerate(mappings(whole)):
        for key in mapping:
            document = copy.deepcopy(whole)
            del list(mappings(document))[place][key]
            if not VALIDATOR.is_valid(document):
                refused += 1
                with pytest.raises(BadInput):
                    parse_manifest(json.dumps(document).encode(), SAMPLE)
    assert refused > 20
