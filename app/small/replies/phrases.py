"""How people ask her for things, such as a promise or a photo. They read `plain_letters`."""

import re

from app.conversations.plan import Repeat
from app.text.dates.times import HOURS

MOST_READ = 600

_WRITE = r"(?:text|txt|message|msg|write(?: to)?|dm|ping|remind|wake|nudge|contact|check (?:in )?(?:on|with))"
_WRITING = r"(?:text|messag|writ|dm|ping|contact)(?:e|ing)?(?: to)?"
_PLEASE = r"(?:(?:please|pls|hey|ok|okay|also|and|just|(?:can|could|would) (?:you|u)),? )*"
_AMOUNT = (
    rf"(?:\d|(?:{'|'.join(HOURS)}|an? (?:hour|min|couple|few)\w*|half|quarter|noon|midnight)\b)"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"

ASKS_FOR_A_TEXT = re.compile(
    rf"(?<!don't )(?<!dont )(?<!not )(?<!need to )\b{_WRITE} me\b(?! (?:what|who|where|why|how|which)\b)"
    r"|\b(?:send|drop|give|shoot) me an? (?:text|message|msg|nudge|ping|remind\w+)|\bcheck (?:in|back)\b"
)
NEEDS_A_TIME = re.compile(
    r"\b(?:remind me (?:to|about|later|at|in|on|every)|wake me|me (?:later|at|in))\b"
)
ASKS_IN_ANOTHER_LANGUAGE = re.compile(
    r"\b(?:recuerdame|despiertame|me (?:lembra|acorda)|(?:rappelle|reveille)-moi|(?:weck|erinnere?) mich"
    r"|ricordami|svegliami|напомни|разбуди)|起こして|提醒我|叫醒我|깨워"
)
ASKS_TO_STOP = re.compile(
    rf"{_PLEASE}(?:(?:stop|quit|don'?t|do not|never) {_WRITING}(?: me)? (?:first|out of the blue|unless .*)"
    rf"|(?:stop|quit) {_WRITING} me)(?:,? (?:please|pls|ok|any ?more|again|so much|all the time))*\W*"
)
ASKS_TO_RESUME = re.compile(
    rf"\b(?:you can|u can|you may|free to|ok to|start) {_WRITING}(?: me)? (?:first|again)\b(?! thing)"
)
MOVES = re.compile(
    r"\b(?:make (?:it|that)|(?:move|push|change) (?:it|that) to)\b|\w instead\b(?! of)"
)
CALLS_OFF = re.compile(
    rf"\b(?:never ?mind|nvm|cancel|forget (?:it|that|about)|no need|can'?t make|stop remind)|\bdon'?t {_WRITE}"
)
MEETS = re.compile(
    r"\b(?:let'?s|shall we|can we|could we|wanna|want to) (?:\w+ )?(?:talk|chat|meet|call|catch up|do|study|have|watch|play)"
)
AGREES = re.compile(
    r"\b(?:ok(?:ay)?|sure|yes|yeah|got it|done|deal|no problem|will do|of course)\b"
)
HER_PROMISE = re.compile(rf"^[^\"“]*(?<!said )(?<!')\bi(?:'ll| will) {_WRITE} you\b")
SUBJECT = re.compile(
    rf"(?i)\b(?:to|about|that) (?!me\b|{_AMOUNT})(.{{3,}}?)(?= (?:at|in|around|by) {_AMOUNT}| on \d"
    rf"| (?:on |next |this )?{_WEEKDAY}| (?:tomorrow|tonight|today|every|daily)\b| this (?:morning|afternoon|evening)|[.!?]*$)"
)
REPEATS: dict[Repeat, re.Pattern[str]] = {
    "weekdays": re.compile(r"\b(?:(?:every|each) week ?day|(?:on )?weekdays)\b"),
    "daily": re.compile(
        r"\b(?:(?:every|each) ?(?:day\b|(?=morning|afternoon|evening|night))|daily\b)"
    ),
    "weekly": re.compile(rf"\b(?:(?:every|each) (?:week\b|(?={_WEEKDAY}))|weekly\b)"),
    "monthly": re.compile(r"\b(?:(?:every|each) month|monthly)\b"),
}

PHOTO = r"(?:photo(?:graph)?|pic(?:ture)?|selfie|image|foto)s?"
VOICE_NOTE = r"(?:(?:voice|audio) ?(?:note|message|msg|memo|clip)s?|your voice)"
# Not after "I", "don't" or "did you", where the same verbs ask for nothing.
_ASKS = (
    r"(?:^|[.,!?] |\b(?:please|pls|just|now|then|and|so|(?:can|could|will|would) (?:you|u)) )"
    r"(?:send|show|share|take|snap|give|record|leave|gimme|got|have you got|do (?:you|u) have)"
    r"|\b(?:(?:can|could|may) i|let me|i wanna|i want to|i'?d (?:like|love) to) (?:see|get|have|hear)"
    r"|\bi(?: want|'?d like|'?d love)"
)
_ASKS_FOR = rf"(?:{_ASKS})(?: me| us)?(?: an?| some| any| another| one| the)?(?: (?!my\b|to\b)[\w'-]+){{0,2}}? "
ASKS_FOR_A_PHOTO = re.compile(rf"{_ASKS_FOR}({PHOTO})\b(?: (?:of|with|from) ([^.,!?]+))?")
ASKS_TO_SEE = re.compile(r"\b(?:show (?:me|us)|can i see) (your [^.,!?]+)")
ASKS_FOR_A_VOICE_NOTE = re.compile(rf"{_ASKS_FOR}{VOICE_NOTE}\b|\bsay (?:it|that) out loud")
# The weather outside her own window is a detail of her day, and needs no look-up.
ASKS_ABOUT_THE_WEATHER = re.compile(
    r"\b(?:what|how)(?:'?s| is| will) the (?:forecast|weather(?: like)? (?:in|here|tomorrow|going|gonna|be))\b"
)
