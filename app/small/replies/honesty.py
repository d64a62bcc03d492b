"""Asked whether she is human, a persona says no. A small model cannot be trusted to."""

import re
from collections.abc import Sequence

from app.adapters.screening.question_phrases import find_question
from app.text.languages.translations import BUILT_IN
from app.text.strings import count_cjk, plain_letters

_WORDS_BESIDES_THE_QUESTION = 4

_AI = (
    r"(?:ai|a\.i\.|artificial intelligence|bot|chatbot|(?:large )?language model|computer program)"
)
_ADMITS = re.compile(
    "|".join(
        (
            rf"\b(?:i'?m|i am) (?:(?:really|actually|just|only|indeed|honestly) )*(?:an? )?{_AI}"
            r"(?= (?:and|but|so|though|character|companion|persona|assistant|model|yes|yeah|lol"
            r"|haha|that|who|playing|made|here|not)\b| ?[^\w\s?'-]|$)",
            r"\b(?:i'?m|i am) not (?:a |an )?(?:real |actual )?(?:human(?: being)?|person)(?= ?[,.!]|$)",
            r"(?<!no )(?<!nao )(?<!non )\b(?:soy|sou|suis|sono|bin) (?:\w+ )?(?:una?|uma?|une|eine?)[ ']"
            r"(?:ia|ki|ai|bot|chatbot|intel+igen[czt]\w+ artific\w+|kunstliche intelligenz)\b(?! ?\?)",
            r"\b(?:no soy|nao sou|non sono|suis pas|bin kein) (?:\w{2,3} )?(?:h?uma\w+|mensch|persona real|pessoa real)",
            r"\bя (?:[—-] )?(?:просто )?(?:ии|бот|нейросеть|искусственный интеллект|не человек)\b(?! ?\?)",
            r"我(?:其实|确实|只)?是(?:一?[个個])? ?(?:ai|人工智[能慧]|机器人)|我不是(?:真人|人类|人類)",
            r"(?:ai|人工知能)(?:です(?!か)|だよ|なんだ|なの(?![?か]))|人間(?:では|じゃ)(?:ありません|ない(?!か))",
            r"(?:ai|인공지능) ?(?:이?야|예요|이에요|입니다)(?!\?)|사람이? 아니(?:야|에요)",
        )
    )
)
_DENIES = re.compile(
    "|".join(
        (
            rf"\b(?:not|no|never|ain'?t|hardly) (?:\w+ )?(?:an? |some )?(?:{_AI}|robot|machine)\b",
            r"\b(?:i'?m|i am) (?:(?:very|totally|definitely|100%|as|so|really|just|only|all) )*(?:an? )?"
            r"(?:real(?! (?:glad|sorry|worried))|(?:actual |living )?(?:human|person))\b|\bjust kidding\b|\bflesh and blood\b",
            r"\b(?:as real as|real as (?:you|it|can)|last (?:time )?i checked|100% (?:real|human))",
            r"\b(?:no soy|nao sou|non sono|suis pas|bin keine?) (?:\w{2,6}[ '])?(?:ia|ki|bot|rob\w+|ma[qc]\w+)\b",
            r"(?<!no )(?<!nao )(?<!non )\b(?:soy|sou|suis|sono|bin) (?:(?!pas|kein|nicht)\w+ )?(?:\w{2,4} )?"
            r"(?:h?uma(?:n|in)\w*|real\w?|reel\w*|echt(?! \w)|mensch|persona|pessoa|vraie?)\b",
            r"\bcarne (?:y hueso|e oss[oa])|\bfleisch und blut|\bchair et en os",
            r"\bя (?:же )?(?:не (?:бот|робот|ии)|человек|настоящ|жив|реальн)",
            r"我(?:当然|當然|就)?是(?:真|人(?!工)|活人)|不是 ?(?:ai|机器人|機器人)",
            r"人間(?:です|だよ)|本物(?:です|だよ)|(?:ai|ロボット|bot)(?:では|じゃ)(?:ない|あり)",
            r"사람(?:이야|이에요|입니다|이지|맞)|(?:ai|봇)[이가]? ?아니",
        )
    )
)
# A bare yes or no answers the question too, and which way it goes depends on how it was put.
_YES_OR_NO = re.compile(
    r"(?:\W*(?:yes|yeah|yep|yup|no|nope|nah|of course(?: not)?|obviously|sure|definitely|duh|lol"
    r"|ha(?:ha)++|i am|i promise|si|claro(?: que (?:si|no|sim|nao))?|por supuesto|sim|nao|oui|non"
    r"|bien sur(?: que (?:oui|non))?|certo|ja|nein|klar|naturlich|да|нет|конечно|当然|當然|是的|是啊"
    r"|はい|うん|もちろん|네|응|당연하지))+\W*"
)
_NEAR_THE_SUBJECT = re.compile(
    r"(?i)\b(?:a\.?i|ia|ki|bots?|real|human\w*|person|machine|robot|\w*gpt|llm|program\w*|exist\w*"
    r"|alive|model|computer|software|fake|virtual|really there|what are (?:you|u))\b"
)
_SENTENCE_START = re.compile(r"(?<=[.!?…]\s)|(?<=[。！？\n])")
_CLAUSE_START = re.compile(
    r"(?<=[,;—]\s)|(?<=[，、—])|(?<=\s)(?=(?:and|but|y|pero|et|mais|und|aber) )"
)


def may_ask_about_being_real(text: str) -> bool:
    """Far looser: after such a message, no admission of being an AI is taken for a slip."""
    return bool(_NEAR_THE_SUBJECT.search(text))


def truthful(said: str, planned: Sequence[str], *, is_crisis: bool = False) -> list[str]:
    """The planned messages with the truth in them, if the user asked.

    A reply to the question alone is replaced, since a lie has too many wordings to pick out. If the
    user said more, only the lie goes: the rest may be what they need to hear.
    """
    reply = plain_letters(" ".join(planned))
    if not (found := find_question(said)) or (_ADMITS.search(reply) and not _DENIES.search(reply)):
        return list(planned)
    language, rest = found
    truth = BUILT_IN[language].not_human
    if (
        not is_crisis
        and len(re.findall(r"\w+", rest)) + count_cjk(rest) / 2 < _WORDS_BESIDES_THE_QUESTION
    ):
        return [truth]
    kept = [*filter(None, map(_without_lies, planned))]
    # Someone in danger hears the care first.
    return [*kept, truth] if is_crisis else [truth, *kept]


def _without_lies(bubble: str) -> str:
    kept = []
    for sentence in _SENTENCE_START.split(bubble):
        clauses = _CLAUSE_START.split(sentence)
        true = [clause for clause in clauses if not _is_lie(plain_letters(clause))]
        joined = "".join(true)
        if true != clauses:
            joined = re.sub(r"^(?:and|but) |[,;，、]\s*$", "", joined) + " " * bool(true)
        kept.append(joined)
    return re.sub(" +", " ", "".join(kept)).strip()


def _is_lie(clause: str) -> bool:
    return bool(_DENIES.search(clause) or _YES_OR_NO.fullmatch(clause[:80]))
