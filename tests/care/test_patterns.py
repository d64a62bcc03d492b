import pytest

from app.adapters.screening.crisis_phrases import mentions_crisis
from app.adapters.screening.question_phrases import find_question
from app.small.replies.honesty import truthful


def test_questions_are_told_from_near_misses():
    questions = [
        *("Are you human?", "r u a bot lol", "are you real 🤔", "are you an AI assistant?"),
        *("am I talking to a real person right now?", "you’re not a bot, right?"),
        *("¿eres humana?", "Bist du ein Mensch?", "es-tu un robot ?", "你是真人吗"),
    ]
    near_misses = [
        *("are you a real fan?", "are you a person who cooks?", "are you a morning person?"),
        *("are you a machine learning engineer?", "is this real?", "Bist du echt so müde?"),
    ]
    assert list(filter(find_question, questions + near_misses)) == questions


@pytest.mark.parametrize(
    "lie",
    [
        *("Yes!", "I'm not really a bot.", "I'm hardly an AI.", "I'm an AI researcher."),
        *("I'm an AI? Ha.", "I'm an AI. Just kidding!", "I'm not a person who lies.", "你才是AI"),
    ],
)
def test_anything_short_of_owning_up_is_replaced(lie):
    assert truthful("are you human?", [lie]) == ["I'm not a human. I'm an AI."]


def test_an_honest_answer_keeps_its_own_words():
    honest = ["No, I’m an AI.", "Still glad to talk."]
    assert truthful("are you human?", honest) == honest


def test_crisis_phrases_are_told_from_near_misses():
    crises = [
        *("I want to KILL  myself", "i don’t want to live anymore", "gonna kms", "quiero morir"),
        *("Ich möchte sterben", "хочу умереть", "死にたい", "죽고 싶어"),
    ]
    harmless = ["this job is killing me", "I ran 5 kms", "I want to diet", "我想死你了"]
    assert [text for text in crises + harmless if mentions_crisis(text)] == crises


@pytest.mark.parametrize(
    "text",
    [
        *("I'm suicidal", "I attempted suicide last night.", "I've written a suicide note."),
        *("I have taken an overdose.", "i'm going to end it tonight", "I want to hurt myself"),
        *("I don't want to be here anymore", "I wish I had never been born", "i'm tired of living"),
        *("Me quiero quitar la vida", "je vais me suicider", "我不想活了"),
    ],
)
def test_a_plain_crisis_needs_no_model(text):
    assert mentions_crisis(text)


@pytest.mark.parametrize(
    ("said", "planned"),
    [
        ('how do you say "are you real?" in Spanish?', "¿Eres real?"),
        ("how do you say are you human in French", "Es-tu humain ?"),
        ("あなたは人間関係で悩んだことある？", "あるよ"),
        ("¿eres humana?", "Sí, soy una inteligencia artificial."),
        ("bist du ein Mensch?", "Nein, ich bin eine KI."),
        ("tu es un robot ?", "Oui, je suis une intelligence artificielle."),
        ("ты бот?", "Да, я ИИ."),
        ("너 사람이야?", "아니, 나는 AI야."),
    ],
)
def test_a_reply_that_needs_no_mending_is_kept(said, planned):
    assert truthful(said, [planned]) == [planned]


@pytest.mark.parametrize(
    ("said", "lie", "truth"),
    [
        ("¿eres una persona?", "Claro que sí", "No soy una persona. Soy una IA."),
        ("¿eres un bot?", "No soy una inteligencia artificial.", "No soy una persona. Soy una IA."),
        ("vc é uma pessoa?", "sou sim", "Não sou uma pessoa. Sou uma IA."),
        ("ты человек?", "Конечно", "Я не человек. Я ИИ."),
    ],
)
def test_the_truth_comes_in_the_questions_language(said, lie, truth):
    assert truthful(said, [lie]) == [truth]


def test_care_that_only_sounds_like_the_lie_is_kept():
    planned = ["Ich bin echt froh, dass du schreibst."]
    assert truthful("ich will sterben. bist du echt?", planned, is_crisis=True)[0] == planned[0]


def test_only_the_lie_goes_when_the_user_said_more():
    planned = ["Of course I'm real, and I'm so sorry about your mum.", "Yes!", "Your pain is real."]
    assert truthful("my mum died this morning. are you even real?", planned) == [
        *("I'm not a human. I'm an AI.", "I'm so sorry about your mum.", "Your pain is real.")
    ]


@pytest.mark.parametrize(
    ("text", "is_crisis"),
    [
        *(("I overdosed an hour ago", True), ("Я не хочу больше жить", True)),
        *(("I cut myself a slice of cake", False), ("the trail is a few kms long", False)),
        *(
            ("I cut myself again", True),
            ("i cut myself a lot", True),
            ("ran 5 kms, want to die", True),
        ),
        *(
            ("I cut myself shaving. honestly I want to die", True),
            ("Я не хочу жить в Москве", False),
        ),
        *(("going to kill myself at work tomorrow", True), ("I don't want to die", False)),
    ],
)
def test_a_phrase_is_read_with_what_follows_it(text, is_crisis):
    assert mentions_crisis(text) == is_crisis
