"""How a model is asked for each thing that it writes. Its profile says which set it gets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Writers:
    pass
