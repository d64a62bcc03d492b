"""Lines of output above a status row and an input row, with nothing but the standard library."""

import asyncio
import codecs
import os
import re
import sys
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Control characters but the newline, direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_KEY_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.)?")
_CTRL_D, _CTRL_U, _CTRL_W = "\x04", "\x15", "\x17"
_PROMPT = "> "


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text.replace("\t", " "))


class Plain:
    """For pipes, and terminals that cannot be redrawn."""

    def __init__(self) -> None:
        self.lines: asyncio.Queue[str | None] = asyncio.Queue()  # None is the end of input.

    def write(self, text: str) -> None:
        print(_indented(text), flush=True)

    def set_status(self, status: str) -> None:
        """There is nowhere to show it."""

    @contextmanager
    def reading(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()

        def read() -> None:
            # Unbuffered, since a thread that holds a buffer's lock aborts the interpreter's exit.
            with suppress(RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
                for line in stdin:
                    loop.call_soon_threadsafe(self.lines.put_nowait, line.decode(errors="replace"))
                loop.call_soon_threadsafe(self.lines.put_nowait, None)

        threading.Thread(target=read, daemon=True).start()
        yield


class Screen(Plain):
    """Holds the draft itself, so that it can draw it again under whatever arrives."""

    def __init__(self) -> None:
        super().__init__()
        self._status = self._draft = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def write(self, text: str) -> None:
        self._draw(_indented(text) + "\n")

    def set_status(self, status: str) -> None:
        self._status = " ".join(printable(status).split())
        self._draw()

    @contextmanager
    def reading(self) -> Iterator[None]:
        import termios  # Windows has neither.
        import tty

        loop, before = asyncio.get_running_loop(), termios.tcgetattr(0)
        tty.setcbreak(0, termios.TCSANOW)
        loop.add_reader(0, self._read_keys)
        print()
        self._draw()
        try:
            yield
        finally:
            loop.remove_reader(0)
            termios.tcsetattr(0, termios.TCSANOW, before)
            print("\r\x1b[A\x1b[J", end="", flush=True)

    def _read_keys(self) -> None:
        pressed = os.read(0, 4096) or _CTRL_U.encode() + _CTRL_D.encode()
        for key in _KEY_SEQUENCE.sub("", self._decoder.decode(pressed)):
            if key in "\r\n":
                self.lines.put_nowait(self._draft)
                self._draft = ""
            elif key == _CTRL_D and not self._draft:
                self.lines.put_nowait(None)
            elif key in "\b\x7f":
                self._draft = self._draft[:-1]
            elif key == _CTRL_W:
                self._draft = re.sub(r"\S*\s*$", "", self._draft)
            elif key == _CTRL_U:
                self._draft = ""
            else:
                self._draft += printable(key)
        self._draw()

    def _draw(self, above: str = "") -> None:
        """Neither row may wrap, so that the status is always one row above the cursor."""
        room = (os.get_terminal_size(1).columns or 80) - 1  # COLUMNS may be stale.
        status = _fit(self._status, room)
        draft = _fit(self._draft[::-1], room - len(_PROMPT))[::-1]
        rows = f"\x1b[2m{status}\x1b[0m\n{_PROMPT}{draft}"
        print(f"\r\x1b[A\x1b[J{above}{rows}", end="", flush=True)


def open_terminal() -> Plain:
    can_redraw = os.name == "posix" and os.environ.get("TERM") != "dumb"
    return Screen() if can_redraw and sys.stdin.isatty() and sys.stdout.isatty() else Plain()


def _indented(text: str) -> str:
    """Later lines are indented, so that none passes for another speaker's."""
    return printable(text).replace("\n", "\n    ")


def _fit(text: str, columns: int) -> str:
    for index, character in enumerate(text):
        columns -= 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if columns < 0:
            return text[:index]
    return text
