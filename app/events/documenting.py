"""Showing events in the OpenAPI document as a tagged union.

The log hands out what was stored, unchecked, and its routes are below the features that publish.
So the union is put together afterwards.
"""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, create_model
from pydantic.json_schema import models_json_schema

from app.events.schemas import Event, EventType

_REFERENCE = "#/components/schemas/{model}"


class Nothing(BaseModel):
    pass


_OF_STREAMS = (EventType("stream.ready", Nothing), EventType("stream.reset", Nothing))


def describe_events(document: dict[str, Any], types: Iterable[EventType[Any]]) -> None:
    models = {type_.name: _model_of(type_) for type_ in (*types, *_OF_STREAMS)}
    _, found = models_json_schema(
        [(model, "serialization") for model in models.values()], ref_template=_REFERENCE
    )
    mapping = {name: _REFERENCE.format(model=model.__name__) for name, model in models.items()}
    union = {
        "title": "Event",
        "oneOf": [{"$ref": reference} for reference in mapping.values()],
        "discriminator": {"propertyName": "type", "mapping": mapping},
    }
    components = document["components"]
    components["schemas"] = found["$defs"] | components["schemas"] | {"Event": union}


def _model_of(type_: EventType[Any]) -> type[Event]:
    fields: dict[str, Any] = {"type": Literal[type_.name], "data": type_.data}
    return create_model(f"{type_.name.title().replace('.', '')}Event", __base__=Event, **fields)
