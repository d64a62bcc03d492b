import secrets
from collections import deque

_DIGITS = 24
_AT_A_TIME = 1000
_unused: deque[str] = deque()


def new_id(prefix: str) -> str:
    """A random id with this prefix.

    Random digits are fetched in bulk. Each fetch releases the GIL for an instant, and a thread that
    does so thousands of times a second starves the event loop.
    """
    try:
        return f"{prefix}_{_unused.pop()}"
    except IndexError:
        digits = secrets.token_hex(_DIGITS * _AT_A_TIME // 2)
        _unused.extend(digits[at : at + _DIGITS] for at in range(0, len(digits), _DIGITS))
        return new_id(prefix)
