import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.conversations.turns import timing
from app.registry.settings import PACES, Pace


@given(st.integers(), st.sampled_from([("online", 60), ("do_not_disturb", 480)]))
def test_jitter_is_clipped_at_two_deviations(seed, case):
    mode, base = case
    wait = timing.reply_wait(PACES["realistic"], mode, Random(seed), in_exchange=False)
    assert base * math.exp(-1.6) <= wait <= base * math.exp(1.6)


def test_inside_an_exchange_only_the_settling_is_waited():
    assert timing.reply_wait(PACES["realistic"], "do_not_disturb", Random(0), in_exchange=True) == 5


@pytest.mark.parametrize(("text", "seconds"), [("abcd", 1), ("你好ab", 1.75), ("x" * 999, 60)])
def test_typing_time(text, seconds):
    assert timing.typing_seconds(Pace(chars_per_second=4, jitter=0), text, Random(0)) == seconds


@pytest.mark.parametrize(("in_exchange", "usual"), [(True, 74), (False, 512)])
def test_the_lifelike_pace_has_real_medians_and_a_long_tail(in_exchange, usual):
    random = Random(1)
    waits = sorted(
        timing.reply_wait(PACES["lifelike"], "online", random, in_exchange=in_exchange)
        for _ in range(5000)
    )
    assert waits[2500] == pytest.approx(usual, rel=0.06)
    assert waits[4750] > 8 * usual
