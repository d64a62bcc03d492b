"""A small model cannot choose to say nothing, and would trade goodbyes for ever. Pure."""

import re

from app.conversations.planning.situation import Situation
from app.text.strings import plain_letters

_LONGEST_CLOSING = 40
_PARTING = (
    r"(?:good ?)?(?:night|nite|bye+)|gn|nn|ttyl|cya|see (?:you|ya|u)|talk (?:later|soon|tomorrow)"
    r"|sleep (?:well|tight)|sweet dreams|buenas noches|adios|hasta \w+|boa noite|tchau|bonne nuit"
    r"|gute nacht|tschuss|buona ?notte"
    r"|спокойной ночи|пока|おやすみ(?:なさい)?|またね|晚安|再见|잘 ?자"
)
_NODDING = (
    r"o?k+(?:ay)?|kk|alright|sure|cool|great|got it|will do|sounds good|thanks?(?: you)?|thx|ty"
    r"|(?:you|u) too|(?:ha|he){2,}h?|lol|lmao|np|then|xx?|later|tomorrow|vale|gracias|merci|danke"
    r"|obrigad[oa]|ок|ладно|спасибо|ありがとう|了解|好的?|谢谢"
)
_CLOSES = re.compile(rf"(?:\W*(?:{_PARTING}|{_NODDING})\b)*[^\w?？]*")
_PARTS = re.compile(rf"\b(?:{_PARTING})\b")


def has_parted(situation: Situation) -> bool:
    """She has just said goodbye, and the user says it back and nothing more."""
    if len(situation.said) > _LONGEST_CLOSING or situation.turn.context or situation.is_crisis:
        return False
    said, hers = plain_letters(situation.said), plain_letters(" ".join(situation.last_reply)[-300:])
    return bool(_CLOSES.fullmatch(said) and _PARTS.search(said) and _PARTS.search(hers))
