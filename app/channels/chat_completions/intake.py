"""A request as new messages, a retry, a regeneration, or a wish to hear more."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from app.adapters.ports import Flag
from app.channels.chat_completions.history import History, Line
from app.channels.chat_completions.matching import Match, Origin
from app.channels.chat_completions.schemas import FrontendHeaders
from app.conversations import service
from app.conversations.care.notices import crisis_notice
from app.conversations.care.wording import Reader
from app.conversations.changes.regenerating import regenerate
from app.conversations.message_schemas import AttachmentCreate, MessageCreate
from app.conversations.models import Turn
from app.conversations.schemas import TurnCreate
from app.conversations.screening import once_screened
from app.conversations.store import queries
from app.conversations.store.held import HeldConversation
from app.conversations.store.holding import ConversationRef
from app.conversations.store.message import Message
from app.conversations.turns import intake
from app.kit.errors import BadRequestError, ConflictError, OffhoursError
from app.kit.fields import MAX_TEXT_LENGTH
from app.schedules.service import FAR_PAST

_MOST_NEW = 50
_MOST_FILES = 10
_BAD_INPUT = (400, 413, 415, 422)
_LONGEST_HINT = 2_000


@dataclass(frozen=True)
class Exchange:
    message_ids: list[str]
    """The user's messages that the request is about."""
    turn: Turn
    handed_over_through: datetime
    """Her messages after this have yet to reach the frontend."""
    left_out: Sequence[str] = ()
    """For each new message that could not be taken, what to tell the user."""


class _Screened(NamedTuple):
    line: Line
    request: MessageCreate
    flags: set[Flag]


async def take_in(ref: ConversationRef, history: History, headers: FrontendHeaders) -> Exchange:
    async with ref.space() as space:
        match = await Match.read(space, ref.id, history, headers)
        unread = await match.unread()
    flags = [await _screen(ref, [line]) for line in unread[-_MOST_NEW:]]
    # These are not stored: they may be an app's examples, or words that the user has had deleted.
    if unread and "crisis" in await _screen(ref, match.passed_over(unread)):
        flags[-1] = flags[-1] | {"crisis"}
    if not (is_crisis := any("crisis" in found for found in flags)):
        service.refuse_if_overloaded(ref.runtime)
    try:
        if len(unread) > _MOST_NEW:
            fault = f"messages: at most {_MOST_NEW} of the user's may be new in one request."
            raise BadRequestError("invalid_request", fault)
        screened, left_out = await _as_requests(ref, unread, flags)
        async with ref.lock(create=True, urgent=is_crisis) as conversation:
            match = await Match.read(conversation.space, ref.id, history, headers)
            exchange, received = await _act(conversation, match, screened)
    except OffhoursError as error:
        if is_crisis:  # Whatever was wrong with the request, its writer is shown where to get help.
            reader = Reader(text=unread[-1].text)
            notice = crisis_notice(ref.runtime, reader, ref.runtime.clocks.story.now())
            error.details = {"notices": [notice.model_dump(mode="json")]}
        raise
    for message, turn in received:
        exchange = replace(exchange, turn=(await once_screened(ref, message, turn))[1])
    return replace(exchange, left_out=left_out)


async def _screen(ref: ConversationRef, lines: list[Line]) -> set[Flag]:
    """Of more text than a message may have, the start and the end are read."""
    text, half = "\n".join(line.text for line in lines), MAX_TEXT_LENGTH // 2
    if len(text) > MAX_TEXT_LENGTH:
        text = f"{text[:half]}\n{text[-half:]}"
    return await ref.runtime.screen(text) if lines else set()


async def _act(
    conversation: HeldConversation, match: Match, screened: list[_Screened]
) -> tuple[Exchange, list[tuple[Message, Turn]]]:
    """The exchange, and each message that it stored."""
    # Another request may have stored some of them since they were screened.
    unread = {line.place for line in await match.unread()}
    new = [one for one in screened if one.line.place in unread]
    through = _handed_over_through(conversation, match)
    if not new:
        return await _more(conversation, match, through), []
    hint = new[-1].line.text
    is_plain = len(hint) <= _LONGEST_HINT and not (new[-1].flags or new[-1].line.files)
    if match.ends_with_a_hint and is_plain:
        exchange = await _again(conversation, match, through, hint)
    else:
        exchange = await _again(conversation, match, through) if match.is_resend else None
    if exchange:
        return exchange, []

    received = []
    for line, request, flags in new:
        request.external_id = await match.external_id_for(line)
        message, turn = await intake.receive(conversation, request, flags)
        assert turn
        received.append((message, turn))
    return Exchange([message.id for message, _ in received], received[-1][1], through), received


