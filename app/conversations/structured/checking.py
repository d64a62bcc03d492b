"""What code can know to be wrong with a plan. The model is told, and answers once more. Pure."""

from collections.abc import Iterator, Sequence

from app.conversations.agenda import RefusedError
from app.conversations.plan import Plan, PromiseCall
from app.conversations.planning.situation import Situation
from app.text.strings import one_line, quoted

# "ok" and "haha" may come twice running.
_SHORTEST_REPEAT = 20
_MOST_FAULTS = 5


def faults_of(situation: Situation, plan: Plan) -> list[str]:
    faults = [f"{name} was refused. {why}" for name, why in refused_promises(situation, plan)]
    faults += [f"{one.name} was refused. {one.reason}" for one in plan.refusals]
    if faults:
        faults = [*dict.fromkeys(faults)][:_MOST_FAULTS]
        faults.append("Mend the call, or do not say that you will do it.")
    if not plan.has_words and is_owed_words(situation, plan):
        faults.append("It has no messages, and this time words are needed.")
    if hides_being_an_ai(plan):
        faults.append("They sincerely asked whether you are human. Tell them that you are an AI.")
    if is_repeat(situation, plan) and "crisis" not in plan.flags:
        said = quoted(one_line(" / ".join(plan.messages), 60))
        faults.append(f"You have already said {said}. Say it again only if that is what is wanted.")
    return faults


def refused_promises(situation: Situation, plan: Plan) -> Iterator[tuple[str, str]]:
    agenda = situation.agenda(is_minor="user_is_minor" in plan.flags)
    for call in plan.tool_calls:
        try:
            if isinstance(call, PromiseCall):
                agenda.apply(call)
        except RefusedError as refusal:
            yield call.name, str(refusal)


def calls_unoffered_tool(situation: Situation, plan: Plan) -> bool:
    agenda = situation.agenda(is_minor="user_is_minor" in plan.flags)
    return any(agenda.why_not(name) for name, _ in refused_promises(situation, plan))


def is_owed_words(situation: Situation, plan: Plan) -> bool:
    progress = situation.turn.progress
    return "crisis" in plan.flags or (progress.is_asked_for and not progress.sent)


def hides_being_an_ai(plan: Plan) -> bool:
    return "asked_if_human" in plan.flags and not ("says_is_ai" in plan.flags and plan.has_words)


def is_repeat(situation: Situation, plan: Plan) -> bool:
    """Only the very same words are a repeat."""
    words, progress = _folded(plan.messages), situation.turn.progress
    if not words or progress.is_asked_for:
        return False
    if situation.is_opener:
        hers = _folded([one.text for one in situation.history if one.role == "persona"])
        return set(words) <= {*hers, *_folded(progress.rejected)}
    is_long = sum(map(len, words)) >= _SHORTEST_REPEAT and not situation.turn.context
    return words == _folded(progress.rejected) or (
        is_long and words == _folded(situation.last_reply)
    )


def _folded(texts: Sequence[str]) -> list[str]:
    return [" ".join(text.casefold().split()) for text in texts]
