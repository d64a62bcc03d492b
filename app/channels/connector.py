"""What a connector is: it listens, sends, and declares what its network can do."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import aiohttp

from app.conversations.message_schemas import AttachmentKind
from app.schedules.schemas import Mode

LARGEST_FILE = 25 * 1024 * 1024


@dataclass(frozen=True)
class Abilities:
    longest_text: int
    """By the connector's `length_of`."""
    typing_seconds: float
    """How often the sign that she is typing has to be renewed."""
    has_presence: bool
    seconds_between: float = 0
    """Between any two messages, unless the library sees to it."""
    seconds_between_in_a_dm: float = 0
    seconds_between_in_a_group: float = 0


@dataclass(frozen=True)
class Chat:
    id: str
    is_group: bool
    title: str = ""
    within: tuple[str, ...] = ()
    """The ids of what it is a part of, such as a server. Each opens it, in `open_to`."""


@dataclass(frozen=True)
class User:
    id: str
    name: str | None = None


@dataclass(frozen=True)
class File:
    kind: AttachmentKind | None
    """None for one that is neither a picture nor a recording."""
    download: Callable[[], Awaitable[bytes]]


@dataclass(frozen=True)
class Said:
    chat: Chat
    user: User
    id: str
    text: str
    files: Sequence[File] = ()
    reply_to: str | None = None
    mentions: Sequence[str] = ()
    """Users' ids, or the other `account_ids` of a channel."""
    shared_id: str | None = None
    """The same for every bot in the chat, if `id` is not."""


@dataclass(frozen=True)
class Edited:
    chat: Chat
    user: User
    id: str
    text: str


@dataclass(frozen=True)
class Deleted:
    """A message, or a reaction that had an id."""

    chat: Chat
    user: User | None
    id: str


@dataclass(frozen=True)
class Reacted:
    chat: Chat
    user: User
    id: str
    emoji: str | None
    own_id: str | None = None


@dataclass(frozen=True)
class Left:
    """That user has left a group. With no user: she was removed from it, or blocked in a DM."""

    chat: Chat
    user: User | None = None


@dataclass(frozen=True)
class Unblocked:
    chat: Chat
    user: User


Incoming = Said | Edited | Deleted | Reacted | Left | Unblocked


@dataclass(frozen=True)
class HerFile:
    name: str
    media_type: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Photo(HerFile):
    description: str
    width: int
    height: int


@dataclass(frozen=True)
class VoiceNote(HerFile):
    seconds: float
    waveform: Sequence[float]
    """How loud it is from start to end, where the loudest part is 1."""


class NetworkError(Exception):
    """It may pass. Its text is shown to the operator, so it has no token and no user's words."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class TokenError(NetworkError):
    """Nothing works until the operator changes the channel."""


class NoPermissionError(NetworkError):
    """It would work if the operator, or the group's owner, allowed it."""


class RefusedError(NetworkError):
    """This one request will never work."""


class ChatGoneError(RefusedError):
    """She is blocked, or no longer in the chat."""


class Host(Protocol):
    """What a connector has of its channel."""

    @property
    def base_url(self) -> str | None: ...

    @property
    def created_at_seconds(self) -> float: ...

    state: dict[str, Any]
    """The connector's own place in its network's stream."""
    keys: bytes | None

    def connect_to(self, url: str) -> aiohttp.TCPConnector: ...

    def is_open_to(self, *ids: str) -> bool: ...

    def hears(self, chat: Chat, user: User) -> bool:
        """Whether `take` would store what they did there."""

    @property
    def is_catching_up(self) -> bool:
        """Its list has changed, and those who are new on it are not heard until `caught_up`."""

    async def caught_up(self) -> None:
        """Nothing from before this connection will be handed over again. It saves the state."""

    async def connected(self, *account_ids: str) -> None:
        """Her own id comes first, and the name that people find her by last."""

    async def take(self, incoming: Incoming) -> None:
        """It returns once that is stored. A repeat does no harm."""

    async def save(self, *, with_keys: bool = False) -> None: ...

    async def warn(self, subject: str, reason: str | None) -> None:
        """Show a problem in the channel's status. None takes it away."""

    async def last_heard(self) -> list[tuple[Chat, str]]:
        """The chats of the last week, each with the newest message that was taken from it."""


class Connector(ABC):
    """It lasts for one connection. After a fault, a new one starts from what was saved."""

    abilities: ClassVar[Abilities]

    def __init__(self, host: Host, token: str) -> None:
        self.host, self.token = host, token

    @abstractmethod
    async def listen(self) -> None:
        """Connect, and hand the host all that comes, until there is a fault."""

    @abstractmethod
    async def send(
        self, chat: Chat, text: str, key: str, reply_to: str | None, *, is_notice: bool
    ) -> str:
        """Gives its id. A second try has the same `key`."""

    @abstractmethod
    async def send_file(
        self, chat: Chat, file: Photo | VoiceNote, key: str, reply_to: str | None
    ) -> str:
        """As `send`, and as the network's own kind of photo or voice message."""

    @abstractmethod
    async def edit(self, chat: Chat, id_: str, text: str, key: str) -> None: ...

    @abstractmethod
    async def delete(self, chat: Chat, id_: str) -> None: ...

    @abstractmethod
    async def react(self, chat: Chat, id_: str, emoji: str, key: str) -> str:
        """Gives what `unreact` needs. An emoji that the network lacks is a `RefusedError`."""

    @abstractmethod
    async def unreact(self, chat: Chat, id_: str, reaction: str) -> None: ...

    @abstractmethod
    async def show_typing(self, chat: Chat) -> None: ...

    async def set_presence(self, mode: Mode, doing: str | None) -> None:  # noqa: B027
        """For a network that `has_presence`."""

    @staticmethod
    def length_of(text: str) -> int:
        return len(text.encode("utf-16-le")) // 2


async def read_file(response: aiohttp.ClientResponse) -> bytes:
    """A connector's downloads stop at the limit, whatever size was declared."""
    if response.status == 429 or response.status >= 500:
        raise NetworkError(f"A download was answered with {response.status}.")
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > LARGEST_FILE:
            break
    if response.status != 200 or len(content) > LARGEST_FILE:
        raise RefusedError("The file is gone, or too large.")
    return bytes(content)
