"""A capable model's prompt, in order from what never changes to what always does. Pure."""

from collections.abc import Sequence

from pydantic_core import to_json

from app.adapters.ports import ChatMessage
from app.conversations.plan import SendPhoto, SendVoiceNote, ToolCall
from app.conversations.planning import sections
from app.conversations.planning.dialogue import Line
from app.conversations.planning.prompt_parts import PromptParts, listed
from app.conversations.store.tool_results import CallRecord
from app.conversations.structured import instructions, notes, results
from app.registry.voice import PLAIN_STYLE, voice_of
from app.text.strings import estimate_tokens

_TOKENS_AROUND_A_PLAN = 20
_FRIENDS = "People in your life. Invent no plans, results or news for them:"
_RECALLED = "This comes to mind from before. Use only what bears on the moment:"


class StructuredPrompt(PromptParts):
    spare_percent = 22

    def step(self, size: int, share: int, *, is_cached: bool) -> int | None:
        """A step is free once the cache has lapsed, so room for a sitting is made at its start."""
        return share * 2 // 5 if size > (share if is_cached else share // 2) else None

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
        self._story = notes.story(self.situation, tokens)
        self._open = notes.relationship(self.situation, tokens)
        return [self._story, *self._open]

    def describe_present(self, tokens: int) -> list[str]:
        return notes.present(self.situation, tokens)

    def describe_results(self, found: Sequence[CallRecord], tokens: int) -> str:
        return results.describe(found, tokens)

    def tokens_around_reply(self, first_id: str) -> int:
        calls = self.situation.past_calls.get(first_id)
        return _TOKENS_AROUND_A_PLAN + (estimate_tokens(to_json(calls).decode()) if calls else 0)

    def as_chat(self, correction: str, since: str = "") -> list[ChatMessage]:
        """The notes share the last user message, as many templates take only one system message.

        `since` is what has happened after the user wrote.
        """
        system = sections.paragraphs(
            self.task,
            self.identity,
            "You know:\n" + listed(self.standing) if self.standing else "",
            instructions.safeguards(self.situation),
        )
        prompt = [ChatMessage(role="system", content=system, ends_prefix=True)]
        # Her diary and their story change between sittings, or just after one has begun. They
        # stand where the summary was written, so a change leaves the dialogue before it cached.
        life = "Your life lately:\n" + listed(self.life) if self.life else ""
        friends = "\n- ".join([_FRIENDS, *self.friends_daily]) if self.friends else ""
        so_far = "\n".join(filter(None, [life, friends, self._story]))
        summary = self.situation.relationship.summary
        for run in _runs(self.dialogue):
            if so_far and (summary is None or run[0].message.seq > summary.seq):
                _add_user_text(prompt, so_far)
                so_far = ""
            # A marker is never in her own turn, where a model would learn to write one.
            for note in filter(None, [run[0].marker, run[0].results]):
                _add_user_text(prompt, note)
            if run[0].is_hers:
                prompt.append({"role": "assistant", "content": self._as_plan(run)})
            else:
                _add_user_text(prompt, "\n".join(filter(None, map(_as_line, run))))
        # The last user message changes with the notes, so the prefix ends with her last reply.
        if hers := [message for message in prompt if message["role"] == "assistant"]:
            hers[-1]["ends_prefix"] = True
        recalled = "".join(f"\n- {text}" for text in self.recalled())
        lines = [so_far, *self._open, recalled and f"{_RECALLED}{recalled}", *self.present]
        said = (as_typed(text, speaker or "") for speaker, text in self.new_lines)
        _add_user_text(prompt, "\n".join(filter(None, [*lines, correction, *said, since])))
        return prompt

    def _as_plan(self, run: Sequence[Line]) -> str:
        """Shown its replies without their calls, a model learns to promise and call nothing."""
        past = self.situation.past_calls
        calls = [call for line in run for call in past.get(line.message.id, ())]
        texts = []
        for line in run:
            files = line.message.own_files
            texts.append(line.message.typed if files else line.text)
            calls += [_as_call(file.kind, file.description or "") for file in files]
        plan = {"mode": "reply", "messages": [*filter(None, texts)]}
        return to_json(plan | {"tool_calls": calls} if calls else plan).decode()


def as_typed(text: str, speaker: str = "") -> str:
    """No line of a user's text can then pass for a note, or for someone else's."""
    return "\n".join(f"{speaker}> {line}" for line in text.splitlines() if line.strip())


def _as_call(kind: str, description: str) -> ToolCall:
    """As words, it would teach a model to type "(sends a photo)"."""
    return SendPhoto(about=description) if kind == "image" else SendVoiceNote(text=description)


def _as_line(line: Line) -> str:
    return as_typed(line.text, line.message.speaker or "")


def _runs(lines: Sequence[Line]) -> list[list[Line]]:
    """One side's messages in a row, with no marker among them."""
    runs: list[list[Line]] = []
    for line in lines:
        if line.marker or line.results or not runs or runs[-1][0].is_hers != line.is_hers:
            runs.append([])
        runs[-1].append(line)
    return runs


def _add_user_text(prompt: list[ChatMessage], text: str) -> None:
    if prompt[-1]["role"] == "user":
        prompt[-1]["content"] += f"\n{text}"
    else:
        prompt.append({"role": "user", "content": text})
