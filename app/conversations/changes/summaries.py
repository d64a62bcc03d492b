"""Summaries. Each is written from the one before, so it shares all their sources."""

from collections.abc import Callable

from sqlalchemy import bindparam

from app.conversations.store import messages, traces
from app.conversations.store.held import HeldConversation
from app.memory import facts as fact_store
from app.memory.models import Fact, Kind, facts
from app.memory.scope import READER, visible_facts
from app.text.strings import shorten

_SUMMARY_TOKENS = 300
_SUMMARIES = visible_facts().where(
    facts.c.conversation_id == READER,
    facts.c.kind == Kind.SUMMARY,
    facts.c.seq > bindparam("after"),
)


async def erase_after(conversation: HeldConversation, after_seq: int) -> set[str]:
    """Gives the turns whose prompts held one."""
    space = conversation.space
    ours = (facts.c.conversation_id == conversation.id, facts.c.kind == Kind.SUMMARY)
    ids = [row.id for row in await fact_store.erase(space, *ours, facts.c.seq > after_seq)]
    return await traces.strike_summaries(space, await conversation.scope(), ids) if ids else set()


async def outdate(
    conversation: HeldConversation, after_seq: int, may_stay: Callable[[Fact], bool]
) -> set[str]:
    """Have it written again. Those since `after_seq` wait for that only if they all may."""
    later = await fact_store.read(
        conversation.space, _SUMMARIES, conversation.alone, after=after_seq
    )
    if not later:
        return set()
    mark_stale(conversation, after_seq)
    return set() if all(map(may_stay, later)) else await erase_after(conversation, after_seq)


def mark_stale(conversation: HeldConversation, after_seq: int) -> None:
    row = conversation.row
    if conversation.space.runtime.config.learning:
        row.summary_stale_after = min(after_seq, row.summary_stale_after or after_seq)
        conversation.plan_to_learn()


async def store(conversation: HeldConversation, before: Fact | None, text: str | None) -> None:
    space = conversation.space
    text = shorten((text or "").strip(), _SUMMARY_TOKENS)
    if text and not (before and before.statement == text):
        met_at = await messages.first_sent_at(space, conversation.id) or space.now
        summary = Fact(
            kind=Kind.SUMMARY,
            statement=text,
            source="learned",
            occurred_at=met_at,
            conversation_id=conversation.id,
            supersedes=before.id if before else None,
        )
        await fact_store.append(space, [summary])
