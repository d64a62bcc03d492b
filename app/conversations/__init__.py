"""Messages in, bubbles out. `turn.py` is the place to start."""
