"""Days of a persona's life in minutes, on a story clock that jumps."""
