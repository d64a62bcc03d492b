"""What an entry is, and when it applies."""

import math
from collections.abc import Sequence
from random import Random
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from app.memory import facts as fact_store
from app.memory.lore.keys import Scanner
from app.memory.models import LORE, Fact, facts
from app.memory.scope import PUBLIC, current_facts, is_replaced, visible_facts
from app.registry.spaces import Space
from app.text.strings import estimate_tokens

MOST_ENTRIES = 5000

Logic = Literal["and_any", "not_all", "not_any", "and_all"]

_ENTRIES = (
    current_facts()
    .where(facts.c.conversation_id.is_(None), facts.c.source == LORE)
    .order_by(facts.c.seq)
)
_ONE_RETIRED = visible_facts().where(facts.c.source == LORE, is_replaced()).limit(1)
_MOST_ROUNDS = 3


class Book(BaseModel):
    scan_depth: int = 4
    token_budget: int | None = None
    recursive_scanning: bool = False


class Trigger(BaseModel):
    keys: list[str] = []
    secondary_keys: list[str] = []
    secondary_logic: Logic = Field("and_any", description="How many of them must be mentioned too.")
    additional_keys: list[str] = Field([], description="One of these must be mentioned as well.")
    exclude_keys: list[str] = Field([], description="None of these may be mentioned.")
    constant: bool = False
    probability: float = Field(100, ge=0, le=100, description="A percentage, drawn in each turn.")
    case_sensitive: bool = False
    whole_words: bool = False
    use_regex: bool = False
    scan_depth: int | None = Field(None, description="In place of the book's.")
    exclude_recursion: bool = Field(False, description="Other entries cannot bring it in.")
    prevent_recursion: bool = Field(False, description="It cannot bring other entries in.")
    only_by_recursion: bool = False
    insertion_order: float = Field(0, description="Low is shown first, and is dropped first.")
    priority: float = Field(0, description="Past the budget, it counts before `insertion_order`.")

    @property
    def is_unconditional(self) -> bool:
        has_conditions = self.additional_keys or self.exclude_keys or self.only_by_recursion
        return self.constant and self.probability == 100 and not has_conditions


async def read_entries(space: Space) -> list[Fact]:
    return (
        await fact_store.read(space, _ENTRIES, PUBLIC) if space.persona.lorebook is not None else []
    )


async def has_retired_any(space: Space) -> bool:
    return bool(await fact_store.read(space, _ONE_RETIRED, PUBLIC))


def trigger_of(entry: Fact) -> Trigger:
    try:
        return Trigger.model_validate(entry.metadata)
    except ValidationError:
        return Trigger()


def triggered(
    book: Book, entries: Sequence[Fact], said: Sequence[str], user_name: str, random: Random
) -> list[Fact]:
    """The entries that apply and fit the book's budget, the most important first.

    That is the highest priority. Then, as in SillyTavern, it is what the messages brought in ahead
    of what other entries did, and the highest insertion order.
    """
    scanner = Scanner(said, user_name)
    triggers = ((entry, trigger_of(entry)) for entry in entries)
    waiting = {e.id: (e, t) for e, t in triggers if random.random() * 100 < t.probability}
    found: list[tuple[Fact, Trigger]] = []
    for round_ in range(_MOST_ROUNDS if book.recursive_scanning else 1):
        hits = [
            (entry, trigger)
            for entry, trigger in waiting.values()
            if not (trigger.exclude_recursion if round_ else trigger.only_by_recursion)
            and _applies(trigger, book, scanner)
        ]
        hits.sort(key=lambda pair: -pair[1].insertion_order)
        found += [waiting.pop(entry.id) for entry, _ in hits]
        scanner.add([entry.statement for entry, trigger in hits if not trigger.prevent_recursion])

    found.sort(key=lambda pair: -pair[1].priority)
    kept: list[Fact] = []
    spent = 0
    for entry, _ in found:
        spent += estimate_tokens(entry.statement)
        if book.token_budget and spent > book.token_budget and kept:
            break
        kept.append(entry)
    return kept


def always_first(entries: Sequence[Fact]) -> set[str]:
    """The ids of those that are in every prompt, and ahead of any that come and go."""
    triggers = {entry.id: trigger_of(entry) for entry in entries}
    always = {id_ for id_, one in triggers.items() if one.is_unconditional}
    others = (one.insertion_order for id_, one in triggers.items() if id_ not in always)
    first = min(others, default=math.inf)
    return {id_ for id_ in always if triggers[id_].insertion_order <= first}


def _applies(trigger: Trigger, book: Book, scanner: Scanner) -> bool:
    def is_mentioned(key: str) -> bool:
        return scanner.mentions(
            key,
            book.scan_depth if trigger.scan_depth is None else trigger.scan_depth,
            case_sensitive=trigger.case_sensitive,
            whole_words=trigger.whole_words,
            may_be_pattern=trigger.use_regex,
        )

    if not (trigger.constant or any(map(is_mentioned, trigger.keys))):
        return False
    if any(map(is_mentioned, trigger.exclude_keys)):
        return False
    if trigger.additional_keys and not any(map(is_mentioned, trigger.additional_keys)):
        return False
    if trigger.constant:
        return True
    seen = [*map(is_mentioned, trigger.secondary_keys)]
    outcomes: dict[Logic, bool] = {
        "and_any": any(seen),
        "not_all": not all(seen),
        "not_any": not any(seen),
        "and_all": all(seen),
    }
    return not seen or outcomes[trigger.secondary_logic]
