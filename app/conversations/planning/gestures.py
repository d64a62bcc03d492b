"""What a DM has besides words: quotes, reactions, files, and leaving a goodnight be. Pure."""

import re
from collections.abc import Iterator

from app.conversations.planning.repeats import words_of
from app.conversations.planning.situation import Situation
from app.conversations.store.messages import Message, name_of
from app.kit.text import one_line, plain_letters
from app.memory.search.query import asks

_QUOTED_TOKENS = 60
_MOST_NOTES = 3
_LOOKED_BACK = 30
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


def notes(situation: Situation, user: str, her: str | None) -> list[str]:
    """`her` is her name, for a model that is told of her in the third person."""
    subject, whose = (her, f"{her}'s") if her else ("You", "your")
    quotes = [
        f"{user} is replying to {whose if quoted.role == 'persona' else 'their own'} earlier"
        f" message: {_quoted(quoted)}"
        for quoted in situation.quoted
    ]
    reactions = [
        f"{user if by == 'user' else subject} reacted with {emoji} to {_quoted(message)}."
        for message, by, emoji in _recent_reactions(situation)
    ]
    found = quotes[-_MOST_NOTES:] + reactions[-_MOST_NOTES:]
    if unopened := unopened_file(situation):
        found.append(
            f"{user} sent {unopened}, but it will not open on {whose} phone."
            + ("" if her else " Say so in your own way, and never guess what is in it.")
        )
    if hint := situation.turn.progress.hint:
        found.append(
            f"How {f'{her} answers' if her else 'to answer'} this time: {one_line(hint, 150)}"
        )
    return found


def unopened_file(situation: Situation) -> str | None:
    sent = (one for message in situation.new_messages for one in message.attachments)
    return next((name_of(one) for one in sent if one.description is None), None)


def may_go_unanswered(situation: Situation) -> bool:
    """A question, a danger or a promised text always gets words."""
    is_owed = situation.is_crisis or situation.is_asked_if_human or situation.turn.context
    has_news = bool(situation.new_messages) and not unopened_file(situation)
    return has_news and not is_owed and not asks(situation.said)


def only_closes(situation: Situation) -> bool:
    """Such as "ok night", or "thanks!" """
    is_short = may_go_unanswered(situation) and len(situation.said) <= _LONGEST_CLOSING
    return is_short and bool(_CLOSES.fullmatch(plain_letters(situation.said)))


def has_parted(situation: Situation) -> bool:
    """She has just said goodbye, and the user says it back."""
    said, hers = plain_letters(situation.said[:100]), " ".join(situation.last_reply)[-300:]
    return only_closes(situation) and all(map(_PARTS.search, (said, plain_letters(hers))))


def find_quoted(situation: Situation, words: str | None) -> str | None:
    """The id of the message that has them. To quote the one just above would add nothing."""
    if not (wanted := " ".join(words_of((words or "")[:300]))):
        return None
    newest_first = [*situation.history[-_LOOKED_BACK:], *situation.new_messages][::-1]
    having = (m for m in newest_first if f" {wanted} " in f" {' '.join(words_of(m.text[:2000]))} ")
    found = next(having, None)
    return found.id if found and found is not newest_first[0] else None


def _recent_reactions(situation: Situation) -> Iterator[tuple[Message, str, str]]:
    """Those since she last wrote, so that she remarks on none twice."""
    recent = situation.history[-_LOOKED_BACK:]
    wrote_at = next((m.occurred_at for m in reversed(recent) if m.role == "persona"), None)
    for message in recent:
        for reaction in message.reactions:
            if wrote_at is None or reaction.at > wrote_at:
                yield message, reaction.by, reaction.emoji


def _quoted(message: Message) -> str:
    return f'"{one_line(message.text, _QUOTED_TOKENS)}"'
