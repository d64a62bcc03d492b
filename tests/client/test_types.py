"""The client's types are generated, and say what the server really gives."""

import asyncio
import sys
from typing import get_type_hints, is_typeddict

import pytest
from offhours_client import Offhours, types

from tests.js.tools import run
from tests.support.life import calling, follow_up
from tests.support.servers import ROOT

RELEASED = """
    Attachment Availability Block Conversation Current Delivery DiaryEntry Event Fact Generation
    Json Key KeyScope ListedTurn Message MessagePage MessageResult Mode NewAttachment NewPersona
    Next Notice OpenThread Override PastMessage Pause Persona PersonaCard PersonaChange
    PersonaFields Reaction Recalled Relationship Role ScheduleEvent Settings Thread Token TokenScope
    Tool Topic Turn TurnResult Usage UsageRow Voice Webhook WebhookChange When
"""


@pytest.mark.slow
def test_the_types_are_those_of_the_openapi_document():
    document = run(sys.executable, "scripts/print_openapi.py").stdout
    written = run(sys.executable, "scripts/write_client_types.py", typed=document).stdout
    is_current = written == (ROOT / "client/offhours_client/types.py").read_text("utf-8")
    assert is_current, "The API has changed. Run `make types`."


def test_every_released_name_is_there():
    assert set(RELEASED.split()) - set(vars(types)) == set()


def assert_fits(value, shape):
    assert shape.__required_keys__ <= value.keys() <= shape.__annotations__.keys(), shape
    for name, inner in get_type_hints(shape).items():
        if is_typeddict(inner):
            assert_fits(value[name], inner)


def test_results_have_the_fields_of_their_types(server, persona, script, clock):
    clock.set("2027-03-12T12:00Z")
    meds = follow_up("2027-03-13T10:17", "your meds", user_asked=True, repeat="daily")

    async def use(client):
        mira = client.persona(persona.id)
        chat = mira.conversation("sam")
        conversation = await chat.configure(filters=["markdown"])
        script["Plan"] = calling(meds, follow_up("sixish", user_asked=True), text="**will** do")
        result = await chat.send("remind me", wait=30)
        (reminder,) = await chat.follow_ups()
        script["Plan"] = {"mode": "silent", "flags": ["user_is_minor"]}
        silence = await chat.send("i'm 14, bye", wait=30)
        events = chat.events(0, only=["conversation.flagged"])
        _ready, flagged = await anext(events), await anext(events)
        await events.aclose()

        assert [reply["text"] for reply in result["replies"]] == ["will do"]
        assert [notice["kind"] for notice in result["notices"]] == ["reminder_missed"]
        assert reminder["repeat"] == "daily"
        assert (silence["turn"]["status"], silence["replies"]) == ("completed", [])
        assert flagged["data"] == {"flag": "user_is_minor"}
        return [
            (conversation, types.Conversation),
            (conversation["settings"], types.SettingsInForce),
            (result, types.MessageResult),
            (result["notices"][0], types.Notice),
            (reminder, types.ListedTurn),
            (flagged, types.Event),
            (await chat.latest(), types.MessagePage),
            (await chat.speak_first(), types.TurnResult),
            (await chat.relationship(), types.Relationship),
            (await mira.get(), types.Persona),
            (await mira.usage(), types.Usage),
            (await anext(client.usage()), types.UsageRow),
            ((await client.insights())[-1], types.DayOfInsights),
            (await mira.override("online"), types.Override),
            (await mira.memory().add("Mira has a cat.", ["pets"]), types.Fact),
            (await anext(mira.memory().topics()), types.Topic),
            ((await mira.memory().recall("cat"))[0], types.Recalled),
            (await mira.schedule.generate("day", wait=30), types.Generation),
        ]

    async def main():
        async with Offhours(server.url) as client:
            return await use(client)

    for value, shape in asyncio.run(main()):
        assert_fits(value, shape)
