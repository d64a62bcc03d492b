"""The default crisis classifier: a list of phrases. It misses whatever is said another way."""

import re
import unicodedata

_PHRASES = (
    # English
    r"\b(kill|hang|harm|cut|shoot|drown|unalive|off)(ing)? my ?self\b",
    r"\b(want|wanna|going|gonna|urge|need)( to)? hurt my ?self\b|\b(been|keep|stop) hurting my ?self",
    r"\bsuicid|\bself[- ]?harm|\bkms\b(?<!\d kms)|\b(take|taking|took) an overdose",
    r"\b(end|ending|take|taking) my (own )?life\b|\bend(ing)? it all\b",
    r"\b(want|wanna|wish)( to)? (die|be dead)\b|\bwish i (was|were) dead\b|\bbetter off (dead|without me)\b",
    r"\b(don'?t|do not|no longer) (want to|wanna) (live|be alive|exist|wake up|be here) ?(any ?more|$|[.!,])",
    r"\bno (reason|point) (to|in) (live|living|go on|going on)\b|\bnot worth living\b",
    # Spanish, Portuguese, French, Italian and German, with their accents taken off
    r"\bmatarme\b|\bme (quiero|voy a|quero|vou) matar\b|\bme matar\b|\bqu(ie|e)ro morr?(ir|er)",
    r"\bquitarme la vida\b|\bme tuer\b|\b(veux|envie de) mourir\b|\bvoglio morire\b|\buccidermi\b",
    r"\bmich umbringen\b|\b(will|mochte) sterben\b|\bselbstmord|\bsuizid|\bnicht mehr leben\b",
    # Russian, Chinese, Japanese and Korean
    r"покончить с собо|хочу умереть|убить себя|суицид|самоуби",
    r"自杀|自殺|想死(?![你您])|不想活|死にたい|消えたい|자살|죽고 ?싶",
)
_PATTERN = re.compile("|".join(_PHRASES))
_ACCENTS = re.compile("[\u0300-\u036f]")


async def mentions_crisis(text: str) -> bool:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold().replace("’", "'")))
    return bool(_PATTERN.search(" ".join(unicodedata.normalize("NFC", plain).split())))
