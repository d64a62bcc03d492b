"""What a caller can do with a conversation, whichever way they come in."""

import asyncio
from collections.abc import Sequence
from functools import partial

from app.availability.outlook import load_outlook
from app.conversations import events, schemas
from app.conversations.care.notices import notices_for
from app.conversations.media.uploads import read_upload
from app.conversations.message_schemas import MessageCreate, UploadedFile
from app.conversations.models import Conversation, Turn
from app.conversations.screening import once_screened
from app.conversations.store import attachments, messages, queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message, notices_of
from app.conversations.turns import intake
from app.events.filters import Filter
from app.events.hub import Hub
from app.events.schemas import Audience
from app.events.waiting import wait_until
from app.kit.errors import UnavailableError, WorkFailedError
from app.memory import relationship
from app.memory.scope import scope_of
from app.registry import people
from app.registry.settings import settings_in_force
from app.registry.spaces import Space, find_persona, read_space
from app.runtime import Runtime

_ENDS = Filter(("turn.*", "persona.*", events.ERASED.name))


async def send_message(
    ref: ConversationRef, hub: Hub, request: MessageCreate, wait: float
) -> tuple[schemas.MessageResult, bool]:
    """The result, and whether it saw the turn to its end."""
    flags = await ref.runtime.screen(request.words)
    if not (crisis := "crisis" in flags):
        refuse_if_overloaded(ref.runtime)
    message, turn = await ref.change(intake.receive, request, flags, create=True, urgent=crisis)
    replies: list[Message] = []
    has_ended = False
    # A crisis notice must not sit behind a reply delay, or be lost with a turn that fails.
    if turn and wait and not crisis:
        message, turn = await once_screened(ref, message, turn)
        turn, replies = await _wait_for_turn(ref, hub, turn, wait, [message])
        has_ended = turn.ended_at is not None
    # A burst has one set of replies, which goes to its last message so that none is relayed twice.
    if turn is None or turn.message_ids[-1:] != [message.id]:
        replies = []
    result = schemas.MessageResult(
        message=message.view(),
        turn=schemas.TurnView.of(turn) if turn else None,
        replies=[reply.view() for reply in replies],
        notices=notices_for(ref.runtime, turn, [message, *replies]),
    )
    return result, has_ended


async def result_of(ref: ConversationRef, hub: Hub, turn: Turn, wait: float) -> schemas.TurnResult:
    turn, replies = await _wait_for_turn(ref, hub, turn, wait) if wait else (turn, [])
    views = [reply.view() for reply in replies]
    return schemas.TurnResult.of(
        turn, turn=schemas.TurnView.of(turn), replies=views, notices=notices_of(replies)
    )


async def describe(space: Space, conversation_id: str) -> schemas.ConversationView:
    """A conversation that nobody has used yet looks like an empty one."""
    key = {"persona": space.persona.id, "key": conversation_id}
    found = await space.transaction.first(queries.FIND, key)
    open_turns = map(Turn.from_columns, await space.transaction.rows(queries.OPEN_TURNS, key))
    due = (turn for turn in open_turns if turn.status != "scheduled")
    active = max(due, key=lambda turn: turn.is_running, default=None)
    row = Conversation(*found) if found else None
    person = await people.find(space.transaction, row.person_id if row else None)
    return schemas.ConversationView(
        id=conversation_id,
        persona=schemas.PersonaSummary.model_validate(space.persona, from_attributes=True),
        availability=(await load_outlook(space, conversation_id)).availability,
        active_turn=schemas.TurnView.of(active) if active else None,
        pause=schemas.Pause(until=row.paused_until)
        if row and row.is_paused_at(space.now)
        else None,
        unread=await messages.count_unread(space, row) if row else 0,
        settings=settings_in_force(space.persona, row.settings if row else {}, person),
    )


async def upload(ref: ConversationRef, content: bytes) -> UploadedFile:
    file = await asyncio.to_thread(read_upload, content)
    file_id = await asyncio.to_thread(attachments.name_for, ref.persona_id, ref.id, content)
    async with ref.lock(create=True) as conversation:
        intake.count_toward_limit(conversation)
        await attachments.keep(conversation.space, ref.id, file_id, file)
    return UploadedFile(id=file_id, kind=file.kind, media_type=file.media_type)


async def react(conversation: HeldConversation, message_id: str, emoji: str | None) -> Message:
    message = await messages.get(conversation.space, conversation.id, message_id)
    intake.count_toward_limit(conversation)
    return await conversation.react(message, "user", emoji)


async def mark_read(conversation: HeldConversation, message_id: str) -> int:
    """The mark only moves forward. Gives how many messages are still unread."""
    space, row = conversation.space, conversation.row
    sent_at = (await messages.get(space, conversation.id, message_id)).occurred_at
    at = min(sent_at, max(conversation.now, row.last_persona_at or conversation.now))
    if is_news := row.read_at is None or at > row.read_at:
        row.read_at = at
    unread = await messages.count_unread(space, row)
    if is_news:
        conversation.publish(events.MARKED_READ, events.MarkedRead(up_to=message_id, unread=unread))
    return unread


async def describe_relationship(space: Space, conversation_id: str) -> schemas.Relationship:
    found = await relationship.read(space, await scope_of(space, conversation_id))
    return schemas.Relationship(
        met_at=await messages.first_sent_at(space, conversation_id),
        summary=found.summary.statement if found.summary else None,
        open_threads=[
            schemas.OpenThread(
                id=thread.id, text=thread.statement, date=thread.metadata.get("date")
            )
            for thread in found.open_threads
        ],
    )


async def _wait_for_turn(
    ref: ConversationRef, hub: Hub, started: Turn, seconds: float, answered: Sequence[Message] = ()
) -> tuple[Turn, list[Message]]:
    def is_settled(turn: Turn | None) -> bool:
        return turn is None or turn.ended_at is not None or turn.status == "deferred"

    look = partial(queries.peek_at_turn, ref.runtime, started)
    turn = await wait_until(hub, Audience(ref.persona_id, ref.id), seconds, look, is_settled, _ENDS)
    async with read_space(ref.runtime, await find_persona(ref.runtime, ref.persona_id)) as space:
        turn = turn or await queries.get_turn(space, ref.id, started.id)
        replies = await queries.replies_of(space, turn)
    if turn.status == "failed":
        notices = [notice.model_dump(mode="json") for notice in notices_of(answered)]
        details = {"turn": schemas.TurnView.of(turn).model_dump(mode="json"), "notices": notices}
        raise WorkFailedError("turn_failed", f"The turn failed: {turn.reason}", details)
    return turn, replies


def refuse_if_overloaded(runtime: Runtime) -> None:
    """For new work, so that what was accepted still gets done."""
    if runtime.database.turnstile.is_overloaded or runtime.alarms.is_planning_swamped:
        message = "The server has more work than it can do, and stored nothing. Try again."
        raise UnavailableError("overloaded", message)
