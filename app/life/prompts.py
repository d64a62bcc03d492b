"""What the model is asked when it writes up her days, and the shapes of its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field

from app.adapters.ports import Answer, ChatMessage
from app.kit.macros import name_user
from app.kit.text import one_line, shorten
from app.kit.words import WEEKDAYS
from app.memory.lately import Lately
from app.memory.models import Fact
from app.registry.models import Persona
from app.runtime import Models
from app.schedules.timetable import with_description

MOST_THREADS = 4


class Entry(BaseModel):
    date: str = ""
    text: str = Field(min_length=1)
    mood: str = ""


class ThreadNews(BaseModel):
    title: str = Field(min_length=1)
    latest: str = Field(min_length=1)
    is_over: bool = False


class Diary(BaseModel):
    days: list[Entry] = Field(min_length=1, json_schema_extra={"maxItems": 7})
    threads: Annotated[list[ThreadNews], Field(json_schema_extra={"maxItems": MOST_THREADS})] = []


@dataclass(frozen=True)
class Brief:
    """Only the persona's own facts go in: every conversation reads the diary."""

    persona: Persona
    facts: Sequence[Fact]
    lately: Lately
    days: Mapping[date, Sequence[Fact]]
    """The days to write up, with their events."""


_TASK = """\
You keep the private diary of {name}, a fictional person, as JSON.
- days: one entry for each date given, in order. Its text says what came of that day's main \
events, in two or three plain sentences, in the first person and the past tense. Be concrete: who \
said what, what went right or wrong. Most days are ordinary, and none repeats an earlier one. Its \
mood is one or two words.
- threads: the few things under way in {name}'s life, such as a project, a worry or a quarrel. For \
each that moved on these days, copy its title exactly, and say in `latest` where it now stands and \
what comes next. Leave out those that did not. At least one moves, in new words, and the entries \
show how. Mark one is_over when it is \
settled; few last two weeks. Begin a new one, with a title of a few words, when fewer than two are \
under way.
Stay true to what is said of {name}. Write in {language}."""


async def write_diary(models: Models, brief: Brief) -> Answer[Diary]:
    max_tokens = 500 + 200 * len(brief.days)
    prompt = _prompt(brief, models.prompt_tokens(Diary, max_tokens))
    return await models.chat.generate(prompt, Diary, max_tokens=max_tokens, background=True)


def _prompt(brief: Brief, tokens: int) -> list[ChatMessage]:
    persona, share = brief.persona, max(100, (tokens - 400) // 5)
    last_day = max(brief.days)
    lists = {
        "Facts": [fact.statement for fact in brief.facts],
        "The diary so far": [f"{e.metadata['date']}: {e.statement}" for e in brief.lately.entries],
        "Threads under way": [
            f"{thread.statement} (begun {age_of(thread, last_day)} days ago)"
            for thread in brief.lately.under_way
        ],
    }
    days = (
        f"{day} ({WEEKDAYS[day.weekday()]}): "
        + shorten(events_in_words(events), share // len(brief.days))
        for day, events in brief.days.items()
    )
    sections = [
        shorten(persona.biography or persona.seed or "", share),
        *(
            f"{name}:\n" + shorten("\n".join(lines), share)
            for name, lines in lists.items()
            if lines
        ),
        "Write up these days:\n" + "\n".join(days),
    ]
    language = persona.language or "the language of the biography"
    return [
        {"role": "system", "content": _TASK.format(name=persona.display_name, language=language)},
        {"role": "user", "content": name_user("\n\n".join(sections), "a friend")},
    ]


def age_of(thread: Fact, day: date) -> int:
    return (day - date.fromisoformat(thread.metadata["began"])).days


def events_in_words(events: Sequence[Fact]) -> str:
    said = dict.fromkeys(one_line(with_description(event), 40) for event in events)
    return "; ".join(said) or "nothing was planned"
