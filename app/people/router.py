from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import TypeAdapter

from app.archives.writing import json_response
from app.conversations import service as conversation_service
from app.conversations.routes.callers import RefDep
from app.conversations.schemas import ConversationSummary, ConversationView
from app.conversations.store import listing, queries
from app.kit.errors import NotFoundError
from app.kit.fields import Id, PartOfName
from app.people import erasure, linking, service
from app.people.schemas import Link, LinkCode, PersonChange, PersonExport, PersonView
from app.registry.spaces import open_space
from app.web.access.keys import key_of, personas_of
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep, Wait
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor

router = APIRouter(prefix="/v1", tags=["people"], route_class=JsonRoute)

_CONVERSATION_CURSOR: TypeAdapter[tuple[str, str]] = TypeAdapter(tuple[Id, Id])


@router.get("/people")
async def list_people(
    runtime: RuntimeDep,
    request: Request,
    q: Annotated[PartOfName, Query(description="Part of an id or a name.")] = "",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[PersonView]:
    after = read_cursor(cursor, ID_CURSOR)
    found = await service.search(runtime, q, personas_of(request), after, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda person: person.id)
    return Page(items=[*map(PersonView.of, page)], next_cursor=next_cursor)


@router.put("/people/{person_id}")
async def put_person(
    runtime: RuntimeDep, request: Request, person_id: Id, body: PersonChange
) -> PersonView:
    """Add a person, or change the fields given."""
    if (key := key_of(request)) and "budget" in body.model_fields_set:
        key.require("manage", "a `budget`")
    return PersonView.of(await service.put(runtime, person_id, body, personas_of(request)))


@router.get("/people/{person_id}")
async def get_person(runtime: RuntimeDep, request: Request, person_id: Id) -> PersonView:
    async with runtime.database.transaction() as transaction:
        return PersonView.of(await service.get(transaction, person_id, personas_of(request)))


@router.delete(
    "/people/{person_id}",
    status_code=204,
    responses={202: {"description": "It did not end within `wait`, and goes on."}},
)
async def erase_person(
    runtime: RuntimeDep, request: Request, person_id: Id, wait: Wait = 40
) -> Response:
    """Erase them, with all their conversations and their words in rooms. It cannot be undone."""
    await erasure.begin(runtime, person_id, personas_of(request))
    return Response(status_code=204 if await erasure.has_ended(runtime, person_id, wait) else 202)


@router.get("/people/{person_id}/conversations")
async def list_conversations_of_person(
    runtime: RuntimeDep, request: Request, person_id: Id, limit: Limit = 100, cursor: Cursor = None
) -> Page[ConversationSummary]:
    among, after = personas_of(request), read_cursor(cursor, _CONVERSATION_CURSOR) or ("", "")
    async with runtime.database.transaction() as transaction:
        person = await service.get(transaction, person_id, among)
        found = await queries.of_person(transaction, person_id, among, after, limit + 1)
    page, next_cursor = cut_page(found, limit, lambda row: (row.persona_id, row.id))
    items = []
    for row in page:
        with suppress(NotFoundError):  # Its persona has been deleted meanwhile.
            async with open_space(runtime, row.persona_id, "read") as space:
                items.append(await listing.summarize(space, row, person.name))
    return Page(items=items, next_cursor=next_cursor)


@router.get("/people/{person_id}/export", responses={200: {"model": PersonExport}})
async def export_person(runtime: RuntimeDep, request: Request, person_id: Id) -> Response:
    async with runtime.archiving:
        return await json_response(await service.export(runtime, person_id, personas_of(request)))


@router.post("/people/{person_id}/link-codes", status_code=201)
async def create_link_code(runtime: RuntimeDep, request: Request, person_id: Id) -> LinkCode:
    """A code that joins one more conversation to this person, once, within ten minutes."""
    return await linking.make_code(runtime, person_id, personas_of(request))


@router.post("/personas/{persona_id}/conversations/{conversation_id}/link")
async def link_conversation(ref: RefDep, body: Link) -> ConversationView:
    """Give this conversation to the person whose link code this is."""
    async with ref.lock(create=True, with_others=True) as conversation:
        await linking.redeem(conversation, body.code)
    async with ref.space() as space:
        return await conversation_service.describe(space, ref.id)
