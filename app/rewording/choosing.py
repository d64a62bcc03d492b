"""Which sentences the model reads, and how many in one call. Pure, and slow on long texts."""

from collections.abc import Iterator
from itertools import groupby

from app.memory.corrections.pending import Correction, digest
from app.memory.corrections.texts import Texts, edit_fact, edit_field
from app.memory.models import KNOWLEDGE, LORE, Fact, Kind
from app.memory.search.keywords import keywords
from app.registry.models import Persona
from app.rewording.prompts import Sentence
from app.text.strings import in_batches, sentences

# Past this many sentences, only those that share a word with the old statement are read.
_ALWAYS_READ, _ALWAYS_READ_IN_CONVERSATIONS = 600, 20
_LABELS: dict[str, str] = {
    "voice": "How they text, and sample texts",
    "settings": "Instructions",
    Kind.DIARY: "Diary",
    Kind.THREAD: "Under way in their life, as title: news",
    Kind.SCHEDULE: "Events: titles, descriptions and outcomes",
    Kind.ROUTINE: "Routine",
    Kind.SUMMARY: "Summary of a chat with a user",
}


def choose(
    persona: Persona, correction: Correction, texts: Texts, tokens: int
) -> list[list[Sentence]]:
    """A batch of at most `tokens` for each call."""
    said = keywords(correction.old, persona.display_name)
    telling = said - keywords(correction.new) or said
    seen = {digest(None, one) for one in sentences(correction.new)}
    seen |= correction.settled | correction.settled_in_batch
    room = {
        True: _ALWAYS_READ,
        False: 0 if correction.read_through else _ALWAYS_READ_IN_CONVERSATIONS,
    }
    chosen = []
    for one in _sentences(persona, texts, correction.origin):
        if (key := digest(one.scope, one.text)) not in seen:
            seen.add(key)
            room[one.scope is None] -= 1
            if room[one.scope is None] >= 0 or telling & keywords(one.text):
                chosen.append(one)
    chosen.sort(key=lambda one: one.scope or "")
    by_scope = (run for _, run in groupby(chosen, lambda one: one.scope))
    return [batch for run in by_scope for batch in in_batches(run, lambda one: one.text, tokens)]


def _sentences(persona: Persona, texts: Texts, origin: str) -> Iterator[Sentence]:
    """Her fields, then her facts, then the rest, the newest first."""
    found: list[str] = []

    def collect(text: str) -> str:
        found.extend(sentences(text))
        return text

    for name in texts.fields:
        edit_field(persona, name, collect)
        yield from (Sentence(text, _LABELS.get(name, name.title()), None) for text in found)
        found.clear()
    for fact in sorted(texts.facts, key=lambda one: (not _is_plain_fact(one), -one.seq)):
        edit_fact(fact, collect, origin)
        label = "Lore" if fact.source == LORE else _LABELS.get(fact.kind, "Facts")
        yield from (Sentence(text, label, fact.conversation_id) for text in found)
        found.clear()


def _is_plain_fact(fact: Fact) -> bool:
    return fact.kind in KNOWLEDGE and fact.source != LORE
