"""Choosing what screens messages and reviews replies."""

import asyncio

import structlog

from app.adapters.ports import Flag
from app.adapters.screening.crisis_phrases import mentions_crisis
from app.adapters.screening.question_phrases import find_question
from app.config import Config
from app.kit.logs import describe
from app.kit.tasks import COST_OF_PHRASES, off_loop
from app.runtime import Care

log = structlog.get_logger()

_SCREENING_SECONDS = 2


def connect_care(config: Config) -> Care:
    async def screen(text: str) -> set[Flag]:
        try:
            async with asyncio.timeout(_SCREENING_SECONDS):
                is_crisis = await (config.crisis_classifier or mentions_crisis)(text)
        except Exception as error:
            log.warning("crisis.classifier_failed", error=describe(error))
            is_crisis = await mentions_crisis(text)
        is_asked = await off_loop(lambda: find_question(text), len(text) * COST_OF_PHRASES)
        found: dict[Flag, object] = {"crisis": is_crisis, "asked_if_human": is_asked}
        return {flag for flag, is_found in found.items() if is_found}

    return Care(
        screen=screen,
        crisis_text=config.crisis_text,
        disclosure_text=config.ai_disclosure_text if config.ai_disclosure else None,
        review=config.reply_reviewer,
    )
