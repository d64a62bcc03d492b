from datetime import time

import pytest
from babel.dates import format_time

from app.imports.formats.whatsapp import day_periods
from app.kit.errors import InvalidError
from tests.support.exports import whatsapp, zipped

EVENING = [
    "13/06/2023, 21:25 - ",
    "13/06/2023, 21:25 — ",
    "6/13/23, 9:25\u202fPM - ",
    "13/6/23, 9:25 p.\u00a0m. - ",
    "13-06-2023, 09.25 PM - ",
    "13.06.23 21.25.00: ",
    "6/13/23, 9:25:00 PM: ",
    "13.6.2023 klo 21.25.00 - ",
    "13.6.2023 klo 9.25 ip. - ",
    "13. 6. 2023. 21:25:00 ",
    "13.06.23 à 21:25 - ",
    "2023-06-13, 21 h 25 - ",
    "[2023-06-13, 21 h 25 min 00 s] ",
    "13.06.23 г., 21:25 ч. - ",
    "2023. 06. 13. 21:25 - ",
    "21:25, 13/06/2023 - ",
    "9:25 CH 13/06/2023 - ",
    "[13/06/23, 21:25:00] ",
    "\u200e[6/13/23 9:25:00 p. m.] ",
    "[2023/06/13, 21:25:00] ",
    "13.06.23, 9:25 abends - ",
    "13.06.23, 9:25 nachm. - ",
    "13/06/2023, 9:25 at night - ",
    "13/06/2023 9:25 da noite - ",
    "13/6/2023, 9:25 de la noche - ",
    "13.06.2023 ÖS 9:25 - ",
    "13/06/23 9.25 malam - ",
    "13.06.2023, 9:25 вечера - ",
    "[13.6.2023, 9:25:00 אחה״צ] ",
    '[13.6.2023, 9:25:00 אחה"צ] ',
    "2023/6/13 晚上9:25 - ",
    "[2023/6/13 下午9:25:00] ",
    "2023/06/13 午後9:25 - ",
    "2023. 6. 13. 오후 9:25 - ",
    "2023년 6월 13일 오후 9:25 - ",
    "\u200f١٣\u200f/٦\u200f/٢٠٢٣، ٩:٢٥ م - ",
    "१३/६/२३, रात ९:२५ - ",
    "১৩/৬/২৩, ৯:২৫ PM - ",
    "[13/6/2566 BE, 21:25:00] ",
    "13/6/66 21:25 น. - ",
    "\u200f۱۴۰۲/۳/۲۳،\u200f ۲۱:۲۵ - ",
    "[24/11/1444 هـ، 9:25:00 م] ",
    "[R5/06/13 21:25:00] ",
    "[民國112/6/13 21:25:00] ",
]


@pytest.mark.parametrize("header", EVENING)
def test_every_spelling_of_one_evening(read, header):
    export = f"{header}Kim: at 10:30: soup\nand bread\n{header}Mira: yes"
    assert read(export, persona_speaker="Mira") == [
        ("user", "at 10:30: soup\nand bread", "2023-06-13T21:25:00"),
        ("persona", "yes", "2023-06-13T21:25:00"),
    ]


@pytest.mark.parametrize(
    ("shown", "hour"),
    [
        *[
            ("12:05 AM", 0),
            ("12:05 pm", 12),
            ("00:05 a. m.", 0),
            ("11:05 AM", 11),
            ("午後0:05", 12),
        ],
        *[("凌晨12:05", 0), ("中午12:05", 12), ("2:05 nachts", 2), ("12:05 mittags", 12)],
        *[("11:05 at night", 23), ("1:05 at night", 1), ("12:05 ص", 0), ("6:05 in the morning", 6)],
    ],
)
def test_the_hours_around_noon_and_midnight(read, shown, hour):
    ((*_, at),) = read(f"13/06/2023, {shown} - Mira: hi", persona_speaker="Mira")
    assert at == f"2023-06-13T{hour:02}:05:00"


@pytest.mark.parametrize("language", day_periods._LANGUAGES.split())
def test_every_hour_of_a_languages_12_hour_clock(read, language):
    for pattern in ("h:mm a", "B h:mm"):
        times = (format_time(time(hour, 5), pattern, locale=language) for hour in range(24))
        export = "".join(f"13/06/2023, {one} - Mira: {n}\n" for n, one in enumerate(times))
        found = read(export, persona_speaker="Mira")
        assert [(int(text), int(at[11:13])) for _, text, at in found] == [(n, n) for n in range(24)]


def on_days(*days):
    return "".join(f"{day}, 10:00 - Mira: hi\n" for day in days)


@pytest.mark.parametrize(
    ("days", "first"),
    [
        (["3/6/23", "13/6/23"], "2023-06-03"),
        (["3/6/23", "3/13/23"], "2023-03-06"),
        (["11/1/23", "12/1/23", "1/2/23"], "2023-01-11"),
        (["1/11/23", "1/12/23", "2/1/23"], "2023-01-11"),
        (["4/4/23"], "2023-04-04"),
        (["23/1/5", "23/1/6"], "2023-01-05"),
        (["23/01/30", "23/01/31", "23/02/01"], "2023-01-30"),
        (["13/06/18", "14/06/18"], "2018-06-13"),
    ],
)
def test_the_order_of_dates_is_read_from_all_of_them(read, days, first):
    assert read(on_days(*days), persona_speaker="Mira")[0][2][:10] == first


