import re

from tests.support.exports import long_whatsapp, zipped
from tests.support.npcs.body import command


def test_the_command_asks_what_is_open_and_then_shows_progress(server, persona, tmp_path):
    (tmp_path / "chat.zip").write_bytes(zipped({"_chat.txt": long_whatsapp(1000)}))

    def run(*more):
        return command(server, tmp_path, "import", persona.id, "chat.zip", *more)

    asked = run()
    assert asked.returncode == 1
    assert 'Set --persona-speaker to one of: "Kim" (500 messages), "Mira"' in asked.stderr

    done = run("missing.txt", "--persona-speaker", "Mira", "--conversation", "kim")
    counts = "1,000 imported, 0 already there, 0 left out"
    assert done.stdout == f"chat.zip: {counts}; 2023-06-13 to 2023-06-14.\n"
    assert re.search(r"00 of 1,000 messages \(\d\d%\)", done.stderr)
    assert "Cannot read missing.txt" in done.stderr
    assert persona.chat("kim").get("/messages", order="desc")["items"][0]["text"] == "line 999"
