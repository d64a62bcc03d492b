"""A small model's prompt. It repeats what it reads, so it is told little, in the third person."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Literal

from app.adapters.ports import ChatMessage
from app.conversations.planning import sections
from app.conversations.planning.memory_lines import LONGEST_MEMORY, memory_line
from app.conversations.planning.prompt_parts import Memory, PromptParts
from app.conversations.planning.situation import Situation
from app.memory.models import GENERATED, Fact, Kind, speaker_of
from app.memory.search.passages import passage
from app.registry.voice import voice_of
from app.text.dates.wording import WEEKDAYS
from app.text.macros import name_user
from app.text.strings import one_line, quoted, shorten

Said = tuple[Literal["user", "assistant"], str]

NAMELESS_USER = "Friend"
"""A script needs a name for each speaker."""

_LONGEST_REMINDER = (200, 100)
# The service's notes stand in square brackets, so no user's text may have them.
_NO_BRACKETS = str.maketrans("[]［］【】⟦⟧", "()()()()")
_TASK = "You are {name}, texting with {user}. Stay in character. {form}"
# Told that a fact "wins over anything above", it may still give the old one.
_CORRECTED = "{name} has to answer from these facts"
_FORMS = {
    "chat": "Answer what was just said, in one or two short, casual sentences.",
    "letter": "Answer with a warm letter of two or three paragraphs.",
}
_SCRIPT_TASK = (
    "Write a long text chat between {name} and {user}, who are friends. {name} listens closely and"
    " answers what {user} just said, then adds a thought or a detail. {name} is warm and specific."
)
_ROOM_TASK = (
    "Write a long group chat among {name} and some friends. {name} listens closely and answers"
    " whoever just wrote, then adds a thought or a detail. {name} is warm and specific."
)
# With no texts of its own to imitate, a small model answers in one word, or as an assistant.
_WARM_UP: list[Said] = [
    ("user", "sorry, only just saw this"),
    ("assistant", "No need to be sorry. I had my hands full all afternoon anyway."),
    ("user", "im so tired"),
    ("assistant", "You sound it, you poor thing. Go and put your feet up, we can talk later."),
]


class SmallPrompt(PromptParts):
    most_life, most_mandatory, most_contextual = 2, 12, 2
    overlooks_earlier_notes = True
    first_words = ""
    """Her reply is begun with these, to keep it true to what she has just done."""

    @property
    def her(self) -> sections.Pronouns:
        name = self.situation.persona.display_name
        return sections.Pronouns(name, f"{name}'s")

    def describe_task(self) -> str:
        form = _FORMS[self.situation.settings.form]
        user = "friends in a group chat" if self.situation.room else self.situation.user_name
        return _TASK.format(name=self.her.subject, user=user, form=form)

    def describe_her(self, tokens: int) -> str:
        """Its own biography can contradict the seed, and it cannot weigh the two."""
        persona, name = self.situation.persona, self.her.subject
        about = {
            f"About {name}": persona.authored,
            f"How {name} writes": voice_of(persona).style,
            f"Past texts from {name}": sections.samples(self.situation, 5),
            "Language": persona.language,
        }
        return sections.identity(self.situation, about, tokens)

    def describe_present(self, tokens: int) -> list[str]:
        situation, name, user = self.situation, self.her.subject, self.situation.user_name
        (own_time, user_time), turn = situation.clocks, situation.turn
        clock = f"{WEEKDAYS[own_time.weekday()]} {own_time:%H:%M}"
        if user_time.utcoffset() != own_time.utcoffset():
            clock += f" for {name}, {user_time:%H:%M} for {user}"
        doing = [] if situation.is_staying_up else sections.doing(situation)[:1]
        lines = [f"{clock}.", *(f"{name} right now: {one}." for one in doing)]
        if mood := situation.lately.mood:
            lines.append(f"{name} feels {mood}.")
        if not situation.new_messages and not turn.progress.sent:
            threads = situation.lately.under_way
            news = one_line(threads[-1].statement, 60) if threads else "how the day is going"
            lines.append(f"{name} texts first, about this: {shorten(turn.context or news, tokens)}")
        lines += sections.gestures(situation, self.her)
        if note := situation.identity.correction_note(lead=_CORRECTED):
            lines.append(name_user(note, user))
        if turn.progress.hint:
            lines.append(f"How {name} answers this time: {one_line(turn.progress.hint, 150)}")
        return lines + [sections.CRISIS.format(user=situation.in_danger)] * situation.is_crisis

    def may_keep_in_mind(self, fact: Fact) -> bool:
        """Only today's events, and none of the facts that it made up."""
        if fact.kind == Kind.SCHEDULE:
            days = self.situation.days
            return fact.occurred_at.astimezone(days.zone).date() == days.today
        return fact.source != GENERATED

    def quote(self, fact: Fact, neighbours: Sequence[Fact], terms: Collection[str]) -> Memory:
        if fact.kind == Kind.MESSAGE:
            text = passage(fact.statement, terms, *_LONGEST_REMINDER)
            speaker = speaker_of(fact) or self.situation.user_name
            return Memory(fact, f"{speaker} said earlier: {quoted(text)}")
        if fact.kind == Kind.MEMORY:
            return Memory(fact, passage(fact.statement, terms, *LONGEST_MEMORY))
        return Memory(fact, memory_line(self.situation, fact, (), terms, self.her))

    def as_chat(self, nudge: str) -> list[ChatMessage]:
        situation = self.situation
        known = self.known and f"You know:\n{self.known}"
        system = sections.paragraphs(
            self.task, self.identity, known, *self.friends_daily, self._safeguards
        )
        is_casual = situation.settings.form == "chat" and not situation.is_crisis
        said = _warm_up(situation) if is_casual else []
        for line in self.dialogue:
            # A marker is never in her own turn, where a model would learn to write one.
            said.append(("user", line.marker or ""))
            theirs = _labelled(line.message.speaker, line.text)
            said.append(("assistant", line.text) if line.is_hers else ("user", theirs))
        recalled = "".join(f"\n- {text}" for text in self._recalled)
        notes = "\n".join(
            filter(None, [recalled and f"This comes to mind:{recalled}", *self.present, nudge])
        )
        said.append(("user", f"[{_plain(notes)}]"))
        said += [("user", _labelled(speaker, text)) for speaker, text in self.new_lines]
        prompt = [ChatMessage(role="system", content=system)]
        for role, run in groupby(filter(itemgetter(1), said), key=itemgetter(0)):
            prompt.append({"role": role, "content": "\n".join(map(itemgetter(1), run))})
        return prompt

    def as_script(
        self, nudge: str, begun: str, *, one_more_line: bool = False
    ) -> list[ChatMessage]:
        """The chat as a script that the model is in the middle of writing.

        Spoken to, a small model falls back on being an assistant. As the author of both sides, it
        stays in character.
        """
        name, user = self.her.subject, self.situation.user_name
        known = self.known and f"{name} knows:\n{self.known}"
        task = (_ROOM_TASK if self.situation.room else _SCRIPT_TASK).format(name=name, user=user)
        brief = sections.paragraphs(
            self.identity, known, *self.friends_daily, task, self._safeguards
        )
        names = {"user": user, "assistant": name}
        script = [f"{names[who]}: {text}" for who, text in _warm_up(self.situation)]
        script = ["[Last week]", *script] if script else []
        for line in self.dialogue:
            speaker = name if line.is_hers else line.message.speaker or user
            script += filter(None, [line.marker, f"{speaker}: {_plain(line.text)}"])
        notes = " ".join(filter(None, [*self.present, *self._recalled, nudge]))
        script.append(f"[{_plain(notes)}]")
        for writer, said in self.new_lines:
            script += [
                f"{writer or user}: {_plain(one)}" for one in said.splitlines() if one.strip()
            ]
        script += [f"{name}: {begun}", *[f"{name}:"] * one_more_line]
        return [
            {"role": "system", "content": "You write realistic dialogue."},
            {"role": "user", "content": brief},
            {"role": "assistant", "content": "\n".join(" ".join(one.split()) for one in script)},
        ]

    @property
    def _recalled(self) -> list[str]:
        """An event is given again, since it overlooks what is further up."""
        return self.recalled(again=[Kind.SCHEDULE])

    @property
    def _safeguards(self) -> str:
        """Told of AI in every prompt, it would bring that up unasked. `honesty.py` sees to it."""
        return sections.minors_rules(self.situation) * self.situation.settings.minor


def in_her_style(situation: Situation, text: str) -> str:
    voice = voice_of(situation.persona)
    starts = "".join(sample[0] for sample in voice.samples)
    is_lower_case = starts.islower() or "lowercase" in re.sub(r"\W", "", voice.style.lower())
    return text.lower() if is_lower_case else text


def _warm_up(situation: Situation) -> list[Said]:
    """Nothing, if it would turn her to English."""
    if not situation.persona.speaks_english:
        return []
    return [(role, in_her_style(situation, text)) for role, text in _WARM_UP]


def _labelled(speaker: str | None, text: str) -> str:
    """In a room, on one line, so that no part of it can pass for someone else's."""
    return f"{speaker}: {' '.join(_plain(text).split())}" if speaker else _plain(text)


def _plain(text: str) -> str:
    return text.translate(_NO_BRACKETS)
