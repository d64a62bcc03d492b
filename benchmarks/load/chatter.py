"""Small talk of about 45 characters a line, varied enough that search has something to rank."""

from random import Random

_OPENINGS = (
    "I finally saw",
    "We talked about",
    "Do you remember",
    "My sister loves",
    "I keep thinking of",
    "Tell me about",
)
_QUALITIES = (
    "old",
    "tiny",
    "noisy",
    "green",
    "famous",
    "cheap",
    "strange",
    "lovely",
    "broken",
    "new",
)
_THINGS = (
    *("bakery", "bicycle", "garden", "concert", "harbour", "novel", "kitchen", "museum", "puppy"),
    *("train", "market", "guitar", "recipe", "library", "bridge", "camera", "festival", "office"),
)
_ENDINGS = ("last night", "by the river", "in Porto", "on Sunday", "near my flat", "after work")


class Chatter:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)

    def thing(self) -> str:
        return self._random.choice(_THINGS)

    def line(self) -> str:
        pick = self._random.choice
        return f"{pick(_OPENINGS)} the {pick(_QUALITIES)} {self.thing()} {pick(_ENDINGS)}."
