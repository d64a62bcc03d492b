"""Which chats of an export to import, and who is who in them. What is not certain is asked."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from app.conversations.message_schemas import Role
from app.imports.formats.records import Chat, Speaker
from app.imports.formats.whatsapp.lines import MARKS
from app.imports.schemas import Choice, ImportOptions
from app.kit.errors import InvalidError
from app.text.strings import quote, wording

Named = TypeVar("Named", Chat, Speaker)
Voices = Mapping[Chat, Counter[Speaker]]
"""How many messages each speaker has in each chat."""

_MOST_NAMED = 20
_MOST_LISTED = 1000
_UNSEEN = str.maketrans("", "", MARKS)


class _Questions:
    """They are asked together, so that a large file is sent again only once."""

    def __init__(self) -> None:
        self._codes: list[str] = []
        self._sentences: list[str] = []
        self._choices: dict[str, list[dict[str, str]]] = {}

    def ask(self, code: str, why: str, parameter: str, choices: Sequence[Choice]) -> None:
        named = ", ".join(f"{quote(one.value)} ({one.label})" for one in choices[:_MOST_NAMED])
        more = f", and {len(choices) - _MOST_NAMED} more" if len(choices) > _MOST_NAMED else ""
        self._codes.append(code)
        self._sentences.append(f"{why} Set `{parameter}` to one of: {named}{more}.")
        self._choices[parameter] = [one.model_dump() for one in choices[:_MOST_LISTED]]

    def raise_if_any(self) -> None:
        if self._codes:
            message = " ".join([*self._sentences, "Nothing was imported."])
            raise InvalidError(self._codes[0], message, {"choices": self._choices})


def choose(voices: Voices, options: ImportOptions) -> tuple[list[Chat], dict[Speaker, Role]]:
    """A speaker who has no role is left out."""
    questions = _Questions()
    chats = _choose_chats(voices, options, questions)
    questions.raise_if_any()
    speakers: Counter[Speaker] = Counter()
    for chat in chats:
        speakers.update(voices[chat])
    roles = _choose_roles(speakers, options, questions)
    if choices := next((chat.date_choices for chat in chats if chat.date_choices), None):
        why = "The dates do not show which number is the day and which the month."
        questions.ask("ambiguous_dates", why, "date_order", choices)
    questions.raise_if_any()
    return chats, roles


def _choose_chats(voices: Voices, options: ImportOptions, questions: _Questions) -> list[Chat]:
    counts = Counter({chat: speakers.total() for chat, speakers in voices.items()})
    if options.chat:
        found, why = _find(counts, options.chat, "chat")
        chats = [chat for chat in voices if chat in found]
    elif all(chat.format == "chatgpt" for chat in voices):
        return [*voices]
    else:
        hers = {*map(_plain, options.persona_speaker or ())}
        with_her = {
            chat.id
            for chat, speakers in voices.items()
            if any(hers & _names_of(speaker) for speaker in speakers)
        }
        chats = [chat for chat in voices if chat.id in with_her or not with_her]
        # A long channel is exported in several files, which share its id.
        absence = ", and `persona_speaker` is in none" if hers and not with_her else ""
        why = f"The export has several chats{absence}." if _ids(chats)[1:] else None
        counts = Counter({chat: counts[chat] for chat in chats})
    if why:
        questions.ask("chat_required", why, "chat", _choices(counts))
    return chats


def _choose_roles(
    speakers: Counter[Speaker], options: ImportOptions, questions: _Questions
) -> dict[Speaker, Role]:
    def ask(why: str, parameter: str, is_possible: Callable[[Speaker], bool]) -> None:
        possible = Counter({one: n for one, n in speakers.items() if is_possible(one)})
        questions.ask("unknown_speaker", why, parameter, _choices(possible or speakers))

    theirs, why_not_theirs = _find(speakers, options.user_speaker or (), "speaker")
    characters = {one for one in speakers if one.role == "persona"}
    hers, why = _find(speakers, options.persona_speaker or (), "speaker")
    if not options.persona_speaker:
        hers = characters
        has_only_the_user = all(one.role == "user" or one in theirs for one in speakers)
        if len(_ids(hers)) != 1 and not has_only_the_user:
            why = "The export does not say who the persona is."
    if why:
        ask(why, "persona_speaker", lambda one: one.role != "user")
        hers = set()
    if not options.user_speaker:
        users = {one for one in speakers if one.role == "user"} - hers
        theirs = users or speakers.keys() - hers - characters
        if not users and len(_ids(theirs)) > (2 if why else 1):
            why_not_theirs = "It is a group, and only the user's and her messages are imported."
    elif theirs & hers:
        why_not_theirs = "The user and the persona cannot be the same speaker."
    if why_not_theirs:
        ask(why_not_theirs, "user_speaker", lambda one: one not in hers)
    roles: dict[Speaker, Role] = dict.fromkeys(theirs, "user")
    return roles | dict.fromkeys(hers, "persona")


def _find(among: Counter[Named], given: Iterable[str], noun: str) -> tuple[set[Named], str | None]:
    """The chats or speakers that have had these names, or an error if a name is unclear."""
    ids: set[str] = set()
    known: dict[str, set[str]] = {}
    for one in among if given else ():
        for name in _names_of(one):
            known.setdefault(name, set()).add(one.id)
    for name in given:
        found = known.get(_plain(name), set())
        if len(found := {name} & found or found) != 1:
            how_many = "more than one" if found else "no"
            return set(), f"The export has {how_many} {noun} called {quote(name[:200])}."
        ids |= found
    return {one for one in among if one.id in ids}, None


def _choices(counts: Counter[Named]) -> list[Choice]:
    """The busiest first. Each goes by its name, unless another has the same."""
    totals: Counter[str] = Counter()
    for one, count in counts.items():
        totals[one.id] += count
    names = {one.id: one.name for one in counts}
    uses = Counter(map(_plain, names.values()))
    choices = []
    for id_, count in totals.most_common():
        name, messages = names[id_], f"{count:,} message{'s' * (count != 1)}"
        if uses[_plain(name)] == 1 and len(name) <= 200:
            choices.append(Choice(value=name, label=messages))
        else:
            choices.append(Choice(value=id_[:200], label=f"{name[:200]}, {messages}"))
    return choices


def _ids(found: Iterable[Chat | Speaker]) -> list[str]:
    return [*{one.id for one in found}]


def _names_of(one: Chat | Speaker) -> set[str]:
    handle = one.handle if isinstance(one, Speaker) else None
    return {_plain(name) for name in (one.id, one.name, handle) if name}


def _plain(name: str) -> str:
    """WhatsApp puts ~ before one who is not a contact. In a query, a + arrives as a space."""
    return wording(name.translate(_UNSEEN).lstrip("~+").replace("\u2011", "-"))
