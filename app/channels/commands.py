"""/start, /link and /forget. Some clients keep the slash for themselves, so ! does as well."""

import re
from typing import NamedTuple

from app.archives.erasure import erase_conversation
from app.channels.connector import User
from app.channels.places.dm import Dm
from app.channels.places.place import Place
from app.conversations.schemas import TurnCreate
from app.conversations.turns import intake
from app.people import erasure, linking

_COMMAND = re.compile(r"(?i)[/!](start|link|forget)(?:@(\w+))?(?:\s+(\S.{0,99}))?")
_ERASED_WITHIN_SECONDS = 5
_ASK_TO_CONFIRM = (
    "This erases everything that is stored about you here: your chats, your messages in groups, and"
    " what is remembered of them. It cannot be undone. To go ahead, send: {mark}forget yes"
)
_ERASED = "Everything about you is erased. This app's own copy of the chat is yours to delete."


class Command(NamedTuple):
    mark: str
    name: str
    argument: str
    for_bot: str | None


def read_command(text: str) -> Command | None:
    """A sentence that only begins like one is a message. A code may be typed with spaces."""
    if not (found := _COMMAND.fullmatch(text := text.strip())):
        return None
    command = Command(text[0], found[1].lower(), found[3] or "", found[2])
    return command if command.name == "link" or len(command.argument.split()) < 2 else None


async def run(place: Place, user: User, command: Command) -> str | None:
    """Gives a notice for the user."""
    if command.name == "forget":
        if command.argument.lower() not in ("yes", "confirm"):
            return _ASK_TO_CONFIRM.format(mark=command.mark)
        await _forget(place, user)
        return _ERASED
    if not isinstance(place, Dm):
        return "Send that in a private chat, with a new code." if command.name == "link" else None
    await place.open(user)
    if command.name == "start":
        await _greet(place)
        return None
    if not command.argument:
        return f"Send {command.mark}link and then the code that your app shows you."
    async with place.ref.lock(with_others=True) as conversation:
        await linking.redeem(conversation, command.argument)
    return "This chat is now linked to your account."


async def _greet(dm: Dm) -> None:
    """Once. A persona who has no greeting writes a first message of her own."""
    async with dm.ref.lock() as conversation:
        has_one = bool(conversation.space.persona.greeting)
        external_id = None if has_one else "offhours:start"
        await intake.start_turn(conversation, TurnCreate(greeting=has_one, external_id=external_id))


async def _forget(place: Place, user: User) -> None:
    people = await place.chats.people_of(user.id)
    for person_id in people:
        await erasure.begin(place.runtime, person_id, None)
    if isinstance(place, Dm):  # It may be from before the channel, and have no person.
        await erase_conversation(place.runtime, place.chats.persona_id, place.key)
    for person_id in people:
        await erasure.has_ended(place.runtime, person_id, _ERASED_WITHIN_SECONDS)
