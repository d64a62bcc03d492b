"""A small model cannot lay out a day, but it can say what fills each part of one."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from app.adapters.ports import Answer, ChatMessage
from app.runtime import Models
from app.schedules.friends.wording import Circle
from app.schedules.prompts import Brief, describe_day
from app.schedules.schemas import Mode
from app.schedules.shapes import Day, DraftBlock, Outline
from app.small.examples import by_example
from app.text.dates.wording import say_moment
from app.text.macros import name_user
from app.text.strings import one_line, shorten

Pastime = Annotated[
    str, Field(min_length=6, max_length=60), AfterValidator(lambda text: text.strip() or "Resting")
]

# It copies one example whole, and still borrows from two. So these could be anyone's.
_PEOPLE = {"Tom": "Tom likes cooking and walks.", "Ada": "Ada likes books and films."}
_DAYS = (
    ("06:00", "Shopping for food", "Going for a walk", "Cooking", "23:00"),
    ("07:00", "Reading", "Tidying up", "Watching a film", "23:00"),
)


class ShortOutline(Outline):
    days: Annotated[list[Pastime], Field(min_length=7, max_length=7)]


class ShortDay(BaseModel):
    wakes_at: str = Field(pattern=r"^0[5-9]:[03]0$")
    morning: Pastime
    afternoon: Pastime
    evening: Pastime
    bedtime: str = Field(pattern=r"^2[1-3]:[03]0$")


async def write_outline(models: Models, brief: Brief) -> Answer[Outline]:
    weeks = [{"days": [*day[1:4], "Errands", "Seeing friends", day[1], "Resting"]} for day in _DAYS]
    task = "You list seven things that a person does in a week"
    prompt = _prompt(brief, task, "this week", "this week", weeks)
    return await models.chat.generate(prompt, ShortOutline, max_tokens=250, background=True)


async def write_day(models: Models, brief: Brief) -> Answer[Day]:
    days = [dict(zip(ShortDay.model_fields, day, strict=True)) for day in _DAYS]
    when = f"on {describe_day(brief, brief.days[0])}"
    when += "".join(f", besides {line}" for line in brief.outline_ahead[:1] if line)
    prompt = _prompt(brief, "You plan a person's day", "on Monday", when, days)
    answer = await models.chat.generate(prompt, ShortDay, max_tokens=400, background=True)
    day = answer.value
    an_hour_later = f"{int(day.wakes_at[:2]) + 1}{day.wakes_at[2:]}"
    parts: list[tuple[str, str, str, Mode]] = [
        (day.morning, an_hour_later, "13:00", "do_not_disturb"),
        (day.afternoon, "13:00", "18:00", "online"),
        (day.evening, "18:00", day.bedtime, "online"),
        ("Sleeping", day.bedtime, day.wakes_at, "offline"),
    ]
    blocks = [
        DraftBlock(title=title, start=start, end=end, availability_mode=mode, kind="routine")
        for title, start, end, mode in parts
    ]
    blocks[-1].kind = "sleep"
    return Answer(Day(blocks=blocks), answer.usage)


def plans_with_friends(circle: Circle | None) -> str:
    """Only those that name her: it would take the rest of a friend's day for her own."""
    if circle is None:
        return ""
    return "".join(
        f" On {say_moment(event.occurred_at.astimezone(circle.zone))},"
        f" {circle.her.display_name} is with {friend.persona.display_name}:"
        f" {one_line(event.statement, 30)}."
        for friend, event in circle.shared()[:2]
    )


def _prompt(
    brief: Brief, task: str, example_when: str, when: str, answers: Sequence[object]
) -> list[ChatMessage]:
    asked = (f"{about}\nWhat is {name} doing {example_when}?" for name, about in _PEOPLE.items())
    about = shorten(name_user(brief.persona.authored, "a friend"), 200)
    about += "".join(f" {shorten(thread.statement, 60)}" for thread in brief.lately.under_way[:1])
    about += plans_with_friends(brief.circle)
    return by_example(
        f"{task} as JSON. Use only what is said about that person.",
        dict(zip(asked, answers, strict=True)),
        f"{about}\nWhat is {brief.persona.display_name} doing {when}?",
    )
