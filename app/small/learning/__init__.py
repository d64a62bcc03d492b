"""Learning with a small model, by narrow questions and by reading the plainest words."""
