from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers
from genai_prices.types import TieredPrices, TimeOfDateConstraint

from app.adapters.endpoint import LOCAL
from app.adapters.metered import Call
from app.adapters.ports import Usage
from app.adapters.prices import PRICED_BY_THE_CLOCK, TIER_STARTS, Price, Tariff, find_price

OPENAI, GATEWAY = "https://api.openai.com/v1", "http://gateway.example/v1"
NOON = datetime(2026, 11, 18, 12, tzinfo=UTC)


def cost(model, endpoint, used, at=NOON, **overrides):
    tariff = Tariff.of(Call("reply", model, endpoint, used, is_failed=False), at)
    price = find_price(overrides, tariff, at.date())
    return price and price.of(used, 1)


def test_calls_are_kept_apart_wherever_the_library_prices_them_differently():
    starts, timed = set(), set()
    for model in (model for provider in providers for model in provider.models):
        for one in model.prices if isinstance(model.prices, list) else [model]:
            tiered = (rate for rate in vars(one.prices).values() if isinstance(rate, TieredPrices))
            starts |= {tier.start for rate in tiered for tier in rate.tiers}
            if isinstance(getattr(one, "constraint", None), TimeOfDateConstraint):
                timed.add(model.id)
    assert starts == {*TIER_STARTS} - {0}
    assert {PRICED_BY_THE_CLOCK in name for name in timed} == {True}


@pytest.mark.parametrize(
    ("model", "endpoint"),
    [
        ("gpt-5.6-luna", OPENAI),
        ("gpt-4o-mini", OPENAI),
        ("claude-sonnet-4-5", "https://api.anthropic.com/v1/"),
        ("gemini-2.5-pro", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("deepseek-v4-pro", "https://api.deepseek.com/"),
        ("anthropic/claude-sonnet-4.5", "https://openrouter.ai/api/v1"),
        ("sonar", "https://api.perplexity.ai/"),
    ],
)
def test_a_call_costs_what_the_library_says(model, endpoint):
    times = [NOON, NOON.replace(hour=3, minute=59), NOON.replace(hour=4), NOON.replace(month=6)]
    for prompt in (6000, 200_000, 200_001, 272_001):
        theirs = genai_prices.Usage(
            input_tokens=prompt, output_tokens=90, cache_read_tokens=4000, cache_write_tokens=700
        )
        for at in times:
            expected = genai_prices.calc_price(
                theirs, model, provider_api_url=endpoint, genai_request_timestamp=at
            )
            ours = cost(model, endpoint, Usage(prompt, 90, 4000, 700), at)
            assert ours == pytest.approx(float(expected.total_price))


def test_whose_price_a_call_gets():
    used = Usage(1_000_000, 0, 400_000)
    assert cost("gpt-4o-mini", GATEWAY, used) == cost("gpt-4o-mini", OPENAI, used) > 0
    assert cost("gpt-4o-mini", "https://api.groq.com/openai/v1", used) is None
    assert cost("my-own", GATEWAY, used) is None
    assert cost("gpt-4o-mini", LOCAL, used) == 0
    assert cost("gpt-4o-mini", OPENAI, used, **{"gpt-4o-mini": Price(input=2, output=9)}) == 2
    assert cost("mine", OPENAI, used, mine=Price(input=2, output=9, cached=0)) == 1.2
