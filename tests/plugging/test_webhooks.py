import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import aiohttp
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from app.channels.courier.addresses import connect_to, is_public, was_private
from tests.support.api import Persona, Resource, ok, refused
from tests.support.db.postgres import tables_with
from tests.support.receiver import Receiver
from tests.support.script import in_order
from tests.support.servers import eventually


def subscribe(server, receiver, **fields):
    made = ok(server.http.post("/v1/webhooks", json={"url": receiver.url, **fields}), 201)
    hook = Resource(server, f"/v1/webhooks/{made['id']}")
    hook.secret = made["secret"]
    return hook


def has_heard_all(receiver, chat):
    return eventually(lambda: receiver.events(chat.id) == chat.events())


def test_the_makers_library_verifies_every_event_and_the_log_shows_it(server, chat, receiver):
    hook = subscribe(server, receiver)
    chat.ask("héllo 😀")
    has_heard_all(receiver, chat)

    verified = [Webhook(hook.secret).verify(body, headers) for headers, body in receiver.requests]
    assert verified == chat.events()
    log = eventually(
        lambda: (
            len(found := hook.all("/deliveries", status="delivered", limit=2)) == len(verified)
            and found
        )
    )
    assert [(one["event_id"], one["attempts"]) for one in log[::-1]] == [
        (e["id"], 1) for e in verified
    ]
    assert hook.secret not in str(hook.get()) + server.log


def test_it_gets_only_its_types_and_its_persona(server, chat, receiver):
    subscribe(server, receiver, types=["message.sent", "turn.*"], persona_id=chat.persona.id)
    Persona.create(server).chat().ask("not this one")
    chat.ask("hi")
    eventually(lambda: receiver.events() == chat.events("message.sent", "turn.completed"))


def test_a_failure_holds_back_its_own_conversation_only_and_order_is_kept(
    server, persona, receiver
):
    subscribe(server, receiver)
    stuck, free = persona.chat("stuck"), persona.chat("free")
    receiver.answer = lambda event: 500 if event["conversation_id"] == "stuck" else 204
    stuck.ask("one")
    free.ask("two")
    has_heard_all(receiver, free)

    def tries():
        return [h["webhook-id"] for h, body in receiver.requests if b'"stuck"' in body]

    eventually(lambda: len(tries()) > 2)
    assert len(set(tries())) == 1
    receiver.answer = lambda _: 204
    has_heard_all(receiver, stuck)


def test_a_hanging_receiver_delays_no_other_and_no_reply(server, persona, receiver):
    with Receiver() as hanging:
        hanging.awake.clear()
        subscribe(server, hanging)
        subscribe(server, receiver)
        chats = [persona.chat(f"u{number}") for number in range(5)]
        for chat in chats:
            assert chat.ask("hi")
            has_heard_all(receiver, chat)
        assert not hanging.accepted


def test_nothing_is_lost_to_a_crash_or_to_retention(start_server, receiver, clock):
    server = start_server(retention_days=1)
    chat, _ = Persona.create(server).chat(), subscribe(server, receiver)
    receiver.answer = lambda _: 503
    chat.ask("hi")
    logged = chat.events()
    server.kill()
    clock.advance(days=2)
    tried = len(receiver.requests)
    server.start()
    eventually(lambda: len(receiver.requests) > tried + 3)
    receiver.answer = lambda _: 204
    eventually(lambda: receiver.events(chat.id) == logged)


@pytest.mark.parametrize("erased", ["message", "conversation", "persona"])
def test_erasure_reaches_what_has_not_gone_out(server, chat, receiver, erased):
    subscribe(server, receiver)
    receiver.answer = lambda _: 500
    said = chat.send("my quokka", wait=30)["message"]
    eventually(lambda: receiver.requests)
    (chat.persona if erased == "persona" else chat).delete(
        f"/messages/{said['id']}" * (erased == "message")
    )
    assert tables_with(server, "quokka") == set()
    receiver.answer = lambda event: 500 if "quokka" in str(event) else 204

    eventually(lambda: [e for e in receiver.events() if e["type"].endswith(("deleted", "erased"))])
    assert "quokka" not in str(receiver.accepted)


def test_replay_sends_one_again_or_all_after_one(server, chat, receiver):
    chat.ask("before it was made")
    hook = subscribe(server, receiver, persona_id=chat.persona.id, types=["message.*"])
    first, *_, last = wanted = chat.events("message.received", "message.read", "message.sent")

    hook.post("/replay", {"after": first["id"] - 1})
    eventually(lambda: len(hook.all("/deliveries", status="delivered")) == len(wanted))
    hook.post(f"/deliveries/{last['id']}/replay")

    eventually(lambda: receiver.accepted == [*wanted, last])
    refused(hook.request("POST", "/deliveries/1/replay"), 404)


