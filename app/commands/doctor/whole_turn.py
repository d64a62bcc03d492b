"""Making a persona, talking to her and erasing her, on the real database and models."""

import secrets
import time
from contextlib import AsyncExitStack

from app.config import Config
from app.conversations import service as conversations
from app.conversations.message_schemas import MessageCreate
from app.conversations.store.holding import ConversationRef
from app.db import migrations
from app.db.connections import CONNECTION_ERRORS
from app.events.hub import Hub
from app.kit.clock import REAL_TIME
from app.kit.errors import SetupError
from app.personas import service as personas
from app.personas.schemas import PersonaFields
from app.registry.spaces import open_space
from app.runtime import Runtime
from app.wiring.backends import Backends, start_backends
from app.wiring.services import open_database, run_workers

_PATIENCE_SECONDS = 120
_TOM = {
    "display_name": "Tom",
    "biography": "Tom is a baker in Leeds. He has a dog called Rye.",
    "auto_schedule": False,
    "settings": {"pace": "instant"},
}


async def check_whole_turn(config: Config, closing: AsyncExitStack) -> str:
    backends = closing.enter_context(start_backends(config))
    try:
        return await _check(config, backends)
    except CONNECTION_ERRORS as error:
        raise SetupError(f"The database failed: {error}") from None


async def _check(config: Config, backends: Backends) -> str:
    async with (
        open_database(config, backends.database_url) as database,
        database.transaction() as transaction,
    ):
        revision = await migrations.shared_revision(transaction)
    # Servers of the older version may be running on it.
    if revision not in (None, migrations.head("shared")):
        return "not tried, because it would migrate the database"
    async with run_workers(config, backends, REAL_TIME, only_own=True) as runtime:
        persona_id = f"doctor-{secrets.token_hex(4)}"
        async with runtime.database.transaction() as transaction:
            fields = PersonaFields.model_validate(_TOM | {"id": persona_id})
            await personas.create(runtime, transaction, fields)
        try:
            seconds = await _time_a_turn(runtime, persona_id)
        finally:
            async with open_space(runtime, persona_id, "exclusive") as space:
                await personas.erase(space)
    pooled = "" if runtime.database.can_listen else " Behind this pooler, events are polled for."
    return f"a scratch persona was made, answered in {seconds:.1f} s, and was erased.{pooled}"


async def _time_a_turn(runtime: Runtime, persona_id: str) -> float:
    began, question = time.monotonic(), MessageCreate(text="hi Tom! what is your dog called?")
    async with (hub := Hub(runtime)).running():
        ref = ConversationRef(runtime, persona_id, "doctor")
        result, _ = await conversations.send_message(ref, hub, question, _PATIENCE_SECONDS)
    assert result.turn
    if result.turn.status != "completed":
        cause = result.turn.reason or f"There was no answer in {_PATIENCE_SECONDS} s."
        raise SetupError(f"The turn is {result.turn.status}. {cause}")
    return time.monotonic() - began
