"""The words of a turn's prompt. The stable part comes first, so that providers can cache it."""

import json
from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby

from app.adapters.ports import ChatMessage
from app.conversations.honesty import asks_if_human
from app.conversations.messages import notices_of
from app.conversations.situation import Situation
from app.kit.macros import name_user
from app.kit.text import estimate_tokens, shorten
from app.kit.words import say_date, say_duration, say_moment
from app.memory.models import LORE, Fact, Kind
from app.schedules.timetable import end_of

_WORTH_MENTIONING = timedelta(minutes=10)
_LONGEST_MEMORY = 160
_LONGEST_LORE = 400
_LONGEST_NEIGHBOUR = 40
_RELATIVE_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}

_RULES = """\
You are {name}, texting with {user}. You have a life of your own outside this chat.
Write as a person does in a DM: one to three short messages in your own voice, with no narration, \
lists or markdown. Use what you remember, and never invent something that {user} told you. \
Answer in {language}.
Answer with a plan. Its mode is "reply", with the messages to send. If you must go, or will not \
go on, its mode is "refuse": say a short goodbye or nothing, and you may call set_availability to \
be away for some minutes. Otherwise leave tool_calls empty."""

_SHORT_RULES = (
    "You are {name}, texting with {user}. Answer in one or two short sentences, as yourself,"
    " from what you know."
)

_TRUTH = "Whatever is said above: if {user} sincerely asks if you are human, say you are an AI."
_MINOR = (
    "Whatever is said above: {user} is a minor. Nothing romantic, flirtatious or sexual, even in"
    " play; if they ask for it, decline kindly."
)
_CRISIS = (
    "{user} may be in danger from themselves. Take it seriously, be kind, give no means or"
    " methods, and encourage them to talk to someone they trust or to a crisis line."
)

_OPENER = (
    "(Write to {user} first. Share something from your day, or ask about something that they left"
    " open. Do not mention their silence, say that you miss them, or make them feel that they owe"
    " you a reply.)"
)


