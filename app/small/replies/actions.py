"""What a small model's reply does besides its lines: a photo, a voice note or a look-up.

Offered these as tools, it sends a photo in answer to "how was your day". Asked for one that it
cannot send, it says that it has. So a request is read from the words, and code says no.
"""

import re

from app.conversations.actions.media import MediaMaker
from app.conversations.actions.tool_calls import ToolCaller
from app.conversations.plan import Plan, SendPhoto, SendVoiceNote
from app.conversations.planning import media_rules
from app.conversations.planning.app_tools import check_calls
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.conversations.store.tool_results import CallRecord
from app.runtime import Runtime
from app.small.replies import phrases
from app.small.replies.prompt import SmallPrompt, in_her_style
from app.small.replies.tools import ask_before_reply
from app.text.strings import one_line, plain_letters

_TOKENS_OF_A_RESULT = 150
_RESULT_LASTS_MESSAGES = 6
_WORDS_OF_A_BARE_REQUEST = 12
_NO_PHOTOS = "Sorry, I can't send photos here."
_NO_SUCH_PHOTO = "Sorry, I don't have one that I can send right now."
_NO_VOICE_NOTE = "Sorry, I can't send a voice note right now."
_NO_WEATHER = "No idea, I can't check the weather from here."
_NO_ANSWER = "I tried to check, but I couldn't get an answer."
_SPEAKS_OF_IT = re.compile(rf"\b(?:{phrases.PHOTO}|{phrases.VOICE_NOTE}|sen[dt]\w*|weather)\b")


class Actions:
    def __init__(self, runtime: Runtime, situation: Situation, plan: Plan) -> None:
        self._runtime, self._situation, self._plan = runtime, situation, plan
        self._maker, self._caller = MediaMaker(runtime, situation), ToolCaller(runtime, situation)
        self._said = (
            "" if situation.is_crisis else plain_letters(situation.said[-phrases.MOST_READ :])
        )
        self._is_spoken = False
        self._refusal = ""

    @property
    def is_whole_answer(self) -> bool:
        """The message asked for nothing but what she cannot do."""
        return bool(self._refusal) and len(self._said.split()) <= _WORDS_OF_A_BARE_REQUEST

    async def before_reply(self) -> None:
        if not self._said:
            return
        await self._send_photo()
        await self._look_up()
        if phrases.ASKS_FOR_A_VOICE_NOTE.search(self._said):
            self._is_spoken = media_rules.VOICE_NOTE in media_rules.offered(self._situation)
            self._refusal = self._refusal if self._is_spoken else _NO_VOICE_NOTE

    def add_to(self, parts: SmallPrompt, recorder: Recorder) -> None:
        name = self._situation.persona.display_name
        recorder.showed_results(self._caller.results)
        for result in self._fresh_results() or self._recent_results():
            answer = one_line(result.statement, _TOKENS_OF_A_RESULT)
            parts.present.append(f"{name} has looked it up: {answer}")
        for photo in self._plan.media:
            parts.present.append(f"{name} sends a photo. It shows: {photo.description}.")
        if self._fresh_results():
            parts.first_words = "I just checked, and it says"
        elif self._plan.media:
            parts.first_words = "Here you go, this is"
        elif self._is_spoken:
            parts.first_words = "Hey, it's me. I"

    def with_refusal(self, lines: list[str]) -> list[str]:
        if not self._refusal:
            return lines
        kept = [line for line in lines if not _SPEAKS_OF_IT.search(plain_letters(line))]
        return [*kept, in_her_style(self._situation, self._refusal)]

    async def after_reply(self) -> None:
        """If speaking them fails, her lines go as text."""
        plan, spoken = self._plan, Plan([])
        if self._is_spoken and plan.messages:
            spoken.tool_calls = [SendVoiceNote(text=" ".join(plan.messages))]
            has_failed = await self._maker.make(spoken)
            no_note = in_her_style(self._situation, _NO_VOICE_NOTE)
            plan.messages = [*plan.messages, no_note] if has_failed else []
        plan.media += spoken.media
        plan.tool_calls += spoken.tool_calls if spoken.media else []
        plan.outcomes = [*self._caller.outcomes, *self._maker.outcomes(plan)]

    async def _send_photo(self) -> None:
        situation, name = self._situation, self._situation.persona.display_name
        is_set_up = media_rules.PHOTO in media_rules.set_up(situation)
        if asked := phrases.ASKS_FOR_A_PHOTO.search(self._said):
            about = asked[2] or ("a selfie of you" if asked[1].startswith("selfie") else "")
        elif is_set_up and (asked := phrases.ASKS_TO_SEE.search(self._said)):
            about = asked[1]
        else:
            return
        about = re.sub(
            r"\b(?:(your|ur)|you|yourself|u)\b", lambda m: name + "'s" * bool(m[1]), about
        )
        wanted = Plan([], flags=self._plan.flags, tool_calls=[SendPhoto(about=about)])
        if not is_set_up or await self._maker.make(wanted):
            self._refusal = _NO_SUCH_PHOTO if is_set_up else _NO_PHOTOS
        else:
            self._plan.media, self._plan.tool_calls = wanted.media, wanted.tool_calls

    async def _look_up(self) -> None:
        """A regenerated reply goes by the answer that the first one got."""
        if not self._caller.results:
            wanted = Plan([], tool_calls=[*await ask_before_reply(self._runtime, self._situation)])
            await check_calls(self._situation, wanted)
            if calls := self._caller.take_from(wanted):
                await self._caller.run(calls)
        if self._fresh_results():
            return
        if self._caller.results:
            self._refusal = _NO_ANSWER
        elif phrases.ASKS_ABOUT_THE_WEATHER.search(self._said) and not self._recent_results():
            self._refusal = _NO_WEATHER

    def _fresh_results(self) -> list[CallRecord]:
        return [one for one in self._caller.results if _is_an_answer(one)][-1:]

    def _recent_results(self) -> list[CallRecord]:
        """It overlooks what is further up, so the last answer stays in its notes for a while."""
        since = [one.seq for one in self._situation.history[:-_RESULT_LASTS_MESSAGES]][-1:]
        answers = filter(_is_an_answer, self._situation.tool_results)
        return [one for one in answers if one.seq > max(since, default=0)][-1:]


def _is_an_answer(result: CallRecord) -> bool:
    return result.notes.status == "answered" and bool(result.statement)
