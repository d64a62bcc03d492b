from contextlib import suppress

from app.channels.connector import Said, User
from app.channels.places.place import Place
from app.conversations import service
from app.conversations.changes import editing
from app.conversations.configuring import change_settings
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import MessageCreate, UploadedFile
from app.conversations.store import attachments, messages
from app.conversations.store.holding import ConversationRef
from app.conversations.turns import promises
from app.kit.errors import NotFoundError
from app.registry import people
from app.registry.people import Person
from app.registry.settings import ConversationChange


class Dm(Place):
    @property
    def ref(self) -> ConversationRef:
        return ConversationRef(self.runtime, self.chats.persona_id, self.key)

    async def open(self, user: User) -> None:
        """A conversation that was there before the channel keeps its past, and any person."""
        known = await self.chats.find(self.key)
        if known and known.is_paused_by_a_block:
            await self.unblock()
        if known and known.person_id:
            return
        person_id = (await self.chats.people_of(user.id))[0]
        async with self.ref.lock(create=True, with_others=True) as conversation:
            if conversation.row.person_id is None:
                if_new = Person(person_id, conversation.now, user.name)
                await people.hold(conversation.space.transaction, if_new)
                await change_settings(conversation, ConversationChange(person_id=person_id))
        await self.chats.add(self.chat, user.id)

    async def find_repeat(self, said: Said, external_id: str) -> str | None:
        async with self.ref.space() as space:
            found = await messages.by_external_ids(space, self.key, [external_id])
        return found[0].id if found else None

    async def upload(self, content: bytes) -> UploadedFile:
        return await service.upload(self.ref, content)

    async def read_file(self, file_id: str) -> Upload:
        async with self.ref.space() as space:
            return await attachments.read(space, self.key, file_id)

    async def receive(self, said: Said, request: MessageCreate) -> str:
        return (await service.send_message(self.ref, self.hub, request, 0))[0].message.id

    async def edit(self, user: User, message_id: str, text: str) -> None:
        flags = await self.runtime.screen(text)
        async with self.ref.lock(with_others=True) as conversation:
            old = await messages.get(conversation.space, self.key, message_id)
            if old.role == "user":
                await editing.edit(conversation, old, text, flags)

    async def delete(self, message_id: str) -> None:
        async with self.ref.lock(with_others=True) as conversation:
            message = await messages.get(conversation.space, self.key, message_id)
            await editing.delete(conversation, message)

    async def react(self, user: User, message_id: str, emoji: str | None) -> None:
        async with self.ref.lock() as conversation:
            await service.react(conversation, message_id, emoji)

    async def leave(self, user: User | None) -> None:
        """Her openers stop. A pause that the user had asked for is left as it is."""
        with suppress(NotFoundError):
            async with self.ref.lock() as conversation:
                if conversation.row.is_paused and conversation.row.paused_until is None:
                    return
                promises.set_pause(conversation, None, is_paused=True)
            await self.chats.set_blocked(self.key, is_paused=True)

    async def unblock(self) -> None:
        async with self.ref.lock() as conversation:
            promises.set_pause(conversation, None, is_paused=False)
        await self.chats.set_blocked(self.key, is_paused=False)
