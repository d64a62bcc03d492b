import json

import pytest

from app.kit.errors import InvalidError, OffhoursError
from tests.support.exports import (
    chatgpt_conversation,
    chatgpt_node,
    discord_channel,
    discord_message,
    jsonl,
    telegram_chat,
    telegram_message,
    whatsapp,
    zipped,
)

AT = "2023-06-13T21:25:"
WITH_MIRA = telegram_chat(
    *("Mira", 7),
    telegram_message(1, "Kim", "", type="service", action="phone_call"),
    telegram_message(2, "Kim", ["see ", {"type": "link", "text": "example.org"}, "!"]),
    telegram_message(3, "Mira", "", photo="(File not included.)"),
    telegram_message(4, "Mira", "", media_type="sticker", sticker_emoji="👍"),
    telegram_message(5, "Kim", "I won", forwarded_from="Lee"),
    telegram_message(6, "Mira", "old\0 \ud83d", date_unixtime=None),
)


def choices(read, export, **options):
    with pytest.raises(InvalidError) as refusal:
        read(export, **options)
    asked = refusal.value.details["choices"]
    return {name: [one["value"] for one in listed] for name, listed in asked.items()}


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_telegram_chat(read, sort_keys):
    export = json.dumps(WITH_MIRA, sort_keys=sort_keys)
    *whole, (_, damaged, at) = read(export, "Europe/Paris", persona_speaker="Mira")
    assert whole == [
        ("user", "see example.org!", f"{AT}02"),
        ("persona", "👍", f"{AT}04"),
        ("user", "(forwarded from Lee) I won", f"{AT}05"),
    ]
    assert (damaged[:4], at) == ("old ", f"{AT}06")


def test_of_a_full_telegram_export_only_one_chat_is_taken(read):
    def chat_with(name, id_):
        return telegram_chat(
            name,
            id_,
            telegram_message(1, "Kim", "x"),
            telegram_message(2, name, f"I am {id_}", from_id=id_),
        )

    chats = [chat_with("Lee", 1), chat_with("Mira", 2), chat_with("Lee", 3)]
    export = {"about": "…", "contacts": {"list": [{}]}, "chats": {"about": "…", "list": chats}}

    assert (
        choices(read, export) == choices(read, export, chat="Lee") == {"chat": ["1", "Mira", "3"]}
    )
    assert choices(read, export, persona_speaker="Lee") == {"chat": ["1", "3"]}
    assert [one[1] for one in read(export, persona_speaker="Mira")] == ["x", "I am 2"]
    assert [one[1] for one in read(export, persona_speaker="Lee", chat="3")] == ["x", "I am 3"]


def test_a_discord_channel_in_two_files(read):
    first = discord_channel(
        discord_message(1, "Kim", "hello"),
        discord_message(2, "Kim", "Started a call.", type="Call"),
    )
    second = discord_channel(discord_message(3, "Mira", "hi", type="Reply"))
    export = zipped({"Mira [part 2].json": second, "Mira.json": first})
    for name in ("Mira", "mira_01", "4"):
        assert read(export, persona_speaker=name) == [
            ("user", "hello", f"{AT}01"),
            ("persona", "hi", f"{AT}03"),
        ]


def test_in_a_group_only_the_two_who_are_named_are_taken(read):
    export = whatsapp("Kim: a", "Lee: b", "Mira: c", "Kim (work): d", "Kim: e")
    everyone = ["Kim", "Lee", "Mira", "Kim (work)"]
    assert choices(read, export) == {"persona_speaker": everyone, "user_speaker": everyone}
    for wrong in ({}, {"user_speaker": "Mira"}, {"user_speaker": "Sam"}):
        asked = choices(read, export, persona_speaker="Mira", **wrong)
        assert asked == {"user_speaker": ["Kim", "Lee", "Kim (work)"]}
    found = read(export, persona_speaker="Mira", user_speaker="Kim|Kim (work)")
    assert [one[:2] for one in found] == [
        ("user", "a"),
        ("persona", "c"),
        ("user", "d"),
        ("user", "e"),
    ]


