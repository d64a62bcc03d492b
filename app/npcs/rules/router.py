from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.events.waiting import HubDep
from app.kit.errors import ConflictError, NotFoundError
from app.kit.fields import Id
from app.npcs.models import rulesets
from app.npcs.roles import stored_ruleset, to_ruleset
from app.npcs.rules.presets import PRESETS
from app.npcs.rules.ruleset import Ruleset
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep
from app.web.paging import ID_CURSOR, Cursor, Limit, Page, cut_page, read_cursor


class _RulesRoute(JsonRoute):
    largest_on_the_loop = 0  # Checking even a short schema can take a while.


router = APIRouter(prefix="/rules", tags=["npcs"], route_class=_RulesRoute)


@router.post("", status_code=201, response_model_exclude_none=True)
async def put_ruleset(runtime: RuntimeDep, hub: HubDep, body: Ruleset) -> Ruleset:
    """Store a ruleset, in place of any with the same id."""
    row = {"id": body.ruleset_id, "document": body.document()}
    upsert = insert(rulesets).values(row).on_conflict_do_update(index_elements=["id"], set_=row)
    await runtime.database.rows(upsert)
    hub.note_change("roles")
    return body


@router.get("")
async def list_rulesets(
    runtime: RuntimeDep, limit: Limit = 100, cursor: Cursor = None
) -> Page[Ruleset]:
    """The stored rulesets and the presets."""
    after = read_cursor(cursor, ID_CURSOR) or ""
    in_order = rulesets.c.id.collate("C")
    query = select(rulesets).where(in_order > after).order_by(in_order)
    rows = await runtime.database.rows(query.limit(limit + 1))
    found = PRESETS | {row.id: await to_ruleset(*row) for row in rows}
    listed = [found[key] for key in sorted(found) if key > after]
    page, next_cursor = cut_page(listed, limit, lambda ruleset: ruleset.ruleset_id)
    return Page(items=list(page), next_cursor=next_cursor)


@router.get("/{ruleset_id}", response_model_exclude_none=True)
async def get_ruleset(runtime: RuntimeDep, ruleset_id: Id) -> Ruleset:
    async with runtime.database.transaction() as transaction:
        document = await stored_ruleset(transaction, ruleset_id)
    return await to_ruleset(ruleset_id, document)


@router.delete("/{ruleset_id}", status_code=204)
async def delete_ruleset(runtime: RuntimeDep, hub: HubDep, ruleset_id: Id) -> None:
    async with runtime.database.transaction() as transaction:
        is_deleted = await transaction.execute(rulesets.delete().filter_by(id=ruleset_id))
    if is_deleted:
        hub.note_change("roles")
        return
    if ruleset_id in PRESETS:
        raise ConflictError("ruleset_is_preset", f"The preset {ruleset_id!r} cannot be deleted.")
    raise NotFoundError("ruleset_not_found", f"There is no ruleset {ruleset_id!r}.")
