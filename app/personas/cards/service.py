import asyncio
import base64
import io

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from app.kit.errors import InvalidError
from app.kit.json_files import dump_json, parse_json
from app.memory import facts
from app.memory.identity import read_identity
from app.memory.lore import entries as lore
from app.memory.scope import PUBLIC
from app.personas import images
from app.personas import service as persona_service
from app.personas.cards import conversion, lorebook
from app.personas.cards.card import LONGEST_NAME, Card
from app.personas.cards.lore_export import with_lore
from app.personas.cards.stored import keep_card, stored_card
from app.personas.initialization import announce
from app.personas.pictures import Picture
from app.registry.models import Persona
from app.registry.spaces import Space
from app.runtime import Runtime

_BLANK_PORTRAIT = ((400, 600), "#5b4fe0")
_MOST_FACTS_IN_A_CARD = 200


def named(card: Card, display_name: str | None) -> Card:
    name = display_name or card["data"]["name"].strip()[:LONGEST_NAME]
    if not name:
        raise InvalidError("card_needs_name", "The card has no name. Give one as `?display_name=`.")
    return card | {"data": card["data"] | {"name": name}}


async def import_card(
    runtime: Runtime, card: Card, picture: Picture | None, persona_id: str | None, timezone: str
) -> Persona:
    persona = await asyncio.to_thread(_to_persona, runtime, card, persona_id, timezone)
    entries = await asyncio.to_thread(lorebook.lore_of, card, persona.created_at)
    async with runtime.database.transaction() as transaction:
        space = await persona_service.register(runtime, transaction, persona)
        await keep_card(space, card)
        await images.store(space, picture)
        await facts.append(space, entries)
        announce(space)
    return space.persona


def _to_persona(runtime: Runtime, card: Card, persona_id: str | None, timezone: str) -> Persona:
    book, instructions = lorebook.book_of(card), conversion.instructions_of(card)
    return persona_service.new_persona(
        runtime,
        persona_id,
        display_name=card["data"]["name"],
        biography=conversion.biography_of(card),
        timezone=timezone,
        settings={"instructions": instructions} if instructions else {},
        lorebook=book.model_dump() if book else None,
        voice=conversion.voice_of(card),
        greeting=conversion.greeting_of(card),
        instructions_hold=True,
    )


async def export_card(space: Space) -> Card:
    identity = await read_identity(space, PUBLIC, most_facts=_MOST_FACTS_IN_A_CARD)
    stored, own = await stored_card(space), identity.core + identity.facts
    entries, has_retired = await lore.read_entries(space), await lore.has_retired_any(space)

    def assemble() -> Card:
        card = conversion.to_card(identity.persona, parse_json(stored) if stored else None, own)
        return with_lore(card, identity.persona, entries, has_retired=has_retired)

    return await asyncio.to_thread(assemble)


def as_png(card: Card, picture: Picture | None) -> bytes:
    """Blocks. Older apps read only the `chara` chunk, so the card goes in as V2 as well."""
    texts = PngInfo()
    versions = {"chara": card | {"spec": "chara_card_v2", "spec_version": "2.0"}, "ccv3": card}
    for keyword, one in versions.items():
        # Unlike `b64encode`, this goes line by line, and lets other threads run.
        lines = base64.encodebytes(dump_json(one, ensure_ascii=True).encode())
        texts.add_text(keyword, lines.translate(None, b"\n"))
    image = (
        Image.open(io.BytesIO(picture.content)) if picture else Image.new("RGB", *_BLANK_PORTRAIT)
    )
    portrait = image if image.format == "PNG" else image.convert("RGBA")
    portrait.save(encoded := io.BytesIO(), "PNG", pnginfo=texts)
    return encoded.getvalue()
