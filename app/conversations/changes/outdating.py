"""What becomes of the facts that were derived from a message, once it is edited or deleted.

One that came only of a deleted message is undone. Any other is derived again by a model, in
`rederiving.py`, and stands until then. But it does not keep a word that the user has removed.
"""

from collections.abc import Iterable
from dataclasses import replace

from pydantic_core import to_json

from app.conversations.changes import summaries, undoing
from app.conversations.store import messages
from app.conversations.store.held import HeldConversation
from app.conversations.store.message import Message
from app.conversations.turns import promises
from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory import service as memory_service
from app.memory import sources
from app.memory.models import Fact, Kind
from app.memory.search.query import FILLER
from app.memory.search.terms import terms_of
from app.memory.sources import Sources
from app.text.strings import one_line

PROMISES = (Kind.FOLLOW_UP, Kind.SCHEDULE)
EARLIER_MESSAGES = 8

_TITLE_TOKENS = 40


async def follow(conversation: HeldConversation, old: Message, new: Message | None) -> set[str]:
    """`new` is None for a deletion. Gives the turns whose prompts held what has gone."""
    space = conversation.space
    names = [
        conversation.settings.user_name or "",
        space.persona.display_name,
        conversation.persona_name,
    ]
    removed = await _terms([old.text]) - await _terms([*names, new.text if new else ""]) - FILLER
    may_wait = bool(new) and space.runtime.config.learning
    derived = await sources.from_message(space, old)
    alone = [f for f in derived if not new and [*Sources.of(f).message_ids] == [old.id]]
    showing = await undoing.undo(conversation, alone)
    # Newest first, since undoing one rewrites those that displaced it.
    for fact in reversed(await sources.from_message(space, old)):
        origin = Sources.of(fact)
        left = await conversation.messages(origin.message_ids)
        holds_removed = bool(await _only_in(fact, removed, left))
        if not new:
            before, fact = fact, replace(origin, message_ids=[m.id for m in left]).stamp(fact)
            await fact_store.rewrite(space, before, fact)
        if fact.source == sources.TOOL:
            showing |= await _reconsider(conversation, fact, left, holds_removed=holds_removed)
        elif fact.statement:
            showing |= await _relearn(conversation, fact, may_stay=may_wait and not holds_removed)
    showing |= await _follow_borrowed_words(conversation, old, removed)
    if old.seq <= conversation.row.learned_seq:
        showing |= await summaries.outdate(
            conversation,
            old.seq,
            lambda summary: may_wait and removed.isdisjoint(terms_of(summary.statement)),
        )
    return showing


async def _follow_borrowed_words(
    conversation: HeldConversation, old: Message, removed: set[str]
) -> set[str]:
    """A promise made on a "yes please" or a "make it 7" has its words from an earlier message."""
    space, showing = conversation.space, set[str]()
    for fact in await sources.by_tools_since(space, old) if removed else ():
        origin = Sources.of(fact)
        is_same_turn = old.id in origin.message_ids or old.turn_id == origin.turn_id
        if is_same_turn or not await _only_in(fact, removed, []):
            continue
        own = await conversation.messages(origin.message_ids)
        before = await messages.before(space, own[0], EARLIER_MESSAGES) if own else []
        if await _only_in(fact, removed, [*before, *own]):
            showing |= await _reconsider(conversation, fact, own, holds_removed=True)
    return showing


async def _relearn(conversation: HeldConversation, fact: Fact, *, may_stay: bool) -> set[str]:
    scope = await conversation.scope()
    if may_stay and not await memory_service.successors(conversation.space, scope, [fact]):
        _mark_stale(conversation, fact)
    conversation.learn_again(Sources.of(fact).message_ids)
    return set() if may_stay else await undoing.undo(conversation, [fact])


async def _reconsider(
    conversation: HeldConversation, fact: Fact, left: list[Message], *, holds_removed: bool
) -> set[str]:
    """Until a model has read it again, a promise that loses its words has the user's own."""
    new = fact
    if fact.kind in PROMISES:
        is_owed = any(fact.id in turn.progress.subject_ids for turn in conversation.open_turns)
        is_to_come = is_owed or promises.is_still_to_come(fact, conversation.now)
        if is_to_come:
            _mark_stale(conversation, fact)
        if holds_removed or not is_to_come:
            said = one_line(" ".join(message.text for message in left), _TITLE_TOKENS)
            new = replace(fact, statement=said[:100].strip() or "What was promised")
    elif holds_removed and fact.kind == Kind.TOOL_CALL:
        new = replace(fact, metadata=fact.metadata | {"arguments": None})
    elif holds_removed and fact.kind == Kind.TOOL_RESULT:
        new = replace(fact, statement="", metadata=fact.metadata | {"arguments": None})
    elif fact.kind == Kind.AVAILABILITY:
        new = replace(fact, statement="")
    return await undoing.reword(conversation, fact, new) if new != fact else set()


def _mark_stale(conversation: HeldConversation, fact: Fact) -> None:
    row = conversation.row
    row.stale_ids = list(dict.fromkeys([*row.stale_ids, fact.id]))
    conversation.plan_to_learn()


async def _only_in(fact: Fact, removed: set[str], others: Iterable[Message]) -> set[str]:
    """The removed words that it has, and none of these messages does."""
    is_call = fact.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT)
    text = to_json(fact.metadata.get("arguments")).decode() if is_call else fact.statement
    found = removed & await _terms([text.replace("\\n", " ")])
    return found and found - await _terms(message.text for message in others)


async def _terms(texts: Iterable[str]) -> set[str]:
    text = " ".join(texts)
    return set(await off_loop(lambda: terms_of(text), len(text)))
