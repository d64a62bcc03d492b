"""Discord's errors, as a channel's."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from app.channels import connector
from app.channels.connector import Chat

_CANNOT_WRITE_TO_USER, _NO_MUTUAL_SERVER, _UNKNOWN_CHANNEL = 50007, 50278, 10003
_NO_VOICE_MESSAGES_HERE = 50173
_NOT_AUTHENTICATED, _INTENT_NOT_ALLOWED = 4004, 4014

_TO_WRITE = "View Channel, Send Messages and Read Message History"
_BAD_TOKEN = (
    "Discord does not accept the token. In its Developer Portal, open the application, then Bot,"
    " and choose Reset Token."
)
_NO_CONTENT = (
    "In servers she reads only what mentions her. In Discord's Developer Portal, open the"
    " application, then Bot, and turn on Message Content Intent. Then connect the channel again."
)


class NoContentIntentError(connector.NetworkError):
    pass


@contextmanager
def explained(chat: Chat | None = None, needs: str = _TO_WRITE) -> Iterator[None]:
    try:
        yield
    except (discord.DiscordException, aiohttp.ClientError, OSError, RuntimeError) as error:
        raise _fault_for(error, chat, needs) from error


def _fault_for(error: Exception, chat: Chat | None, needs: str) -> connector.NetworkError:
    status, code = getattr(error, "status", 0), getattr(error, "code", 0)
    closed_with = code if isinstance(error, discord.ConnectionClosed) else None
    if closed_with == _INTENT_NOT_ALLOWED:
        return NoContentIntentError(_NO_CONTENT)
    if (
        isinstance(error, discord.LoginFailure)
        or status == 401
        or closed_with == _NOT_AUTHENTICATED
    ):
        return connector.TokenError(_BAD_TOKEN)
    if not isinstance(error, discord.HTTPException) or status == 429 or status >= 500 or not chat:
        return connector.NetworkError("Discord cannot be reached. It is being tried again.")
    if code in (_CANNOT_WRITE_TO_USER, _NO_MUTUAL_SERVER, _UNKNOWN_CHANNEL):
        return connector.ChatGoneError("She is blocked, or the chat is gone.")
    if status == 403 or code == _NO_VOICE_MESSAGES_HERE:
        return connector.NoPermissionError(
            f"She lacks a permission in the channel {chat.id}. Give her {needs} there."
        )
    return connector.RefusedError("Discord has refused it.")
