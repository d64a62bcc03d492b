"""Carrying out the tool calls of a reply. Each leaves a fact that records its sources."""

from collections.abc import Sequence

from app.availability import overrides
from app.conversations import events
from app.conversations.models import Turn
from app.conversations.plan import AppCall, SetAvailability, ToolResult
from app.conversations.store.held import HeldConversation
from app.conversations.turns import promises
from app.kit.ids import new_id
from app.memory import facts as fact_store
from app.memory import sources
from app.memory.models import Fact, Kind
from app.memory.sources import Sources


async def run(conversation: HeldConversation, turn: Turn) -> None:
    space, calls = conversation.space, turn.progress.tool_calls
    origin = Sources(turn.message_ids, turn.id)
    for away in [call for call in calls if isinstance(call, SetAvailability)][:1]:
        await overrides.add_from_tool(
            space, conversation.id, away.mode, away.minutes, away.reason, origin
        )
        conversation.forget_days()
    await promises.keep(conversation, turn)
    if not (to_the_app := [call for call in calls if isinstance(call, AppCall)]):
        return
    made = await sources.by_reply(space, conversation.id, turn.id)
    for call in to_the_app:
        if same := find_call(made, call):
            made.remove(same)
        else:
            await _publish(conversation, call, origin)
        turn.progress.tool_results.append(ToolResult(name=call.name, status="done"))


async def run_early(conversation: HeldConversation) -> None:
    """A reply that has begun may have promised something, and a change may now cut it off."""
    if (running := conversation.running) and running.progress.sent:
        await run(conversation, running)
        running.progress.tool_calls = []


def to_call(fact: Fact) -> AppCall:
    return AppCall(name=fact.statement, arguments=fact.metadata.get("arguments"))


def find_call(made: Sequence[Fact], call: AppCall) -> Fact | None:
    return next((f for f in made if f.kind == Kind.TOOL_CALL and to_call(f) == call), None)


async def _publish(conversation: HeldConversation, call: AppCall, origin: Sources) -> None:
    fact = Fact(
        id=new_id("call"),
        kind=Kind.TOOL_CALL,
        statement=call.name,
        source=sources.TOOL,
        occurred_at=conversation.now,
        conversation_id=conversation.id,
        metadata={"arguments": call.arguments},
    )
    await fact_store.append(conversation.space, [origin.stamp(fact)], find_topics=False)
    called = events.ToolCalled.model_validate(dict(call) | vars(origin) | {"id": fact.id})
    conversation.publish(events.TOOL_CALLED, called)
