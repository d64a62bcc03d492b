import sqlite3
from pathlib import Path

from offhours_client.types import Event

PREFIX = "telegram:"


class Links:
    """Which Telegram message is which of Offhours's, and which events have been relayed."""

    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS links (chat, theirs, ours, UNIQUE (chat, theirs))"
        )
        self.db.execute("CREATE INDEX IF NOT EXISTS by_ours ON links (ours)")
        self.db.execute("CREATE TABLE IF NOT EXISTS relayed (chat PRIMARY KEY, event)")

    def add(self, chat: int, theirs: int, ours: str) -> None:
        self.db.execute("REPLACE INTO links VALUES (?, ?, ?)", (chat, theirs, ours))

    def ours(self, chat: int, theirs: int) -> str | None:
        query = "SELECT max(ours) FROM links WHERE chat = ? AND theirs = ?"
        return self.db.execute(query, (chat, theirs)).fetchone()[0]

    def theirs(self, ours: str | None) -> list[int]:
        return [
            row[0] for row in self.db.execute("SELECT theirs FROM links WHERE ours = ?", [ours])
        ]

    def is_relayed(self, chat: int, event: Event) -> bool:
        query = "SELECT 1 FROM relayed WHERE chat = ? AND event >= ?"
        return bool(self.db.execute(query, (chat, event["id"])).fetchone())

    def note_relayed(self, chat: int, event: Event) -> None:
        self.db.execute("REPLACE INTO relayed VALUES (?, ?)", (chat, event["id"]))

    def forget(self, chat: int) -> None:
        self.db.execute("DELETE FROM links WHERE chat = ?", [chat])


def chat_of(event: Event, persona_id: str) -> int | None:
    before, _, chat_id = (event["conversation_id"] or "").partition(PREFIX)
    is_ours = event["persona_id"] == persona_id and not before and chat_id.isdecimal()
    return int(chat_id) if is_ours else None