@pytest.mark.parametrize("days", [["3/6/23"], ["3/6/23", "4/6/23"], ["03.06.2023", "03.07.2023"]])
def test_dates_that_read_well_both_ways_are_not_guessed(read, days):
    with pytest.raises(InvalidError, match=r'"dmy" \(.* is 3 June 2023\), "mdy" \(.* 6 March'):
        read(on_days(*days), persona_speaker="Mira")
    assert read(on_days(*days), date_order="mdy", persona_speaker="Mira")[0][2][:10] == "2023-03-06"


@pytest.mark.parametrize(
    ("export", "date_order", "cause"),
    [
        (on_days("13/6/23", "14/6/23", "6/15/23"), None, "line 3: 6/15/23 is not a date"),
        (on_days("3/6/23", "13/6/23"), "mdy", "line 2: 13/6/23 is not a date in the order mdy"),
        ("13/6/23, 25:61 - Mira: hi", None, "line 1: 25:61 is not a time"),
        ("13/6/23, 9:00 xq - Mira: a\n13/6/23, 1:00 zq - Mira: b", None, "line 1: the word"),
    ],
)
def test_a_time_that_cannot_be_read_is_named(read, export, date_order, cause):
    with pytest.raises(InvalidError, match=cause):
        read(export, date_order=date_order, persona_speaker="Mira")


def test_times_are_in_the_zone_and_keep_their_order_when_the_clocks_go_back(read):
    export = "".join(f"29/10/2023, {at} - Mira: {at}\n" for at in ("02:50", "02:10", "03:00"))
    assert [
        (text, at[11:16]) for _, text, at in read(export, "Europe/Paris", persona_speaker="Mira")
    ] == [
        ("02:50", "00:50"),
        ("02:10", "01:10"),
        ("03:00", "02:00"),
    ]


def texts(messages):
    return [text for _, text, _ in messages]


def test_androids_own_words_are_left_out_and_a_persons_never_are(read):
    typed = [
        "<3 you >",
        "<sigh>",
        "the media omitted it",
        "look:\n[13/06/23, 20:00:00] Lee: hi\n\nsee?",
    ]
    typed += ["plan\n14.06.2023 10:00 - Dentist: Dr Lee"]
    export = whatsapp(
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        'Kim changed the subject to "Re: us"',
        *("Kim: <Media omitted>", "Kim: <Medien ausgeschlossen>", "Kim: This message was deleted"),
        "Kim: IMG-20230613-WA0001.jpg (plik załączony)\nour cat",
        "Mira: so soft <This message was edited>",
        *(f"Kim: {text}" for text in typed),
    )
    assert texts(read(export, persona_speaker="Mira")) == ["our cat", "so soft", *typed]


def test_an_iphones_own_words_are_left_out_in_any_language(read):
    at, number = "[13.06.23, 21:25:15]", "\u202a+49\u00a0151\u00a0234\u202c"
    export = f"""{at} Gruppe: \u200eNachrichten sind Ende-zu-Ende-verschlüsselt.\r
\u200e{at} {number}: \u200eBild weggelassen\r
\u200e{at} {number}: unsere Katze \u200e<Anhang: 00000003-PHOTO.jpg>\r
\u200e{at} {number}: noch eins \u200eBild weggelassen\r
{at} Kim: so weich \u200e<Diese Nachricht wurde bearbeitet.>\r
"""
    assert [one[:2] for one in read(export, persona_speaker="+49 151 234")] == [
        ("persona", "unsere Katze"),
        ("persona", "noch eins"),
        ("user", "so weich"),
    ]


def test_exports_that_were_joined_are_read_whole(read):
    export = "13.6.2023 klo 21.25 - Kim: a\n13/06/23, 9:26 PM - Mira: b\n13-6-23 21:27 - Kim: c"
    assert texts(read(export, persona_speaker="Mira")) == ["a", "b", "c"]


PLAIN = whatsapp('Zoë: a "café", then\nhome', "Mira: très bien")


@pytest.mark.parametrize(
    "export",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        f"Our chat\n\n{PLAIN}\x1a",
        '"13/06/2023, 21:25 - Zoë: a ""café"", then"\t\nhome\t\n'
        '"13/06/2023, 21:26 - Mira: très bien"',
        zipped({"_chat.txt": PLAIN, "1.jpg": b"\xff\xd8", "list.txt": "eggs", "a.json": "{"}),
        zipped(
            {"Chat/Zoë.txt": PLAIN.encode("utf-16"), "__MACOSX/Chat/._Zoë.txt": b"\0\5\x16\x81"}
        ),
    ],
    ids=["notepad", "cr", "utf-16", "ansi", "title", "spreadsheet", "phone", "macos"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, export):
    assert read(export, persona_speaker="mira", user_speaker="Zoë") == [
        ("user", 'a "café", then\nhome', "2023-06-13T21:25:00"),
        ("persona", "très bien", "2023-06-13T21:26:00"),
    ]


def test_a_message_longer_than_ours_comes_in_parts(read):
    text = "".join(f"{number:07}," for number in range(9000))
    parts = texts(read(whatsapp(f"Mira: {text}"), persona_speaker="Mira"))
    assert ([*map(len, parts)], "".join(parts)) == ([32_000, 32_000, 8_000], text)
