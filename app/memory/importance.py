"""How much a fact matters, where neither the caller nor a model has said. Pure."""

import re

from app.memory.models import USUAL_IMPORTANCE
from app.text.strings import plain_letters

ALWAYS_IN_MIND = 0.8

_WEIGHTY = 0.9
_MOST_READ = 500
_THINGS = r"(?:phone|battery|laptop|computer|car|plant|cactus|character)"
_TURNING_POINTS = re.compile(
    rf"^(?!.*\b{_THINGS} (?:\w+ )?died).*\bdied\b(?! laughing)"
    r"|\b(?:passed away|funeral|widow|grie(?:f|ving)|miscarr|pregnan|gave birth|newborn|divorc"
    r"|broke up|got (?:engaged|married)|getting married|cancer|chemo|diagnos|surgery|disabilit"
    r"|depress(?:ion|ed)|in hospital|hospitali[sz]|allerg|diabet|epilep|sober\b|addict(?:ion|s?\b)"
    r"|laid off|(?:was|got) fired|lost \w+ job|evict|homeless\b(?! shelter)|abuse"
    r"|murio|fallec|morreu|falec|(?:est|e) mort[aeo]?\b|decede|gestorben|embarazada|gravida"
    r"|enceinte|incinta|schwanger|умер|беремен|развод)"
    r"|亡くな|去世|妊娠|怀孕|離婚|离婚|癌|돌아가셨|임신|이혼"
)


def judge(statement: str) -> float:
    """Deaths, births, partings, illness and lost work matter more than the rest."""
    words = plain_letters(statement[:_MOST_READ])
    return _WEIGHTY if _TURNING_POINTS.search(words) else USUAL_IMPORTANCE
