import asyncio
import io
from datetime import UTC, date, datetime, timedelta

import httpx
import pytest
from offhours_client import ApiError, Offhours, OffhoursError, UnreachableError
from PIL import Image

from tests.mcp_tools.conftest import Town
from tests.support.life import calling, follow_up
from tests.support.media.samples import photo
from tests.support.memory import past
from tests.support.script import send_photo

pytestmark = pytest.mark.anyio

NOON = datetime(2040, 1, 9, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def client(server):
    async with Offhours(server.url) as client:
        yield client


@pytest.fixture
def mira(client, persona):
    return client.persona(persona.id)


async def each(field, items):
    return [item[field] async for item in items]


async def refusal(call):
    with pytest.raises(ApiError) as raised:
        await call
    return raised.value


async def test_a_persona_from_creation_to_erasure_and_back(client, tmp_path):
    made = await client.create_persona(
        "Ada", id="ada", seed="a diver", auto_schedule=False, wait=30
    )
    ada, image = client.persona("ada"), io.BytesIO()
    Image.new("RGB", (8, 8)).save(image, "PNG")

    assert made["status"] == "ready"
    assert (await ada.update(display_name="Ada L"))["display_name"] == "Ada L"
    await ada.update(voice={"samples": ["glub"]})
    assert (await ada.update(biography="A pilot.", start_afresh=True))["voice"]["samples"] == []
    assert (await ada.set_image(image.getvalue()))["profile_image_url"]
    assert (await refusal(ada.retry())).code == "persona_not_failed"
    await ada.export_to(archive := tmp_path / "ada.json")
    await ada.erase()
    assert (await refusal(ada.get())).code == "persona_not_found"
    assert (await refusal(ada.export_to(archive))).code == "persona_not_found"
    assert [*tmp_path.glob("ada*")] == [archive]
    await client.restore(archive, "ada2")
    again = await client.persona("ada2").export()
    assert (await refusal(client.restore(again))).code == "persona_exists"
    assert await each("id", client.personas()) == ["ada2"]
    assert (await client.persona("ada2").get())["display_name"] == "Ada L"


async def test_availability(client, mira):
    override = await mira.override("offline", "diving", start_at=NOON, end_at=NOON + HOUR)
    assert (await mira.availability(NOON, "u1"))["current"]["reason"] == "diving"
    assert [now["mode"] for now in await each("current", client.availability())] == ["online"]
    await mira.remove_override(override["id"])
    assert (await mira.availability(NOON))["current"]["mode"] == "online"


async def test_a_conversation(mira):
    chat = mira.conversation("tel:+351@x")
    assert (await chat.configure(user_name="Sam"))["settings"]["user_name"] == "Sam"
    result = await chat.send("olá", external_id="m1", wait=30)

    assert [reply["text"] for reply in result["replies"]] == ["hello!"]
    assert (await chat.send("olá", external_id="m1"))["message"] == result["message"]
    assert (await chat.trace(result["turn"]["id"]))["plan"]["messages"] == ["hello!"]
    assert (await chat.get())["persona"]["display_name"] == "Mira"
    assert [message["text"] for message in (await chat.latest(1))["items"]] == ["hello!"]
    later = await chat.speak_first("Ask about the dive.", at=NOON)
    assert (await chat.cancel(later["turn"]["id"]))["status"] == "cancelled"
    assert await each("status", chat.turns()) == ["cancelled", "completed"]
    assert "olá" in str(await chat.export())
    assert await each("id", mira.conversations()) == ["tel:+351@x"]
    await chat.erase()
    assert await each("id", mira.conversations()) == []


async def test_lists_follow_their_pages(mira):
    chat, texts = mira.conversation("u1"), [f"line {number}" for number in range(120)]
    rows = [past(text, NOON.replace(year=2020) + HOUR * n) for n, text in enumerate(texts)]
    assert await chat.import_history(rows, wait=30) == 120
    assert await each("text", chat.messages()) == texts
    assert await each("text", chat.messages("desc")) == texts[::-1]


async def test_memory(mira):
    memory = mira.memory("tel:+351")
    old = await memory.add("Sam has a cat.", ["pets"])
    new = await memory.add("Sam has two cats.", ["pets"], supersedes=old["id"])

    assert (await memory.recall("two cats"))[0]["id"] == new["id"]
    assert await each("id", memory.facts(topic="pets")) == [new["id"]]
    assert old["id"] in await each("id", memory.facts(history=True))
    assert new["id"] not in await each("id", mira.memory().facts())
    assert "pets" in await each("name", memory.topics())
    assert (await memory.topic("pets"))["fact_count"] >= 1
    await memory.remove(new["id"], erase=True)
    assert new["id"] not in await each("id", memory.facts(history=True))


async def test_schedule(mira):
    schedule = mira.schedule
    dentist = await schedule.add("Dentist", NOON, NOON + HOUR, "offline", description="a filling")
    assert await each("title", schedule.events(NOON, NOON + HOUR)) == ["Dentist"]
    assert b"SUMMARY:Dentist" in await schedule.icalendar()
    await schedule.remove(dentist["id"])
    assert await each("title", schedule.events(NOON, NOON + HOUR)) == []

    await schedule.add("Long ago", "2020-01-01T10:00:00Z", "2020-01-01T11:00:00Z")
    assert await schedule.prune() == 1
    day = date(2040, 2, 1)
    made = await schedule.generate("day", anchor_date=day, special_dates={day: "Fair"}, wait=30)
    assert "Work" in [event["title"] for event in made["items"]]
    await schedule.set_routine([{"title": "Lunch", "days": ["daily"], "start": "12", "end": "13"}])
    assert await each("title", schedule.events(NOON, NOON + HOUR)) == ["Lunch"]


async def test_a_refusal_carries_its_details(mira):
    error = await refusal(mira.conversation("u1").configure(timezone="Mars/Olympus"))
    assert (error.status, error.code) == (422, "invalid_request")
    assert "timezone" in error.details[0]["field"]


@pytest.mark.parametrize("name", ["", ".", "..", "a/b"])
async def test_an_id_cannot_change_the_path(mira, name):
    with pytest.raises(OffhoursError, match="cannot be an id"):
        await mira.conversation(name).erase()
    assert (await mira.get())["status"] == "ready"


@pytest.mark.parametrize("url", ["localhost:8080", "http://[", "http://127.0.0.1:port"])
async def test_a_bad_url_is_named(url):
    with pytest.raises(OffhoursError, match="is not an http"):
        Offhours(url)


async def test_no_answer_is_unreachable():
    hangs_up = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{hangs_up.sockets[0].getsockname()[1]}"
    async with hangs_up, Offhours(url) as client:
        with pytest.raises(UnreachableError, match=url):
            await client.create_persona("Ada")


async def test_tokens_open_only_what_they_name(client, mira, server):
    token = await mira.conversation("u1").create_token(60)
    async with Offhours(server.url, token["token"]) as browser:
        persona = browser.persona((await mira.get())["id"])
        assert (await persona.conversation("u1").send("hi", wait=30))["replies"]
        assert (await refusal(persona.conversation("u2").get())).status == 403

    token = await client.create_npc_token(["guard"], "rpg")
    headers, body = {"Authorization": f"Bearer {token['token']}"}, {"observation": "hi"}
    paths = ("/npcs/guard/directive", "/npcs/king/directive")
    assert [server.http.post(p, json=body, headers=headers).status_code for p in paths] == [
        200,
        403,
    ]


async def test_a_person_from_a_link_to_erasure(client, mira):
    kim = client.person("kim")
    await kim.update(name="Kim")
    await mira.conversation("web").configure(person_id="kim")
    await mira.conversation("phone").link((await kim.create_link_code())["code"])
    assert [one["id"] async for one in kim.conversations()] == ["phone", "web"]
    assert await each("id", mira.conversations("kim", order="recent")) == ["phone", "web"]
    assert await each("id", mira.conversations("we")) == ["web"]
    assert (await kim.export())["person"] == await kim.get()
    await kim.erase()
    assert [one async for one in client.people("kim")] == []


async def test_erasing_a_person_outlasts_the_servers_wait(server, persona):
    waits = iter([0, 40])

    async def cut_short(request):
        request.url = request.url.copy_set_param("wait", next(waits))

    persona.chat(person_id="kim")
    async with httpx.AsyncClient(event_hooks={"request": [cut_short]}) as http:
        await Offhours(server.url, http=http).person("kim").erase()
    assert ([*waits], server.http.get("/v1/people/kim").status_code) == ([], 404)


async def test_usage_is_counted_by_conversation(mira):
    await mira.conversation("u1").send("hi", wait=30)
    total, own, other = [(await mira.usage(key))["prompt_tokens"] for key in (None, "u1", "u2")]
    assert total >= own > other == 0


@pytest.mark.parametrize(("file_format", "start"), [("json", b"{"), ("png", b"\x89PNG")])
async def test_a_card_goes_out_and_comes_back(client, mira, file_format, start):
    card = await mira.card(file_format)
    assert card.startswith(start)
    copy = await client.import_card(card, display_name="Twin", persona_id="twin")
    assert (copy["id"], copy["display_name"]) == ("twin", "Twin")


async def test_life(mira, script, clock, go_quiet):
    clock.advance(days=1)
    chat, day = mira.conversation("u1"), f"{clock.now() + timedelta(days=2):%Y-%m-%d}"
    lesson = {"name": "make_appointment", "title": "Lesson", "start": f"{day}T10:00"}
    calls = (follow_up(f"{day}T18:00"), lesson | {"end": f"{day}T11:00"}, {"name": "pause_openers"})
    script["Plan"], script["Lessons"] = calling(*calls), {"facts": [], "summary": "Just met."}
    await chat.send("how was yesterday?", wait=30)
    await asyncio.to_thread(go_quiet)

    assert await each("text", mira.diary(date(2020, 1, 1))) == ["A quiet day."]
    assert (await chat.relationship())["summary"] == "Just met."
    assert [turn["context"] for turn in await chat.follow_ups()] == ["the parcel"]
    assert await each("title", mira.schedule.events(conversation_id="u1")) == ["Lesson"]
    assert (await chat.get())["pause"]
    await chat.lift_pause()
    assert (await chat.get())["pause"] is None


async def test_a_dm_with_a_photo_a_quote_an_edit_and_a_regeneration(mira):
    chat = mira.conversation("u1")
    sent = await chat.send(attachments=[photo("HEIF")], metadata={"n": 1}, wait=30)
    own, hers = sent["message"], sent["replies"][0]
    assert (await chat.download(own["attachments"][0]["id"])).startswith(b"\xff\xd8")
    await chat.typing()
    await chat.react(hers["id"], "👍")
    assert (await chat.message(hers["id"]))["reactions"][0]["emoji"] == "👍"
    await chat.react(hers["id"], None)
    assert (await chat.edit(own["id"], "look"))["text"] == "look"
    again = await chat.send("this", reply_to=hers["id"], wait=30)
    assert await chat.mark_read(hers["id"]) == 1
    assert (await chat.regenerate(again["turn"]["id"], "shorter", wait=30))["replies"]
    await chat.delete(own["id"])
    assert await each("reply_to", chat.messages()) == [None, hers["id"], None]


async def test_channels(client, mira, receiver):
    id_ = (await mira.get())["id"]
    fields = {"kind": "telegram", "token": "1:a", "open_to": "anyone", "base_url": receiver.url}
    channel = client.channel((await client.create_channel(persona_id=id_, **fields))["id"])
    await channel.update(enabled=False, open_to=[7])
    assert (await channel.get())["open_to"] == ["7"]
    assert await each("status", client.channels(id_)) == ["disabled"]
    await channel.delete()
    assert await each("id", client.channels()) == []


async def test_webhooks_keys_scopes_and_usage(client, mira, receiver):
    made = await client.create_webhook(receiver.url, only=["message.sent"])
    hook, chat = client.webhook(made["id"]), mira.conversation("u1")
    key = await client.create_key("app", ["chat"])
    events = chat.events(only=["message.sent"])
    await anext(events)
    await chat.send("hi", wait=30)
    sent = await anext(events)
    await events.aclose()
    while not await each("event_id", hook.deliveries("delivered")):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await hook.resend(sent["id"])
    await hook.replay(sent["id"])
    assert await hook.rotate() != made["secret"]
    await hook.update(enabled=False)
    assert not (await hook.get())["enabled"]
    await hook.delete()
    await client.revoke_key(key["id"])
    assert key["id"] not in await each("id", client.keys())
    assert (await each("id", client.webhooks()), receiver.events()) == ([], [sent])
    assert await each("prompt_tokens", client.usage(date(2020, 1, 1), group_by="persona")) == [10]
    assert await each("purpose", client.usage(group_by="purpose")) == ["reply"]
    assert await each("calls", client.usage(person_id="nobody")) == []
    assert (await client.insights(persona_id=(await mira.get())["id"]))[-1]["active_people"] == 1
    assert (await chat.create_token(scopes=["export"]))["token"]


async def test_a_picture_is_added_to_her_album_sent_and_removed(mira, script):
    picture = await mira.album.add(photo(), "The harbour & its boats")
    script["Plan"] = calling(send_photo("the harbour and its boats"))
    chat = mira.conversation("sam")
    [sent] = (await chat.send("show me", wait=30))["replies"][-1]["attachments"]

    assert (sent["source"], sent["description"]) == ("album", "The harbour & its boats")
    assert await chat.download(sent["id"]) == await mira.album.download(picture["id"])
    assert await each("id", mira.album.pictures()) == [picture["id"]]
    await mira.album.remove(picture["id"])
    assert (await refusal(mira.album.download(picture["id"]))).code == "picture_not_found"


async def test_the_mcp_servers_are_listed(start_server, tmp_path):
    async with Offhours(start_server(**Town(tmp_path).settings).url) as client:
        town, *others = await client.mcp_servers()
    assert "weather" in [tool["name"] for tool in town["tools"]]
    assert {one["status"] for one in others} == {"unreachable"}
