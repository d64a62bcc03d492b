"""The file that a persona was imported from, which is kept for export."""

import asyncio
from collections.abc import Callable

from sqlalchemy import select

from app.kit.json_files import dump_json, parse_json
from app.memory.corrections.sentences import Edit, edit_strings, renaming
from app.personas.cards import lorebook
from app.personas.cards.card import Card, as_text, settled
from app.personas.models import cards
from app.registry.spaces import Space
from app.text.strings import split_sentences

_NOT_ABOUT_HER = ("assets", "avatar", "creator", "source", "spec", "spec_version")


async def keep_card(space: Space, card: Card) -> None:
    row = {"persona_id": space.persona.id, "document": await asyncio.to_thread(dump_json, card)}
    await space.transaction.execute(cards.insert(), row)


async def stored_card(space: Space) -> str | None:
    """As JSON."""
    query = select(cards.c.document).filter_by(persona_id=space.persona.id)
    document: str | None = await space.transaction.scalar(query)
    return document


async def rename(space: Space, name: str) -> list[str]:
    """Gives the names that the card had for her. `{{char}}` stood for the nickname, if any."""
    names: list[str] = []

    def change(card: Card) -> Card:
        given = (as_text(card["data"].get(key)).strip() for key in ("name", "nickname"))
        names.extend(filter(None, given))
        return _edit_card(card, renaming([space.persona.display_name, *names], name))

    await _change(space, change)
    return names


async def erase(space: Space, edit: Edit) -> None:
    """A lore entry that loses all of its content goes, with its keys and its title."""

    def change(card: Card) -> Card:
        def edit_sentence(part: str) -> str:
            said = settled(card, part)
            edited = edit(said)
            return part if edited == said else edited and edited + part[len(part.rstrip()) :]

        def edit_text(text: str) -> str:
            edited = "".join(map(edit_sentence, split_sentences(text)))
            return text if edited == text else edited.strip()

        def is_emptied(text: str) -> bool:
            return bool(text.strip()) and not edit_text(text)

        for holder in (card, card["data"]):
            if isinstance(book := holder.get("character_book"), dict):
                holder["character_book"] = lorebook.without(book, is_emptied)
        return _edit_card(card, edit_text)

    await _change(space, change)


async def _change(space: Space, change: Callable[[Card], Card]) -> None:
    if document := await stored_card(space):
        changed = await asyncio.to_thread(lambda: dump_json(change(parse_json(document))))
        if changed != document:
            ours = cards.update().filter_by(persona_id=space.persona.id)
            await space.transaction.execute(ours.values(document=changed))


def _edit_card(card: Card, edit: Edit) -> Card:
    """Older cards repeat their fields outside `data`."""
    return {
        key: value
        if key in _NOT_ABOUT_HER
        else (_edit_card if key == "data" and isinstance(value, dict) else edit_strings)(
            value, edit
        )
        for key, value in card.items()
    }
