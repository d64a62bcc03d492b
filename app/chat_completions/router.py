import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from app.chat_completions import history, responses, schemas
from app.chat_completions.addressing import Address, address_of, no_such_model
from app.chat_completions.answering import Answer
from app.chat_completions.intake import take_in
from app.chat_completions.tasks import answer_task
from app.conversations.store.holding import ConversationRef
from app.events.waiting import HubDep
from app.kit.errors import NotFoundError
from app.personas import service as persona_service
from app.registry.models import Persona
from app.runtime import Runtime
from app.web.access.keys import personas_of
from app.web.access.tokens import grant_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"], route_class=JsonRoute)

_MOST_MODELS = 10_000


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
    x_offhours_conversation: Annotated[str | None, Header()] = None,
    x_offhours_task: Annotated[str, Header(description="Marks a frontend's side request.")] = "",
    x_stainless_retry_count: Annotated[str, Header(include_in_schema=False)] = "0",
) -> schemas.Completion | Response:
    """Only the last message from the user is read, since she has her own memory of the rest."""
    address = address_of(request, body.model, x_offhours_conversation, body.user)
    await _persona_at(runtime, address)
    if x_offhours_task.strip() or (not body.stream and history.is_default_task(body.messages)):
        return await _answer_task(runtime, request, address, body)

    ref = ConversationRef(runtime, address.persona_id, address.require_conversation())
    new = await asyncio.to_thread(history.new_message, body.messages)
    exchange = await take_in(ref, new, is_retry=x_stainless_retry_count != "0")
    answer = Answer(ref, hub, exchange, is_streamed=bool(body.stream))
    if body.stream:
        return responses.streamed(body, answer.paragraphs(), answer.usage, answer.handover)
    texts = [text async for text in answer.paragraphs()]
    if not await request.is_disconnected():
        await answer.mark_handed_over()
    return responses.whole(body.model, texts, await answer.usage(), answer.handover)


async def _answer_task(
    runtime: Runtime, request: Request, address: Address, body: schemas.CompletionRequest
) -> schemas.Completion | Response:
    answer = await answer_task(
        runtime, address, body.messages, is_from_token=bool(grant_of(request))
    )

    async def texts() -> AsyncIterator[str]:
        yield answer.value

    async def usage() -> schemas.CompletionUsage:
        return schemas.CompletionUsage.of(
            answer.usage.prompt_tokens, answer.usage.completion_tokens
        )

    if body.stream:
        return responses.streamed(body, texts(), usage, schemas.Handover())
    return responses.whole(body.model, [answer.value], await usage(), schemas.Handover())


async def _persona_at(runtime: Runtime, address: Address) -> Persona:
    try:
        return await persona_service.get(runtime, address.persona_id)
    except NotFoundError:
        raise no_such_model(address.persona_id) from None


def _as_model(persona: Persona, name: str) -> schemas.ModelView:
    return schemas.ModelView(
        id=name, created=int(persona.created_at.timestamp()), name=persona.display_name
    )
