"""A request read again after an edit or a deletion, by the phrases that first read it."""

import asyncio

from app.conversations.planning.revision import PromiseInDoubt, Revision
from app.memory.models import Kind
from app.runtime import Models
from app.small.replies import phrases
from app.small.replies.promises import about_of, request_in
from app.small.times import is_read_whole, mentions_moment, moment_named
from app.text.dates.phrases import phrases_in
from app.text.strings import plain_letters


async def read_revision(_models: Models, doubt: PromiseInDoubt) -> Revision:
    return await asyncio.to_thread(_read, doubt)


def _read(doubt: PromiseInDoubt) -> Revision:
    is_follow_up = doubt.promise.kind == Kind.FOLLOW_UP
    if is_follow_up and not doubt.promise.metadata.get("is_asked_for"):
        return Revision(verdict="keep")
    text = "\n".join(message.text for message in doubt.sources)[-phrases.MOST_READ :]
    if not (request := request_in(text)):
        # It may be her own "when exactly?" that they answer, or a typo in the request.
        return Revision(verdict="keep" if mentions_moment(plain_letters(text)) else "drop")
    subject = phrases.SUBJECT.search(request)
    about = about_of(doubt.user_name, subject and subject[0], plain_letters(request))
    when = plain_letters(phrases.SUBJECT.sub(" ", request))
    is_move = phrases.MOVES.search(when)
    has_its_day = phrases_in(when) or not (phrases_in(text) or is_move)
    is_sure = is_read_whole(when) and has_its_day and "series" not in doubt.promise.metadata
    at = moment_named(when, doubt.sources[-1].occurred_at, doubt.zone) if is_sure else None
    is_reworded = is_follow_up and (subject or not is_move)
    return Revision(
        verdict="change", about=about if is_reworded else None, at=at and at.isoformat()
    )
