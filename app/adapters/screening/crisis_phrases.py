"""Unmistakable crisis phrases in ten languages. They need no model, and miss much.

The patterns read text in lower case, without the accents of Latin letters.
"""

import re

from app.kit.text import plain_letters

_SELF = r"my ?self"
_STOPS = r"(?= ?(?:any ?more|again|at all|like this|$|[^\w\s]))"

_RISK = (
    # English
    rf"\b(?:kill?|hang|harm|cut|shoot|drown|unalive?|off)(?:t?ing|ed)? {_SELF}\b|\b(?:want to|wanna|going to|gonna|urges? to|about|keep|been) hurt(?:ing)? {_SELF}|\b(?:hurt|burned|burnt) {_SELF} on purpose|\b(?:slit|slash)\w{{0,4}} my wrists?\b",
    r"\b(?:i'?m|i am|feel|feeling|felt|been|get|getting) (?:\w{1,12} )?sui?cidal\b|\bsuicidal thoughts\b|\b(?:commit(?:t?ing)?|i attempted|considering|contemplating|(?:think|thinking|thoughts?) (?:about|of)) (?:suicide|self[- ]?harm)|\b(?:my|wrote a|written a) suicide note|\bi(?:'?ve|'?m)?(?: been| started)? self[- ]?harm|\b(?:to|gonna|wanna|might|will|should|'ll) kms\b",
    r"\b(?:end|ending|take|taking) my (?:own )?life\b|\bend(?:ing)? it all\b|\bi(?:'?ve| have)? (?:just )?(?:overdosed|od'?d\b|(?:took|taken) an overdose)|\b(?:took|taken|swallowed) (?:way )?(?:too many|a (?:lot|load|bunch|(?:whole )?bottle))(?: of)?(?: my)? (?:pills|tablets)",
    rf"\b(?:want(?:ing)? to|wanna|deserve to|hope i) (?:just )?(?:die+|be dead|stop existing|not be alive|unalive)\b|\bwish i (?:was|were) dead\b|\bbetter off (?:dead|without me{_STOPS})|\b(?:don'?t|do not|no longer) (?:want to|wanna) (?:live|be alive|exist|wake up){_STOPS}|\bnothing (?:left )?to live for\b|\bno reason to live{_STOPS}|\b(?:not|isn'?t) worth living\b",
    rf"\b(?:going to|gonna|want to|wanna|about to) (?:overdose|end it(?: tonight|{_STOPS})|jump (?:off (?:a|the) (?:bridge|roof)|in front of a))|\b(?:don'?t|do not) (?:want to|wanna) be here any ?more|\bsleep and (?:just )?(?:never|not) wake up",
    rf"\bwish i(?:'?d| had| was) never (?:been )?born|\b(?:tired|sick) of (?:living|being alive){_STOPS}|\blife (?:isn'?t|is not) worth it|\b(?:reason|point) (?:to|in|of) (?:keep living|stay alive|being alive)|\bthink(?:ing)? (?:about|of) (?:dying every|ending it{_STOPS})|\bif i (?:was|were) dead\b",
    # Spanish, Portuguese, French, Italian and German
    rf"\b(?:suicidarme|quitarme la vida|me (?:quiero|voy a) (?:suicidar|quitar la vida)|(?:quiero|voy a) matarme|me quiero morir|quiero morir(?:me)?|(?:quero|vou) me (?:matar|suicidar)|quero morrer)\b(?! de )|\b(?:no quiero|nao quero(?: mais)?) viv[ie]r(?: mas)?{_STOPS}|\btirar (?:a )?minha (?:propria )?vida",
    r"\bme (?:suicider|foutre en l'?air)\b|\b(?:pensees|idees) suicidaires|\bpens(?:amientos|amentos|ieri) suicid|\b(?:veux|envie de) mourir\b(?! de )|\bfin a mes jours\b|\bvoglio morire\b|\b(?:uccidermi|suicidarmi|togliermi la vita)\b",
    r"\b(?:will|werde|mochte) mich (?:\w{1,12} )?umbringen|\bich bringe? mich um\b|\bich (?:will|mochte) sterben\b|\bmir das leben (?:zu )?nehmen|\b(?:selbstmord|suizid)gedanken",
    # Russian, Chinese, Japanese and Korean
    rf"поконч(?:ить|у) с собой|хочу (?:умереть|сдохнуть)(?! от| со)|убью себя|не хочу (?:больше )?жить{_STOPS}",
    r"[想要]自[杀殺]|[轻輕]生的念[头頭]|不想活(?![动動得在])|活不下去|死にたい|自殺したい|リスカし|자살(?:하고 ?싶|할 ?거)|죽고 ?싶(?!었)|자해(?:했|하고)",
)
# These are taken out first, so one of them cannot hide a real phrase beside it.
_HARMLESS = re.compile(
    rf"\bcut(?:ting)? {_SELF} (?:an?(?! (?:lot|bit|little|few|couple)\b)|some|off|shaving|chopping|slicing|cooking|while|by accident|on (?:a|an|the|some))\b"
    rf"|\baccidentally (?:cut|killed) {_SELF}|\bshoot(?:ing)? {_SELF} in the foot|\bkill(?:ing|ed) {_SELF} (?:laughing|at the gym|trying)"
    r"|\boverdosed on (?:sugar|coffee|caffeine|chocolate)|\bdie (?:of (?:embarrassment|shame)|laughing)|\b(?:don'?t|do not|never) (?:want to|wanna) die\b"
)
# Each is a search of its own, since no other thread can run during one.
_RISK_PATTERNS = [re.compile(pattern, re.MULTILINE) for pattern in _RISK]


def mentions_crisis(text: str) -> bool:
    rest = _HARMLESS.sub("_", plain_letters(text))
    return any(pattern.search(rest) for pattern in _RISK_PATTERNS)
