from tests.support.api import Persona
from tests.support.media import photo
from tests.support.postgres import fetch_value
from tests.support.servers import eventually

TOKEN = "SELECT token FROM offhours.claims WHERE arguments LIKE '%' || $1 || '%'"
END_JOB = "DELETE FROM offhours.pgqueuer WHERE convert_from(payload, 'UTF8') LIKE '%' || $1 || '%'"


def test_work_that_has_lost_its_job_is_begun_again_and_other_work_is_left(start_server, script):
    server = start_server()
    url, persona = server.settings["database_url"], Persona.create(server)
    lost, kept = persona.chat("lost"), persona.chat("kept")
    with script.holding("Description"):
        for chat in (lost, kept):
            chat.send_file(photo(), wait=0)
        before = eventually(lambda: fetch_value(url, TOKEN, "lost"))
        untouched = eventually(lambda: fetch_value(url, TOKEN, "kept"))
        fetch_value(url, END_JOB, "lost")  # As a run that thaws after a takeover does.

        eventually(lambda: fetch_value(url, TOKEN, "lost") not in (before, None))

        assert fetch_value(url, TOKEN, "kept") == untouched
    eventually(lambda: lost.messages("user")[0]["attachments"][0]["description"])
