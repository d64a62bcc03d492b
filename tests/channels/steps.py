"""Steps that wait for what they cause."""

from tests.support.db.postgres import fetch_value
from tests.support.servers import eventually


def heard(talk, count):
    eventually(lambda: len(talk.bubbles) >= count)
    return talk.texts()


def until_all_is_sent(server):
    """A user sees a bubble before the service has written down that it is sent."""
    is_done = """
        SELECT NOT EXISTS (SELECT FROM offhours.channel_deliveries WHERE status = 'pending')
            AND (SELECT min(cursor) FROM offhours.channels) >= (
                SELECT coalesce(max(id), 0) FROM offhours.events WHERE type = 'message.sent')
    """
    eventually(lambda: fetch_value(server.settings["database_url"], is_done))


def disconnect(server, channel):
    until_all_is_sent(server)
    channel.patch("", {"enabled": False})


def reconnect(channel, **changes):
    channel.patch("", changes)
    eventually(lambda: channel.get()["status"] == "connected")


def only_chat(persona):
    (found,) = eventually(lambda: persona.all("/conversations"))
    return persona.chat(found["id"])
