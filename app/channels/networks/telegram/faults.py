"""Telegram's errors, as a channel's."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import aiohttp
from telegram import error as faults

from app.channels import connector
from app.channels.connector import Chat

_BAD_TOKEN = "Telegram does not accept the token. Get a new one from @BotFather with /token."
_POLLED_ELSEWHERE = "Another program is reading this bot's updates. Stop it."


@contextmanager
def explained(chat: Chat | None = None, doing: str = "write") -> Iterator[None]:
    """The library's own errors may have the token in them."""
    try:
        yield
    except (faults.InvalidToken, faults.EndPointNotFound):
        raise connector.TokenError(_BAD_TOKEN) from None
    except faults.RetryAfter as error:
        wait = error.retry_after
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
        raise connector.NetworkError("Telegram asks for a pause.", seconds) from None
    except faults.Conflict:
        raise connector.NetworkError(_POLLED_ELSEWHERE, 1) from None
    except (faults.Forbidden, faults.ChatMigrated):
        raise connector.ChatGoneError("She is blocked, or no longer in the chat.") from None
    except faults.BadRequest as error:
        if chat and "rights" in error.message.lower():
            reason = f"She may not {doing} in the group {chat.id}. Ask its admin to allow that."
            raise connector.NoPermissionError(reason) from None
        raise connector.RefusedError("Telegram has refused it.") from None
    except (faults.TelegramError, aiohttp.ClientError, OSError, RuntimeError) as error:
        raise connector.NetworkError(
            "Telegram cannot be reached. It is being tried again."
        ) from error
