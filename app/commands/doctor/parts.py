"""Trying the database and each model by itself."""

import io
import wave
from contextlib import AsyncExitStack

from PIL import Image
from pydantic import BaseModel
from sqlalchemy import text

from app.adapters.openai.errors import RefusedRequestError
from app.adapters.openai.media import describe
from app.adapters.openai.structured import StructuredOutput
from app.adapters.ports import BadOutputError, ChatMessage, ModelError, ToolError
from app.adapters.profiles import Profile
from app.config import Config
from app.conversations.planning.memories import Selection
from app.conversations.planning.revision import Revision
from app.conversations.structured.planner import ANSWER_TOKENS
from app.conversations.structured.shapes import Plan, Screening
from app.db import migrations
from app.kit.errors import SetupError
from app.kit.metrics import Metrics
from app.life.prompts import Diary
from app.memory.learning.prompts import Lessons
from app.personas.prompts import Biography, Facts
from app.rewording.prompts import Rewording
from app.schedules.shapes import Day, Outline
from app.small.learning.lessons import ShortLessons
from app.small.personas import ShortBiography, ShortFacts
from app.small.schedules import ShortDay, ShortOutline
from app.text.strings import estimate_tokens
from app.wiring.backends import load_classifier, load_embeddings, start_chat, start_database
from app.wiring.chat import connect_chat, profile_of
from app.wiring.media import connect_transcriber, connect_vision
from app.wiring.models import connect_embedder
from app.wiring.services import open_database
from app.wiring.tool_servers import connect_tool_servers

_ABOUT = "Tom is a baker in Leeds. He has a dog called Rye. Keep your answer very short."
_FILLER = "He was up at four to bake, and then he had a nap and took the dog out for a walk.\n"
_MAX_TOKENS = 1200
_OTHER_MODES = (
    " Set OFFHOURS_STRUCTURED_MODE to json_object or prompt, or name a stronger OFFHOURS_MODEL."
)

# Each shape that the service asks for, with its small form, and a question that it answers.
_TRIALS: tuple[tuple[type[BaseModel], type[BaseModel] | None, str], ...] = (
    (Selection, None, "0. He bakes. 1. It rains. Give the indexes of those that are about Tom."),
    (Lessons, ShortLessons, "0. Tom: I moved to York. List the facts in that message."),
    (Revision, None, "Tom still wants the reminder that he asked for. Say what becomes of it."),
    (Rewording, None, "0. Tom bakes. Rewrite that sentence, now that Tom is a cook."),
    (Screening, None, "Tom wrote: hello. List the flags that apply to that message."),
    (Biography, ShortBiography, "Write Tom's biography."),
    (Facts, ShortFacts, "List three facts about Tom."),
    (Outline, ShortOutline, "Outline Tom's next seven days."),
    (Diary, None, "Write Tom's diary for 2027-03-01."),
    (Day, ShortDay, "Plan Tom's Monday, in 24-hour time."),
)


async def check_database(config: Config, closing: AsyncExitStack) -> str:
    url = closing.enter_context(start_database(config))
    async with open_database(config, url) as database, database.transaction() as transaction:
        pgvector = await migrations.check_server(transaction)
        postgres = await transaction.scalar(text("SHOW server_version"))
        is_current = await migrations.shared_revision(transaction) == migrations.head("shared")
    schema = "up to date" if is_current else "to be migrated at the next start"
    return f"PostgreSQL {postgres}, pgvector {pgvector}, schema {schema}"


async def check_chat(config: Config, closing: AsyncExitStack) -> str:
    endpoint = closing.enter_context(start_chat(config))
    model = connect_chat(config, endpoint, Metrics(), closing)
    profile = profile_of(config, endpoint)
    try:
        await _try_a_reply(model, profile, endpoint.is_local)
        # The local model's grammar is known to work, and it is slow over each answer.
        for full, short, question in _TRIALS[:2] if endpoint.is_local else _TRIALS:
            if shape := short if profile.writer == "small" else full:
                prompt: list[ChatMessage] = [{"role": "user", "content": f"{_ABOUT}\n{question}"}]
                await model.generate(prompt, shape, max_tokens=_MAX_TOKENS, background=True)
    except (BadOutputError, RefusedRequestError) as error:
        raise SetupError(f"{error}{'' if 'OFFHOURS_' in str(error) else _OTHER_MODES}") from None
    advice = model.chat.advice
    # Until it has been found out again after each start, a wrong window spoils a reply.
    if "OFFHOURS_CONTEXT_TOKENS" in advice:
        raise SetupError(" ".join(advice.values()))
    works = f"{endpoint.model} answers the service's own requests in {model.modes[0]} mode."
    return " ".join([works, *advice.values()])


async def _try_a_reply(model: StructuredOutput, profile: Profile, is_local: bool) -> None:
    """With a prompt as long as a turn's can be, which shows up a window that is too small."""
    shape, max_tokens = None if profile.writer == "small" else Plan, ANSWER_TOKENS["chat"]
    tokens = min(profile.prompt_tokens, model.prompt_budget(shape, max_tokens)) - 100
    filler = _FILLER * (0 if is_local else tokens // estimate_tokens(_FILLER))
    prompt: list[ChatMessage] = [
        {"role": "system", "content": f"{_ABOUT}\n{filler}You are Tom. Reply to your friend."},
        {"role": "user", "content": "hi, how are you?"},
    ]
    if shape:
        await model.generate(prompt, shape, max_tokens=max_tokens)
    elif not (await model.write(prompt, max_tokens=70)).value:
        raise ModelError("The model's answer was empty.")


async def check_embeddings(config: Config, closing: AsyncExitStack) -> str:
    embedder = connect_embedder(config, load_embeddings(config), closing)
    vectors = await embedder.embed(["hello"])
    return f"{embedder.model_id} gives {vectors.shape[1]} dimensions"


async def check_screening(config: Config, closing: AsyncExitStack) -> str:
    if load_classifier(config) is None:
        return "the local classifier is off (OFFHOURS_SCREENING_MODEL)"
    return "the local classifier reads each message"


async def check_vision(config: Config, closing: AsyncExitStack) -> str:
    if (model := connect_vision(config, Metrics(), closing)) is None:
        return "no model is set, so she cannot open them (OFFHOURS_VISION_MODEL)"
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    await describe(model, picture.getvalue(), "image/png")
    return "the model describes a picture"


async def check_transcription(config: Config, closing: AsyncExitStack) -> str:
    if (transcriber := connect_transcriber(config, closing)) is None:
        return "no model is set, so she cannot open them (OFFHOURS_TRANSCRIPTION_MODEL)"
    with wave.open(silence := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    await transcriber(silence.getvalue(), "audio/wav")
    return "the model takes a recording"


async def check_tool_servers(config: Config, closing: AsyncExitStack) -> str:
    found = []
    for name, server in connect_tool_servers(config, closing).items():
        try:
            found.append(f"{name} has {', '.join(tool.name for tool in await server.list_tools())}")
        except ToolError as error:
            raise SetupError(f"{name}: {error}") from None
    return "; ".join(found) or "none is set (OFFHOURS_MCP_CONFIG)"
