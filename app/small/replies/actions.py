"""What a small model's reply does besides its lines: a photo, a voice note or a look-up."""

from collections.abc import Sequence

from app.conversations.actions.media import MediaMaker
from app.conversations.actions.tool_calls import ToolCaller
from app.conversations.plan import Plan, SendPhoto, SendVoiceNote
from app.conversations.planning import media_rules
from app.conversations.planning.app_tools import check_calls
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.conversations.store.tool_results import CallRecord
from app.runtime import Runtime
from app.small.replies.tools import ask_before_reply
from app.text.strings import one_line

_TOKENS_OF_A_RESULT = 150


class Actions:
    def __init__(self, runtime: Runtime, situation: Situation, plan: Plan) -> None:
        self._runtime, self._situation, self._plan = runtime, situation, plan
        self._maker, self._caller = MediaMaker(runtime, situation), ToolCaller(runtime, situation)
        self._is_spoken = False
        self.has_no_photo = False
        """She was asked for one. Left to answer, it would say that it had sent it."""

    async def before_reply(self) -> None:
        situation, plan = self._situation, self._plan
        # A regenerated reply goes by the answer that the first one got.
        is_settled = situation.is_crisis or self._caller.results
        for call in () if is_settled else await ask_before_reply(self._runtime, situation):
            if call.name == media_rules.VOICE_NOTE and call.name in media_rules.set_up(situation):
                self._is_spoken = True
                continue
            plan.tool_calls = [call]
            await check_calls(situation, plan)
            if calls := self._caller.take_from(plan):
                await self._caller.run(calls)
            plan.tool_calls = [one for one in plan.tool_calls if isinstance(one, SendPhoto)]
            self.has_no_photo = bool(await self._maker.make(plan))
        if not self._is_spoken:
            self._maker.settle(plan)
        plan.outcomes += self._caller.outcomes

    def notes(self, recorder: Recorder) -> list[str]:
        name = self._situation.persona.display_name
        recorder.showed_results(results := self._caller.results)
        photos = [f"{name} sends a photo with this: {one.description}." for one in self._plan.media]
        return [*photos, *filter(None, [describe_results(name, results, _TOKENS_OF_A_RESULT)])]

    async def speak(self) -> None:
        """If that fails, her lines go as text."""
        plan = self._plan
        if self._is_spoken and plan.messages:
            plan.tool_calls.append(SendVoiceNote(text=" ".join(plan.messages)))
            plan.messages = []
            await self._maker.make(plan)
            self._maker.settle(plan)


def describe_results(name: str, results: Sequence[CallRecord], tokens: int) -> str:
    return " ".join(
        f"{name} has looked it up: {one_line(result.statement, tokens // len(results))}"
        if result.notes.status == "answered"
        else f"{name} tried to look it up, but it did not work."
        for result in results
        if result.notes.arguments is not None
    )