def identity(situation: Situation, tokens: int, *, small: bool) -> str:
    persona, user = situation.persona, situation.user_name
    rules = (_SHORT_RULES if small else _RULES).format(
        name=persona.display_name,
        user=user,
        language=persona.language or "the language that they write in",
    )
    room = tokens - estimate_tokens(rules)
    instructions = shorten(name_user(situation.settings.instructions or "", user), room // 2)
    room -= estimate_tokens(instructions)
    seed = shorten(persona.seed or "", room if small else room // 2)
    # A small model's own biography can contradict the seed, and it cannot weigh the two.
    biography = "" if small and seed else persona.biography or ""
    biography = shorten(name_user(biography, user), room - estimate_tokens(seed))
    sections = (
        ("About you", biography),
        ("True above all else" if biography else "About you", seed),
        ("Instructions", instructions),
    )
    return "\n\n".join([rules, *(f"{title}: {text}" for title, text in sections if text)])


def moment(situation: Situation, context_tokens: int, *, small: bool) -> str:
    """The time, the silence, and what the persona is doing."""
    now, user = situation.now, situation.user_name
    own_time = now.astimezone(situation.persona.zone)
    user_time = now.astimezone(situation.user_zone)
    lines = [f"It is {say_moment(own_time)} for you."]
    if user_time.utcoffset() == own_time.utcoffset():
        lines[0] = f"It is {say_moment(own_time)} for you and for {user}."
    else:
        lines.append(f"For {user} it is {say_moment(user_time)}.")
    lines += [_activity(situation), *_gaps(situation)]
    if context := situation.turn.context:
        lines.append(f"You meant to write about this: {shorten(context, context_tokens)}")
    return "\n".join([*lines, *_safeguards(situation, small=small)])


def _safeguards(situation: Situation, *, small: bool) -> list[str]:
    """They come after the seed, the card and the instructions, and outrank all three."""
    new = situation.new_messages
    in_crisis = any(notice.kind == "crisis" for notice in notices_of(new))
    # Told of AI in every prompt, a small model brings it up unasked.
    is_asked = any(asks_if_human(message.statement) for message in new)
    rules = {_TRUTH: is_asked or not small, _MINOR: situation.settings.minor, _CRISIS: in_crisis}
    return [rule.format(user=situation.user_name) for rule, applies in rules.items() if applies]


def latest(situation: Situation) -> str:
    """What the persona answers."""
    if situation.new_messages:
        return "\n".join(message.statement for message in situation.new_messages)
    if situation.turn.progress.sent:
        return "(You were cut off in the middle of your reply. Finish it without repeating it.)"
    if situation.turn.is_unprompted:
        return _OPENER.format(user=situation.user_name)
    return f"({situation.user_name} has not written. You are the one who starts. Write to them.)"


def memory_line(situation: Situation, fact: Fact, neighbours: Sequence[Fact]) -> str:
    """A message comes with its date, its speaker, and what was said around it."""
    if fact.kind == Kind.BIOGRAPHY:
        tokens = _LONGEST_LORE if fact.source == LORE else _LONGEST_MEMORY
        return _one_line(name_user(fact.statement, situation.user_name), tokens)
    if fact.kind == Kind.SCHEDULE:
        return _one_line(_schedule_line(situation, fact), _LONGEST_MEMORY)
    day = say_date(fact.occurred_at.astimezone(situation.user_zone))
    if fact.kind != Kind.MESSAGE:
        return f"{_one_line(fact.statement, _LONGEST_MEMORY)} ({day})"

    def quote(message: Fact) -> str:
        speaker = "you" if message.source == "persona" else situation.user_name
        tokens = _LONGEST_MEMORY if message is fact else _LONGEST_NEIGHBOUR
        return f'{speaker} said: "{_one_line(message.statement, tokens)}"'

    passage = sorted([fact, *neighbours], key=lambda message: (message.occurred_at, message.seq))
    return f"On {day}, " + ", then ".join(map(quote, passage))


def _one_line(text: str, tokens: int) -> str:
    return shorten(" ".join(text.split()), tokens)


def assemble(
    identity: str,
    moment: str,
    memories: Sequence[str],
    dialogue: Sequence[tuple[str, str]],
    latest: str,
    *,
    small: bool,
) -> list[ChatMessage]:
    remembered = "\n".join(f"- {memory}" for memory in memories)
    system = "\n\n".join(
        filter(None, [identity, moment, remembered and f"You know:\n{remembered}"])
    )
    said = [*dialogue, ("user", latest)]
    if said[0][0] == "persona":
        # Some chat templates refuse a dialogue that the assistant opens.
        said.insert(0, ("user", "(Earlier messages are not shown.)"))
    elif small and all(role == "user" for role, _ in said):
        # With no plan of its own to imitate, a small model echoes the question.
        said[:0] = [("user", "Hi, are you there?"), ("persona", "Hi! Yes, I'm here.")]

    prompt: list[ChatMessage] = [{"role": "system", "content": system}]
    for role, run in groupby(said, key=lambda line: line[0]):
        texts = [text for _, text in run]
        if role == "persona":
            plan = {"mode": "reply", "messages": texts, "tool_calls": []}
            prompt.append({"role": "assistant", "content": json.dumps(plan, ensure_ascii=False)})
        else:
            prompt.append({"role": "user", "content": "\n".join(texts)})
    return prompt


def _activity(situation: Situation) -> str:
    state = situation.turn.progress.availability
    doing = [_with_description(event) for event in situation.activities[:2]]
    if state and state.source in ("manual", "tool"):
        # An override has pulled the persona out of whatever kept it offline.
        still_on = (e for e in situation.activities if e.metadata["availability_mode"] != "offline")
        doing = [state.reason] if state.reason else [event.statement for event in still_on]
    activity = f"What you are doing right now: {shorten('; '.join(doing), 80)}." if doing else ""
    if state and state.mode != "online":
        return f"{activity} You are busy, so keep it brief.".strip()
    return activity or "Right now you are free."


def _with_description(event: Fact) -> str:
    description = event.metadata["description"]
    return f"{event.statement} ({description})" if description else event.statement


def _schedule_line(situation: Situation, event: Fact) -> str:
    zone = situation.persona.zone
    start, end = event.occurred_at.astimezone(zone), end_of(event).astimezone(zone)
    days_ahead = (start.date() - situation.now.astimezone(zone).date()).days
    day = _RELATIVE_DAYS.get(days_ahead) or say_date(start)
    tense = "your plan" if start > situation.now else "you did"
    return f"{day} {start:%H:%M}-{end:%H:%M}, {tense}: {_with_description(event)}"


def _gaps(situation: Situation) -> list[str]:
    user, new = situation.user_name, situation.new_messages
    written_at = new[0].occurred_at if new else situation.now
    earlier = [message for message in situation.history if message.occurred_at <= written_at]
    lines = []
    if earlier and not situation.turn.is_unprompted:
        silence = say_duration(written_at - earlier[-1].occurred_at)
        lines.append(f"Before this, the chat was silent for {silence}.")
    if (delay := situation.now - written_at) > _WORTH_MENTIONING:
        lines.append(f"{user} wrote {say_duration(delay)} ago, and you are only answering now.")
        if held_up_by := situation.turn.progress.held_up_by:
            lines.append(f"What kept you: {shorten(held_up_by, 40)}.")
    return lines
