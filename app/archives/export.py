"""Writing out a persona, or everything about one user."""

import base64
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel
from sqlalchemy import select

from app.archives import schemas
from app.conversations import messages, tracing
from app.conversations.models import Turn, conversations, turns
from app.events.models import events
from app.events.schemas import Event
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory import topics as topic_store
from app.memory.models import Fact, Kind, facts, topics
from app.memory.scope import SCOPE, visible_facts
from app.personas import images, models
from app.personas.cards import service as cards
from app.registry.spaces import Space


async def export_persona(space: Space) -> dict[str, Any]:
    """Vectors are left out, since the other server may use another model."""
    transaction, persona_id = space.transaction, space.persona.id
    stored = [Fact(**row) for row in await transaction.rows(select(facts).order_by("seq"))]
    topic_names = await topic_store.names_by_fact(space, stored)
    picture = await images.find(transaction, models.images.c.persona_id == persona_id)
    topic_rows = await transaction.rows(select(topics).order_by(topics.c.conversation_id, "name"))
    return {
        "format": schemas.FORMAT,
        "version": schemas.VERSION,
        "exported_at": space.now,
        "persona": _pick(schemas.ArchivedPersona, vars(space.persona)),
        "image": picture and base64.b64encode(picture.content).decode(),
        "card": await cards.imported_card(space),
        "facts": [
            _pick(schemas.ArchivedFact, vars(fact) | {"topics": topic_names.get(fact.seq, [])})
            for fact in stored
        ],
        "topics": [_pick(schemas.ArchivedTopic, dict(row)) for row in topic_rows],
        "conversations": await _conversations(space, stored),
    }


async def _conversations(space: Space, stored: list[Fact]) -> list[dict[str, Any]]:
    ours = {"persona_id": space.persona.id}
    found: dict[str | None, dict[str, Any]] = {
        row.id: dict(row) | {"turns": [], "learned_through": None}
        for row in await space.transaction.rows(
            select(conversations).filter_by(**ours).order_by("id")
        )
    }
    for row in await space.transaction.rows(select(turns).filter_by(**ours).order_by("created_at")):
        found[row.conversation_id]["turns"].append(_pick(schemas.ArchivedTurn, dict(row)))
    for fact in stored:
        conversation = found.get(fact.conversation_id)
        if conversation and fact.kind == Kind.MESSAGE and fact.seq <= conversation["learned_seq"]:
            conversation["learned_through"] = fact.id
    return [_pick(schemas.ArchivedConversation, conversation) for conversation in found.values()]


async def export_conversation(space: Space, conversation_id: str) -> schemas.ConversationExport:
    transaction, persona_id = space.transaction, space.persona.id
    ours = {"persona_id": persona_id, "conversation_id": conversation_id}
    own_facts = visible_facts().where(facts.c.conversation_id == SCOPE).order_by(facts.c.seq)
    stored = await fact_store.read(space, own_facts, conversation_id)
    said = sorted((f for f in stored if f.kind == Kind.MESSAGE), key=lambda f: f.occurred_at)
    others = [fact for fact in stored if fact.kind != Kind.MESSAGE]
    settings = await transaction.scalar(
        select(conversations.c.settings).filter_by(persona_id=persona_id, id=conversation_id)
    )
    topic_rows = await transaction.rows(select(topics).filter_by(conversation_id=conversation_id))
    turn_rows = await transaction.rows(select(turns).filter_by(**ours).order_by("created_at"))
    event_rows = await transaction.rows(select(events).filter_by(**ours).order_by("id"))
    return schemas.ConversationExport(
        exported_at=space.now,
        **ours,
        settings=settings or {},
        messages=[messages.to_view(fact) for fact in said],
        facts=await memory_service.to_views(space, conversation_id, others),
        topics=[_pick(schemas.ArchivedTopic, dict(row)) for row in topic_rows],
        turns=[await tracing.load(space, Turn.from_columns(row)) for row in turn_rows],
        events=[Event(**row) for row in event_rows],
    )


def _pick(shape: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in shape.model_fields}
