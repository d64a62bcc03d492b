"""Having a model put a file into words."""

import asyncio

from app.adapters.ports import Transcriber, VisionModel
from app.conversations.media.screenshots import parts_of
from app.conversations.media.silence import is_silent
from app.conversations.media.uploads import Upload
from app.personas.pictures import Picture


async def look_at(file: Upload, vision: VisionModel) -> str:
    """Each part of a long picture gets a call of its own, as some endpoints take only one image."""
    parts = await asyncio.to_thread(parts_of, Picture(file.media_type, file.content))
    answers = []
    calls = (vision(part.content, part.media_type) for part in parts)
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        answers.append(outcome)
    if len(answers) == 1:
        return answers[0].value
    seen = " ".join(f"({number}) {answer.value}" for number, answer in enumerate(answers, 1))
    return f"One long picture, part by part: {seen}"


async def listen_to(file: Upload, transcriber: Transcriber) -> str:
    if await asyncio.to_thread(is_silent, file.content):
        return ""
    return await transcriber(file.content, file.media_type)
