"""A prompt's parts in order, from what never changes to what always does. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Literal

from pydantic_core import to_json

from app.adapters.ports import ChatMessage
from app.conversations.planning import prompts
from app.conversations.planning.budget import Draft, Memory
from app.conversations.planning.situation import Situation
from app.memory.models import Kind
from app.registry.voice import voice_of

Said = tuple[Literal["user", "assistant"], str]

_SCRIPT_TASK = (
    "Write a long text chat between {name} and {user}, who are friends. {name} listens closely and"
    " answers what {user} just said, then adds a thought or a detail. {name} is warm and specific."
)
# With no texts of its own to imitate, a small model answers in one word, or as an assistant.
_WARM_UP: list[Said] = [
    ("user", "sorry, only just saw this"),
    ("assistant", "No need to be sorry. I had my hands full all afternoon anyway."),
    ("user", "im so tired"),
    ("assistant", "You sound it, you poor thing. Go and put your feet up, we can talk later."),
]


@dataclass(frozen=True)
class Contents:
    draft: Draft
    mandatory: Sequence[Memory]
    contextual: Sequence[Memory]
    nudge: str = ""
    """What to do differently in a second try."""

    @property
    def known(self) -> str:
        in_order = sorted(self.mandatory, key=lambda m: (m.fact.occurred_at, m.fact.seq))
        known = (*self.draft.standing_lore, *in_order, *self.draft.life)
        return "\n".join(f"- {memory.text}" for memory in known)

    @property
    def recalled(self) -> list[str]:
        """The best match goes last, nearest to the question."""
        # A small model overlooks what is further up.
        known = {
            m.fact.id
            for m in self.mandatory
            if not self.draft.small or m.fact.kind != Kind.SCHEDULE
        }
        others = [memory for memory in self.contextual if memory.fact.id not in known]
        return [memory.text for memory in (*self.draft.keyed_lore, *reversed(others))]


def as_chat(contents: Contents) -> list[ChatMessage]:
    """The notes share the last user message, since many templates take one system message only."""
    draft, situation, small = contents.draft, contents.draft.situation, contents.draft.small
    system = _paragraphs(
        prompts.task(situation, small=small),
        draft.identity,
        contents.known and f"You know:\n{contents.known}",
        prompts.safeguards(situation, small=small),
    )
    said: list[Said] = []
    if small and situation.settings.form == "chat" and not situation.is_crisis:
        said += _warm_up(situation)
    for line in draft.dialogue:
        # A marker is never in her own turn, where a model would learn to write one.
        if line.marker:
            said.append(("user", line.marker))
        said.append(("assistant" if line.is_hers else "user", line.text))
    recalled = "".join(f"\n- {text}" for text in contents.recalled)
    notes = [*draft.between_them, recalled and f"This comes to mind:{recalled}"]
    notes += [*draft.moment, contents.nudge]
    said += [("user", "[" + "\n".join(filter(None, notes)) + "]"), ("user", draft.said)]

    prompt = [ChatMessage(role="system", content=system)]
    for role, run in groupby(filter(itemgetter(1), said), key=itemgetter(0)):
        texts = [*map(itemgetter(1), run)]
        content = _as_plan(texts) if role == "assistant" and not small else "\n".join(texts)
        prompt.append({"role": role, "content": content})
    return prompt


def _as_plan(texts: list[str]) -> str:
    """Shown no plan of its own, a model may fill `messages` with the user's."""
    return to_json({"mode": "reply", "messages": texts}).decode()


def as_script(contents: Contents, begun: str, *, one_more_line: bool = False) -> list[ChatMessage]:
    """The chat as a script that the model is in the middle of writing.

    Spoken to, a small model falls back on being an assistant. As the author of both sides, it
    stays in character.
    """
    draft, situation = contents.draft, contents.draft.situation
    name, user = situation.persona.display_name, prompts.user_of(situation, small=True)
    brief = _paragraphs(
        draft.identity,
        contents.known and f"{name} knows:\n{contents.known}",
        _SCRIPT_TASK.format(name=name, user=user),
        prompts.safeguards(situation, small=True),
    )
    script = [f"{user if role == 'user' else name}: {text}" for role, text in _warm_up(situation)]
    script = ["[Last week]", *script] if script else []
    for line in draft.dialogue:
        script += filter(None, [line.marker, f"{name if line.is_hers else user}: {line.text}"])
    script.append(
        f"[{' '.join(filter(None, [*draft.moment, *contents.recalled, contents.nudge]))}]"
    )
    script += [f"{user}: {text}" for text in draft.said.splitlines() if text.strip()]
    script += [f"{name}: {begun}", *[f"{name}:"] * one_more_line]
    return [
        {"role": "system", "content": "You write realistic dialogue."},
        {"role": "user", "content": brief},
        {
            "role": "assistant",
            "content": "\n".join(map(_flat, script)),
        },
    ]


def in_her_case(situation: Situation, text: str) -> str:
    voice = voice_of(situation.persona)
    starts = "".join(sample[0] for sample in voice.samples)
    is_lower_case = starts.islower() or "lowercase" in re.sub(r"\W", "", voice.style.lower())
    return text.lower() if is_lower_case else text


def _warm_up(situation: Situation) -> list[Said]:
    """Nothing, if it would turn her to English."""
    if not situation.persona.speaks_english:
        return []
    return [(role, in_her_case(situation, text)) for role, text in _WARM_UP]


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _flat(text: str) -> str:
    return " ".join(text.split())
