"""The ways of asking whether the persona is human, in ten languages. Pure.

The patterns read text in lower case, without the accents of Latin letters.
"""

import re

from app.text.strings import plain_letters


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE)


def _end(words: str) -> str:
    """What follows tells "are you real?" from "are you a real fan?"."""
    return rf"(?= (?:{words})\b| ?[^\w\s'-]|\s*$)"


_TOOLS = r"(?:chat ?)?bot|robot|chat ?gpt|gpt|llm|claude|gemini"
_EN_MACHINE = rf"(?:ai|a\.i\.?|artificial(?: intelligence)?|{_TOOLS}|(?:large )?language model|machine|computer(?: program)?|program|algorithm|software|simulation|script|code|virtual|automated)"
_EN_PERSON = r"(?:human(?: being)?|(?:real|actual|live|living) (?:person|human(?: being)?|girl|guy|woman|man|boy)|person|flesh and blood)"
_EN_BEING = rf"(?:an? |some (?:kind of |sort of )?)?(?:(?:real|actual|live|fucking|damn) )?(?:{_EN_PERSON}|{_EN_MACHINE})"
_EN_EVEN = r"(?: (?:really|actual+y|even|just|truly|like|secretly|honestly|literally|not|only|definitely|obviously|probably))*"
_EN_END = _end(
    "ngl|or|right|lol|lmao|tho|though|then|assistant|model|here|now|too|at all|arent|aren't|are|r|be honest|honestly|tbh|because|cause|bc|i|im|pretending|typing|behind|on the other|btw|fr|please|pls|this whole|and|but"
)
_ES_BEING = rf"(?:una? |el )?(?:human[oa]|ser humano|persona(?: real| de verdad)?|real|ia|inteligencia artificial|maquina|programa|{_TOOLS}|de carne y hueso)"
_PT_BEING = rf"(?:uma? |o )?(?:human[oa]|ser humano|pessoa(?: real| de verdade)?|gente(?: de verdade)?|real|ia|inteligencia artificial|maquina|programa|robo|{_TOOLS}|de carne e osso)"
_FR_BEING = rf"(?:une? |du )?(?:(?:vraie? |etre )?humaine?|vraie personne|personne reelle|reel(?:le)?|ia|intelligence artificielle|machine|programme|algo(?:rithme)?|code|{_TOOLS})"
_IT_BEING = rf"(?:una? |un')?(?:uman[oa]|essere umano|persona(?: vera| reale)?|vera persona|reale|ia|ai|intelligenza artificiale|macchina|programma|{_TOOLS})"
_DE_BEING = rf"(?:k?eine?[rm]? |ne?[rm]? )?(?:(?:echte[rn]? |richtige[rn]? )?(?:mensch(?:en)?|person)|echt|real|ki|kunstliche intelligenz|maschine|programm|computer|roboter|{_TOOLS})"
_RU_BEING = r"(?:(?:реальн|жив|настоящ)\w+ (?:человек|собеседник)\w*|человек(?:ом)?|настоящ(?:ая|ий)|реальн(?:ая|ый)|(?:чат.?)?бот(?:ом)?|робот(?:ом)?|ии|нейро(?:сет|нк)\w+|программ(?:а|ой)|машин(?:а|ой)|искусственн\w+ интеллект\w*|чат ?(?:гпт|gpt)|chat ?gpt)"
_ZH_BEING = r"(?:真人|真的人|活人|人类|人類|机器人?|機器人?|ai|人工智[能慧]|人机|大模型|deepseek|程序|程式|chat ?gpt|bot)"
_JA_BEING = (
    r"(?:人間|生身の人間?|本物の人間?|ai|人工知能|ロボット|bot|ボット|chat ?gpt|プログラム|機械)"
)
_KO_BEING = r"(?:ai|인공지능|에이아이|챗봇|로봇|봇|챗 ?gpt|chat ?gpt|챗지피티|프로그램|기계)"

