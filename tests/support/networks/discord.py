"""A stand-in for Discord's REST API and gateway, with its nonces, limits and resumed sessions."""

import json
import re
import time
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.support.networks.base import Bubble, SentFile, StandIn, Talk

BOT = {"id": "1", "username": "Mira", "discriminator": "0", "avatar": None, "bot": True}
SERVER, MESSAGE_CONTENT, WHEN = "7", 1 << 15, "2026-11-18T12:00:00+00:00"
VOICE_MESSAGE = 1 << 13
EPOCH = 1420070400  # A message's id begins with the milliseconds since then.


def answer(body, status=200):
    """The library reads JSON only under exactly this type, and a 429 only with a `Via`."""
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _file_in(body):
    """Discord drops the duration and the waveform unless the part's own type is of sound."""
    if "file" not in body:
        return None
    (about,), part = body["attachments"], body["file"]
    kind, content = part.content_type.partition("/")[0], part.file.read()
    if kind == "audio" and body.get("flags") == VOICE_MESSAGE and not body["content"]:
        return SentFile(kind, content, about["duration_secs"], [*b64decode(about["waveform"])])
    return SentFile("image" if kind == "image" else "file", content)


@dataclass
class Session:
    socket: object
    events: list = field(default_factory=list)


class Discord(StandIn):
    kind, token, longest = "discord", "SECRET.discord.token", 2000
    hears_deletions, reads_all = True, True

    def routes(self):
        self.users, self.files, self.sessions, self.history, self.nonces = {}, {}, {}, {}, {}
        self._numbers = count(10**17)
        return [
            web.get("/gateway", self._gateway),
            web.get("/gateway/", self._gateway),
            web.get("/files/{id}", self._file),
            web.route("*", "/api/v10/{path:.+}", self._call),
        ]

    def user(self, name):
        return self.users.setdefault(name, str(next(self._numbers)))

    def dm(self, name):
        id_ = self.user(f"the DM of {name}")
        return self.talks.setdefault(id_, Talk(id_, False))

    def group(self, *_names):
        talk = Talk(str(next(self._numbers)), True)
        self.talks[talk.id] = talk
        self._push("CHANNEL_CREATE", self._channel(talk))
        return talk

    def write(self, talk, name, text, reply_to=None, mentions=False, file=None):
        id_ = str((int(1000 * (time.time() - EPOCH)) << 22) + next(self._numbers) % 4096)
        message = self._message(talk, name, id_, f"<@1> {text}" if mentions else text)
        message["mentions"] = [BOT] * mentions
        if reply_to:
            message |= {
                "type": 19,
                "message_reference": {"message_id": reply_to, "channel_id": talk.id},
            }
        if file:
            self.files[message["id"]], url = file[1], f"{self.url}/files/{message['id']}"
            media_type = {"image": "image/jpeg", "audio": "audio/ogg"}.get(
                file[0], "application/pdf"
            )
            attached = {
                "id": "5",
                "size": len(file[1]),
                "filename": "f",
                "content_type": media_type,
            }
            message["attachments"] = [attached | {"url": url, "proxy_url": url}]
        self.history.setdefault(talk.id, []).append(message)
        self._push("MESSAGE_CREATE", message)
        return message["id"]

    def edit(self, talk, name, id_, text):
        self._push(
            "MESSAGE_UPDATE", self._message(talk, name, id_, text) | {"edited_timestamp": WHEN}
        )

    def delete(self, talk, _name, id_):
        self._push("MESSAGE_DELETE", self._in(talk) | {"id": id_})

    def react(self, talk, name, id_, emoji):
        reaction = {
            "user_id": self.user(name),
            "message_id": id_,
            "emoji": {"id": None, "name": emoji},
        }
        self._push("MESSAGE_REACTION_ADD", self._in(talk) | reaction | {"type": 0, "burst": False})

    def _in(self, talk):
        return {"channel_id": talk.id} | ({"guild_id": SERVER} if talk.is_group else {})

    def _channel(self, talk):
        fixed = {"type": 0, "guild_id": SERVER, "position": 0, "permission_overwrites": []}
        return fixed | {"id": talk.id, "name": "Flat 3"}

    def _message(self, talk, name, id_, text):
        author = BOT | {"id": self.user(name), "username": name, "bot": False} if name else BOT
        empty = {"attachments": [], "embeds": [], "mentions": [], "mention_roles": [], "type": 0}
        flags = dict.fromkeys(("pinned", "mention_everyone", "tts"), False)
        own = {
            "id": id_,
            "content": text,
            "author": author,
            "timestamp": WHEN,
            "edited_timestamp": None,
        }
        return self._in(talk) | empty | flags | own

    def _push(self, type_, data):
        async def to_all():
            for session in list(self.sessions.values()):
                await self._dispatch(session, type_, data)

        self.run(to_all())

    async def _dispatch(self, session, type_, data):
        session.events.append({"op": 0, "t": type_, "s": len(session.events) + 1, "d": data})
        with suppress(ConnectionError):
            await session.socket.send_json(session.events[-1])

    async def _gateway(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        async for frame in socket:
            match frame.json():
                case {"op": 1}:
                    await socket.send_json({"op": 11})
                case {"op": 2, "d": {"intents": intents}}:
                    await self._identify(socket, intents)
                case {"op": 3, "d": {"status": status, "activities": doing}}:
                    self.presence = status, doing[0]["state"] if doing else None
                case {"op": 6, "d": {"session_id": id_, "seq": heard}} if id_ in self.sessions:
                    session = self.sessions[id_]
                    while heard < len(session.events):
                        await socket.send_json(session.events[heard])
                        heard += 1
                    session.socket = socket
                    await self._dispatch(session, "RESUMED", {})
                case {"op": 6}:
                    await socket.send_json({"op": 9, "d": False})
        if socket.close_code == 1000:
            self.sessions = {k: v for k, v in self.sessions.items() if v.socket is not socket}
        return socket

    async def _identify(self, socket, intents):
        if intents & MESSAGE_CONTENT and not self.reads_all:
            await socket.close(code=4014)
            return
        session = self.sessions[id_ := str(next(self._numbers))] = Session(socket)
        ready = {
            "v": 10,
            "user": BOT,
            "guilds": [{"id": SERVER, "unavailable": True}],
            "session_id": id_,
        }
        await self._dispatch(session, "READY", ready | {"resume_gateway_url": self._gateway_url})
        groups = [self._channel(talk) for talk in self.talks.values() if talk.is_group]
        await self._dispatch(
            session, "GUILD_CREATE", {"id": SERVER, "name": "Home", "channels": groups}
        )

    @property
    def _gateway_url(self):
        return f"{self.url.replace('http', 'ws')}/gateway"

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        if request.headers["Authorization"] != f"Bot {self.token}":
            return answer({"message": "401: Unauthorized", "code": 0}, 401)
        match request.match_info["path"].split("/"):
            case ["users", "@me"]:
                return answer(BOT)
            case ["gateway", "bot"]:
                return answer({"url": self._gateway_url})
            case ["oauth2", "applications", "@me"]:
                about = dict.fromkeys(("name", "description", "verify_key"), "")
                public = {"bot_public": True, "bot_require_code_grant": False}
                return answer(about | public | {"id": "1", "icon": None, "owner": BOT})
            case ["channels", id_, *rest]:
                if request.content_type == "multipart/form-data":
                    form = await request.post()
                    body = json.loads(form["payload_json"]) | {"file": form["files[0]"]}
                else:
                    body = await request.json() if request.can_read_body else {}
                return self._in_chat(request, self.talks[id_], rest, body)

    def _in_chat(self, request, talk, rest, body):
        if self.is_rate_limited:
            self.times_limited += 1
            return answer(
                {"message": "You are being rate limited.", "retry_after": 1, "global": False}, 429
            )
        if request.method == "GET":
            after = int(request.query.get("after", 0))
            later = [one for one in self.history.get(talk.id, ()) if int(one["id"]) > after]
            return answer(later[:100][::-1] if rest else self._channel(talk))
        if talk.is_blocked or talk.is_muted:
            return answer({"message": "No", "code": 50007 if talk.is_blocked else 50013}, 403)
        if "file" in body and not talk.takes_files:
            return answer({"message": "Missing Permissions", "code": 50013}, 403)
        if "content" in body or "file" in body:
            return self._take_message(talk, rest, {"content": ""} | body)
        match request.method, rest:
            case "POST", ["typing"]:
                talk.typed += 1
            case "PUT", ["messages", id_, "reactions", emoji, "@me"]:
                talk.reactions[id_] = emoji
            case "DELETE", ["messages", id_, "reactions", _, "@me"]:
                del talk.reactions[id_]
            case "DELETE", ["messages", id_]:
                talk.bubbles[:] = [one for one in talk.bubbles if one.id != id_]
        return web.Response(status=204)

    def _take_message(self, talk, rest, body):
        """A bubble has its text as a reader sees it. One that could ping anyone is refused."""
        if (
            len(body["content"]) > self.longest
            or body.get("allowed_mentions", {}).get("parse") != []
        ):
            return answer({"message": "Invalid Form Body", "code": 50035}, 400)
        shown = re.sub(r"\\(\W|_)|\*", lambda mark: mark[1] or "", body["content"])
        if rest[1:]:
            bubble = next(one for one in talk.bubbles if one.id == rest[1])
            bubble.text = shown
        elif not (bubble := body.get("enforce_nonce") and self.nonces.get(body["nonce"])):
            quoted = body.get("message_reference", {}).get("message_id")
            bubble = self.nonces[body["nonce"]] = Bubble(
                str(next(self._numbers)), shown, quoted and str(quoted), _file_in(body)
            )
            talk.bubbles.append(bubble)
        return answer(self._message(talk, None, bubble.id, body["content"]))
