"""The two sets of writers, by the name that a model's profile gives."""

from app.conversations.structured import writer as structured
from app.conversations.structured.revising import write_revision
from app.life.prompts import write_diary
from app.memory.learning.drawing import draw_summary
from app.memory.learning.prompts import write_lessons
from app.personas.prompts import write_biography, write_facts
from app.rewording.prompts import reword
from app.schedules.prompts import write_day, write_outline
from app.small import diary, personas, schedules
from app.small.learning import lessons
from app.small.replies import writer as small
from app.small.replies.revising import read_revision
from app.writers import Writers

WRITERS = {
    "structured": Writers(
        reply=structured.write_reply,
        screen=structured.screen,
        lessons=write_lessons,
        summary=draw_summary,
        revision=write_revision,
        diary=write_diary,
        most_diary_days=7,
        outline=write_outline,
        day=write_day,
        biography=write_biography,
        facts=write_facts,
        reword=reword,
    ),
    "small": Writers(
        reply=small.write_reply,
        screen=None,
        lessons=lessons.write_lessons,
        summary=lessons.write_summary,
        revision=read_revision,
        diary=diary.write_diary,
        most_diary_days=2,
        outline=schedules.write_outline,
        day=schedules.write_day,
        biography=personas.write_biography,
        facts=personas.write_facts,
        reword=None,
    ),
}
