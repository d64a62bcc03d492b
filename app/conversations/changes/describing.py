"""Having a model look at a message's photos and listen to its voice notes, before its turn."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from app.adapters.ports import ModelError
from app.conversations import events
from app.conversations.care.notices import notices_due
from app.conversations.media.perception import listen_to, look_at
from app.conversations.message_schemas import Attachment
from app.conversations.store import attachments, messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef, lock_within
from app.conversations.store.message import Message
from app.conversations.turns import intake
from app.conversations.turns.admission import OVER_BUDGET, reconsider
from app.jobs.catalog import Job
from app.kit.errors import NotFoundError
from app.kit.fields import MAX_TEXT_LENGTH
from app.registry import claims, usage

_WORTH_WAITING = timedelta(seconds=15)
_BUDGET_IS_READ_EVERY = timedelta(minutes=1)

Step = Callable[[HeldConversation, Message], Awaitable[None]]


async def describe(ref: ConversationRef, message_id: str) -> None:
    ids = {"conversation_id": ref.id, "message_id": message_id}
    async with ref.space("write") as space:
        if not (found := await messages.by_ids(space, ref.id, [message_id])):
            await claims.discard(space, **ids)
            async with lock_within(space, ref.id) as conversation:
                return intake.stop_waiting_for(conversation, message_id)
        claim = await claims.MessageClaim.take(space, Job.DESCRIBE, None, **ids)
    attempt = _Attempt(ref, claim, found[0])
    async with usage.counting(ref.runtime, "describing", ref.persona_id, ref.id):
        return await ref.runtime.retries.attempt(attempt, attempt.work, "attachment", **ids)


class _Attempt:
    def __init__(self, ref: ConversationRef, claim: claims.MessageClaim, message: Message) -> None:
        self._ref, self._claim, self._message, self._runtime = ref, claim, message, ref.runtime
        self.attempts = claim.attempts

    async def work(self) -> None:
        """Each file is stored as it is done, and one that fails does not keep back the next."""
        failures, is_over_budget = [], await self._is_over_budget()
        for place, attachment in enumerate(self._message.attachments):
            # A voice note is still transcribed, since it has to be screened.
            is_held = is_over_budget and attachment.kind == "image"
            if attachment.id and attachment.description is None and not is_held:
                try:
                    await self._take_in(place, attachment, attachment.id)
                except ModelError as error:
                    failures.append(error)
        if failures:
            raise max(failures, key=lambda error: error.retryable)
        if is_over_budget and any(one.kind == "image" for one in self._message.attachments):
            await self._claim.count_afresh()
            return await self._claim.put_off(ModelError(OVER_BUDGET), _BUDGET_IS_READ_EVERY)
        return await self._change(_stop_waiting, is_last_step=True)

    async def _is_over_budget(self) -> bool:
        _, settings = await queries.read_settings(self._runtime, self._ref.persona_id, self._ref.id)
        async with self._ref.space() as space:
            return await usage.over_budget_until(space, self._ref.id, settings) is not None

    async def put_off(self, error: ModelError, delay: timedelta) -> None:
        if self._age > _WORTH_WAITING:
            await self._change(_stop_waiting, is_last_step=False)
        await self._claim.put_off(error, delay)

    async def give_up(self, error: ModelError) -> None:
        """Through an outage she answers without it, and it is still described for her memory."""
        if not error.is_passing or self._age >= self._runtime.config.wait_out_faults_for:
            return await self._change(_stop_waiting, is_last_step=True)
        await self._claim.count_afresh()
        return await self.put_off(error, self._runtime.retries.pause_in_outage(error, self._age))

    @property
    def _age(self) -> timedelta:
        return self._runtime.clocks.story.now() - self._message.occurred_at

    async def _take_in(self, place: int, attachment: Attachment, file_id: str) -> None:
        text = (await self._ask(file_id))[:MAX_TEXT_LENGTH]
        flags = await self._runtime.screen(text) if attachment.kind == "audio" else set()

        async def store(conversation: HeldConversation, message: Message) -> None:
            described = message.attachments
            described[place].description, described[place].status = text, "ready"
            new = message.saying(message.typed, described)
            new = new.with_notices(notices_due(conversation, flags, text) if flags else [])
            conversation.publish(events.DESCRIBED, new.view())
            await conversation.rewrite(message, new)
            await reconsider(conversation, new, flags)
            usage.record(conversation.space)

        await self._change(store, is_last_step=False)

    async def _ask(self, file_id: str) -> str:
        models = self._ref.models()
        async with self._ref.space() as space:
            try:
                file = await attachments.read(space, self._ref.id, file_id)
            except NotFoundError:
                raise ModelError("The file is gone.", retryable=False) from None
        if file.kind == "image" and models.vision:
            return await look_at(file, models.vision)
        if file.kind == "audio" and models.transcriber:
            return await listen_to(file, models.transcriber)
        raise ModelError(f"No model is set for the kind {file.kind}.", retryable=False)

    async def _change(self, step: Step, *, is_last_step: bool) -> None:
        async with (
            self._claim.still_ours(is_last_step=is_last_step) as space,
            lock_within(space, self._ref.id) as conversation,
        ):
            if found := await messages.by_ids(space, self._ref.id, [self._message.id]):
                await step(conversation, found[0])
            else:
                intake.stop_waiting_for(conversation, self._message.id)


async def _stop_waiting(conversation: HeldConversation, message: Message) -> None:
    found = message.attachments
    if left := [one for one in found if one.status == "describing"]:
        for one in left:
            one.status = "unreadable"
        await conversation.rewrite(message, new := message.saying(message.typed, found))
        conversation.publish(events.DESCRIBED, new.view())
    intake.stop_waiting_for(conversation, message.id)
