"""A capable model's prompt, in order from what never changes to what always does. Pure."""

from collections.abc import Sequence

from pydantic_core import to_json

from app.adapters.ports import ChatMessage
from app.conversations.planning import sections
from app.conversations.planning.dialogue import Line
from app.conversations.planning.draft import Draft
from app.conversations.structured import instructions, notes
from app.kit.text import estimate_tokens
from app.registry.voice import PLAIN_STYLE, voice_of

_TOKENS_AROUND_A_PLAN = 20


class StructuredDraft(Draft):
    def describe_her(self, tokens: int) -> str:
        persona, style = self.situation.persona, voice_of(self.situation.persona).style
        is_grown = persona.biography and "biography" in persona.invented
        about = {
            f"About you, {persona.display_name}": persona.biography
            if is_grown
            else persona.authored,
            "True above all else": persona.seed if is_grown else None,
            "How you write": None if style == PLAIN_STYLE else style,
            "Samples of your voice, never to be reused": sections.samples(self.situation, 12),
        }
        return sections.identity(self.situation, about, tokens)

    def describe_task(self) -> str:
        return instructions.task(self.situation)

    def describe_relationship(self, tokens: int) -> list[str]:
        return notes.relationship(self.situation, tokens)

    def describe_present(self, tokens: int) -> list[str]:
        return notes.present(self.situation, tokens)

    def tokens_around_reply(self, first_id: str) -> int:
        calls = self.situation.past_calls.get(first_id)
        return _TOKENS_AROUND_A_PLAN + (estimate_tokens(to_json(calls).decode()) if calls else 0)

    def as_chat(self, correction: str) -> list[ChatMessage]:
        """The notes share the last user message, as many templates take only one system message."""
        system = sections.paragraphs(
            self.task,
            self.identity,
            self.known and f"You know:\n{self.known}",
            instructions.safeguards(self.situation),
        )
        prompt = [ChatMessage(role="system", content=system, ends_prefix=True)]
        for run in _runs(self.dialogue):
            # A marker is never in her own turn, where a model would learn to write one.
            if run[0].marker:
                _add_user_text(prompt, run[0].marker)
            if run[0].is_hers:
                prompt.append({"role": "assistant", "content": self._as_plan(run)})
            else:
                _add_user_text(prompt, as_typed("\n".join(line.text for line in run)))
        # The last user message changes with the notes, so the prefix ends with her last reply.
        if hers := [message for message in prompt if message["role"] == "assistant"]:
            hers[-1]["ends_prefix"] = True
        recalled = "".join(f"\n- {text}" for text in self.recalled())
        lines = [*self.relationship, recalled and f"This comes to mind:{recalled}", *self.present]
        _add_user_text(prompt, "\n".join(filter(None, [*lines, correction, as_typed(self.said)])))
        return prompt

    def _as_plan(self, run: Sequence[Line]) -> str:
        """Shown its replies without their calls, a model learns to promise and call nothing."""
        past = self.situation.past_calls
        calls = [call for line in run for call in past.get(line.message.id, ())]
        plan = {"mode": "reply", "messages": [line.text for line in run]}
        return to_json(plan | {"tool_calls": calls} if calls else plan).decode()


def as_typed(text: str) -> str:
    """No line of a user's text can then pass for a note."""
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip())


def _runs(lines: Sequence[Line]) -> list[list[Line]]:
    """One side's messages in a row, with no marker among them."""
    runs: list[list[Line]] = []
    for line in lines:
        if line.marker or not runs or runs[-1][0].is_hers != line.is_hers:
            runs.append([])
        runs[-1].append(line)
    return runs


def _add_user_text(prompt: list[ChatMessage], text: str) -> None:
    if prompt[-1]["role"] == "user":
        prompt[-1]["content"] += f"\n{text}"
    else:
        prompt.append({"role": "user", "content": text})
