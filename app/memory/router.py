from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import TypeAdapter

from app.kit.errors import InvalidError
from app.kit.fields import Id, Name
from app.memory import naming, service, topics
from app.memory.graph import load_graph
from app.memory.models import Kind
from app.memory.schemas import FactView, TopicChange, TopicDetail, TopicView
from app.memory.scope import scope_of
from app.registry.spaces import open_space
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import Cursor, Limit, Page, Serial, cut_page, read_cursor

router = APIRouter(prefix="/v1/personas/{persona_id}", tags=["memory"], route_class=JsonRoute)

Reader = Annotated[
    Id | None, Query(description="Without it, only the persona's own facts are seen.")
]

_SEQ_CURSOR: TypeAdapter[int] = TypeAdapter(Serial)
_NAME_CURSOR: TypeAdapter[str] = TypeAdapter(str)


@router.get("/facts")
async def list_facts(
    runtime: RuntimeDep,
    persona_id: Id,
    kind: Annotated[list[Kind] | None, Query(description="May be given several times.")] = None,
    topic: Annotated[Name | None, Query(description="A name or alias, with its children.")] = None,
    conversation_id: Reader = None,
    history: Annotated[bool, Query(description="Include superseded and retired facts.")] = False,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[FactView]:
    after = read_cursor(cursor, _SEQ_CURSOR)
    async with open_space(runtime, persona_id, "read") as space:
        scope = await scope_of(space, conversation_id)
        found = await service.page(
            space,
            scope,
            kind or (),
            topic,
            after,
            limit + 1,
            with_history=history,
            descending=order == "desc",
        )
        page, next_cursor = cut_page(found, limit, lambda fact: fact.seq)
        items = await service.to_views(space, scope, page)
    return Page(items=items, next_cursor=next_cursor)


@router.get("/facts/{fact_id}")
async def get_fact(
    runtime: RuntimeDep, persona_id: Id, fact_id: Id, conversation_id: Reader = None
) -> FactView:
    async with open_space(runtime, persona_id, "read") as space:
        scope = await scope_of(space, conversation_id)
        fact = await service.get(space, scope, fact_id)
        return (await service.to_views(space, scope, [fact]))[0]


@router.get("/topics")
async def list_topics(
    runtime: RuntimeDep,
    persona_id: Id,
    conversation_id: Reader = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[TopicView]:
    after = read_cursor(cursor, _NAME_CURSOR) or ""
    async with open_space(runtime, persona_id, "read") as space:
        views = (await load_graph(space, await scope_of(space, conversation_id))).views(
            after, limit + 1
        )
    page, next_cursor = cut_page(views, limit, lambda v: v.name)
    return Page(items=list(page), next_cursor=next_cursor)


@router.get("/topics/{name}")
async def get_topic(
    runtime: RuntimeDep, persona_id: Id, name: Name, conversation_id: Reader = None
) -> TopicDetail:
    """`name` may be an alias."""
    async with open_space(runtime, persona_id, "read") as space:
        return (await load_graph(space, await scope_of(space, conversation_id))).detail(name)


@router.put("/topics/{name}")
async def put_topic(
    runtime: RuntimeDep,
    persona_id: Id,
    name: Name,
    body: TopicChange,
    conversation_id: Reader = None,
) -> TopicDetail:
    if not (tidied := naming.tidy([body.named(name)])):
        raise InvalidError("invalid_request", "A topic's name needs more than punctuation.")
    async with open_space(runtime, persona_id, "write") as space:
        await topics.put(space, conversation_id, tidied[0])
        return (await load_graph(space, await scope_of(space, conversation_id))).detail(name)
