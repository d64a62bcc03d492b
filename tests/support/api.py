"""The API as tests use it."""

import secrets
from contextlib import contextmanager
from datetime import datetime

from httpx_sse import connect_sse

from tests.support.servers import eventually

ENDED = ("completed", "interrupted", "blocked", "cancelled", "expired", "failed")


def when(text):
    return datetime.fromisoformat(text)


def ok(response, *statuses):
    assert response.status_code in (statuses or range(200, 300)), response.text
    return response.json() if response.content else None


def refused(response, status):
    """The message of an error, which must have the one shape."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert error["code"]
    return error["message"]


def pace(**fields):
    """Instant, but for the fields given."""
    waits = dict.fromkeys(("first_reply_seconds", "busy_reply_seconds", "settle_seconds"), 0)
    return waits | {"chars_per_second": None, "jitter": 0} | fields


class Resource:
    def __init__(self, server, path):
        self.server, self.path = server, path

    def request(self, method, suffix="", body=None, **query):
        return self.server.http.request(method, self.path + suffix, json=body, params=query)

    def get(self, suffix="", **query):
        return ok(self.request("GET", suffix, **query))

    def post(self, suffix, body=None, **query):
        return ok(self.request("POST", suffix, body, **query))

    def put(self, suffix, body):
        return ok(self.request("PUT", suffix, body))

    def patch(self, suffix, body):
        return ok(self.request("PATCH", suffix, body))

    def delete(self, suffix="", **query):
        return ok(self.request("DELETE", suffix, **query))

    def all(self, suffix, **query):
        page = self.get(suffix, **query)
        cursor = page["next_cursor"]
        return page["items"] + (self.all(suffix, **query | {"cursor": cursor}) if cursor else [])


class Persona(Resource):
    def __init__(self, server, persona_id):
        super().__init__(server, f"/v1/personas/{persona_id}")
        self.id = persona_id

    @classmethod
    def create(cls, server, **fields):
        """Written by hand and instant, unless the fields say otherwise."""
        body = {"id": secrets.token_hex(6), "display_name": "Mira", "settings": {"pace": "instant"}}
        body["auto_schedule"] = False
        if "seed" not in fields:
            body["biography"] = "Mira restores old books in Lisbon."
        created = ok(server.http.post("/v1/personas?wait=240", json=body | fields), 201)
        return cls(server, created["id"])

    def chat(self, conversation_id="u1", **settings):
        chat = Chat(self.server, f"{self.path}/conversations/{conversation_id}")
        chat.id, chat.persona = conversation_id, self
        if settings:
            chat.put("", settings)
        return chat

    def add_picture(self, description, content):
        query = {"description": description}
        return ok(self.server.http.post(f"{self.path}/album", params=query, content=content), 201)

    def override(self, mode, **fields):
        return self.post("/availability/overrides", {"mode": mode, **fields})


class Person(Resource):
    def __init__(self, server, person_id="kim", **fields):
        super().__init__(server, f"/v1/people/{person_id}")
        self.id = person_id
        if fields:
            self.put("", fields)


class Chat(Resource):
    def via(self, server):
        return Chat(server, self.path)

    def send(self, text, wait=0, **fields):
        return self.post("/messages", {"text": text, **fields}, wait=wait)

    def upload(self, content):
        return self.server.http.post(f"{self.path}/attachments", content=content)

    def file_of(self, message):
        response = self.request("GET", f"/attachments/{message['attachments'][0]['id']}")
        assert response.status_code == 200, response.text
        return response.content

    def send_file(self, content, text=None, wait=30, **fields):
        file = ok(self.upload(content), 201)
        attachment = {"kind": file["kind"], "id": file["id"]}
        return self.send(text, wait, attachments=[attachment], **fields)

    def ask(self, text, wait=30):
        return [reply["text"] for reply in self.send(text, wait=wait)["replies"]]

    def messages(self, role=None):
        return [message for message in self.all("/messages") if role in (None, message["role"])]

    def texts(self, role=None):
        return [message["text"] for message in self.messages(role)]

    def events(self, *types):
        return [event for event in self.all("/events") if not types or event["type"] in types]

    def trace(self, turn):
        return self.get(f"/turns/{turn['id']}")

    def wait_for(self, turn, *statuses):
        def reached():
            trace = self.trace(turn)
            return trace if trace["status"] in (statuses or ENDED) else None

        return eventually(reached)

    def stream(self, **options):
        return stream(self.server, f"{self.path}/stream", **options)


class Room(Chat):
    """Its personas speak only when addressed, unless the settings say otherwise."""

    def __init__(self, server, *personas, room_id="flat", **settings):
        super().__init__(server, f"/v1/rooms/{room_id}")
        self.id = room_id
        if personas:
            body = {"title": "Flat 3", "persona_ids": [persona.id for persona in personas]}
            self.put("", body | {"settings": {"talkativeness": 0} | settings})

    def say(self, name, text, wait=0, **fields):
        return self.send(text, wait, person_id=name.lower(), name=name, **fields)

    def lines(self):
        return [f"{message['author']['name']}: {message['text']}" for message in self.messages()]


class Stream:
    def __init__(self, source):
        self.frames = source.iter_sse()

    def next(self):
        frame = next(self.frames)
        event = frame.json()
        assert (frame.event, frame.id) == (event["type"], str(event["id"]))
        return event

    def until(self, type_):
        """The events up to and including the next one of this type."""
        events = [self.next()]
        while events[-1]["type"] != type_:
            events.append(self.next())
        return events


@contextmanager
def stream(server, path, headers=None, **query):
    with connect_sse(server.http, "GET", path, params=query, headers=headers or {}) as source:
        yield Stream(source)
