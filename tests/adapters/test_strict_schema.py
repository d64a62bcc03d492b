from typing import Literal

import pytest
from pydantic import BaseModel, Field

from app.adapters.openai.strict_schema import strict_schema


class Outing(BaseModel):
    kind: Literal["walk"] = "walk"
    title: str = Field(max_length=20, description="What it is")
    minutes: int = Field(gt=0)


class Day(BaseModel):
    outings: list[Outing] = Field(default_factory=list, max_length=3)
    best: Outing | None = None


class Tree(BaseModel):
    branches: list["Tree"]


class Open(BaseModel):
    anything: dict[str, int]


def test_a_schema_is_inlined_closed_and_fully_required():
    outing = {
        "type": "object",
        "properties": {
            "kind": {"type": "string", "enum": ["walk"]},
            "title": {"type": "string", "maxLength": 20, "description": "What it is"},
            "minutes": {"type": "integer", "minimum": 1},
        },
        "required": ["kind", "title", "minutes"],
        "additionalProperties": False,
    }
    assert strict_schema(Day) == {
        "type": "object",
        "properties": {
            "outings": {"type": "array", "items": outing, "maxItems": 3},
            "best": {"anyOf": [outing, {"type": "null"}]},
        },
        "required": ["outings", "best"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize("shape", [Tree, Open])
def test_shapes_that_strict_mode_cannot_hold_are_refused(shape):
    with pytest.raises(TypeError, match=shape.__name__):
        strict_schema(shape)
