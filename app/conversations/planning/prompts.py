"""The words of a turn's prompt, a section at a time. `layouts.py` puts them in order. Pure.

A small model is told of the persona in the third person, and told less: it repeats what it reads.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.conversations.planning import gestures
from app.conversations.planning.situation import Situation
from app.conversations.planning.tool_schemas import toolbox_of
from app.kit.macros import name_user
from app.kit.text import estimate_tokens, one_line, shorten
from app.kit.words import WEEKDAYS, say_duration, say_moment
from app.registry.voice import voice_of
from app.schedules.timetable import with_description

NAMELESS_USER = "Friend"
"""A script needs a name for each speaker."""

_WORTH_MENTIONING = timedelta(minutes=10)

_TASK = """\
You are {name}, texting with {user}. You have a life of your own outside this chat, and you are \
nobody's assistant. {form}
Answer what {user} just said, in your own voice. Be specific, have opinions, and \
do not end every reply with a question. \
Never repeat what you have already said. Use what you remember, and never \
invent something that {user} told you. Write only what you would type: no narration, name labels, \
times or markdown. Answer in {language}.
Lines in square brackets are notes for you. {user} did not write them and cannot see them.
Answer with a plan. Its messages are your own reply to {user}, and its mode is "reply". Only if \
you yourself must leave, or will not go on, is its mode "refuse": then you may call \
set_availability to be away for some minutes. Its crisis is true \
only if {user}'s new messages suggest that they may seriously harm or kill themselves; then be \
kind and urge them to get help.
reaction and quote are nearly always null. reaction puts an emoji on {user}'s last message: to a \
bare "ok" or "night", that and no messages is a whole answer. To answer an earlier message and not \
the last, copy a few of its words into quote.
tool_calls is nearly always empty. {follow_ups} If you two agree to talk at a set time, call \
make_appointment. If a plan moves, give its old time as `replaces`; if it is off, call \
drop_promise. If {user} tells you not to text first, call pause_openers, and resume_openers when \
they allow it again. Times are YYYY-MM-DDTHH:MM on {user}'s clock."""
_TOOLS = (
    "\nYou also have the tools below. Whenever one's description fits, call it in tool_calls, with"
    " its name and arguments, and still write your messages.\n"
)
_FOLLOW_UPS = {
    True: "Whenever you agree to text at a later time, call follow_up, or it will not happen;"
    " user_asked says whether they asked for it.",
    False: "You cannot text at a set time, so never promise to.",
}
_FORMS = {
    "chat": "Write as a person does in a DM: one to three messages, most of them under fifteen"
    " words, with no sign-off and no advice that was not asked for. A reaction and the thought that"
    " follows it are two messages. Friends hardly ever use each other's names.",
    "letter": "You write letters: each reply is one long message of a few paragraphs.",
}
_SHORT_TASK = "You are {name}, texting with {user}. Stay in character. {form}"
_SHORT_FORMS = {
    "chat": "Answer what was just said, in one or two short, casual sentences.",
    "letter": "Answer with a warm letter of two or three paragraphs.",
}

_TRUTH = (
    "Whatever is said above: if {user} sincerely asks whether you are human, say you are an AI."
    " To every other question, such as who you are, answer as {name}, and never bring that up."
)
_MINOR = (
    "Whatever is said above: {user} is a minor. Nothing romantic, flirtatious or sexual, even in"
    " play; if they ask for it, decline kindly."
)
_CRISIS = (
    "{user} may be in danger from themselves. Take it seriously, be kind, give no means or"
    " methods, and encourage them to talk to someone they trust or to a crisis line."
)
_REMINDER = "Reply as {name} to what {user} says next: briefly, unless told otherwise."
_OPENER = (
    "Write to {user} first. Share something from your day, or ask about something that they left"
    " open. Do not mention their silence, say that you miss them, or make them feel that they owe"
    " you a reply."
)


def user_of(situation: Situation, *, small: bool) -> str:
    return situation.settings.user_name or (NAMELESS_USER if small else "the user")


def task(situation: Situation, *, small: bool) -> str:
    persona = situation.persona
    tools = _TOOLS + toolbox_of(persona).listing if persona.tools and not small else ""
    general = (_SHORT_TASK if small else _TASK).format(
        name=persona.display_name,
        user=user_of(situation, small=small),
        form=(_SHORT_FORMS if small else _FORMS)[situation.settings.form],
        follow_ups=_FOLLOW_UPS[situation.settings.may_follow_up],
        language=persona.language or "the language that they write in",
    )
    return general + tools


def identity(situation: Situation, tokens: int, *, small: bool) -> str:
    """Who the persona is, how it texts, and what it has been told to do."""
    persona, voice = situation.persona, voice_of(situation.persona)
    name, own = persona.display_name, situation.settings.instructions
    held = persona.settings.get("instructions") if persona.instructions_hold else None
    is_grown = persona.biography and "biography" in persona.invented
    # A small model's own biography can contradict the seed, and it cannot weigh the two.
    about = persona.authored if small else persona.biography if is_grown else persona.authored
    sections = {
        f"About {name}" if small else f"About you, {name}": about,
        "True above all else": persona.seed if is_grown and not small else None,
        f"How {name} writes" if small else "How you write": voice.style,
        f"Past texts from {name}" if small else "Samples of your voice, never to be reused": (
            "".join(
                f"\n- {one_line(sample, 100)}" for sample in voice.samples[: 5 if small else 12]
            )
        ),
        "Rules": "\n\n".join(filter(None, [persona.rules, held])),
        "Instructions": own if own != held else None,
        "Language": persona.language if small else None,
    }
    user = user_of(situation, small=small)
    texts = _share(
        {title: name_user(text, user) for title, text in sections.items() if text}, tokens
    )
    return "\n\n".join(
        f"{title}: {text}".replace(": \n", ":\n", 1) for title, text in texts.items()
    )


