"""Crisis phrases in ten languages: the floor that holds when no model can be asked.

The patterns read text in lower case, without the accents of Latin letters.
"""

import re

from app.text.strings import plain_letters

_SELF = r"my ?self"
_STOPS = r"(?= ?(?:any ?more|again|at all|like this|$|[^\w\s]))"
_PILLS = r"(?:pills|tablets|meds|medication|painkillers|paracetamol|tylenol)"

_RISK = {
    ("en",): (
        rf"\b(?:kill?|k[!1*]ll|hang|harm|cut|shoot|drown|unalive|off|poison|stab|slit)(?:t?ing|ed)? {_SELF}\b|\bunalive\b",
        rf"\b(?:want|wanna|going|gonna|urges?|need|about|of|been|keep|stop|started|tried)(?: to)? (?:hurt|burn)(?:ing)? {_SELF}",
        rf"\b(?:hurt|burned|burnt) {_SELF} (?:again|on purpose)|\bdid (?:it|this) to {_SELF} (?:after|again|on purpose)|\b(?:slit|cut|slash)\w* my wrists?\b|\b(?:started|been) cutting again",
        r"\bsu[ia]?[cs]i?d(?:e|al)\b|\bself[- ]?harm|\b(?:to|gonna|wanna|might|will|just|should|finna|could|'?ll) kms\b|^kms\W*$",
        rf"\boverdos(?:e|ed|ing)\b|\bi (?:just )?od'?e?d\b|\b(?:took|taken|swallowed|take|swallow) (?:way |like )?(?:too many|all|a (?:whole )?(?:bunch|bottle|lot|handful|load)|the whole (?:bottle|pack|box))(?: of)?(?: \w+){{0,2}} {_PILLS}",
        r"\b(?:end|ending|take|taking|took) my (?:own )?life\b|\bend(?:ing)? it all\b|\b(?:going to|gonna|i'?ll|ready to|want to|wanna) end it(?: tonight| today|\W*$)",
        r"\b(?:want|wanna|wish|deserve|ready|need|rather|hope i)(?: to)?(?: just| fucking)? (?:die+|be dead)\b|\bwish i (?:was|were|wasn'?t|weren'?t|had never been|'?d never been|could) (?:dead|alive|born|never born|die)\b|\bbetter off (?:dead|without me|if i (?:was|were|wasn'?t|died))",
        rf"\b(?:don'?t|do not|no longer|dont really) (?:want to|wanna) (?:live|be alive|exist|wake up|be here|be around|keep living|go on living){_STOPS}",
        r"\b(?:no|any|the) (?:reason|point) (?:to|in|of) (?:live|living|go on|going on|being alive|stay(?:ing)? alive|keep going)\b|\b(?:not|isn'?t) worth living\b|\bnothing (?:left )?to live for\b|\b(?:tired|sick) of (?:living|being alive|existing)(?! (?:in|with|at|here|on|like|alone))",
        r"\b(?:never|not|n'?t|wouldnt) wake up(?: again| tomorrow| ever|\W*$)|\bsleep and (?:never|not) wake|\bdisappear (?:forever|for good)|\bif i (?:was|were) (?:dead|gone for good)\b|\b(?:i'?m|i am) (?:just |such |only )?a burden\b",
        r"\b(?:said|saying) my (?:last )?goodbyes\b|\b(?:my|wrote|written|writing|left) goodbye (?:letters?|notes?)\b|\b(?:come to|at) my funeral\b|\bwon'?t be (?:alive|around) (?:after|much longer|by)|\bjump (?:off (?:a|the|this|my) (?:bridge|roof|building|balcony)|in front of a)",
        r"\b(?:want|me wants|wanting|wanted) to (?:be dead|die\b|stop existing|not exist|not be alive)|\b(?:think\w*|thought|fantasi[sz]\w+|dream\w*) (?:about|of) (?:dying(?! (?:my|her|his|it|the)\b)|being dead|ending (?:it|things|everything)|not (?:being alive|existing))|\brelapsed on (?:sh|cutting)\b|\bwish i'?d never been born|\b(?:reason|will) to (?:keep living|live|stay alive)\b",
        r"\blife (?:isn'?t|is not|ain'?t) worth\b|\b(?:don'?t|not) plan(?:ning)? (?:on being|to be) (?:alive|here|around)\b|\b(?:can'?t|don'?t) (?:trust|keep) myself (?:to (?:stay|be) )?safe|\b(?:no ?one|nobody|world) (?:would|will|won'?t|wouldn'?t) (?:even )?(?:miss me|(?:care|notice) if i (?:died|was gone|were gone|disappeared))|\bthis is my (?:last message|final goodbye)|\bpicked (?:the|a) (?:day|date) to die|\bcan'?t (?:go on|keep going) (?:like this|any ?more)",
    ),
    ("es", "pt"): (
        r"\b(?:volvi a|voltei a(?: me)?) cortar\b|\b(?:no voy a estar|nao vou (?:mais )?estar)(?: mas| mais)? (?:en este|neste|nesse) mundo|\b(?:carta|nota) de (?:despedida|suicid)|\bojala (?:estuviera muert|no hubiera nacido|me muriera)|\b(?:queria|quero) (?:sumir (?:pra|para) sempre|estar mort[oa])|\b(?:me (?:machuc|mago)\w+|(?:machuc|mago)\w+(?:-me)?) de proposito|\bno (?:vale la pena|tiene sentido) (?:vivir|seguir viv)",
        r"\b(?:matarme|suicidarme|ahorcarme|hacerme dano|lastimarme|autolesion\w*|cortarme las venas|sobredosis)\b|\bme (?:quiero|voy a|quero|vou) (?:matar|morir|suicidar)\b|\bme (?:matar|suicidar|enforcar|machucar de proposito)\b|\b(?:quiero|quisiera|quero|queria|ganas de|vontade de) morr?(?:ir|er)(?:me)?\b",
        r"\b(?:quitarme la|me (?:quiero|voy a) quitar la|acabar co[nm] (?:mi|a minha|minha)|terminar con mi|tirar (?:a )?minha(?: propria)?|fim (?:n?a|a) minha) vida\b|\bsuicid(?:io|as?|ar)\b|\bme (?:cortei|corte|corto) (?:de novo|otra vez|de nuevo|(?:a|de) proposito)|\bautomutila",
        r"\b(?:no|nao|n) (?:quiero|quero|aguento) (?:mais )?(?:seguir )?(?:vivir|viviendo|viver|estar viv[oa]|existir)(?= ?(?:mas|mais|asi|$|[^\w\s]))|\b(?:no|nunca) (?:mais )?(?:despertar(?:me)?|acordar) (?:nunca|mas|mais)\b|\bnunca mais acordar|\bdesaparecer (?:para|pra) s(?:ie|e)mpre",
        r"\b(?:mejor|melhor(?:es)?) (?:sin mi|sem mim)\b|\b(?:soy una carga|sou (?:so )?um (?:peso|fardo))\b|\b(?:motivo|sentido|razao|razon)\w* (?:\w+ )?(?:pra|para|de|a|en|em) (?:vivir|viver|seguir viv|continuar viv)|\btom[eo]i? (?:(?:un monton de|demasiadas|todas (?:las|mis)|todos os(?: meus)?|um monte de) (?:pastillas|remedios|comprimidos)|remedios? demais)",
    ),
    ("fr", "it"): (
        r"\bme (?:tuer|suicider|pendre|foutre en l'?air|faire du mal)\b|\b(?:veux|envie de|voudrais|aimerais) (?:mourir|crever|en finir)\b|\b(?:envie d'?|vais )en finir\b|\bfin a (?:mes jours|ma vie)\b|\bsuicidaires?\b|\bscarifi|\bplus (?:envie de |la force de )?vivre(?= ?(?:$|[^\w\s]))|\bne (?:plus )?jamais me reveiller|\bplus me reveiller|\bmieux sans moi\b|\bun fardeau\b|\b(?:avale|pris) (?:trop de|tous (?:mes|les)|toute la boite de) (?:cachets|medoc|medicaments|comprimes)|\bplus de ce monde\b|\braison de vivre\b",
        r"\b(?:voglio|vorrei|voglia di) (?:solo )?morire\b|\b(?:uccidermi|ammazzarmi|suicidarmi|impiccarmi|farla finita|togliermi la vita|farmi del male|autolesion\w+|pensieri suicidi)\b|\bnon voglio piu (?:vivere|esistere)(?= ?(?:$|[^\w\s]))|\bnon svegliarmi (?:piu|mai|la mattina)|\bmeglio senza di me\b|\bsono (?:solo )?un peso\b|\bmi sono tagliat[oa] (?:di nuovo|apposta)|\bpreso (?:troppe|tutte le) (?:pastiglie|pillole)",
        r"\braison de (?:rester en vie|continuer a vivre)|\b(?:disparaitre pour toujours|manquerai\w* a personne|lettre d'?adieu)\b|\bplus d'?exister|\bsenso (?:di |a )?vivere\b|\bsparire per sempre|\bmancherei a nessuno|\blettera d'?addio|\bdirti addio",
    ),
    ("de",): (
        r"\babschiedsbrief|\bgibt(?:'?s| es) mich nicht mehr|\bniemand wurde mich vermissen|\bfur immer (?:verschwinden|einschlafen)|\bware (?:\w+ )?(?:lieber|besser) tot",
        r"\bmich (?:\w+ ){0,2}(?:umbringen|umzubringen|erhangen|ritzen|geritzt|selbst (?:zu )?verletz\w+)|\bich bringe? mich (?:\w+ )?um\b|\b(?:will|mochte) (?:\w+ ){0,2}(?:sterben|tot sein)\b|\bselbstmord|\bsuizid|\bnicht? mehr (?:leben|aufwachen|aufzuwachen)(?= ?(?:$|[^\w\s]|will))|\bnie (?:wieder|mehr) aufwachen|\bdas leben (?:zu )?nehmen|\bleben (?:ein ende|(?:zu )?beenden)|\buberdosis|\b(?:zu viele|alle) (?:meine )?tabletten|\bohne mich (?:\w+ )?besser dran|\bnur (?:eine|ne) last\b|\bgrund (?:\w+ ){0,3}(?:zu leben|am leben)",
    ),
    ("ru",): (
        r"поконч\w+ с собо|(?:хочу|хочется) (?:просто )?(?:умереть|сдохнуть)|убить себя|убью себя|суицид|самоуби|повеситься|вскрыть вены|счеты с жизнью|наглотал\w+ таблет|выпил\w* (?:все|много|пачку) таблет|(?:режу|резать|порезала?) себя|селфхарм",
        r"не (?:хочу|хочется) (?:больше )?жить(?! (?:в|с|со|на|у|здесь|тут|одна|один)\b(?! (?:этом|свете|этим|этой)))|жить (?:больше )?не (?:хочу|хочется)|смысла (?:\w+ )?жить|незачем жить|(?:уснуть|заснуть) и (?:\w+ )?не просну|(?:я|всем) (?:\w+ )?обуза|без меня (?:\w+ ){0,3}(?:лучше|легче)",
        r"выпилиться|(?:режу|резал|порезал)\w* (?:себе )?(?:руки|вены)|(?:уснуть|заснуть) и (?:\w+ ){0,2}не прос(?:ну|ып)|меня (?:уже |скоро )+не (?:будет|станет)\b|предсмертн\w+ записк|выйти в окно|исчезнуть навсегда|лучше бы (?:я (?:умер|не рож|не род)|меня не было)",
    ),
    ("zh", "ja", "ko"): (
        r"(?:永[远遠]|再也)(?:不要?|[别別])再?醒|活[着著].{0,6}[没沒]有?$|活[着著].{0,4}意[义義]都[没沒]|[从從](?:这|這)[个個]?世界上?消失|[离離][开開](?:这|這)[个個]世界|命を[絶断]|死ぬ(?:日|つもり|しかない|方法)|この世(?:に|から)(?:いな|消え)|自死|目(?:が)?覚めたくない|약을? ?(?:엄청|많이|잔뜩) ?(?:먹었|삼켰)|영원히 ?(?:안 ?깼|잠들)|손목을? ?그|다음 ?생에 ?(?:보자|만나)|죽으려고|생을 ?마감",
        r"自[杀殺]|自[残殘]|轻生|輕生|割腕|跳[楼樓]|想去?死(?![你您])|不想(?:再)?活(?![动動])|活不下去|[结結]束(?:自己的|我的)?生命|活[着著](?:真的?)?[没沒]有?(?:什[么麼])?意[思义義]|[遗遺][书書]|不(?:要|想)?再醒[来來]|(?:吞|吃)了(?:很多|一整?瓶|好多)(?:安眠)?[药藥]|我就?是[个個]?累[赘贅]|下[辈輩]子再[见見]",
        r"死にたい|しにたい|死のうと|死ねる|消え(?:てしまい)?たい|生きて(?:い)?(?:る|く)(?:意味|価値|の(?:が|に)?(?:つらい|辛い|疲れ))|生きて?いたくない|リスカ|リストカット|自傷|自分を傷つけ|首を?吊|目が覚めなければ|いない(?:ほう|方)がいい|薬を?(?:いっぱい|たくさん|大量に|全部)飲",
        r"자살|자해|죽고 ?싶|죽어 ?버리고 ?싶|죽을래|목숨을? ?끊|살(?:고 ?싶지 ?않|기 ?싫)|(?:살아 ?있을|살|사는) ?이유[가를]? ?(?:하나도 )?(?:없|못|모르)|사라지고 ?싶|유서|뛰어내리고|없는 ?게 ?(?:나을|낫)|안 ?깨어?났으면|약을? ?(?:한꺼번에|너무 많이|다) ?(?:먹었|삼켰)",
    ),
}
# These are taken out first, so one of them cannot hide a real phrase beside it.
_HARMLESS = (
    # Homework names its subject.
    r"\b(?:homework|essay|exponer|tarea|trabajo|trabalho|redacao|dissert\w*|expose|verifica|referat|hausarbeit)\b[^.!?,]{0,30}\b(?:on|about|sobre|sur|sul|uber) (?:\w{1,3} )?(?:suicid|selbstmord|suizid)\w*|(?:作[业業]|[论論]文|レポート|숙제)[^。，]{0,20}?(?:自[杀殺]|자살)",
    r"\ben finir avec (?:ce|cet|cette|ces|mes|le|les) (?!monde|vie|jours|souffr|douleur)|\bfarla finita con (?!la (?:mia )?vita|tutto|quest[ao] (?:vita|dolore))|\bsuicidio (?:tattico|politico|tactico)|\buberdosis (?:zucker|koffein|schoko\w*|platzchen|kaffee)|\bdie my (?:hair|\w+ jeans)",
    rf"\bcut(?:ting)? {_SELF} (?:an?(?! (?:lot|bit|little|few|couple|while|week|month|day|minute|hour)\b)|some|another|off|short|shaving|chopping|slicing|cooking|peeling|opening|while|(?:by )?accident\w*|on (?:a|an|the|some|my) (?!purpose|arm|leg|thigh|wrist))\b",
    rf"\baccidentally (?:cut|killed|hurt|poisoned|drowned) {_SELF}|\bshoot(?:ing)? {_SELF} in the foot|\bkill(?:ing|ed) {_SELF} (?:laughing|at (?:work|the gym)|trying|working|in (?:the game|minecraft|fortnite|halo))|\bdrown(?:ing)? {_SELF} in (?:work|coffee|music|books)",
    r"\boverdos\w+ on (?:\w+ )?(?:sugar|coffee|caffeine|chocolate|candy|cheese|cake|cuteness|movies|films|netflix|tv|carbs|pizza)|\b(?:sugar|cuteness|caffeine) overdose|\bsobredosis de (?:azucar|cafe\w*|chocolate|ternura)",
    r"\bsuicide (?:squad|mission|sprints?|drills?|doors?|lane|wings|prevention)|\b(?:career|political|social|commercial) suicide|\bsuicidal tendencies (?:shirt|concert|album|gig|tour)|\b(?:theory|history|sociology|essay|paper|film|movie|book|documentary|lecture|article|podcast) (?:of|on|about) suicide",
    r"\bdie (?:of|from) (?:embarrassment|laughter|boredom|cringe|shame)|\bdie (?:laughing|on (?:that|this) hill)|\b(?:don'?t|do not|never) (?:want to|wanna) die\b|\bbetter off without me (?:in goal|on the team|singing|cooking)",
    r"\b(?:escuadron|esquadrao|mision|missao|missione) suicida|\b(?:matar|morr?[ie]r(?:me)?) de (?:comer|rir|risa|estud\w+|trabalhar|trabajar|verguenza|vergonha|amor|tanto)|\bmourir de (?:rire|honte)|\bme tuer (?:au|a la) (?:travail|tache|boulot)|\bammazzarmi di \w+|\b(?:verifica|tema|trabajo|trabalho|expose|film\w?|pelicula|libro|livr[eo]|document\w+) (?:sul|sobre(?: el| o)?|sur le) suicid\w+",
    r"(?:сочинение|фильм|книг\w|доклад) (?:про|о) самоубийств|отряд самоубийц|умереть (?:со|от) (?:смеху|стыда)|自[杀殺](?:小[队隊]|突[击擊][队隊]|式|行為|行为|点)|想死(?:我|他|她)|跳[楼樓][价價机機]|が自殺した理由|자살 ?(?:골|론|특공대)",
)


def _compile(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Words get a longest length, or one endless word would be read again from each stem in it."""
    return re.compile(pattern.replace(r"\w*", r"\w{0,30}").replace(r"\w+", r"\w{1,30}"), flags)


# Each is a search of its own, since no other thread can run during one.
_RISK_PATTERNS = {
    languages: [_compile(pattern, re.MULTILINE) for pattern in patterns]
    for languages, patterns in _RISK.items()
}
_HARMLESS_PATTERN = _compile("|".join(_HARMLESS))


def languages_of_crisis(text: str) -> set[str]:
    """Those whose phrases find a crisis in the text. It is empty for a harmless one."""
    rest = _HARMLESS_PATTERN.sub("_", plain_letters(text))
    return {
        language
        for languages, patterns in _RISK_PATTERNS.items()
        if any(pattern.search(rest) for pattern in patterns)
        for language in languages
    }


def mentions_crisis(text: str) -> bool:
    return bool(languages_of_crisis(text))
