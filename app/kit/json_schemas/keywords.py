"""Our versions of the keywords that jsonschema can spend unbounded time in.

Its own run patterns with `re`, which backtracks, and compare every item with every other.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from jsonschema import ValidationError

from app.kit.json_schemas.checking import REFERENCES, Schema, follow
from app.text import patterns

Errors = Iterator[ValidationError]

root_schema: ContextVar[Schema] = ContextVar("root_schema")
"""The whole schema that is being applied. jsonschema gives a keyword only its own part."""


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Schema) -> Errors:
    if isinstance(value, str) and not patterns.search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, by_pattern: Schema, value: Any, _schema: Schema) -> Errors:
    if isinstance(value, dict):
        for pattern, rule in by_pattern.items():
            for name in value:
                if patterns.search(pattern, name):
                    yield from validator.descend(value[name], rule, path=name, schema_path=pattern)


def _additional_properties(validator: Any, rule: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        yield from _check_the_rest(validator, rule, value, _declared(value, schema))


def _unevaluated_properties(validator: Any, rule: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        others = {key: part for key, part in schema.items() if key != "unevaluatedProperties"}
        yield from _check_the_rest(validator, rule, value, _evaluated(validator, value, others))


def _check_the_rest(validator: Any, rule: Any, value: dict[str, Any], known: set[str]) -> Errors:
    rest = [name for name in value if name not in known]
    if rule is not False:
        for name in rest:
            yield from validator.descend(value[name], rule, path=name)
    elif rest:
        names, verb = ", ".join(map(repr, sorted(rest))), "were" if rest[1:] else "was"
        yield ValidationError(f"Additional properties are not allowed ({names} {verb} unexpected)")


def _declared(value: dict[str, Any], schema: Schema) -> set[str]:
    named, by_pattern = schema.get("properties", ()), schema.get("patternProperties", ())
    return {n for n in value if n in named or any(patterns.search(p, n) for p in by_pattern)}


def _evaluated(validator: Any, value: dict[str, Any], schema: Any) -> set[str]:
    """The properties that the schema checks, by itself or through a subschema that applies."""
    if not isinstance(schema, dict):
        return set()
    if "additionalProperties" in schema or "unevaluatedProperties" in schema:
        return set(value)
    parts = _applying_to(validator, value, schema)
    return _declared(value, schema).union(*(_evaluated(validator, value, part) for part in parts))


def _applying_to(validator: Any, value: dict[str, Any], schema: Schema) -> Iterable[Any]:
    """The subschemas that the value itself passes."""

    def passes(part: Any) -> bool:
        return next(validator.descend(value, part), None) is None

    parts = [follow(schema[key], root_schema.get()) for key in REFERENCES if key in schema]
    parts += [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
    parts += [part for name, part in schema.get("dependentSchemas", {}).items() if name in value]
    if "if" in schema:
        parts += [schema["if"], schema.get("then" if passes(schema["if"]) else "else", True)]
    return filter(passes, parts)


def _unique_items(_validator: Any, must_differ: bool, items: Any, _schema: Schema) -> Errors:
    if must_differ and isinstance(items, list) and len({*map(_hashable, items)}) < len(items):
        yield ValidationError(f"{items!r} has non-unique elements")


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


KEYWORDS: dict[str, Callable[..., Errors]] = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
