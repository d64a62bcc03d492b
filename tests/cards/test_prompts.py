import pytest

from app.text.macros import settle
from tests.cards.samples import imported, prompt_for, sample, upload
from tests.support.api import Persona, ok


def with_lore(server, *entries, **book):
    return imported(server, sample(character_book={"entries": list(entries), **book}))


def entry(content, *keys, **fields):
    return {"content": content, "keys": list(keys), **fields}


def logic(number):
    keys = {"keys": ["harbour"], "secondary_keys": ["winter", "night"], "selective": True}
    return keys | {"extensions": {"selectiveLogic": number}}


@pytest.mark.parametrize(
    ("fields", "miss", "hit"),
    [
        ({"keys": ["cat"]}, "the secret of education", "Two CATS"),
        ({"keys": "owl, cat"}, "hello", "a cat"),
        ({"keys": ["le\xa0cafe\u0301"]}, "le chat", "le café"),
        ({"keys": ["灯台"]}, "こんにちは", "あの灯台は"),
        ({"keys": ["Rose"], "case_sensitive": True}, "a rose", "ask Rose"),
        ({"keys": ["cat"], "selective": True, "secondary_keys": ["ship"]}, "cat", "ship cat"),
        ({"keys": ["cat"], "selective": False, "secondary_keys": ["ship"]}, "ship", "cat"),
        ({"keys": ["gr[ae]y"], "use_regex": True}, "groy", "GREY"),
        ({"keys": ["/^Ahoy/"], "use_regex": True}, "ahoy", "Ahoy there"),
        ({"keys": ["/(/", "cat"], "use_regex": True}, "(", "cat"),
        ({"keys": ["/colou?r/i"]}, "colder", "COLOR"),
        ({"keys": ["рот"]}, "напротив", "открой рот"),
        ({"keys": ["ώρα"]}, "χώρα", "τι ώρα"),
        ({"keys": ["राम"]}, "आराम", "श्री राम"),
        ({"keys": ["بحر"]}, "تبحر", "في البحر"),
        ({"keys": ["แมว"]}, "หมา", "ฉันรักแมวมาก"),
        ({"keys": ["cat"], "extensions": {"match_whole_words": True}}, "cats", "a cat!"),
        ({"keys": ["Rose"], "extensions": {"case_sensitive": True}}, "a rose", "ask Rose"),
        ({"keys": ["C++"], "use_regex": True}, "nice day", "I write C++"),
        ({"keys": ["Ana (sister)"], "use_regex": True}, "Ana sister", "ask Ana (sister)"),
        ({"keys": ["a.*b"], "use_regex": True, "extensions": {"selectiveLogic": 0}}, "ab", "a.*b"),
        (logic(0), "harbour", "harbour in winter"),
        (logic(1), "harbour, winter night", "harbour in winter"),
        (logic(2), "harbour in winter", "harbour"),
        (logic(3), "harbour in winter", "harbour, winter night"),
        ({"keys": ["(a|aa)+$", "cat"], "use_regex": True}, "a" * 80 + "!", "a" * 80 + "! cat"),
    ],
)
def test_lore_enters_the_prompt_only_by_its_keys(server, script, fields, miss, hit):
    persona = with_lore(server, entry("The secret is tea.") | fields)

    assert "The secret is tea." not in prompt_for(persona, script, miss, "a")
    assert prompt_for(persona, script, hit, "b").count("The secret is tea.") == 1


def test_constant_disabled_decorated_and_ordered_entries(server, script):
    persona = with_lore(
        server,
        entry("Second.", constant=True, insertion_order=2, priority=9),
        entry("@@depth 4\n@@@role system\nFirst.", "cat", insertion_order=1),
        entry("Switched off.", "cat", constant=True, enabled=False),
    )

    prompt = prompt_for(persona, script, "cat")

    assert "- First.\n- Second." in prompt
    assert "Switched off." not in prompt


@pytest.mark.parametrize("recursive", [True, False])
def test_an_entry_brings_in_another_only_in_a_recursive_book(server, script, recursive):
    entries = entry("It hunts gulls.", "cat"), entry("They rob the cat.", "gull")
    prompt = prompt_for(with_lore(server, *entries, recursive_scanning=recursive), script, "cat")
    assert (prompt.count("It hunts gulls."), prompt.count("They rob the cat.")) == (1, recursive)


