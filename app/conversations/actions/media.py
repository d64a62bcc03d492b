"""Making the photos and voice notes that a plan calls for."""

import asyncio
from dataclasses import dataclass, replace

import structlog

from app.adapters import metered
from app.adapters.ports import ModelError
from app.conversations.care.wording import Reader, say
from app.conversations.media import generated
from app.conversations.plan import Media, MediaCall, Plan, SendPhoto, SendVoiceNote, ToolResult
from app.conversations.planning import media_rules, sections
from app.conversations.planning.media_rules import PHOTO, PLURALS, VOICE_NOTE
from app.conversations.planning.situation import Situation
from app.conversations.store import messages
from app.kit.errors import NotFoundError
from app.personas import images, models
from app.personas.album import matching
from app.personas.album import store as album
from app.personas.album.store import AlbumPicture
from app.personas.prompts import photo_prompt
from app.registry import usage
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.text.dates.wording import say_moment
from app.text.strings import one_line, quoted

log = structlog.get_logger()

_MOST_IN_A_REPLY = 3
_LONGEST_NOTE = 2000
_MOST_SUGGESTED = 8
# Some are withdrawn, regenerated or deleted, and each was paid for.
_MADE_FOR_ONE_SENT = 3
_PURPOSES: dict[str, metered.Purpose] = {PHOTO: "photo", VOICE_NOTE: "voice_note"}


class _NotSentError(Exception):
    """Its text is the reason, which the model and the trace are given."""


@dataclass
class _Stock:
    unsent: list[AlbumPicture]
    may_send: dict[str, int]
    may_make: dict[str, int]


