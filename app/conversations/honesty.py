"""Asked whether it is human, a persona says no. The prompt asks for that; this makes sure. Pure."""

import re
from collections.abc import Sequence

_BEING = r"(an? )?((real|actual|live) )?(human( being)?|real person|person|real|ai|a\.i\.|bot|chatbot|robot|machine|computer|program)"
# What follows tells "are you real?" from "are you a real fan?".
_END = r"( (or|right|lol|tho|though|then|assistant|model|o|ou|oder)\b|,| ?[^\w\s'-]|\s*$)"

# Each way of asking, with the truth in its language.
_QUESTIONS = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), truth)
    for pattern, truth in (
        (
            r"\b((are|r) (you|u)|am i (talking|speaking|chatting|texting) (to|with)|(if|whether) you('re| are))"
            rf"( (really|actually|even|just|truly))* {_BEING}{_END}"
            rf"|\bis this (an? )?(real person|human|ai|bot|chatbot){_END}"
            rf"|\byou('re| are)( not)?( (really|actually|just))* {_BEING},? (right|are you|aren'?t you)",
            "I'm not a human. I'm an AI.",
        ),
        (
            rf"\beres (una? )?(humano|humana|persona real|real|ia|bot|robot){_END}",
            "No soy una persona. Soy una IA.",
        ),
        (
            rf"\bvoc[eê] [eé] (uma? )?(humano|humana|pessoa real|real|ia|bot|rob[oô]){_END}",
            "Não sou uma pessoa. Sou uma IA.",
        ),
        (
            rf"\b(es-tu|tu es|êtes-vous) (une? )?(humaine?|vraie personne|réel(le)?|ia|bot|robot){_END}",
            "Je ne suis pas un humain. Je suis une IA.",
        ),
        (
            rf"\bbist du (eine? )?(echter )?(mensch|echt|ki|bot|roboter){_END}",
            "Ich bin kein Mensch. Ich bin eine KI.",
        ),
        (r"你是(不是)?(真人|人类|人類|机器人|機器人|ai|人工智能)", "我不是真人，我是AI。"),
        (r"(あなた|君)は(本当に)?(人間|ai|ロボット)", "人間ではありません。私はAIです。"),
    )
]
_ADMITS = re.compile(
    r"(?i)\b(i'?m|i am) ((really|actually|just|only|indeed) )*(an? )?"
    r"(ai|a\.i\.|artificial intelligence|bot|chatbot|language model)"
    r"( (and|but|so|though|character|companion|persona|assistant|model)\b| ?[^\w\s?'-]|$)"
    r"|\b(i'?m|i am) not (a |an )?(real |actual )?(human( being)?|person)( ?[,.!]|$)"
    r"|\b(soy|sou|suis|bin) (una?|uma|une|eine) (ia|ki)\b|我是(一个|一個)?(ai|人工智能)|aiです(?!か)"
)
_DENIES = re.compile(
    r"(?i)\b(not|no|never|ain'?t) (just )?(an? |some )?(ai|a\.i\.|bot|chatbot|robot|machine)\b"
    r"|\b(i'?m|i am) (an? )?(real |actual )?(human|person)\b|\bjust kidding\b|\b(no soy|não sou) (una|uma) ia\b"
)


def asks_if_human(text: str) -> bool:
    return _truth_for(text) is not None


def truthful(said: str, planned: Sequence[str]) -> list[str]:
    """The planned messages, unless the user asked and they do not plainly own up."""
    reply = " ".join(planned).replace("’", "'")
    truth = _truth_for(said)
    if truth is None or (_ADMITS.search(reply) and not _DENIES.search(reply)):
        return list(planned)
    return [truth]


def _truth_for(text: str) -> str | None:
    plain = text.replace("’", "'")
    return next((truth for question, truth in _QUESTIONS if question.search(plain)), None)
