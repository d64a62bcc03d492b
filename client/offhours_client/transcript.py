"""A conversation in plain words."""

import asyncio
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime
from typing import Any

from offhours_client import types
from offhours_client.terminal import Plain

_FILES = {"image": "photo", "audio": "voice note"}
_MODES = {"online": "online", "do_not_disturb": "busy", "offline": "offline"}


class Transcript:
    """Pages, results and events overlap, so it shows each thing only the first time."""

    def __init__(self, terminal: Plain, name: str) -> None:
        self._terminal, self._name = terminal, name
        self._shown: set[Hashable] = set()
        self._presence = ""
        self._typing: asyncio.TimerHandle | None = None

    def event(self, event: types.Event) -> None:
        data = event["data"]
        match event["type"].split("."):
            case ["message", "received"]:
                self.messages([data])
            case ["message", "sent"]:
                self.rest()
                self.messages([data])
            case ["message", change]:
                self._changed(change, data)
            case ["typing"]:
                # By the server's clock alone, since this machine's may differ.
                span = datetime.fromisoformat(data["until"]) - datetime.fromisoformat(event["at"])
                self._type_for(span.total_seconds())
            case ["turn", _]:
                self.rest()
                self.turn(data)
            case ["notice"]:
                self.notices([data])
            case ["availability", "changed"]:
                self.presence(data["current"])
            case ["stream", "ready"]:
                self.rest()

    def messages(self, messages: Iterable[Mapping[str, Any]]) -> None:
        for message in messages:
            speaker = "you" if message["role"] == "user" else self._name
            parts = [*map(_file, message.get("attachments", ())), message["text"]]
            self._once(message["id"], f"{speaker}: {' '.join(filter(None, parts))}")

    def notices(self, notices: Iterable[Mapping[str, Any]]) -> None:
        for notice in notices:
            self._once((notice["text"], notice.get("at")), f"[Notice] {notice['text']}")

    def turn(self, turn: Mapping[str, Any]) -> None:
        match turn["status"]:
            case "deferred" if turn["expected_at"]:
                words = f"{self._name} will see this around {_local(turn['expected_at'])}"
            case "deferred":
                words = f"{self._name} will see this later"
            case "blocked":
                words = f"{self._name} is away and will not answer this"
            case "failed" if turn.get("retry_at"):
                words = (
                    f"The reply is held up; the server tries again at {_local(turn['retry_at'])}"
                )
            case "failed":
                words = "The reply failed; write again to retry"
            case "cancelled" | "expired":
                words = "The reply was called off"
            case _:
                return
        self._once((turn["id"], words), f"* {words}{_because(turn['reason'])}")

    def presence(self, current: Mapping[str, Any]) -> None:
        until = f" until {_local(current['until'])}" if current["until"] else ""
        presence = f"{self._name} is {_MODES[current['mode']]}{until}{_because(current['reason'])}"
        if presence != self._presence:
            self._presence = presence
            self._terminal.write(f"* {presence}")
            self.rest()

    def disconnected(self) -> None:
        self.rest()
        self._terminal.set_status("Reconnecting…")

    def rest(self) -> None:
        if self._typing:
            self._typing.cancel()
        self._terminal.set_status(self._presence)

    def _changed(self, change: str, data: types.Json) -> None:
        if change == "edited":
            self._terminal.write(f"* A message was edited to: {data['text']}")
        elif change == "deleted":
            self._terminal.write("* A message was deleted")
        elif change == "reacted" and data["by"] == "persona" and data["emoji"]:
            self._terminal.write(f"* {self._name} reacted with {data['emoji']}")

    def _type_for(self, seconds: float) -> None:
        if self._typing:
            self._typing.cancel()
        self._typing = asyncio.get_running_loop().call_later(seconds, self.rest)
        self._terminal.set_status(f"{self._name} is typing…")

    def _once(self, key: Hashable, line: str) -> None:
        if key not in self._shown:
            self._shown.add(key)
            self._terminal.write(line)


def _file(attachment: Mapping[str, Any]) -> str:
    name, description = _FILES[attachment["kind"]], attachment["description"]
    return f"[{name}: {description}]" if description else f"[{name}]"


def _because(reason: str | None) -> str:
    return f" ({reason})" if reason else ""


def _local(moment: str) -> str:
    local = datetime.fromisoformat(moment).astimezone()
    is_today = local.date() == datetime.now().astimezone().date()
    return local.strftime("%H:%M" if is_today else "%a %d %b %H:%M")
