"""Whatever the API accepts survives export and restore."""

import json
from functools import reduce

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.api import Persona, ok
from tests.support.media.samples import photo, recording

texts = st.text(st.characters(), min_size=1, max_size=30) | st.sampled_from(
    ["\x00a", " \u2028x\r\n", "\ud83d!", "ß" * 200, "{{user}}", "Her sister Yuna", "ﷺ" * 20]
)
instants = st.sampled_from(
    [
        *("1900-01-01T00:00:00+14:00", "2999-12-31T23:59:59-05:00", "2999-12-31T23:59:58-23:59"),
        *("2031-03-30T02:30:00.000001+01:00", "1970-01-01T00:00:00Z"),
    ]
)
scalars = st.none() | st.booleans() | texts | st.floats() | st.integers(-(10**40), 10**40)


def nested(depth, inside=1):
    return reduce(lambda value, _: {"k": value}, range(depth), inside)


metadata = st.dictionaries(texts, scalars | st.lists(scalars, max_size=2), max_size=3) | st.builds(
    nested, st.integers(27, 32)
)
modes = st.sampled_from(["online", "offline", "do_not_disturb"])
kinds = st.sampled_from(["image", "audio"])
names = st.lists(texts, max_size=2)


def body(optional=None, **required):
    return st.fixed_dictionaries(required, optional=optional or {})


activity = {"description": texts, "topics": names, "metadata": metadata, "availability_mode": modes}
chat_settings = body(
    {
        "user_name": texts,
        "instructions": texts,
        "timezone": st.sampled_from(["asia/tokyo", "Etc/GMT+12"]),
        "pace": st.just({"chars_per_second": None}),
        "max_wait_seconds": st.floats(1e6, 1e7),
        "proactive": st.just({"quiet_hours": None}),
    }
)
block = body(
    activity, title=texts, days=st.just("weekdays"), start=st.just("24:00"), end=st.just("7:05")
)
past = body(role=st.sampled_from(["user", "persona"]), text=texts, sent_at=instants)
REQUESTS = {
    ("PATCH", ""): body(
        {
            **dict.fromkeys(("display_name", "biography", "rules", "greeting", "language"), texts),
            "voice": body(style=texts, samples=names),
            "settings": chat_settings,
        }
    ),
    ("POST", "/facts"): body(
        {
            "topics": names,
            "metadata": metadata,
            "occurred_at": instants,
            "conversation_id": st.just("u1"),
        },
        statement=texts,
    ),
    ("PUT", "/topics/tea"): body({"category": texts, "aliases": names, "parent": texts}),
    ("POST", "/schedule/events"): body(activity, title=texts, start_at=instants, end_at=instants),
    ("PUT", "/routine"): body(blocks=st.lists(block, max_size=2)),
    ("POST", "/availability/overrides"): body(
        {"reason": texts, "start_at": instants, "end_at": instants}, mode=st.just("offline")
    ),
    ("PUT", "/conversations/u1"): chat_settings,
    ("POST", "/conversations/u1/messages"): body(
        {
            "metadata": metadata,
            "attachments": st.lists(body({"description": texts}, kind=kinds), max_size=2),
        },
        text=texts,
    ),
    ("POST", "/conversations/u1/history"): body(messages=st.lists(past, max_size=3)),
    ("POST", "/conversations/u2/turns"): body(
        context=texts, at=st.just("2999-12-31T23:59:59-05:00")
    ),
}
requests = st.one_of([st.tuples(st.just(route), bodies) for route, bodies in REQUESTS.items()])
cards = body(
    {"description": texts, "first_mes": texts, "mes_example": texts, "extensions": metadata},
    name=texts,
)
LATEST = "2999-12-31T23:59:59-05:00"
EVENT = {"title": "x", "start_at": "1900-01-01T00:00:00+14:00", "end_at": LATEST}


def send(server, method, path, document):
    """With the JSON that Python writes, which may hold NaN and half a surrogate pair."""
    headers = {"content-type": "application/json"}
    response = server.http.request(method, path, content=json.dumps(document), headers=headers)
    assert response.status_code < 300 or response.status_code == 422, response.text
    return response


def settled_export(persona):
    """A restore, or a change to her hours or settings, has a job look at deferred turns again."""
    persona.server.settle()
    return persona.request("GET", "/export")


def contents(export):
    return ok(export) | {"exported_at": None}


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(card=cards, made=st.lists(requests, min_size=4, max_size=12))
@example(
    card={"name": "Mira", "extensions": nested(31)},
    made=[
        (("POST", "/availability/overrides"), {"mode": "offline", "end_at": LATEST}),
        (("POST", "/schedule/events"), EVENT | {"metadata": nested(31)}),
        (("POST", "/facts"), {"statement": "x", "metadata": {"big": 10**40, "small": 5e-324}}),
    ],
)
def test_whatever_was_accepted_restores(server, card, made):
    if send(server, "POST", "/v1/personas/import?id=mira", card).status_code == 422:
        Persona.create(server, id="mira")
    persona = Persona(server, "mira")
    try:
        persona.override("offline")  # So that she answers nothing between the two exports.
        for (method, path), document in made:
            send(server, method, persona.path + path, document)
        before = settled_export(persona)
        persona.delete()

        ok(server.http.post("/v1/personas/restore", content=before.content), 201)

        assert contents(settled_export(persona)) == contents(before)
    finally:
        persona.request("DELETE")


def test_files_quotes_reactions_edits_and_read_marks_restore(server, persona, chat):
    first = chat.send_file(photo(), "look", metadata={"from": "ios"})
    said, (hers,) = first["message"], first["replies"]
    second = chat.send_file(recording(), reply_to=hers["id"])
    chat.post(f"/turns/{second['turn']['id']}/regenerate", {"hint": "shorter"}, wait=30)
    chat.patch(f"/messages/{said['id']}", {"text": "look!"})
    chat.put(f"/messages/{hers['id']}/reaction", {"emoji": "❤️"})
    chat.post("/read", {"up_to": hers["id"]})
    chat.delete(f"/messages/{chat.send('oops', wait=30, external_id='x')['message']['id']}")

    ok(server.http.post("/v1/personas/restore?id=copy", json=persona.get("/export")), 201)

    def seen(one):
        paths = (f"/attachments/{a['id']}" for m in one.messages() for a in m["attachments"])
        files = [one.request("GET", path).raise_for_status().content for path in paths]
        return [m | {"turn_id": None} for m in one.messages()], files, one.get()["unread"]

    copy = Persona(server, "copy").chat()
    assert seen(copy) == seen(chat)
    assert (len(seen(copy)[1]), seen(copy)[2]) == (2, 2)
    assert (
        copy.request("POST", "/messages", {"text": "oops", "external_id": "x"}).status_code == 410
    )


def test_an_archive_cannot_bring_a_file_that_is_a_page(server, persona, chat):
    chat.send_file(photo())
    archive = persona.get("/export")
    archive["attachments"][0]["media_type"] = "text/html"
    assert server.http.post("/v1/personas/restore?id=copy", json=archive).status_code == 422
