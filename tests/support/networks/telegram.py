"""A stand-in for Telegram's Bot API, which refuses what its documents say that it does."""

import asyncio
import json
import time
from contextlib import suppress
from itertools import count

from aiohttp import web
from telegram.constants import ReactionEmoji

from tests.support.networks.base import Bubble, SentFile, StandIn, Talk


def refusal(status, description, **more):
    return web.json_response({"ok": False, "description": description, **more}, status=status)


class Telegram(StandIn):
    kind, longest = "telegram", 4096
    hears_deletions, reads_all = False, True

    def __init__(self, bot_id=1, username="Mira_bot"):
        self.token = f"{bot_id}:SECRETtelegram"
        self._bot = {"id": bot_id, "is_bot": True, "first_name": "Bot", "username": username}

    def routes(self):
        self.users, self.files, self.updates, self._numbers = {}, {}, [], count(100)
        self._has_news = asyncio.Event()
        return [
            web.post("/bot{token}/{method}", self._call),
            web.get("/file/bot{token}/{id}", self._file),
        ]

    def user(self, name):
        return str(self.users.setdefault(name, next(self._numbers)))

    def dm(self, name):
        return self.talks.setdefault(self.user(name), Talk(self.user(name), False))

    def group(self, *_names):
        id_ = f"-100{next(self._numbers)}"
        return self.talks.setdefault(id_, Talk(id_, True))

    def write(self, talk, name, text, reply_to=None, mentions=False, file=None):
        message = self._message(talk, name, next(self._numbers))
        text = f"@mira_bot {text}" if mentions else text
        entities = [{"type": "mention", "offset": 0, "length": 9}] * mentions
        if file:
            self.files[id_ := f"f{message['message_id']}"] = file[1]
            stored = {"file_id": id_, "file_unique_id": id_}
            kinds = {
                "image": {"photo": [stored | {"width": 1, "height": 1}]},
                "audio": {"voice": stored | {"duration": 1}},
                "other": {"document": stored | {"mime_type": "application/pdf"}},
            }
            message |= kinds[file[0]] | {"caption": text}
        else:
            message |= {"text": text, "entities": entities}
        if reply_to:
            message["reply_to_message"] = self._message(talk, name, int(reply_to))
        self._push(message=message)
        return str(message["message_id"])

    def edit(self, talk, name, id_, text):
        self._push(edited_message=self._message(talk, name, int(id_)) | {"text": text})

    def react(self, talk, name, id_, emoji):
        about = self._message(talk, name, int(id_))
        new = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": emoji}]}
        self._push(message_reaction=about | new | {"user": about["from"]})

    def set_membership(self, talk, name, status):
        talk.is_blocked, member = (
            status == "kicked",
            {"status": status, "user": self._bot, "until_date": 0},
        )
        change = {"old_chat_member": member | {"status": "left"}, "new_chat_member": member}
        self._push(my_chat_member=self._message(talk, name, 0) | change)

    def _message(self, talk, name, id_):
        chat = {"id": int(talk.id), "type": "supergroup" if talk.is_group else "private"}
        sender = (
            {"id": int(self.user(name)), "is_bot": False, "first_name": name} if name else self._bot
        )
        chat |= {"title": "Flat 3"} if talk.is_group else {}
        return {"message_id": id_, "date": int(time.time()), "chat": chat, "from": sender}

    def _push(self, **update):
        async def add():
            self.updates.append({"update_id": next(self._numbers), **update})
            self._has_news.set()

        self.run(add())

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _call(self, request):
        method, form = request.match_info["method"], dict(await request.post())
        if request.match_info["token"] != self.token:
            return refusal(401, "Unauthorized")
        if "chat_id" in form:
            result = self._in_chat(method, self.talks[form["chat_id"]], form)
        elif method == "getUpdates":
            result = await self._get_updates(int(form.get("offset", 0)), float(form["timeout"]))
        elif method == "getFile":
            result = dict.fromkeys(("file_id", "file_unique_id", "file_path"), form["file_id"])
        else:
            result = {
                "getMe": self._bot | {"can_read_all_group_messages": self.reads_all},
                "deleteWebhook": True,
            }[method]
        return (
            result
            if isinstance(result, web.Response)
            else web.json_response({"ok": True, "result": result})
        )

    async def _get_updates(self, offset, seconds):
        self.updates[:] = [one for one in self.updates if one["update_id"] >= offset]
        if not self.updates:
            self._has_news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_news.wait(), seconds)
        return self.updates[:100]

    def _in_chat(self, method, talk, form):
        if self.is_rate_limited:
            self.times_limited += 1
            return refusal(429, "Too Many Requests: retry after 1", parameters={"retry_after": 1})
        if talk.is_blocked:
            return refusal(403, "Forbidden: bot was blocked by the user")
        if talk.is_muted:
            return refusal(400, "Bad Request: not enough rights to send text messages to the chat")
        if "parse_mode" in form or len(form.get("text", "").encode("utf-16-le")) > 2 * self.longest:
            return refusal(400, "Bad Request: message is too long")
        own = [bubble for bubble in talk.bubbles if bubble.id == form.get("message_id")]
        if method in ("sendMessage", "sendPhoto", "sendVoice"):
            return self._send(talk, form)
        if method == "setMessageReaction":
            emoji = [one["emoji"] for one in json.loads(form.get("reaction", "[]"))]
            if not {*emoji} <= {*ReactionEmoji}:
                return refusal(400, "Bad Request: REACTION_INVALID")
            talk.reactions.pop(form["message_id"], None)
            talk.reactions.update((form["message_id"], one) for one in emoji)
        elif method == "sendChatAction":
            talk.typed += 1
        elif method == "editMessageText":
            own[0].text = form["text"]
        else:
            talk.bubbles.remove(own[0])
        return True

    def _send(self, talk, form):
        file = None
        if "photo" in form:
            file = SentFile("image", form["photo"].file.read())
        elif "voice" in form:
            file = SentFile("audio", form["voice"].file.read(), int(form["duration"]))
        if file and not talk.takes_files:
            why = "not enough rights to send that" if talk.is_group else "VOICE_MESSAGES_FORBIDDEN"
            return refusal(400, f"Bad Request: {why}")
        id_, quoted = next(self._numbers), json.loads(form.get("reply_parameters", "{}"))
        reply_to = str(quoted["message_id"]) if quoted else None
        talk.bubbles.append(Bubble(str(id_), form.get("text", ""), reply_to, file))
        return self._message(talk, None, id_)