def test_an_old_secret_signs_too_until_its_grace_ends(server, chat, receiver, clock):
    hook = subscribe(server, receiver)
    new = hook.post("/rotate", {"grace_seconds": 600})["secret"]

    def signs(secret):
        headers, body = receiver.requests[-1]
        try:
            return bool(Webhook(secret).verify(body, headers))
        except WebhookVerificationError:
            return False

    for expected in ([True, True], [False, True]):
        chat.ask("hi")
        has_heard_all(receiver, chat)
        assert [signs(hook.secret), signs(new)] == expected
        clock.advance(seconds=601)


def test_gone_turns_it_off_and_it_catches_up_when_turned_on(server, chat, receiver):
    hook = subscribe(server, receiver)
    receiver.answer = in_order(410, 204)
    chat.ask("one")
    assert "410" in eventually(lambda: hook.get()["reason"])
    chat.ask("two")
    assert len(receiver.requests) == 1
    assert hook.patch("", {"enabled": True})["reason"] is None
    has_heard_all(receiver, chat)


def test_a_redirect_is_a_failure_and_retry_after_is_heeded(server, chat, receiver, clock):
    with Receiver() as elsewhere:
        hook = subscribe(server, receiver, types=["message.sent"])
        receiver.answer = in_order(
            (307, {"Location": elsewhere.url}), (429, {"Retry-After": "600"})
        )
        chat.ask("hi")
        (last,) = eventually(lambda: [d for d in hook.all("/deliveries") if d["attempts"] == 2])
        assert (datetime.fromisoformat(last["retry_at"]) - clock.now()).total_seconds() > 500
        assert not elsewhere.requests


def test_after_three_days_one_is_given_up_and_the_next_goes(server, chat, receiver, clock):
    hook = subscribe(server, receiver, types=["message.received", "message.sent"])
    receiver.answer = lambda event: 500 if event["type"] == "message.received" else 204
    chat.ask("hi")
    eventually(lambda: len(hook.all("/deliveries")) == 2)
    clock.advance(days=3, minutes=1)
    eventually(lambda: [d["status"] for d in hook.all("/deliveries")] == ["delivered", "failed"])


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *(
            "0.0.0.0",
            "224.0.0.1",
            "255.255.255.255",
            "2130706433",
            "0x7f.1",
            "::1",
            "::",
            "fe80::1",
        ),
        *("fd00::1", "ff02::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_these_addresses_are_not_public(address):
    assert not is_public(address)


def test_these_are():
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))


def test_a_private_host_that_is_not_named_is_refused_at_once_and_again_on_connecting(
    server, receiver
):
    by_name = receiver.url.replace("127.0.0.1", "localhost")
    cause = refused(server.http.post("/v1/webhooks", json={"url": by_name}), 422)
    assert "OFFHOURS_WEBHOOK_PRIVATE_HOSTS" in cause

    async def send(url):
        async with aiohttp.ClientSession(connector=connect_to(url, [])) as session:
            await session.post(url)

    for url in (by_name, receiver.url):
        with pytest.raises(aiohttp.ClientError) as refusal:
            asyncio.run(send(url))
        assert was_private(refusal.value)
    assert not receiver.requests


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "ftp://127.0.0.1/"}, "must look like"),
        ({"url": "http://a:b@127.0.0.1/"}, "no user or password"),
        ({"url": "http://127.0.0.1:99999/"}, "url"),
        ({"types": ["message.snet"]}, "message.snet"),
    ],
)
def test_a_bad_webhook_is_refused(server, receiver, fields, cause):
    assert cause in refused(
        server.http.post("/v1/webhooks", json={"url": receiver.url} | fields), 422
    )


def test_a_poll_waits_for_an_event_of_its_types_and_a_stream_leaves_the_rest_out(server, chat):
    after = chat.get("/messages")["last_event_id"]
    with chat.stream(types="message.sent") as live, ThreadPoolExecutor() as pool:
        pages = [
            pool.submit(Resource(server, path).get, "/events", after=after, types="turn.*", wait=30)
            for path in (chat.path, "/v1")
        ]
        chat.ask("hi")
        assert [live.next()["type"] for _ in range(2)] == ["stream.ready", "message.sent"]
    for page in pages:
        assert page.result()["items"] == chat.events("turn.completed")
    assert "nope" in refused(chat.request("GET", "/events", types="nope"), 422)
