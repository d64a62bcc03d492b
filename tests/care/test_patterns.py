import asyncio

import pytest

from app.adapters.crisis_phrases import mentions_crisis
from app.conversations.honesty import asks_if_human, truthful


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
    assert list(filter(asks_if_human, questions + near_misses)) == questions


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
    assert [text for text in crises + harmless if asyncio.run(mentions_crisis(text))] == crises
