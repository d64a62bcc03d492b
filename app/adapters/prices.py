"""What tokens cost. Calls are priced when a report is read, and never during a turn."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from app.adapters.endpoint import LOCAL
from app.adapters.metered import Call
from app.adapters.ports import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

# Calls are added up before they are priced, so those whose prices may differ are kept apart.
# A test holds these two against the library's data.
TIER_STARTS = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
PRICED_BY_THE_CLOCK = "deepseek"

_Dollars = Annotated[float, Field(ge=0, le=1_000_000)]


class Price(BaseModel):
    """US dollars for a million tokens. A price of the cache that is left out is that of `input`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    input: _Dollars
    output: _Dollars
    cached: _Dollars | None = None
    cache_write: _Dollars | None = None
    calls: _Dollars = 0
    """For a million calls, where a provider charges for those too."""

    def of(self, used: Usage, answers: int) -> float:
        fresh = max(0, used.prompt_tokens - used.cached_tokens - used.cache_write_tokens)
        cache_write = self.input if self.cache_write is None else self.cache_write
        millionths = (
            fresh * self.input
            + used.cached_tokens * (self.input if self.cached is None else self.cached)
            + used.cache_write_tokens * cache_write
            + used.completion_tokens * self.output
            + answers * self.calls
        )
        return millionths / 1_000_000


class Tariff(NamedTuple):
    """All that a call's price depends on, besides its day."""

    model: str
    endpoint: str
    tier: int
    """Its prompt had more tokens than this."""
    half_hour: int
    """Of the UTC day. It is 0 unless the price may go by the clock."""

    @classmethod
    def of(cls, call: Call, at: datetime) -> "Tariff":
        tier = max((n for n in TIER_STARTS if n < call.usage.prompt_tokens), default=0)
        at, is_timed = at.astimezone(UTC), PRICED_BY_THE_CLOCK in call.model.lower()
        return cls(call.model, call.endpoint, tier, (at.hour * 2 + at.minute // 30) * is_timed)


def find_price(overrides: Mapping[str, Price], tariff: Tariff, day: date) -> Price | None:
    """Call it in a thread: the first look into the library's list takes most of a second."""
    if not tariff.model:
        return None
    if own := overrides.get(tariff.model):
        return own
    return Price(input=0, output=0) if tariff.endpoint == LOCAL else _listed(tariff, day)


@lru_cache(10_000)
def _listed(tariff: Tariff, day: date) -> Price | None:
    """From the data that comes with the library. It fetches nothing unless it is told to."""
    from genai_prices.data_snapshot import get_snapshot

    listed = get_snapshot()
    try:
        provider = listed.find_provider(None, None, tariff.endpoint)
    except LookupError:
        provider = None  # It is taken for a gateway to the model's maker.
    try:
        _, model = listed.find_provider_model(tariff.model, provider, None, None)
    except LookupError:
        return None
    hour, half = divmod(tariff.half_hour, 2)
    return _in_tier(
        model.get_prices(datetime.combine(day, time(hour, half * 30), UTC)), tariff.tier
    )


def _in_tier(prices: "ModelPrice", tier: int) -> Price:
    from genai_prices.types import TieredPrices

    def rate(name: str) -> float | None:
        price = getattr(prices, name)
        if isinstance(price, TieredPrices):
            price = [price.base, *(one.price for one in price.tiers if one.start <= tier)][-1]
        return None if price is None else float(price)

    return Price(
        input=rate("input_mtok") or 0,
        output=rate("output_mtok") or 0,
        cached=rate("cache_read_mtok"),
        cache_write=rate("cache_write_mtok"),
        calls=(rate("requests_kcount") or 0) * 1000,
    )
