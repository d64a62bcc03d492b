"""Choosing what screens messages."""

import asyncio

import structlog

from app.adapters.ports import Flag, Screener
from app.adapters.screening.classifier import Classifier
from app.adapters.screening.crisis_phrases import mentions_crisis
from app.adapters.screening.question_phrases import find_question
from app.config import Config
from app.kit.logs import describe
from app.kit.tasks import COST_OF_PHRASES, off_loop

log = structlog.get_logger()

_SCREENING_SECONDS = 2


def connect_care(config: Config, classifier: Classifier | None) -> Screener:
    async def screen(text: str) -> set[Flag]:
        flags = await off_loop(lambda: _match_phrases(text), len(text) * COST_OF_PHRASES)
        if classifier:
            flags |= await classifier.screen(text)
        if config.crisis_classifier:
            try:
                async with asyncio.timeout(_SCREENING_SECONDS):
                    is_crisis = await config.crisis_classifier(text)
                return flags | {"crisis"} if is_crisis else flags - {"crisis"}
            except Exception as error:
                log.warning("crisis.classifier_failed", error=describe(error))
        return flags

    return screen


def _match_phrases(text: str) -> set[Flag]:
    found: dict[Flag, object] = {
        "crisis": mentions_crisis(text),
        "asked_if_human": find_question(text),
    }
    return {flag for flag, is_found in found.items() if is_found}
