"""Who a persona is now, as one conversation sees her. Every prompt about her starts here."""

from dataclasses import dataclass, replace
from itertools import chain

from sqlalchemy import and_, bindparam, desc, false, null, select, union_all

from app.kit.tasks import off_loop
from app.memory import facts as fact_store
from app.memory.corrections.sentences import Edit, compare, pair, renaming, replacing
from app.memory.corrections.texts import PROSE, edit_field
from app.memory.models import GENERATED, KNOWLEDGE, LORE, SEED, Fact, Kind, facts, size_of
from app.memory.scope import READABLE, Scope, current_facts, is_replaced
from app.registry.models import Persona
from app.registry.spaces import Space
from app.text.strings import join_sentences, one_line

_MOST_CORRECTIONS = 50
_MOST_IN_A_NOTE = 5
_LEAD = "The latest facts about {name}, which win over anything above"

IS_OWN = and_(
    facts.c.conversation_id.is_(None), facts.c.kind.in_(KNOWLEDGE), facts.c.source != LORE
)
OWN_FACTS = current_facts().where(IS_OWN)
_SUREST_FIRST = OWN_FACTS.order_by(
    facts.c.source != SEED,
    facts.c.importance.desc(),
    facts.c.confidence.desc(),
    facts.c.occurred_at.desc(),
    facts.c.seq,
).limit(bindparam("limit"))

# A conversation's own corrections of her facts, and those for everyone that are still pending.
_OLD = facts.alias("old")
_CORRECTIONS = (
    union_all(
        select(facts, _OLD.c.statement.label("old"), is_replaced().label("is_replaced"))
        .join_from(facts, _OLD, facts.c.supersedes == _OLD.c.id)
        .where(facts.c.conversation_id == READABLE, _OLD.c.conversation_id.is_(None))
        .where(_OLD.c.kind.in_(KNOWLEDGE), _OLD.c.source != LORE),
        select(facts, null(), false()).where(
            facts.c.conversation_id.is_(None), facts.c.kind == Kind.CORRECTION
        ),
    )
    .order_by(desc("seq"))
    .limit(_MOST_CORRECTIONS)
)


@dataclass(frozen=True)
class Identity:
    persona: Persona
    """Its `seed` is what still stands of the seed and the hints, with their corrections."""
    core: list[Fact]
    """The facts that this `seed` is made of."""
    facts: list[Fact]
    """Her other facts, the surest first."""
    corrections: list[Fact]
    """The latest of those that her other texts may still contradict, oldest first."""
    edit: Edit | None
    """It makes this conversation's own corrections, which change nothing that is stored."""
    rename: Edit = str
    """It gives her the name that this user calls her by. `edit` does that too."""

    def corrected(self, fact: Fact) -> Fact | None:
        return _corrected(fact, self.edit)

    async def all_corrected(self, found: list[Fact]) -> list[Fact]:
        if not self.edit:
            return found
        return await off_loop(lambda: [*filter(None, map(self.corrected, found))], size_of(found))

    def correction_note(self, tokens: int = 200, lead: str = _LEAD) -> str:
        """For the end of a prompt. It never has the old words, which a model might repeat."""
        said = join_sentences(dict.fromkeys(one.statement for one in self.corrections))
        heading = lead.format(name=self.persona.display_name)
        return said and f"{heading}: {one_line(self.rename(said), tokens)}"


def is_own(fact: Fact) -> bool:
    return fact.conversation_id is None and fact.kind in KNOWLEDGE and fact.source != LORE


async def read_identity(
    space: Space, scope: Scope, *, name: str | None = None, most_facts: int = 100
) -> Identity:
    """`name` is what the reader calls her."""
    is_renamed = name not in (None, space.persona.display_name)
    rename = renaming([space.persona.display_name], name) if name and is_renamed else str
    stored, rows = await space.read_together(
        fact_store.read(space, _SUREST_FIRST, scope, limit=most_facts),
        space.transaction.rows(_CORRECTIONS, scope.parameters),
    )
    rows.reverse()
    standing = (row for row in rows if row.statement and not row.is_replaced)
    corrections = [Fact(**{key: row[key] for key in facts.c.keys()}) for row in standing]  # noqa: SIM118
    of_scope = [(row.old, "" if row.is_replaced else row.statement) for row in rows if row.old]

    def assemble() -> Identity:
        pairs = (pair(*compare([old], [new])).items() for old, new in of_scope)
        correct = replacing(dict(chain.from_iterable(pairs))) if of_scope else str
        edit = (lambda text: rename(correct(text))) if of_scope or is_renamed else None
        own = [one for fact in stored if (one := _corrected(fact, edit))]
        core = sorted(filter(_is_core, own), key=lambda fact: fact.seq)
        seed = join_sentences(dict.fromkeys(fact.statement for fact in core)) or None
        persona = replace(space.persona, seed=seed, display_name=name or space.persona.display_name)
        for field in PROSE:
            if edit and getattr(persona, field):
                persona = replace(persona, **{field: edit_field(persona, field, edit)})
        others = [fact for fact in own if not _is_core(fact)]
        return Identity(persona, core, others, corrections[-_MOST_IN_A_NOTE:], edit, rename)

    size = size_of(stored) + len(space.persona.biography or "")
    size += sum(len(old) + len(new) for old, new in of_scope)
    return await off_loop(assemble, size if of_scope or is_renamed else 0)


def _is_core(fact: Fact) -> bool:
    return fact.source == SEED or (fact.supersedes is not None and fact.source != GENERATED)


def _corrected(fact: Fact, edit: Edit | None) -> Fact | None:
    is_hers = fact.conversation_id is None or fact.metadata.get("about") == "persona"
    if not edit or not is_hers:
        return fact
    return replace(fact, statement=statement) if (statement := edit(fact.statement)) else None
