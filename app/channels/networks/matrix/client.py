"""matrix-nio, with its encryption keys in the channel's row, so that any process can take over."""

import zlib
from typing import Any

import aiohttp
import nio
from nio.crypto import Olm
from nio.store import SqliteMemoryStore

from app.channels import connector
from app.channels.connector import Host
from app.channels.networks.matrix.faults import checked

_CONFIG = nio.AsyncClientConfig(
    store=SqliteMemoryStore, encryption_enabled=True, max_limit_exceeded=0, max_timeouts=0
)
_GIVES_OUT_KEYS = ("/keys/upload", "/sendToDevice/")
_TIMEOUT = aiohttp.ClientTimeout(total=90, sock_connect=10)


class Client(nio.AsyncClient):  # type: ignore[misc]
    def __init__(self, host: Host, token: str) -> None:
        super().__init__(str(host.base_url), config=_CONFIG)
        self.access_token, self._host, self._saved_changes = token, host, -1
        self.client_session = aiohttp.ClientSession(connector=host.connect_to(self.homeserver))

    async def sign_in(self) -> None:
        """Keys belong to a device, and a new token is a new device."""
        me = checked(await self.whoami())
        if not me.device_id:
            raise connector.TokenError("The token has no device. Get one by logging in as her.")
        self.user_id, self.device_id, host = me.user_id, me.device_id, self._host
        if host.state.get("device") != [me.user_id, me.device_id]:
            if host.state.get("device", [None])[0] != me.user_id:
                host.state.pop("since", None)
                host.state.pop("undecrypted", None)
            host.state["device"], host.keys = [me.user_id, me.device_id], None
        self.store = SqliteMemoryStore(me.user_id, me.device_id)
        if host.keys:
            self._sqlite.deserialize(zlib.decompress(host.keys))
        self.olm = Olm(me.user_id, me.device_id, self.store)
        self.encrypted_rooms = self.store.load_encrypted_rooms()

    async def save(self) -> None:
        """The channel's state, with the keys if they have changed."""
        changes = self._sqlite.total_changes
        if has_changed := changes != self._saved_changes:
            self._host.keys = zlib.compress(self._sqlite.serialize(), 1)
        await self._host.save(with_keys=has_changed)
        self._saved_changes = changes

    async def keep_keys_fresh(self) -> None:
        if self.should_upload_keys:
            checked(await self.keys_upload())
        if self.should_query_keys:
            checked(await self.keys_query())
        if self.should_claim_keys:
            checked(await self.keys_claim(self.get_users_for_key_claiming()))
        await self.send_to_device_messages()

    async def send(
        self, method: str, path: str, data: Any = None, headers: Any = None, *_: Any
    ) -> aiohttp.ClientResponse:
        """No key goes out before its secret half is stored."""
        if any(part in path for part in _GIVES_OUT_KEYS):
            self.olm.save_account()
            await self.save()
        session: aiohttp.ClientSession = self.client_session
        url = self.homeserver + path
        return await session.request(method, url, data=data, headers=headers, timeout=_TIMEOUT)

    @property
    def _sqlite(self) -> Any:
        return self.store.database.connection()
