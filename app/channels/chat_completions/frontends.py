"""What SillyTavern and Open WebUI write into a request besides the user's words. Pure."""

import re
from typing import Literal

Purpose = Literal["reply", "more", "task"]

_OPEN_WEBUI_TASK = "### Task:"
_FILE_LIST = re.compile(r"\s*<attached_files>\s*((?:<file [^\n]*\n)*+)\s*</attached_files>\s*")
_PICTURE = re.compile(r' (content_)?type="image[/"]')
_CODE_INTERPRETER = "\n\n#### Code Interpreter\n\nYou have access to"

_START_OF_CHAT = ("[Start a new Chat]", "[Start a new group chat.")
# The first words of SillyTavern's own prompts, and what each asks for.
_CONTROLS: dict[str, Purpose] = {
    "[Write the next reply only as ": "reply",
    "[Continue your last message ": "more",
    "[Write your next reply from the point of view of ": "task",
    "Ignore previous instructions. Summarize the most important ": "task",
}
_GENERATIONS: dict[str, Purpose] = {
    "normal": "reply",
    "swipe": "reply",
    "regenerate": "reply",
    "continue": "more",
    "impersonate": "task",
    "quiet": "task",
}


def unwrap(text: str) -> tuple[str, bool]:
    """What the user typed into Open WebUI, and whether a file other than a picture came with it."""
    text = _without_retrieval(text).partition(_CODE_INTERPRETER)[0]
    if not (listed := _FILE_LIST.match(text)):
        return text, False
    return text[listed.end() :], not all(map(_PICTURE.search, listed[1].splitlines()))


def _without_retrieval(text: str) -> str:
    """Passages from the chat's documents come first, in a template that ends with them."""
    template, _, rest = text.partition("\n<context>")
    is_retrieval = template.startswith(_OPEN_WEBUI_TASK) and "<chat_history>" not in template
    if not (is_retrieval and "</context>" in rest):
        return text
    ending = "</source>\n</context>" if "</source>\n</context>" in text else "</context>"
    typed = text.rpartition(ending)[2].lstrip()
    # Its older template ends with a copy of the user's words.
    if typed.startswith("<user_query>"):
        copy, _, typed = typed.removeprefix("<user_query>").partition("</user_query>")
        return typed.strip() or copy.strip()
    return typed


def is_open_webui_task(text: str, *, is_from_token: bool) -> bool:
    """A token's holder may well have typed the first words, so the rest must fit as well."""
    return text.startswith(_OPEN_WEBUI_TASK) and (not is_from_token or "<chat_history>" in text)


def split_control(text: str) -> tuple[str, Purpose | None]:
    """SillyTavern can be set to send its prompts as the user's, joined to the message before."""
    before, _, last = text.rstrip().rpartition("\n\n")
    purpose = next((_CONTROLS[start] for start in _CONTROLS if last.startswith(start)), None)
    return (before, purpose) if purpose else (text, None)


def starts_a_chat(text: str) -> bool:
    """SillyTavern puts this line before the history, which it always sends."""
    return any(marker in text for marker in _START_OF_CHAT)


def purpose_of(generation: str, *, is_streamed: bool, has_chat: bool) -> Purpose | None:
    """By SillyTavern's `{{lastGenerationType}}`, which can be left over from another request.

    It never streams a request of its own, and a raw one, which sets no type, has no chat in it.
    """
    if generation == "quiet" and is_streamed:
        return None
    return _GENERATIONS.get(generation) if is_streamed or has_chat else "task"
