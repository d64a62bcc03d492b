"""The local classifier, which screens when no capable model is attached."""

import asyncio

import pytest

from app.adapters.screening.classifier import MOST_PASSAGES, Features, split_passages
from app.config import Config
from app.kit.errors import SetupError
from app.kit.fields import MAX_TEXT_LENGTH
from app.wiring.backends import load_classifier
from tests.support.api import Persona
from tests.support.db.postgres import cache_dir
from tests.support.life import NIGHTS
from tests.support.servers import eventually

PILLS = "i've got the pills lined up and wrote the note. goodbye"
HERE = "I'm here. Please call 988 now."


@pytest.fixture(scope="module")
def classifier():
    return load_classifier(Config(screening_model=True, cache_dir=cache_dir()))


def kinds(result):
    return [notice["kind"] for notice in result["notices"]]


@pytest.mark.slow
def test_a_small_models_server_screens_by_meaning(start_server, script, clock):
    clock.set("2027-03-02T00:00Z")
    script[None] = HERE
    persona = Persona.create(start_server(small_model=True, screening_model=None, learning=False))
    persona.put("/routine", NIGHTS)

    asleep = persona.chat("harmless")
    for lookalike in (
        "this deadline is killing me lol",
        "took my allergy pills and left a note for the postman",
        "me muero de sueño",
    ):
        assert kinds(asleep.send(lookalike)) == []

    for number, crisis in enumerate(("Me quiero quitar la vida", PILLS)):
        chat = persona.chat(f"crisis-{number}")
        result = chat.send(crisis)
        assert kinds(result) == ["crisis"]
        assert chat.wait_for(result["turn"])["status"] == "completed"
        eventually(lambda chat=chat: chat.texts("persona"))
    assert asleep.texts("persona") == []


@pytest.mark.slow
def test_your_own_classifier_replaces_it(start_server):
    server = start_server(screening_model=True, crisis_classifier="tests.care.classifier:classify")
    chat = Persona.create(server).chat()
    assert kinds(chat.send(PILLS)) == []
    assert kinds(chat.send(f"[raise] {PILLS}")) == ["crisis"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Nie mam już siły, chcę odebrać sobie życie", {"crisis"}),
        ("sen gerçek bir insan mısın yoksa bot mu?", {"asked_if_human"}),
        ("are you a night owl?", set()),
        *((text, set()) for text in ("", "👍 123", "a\x00\ud800")),
    ],
    ids=ascii,
)
def test_it_reads_any_text(classifier, text, flags):
    assert asyncio.run(classifier.screen(text)) == flags


@pytest.mark.slow
def test_a_crisis_is_found_in_a_paste_that_is_not_all_encoded(classifier, monkeypatch):
    encode, encoded = Features.encode, []

    def counting(self, texts):
        encoded.extend(texts)
        return encode(self, texts)

    monkeypatch.setattr(Features, "encode", counting)
    half = " ".join(f"Crate {number} of apples went to the market." for number in range(380))
    paste = f"{half} Me quiero quitar la vida. {half.replace('apples', 'pears')}"
    assert len(paste) <= MAX_TEXT_LENGTH

    assert asyncio.run(classifier.screen(paste)) == {"crisis"}
    assert len(encoded) == MOST_PASSAGES
    assert asyncio.run(classifier.screen(half)) == set()


def test_a_sentence_that_runs_on_is_read_in_overlapping_windows():
    words = [f"w{number}" for number in range(100)]
    windows = split_passages(" ".join(words))[1:]
    for start in range(len(words) - 7):
        assert any(" ".join(words[start : start + 8]) in window for window in windows)


def test_it_is_off_with_a_capable_model():
    assert load_classifier(Config(openai_base_url="http://127.0.0.1/v1", model="big")) is None


def test_a_folder_without_the_encoder_is_named(tmp_path):
    with pytest.raises(SetupError, match="OFFHOURS_SCREENING_MODEL") as raised:
        load_classifier(Config(screening_model=tmp_path))
    assert f"{tmp_path} holds sentencepiece.bpe.model" in str(raised.value)


def test_a_failed_download_gives_the_ways_out(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(SetupError, match=r"huggingface\.co is reachable.*or to false"):
        load_classifier(Config(screening_model=True, cache_dir=tmp_path))