@pytest.mark.parametrize(
    "date",
    [
        *("2023-06-13T21:25:00.000Z", 1686691500000, "June 13, 2023 11:25pm"),
        *("2023-06-13@23h25m00s123ms", "2023-06-13@23h25m00s", "2023-6-13 @23h 25m 0s 68ms"),
    ],
)
def test_a_sillytavern_chat(read, date):
    export = jsonl(
        {"chat_metadata": {}, "user_name": "unused", "character_name": "unused"},
        {"name": "Mira", "is_user": False, "send_date": date, "mes": "b", "swipes": ["a", "b"]},
        {"name": "System", "is_user": False, "is_system": True, "send_date": date, "mes": "Help"},
        {"name": "Kim", "is_user": True, "mes": "c"},
    )
    assert read(export, "Europe/Paris") == [("persona", "b", f"{AT}00"), ("user", "c", f"{AT}00")]


def test_a_sillytavern_group_asks_which_character(read):
    lines = [
        {"name": n, "is_user": n == "Kim", "send_date": 1, "mes": n} for n in ("Kim", "Ada", "Bo")
    ]
    assert choices(read, jsonl(*lines)) == {"persona_speaker": ["Ada", "Bo"]}
    assert [one[1] for one in read(jsonl(*lines), persona_speaker="Bo")] == ["Kim", "Bo"]


SOUP = chatgpt_conversation(
    *("Soup", "g"),
    a=chatgpt_node(
        "root", "user", "Be brief.", metadata={"is_visually_hidden_from_conversation": 1}
    ),
    b=chatgpt_node("a", "user", {"content_type": "image_asset_pointer"}, "what is it?", at=1),
    c=chatgpt_node("b", "assistant", "a reply that was regenerated", at=2),
    d=chatgpt_node("b", "assistant", "search('soup')", at=3, recipient="web"),
    e=chatgpt_node("d", "tool", "results", at=4),
    f=chatgpt_node("e", "assistant", "Soup. \ue200cite\ue202turn0search1\ue201", at=5),
    g=chatgpt_node("f", "user", {"content_type": "audio_transcription", "text": "thanks"}),
)
BREAD = chatgpt_conversation("Bread", None, b=chatgpt_node("root", "user", "bread?", at=0))


def test_chatgpt_gives_the_shown_branch_of_every_conversation(read):
    shards = {"conversations-000.json": [SOUP], "conversations-001.json": [BREAD]}
    others = {"user.json": {"id": "u"}, "message_feedback.json": [{"id": "f"}]}
    export = zipped({name: json.dumps(one) for name, one in (shards | others).items()})
    soup = [
        ("user", "what is it?", f"{AT}01"),
        ("persona", "Soup.", f"{AT}05"),
        ("user", "thanks", f"{AT}05"),
    ]

    assert read([SOUP, BREAD]) == [("user", "bread?", f"{AT}00"), *soup]
    assert read(export) == read([SOUP, BREAD])
    assert read(export, chat="Bread") == [("user", "bread?", f"{AT}00")]
    assert read(SOUP, persona_speaker="assistant") == soup


def test_a_loop_of_parents_ends(read):
    nodes = {"a": chatgpt_node("b", "user", "a", at=1), "b": chatgpt_node("a", "user", "b", at=2)}
    assert [one[1] for one in read([chatgpt_conversation("Loop", "b", **nodes)])] == ["a", "b"]


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (b"", "no messages"),
        ("<html>Exported Data</html>", r"Telegram \(as JSON\)"),
        (b"\xff\xd8\xff\x81", "not text"),
        ("[" * 100_000, "no messages"),
        ('{"a":' * 100_000, "not JSON"),
        ('{"id": ' + "9" * 9000 + "}", "huge number"),
        (json.dumps(WITH_MIRA)[:-30], "not JSON"),
        (
            telegram_chat("M", 1, telegram_message(1, "M", "x", date_unixtime="soon")),
            "message 1.*`date_unixtime`",
        ),
        (telegram_chat("M", 1, telegram_message(1, "M", "x"), 7), "message 2"),
        (
            discord_channel(discord_message(1, "M", "x", timestamp="0001-01-01T00:00Z")),
            "`timestamp`",
        ),
        ('{"name":"M","is_user":false,"send_date":1,"mes":"x"}\n{"name"', "line 2: it is not JSON"),
        (zipped({"a.txt": whatsapp("Mira: hi")})[:-9], "damaged"),
        (zipped({"a.txt": whatsapp("Mira: " + "x" * 9_000_000)}), "over 8 MB"),
        (zipped({"a.json": '{"messages": [{"text": "' + "x" * 9_000_000 + '"}]}'}), "over 8 MB"),
    ],
    ids=range(14),
)
def test_a_bad_file_gets_its_cause(read, export, cause):
    with pytest.raises(OffhoursError, match=cause):
        read(export, persona_speaker="Mira")
