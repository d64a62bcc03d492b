"""Where a story takes place: in one user's conversation, or in a room."""

from dataclasses import dataclass
from datetime import datetime
from random import Random

from app.commands.simulation.inputs import Room
from app.commands.simulation.story import Story
from app.commands.simulation.users import Player
from app.conversations import service as conversations
from app.conversations.configuring import change_settings
from app.conversations.message_schemas import MessageCreate
from app.conversations.store.holding import ConversationRef
from app.events.hub import Hub
from app.registry.rooms import seat_id
from app.registry.settings import SettingsChange
from app.rooms import configuring
from app.rooms import service as rooms
from app.rooms.schemas import RoomChange, RoomMessageCreate

_ROOM = "room"


@dataclass(kw_only=True)
class WithOneUser(Story):
    settings: SettingsChange

    @property
    def conversation_id(self) -> str:
        return "user"

    @property
    def _ref(self) -> ConversationRef:
        (persona_id,) = self.personas
        return ConversationRef(self.runtime, persona_id, self.conversation_id)

    async def _open_the_chat(self) -> None:
        async with self._ref.lock(create=True) as held:
            await change_settings(held, self.settings)

    async def _send(self, player: Player, text: str) -> None:
        await conversations.send_message(self._ref, Hub(self.runtime), MessageCreate(text=text), 0)

    def _invite_an_answer(self, at: datetime, writer: Player | None, *, is_reply: bool) -> None:
        if writer is None:
            self.players[0].hear(at, is_reply=is_reply)


@dataclass(kw_only=True)
class InARoom(Story):
    room: Room
    random: Random

    @property
    def conversation_id(self) -> str:
        return seat_id(_ROOM)

    async def _open_the_chat(self) -> None:
        await self._settle()  # Only a persona who is ready can be given a seat.
        room = self.room
        change = RoomChange(title=room.title, persona_ids=[*self.personas], settings=room.settings)
        await configuring.put(self.runtime, _ROOM, change, None)

    async def _send(self, player: Player, text: str) -> None:
        person_id = f"person{self.players.index(player) + 1}"
        message = RoomMessageCreate(text=text, name=player.name)
        await rooms.send_message(self.runtime, _ROOM, person_id, message, None)

    def _invite_an_answer(self, at: datetime, writer: Player | None, *, is_reply: bool) -> None:
        """One of the others takes it up."""
        others = (one for one in self.players if one is not writer)
        if willing := [one for one in others if one.would_answer(is_reply=is_reply)]:
            self.random.choice(willing).hear(at, is_reply=is_reply)