def _handed_over_through(conversation: HeldConversation, match: Match) -> datetime:
    through, last = conversation.row.read_at or FAR_PAST, match.last
    if last is None or Origin.of(last).place:
        return through
    # They talked another way until now, and have most likely seen what she said.
    answers = (one for one in match.recent if one.turn_id == last.turn_id)
    return max(through, last.occurred_at, *(one.occurred_at for one in answers))


async def _again(
    conversation: HeldConversation, match: Match, through: datetime, hint: str | None = None
) -> Exchange | None:
    """Handle a resend of the user's last message. None if it is a new one with the same words."""
    space, message = conversation.space, match.last
    if message is None or message.turn_id is None:
        return None
    turn = next((one for one in conversation.open_turns if message.id in one.message_ids), None)
    turn = turn or await queries.successor_of(
        space, await queries.get_turn(space, conversation.id, message.turn_id)
    )
    replies = await queries.replies_of(space, turn)
    was_seen = turn.ended_at is not None and all(one.occurred_at <= through for one in replies)
    has_failed = turn.status == "failed" and not replies

    if match.headers.is_retry or match.history.purpose == "more":
        wants_another = has_failed
    elif hint or match.proves_a_swipe:
        wants_another = was_seen
    else:
        # A notice that she is away was an answer too.
        was_put_off = turn.status == "deferred" or turn.progress.held_up_by
        if not match.is_fresh or was_put_off or (was_seen and not has_failed):
            return None
        wants_another = has_failed
    if wants_another:
        with suppress(ConflictError):
            return Exchange([message.id], await regenerate(conversation, turn.id, hint), through)
    return Exchange([message.id], turn, min(through, message.occurred_at))


async def _more(conversation: HeldConversation, match: Match, through: datetime) -> Exchange:
    """Continue: give what she has said meanwhile or is about to say, or else start a turn."""
    coming = (one for one in conversation.open_turns if one.is_under_way or one.is_gathering)
    unseen = [
        one.turn_id
        for one in match.recent
        if one.role == "persona" and one.turn_id and one.occurred_at > through
    ]
    if turn := max(coming, key=lambda one: one.is_gathering, default=None):
        return Exchange(turn.message_ids[-1:], turn, through)
    if unseen:
        turn = await queries.get_turn(conversation.space, conversation.id, unseen[-1])
    else:
        turn = await intake.start_turn(conversation, TurnCreate())
    return Exchange([], turn, through)


async def _as_requests(
    ref: ConversationRef, lines: list[Line], flags: list[set[Flag]]
) -> tuple[list[_Screened], list[str]]:
    """A frontend sends a refused message again with each later one, which it must not hold up."""
    screened, left_out, carried = [], [], set[Flag]()
    for line, found in zip(lines, flags, strict=True):
        try:
            screened.append(_Screened(line, await _as_request(ref, line), found | carried))
            carried = set()
        except OffhoursError as error:
            if line is lines[-1] or error.status not in _BAD_INPUT:
                raise
            carried |= found
            left_out.append(f"An earlier message was not delivered. {error.message}")
    return screened, left_out


async def _as_request(ref: ConversationRef, line: Line) -> MessageCreate:
    if len(line.text) > MAX_TEXT_LENGTH or len(line.files) > _MOST_FILES:
        limits = f"{MAX_TEXT_LENGTH} characters and {_MOST_FILES} files"
        raise BadRequestError("invalid_request", f"A message may have {limits} at most.")
    kinds = [AttachmentCreate(kind=file.kind) for file in line.files]
    request = MessageCreate(text=line.text, attachments=kinds)
    for attachment, file in zip(request.attachments, line.files, strict=True):
        if (content := await asyncio.to_thread(file.decode)) is not None:
            uploaded = await service.upload(ref, content)
            attachment.kind, attachment.id = uploaded.kind, uploaded.id
    return request
