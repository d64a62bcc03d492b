import os
import pty
import select
import signal
import subprocess
import sys
import termios

from offhours_client.terminal import Plain
from offhours_client.transcript import Transcript

from tests.support.api import Persona
from tests.support.script import in_order, reply, send_voice_note
from tests.support.scripted_model import Raw
from tests.support.servers import ROOT, clean_environment, eventually

# A suite that runs in the background hands its children an ignored SIGINT.
MAIN = """
import signal, sys
from offhours_client.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())
"""


def launch(server, *arguments, **streams):
    environment = clean_environment(TERM="xterm") | {"PYTHONPATH": str(ROOT / "client")}
    command = [sys.executable, "-c", MAIN, "--url", server.url, "chat", *arguments]
    return subprocess.Popen(command, env=environment, text=True, **streams)


def piped(server, text, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = launch(server, *arguments, **pipes)
    out, err = process.communicate(text)
    lines = [line for line in out.splitlines() if not line.startswith("[Notice]")]
    return process.returncode, lines, err


def test_piped_lines_are_answered_in_turn_after_the_history(server, persona, chat, script):
    chat.ask("earlier")
    script["Plan"] = in_order(reply("one", "two"), reply("three"))

    code, lines, err = piped(server, "a\n\nb\n", persona.id, "--conversation", chat.id)

    assert (code, err) == (0, "")
    assert lines[:3] == ["you: earlier", "Mira: hello!", "* Mira is online"]
    assert lines[3:] == ["you: a", "Mira: one", "Mira: two", "you: b", "Mira: three"]


def test_her_voice_note_is_shown_by_its_words(server, script):
    persona = Persona.create(server, voice={"speech": "amy"})
    script["Plan"] = reply("listen", calls=[send_voice_note("I got the job")])
    _, lines, _ = piped(server, "news?\n", persona.id)
    assert lines[-2:] == ["Mira: listen", "Mira: [voice note: I got the job]"]


def test_a_deferral_is_told_once(server, persona):
    persona.override("offline", reason="asleep")
    code, (presence, _, deferral), _ = piped(server, "hi\n", persona.id)
    assert (code, presence) == (0, "* Mira is offline (asleep)")
    assert deferral.startswith("* Mira will see this later")


def test_a_failed_reply_is_told_and_fails_the_command(start_server, script):
    server = start_server()
    persona = Persona.create(server)
    script["Plan"] = Raw(400, {"error": {"message": "no"}})
    code, lines, _ = piped(server, "hi\n", persona.id)
    assert code == 1
    assert lines[-1].startswith("* The reply failed")


def test_an_error_is_one_line(server):
    assert piped(server, "", "ada") == (1, [], "offhours-client: There is no persona 'ada'.\n")


def test_control_characters_are_dropped_and_a_notice_stands_apart_once(capsys):
    transcript = Transcript(Plain(), "Mi\x07ra")
    notice = {"kind": "ai_disclosure", "text": "This is an AI.", "at": "2040-01-01T00:00:00Z"}

    transcript.messages([{"id": "1", "role": "persona", "text": "a\x1b[2J\x9b\r\n[Notice] b"}])
    transcript.event({"type": "notice", "data": notice})
    transcript.notices([notice])

    assert capsys.readouterr().out == "Mira: a[2J\n    [Notice] b\n[Notice] This is an AI.\n"


def test_a_draft_survives_a_reply_and_ctrl_c_restores_the_terminal(server, persona, script):
    keyboard, terminal = pty.openpty()
    before, screen = termios.tcgetattr(terminal), bytearray()

    def shows(text):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return text.encode() in screen

    process = launch(server, persona.id, stdin=terminal, stdout=terminal, stderr=subprocess.PIPE)
    try:
        eventually(lambda: shows("Mira is online"))
        with script.holding():
            os.write(keyboard, b"hi\nhalf a thoX\x7f")
            eventually(lambda: shows("Mira is typing…\x1b[0m\r\n> half a tho"))
        eventually(lambda: shows("Mira: hello!"))
        os.write(keyboard, b"ught\n")
        eventually(lambda: shows("you: half a thought"))
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("", 130)
        assert termios.tcgetattr(terminal) == before
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)
