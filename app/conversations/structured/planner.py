"""Asking a capable model until it has a plan that can be sent, and doing what that needs."""

from app.adapters.ports import BadOutputError, Flag, ModelError
from app.conversations.actions.media import MediaMaker
from app.conversations.actions.tool_calls import ToolCaller
from app.conversations.care.wording import Reader, say
from app.conversations.plan import Plan, SetAvailability, ToolResult
from app.conversations.planning import cleaning, filters, sections
from app.conversations.planning.app_tools import check_calls
from app.conversations.planning.recorder import Recorder
from app.conversations.planning.situation import Situation
from app.conversations.structured import checking, results
from app.conversations.structured.prompt import StructuredPrompt
from app.conversations.structured.shapes import MOST_CALLS, plan_shape
from app.runtime import Runtime
from app.text.emoji import is_emoji
from app.text.strings import words_of

ANSWER_TOKENS = {"chat": 1000, "letter": 1800}

_MOST_FOR_ANSWERS = 4000
_WITHOUT_IT = "Say what is true without it, in your own way, and give no technical reason."
_AFTER_ANSWERS = "Do not make the same call again. Nothing else is sent or done yet. Now plan."
_NO_ROUNDS = "You can look up nothing more now. Answer with what you have."


class Planner:
    def __init__(self, runtime: Runtime, parts: StructuredPrompt, recorder: Recorder) -> None:
        self._runtime, self._parts, self._recorder = runtime, parts, recorder
        self._situation = situation = parts.situation
        self._maker, self._caller = MediaMaker(runtime, situation), ToolCaller(runtime, situation)
        self._flags: set[Flag] = {"crisis"} if situation.is_crisis else set()
        """Those about the user's messages hold for every later plan."""
        self._is_garbled = False
        """The last plan had messages, and none of them could be sent."""

    async def plan(self) -> Plan:
        """A plan with a fault is asked for once more, and the second answer stands."""
        situation, plan = self._situation, await self._ask_with_tools("")
        faults = ["It held nothing that you would type."] * self._is_garbled
        faults += checking.faults_of(situation, plan)
        if not faults and (faults := await self._maker.make(plan)):
            faults.append(_WITHOUT_IT)
        if faults:
            correction = f"Your first plan for this was not sent. {' '.join(faults)}"
            try:
                plan = await self._ask_with_tools(correction)
            except ModelError:
                if any(checking.refused_promises(situation, plan)) and "crisis" not in plan.flags:
                    raise
            await self._maker.make(plan)
        self._maker.settle(plan)
        plan.outcomes = [*self._caller.outcomes, *self._maker.outcomes(plan)]
        return self._last_check(plan)

    def _last_check(self, plan: Plan) -> Plan:
        situation = self._situation
        if checking.hides_being_an_ai(plan):
            reader = Reader(text=situation.said, written_in=situation.settings.language)
            truth = say(self._runtime.config, reader, "not_human")
            plan.mode, plan.messages = "reply", [*plan.messages, truth]
        if "crisis" in plan.flags:
            # Its notice goes out even with no words, and nobody in danger is walked out on.
            plan.mode, plan.reaction = "reply", None
            plan.tool_calls = [c for c in plan.tool_calls if not isinstance(c, SetAvailability)]
            if plan.messages or not situation.is_crisis:
                return plan
        if not plan.has_words and (self._is_garbled or checking.is_owed_words(situation, plan)):
            raise BadOutputError("The model wrote nothing that could be sent, in a second try too.")
        if checking.calls_unoffered_tool(situation, plan):
            fault = "The model promised what the persona may not do, in a second try too."
            raise BadOutputError(fault)
        if situation.is_opener and checking.is_repeat(situation, plan):
            plan.messages, plan.tool_calls, plan.media = [], [], []
        return plan

    async def _ask_with_tools(self, correction: str) -> Plan:
        """A plan that calls an MCP tool was written without its answer, so it is not sent."""
        plan = await self._ask(correction)
        while (calls := self._caller.take_from(plan)) and self._caller.has_rounds_left:
            with self._recorder.stage("tools"):
                await self._caller.run(calls)
            self._recorder.showed_results(self._caller.results)
            plan = await self._ask(correction)
        for call in calls:
            plan.refusals.append(ToolResult(name=call.name, status="refused", reason=_NO_ROUNDS))
        # It wrote no words because it counted on an answer, and not because it chose silence.
        refused = {one.name for one in plan.refusals}
        if not plan.has_words and any(one.name in refused for one in self._situation.server_tools):
            self._is_garbled = True
        return plan

    async def _ask(self, correction: str) -> Plan:
        situation, settings, recorder = self._situation, self._situation.settings, self._recorder
        recorder.prompt = self._parts.as_chat(correction, self._answers())
        answer = await self._runtime.models.chat.generate(
            recorder.prompt, plan_shape(situation), max_tokens=ANSWER_TOKENS[settings.form]
        )
        recorder.tries += 1
        given, is_a_reply = answer.value, bool(situation.new_messages)
        written = (
            [] if given.mode == "silent" else [text for text in given.messages if text.strip()]
        )
        texts = cleaning.clean(
            written, situation.persona.display_name, _whom_she_answers(situation)
        )
        emoji = (given.reaction or "").strip()
        flags = self._flags | {*given.flags}
        plan = Plan(
            messages=filters.apply(settings.filters, texts) if settings.filters else texts,
            mode=given.mode,
            flags=flags if is_a_reply else set(),
            reaction=emoji if is_a_reply and is_emoji(emoji) else None,
            reply_to=_find_quoted(situation, given.quote),
            tool_calls=given.tool_calls[:MOST_CALLS],
        )
        await check_calls(situation, plan)
        self._flags = flags.difference(["says_is_ai"])
        self._is_garbled = bool(written) and not plan.messages
        return plan

    def _answers(self) -> str:
        if not (found := self._caller.results):
            return ""
        tokens = tokens_for_answers(self._runtime, self._situation)
        cue = _AFTER_ANSWERS if self._caller.has_rounds_left else _NO_ROUNDS
        return f"{results.describe(found, tokens)}\n{cue}"


def tokens_for_answers(runtime: Runtime, situation: Situation) -> int:
    """They come on top of the prompt, so that they move nothing in it."""
    window = runtime.models.chat.prompt_budget(None, ANSWER_TOKENS[situation.settings.form])
    return min(window // 4, _MOST_FOR_ANSWERS) if situation.server_tools else 0


def _whom_she_answers(situation: Situation) -> str | None:
    return situation.speaker if situation.room else situation.settings.user_name


def _find_quoted(situation: Situation, words: str | None) -> str | None:
    """The id of the message that has them. To quote the one just above would add nothing."""
    if not (wanted := " ".join(words_of((words or "")[:300]))):
        return None
    shown = [*situation.history[-sections.LOOKED_BACK :], *situation.new_messages]
    newest_first = sorted(shown, key=lambda one: (one.occurred_at, one.seq), reverse=True)
    having = (m for m in newest_first if f" {wanted} " in f" {' '.join(words_of(m.text[:2000]))} ")
    found = next(having, None)
    return found.id if found and found is not newest_first[0] else None
