"""The server's side of the protocol. Each step is a function of its request, so all may repeat."""

from collections.abc import AsyncIterator
from typing import Literal, cast

from offhours_client.errors import UnreachableError, telling_player
from offhours_client.resource import Resource, given, segment
from offhours_client.types import Json

Step = Literal["process", "directive", "context", "verdict"]


class Mind(Resource):
    async def status(self) -> Json:
        return cast(Json, await self._call("GET", "/status"))

    async def public_keys(self) -> Json:
        return cast(Json, await self._call("GET", "/.well-known/jwks.json"))

    async def step(self, npc_id: str, step: Step, body: Json) -> Json:
        path = f"/npcs/{segment(npc_id)}/{step}"
        with telling_player(UnreachableError.player_message):  # A login page may answer for it.
            return await self._post(path, body)

    async def put_ruleset(
        self, ruleset_id: str, actions: Json, *, hidden_state: list[str] | None = None
    ) -> Json:
        return await self._post(
            "/rules", given(rulesetId=ruleset_id, actions=actions, hiddenState=hidden_state)
        )

    def rulesets(self) -> AsyncIterator[Json]:
        return self._each("/rules")

    async def delete_ruleset(self, ruleset_id: str) -> None:
        await self._call("DELETE", f"/rules/{segment(ruleset_id)}")

    async def validate(
        self, action: Json, state: Json, npc_id: str | None, ruleset_id: str | None
    ) -> Json:
        path = f"/bridge/validate/{segment(npc_id)}" if npc_id else "/bridge/validate"
        body = given(action=action, context={"npcState": state}, rulesetId=ruleset_id)
        return await self._post(path, body)

    async def sign_soul(self, soul: Json) -> str:
        return str((await self._post("/v1/souls/sign", {"soul": soul}))["signature"])

    async def verify_soul(self, soul: Json, signature: str) -> Json:
        return await self._post("/v1/souls/verify", {"soul": soul, "signature": signature})

    async def _post(self, path: str, body: Json) -> Json:
        return cast(Json, await self._call("POST", path, body, repeatable=True))
