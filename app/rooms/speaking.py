"""The choice to speak, which calls no model. Pure."""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import BaseModel

from app.conversations.turns.timing import EXCHANGE
from app.memory.search.keywords import keywords
from app.text.strings import plain_letters, words_of

MOST_IN_A_ROW = 4
"""Personas answer each other only until they have sent this many messages with no person's."""

_RECENT = 30
_LULL = timedelta(minutes=30)
# At the usual talkativeness, she aims for this part of an equal share of the messages.
_USUAL_PART = 0.55
_IF_SHE_KNOWS = 1.3
_CROWD, _PAUSE_IN_A_CROWD = 6, timedelta(minutes=1)
_LEARNED_IN_AN_EXCHANGE = 120


class Partner(BaseModel):
    """The persona with whom a person is talking."""

    persona_id: str
    until: datetime
    patience: int
    """How many messages from other people may come in between."""


class RoomActivity(BaseModel):
    recent: list[tuple[str, str, datetime]] = []
    """The kind and id of each message's author. A turn in which she is silent counts as one."""
    partners: dict[str, Partner] = {}
    in_a_row: int = 0
    """Personas' messages since a person's."""
    last_message_at: datetime | None = None
    joined_in_at: datetime | None = None
    learning_since: datetime | None = None
    learned_from: int = 0

    def note(self, kind: str, id_: str, now: datetime) -> None:
        self.recent = [one for one in (*self.recent, (kind, id_, now)) if now - one[2] < _LULL]
        del self.recent[:-_RECENT]

    def note_person(self, person_id: str, now: datetime, *, is_for_someone: bool) -> str | None:
        """Gives the persona whom they were talking with. Others' remarks wear a talk down."""
        self.note("person", person_id, now)
        self.in_a_row, own = 0, self.partners.pop(person_id, None)
        for partner in () if is_for_someone else self.partners.values():
            partner.patience -= 1
        talks = self.partners.items()
        self.partners = {id_: one for id_, one in talks if one.patience >= 0 and now < one.until}
        return own.persona_id if own and now < own.until else None

    def pair(self, person_id: str, persona_id: str, now: datetime, *, was_asked: bool) -> None:
        self.partners[person_id] = Partner(
            persona_id=persona_id, until=now + EXCHANGE, patience=2 if was_asked else 0
        )

    def part(self, persona_id: str) -> None:
        self.partners = {k: v for k, v in self.partners.items() if v.persona_id != persona_id}

    def forget(self, person_id: str) -> None:
        self.partners.pop(person_id, None)
        self.recent = [one for one in self.recent if one[:2] != ("person", person_id)]

    def is_open_to_remarks(self, now: datetime) -> bool:
        """In a crowd the clock limits them too, so that more chatter costs no more calls."""
        is_too_soon = self.joined_in_at is not None and now - self.joined_in_at < _PAUSE_IN_A_CROWD
        return not (is_too_soon and self._people >= _CROWD)

    def chance(self, persona_id: str, personas: int, talkativeness: float, *, knows: bool) -> float:
        """That she thinks about a message that is not for her. It is 0 once she has her share."""
        eagerness = 2 * talkativeness * (_IF_SHE_KNOWS if knows else 1)
        aim = eagerness * _USUAL_PART / (max(self._people, 1) + personas)
        hers = sum(one[:2] == ("persona", persona_id) for one in self.recent)
        share = hers / max(len(self.recent), 1)
        return eagerness * (1 - share / aim) if share < aim else 0

    def may_learn_from_one_more(self, now: datetime) -> bool:
        """Of a flood, she learns from the start of each few minutes. The rest is only recalled."""
        if self.learning_since is None or now - self.learning_since >= EXCHANGE:
            self.learning_since, self.learned_from = now, 0
        self.learned_from += 1
        return self.learned_from <= _LEARNED_IN_AN_EXCHANGE

    @property
    def _people(self) -> int:
        return len({id_ for kind, id_, _ in self.recent if kind == "person"})


def named_in(text: str, names: Collection[str]) -> set[str]:
    """Those of the names that the text has, whole or by their first distinctive word."""
    words = _spaced(text)
    return {name for name in names if any(form in words for form in _forms_of(name))}


@lru_cache(1000)
def _forms_of(name: str) -> tuple[str, ...]:
    short = next((part for part in name.split() if keywords(part) and part[-1] != "."), name)
    return tuple(form for form in map(_spaced, {name, short}) if form.strip())


def _spaced(text: str) -> str:
    words = words_of(plain_letters(text).replace("'", " "))
    return f" {' '.join(words)} "
