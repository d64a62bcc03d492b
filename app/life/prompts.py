"""What the model is asked when it writes up her days, and the shapes of its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, Field

from app.adapters.ports import Answer, ChatMessage, prompt_of
from app.memory.lately import Lately
from app.memory.models import Fact
from app.registry.models import Persona
from app.runtime import Models
from app.schedules.friends.wording import Circle
from app.schedules.timetable import outcome_of, with_description
from app.text.dates.wall_time import DAY_MINUTES, instant_at
from app.text.dates.wording import WEEKDAYS
from app.text.macros import name_user
from app.text.strings import one_line, share_out, shorten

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
    days: list[Entry] = Field(min_length=1)
    threads: list[ThreadNews] = []


@dataclass(frozen=True)
class Brief:
    """Only the persona's own facts go in: every conversation reads the diary."""

    persona: Persona
    facts: Sequence[Fact]
    correction_note: str
    lately: Lately
    days: Mapping[date, Sequence[Fact]]
    """The days to write up, with their events."""
    circle: Circle | None = None


_TASK = """\
You keep the private diary of {name}, a fictional person, as JSON.
- days: one entry for each date given, in order. Its text tells of that day's main events, in two \
to four plain sentences, in the first person and the past tense. Its mood is one or two words.
- {name} has already told friends each "Outcome". Keep to them exactly, and leave out none that \
matters. For an event with no outcome, add only small things, such as a remark or a feeling, and \
never a result, a verdict, a diagnosis or a decision: friends may have been told another. Most \
days are ordinary, and none repeats an earlier one.
- threads: the few things under way in {name}'s life, such as a project, a worry or a quarrel. For \
each that these days moved on, copy its title exactly, and say in `latest` where it now stands, in \
new words. Leave out the others. Mark one is_over when it is settled; few last two weeks. Begin a \
new one, with a title of a few words, when an outcome starts something or fewer than two are under \
way. No more than {most} are open at once.
Stay true to what is said of {name}. Write in {language}."""
_WITH_FRIENDS = """
Other people's plans for these days are given too. Do not contradict them, and invent no other \
doings, results or news for those people. The diary is about {name}'s own day."""


async def write_diary(models: Models, brief: Brief) -> Answer[Diary]:
    max_tokens = 500 + 200 * len(brief.days)
    prompt = _prompt(brief, models.prompt_tokens(Diary, max_tokens))
    return await models.chat.generate(prompt, Diary, max_tokens=max_tokens, background=True)


def _prompt(brief: Brief, tokens: int) -> list[ChatMessage]:
    persona, circle = brief.persona, brief.circle
    share = max(100, (tokens - 500) // (7 if circle else 6))
    last_day = max(brief.days)
    lists = {
        "Facts": [fact.statement for fact in brief.facts],
        "The diary so far": [f"{e.metadata['date']}: {e.statement}" for e in brief.lately.entries],
        "Threads under way": [
            f"{thread.statement} (begun {age_of(thread, last_day)} days ago)"
            for thread in brief.lately.under_way
        ],
    }
    days = share_out([_day_in_words(brief, day, share) for day in brief.days], 3 * share)
    sections = [
        shorten(persona.biography or persona.seed or "", share),
        *(
            f"{name}:\n" + shorten("\n".join(lines), share)
            for name, lines in lists.items()
            if lines
        ),
        *filter(None, [circle.in_words(share) if circle else "", brief.correction_note]),
        "Write up these days:\n" + "\n".join(days),
    ]
    language = persona.language or "the language of the biography"
    task = _TASK.format(name=persona.display_name, language=language, most=MOST_THREADS)
    task += _WITH_FRIENDS.format(name=persona.display_name) if circle else ""
    return prompt_of(task, name_user("\n\n".join(sections), "a friend"))


def _day_in_words(brief: Brief, day: date, tokens: int) -> str:
    """An event that runs past midnight has its outcome on the next day."""
    events, midnight = brief.days[day], instant_at(day, DAY_MINUTES, brief.persona.zone)
    outcomes = "".join(
        f"\n- Outcome of {event.statement}: {outcome}"
        for event in events
        if (outcome := outcome_of(event, midnight))
    )
    lived = shorten(events_in_words(events), tokens) + shorten(outcomes, 2 * tokens)
    return f"{day} ({WEEKDAYS[day.weekday()]}): {lived}"


def age_of(thread: Fact, day: date) -> int:
    return (day - date.fromisoformat(thread.metadata["began"])).days


def events_in_words(events: Sequence[Fact]) -> str:
    said = dict.fromkeys(one_line(with_description(event), 40) for event in events)
    return "; ".join(said) or "nothing was planned"
