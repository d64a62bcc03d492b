import asyncio

import pytest
from offhours_client import ApiError, Offhours, types

from tests.client.test_types import assert_fits
from tests.support.media.samples import photo


async def each(field, items):
    return [item[field] async for item in items]


def test_a_room_from_making_to_erasure_with_a_key_and_a_token(server, persona):
    async def use(client):
        room = client.room("a+b@c")
        await room.update(title="Flat", persona_ids=[persona.id], settings={"talkativeness": 0})
        view = await room.update(title="Flat 3")
        assert (view["title"], view["settings"]["talkativeness"]) == ("Flat 3", 0)
        asked = await room.send("tea?", person_id="kim", name="Kim", mentions=[persona.id], wait=30)
        (reply,) = asked["replies"]
        assert (reply["author"]["id"], reply["text"]) == (persona.id, "hello!")
        again = await room.regenerate(reply["turn_id"], "shorter", wait=30)
        assert (await room.trace(again["turn"]["id"]))["hint"] == "shorter"
        later = await room.speak_first(persona.id, "the rent", at="2040-01-09T12:00Z")
        assert (await room.cancel(later["turn"]["id"]))["status"] == "cancelled"
        assert await each("persona_id", room.turns()) == [persona.id] * 3

        page, first = await room.latest(), asked["message"]["id"]
        token = await room.create_token("lee", name="Lee")
        async with Offhours(server.url, token["token"]) as browser:
            lees = browser.room("a+b@c")
            sent = (await lees.send("look", reply_to=first, attachments=[photo()]))["message"]
            assert (sent["author"]["name"], sent["reply_to"]) == ("Lee", first)
            assert (await lees.download(sent["attachments"][0]["id"])).startswith(b"\xff\xd8")
            await lees.react(first, "👍")
            await room.react(first, "😂", person_id="kim")
            await room.react(first, None, person_id="kim")
            (reaction,) = (await room.message(first))["reactions"]
            assert (reaction["author"]["id"], reaction["emoji"]) == ("lee", "👍")
            assert (await lees.edit(sent["id"], "see"))["text"] == "see"

            events = lees.events(page["last_event_id"], only=["message.received"])
            _ready, heard = await anext(events), await anext(events)
            assert (heard["room_id"], heard["data"]["id"]) == ("a+b@c", sent["id"])
            await lees.delete(sent["id"])
            await lees.leave("lee")
            with pytest.raises(ApiError, match="left its room"):
                await each("type", events)

        assert await each("text", room.messages()) == ["tea?", "hello!"]
        assert await each("person_id", room.members()) == ["kim"]
        assert await each("id", client.rooms(person_id="lee")) == []
        assert "tea?" in str(await room.export())
        for value, shape in [
            (view, types.Room),
            (await anext(client.rooms(person_id="kim")), types.RoomSummary),
            (await anext(room.members()), types.Member),
            (asked, types.RoomMessageResult),
            (again, types.RoomTurnResult),
            (page, types.RoomMessagePage),
            (heard, types.Event),
        ]:
            assert_fits(value, shape)
        await room.erase()
        assert await each("id", client.rooms()) == []

    async def main():
        async with Offhours(server.url) as client:
            await use(client)

    asyncio.run(main())