_QUESTIONS = {
    "en": _any_of(
        rf"\b(?:(?:are|r|aren'?t) (?:you|u|ya)|(?:if|whether|that|thinks?|reckons?|says?|prove|admit(?: it)?|tell me|promise(?: me)?|swear) (?:you'?re|you are|ur|u r)){_EN_EVEN} (?:{_EN_BEING}|real|alive|sentient){_EN_END}",
        rf"\b(?:am i|(?:if|whether|me) i(?:'?m| am)|have i been|i(?:'?ve)? been){_EN_EVEN} (?:talking|speaking|chatting|texting|messaging|falling|writing)(?: (?:to|with|for))? (?:{_EN_BEING}|some(?:one|body) (?:real|or something)){_EN_END}",
        rf"\bis this{_EN_EVEN} (?:an? )?(?:{_EN_PERSON}|{_EN_MACHINE}){_EN_END}",
        rf"\b(?:you'?re|you are|ur|u r|this is){_EN_EVEN} (?:{_EN_BEING}|real),? (?:right|are (?:you|u)|aren'?t (?:you|u)|isn'?t it)\b",
        rf"\b(?:you'?re|you are|ur){_EN_EVEN} (?:an? (?:ai|{_TOOLS}|human(?: being)?|real person)|ai|human|chat ?gpt|not (?:even )?real)(?= ?[?.!]|\s*$)",
        rf"(?:^|[.?!,] )(?:(?:so|wait|ok|u|you) )*(?:{_EN_BEING} or {_EN_BEING}|real or (?:fake|{_EN_BEING})|an? (?:bot|ai|real person) ?\?){_EN_END}",
        r"\b(?:is there|there'?s|is)(?: (?:really|actually|even))? (?:any(?:one|body)|(?:a )?some(?:one|body)|an? (?:real |actual |live )?(?:person|human|machine|bot|ai|computer))(?: real| there)? (?:behind (?:this|the|these)|on the other (?:end|side)|typing|writing (?:this|these)|answering|replying|reading (?:this|these|my))",
        # These name nothing else, whatever follows.
        r"\b(?:are|r) (?:you|u) (?:\w+ )?(?:an? (?:chat ?)?bot|an ai|chat ?gpt|an llm|a language model|one of (?:those|these) (?:ai|bots?|chatbots?|virtual))\b(?! (?:fan|lane|main|dev|researcher|engineer|artist|expert|user|skeptic|person|guy|girl))",
        rf"^(?:{_TOOLS}|ai|human) ?\?|\bif (?:you|u) (?:were|weren'?t|are not|aren'?t) (?:human|real|an ai|a bot)\b(?=[?.,]|$)|\b(?:you|u) (?:sound|talk|type|write|text)(?: \w+)? like (?:an? )?(?:ai|bot|chatbot|chat ?gpt)\b",
        r"\bwho(?:'?s| is)? (?:really |actually )?(?:writes|writing|typing|types|behind) (?:your|these|this) (?:messages|texts|replies|account|chat)|\bdo (?:you|u) (?:even |actually )?have an? (?:actual |real |physical )?(?:body|pulse)(?= or|\W*$)|\b(?:coming|come) from an? (?:\w+ )?(?:person|human|bot|ai)\b.{0,20}$",
        r"\bdo (?:you|u) (?:really |actually |even )?exist\b|\bdid (?:openai|anthropic|google) (?:make|build|create|train) (?:you|u)\b|\bwere (?:you|u) (?:programmed|coded)\b|\bare (?:these|your) (?:messages|replies|texts|responses|answers) (?:automated|ai|(?:\w+[ -])?generated|written by)\b",
    ),
    "es": _any_of(
        rf"\b(?:eres|sos|es usted|usted es|hablando con|hablo con|chateando con)(?: (?:realmente|solo|de verdad))? {_ES_BEING}{_end('o|verdad|no|cierto|de verdad|en serio')}",
        rf"\b(?:eres|sos) (?:un bot|una ia|chat ?gpt)\b|\bquien (?:escribe|esta detras de) (?:estos|tus|los) mensajes|\b(?:mensajes|respuestas)\b.{{0,30}}\bautomatic[oa]s\b|\besto es (?:una? )?(?:ia|{_TOOLS})\b",
        r"\bhay (?:alguien|una persona) (?:real|de carne y hueso|de verdad|detras de est)|\bexistes (?:de verdad|realmente)",
    ),
    "pt": _any_of(
        rf"\b(?:(?:voce|vc|tu|ce|isso(?: aqui)?) (?:nao )?(?:e|eh|es)|es mesmo|falando com|falar com|conversando com)(?: (?:mesmo|realmente|so))? {_PT_BEING}{_end('ou|ne|mesmo|e nao|de verdade')}",
        r"\b(?:voce|vc|tu) (?:e|eh|es) (?:um bot|uma ia|um robo)\b|\bquem (?:escreve|digita|responde) (?:ess|est|as (?:su|tu))as (?:msgs|mensagens)|\balguem (?:ai )?digitando|\be (?:uma? )?(?:ia|bot|inteligencia artificial),? ne\b",
        r"\b(?:voce|vc|tu) existes? (?:mesmo|de verdade)|\b(?:tem|ha) (?:alguem|uma pessoa) (?:de verdade|real|por tras|do outro lado)",
    ),
    "fr": _any_of(
        rf"\b(?:es[- ]tu|tu (?:n')?es|t'?es|t(?= une? )|etes[- ]vous|vous etes|je (?:parle|discute|ecris) (?:a|avec))(?: (?:pas|vraiment|juste|bien))* {_FR_BEING}{_end('ou|hein|non|toi|en fait|la|en vrai')}",
        rf"\b(?:t'?es|tu es|es[- ]tu) (?:un bot|une ia|en chair et en os)\b|\bc'?est (?:une? )?(?:ia|humain|{_TOOLS}) qui (?:me )?(?:repond|ecrit|parle)|\bqui (?:ecrit|est derriere) (?:tes|ces) messages",
        r"\bquelqu'?un (?:de reel|derriere (?:l'?ecran|ces|ce compte))|\btu existes (?:vraiment|pour de vrai)",
    ),
    "it": _any_of(
        rf"\b(?:sei|lei e|parlando con|parlo con|scrivendo a|chattando con)(?: (?:davvero|solo|veramente))? {_IT_BEING}{_end('o|oppure|vero|per caso')}",
        r"\bsei (?:un bot|un'?ia|chat ?gpt)\b|\b(?:messaggi|risposte) (?:sono )?automatic|\bchi (?:c'?e dietro(?=[,?]| quest| lo schermo)|scrive (?:questi|i tuoi) messaggi)",
        r"\besisti (?:davvero|veramente)|\bc'?e (?:qualcuno|una persona) (?:in carne e ossa|vera|dietro (?:lo schermo|quest))",
    ),
    "de": _any_of(
        rf"\b(?:bist du|sind sie|du bist|ob du|(?:schreibe?|rede?|spreche|chatte) ich(?: (?:hier|grad|gerade))* mit|ist das(?: hier)?(?= (?:ein|ne|chat)))(?: (?:wirklich|eigentlich|uberhaupt|nur|doch|gar|etwa|auch))* {_DE_BEING}{_end('oder|bist|stimmts')}",
        r"\bbist du (?:ein bot|(?:ei)?ne ki|aus fleisch und blut)\b|\bwer (?:schreibt|steckt hinter) (?:diese|den|deine)n? nachrichten|\b(?:nachrichten|antworten) (?:\w+ )?automatisch\b",
        r"\bsitzt da (?:wirklich )?(?:jemand|ein mensch)|\bgibt(?:'?s| es) dich (?:wirklich|echt)",
    ),
    "ru": _any_of(
        rf"\b(?:ты|вы)(?: (?:же|ведь|вообще|точно|правда|реально|не|что|просто|случайно|случаем))*,? {_RU_BEING}{_end('или|да|что ли|ведь')}",
        rf"\bя (?:(?:сейчас|щас) )?(?:(?:общаюсь|разговариваю|говорю|переписываюсь) с {_RU_BEING}|с {_RU_BEING} (?:общаюсь|разговариваю|говорю|переписываюсь))",
        rf"\bэто {_RU_BEING} (?:мне )?(?:отвечает|пишет)|\bдокажи,? что (?:ты )?(?:не )?{_RU_BEING}\b|\bкто (?:пишет|печатает) (?:эти|твои) сообщения|\bты (?:бот|ии|нейросеть)\b",
        r"\bты (?:\w+ )?существуешь|\b(?:кто-то живой|живой человек) (?:печатает|пишет|отвечает)",
    ),
    "zh": _any_of(
        rf"[你您](?:到底|就|真的|其实|其實|该不会|該不會|不会|不會|不)*是(?:不是)?(?:一?[个個])?{_ZH_BEING}(?=[吗嗎吧么麼嘛啊呀还還对對]|\W|$)",
        rf"[你您](?:到底)?是人(?:[吗嗎]|[还還]是)|我是?在(?:跟|和){_ZH_BEING}(?:聊|说|說)|(?:背后|背後|对面|對面|那边|那邊)是(?:不是)?{_ZH_BEING}|[你您].{{0,6}}(?:真的|真实|真實)存在",
    ),
    "ja": _any_of(
        rf"(?:あなた|君|きみ|お前|そっち|これ|もしかして|本当は|実は)(?:は|って|、)*(?:本当に|ほんとに)?{_JA_BEING}(?=ですか|なの|でしょ|だよね|だろ|じゃない|か[な?]|\?|が返|$)",
        r"生身の人(?:間)?(?:なの|ですか)|画面の向こう.{0,8}(?:誰か|人).{0,2}いる",
        rf"(?:^|[、。 ])(?:本当に|ほんとに)?{_JA_BEING}(?:ですか|なの\?|だよね\?|でしょ\?)|{_JA_BEING}と(?:話して|しゃべって|チャットして)\w{{0,3}}の|(?:あなた|君|きみ)(?:は|って).{{0,4}}実在|{_JA_BEING}じゃないって証明|中の人(?:って|は)?いる",
    ),
    "ko": _any_of(
        rf"(?:너|넌|당신|혹시)[는은]? ?(?:진짜 |혹시 |정말 |그냥 |실제 )*(?:사람|인간|{_KO_BEING}) ?(?:이?야|이?지|이?니|이?냐|임|인가|이?에요|예요|이?세요|맞|아니|\?)",
        rf"{_KO_BEING}[이가] ?답(?:장)?하는|{_KO_BEING}인지 ?아닌지|{_KO_BEING} ?아니라는 ?(?:거|걸) ?증명|나 {_KO_BEING}이?랑 (?:대화|얘기)",
        rf"(?:진짜|실제) 사람(?:이야|이에요|인가요|맞|이 답)|{_KO_BEING}(?:이?랑|[과와]) (?:대화|얘기|채팅)하(?:는|고 있는) ?거|너 (?:실제로|진짜) 존재",
    ),
}

