"""Taking WhatsApp's own words out of a message. Words that are not known to be its own stay."""

import re

from app.imports.formats.whatsapp.lines import MARKS

_MEDIA = (
    "m[eéií]di[ae]|medya|ficheiro|archivo omitido|медиа|медіа"
    "|媒體|媒体|影音|メディア|미디어|وسائط|رسانه|מדיה|मीडिया"
    "|สื่อ|phương tiện"
)
_ATTACHED = (
    "file attached|archivo adjunto|arquivo anexado|ficheiro anexado|fichier joint|Datei angehängt"
    "|file allegato|bestand bijgevoegd|dosya ekli|файл добавлен"
)
_NOTICES = (
    r"(?:This message was deleted|You deleted this message|Missed (?:voice|video) call"
    r"|Se eliminó este mensaje|Eliminaste este mensaje|Mensagem apagada|Ce message a été supprimé"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht"
    r"|(?:image|video|audio|sticker|GIF|Contact card) omitted)\.?"
    r"|Messages and calls are end-to-end encrypted\..*"
)
# It takes a whole line, and a caption follows on the next.
_FIRST_LINE = re.compile(
    rf"[{MARKS}]{{0,4}}(?:<(?=[^<>\n]{{3,60}}>)[^<>\n]*?(?i:{_MEDIA})[^<>\n]*>"
    r"|< ?attached: [^<>\n]+>|[A-Z]{3}-\d{8}-WA\d+\S* \([^()\n]+\)"
    rf"|[^\n]{{1,255}} \((?:{_ATTACHED})\)|{_NOTICES})[{MARKS} ]*(?:\n|$)"
)
_EDITED = re.compile(
    r"<(?:This message was edited|Se editó este mensaje\.?|Mensagem editada"
    r"|Ce message a été modifié|Diese Nachricht wurde bearbeitet\.?)>$"
)
# An iPhone puts this mark before its own words, in any language.
_IOS_MARK = "\u200e"
_IOS_TAG = re.compile(rf"{_IOS_MARK}<[^<>\n]{{1,300}}>$")
_IOS_OMITTED = re.compile(rf"(?: • {_IOS_MARK}.{{1,20}})? {_IOS_MARK}[^{_IOS_MARK}\n]{{1,40}}$")


def typed_part(text: str, *, is_from_ios: bool, is_marked: bool) -> str:
    """`is_marked` says that the line began with the mark, as one with a file does."""
    text = text.strip()
    if is_from_ios:
        if text.startswith(_IOS_MARK):
            return text.partition("\n")[2] if is_marked else ""
        text, tags = _IOS_TAG.subn("", text)
        text = _IOS_OMITTED.sub("", text) if is_marked and not tags else text
    own = _FIRST_LINE.match(text)
    return _EDITED.sub("", text[own.end() if own else 0 :]).strip(f"{MARKS} ")
