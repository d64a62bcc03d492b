"""`offhours-client import`: bring a chat from another app into a conversation."""

import argparse
import re
import sys
from pathlib import Path
from typing import get_args

from offhours_client import types
from offhours_client.client import Offhours
from offhours_client.conversations import ConversationClient
from offhours_client.errors import ApiError, OffhoursError, UnreachableError
from offhours_client.terminal import printable

_OPTIONS = ("persona_speaker", "user_speaker", "chat", "timezone", "date_order", "learn")
_PARAMETER = re.compile(f"`({'|'.join(_OPTIONS)})`")


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("import", help="import a chat that another app has exported")
    add = parser.add_argument
    add("persona", help="the persona's id")
    add("files", nargs="+", type=Path, metavar="FILE", help="an export, zipped or not")
    add("--conversation", default="me", metavar="ID", help="default: me")
    add("--persona-speaker", action="append", metavar="NAME", help="who in the export she is")
    add("--user-speaker", action="append", metavar="NAME", help="who the user is, in a group")
    add("--chat", action="append", metavar="NAME", help="which chat of several")
    add("--timezone", metavar="ZONE", help="the export's (default: the conversation's)")
    add("--date-order", choices=get_args(types.DateOrder), help="if the dates do not show it")
    add("--learn", action="store_true", help="also draw facts from it, which costs model calls")
    parser.set_defaults(run=run)


async def run(server: Offhours, args: argparse.Namespace) -> int:
    chat = server.persona(args.persona).conversation(args.conversation)
    for path in args.files:
        _show_progress(f"Sending {path}…")
        try:
            begun = await chat.import_file(path, **{name: vars(args)[name] for name in _OPTIONS})
            done = await _follow(chat, begun)
        except OSError as error:
            raise OffhoursError(f"Cannot read {path}: {error.strerror}.") from None
        except ApiError as error:
            raise OffhoursError(f"{path}: {_with_flags(str(error))}") from None
        except UnreachableError as error:
            raise OffhoursError(f"{error} It is safe to run this command again.") from None
        finally:
            _show_progress("")
        print(printable(f"{path}: {_summary(done)}"), flush=True)
        for warning in done["warnings"]:
            print(printable(_with_flags(warning)), file=sys.stderr)
    return 0


async def _follow(chat: ConversationClient, state: types.Import) -> types.Import:
    while state["status"] != "completed":
        done, total = state["imported"] + state["skipped"], state["total"]
        _show_progress(f"{done:,} of {total:,} messages ({100 * done // total}%)")
        state = await chat.import_progress(state["id"], wait=1)
    return state


def _show_progress(text: str) -> None:
    """A terminal has one row that changes, and a log a line each time."""
    if sys.stderr.isatty():
        print(f"\r{printable(text)[:78]:78}\r", end="", file=sys.stderr, flush=True)
    elif text:
        print(printable(text), file=sys.stderr, flush=True)


def _summary(done: types.Import) -> str:
    counts = "{imported:,} imported, {skipped:,} already there, {left_out:,} left out"
    return f"{counts.format(**done)}; {done['first_sent_at'][:10]} to {done['last_sent_at'][:10]}."


def _with_flags(message: str) -> str:
    return _PARAMETER.sub(lambda name: f"--{name[1].replace('_', '-')}", message)