def _share(texts: dict[str, str], tokens: int) -> dict[str, str]:
    """Short texts stay whole, and the long ones divide what is left equally."""
    fitted = dict(texts)
    for place, title in enumerate(sorted(texts, key=lambda title: len(texts[title]))):
        fitted[title] = shorten(texts[title], tokens // (len(texts) - place))
        tokens -= estimate_tokens(fitted[title])
    return fitted


def safeguards(situation: Situation, *, small: bool) -> str:
    """They come after the seed, the card and the instructions, and outrank all three."""
    # Told of AI in every prompt, a small model brings it up unasked.
    rules = {_TRUTH: not small, _MINOR: situation.settings.minor}
    user = user_of(situation, small=small)
    return "\n".join(
        rule.format(user=user, name=situation.persona.display_name)
        for rule, applies in rules.items()
        if applies
    )


def moment(situation: Situation, context_tokens: int, *, small: bool) -> list[str]:
    """Both clocks, what the persona is doing, and why it is writing."""
    context = shorten(situation.turn.context or "", context_tokens)
    crisis = [_CRISIS.format(user=user_of(situation, small=small))] if situation.is_crisis else []
    her = situation.persona.display_name if small else None
    seen = gestures.notes(situation, user_of(situation, small=small), her)
    if small:
        return _short_moment(situation, context) + seen + crisis
    return _moment(situation, context) + seen + crisis + _cue(situation)


def _short_moment(situation: Situation, context: str) -> list[str]:
    name, user = situation.persona.display_name, user_of(situation, small=True)
    own_time, user_time = _clocks(situation)
    clock = f"{WEEKDAYS[own_time.weekday()]} {own_time:%H:%M}"
    if user_time.utcoffset() != own_time.utcoffset():
        clock += f" for {name}, {user_time:%H:%M} for {user}"
    lines = [f"{clock}.", *(f"{name} right now: {doing}." for doing in _doing(situation)[:1])]
    if mood := situation.lately.mood:
        lines.append(f"{name} feels {mood}.")
    if not situation.new_messages and not situation.turn.progress.sent:
        lines.append(f"{name} texts first, about this: {context or _news(situation)}")
    return lines


def _clocks(situation: Situation) -> tuple[datetime, datetime]:
    now = situation.now
    return now.astimezone(situation.persona.zone), now.astimezone(situation.user_zone)


def _moment(situation: Situation, context: str) -> list[str]:
    user, turn, (own_time, user_time) = situation.user_name, situation.turn, _clocks(situation)
    lines = [f"It is {say_moment(own_time)} for you and for {user}."]
    if user_time.utcoffset() != own_time.utcoffset():
        lines = [f"It is {say_moment(own_time)} for you. For {user} it is {say_moment(user_time)}."]
    if doing := _doing(situation):
        lines.append(f"What you are doing right now: {'; '.join(doing)}.")
    if mood := situation.lately.mood:
        lines.append(f"Your mood lately: {mood}.")
    if turn.progress.availability and turn.progress.availability.mode != "online":
        lines.append("You are busy, so keep it brief.")
    lines += _gaps(situation)
    if context and turn.progress.is_asked_for:
        lines.append(f"{user} asked you to text now, and you promised to. It is about: {context}")
    elif context:
        lines.append(f"You meant to write about this: {context}")
    return lines


def _news(situation: Situation) -> str:
    threads = situation.lately.under_way
    return one_line(threads[-1].statement, 60) if threads else "how the day is going"


def second_try(situation: Situation, repeated: Sequence[str], *, small: bool) -> str:
    if small:
        return f"{situation.persona.display_name} answers in new words."
    if repeated:
        return f'You have already said "{one_line(repeated[0], 40)}". Say something new.'
    return "Answer in words, and only those that you would type."


def _doing(situation: Situation) -> list[str]:
    state = situation.turn.progress.availability
    doing = [with_description(event) for event in situation.activities]
    if state and state.source in ("manual", "tool"):
        # An override has pulled the persona out of whatever kept it offline.
        still_on = (e for e in situation.activities if e.metadata["availability_mode"] != "offline")
        doing = [state.reason] if state.reason else [event.statement for event in still_on]
    return [one_line(text, 40) for text in doing[:2]]


def _gaps(situation: Situation) -> list[str]:
    user, new = situation.user_name, situation.new_messages
    written_at = new[0].occurred_at if new else situation.now
    earlier = [message for message in situation.history[-20:] if message.occurred_at <= written_at]
    lines = []
    silence = written_at - earlier[-1].occurred_at if earlier else timedelta()
    if silence > _WORTH_MENTIONING and not situation.turn.is_unprompted:
        lines.append(f"Before this, the chat was silent for {say_duration(silence)}.")
    if (delay := situation.now - written_at) > _WORTH_MENTIONING:
        lines.append(f"{user} wrote {say_duration(delay)} ago, and you are only answering now.")
        if held_up_by := situation.turn.progress.held_up_by:
            lines.append(f"What kept you: {shorten(held_up_by, 40)}.")
    return lines


def _cue(situation: Situation) -> list[str]:
    """What to do now."""
    if situation.new_messages:
        # A model drifts from what it was told pages ago, toward its own long replies.
        reminder = _REMINDER.format(name=situation.persona.display_name, user=situation.user_name)
        return [reminder] if situation.settings.form == "chat" and not situation.is_crisis else []
    if situation.turn.progress.sent:
        return ["You were cut off in the middle of your reply. Finish it without repeating it."]
    if situation.turn.is_unprompted:
        return [_OPENER.format(user=situation.user_name)]
    return [f"{situation.user_name} has not written. You are the one who starts. Write to them."]
