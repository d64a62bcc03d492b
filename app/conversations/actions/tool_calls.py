"""Calling her MCP tools. A call is recorded before it is made, so that none is made twice."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from app.adapters.ports import ServerTool, ToolError
from app.conversations.plan import AppCall, Plan, ToolResult
from app.conversations.planning.situation import Situation
from app.conversations.store import tool_results
from app.conversations.store.holding import ConversationRef
from app.conversations.store.tool_results import CallRecord, Status, digest_of
from app.conversations.turns import lease
from app.kit.errors import NotFoundError, UnavailableError
from app.memory import facts as fact_store
from app.memory.sources import Sources
from app.runtime import Runtime
from app.text.strings import clean, shorten

MOST_ROUNDS = 3

_TOKENS_KEPT = 1500
_MOST_CHARACTERS = _TOKENS_KEPT * 4
_NO_SUCH_SERVER = "Its server is not set up."
_OUT_OF_REACH = "It cannot be reached just now."


async def with_server_tools(runtime: Runtime, situation: Situation) -> Situation:
    if not (wanted := situation.persona.mcp):
        return situation
    lists = await asyncio.gather(
        *(_tools_of(runtime, one["server"], one["tools"]) for one in wanted)
    )
    return replace(situation, server_tools=[tool for tools in lists for tool in tools])


async def _tools_of(runtime: Runtime, server: str, names: Sequence[str]) -> list[ServerTool]:
    """One that is missing is still named, so that she knows what she cannot do."""
    listed: dict[str, ServerTool] = {}
    with suppress(ToolError):
        if connected := runtime.tool_servers.get(server):
            listed = {tool.name: tool for tool in await connected.tools()}
    return [
        listed.get(name) or ServerTool(name, _OUT_OF_REACH, {"type": "object"}, False)
        for name in names
    ]


class ToolCaller:
    """It serves one attempt at a turn."""

    def __init__(self, runtime: Runtime, situation: Situation) -> None:
        self._runtime, self._turn = runtime, situation.turn
        self._ref = ConversationRef(runtime, self._turn.persona_id, self._turn.conversation_id)
        self._servers = {n: one["server"] for one in situation.persona.mcp for n in one["tools"]}
        self._repeatable = {tool.name for tool in situation.server_tools if tool.is_repeatable}
        self._given_up: set[str] = set()
        self.results = list(situation.own_results)
        ours = (one for one in self.results if Sources.of(one).turn_id == self._turn.id)
        self._rounds = max((one.notes.round for one in ours), default=0)

    @property
    def has_rounds_left(self) -> bool:
        return self._rounds < MOST_ROUNDS

    @property
    def outcomes(self) -> list[ToolResult]:
        """For the trace, which outlasts the answers, and so has none of them."""
        return [
            ToolResult(name=notes.tool, status="done" if notes.status == "answered" else "failed")
            for notes in (one.notes for one in self.results)
        ]

    def take_from(self, plan: Plan) -> list[AppCall]:
        ours = [c for c in plan.tool_calls if isinstance(c, AppCall) and c.name in self._servers]
        plan.tool_calls = [call for call in plan.tool_calls if call not in ours]
        return ours

    async def run(self, calls: Sequence[AppCall]) -> None:
        """One round. If the turn is overtaken meanwhile, the next one still gets the answers."""
        self._rounds += 1
        await asyncio.shield(self._run(calls))

    async def _run(self, calls: Sequence[AppCall]) -> None:
        async with self._ref.lock() as conversation:
            space, turn = conversation.space, lease.still_ours(conversation, self._turn)
            earlier = await tool_results.by_ids(space, self._ref.id, [r.id for r in self.results])
            new = [
                CallRecord.started(turn, call, self._rounds, space.now)
                for call in calls
                if self._may_make(call, earlier)
            ]
            started = map(CallRecord.of, await fact_store.append(space, new, find_topics=False))
        self.results = [*earlier, *await asyncio.gather(*map(self._finish, started))]

    def _may_make(self, call: AppCall, earlier: Sequence[CallRecord]) -> bool:
        if (digest := digest_of(call)) in self._given_up:
            return False
        same = (one.notes for one in earlier if one.notes.digest == digest)
        return call.name in self._repeatable or all(notes.status == "unsent" for notes in same)

    async def _finish(self, record: CallRecord) -> CallRecord:
        status, text = await self._call(record)
        text = shorten(clean(text[:_MOST_CHARACTERS]), _TOKENS_KEPT) + (
            "\n(The rest is cut off.)" * (len(text) > _MOST_CHARACTERS)
        )
        # If it cannot be stored, the record still says that the call may have run.
        with suppress(NotFoundError, UnavailableError):
            async with self._ref.lock() as conversation:
                space = conversation.space
                for stored in await tool_results.by_ids(space, self._ref.id, [record.id]):
                    await fact_store.rewrite(space, stored, stored.ended(status, text))
        return record.ended(status, text)

    async def _call(self, record: CallRecord) -> tuple[Status, str]:
        notes = record.notes
        try:
            if (server := self._runtime.tool_servers.get(self._servers[notes.tool])) is None:
                raise ToolError(_NO_SUCH_SERVER)
            answer = await server.call(notes.tool, notes.arguments)
        except ToolError as error:
            self._given_up.add(notes.digest)
            return "unanswered" if error.may_have_run else "unsent", str(error)
        return "error" if answer.is_error else "answered", answer.text
