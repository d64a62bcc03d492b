"""Reading usage, in tokens and in money."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select, text

from app.adapters.metered import Purpose
from app.adapters.ports import Usage
from app.adapters.prices import Price, Tariff, find_price
from app.db.connections import Row
from app.registry.spaces import Space
from app.registry.usage import COUNTS, usage
from app.registry.usage_days import ALL_DAYS, DELETED_PERSONAS
from app.runtime import Runtime

Grouping = Literal["day", "persona", "conversation", "person", "model", "purpose"]

_KEYS: dict[Grouping, tuple[str, ...]] = {
    "day": ("day",),
    "persona": ("persona_id",),
    "conversation": ("persona_id", "conversation_id"),
    "person": ("person_id",),
    "model": ("model",),
    "purpose": ("purpose",),
}
_OF_CONVERSATIONS = """
    FROM offhours.conversations AS c JOIN offhours.usage AS u
        ON c.persona_id = u.persona_id AND c.id = u.conversation_id
"""
_OF_PEOPLE = f"SELECT u.*, c.person_id {_OF_CONVERSATIONS} WHERE c.person_id IS NOT NULL"
_OF_NOBODY = f"""
    SELECT u.*, '' AS person_id {_OF_CONVERSATIONS} WHERE c.person_id IS NULL
    UNION ALL SELECT u.*, '' FROM offhours.personas AS p JOIN offhours.usage AS u
        ON u.persona_id = p.id AND u.conversation_id = ''
"""
_TOKENS = [func.coalesce(func.sum(usage.c[name]), 0).label(name) for name in vars(Usage())]
_BEFORE_DAYS_WERE_COUNTED = date(1970, 1, 1)
_DECIMALS = 10
_LARGEST_LIMIT = 2**63 - 1


class TokenUse(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int
    cache_write_tokens: int = 0


class TokensOfDay(TokenUse):
    day: date | None = Field(None, description="By day, null is what an older release counted.")
    persona_id: str | None = None
    conversation_id: str | None = Field(
        None, description="By conversation, null is the persona's own work, and erased ones'."
    )


class Cost(BaseModel):
    cost: float | None = Field(description="In US dollars. Null unless all of it has a price.")
    priced_cost: float = Field(description="Of the part that has a price.")
    unpriced_tokens: int


class UsageRow(Cost, TokensOfDay):
    person_id: str | None = Field(
        None, description="By person, null is all that belongs to nobody, or to someone erased."
    )
    model: str | None = Field(None, description="By model, null is what an older release counted.")
    purpose: Purpose | None = Field(None, description="Null as for `model`.")
    calls: int
    failed_calls: int = Field(description="Those with an error, or with an unusable answer.")


@dataclass(frozen=True)
class Selection:
    persona_ids: list[str] | None = None
    first: date | None = None
    last: date | None = None
    conversation_id: str | None = None
    person_id: str | None = None
    with_deleted_personas: bool = False

    def sources(self, by: Grouping) -> list[str]:
        """The smallest tables that can tell its rows apart. No group spans two of them."""
        if self.person_id:
            return [_OF_PEOPLE]
        if by == "person":
            return [_OF_NOBODY, _OF_PEOPLE]  # Apart, so that an index can find a page of people.
        is_detailed = by == "conversation" or self.conversation_id
        return ["SELECT * FROM offhours.usage" if is_detailed else ALL_DAYS]

    def rows_in(self, source: str) -> str:
        conditions = {
            f"persona_id <> '{DELETED_PERSONAS}'": not self.with_deleted_personas,
            "persona_id = ANY(:persona_ids)": self.persona_ids is not None,
            "day >= :first": self.first,
            "day <= :last": self.last,
            "conversation_id = :conversation_id": self.conversation_id,
            "person_id = :person_id": self.person_id,
        }
        where = " AND ".join(sql for sql, applies in conditions.items() if applies)
        return f"SELECT * FROM ({source}) AS source WHERE {where or 'true'}"


async def report(
    runtime: Runtime, of: Selection, by: Grouping, offset: int = 0, limit: int | None = None
) -> list[UsageRow]:
    keys = ", ".join(_KEYS[by])
    kept_apart = ", ".join(dict.fromkeys([*_KEYS[by], "day", *Tariff._fields]))
    sums = ", ".join(f"CAST(sum({name}) AS bigint) AS {name}" for name in COUNTS)
    chosen = [f"({of.rows_in(source)}) AS chosen" for source in of.sources(by)]
    firsts = (f"(SELECT DISTINCT {keys} FROM {one} ORDER BY {keys} LIMIT :end)" for one in chosen)
    added_up = (
        f"SELECT {kept_apart}, {sums} FROM {one} JOIN page USING ({keys}) GROUP BY {kept_apart}"
        for one in chosen
    )
    query = text(f"""
        WITH page AS (
            SELECT * FROM ({" UNION ALL ".join(firsts)}) AS firsts
            ORDER BY {keys} OFFSET :skip LIMIT :most
        ) {" UNION ALL ".join(added_up)} ORDER BY {keys}
    """)
    page = {"skip": offset, "most": limit, "end": limit and min(offset + limit, _LARGEST_LIMIT)}
    rows = await runtime.database.rows(query, vars(of) | page)
    return await asyncio.to_thread(_add_up, rows, _KEYS[by], runtime.config.prices)


def _add_up(
    rows: Sequence[Row], keys: Sequence[str], prices: Mapping[str, Price]
) -> list[UsageRow]:
    groups: defaultdict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in keys)].append(row)
    return [
        UsageRow(
            **_named(dict(zip(keys, key, strict=True))),
            **{name: sum(row[name] for row in group) for name in COUNTS},
            **dict(_cost_of(group, prices)),
        )
        for key, group in groups.items()
    ]


def _cost_of(rows: Sequence[Row], prices: Mapping[str, Price]) -> Cost:
    dollars, unpriced, is_whole = 0.0, 0, True
    for row in rows:
        used, answers = Usage(*(row[name] for name in COUNTS[:4])), row.calls - row.failed_calls
        tokens = used.prompt_tokens + used.completion_tokens
        tariff = Tariff(*(row[name] for name in Tariff._fields))
        if price := find_price(prices, tariff, row.day):
            dollars += price.of(used, answers)
        elif tokens or answers:
            unpriced, is_whole = unpriced + tokens, False
    dollars = round(dollars, _DECIMALS)
    return Cost(cost=dollars if is_whole else None, priced_cost=dollars, unpriced_tokens=unpriced)


def _named(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in values.items() if v not in ("", _BEFORE_DAYS_WERE_COUNTED)}


async def total(space: Space, conversation_id: str | None) -> Usage:
    only = {"conversation_id": conversation_id} if conversation_id else {}
    query = select(*_TOKENS).select_from(usage).filter_by(persona_id=space.persona.id, **only)
    return Usage(*map(int, (await space.transaction.rows(query))[0]))


async def tokens_by_day(space: Space, conversation_id: str) -> list[TokensOfDay]:
    """For an export, which its user may see. So it has no prices."""
    ours = {"persona_id": space.persona.id, "conversation_id": conversation_id}
    query = select(usage.c.day, *_TOKENS).filter_by(**ours).group_by("day").order_by("day")
    return [TokensOfDay(**_named(dict(row))) for row in await space.transaction.rows(query)]
