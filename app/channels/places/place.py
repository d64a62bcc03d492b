from abc import ABC, abstractmethod

from app.channels.chats import Chats
from app.channels.connector import Chat, Said, User
from app.conversations.media.uploads import Upload
from app.conversations.message_schemas import MessageCreate, UploadedFile
from app.events.hub import Hub


class Place(ABC):
    """A DM or a group. Its methods take Offhours' message ids, and not the network's."""

    def __init__(self, chats: Chats, hub: Hub, chat: Chat) -> None:
        self.chats, self.hub, self.chat = chats, hub, chat
        self.runtime, self.key = chats.runtime, chats.key_of(chat)

    @abstractmethod
    async def open(self, user: User) -> None:
        """Make it if it is new. A person has written in it."""

    @abstractmethod
    async def find_repeat(self, said: Said, external_id: str) -> str | None:
        """The message, if it has been stored before."""

    @abstractmethod
    async def upload(self, content: bytes) -> UploadedFile: ...

    @abstractmethod
    async def read_file(self, file_id: str) -> Upload: ...

    @abstractmethod
    async def receive(self, said: Said, request: MessageCreate) -> str: ...

    @abstractmethod
    async def edit(self, user: User, message_id: str, text: str) -> None: ...

    @abstractmethod
    async def delete(self, message_id: str) -> None: ...

    @abstractmethod
    async def react(self, user: User, message_id: str, emoji: str | None) -> None: ...

    @abstractmethod
    async def leave(self, user: User | None) -> None:
        """A user has left the chat. With None, the persona was blocked or removed."""
