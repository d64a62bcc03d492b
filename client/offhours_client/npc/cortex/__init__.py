"""The models that a body can run."""
