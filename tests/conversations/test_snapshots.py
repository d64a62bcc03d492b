"""A server remembers a conversation between steps, and must notice what changed meanwhile."""

from datetime import timedelta

import pytest

from tests.support.api import Persona, refused

ASLEEP = {"title": "Asleep", "availability_mode": "offline"}


def override(persona, _now):
    added = persona.override("offline")
    return f"/availability/overrides/{added['id']}"


def event(persona, now):
    span = {"start_at": now - timedelta(hours=1), "end_at": now + timedelta(hours=1)}
    added = persona.post("/schedule/events", ASLEEP | {k: v.isoformat() for k, v in span.items()})
    return f"/schedule/events/{added['id']}"


def erased_event(persona, now):
    return event(persona, now).replace("/schedule/events", "/facts") + "?erase=true"


def routine(persona, now):
    start, end = (f"{(now.hour + hours) % 24}:00" for hours in (-1, 2))
    persona.put("/routine", {"blocks": [ASLEEP | {"days": ["daily"], "start": start, "end": end}]})
    return "/routine"


@pytest.mark.parametrize("take_away", [override, event, erased_event, routine])
def test_the_next_message_meets_a_change_of_availability(persona, clock, take_away):
    chat = persona.chat(when_unavailable="drop")
    assert chat.ask("one")

    path = take_away(persona, clock.now())
    assert chat.send("two")["turn"]["status"] == "blocked"

    assert persona.server.http.delete(persona.path + path).is_success
    assert chat.ask("three")


def test_changes_made_at_another_replica_are_seen_and_kept(start_server, script):
    here, there = start_server(), start_server()
    chat = Persona.create(here).chat()
    persona_there = Persona(there, chat.persona.id)
    chat.ask("one")

    chat.via(there).put("", {"user_name": "Odile"})
    chat.ask("two")
    assert "texting with Odile" in script.last_prompt()
    assert chat.get()["settings"]["user_name"] == "Odile"

    persona_there.request("PATCH", "", {"biography": "Mira keeps bees."})
    chat.ask("three")
    assert "keeps bees" in script.last_prompt()

    chat.via(there).delete()
    chat.ask("four")
    assert chat.texts("user") == ["four"]
    assert "Odile" not in script.last_prompt()

    persona_there.delete()
    assert "no persona" in refused(chat.request("POST", "/messages", {"text": "five"}), 404)
