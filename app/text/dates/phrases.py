"""Finding the words of a text that name a day. Pure.

dateparser reads them. Its own search would take "may", "sat" and any number for a date.
"""

import re
from typing import NamedTuple

_MOST_READ = 2000
_MOST_PHRASES = 4

COUNT = (
    r"(?:\d{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen"
    r"|(?:twenty|thirty|forty|fifty|ninety)(?:[ -]five)?|a couple(?: of)?|a few)"
)
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_ANY_MONTH = rf"(?:{_MONTH}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_UNIT = "(?:day|week|fortnight|month|year)s?"

_SPACED = {
    "en": (
        rf"(?:{_DAY} (?:of )?{_ANY_MONTH}|{_ANY_MONTH} (?:the )?{_DAY})(?:,? ?{_YEAR})?"
        rf"|{_ANY_MONTH},? (?:of )?{_YEAR}|{_YEAR}-\d\d-\d\d"
        rf"|(?:(?<=\bin )|(?<=\blast )|(?<=\bduring ))(?:{_MONTH}|{_YEAR})"
        rf"|{COUNT} (?:day|week)s? from (?:{_WEEKDAY}|today|tomorrow)"
        rf"|{COUNT} {_UNIT} ago|in {COUNT} {_UNIT}|(?:(?:last|this|next) )?{_WEEKDAY}"
        r"|(?:last|this|next) (?:week(?:end)?|month|year)|(?<=\bthe )weekend|last night"
        r"|day before yesterday|day after tomorrow|yesterday|tomorrow|tonight"
        r"|this (?:morning|afternoon|evening)|today"
    ),
    "es": r"anteayer|ayer|(?:pasado |(?<!la ))mañana"
    r"|lunes|martes|mi[eé]rcoles|jueves|viernes|s[aá]bado|domingo"
    r"|la semana pasada|el mes pasado|hace \d+ (?:d[ií]a|semana|mes)\w*|\d\d? de (?:ene|feb|marz"
    r"|abr|may|jun|jul|ago|sep|oct|nov|dic)\w+(?: de \d{4})?",
    "pt": r"anteontem|ontem|amanhã|(?:segunda|terça|quarta|quinta|sexta)-feira|semana passada"
    r"|há \d+ (?:dia|semana|mes)\w*|\d\d? de (?:jan|fev|març|mai|set|out|dez)\w+(?: de \d{4})?",
    "fr": r"avant-hier|(?<=dit )hier|(?<=fait )hier|hier(?= (?:soir|matin))|demain"
    r"|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|la semaine dernière"
    r"|il y a \d+ (?:jour|semaine|mois)s?"
    r"|\d\d? (?:janvier|février|mars|avril|mai|juin|juillet|août|(?:septem|octo|novem|décem)bre)",
    "de": r"vorgestern|gestern|übermorgen|(?:mon|diens|donners|frei|sams|sonn)tag|mittwoch"
    r"|letzte woche|vor \d+ (?:tag|woche|monat)\w*|\d\d?\. (?:jan|feb|mär|apr|mai|ju[nl]|aug|sep"
    r"|okt|nov|dez)\w*",
    "it": r"ieri|domani|(?:lune|marte|mercole|giove|vener)d[iì]|sabato|domenica|settimana scorsa"
    r"|\d+ (?:giorn|settiman|mes)[aeio] fa|\d\d? (?:gennaio|febbraio|marzo|aprile|maggio|giugno"
    r"|luglio|agosto|settembre|ottobre|dicembre)",
    "ru": r"(?:поза)?вчера|(?:после)?завтра|понедельник|вторник|сред[ау]|четверг|пятниц[ау]"
    r"|суббот[ау]|воскресенье|на прошлой неделе|\d+ (?:дн|день|недел|месяц)\w* назад"
    r"|\d\d? (?:янв|фев|мар|апр|мая|ию[нл]|авг|сен|окт|ноя|дек)\w*",
}
_UNSPACED = {
    "ja": r"一昨日|昨日|明後日|明日|[月火水木金土日]曜日|先[週月]|来[週月]|\d+(?:日|週間)前"
    r"|(?:\d{4}年)?\d\d?月\d\d?日",
    "zh": r"[前昨明后]天|(?:星期|周)[一二三四五六日]|[上下](?:周|个月)|\d+天前",
    "ko": r"그저께|어제|내일|[월화수목금토일]요일|지난 ?[주달]|다음 ?[주달]|\d+일 전"
    r"|\d\d?월 ?\d\d?일",
}


def _either(patterns: dict[str, str]) -> str:
    return "|".join(f"(?P<{language}>{pattern})" for language, pattern in patterns.items())


_PHRASE = re.compile(rf"\b(?:{_either(_SPACED)})\b|{_either(_UNSPACED)}")
_TIME_WORDS = re.compile(
    r"(?i)\b(yesterday|today|tonight|tomorrow|ago|last|next|recently|since|week(end)?s?|months?"
    rf"|years?|{_WEEKDAY})\b"
)
_PAST = re.compile(
    r"(?i)\b(?:did(?:n['’]?t)?|was|were|had|went|said|told|got|been|last|ago|happened|remember"
    r"|(?:i|we|you|he|she|they) \w{3,}(?<!e)ed|pasad[oa]|passad[oa]|derni\w+|letzt\w+|scors[oa]"
    r"|прошл\w+)\b|[たっ][?？のん]|지난|上[周个]"
)

_FUTURE = re.compile(
    r"(?i)\b(?:will|i am|am i|are|is|going|gonna|free|plans?|want|shall|can|see)\b|['’]ll"
)
_PAST_VERB = re.compile(r"(?i)\b(?:\w{2,}(?<!e)ed|lost|left|met|broke|won|saw|took|bought|began)\b")
_NOT_PAST = re.compile(r"(?i)\b(?:has|have|would|to be|for|until|next|due)\b")
_NEXT_CLAUSE = re.compile(r"(?i)[.!?,;:\n]\s*\w|\b(?:and|but|so)\b")


class Phrase(NamedTuple):
    words: str
    language: str


def phrases_in(text: str) -> list[Phrase]:
    found = _PHRASE.finditer(text[:_MOST_READ].lower())
    phrases = dict.fromkeys(Phrase(match[0], match.lastgroup or "en") for match in found)
    return list(phrases)[:_MOST_PHRASES]


def mentions_time(text: str) -> bool:
    return bool(_TIME_WORDS.search(text))


def looks_back(text: str) -> bool:
    """Whether "on Tuesday" is the one that has been."""
    return bool(_PAST.search(text[:_MOST_READ]))


def looks_ahead(text: str) -> bool:
    return bool(_FUTURE.search(text[:_MOST_READ])) and not looks_back(text)


def is_plainly_past(text: str) -> bool:
    """It has a past tense, and nothing that could be about the present or a plan."""
    is_past = looks_back(text) or _PAST_VERB.search(text)
    return bool(is_past) and not _FUTURE.search(text) and not _NOT_PAST.search(text)


def is_one_clause(text: str) -> bool:
    return not _NEXT_CLAUSE.search(text[:_MOST_READ])
