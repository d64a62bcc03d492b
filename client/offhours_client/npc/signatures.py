"""Checking that the mind signed this very turn."""

import hashlib
import json
import re
from typing import Any

from offhours_client.errors import NpcError, telling_player
from offhours_client.npc.extras import import_extra
from offhours_client.npc.state import Frozen, Verdict, thaw
from offhours_client.types import Json


@telling_player("The answer could not be verified, so nothing has changed.")
def check_signature(verdict: Verdict, keys: Json, npc_id: str, state: Frozen) -> None:
    """The turn's id shows that it is fresh, so the device's clock is not asked."""
    jwt, canonical = import_extra("jwt", "signatures"), import_extra("rfc8785", "signatures").dumps
    try:
        key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(verdict.signature)["kid"]]
        claims = jwt.decode(verdict.signature, key.key, ["EdDSA"], options={"verify_exp": False})
    except (jwt.PyJWTError, KeyError) as error:
        raise NpcError(f"The verdict's signature does not hold: {error}") from error
    expected = {
        "kind": "verdict",
        "sub": npc_id,
        "jti": verdict.turn_id,
        "action": thaw(verdict.action),
        "state_hash": hashlib.sha256(canonical(_as_received(state))).hexdigest(),
    }
    for claim, value in expected.items():
        if claims.get(claim) != value:
            raise NpcError(f"The verdict's signature does not hold: its {claim!r} is another's.")


def _as_received(state: Frozen) -> Any:
    """The mind drops NUL, mends half a character and reads NaN as null."""
    sent = json.dumps(state, ensure_ascii=False, default=lambda day: day.isoformat())
    sent = re.sub(r"\\u0000|(\\.)", r"\1", sent)
    sent = sent.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return json.loads(sent, parse_constant=lambda _: None)
