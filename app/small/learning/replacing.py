"""Which known fact a new one replaces.

Asked whether two facts conflict, a small model always says yes. But it can write the question
that a fact answers. Of two answers to a question that has only one, the later stands.
"""

import re
from collections.abc import Sequence

from app.memory.learning.prompts import Lesson, Material
from app.memory.search.keywords import keywords
from app.runtime import Models
from app.small.examples import by_example
from app.text.strings import wording

_NEAREST = 4
_TASK = "You write the question that a fact answers."
_EXAMPLES = {
    "Tom moved to Oslo.": "Where does Tom live?",
    "Tom loves jazz.": "Does Tom like jazz?",
    "Tom went to Paris.": "Has Tom been to Paris?",
    "Tom works at a bank.": "What is Tom's job?",
    "Tom's mother is a judge.": "What is Tom's mother's job?",
    "Tom split up with Eve.": "Who is Tom's partner?",
    "Tom is a keen cyclist.": "Does Tom cycle?",
    "Tom has a parrot.": "Does Tom have a parrot?",
    "Tom is 41.": "How old is Tom?",
    "Tom was born in Lima.": "Where is Tom from?",
    "Tom has a wife, Ann.": "Who is Tom's partner?",
    "Tom got a job as a driver.": "What is Tom's job?",
}
# Several facts can be true of one home, job or partner, so the message must also tell of a change.
_MAY_CHANGE = {
    r"where (does x live|did x move( to)?|is x( now| living)?)": (
        r"(i|we|ve|just) (moved|relocated)|moved (to|house|again)|liv(e|ing) in(?! an? )"
    ),
    r"(where )?does x work.*|who works .*|what does x do.*|what is x's (\w+ )?(job|profession)": (
        r"now|new|quit|left|start\w*|switched|changed|became|fired|laid off|retired|these days"
    ),
    r"who is x('s (partner|girlfriend|boyfriend|wife|husband)| dating)|is x (single|in a rel.*)": (
        r"now|new|broke|split|dumped|divorced|single"
    ),
}
_CORRECTION = "actually|meant|mean|sorry|correction|any ?more|no longer"
_HAS_ONE_ANSWER = re.compile(r"how old is .+|does x like .+|wh(at|en) is x's .+")


async def mark_replaced(
    models: Models, material: Material, name: str, lessons: Sequence[Lesson]
) -> None:
    """Sets `replaces` in one speaker's lessons, which come oldest first."""
    questions: dict[str, str] = {}

    async def question_of(statement: str) -> str:
        if statement not in questions:
            prompt = by_example(_TASK, _EXAMPLES, statement.replace(name, "Sam"))
            answer = await models.chat.write(prompt, max_tokens=20, temperature=0, background=True)
            asked = wording(answer.value.partition("?")[0])
            questions[statement] = re.sub(r"\b(?:sam|tom)\b", "x", asked)
        return questions[statement]

    roles = {lesson.about for lesson in lessons}
    known = [f.statement for f in material.known.facts if f.metadata.get("about") in roles]
    for lesson in lessons:
        # It replaces nothing from its own message, and nothing that it only repeats a part of.
        earlier = (one.statement for one in lessons if one.messages < lesson.messages)
        gone = {lesson.statement, *(one.replaces for one in lessons)}
        told = keywords(lesson.statement)
        older = [old for old in (*known, *earlier) if old not in gone and not told < keywords(old)]
        said = material.messages[lesson.messages[0]].statement
        if older and (same := _same_matter(question := await question_of(lesson.statement), said)):
            vectors = await models.embedder.embed(
                [f"{question}? {lesson.statement}", *older], background=True
            )
            for place in (-vectors[1:] @ vectors[0]).argsort()[:_NEAREST]:
                if re.fullmatch(same, await question_of(older[place])):
                    lesson.replaces = older[place]
                    break


def _same_matter(question: str, said: str) -> str | None:
    """A pattern for the questions whose old answers no longer hold."""
    for asked, change in _MAY_CHANGE.items():
        if re.fullmatch(asked, question):
            return asked if re.search(rf"(?i)\b(?:{change}|{_CORRECTION})\b", said) else None
    return re.escape(question) if _HAS_ONE_ANSWER.fullmatch(question) else None
