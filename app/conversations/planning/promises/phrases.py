"""How people ask for a promise, change it or call it off. They read `plain_letters`."""

import re

MOST_READ = 600

_WRITE = r"(?:text|txt|message|msg|write(?: to)?|dm|ping|remind|wake|nudge|contact|check (?:in )?(?:on|with))"
_WRITING = r"(?:text|messag|writ|dm|ping|contact)(?:e|ing)?(?: to)?"
ASKS_FOR_A_TEXT = re.compile(
    rf"(?<!don't )(?<!dont )(?<!not )(?<!need to )\b{_WRITE} me\b|\b(?:send|drop|give|shoot) me an? \w+"
    r"|\bcheck (?:in|back)\b|\b(?:escribeme|avisame|recuerdame|despiertame|me (?:avisa|lembra|acorda)"
    r"|(?:ecris|rappelle|reveille)-moi|(?:schreib|weck|erinnere?) mi(?:r|ch)|scrivimi|ricordami"
    r"|svegliami|напиши|напомни|разбуди)|起こして|連絡して|提醒我|叫我|给我发|깨워|연락해"
)
ASKS_TO_STOP = re.compile(
    rf"\b(?:stop|quit|don'?t|do not|never) {_WRITING}(?: me)? (?:first|unless|out of the blue)"
    rf"|^(?:please |pls |can you |could you |just )*(?:stop|quit) {_WRITING} me"
    r"(?: please| so much| all the time)?\W*$"
)
IS_ABOUT_OTHERS = re.compile(r"\b(?:s?he|they|him|her|them|why|(?:don'?t|never|not) stop)\b")
ASKS_TO_RESUME = re.compile(
    rf"\b(?:can|may|free to|ok to|start) {_WRITING}(?: me)? (?:first|again)"
)
CHANGES = re.compile(
    r"\b(?:instead|actually|make (?:it|that)|mov(?:e|ed)|push(?:ed)?|chang(?:e|ed)|reschedul\w+"
    r"|on second thought|scratch that|don'?t text me at)\b"
)
ADDS = re.compile(r"\b(?:also|too|as well|another|again|both)\b|^and\b")
CALLS_OFF = re.compile(
    rf"\b(?:never ?mind|nvm|cancel|forget (?:it|that|about)|no need|can'?t make)|\bdon'?t {_WRITE}"
)
MEETS = re.compile(
    r"\b(?:let'?s|shall we|can we|could we|wanna|want to) (?:\w+ )?(?:talk|chat|meet|call|catch up|do|study|have|watch|play)"
)
MOVES_TO = re.compile(
    r"\b(?:make (?:it|that)|(?:move|push|change) (?:it|that) to) \S+|\w instead\b"
)
AGREES = re.compile(r"\b(?:ok(?:ay)?|sure|got it|it is|done|deal|no problem|will do|works)\b")
HER_PROMISE = re.compile(rf"\bi(?:'ll| will) {_WRITE} you\b")
_CALLS_OFF_A_TEXT = re.compile(
    rf"(?<!you )(?<!u )\b(?:don'?t|do not|no need to) (?:bother )?{_WRITE}(?:ing)? me\b(?! (?:first|unless|until|till|like|that|of))"
    r"|\b(?:cancel|forget) (?:the|that|my) (?:reminder|text|wake)"
)
SUBJECT = re.compile(
    r"(?i)\b(?:to|about|that) (?!me\b|\d)(.{3,}?)(?= (?:at|in|on) \d| tomorrow| tonight|[.!?]*$)"
)


def calls_off_a_text(said: str) -> bool:
    """So plainly that no model need judge it."""
    return bool(_CALLS_OFF_A_TEXT.search(said)) and not ASKS_FOR_A_TEXT.search(said)


def changes_a_plan(said: str) -> bool:
    """ "Actually, remind me to ring Ana" is a new request, since it has a subject of its own."""
    is_new = ASKS_FOR_A_TEXT.search(said) and SUBJECT.search(said) and not MOVES_TO.search(said)
    return bool(CHANGES.search(said)) and not ADDS.search(said) and not is_new
