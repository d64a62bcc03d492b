"""What lets others trust the mind: its status, its public key, its tokens and signed souls."""

import asyncio
import re
from itertools import filterfalse
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import AfterValidator, Field

from app.kit.errors import ForbiddenError, InvalidError
from app.kit.fields import Id, Input, check_depth, check_id
from app.kit.signing import digest
from app.npcs.schemas import Signature, SignedSoul, SoulToSign, Status, Validity
from app.text.strings import clean
from app.web.access.tokens import Grant, IssuedToken, Lifetime, grant_of, issue
from app.web.bodies import JsonRoute
from app.web.dependencies import RuntimeDep

router = APIRouter(tags=["npcs"], route_class=JsonRoute)


@router.get("/status")
async def get_status(request: Request) -> Status:
    return Status(status="ok", version=request.app.version)


@router.get("/.well-known/jwks.json")
async def get_public_keys(runtime: RuntimeDep) -> dict[str, list[dict[str, Any]]]:
    """The key that verdicts and souls are signed with. Every replica has the same one."""
    return {"keys": [runtime.signer.public_jwk]}


def _check_id_or_prefix(name: str) -> str:
    check_id(re.sub(r"\*\Z", "_", name))
    return name


IdOrPrefix = Annotated[str, AfterValidator(_check_id_or_prefix)]


class NpcTokenCreate(Input):
    npc_ids: Annotated[list[IdOrPrefix], Field(min_length=1, max_length=100)] = Field(
        description="Ids, or prefixes such as `bandit_*`."
    )
    ruleset_id: Id | None = Field(
        None, description="It outranks any other. Set it in a shipped game."
    )
    rulesets: Annotated[dict[IdOrPrefix, Id], Field(max_length=100)] = Field(
        {}, description="For some of the NPCs, by id or prefix, in place of `ruleset_id`."
    )
    souls: bool = Field(False, description="It may also sign and verify these NPCs' souls.")
    ttl_seconds: Lifetime = 3600


@router.post("/v1/npc-tokens", status_code=201)
async def create_npc_token(request: Request, body: NpcTokenCreate) -> IssuedToken:
    """A token that opens only these NPCs' protocol routes."""
    grant = Grant(**body.model_dump(exclude={"ttl_seconds"}))
    for name in filterfalse(grant.opens, body.rulesets):
        raise InvalidError("invalid_request", f"rulesets: {name!r} is not among `npc_ids`.")
    return issue(request, grant, body.ttl_seconds)


@router.post("/v1/souls/sign")
async def sign_soul(request: Request, runtime: RuntimeDep, body: SoulToSign) -> Signature:
    grant, npc_id = grant_of(request), body.soul.get("npcId")
    if grant and not (isinstance(npc_id, str) and grant.opens(npc_id)):
        raise ForbiddenError("forbidden", "This token signs only souls whose `npcId` it opens.")
    return Signature(signature=runtime.signer.sign("soul", {"soul_hash": await _hash(body)}))


@router.post("/v1/souls/verify", response_model_exclude_none=True)
async def verify_soul(runtime: RuntimeDep, body: SignedSoul) -> Validity:
    claims = runtime.signer.verify("soul", clean(body.signature))
    if claims is None:
        return Validity(valid=False, reason="This server did not sign a soul with that signature.")
    if claims["soul_hash"] != await _hash(body):
        return Validity(valid=False, reason="The soul has changed since it was signed.")
    return Validity(valid=True)


async def _hash(body: SoulToSign) -> str:
    try:
        await asyncio.to_thread(check_depth, body.soul)
    except ValueError as error:
        raise InvalidError("invalid_request", f"soul: {error}") from None
    return await asyncio.to_thread(digest, body.soul, "soul")
