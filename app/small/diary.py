"""A small model cannot keep track of threads. So it has one, and code says how far on it is."""

from typing import Any, Literal

from pydantic import BaseModel, Field, create_model

from app.adapters.ports import Answer, prompt_of
from app.life.prompts import Brief, Diary, Entry, ThreadNews, age_of, events_in_words
from app.memory.lately import title_and_news
from app.runtime import Models
from app.small.schedules import plans_with_friends
from app.text.dates.wording import WEEKDAYS
from app.text.macros import name_user
from app.text.strings import shorten

_STEPS = (
    "Something went wrong with it.",
    "Someone helped.",
    "It went well, and is nearly done.",
    "It was finished at last.",
)


class ShortEntry(BaseModel):
    text: str = Field(min_length=20)
    mood: Literal["content", "cheerful", "tired", "frustrated", "worried", "hopeful", "proud"]


class EnglishEntry(ShortEntry):
    # Asked for the first person, it still writes in the third.
    text: str = Field(min_length=20, json_schema_extra={"pattern": '^I [^"\\\\]+$'})


async def write_diary(models: Models, brief: Brief) -> Answer[Diary]:
    persona, days = brief.persona, list(brief.days)
    name, thread = persona.display_name, next(iter(brief.lately.under_way[-1:]), None)
    count = Field(min_length=len(days), max_length=len(days))
    title: dict[str, Any] = {} if thread else {"project": (str, Field(min_length=4))}
    shape = create_model(
        "ShortDiary",
        **title,
        project_news=(str, Field(min_length=15)),
        entries=(list[EnglishEntry] if persona.speaks_english else list[ShortEntry], count),
    )
    step = min(age_of(thread, days[-1]), len(_STEPS)) - 1 if thread else None
    if thread and step is not None:
        project, so_far = title_and_news(thread)
        progress = f"{name}'s project is: {project}. Until now: {so_far}\n"
        progress += f"project_news: one new sentence on what happened next. {_STEPS[step]}"
    else:
        progress = f"project: a small thing that {name} has just begun, in three or four words.\n"
        progress += "project_news: one sentence on how it began."
    about = " ".join([persona.authored, *(f.statement for f in brief.facts if f.source == "api")])
    lived = (f"{WEEKDAYS[d.weekday()]}: {events_in_words(e[:4])}" for d, e in brief.days.items())
    request = (
        f"{shorten(name_user(about, 'a friend'), 300)}{plans_with_friends(brief.circle)}"
        f"\n\n{progress}\n"
        "entries: for each of these days, two short, casual sentences in the first person and"
        " the past tense, on what happened with it and what else was done.\n" + "\n".join(lived)
    )
    language = f" Write in {persona.language}." if persona.language else ""
    prompt = prompt_of(f"You write {name}'s diary as JSON, in plain words.{language}", request)
    answer = await models.chat.generate(
        prompt, shape, max_tokens=150 + 150 * len(days), background=True
    )
    written = answer.value.model_dump()
    news = ThreadNews(
        title=title_and_news(thread)[0] if thread else written["project"],
        latest=written["project_news"],
        is_over=step == len(_STEPS) - 1,
    )
    entries = [Entry(**entry) for entry in written["entries"]]
    return Answer(Diary(days=entries, threads=[news]), answer.usage)
