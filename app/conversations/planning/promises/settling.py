"""The user's own words fill in what a model left out of its tool calls."""

from app.conversations.plan import (
    AppCall,
    DropPromise,
    FollowUp,
    PauseOpeners,
    Plan,
    ResumeOpeners,
)
from app.conversations.planning.between_them import wall_time
from app.conversations.planning.promises import phrases
from app.conversations.planning.promises.asking import ask_for_calls, calls_in_reply
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.kit.text import plain_letters, sentences
from app.memory.relationship import is_same_matter
from app.runtime import Runtime


async def settle(runtime: Runtime, situation: Situation, plan: Plan, recorder: Recorder) -> None:
    """Complete the plan's tool calls."""
    said = plain_letters(situation.said[-phrases.MOST_READ :])
    if runtime.models.chat_is_small:
        plan.tool_calls = await ask_for_calls(runtime, situation, recorder)
    to_the_app = [call for call in plan.tool_calls if isinstance(call, AppCall)]
    if plan.tool_calls == to_the_app and situation.new_messages:
        plan.tool_calls += await calls_in_reply(situation, plan.messages)
    for call in plan.tool_calls:
        if isinstance(call, FollowUp):
            call.user_asked = call.user_asked or _was_asked_for(situation, said)
            call.replaces = call.replaces or _moved_by(situation, call, said)
    is_called_off = phrases.calls_off_a_text(said)
    if plan.tool_calls == to_the_app and len(pending := situation.promised) == 1 and is_called_off:
        at = wall_time(situation, pending[0].arrived_at)
        plan.tool_calls.append(DropPromise(name="drop_promise", at=at))
    if not any(isinstance(call, PauseOpeners | ResumeOpeners) for call in plan.tool_calls):
        own = [part for part in sentences(said) if not phrases.IS_ABOUT_OTHERS.search(part)]
        if any(map(phrases.ASKS_TO_STOP.search, own)):
            plan.tool_calls.append(PauseOpeners(name="pause_openers"))
        elif situation.is_paused and any(map(phrases.ASKS_TO_RESUME.search, own)):
            plan.tool_calls.append(ResumeOpeners(name="resume_openers"))


def _was_asked_for(situation: Situation, said: str) -> bool:
    """The time may come a message after the request: "wake me?", "when?", "at 5"."""
    is_an_answer = any("?" in text for text in situation.last_reply)
    before = [m.text for m in situation.history[-4:] if m.role == "user" and is_an_answer][-1:]
    texts = (said, *(plain_letters(text[-phrases.MOST_READ :]) for text in before))
    return bool(said) and any(map(phrases.ASKS_FOR_A_TEXT.search, texts))


def _moved_by(situation: Situation, call: FollowUp, said: str) -> str | None:
    pending = situation.follow_ups
    if not said or phrases.ADDS.search(said):
        return None
    moved = [turn for turn in pending if is_same_matter(turn.context or "", call.about)]
    if phrases.changes_a_plan(said):
        moved = moved or sorted(situation.promised, key=lambda turn: turn.created_at)[-1:]
    elif not phrases.CHANGES.search(said):
        # The same thing on another day is most likely a second promise.
        moved = [t for t in moved if wall_time(situation, t.arrived_at)[:10] == call.at[:10]]
    return wall_time(situation, moved[0].arrived_at) if moved else None
