"""A real Synapse on loopback, and real clients as its users. Their rooms are encrypted."""

import asyncio
import io
import json
import secrets
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import nio
from nio.crypto.attachments import decrypt_attachment
from nio.store import SqliteMemoryStore

from tests.support.networks.base import Bubble, Network, SentFile, Talk
from tests.support.servers import eventually

LARGEST_UPLOAD = 300_000
_PLENTY = {"per_second": 1000, "burst_count": 1000}
_ENCRYPTED = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


@contextmanager
def running_synapse(folder, messages=_PLENTY):
    """Gives its port. It talks to no other server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    config = {
        "server_name": "localhost",
        "report_stats": False,
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": f"ed25519 a {secrets.token_hex(22)[:43]}",
        "macaroon_secret_key": "test",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "max_upload_size": LARGEST_UPLOAD,
        "rc_message": messages,
        "rc_presence": {"per_user": _PLENTY},
        "rc_joins": {"local": _PLENTY},
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _PLENTY),
        **dict.fromkeys(("rc_registration", "rc_joins_per_room", "rc_room_creation"), _PLENTY),
    }
    (folder / "synapse.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "synapse.app.homeserver", "-c", "synapse.yaml"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def answers():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)

    try:
        eventually(answers, 120)
        yield port
    finally:
        server.kill()
        server.wait()


async def _fetch(client, content):
    """Where the room is encrypted, the homeserver must have nothing but ciphertext."""
    secret = content.get("file")
    assert bool(secret) == bool(client.encrypted_rooms) != ("url" in content)
    body = (await client.download((secret or content)["url"])).body
    if secret:
        body = decrypt_attachment(
            body, secret["key"]["k"], secret["hashes"]["sha256"], secret["iv"]
        )
    assert len(body) == content["info"]["size"]
    if content["msgtype"] == "m.audio" and "org.matrix.msc3245.voice" in content:
        sound = content["org.matrix.msc1767.audio"]
        return SentFile("audio", body, sound["duration"] / 1000, sound["waveform"])
    return SentFile("image" if content["msgtype"] == "m.image" else "file", body)


class Matrix(Network):
    kind, longest = "matrix", 20_000
    hears_deletions = is_encrypted = True

    def __init__(self, port):
        self._synapse, self._clients, self._seen, self._reacted = port, {}, set(), {}

    async def start(self):
        self._in_order = asyncio.Lock()
        her = await self._register("mira", nio.AsyncClientConfig(encryption_enabled=False))
        self.token, self._her = her.access_token, her.user_id
        await her.close()
        return self._synapse

    async def stop(self):
        for client in self._clients.values():
            client.stop_sync_forever()
            await client.close()

    def user(self, name):
        return self.run(self._client(name)).user_id

    def dm(self, name, *, waits=True):
        return self.run(self._create([name], waits, is_direct=True))

    def group(self, *names, other_bots=()):
        bots = [one._her for one in other_bots]
        return self.run(self._create(names, True, bots, name="Flat 3"))

    def invite(self, talk, name, other):
        self.run(self._clients[name].room_invite(talk.id, self.user(other)))

    def mute(self, talk, name, level):
        async def change(client):
            levels = (await client.room_get_state_event(talk.id, "m.room.power_levels")).content
            await client.room_put_state(
                talk.id, "m.room.power_levels", levels | {"events_default": level}
            )

        self.run(change(self._clients[name]))

    def write(self, talk, name, text, reply_to=None, mentions=False, file=None):
        content = {
            "msgtype": "m.text",
            "body": text,
            "m.mentions": {"user_ids": [self._her] * mentions},
        }
        if reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to}}
        if file:
            uploading = self._clients[name].upload(
                io.BytesIO(file[1]), encrypt=True, filesize=len(file[1])
            )
            stored, secret = self.run(uploading)
            kind = {"image": "m.image", "audio": "m.audio"}.get(file[0], "m.file")
            content |= {"msgtype": kind, "filename": "f", "body": text or "f"}
            content["file"] = secret | {"url": stored.content_uri}
        return self._send(talk, name, "m.room.message", content)

    def edit(self, talk, name, id_, text):
        new, relation = (
            {"msgtype": "m.text", "body": text},
            {"rel_type": "m.replace", "event_id": id_},
        )
        self._send(
            talk, name, "m.room.message", new | {"m.new_content": new, "m.relates_to": relation}
        )

    def delete(self, talk, name, id_):
        self.run(self._clients[name].room_redact(talk.id, id_))

    def react(self, talk, name, id_, emoji):
        relation = {"rel_type": "m.annotation", "event_id": id_, "key": emoji}
        return self._send(talk, name, "m.reaction", {"m.relates_to": relation})

    def _send(self, talk, name, type_, content):
        sending = self._clients[name].room_send(
            talk.id, type_, content, ignore_unverified_devices=True
        )
        return self.run(sending).event_id

    async def _register(self, name, config):
        client = nio.AsyncClient(f"http://127.0.0.1:{self._synapse}", config=config)
        await client.register(f"{name.lower()}{secrets.token_hex(3)}", "password")
        await client.set_displayname(name)
        return client

    async def _client(self, name):
        if name not in self._clients:
            client = await self._register(name, nio.AsyncClientConfig(store=SqliteMemoryStore))
            client.add_event_callback(partial(self._hear, client), nio.Event)
            client.add_ephemeral_callback(self._see_typing, nio.TypingNoticeEvent)
            client.add_presence_callback(self._see_presence, nio.PresenceEvent)
            await client.keys_upload()
            self._clients[name] = client
            client.syncing = asyncio.create_task(client.sync_forever(20_000))
        return self._clients[name]

    async def _create(self, names, waits, bots=(), **more):
        owner, *others = clients = [await self._client(name) for name in names]
        invited = [self._her, *bots, *(client.user_id for client in others)]
        state = [_ENCRYPTED] * self.is_encrypted
        id_ = (await owner.room_create(invite=invited, initial_state=state, **more)).room_id
        talk = self.talks[id_] = Talk(id_, bool(others))
        for client in others:
            await client.join(id_)

        def has_seen_it(client):
            room = client.rooms.get(id_)
            is_whole = (
                room and room.encrypted == self.is_encrypted and len(room.users) == len(invited) + 1
            )
            return is_whole and not (waits and room.invited_users) and not client.should_query_keys

        while not all(map(has_seen_it, clients)):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return talk

    async def _hear(self, client, room, event):
        async with self._in_order:
            await self._show(client, room, event)

    async def _show(self, client, room, event):
        if event.sender != self._her or event.event_id in self._seen:
            return
        self._seen.add(event.event_id)
        talk, content = self.talks[room.room_id], event.source["content"]
        relation = content.get("m.relates_to", {})
        if isinstance(event, nio.MegolmEvent):
            self._seen.remove(event.event_id)
            talk.bubbles.append(Bubble(event.event_id, "(cannot be decrypted)"))
        elif isinstance(event, nio.RedactionEvent):
            talk.bubbles[:] = [one for one in talk.bubbles if one.id != event.redacts]
            talk.reactions.pop(self._reacted.pop(event.redacts, None), None)
        elif isinstance(event, nio.ReactionEvent):
            talk.reactions[event.reacts_to], self._reacted[event.event_id] = (
                event.key,
                event.reacts_to,
            )
        elif relation.get("rel_type") == "m.replace":
            next(b for b in talk.bubbles if b.id == relation["event_id"]).text = content[
                "m.new_content"
            ]["body"]
        elif "body" in content:
            assert event.decrypted == room.encrypted and content["m.mentions"] == {}
            quoted = relation.get("m.in_reply_to", {}).get("event_id")
            file = await _fetch(client, content) if "info" in content else None
            talk.bubbles.append(
                Bubble(event.event_id, "" if file else content["body"], quoted, file)
            )

    async def _see_typing(self, room, event):
        if self._her in event.users:
            self.talks[room.room_id].typed += 1

    async def _see_presence(self, event):
        if event.user_id == self._her:
            self.presence = event.presence, event.status_msg or None
