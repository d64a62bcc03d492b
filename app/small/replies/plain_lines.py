"""One try at a reply, with the first words given where a small model needs them."""

import re
from collections.abc import Sequence

from app.adapters.ports import ChatMessage
from app.conversations.planning.calendar import asks_about_her_days
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.memory.models import Kind
from app.runtime import Runtime
from app.small.replies import habits
from app.small.replies.promises import REMINDER
from app.small.replies.prompt import SmallPrompt, in_her_style
from app.text.strings import whole_sentences, words_of

ANSWER_TOKENS = {"chat": 70, "letter": 450}

_AFTERTHOUGHT_TOKENS = 35
_NO_ANSWER = {"earlier", "before", "already", "that", "once"}


async def write(runtime: Runtime, parts: SmallPrompt, nudge: str, recorder: Recorder) -> str:
    situation = parts.situation
    form = situation.settings.form
    # In a crisis, or with a minor, an assistant's caution is wanted and an author's licence is not.
    needs_caution = situation.is_crisis or situation.settings.minor
    if runtime.models.profile.continues_text and form == "chat" and not needs_caution:
        return await _continue_script(runtime, parts, nudge, recorder)
    recorder.prompt = parts.as_chat(nudge)
    max_tokens = ANSWER_TOKENS[form] * (2 if situation.is_crisis else 1)
    return await _ask(runtime, recorder.prompt, max_tokens, ())


async def _continue_script(
    runtime: Runtime, parts: SmallPrompt, nudge: str, recorder: Recorder
) -> str:
    situation, said = parts.situation, parts.situation.said[-400:]
    reminders = [memory.text for memory in parts.contextual if memory.fact.conversation_id]
    lead_in = "" if nudge or situation.unopened_file else habits.lead_in(said, reminders)
    lead_in = in_her_style(
        situation, lead_in or _first_words(situation) or ("" if nudge else _from_diary(parts))
    )
    if parts.first_words and situation.persona.speaks_english:
        lead_in = in_her_style(situation, parts.first_words)
    stop = [f"\n{situation.user_name}:", "\n[", "\n\n"]
    stop = ["\n"] if situation.room else stop  # Anyone might have the next line.

    recorder.prompt = parts.as_script(nudge, lead_in)
    # What the user said has one right answer, so chance has no part in it.
    temperature = 0 if lead_in else None
    text = await _ask(runtime, recorder.prompt, ANSWER_TOKENS["chat"], stop, temperature)
    is_recalling = bool(lead_in and said) and not (situation.unopened_file or parts.first_words)
    if is_recalling and _NO_ANSWER.issuperset(words_of(text)):
        # It stopped at "You told me earlier." One more word leaves it no way to end there.
        lead_in += " your" if "my" in said.lower().split() else " you"
        recorder.prompt = parts.as_script(nudge, lead_in)
        text = await _ask(runtime, recorder.prompt, ANSWER_TOKENS["chat"], stop, 0)
    if lead_in and text[:1].isalnum():
        return f"{lead_in} {text}"
    if lead_in:
        # When recalling, it may have ended the lead-in and answered in the next sentence.
        return text.lstrip(".,!:; ") if is_recalling else lead_in + text
    if habits.is_curt(text, said, situation.last_reply):
        # The script gives her one more line. All before it has just been read, so it is quick.
        script = parts.as_script(nudge, text, one_more_line=True)
        text += "\n" + await _ask(runtime, script, _AFTERTHOUGHT_TOKENS, ["\n"])
    return text


def _first_words(situation: Situation) -> str:
    """Left to itself, it praises a photo that it cannot see, and forgets what a text is about."""
    turn, is_english = situation.turn, situation.persona.speaks_english
    if is_english and (unopened := situation.unopened_file):
        return f"Hm, I can't open your {unopened.removeprefix('a ')}"
    if turn.kind != "follow_up" or turn.message_ids or turn.progress.sent or not is_english:
        return ""
    if thread := next(
        (t for t in situation.threads_to_raise if t.id in turn.progress.subject_ids), None
    ):
        return f"So how did {thread.statement}"
    before, _, subject = (turn.context or "").partition(f"{REMINDER}{situation.user_name} ")
    if subject and not before:
        return "Don't forget " + re.sub(
            r"(?i)\btheir\b", "your", re.sub(r"(?i)\bi\b", "you", subject)
        )
    return "Hey, as promised,"


def _from_diary(parts: SmallPrompt) -> str:
    """Asked how a day went, it says "just the usual" unless it is started on what happened."""
    found = (memory.fact for memory in parts.contextual if memory.fact.kind == Kind.DIARY)
    entry, said = next(found, None), parts.situation.said
    if entry is None or not asks_about_her_days(said):
        return ""
    return " ".join(entry.statement.split()[:3])[:30]


async def _ask(
    runtime: Runtime,
    prompt: list[ChatMessage],
    max_tokens: int,
    stop: Sequence[str],
    temperature: float | None = None,
) -> str:
    answer = await runtime.models.chat.write(
        prompt, max_tokens=max_tokens, stop=stop, temperature=temperature
    )
    return whole_sentences(answer.value) if answer.is_cut_off else answer.value
