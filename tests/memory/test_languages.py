"""Recall in any language, and from one language to another."""

import pytest

from app.memory.search.terms import hash_terms, index_terms, spellings, terms_of, words_of
from tests.support.api import Persona
from tests.support.db.postgres import fetch_value, run_script
from tests.support.history import seed_history
from tests.support.memory import add_fact, recalled
from tests.support.servers import eventually

FACTS = {
    "Mira plays the cello.": ["¿qué instrumento tocas?", "どんな楽器を弾きますか？"],
    "Mira has a grey cat.": ["hast du ein Haustier?", "у тебя есть кошка?"],
    "Mira restores old books for a living.": [
        "tu répares des livres ?",
        "你的工作是修书吗",
    ],
    "Mira is afraid of flying.": ["hai paura degli aerei?", "هل تخافين من الطائرات؟"],
}
CHATTER = ["hoy hace mucho calor", "qué tal tu día", "me voy a dormir ya", "jaja qué bueno"]


def matches(query, text):
    return all(spellings(word).intersection(index_terms(text, 100)) for word in words_of(query))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("hermana cantar", "mis hermanas cantaban en el coro de la iglesia"),
        ("informacion", "me dieron la información ayer por la tarde"),
        ("información", "me dieron la informacion ayer por la tarde"),
        ("cheval acheter", "nous avons acheté deux chevaux la semaine dernière"),
        ("Haus Kind", "wir haben mit den Kindern zwei Häuser angeschaut"),
        ("gatto comprare", "ieri ho comprato del cibo per i miei gatti"),
        ("viajar", "nós viajamos para a praia no fim de semana"),
        ("kitap istanbul", "dün İstanbul'da yeni kitapları aldım"),
        ("собака", "я гулял с собакой"),
        ("سجل", "سُجِّلَ الهدف"),
        ("buy child", "I bought it for the children"),
    ],
)
def test_a_word_is_found_in_its_other_forms(query, text):
    assert matches(query, text)


@pytest.mark.parametrize(
    "text", ["im sad", "ciao amigos, running late", "hola Kubernetes meetings", "wyd 2nite", "añ ß"]
)
def test_a_word_is_found_as_written_whatever_language_is_guessed(text):
    assert matches(text, text)


def test_one_languages_stem_is_not_anothers_word():
    assert not matches("parar", "the hole is a par three")


def test_her_english_facts_answer_a_question_in_any_language(start_server):
    persona = Persona.create(start_server(embedding_base_url=None))
    for fact in FACTS:
        add_fact(persona, fact)
    seed_history(persona.chat(), CHATTER)
    persona.server.settle()

    for fact, questions in FACTS.items():
        assert [recalled(persona, question, limit=1) for question in questions] == [[fact]] * 2


def test_what_an_earlier_model_indexed_is_stemmed_again(start_server):
    server, said = start_server(embedding_model="first"), "mis hermanas cantaban en el coro"
    persona = Persona.create(server)
    seed_history(persona.chat(), [*CHATTER, said, *CHATTER])
    server.settle()
    url = server.settings["database_url"]
    space = fetch_value(url, "SELECT space_name FROM offhours.personas")
    english = hash_terms(terms_of(said)).tobytes().hex()
    run_script(
        url,
        f"UPDATE {space}.search_index SET terms = decode('{english}', 'hex')"
        f" WHERE fact_seq = (SELECT seq FROM {space}.facts WHERE statement = '{said}')",
    )

    def score(word):
        body = {"query": word, "conversation_id": "u1", "limit": 20}
        found = persona.post("/recall", body)["items"]
        return sum(one["score"] for one in found if one["statement"] == said)

    as_written, as_another_form = score("cantaban"), score("cantar")
    assert as_written > as_another_form + 1

    server.restart(embedding_model="second")

    eventually(lambda: score("cantar") > as_another_form + 1)