def test_an_entry_comes_with_its_probability(server, script):
    chances = {"Never": 0, "Sometimes": 50, "Always": 100}
    entries = [
        entry(f"{name} so.", "cat", extensions={"probability": n}) for name, n in chances.items()
    ]
    unused = entry("Regardless so.", "cat", extensions={"probability": 0, "useProbability": False})
    persona = with_lore(server, *entries, unused)

    prompts = [prompt_for(persona, script, "cat") for _ in range(30)]

    never, sometimes, *always = (
        sum(f"{name} so." in p for p in prompts) for name in (*chances, "Regardless")
    )
    assert (never, 0 < sometimes < 30, always) == (0, True, [30, 30])


@pytest.mark.parametrize(
    ("first", "second"), [({"prevent_recursion": True}, {}), ({}, {"exclude_recursion": True})]
)
def test_an_entry_can_stay_out_of_recursion(server, script, first, second):
    entries = (
        entry("It hunts gulls.", "cat", extensions=first),
        entry("They rob.", "gull", extensions=second),
    )
    prompt = prompt_for(with_lore(server, *entries, recursive_scanning=True), script, "cat")
    assert ("It hunts gulls." in prompt, "They rob." in prompt) == (True, False)


def test_a_depth_prompt_is_used_and_the_import_lists_what_it_left_out(server, script):
    extensions = {
        "depth_prompt": {"prompt": "{{char}} fears geese.", "depth": 4},
        "regex_scripts": [1],
        "world": "",
    }
    book = {"entries": [entry("@@depth 4\nx", "x", extensions={"sticky": 3, "cooldown": 0})]}
    result = ok(upload(server, sample(extensions=extensions, character_book=book)), 201)

    assert "Odile fears geese." in prompt_for(Persona(server, result["id"]), script, "hi")
    assert result["left_out"] == [
        *("alternate_greetings", "extensions.regex_scripts"),
        *("character_book.entries.extensions.sticky", "character_book.entries.content: @@depth"),
    ]


def test_the_budget_drops_the_lowest_priority(server, script):
    entries = entry("Trivial " * 10, "cat", priority=1), entry("Crucial " * 10, "cat", priority=2)
    prompt = prompt_for(with_lore(server, *entries, token_budget=30), script, "cat")
    assert "Crucial" in prompt
    assert "Trivial" not in prompt


def test_a_long_entry_is_whole_when_there_is_room(server, script):
    history = " ".join(f"In the year {year} the ferry was painted." for year in range(1900, 1940))
    assert history in prompt_for(with_lore(server, entry(history, "cat")), script, "cat")


def test_a_key_counts_only_within_the_scan_depth(server, script):
    persona = with_lore(server, entry("It hunts gulls.", "cat"), scan_depth=3)
    shown = ["gulls" in prompt_for(persona, script, text) for text in ("cat", "well", "anyway")]
    assert shown == [True, True, False]


def test_the_user_is_named_per_conversation(server, script):
    persona = imported(server, sample())
    for name in ("Sam", "Yuna"):
        prompt = prompt_for(persona, script, "How is the dog?", name, user_name=name)
        assert f"known {name} since" in prompt
        assert f"adores {name}." in prompt
        assert "{{" not in prompt


def test_instructions_join_the_rules_and_notes_and_greetings_stay_out(server, script):
    private = dict.fromkeys(("creator_notes", "creator", "character_version", "first_mes"), "Xyzzy")
    persona = imported(server, sample(**private, tags=["Xyzzy"], alternate_greetings=["Xyzzy"]))

    prompt = prompt_for(persona, script, "Any notes from your creator?")

    assert "You are Odile Férand, texting with" in prompt
    assert "Never use exclamation marks.\n\nUnderstate everything." in prompt
    assert "Xyzzy" not in prompt
    assert persona.chat().texts("persona") == ["hello!"]


@pytest.mark.parametrize(
    ("text", "outcomes"),
    [
        ("{{CHAR}} <bot> <char> <USER>", {"Ivo Ivo Ivo {{user}}"}),
        ("{{random:a,b}}", {"a", "b"}),
        (r"{{pick::a\,b::{{User}}}}", {"a,b", "{{user}}"}),
        ("{{roll:d2}}", {"1", "2"}),
        ("a{{// note}}{{comment: note}}{{hidden_key:key}}b", {"ab"}),
        ("{{reverse:ab {{user}}}}", {"{{user}} ba"}),
        ("{{unknown}}", {"{{unknown}}"}),
    ],
)
def test_macros_are_settled_the_same_way_every_time(text, outcomes):
    (settled,) = {settle(text, "Ivo") for _ in range(20)}
    assert settled in outcomes
