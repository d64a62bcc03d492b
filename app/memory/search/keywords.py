"""The words that say what a text is about, for offering a memory or a cue. Pure."""

from app.memory.search.query import FILLER
from app.memory.search.terms import terms_of
from app.text.strings import count_cjk

_STOP_WORDS = FILLER | frozenset(
    terms_of(
        "like love adore enjoy prefer favourite favorite fond fan hate dislike loathe detest"
        " despise stand avoid not no never cannot t"
        " name named called also very really always often now still but as by from so too its him"
        " them can will there these those some any all one who year years old get make thing"
        " una uno los las del que con por para une les des est der die das ein eine und ist"
    )
)


def keywords(text: str, persona_name: str = "") -> frozenset[str]:
    return frozenset(
        term
        for term in set(terms_of(text)) - _STOP_WORDS - set(terms_of(persona_name))
        if len(term) > 2 or term.isdigit() or count_cjk(term) == 2
    )
