"""When a turn waits, runs and ends. Nothing here calls a model."""