class MediaMaker:
    """It serves one attempt at a turn. A second plan gets what was made for the first."""

    def __init__(self, runtime: Runtime, situation: Situation) -> None:
        self._runtime, self._situation = runtime, situation
        self._made: dict[tuple[str, str], Media] = {}
        self._broken: dict[str, str] = {}
        self._failed: list[MediaCall] = []
        self._failures: list[ToolResult] = []

    async def make(self, plan: Plan) -> list[str]:
        """Fill in its `media`. Gives the reason for each call that came to nothing."""
        calls = {repr(call): call for call in plan.tool_calls if isinstance(call, MediaCall)}
        plan.media, self._failed, reasons = [], [], []
        if not calls:
            return []
        stock = await self._take_stock()
        for call in calls.values():
            try:
                self._check(call, plan, stock)
                plan.media.append(await self._make(call, plan, stock))
                stock.may_send[call.name] -= 1
            except _NotSentError as error:
                self._failed.append(call)
                self._failures.append(
                    ToolResult(name=call.name, status="failed", reason=str(error))
                )
                reasons.append(f"{call.name} failed. {error}")
        return reasons

    def settle(self, plan: Plan) -> None:
        """Keep the last plan true: what was not spoken is typed, and a missing photo is owned."""
        plan.tool_calls = [call for call in plan.tool_calls if call not in self._failed]
        spoken = (call.text.strip() for call in self._failed if isinstance(call, SendVoiceNote))
        plan.messages = [*plan.messages, *filter(None, spoken)]
        has_a_photo = any(one.kind == "image" for one in plan.media)
        if not has_a_photo and any(isinstance(call, SendPhoto) for call in self._failed):
            situation = self._situation
            her_words = " ".join(plan.messages) or situation.said
            reader = Reader(situation.persona.language, situation.settings.language, her_words)
            plan.messages.append(say(self._runtime.config, reader, "no_photo"))

    def outcomes(self, plan: Plan) -> list[ToolResult]:
        done = (call.name for call in plan.tool_calls if isinstance(call, MediaCall))
        return [*self._failures, *(ToolResult(name=name, status="done") for name in done)]

    async def _take_stock(self) -> _Stock:
        situation, scope = self._situation, replace(self._situation.scope, rooms=())
        async with open_space(self._runtime, situation.persona.id, "read") as space:
            sent = await messages.with_her_files(
                space, scope, media_rules.start_of_today(situation)
            )
            made = await usage.answers_today(space, scope.conversation_ids)
            pictures = await album.page(space)
        replaced = {fact.id for fact in situation.replaced}
        sent = [message for message in sent if message.id not in replaced]
        seen = {message.album_id for message in sent}
        for _, picture in pictures:
            picture.description = situation.identity.rename(picture.description)
        return _Stock(
            unsent=[picture for _, picture in pictures if picture.id not in seen],
            may_send={tool: media_rules.left_today(situation, tool, sent) for tool in PLURALS},
            may_make={
                tool: media_rules.cap_of(situation, tool) * _MADE_FOR_ONE_SENT
                - made.get(purpose, 0)
                for tool, purpose in _PURPOSES.items()
            },
        )

    def _check(self, call: MediaCall, plan: Plan, stock: _Stock) -> None:
        situation, what = self._situation, PLURALS[call.name]
        if call.name not in media_rules.set_up(situation) or "crisis" in plan.flags:
            raise _NotSentError(f"You cannot send {what}.")
        if stock.may_send[call.name] <= 0:
            raise _NotSentError(f"You can send no more {what} today.")
        room_left = situation.room.most_bubbles - bool(plan.messages) if situation.room else 99
        if len(plan.media) >= min(room_left, _MOST_IN_A_REPLY):
            raise _NotSentError("This reply has no room for it.")

    async def _make(self, call: MediaCall, plan: Plan, stock: _Stock) -> Media:
        if isinstance(call, SendVoiceNote):
            if not 0 < len(words := call.text.strip()) <= _LONGEST_NOTE:
                raise _NotSentError(f"Its text must have 1 to {_LONGEST_NOTE} characters.")
            return await self._generate(call.name, words, stock)
        about, name = one_line(call.about, 150), self._situation.persona.display_name
        nearest, is_a_match = stock.unsent, bool(stock.unsent)  # With no `about`, any will do.
        if about:
            nearest, is_a_match = await matching.rank(self._runtime, about, stock.unsent, name)
        if is_a_match:
            stock.unsent.remove(chosen := nearest[0])
            return await self._from_album(chosen)
        if media_rules.may_draw(self._situation) and "user_is_minor" not in plan.flags:
            return await self._generate(call.name, about or f"A selfie of {name}", stock)
        others = ", ".join(quoted(one_line(p.description, 40)) for p in nearest[:_MOST_SUGGESTED])
        rest = f" You still have: {others}." if others else ""
        raise _NotSentError(f"You have no such photo that they have not seen.{rest}")

    async def _from_album(self, chosen: AlbumPicture) -> Media:
        try:
            async with open_space(self._runtime, self._situation.persona.id, "read") as space:
                file = await album.read(space, chosen.id)
        except NotFoundError:
            raise _NotSentError("That photo has just been deleted.") from None
        return Media("image", chosen.description, file.media_type, file.content, album_id=chosen.id)

    async def _generate(self, tool: str, words: str, stock: _Stock) -> Media:
        """An endpoint that has failed is not waited for again."""
        if made := self._made.get((tool, words)):
            return made
        if stock.may_make[tool] <= 0:
            raise _NotSentError(f"You can make no more {PLURALS[tool]} today.")
        if tool not in self._broken:
            stock.may_make[tool] -= 1
            try:
                with metered.for_purpose(_PURPOSES[tool]):
                    made = await (self._draw(words) if tool == PHOTO else self._speak(words))
                return self._made.setdefault((tool, words), made)
            except ModelError as error:
                log.warning("media.failed", tool=tool, cause=str(error))
                self._broken[tool] = str(error)
        raise _NotSentError(f"You cannot make {PLURALS[tool]} right now. {self._broken[tool]}")

    async def _draw(self, about: str) -> Media:
        situation, paint = self._situation, self._runtime.models.images
        assert paint
        async with self._runtime.database.transaction() as transaction:
            face = await images.find(
                transaction, models.images.c.persona_id == situation.persona.id
            )
        doing = "; ".join(sections.doing(situation))
        now = f"It is {say_moment(situation.clocks[0])}." + f" Just now: {doing}." * bool(doing)
        facts = [one.statement for one in (*situation.identity.core, *situation.identity.facts)]
        prompt = photo_prompt(situation.persona, facts, about, now, has_portrait=face is not None)
        drawn = await paint(prompt, (face.media_type, face.content) if face else None)
        return await asyncio.to_thread(generated.as_photo, drawn, about)

    async def _speak(self, words: str) -> Media:
        speak, voice = self._runtime.models.synthesizer, self._situation.persona.speech
        assert speak and voice
        return await asyncio.to_thread(generated.as_voice_note, await speak(words, voice), words)