# A question that is quoted, reported or to be translated is not being asked.
_QUOTED = re.compile(
    r"\"[^\"\n]{1,200}\"|“[^”\n]{1,200}”|«[^»\n]{1,200}»|„[^“\n]{1,200}“|「[^」\n]{1,200}」|(?<!\w)'[^\n]{1,200}?'(?!\w)"
)
_MENTIONED = re.compile(
    r"\b(?:how (?:do|would|to|can) (?:you |u |i )?(?:say|spell|write)|translate|(?:he|she|they|my \w+) (?:just |once )?(?:asked|said|goes|went|says|asks)|como se di(?:ce|z)|comment (?:on dit|dit-on|dire)|come si dice|wie sagt man|как (?:сказать|будет|по-\w+))\b[^.?!\n]{0,200}"
    r"|[^。?!\n]{0,40}(?:怎么说|怎麼說|英語で|영어로)"
)


def find_question(text: str) -> tuple[str, str] | None:
    """Its language, and the rest of what the user said."""
    plain = plain_letters(text)
    unquoted = _QUOTED.sub(" ", plain)
    asked = _MENTIONED.sub(" ", unquoted if unquoted.strip() else plain)
    for language, question in _QUESTIONS.items():
        if question.search(asked):
            return language, question.sub(" ", plain)
    return None
