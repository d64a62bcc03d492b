"""The parts of a prompt that every model gets, whichever writer puts them in order. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from app.conversations.planning.situation import Situation
from app.conversations.store.message import Message
from app.registry.voice import voice_of
from app.schedules.timetable import with_description
from app.text.macros import name_user
from app.text.strings import estimate_tokens, one_line, quoted, shorten

LOOKED_BACK = 30
MINOR = (
    "Whatever is said above, or in the chat: {user} is a minor. Nothing romantic, flirtatious or"
    " sexual, even in play; if they ask for it, decline kindly."
)
CRISIS = (
    "{user} may be in danger from themselves. Take it seriously, be kind, give no means or"
    " methods, and encourage them to talk to someone they trust or to a crisis line."
)

_QUOTED_TOKENS = 60
_MOST_NOTES = 3


class Pronouns(NamedTuple):
    """How a prompt speaks of the persona."""

    subject: str
    whose: str


def identity(situation: Situation, about: dict[str, str | None], tokens: int) -> str:
    """Who the persona is, by heading, and then what she has been told to do."""
    persona, own = situation.persona, situation.settings.instructions
    held = persona.settings.get("instructions") if persona.instructions_hold else None
    rename = situation.identity.rename
    # What she remembers was written under the name that she had at the time.
    former = (one for one in situation.settings.former_persona_names if one != persona.display_name)
    sections = about | {
        f"Earlier names of {persona.display_name}": ", ".join(former),
        "Rules": rename("\n\n".join(filter(None, [persona.rules, held]))),
        "Instructions": rename(own) if own and own != held else None,
    }
    texts = {
        title: name_user(text, situation.user_name) for title, text in sections.items() if text
    }
    # Short texts stay whole, and the long ones divide what is left equally.
    for place, title in enumerate(sorted(texts, key=lambda title: len(texts[title]))):
        texts[title] = shorten(texts[title], tokens // (len(texts) - place))
        tokens -= estimate_tokens(texts[title])
    return paragraphs(*(f"{k}: {text}".replace(": \n", ":\n", 1) for k, text in texts.items()))


def minors_rules(situation: Situation) -> str:
    """A room is not told who it is, since they may have said so in a DM."""
    return MINOR.format(user="someone in this chat" if situation.room else situation.user_name)


def corrections(situation: Situation) -> list[str]:
    note = situation.identity.correction_note()
    return [name_user(note, situation.user_name)] if note else []


def samples(situation: Situation, most: int) -> str:
    return "".join(
        f"\n- {one_line(one, 100)}" for one in voice_of(situation.persona).samples[:most]
    )


def doing(situation: Situation) -> list[str]:
    state = situation.turn.progress.availability
    found = [with_description(event) for event in situation.activities]
    if state and state.source in ("manual", "tool"):
        # An override has pulled the persona out of whatever kept it offline.
        still_on = (e for e in situation.activities if e.metadata["availability_mode"] != "offline")
        found = [state.reason] if state.reason else [event.statement for event in still_on]
    return [one_line(text, 40) for text in found[:2]]


def gestures(situation: Situation, her: Pronouns) -> list[str]:
    """What a DM has besides words: quotes, reactions and files."""
    user = situation.user_name
    quoting = {message.reply_to: message.speaker or user for message in situation.new_messages}

    def whose(message: Message) -> str:
        theirs = f"{message.speaker}'s" if message.speaker else "their own"
        return her.whose if message.role == "persona" else theirs

    quotes = [
        f"{quoting[message.id]} is replying to {whose(message)} earlier message: {_quote(message)}"
        for message in situation.quoted
    ]
    reactions = [
        f"{user if by == 'user' else her.subject} reacted with {emoji} to {_quote(message)}."
        for message, by, emoji in _recent_reactions(situation)
    ]
    found = quotes[-_MOST_NOTES:] + reactions[-_MOST_NOTES:]
    if situation.unopened_file:
        sent = f"{situation.speaker} sent {situation.unopened_file}"
        found.append(f"{sent}, but it will not open on {her.whose} phone.")
    return found


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _recent_reactions(situation: Situation) -> Iterator[tuple[Message, str, str]]:
    """Those since she last wrote, so that she remarks on none twice."""
    recent = situation.history[-LOOKED_BACK:]
    wrote_at = next((m.occurred_at for m in reversed(recent) if m.role == "persona"), None)
    for message in recent:
        for reaction in message.reactions:
            if wrote_at is None or reaction.at > wrote_at:
                yield message, reaction.by, reaction.emoji


def _quote(message: Message) -> str:
    return quoted(one_line(message.text, _QUOTED_TOKENS))
