import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from app.adapters.ports import Usage
from app.channels.chat_completions import responses, schemas
from app.channels.chat_completions.addressing import Address, address_of, no_such_model
from app.channels.chat_completions.answering import Answer
from app.channels.chat_completions.history import read_history
from app.channels.chat_completions.intake import take_in
from app.channels.chat_completions.tasks import answer_task
from app.conversations.store import queries
from app.conversations.store.holding import ConversationRef
from app.events.waiting import HubDep
from app.kit.errors import NotFoundError
from app.personas import service as persona_service
from app.registry.models import Persona
from app.runtime import Runtime
from app.web.access.auth import check_again
from app.web.access.keys import personas_of
from app.web.access.tokens import grant_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"], route_class=JsonRoute)

_MOST_MODELS = 10_000
_NO_DOCUMENTS = "{name} cannot open documents. Paste the part that matters into a message."


@router.get("/models")
async def list_models(runtime: RuntimeDep, request: Request) -> schemas.ModelList:
    """Each persona that is ready, and open to the caller."""
    among = [str(grant.persona_id)] if (grant := grant_of(request)) else personas_of(request)
    found = await persona_service.list_after(runtime, None, _MOST_MODELS, among)
    return schemas.ModelList(
        data=[_as_model(one, one.id) for one in found if one.status == "ready"]
    )


@router.get("/models/{model:path}")
async def get_model(runtime: RuntimeDep, request: Request, model: str) -> schemas.ModelView:
    return _as_model(await _persona_at(runtime, address_of(request, model)), model)


@router.post(
    "/chat/completions",
    response_model=schemas.Completion,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def complete_chat(
    runtime: RuntimeDep,
    hub: HubDep,
    request: Request,
    body: schemas.CompletionRequest,
    headers: Annotated[schemas.FrontendHeaders, Depends()],
) -> schemas.Completion | Response:
    """Only the user's new messages are read, since she has her own memory of the rest."""
    address = address_of(request, body.model, headers.conversation, body.user)
    name, is_from_token = await _name_at(runtime, address), bool(grant_of(request))
    history = await asyncio.to_thread(read_history, body, headers, is_from_token=is_from_token)
    if history.purpose == "task":
        done = await answer_task(runtime, address, body.messages, is_from_token=is_from_token)
        return _at_once(body, done.value, done.usage)

    ref = ConversationRef(runtime, address.persona_id, address.require_conversation())
    opening = []
    if history.last and history.last.has_document:
        opening = [responses.as_notice(_NO_DOCUMENTS.format(name=name))]
        if history.last.is_blank:
            return _at_once(body, opening, Usage())
    exchange = await take_in(ref, history, headers)
    opening += map(responses.as_notice, exchange.left_out)
    answer = Answer(ref, hub, exchange, name, is_streamed=bool(body.stream))

    async def paragraphs() -> AsyncIterator[str]:
        # A frontend may add the answer to the message that the history ends with.
        gap = "" if history.last and history.last.is_users else responses.BETWEEN
        for text in opening:
            yield text
        async for text in answer.paragraphs(partial(check_again, request)):
            yield gap + text
            gap = ""

    if body.stream:
        return responses.streamed(body, paragraphs(), answer.usage, answer.handover)
    texts = [text async for text in paragraphs()]
    if not await request.is_disconnected():
        await answer.mark_handed_over()
    return responses.whole(body.model, texts, await answer.usage(), answer.handover)


def _at_once(
    body: schemas.CompletionRequest, texts: list[str], used: Usage
) -> schemas.Completion | Response:
    counts = schemas.CompletionUsage.of(used.prompt_tokens, used.completion_tokens)

    async def paragraphs() -> AsyncIterator[str]:
        for text in texts:
            yield text

    async def usage() -> schemas.CompletionUsage:
        return counts

    if body.stream:
        return responses.streamed(body, paragraphs(), usage, schemas.Handover())
    return responses.whole(body.model, texts, counts, schemas.Handover())


async def _persona_at(runtime: Runtime, address: Address) -> Persona:
    try:
        return await persona_service.get(runtime, address.persona_id)
    except NotFoundError:
        raise no_such_model(address.persona_id) from None


async def _name_at(runtime: Runtime, address: Address) -> str:
    """What this user calls her."""
    try:
        persona, settings = await queries.read_settings(runtime, *address)
    except NotFoundError:
        raise no_such_model(address.persona_id) from None
    return settings.persona_name or persona.display_name


def _as_model(persona: Persona, name: str) -> schemas.ModelView:
    return schemas.ModelView(
        id=name, created=int(persona.created_at.timestamp()), name=persona.display_name
    )
