"""Lorebook entries: facts that enter a prompt only when their keys are mentioned."""
