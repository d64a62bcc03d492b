"""Checking a schema as it comes in. None can make the server fetch anything."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from app.kit.fields import check_depth

Schema = dict[str, Any]

LONGEST_PROBLEM = 200
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")

# A payload's schema comes back deep inside the tape, which has a limit of its own.
_DEEPEST = 20


def check_schema(schema: Schema) -> Schema:
    try:
        check_depth(schema, _DEEPEST)
    except ValueError:
        raise ValueError(f"a schema may be nested {_DEEPEST} levels deep at most") from None
    try:
        Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema: {error.message[:LONGEST_PROBLEM]}") from None
    for reference in _references(schema):
        if not reference.startswith("#"):
            raise ValueError(f"remote references are not allowed: {reference[:100]!r}")
        try:
            follow(reference, schema)
        except (Unresolvable, AttributeError, LookupError, TypeError, ValueError):
            raise ValueError(f"the reference {reference[:100]!r} leads nowhere") from None
    return schema


def follow(reference: str, root: Schema) -> Any:
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
    return resolver.lookup(reference).contents


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in REFERENCES if isinstance(node.get(key), str))
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)
