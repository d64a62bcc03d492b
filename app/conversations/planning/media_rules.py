"""Whether she may send a photo or a voice note. Pure."""

from collections.abc import Iterable
from datetime import UTC, datetime, time

from app.conversations.planning.situation import Situation
from app.conversations.store.message import Message
from app.registry.tools import MEDIA_TOOLS

PHOTO, VOICE_NOTE = MEDIA_TOOLS
PLURALS = {PHOTO: "photos", VOICE_NOTE: "voice notes"}

_KINDS = {PHOTO: "image", VOICE_NOTE: "audio"}


def set_up(situation: Situation) -> list[str]:
    persona = situation.persona
    has_what_it_needs = {
        PHOTO: bool(persona.album_listing) or may_draw(situation),
        VOICE_NOTE: situation.can_speak and bool(persona.speech),
    }
    found = [tool for tool in MEDIA_TOOLS if has_what_it_needs[tool] and cap_of(situation, tool)]
    taken = [one["name"] for one in persona.tools] + [one.name for one in situation.server_tools]
    return [tool for tool in found if tool not in taken]


def offered(situation: Situation) -> list[str]:
    """By the messages at hand. Those that were sent before them are counted when she calls one."""
    sent = (*situation.history, *situation.elsewhere)
    tools = [] if situation.is_crisis else set_up(situation)
    return [tool for tool in tools if left_today(situation, tool, sent) > 0]


def may_draw(situation: Situation) -> bool:
    return situation.can_draw and not situation.settings.minor


def cap_of(situation: Situation, tool: str) -> int:
    caps = situation.settings.media
    return caps.photos_per_day if tool == PHOTO else caps.voice_notes_per_day


def left_today(situation: Situation, tool: str, messages: Iterable[Message]) -> int:
    since = start_of_today(situation)
    files = (file for one in messages if one.occurred_at >= since for file in one.own_files)
    return cap_of(situation, tool) - sum(file.kind == _KINDS[tool] for file in files)


def start_of_today(situation: Situation) -> datetime:
    """In UTC, as for a budget, since a user can change their own zone."""
    return datetime.combine(situation.now.astimezone(UTC), time(), UTC)
