"""A loopback stand-in for the part of Telegram's Bot API that the example uses."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


class BotApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.updates, self.calls, self.blocked = [], [], set()
        self.files, self.flooded, self.unanswered = {}, set(), set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def user_writes(self, chat_id, message_id, text, kind="message", **more):
        message = _message(chat_id, message_id, text) | more
        self.updates.append({"update_id": len(self.updates) + 1, kind: message})

    def file(self, content):
        self.files[name := f"f{len(self.files)}"] = content
        return {"file_id": name, "file_unique_id": name, "width": 1, "height": 1, "duration": 1}

    def sent(self, method, chat_id):
        return [form for name, form in self.calls if (name, form["chat_id"]) == (method, chat_id)]

    def texts(self, chat_id):
        return [form["text"] for form in self.sent("sendMessage", chat_id)]

    def answer(self, method, form):
        result = True
        if method == "getMe":
            result = {"id": 1, "is_bot": True, "first_name": "Bot", "username": "a_bot"}
        elif method == "getUpdates":
            # The offset is forgotten, so a bot that restarts is handed every update again.
            time.sleep(0.05)
            result = [u for u in self.updates if u["update_id"] >= int(form.get("offset", 0))]
        elif method == "getFile":
            result = dict.fromkeys(("file_id", "file_unique_id", "file_path"), form["file_id"])
        elif "chat_id" in form:
            if (chat_id := int(form["chat_id"])) in self.flooded:
                return 429, {"ok": False, "description": "Flood", "parameters": {"retry_after": 1}}
            self.calls.append((method, form | {"chat_id": chat_id}))
            if chat_id in self.blocked:
                return 403, {"ok": False, "description": "Forbidden: bot was blocked by the user"}
            if method == "sendMessage":
                result = _message(chat_id, 1000 + len(self.calls), form["text"])
                self.calls[-1][1]["message_id"] = result["message_id"]
                if form["text"] in self.unanswered:
                    time.sleep(6)  # The library waits for five seconds.
        return 200, {"ok": True, "result": result}


def _message(chat_id, message_id, text):
    chat = {"id": chat_id, "type": "private"}
    return {"message_id": message_id, "date": 1, "chat": chat, "text": text}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body = self.server.answer(self.path.rpartition("/")[2], form)
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.files[self.path.rpartition("/")[2]])

    def log_message(self, *_):
        """Keeps the access log out of test output."""
